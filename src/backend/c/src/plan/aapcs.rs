//! AAPCS64, and Apple's variant, which packs scalars on the stack and puts all variadic arguments there.

use ingot_ssa::{CType, Record, Ty};

use super::{
    Argument, EIGHTBYTE, FIRST_EIGHT, Free, Passed, Piece, Plan, STACK_WORD, Spot, extended, scalars, whole, words,
};

const RESULT_ADDRESS: u8 = 8;
const MAX_HOMOGENEOUS: u64 = 4;

#[derive(Clone, Copy)]
struct State {
    ints: Free,
    floats: Free,
    /// Whether a scalar on the stack takes only its own size.
    packs: bool,
}

pub(super) fn plan(params: &[Argument], result: Option<CType>, is_apple: bool) -> Plan {
    let mut state = State { ints: FIRST_EIGHT, floats: FIRST_EIGHT, packs: is_apple };
    let result = result.map(|ty| match { state }.pass(ty) {
        Passed::ByAddress(_) => Passed::ByAddress(Spot::Register(RESULT_ADDRESS)),
        in_registers => in_registers,
    });
    let pass = |param: &Argument| {
        if is_apple && param.is_variadic {
            state = State { ints: Free(&[]), floats: Free(&[]), packs: false };
        }
        state.pass(param.ty)
    };
    Plan { params: params.iter().map(pass).collect(), result, ..Plan::default() }
}

impl State {
    fn pass(&mut self, ty: CType) -> Passed {
        match ty {
            CType::Scalar(ty) | CType::Unsigned(ty) => {
                match if ty.is_float() { &mut self.floats } else { &mut self.ints }.take() {
                    STACK_WORD if self.packs => whole(extended(ty, Ty::I8), Spot::Stack { align: ty.size() }),
                    spot => whole(extended(ty, Ty::I32), spot),
                }
            }
            CType::Record(record) if let Some(ty) = homogeneous(record) => {
                let members = (0..record.size).step_by(ty.size() as usize).map(|offset| (offset, ty));
                together(members.collect(), &mut self.floats, if self.packs { ty.size() } else { EIGHTBYTE })
            }
            CType::Record(record) if record.size > 2 * EIGHTBYTE => Passed::ByAddress(self.ints.take()),
            CType::Record(record) => {
                together(words(record).map(|(at, _)| (at, Ty::I64)).collect(), &mut self.ints, EIGHTBYTE)
            }
        }
    }
}

/// The one type of float that a record is made of, if it has at most four.
fn homogeneous(record: Record) -> Option<Ty> {
    let (scalars, _) = (record.size <= MAX_HOMOGENEOUS * EIGHTBYTE).then(|| scalars(record))?;
    let (_, ty) = scalars[0];
    (ty.is_float() && scalars.iter().all(|scalar| scalar.1 == ty) && record.size / ty.size() <= MAX_HOMOGENEOUS)
        .then_some(ty)
}

/// All in registers, or else all on the stack, after which no argument gets a register of that class.
fn together(parts: Vec<(u64, Ty)>, free: &mut Free, align: u64) -> Passed {
    if parts.len() > free.count() {
        *free = Free(&[]);
    }
    let piece = |(offset, ty): (u64, Ty)| match free.take() {
        STACK_WORD => Piece { offset, ty, spot: Spot::Stack { align: if offset == 0 { align } else { ty.size() } } },
        spot => Piece { offset, ty, spot },
    };
    Passed::Pieces(parts.into_iter().map(piece).collect())
}

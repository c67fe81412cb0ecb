//! RISC-V's LP64D. A float that finds no register of its own class goes as an integer, so the stack is used only once
//! the integer registers are gone.

use ingot_ssa::{CType, Record, Ty};

use super::{Argument, EIGHTBYTE, Free, Passed, Piece, Plan, extended, integer_for, scalars, whole, words};

/// A0 to A7, and FA0 to FA7.
const REGISTERS: Free = Free(&[10, 11, 12, 13, 14, 15, 16, 17]);

pub(super) fn plan(params: &[Argument], result: Option<CType>) -> Plan {
    let (mut ints, mut floats) = (REGISTERS, REGISTERS);
    let result = result.map(|ty| match pass(ty, &mut { REGISTERS }, &mut { REGISTERS }) {
        Passed::ByAddress(_) => Passed::ByAddress(ints.take()),
        in_registers => in_registers,
    });
    let pass = |param: &Argument| {
        if param.is_variadic {
            floats = Free(&[]);
        }
        pass(param.ty, &mut ints, &mut floats)
    };
    Plan { params: params.iter().map(pass).collect(), result, ..Plan::default() }
}

fn pass(ty: CType, ints: &mut Free, floats: &mut Free) -> Passed {
    match ty {
        CType::Scalar(ty) if ty.is_float() && floats.count() > 0 => whole(ty, floats.take()),
        CType::Scalar(ty) if ty.is_float() => whole(integer_for(ty.size()), ints.take()),
        CType::Scalar(ty) | CType::Unsigned(ty) => whole(extended(ty, Ty::I64), ints.take()),
        CType::Record(record) if record.size > 2 * EIGHTBYTE => Passed::ByAddress(ints.take()),
        CType::Record(record) => {
            let parts = with_floats(record, *ints, *floats).unwrap_or_else(|| words(record).collect());
            let piece = |(offset, ty): (u64, Ty)| Piece {
                offset,
                ty,
                spot: if ty.is_float() { floats.take() } else { ints.take() },
            };
            Passed::Pieces(parts.into_iter().map(piece).collect())
        }
    }
}

/// The members of a struct of one float, of two, or of a float and an integer, if each can have a register.
fn with_floats(record: Record, ints: Free, floats: Free) -> Option<Vec<(u64, Ty)>> {
    let (members, has_union) = scalars(record);
    let float_count = members.iter().filter(|(_, ty)| ty.is_float()).count();
    let qualifies =
        !has_union && members.len() <= 2 && float_count > 0 && !members.iter().any(|(_, ty)| ty.is_address());
    (qualifies && float_count <= floats.count() && members.len() - float_count <= ints.count()).then_some(members)
}

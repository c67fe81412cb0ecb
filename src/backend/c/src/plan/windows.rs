//! Windows x64: each argument takes one position, and the first four positions have a register of each class.

use ingot_ssa::{CType, Ty};

use super::{Argument, EIGHTBYTE, Passed, Piece, Plan, STACK_WORD, Spot, extended, whole};

/// RAX and XMM0.
const RESULT: u8 = 0;
/// RCX, RDX, R8 and R9.
const INT_PARAMS: [u8; 4] = [1, 2, 8, 9];

pub(super) fn plan(params: &[Argument], result: Option<CType>) -> Plan {
    let result = result.map(|ty| match carrier(ty) {
        Some(ty) => whole(ty, Spot::Register(RESULT)),
        None => Passed::ByAddress(Spot::Register(INT_PARAMS[0])),
    });
    let returns_address_in = matches!(result, Some(Passed::ByAddress(_))).then_some(RESULT);
    let params =
        params.iter().zip(usize::from(returns_address_in.is_some())..).map(|(&param, at)| pass(param, at)).collect();
    Plan { params, result, returns_address_in, home_size: INT_PARAMS.len() as u64 * EIGHTBYTE, vector_count: None }
}

fn carrier(ty: CType) -> Option<Ty> {
    match ty {
        CType::Scalar(ty) | CType::Unsigned(ty) => Some(extended(ty, Ty::I32)),
        CType::Record(record) => Ty::int(record.size),
    }
}

fn pass(param: Argument, position: usize) -> Passed {
    let integer = INT_PARAMS.get(position).map_or(STACK_WORD, |&number| Spot::Register(number));
    match carrier(param.ty) {
        None => Passed::ByAddress(integer),
        Some(ty) if ty.is_float() && integer != STACK_WORD => {
            let mut pieces = vec![Piece { offset: 0, ty, spot: Spot::Register(position as u8) }];
            pieces.extend(param.is_variadic.then_some(Piece { offset: 0, ty: Ty::I64, spot: integer }));
            Passed::Pieces(pieces)
        }
        Some(ty) => whole(ty, integer),
    }
}

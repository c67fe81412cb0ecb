//! The System V psABI for AMD64, which macOS follows too.

use ingot_ssa::{CType, Record, Ty};

use super::{Argument, EIGHTBYTE, FIRST_EIGHT, Free, Passed, Piece, Plan, extended, scalars, whole, words};

const RAX: u8 = 0;
/// RDI, RSI, RDX, RCX, R8 and R9.
const INT_PARAMS: Free = Free(&[7, 6, 2, 1, 8, 9]);
const INT_RESULTS: Free = Free(&[RAX, 2]);

pub(super) fn plan(params: &[Argument], result: Option<CType>, is_variadic: bool) -> Plan {
    let (mut ints, mut floats, mut plan) = (INT_PARAMS, FIRST_EIGHT, Plan::default());
    plan.result = result.map(|ty| match pass(ty, &mut { INT_RESULTS }, &mut { FIRST_EIGHT }) {
        Passed::Copied => {
            plan.returns_address_in = Some(RAX);
            Passed::ByAddress(ints.take())
        }
        in_registers => in_registers,
    });
    plan.params = params.iter().map(|param| pass(param.ty, &mut ints, &mut floats)).collect();
    plan.vector_count = is_variadic.then_some((RAX, (FIRST_EIGHT.count() - floats.count()) as u8));
    plan
}

fn pass(ty: CType, ints: &mut Free, floats: &mut Free) -> Passed {
    let record = match ty {
        // The psABI is silent on narrow integers, but Clang counts on their extension.
        CType::Scalar(ty) | CType::Unsigned(ty) => {
            return whole(extended(ty, Ty::I32), if ty.is_float() { floats } else { ints }.take());
        }
        CType::Record(record) if record.size > 2 * EIGHTBYTE => return Passed::Copied,
        CType::Record(record) => record,
    };
    let classified = classify(record);
    let float_count = classified.iter().filter(|(_, ty)| ty.is_float()).count();
    if float_count > floats.count() || classified.len() - float_count > ints.count() {
        return Passed::Copied;
    }
    let piece =
        |(offset, ty): (u64, Ty)| Piece { offset, ty, spot: if ty.is_float() { floats.take() } else { ints.take() } };
    Passed::Pieces(classified.into_iter().map(piece).collect())
}

/// A word goes in a vector register if it holds only floats.
fn classify(record: Record) -> Vec<(u64, Ty)> {
    let (scalars, _) = scalars(record);
    let holds_integer =
        |start| scalars.iter().any(|(offset, ty)| offset / EIGHTBYTE == start / EIGHTBYTE && !ty.is_float());
    let class = |(offset, integer): (u64, Ty)| match integer {
        _ if holds_integer(offset) => (offset, integer),
        Ty::I32 => (offset, Ty::F32),
        _ => (offset, Ty::F64),
    };
    words(record).map(class).collect()
}

//! The types that the text may leave out.

use ingot_ops::{OpInfo, Operand as Kind};

use super::assemble::User;
use crate::{Aux, Func, Op, Ty, ValueId};

/// A value whose type is still unknown has type `Void`.
pub(super) fn implied_type(func: &Func, id: ValueId) -> Option<Ty> {
    let value = &func[id];
    let mut known = value.args.iter().map(|&arg| func[arg].ty).filter(|&ty| ty != Ty::Void);
    let source = || value.args.first().map(|&source| &func[source]);
    let index = value.aux_int as usize;
    match value.op {
        Op::Phi | Op::Copy => known.next(),
        Op::CondSelect => value.args.iter().take(2).map(|&arg| func[arg].ty).find(|&ty| ty != Ty::Void),
        Op::OffPtr | Op::AddPtr => source().map(|source| source.ty).filter(|&ty| ty != Ty::Void),
        Op::Arg => func.sig.param_values().nth(index).map(|(ty, _)| ty),
        Op::Capture => func.captures.get(index).copied(),
        Op::SelectN => source()?.aux.sig()?.result_values().nth(index).map(|(ty, _)| ty),
        Op::Select0 | Op::Select1 => source()?.op.info().pair?[usize::from(value.op == Op::Select1)].ty(),
        Op::Itab | Op::ItabType => Some(Ty::RawPtr),
        op if op.info().result == Kind::Vector => {
            known.find(|ty| ty.is_vector()).or((!op.info().args.contains(&Kind::Vector)).then_some(Ty::V128))
        }
        op => (op.info().result == Kind::Ptr).then_some(Ty::Ptr),
    }
}

/// The type of a constant that is operand `index` of `user`, if only one fits there.
pub(super) fn operand_type(func: &Func, user: User, index: usize) -> Option<Ty> {
    let value = match user {
        Ok(value) => &func[value],
        Err(block) => return by_row(func[block].kind.info(), index),
    };
    let ty = match (value.op, value.aux) {
        (Op::Phi | Op::Copy, _) => value.ty,
        (Op::CondSelect, _) if index < 2 => value.ty,
        (Op::MakeResult, _) => func.sig.result_values().nth(index).map_or(Ty::I64, |(ty, _)| ty),
        (_, Aux::Call(_, sig)) => sig.param_values().nth(index)?.0,
        (_, Aux::Sig(sig)) => sig.param_values().nth(index.checked_sub(1)?)?.0,
        (op, _) => by_row(op.info(), index)?,
    };
    (ty.size() != 0).then_some(ty)
}

/// An operand too many gets some type, so that it is the count which is reported.
fn by_row(info: &OpInfo, index: usize) -> Option<Ty> {
    match info.args.get(index) {
        Some(Kind::Ptr) => Some(Ty::Ptr),
        None | Some(Kind::Mem) => Some(Ty::I64),
        Some(kind) => kind.ty().filter(|ty| ty.size() != 0),
    }
}

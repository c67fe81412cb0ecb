//! Which pointers are only read through. `[]byte(s)` needs no copy if its result is one of them.

use cranelift_entity::EntitySet;
use ingot_ssa::{Attrs, Func, Op, Param, Ty, Value, ValueId};

use super::{Callees, Summary};
use crate::Runtime;

#[derive(Default)]
pub(super) struct Reading {
    /// A bit for each of the first 64 parameter values that is only read through.
    pub params: u64,
    /// The conversions of strings to byte slices that may share the string's bytes.
    pub conversions: EntitySet<ValueId>,
}

impl Reading {
    pub fn new(func: &Func, callees: &Callees) -> Reading {
        let is_converted = |&id: &ValueId| {
            let source = || &func[func[id].args[0]];
            func[id].op == Op::SelectN
                && func[id].ty == Ty::Ptr
                && source().op == Op::RuntimeCall
                && source().aux == Runtime::StringToBytes.aux()
        };
        let converted: Vec<ValueId> = func.live_values().filter(is_converted).collect();
        let is_sequence = |param: &Param| param.values().map(|(ty, _)| ty).take(2).eq([Ty::Ptr, Ty::word()]);
        let mut reading = Reading::default();
        if converted.is_empty() && !func.sig.params.iter().any(is_sequence) || func.attrs.contains(Attrs::PINNED_ARGS) {
            return reading;
        }
        let touched = touched(func, callees);
        let is_only_read = |&id: &ValueId| func[id].ty == Ty::Ptr && !touched.contains(id);
        let args = func[func.entry()].values.iter().copied().filter(|&id| func[id].op == Op::Arg);
        reading.params = args.filter(is_only_read).filter_map(|id| 1u64.checked_shl(func[id].aux_int as u32)).sum();
        reading.conversions.extend(converted.into_iter().filter(is_only_read).map(|id| func[id].args[0]));
        reading
    }
}

/// The pointers that may be written through, or kept, or handed to code that is not known to do neither.
fn touched(func: &Func, callees: &Callees) -> EntitySet<ValueId> {
    let mut pending = Vec::new();
    for user in func.live_values().map(|user| &func[user]).filter(|user| !derives(user)) {
        let pointers = user.args.iter().enumerate().filter(|&(_, &arg)| func[arg].ty == Ty::Ptr);
        pending.extend(pointers.filter(|&(position, _)| !only_reads(user, position, callees)).map(|(_, &arg)| arg));
    }
    let mut touched = EntitySet::with_capacity(func.values.len());
    while let Some(pointer) = pending.pop() {
        if touched.insert(pointer) && derives(&func[pointer]) {
            pending.extend(func[pointer].args.iter().filter(|&&arg| func[arg].ty == Ty::Ptr));
        }
    }
    touched
}

/// Whether it points into the object of one of its arguments, and does nothing else with them.
fn derives(value: &Value) -> bool {
    value.ty == Ty::Ptr && matches!(value.op, Op::OffPtr | Op::AddPtr | Op::Phi | Op::CondSelect | Op::Copy)
}

fn only_reads(user: &Value, position: usize, callees: &Callees) -> bool {
    match user.op {
        Op::Load | Op::NilCheck | Op::IsNonNil => true,
        Op::Move => position == 1,
        Op::RuntimeCall | Op::StaticCall if let Some(callee) = user.aux.sym() => {
            let reads = |summary: &Summary| summary.only_reads(position);
            Runtime::summary(callee).is_some_and(reads)
                || user.op == Op::StaticCall && callees(callee).is_some_and(reads)
        }
        _ => false,
    }
}

//! Finds the arguments on the stack that can be read from their own places at each use, and so need no spill slots.

use cranelift_entity::EntitySet;
use ingot_ssa::{Aux, Func, Op, SlotId, Ty, Value, ValueId};

use crate::Target;
use crate::abi::{Convention, SlotHome};
use crate::flow::Flow;

/// The loads of parameters that nothing changes, except those that a loop would rather have in registers.
pub(crate) fn reloaded_params(
    func: &Func,
    flow: &Flow,
    convention: &Convention,
    target: &dyn Target,
) -> EntitySet<ValueId> {
    let mut loads = EntitySet::new();
    if convention.own.spill_start == 0 {
        return loads;
    }
    let param = |value: &Value| match value.aux {
        Aux::Slot(slot) if matches!(convention.slot_homes[slot], SlotHome::Param(_)) => Some(slot),
        _ => None,
    };
    let mut changeable = EntitySet::<SlotId>::new();
    let mut calling = EntitySet::new();
    for value in func.live_values().map(|id| &func[id]) {
        let only_reads = value.op.info().takes_memory && value.ty != Ty::Mem;
        changeable.extend(param(value).filter(|&slot| !only_reads || func.slots[slot].pinned));
        calling.extend(flow.loops.of(value.block).filter(|_| value.op.info().is_call && !flow.is_cold(value.block)));
    }
    let is_plain_load = |value: &Value| {
        matches!(value.args[..], [base, _] if func[base].op == Op::SP)
            && value.ty.size() != 0
            && !target.constraints(func, value).clobbers_flags
    };
    let is_fixed = |value: &Value| param(value).is_some_and(|slot| !changeable.contains(slot));
    loads.extend(func.live_values().filter(|&id| is_fixed(&func[id]) && is_plain_load(&func[id])));
    for &block in func.order.iter().filter(|&&block| flow.loops.of(block).is_some_and(|id| !calling.contains(id))) {
        let values = func[block].values.iter().map(|&id| &func[id]).filter(|value| value.op != Op::Phi);
        for &used in values.flat_map(|value| &value.args).chain(&func[block].controls) {
            loads.remove(used);
        }
    }
    loads
}

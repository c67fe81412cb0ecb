//! Which slots can be reached through pointers that code generation does not follow.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Aux, Func, Op, SlotId, ValueId};

use crate::flow::Flow;

/// The slots whose address is stored, passed on or merged. The others are only ever loaded from and stored to.
/// This needs generic ops.
pub(crate) fn exposed_slots(func: &Func) -> EntitySet<SlotId> {
    let mut exposed = EntitySet::new();
    if func.slots.is_empty() {
        return exposed;
    }
    let order = func.reverse_postorder();
    let values = || order.iter().flat_map(|&block| func[block].values.iter().map(|&id| (id, &func[id])));
    let mut bases: SecondaryMap<ValueId, PackedOption<SlotId>> = func.value_map();
    for (id, value) in values() {
        match (value.op, value.aux) {
            (Op::LocalAddr, Aux::Slot(slot)) => bases[id] = slot.into(),
            (Op::OffPtr | Op::AddPtr | Op::Copy, _) => bases[id] = bases[value.args[0]],
            _ => {}
        }
    }
    for (_, value) in values() {
        let addresses = match value.op {
            Op::Move => 2,
            Op::OffPtr | Op::AddPtr | Op::Copy | Op::Load | Op::Store | Op::Zero | Op::NilCheck => 1,
            _ => 0,
        };
        exposed.extend(value.args[addresses..].iter().filter_map(|&arg| bases[arg].expand()));
    }
    exposed
}

/// The slot that each selected value points into, where that is evident. Using such a value keeps the slot alive.
pub(super) fn slot_bases(func: &Func, flow: &Flow) -> SecondaryMap<ValueId, PackedOption<SlotId>> {
    let mut bases: SecondaryMap<ValueId, PackedOption<SlotId>> = SecondaryMap::new();
    if func.slots.is_empty() {
        return bases;
    }
    bases.resize(func.values.len());
    for &id in flow.order.iter().flat_map(|&block| &func[block].values) {
        let value = &func[id];
        if !value.ty.is_address() || value.op == Op::Phi || value.op.info().takes_memory {
            continue;
        }
        bases[id] = match value.aux {
            Aux::Slot(slot) => slot.into(),
            _ => value.args.iter().find_map(|&arg| bases[arg].expand()).into(),
        };
    }
    bases
}

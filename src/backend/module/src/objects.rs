//! Trades slots for the `Alloc`s that the optimiser can turn into scalars, and gives slots to those that remain.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Aux, Editor, Func, Op, SlotId, ValueId};

use crate::POINTER;

/// An `Alloc` starts out zero, which a slot need not. Above this size that costs more than it is likely to gain.
const MAX_PROMOTED_SIZE: u64 = 128;

pub(crate) fn slots_to_allocs(func: &mut Func) {
    let is_small = |func: &Func, slot: SlotId| func.slots[slot].layout.size <= MAX_PROMOTED_SIZE;
    let small: Vec<SlotId> = func.slots.keys().filter(|&slot| is_small(func, slot)).collect();
    if small.is_empty() {
        return;
    }
    let mut addresses: SecondaryMap<SlotId, Option<ValueId>> = SecondaryMap::new();
    Editor::at_start(func, |editor| {
        for slot in small {
            addresses[slot] = Some(editor.alloc(POINTER, editor.func.slots[slot].layout));
        }
    });
    Editor::visit(func, |editor, id| match (editor.func[id].op, editor.func[id].aux) {
        (Op::LocalAddr, Aux::Slot(slot)) if let Some(address) = addresses[slot] => editor.replace(id, address),
        (Op::VarDef, Aux::Slot(slot)) if addresses[slot].is_some() => editor.replace(id, editor.memory),
        _ => editor.keep(id),
    });
}

pub(crate) fn has_allocs(func: &Func) -> bool {
    func.live_values().any(|value| func[value].op == Op::Alloc)
}

pub(crate) fn allocs_to_slots(func: &mut Func) {
    if !has_allocs(func) {
        return;
    }
    let mut latest = None;
    Editor::visit(func, |editor, id| match (editor.func[id].op, editor.func[id].aux, latest) {
        (Op::Alloc, Aux::Layout(layout), _) => {
            let address = editor.zeroed_slot(POINTER, layout);
            editor.replace(id, editor.memory);
            latest = Some((id, address));
        }
        (Op::SelectN, _, Some((alloc, address))) if editor.func[id].args[0] == alloc => editor.replace(id, address),
        _ => editor.keep(id),
    });
}

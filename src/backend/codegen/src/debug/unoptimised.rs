//! Gives each variable of an unoptimised function one place for the whole of it.

use cranelift_entity::EntityRef;
use ingot_ssa::{Aux, Func, Layout, LayoutData, Op, Pointers, Slot, SlotId, Ty, VariableId, word_align, word_size};

pub(crate) struct VariableSlot {
    pub variable: VariableId,
    pub slot: SlotId,
    /// What is there is the variable's address.
    pub is_indirect: bool,
}

/// Finds each variable's slot. One that lives elsewhere gets a slot for its address.
pub(crate) fn find_slots(func: &mut Func) -> Vec<VariableSlot> {
    let mut found = Vec::new();
    for position in 0..func.order.len() {
        let block = func.order[position];
        for id in std::mem::take(&mut func[block].values) {
            if func[id].op == Op::NameVariable {
                let (variable, loc, address) =
                    (VariableId::new(func[id].aux_int as usize), func[id].loc, func.arg(id, 0));
                if let (Op::LocalAddr, Aux::Slot(slot)) = (func[address].op, func[address].aux) {
                    found.push(VariableSlot { variable, slot, is_indirect: false });
                } else {
                    let pointers = vec![Pointers::Word { offset: 0 }];
                    let layout =
                        Layout::new(LayoutData { size: word_size(), align: word_align(), pointers, descriptor: None });
                    let slot = func.slots.push(Slot { layout, pinned: true });
                    let holder = func.append(block, loc, Op::LocalAddr, Ty::Ptr, &[]);
                    let store = func.append(block, loc, Op::Store, Ty::Mem, &[holder, address, func[id].args[1]]);
                    (func[holder].aux, func[store].aux_int) = (Aux::Slot(slot), word_size() as i64);
                    func[id].args.copy_from_slice(&[holder, store]);
                    found.push(VariableSlot { variable, slot, is_indirect: true });
                }
            }
            func[block].values.push(id);
        }
    }
    found
}

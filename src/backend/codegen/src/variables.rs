//! Where a debugger finds the variables of an unoptimised function.

use ingot_ssa::{Aux, Func, Layout, LayoutData, Op, Pointers, Slot, SlotId, Ty, Variable, word_align, word_size};

use crate::{Frame, Machine};

#[derive(Clone, Copy, Debug)]
pub struct FramedVariable {
    pub variable: Variable,
    /// From the caller's stack pointer.
    pub offset: i32,
    /// What is there is the variable's address.
    pub is_indirect: bool,
}

pub(crate) struct VariableSlot {
    index: usize,
    slot: SlotId,
    is_indirect: bool,
}

/// Finds each variable's slot. One that lives elsewhere gets a slot for its address.
pub(crate) fn find_slots(func: &mut Func) -> Vec<VariableSlot> {
    let mut found = Vec::new();
    for position in 0..func.order.len() {
        let block = func.order[position];
        for id in std::mem::take(&mut func[block].values) {
            if func[id].op == Op::NameVariable {
                let (index, loc, address) = (func[id].aux_int as usize, func[id].loc, func.arg(id, 0));
                if let (Op::LocalAddr, Aux::Slot(slot)) = (func[address].op, func[address].aux) {
                    found.push(VariableSlot { index, slot, is_indirect: false });
                } else {
                    let pointers = vec![Pointers::Word { offset: 0 }];
                    let layout =
                        Layout::new(LayoutData { size: word_size(), align: word_align(), pointers, descriptor: None });
                    let slot = func.slots.push(Slot { layout, pinned: true });
                    let holder = func.append(block, loc, Op::LocalAddr, Ty::Ptr, &[]);
                    let store = func.append(block, loc, Op::Store, Ty::Mem, &[holder, address, func[id].args[1]]);
                    (func[holder].aux, func[store].aux_int) = (Aux::Slot(slot), word_size() as i64);
                    func[id].args.copy_from_slice(&[holder, store]);
                    found.push(VariableSlot { index, slot, is_indirect: true });
                }
            }
            func[block].values.push(id);
        }
    }
    found.sort_by_key(|variable| variable.index);
    found
}

pub(crate) fn locate(slots: &[VariableSlot], func: &Func, frame: &Frame, machine: &Machine) -> Vec<FramedVariable> {
    // Without a link register, the call itself pushes a word.
    let depth = (frame.size + word_size() as u32 - machine.link_bytes) as i32;
    let framed = |&VariableSlot { index, slot, is_indirect }| FramedVariable {
        variable: func.variables[index],
        offset: frame.slots[slot] - depth,
        is_indirect,
    };
    slots.iter().map(framed).collect()
}

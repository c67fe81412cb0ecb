//! One numbering for the parts of a frame whose lifetimes are followed: the spill slots, then some slots.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Func, SlotId};

use crate::abi::{Convention, SlotHome};

pub(super) struct Cell {
    pub slot: Option<SlotId>,
    pub size: u64,
    /// For a spill slot, that depends on the place in the code.
    pub has_pointers: bool,
    /// It is in the frame proper, and its memory is free whenever it is not live.
    pub is_shareable: bool,
}

pub(super) struct Cells {
    cells: Vec<Cell>,
    of_slot: SecondaryMap<SlotId, Option<usize>>,
}

impl Cells {
    pub fn new(func: &Func, convention: &Convention, exposed: &EntitySet<SlotId>, spill_sizes: &[u64]) -> Cells {
        let spill = |&size| Cell { slot: None, size, has_pointers: false, is_shareable: true };
        let mut cells: Vec<Cell> = spill_sizes.iter().map(spill).collect();
        let mut of_slot = SecondaryMap::new();
        for (id, slot) in func.slots.iter().filter(|(_, slot)| !slot.pinned) {
            let home = convention.slot_homes[id];
            let has_pointers = slot.layout.has_pointers();
            let is_shareable = home == SlotHome::Local && !exposed.contains(id);
            // Results are stored after the last call, and the callee answers for outgoing arguments.
            if is_shareable || (has_pointers && matches!(home, SlotHome::Local | SlotHome::Param(_))) {
                of_slot[id] = Some(cells.len());
                cells.push(Cell { slot: Some(id), size: slot.layout.size, has_pointers, is_shareable });
            }
        }
        Cells { cells, of_slot }
    }

    pub fn of_slot(&self, slot: SlotId) -> Option<usize> {
        self.of_slot[slot]
    }
}

impl std::ops::Deref for Cells {
    type Target = [Cell];

    fn deref(&self) -> &[Cell] {
        &self.cells
    }
}

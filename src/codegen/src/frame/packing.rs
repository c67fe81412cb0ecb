//! Gives cells that are never live together the same memory.

use std::cmp::Reverse;

use ingot_ssa::WORD;

use super::cells::Cells;
use super::liveness::Liveness;

/// A piece of the stack that cells take turns in.
#[derive(Clone, Copy)]
pub(super) struct Bin {
    pub size: u64,
    pub may_hold_pointers: bool,
}

pub(super) struct Packing {
    /// The first are the words of the spill area, which the caller has reserved in any case.
    pub bins: Vec<Bin>,
    /// For each shareable cell that is used.
    pub bin_of: Vec<Option<usize>>,
}

/// A spilled argument, and the word of the spill area where a traceback looks for it.
pub(super) struct ArgumentHome {
    pub cell: usize,
    pub word: usize,
    /// Its place among the register arguments that are shown.
    pub bit: usize,
}

/// Colours greedily, the largest cells first.
pub(super) fn pack(cells: &Cells, liveness: &mut Liveness, spill_area_words: usize, homes: &[ArgumentHome]) -> Packing {
    let mut bins = vec![Bin { size: WORD, may_hold_pointers: true }; spill_area_words];
    let mut bin_of: Vec<Option<usize>> = vec![None; cells.len()];
    let mut order: Vec<usize> = liveness.used.iter().filter(|&cell| cells[cell].is_shareable).collect();
    order.sort_by_key(|&cell| Reverse(cells[cell].size.next_multiple_of(WORD)));
    if let Some(conflicts) = &mut liveness.conflicts {
        for &cell in &order {
            conflicts[cell].clone().iter().for_each(|other| conflicts[other].insert(cell));
        }
    }
    // For each bin, the last cell that found it taken.
    let mut taken_for = vec![usize::MAX; bins.len() + order.len()];
    homes.iter().for_each(|home| bin_of[home.cell] = Some(home.word));
    order.retain(|&cell| bin_of[cell].is_none());
    for &cell in &order {
        let size = cells[cell].size.next_multiple_of(WORD);
        let free = liveness.conflicts.as_ref().and_then(|conflicts| {
            conflicts[cell].iter().filter_map(|other| bin_of[other]).for_each(|bin| taken_for[bin] = cell);
            (0..bins.len()).find(|&bin| taken_for[bin] != cell && bins[bin].size >= size)
        });
        let bin = free.unwrap_or_else(|| {
            bins.push(Bin { size, may_hold_pointers: false });
            bins.len() - 1
        });
        bins[bin].may_hold_pointers |= cells[cell].has_pointers || cells[cell].slot.is_none();
        bin_of[cell] = Some(bin);
    }
    Packing { bins, bin_of }
}

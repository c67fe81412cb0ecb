//! Gives cells that are never live together the same memory.

use std::cmp::Reverse;

use ingot_ssa::word_size;

use super::cells::Cells;
use super::liveness::Liveness;
use crate::allocate::{Home, Step};
use crate::bits::{Bits, members};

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
pub(super) fn pack(cells: &Cells, liveness: &Liveness, spill_area_words: usize, homes: &[ArgumentHome]) -> Packing {
    let mut bins = vec![Bin { size: word_size(), may_hold_pointers: true }; spill_area_words];
    let mut bin_of: Vec<Option<usize>> = vec![None; cells.len()];
    let mut order: Vec<usize> = liveness.used.iter().filter(|&cell| cells[cell].is_shareable).collect();
    order.sort_by_key(|&cell| Reverse(cells[cell].size.next_multiple_of(word_size())));
    let mut barred = liveness.conflicts.as_deref().map(|conflicts| Barred::new(conflicts, &order, spill_area_words));
    for home in homes {
        bin_of[home.cell] = Some(home.word);
        barred.iter_mut().for_each(|barred| barred.place(home.cell, home.word));
    }
    order.retain(|&cell| bin_of[cell].is_none());
    for &cell in &order {
        let size = cells[cell].size.next_multiple_of(word_size());
        let free = barred.as_mut().and_then(|barred| {
            barred.open_to(cell, &bin_of).take_while(|&bin| bin < bins.len()).find(|&bin| bins[bin].size >= size)
        });
        let bin = free.unwrap_or_else(|| {
            bins.push(Bin { size, may_hold_pointers: false });
            bins.len() - 1
        });
        bins[bin].may_hold_pointers |= cells[cell].has_pointers || cells[cell].slot.is_none();
        bin_of[cell] = Some(bin);
        barred.iter_mut().for_each(|barred| barred.place(cell, bin));
    }
    Packing { bins, bin_of }
}

/// `order` has the bins from the stack pointer up, with those of one word together. This moves the words that the most
/// moves name to within `reach` of the top, and leaves the next busiest lowest.
pub(super) fn favour_busiest(order: &mut [usize], bins: &[Bin], bin_of: &[Option<usize>], steps: &[Step], reach: u64) {
    let is_word = |bin: &usize| bins[*bin].size == word_size();
    let is_small = order.iter().map(|&bin| bins[bin].size).fold(0, u64::saturating_add) <= reach;
    let Some(first) = order.iter().position(is_word).filter(|_| !is_small) else { return };
    let mut moves = vec![0u32; bins.len()];
    for step in steps {
        if let Step::Move { from: Home::Spill(cell), .. } | Step::Move { to: Home::Spill(cell), .. } = *step
            && let Some(bin) = bin_of[cell as usize]
        {
            moves[bin] += 1;
        }
    }
    let words = order[first..].iter().take_while(|bin| is_word(bin)).count();
    order[first..][..words].sort_by_key(|&bin| Reverse(moves[bin]));
    order[first..].rotate_left(words.min((reach / word_size()) as usize));
}

/// The bins that each cell cannot have, as rows of bits. A conflict may be recorded with either of its two cells.
struct Barred<'a> {
    conflicts: &'a [Bits],
    /// Where each cell's row starts. The cells that need no bin share the first.
    starts: Vec<usize>,
    row_words: usize,
    rows: Vec<u64>,
}

impl Barred<'_> {
    fn new<'a>(conflicts: &'a [Bits], cells: &[usize], first_bins: usize) -> Barred<'a> {
        let row_words = (first_bins + cells.len()).div_ceil(64);
        let mut starts = vec![0; conflicts.len()];
        cells.iter().zip(1..).for_each(|(&cell, row)| starts[cell] = row * row_words);
        Barred { conflicts, starts, row_words, rows: vec![0; (cells.len() + 1) * row_words] }
    }

    fn place(&mut self, cell: usize, bin: usize) {
        self.conflicts[cell].iter().for_each(|other| self.rows[self.starts[other] + bin / 64] |= 1 << (bin % 64));
    }

    /// In rising order, with bins that are not yet made.
    fn open_to(&mut self, cell: usize, bin_of: &[Option<usize>]) -> impl Iterator<Item = usize> {
        let row = &mut self.rows[self.starts[cell]..][..self.row_words];
        self.conflicts[cell].iter().filter_map(|other| bin_of[other]).for_each(|bin| row[bin / 64] |= 1 << (bin % 64));
        row.iter().enumerate().flat_map(|(index, &word)| members(index, !word))
    }
}

#[cfg(test)]
mod tests {
    use super::{Barred, Bits};

    #[test]
    fn a_conflict_counts_whichever_cell_records_it() {
        // The first 130 cells all conflict, and the last only with cells 0 and 1.
        let cells = Vec::from_iter(0..=130);
        let mut conflicts = vec![Bits::default(); cells.len()];
        let pairs = (0..130).flat_map(|high| (0..high).map(move |low| (low, high)));
        for (low, high) in pairs.chain([(0, 130), (1, 130)]) {
            if (low + high) % 2 == 0 { conflicts[low].insert(high) } else { conflicts[high].insert(low) }
        }
        let (mut barred, mut bin_of) = (Barred::new(&conflicts, &cells, 0), vec![None; cells.len()]);
        for cell in cells {
            let bin = barred.open_to(cell, &bin_of).next().unwrap();
            barred.place(cell, bin);
            bin_of[cell] = Some(bin);
        }
        assert_eq!(bin_of, Vec::from_iter((0..130).chain([2]).map(Some)));
    }
}

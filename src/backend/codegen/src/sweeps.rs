//! The order in which a backward analysis visits blocks until nothing changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A nest of loops settles within so many sweeps. A long tangle of jumps would need one for each jump backward.
const MAX_SWEEPS: usize = 10;

/// Gives all positions from the last to the first, and then again those that have been added since their last turn.
///
/// After [`MAX_SWEEPS`] the first position that waits goes next. The early blocks have heard of everything by then, and
/// it all crosses a tangle in one wave.
pub(crate) struct Sweeps {
    is_waiting: Vec<bool>,
    current: usize,
    finished: usize,
    /// What waits, once the sweeps are over.
    rising: BinaryHeap<Reverse<usize>>,
}

impl Sweeps {
    pub fn backward(count: usize) -> Sweeps {
        Sweeps { is_waiting: vec![true; count], current: count, finished: 0, rising: BinaryHeap::new() }
    }

    pub fn add(&mut self, position: usize) {
        if !std::mem::replace(&mut self.is_waiting[position], true) && self.is_tangled() {
            self.rising.push(Reverse(position));
        }
    }

    /// Whether the sweeps did not suffice.
    pub fn is_tangled(&self) -> bool {
        self.finished == MAX_SWEEPS
    }

    fn last_waiting(&self, end: usize) -> Option<usize> {
        self.is_waiting[..end].iter().rposition(|&is_waiting| is_waiting)
    }
}

impl Iterator for Sweeps {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.current = if self.is_tangled() {
            self.rising.pop()?.0
        } else if let Some(position) = self.last_waiting(self.current) {
            position
        } else {
            self.finished += 1;
            if self.is_tangled() {
                self.rising.extend((0..self.is_waiting.len()).filter(|&at| self.is_waiting[at]).map(Reverse));
                return self.next();
            }
            self.last_waiting(self.is_waiting.len())?
        };
        self.is_waiting[self.current] = false;
        Some(self.current)
    }
}

#[cfg(test)]
mod tests {
    use super::Sweeps;

    /// Each block has a fact of its own, goes on to the next, and may jump back by five.
    #[test]
    fn a_long_tangle_takes_a_few_visits_for_each_block() {
        const BLOCKS: usize = 2000;
        let mut known: Vec<(usize, usize)> = (0..BLOCKS).map(|block| (block, block)).collect();
        let (mut sweeps, mut visits) = (Sweeps::backward(BLOCKS), 0);
        while let Some(block) = sweeps.next() {
            visits += 1;
            for pred in [block.wrapping_sub(1), block + 5].into_iter().filter(|&pred| pred < BLOCKS) {
                let range = (known[pred].0.min(known[block].0), known[pred].1.max(known[block].1));
                if std::mem::replace(&mut known[pred], range) != range {
                    sweeps.add(pred);
                }
            }
        }
        assert!(known.iter().all(|&range| range == (0, BLOCKS - 1)));
        assert!(visits < 20 * BLOCKS, "{visits} visits");
    }
}

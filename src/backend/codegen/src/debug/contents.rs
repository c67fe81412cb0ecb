//! Which quantities the registers and the frame hold at one point.

use ingot_ssa::Quantity;

use crate::{Reg, RegSet};

/// No more places than this are followed at once, which keeps the work linear.
const MAX_FOLLOWED: usize = 128;

/// The more lasting come first. An offset counts from the caller's stack pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// The quantity is the address of a variable that is there.
    FrameAddress(i32),
    Frame(i32),
    Reg(Reg),
}

/// Sorted. A debugger is shown the first place of each quantity.
pub(super) type Holdings = Vec<(Quantity, Place)>;

#[derive(Default)]
pub(super) struct Contents {
    pub holdings: Holdings,
    /// No other register holds anything.
    regs: RegSet,
    /// Each time that a quantity has got another first place, or lost its last.
    pub news: Vec<(Quantity, Option<Place>)>,
}

impl Contents {
    pub fn start_with(&mut self, holdings: &[(Quantity, Place)]) {
        holdings.clone_into(&mut self.holdings);
        self.regs = holdings.iter().fold(RegSet::EMPTY, |regs, &(_, place)| with_place(regs, place));
    }

    fn is_first(&self, index: usize) -> bool {
        index == 0 || self.holdings[index - 1].0 != self.holdings[index].0
    }

    pub fn add(&mut self, quantity: Quantity, place: Place) {
        let Err(index) = self.holdings.binary_search(&(quantity, place)) else { return };
        self.regs = with_place(self.regs, place);
        self.holdings.insert(index, (quantity, place));
        if self.is_first(index) {
            self.news.push((quantity, Some(place)));
        }
        // The lowest numbers were declared first, and are the likeliest to be out of use.
        if self.holdings.len() > MAX_FOLLOWED {
            self.remove(0);
        }
    }

    fn remove(&mut self, index: usize) {
        let (was_first, (quantity, _)) = (self.is_first(index), self.holdings.remove(index));
        if was_first {
            self.news.push((quantity, self.holdings.get(index).filter(|next| next.0 == quantity).map(|next| next.1)));
        }
    }

    /// Any other place has the quantity as it was on an earlier turn of a loop.
    pub fn renew(&mut self, quantity: Quantity, place: Place) {
        let start = self.holdings.partition_point(|it| it.0 < quantity);
        while self.holdings.get(start).is_some_and(|it| it.0 == quantity) {
            self.holdings.remove(start);
        }
        self.add(quantity, place);
    }

    pub fn copy(&mut self, from: Place, to: Place) {
        let mut start =
            if matches!(from, Place::Reg(reg) if !self.regs.contains(reg)) { self.holdings.len() } else { 0 };
        while let Some(&(quantity, _)) = self.holdings[start..].iter().find(|it| it.1 == from) {
            self.add(quantity, to);
            start = self.holdings.partition_point(|it| it.0 <= quantity);
        }
    }

    pub fn lose_regs(&mut self, lost: RegSet) {
        if !self.regs.intersection(lost).is_empty() {
            self.regs = self.regs.without(lost);
            self.lose(|place| matches!(place, Place::Reg(reg) if lost.contains(reg)));
        }
    }

    /// Things that share memory in the frame start at the same offset.
    pub fn lose_frame(&mut self, offset: i32) {
        self.lose(|place| matches!(place, Place::Frame(at) | Place::FrameAddress(at) if at == offset));
    }

    fn lose(&mut self, is_lost: impl Fn(Place) -> bool) {
        let mut end = self.holdings.len();
        while let Some(index) = self.holdings[..end].iter().rposition(|it| is_lost(it.1)) {
            self.remove(index);
            end = index;
        }
    }
}

fn with_place(regs: RegSet, place: Place) -> RegSet {
    if let Place::Reg(reg) = place { regs.with(reg) } else { regs }
}

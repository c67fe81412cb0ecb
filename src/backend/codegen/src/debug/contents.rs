//! Which quantities the registers and the frame hold at one point.

use ingot_ssa::Quantity;
use smallvec::SmallVec;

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

#[derive(Clone, Default)]
pub(super) struct Contents {
    sorted: Vec<(Quantity, Place)>,
    /// No other register holds anything.
    regs: RegSet,
}

/// Those that give a `bool` say whether they have changed anything.
impl Contents {
    pub fn first_places(&self) -> impl Iterator<Item = (Quantity, Place)> {
        self.sorted.chunk_by(|a, b| a.0 == b.0).map(|places| places[0])
    }

    pub fn add(&mut self, quantity: Quantity, place: Place) {
        if let Place::Reg(reg) = place {
            self.regs = self.regs.with(reg);
        }
        if let Err(at) = self.sorted.binary_search(&(quantity, place)) {
            self.sorted.insert(at, (quantity, place));
            // The lowest numbers were declared first, and are the likeliest to be out of use.
            if self.sorted.len() > MAX_FOLLOWED {
                self.sorted.remove(0);
            }
        }
    }

    /// Any other place has the quantity as it was on an earlier turn of a loop.
    pub fn renew(&mut self, quantity: Quantity, place: Place) {
        let start = self.sorted.partition_point(|it| it.0 < quantity);
        let count = self.sorted[start..].iter().take_while(|it| it.0 == quantity).count();
        self.sorted.drain(start..start + count);
        self.add(quantity, place);
    }

    pub fn copy(&mut self, from: Place, to: Place) -> bool {
        if matches!(from, Place::Reg(reg) if !self.regs.contains(reg)) {
            return false;
        }
        let moved: SmallVec<[Quantity; 4]> = self.sorted.iter().filter(|it| it.1 == from).map(|it| it.0).collect();
        moved.iter().for_each(|&quantity| self.add(quantity, to));
        !moved.is_empty()
    }

    pub fn lose_regs(&mut self, lost: RegSet) -> bool {
        let held = self.regs;
        self.regs = held.without(lost);
        held != self.regs && self.retain(|_, place| !matches!(place, Place::Reg(reg) if lost.contains(reg)))
    }

    /// Things that share memory in the frame start at the same offset.
    pub fn lose_frame(&mut self, offset: i32) -> bool {
        self.retain(|_, place| place != Place::Frame(offset) && place != Place::FrameAddress(offset))
    }

    pub fn intersect(&mut self, other: &Contents) -> bool {
        self.retain(|quantity, place| other.sorted.binary_search(&(quantity, place)).is_ok())
    }

    pub fn assign(&mut self, other: &Contents) {
        self.sorted.clone_from(&other.sorted);
        self.regs = other.regs;
    }

    fn retain(&mut self, keeps: impl Fn(Quantity, Place) -> bool) -> bool {
        let before = self.sorted.len();
        self.sorted.retain(|&(quantity, place)| keeps(quantity, place));
        self.sorted.len() != before
    }
}

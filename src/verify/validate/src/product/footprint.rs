//! Which bytes each side reads and writes between two events.
//!
//! Each access of the second side must use up one of the first. So it can have no new fault, repeats no read and invents
//! no write. Go recovers from faults, so there the two must also have written the same by the time of the access.

use smallvec::SmallVec;

use super::Product;
use super::state::State;
use crate::Language;
use crate::program::Side;
use crate::solve::Effort;
use crate::term::{Input, Place, Term, word_bits};

/// The first side forgets older accesses that were never matched.
const MAX_SPARE: usize = 256;
/// No query could settle more accesses and preconditions of the second side.
const MAX_OWED: usize = 512;
const MAX_CANDIDATES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub struct Access {
    pub is_write: bool,
    pub base: Term,
    pub start: i128,
    pub end: i128,
    /// When it happens.
    pub guard: Term,
    /// What a fault here would show of memory.
    pub shown: Option<Term>,
}

impl Access {
    /// What is left of it without the bytes of another.
    fn without(self, other: Access) -> impl Iterator<Item = Access> {
        [Access { end: self.end.min(other.start), ..self }, Access { start: self.start.max(other.end), ..self }]
            .into_iter()
            .filter(|rest| rest.start < rest.end)
    }
}

impl State {
    fn forget_old_accesses(&mut self) {
        let spare = &mut self.threads[Side::Before].accesses;
        spare.drain(..spare.len().saturating_sub(MAX_SPARE));
    }

    /// Each merge may double the lists of accesses and debts. Says whether what must be kept of them is still bearable.
    pub(super) fn shed_burden(&mut self) -> bool {
        self.forget_old_accesses();
        self.threads[Side::After].accesses.len() + self.debts.len() <= MAX_OWED
    }
}

impl Product<'_> {
    pub(super) fn note_access(&mut self, state: &mut State, side: Side, address: Term, size: u64, is_write: bool) {
        let (base, offset) = self.terms.split(address);
        let (start, end) = (i128::from(offset), i128::from(offset) + i128::from(size));
        let is_in_frame = match self.terms.place(base) {
            Some(Place::Room(room) | Place::Frame(_, room)) => start >= 0 && end <= room.into(),
            _ => false,
        };
        if is_in_frame || size == 0 {
            return;
        }
        let shown = (self.pair.language == Language::Go && self.terms.object_of(base).is_none()).then(|| {
            let memory = self.seen_by_panic(state.threads[side].shared);
            // An earlier write through the same pointer is taken to have faulted first.
            if is_write { self.terms.before_writes_through(memory, base) } else { memory }
        });
        let mut own: SmallVec<[Access; 2]> =
            SmallVec::from_slice(&[Access { is_write, base, start, end, guard: self.terms.truth(true), shown }]);
        while let Some(access) = own.pop() {
            let others = &mut state.threads[side.other()].accesses;
            let is_alike = |other: &Access| Access { start: access.start, end: access.end, ..*other } == access;
            match others
                .iter()
                .position(|other| is_alike(other) && other.start < access.end && access.start < other.end)
            {
                Some(at) => {
                    let other = others.remove(at);
                    others.extend(other.without(access));
                    own.extend(access.without(other));
                }
                None => state.threads[side].accesses.push(access),
            }
        }
        state.forget_old_accesses();
    }

    /// An address of the second side in the terms of an access of the first, if the facts show that it is one.
    pub(super) fn as_first_has_it(&mut self, state: &State, address: Term, is_write: bool) -> Term {
        let (base, offset) = self.terms.split(address);
        let spare =
            Vec::from_iter(state.threads[Side::Before].accesses.iter().rev().filter(|it| it.is_write == is_write));
        if self.terms.object_of(base).is_some_and(|place| !matches!(place, Place::Symbol(_)))
            || spare.iter().any(|it| it.base == base)
        {
            return address;
        }
        let root = self.terms.linear(base).addends.first().copied();
        let related =
            Vec::from_iter(spare.into_iter().filter(|it| self.terms.linear(it.base).addends.first().copied() == root));
        for access in related.into_iter().take(MAX_CANDIDATES) {
            for candidate in [offset, access.start as i64].map(|offset| self.terms.offset(access.base, offset)) {
                let goal = self.terms.equal(address, candidate);
                if self.holds_on(state.path, goal, Effort::Glance) {
                    return candidate;
                }
            }
        }
        address
    }

    pub(super) fn seen_by_panic(&mut self, memory: Term) -> Term {
        if self.programs[Side::Before].has_defer { memory } else { self.terms.without_frame(memory) }
    }

    /// Shows that no byte is accessed more often by what is left of the second side's accesses than of the first's.
    pub(super) fn settle_accesses(&mut self, state: &mut State) {
        let mut owed = std::mem::take(&mut state.threads[Side::After].accesses);
        while let Some(&Access { is_write, shown, .. }) = owed.first() {
            let is_alike = |access: &Access| (access.is_write, access.shown) == (is_write, shown);
            let spare = Vec::from_iter(state.threads[Side::Before].accesses.extract_if(.., |access| is_alike(access)));
            let input = Input::Any(self.next_moment());
            let byte = self.terms.input(input, word_bits());
            let counts = [spare, owed.extract_if(.., |access| is_alike(access)).collect()].map(|accesses| {
                accesses.into_iter().fold(self.terms.constant(0, 32), |count, access| {
                    let (start, size) = (
                        self.terms.offset(access.base, access.start as i64),
                        self.terms.constant((access.end - access.start) as u128, word_bits()),
                    );
                    let distance = self.terms.subtract(byte, start);
                    let is_inside = self.terms.less(distance, size, false);
                    let happens = self.terms.and(access.guard, is_inside);
                    let one = self.terms.zero_extend(happens, 32);
                    self.terms.add(count, one)
                })
            });
            let goal = self.terms.at_most(counts[Side::After], counts[Side::Before], false);
            self.require(
                state,
                goal,
                if is_write { "that no write is added or moved" } else { "that no read is added or moved" },
            );
        }
    }
}

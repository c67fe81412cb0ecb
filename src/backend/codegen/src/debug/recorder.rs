//! Notes where in the final code each quantity changes its place.

use std::ops::Range;

use cranelift_entity::EntityRef;
use ingot_ssa::{BlockId, Quantity};

use super::Tracking;
use super::contents::{Contents, Place};
use crate::allocate::Step;
use crate::{Buffer, Code, Label};

/// From some point in the code on, a quantity is found in another way, or not at all.
struct Change {
    at: Label,
    /// It takes effect within the instruction at that point, so that a caller's frame does not show what its call
    /// destroys. This is the end of that instruction.
    until: Option<Label>,
    quantity: Quantity,
    place: Option<Place>,
}

/// Goes along with the emitter, which lays the blocks out and may copy some.
pub(crate) struct Recorder<'a> {
    tracking: &'a Tracking<'a>,
    contents: Contents,
    /// The first place of each quantity, as last recorded.
    shown: Vec<(Quantity, Place)>,
    changes: Vec<Change>,
}

impl<'a> Recorder<'a> {
    pub fn new(tracking: &'a Tracking) -> Recorder<'a> {
        Recorder { tracking, contents: Contents::default(), shown: Vec::new(), changes: Vec::new() }
    }

    /// With no block, for code in which nothing is followed.
    pub fn enter(&mut self, block: Option<BlockId>, buffer: &mut Buffer) {
        match block {
            Some(block) => self.tracking.enter(block, &mut self.contents),
            None => self.contents = Contents::default(),
        }
        self.record(buffer);
    }

    /// Before a step is encoded. Gives what [`Recorder::after`] needs.
    pub fn before(&mut self, step: Step, buffer: &mut Buffer) -> Range<usize> {
        let first = self.changes.len();
        if self.tracking.overwrite(step, &mut self.contents) {
            self.record(buffer);
        }
        first..self.changes.len()
    }

    pub fn after(&mut self, step: Step, losses: Range<usize>, buffer: &mut Buffer) {
        if !losses.is_empty() {
            let end = buffer.bookmark();
            self.changes[losses].iter_mut().for_each(|change| change.until = Some(end));
        }
        if self.tracking.fill(step, &mut self.contents) {
            self.record(buffer);
        }
    }

    fn record(&mut self, buffer: &mut Buffer) {
        let firsts = || self.contents.first_places();
        if firsts().eq(self.shown.iter().copied()) {
            return;
        }
        let at = buffer.bookmark();
        let mut note = |quantity, place| self.changes.push(Change { at, until: None, quantity, place });
        let mut old = self.shown.iter().peekable();
        for (quantity, place) in firsts() {
            std::iter::from_fn(|| old.next_if(|it| it.0 < quantity)).for_each(|gone| note(gone.0, None));
            if old.next_if(|it| it.0 == quantity).is_none_or(|it| it.1 != place) {
                note(quantity, Some(place));
            }
        }
        old.for_each(|gone| note(gone.0, None));
        self.shown.clear();
        self.shown.extend(firsts());
    }

    /// The stretches of the code in which each quantity has a place, sorted.
    pub fn finish(mut self, code: &Code) -> Vec<(Quantity, Range<u32>, Place)> {
        let offset = |change: &Change| {
            let at = code.labels[change.at.index()];
            change.until.map_or(at, |until| code.labels[until.index()].min(at + 1))
        };
        self.changes.sort_by_key(|change| change.quantity);
        let stretch = |pair: &[Change]| Some((pair[0].quantity, offset(&pair[0])..offset(&pair[1]), pair[0].place?));
        self.changes.windows(2).filter_map(stretch).filter(|(_, range, _)| !range.is_empty()).collect()
    }
}

//! Notes where each step has been encoded, and from that where in the final code each quantity has which place.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_ssa::{BlockId, Quantity};

use super::Tracking;
use super::contents::Place;
use super::tracking::{Change, Moment};
use crate::emit::Program;
use crate::{Buffer, Code, Label};

/// Goes along with the emitter, which lays the blocks out and may copy some.
pub(crate) struct Recorder {
    /// Each block in its turn, with the index of its start among the marks. Those of its steps follow that.
    visits: Vec<(BlockId, usize)>,
    /// The last is the end of the last block.
    marks: Vec<Label>,
}

impl Recorder {
    pub fn new(program: Program) -> Recorder {
        let blocks = program.lir.blocks.len();
        Recorder {
            visits: Vec::with_capacity(blocks),
            marks: Vec::with_capacity(blocks + program.allocation.steps.len() + 1),
        }
    }

    pub fn enter(&mut self, block: BlockId, buffer: &mut Buffer) {
        self.visits.push((block, self.marks.len()));
        self.mark(buffer);
    }

    pub fn mark(&mut self, buffer: &mut Buffer) {
        self.marks.push(buffer.bookmark());
    }

    /// The stretches of the code in which each quantity has a place, sorted.
    pub fn finish(self, tracking: &Tracking, code: &Code) -> Vec<(Quantity, Range<u32>, Place)> {
        // The prologue counts as part of the first block.
        let offset = |mark: usize| if mark == 0 { 0 } else { code.labels[self.marks[mark].index()] };
        let mut stretches: Vec<(Quantity, Range<u32>, Place)> = Vec::with_capacity(self.marks.len());
        let mut latest = SecondaryMap::<Quantity, Option<u32>>::new();
        latest.resize(tracking.quantity_count());
        for (index, &(block, start)) in self.visits.iter().enumerate() {
            let end = offset(self.visits.get(index + 1).map_or(self.marks.len() - 1, |next| next.1));
            for Change { moment, quantity, place } in tracking.changes_in(block) {
                let at = match moment {
                    Moment::Entry => offset(start),
                    // Within the instruction, so that a caller's frame does not show what its call destroys.
                    Moment::During(step) => {
                        (offset(start + step as usize + 1) + 1).min(offset(start + step as usize + 2))
                    }
                    Moment::After(step) => offset(start + step as usize + 2),
                };
                if let Some((_, range, held)) = latest[quantity].map(|index| &mut stretches[index as usize]) {
                    let goes_on = range.end >= at && place == Some(*held);
                    range.end = if goes_on { end } else { range.end.min(at) };
                    if goes_on {
                        continue;
                    }
                }
                if let Some(place) = place {
                    latest[quantity] = Some(stretches.len() as u32);
                    stretches.push((quantity, at..end, place));
                }
            }
        }
        stretches.retain(|(_, range, _)| !range.is_empty());
        stretches.sort_by_key(|stretch| stretch.0);
        stretches
    }
}

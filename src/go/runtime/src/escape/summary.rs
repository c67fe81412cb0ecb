//! What a function does with the pointers that it is given.

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::{Fields, Reach};

/// Somewhere that outlives a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sink {
    Heap,
    /// One SSA value of the results; for one passed in memory, its contents.
    Result(u32),
    /// These fields behind this SSA value of the parameters.
    Param(u32, Fields),
    /// These fields behind this capture of the closure.
    Capture(u32, Fields),
    /// No place: the pointers in the object that it points into may move from field to field.
    Mixed,
}

/// Where one incoming pointer may go, each with how much of what it leads to. For a parameter passed in memory, no
/// loads mean the pointers that it contains.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leaks(pub SmallVec<[(Sink, Reach); 1]>);

impl Leaks {
    pub fn to_heap(loads: u8) -> Leaks {
        Leaks(smallvec![(Sink::Heap, Reach::after(loads))])
    }

    pub fn to_result(result: u32, loads: u8) -> Leaks {
        Leaks(smallvec![(Sink::Result(result), Reach::after(loads))])
    }

    /// Says whether the leak was new. What reaches the heap needs no other sink.
    pub(super) fn add(&mut self, sink: Sink, reach: Reach) -> bool {
        let covers = |(wide, much): (Sink, Reach), (sink, little): (Sink, Reach)| {
            (wide == sink || wide == Sink::Heap) && much.covers(little)
        };
        if reach == Reach::NOTHING || self.0.iter().any(|&known| covers(known, (sink, reach))) {
            return false;
        }
        let reach = self.0.iter().find(|known| known.0 == sink).map_or(reach, |known| known.1.join(reach));
        self.0.retain(|known| !covers((sink, reach), *known));
        self.0.push((sink, reach));
        self.0.sort_unstable();
        true
    }
}

/// The leaks of each SSA value of the parameters, and of each capture. Those past the end of a list leak nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub params: Vec<Leaks>,
    pub captures: Vec<Leaks>,
    /// Every pointer goes to the heap, whatever the lists say.
    pub opaque: bool,
    /// Every pointer goes to [`Sink::Mixed`] too.
    pub mixes_all: bool,
    /// A bit for each of the first 64 parameter values that is known to be only read through.
    pub read_only: u64,
}

impl Summary {
    pub fn of_params(params: Vec<Leaks>) -> Summary {
        Summary { params, ..Summary::default() }
    }

    pub fn opaque() -> Summary {
        Summary { opaque: true, ..Summary::default() }
    }

    /// Of code that keeps no pointer, and of which no more is known.
    pub fn no_escape() -> Summary {
        Summary { mixes_all: true, ..Summary::default() }
    }

    /// Where one field goes to the heap, lets them all.
    pub fn widen_heap_leaks(&mut self) {
        for leaks in self.params.iter_mut().chain(&mut self.captures) {
            if let Some(&(Sink::Heap, reach)) = leaks.0.first() {
                leaks.add(Sink::Heap, Reach::after(reach.loads));
            }
        }
    }

    pub(super) fn only_reads(&self, param: usize) -> bool {
        !self.opaque && self.read_only.checked_shr(param as u32).is_some_and(|bits| bits & 1 == 1)
    }

    /// Adds the leaks of `other`, and says whether any was new. Repeating this over a cycle of calls comes to an end.
    pub fn absorb(&mut self, other: &Summary) -> bool {
        let mut changed = other.opaque && !self.opaque || other.read_only & !self.read_only != 0;
        changed |= other.mixes_all && !self.mixes_all;
        self.mixes_all |= other.mixes_all;
        self.read_only |= other.read_only;
        self.opaque |= other.opaque;
        for (known, found) in [(&mut self.params, &other.params), (&mut self.captures, &other.captures)] {
            known.resize(known.len().max(found.len()), Leaks::default());
            for (known, found) in known.iter_mut().zip(found) {
                found.0.iter().for_each(|&(sink, reach)| changed |= known.add(sink, reach));
            }
        }
        changed
    }
}

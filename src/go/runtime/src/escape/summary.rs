//! What a function does with the pointers that it is given.

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

/// Somewhere that outlives a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sink {
    Heap,
    /// One SSA value of the results; for one passed in memory, its contents.
    Result(u32),
    /// The object that this SSA value of the parameters points into.
    Param(u32),
    /// The object that this capture of the closure points into.
    Capture(u32),
}

/// Where one incoming pointer may go, each with the fewest loads between the two: 0 for the pointer itself, 1 for a
/// pointer stored behind it, and so on. For a parameter passed in memory, 0 means the pointers that it contains.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leaks(pub SmallVec<[(Sink, u8); 1]>);

impl Leaks {
    pub fn to_heap(loads: u8) -> Leaks {
        Leaks(smallvec![(Sink::Heap, loads)])
    }

    pub fn to_result(result: u32, loads: u8) -> Leaks {
        Leaks(smallvec![(Sink::Result(result), loads)])
    }

    /// Says whether the leak was new. What reaches the heap needs no other sink.
    pub(super) fn add(&mut self, sink: Sink, loads: u8) -> bool {
        let covers =
            |(wide, near): (Sink, u8), (sink, far): (Sink, u8)| (wide == sink || wide == Sink::Heap) && near <= far;
        if self.0.iter().any(|&known| covers(known, (sink, loads))) {
            return false;
        }
        self.0.retain(|known| !covers((sink, loads), *known));
        self.0.push((sink, loads));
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

    pub(super) fn only_reads(&self, param: usize) -> bool {
        !self.opaque && self.read_only.checked_shr(param as u32).is_some_and(|bits| bits & 1 == 1)
    }

    /// Adds the leaks of `other`, and says whether any was new. Repeating this over a cycle of calls comes to an end.
    pub fn absorb(&mut self, other: &Summary) -> bool {
        let mut changed = other.opaque && !self.opaque || other.read_only & !self.read_only != 0;
        self.read_only |= other.read_only;
        self.opaque |= other.opaque;
        for (known, found) in [(&mut self.params, &other.params), (&mut self.captures, &other.captures)] {
            known.resize(known.len().max(found.len()), Leaks::default());
            for (known, found) in known.iter_mut().zip(found) {
                found.0.iter().for_each(|&(sink, loads)| changed |= known.add(sink, loads));
            }
        }
        changed
    }
}

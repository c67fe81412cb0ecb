//! What a function does with the pointers that it is given.

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

/// Somewhere that outlives a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sink {
    Heap,
    /// One SSA value of the results; for one passed in memory, its contents.
    Result(u32),
    /// Behind the pointer that the closure's capture holds.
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
}

/// The leaks of each SSA value of the parameters, and of each capture. Those past the end of a list leak nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub params: Vec<Leaks>,
    pub captures: Vec<Leaks>,
}

impl Summary {
    pub fn of_params(params: Vec<Leaks>) -> Summary {
        Summary { params, captures: Vec::new() }
    }
}

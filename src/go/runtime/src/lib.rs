//! The passes that know the Go runtime.
//!
//! Internal to ingot: this interface may change in any release.

mod appends;
mod barrier;
mod calls;
mod devirtualise;
mod edges;
pub mod escape;
mod expand;
mod instrument;
mod merge;
pub mod race;
mod runtime_fn;
mod short_memory;

pub use appends::spare_growths;
pub use barrier::{Barriers, barrier_descriptors, check_barriers, insert_barriers};
pub use devirtualise::{Asserted, Assertions, devirtualise};
pub use edges::count_edges;
pub use expand::{Allocators, Statics, Word, expand};
pub use merge::{Group, groups_to_merge, merge_objects};
pub use runtime_fn::{Nature, Runtime};
pub use short_memory::{
    MAX_INLINE_COMPARED_WORDS, comparing_accesses, covering_accesses, open_short_calls, widest_access,
};

//! Escape analysis: which objects may live in the frame, and what a function does with its callers' pointers.
//!
//! Two things must never happen: the heap holding a pointer into a stack, and a pointer outliving its object's slot,
//! which ends when the function returns or the allocating op runs again. [`graph`] records where each pointer may be
//! copied, without regard to order; [`solve`] follows those copies back from each place that lives long.
//!
//! An object's fields are told apart while every pointer stays in the field that it was stored in. Code that may move
//! one to another field through an alias *mixes* the object, whose fields then count as one.

mod calls;
mod fields;
mod flows;
mod graph;
mod homes;
mod loops;
mod reading;
mod solve;
mod stores;
mod summary;

use ingot_opt::{Step, run_step};
use ingot_ssa::{Func, Sym};

use crate::{Nature, Runtime};

pub use fields::{Fields, Reach};
pub use homes::{Homes, Reason};
use reading::Reading;
pub use summary::{Leaks, Sink, Summary};

/// The size of the largest object that `new`, `make` or a literal puts in a frame. A variable may be twice as large.
pub const MAX_UNNAMED_OBJECT: u64 = ingot_opt::MAX_FRAME_OBJECT / 2;
/// In a function that recurses, a larger object stays in the frame only if the stock compiler would surely leave it there.
const MAX_DOUBTFUL_OBJECT: u64 = 1 << 10;
/// The same for an object that the stock compiler mostly leaves there, but where inlining may have hidden why it does not.
const MAX_PROBABLE_OBJECT: u64 = 4 << 10;

/// The summaries of callees. One that has none lets every argument escape.
pub type Callees<'a> = dyn Fn(Sym) -> Option<&'a Summary> + 'a;

pub fn analyse(func: &Func, callees: &Callees) -> (Homes, Summary) {
    let (homes, summary) = run_step(func.sym, Step::Escape, || {
        let Reading { params, conversions } = Reading::new(func, callees);
        let (homes, summary) = solve::solve(func, &graph::Graph::new(func, callees, &conversions));
        (Homes { borrowing: conversions, ..homes }, Summary { read_only: params, ..summary })
    });
    (homes, if Runtime::nature_of(func.sym) == Nature::HidesPointers { Summary::opaque() } else { summary })
}

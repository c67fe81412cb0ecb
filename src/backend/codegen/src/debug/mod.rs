//! Where a debugger finds the variables, at each instruction.

mod contents;
mod lines;
mod locations;
mod recorder;
mod tracking;
mod unoptimised;

use std::ops::Range;

use ingot_ssa::{Part, Variable};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use lines::Lines;
pub(crate) use locations::locate;
pub(crate) use recorder::Recorder;
pub(crate) use tracking::{Tracking, settle};
pub(crate) use unoptimised::find_slots;

/// How a debugger gets a scalar. An offset counts from the caller's stack pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Whereabouts {
    Constant(u64),
    /// It is the address of this place in the frame.
    FrameAddress(i32),
    Frame(i32),
    /// By its number in DWARF.
    Register(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    /// In memory, at an address that is found so.
    At(Whereabouts),
    /// By rising offset. A part that no longer exists is left out.
    Parts(SmallVec<[(Part, Whereabouts); 3]>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocatedVariable {
    pub variable: Variable,
    /// An index among the [`InlinedCall`](crate::InlinedCall)s.
    pub inline: Option<u32>,
    /// Stretches of the code, rising.
    pub locations: Vec<(Range<u32>, Location)>,
}

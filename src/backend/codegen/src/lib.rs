//! From optimised SSA to machine code, for any [`Target`]. [`compile`] lists the steps.
//!
//! Internal to ingot: this interface may change in any release.

mod abi;
mod allocate;
mod arguments;
mod bits;
mod buffer;
mod code;
mod debug;
mod emit;
mod emitter;
mod flags;
mod flow;
mod foreign;
mod frame;
mod halves;
mod inlines;
mod layout;
mod lir;
mod listing;
mod literals;
mod pipeline;
mod preemption;
mod reg;
mod returns;
pub mod runtime;
mod schedule;
mod shortcuts;
mod sweeps;
mod tails;
mod target;
mod vectors;
mod verify;

pub use abi::{args_size, stack_argument_maps};
pub use arguments::{Shown, ShownArguments};
pub use buffer::{BranchForm, Buffer, Label};
pub use code::{Code, Fact, Reloc, RelocKind, RelocTarget};
pub use debug::{Lines, LocatedVariable, Location, Whereabouts};
pub use emitter::{BoundsOperand, BoundsStub, Emitter, Frame, RegisterArg};
pub use foreign::{CConvention, Saved};
pub use frame::{Bitmaps, StackMaps, StackObject, may_exceed_frame_limit};
pub use halves::split as split_into_halves;
pub use inlines::{CodeSite, InlinedCall};
pub use pipeline::{Compiled, compile};
pub use reg::{Reg, RegClass, RegSet};
pub use runtime::Runtime;
pub use target::{Branch, Constraints, In, Inst, Machine, Out, Place, Target};

//! From optimised SSA to machine code, for any [`Target`].
//!
//! Internal to ingot: this interface may change in any release.

mod buffer;
mod code;
mod emitter;
mod reg;
mod target;

pub use buffer::{BranchForm, Buffer, Label};
pub use code::{Code, Fact, Reloc, RelocKind, RelocTarget};
pub use emitter::{BoundsOperand, BoundsStub, Emitter, Frame, RegisterArg};
pub use reg::{Reg, RegClass, RegSet};
pub use target::{Branch, Constraints, In, Inst, Machine, Out, Place, Target};

//! The op tables, and the enums made from them. `README.md` describes their format.
//!
//! Internal to ingot: this interface may change in any release.

mod info;
mod ty;
mod word;

pub use info::{AuxIntKind, AuxKind, OpInfo, Operand};
pub use ty::Ty;

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

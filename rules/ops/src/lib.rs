//! The op tables.
//!
//! Internal to ingot: this interface may change in any release.

mod ty;

pub use ty::Ty;

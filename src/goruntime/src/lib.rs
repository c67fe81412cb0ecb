//! The passes that know the Go runtime.
//!
//! Internal to ingot: this interface may change in any release.

pub mod escape;
mod runtime_fn;

pub use runtime_fn::Runtime;

//! What importers need of a package, in memory and as bytes.
//!
//! Internal to ingot: this interface may change in any release.

mod bytes;
mod model;
mod unified;

pub use model::{Export, FuncFacts};

//! One package, from sources to export data and an object.
//!
//! Internal to ingot: this interface may change in any release.

mod request;

pub use request::{Failure, Object, Options, Request, Source};

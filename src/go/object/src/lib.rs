//! Object files.
//!
//! Internal to ingot: this interface may change in any release.

pub mod go;

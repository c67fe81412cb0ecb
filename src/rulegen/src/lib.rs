//! The language of op tables and rewrite rules, and its generators.
//!
//! Internal to ingot: this interface may change in any release.

pub mod generate;
pub mod source;
pub mod table;

pub use source::{Error, Place};

//! The language of op tables and rewrite rules, and its generators.
//!
//! Internal to ingot: this interface may change in any release.
//!
//! [`table`] reads op tables and [`syntax`] reads rules, which [`check`] brings into one form. [`meaning`] turns the
//! expressions in both into typed terms, which [`generate`] writes as Rust, the interpreter evaluates and the prover hands
//! to a solver.

pub mod check;
pub mod generate;
pub mod meaning;
pub mod source;
pub mod syntax;
pub mod table;

pub use source::{Error, Place};

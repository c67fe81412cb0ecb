//! Builds a graph of packages: schedules the compiler, runs the assembler and the linker, and caches the results.
//!
//! Internal to ingot: this interface may change in any release.

mod archive;
mod assembler;
mod build_info;
mod builder;
mod cache;
mod flags;
mod keys;
mod linker;
mod output;
mod package;
mod schedule;
mod tool;

pub use builder::{Builder, Event, Output};
pub use cache::Cache;
pub use flags::{BuildFlags, CompilerFlags};

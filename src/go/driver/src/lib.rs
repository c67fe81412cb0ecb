//! Builds a graph of packages: schedules the compiler, runs the assembler and the linker, and caches the results.
//!
//! Internal to ingot: this interface may change in any release.

mod archive;
mod assembler;
mod build_info;
mod builder;
mod bundle;
mod cache;
mod cgo;
mod coverage;
mod edited;
mod flags;
mod keys;
mod linking;
mod on_disk;
mod output;
mod package;
mod products;
mod profiles;
mod rewrites;
mod schedule;
mod shared;
mod sources;
mod test_results;
mod tool;
mod toolexec;
mod vet;

pub use builder::{Builder, Event, Output, Program, ProgramKey};
pub use cache::Cache;
pub use flags::{BuildFlags, BuildMode, CompilerFlags, ToolFlags, split_quoted};
pub use output::{check_replaceable, install};
pub use profiles::ProfileChoice;
pub use test_results::TestRun;
pub use toolexec::{Depth, compile_for_go, compiler_version};
pub use vet::VetChecks;

//! Finds the Go installation, and turns patterns into a graph of packages, as the go command would.
//!
//! Internal to ingot: this interface may change in any release.

mod ahead;
mod cgo;
mod cgo_safety;
mod constraints;
mod context;
mod coverage;
mod directory;
mod disk;
mod embed;
mod env;
mod error;
mod fips;
mod godebug;
mod graph;
mod import_comment;
mod index;
mod installations;
mod locate;
mod modules;
mod names;
mod package;
mod pattern;
mod source;
mod stamp;
mod switching;
mod target;
mod test_main;
mod test_packages;
mod toolchain;

pub use cgo::{CgoFlags, shell_words};
pub use cgo_safety::are_ordinary_cgo_flags;
pub use context::{Context, Settings};
pub use coverage::Coverage;
pub use directory::{GoFile, TestFiles};
pub use disk::Disk;
pub use env::{Env, search_absolute_folders};
pub use error::Error;
pub use fips::Fips;
pub use graph::Loader;
pub use installations::{go_in, is_this_program};
pub use modules::{MainModules, Memory, ModFlag, Module, ModuleVersion, Revision};
pub use package::{Graph, Package, PackageId, program_name};
pub use source::SourceFile;
pub use stamp::{Seen, Stamp};
pub use switching::VersionLines;
pub use target::Target;
pub use toolchain::{Needs, Toolchain};

//! The linker of Go programs for Linux.
//!
//! It reads objects of Go's format where they lie in memory, gives each name one definition, finds what the program
//! can reach, makes the runtime's tables, and writes ELF with DWARF. `program.rs` has the steps in order. The result
//! depends only on the packages and the settings: not on the number of threads, on which functions had code in which
//! supplement, nor on what an earlier link left behind.
//!
//! Internal to ingot: this interface may change in any release.

mod bytes;
mod census;
mod descriptor;
mod dwarf;
mod elf;
mod foreign;
mod functions;
mod image;
mod input;
mod islands;
mod key;
mod layout;
mod linknames;
mod live;
mod memory;
mod nosplit;
mod object;
mod program;
mod resolve;
mod runtime;
mod strata;
mod symbols;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, io};

pub use ingot_linking::Machine;
use ingot_release::Release;
pub use input::deferred_count;
pub use memory::Memory;
pub use program::link;
pub use runtime::fips::seal;
pub use strata::Layer;

/// They are given by layers, and laid out in that order.
pub struct Package<'a> {
    /// `main` for the program's own.
    pub path: &'a str,
    pub is_standard: bool,
    pub layer: Layer,
    /// Stands for the archive and for all the code that supplements can bring to it.
    pub identity: [u8; 32],
    /// Its assembly must refer to everything by name.
    pub archive: &'a [u8],
    /// Objects with code for the functions that the archive's first object defers.
    pub supplements: Vec<&'a [u8]>,
}

/// Who finishes the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkMode {
    /// This linker, unless the program has C from outside the standard library.
    #[default]
    Automatic,
    Internal,
    /// The system's linker.
    External,
}

pub type NameTest<'a> = Box<dyn Fn(&str) -> bool + Sync + 'a>;

pub struct Settings<'a> {
    pub release: &'static Release,
    pub machine: &'static Machine,
    /// Such as `go1.27.3`.
    pub go_version: &'a str,
    pub toolchain_root: &'a Path,
    /// What `$GOROOT` stands for at the start of a file's name. If it is empty, the name stays as it is.
    pub recorded_root: &'a [u8],
    pub mode: LinkMode,
    pub is_pie: bool,
    pub race: bool,
    pub keeps_symbols: bool,
    pub keeps_dwarf: bool,
    pub compresses_dwarf: bool,
    pub checks_linknames: bool,
    pub forbids_loader: bool,
    /// Whether a function that no library has stops the program at its start, and not only if it is called.
    pub binds_now: bool,
    /// The values of string variables, by the names of their symbols.
    pub strings: BTreeMap<String, Vec<u8>>,
    /// A program has no note for one that is empty.
    pub build_id: String,
    pub gnu_build_id: Vec<u8>,
    pub interpreter: Option<String>,
    /// Where the loader is to look for shared libraries.
    pub library_path: Option<String>,
    /// With a profile, whether that has seen the function of this name run.
    pub is_hot: Option<NameTest<'a>>,
    /// Reads the archive of the functions that the C compiler calls on its own.
    pub compiler_library: &'a (dyn Fn() -> Result<Vec<u8>, Error> + Sync),
}

impl Settings<'_> {
    fn full_path<'p>(&self, path: &'p [u8]) -> Cow<'p, [u8]> {
        match path.strip_prefix(b"$GOROOT") {
            Some(rest @ [b'/', ..]) if !self.recorded_root.is_empty() => [self.recorded_root, rest].concat().into(),
            _ => path.into(),
        }
    }
}

pub enum Outcome {
    Written,
    /// Nothing was written. The link is to be tried again with supplements for these.
    MissingCode(Vec<MissingCode>),
    /// The C compiler is to link these, and then the program is to be [sealed](seal).
    ForSystem(SystemLink),
}

pub struct MissingCode {
    /// Its position in the linker's input.
    pub package: usize,
    /// Counted among the deferred functions of its object.
    pub functions: Vec<u32>,
}

pub struct SystemLink {
    pub objects: Vec<PathBuf>,
    /// What the packages' `#cgo LDFLAGS` ask for.
    pub flags: Vec<String>,
    /// The names that shared libraries are to find in the program.
    pub exports: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error(format!("cannot write the program: {error}"))
    }
}

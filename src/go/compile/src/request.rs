//! What goes into the compilation of one package, and what comes out.

use std::path::PathBuf;
use std::sync::Arc;

use ingot_base::{Diagnostic, Name, Pos};
use ingot_export::{Export, Uses};
use ingot_profile::Profile;
use ingot_release::{GoVersion, Release};
use rustc_hash::FxHashMap;

/// Everything that a package's object and export data depend on.
pub struct Request {
    /// The import path that prefixes its symbols: `main` for a command.
    pub path: Name,
    pub sources: Vec<Source>,
    /// Each direct import, by the path that the sources write. `unsafe` is not among them.
    pub imports: FxHashMap<String, Arc<Export>>,
    pub language: GoVersion,
    pub standard: bool,
    /// What the assembler's `-gensymabis` wrote, if the package has assembly.
    pub symabis: Option<String>,
    /// For each `//go:embed` pattern, the files that it names: their names in the package, and where they are.
    pub embeds: FxHashMap<String, Vec<(String, PathBuf)>>,
    /// How the names of the variables begin that hold the package's coverage counters.
    pub counter_prefix: Option<String>,
    pub options: Arc<Options>,
}

pub struct Source {
    /// As messages and tracebacks show it.
    pub name: Name,
    pub text: Vec<u8>,
}

/// What all the packages of a build have in common, and the switches that `-gcflags` sets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub release: &'static Release,
    pub goos: String,
    pub goarch: String,
    /// The number of the processor's level, from 1.
    pub level: u8,
    /// The first line of an object, as the toolchain's linker expects it, without its newline.
    pub object_header: String,
    /// Call the runtime's allocators for single sizes.
    pub sized_allocators: bool,
    /// Report memory accesses to the race detector.
    pub race: bool,
    /// Check the uses of `unsafe.Pointer` at run time.
    pub check_pointers: bool,
    /// Count the branches that are taken, to guide the fuzzer.
    pub count_edges: bool,
    /// The code may become part of a shared library.
    pub shared: bool,
    /// Keep the declarations as they are written, for [`Export::for_go_tools`].
    pub describe: bool,
    pub profile: Option<Arc<Profile>>,
    /// `-N`
    pub no_optimise: bool,
    /// `-l`
    pub no_inline: bool,
    /// Whether every package of the program gets the same `-N` and `-l`. If not, they do not apply to generic
    /// instances: the linker keeps any one copy of an instance, so all must agree on what escapes.
    pub uniform: bool,
    /// `-m`
    pub explain: bool,
    /// `-S`
    pub listing: bool,
}

impl Options {
    /// With every switch off.
    pub fn new(release: &'static Release, goos: &str, goarch: &str, object_header: String) -> Options {
        Options {
            release,
            goos: goos.to_owned(),
            goarch: goarch.to_owned(),
            level: 1,
            object_header,
            sized_allocators: false,
            race: false,
            check_pointers: false,
            count_edges: false,
            shared: false,
            describe: false,
            profile: None,
            no_optimise: false,
            no_inline: false,
            uniform: false,
            explain: false,
            listing: false,
        }
    }

    pub(crate) fn unsupported(&self) -> Failure {
        vec![Diagnostic::new(Pos::generated(), format_args!("no code generator for {}/{}", self.goos, self.goarch))]
    }
}

/// Why a package did not compile: located mistakes, sorted.
pub type Failure = Vec<Diagnostic>;

/// A package's machine code.
pub struct Object {
    /// The archive's `_go_.o` member.
    pub bytes: Vec<u8>,
    /// What `-S` and `-m` print.
    pub report: String,
    pub export: Arc<Export>,
    /// All that it and its export data depend on of its imports.
    pub uses: Uses,
    /// The text of `go_asm.h`, if the package has assembly.
    pub asm_header: Option<String>,
}

/// Fails if there are any. The instances of a generic function repeat its mistakes.
pub(crate) fn sorted(mut errors: Vec<Diagnostic>) -> Result<(), Failure> {
    errors.sort();
    errors.dedup();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

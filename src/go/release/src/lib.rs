//! What ingot assumes of Go's runtime, linker and tools.
//!
//! A [`Release`] holds the facts on which the known releases differ. Those on which they agree are constants in
//! [`object`], [`packages`] and [`runtime`], and one becomes a field when a release changes it.
//!
//! Internal to ingot: this interface may change in any release.

mod experiments;
mod go1_26;
mod go1_27;
pub mod object;
pub mod packages;
pub mod runtime;
mod version;

use std::fmt;

pub use experiments::{Experiment, Experiments, Setting};
pub use go1_26::GO_1_26;
pub use go1_27::GO_1_27;
pub use version::GoVersion;

use object::LinkerNumbers;
use runtime::{MapWord, TINY_BLOCK_BYTES};

/// One major release of Go, such as 1.26 with all its patches.
pub struct Release {
    /// Also the newest version of the language that it accepts.
    pub version: GoVersion,
    /// In the order of an object's header line.
    pub experiments: &'static [Experiment],
    pub linker: LinkerNumbers,
    /// The words of a map's descriptor between its hasher and its flags.
    pub map_words: &'static [MapWord],
    /// Whether the runtime finds descriptors and itabs by walking their section, and not through lists of them.
    pub walks_types: bool,
    /// The runtime builds a longer pointer mask itself, when it first needs it.
    pub max_mask_words: u64,
    /// The allocator of each size, from 1, of the objects without pointers that share a block.
    pub tiny_allocators: [&'static str; TINY_BLOCK_BYTES as usize - 1],
    /// Without modules, programs get the `GODEBUG` defaults of this version.
    pub gopath_godebug: GoVersion,
    /// The `GODEBUG` settings that are gone and may still be named, with the values that they no longer take.
    pub retired_godebug: &'static [(&'static str, &'static [&'static str])],
    /// The checks that vet makes under `test`, separated by commas.
    pub vet_checks: &'static str,
    /// What tells the assembler that a package is of the standard library, if it must know.
    pub assembler_std_flag: Option<&'static str>,
    /// Whether a cgo flag for static linking, or one that is not known to be safe, leaves the link to the system.
    pub links_unusual_flags_externally: bool,
    /// What tells the C compiler for Windows that a program has threads.
    pub windows_threads_flag: &'static str,
    /// The tools split an `@file` as GCC does, and not into lines.
    pub quotes_response_files: bool,
}

impl Release {
    /// Oldest first.
    pub const KNOWN: &[&Release] = &[&GO_1_26, &GO_1_27];
    pub const NEWEST: &Release = Release::KNOWN[Release::KNOWN.len() - 1];

    /// For a version such as `go1.26.3`. The error names the releases that are known.
    pub fn of(version: &str) -> Result<&'static Release, String> {
        let known = Release::KNOWN.iter().copied().find(|release| GoVersion::parse(version) == Some(release.version));
        known.ok_or_else(|| format!("found {version}, need {}", Release::known_names()))
    }

    /// As in `Go 1.26 or 1.27`.
    pub fn known_names() -> String {
        let names: Vec<_> = Release::KNOWN.iter().map(|release| format!("1.{}", release.version.0)).collect();
        format!("Go {}", names.join(" or "))
    }

    /// The runtime's function that allocates exactly this much and looks nothing up, if it has one.
    pub fn sized_allocator(&self, size: u64, has_pointers: bool) -> Option<&'static str> {
        let class = runtime::SIZE_CLASSES.iter().find(|class| size <= class.size)?;
        match size {
            0 => None,
            _ if has_pointers => Some(class.with_pointers),
            1..TINY_BLOCK_BYTES => Some(self.tiny_allocators[size as usize - 1]),
            _ => class.without_pointers,
        }
    }
}

/// The version determines the rest.
impl PartialEq for Release {
    fn eq(&self, other: &Release) -> bool {
        self.version == other.version
    }
}

impl Eq for Release {}

impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_or_a_candidate_belongs_to_its_release() {
        assert_eq!(["go1.26.3", "go1.26rc1"].map(Release::of), [Ok(&GO_1_26), Ok(&GO_1_26)]);
        assert!(Release::of("go1.21.4").unwrap_err().starts_with("found go1.21.4, need Go 1.26"));
    }

    #[test]
    fn an_allocator_is_that_of_the_smallest_class_that_fits() {
        let allocator = |size, has_pointers| GO_1_26.sized_allocator(size, has_pointers);
        assert_eq!(allocator(15, false), Some("runtime.mallocgcTinySize15"));
        assert_eq!(allocator(16, false), Some("runtime.mallocgcSmallNoScanSC2"));
        assert_eq!(allocator(8, true), Some("runtime.mallocgcSmallScanNoHeaderSC1"));
        assert_eq!(allocator(40, true), Some("runtime.mallocgcSmallScanNoHeaderSC5"));
        assert_eq!([allocator(0, false), allocator(81, false)], [None, None]);
    }
}

//! What the loader and the front end may know of each processor. It is data, so that they never test for one.
//!
//! Internal to ingot: this interface may change in any release.

mod narrow;
mod riscv64;
mod vectors;

use ingot_base::DataLayout;
use ingot_ops::Op;

pub use narrow::{ARM, I386};
pub use riscv64::RISCV64;
pub use vectors::VectorUnit;

#[derive(Debug)]
pub struct Processor {
    /// The value of `GOARCH`.
    pub name: &'static str,
    /// What target triples, Rust and QEMU call it.
    pub triple_name: &'static str,
    pub layout: DataLayout,
    /// If not, Go passes all arguments on the stack.
    pub has_register_abi: bool,
    /// The environment variable that chooses among `levels`.
    pub level_variable: &'static str,
    /// As an object's header spells them: a version, then any options after commas. As a number, a level counts from 1.
    pub levels: &'static [&'static str],
    pub default_level: &'static str,
    /// Those before the first level, which still have build tags.
    older_versions: &'static [&'static str],
    /// Whether a version has all that an earlier one has.
    includes: fn(version: &str, earlier: &str) -> bool,
    /// What Go's assembly files expect to be defined at a level.
    pub assembler_macros: fn(level: &str) -> Vec<String>,
    /// What tells the C compiler of a `GOOS` to compile for it.
    pub c_flags: fn(goos: &str) -> &'static [&'static str],
    /// The values of `GOOS` that go with it.
    pub systems: &'static [&'static str],
    /// The values of `GOOS` on which `-race` works.
    pub race_systems: &'static [&'static str],
    /// Whether ingot's code for it can do without absolute addresses, as a library's must unless the system relocates code.
    pub is_position_independent: bool,
    /// Whether Go's linker leaves a position-independent executable to the system's.
    pub pie_needs_cgo: bool,
    /// By the number of a level.
    pub vectors: fn(level: u8) -> VectorUnit,
    /// The generic ops that not every level has.
    optional: &'static [Optional],
}

#[derive(Debug)]
struct Optional {
    ops: &'static [Op],
    /// The first level that has them, if any does.
    from_level: Option<u8>,
    below: Support,
}

/// Whether a front end may use a generic op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Always,
    /// Only where the `bool` variable of this name, which Go's runtime sets, is true.
    Guarded(&'static str),
    Never,
}

pub const SYSTEMS: [&str; 6] = ["darwin", "freebsd", "linux", "netbsd", "openbsd", "windows"];

pub static PROCESSORS: [&Processor; 5] = [&AMD64, &ARM64, &RISCV64, &I386, &ARM];

pub static AMD64: Processor = Processor {
    name: "amd64",
    triple_name: "x86_64",
    layout: DataLayout::BITS_64,
    has_register_abi: true,
    level_variable: "GOAMD64",
    default_level: "v1",
    older_versions: &[],
    levels: &["v1", "v2", "v3", "v4"],
    includes: |_, _| true,
    assembler_macros: |level| vec![format!("GOAMD64_{level}")],
    c_flags: |goos| if goos == "darwin" { &["-arch", "x86_64"] } else { &["-m64"] },
    systems: &SYSTEMS,
    race_systems: &["darwin", "freebsd", "linux", "netbsd", "windows"],
    is_position_independent: true,
    pie_needs_cgo: false,
    vectors: vectors::amd64,
    optional: &[
        Optional {
            ops: &[Op::PopCount8, Op::PopCount16, Op::PopCount32, Op::PopCount64],
            from_level: Some(2),
            below: Support::Guarded("runtime.x86HasPOPCNT"),
        },
        Optional {
            ops: &[Op::Floor, Op::Ceil, Op::Trunc, Op::RoundToEven],
            from_level: Some(2),
            below: Support::Guarded("runtime.x86HasSSE41"),
        },
        Optional { ops: &[Op::FMA], from_level: Some(3), below: Support::Guarded("runtime.x86HasFMA") },
        Optional { ops: &[Op::VMulLow32], from_level: Some(2), below: Support::Never },
    ],
};

pub static ARM64: Processor = Processor {
    name: "arm64",
    triple_name: "aarch64",
    layout: DataLayout::BITS_64,
    has_register_abi: true,
    level_variable: "GOARM64",
    default_level: "v8.0",
    older_versions: &[],
    levels: &[
        "v8.0", "v8.0,lse", "v8.1,lse", "v8.2,lse", "v8.3,lse", "v8.4,lse", "v8.5,lse", "v8.6,lse", "v8.7,lse",
        "v8.8,lse", "v8.9,lse", "v9.0,lse", "v9.1,lse", "v9.2,lse", "v9.3,lse", "v9.4,lse", "v9.5,lse",
    ],
    // Version 9.0 grew from 8.5, and the two lines then advance in step.
    includes: |version, earlier| match (version.as_bytes(), earlier.as_bytes()) {
        ([_, b'9', _, minor], [_, b'8', _, other]) => *other <= minor + 5,
        _ => true,
    },
    assembler_macros: |level| Vec::from_iter(level.ends_with(",lse").then(|| "GOARM64_LSE".into())),
    c_flags: |goos| if goos == "darwin" { &["-arch", "arm64"] } else { &[] },
    systems: &SYSTEMS,
    race_systems: &["darwin", "linux"],
    is_position_independent: true,
    pie_needs_cgo: false,
    vectors: vectors::arm64,
    optional: &[Optional {
        ops: &[Op::Div128u, Op::VLows, Op::VHighs, Op::WideBegin, Op::WideEnd],
        from_level: None,
        below: Support::Never,
    }],
};

fn version_of(level: &str) -> &str {
    level.split(',').next().unwrap_or(level)
}

impl PartialEq for Processor {
    fn eq(&self, other: &Processor) -> bool {
        self.name == other.name
    }
}

impl Eq for Processor {}

impl Processor {
    pub fn named(goarch: &str) -> Option<&'static Processor> {
        PROCESSORS.into_iter().find(|processor| processor.name == goarch)
    }

    /// The one that ingot itself runs on, if it is also a target.
    pub fn host() -> Option<&'static Processor> {
        PROCESSORS.into_iter().find(|processor| processor.triple_name == std::env::consts::ARCH)
    }

    /// The level that a setting chooses. It may leave out the options that its version implies.
    pub fn level(&self, setting: &str) -> Option<&'static str> {
        self.levels.iter().copied().find(|&level| level == setting || version_of(level) == setting)
    }

    pub fn level_number(&self, level: &str) -> u8 {
        1 + self.levels.iter().take_while(|&&earlier| earlier != level).count() as u8
    }

    /// The build tags that hold at a level, perhaps with repeats.
    pub fn tags(&self, level: &str) -> impl Iterator<Item = String> {
        let versions = self.levels[..self.level_number(level).into()].iter().map(|level| version_of(level));
        let included = versions.filter(|earlier| (self.includes)(version_of(level), earlier));
        self.older_versions.iter().copied().chain(included).map(|version| format!("{}.{version}", self.name))
    }

    pub fn support(&self, level: u8, op: Op) -> Support {
        if op.info().on_vectors && !(self.vectors)(level).exists() {
            return Support::Never;
        }
        let lacks = |entry: &&Optional| entry.ops.contains(&op) && entry.from_level.is_none_or(|first| level < first);
        self.optional.iter().find(lacks).map_or(Support::Always, |entry| entry.below)
    }
}

#[cfg(test)]
mod tests {
    use super::ARM64;

    #[test]
    fn a_version_implies_its_options() {
        let chosen = ["v8.0", "v8.0,lse", "v8.2", "v8.2,lse", "v7.0"].map(|setting| ARM64.level(setting));
        assert_eq!(chosen, [Some("v8.0"), Some("v8.0,lse"), Some("v8.2,lse"), Some("v8.2,lse"), None]);
    }

    #[test]
    fn version_9_has_only_some_tags_of_version_8() {
        let has = |tag| ARM64.tags("v9.1,lse").any(|other| other == tag);
        assert!(has("arm64.v8.6") && has("arm64.v9.0") && has("arm64.v9.1"));
        assert!(!has("arm64.v8.7") && !has("arm64.v9.2"));
    }
}

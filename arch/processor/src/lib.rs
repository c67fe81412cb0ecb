//! What the loader and the front end may know of each processor. It is data, so that they never test for one.
//!
//! Internal to ingot: this interface may change in any release.

use ingot_ops::Op;

#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    /// The value of `GOARCH`.
    pub name: &'static str,
    /// What target triples, Rust and QEMU call it.
    pub triple_name: &'static str,
    /// The environment variable that chooses among `levels`.
    pub level_variable: &'static str,
    /// Each includes those before it. As a number, a level counts from 1.
    pub levels: &'static [&'static str],
    /// Whether Go's assembly files expect a macro such as `GOAMD64_v1`.
    pub level_is_macro: bool,
    /// The generic ops that not every level has.
    optional: &'static [Optional],
}

#[derive(Debug, PartialEq, Eq)]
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

pub static PROCESSORS: [&Processor; 2] = [&AMD64, &ARM64];

pub static AMD64: Processor = Processor {
    name: "amd64",
    triple_name: "x86_64",
    level_variable: "GOAMD64",
    levels: &["v1", "v2", "v3", "v4"],
    level_is_macro: true,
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
    ],
};

pub static ARM64: Processor = Processor {
    name: "arm64",
    triple_name: "aarch64",
    level_variable: "GOARM64",
    levels: &["v8.0"],
    level_is_macro: false,
    optional: &[Optional { ops: &[Op::Div128u], from_level: None, below: Support::Never }],
};

impl Processor {
    pub fn named(goarch: &str) -> Option<&'static Processor> {
        PROCESSORS.into_iter().find(|processor| processor.name == goarch)
    }

    /// The one that ingot itself runs on, if it is also a target.
    pub fn host() -> Option<&'static Processor> {
        PROCESSORS.into_iter().find(|processor| processor.triple_name == std::env::consts::ARCH)
    }

    pub fn support(&self, level: u8, op: Op) -> Support {
        let lacks = |entry: &&Optional| entry.ops.contains(&op) && entry.from_level.is_none_or(|first| level < first);
        self.optional.iter().find(lacks).map_or(Support::Always, |entry| entry.below)
    }
}

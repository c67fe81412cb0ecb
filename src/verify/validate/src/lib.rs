//! Decides whether one function refines another: translation validation.
//!
//! Internal to ingot: this interface may change in any release.
//!
//! Both functions become programs of a few simple forms (`program`), whose ops have the meanings of the op tables.
//! `product` runs them side by side on normalised terms (`term`), and hands what is left to the solver (`solve`).
//! `run` interprets them on numbers, and nothing else can refute. No code is shared with the passes.

mod judge;
mod meaning;
mod modules;
mod product;
mod program;
mod remembered;
mod report;
mod run;
mod solve;
mod term;

use ingot_ssa::{Func, Item, Sym};

use crate::program::Side;

pub use judge::judge;
pub use modules::compare_modules;
pub use remembered::{Remembered, is_unchanged};
pub use report::{Finding, Report};

/// What a function may rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Language {
    /// A fault is undefined, and every call is unknown.
    C,
    /// A fault is a panic, pointers obey the collector's rules, and the runtime keeps its contracts.
    Go,
}

/// Two forms of a function.
#[derive(serde::Serialize)]
pub struct Pair<'a> {
    /// Before and after.
    pub funcs: [&'a Func; 2],
    pub language: Language,
    /// The second was made by editing the first, so values that have one number probably correspond.
    pub is_step: bool,
    /// The convention has been made explicit, so slots may hold arguments and results.
    pub frame_is_seen: bool,
    /// If it is this step that does that: how many integers and how many floats go in registers.
    pub argument_registers: Option<[usize; 2]>,
    /// For each side, the bodies that may take the place of calls.
    pub callees: [Vec<&'a Func>; 2],
    /// Read-only data, word by word.
    pub constants: &'a [(Sym, Vec<Item>)],
}

impl Pair<'_> {
    /// Whether a `bool` that this side loads must be 0 or 1. A step may load one only to copy it, as part of a block.
    fn loads_truth_values(&self, side: Side) -> bool {
        side == Side::Before || !self.is_step && self.language == Language::C
    }
}

/// Spreads each bit of a number over all the others.
fn mix(mut bits: u64) -> u64 {
    for factor in [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb] {
        bits = (bits ^ bits >> 31).wrapping_mul(factor);
    }
    bits ^ bits >> 31
}

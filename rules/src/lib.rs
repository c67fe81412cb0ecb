//! The rewrite rules and their matchers.
//!
//! Internal to ingot: this interface may change in any release.
//!
//! Each entry point rewrites until no rule applies. It leaves no copy, no unreachable block and no unused value,
//! other than those on a cycle of phis.

mod arithmetic;
mod driver;
mod graph;
mod rewriter;

use std::cell::RefCell;

use ingot_ssa::{BlockId, Func, Op, ValueId};

pub use crate::matchers::fold::fold;
use crate::rewriter::Rewriter;

/// Where a rule is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin {
    pub file: &'static str,
    pub line: u32,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The text of a rule file.
pub struct RuleText {
    pub file: &'static str,
    /// Empty for the file of helpers.
    pub set: &'static str,
    pub arch: &'static str,
    pub text: &'static str,
}

/// The helpers come first.
pub const FILES: &[RuleText] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Generic,
    /// Turns tests of `x % c` against zero into a multiplication. It goes after CSE and before `Divmod`.
    Divisible,
    /// Expands division and remainder by constants. CSE afterwards shares a quotient with its remainder.
    Divmod,
    /// Splits 64-bit integers, for a processor whose words have 32 bits.
    Halves,
    /// The generic rules, on a function that must stay split.
    TidyHalves,
    I386,
    /// At level 1 for ARMv6, and at 2 for ARMv7.
    Arm(u8),
    /// Instruction selection, for this level of `GOAMD64`.
    Amd64(u8),
    Arm64,
    /// For this level of `GORISCV64`.
    Riscv64(u8),
}

pub fn generic(func: &mut Func) {
    run(func, Phase::Generic, &mut |_| {});
}

pub fn divisible(func: &mut Func) {
    run(func, Phase::Divisible, &mut |_| {});
}

pub fn divmod(func: &mut Func) {
    run(func, Phase::Divmod, &mut |_| {});
}

pub fn amd64(func: &mut Func, level: u8) {
    run(func, Phase::Amd64(level), &mut |_| {});
}

pub fn arm64(func: &mut Func) {
    run(func, Phase::Arm64, &mut |_| {});
}

pub fn riscv64(func: &mut Func, level: u8) {
    run(func, Phase::Riscv64(level), &mut |_| {});
}

/// Runs a phase, and tells `fired` of each rule that it applies. A phase of division leaves alone a function that
/// does not divide by a constant.
pub fn run(func: &mut Func, phase: Phase, fired: &mut dyn FnMut(Origin)) {
    use matchers::*;
    let rounds: &[&[&RuleSet]] = match phase {
        Phase::Divisible | Phase::Divmod if !func.live_values().any(|value| divides_by_constant(func, value)) => &[],
        Phase::Generic => &[&[&generic::RULES]],
        Phase::Divisible => &[&[&divisible::RULES, &generic::RULES]],
        Phase::Divmod => &[&[&generic::RULES, &divmod::RULES]],
        Phase::Halves => &[&[&halves::RULES]],
        Phase::TidyHalves => &[&[&halves::RULES, &generic::RULES]],
        Phase::I386 => &[&[&i386::RULES], &[&i386_late::RULES]],
        Phase::Arm(_) => &[&[&arm::RULES], &[&arm_late::RULES]],
        Phase::Amd64(_) => &[&[&amd64::RULES], &[&amd64_late::RULES]],
        Phase::Arm64 => &[&[&arm64::RULES], &[&arm64_late::RULES]],
        Phase::Riscv64(_) => &[&[&riscv64::RULES], &[&riscv64_late::RULES]],
    };
    for sets in rounds.iter().filter(|sets| sets.iter().any(|set| !set.origins.is_empty())) {
        FIRED.with_borrow_mut(|collected| match collected {
            Some(collected) => driver::rewrite(func, phase, sets, &mut |origin| collected.push(origin)),
            None => driver::rewrite(func, phase, sets, fired),
        });
    }
}

thread_local! {
    static FIRED: RefCell<Option<Vec<Origin>>> = const { RefCell::new(None) };
}

/// Lists the rules that fire during `work`, in the place of whoever runs them.
pub fn collect_fired<R>(work: impl FnOnce() -> R) -> (R, Vec<Origin>) {
    let outer = FIRED.replace(Some(Vec::new()));
    (work(), FIRED.replace(outer).unwrap_or_default())
}

fn divides_by_constant(func: &Func, value: ValueId) -> bool {
    use Op::*;
    let op = func[value].op;
    (graph::remainder_of(op).is_some() || matches!(op, Mod8 | Mod16 | Mod32 | Mod64 | Mod8u | Mod16u | Mod32u | Mod64u))
        && func[func.arg(value, 1)].as_const().is_some()
}

/// Each function applies at most one rule, and gives its index in `origins`.
struct RuleSet {
    value: fn(&mut Rewriter, ValueId) -> Option<u32>,
    block: fn(&mut Rewriter, BlockId) -> Option<u32>,
    origins: &'static [Origin],
}

/// A rule's function, its index, and whether it sees the first two arguments swapped.
struct Candidate(fn(&mut Rewriter, ValueId, ValueId, ValueId) -> bool, u32, bool);

#[allow(warnings, clippy::all)]
mod matchers {
    macro_rules! generated {
        ($($name:ident)*) => {$(
            pub mod $name {
                use ingot_ssa::{Aux, BlockId, BlockKind, Op, Ty, ValueId};

                use crate::arithmetic::Total;
                use crate::{Candidate, Origin, Rewriter, RuleSet};

                include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
            }
        )*};
    }

    generated!(fold generic divisible divmod halves);
    generated!(amd64 amd64_late arm64 arm64_late riscv64 riscv64_late i386 i386_late arm arm_late);
}

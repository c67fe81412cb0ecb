//! Decides whether rewrite rules are sound.
//!
//! Internal to ingot: this interface may change in any release.
//!
//! A [`Model`] gives ops and helpers their meanings. With it a rule is stated as a claim over terms, which is tested
//! on random inputs and then handed, in one form after another, to the solver. A counterexample counts only once the
//! evaluator has confirmed it, so a fault in an encoding cannot refute a rule.

mod cases;
mod claim;
mod columns;
mod conflict;
mod congruence;
mod decide;
mod division;
mod exhaustion;
mod lemma;
mod memory;
mod model;
mod random;
mod reading;
mod report;
mod rewriting;
mod sample;
mod scaling;
mod smt;
mod statement;
mod suite;
mod verdict;
mod waiver;

pub use conflict::{Conflict, conflicts};
pub use decide::{instances, prove, solve, test};
pub use ingot_rulegen::Error;
pub use lemma::{Lemma, are_theorems_proved};
pub use model::{Dialect, Model};
pub use random::Random;
pub use reading::Reading;
pub use report::Report;
pub use sample::Instance;
pub use smt::{Answer, Cache, Solver, SolverError};
pub use suite::{Finding, Group, Suite};
pub use verdict::{Counterexample, Status, Verdict};
pub use waiver::Waivers;

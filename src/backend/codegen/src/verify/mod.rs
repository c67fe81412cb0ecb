//! What `INGOT_VERIFY=1` checks of the code generator as a whole. It uses none of the analyses of the steps that it judges.

mod cycles;
mod reads;

pub(crate) use cycles::check_cycles;
use ingot_opt::Step;
use ingot_ssa::Sym;
pub(crate) use reads::Reads;

type Verdict = Result<(), String>;

/// Panics unless the check passes.
pub(crate) fn require(func: Sym, step: Step, check: impl FnOnce() -> Verdict) {
    ingot_opt::run_step(func, step, || check().unwrap_or_else(|fault| panic!("{fault}")));
}

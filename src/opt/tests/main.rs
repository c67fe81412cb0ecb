//! The passes, on the files in `cases/` and on random functions.

mod files;
mod random;

use std::sync::Arc;

use ingot_opt::InlineBody;
use ingot_ssa::{Func, Sym};
use libtest_mimic::{Arguments, Trial};

fn main() {
    let mut trials = files::trials();
    trials.push(Trial::test("each_pass_keeps_the_meaning_of_random_functions", random::check));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// One round of inlining from `callees`.
fn inline_from(func: &mut Func, callees: &[Func]) -> bool {
    let body = |sym: Sym| callees.iter().find(|callee| callee.sym == sym).and_then(InlineBody::new).map(Arc::new);
    ingot_opt::inline(func, &body)
}

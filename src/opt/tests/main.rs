//! The passes, on the files in `cases/`. The crate `ingot-fuzz` runs them on random functions.

mod files;

use std::sync::Arc;

use ingot_opt::InlineBody;
use ingot_ssa::{Func, Sym};
use libtest_mimic::Arguments;

fn main() {
    libtest_mimic::run(&Arguments::from_args(), files::trials()).exit();
}

/// One round of inlining from `callees`.
fn inline_from(func: &mut Func, callees: &[Func]) -> bool {
    let body = |sym: Sym| callees.iter().find(|callee| callee.sym == sym).and_then(InlineBody::new).map(Arc::new);
    ingot_opt::inline(func, &body)
}

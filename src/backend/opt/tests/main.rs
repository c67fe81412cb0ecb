//! The passes, on the files in `cases/`. The crate `ingot-fuzz` runs them on random functions.

mod checks;
mod files;

use std::sync::Arc;

use ingot_opt::InlineBody;
use ingot_ssa::{Func, Sym};
use libtest_mimic::Arguments;

fn main() {
    libtest_mimic::run(&Arguments::from_args(), files::trials().into_iter().chain(checks::trials()).collect()).exit();
}

/// The bodies of `callees`, each of which may call those before it.
fn bodies(callees: &[Func], sym: Sym) -> Option<Arc<InlineBody>> {
    let position = callees.iter().position(|callee| callee.sym == sym)?;
    InlineBody::among(&callees[position], false, &|sym| bodies(&callees[..position], sym)).map(Arc::new)
}

//! Drops what the front end has promised, once no pass can use it.

use ingot_ssa::{Func, Op};

use crate::edit::remove_all;
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Promises,
    summary: "drops promises about lengths",
    description: "AssumeLength tells the bounds pass what a length can be. It has no instruction, and would keep its \
        operands alive.",
    run,
};

fn run(func: &mut Func) -> bool {
    remove_all(func, Op::AssumeLength);
    false
}

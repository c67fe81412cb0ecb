//! Drops what the front end has promised, once no pass can use it.

use ingot_ssa::{Func, Op};

use crate::Pass;

pub(crate) const PASS: Pass = Pass {
    name: "promises",
    summary: "drops promises about lengths",
    description: "AssumeLength tells the bounds pass what a length can be. It has no instruction, and would keep its \
        operands alive.",
    run,
};

fn run(func: &mut Func) -> bool {
    for &block in &func.order {
        func.blocks[block].values.retain(|&value| func.values[value].op != Op::AssumeLength);
    }
    false
}

//! Register allocation.
//!
//! regalloc2 sees a whole function at once, which pays where loops need most of the registers. But a Go call keeps no
//! register, and it splits every range that crosses one by trial, slowly, and with the stores on the fast paths. So
//! code that is mostly calls goes to a greedy allocator that walks it once.

mod check;
mod greedy;
mod ion;
#[cfg(test)]
mod tests;

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, Func};

use crate::flow::Flow;
use crate::frequency::Frequencies;
use crate::lir::{Action, Lir, indices};
use crate::{Machine, Reg};

/// Where a virtual register is at some point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Home {
    Reg(Reg),
    Spill(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// An index into `Lir::insts`.
    Inst(u32),
    Move {
        from: Home,
        to: Home,
    },
    /// Runs an instruction that makes a constant again, for another register, and keeps the flags.
    Remake {
        inst: u32,
        to: Reg,
    },
    /// A move that turned out to be needless.
    Dropped,
}

#[derive(Debug, Default)]
pub(crate) struct Allocation {
    pub steps: Vec<Step>,
    /// The steps of each block.
    pub blocks: SecondaryMap<BlockId, Range<u32>>,
    /// For each of `Lir::operands`.
    pub homes: Vec<Home>,
    pub spills: usize,
    /// The spill slots that only ever hold what came in one register.
    pub argument_spills: Vec<(Reg, u32)>,
}

impl Allocation {
    pub fn steps_of(&self, block: BlockId) -> &[Step] {
        &self.steps[indices(&self.blocks[block])]
    }
}

pub(crate) fn allocate(
    func: &Func,
    flow: &Flow,
    lir: &Lir,
    frequencies: &Frequencies,
    machine: &Machine,
) -> Allocation {
    static MODE: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("INGOT_RA").unwrap_or_default());
    let calls_keep_registers = |inst: &crate::lir::Instruction| {
        matches!(inst.action, Action::Call(_))
            && inst.clobbers.len() + u32::from(inst.outputs) < machine.allocatable.len()
    };
    let allocation = if *MODE == "ion"
        || (*MODE == "leaf"
            && !flow.loops.loops.is_empty()
            && !lir.blocks.iter().any(|block| block.calls && !flow.is_cold(block.id)))
        || lir.insts.iter().any(calls_keep_registers)
    {
        ion::allocate(func, flow, lir, machine)
    } else {
        greedy::allocate(func, flow, lir, frequencies, machine)
    };
    if ingot_opt::verifying() {
        check::check(func, lir, &allocation);
    }
    allocation
}

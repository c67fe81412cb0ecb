//! Register allocation.
//!
//! regalloc2 serves code whose calls preserve registers, as C's do. A Go call preserves none, and regalloc2 then splits
//! each range that crosses one by trial, slowly, and puts the stores on the fast paths. So Go code goes to a greedy
//! allocator that is built round calls, and so does a C function that makes none or has very many blocks.
//! `INGOT_SKIP=greedy` gives all to regalloc2.

mod check;
mod greedy;
mod ion;
#[cfg(test)]
mod tests;

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ingot_opt::Frequencies;
use ingot_ssa::{BlockId, Func};

use crate::flow::Flow;
use crate::lir::{Lir, indices};
use crate::{Reg, Target};

/// regalloc2's work grows with the live values times the blocks, so it gets no more blocks than this.
const MAX_ION_BLOCKS: usize = 1000;
/// The greedy allocator follows this many values, summed over the blocks, but always `MIN_FOLLOWED` in each.
const MAX_FOLLOWED: usize = 1 << 16;
const MIN_FOLLOWED: usize = 48;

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
    /// For the phis among `Lir::edge_regs`, where each starts. Only the greedy allocator says.
    pub phi_homes: Vec<Option<Home>>,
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
    target: &dyn Target,
) -> Allocation {
    let makes_calls = || func.live_values().any(|value| func[value].op.info().is_call);
    let (machine, preserves_registers) = (target.machine(), target.c_convention().is_some() && makes_calls());
    let allocation = if preserves_registers && lir.blocks.len() <= MAX_ION_BLOCKS
        || ingot_opt::is_skipped(ingot_opt::Step::Greedy)
    {
        ion::allocate(func, flow, lir, machine)
    } else {
        greedy::allocate(func, flow, lir, frequencies, machine, (MAX_FOLLOWED / lir.blocks.len()).max(MIN_FOLLOWED))
    };
    if ingot_opt::verifying() {
        check::check(func, lir, &allocation);
    }
    allocation
}

//! Finds the paths from the entry to a return that need no frame, so that only the other paths make one.
//!
//! A frame is then made where a branch leaves those paths, and taken down where a jump rejoins them.

use crate::abi::SlotHome;
use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Abi, Aux, BlockId, BlockKind, Func, Op, SlotId};

use super::{FramePlan, Planner};
use crate::allocate::{Allocation, Home, Step};
use crate::bits::Bits;
use crate::flow::reach;
use crate::lir::Action;
use crate::runtime::SMALL_FRAME;

/// Each place more that makes or takes down the frame must save this many runs of one for each instruction run.
const LEAST_SAVING: f32 = 0.004;

/// The blocks that run with no frame, in a function that has one.
#[derive(Default)]
pub(crate) struct BareBlocks(EntitySet<BlockId>);

impl BareBlocks {
    pub fn contains(&self, block: BlockId) -> bool {
        self.0.contains(block)
    }

    /// Whether the block starts by making the frame.
    pub fn enters_frame(&self, func: &Func, block: BlockId) -> bool {
        !self.contains(block) && matches!(func[block].preds[..], [only] if self.contains(only.block))
    }

    /// Whether the block ends by taking the frame down and going on.
    pub fn leaves_frame(&self, func: &Func, block: BlockId) -> bool {
        !self.contains(block) && matches!(func[block].succs[..], [only] if self.contains(only.block))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    None,
    Here,
    /// The life of a variable in memory is not followed, since its address may be anywhere.
    FromHereOn,
}

impl Planner<'_> {
    /// `live_cells` is what is live at the start of each block.
    pub(super) fn bare_blocks(
        &self,
        plan: &FramePlan,
        allocation: &Allocation,
        live_cells: &SecondaryMap<BlockId, Bits>,
    ) -> BareBlocks {
        let func = self.func;
        if self.lir.block(func.entry()).calls || !self.may_put_off_frame(plan) {
            return BareBlocks::default();
        }
        let in_frame = |cell: usize| cell < allocation.spills && plan.spills[cell] < plan.frame.size as i32;
        let mut needs = SecondaryMap::with_default(Need::None);
        for &block in &func.order {
            let inherited = if live_cells[block].iter().any(in_frame) { Need::Here } else { Need::None };
            let steps = allocation.steps_of(block).iter();
            needs[block] = steps.map(|&step| self.need(step, in_frame)).fold(inherited, Need::max);
        }
        let blocks = || func.order.iter().copied();
        let with_variables = blocks().filter(|&block| needs[block] == Need::FromHereOn);
        let framed = reach(with_variables, |block| &func[block].succs, |_| true);
        let is_free = |block| needs[block] == Need::None && !framed.contains(block);
        let from_entry = reach([func.entry()].into_iter(), |block| &func[block].succs, is_free);
        let returns = blocks().filter(|&block| func[block].kind == BlockKind::Ret);
        let bare = BareBlocks(reach(returns, |block| &func[block].preds, |block| from_entry.contains(block)));
        if self.pays(&bare, allocation) { bare } else { BareBlocks::default() }
    }

    /// A recovery resumes with the frame in place, and a larger frame needs a register to be made or checked.
    fn may_put_off_frame(&self, plan: &FramePlan) -> bool {
        let func = self.func;
        self.may_leave_frame
            && (1..=SMALL_FRAME).contains(&plan.frame.size)
            && plan.zeroed.is_empty()
            && func.sig.abi == Abi::Registers
            && func.slots.values().all(|slot| !slot.pinned)
            && func.order.iter().all(|&block| func[block].kind != BlockKind::Defer)
    }

    fn need(&self, step: Step, in_frame: impl Fn(usize) -> bool) -> Need {
        let is_framed = |home| matches!(home, Home::Spill(cell) if in_frame(cell as usize));
        match step {
            Step::Move { from, to } if is_framed(from) || is_framed(to) => Need::Here,
            Step::Move { .. } | Step::Dropped => Need::None,
            Step::Inst(inst) | Step::Remake { inst, .. } => match self.lir.insts[inst as usize].action {
                Action::Call(_) => Need::Here,
                Action::Op(id) => match (self.func[id].op, self.func[id].aux) {
                    (_, Aux::Slot(slot)) if self.is_reached_without_frame(slot) => Need::None,
                    (_, Aux::Slot(_)) => Need::FromHereOn,
                    _ if super::calls_routine(&self.func[id]) => Need::Here,
                    (Op::GetCallerPC | Op::GetCallerSP, _) => Need::Here,
                    _ => Need::None,
                },
                _ => Need::None,
            },
        }
    }

    /// Where all arguments are on the stack, hardly any path could otherwise do without the frame.
    fn is_reached_without_frame(&self, slot: SlotId) -> bool {
        let is_argument = matches!(self.convention.slot_homes[slot], SlotHome::Param(_) | SlotHome::Result(_));
        is_argument && self.machine.int_args.is_empty() && !self.exposed.contains(slot)
    }

    /// Compares how often, and in how many places, the frame is made and taken down with and without `bare`.
    fn pays(&self, bare: &BareBlocks, allocation: &Allocation) -> bool {
        let func = self.func;
        let (mut saved_runs, mut added_places, mut instructions) = (1.0, -1.0, 0.0);
        for &block in &func.order {
            let returns_bare = bare.contains(block) && func[block].kind == BlockKind::Ret;
            let changes = f32::from(bare.enters_frame(func, block)) + f32::from(bare.leaves_frame(func, block))
                - f32::from(returns_bare);
            added_places += changes;
            saved_runs -= changes * self.frequencies[block];
            instructions += self.frequencies[block] * allocation.steps_of(block).len() as f32;
        }
        saved_runs > f32::max(added_places, 0.0) * instructions * LEAST_SAVING
    }
}

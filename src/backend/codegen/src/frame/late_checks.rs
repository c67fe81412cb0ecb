//! Moves the check of the stack from the entry to the places where the frame is made.
//!
//! When the stack has grown, the function starts again. So a check can wait only while nothing has been written, and
//! every argument is still in its register.

use cranelift_entity::EntitySet;
use ingot_ssa::{Attrs, BlockId, Ty};

use super::{Calls, FramePlan, Planner};
use crate::allocate::{Allocation, Home, Step};
use crate::flow::reach;
use crate::lir::{Action, indices};
use crate::{Reg, RegSet};

impl Planner<'_> {
    /// The blocks that check the stack before they make the frame, if all that need to can.
    pub(super) fn late_checks(&self, plan: &FramePlan, allocation: &Allocation) -> Option<EntitySet<BlockId>> {
        let (func, bare) = (self.func, &plan.bare);
        // The check is also where a goroutine gives way, on which these may count when no signal can stop them.
        if !plan.checks_stack
            || !bare.contains(func.entry())
            || func.attrs.intersects(Attrs::RUNTIME | Attrs::NO_INLINE)
        {
            return None;
        }
        let received = plan.frame.register_args.iter().map(|arg| arg.reg).filter(|&reg| self.is_received(reg));
        let context = plan.frame.uses_context.then_some(self.machine.context);
        let arguments = RegSet::of(&Vec::from_iter(received.chain(context)));
        let changes = |&block: &BlockId| {
            let mut steps = allocation.steps_of(block).iter();
            !bare.contains(block) || steps.any(|&step| !self.may_repeat(step, arguments, allocation))
        };
        let after_change = reach(func.order.iter().copied().filter(changes), |block| &func[block].succs, |_| true);
        let is_deep = |&block: &BlockId| {
            let mut insts = self.lir.insts[indices(&self.lir.block(block).insts)].iter();
            insts.any(|inst| self.calls_of(inst) == Calls::Any)
        };
        let deep = func.order.iter().copied().filter(is_deep);
        let needing = reach(deep, |block| &func[block].preds, |block| !bare.contains(block));
        let mut checks = EntitySet::new();
        for block in needing.iter().filter(|&block| bare.enters_frame(func, block)) {
            let keeps_scratch = self.machine.check_scratch.is_none_or(|reg| !self.is_written(reg, plan, allocation));
            (keeps_scratch && !after_change.contains(func[block].pred(0))).then(|| checks.insert(block))?;
        }
        // The function may be on its way to a panic with a frame that the runtime's reserve does not cover.
        (plan.frame.size < super::UNCHECKED_FRAME_SIZE).then_some(checks)
    }

    fn may_repeat(&self, step: Step, arguments: RegSet, allocation: &Allocation) -> bool {
        let has_effect = match step {
            Step::Inst(0) => return true,
            Step::Inst(inst) => match self.lir.insts[inst as usize].action {
                Action::Op(id) => self.func[id].ty == Ty::Mem,
                Action::SetUnsafe(_) => true,
                _ => false,
            },
            _ => false,
        };
        !has_effect && self.written_by(step, allocation).without(arguments) == self.written_by(step, allocation)
    }

    /// Whether a path without the frame may have a value in the register.
    fn is_written(&self, reg: Reg, plan: &FramePlan, allocation: &Allocation) -> bool {
        let bare = self.func.order.iter().filter(|&&block| plan.bare.contains(block));
        bare.flat_map(|&block| allocation.steps_of(block)).any(|&step| self.written_by(step, allocation).contains(reg))
    }

    fn written_by(&self, step: Step, allocation: &Allocation) -> RegSet {
        let with = |regs: RegSet, home| if let Home::Reg(reg) = home { regs.with(reg) } else { regs };
        match step {
            Step::Move { to, .. } => with(RegSet::EMPTY, to),
            Step::Remake { to, .. } => RegSet::EMPTY.with(to),
            Step::Dropped => RegSet::EMPTY,
            Step::Inst(inst) => {
                let inst = &self.lir.insts[inst as usize];
                let written = indices(&inst.operands).filter(|&at| !self.lir.operands[at].role.is_use());
                let homes = written.map(|at| allocation.homes[at]).filter(|&home| home != Home::Reg(Reg::NONE));
                homes.fold(inst.clobbers, with)
            }
        }
    }
}

//! The final order of the blocks. It is chosen after allocation, when it is known which of them are empty.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, BlockKind, Func, LoopId};

use crate::allocate::{Allocation, Step};
use crate::flow::Flow;
use crate::lir::{Action, Lir};

pub(crate) struct BlockLayout {
    /// The blocks that have code. Cold ones are last.
    pub order: Vec<BlockId>,
    /// Where a branch to each block really goes.
    pub destinations: SecondaryMap<BlockId, Option<BlockId>>,
    /// The first block of each tight loop.
    pub aligned: EntitySet<BlockId>,
}

impl BlockLayout {
    pub fn new(func: &Func, flow: &Flow, lir: &Lir, allocation: &Allocation) -> BlockLayout {
        let destinations = skip_empty_blocks(func, flow, lir, allocation);
        let kept = flow.order.iter().copied().filter(|&block| destinations[block] == Some(block));
        let (cold, order): (Vec<_>, Vec<_>) = kept.partition(|&block| flow.is_cold(block));
        let mut layout = BlockLayout { order, destinations, aligned: EntitySet::new() };
        if !flow.loops.loops.is_empty() {
            layout.rotate_loops(func, flow);
            layout.align_loops(flow, lir);
        }
        layout.order.extend(cold);
        layout
    }

    pub fn destination(&self, block: BlockId) -> BlockId {
        self.destinations[block].unwrap_or(block)
    }

    /// Moves a loop's test from its top to its bottom, where it replaces the jump back.
    fn rotate_loops(&mut self, func: &Func, flow: &Flow) {
        let mut moved = EntitySet::new();
        let mut order = Vec::with_capacity(self.order.len());
        for (position, &block) in self.order.iter().enumerate().rev() {
            if moved.contains(block) {
                continue;
            }
            if let Some(inside) = flow.loops.of(block) {
                let header = flow.loops.loops[inside].header;
                let is_outside = |block| !flow.loops.contains(inside, block);
                let is_last = self.order.get(position + 1).is_none_or(|&next| is_outside(next));
                let jumps_back =
                    func[block].kind == BlockKind::Plain && self.destination(func[block].succ(0)) == header;
                let tests = func[header].succs.iter().any(|edge| is_outside(edge.block) && !flow.is_cold(edge.block));
                if is_last && jumps_back && tests && func[header].succs.len() == 2 && !flow.is_cold(header) {
                    moved.insert(header);
                    order.push(header);
                }
            }
            order.push(block);
        }
        order.reverse();
        self.order = order;
    }

    /// Alignment pays only in an innermost loop that calls nothing.
    fn align_loops(&mut self, flow: &Flow, lir: &Lir) {
        let mut passed_over: EntitySet<LoopId> = EntitySet::new();
        for block in lir.blocks.iter().filter(|block| !flow.is_cold(block.id)) {
            if block.calls {
                passed_over.extend(flow.loops.of(block.id));
            }
        }
        for &block in &self.order {
            if flow.loops.of(block).is_some_and(|id| flow.loops.loops[id].is_innermost && passed_over.insert(id)) {
                self.aligned.insert(block);
            }
        }
    }
}

fn skip_empty_blocks(
    func: &Func,
    flow: &Flow,
    lir: &Lir,
    allocation: &Allocation,
) -> SecondaryMap<BlockId, Option<BlockId>> {
    let is_silent = |step: &Step| match *step {
        Step::Inst(index) => matches!(
            lir.insts[index as usize].action,
            Action::Nothing | Action::Redefine(_) | Action::SetUnsafe(_) | Action::Jump
        ),
        Step::Move { .. } => false,
        Step::Dropped => true,
    };
    let mut destinations: SecondaryMap<BlockId, Option<BlockId>> = SecondaryMap::with_capacity(func.blocks.len());
    for &block in flow.order.iter().rev() {
        // A block that closes a cycle stays, or an empty loop would vanish.
        let closes_cycle =
            func[block].preds.iter().any(|edge| edge.block == block || destinations[edge.block].is_some());
        let is_skipped = func[block].kind == BlockKind::Plain
            && block != func.entry()
            && !closes_cycle
            && allocation.steps_of(block).iter().all(is_silent);
        let next = || destinations[func[block].succ(0)].unwrap_or(func[block].succ(0));
        destinations[block] = Some(if is_skipped { next() } else { block });
    }
    destinations
}

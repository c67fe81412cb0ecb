//! The final order of the blocks. It is chosen after allocation, when it is known which of them are empty.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, BlockKind, Func, LoopId};

use crate::allocate::{Allocation, Step};
use crate::flow::Flow;
use crate::frequency::Frequencies;
use crate::lir::{Action, Lir};

pub(crate) struct BlockLayout {
    /// The blocks that have code. Cold ones are last.
    pub order: Vec<BlockId>,
    /// Where a branch to each block really goes.
    pub destinations: SecondaryMap<BlockId, Option<BlockId>>,
    /// The first block of each tight loop.
    pub aligned: EntitySet<BlockId>,
}

/// What a jump costs against a branch that is taken: it is one more instruction, and makes the code longer.
const JUMP_COST: f32 = 2.2;

impl BlockLayout {
    pub fn new(func: &Func, flow: &Flow, lir: &Lir, frequencies: &Frequencies, allocation: &Allocation) -> BlockLayout {
        let destinations = skip_empty_blocks(func, flow, lir, allocation);
        let mut layout = BlockLayout { order: Vec::new(), destinations, aligned: EntitySet::new() };
        let kept: Vec<BlockId> =
            flow.order.iter().copied().filter(|&block| layout.destination(block) == block).collect();
        let links = layout.link(func, flow, frequencies, &kept);
        let mut placed = EntitySet::with_capacity(func.blocks.len());
        for wanted_cold in [false, true] {
            for &block in kept.iter().filter(|&&block| flow.is_cold(block) == wanted_cold) {
                if !placed.contains(block) {
                    let head = std::iter::successors(Some(block), |&block| links[block].previous).last();
                    let chain = std::iter::successors(head, |&block| links[block].next);
                    layout.order.extend(chain.inspect(|&block| _ = placed.insert(block)));
                }
            }
        }
        if !flow.loops.loops.is_empty() {
            layout.align_loops(flow, lir);
        }
        layout
    }

    pub fn destination(&self, block: BlockId) -> BlockId {
        self.destinations[block].unwrap_or(block)
    }

    /// Joins blocks into chains that fall through, along the edges that save most. A loop that tests at its top thereby
    /// comes to test at its bottom.
    fn link(
        &self,
        func: &Func,
        flow: &Flow,
        frequencies: &Frequencies,
        kept: &[BlockId],
    ) -> SecondaryMap<BlockId, Links> {
        let mut edges: Vec<(f32, BlockId, BlockId)> = Vec::with_capacity(2 * kept.len());
        for &from in kept.iter().filter(|&&from| func[from].kind != BlockKind::JumpTable) {
            let jumps = matches!(func[from].kind, BlockKind::Plain | BlockKind::Defer);
            for succ in func[from].succs.iter().map(|edge| edge.block).take(if jumps { 1 } else { 2 }) {
                let (to, saving) = (self.destination(succ), frequencies.of_edge(func, from, succ));
                if flow.is_cold(from) == flow.is_cold(to) {
                    edges.push((if jumps { saving * JUMP_COST } else { saving }, from, to));
                }
            }
        }
        edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut links: SecondaryMap<BlockId, Links> = SecondaryMap::with_capacity(func.blocks.len());
        for (_, from, to) in edges {
            let (head, tail) = (links[from].far_end.unwrap_or(from), links[to].far_end.unwrap_or(to));
            if links[from].next.is_none() && links[to].previous.is_none() && head != to {
                (links[from].next, links[to].previous) = (Some(to), Some(from));
                (links[head].far_end, links[tail].far_end) = (Some(tail), Some(head));
            }
        }
        links
    }

    /// Alignment pays only in an innermost loop that calls nothing.
    fn align_loops(&mut self, flow: &Flow, lir: &Lir) {
        let mut passed_over: EntitySet<LoopId> = EntitySet::new();
        let calling = lir.blocks.iter().filter(|block| block.calls && !flow.is_cold(block.id));
        passed_over.extend(calling.filter_map(|block| flow.loops.of(block.id)));
        for &block in self.order.iter().filter(|&&block| !flow.is_cold(block)) {
            if flow.loops.of(block).is_some_and(|id| flow.loops.loops[id].is_innermost && passed_over.insert(id)) {
                self.aligned.insert(block);
            }
        }
    }
}

/// A block's neighbours in its chain.
#[derive(Clone, Copy, Default)]
struct Links {
    previous: Option<BlockId>,
    next: Option<BlockId>,
    /// For the first or the last of a chain, the other.
    far_end: Option<BlockId>,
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
        Step::Move { .. } | Step::Remake { .. } => false,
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

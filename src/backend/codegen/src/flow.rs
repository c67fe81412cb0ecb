//! The shape of the control flow: loops, rarely run blocks, and an order that keeps each loop together.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_opt::{Estimate, Frequencies, Guesses};
use ingot_ssa::{BlockId, BlockKind, DomTree, Edge, Func, LoopId, LoopNest};
use smallvec::SmallVec;

use crate::lir::Lir;

pub(crate) struct Flow {
    pub dom: DomTree,
    pub loops: LoopNest,
    /// Each block comes after its predecessors, except along the edges that close cycles.
    pub order: Vec<BlockId>,
    estimate: Estimate,
    /// The ranks, rising, of the blocks at which a cycle that has several entries closes.
    tangles: Vec<u32>,
}

/// Gives every edge a place for moves of its own.
pub(crate) fn split_critical_edges(func: &mut Func) {
    for position in 0..func.order.len() {
        let block = func.order[position];
        if func[block].kind == BlockKind::Plain {
            continue;
        }
        for index in 0..func[block].succs.len() {
            if func[func[block].succ(index)].preds.len() > 1 {
                func.split_edge(block, index);
            }
        }
    }
}

impl Flow {
    pub fn new(func: &Func) -> Flow {
        let dom = DomTree::new(func);
        let loops = LoopNest::new(func, &dom);
        let estimate = Estimate::new(func, &dom, &loops);
        let order = nested_order(func, &dom, &loops, &estimate);
        let tangles = if loops.irreducible { tangles(func, &dom) } else { Vec::new() };
        Flow { dom, loops, order, estimate, tangles }
    }

    /// Whether `below` is sure to run at most once for each run of `above`, which dominates it.
    pub fn runs_no_more(&self, below: BlockId, above: BlockId) -> bool {
        // A cycle through `below` that avoids `above` closes at a block whose rank is between theirs.
        let tangles_up_to = |block| self.tangles.partition_point(|&rank| rank <= self.dom.rank(block));
        self.loops.of(below).is_none_or(|inside| self.loops.contains(inside, above))
            && tangles_up_to(above) == tangles_up_to(below)
    }

    pub fn is_cold(&self, block: BlockId) -> bool {
        self.estimate.is_cold(block)
    }

    pub fn frequencies(&self, func: &Func, lir: &Lir, guesses: &Guesses) -> Frequencies {
        Frequencies::new(func, &self.loops, &self.order, &self.estimate, guesses, |block| lir.block(block).calls)
    }
}

fn tangles(func: &Func, dom: &DomTree) -> Vec<u32> {
    let closes_tangle = |block, pred| dom.rank(pred) >= dom.rank(block) && !dom.dominates(block, pred);
    let blocks = dom.reverse_postorder().iter().copied();
    let closing = blocks.filter(|&block| func[block].preds.iter().any(|edge| closes_tangle(block, edge.block)));
    closing.map(|block| dom.rank(block)).collect()
}

/// A topological order that finishes a loop before it goes on, and otherwise follows the block just placed.
fn nested_order(func: &Func, dom: &DomTree, loops: &LoopNest, estimate: &Estimate) -> Vec<BlockId> {
    let goes_forward = |from, to| dom.rank(from) < dom.rank(to);
    let mut waiting: SecondaryMap<BlockId, u32> = func.block_map();
    for &block in &func.order {
        waiting[block] = func[block].preds.iter().filter(|edge| goes_forward(edge.block, block)).count() as u32;
    }
    // The blocks that may come next, for the function and for each loop. A header counts for the loop around its own.
    let mut ready: Vec<Vec<BlockId>> = vec![Vec::new(); loops.loops.len() + 1];
    let list = |inside: Option<LoopId>| inside.map_or(0, |id| id.as_u32() as usize + 1);
    let mut order = Vec::with_capacity(func.order.len());
    let mut next = Some(func.entry());
    while let Some(block) = next {
        order.push(block);
        for wanted_cold in [true, false] {
            for succ in func[block].succs.iter().rev().map(|edge| edge.block) {
                if estimate.is_cold(succ) != wanted_cold || !goes_forward(block, succ) {
                    continue;
                }
                waiting[succ] -= 1;
                if waiting[succ] == 0 {
                    let inside = loops.of(succ);
                    let owner =
                        if loops.is_header(succ) { inside.and_then(|id| loops.loops[id].parent) } else { inside };
                    ready[list(owner)].push(succ);
                }
            }
        }
        let outward = std::iter::successors(loops.of(block), |&id| loops.loops[id].parent);
        next = outward.map(Some).chain([None]).find_map(|inside| ready[list(inside)].pop());
    }
    assert_eq!(order.len(), func.order.len(), "every block is placed");
    order
}

/// The blocks that `edges` lead to from `starts`, by way of those that `admits`.
pub(crate) fn reach<'a>(
    starts: impl Iterator<Item = BlockId>,
    edges: impl Fn(BlockId) -> &'a [Edge],
    admits: impl Fn(BlockId) -> bool,
) -> EntitySet<BlockId> {
    let (mut reached, mut pending) = (EntitySet::new(), SmallVec::<[BlockId; 16]>::from_iter(starts));
    while let Some(block) = pending.pop() {
        if admits(block) && reached.insert(block) {
            pending.extend(edges(block).iter().map(|edge| edge.block));
        }
    }
    reached
}

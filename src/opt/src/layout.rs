//! The order of blocks in the machine code.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, BlockKind, DomTree, Func, Likely, LoopId, LoopNest};

/// Orders the blocks so that the likely way out of each falls through, each loop is in one piece with its test at the
/// bottom, and rare code comes last. It drops unreachable blocks and reads no op, so it serves any target.
pub fn lay_out_blocks(func: &mut Func) {
    func.remove_unreachable();
    if func.order.len() <= 2 {
        return;
    }
    let dom = DomTree::new(func);
    let nest = LoopNest::new(func, &dom);
    let cold = cold_blocks(func, &dom, &nest);
    let mut order = Chainer::new(func, &dom, &nest, &cold).chain();
    rotate_loops(func, &nest, &mut order);
    order.extend(dom.reverse_postorder().iter().filter(|&&block| cold.contains(block)));
    func.order = order;
}

/// The blocks from which every path ends in a call that does not return.
pub(crate) fn doomed_blocks(func: &Func, reverse_postorder: &[BlockId]) -> EntitySet<BlockId> {
    let mut doomed = EntitySet::new();
    for &id in reverse_postorder.iter().rev() {
        let succs = &func[id].succs;
        if func[id].kind == BlockKind::Exit || !succs.is_empty() && succs.iter().all(|edge| doomed.contains(edge.block))
        {
            doomed.insert(id);
        }
    }
    doomed
}

/// The blocks that rarely run: those that lead only to a panic, and those reached only against a branch's hint.
pub fn cold_blocks(func: &Func, dom: &DomTree, nest: &LoopNest) -> EntitySet<BlockId> {
    let doomed = doomed_blocks(func, dom.reverse_postorder());
    let (mut warm, mut cold) = (EntitySet::with_capacity(func.blocks.len()), EntitySet::new());
    warm.insert(func.entry());
    for &id in dom.reverse_postorder() {
        if !warm.contains(id) {
            cold.insert(id);
            continue;
        }
        for (index, edge) in func[id].succs.iter().enumerate() {
            // A hint against leaving a loop says that the loop goes on, not that what follows it is rare.
            let leaves_loop = nest.of(id).is_some_and(|inner| !nest.contains(inner, edge.block));
            let is_rare = unlikely_succ(func, id) == Some(index) && !leaves_loop;
            if !is_rare && doomed.contains(edge.block) == doomed.contains(id) {
                warm.insert(edge.block);
            }
        }
    }
    cold
}

fn unlikely_succ(func: &Func, block: BlockId) -> Option<usize> {
    match func[block].likely {
        _ if func[block].kind == BlockKind::Defer => Some(1),
        Likely::First => Some(1),
        Likely::Second => Some(0),
        Likely::Unknown => None,
    }
}

/// Puts the warm blocks in a topological order, depth first, and finishes a loop before it leaves it.
struct Chainer<'a> {
    func: &'a Func,
    dom: &'a DomTree,
    nest: &'a LoopNest,
    cold: &'a EntitySet<BlockId>,
    /// How many forward edges from warm blocks have yet to be placed.
    waiting: SecondaryMap<BlockId, u32>,
    /// The blocks that may be placed next, by the depth of the open loop that they belong to.
    ready: Vec<Vec<BlockId>>,
}

impl<'a> Chainer<'a> {
    fn new(func: &'a Func, dom: &'a DomTree, nest: &'a LoopNest, cold: &'a EntitySet<BlockId>) -> Self {
        let waiting = SecondaryMap::with_capacity(func.blocks.len());
        let mut chainer = Chainer { func, dom, nest, cold, waiting, ready: vec![vec![func.entry()]] };
        for &block in func.order.iter().filter(|&&block| !cold.contains(block)) {
            for succ in chainer.forward_succs(block) {
                chainer.waiting[succ] += 1;
            }
        }
        chainer
    }

    fn forward_succs(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + use<'a> {
        let (dom, cold) = (self.dom, self.cold);
        let succs = self.func[block].succs.iter().map(|edge| edge.block);
        succs.filter(move |&succ| !cold.contains(succ) && dom.rank(succ) > dom.rank(block))
    }

    fn chain(mut self) -> Vec<BlockId> {
        let mut order = Vec::with_capacity(self.func.order.len());
        while let Some(innermost) = self.ready.last_mut() {
            let Some(block) = innermost.pop() else {
                self.ready.pop();
                continue;
            };
            order.push(block);
            for succ in self.forward_succs(block).rev() {
                self.waiting[succ] -= 1;
                if self.waiting[succ] == 0 {
                    let depth = self.nest.depth(succ) as usize - usize::from(self.nest.is_header(succ));
                    self.ready.resize(self.ready.len().max(depth + 1), Vec::new());
                    self.ready[depth].push(succ);
                }
            }
        }
        order
    }
}

/// Moves a header that tests for the end of its loop behind the loop's last block, if that block jumps back to it.
/// An iteration then takes one branch instead of two.
fn rotate_loops(func: &Func, nest: &LoopNest, order: &mut Vec<BlockId>) {
    if nest.loops.is_empty() {
        return;
    }
    let mut last_blocks: SecondaryMap<LoopId, Option<BlockId>> = SecondaryMap::new();
    for &block in order.iter().rev() {
        for id in nest.of(block).into_iter().flat_map(|inner| nest.enclosing(inner)) {
            if last_blocks[id].is_some() {
                break;
            }
            last_blocks[id] = Some(block);
        }
    }
    let mut followers: SecondaryMap<BlockId, Option<BlockId>> = SecondaryMap::new();
    let mut rotated = Vec::with_capacity(order.len());
    for &block in order.iter() {
        let latch = nest.of(block).filter(|_| nest.is_header(block)).and_then(|id| {
            let tests =
                func[block].succs.len() == 2 && func[block].succs.iter().any(|edge| !nest.contains(id, edge.block));
            last_blocks[id].filter(|&last| tests && matches!(func[last].succs[..], [only] if only.block == block))
        });
        match latch {
            Some(latch) => followers[latch] = Some(block),
            None => rotated.extend(std::iter::once(block).chain(followers[block])),
        }
    }
    *order = rotated;
}

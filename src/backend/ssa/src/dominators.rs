//! The dominator tree.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use crate::{BlockId, Func};

const UNREACHED: u32 = u32::MAX;

/// Which blocks lie on every path to which. It describes the graph as it was when the tree was built.
pub struct DomTree {
    reverse_postorder: Vec<BlockId>,
    preorder: Vec<BlockId>,
    nodes: SecondaryMap<BlockId, Node>,
}

#[derive(Clone, Copy)]
struct Node {
    rank: u32,
    parent: u32,
    depth: u32,
    /// The block and all that it dominates are `preorder[start..start + size]`.
    start: u32,
    size: u32,
}

impl DomTree {
    pub fn new(func: &Func) -> DomTree {
        DomTree::with_order(func, func.reverse_postorder())
    }

    /// `order` is the function's reverse postorder.
    pub fn with_order(func: &Func, order: Vec<BlockId>) -> DomTree {
        let unreached = Node { rank: UNREACHED, parent: UNREACHED, depth: 0, start: UNREACHED, size: 0 };
        let mut nodes = SecondaryMap::with_default(unreached);
        nodes.resize(func.blocks.len());
        for (rank, &block) in order.iter().enumerate() {
            nodes[block].rank = rank as u32;
        }
        let mut room: SmallVec<[u32; 128]> = smallvec![0; 2 * order.len()];
        let (parents, next_start) = room.split_at_mut(order.len());
        find_immediate_dominators(func, &order, &nodes, parents, next_start);
        for (rank, &block) in order.iter().enumerate().rev() {
            nodes[block].size += 1;
            if rank != 0 {
                nodes[block].parent = parents[rank];
                nodes[order[parents[rank] as usize]].size += nodes[block].size;
            }
        }
        let mut preorder = order.clone();
        next_start[0] = 1;
        nodes[order[0]].start = 0;
        for (rank, &block) in order.iter().enumerate().skip(1) {
            let parent = parents[rank] as usize;
            let start = next_start[parent];
            next_start[parent] += nodes[block].size;
            next_start[rank] = start + 1;
            nodes[block].start = start;
            nodes[block].depth = nodes[order[parent]].depth + 1;
            preorder[start as usize] = block;
        }
        DomTree { reverse_postorder: order, preorder, nodes }
    }

    /// Whether every path to `below` passes `above`, in constant time. A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let above = self.nodes[above];
        self.nodes[below].start.wrapping_sub(above.start) < above.size
    }

    /// The immediate dominator, which the entry and unreachable blocks lack.
    #[inline]
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.reverse_postorder.get(self.nodes[block].parent as usize).copied()
    }

    /// The number of blocks that strictly dominate `block`.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.nodes[block].depth
    }

    /// The place of `block` in the reverse postorder.
    #[inline]
    pub fn rank(&self, block: BlockId) -> u32 {
        self.nodes[block].rank
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.nodes[block].rank != UNREACHED
    }

    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    /// The tree, depth first. Siblings are in reverse postorder, so in a reducible graph a block comes after all its
    /// predecessors but those along back edges.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// The places in [`DomTree::preorder`] of `block` and all that it dominates.
    pub fn subtree(&self, block: BlockId) -> Range<u32> {
        let Node { start, size, .. } = self.nodes[block];
        start..start + size
    }

    /// For each block, those where the paths from it first meet paths that have avoided it. All must be reachable.
    /// `None` if there are more than `limit` in all, as there may be for the square of the depth of a nest of loops.
    pub fn frontiers(&self, func: &Func, mut limit: usize) -> Option<SecondaryMap<BlockId, Vec<BlockId>>> {
        let mut frontiers = SecondaryMap::<BlockId, Vec<BlockId>>::new();
        for &join in &self.reverse_postorder {
            for edge in &func[join].preds {
                let above = std::iter::successors(Some(edge.block), |&block| self.parent(block));
                for block in above.take_while(|&block| Some(block) != self.parent(join)) {
                    if frontiers[block].last() == Some(&join) {
                        break;
                    }
                    limit = limit.checked_sub(1)?;
                    frontiers[block].push(join);
                }
            }
        }
        Some(frontiers)
    }

    /// The deepest block that dominates both, which must be reachable.
    pub fn common_dominator(&self, mut first: BlockId, second: BlockId) -> BlockId {
        while !self.dominates(first, second) {
            first = self.parent(first).expect("the entry dominates every reachable block");
        }
        first
    }
}

/// Gives `parents`, by rank, the rank of each block's immediate dominator: the meeting point of its predecessors in the
/// tree so far, iterated until nothing moves.
///
/// `passed_in` starts as zeros, and notes the last search that has passed each block. One that has been passed on the
/// way to this meeting point lies below it, so a wide join costs the tree once.
fn find_immediate_dominators(
    func: &Func,
    order: &[BlockId],
    nodes: &SecondaryMap<BlockId, Node>,
    parents: &mut [u32],
    passed_in: &mut [u32],
) {
    parents[1..].fill(UNREACHED);
    let mut search = 0;
    loop {
        let (mut changed, mut has_cycle) = (false, false);
        for (rank, &block) in order.iter().enumerate().skip(1) {
            search += 1;
            let mut meeting = UNREACHED;
            for edge in &func[block].preds {
                let mut pred = nodes[edge.block].rank;
                has_cycle |= pred != UNREACHED && pred as usize >= rank;
                if pred == UNREACHED || parents[pred as usize] == UNREACHED {
                    continue;
                }
                if meeting == UNREACHED {
                    meeting = pred;
                }
                while pred != meeting && passed_in[pred as usize] != search {
                    let deeper = if pred > meeting { &mut pred } else { &mut meeting };
                    passed_in[*deeper as usize] = search;
                    *deeper = parents[*deeper as usize];
                }
            }
            changed |= std::mem::replace(&mut parents[rank], meeting) != meeting;
        }
        if !(changed && has_cycle) {
            return;
        }
    }
}

//! The passes that reshape innermost loops.

pub(crate) mod carry;
pub(crate) mod hoist;
pub(crate) mod peel;
pub(crate) mod stride;
pub(crate) mod unroll;
pub(crate) mod vectorise;

use ingot_ssa::{BlockId, BlockKind, DomTree, Func, LoopId, LoopNest, Op, ValueId};

use crate::duplicate::may_copy;

/// An innermost loop that is entered along one edge.
struct Loop {
    id: LoopId,
    /// In reverse postorder, so the header is first.
    blocks: Vec<BlockId>,
    /// The index of that edge among the header's predecessors.
    entry: usize,
}

struct Loops {
    dom: DomTree,
    nest: LoopNest,
    /// The last first, so that copying each in turn adds no entry to one that is still to come.
    innermost: Vec<Loop>,
}

impl Loops {
    /// Nothing, and quickly, for the many functions that have no loop.
    fn find(func: &Func) -> Option<Loops> {
        let merges = |&block: &BlockId| func[block].values.first().is_some_and(|&first| func[first].op == Op::Phi);
        func.order.iter().any(merges).then_some(())?;
        let order = Some(func.reverse_postorder()).filter(|order| func.has_back_edge(order))?;
        let dom = DomTree::with_order(func, order);
        let nest = LoopNest::new(func, &dom);
        let mut bodies: Vec<Vec<BlockId>> = vec![Vec::new(); nest.loops.len()];
        for &block in dom.reverse_postorder() {
            nest.of(block).into_iter().for_each(|id| bodies[id.as_u32() as usize].push(block));
        }
        let innermost = nest.loops.keys().zip(bodies).filter(|&(id, _)| nest.loops[id].is_innermost);
        let with_one_entry = innermost.filter_map(|(id, blocks)| {
            let mut entries = func[blocks[0]].preds.iter().enumerate().filter(|(_, it)| nest.of(it.block) != Some(id));
            let ((entry, _), None) = (entries.next()?, entries.next()) else { return None };
            Some(Loop { id, blocks, entry })
        });
        let innermost: Vec<Loop> = with_one_entry.collect();
        (!innermost.is_empty() && !nest.irreducible).then_some(Loops { dom, nest, innermost })
    }

    fn is_inside(&self, body: &Loop, block: BlockId) -> bool {
        self.nest.of(block) == Some(body.id)
    }

    /// The blocks that every complete iteration runs.
    fn spine<'a>(&'a self, func: &'a Func, body: &'a Loop) -> impl Iterator<Item = BlockId> + 'a {
        let latches = func[body.header()].preds.iter().map(|edge| edge.block).filter(|&it| self.is_inside(body, it));
        let last = latches.reduce(|first, second| self.dom.common_dominator(first, second));
        body.blocks.iter().copied().filter(move |&block| last.is_some_and(|last| self.dom.dominates(block, last)))
    }
}

impl Loop {
    fn header(&self) -> BlockId {
        self.blocks[0]
    }

    fn values<'a>(&'a self, func: &'a Func) -> impl Iterator<Item = ValueId> + 'a {
        self.blocks.iter().flat_map(|&block| func[block].values.iter().copied())
    }

    /// The block that leads only to the loop, which is made if there is none.
    fn preheader(&self, func: &mut Func) -> BlockId {
        let edge = func[self.header()].preds[self.entry];
        if func[edge.block].kind == BlockKind::Plain {
            edge.block
        } else {
            func.split_edge(edge.block, edge.index as usize)
        }
    }

    fn has_call(&self, func: &Func) -> bool {
        self.values(func).any(|value| func[value].op.info().is_call)
    }

    /// Roughly the instructions that a copy would add, if one may be made.
    fn size_of_copy(&self, func: &Func) -> Option<usize> {
        let size = self.values(func).map(|value| crate::inline::size_of(func, &func[value]) as usize).sum::<usize>();
        self.blocks.iter().all(|&block| may_copy(func, block)).then_some(size + self.blocks.len() / 2)
    }
}

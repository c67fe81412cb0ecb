//! An op has one slot however often it runs, so what it allocated must be dead by the next time.
//!
//! To get there a pointer has to cross a loop's back edge, either in a phi of the header or in memory that was
//! allocated before the loop.

use ingot_ssa::{BlockId, DomTree, Func, LoopNest, Op, ValueId};

use super::graph::{Graph, Node};

pub(super) struct Lifetimes<'a> {
    func: &'a Func,
    dom: DomTree,
    nest: LoopNest,
    /// By rank: whether an edge leads from this block or a later one to this block or an earlier one.
    may_repeat: Vec<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Holder {
    pub node: Node,
    block: BlockId,
    is_phi: bool,
}

impl<'a> Lifetimes<'a> {
    /// `None` if each of `objects` is allocated at most once.
    pub fn new(func: &'a Func, objects: impl Iterator<Item = ValueId>) -> Option<Lifetimes<'a>> {
        // A growing slice uses its slot only the first time.
        let mut objects =
            objects.filter(|&it| func[it].op != Op::GrowSlice && func[it].block != func.entry()).peekable();
        objects.peek()?;
        let dom = DomTree::new(func);
        let mut repeats_until = 0;
        let repeats = |&block: &BlockId| {
            let preds = func[block].preds.iter().filter(|edge| dom.is_reachable(edge.block));
            repeats_until = preds.map(|edge| dom.rank(edge.block) + 1).fold(repeats_until, u32::max);
            dom.rank(block) < repeats_until
        };
        let may_repeat: Vec<bool> = dom.reverse_postorder().iter().map(repeats).collect();
        let repeats = |block| dom.is_reachable(block) && may_repeat[dom.rank(block) as usize];
        objects.find(|&object| repeats(func[object].block))?;
        Some(Lifetimes { func, nest: LoopNest::new(func, &dom), dom, may_repeat })
    }

    pub fn holders(&self, graph: &Graph) -> impl Iterator<Item = Holder> {
        let holder = |value: ValueId, is_phi| Holder { node: value.into(), block: self.func[value].block, is_phi };
        let phis = graph.phis.iter().map(move |&phi| holder(phi, true));
        let carrying = phis.filter(|phi| self.nest.irreducible || self.nest.is_header(phi.block));
        let fixed = graph.fixed.iter().map(|&(node, block)| Holder { node, block, is_phi: false });
        carrying.chain(fixed).chain(graph.objects.iter().map(move |&object| holder(object, false)))
    }

    pub fn outlives(&self, holder: Holder, object: ValueId) -> bool {
        let block = self.func[object].block;
        if self.func[object].op == Op::GrowSlice
            || !self.dom.is_reachable(block)
            || !self.dom.dominates(holder.block, block)
        {
            return false;
        }
        if self.nest.irreducible {
            return self.may_repeat[self.dom.rank(block) as usize] && (holder.is_phi || holder.block != block);
        }
        if holder.is_phi {
            self.nest.of(holder.block).is_some_and(|carrying| self.nest.contains(carrying, block))
        } else {
            self.nest.of(block).is_some_and(|innermost| !self.nest.contains(innermost, holder.block))
        }
    }
}

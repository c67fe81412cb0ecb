//! Skips the blocks in which a variable cannot change: all but those that assign it, and their iterated dominance frontier.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::Var;
use crate::{BlockId, DomTree, Func};

const MAX_MEAN_FRONTIER: usize = 128;

pub(super) struct Shortcuts {
    dom: DomTree,
    frontiers: SecondaryMap<BlockId, Vec<BlockId>>,
    /// The blocks that assign each variable, until it has runs.
    assigning: SecondaryMap<Var, Vec<BlockId>>,
    /// The dominator tree's preorder, cut into runs of blocks with one source: where each starts, and that source.
    runs: SecondaryMap<Var, Vec<(u32, BlockId)>>,
    /// The last variable that was found to change in each block.
    changes: SecondaryMap<BlockId, PackedOption<Var>>,
}

impl Shortcuts {
    /// `None` where they would take longer to find than they save.
    pub fn new(func: &Func, assignments: impl Iterator<Item = (BlockId, Var)>) -> Option<Shortcuts> {
        let dom = DomTree::new(func);
        let mut assigning = SecondaryMap::<Var, Vec<BlockId>>::new();
        assignments.filter(|&(block, _)| dom.is_reachable(block)).for_each(|(block, var)| assigning[var].push(block));
        let frontiers = dom.frontiers(func, MAX_MEAN_FRONTIER * func.order.len())?;
        Some(Shortcuts { dom, frontiers, assigning, runs: SecondaryMap::new(), changes: SecondaryMap::new() })
    }

    /// Makes ready for questions about `var`, and returns how many steps that took.
    pub fn prepare(&mut self, var: Var) -> usize {
        if !self.runs[var].is_empty() {
            return 0;
        }
        let sources = self.sources(var);
        let steps = sources.iter().map(|&block| self.frontiers[block].len().max(1)).sum();
        self.runs[var] = self.cut_into_runs(sources);
        steps
    }

    /// The nearest dominator of `block` in which `var` may change. Both end with the same value of it.
    pub fn source(&self, block: BlockId, var: Var) -> BlockId {
        let (runs, place) = (&self.runs[var], self.dom.subtree(block).start);
        runs[runs.partition_point(|&(start, _)| start <= place) - 1].1
    }

    fn sources(&mut self, var: Var) -> Vec<BlockId> {
        let (mut sources, mut pending) = (Vec::new(), std::mem::take(&mut self.assigning[var]));
        pending.push(self.dom.preorder()[0]);
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut self.changes[block], var.into()) != var.into() {
                sources.push(block);
                pending.extend(&self.frontiers[block]);
            }
        }
        sources
    }

    fn cut_into_runs(&self, mut sources: Vec<BlockId>) -> Vec<(u32, BlockId)> {
        let dom = &self.dom;
        sources.sort_unstable_by_key(|&block| dom.subtree(block).start);
        let (mut runs, mut enclosing) = (Vec::new(), Vec::new());
        for next in sources.into_iter().map(Some).chain([None]) {
            while let [.., outer, inner] = enclosing[..]
                && !next.is_some_and(|next| dom.dominates(inner, next))
            {
                runs.push((dom.subtree(inner).end, outer));
                enclosing.pop();
            }
            runs.extend(next.map(|block| (dom.subtree(block).start, block)));
            enclosing.extend(next);
        }
        runs
    }
}

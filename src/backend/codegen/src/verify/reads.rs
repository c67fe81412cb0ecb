//! No load runs more often than in the optimised SSA: another goroutine could make two of them disagree.
//!
//! Selection makes new ops, but leaves a read in its block and at its position in the source, so there they are counted.
//! From then on each read is followed by its name.

use ingot_ssa::{BlockId, Func, Loc, Op, Ty, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Verdict;
use crate::allocate::{Allocation, Step};
use crate::lir::{Action, Lir};

/// A small copy is selected as this many loads at most.
const LOADS_OF_A_COPY: usize = 3;

/// The reads of a function at some step, and where each is.
pub(crate) struct Reads {
    blocks: FxHashMap<ValueId, BlockId>,
    counts: FxHashMap<(BlockId, Loc), usize>,
}

/// An op that also writes has a place in the chain of memories, which keeps it from being repeated.
fn is_read(value: &Value) -> bool {
    value.op.info().takes_memory && value.op.info().may_fault && !matches!(value.ty, Ty::Mem | Ty::Void)
}

impl Reads {
    pub fn of(func: &Func) -> Reads {
        let mut reads = Reads { blocks: FxHashMap::default(), counts: FxHashMap::default() };
        for &block in &func.order {
            for &id in &func[block].values {
                if is_read(&func[id]) {
                    reads.blocks.insert(id, block);
                    *reads.counts.entry((block, func[id].loc)).or_default() += 1;
                } else if func[id].op == Op::Move {
                    *reads.counts.entry((block, func[id].loc)).or_default() += LOADS_OF_A_COPY;
                }
            }
        }
        reads
    }

    pub fn check_selection(&self, func: &Func, selected: &Reads) -> Verdict {
        let has_grown =
            |&(place, count): &(&(BlockId, Loc), &usize)| self.counts.get(place).is_none_or(|old| old < count);
        match selected.counts.iter().find(has_grown) {
            Some((&(block, loc), _)) => Err(format!("selection adds a read to {block}, at {}", func.pos(loc))),
            None => Ok(()),
        }
    }

    pub fn check_allocation(&self, func: &Func, lir: &Lir, allocation: &Allocation) -> Verdict {
        let op = |step: &Step| match *step {
            Step::Inst(inst) | Step::Remake { inst, .. } if let Action::Op(id) = lir.insts[inst as usize].action => {
                // Nothing else can see a parameter whose address goes nowhere.
                (!lir.reloaded.contains(id)).then_some(id)
            }
            _ => None,
        };
        let ops = |&block: &BlockId| allocation.steps_of(block).iter().filter_map(op).map(move |id| (block, id));
        self.check_runs(func, func.order.iter().flat_map(ops))
    }

    /// `runs` has an entry for each time that an op is encoded.
    fn check_runs(&self, func: &Func, runs: impl Iterator<Item = (BlockId, ValueId)>) -> Verdict {
        // A load that was taken out of a comparison goes by the comparison's name.
        let emptied = self.blocks.keys().filter(|&&id| !is_read(&func[id]));
        let parts = emptied.flat_map(|&id| func[id].args.iter().map(move |&arg| (arg, id)));
        let names: FxHashMap<ValueId, ValueId> = parts.filter(|(arg, _)| !self.blocks.contains_key(arg)).collect();
        let (mut unused, mut moves) = (self.blocks.clone(), FxHashSet::default());
        for (block, id) in runs.filter(|&(_, id)| is_read(&func[id])) {
            let describe = || format!("the read {id} = {} at {}", func[id].op, func.pos(func[id].loc));
            let home = unused.remove(names.get(&id).unwrap_or(&id));
            let home = home.ok_or_else(|| format!("{} is made once too often", describe()))?;
            if home != block && moves.insert((home, block)) && !follows_once(func, block, home) {
                return Err(format!("{} has moved from {home} to {block}, which may run more often", describe()));
            }
        }
        Ok(())
    }
}

/// Whether every path to `block`, from the entry or from itself, passes `home`.
fn follows_once(func: &Func, block: BlockId, home: BlockId) -> bool {
    let (mut seen, mut pending) = (FxHashSet::from_iter([home]), vec![block]);
    while let Some(later) = pending.pop() {
        if later == func.entry() || func[later].preds.iter().any(|edge| edge.block == block) {
            return false;
        }
        pending.extend(func[later].preds.iter().map(|edge| edge.block).filter(|&pred| seen.insert(pred)));
    }
    true
}

#[cfg(test)]
mod tests {
    use ingot_base::Pos;
    use ingot_ssa::{Abi, BlockId, Builder, Func, Likely, Param, Sig, Signature, Symbol, Ty, ValueId};

    use super::Reads;

    /// A load in the entry, a cycle of two blocks that has two entries, and a block after it.
    fn load_before_cycle() -> (Func, ValueId, [BlockId; 3]) {
        let sig =
            Sig::new(Signature { abi: Abi::Registers, params: vec![Param::scalar(Ty::Ptr)], results: Vec::new() });
        let mut b = Builder::new(Symbol::func("f"), sig, Pos::generated());
        let (load, [left, right, after]) = (b.load(Ty::Bool, b.args()[0], 0), [(); 3].map(|()| b.open_block()));
        b.branch(load, left, right, Likely::Unknown);
        b.switch_to(left);
        b.switch_to(right);
        b.branch(load, left, after, Likely::Unknown);
        b.switch_to(after);
        b.ret(&[]);
        (b.finish(), load, [left, right, after])
    }

    #[test]
    fn a_load_runs_once_and_not_in_a_new_cycle() {
        let (func, load, [left, right, after]) = load_before_cycle();
        let passes =
            |blocks: &[BlockId]| Reads::of(&func).check_runs(&func, blocks.iter().map(|&it| (it, load))).is_ok();
        assert!(passes(&[func.entry()]) && passes(&[after]) && passes(&[]));
        assert!(!passes(&[func.entry(), func.entry()]) && !passes(&[func.entry(), after]));
        assert!(!passes(&[left]) && !passes(&[right]));
    }

    #[test]
    fn selection_may_not_copy_a_load() {
        let (mut func, load, _) = load_before_cycle();
        let (before, entry) = (Reads::of(&func), func.entry());
        assert!(before.check_selection(&func, &Reads::of(&func)).is_ok());
        let copy = func.values.push(func[load].clone());
        func[entry].values.push(copy);
        assert!(before.check_selection(&func, &Reads::of(&func)).is_err());
    }
}

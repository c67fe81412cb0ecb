//! Gives one edge a private copy of the code that it leads to.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Args, BlockId, BlockKind, Func, Op, Ty, Value, ValueId, Var, Variables};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::edit::phis;

/// Each value of a copied region becomes a variable, which is assigned there and in each copy. The function must have
/// no `Copy`, and is not in SSA form again until `repair`.
#[derive(Default)]
pub(crate) struct Duplicator {
    variables: Variables,
    of_values: SecondaryMap<ValueId, Option<Var>>,
    /// For each block that has been copied, the head of its region.
    heads: SecondaryMap<BlockId, Option<BlockId>>,
    /// The copies of each value, which a debugger must hear of.
    copies: FxHashMap<ValueId, SmallVec<[ValueId; 2]>>,
}

/// A pair cannot pass through a phi, and a function resumes after a panic in one place.
pub(crate) fn may_copy(func: &Func, block: BlockId) -> bool {
    func[block].kind != BlockKind::Defer && func[block].values.iter().all(|&value| func[value].ty != Ty::Tuple)
}

impl Duplicator {
    /// Copies `region`, which is entered only at its first block, for the predecessor of that block with this index.
    /// Edges back to the first block go to the original. Gives the copies in the same order.
    pub fn copy(&mut self, func: &mut Func, region: &[BlockId], pred: usize) -> Vec<BlockId> {
        let head = region[0];
        let copies: Vec<BlockId> = region.iter().map(|&block| func.add_block(func[block].loc)).collect();
        let mut twins = FxHashMap::<ValueId, ValueId>::default();
        for (&block, &copy) in region.iter().zip(&copies) {
            self.heads[block] = Some(head);
            for place in 0..func[block].values.len() {
                let original = func[block].values[place];
                let twin = func.values.push(Value { block: copy, args: Args::new(), ..func[original] });
                func[copy].values.push(twin);
                twins.insert(original, twin);
                self.copies.entry(original).or_default().push(twin);
                let variable =
                    *self.of_values[original].get_or_insert_with(|| self.variables.declare(func[original].ty));
                self.variables.assign(block, variable, original);
                self.variables.assign(copy, variable, twin);
            }
        }
        let twin = |value: ValueId| twins.get(&value).copied().unwrap_or(value);
        for (&block, &copy) in region.iter().zip(&copies) {
            for place in 0..func[block].values.len() {
                let original = func[block].values[place];
                func[twin(original)].args = match func[original].op {
                    Op::Phi if block == head => Args::from_slice(&[func[original].args[pred]]),
                    Op::Phi => Args::new(),
                    _ => func[original].args.iter().map(|&arg| twin(arg)).collect(),
                };
            }
            let (original, controls) = (&func[block], func[block].controls.iter().map(|&it| twin(it)).collect());
            (func[copy].kind, func[copy].aux_int, func[copy].likely) =
                (original.kind, original.aux_int, original.likely);
            func[copy].controls = controls;
        }
        for (&block, &copy) in region.iter().zip(&copies) {
            for edge in func[block].succs.clone() {
                let inner = region[1..].iter().position(|&inner| inner == edge.block);
                func.add_edge(copy, inner.map_or(edge.block, |index| copies[1 + index]));
                for phi in phis(func, edge.block).collect::<Args>() {
                    let input = twin(func[phi].args[edge.index as usize]);
                    func[if inner.is_some() { twin(phi) } else { phi }].args.push(input);
                }
            }
        }
        let from = func[head].preds[pred];
        func.redirect_edge(from.block, from.index as usize, copies[0]);
        copies
    }

    /// Says that the copies so far run in a row, which a debugger cannot follow.
    pub fn hide_from_debugger(&mut self, func: &mut Func) {
        let copies = std::mem::take(&mut self.copies);
        func.lose_witnesses(|value| copies.contains_key(&value));
    }

    /// Points each use outside a region at whichever version of the value reaches it.
    pub fn repair(mut self, func: &mut Func) {
        func.copy_witnesses(|original| self.copies.get(&original).map_or(&[], |copies| copies));
        func.remove_unreachable();
        for position in 0..func.order.len() {
            let block = func.order[position];
            for place in 0..func[block].values.len() {
                let user = func[block].values[place];
                for index in 0..func[user].args.len() {
                    let at = if func[user].op == Op::Phi { func[block].pred(index) } else { block };
                    func[user].args[index] = self.version(func, func[user].args[index], at);
                }
            }
            for index in 0..func[block].controls.len() {
                func[block].controls[index] = self.version(func, func[block].controls[index], block);
            }
        }
        self.variables.finish(func);
    }

    fn version(&mut self, func: &mut Func, value: ValueId, at: BlockId) -> ValueId {
        match self.of_values[value] {
            Some(variable) if self.heads[at] != self.heads[func[value].block] => {
                self.variables.read(func, at, variable)
            }
            _ => value,
        }
    }
}

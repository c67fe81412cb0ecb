//! Puts variables that are assigned in many blocks into SSA form, for passes that make such variables.

use cranelift_entity::{PrimaryMap, entity_impl};
use ingot_ssa::{BlockId, Func, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Variable(u32);
entity_impl!(Variable, "variable");

/// Every block must be reachable, and every path to a read must pass an assignment. A block's assignments must be
/// known before a read in a block that has it as its only predecessor, as they are in reverse postorder.
#[derive(Default)]
pub(crate) struct Variables {
    types: PrimaryMap<Variable, Ty>,
    latest: FxHashMap<(BlockId, Variable), ValueId>,
    /// The phis made so far, which no block lists yet.
    phis: Vec<(ValueId, Variable)>,
}

impl Variables {
    pub fn declare(&mut self, ty: Ty) -> Variable {
        self.types.push(ty)
    }

    pub fn assign(&mut self, block: BlockId, variable: Variable, value: ValueId) {
        self.latest.insert((block, variable), value);
    }

    /// The value after the assignments made so far in `start`.
    pub fn read(&mut self, func: &mut Func, start: BlockId, variable: Variable) -> ValueId {
        let mut block = start;
        let value = loop {
            if let Some(&value) = self.latest.get(&(block, variable)) {
                break value;
            }
            let [only] = func[block].preds[..] else {
                let phi = func.new_value(block, func[block].loc, Op::Phi, self.types[variable], &[]);
                self.phis.push((phi, variable));
                self.assign(block, variable, phi);
                break phi;
            };
            block = only.block;
        };
        let mut passed = start;
        while passed != block {
            self.assign(passed, variable, value);
            passed = func[passed].pred(0);
        }
        value
    }

    /// Completes the phis and lists them in their blocks. Many are trivial, which dead code sees to.
    pub fn finish(mut self, func: &mut Func) {
        let mut completed = 0;
        while let Some(&(phi, variable)) = self.phis.get(completed) {
            let block = func[phi].block;
            for index in 0..func[block].preds.len() {
                let input = self.read(func, func[block].pred(index), variable);
                func[phi].args.push(input);
            }
            completed += 1;
        }
        self.phis.sort_by_key(|&(phi, _)| func[phi].block);
        let values = &func.values;
        for group in self.phis.chunk_by(|a, b| values[a.0].block == values[b.0].block) {
            func.blocks[values[group[0].0].block].values.splice(0..0, group.iter().map(|&(phi, _)| phi));
        }
    }
}

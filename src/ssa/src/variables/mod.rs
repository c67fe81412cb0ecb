//! Puts variables that are assigned in many blocks into SSA form.
//!
//! A read searches backward, and leaves a phi wherever paths meet. That is quickest for the few short searches of most
//! functions. Many long ones would cost variables times blocks, so they go by [`Shortcuts`].

mod shortcuts;
#[cfg(test)]
mod tests;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{BlockId, Builder, Func, Op, Ty, ValueId};
use shortcuts::Shortcuts;

/// How many blocks a read goes back before it leaves the rest of the search to `finish`.
const MAX_CLIMB: usize = 32;
/// The searches may pass each block this often before shortcuts are worth finding.
const MAX_SWEEPS: usize = 4;

/// A scalar that may be assigned many times. Where no assignment reaches, it is zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Var(u32);
entity_impl!(Var, "var");

/// A block's assignments must be known before a read in a block that has it as its only predecessor, as they are in
/// reverse postorder.
#[derive(Default)]
pub struct Variables {
    types: PrimaryMap<Var, Ty>,
    latest: FxHashMap<(BlockId, Var), ValueId>,
    open: EntitySet<BlockId>,
    /// The phis made so far, which have no arguments and which no block lists yet.
    phis: Vec<(ValueId, Var)>,
}

impl Variables {
    pub fn declare(&mut self, ty: Ty) -> Var {
        self.types.push(ty)
    }

    /// Says that `block` may gain predecessors after it is read in.
    pub fn keep_open(&mut self, block: BlockId) {
        self.open.insert(block);
    }

    pub fn assign(&mut self, block: BlockId, var: Var, value: ValueId) {
        self.latest.insert((block, var), value);
    }

    /// The value after the assignments made so far in `start`.
    pub fn read(&mut self, func: &mut Func, start: BlockId, var: Var) -> ValueId {
        let (mut block, mut climbed) = (start, 0);
        let value = loop {
            if let Some(&value) = self.latest.get(&(block, var)) {
                break value;
            }
            match func[block].preds[..] {
                [only] if climbed < MAX_CLIMB && !self.open.contains(block) => block = only.block,
                _ => break self.add_phi(func, block, var),
            }
            climbed += 1;
        };
        let mut passed = start;
        while passed != block {
            self.assign(passed, var, value);
            passed = func[passed].pred(0);
        }
        value
    }

    fn add_phi(&mut self, func: &mut Func, block: BlockId, var: Var) -> ValueId {
        let phi = func.new_value(block, func[block].loc, Op::Phi, self.types[var], &[]);
        self.phis.push((phi, var));
        self.assign(block, var, phi);
        phi
    }

    /// Completes the phis and lists them in their blocks. Many are trivial. The function must have no unreachable block.
    pub fn finish(mut self, func: &mut Func) {
        let budget = self.latest.len() + MAX_SWEEPS * func.order.len().max(MAX_CLIMB);
        let (mut completed, mut shortcuts) = (0, None);
        while let Some(&(phi, var)) = self.phis.get(completed) {
            if shortcuts.is_none() && self.latest.len() > budget {
                shortcuts = Some(Shortcuts::new(func, self.latest.keys().copied()));
            }
            let block = func[phi].block;
            for index in 0..func[block].preds.len() {
                let pred = func[block].pred(index);
                let source = shortcuts.as_mut().map_or(pred, |shortcuts| shortcuts.source(pred, var));
                let input = self.read(func, source, var);
                func[phi].args.push(input);
            }
            completed += 1;
        }
        self.phis.sort_by_key(|&(phi, _)| func[phi].block);
        let mut rest = &self.phis[..];
        while let Some(&(first, _)) = rest.first() {
            let block = func[first].block;
            let group = rest.split_off(..rest.partition_point(|&(phi, _)| func[phi].block == block));
            list_phis(func, block, group.expect("a part of the list"));
        }
    }
}

fn list_phis(func: &mut Func, block: BlockId, phis: &[(ValueId, Var)]) {
    let mut at = 0;
    if block == func.entry() {
        phis.iter().for_each(|&(phi, _)| func[phi].op = Builder::constant_op(func[phi].ty));
        let is_given = |&&value: &&ValueId| matches!(func[value].op, Op::InitMem | Op::Arg | Op::Capture);
        at = func[block].values.iter().take_while(is_given).count();
    } else if func[block].preds.is_empty() {
        return;
    }
    func[block].values.splice(at..at, phis.iter().map(|&(phi, _)| phi));
}

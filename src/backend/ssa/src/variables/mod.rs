//! Puts variables that are assigned in many blocks into SSA form.
//!
//! A read searches backward, and leaves a phi wherever paths meet. That is quickest for the few short searches of most
//! functions. Many long ones would cost variables times blocks, so they go by [`Shortcuts`].
//!
//! The phis themselves may need variables times edges arguments, as in a large `switch` in a loop or among many labels.
//! There the variables that are used least go to the frame instead.

mod in_frame;
mod shortcuts;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{BlockId, Builder, Func, Op, Ty, ValueId};
use shortcuts::Shortcuts;

/// How many blocks a read goes back before it leaves the rest of the search to `finish`.
const MAX_CLIMB: usize = 32;
/// The searches may pass each block this often before shortcuts are worth finding.
const MAX_SWEEPS: usize = 4;
/// So few variables always get their phis.
const FEW_VARIABLES: usize = 64;
/// The steps of search, most of which make an argument of a phi, that any function may take.
const FREE_WORK: usize = 1 << 15;
/// Those that each edge, read and assignment adds to that.
const WORK_PER_ITEM: usize = 8;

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
    may_use_frame: bool,
    /// No collector reads the frame, so a slot there is described as holding no pointer.
    pub(crate) is_untraced: bool,
    /// How often each variable is read or assigned, and where it is assigned.
    accesses: SecondaryMap<Var, usize>,
    assignments: Vec<(BlockId, Var)>,
    /// Copies that no block lists. Each is a variable's value at the start of its block, where a load could be instead.
    arrivals: Vec<(ValueId, Var)>,
    shortcuts: Option<Shortcuts>,
    has_sought_shortcuts: bool,
    work: usize,
}

impl Variables {
    /// For variables that may end up in the frame. `finish` may then replace the phis of memory and remove copies, and
    /// a read may give a copy that the caller must resolve after it.
    pub fn with_frame() -> Variables {
        Variables { may_use_frame: true, ..Variables::default() }
    }

    fn is_crowded(&self) -> bool {
        self.may_use_frame && self.types.len() > FEW_VARIABLES
    }

    pub fn declare(&mut self, ty: Ty) -> Var {
        self.types.push(ty)
    }

    /// Says that `block` may gain predecessors after it is read in.
    pub fn keep_open(&mut self, block: BlockId) {
        self.open.insert(block);
    }

    pub fn assign(&mut self, block: BlockId, var: Var, value: ValueId) {
        self.latest.insert((block, var), value);
        self.accesses[var] += 1;
        self.assignments.push((block, var));
    }

    /// The value after the assignments made so far in `block`.
    pub fn read(&mut self, func: &mut Func, block: BlockId, var: Var) -> ValueId {
        self.accesses[var] += 1;
        let may_arrive = self.is_crowded() && self.types[var] != Ty::Mem && !self.latest.contains_key(&(block, var));
        let value = self.search(func, block, var);
        let source = func.resolve(value);
        if !may_arrive || func[source].op != Op::Phi || func[source].block == block {
            return value;
        }
        let arrival = func.new_value(block, func[block].loc, Op::Copy, self.types[var], &[source]);
        self.arrivals.push((arrival, var));
        self.latest.insert((block, var), arrival);
        arrival
    }

    fn search(&mut self, func: &mut Func, start: BlockId, var: Var) -> ValueId {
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
            self.latest.insert((passed, var), value);
            passed = func[passed].pred(0);
        }
        value
    }

    fn add_phi(&mut self, func: &mut Func, block: BlockId, var: Var) -> ValueId {
        let phi = func.new_value(block, func[block].loc, Op::Phi, self.types[var], &[]);
        self.phis.push((phi, var));
        self.latest.insert((block, var), phi);
        phi
    }

    /// Completes the phis and lists them in their blocks. Many are trivial. The function must have no unreachable block.
    /// Gives them, each with its variable.
    pub fn finish(mut self, func: &mut Func) -> Vec<(ValueId, Var)> {
        let far = self.latest.len() + MAX_SWEEPS * func.order.len().max(MAX_CLIMB);
        let budget = if self.is_crowded() { self.budget(func) } else { usize::MAX };
        let (requested, mut completed) = (self.phis.len(), 0);
        while let Some(&(phi, var)) = self.phis.get(completed) {
            if self.work > budget {
                return self.finish_within(func, 2 * budget, requested, completed);
            }
            self.complete(func, phi, var, self.latest.len() > far);
            completed += 1;
        }
        self.list_phis(func);
        self.phis
    }

    fn budget(&self, func: &Func) -> usize {
        let edges: usize = func.order.iter().map(|&block| func[block].succs.len()).sum();
        FREE_WORK + WORK_PER_ITEM * (edges + self.accesses.values().sum::<usize>())
    }

    fn complete(&mut self, func: &mut Func, phi: ValueId, var: Var, takes_shortcuts: bool) {
        if takes_shortcuts && !std::mem::replace(&mut self.has_sought_shortcuts, true) {
            self.shortcuts = Shortcuts::new(func, self.latest.keys().copied());
        }
        if let Some(shortcuts) = self.shortcuts.as_mut().filter(|_| takes_shortcuts) {
            self.work += shortcuts.prepare(var);
        }
        let block = func[phi].block;
        for index in 0..func[block].preds.len() {
            let pred = func[block].pred(index);
            let shortcuts = self.shortcuts.as_ref().filter(|_| takes_shortcuts);
            let input = self.search(func, shortcuts.map_or(pred, |shortcuts| shortcuts.source(pred, var)), var);
            func[phi].args.push(input);
        }
        self.work += func[block].preds.len();
    }

    /// Completes one variable at a time, the most used first. Once `budget` is spent, a variable whose own accesses do
    /// not pay for its search goes to the frame. Reads asked for the first `requested` phis, and searches for the rest.
    fn finish_within(
        mut self,
        func: &mut Func,
        budget: usize,
        requested: usize,
        completed: usize,
    ) -> Vec<(ValueId, Var)> {
        let mut incomplete = SecondaryMap::<Var, Vec<ValueId>>::new();
        self.phis[completed..].iter().for_each(|&(phi, var)| incomplete[var].push(phi));
        let mut vars: Vec<Var> = self.types.keys().collect();
        vars.sort_by_key(|&var| Reverse(self.accesses[var]));
        let mut in_frame = EntitySet::new();
        for var in vars {
            let may_go_far = self.work <= budget || self.types[var].size() == 0;
            let allowance = self.work + WORK_PER_ITEM * self.accesses[var];
            while let Some(phi) = incomplete[var].pop() {
                let goes_far = self.work + func[func[phi].block].preds.len() > allowance;
                if goes_far && !may_go_far {
                    in_frame.insert(var);
                    break;
                }
                let known = self.phis.len();
                self.complete(func, phi, var, goes_far);
                incomplete[var].extend(self.phis[known..].iter().map(|&(phi, _)| phi));
            }
        }
        let reads = self.phis[..requested].iter().chain(&self.arrivals).copied();
        let reads: Vec<(ValueId, Var)> = reads.filter(|&(_, var)| in_frame.contains(var)).collect();
        self.phis.retain(|&(_, var)| !in_frame.contains(var));
        self.list_phis(func);
        if !in_frame.is_empty() {
            self.move_to_frame(func, &in_frame, &reads);
        }
        self.phis
    }

    fn list_phis(&mut self, func: &mut Func) {
        self.phis.sort_by_key(|&(phi, _)| func[phi].block);
        let mut rest = &self.phis[..];
        while let Some(&(first, _)) = rest.first() {
            let block = func[first].block;
            let group = rest.split_off(..rest.partition_point(|&(phi, _)| func[phi].block == block));
            list_in_block(func, block, group.expect("a part of the list"));
        }
    }
}

fn list_in_block(func: &mut Func, block: BlockId, phis: &[(ValueId, Var)]) {
    let mut at = 0;
    if block == func.entry() {
        phis.iter().for_each(|&(phi, _)| func[phi].op = Builder::constant_op(func[phi].ty));
        at = given_count(func);
    } else if func[block].preds.is_empty() {
        return;
    }
    func[block].values.splice(at..at, phis.iter().map(|&(phi, _)| phi));
}

/// How many values at the start of the entry are what the function receives.
fn given_count(func: &Func) -> usize {
    let is_given = |&&value: &&ValueId| matches!(func[value].op, Op::InitMem | Op::Arg | Op::Capture);
    func[func.entry()].values.iter().take_while(is_given).count()
}

//! Moves pure values and loads down to their uses, where that frees a register or keeps work off a path.
//!
//! Blocks are in running order already, so nothing else moves.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, DomTree, Func, Op, Ty, Value, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::flow::Flow;
use crate::{RegClass, Target};

/// The blocks that use a value. A phi uses its argument at the end of the predecessor.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Users {
    #[default]
    None,
    /// It dominates them all.
    Below(BlockId),
    /// They are too far apart to be worth following.
    Scattered,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    users: Users,
    count: u32,
}

impl Uses {
    fn add(&mut self, block: BlockId, dom: &DomTree) {
        self.count += 1;
        self.users = match self.users {
            Users::None => Users::Below(block),
            Users::Below(known) => {
                let common = dominators(dom, known).find(|&above| dom.dominates(above, block));
                common.map_or(Users::Scattered, Users::Below)
            }
            Users::Scattered => Users::Scattered,
        };
    }
}

/// The nearest few, the block itself first. The limit keeps the time linear.
fn dominators(dom: &DomTree, block: BlockId) -> impl Iterator<Item = BlockId> {
    const MAX_CLIMB: usize = 32;
    std::iter::successors(Some(block), |&block| dom.parent(block)).take(MAX_CLIMB)
}

struct Scheduler<'a> {
    func: &'a mut Func,
    flow: &'a Flow,
    target: &'a dyn Target,
    uses: SecondaryMap<ValueId, Uses>,
    /// The values that wait for their first use in their block, or for its end.
    deferred: EntitySet<ValueId>,
    /// What has moved into each block, the last value first.
    arrivals: SecondaryMap<BlockId, SmallVec<[ValueId; 4]>>,
    /// The memory at the start of each block.
    memories: SecondaryMap<BlockId, Option<ValueId>>,
    /// The loads that find out a nil pointer at no cost where they are.
    checking_loads: EntitySet<ValueId>,
}

pub(crate) fn schedule(func: &mut Func, flow: &Flow, target: &dyn Target) {
    let (uses, deferred) = (func.value_map(), EntitySet::with_capacity(func.values.len()));
    let (arrivals, memories, checking_loads) = (func.block_map(), func.block_map(), EntitySet::new());
    let mut scheduler = Scheduler { func, flow, target, uses, deferred, arrivals, memories, checking_loads };
    scheduler.follow_memory();
    scheduler.count_uses_at_edges();
    for &block in flow.order.iter().rev() {
        scheduler.choose_blocks(block);
    }
    let mut spare = Vec::new();
    for &block in &flow.order {
        spare = scheduler.reorder(block, spare);
    }
}

fn is_movable(value: &Value) -> bool {
    let info = value.op.info();
    let is_anchored =
        matches!(value.op, Op::Phi | Op::Arg | Op::GetClosurePtr | Op::Select0 | Op::Select1 | Op::SelectN);
    let is_scalar = !matches!(value.ty, Ty::Mem | Ty::Void | Ty::Tuple);
    is_scalar && !is_anchored && (is_load(value) || !info.takes_memory && !info.may_fault)
}

fn is_load(value: &Value) -> bool {
    let info = value.op.info();
    info.takes_memory && info.may_fault && RegClass::of(value.ty).is_some()
}

impl Scheduler<'_> {
    fn follow_memory(&mut self) {
        let mut exits: SecondaryMap<BlockId, Option<ValueId>> = self.func.block_map();
        let mut unmerged_checks: SmallVec<[ValueId; 8]> = SmallVec::new();
        for &block in &self.flow.order {
            let is_earlier = |pred: &BlockId| self.flow.dom.rank(*pred) < self.flow.dom.rank(block);
            let mut inherited =
                self.func[block].preds.iter().map(|edge| edge.block).filter(is_earlier).map(|pred| exits[pred]);
            let mut memory = inherited.next().flatten().filter(|&first| inherited.all(|other| other == Some(first)));
            self.memories[block] = memory;
            unmerged_checks.clear();
            for &id in &self.func[block].values {
                let value = &self.func[id];
                if value.ty == Ty::Mem {
                    memory = Some(id);
                    unmerged_checks.clear();
                    if value.op == Op::Phi {
                        self.memories[block] = memory;
                    }
                } else if value.op == Op::NilCheck && !unmerged_checks.spilled() {
                    unmerged_checks.push(value.args[0]);
                } else if let Some(at) = unmerged_checks.iter().position(|checked| value.args.contains(checked)) {
                    unmerged_checks.swap_remove(at);
                    self.checking_loads.extend(is_load(value).then_some(id));
                }
            }
            exits[block] = memory;
        }
    }

    fn count_uses_at_edges(&mut self) {
        for &id in &self.flow.order {
            let block = &self.func[id];
            for &control in &block.controls {
                self.uses[control].add(id, &self.flow.dom);
            }
            for phi in block.values.iter().map(|&value| &self.func[value]).take_while(|value| value.op == Op::Phi) {
                for (&arg, edge) in phi.args.iter().zip(&block.preds) {
                    self.uses[arg].add(edge.block, &self.flow.dom);
                }
            }
        }
    }

    /// All uses of the block's values have their final blocks by now.
    fn choose_blocks(&mut self, block: BlockId) {
        for index in (0..self.func[block].values.len()).rev() {
            let id = self.func[block].values[index];
            if self.func[id].op == Op::Phi {
                break;
            }
            let is_wide = || self.func[id].op.info().on_vectors && self.func.is_wide(&self.func[id]);
            let home = if is_movable(&self.func[id]) && !is_wide() { self.choose_block(id, block) } else { block };
            if home != block {
                self.func[id].block = home;
                self.arrivals[home].push(id);
            }
            for &arg in self.func[id].args.iter().filter(|&&arg| self.func[arg].ty != Ty::Mem) {
                self.uses[arg].add(home, &self.flow.dom);
            }
        }
    }

    fn choose_block(&mut self, id: ValueId, block: BlockId) -> BlockId {
        let is_flags = self.func[id].ty == Ty::Flags;
        let frees_registers = is_flags || self.held_registers(id) <= 1;
        let gets_colder = |to| self.flow.is_cold(to) && !self.flow.is_cold(block);
        let memory = is_load(&self.func[id]).then(|| self.func[id].last_arg());
        let reads_the_same = |to| memory.is_none() || self.memories[to] == memory;
        // Some processors are slow to mix scalar float instructions with wide ones.
        let is_wide = |to: BlockId| self.func[to].values.first().is_some_and(|&it| self.func[it].op == Op::WideBegin);
        let suits = |&to: &BlockId| {
            self.flow.runs_no_more(to, block)
                && !is_wide(to)
                && reads_the_same(to)
                && (frees_registers || gets_colder(to))
        };
        let home = match self.uses[id].users {
            Users::Below(to) if is_flags => to,
            Users::Below(to) if !self.checking_loads.contains(id) => {
                dominators(&self.flow.dom, to).take_while(|&to| to != block).find(suits).unwrap_or(block)
            }
            _ => block,
        };
        if (frees_registers && memory.is_none()) || home != block {
            self.deferred.insert(id);
        }
        home
    }

    /// How many registers must be kept in order to compute a value later.
    fn held_registers(&self, id: ValueId) -> usize {
        let held = |&arg: &ValueId| match self.func[arg].ty {
            Ty::Flags if self.func[arg].op == Op::Select1 || self.func[arg].op.info().takes_memory => 2,
            Ty::Mem => 0,
            Ty::Flags => self.held_registers(arg),
            _ => usize::from(!self.func[arg].op.info().rematerialisable),
        };
        self.func[id].args.iter().map(held).sum()
    }

    /// Builds the block's list in `values`, and returns the old one for reuse.
    fn reorder(&mut self, block: BlockId, mut values: Vec<ValueId>) -> Vec<ValueId> {
        values.clear();
        let old = std::mem::take(&mut self.func[block].values);
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        let mut waiting = SmallVec::<[ValueId; 32]>::new();
        values.reserve(old.len() + arrivals.len());
        let mut memory_is_unchanged = true;
        for &id in &old {
            if self.func[id].block != block {
                continue;
            }
            if self.func[id].op == Op::Phi {
                values.push(id);
            } else if self.deferred.contains(id) {
                waiting.push(id);
            } else {
                if self.func[id].ty == Ty::Mem && std::mem::take(&mut memory_is_unchanged) {
                    for &load in arrivals.iter().rev() {
                        if is_load(&self.func[load]) && self.deferred.remove(load) {
                            self.place(load, block, &mut values);
                        }
                    }
                }
                self.place(id, block, &mut values);
            }
        }
        waiting.extend(arrivals.into_iter().rev());
        for id in waiting {
            if self.deferred.remove(id) {
                self.place(id, block, &mut values);
            }
        }
        self.func[block].values = values;
        old
    }

    /// Appends a value after those of its arguments that were waiting.
    fn place(&mut self, root: ValueId, block: BlockId, values: &mut Vec<ValueId>) {
        if !self.func[root].args.iter().any(|&arg| self.deferred.contains(arg)) {
            self.consume_arguments(root, block);
            return values.push(root);
        }
        let mut stack: SmallVec<[(ValueId, usize); 8]> = smallvec![(root, 0)];
        while let Some((id, index)) = stack.pop() {
            let Some(&arg) = self.func[id].args.get(index) else {
                self.consume_arguments(id, block);
                values.push(id);
                continue;
            };
            stack.push((id, index + 1));
            if self.deferred.remove(arg) {
                stack.push((arg, 0));
            }
        }
    }

    /// Puts first the argument that dies there, since the result may have to overwrite it.
    fn consume_arguments(&mut self, id: ValueId, block: BlockId) {
        for &arg in self.func[id].args.iter().filter(|&&arg| self.func[arg].ty != Ty::Mem) {
            self.uses[arg].count -= 1;
        }
        let (op, [_, _, ..]) = (self.func[id].op, &self.func[id].args[..]) else { return };
        let Some(commuted) = op.info().commutative.then_some(op).or_else(|| self.target.commuted(op)) else { return };
        let worth_overwriting = |arg: ValueId| {
            let value = &self.func[arg];
            let dies = self.uses[arg].count == 0 && self.flow.loops.of(value.block) == self.flow.loops.of(block);
            // Overwriting a phi may leave its next input in its register.
            let is_carried = value.op == Op::Phi && self.flow.loops.is_header(value.block);
            let comes_back = is_carried && value.args.contains(&id);
            (comes_back, dies || value.op.info().rematerialisable, dies && is_carried)
        };
        let (first, second) = (self.func[id].args[0], self.func[id].args[1]);
        let is_base = |arg: ValueId| matches!(self.func[arg].op, Op::SP | Op::SB);
        if worth_overwriting(second) > worth_overwriting(first) && !is_base(first) && !is_base(second) {
            self.func[id].args.swap(0, 1);
            self.func[id].op = commuted;
        }
    }
}

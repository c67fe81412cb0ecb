//! Works out, for a function that has just been built, which value each variable has on each line.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Binding, Quantity, VariableId, Witness};
use crate::{BlockId, Func, Op, Part, ValueId, Var};

#[derive(Clone, Copy)]
struct Assignment {
    var: Var,
    block: BlockId,
    /// The values of the block from this one on were made after it.
    before: ValueId,
    value: ValueId,
}

/// Where the code comes to a line: just before this value of a block.
#[derive(Clone, Copy)]
struct Arrival {
    line: u32,
    block: BlockId,
    before: ValueId,
}

#[derive(Default)]
pub(crate) struct History {
    quantities: FxHashMap<ValueId, Quantity>,
    followed: Vec<(VariableId, Part, Var)>,
    assignments: Vec<Assignment>,
    loop_heads: Vec<BlockId>,
}

impl History {
    pub fn bind(
        &mut self,
        func: &mut Func,
        variable: VariableId,
        part: Option<Part>,
        lines: Range<u32>,
        value: ValueId,
    ) {
        let quantity = *self.quantities.entry(value).or_insert_with(|| func.debug.add_quantity(Witness::Value(value)));
        func.debug.bindings.push(Binding { variable, part, lines, quantity });
    }

    pub fn follow(&mut self, variable: VariableId, part: Part, var: Var) {
        self.followed.push((variable, part, var));
    }

    pub fn assign(&mut self, func: &Func, block: BlockId, var: Var, value: ValueId) {
        self.assignments.push(Assignment { var, block, before: func.values.next_key(), value });
    }

    pub fn add_loop_head(&mut self, block: BlockId) {
        self.loop_heads.push(block);
    }

    /// `phis` are all that were made for variables. No more are, so a variable is unknown from a join after which
    /// nothing reads it.
    pub fn finish(mut self, func: &mut Func, mut phis: Vec<(ValueId, Var)>) {
        if self.followed.is_empty() {
            return;
        }
        let order = func.reverse_postorder();
        let arrivals = self.arrivals(func, &order);
        let mut assignments = std::mem::take(&mut self.assignments);
        assignments.sort_by_key(|it| (it.var.index(), it.block));
        phis.sort_by_key(|(_, var)| var.index());
        let [mut entries, mut exits]: [SecondaryMap<BlockId, Option<ValueId>>; 2] = Default::default();
        let mut changes = Vec::new();
        for (variable, part, var) in std::mem::take(&mut self.followed) {
            let own = run_of(&assignments, var.index(), |it| it.var.index());
            let latest = |block: BlockId, before: ValueId| {
                let end = own.partition_point(|it| (it.block, it.before) <= (block, before));
                own[..end].last().filter(|it| it.block == block).map(|it| it.value)
            };
            for known in [&mut entries, &mut exits] {
                known.clear();
                known.resize(func.blocks.len());
            }
            for &(phi, _) in run_of(&phis, var.index(), |it| it.1.index()) {
                entries[func[phi].block] = Some(func.resolve_and_shorten(phi));
            }
            for &block in &order {
                let mut incoming = func[block].preds.iter().map(|edge| exits[edge.block]);
                let first = incoming.next().flatten();
                entries[block] = entries[block].or_else(|| first.filter(|_| incoming.all(|other| other == first)));
                let assigned = latest(block, func.values.next_key()).map(|value| func.resolve_and_shorten(value));
                exits[block] = assigned.or(entries[block]);
            }
            let declared = func.debug.variables[variable];
            let scope = declared.line..=declared.last_line.unwrap_or(u32::MAX);
            let value = |it: &Arrival| latest(it.block, it.before).or(entries[it.block]);
            let agreed = |all: &[Arrival]| {
                (all[0].line, value(&all[0]).filter(|&first| all.iter().all(|it| value(it) == Some(first))))
            };
            let lines = arrivals.chunk_by(|a, b| a.line == b.line).filter(|all| scope.contains(&all[0].line));
            changes.clear();
            changes.extend(lines.map(agreed));
            changes.dedup_by_key(|change| change.1);
            for (index, &(line, value)) in changes.iter().enumerate() {
                let end = changes.get(index + 1).map_or(u32::MAX, |next| next.0);
                value.into_iter().for_each(|value| self.bind(func, variable, Some(part), line..end, value));
            }
        }
    }

    /// The first for each line that has code, rising. The line of a loop is come to on each turn too: for that, those
    /// from its head on.
    fn arrivals(&mut self, func: &Func, order: &[BlockId]) -> Vec<Arrival> {
        let mut arrivals: Vec<Arrival> = Vec::with_capacity(3 * order.len());
        for &block in order {
            let is_code =
                |&&id: &&ValueId| !matches!(func[id].op, Op::Phi | Op::Copy | Op::InitMem | Op::Arg | Op::Capture);
            let values = func[block].values.iter().filter(is_code).map(|&id| (func[id].loc.line, id));
            for (line, before) in values.chain([(func[block].loc.line, func.values.next_key())]) {
                if arrivals.last().is_none_or(|last| (last.line, last.block) != (line, block)) {
                    arrivals.push(Arrival { line, block, before });
                }
            }
        }
        self.loop_heads.sort_unstable();
        arrivals.sort_by_key(|it| it.line);
        let counted = arrivals.chunk_by(|a, b| a.line == b.line).flat_map(|all| {
            let head = all.iter().position(|it| self.loop_heads.binary_search(&it.block).is_ok());
            head.map_or(&all[..1], |head| &all[head..])
        });
        counted.copied().collect()
    }
}

fn run_of<T>(sorted: &[T], wanted: usize, key: impl Fn(&T) -> usize) -> &[T] {
    &sorted[sorted.partition_point(|it| key(it) < wanted)..sorted.partition_point(|it| key(it) <= wanted)]
}

//! Applies sets of rules in one sweep over the blocks.
//!
//! Blocks are visited in reverse postorder and values in running order, so a value's arguments are finished before a
//! rule looks at it. What a rule makes goes just before the value that it rewrote, and is finished first in turn.

use cranelift_entity::EntitySet;
use ingot_ssa::{Aux, BlockId, BlockKind, Func, Op, Ty, ValueId};

use crate::matchers::fold::fold;
use crate::rewriter::{Rewriter, Usage};
use crate::{Origin, Phase, RuleSet};

/// More rewrites than this from one value mean that some rules undo each other.
const MAX_STEPS: u32 = 10_000;
/// Each sweep follows constants through one more dead loop, and a large function could have a long chain of those.
const MAX_OPTIONAL_SWEEPS: u32 = 3;

struct Driver<'a> {
    cx: Rewriter<'a>,
    sets: &'a [&'a RuleSet],
    fired: &'a mut dyn FnMut(Origin),
    steps: u32,
    /// The values being rewritten, the innermost last.
    stack: Vec<ValueId>,
    /// The finished values of the current block.
    finished: Vec<ValueId>,
    removed_an_edge: bool,
}

pub fn rewrite(func: &mut Func, phase: Phase, sets: &[&RuleSet], fired: &mut dyn FnMut(Origin)) {
    let cx = Rewriter::new(func, phase);
    let [stack, finished] = [16, 64].map(Vec::with_capacity);
    let mut driver = Driver { cx, sets, fired, steps: 0, stack, finished, removed_an_edge: false };
    let mut sweeps = 1;
    while driver.sweep(sweeps < MAX_OPTIONAL_SWEEPS) {
        sweeps += 1;
    }
}

impl Driver<'_> {
    /// Says whether another sweep is needed, or else `may_repeat` and may find more.
    fn sweep(&mut self, may_repeat: bool) -> bool {
        let order = self.cx.func.reverse_postorder();
        if order.len() != self.cx.func.order.len() {
            self.cx.func.remove_unreachable();
        }
        self.count_uses();
        let mut reached = EntitySet::with_capacity(self.cx.func.blocks.len());
        let mut skipped = EntitySet::new();
        for block in order {
            let preds = &self.cx.func[block].preds;
            if block == self.cx.func.entry() || preds.iter().any(|edge| reached.contains(edge.block)) {
                reached.insert(block);
                self.block(block);
            } else if preds.is_empty() {
                (0..self.cx.func[block].succs.len()).rev().for_each(|index| self.remove_edge(block, index));
            } else {
                // It is in a loop that nothing enters any more, or that is entered further on.
                skipped.insert(block);
            }
        }
        self.drop_removed_values();
        let has_made_copies = std::mem::take(&mut self.cx.has_made_copies);
        if !std::mem::take(&mut self.removed_an_edge) {
            if has_made_copies {
                self.resolve_early_uses();
            }
            return false;
        }
        self.cx.func.remove_copies();
        self.cx.func.remove_unreachable();
        let missed_a_block = self.cx.func.order.iter().any(|&block| skipped.contains(block));
        let again = self.cx.func.remove_trivial_phis() && may_repeat || missed_a_block;
        if !again {
            // Some values were used only by the blocks that are gone.
            self.count_uses();
            self.drop_removed_values();
        }
        again
    }

    /// Counts uses afresh, and removes the values that have none.
    fn count_uses(&mut self) {
        let cx = &mut self.cx;
        cx.usage.clear();
        cx.usage.reserve(cx.func.values.len() * 3 / 2);
        cx.usage.resize(cx.func.values.len(), Usage::default());
        if !count_direct_uses(cx.func, &mut cx.usage, &mut self.stack) {
            cx.func.remove_copies();
            cx.usage.fill(Usage::default());
            self.stack.clear();
            count_direct_uses(cx.func, &mut cx.usage, &mut self.stack);
        }
        self.stack.retain(|&value| cx.is_removable(value));
        for value in self.stack.drain(..) {
            cx.remove(value);
        }
        if cx.phase == Phase::Divisible {
            cx.find_quotients();
        }
    }

    fn drop_removed_values(&mut self) {
        let func = &mut *self.cx.func;
        if std::mem::take(&mut self.cx.has_removed) {
            for &block in &func.order {
                func.blocks[block].values.retain(|&value| func.values[value].op != Op::Invalid);
            }
        }
    }

    /// Leaves no use of a copy after a sweep that has seen every block. A value that was replaced is in no block, and
    /// each use but those of phis and branches was resolved when its turn came.
    fn resolve_early_uses(&mut self) {
        let func = &mut *self.cx.func;
        for position in 0..func.order.len() {
            let block = func.order[position];
            for index in 0..func[block].controls.len() {
                func[block].controls[index] = func.resolve_and_shorten(func[block].controls[index]);
            }
            let phis = func[block].values.iter().take_while(|&&value| func[value].op == Op::Phi).count();
            for at in 0..phis {
                let phi = func[block].values[at];
                for index in 0..func[phi].args.len() {
                    func[phi].args[index] = func.resolve_and_shorten(func[phi].args[index]);
                }
            }
        }
        debug_assert!(
            func.live_values().all(|id| func[id].args.iter().chain([&id]).all(|&it| func[it].op != Op::Copy))
        );
    }

    fn block(&mut self, block: BlockId) {
        self.cx.block = block;
        self.cx.epoch += 1;
        let mut values = std::mem::take(&mut self.cx.func[block].values);
        for value in values.drain(..) {
            self.steps = 0;
            self.stack.push(value);
            self.finish_stack();
        }
        self.steps = 0;
        while let Some(origin) = self.apply_to_block(block) {
            self.note(origin);
            self.finish_stack();
        }
        values.append(&mut self.finished);
        self.cx.func[block].values = values;
        self.fold_branch(block);
    }

    fn apply_to_block(&mut self, block: BlockId) -> Option<Origin> {
        self.cx.loc = self.cx.func[block].loc;
        self.cx.merged_load.set(None);
        self.sets.iter().find_map(|set| (set.block)(&mut self.cx, block).map(|rule| set.origins[rule as usize]))
    }

    fn finish_stack(&mut self) {
        while let Some(&value) = self.stack.last() {
            let cx = &mut self.cx;
            match cx.op(value) {
                Op::Invalid | Op::Copy => {}
                Op::Passed => cx.remove(value),
                Op::Phi => match sole_input(cx.func, value) {
                    Some(input) => cx.replace(value, input),
                    None => self.finished.push(value),
                },
                _ if self.apply(value) => continue,
                _ => {
                    self.cx.usage_mut(value).epoch = self.cx.epoch;
                    self.cx.epoch += u32::from(matches!(self.cx.ty(value), Ty::Mem | Ty::Void));
                    self.finished.push(value);
                }
            }
            self.stack.pop();
        }
    }

    fn apply(&mut self, value: ValueId) -> bool {
        let cx = &mut self.cx;
        if cx.has_made_copies && cx.func[value].args.iter().any(|&arg| cx.op(arg) == Op::Copy) {
            (0..cx.func[value].args.len()).for_each(|index| cx.func[value].args[index] = cx.arg(value, index));
        }
        let all_constant = cx.func[value].args.iter().all(|&arg| constant_op(cx.ty(arg)) == Some(cx.op(arg)));
        cx.loc = cx.func[value].loc;
        if cx.op(value).info().on_vectors {
            cx.vector_ty = if cx.func.is_wide(&cx.func[value]) { Ty::V256 } else { Ty::V128 };
        }
        if all_constant && fold_constants(cx, value).is_some() {
            return true;
        }
        let origin = self.sets.iter().find_map(|set| (set.value)(cx, value).map(|rule| set.origins[rule as usize]));
        origin.map(|origin| self.note(origin)).is_some()
    }

    fn note(&mut self, origin: Origin) {
        (self.fired)(origin);
        self.steps += 1;
        let (Origin { file, line }, func) = (origin, self.cx.func.sym);
        assert!(self.steps < MAX_STEPS, "the rules loop in {}, through {file}:{line}", *func);
        self.stack.extend(self.cx.made.drain(..).rev());
    }

    /// Leaves only the successor that is taken, if that is known.
    fn fold_branch(&mut self, block: BlockId) {
        let func = &mut *self.cx.func;
        let taken = match func[block].kind {
            BlockKind::First => Some(0),
            BlockKind::JumpTable => func[func.resolve(func[block].controls[0])].as_const(),
            _ => None,
        };
        let Some(taken) =
            taken.and_then(|taken| usize::try_from(taken).ok()).filter(|&taken| taken < func[block].succs.len())
        else {
            return;
        };
        for index in (0..func[block].succs.len()).rev().filter(|&index| index != taken) {
            self.remove_edge(block, index);
        }
        self.cx.rewrite_block(block, BlockKind::Plain, 0, &[], false);
        self.cx.func[block].likely = Default::default();
    }

    fn remove_edge(&mut self, block: BlockId, index: usize) {
        let func = &mut *self.cx.func;
        let edge = func[block].succs[index];
        // The edit stops at the first value that is neither a phi nor a copy, so removed ones must not hide a phi.
        func.blocks[edge.block].values.retain(|&value| func.values[value].op != Op::Invalid);
        let phis = func[edge.block].values.iter().map(|&value| &func[value]);
        let phis = phis.take_while(|value| matches!(value.op, Op::Phi | Op::Copy)).filter(|value| value.op == Op::Phi);
        let inputs: Vec<ValueId> = phis.map(|phi| phi.args[edge.index as usize]).collect();
        func.remove_edge(block, index);
        self.cx.release(&inputs, false);
        self.removed_an_edge = true;
    }
}

/// Counts uses, and lists the values that have none. Says whether the counts are right, as they are with no copies.
fn count_direct_uses(func: &Func, usage: &mut [Usage], unused: &mut Vec<ValueId>) -> bool {
    let (mut uncounted, mut has_copies) = (0, false);
    for block in func.order.iter().map(|&block| &func[block]) {
        let mut count = |uses: &[ValueId]| {
            uses.iter().for_each(|used| usage[used.as_u32() as usize].uses += 1);
            uncounted += uses.len();
        };
        count(&block.controls);
        for &value in &block.values {
            has_copies |= func[value].op == Op::Copy;
            count(&func[value].args);
        }
    }
    // What is left over are the uses of copies that no block lists.
    for &block in &func.order {
        for &value in &func[block].values {
            match usage[value.as_u32() as usize].uses {
                0 => unused.push(value),
                uses => uncounted -= uses as usize,
            }
        }
    }
    !has_copies && uncounted == 0
}

/// The one value that a phi merges, itself apart.
fn sole_input(func: &Func, phi: ValueId) -> Option<ValueId> {
    let mut inputs = func[phi].args.iter().map(|&arg| func.resolve(arg)).filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

fn constant_op(ty: Ty) -> Option<Op> {
    Some(match ty {
        Ty::Bool => Op::ConstBool,
        Ty::I8 => Op::Const8,
        Ty::I16 => Op::Const16,
        Ty::I32 => Op::Const32,
        Ty::I64 => Op::Const64,
        Ty::F32 => Op::Const32F,
        Ty::F64 => Op::Const64F,
        _ => return None,
    })
}

/// Folds an op whose arguments are all constants. Which NaN an op gives is left to the processor.
fn fold_constants(cx: &mut Rewriter, value: ValueId) -> Option<()> {
    let is_nan = |ty: Ty, bits: i64| ty.is_float() && f64::from_bits(bits as u64).is_nan();
    let (mut operands, ty) = ([0; 3], cx.ty(value));
    for (operand, &arg) in operands.iter_mut().zip(&cx.func[value].args) {
        *operand = Some(cx.aux_int(arg)).filter(|&bits| !is_nan(cx.ty(arg), bits))?;
    }
    let result = fold(cx.op(value), cx.aux_int(value), operands).filter(|&bits| !is_nan(ty, bits))?;
    cx.rewrite(value, constant_op(ty)?, ty, result, Aux::None, &[]);
    Some(())
}

//! Removes what cannot run and what has no effect.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockKind, Func, Op, Ty, Value, ValueId};

use crate::edit::skip_effect;
use crate::{Pass, Step, phis};

pub(crate) const PASS: Pass = Pass {
    step: Step::Deadcode,
    summary: "removes what cannot run and what has no effect",
    description: "A branch on a constant keeps only the side that it takes. Blocks that the entry no longer reaches go, \
        and so do phis of one value, copies, and values and objects that no effect or branch needs.",
    run: simplify,
};

/// A phi that becomes a constant may decide the next branch, and a large function could have a long chain of those.
const MAX_ROUNDS: u32 = 4;

pub fn run(func: &mut Func) {
    simplify(func);
}

/// Says whether it replaced a phi, whose users may now fold.
fn simplify(func: &mut Func) -> bool {
    let mut replaced_phi = false;
    if func.order.len() > 1 {
        fold_branches(func);
        for round in 1.. {
            func.remove_unreachable();
            let replaced = phis::remove_needless(func);
            replaced_phi |= replaced;
            if !(replaced && round < MAX_ROUNDS && fold_branches(func)) {
                break;
            }
        }
    }
    remove_unused_values(func);
    replaced_phi
}

/// Leaves a branch whose way is known with only that edge.
fn fold_branches(func: &mut Func) -> bool {
    let mut changed = false;
    for position in 0..func.order.len() {
        let id = func.order[position];
        let block = &func[id];
        let constant = || func[func.resolve(block.controls[0])].as_const();
        let taken = match block.kind {
            BlockKind::First => Some(0),
            BlockKind::If => constant().map(|condition| usize::from(condition == 0)),
            BlockKind::JumpTable => constant().map(|index| index as usize).filter(|&index| index < block.succs.len()),
            _ => None,
        };
        if let Some(taken) = taken {
            func.keep_only_succ(id, taken);
            changed = true;
        }
    }
    changed
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Use {
    #[default]
    Unused,
    /// It makes an object that nothing has asked for, but memory passes through it.
    InChain,
    Needed,
}

fn makes_object(op: Op) -> bool {
    matches!(op, Op::Alloc | Op::Box | Op::MakeClosure | Op::Scratch)
}

fn has_effect(value: &Value) -> bool {
    matches!(value.ty, Ty::Mem | Ty::Void) && !matches!(value.op, Op::Phi | Op::Copy | Op::Invalid)
}

struct Marker {
    uses: SecondaryMap<ValueId, Use>,
    pending: Vec<ValueId>,
    objects: Vec<ValueId>,
}

impl Marker {
    #[inline]
    fn mark(&mut self, func: &Func, value: ValueId, for_its_result: bool) {
        if self.uses[value] == Use::Needed {
            return;
        }
        let wanted = if !for_its_result && makes_object(func[value].op) { Use::InChain } else { Use::Needed };
        if self.uses[value] < wanted {
            self.uses[value] = wanted;
            self.pending.push(value);
            if wanted == Use::InChain {
                self.objects.push(value);
            }
        }
    }

    /// A promise keeps nothing alive. It is cut down to the values that are needed anyway.
    fn keep_promise(&mut self, func: &mut Func, promise: ValueId) {
        let [len, cap] = [0, 1].map(|index| func.arg(promise, index));
        let is_needed = |value: ValueId| self.uses[value] == Use::Needed && func[value].as_const().is_none();
        let args = match (is_needed(len), is_needed(cap)) {
            (true, true) => [len, cap],
            (true, false) => [len, len],
            (false, true) => [cap, cap],
            (false, false) => return,
        };
        func[promise].args.copy_from_slice(&args);
        self.uses[promise] = Use::Needed;
    }

    fn mark_arguments(&mut self, func: &mut Func) {
        while let Some(value) = self.pending.pop() {
            let (count, for_its_result) = (func[value].args.len(), func[value].op == Op::SelectN);
            let first = if self.uses[value] == Use::InChain { count - 1 } else { 0 };
            for index in first..count {
                let mut arg = func[value].args[index];
                // No copy is ever marked.
                if self.uses[arg] == Use::Needed {
                    continue;
                }
                if func[arg].op == Op::Copy {
                    arg = func.resolve_and_shorten(arg);
                    func[value].args[index] = arg;
                }
                self.mark(func, arg, for_its_result);
            }
        }
    }
}

/// Keeps only what an effect or a branch needs, and points each use of a copy at its source.
pub(crate) fn remove_unused_values(func: &mut Func) {
    let mut marker = Marker { uses: func.value_map(), pending: Vec::with_capacity(128), objects: Vec::new() };
    let mut promises = Vec::new();
    for position in 0..func.order.len() {
        let block = func.order[position];
        for index in 0..func[block].controls.len() {
            let control = func.resolve_and_shorten(func[block].controls[index]);
            func[block].controls[index] = control;
            marker.mark(func, control, false);
        }
        for &value in func[block].values.iter().filter(|&&value| has_effect(&func[value])) {
            if func[value].op == Op::AssumeLength { promises.push(value) } else { marker.mark(func, value, false) }
        }
        marker.mark_arguments(func);
    }
    promises.into_iter().for_each(|promise| marker.keep_promise(func, promise));
    let Marker { uses, mut objects, .. } = marker;
    for &block in &func.order {
        func.blocks[block].values.retain(|&value| uses[value] != Use::Unused);
    }
    objects.retain(|&object| uses[object] == Use::InChain);
    if !objects.is_empty() {
        objects.into_iter().for_each(|object| skip_effect(func, object));
        func.remove_copies();
    }
}

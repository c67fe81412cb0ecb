//! Removes what cannot run and what has no effect.

use ingot_ssa::{BlockKind, Func, Op, Ty, Value, ValueId};

use crate::Pass;

pub(crate) const PASS: Pass = Pass {
    name: "deadcode",
    summary: "removes what cannot run and what has no effect",
    description: "A branch on a constant keeps only the side that it takes. Blocks that the entry no longer reaches go, \
        and so do phis of one value, copies, and values and objects that no effect or branch needs.",
    run: |func| {
        run(func);
        false
    },
};

pub fn run(func: &mut Func) {
    if func.order.len() > 1 {
        fold_branches(func);
        func.remove_unreachable();
        func.remove_trivial_phis();
    }
    remove_unused_values(func);
}

/// Leaves a branch whose way is known with only that edge.
pub(crate) fn fold_branches(func: &mut Func) -> bool {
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

fn has_effect(value: &Value) -> bool {
    matches!(value.ty, Ty::Mem | Ty::Void) && !matches!(value.op, Op::Phi | Op::Copy | Op::Invalid)
}

/// Keeps only what an effect or a branch needs, and points each use of a copy at its source.
pub(crate) fn remove_unused_values(func: &mut Func) {
    let mut live = vec![false; func.values.len()];
    let mut pending: Vec<ValueId> = Vec::new();
    let mut need = |value: ValueId, pending: &mut Vec<ValueId>| {
        if !std::mem::replace(&mut live[value.as_u32() as usize], true) {
            pending.push(value);
        }
    };
    for position in 0..func.order.len() {
        let block = func.order[position];
        for index in 0..func[block].controls.len() {
            let control = func.resolve_and_shorten(func[block].controls[index]);
            func[block].controls[index] = control;
            need(control, &mut pending);
        }
        for &value in func[block].values.iter().filter(|&&value| has_effect(&func[value])) {
            need(value, &mut pending);
        }
        while let Some(value) = pending.pop() {
            for index in 0..func[value].args.len() {
                let mut arg = func[value].args[index];
                if func[arg].op == Op::Copy {
                    arg = func.resolve_and_shorten(arg);
                    func[value].args[index] = arg;
                }
                need(arg, &mut pending);
            }
        }
    }
    for &block in &func.order {
        func.blocks[block].values.retain(|value| live[value.as_u32() as usize]);
    }
}

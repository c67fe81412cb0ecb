//! Moves out of a loop the arithmetic that is the same on every iteration.

use ingot_ssa::{Args, Func, Op, Ty, Value, ValueId};

use super::{Loop, Loops};
use crate::select::may_speculate;
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Hoist,
    summary: "hoists loop-invariant arithmetic",
    description: "In an innermost loop with no calls, arithmetic that runs on every iteration with the same operands \
        moves before the loop.",
    run,
};

/// Each hoisted value holds a register for the whole loop.
const MAX_HOISTED: usize = 6;

fn run(func: &mut Func) -> bool {
    let Some(loops) = Loops::find(func) else { return false };
    for body in &loops.innermost {
        let chosen = invariants(func, &loops, body);
        if !chosen.is_empty() && !body.has_call(func) {
            hoist(func, body, &chosen);
        }
    }
    false
}

fn invariants(func: &Func, loops: &Loops, body: &Loop) -> Args {
    let mut chosen = Args::new();
    for &id in loops.spine(func, body).flat_map(|block| &func[block].values) {
        let is_invariant = |arg: &ValueId| !loops.is_inside(body, func[*arg].block) || chosen.contains(arg);
        if chosen.len() < MAX_HOISTED && func[id].args.iter().all(is_invariant) && is_worth_a_register(&func[id]) {
            chosen.push(id);
        }
    }
    chosen
}

fn is_worth_a_register(value: &Value) -> bool {
    use Op::*;
    let is_free = matches!(value.op, Trunc16to8 | Trunc32to8 | Trunc64to8 | Trunc32to16 | Trunc64to16 | Trunc64to32);
    let is_float_arithmetic = matches!(value.op, Add64F | Sub64F | Mul64F | Div64F | Cvt64to64F);
    // A truth value is better left as flags next to its branch.
    !value.args.is_empty() && !is_free && value.ty != Ty::Bool && (may_speculate(value) || is_float_arithmetic)
}

fn hoist(func: &mut Func, body: &Loop, chosen: &[ValueId]) {
    let before = body.preheader(func);
    for &block in &body.blocks {
        func[block].values.retain(|value| !chosen.contains(value));
    }
    for &value in chosen {
        func[value].block = before;
        func[before].values.push(value);
    }
}

//! Two branches that test the ends of an interval become one.

use ingot_ssa::{BlockId, BlockKind, Editor, Func, Likely, Op, Ty, ValueId};

use crate::edit::{is_constant, phis};
use crate::relation::{Comparison, Relation};
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Intervals,
    summary: "tests an interval with one branch",
    description: "Branches on low <= x and on x <= high, both constants, that fail to the same place become one \
        unsigned comparison of x-low with high-low.",
    run,
};

/// What a branch says of a value on one of its edges.
#[derive(Clone, Copy)]
struct Bound {
    value: ValueId,
    signed: bool,
    is_upper: bool,
    /// Included.
    limit: i128,
}

fn run(func: &mut Func) -> bool {
    let mut changed = false;
    for position in 0..func.order.len() {
        let block = func.order[position];
        changed |= merge_with_predecessor(func, block).is_some();
    }
    changed
}

fn bound_on_edge(func: &Func, block: BlockId, succ_index: usize) -> Option<Bound> {
    let test = &func[*func[block].controls.first().filter(|_| func[block].kind == BlockKind::If)?];
    let comparison = Comparison::of(test.op)?;
    let (x, y) = (test.args[0], test.args[1]);
    let (Comparison { relation, signed }, x, y) =
        if succ_index == 0 { (comparison, x, y) } else { (comparison.opposite(), y, x) };
    let gap = match relation {
        Relation::Less => 1,
        Relation::LessOrEqual => 0,
        Relation::Equal | Relation::NotEqual => return None,
    };
    let number = |value: ValueId| {
        let constant = i128::from(func[value].as_const()?);
        Some(if signed { constant } else { constant.rem_euclid(1 << (8 * func[value].ty.size())) })
    };
    match number(y) {
        Some(limit) => Some(Bound { value: x, signed, is_upper: true, limit: limit - gap }),
        None => Some(Bound { value: y, signed, is_upper: false, limit: number(x)? + gap }),
    }
}

fn merge_with_predecessor(func: &mut Func, second: BlockId) -> Option<()> {
    let [entry] = func[second].preds[..] else { return None };
    let first = bound_on_edge(func, entry.block, entry.index as usize)?;
    let outside = func[entry.block].succs[1 - entry.index as usize];
    let failing = func[second].succs.iter().position(|edge| edge.block == outside.block).filter(|&index| index < 2)?;
    let other = bound_on_edge(func, second, 1 - failing)?;
    let (low, high) = if first.is_upper { (other.limit, first.limit) } else { (first.limit, other.limit) };
    let is_interval = (first.value, first.signed, first.is_upper) == (other.value, other.signed, !other.is_upper);
    let only_tests = |&value: &ValueId| value == func[second].controls[0] || is_constant(&func[value]);
    let arrival = func[second].succs[failing].index as usize;
    let agrees = |phi: ValueId| func[phi].args[arrival] == func[phi].args[outside.index as usize];
    (is_interval && low <= high && func[second].values.iter().all(only_tests) && phis(func, outside.block).all(agrees))
        .then_some(())?;

    let (ty, loc) = (func[first.value].ty, func[second].loc);
    let (add, at_most) = match ty {
        Ty::I8 => (Op::Add8, Op::Leq8U),
        Ty::I16 => (Op::Add16, Op::Leq16U),
        Ty::I32 => (Op::Add32, Op::Leq32U),
        _ => (Op::Add64, Op::Leq64U),
    };
    let mut at = Editor::new(func, second, loc);
    let (shift, width) = (at.constant(ty, -low as i64), at.constant(ty, (high - low) as i64));
    let distance = at.op(add, ty, &[first.value, shift]);
    func[second].controls[0] = at.op(at_most, Ty::Bool, &[distance, width]);
    if failing == 0 {
        func.swap_succs(second);
    }
    func[second].likely = both(func[entry.block].likely.chance(entry.index as usize), func[second].likely.chance(0));
    func.keep_only_succ(entry.block, entry.index as usize);
    Some(())
}

/// The weights of a branch that goes its first way if two tests in a row would have passed.
fn both(first: Option<f32>, second: Option<f32>) -> Likely {
    const RUNS: f32 = 1e6;
    let Some((first, second)) = first.zip(second) else { return Likely::Unknown };
    Likely::Weights([first * second, 1.0 - first * second].map(|chance| (chance * RUNS).round() as u32))
}

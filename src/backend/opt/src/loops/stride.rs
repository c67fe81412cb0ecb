//! Puts before a tiny counting loop one that does several of its iterations for each test. The original does the rest.

use ingot_ssa::{Args, BlockId, BlockKind, Editor, Func, Op, Ty, Value, ValueId};
use rustc_hash::FxHashMap;

use super::{Loop, Loops};
use crate::edit::phis;
use crate::{Estimate, Pass, Step, deadcode};

pub(crate) const PASS: Pass = Pass {
    step: Step::Stride,
    summary: "unrolls tiny loops four times",
    description: "A loop of a few instructions and no branch, which counts up by one to a limit, spends much of its \
        time on counting. Four copies of its body run with one test while at least four iterations are left.",
    run,
};

/// A power of two.
const STRIDE: i64 = 4;
/// With the counter's step and its test.
const MAX_SIZE: usize = 7;
/// A loop that is known to be shorter is left alone.
const MIN_TRIPS: i64 = 16;

/// `for counter < limit { ...; counter++ }`.
#[derive(Clone, Copy)]
struct Count {
    counter: ValueId,
    limit: ValueId,
}

fn run(func: &mut Func) -> bool {
    let may_count = |&block: &BlockId| {
        let returns = || func[func[block].succ(0)].succs.first().is_some_and(|edge| edge.block == block);
        func[block].kind == BlockKind::If && returns()
    };
    let Some(loops) = func.order.iter().any(may_count).then(|| Loops::find(func)).flatten() else { return false };
    let estimate = Estimate::new(func, &loops.dom, &loops.nest);
    let is_busy = |header| !estimate.is_cold(header) && estimate.turns(header) > STRIDE as f32;
    let warm = loops.innermost.iter().filter(|body| is_busy(body.header()));
    let plans: Vec<(&Loop, Count)> = warm.filter_map(|body| Some((body, count(func, &loops, body)?))).collect();
    for &(body, count) in &plans {
        add_striding_loop(func, body, count);
    }
    if !plans.is_empty() {
        deadcode::run(func);
    }
    !plans.is_empty()
}

fn count(func: &Func, loops: &Loops, body: &Loop) -> Option<Count> {
    let [header, latch] = body.blocks[..] else { return None };
    let test = &func[*func[header].controls.first()?];
    let (Op::Less64, &[counter, limit]) = (test.op, &test.args[..]) else { return None };
    let is_straight = func[header].succ(0) == latch && func[latch].kind == BlockKind::Plain;
    let is_counter = func[counter].op == Op::Phi && func[counter].block == header && is_straight;
    let next = &func[*func[counter].args.get(1 - body.entry).filter(|_| is_counter)?];
    let steps = matches!(next.args[..], [x, y] | [y, x] if x == counter && func[y].as_const() == Some(1));
    let is_long = !loops.is_inside(body, func[limit].block) && func[limit].as_const().is_none_or(|it| it >= MIN_TRIPS);
    let is_tiny = body.size_of_copy(func).is_some_and(|size| size <= MAX_SIZE) && !body.has_call(func);
    (next.op == Op::Add64 && steps && is_long && is_tiny).then_some(Count { counter, limit })
}

fn add_striding_loop(func: &mut Func, body: &Loop, Count { counter, limit }: Count) {
    let (header, before) = (body.header(), body.preheader(func));
    let (loc, start) = (func[header].loc, func[counter].args[body.entry]);
    let end = end_of_strides(&mut Editor::new(func, before, loc), start, limit);

    let (head, copies) = (func.split_edge(before, 0), func.add_block(loc));
    func.add_edge(head, copies);
    func.add_edge(copies, head);
    let variables: Args = phis(func, header).collect();
    let mut twins = FxHashMap::default();
    for &phi in &variables {
        let twin = func.append(head, func[phi].loc, Op::Phi, func[phi].ty, &[func[phi].args[body.entry]]);
        func[phi].args[body.entry] = twin;
        twins.insert(phi, twin);
    }
    let test = func.append(head, loc, Op::Less64, Ty::Bool, &[twins[&counter], end]);
    func[head].set_exit(BlockKind::If, &[test]);
    func.swap_succs(head);
    func[head].likely = func[header].likely;

    for _ in 0..STRIDE {
        copy_iteration(func, body, copies, &mut twins);
    }
    for phi in variables {
        let twin = func[phi].args[body.entry];
        func[twin].args.push(twins[&phi]);
    }
}

/// Where the counter stands when too few iterations are left for another stride.
fn end_of_strides(at: &mut Editor, start: ValueId, limit: ValueId) -> ValueId {
    let mask = at.constant(Ty::I64, -STRIDE);
    if at.func[start].as_const() == Some(0) {
        return at.op(Op::And64, Ty::I64, &[limit, mask]);
    }
    let trips = at.op(Op::Sub64, Ty::I64, &[limit, start]);
    let covered = at.op(Op::And64, Ty::I64, &[trips, mask]);
    let (end, runs) = (at.op(Op::Add64, Ty::I64, &[start, covered]), at.op(Op::Less64, Ty::Bool, &[start, limit]));
    at.op(Op::CondSelect, Ty::I64, &[end, start, runs])
}

/// `twins` has the values of the header's phis before the iteration, and is left with those after it.
fn copy_iteration(func: &mut Func, body: &Loop, to: BlockId, twins: &mut FxHashMap<ValueId, ValueId>) {
    let (variables, rest): (Vec<ValueId>, Vec<ValueId>) = body.values(func).partition(|&id| func[id].op == Op::Phi);
    let twin = |twins: &FxHashMap<_, _>, value: ValueId| twins.get(&value).copied().unwrap_or(value);
    for original in rest {
        let args = func[original].args.iter().map(|&arg| twin(twins, arg)).collect();
        let copy = func.values.push(Value { block: to, args, ..func[original] });
        func[to].values.push(copy);
        twins.insert(original, copy);
    }
    let next: Args = variables.iter().map(|&phi| twin(twins, func[phi].args[1 - body.entry])).collect();
    twins.extend(variables.into_iter().zip(next));
}

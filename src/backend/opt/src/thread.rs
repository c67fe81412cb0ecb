//! Jump threading: a path that decides a branch ahead of it goes straight to the side that it decides on.
//!
//! Inlining leaves this shape wherever a callee returns a flag or an error that its caller tests at once.

use ingot_ssa::{BlockId, BlockKind, DomTree, Edge, Func, Op, Ty, ValueId};

use crate::duplicate::Duplicator;
use crate::edit::is_constant;
use crate::nilcheck::{is_never_nil, nil_test};
use crate::relation::Comparison;
use crate::{Pass, Step, deadcode};

pub(crate) const PASS: Pass = Pass {
    step: Step::Thread,
    summary: "skips branches that the way to them has decided",
    description: "Where a block does little but merge values and branch on one of them, each predecessor that supplies \
        a constant, or a value that it has just tested, jumps to the side that would be taken.",
    run,
};

/// A threaded edge may decide the next branch too.
const MAX_ROUNDS: usize = 4;
/// How many computations are repeated on each threaded edge.
const MAX_COPIED: usize = 3;
/// How far back a test of the same value is sought.
const MAX_LOOKBACK: usize = 3;

fn run(func: &mut Func) -> bool {
    let mut rounds = 0;
    while rounds < MAX_ROUNDS && thread_once(func) {
        deadcode::run(func);
        rounds += 1;
    }
    rounds > 0
}

fn thread_once(func: &mut Func) -> bool {
    let decides = |&block: &BlockId| (0..func[block].preds.len()).any(|pred| outcome(func, block, pred).is_some());
    let mut candidates: Vec<BlockId> =
        func.order.iter().copied().filter(|&block| is_light_branch(func, block)).filter(decides).collect();
    if candidates.is_empty() {
        return false;
    }
    // Threading through the header of a loop would give the loop a second entry.
    let dom = DomTree::new(func);
    candidates.retain(|&block| func[block].preds.iter().all(|edge| dom.rank(edge.block) < dom.rank(block)));
    let mut duplicator = Duplicator::default();
    for &block in &candidates {
        for pred in (0..func[block].preds.len()).rev() {
            if let Some(condition) = outcome(func, block, pred) {
                let detour = duplicator.copy(func, &[block], pred)[0];
                func.keep_only_succ(detour, usize::from(!condition));
            }
        }
    }
    duplicator.repair(func);
    !candidates.is_empty()
}

fn is_light_branch(func: &Func, id: BlockId) -> bool {
    let block = &func[id];
    if block.kind != BlockKind::If || block.preds.len() < 2 {
        return false;
    }
    let rest = block
        .values
        .iter()
        .map(|&value| &func[value])
        .filter(|it| !matches!(it.op, Op::Phi | Op::AssumeLength) && !is_constant(it));
    rest.enumerate().all(|(count, value)| {
        let is_pure = !value.op.info().takes_memory && value.ty != Ty::Tuple;
        count < MAX_COPIED && is_pure && !matches!(value.op, Op::Select0 | Op::Select1)
    })
}

/// The condition of `block` when it is entered from this predecessor, if that is known.
fn outcome(func: &Func, block: BlockId, pred: usize) -> Option<bool> {
    let on_edge = |value: ValueId| match &func[value] {
        phi if phi.op == Op::Phi && phi.block == block => phi.args[pred],
        _ => value,
    };
    let control = func[block].controls[0];
    let test = &func[control];
    if test.block != block || test.op == Op::Phi {
        let condition = on_edge(control);
        let earlier = || earlier_test(func, block, pred, |tested| (tested == condition).then_some(true));
        return func[condition].as_const().map(|constant| constant != 0).or_else(earlier);
    }
    if let Some((pointer, true_if_set)) = nil_test(func, control) {
        let pointer = on_edge(pointer);
        let is_set = match func[pointer].op {
            Op::ConstNil => false,
            _ if is_never_nil(func, pointer) => true,
            _ => earlier_test(func, block, pred, |tested| {
                nil_test(func, tested).filter(|it| it.0 == pointer).map(|it| it.1)
            })?,
        };
        return Some(is_set == true_if_set);
    }
    let &[x, y] = &test.args[..] else { return None };
    Some(Comparison::of(test.op)?.holds(func[on_edge(x)].as_const()?, func[on_edge(y)].as_const()?))
}

/// Looks back along the only way to an edge for a branch on some fact. `polarity` says whether a condition states the
/// fact or its opposite.
fn earlier_test(func: &Func, block: BlockId, pred: usize, polarity: impl Fn(ValueId) -> Option<bool>) -> Option<bool> {
    let only_way_in = |edge: &Edge| match func[edge.block].preds[..] {
        [only] => Some(only),
        _ => None,
    };
    let edges = std::iter::successors(Some(func[block].preds[pred]), only_way_in).take(MAX_LOOKBACK);
    let mut branches = edges.filter(|edge| func[edge.block].kind == BlockKind::If);
    branches.find_map(|edge| polarity(func[edge.block].controls[0]).map(|states| states == (edge.index == 0)))
}

//! A slice that gains elements on every turn of a counted loop grows once, if nothing can see its capacity.

use ingot_ssa::{BlockKind, DomTree, Editor, Func, Layout, LoopNest, Op, Ty, Value, ValueId};
use rustc_hash::FxHashSet;

use super::family::{Family, Finder};

/// No more is set aside at once, since the loop may end early in a panic.
const MAX_RESERVED_BYTES: u64 = 1 << 20;
const MAX_ADDED: i64 = 64;

/// A loop that adds `each` elements a turn, while `counter` rises by one and is below `limit`.
#[derive(Clone, Copy)]
pub(super) struct Count {
    counter: ValueId,
    limit: ValueId,
    each: i64,
}

/// Whether the family's capacities serve only to decide on its growths.
pub(super) fn hides_capacity(func: &Func, finder: &Finder, family: &Family) -> bool {
    let mut pending = Vec::from_iter(family.growths.iter().filter_map(|&growth| finder.result(growth, 2)));
    let mut seen = FxHashSet::from_iter(pending.iter().copied());
    let decides = |test: ValueId| {
        let block = &func[func[test].block];
        let grows = |growth: &ValueId| {
            func[*growth].block == block.succ(0) && func[test].args[..] == [2, 1].map(|at| func[*growth].args[at])
        };
        block.kind == BlockKind::If && block.controls[0] == test && family.growths.iter().any(grows)
    };
    while let Some(capacity) = pending.pop() {
        for each in finder.uses(capacity) {
            match func[each.user].op {
                Op::Phi => pending.extend(seen.insert(each.user).then_some(each.user)),
                Op::GrowSlice if each.operand == 2 && family.growths.contains(&each.user) => {}
                op if op == Op::Less64U.for_words() && decides(each.user) => {}
                Op::AssumeLength => {}
                _ => return false,
            }
        }
    }
    true
}

impl Count {
    /// For a growth whose test is made on every turn of a loop that ends only at its header.
    pub fn of(func: &Func, dom: &DomTree, nest: &LoopNest, growth: ValueId) -> Option<Count> {
        let &[test] = &func[func[growth].block].preds[..] else { return None };
        let id = nest.of(test.block)?;
        let header = nest.loops[id].header;
        let condition = &func[*func[header].controls.first().filter(|_| func[header].kind == BlockKind::If)?];
        let &[counter, limit] = Some(&condition.args[..]).filter(|_| condition.op == Op::Less64.for_words())? else {
            return None;
        };
        let steps_by_one = |next: ValueId| {
            let is_step = |[x, y]: [ValueId; 2]| x == counter && func[y].as_const() == Some(1);
            let (Op::Add32 | Op::Add64, &[x, y]) = (func[next].op, &func[next].args[..]) else { return false };
            is_step([x, y]) || is_step([y, x])
        };
        let is_counter = func[counter].op == Op::Phi && func[counter].block == header;
        let mut turns =
            func[header].preds.iter().zip(&func[counter].args).filter(|(it, _)| nest.contains(id, it.block));
        let mut inside = func.order.iter().filter(|&&block| block != header && nest.contains(id, block));
        let ends_early = inside.any(|&block| {
            let mut ways = func[block].succs.iter().map(|edge| edge.block);
            ways.any(|way| !nest.contains(id, way) && func[way].kind != BlockKind::Exit)
        });
        let is_counted = is_counter
            && !ends_early
            && nest.contains(id, func[header].succ(0))
            && (func[limit].args.is_empty() || !nest.contains(id, func[limit].block))
            && test.block != header
            && turns.all(|(latch, &next)| steps_by_one(next) && dom.dominates(test.block, latch.block));
        let &[array, new_len, capacity, added, _] = &func[growth].args[..] else { return None };
        // Each part of the slice goes round the loop as this append has left it.
        let goes_round = |phi: ValueId, ungrown: ValueId, index: usize| {
            let is_grown = |it: &Value| it.op == Op::SelectN && it.args[0] == growth && it.index() == index;
            let is_merged = |next: &Value| match (next.op, &next.args[..]) {
                (Op::Phi, &[x, y]) => x == ungrown && is_grown(&func[y]) || y == ungrown && is_grown(&func[x]),
                _ => false,
            };
            let mut inputs = func[header].preds.iter().zip(&func[phi].args);
            func[phi].op == Op::Phi
                && func[phi].block == header
                && inputs.all(|(edge, &next)| !nest.contains(id, edge.block) || is_merged(&func[next]))
        };
        let mut lengths = func[new_len].args.iter().filter(|_| func[new_len].op == Op::Add64.for_words());
        let accumulates = goes_round(array, array, 0)
            && goes_round(capacity, capacity, 2)
            && lengths.any(|&len| goes_round(len, new_len, 1));
        let each = func[added].as_const().filter(|each| (1..=MAX_ADDED).contains(each))?;
        (is_counted && accumulates).then_some(Count { counter, limit, each })
    }

    /// Gives the length and the number of new elements for a `GrowSlice` that is to serve the later turns too.
    pub fn enlarge(self, editor: &mut Editor, element: Layout, new_len: ValueId, added: ValueId) -> [ValueId; 2] {
        let most = (MAX_RESERVED_BYTES / element.size.max(1)) as i64 / self.each;
        let (one, most, each) = (editor.constant(Ty::word(), 1), editor.constant(Ty::word(), most), added);
        let turns = editor.op(Op::Sub64.for_words(), Ty::word(), &[self.limit, self.counter]);
        let later = editor.op(Op::Sub64.for_words(), Ty::word(), &[turns, one]);
        let are_few = editor.op(Op::Less64U.for_words(), Ty::Bool, &[later, most]);
        let later = editor.op(Op::CondSelect, Ty::word(), &[later, most, are_few]);
        let extra = editor.op(Op::Mul64.for_words(), Ty::word(), &[later, each]);
        [new_len, added].map(|size| editor.op(Op::Add64.for_words(), Ty::word(), &[size, extra]))
    }
}

//! Slicing masks its offset to zero when no element is left. An access that is known to have an element to go to can
//! use the plain offset, which is ready sooner, and often the mask is then unused.

use ingot_ssa::{BlockId, Editor, Func, Op, ValueId};
use rustc_hash::FxHashMap;

use super::facts::Facts;

/// How many additions may lie between the masked one and the access.
const MAX_STEPS: usize = 3;
/// How many blocks they may be spread over.
const MAX_BLOCKS: usize = 4;

/// The addition on the way to an address whose offset has a needless mask.
#[derive(Clone, Copy)]
pub(super) struct Masked {
    sum: ValueId,
    plain_offset: ValueId,
}

/// Looks only in the blocks that lead straight to the access, so that no work moves into a loop.
pub(super) fn find(facts: &Facts, access: ValueId) -> Option<Masked> {
    let func = facts.func;
    let only_pred = |&block: &BlockId| if let [edge] = func[block].preds[..] { Some(edge.block) } else { None };
    let is_near =
        |block| std::iter::successors(Some(func[access].block), only_pred).take(MAX_BLOCKS).any(|it| it == block);
    let adds = |&sum: &ValueId| matches!(func[sum].op, Op::OffPtr | Op::AddPtr) && is_near(func[sum].block);
    let sums =
        std::iter::successors(Some(func[access].args[0]).filter(adds), |&sum| Some(func[sum].args[0]).filter(adds));
    sums.take(MAX_STEPS).find_map(|sum| {
        let offset = Some(&func[*func[sum].args.get(1)?]).filter(|offset| offset.op == Op::And64.for_words())?;
        let mask = offset.args.iter().position(|&mask| is_all_ones(facts, mask))?;
        Some(Masked { sum, plain_offset: offset.args[1 - mask] })
    })
}

pub(super) fn is_all_ones(facts: &Facts, mask: ValueId) -> bool {
    let func = facts.func;
    let &[signed, count] = &func[mask].args[..] else { return false };
    func[mask].op == Op::Rsh64x64.for_words()
        && func[count].as_const() == Some(8 * func[mask].ty.size() as i64 - 1)
        && match (func[signed].op, &func[signed].args[..]) {
            (Op::Neg32 | Op::Neg64, &[left]) => facts.is_at_least(left, 1),
            (Op::Sub32 | Op::Sub64, &[x, y]) => facts.never_wraps(signed) && facts.is_at_most(x, y, -1),
            _ => false,
        }
}

/// Computes the address of each access anew, just before it. The accesses are in running order.
pub(super) fn bypass(func: &mut Func, accesses: &[(ValueId, Masked)]) {
    let groups: Vec<(BlockId, _)> =
        accesses.chunk_by(|a, b| func[a.0].block == func[b.0].block).map(|it| (func[it[0].0].block, it)).collect();
    for (block, group) in groups {
        let (mut group, mut rebuilt) = (group.iter().peekable(), FxHashMap::default());
        for value in std::mem::take(&mut func[block].values) {
            if let Some(&(_, masked)) = group.next_if(|(access, _)| *access == value) {
                let address = func[value].args[0];
                func[value].args[0] = rebuild(&mut Editor::for_value(func, value), address, masked, &mut rebuilt);
            }
            func[block].values.push(value);
        }
    }
}

fn rebuild(at: &mut Editor, address: ValueId, masked: Masked, rebuilt: &mut FxHashMap<ValueId, ValueId>) -> ValueId {
    if let Some(&known) = rebuilt.get(&address) {
        return known;
    }
    let mut sum = at.func[address].clone();
    if address == masked.sum {
        sum.args[1] = masked.plain_offset;
    } else {
        sum.args[0] = rebuild(at, sum.args[0], masked, rebuilt);
    }
    *rebuilt.entry(address).or_insert(at.op_aux(sum.op, sum.ty, sum.aux_int, sum.aux, &sum.args))
}

//! Trees of `Or` over shifted narrow loads.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, Editor, Func, Op, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::{Address, Piece, is_join, is_narrow, resize, shift, swap_bytes, tile};
use crate::edit::make_constant;

const LEFT_SHIFTS: [Op; 3] = [Op::Lsh16x64, Op::Lsh32x64, Op::Lsh64x64];
const MAX_LEAVES: usize = 32;

/// Loads to be made as one, and the leaves of their tree, in the same order.
struct Merge {
    pieces: SmallVec<[Piece; 8]>,
    leaves: SmallVec<[ValueId; 8]>,
}

pub(super) fn combine(func: &mut Func, block: BlockId, uses: &SecondaryMap<ValueId, u32>) -> bool {
    let mut inner = FxHashSet::default();
    let mut merges = Vec::new();
    for &root in func[block].values.iter().rev().filter(|&&value| is_join(func[value].op)) {
        if !inner.contains(&root) {
            let mut leaves = leaves(func, root, uses, &mut inner);
            while let Some(merge) = find_merge(func, &leaves, block, uses) {
                leaves.retain(|leaf| !merge.leaves.contains(leaf));
                merges.push(merge);
            }
        }
    }
    if merges.is_empty() {
        return false;
    }
    // The wide load goes after the last narrow one, where all the checks have passed and the memory is still live.
    let mut owners: FxHashMap<ValueId, usize> = FxHashMap::default();
    for (index, merge) in merges.iter().enumerate() {
        owners.extend(merge.pieces.iter().map(|piece| (piece.access, index)));
    }
    let mut missing: Vec<usize> = merges.iter().map(|merge| merge.pieces.len()).collect();
    for value in std::mem::take(&mut func[block].values) {
        func[block].values.push(value);
        let Some(&index) = owners.get(&value) else { continue };
        missing[index] -= 1;
        if missing[index] == 0 {
            emit(&mut Editor::for_value(func, value), &mut merges[index], value);
        }
    }
    true
}

fn leaves(
    func: &Func,
    root: ValueId,
    uses: &SecondaryMap<ValueId, u32>,
    inner: &mut FxHashSet<ValueId>,
) -> SmallVec<[ValueId; MAX_LEAVES]> {
    let mut leaves: SmallVec<[ValueId; MAX_LEAVES]> = smallvec![func[root].args[0], func[root].args[1]];
    let is_inner =
        |&leaf: &ValueId| func[leaf].op == func[root].op && uses[leaf] == 1 && func[leaf].block == func[root].block;
    while let Some(index) = leaves.iter().position(is_inner).filter(|_| leaves.len() < MAX_LEAVES) {
        let join = leaves.swap_remove(index);
        inner.insert(join);
        leaves.extend_from_slice(&func[join].args);
    }
    leaves
}

fn piece(func: &Func, leaf: ValueId, uses: &SecondaryMap<ValueId, u32>) -> Option<Piece> {
    use Op::*;
    let (extension, shift) = match func[leaf].args[..] {
        [shifted, count] if LEFT_SHIFTS.contains(&func[leaf].op) => (shifted, func[count].as_const()?),
        _ => (leaf, 0),
    };
    let op = func[extension].op;
    matches!(op, ZeroExt8to16 | ZeroExt8to32 | ZeroExt8to64 | ZeroExt16to32 | ZeroExt16to64 | ZeroExt32to64)
        .then_some(())?;
    let access = func[extension].args[0];
    let (load, size) = (&func[access], func[access].ty.size() as i64);
    let fits = (0..=8 * (func[leaf].ty.size() as i64 - size)).contains(&shift);
    (load.op == Load && is_narrow(load.ty) && fits && [leaf, extension, access].iter().all(|&value| uses[value] == 1))
        .then(|| Piece { access, address: Address::of(func, load.args[0]), size, shift })
}

/// The longest run of leaves that tiles a wide load.
fn find_merge(func: &Func, leaves: &[ValueId], block: BlockId, uses: &SecondaryMap<ValueId, u32>) -> Option<Merge> {
    let mut found: SmallVec<[(Piece, ValueId); MAX_LEAVES]> =
        leaves.iter().filter_map(|&leaf| Some((piece(func, leaf, uses)?, leaf))).collect();
    found.retain(|(piece, _)| func[piece.access].block == block);
    found.sort_by_key(|(piece, _)| (piece.address.start, piece.address.offset));
    (2..=found.len().min(8)).rev().flat_map(|count| found.windows(count)).find_map(|run| {
        let memory = |piece: &Piece| func[piece.access].last_arg();
        let mut pieces: SmallVec<[Piece; 8]> = run.iter().map(|&(piece, _)| piece).collect();
        (pieces.iter().all(|piece| memory(piece) == memory(&pieces[0])) && tile(&mut pieces).is_some())
            .then(|| Merge { pieces, leaves: run.iter().map(|&(_, leaf)| leaf).collect() })
    })
}

/// Makes the wide load. It takes the place of the leaf of the `latest` narrow one, and the other leaves become zero.
fn emit(at: &mut Editor, merge: &mut Merge, latest: ValueId) {
    let (wide, lowest_bit, is_reversed) = tile(&mut merge.pieces).expect("the pieces were found to tile");
    let (args, ty) = (at.func[merge.pieces[0].access].args.clone(), at.func[merge.leaves[0]].ty);
    let loaded = at.op(Op::Load, wide, &args);
    let ordered = if is_reversed { swap_bytes(at, loaded) } else { loaded };
    let extended = resize(at, ordered, ty);
    let whole = shift(at, LEFT_SHIFTS, extended, lowest_bit);
    for (piece, &leaf) in merge.pieces.iter().zip(&merge.leaves) {
        if piece.access == latest { at.func.replace(leaf, whole) } else { make_constant(&mut at.func[leaf], 0) }
    }
}

//! Runs of narrow stores with nothing between them that reads memory.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Args, BlockId, Editor, Func, Op, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Address, Piece, resize, shift, swap_bytes, tile};
use crate::edit::skip_effect;

const RIGHT_SHIFTS: [Op; 3] = [Op::Rsh16Ux64, Op::Rsh32Ux64, Op::Rsh64Ux64];

/// What the pieces are cut from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Value(ValueId),
    Constants,
}

struct Merge {
    pieces: SmallVec<[Piece; 8]>,
    source: Source,
}

pub(super) fn combine(func: &mut Func, block: BlockId, uses: &SecondaryMap<ValueId, u32>) -> bool {
    let is_narrow_store = |&value: &ValueId| func[value].op == Op::Store && func[value].aux_int < 8;
    let stores: Vec<ValueId> = func[block].values.iter().copied().filter(is_narrow_store).collect();
    // By the last store of each.
    let mut merges: FxHashMap<ValueId, Merge> = FxHashMap::default();
    for mut run in stores.chunk_by(|&first, &next| func[next].last_arg() == first && uses[first] == 1) {
        while run.len() > 1 {
            let merge = (2..=run.len().min(8)).rev().find_map(|count| find_merge(func, &run[..count]));
            let taken = merge.as_ref().map_or(1, |merge| merge.pieces.len());
            merges.extend(merge.map(|merge| (run[taken - 1], merge)));
            run = &run[taken..];
        }
    }
    if merges.is_empty() {
        return false;
    }
    for value in std::mem::take(&mut func[block].values) {
        if let Some(merge) = merges.get_mut(&value) {
            emit(&mut Editor::for_value(func, value), merge, value);
        }
        func[block].values.push(value);
    }
    true
}

/// The value that `stored` is a part of, and where that part starts.
fn origin(func: &Func, stored: ValueId) -> Option<(Source, i64)> {
    use Op::*;
    let value = &func[stored];
    if value.as_const().is_some() {
        return Some((Source::Constants, 0));
    }
    matches!(value.op, Trunc16to8 | Trunc32to8 | Trunc64to8 | Trunc32to16 | Trunc64to16 | Trunc64to32).then_some(())?;
    let wide = &func[value.args[0]];
    let is_shift = RIGHT_SHIFTS.contains(&wide.op) || matches!(wide.op, Rsh16x64 | Rsh32x64 | Rsh64x64);
    let room = 8 * (wide.ty.size() - value.ty.size()) as i64;
    match wide.args.get(1).and_then(|&count| func[count].as_const()) {
        Some(count) if is_shift && (0..=room).contains(&count) => Some((Source::Value(wide.args[0]), count)),
        _ => Some((Source::Value(value.args[0]), 0)),
    }
}

fn find_merge(func: &Func, stores: &[ValueId]) -> Option<Merge> {
    let (source, _) = origin(func, func[stores[0]].args[1])?;
    let piece = |&access: &ValueId| {
        let (address, size) = (Address::of(func, func[access].args[0]), func[access].aux_int);
        let (_, shift) = origin(func, func[access].args[1]).filter(|&(other, _)| other == source)?;
        let shift =
            if source == Source::Constants { 8 * i64::from(i32::try_from(address.offset).ok()?) } else { shift };
        Some(Piece { access, address, size, shift })
    };
    let mut pieces: SmallVec<[Piece; 8]> = stores.iter().map(piece).collect::<Option<_>>()?;
    tile(&mut pieces).map(|_| Merge { pieces, source })
}

/// Makes the `last` store the wide one, and takes the others out.
fn emit(at: &mut Editor, merge: &mut Merge, last: ValueId) {
    let (wide, lowest_bit, is_reversed) = tile(&mut merge.pieces).expect("the pieces were found to tile");
    let value = match merge.source {
        Source::Value(source) => {
            let shifted = shift(at, RIGHT_SHIFTS, source, lowest_bit);
            let cut = resize(at, shifted, wide);
            if is_reversed { swap_bytes(at, cut) } else { cut }
        }
        Source::Constants => {
            let bits = |piece: &Piece| at.func[at.func[piece.access].args[1]].aux_int & ((1 << (8 * piece.size)) - 1);
            let number = merge.pieces.iter().fold(0, |all, piece| all | bits(piece) << (piece.shift - lowest_bit));
            at.constant(wide, number)
        }
    };
    let args = Args::from_slice(&[at.func[merge.pieces[0].access].args[0], value, at.func[last].last_arg()]);
    (at.func[last].args, at.func[last].aux_int) = (args, wide.size() as i64);
    for piece in merge.pieces.iter().filter(|piece| piece.access != last) {
        skip_effect(at.func, piece.access);
    }
}

//! Merges narrow accesses to adjacent bytes into wide ones. Every target is little-endian.

mod loads;
mod stores;

use ingot_ssa::{Editor, Func, Op, Ty, ValueId, is_fast_access};

use crate::edit::use_counts;
use crate::{Pass, Step, bounds, deadcode};

pub(crate) const PASS: Pass = Pass {
    step: Step::Combine,
    summary: "merges adjacent loads and stores",
    description: "Bytes that are loaded from adjacent addresses, shifted and joined become one load, and the pieces of \
        a value, or constants, that are stored side by side become one store. Big-endian order adds a byte swap.",
    run,
};

pub(crate) const IN_HELPERS: Pass = Pass {
    step: Step::Words,
    summary: "merges the accesses of a helper that reads or writes a word by bytes",
    description: "A short function with no branch and several narrow accesses loses its needless bounds checks and has \
        the accesses merged, so that the inliner sees how little it costs and copies no more than that.",
    run: run_in_helper,
};

const MAX_HELPER_VALUES: usize = 120;
const MIN_HELPER_ACCESSES: usize = 4;

fn run_in_helper(func: &mut Func) -> bool {
    let values = &func[func.entry()].values;
    let is_byte = |&&id: &&ValueId| match func[id].op {
        Op::Load => func[id].ty == Ty::I8,
        op => op == Op::Store && func[id].aux_int == 1,
    };
    let is_helper = func.order.len() == 1 && values.len() <= MAX_HELPER_VALUES;
    if is_helper && values.iter().filter(is_byte).count() >= MIN_HELPER_ACCESSES {
        for pass in [bounds::PASS.run, run] {
            pass(func);
            ingot_rules::generic(func);
            deadcode::run(func);
        }
    }
    false
}

fn run(func: &mut Func) -> bool {
    let (mut narrow_loads, mut narrow_stores, mut joins) = (0, 0, 0);
    for value in func.live_values().map(|value| &func[value]) {
        narrow_loads += usize::from(value.op == Op::Load && is_narrow(value.ty));
        narrow_stores += usize::from(value.op == Op::Store && value.aux_int < 8);
        joins += usize::from(is_join(value.op));
    }
    let (has_loads, has_stores) = (narrow_loads > 1 && joins > 0, narrow_stores > 1);
    // Nothing is known of their alignment.
    if !has_loads && !has_stores || !is_fast_access(2, 1) {
        return false;
    }
    let uses = use_counts(func);
    let mut changed = false;
    for position in 0..func.order.len() {
        let block = func.order[position];
        changed |= has_loads && loads::combine(func, block, &uses);
        changed |= has_stores && stores::combine(func, block, &uses);
    }
    changed
}

fn is_narrow(ty: Ty) -> bool {
    matches!(ty, Ty::I8 | Ty::I16 | Ty::I32)
}

fn is_join(op: Op) -> bool {
    matches!(op, Op::Or16 | Op::Or32 | Op::Or64)
}

/// An address as a pointer, an optional index and a constant.
#[derive(Clone, Copy)]
struct Address {
    start: (ValueId, Option<ValueId>),
    offset: i64,
}

impl Address {
    fn of(func: &Func, address: ValueId) -> Address {
        let (mut base, mut index, mut offset) = (func.resolve(address), None, 0i64);
        loop {
            match func[base].op {
                Op::OffPtr => offset = offset.wrapping_add(func[base].aux_int),
                Op::AddPtr if index.is_none() => index = Some(func[base].args[1]),
                _ => break,
            }
            base = func[base].args[0];
        }
        if let Some(sum) = index.map(|index| &func[index]).filter(|sum| sum.op == Op::Add64.for_words())
            && let Some(which) = sum.args.iter().position(|&addend| func[addend].as_const().is_some())
        {
            (index, offset) = (Some(sum.args[1 - which]), offset.wrapping_add(func[sum.args[which]].aux_int));
        }
        Address { start: (base, index), offset }
    }
}

/// A narrow access, and where its bits are in the wide value.
#[derive(Clone, Copy)]
struct Piece {
    access: ValueId,
    address: Address,
    size: i64,
    shift: i64,
}

/// Sorts the pieces by address. If they tile a wide access, gives its type, the shift of its lowest bit, and whether
/// its bytes are in big-endian order.
fn tile(pieces: &mut [Piece]) -> Option<(Ty, i64, bool)> {
    pieces.sort_by_key(|piece| piece.address.offset);
    let adjacent = |a: &Piece, b: &Piece| {
        a.address.start == b.address.start && a.address.offset.wrapping_add(a.size) == b.address.offset
    };
    let ty = Ty::int(pieces.iter().map(|piece| piece.size as u64).sum()).filter(|_| pieces.len() > 1)?;
    let pairs = || pieces.array_windows();
    if !pairs().all(|[a, b]| adjacent(a, b)) {
        None
    } else if pairs().all(|[a, b]| a.shift + 8 * a.size == b.shift) {
        Some((ty, pieces[0].shift, false))
    } else {
        let is_reversed = pairs().all(|[a, b]| a.size == 1 && b.size == 1 && a.shift == b.shift + 8);
        is_reversed.then(|| (ty, pieces[pieces.len() - 1].shift, true))
    }
}

fn swap_bytes(at: &mut Editor, value: ValueId) -> ValueId {
    let ty = at.func[value].ty;
    let op = match ty {
        Ty::I16 => Op::Bswap16,
        Ty::I32 => Op::Bswap32,
        _ => Op::Bswap64,
    };
    at.op(op, ty, &[value])
}

/// Truncates or zero-extends among the three wider integer types.
fn resize(at: &mut Editor, value: ValueId, ty: Ty) -> ValueId {
    let op = match (at.func[value].ty, ty) {
        (Ty::I16, Ty::I32) => Op::ZeroExt16to32,
        (Ty::I16, Ty::I64) => Op::ZeroExt16to64,
        (Ty::I32, Ty::I64) => Op::ZeroExt32to64,
        (Ty::I32, Ty::I16) => Op::Trunc32to16,
        (Ty::I64, Ty::I16) => Op::Trunc64to16,
        (Ty::I64, Ty::I32) => Op::Trunc64to32,
        _ => return value,
    };
    at.op(op, ty, &[value])
}

/// `ops` are the shifts of 16, 32 and 64 bits.
fn shift(at: &mut Editor, ops: [Op; 3], value: ValueId, count: i64) -> ValueId {
    if count == 0 {
        return value;
    }
    let (ty, count) = (at.func[value].ty, at.constant(Ty::I64, count));
    at.op(ops[ty.size().ilog2() as usize - 1], ty, &[value, count])
}

//! Small edits and questions that several passes share.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Aux, BlockId, Builder, Editor, Func, Op, Ty, Value, ValueId, word_size};

/// Whether either side of a copy may lie where 32-bit ARM cannot load or store a float.
pub(crate) fn may_misalign_floats(copy: &Value) -> bool {
    copy.op == Op::Move && word_size() == 4 && copy.aux.layout().is_some_and(|layout| layout.align < 4)
}

/// The narrower integer that starts at this bit of `wide`. Every target is little-endian.
pub(crate) fn extract(at: &mut Editor, wide: ValueId, bit: i64, to: Ty) -> ValueId {
    let (from, count) = (at.ty(wide), at.constant(Ty::I64, bit));
    let (shift, truncation) = match (from, to) {
        (Ty::I16, _) => (Op::Rsh16Ux64, Op::Trunc16to8),
        (Ty::I32, Ty::I8) => (Op::Rsh32Ux64, Op::Trunc32to8),
        (Ty::I32, _) => (Op::Rsh32Ux64, Op::Trunc32to16),
        (_, Ty::I8) => (Op::Rsh64Ux64, Op::Trunc64to8),
        (_, Ty::I16) => (Op::Rsh64Ux64, Op::Trunc64to16),
        _ => (Op::Rsh64Ux64, Op::Trunc64to32),
    };
    let shifted = at.op(shift, from, &[wide, count]);
    at.op(truncation, to, &[shifted])
}

/// What a load of type `to` reads where `value` was stored. [`reinterpretation`] must allow it.
pub(crate) fn reinterpret(at: &mut Editor, value: ValueId, from: Ty, to: Ty, memory: ValueId) -> ValueId {
    match reinterpretation(from, to).expect("the types were checked") {
        Op::Copy => value,
        Op::Convert => at.op(Op::Convert, to, &[value, memory]),
        op => at.op(op, to, &[value]),
    }
}

/// The op that stands for storing one type and loading another. An integer never becomes a pointer this way: in memory
/// the collector may have been tracing it.
pub(crate) fn reinterpretation(from: Ty, to: Ty) -> Option<Op> {
    Some(match (from, to) {
        _ if from == to => Op::Copy,
        _ if from.is_address() && (to.is_address() || to == Ty::word()) => Op::Convert,
        (Ty::I64, Ty::F64) => Op::I64AsF64,
        (Ty::F64, Ty::I64) => Op::F64AsI64,
        (Ty::I32, Ty::F32) => Op::I32AsF32,
        (Ty::F32, Ty::I32) => Op::F32AsI32,
        (Ty::Bool, Ty::I8) => Op::CvtBoolToUint8,
        _ => return None,
    })
}

/// Turns a value that is not a phi into an integer, a truth value or a zero.
pub(crate) fn make_constant(value: &mut Value, number: i64) {
    value.reset(Builder::constant_op(value.ty), &[]);
    value.aux_int = number;
}

/// Whether `value` is the same wherever it is computed, and costs nothing to keep since it is made anew at each use.
pub(crate) fn is_constant(value: &Value) -> bool {
    use Op::*;
    matches!(
        value.op,
        ConstBool
            | Const8
            | Const16
            | Const32
            | Const64
            | Const32F
            | Const64F
            | ConstNil
            | Addr
            | LocalAddr
            | Itab
            | FuncValue
    )
}

pub(crate) fn same_constant(first: &Value, second: &Value) -> bool {
    let identity = |value: &Value| -> (Op, Ty, i64, Aux) { (value.op, value.ty, value.aux_int, value.aux) };
    is_constant(first) && identity(first) == identity(second)
}

/// Takes an op that changes memory out of the chain of memories.
pub(crate) fn skip_effect(func: &mut Func, effect: ValueId) {
    func.replace(effect, func[effect].last_arg());
}

/// Marks a check for dead code to drop.
pub(crate) fn drop_check(func: &mut Func, check: ValueId) {
    func[check].reset(Op::Invalid, &[]);
}

/// Drops the values of an op that has no result.
pub(crate) fn remove_all(func: &mut Func, op: Op) {
    for &block in &func.order {
        func.blocks[block].values.retain(|&value| func.values[value].op != op);
    }
}

/// The phis of a block that has no copies.
pub(crate) fn phis(func: &Func, block: BlockId) -> impl Iterator<Item = ValueId> + '_ {
    func[block].values.iter().copied().take_while(|&value| func[value].op == Op::Phi)
}

/// How often each value is used.
pub(crate) fn use_counts(func: &Func) -> SecondaryMap<ValueId, u32> {
    let mut counts = SecondaryMap::new();
    counts.resize(func.values.len());
    for &block in &func.order {
        let args = func[block].values.iter().flat_map(|&value| &func[value].args);
        for &arg in args.chain(&func[block].controls) {
            counts[arg] += 1;
        }
    }
    counts
}

/// Lists constants near the top of the entry, where they are available everywhere.
pub(crate) fn add_to_entry(func: &mut Func, constants: Vec<ValueId>) {
    let entry = func.entry();
    let is_input = |&&value: &&ValueId| matches!(func[value].op, Op::InitMem | Op::Arg | Op::Capture);
    let place = func[entry].values.iter().take_while(is_input).count();
    for &constant in &constants {
        (func[constant].block, func[constant].loc) = (entry, func.loc);
    }
    func[entry].values.splice(place..place, constants);
}

//! Vectors share the float registers, and the allocator does not tell them from floats. So in a function that has any, every
//! move of such a register takes all of it that may be in use: 16 bytes, and 32 between `WideBegin` and `WideEnd`.

use cranelift_entity::EntitySet;
use ingot_ssa::{BlockId, Func, Op, Ty, word_size};

use crate::allocate::{Allocation, Home, Step};
use crate::lir::Lir;
use crate::{Reg, RegClass};

/// The bytes of the function's widest vector, or 0.
pub(crate) fn widest(func: &Func) -> u64 {
    func.live_values().map(|value| func[value].ty.vector_size()).max().unwrap_or(0)
}

/// How much of a float register a move takes.
pub(crate) fn moved_bytes(lir: &Lir, in_wide_stretch: bool) -> u64 {
    let most = if in_wide_stretch { Ty::V256 } else { Ty::V128 };
    lir.widest_vector.clamp(Ty::F64.size(), most.vector_size())
}

pub(crate) fn spill_sizes(lir: &Lir, allocation: &Allocation) -> Vec<u64> {
    let mut sizes = vec![word_size(); allocation.spills];
    let is_float = |reg: Reg| reg.class() == RegClass::Float;
    let float_size = lir.widest_vector.max(Ty::F64.size());
    for step in allocation.steps.iter().take_while(|_| float_size > word_size()) {
        if let Step::Move { from: Home::Reg(reg), to: Home::Spill(spill) }
        | Step::Move { from: Home::Spill(spill), to: Home::Reg(reg) } = *step
            && is_float(reg)
        {
            sizes[spill as usize] = float_size;
        }
    }
    sizes
}

/// The blocks that start between a `WideBegin` and its `WideEnd`.
pub(crate) fn wide_entries(func: &Func, lir: &Lir) -> EntitySet<BlockId> {
    let mut entries = EntitySet::new();
    for block in lir.blocks.iter().map(|block| block.id).take_while(|_| lir.widest_vector > Ty::V128.vector_size()) {
        let mut is_inside = entries.contains(block);
        for &value in &func[block].values {
            match func[value].op {
                Op::WideBegin => is_inside = true,
                Op::WideEnd => is_inside = false,
                op if op.info().rematerialisable => {}
                op if op.info().is_call => assert!(!is_inside, "{value} = {op} is in a wide stretch"),
                op => assert!(is_inside || !func.is_wide(&func[value]), "{value} = {op} is outside a wide stretch"),
            }
        }
        if is_inside {
            entries.extend(func[block].succs.iter().map(|edge| edge.block));
        }
    }
    entries
}

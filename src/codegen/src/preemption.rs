//! Where a goroutine may be stopped by a signal. Every cycle needs such a place, or the collector could wait for ever.
//!
//! An emulator delivers signals only where a branch lands or falls through, so each cycle has a safe point there. An
//! unsafe sequence therefore starts only after its first load, which for a write barrier is that of the collector's flag.
//! That leaves the cycles whose only branches are the barriers' own, and those get a jump to stop at. A processor
//! would seldom be caught at so quick an instruction, so after a barrier they also pause there.

use cranelift_entity::EntitySet;
use ingot_ssa::{Attrs, BlockId, BlockKind, Func};

use crate::Target;
use crate::emit::Program;
use crate::flow::reach;
use crate::lir::{Action, indices};

pub(crate) fn is_preemptible(func: &Func, target: &dyn Target) -> bool {
    !func.attrs.intersects(Attrs::NO_SPLIT | Attrs::RUNTIME) && target.c_convention().is_none()
}

pub(crate) struct SafePoints {
    /// The blocks that start between an `UnsafeBegin` and its `UnsafeEnd`.
    pub unsafe_entries: EntitySet<BlockId>,
    /// The blocks that end safely, and from which no safe branch, call or return can be reached.
    pub endless: EntitySet<BlockId>,
    /// The position of the last of those that ends an unsafe sequence.
    pub last_endless_barrier: Option<usize>,
}

impl SafePoints {
    pub fn new(Program { func, lir, target, .. }: Program) -> SafePoints {
        let (mut unsafe_entries, mut safe_exits, mut may_be_endless) = (EntitySet::new(), Vec::new(), false);
        for block in &lir.blocks {
            let last_change = lir.insts[indices(&block.insts)].iter().rev().find_map(|inst| match inst.action {
                Action::SetUnsafe(is_unsafe) => Some(is_unsafe),
                _ => None,
            });
            let succs = func[block.id].succs.iter().map(|edge| edge.block);
            may_be_endless |= succs.clone().any(|succ| lir.positions[succ] <= lir.positions[block.id]);
            if last_change.unwrap_or(unsafe_entries.contains(block.id)) {
                unsafe_entries.extend(succs);
            } else {
                safe_exits.push(block.id);
            }
        }
        let (mut endless, mut last_endless_barrier) = (EntitySet::new(), None);
        if may_be_endless && is_preemptible(func, target) {
            let is_stop = |&block: &BlockId| func[block].kind != BlockKind::Plain || lir.block(block).calls;
            let stopping = reach(safe_exits.iter().copied().filter(is_stop), |block| &func[block].preds, |_| true);
            safe_exits.retain(|&block| !stopping.contains(block));
            let last = safe_exits.iter().rfind(|&&block| unsafe_entries.contains(block));
            last_endless_barrier = last.map(|&block| lir.positions[block]);
            endless.extend(safe_exits);
        }
        SafePoints { unsafe_entries, endless, last_endless_barrier }
    }
}

//! Where a goroutine may be stopped by a signal. Every cycle needs such a place, or the collector could wait for ever.
//!
//! An emulator delivers signals only where a branch lands or falls through, so each cycle has a safe point there. An
//! unsafe sequence therefore starts only after its first load, which for a write barrier is that of the collector's flag.
//! That leaves the endless cycles, whose only branches may be the barriers' own, and those get a jump to stop at. A
//! processor would seldom be caught at so quick an instruction, so after a barrier they also pause there.

use cranelift_entity::EntitySet;
use ingot_ssa::{Attrs, BlockId, BlockKind, Func, LoopId, Op, ValueId};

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
    /// The blocks that close a cycle which never ends, or only before its first turn.
    pub endless: EntitySet<BlockId>,
    /// Those of them whose cycle has a barrier.
    pub pausing: EntitySet<BlockId>,
}

impl SafePoints {
    pub fn new(program: Program) -> SafePoints {
        let Program { func, lir, target, .. } = program;
        let (unsafe_entries, endless, pausing) = Default::default();
        let (mut points, mut safe_exits) = (SafePoints { unsafe_entries, endless, pausing }, Vec::new());
        for block in &lir.blocks {
            let last_change = lir.insts[indices(&block.insts)].iter().rev().find_map(|inst| match inst.action {
                Action::SetUnsafe(is_unsafe) => Some(is_unsafe),
                _ => None,
            });
            if last_change.unwrap_or(points.unsafe_entries.contains(block.id)) {
                points.unsafe_entries.extend(func[block.id].succs.iter().map(|edge| edge.block));
            } else {
                safe_exits.push(block.id);
            }
        }
        if is_preemptible(func, target) && safe_exits.iter().any(|&block| goes_back(program, block).is_some()) {
            points.find_endless(program, &safe_exits);
        }
        points
    }

    /// `safe_exits` are the blocks that end outside any unsafe sequence, in order.
    fn find_endless(&mut self, program: Program, safe_exits: &[BlockId]) {
        let Program { func, flow, lir, .. } = program;
        let is_stop = |&block: &BlockId| func[block].kind != BlockKind::Plain || lir.block(block).calls;
        let stops = || safe_exits.iter().copied().filter(is_stop);
        let stopping = reach(stops(), |block| &func[block].preds, |_| true);
        let mut varying = EntitySet::new();
        for (block, inside) in stops().filter_map(|block| Some((block, flow.loops.of(block)?))) {
            let is_fixed = |&control: &ValueId| is_invariant(program, control, inside);
            if lir.block(block).calls || !func[block].controls.iter().all(is_fixed) {
                varying.insert(inside);
            }
        }
        let mut last_barrier = None;
        for &block in safe_exits {
            if self.unsafe_entries.contains(block) {
                last_barrier = Some(lir.positions[block]);
            }
            let Some(top) = goes_back(program, block) else { continue };
            let has_barrier = last_barrier >= Some(lir.positions[top]);
            let is_unvarying = |id: LoopId| {
                let inside = flow.loops.loops[id];
                inside.is_innermost && inside.header == top && !varying.contains(id)
            };
            if !stopping.contains(block) || (has_barrier && flow.loops.of(block).is_some_and(is_unvarying)) {
                self.endless.insert(block);
                self.pausing.extend(has_barrier.then_some(block));
            }
        }
    }
}

/// Where a block jumps to, if that closes a cycle.
fn goes_back(Program { func, lir, .. }: Program, block: BlockId) -> Option<BlockId> {
    let top = (func[block].kind == BlockKind::Plain).then(|| func[block].succ(0))?;
    (lir.positions[top] <= lir.positions[block]).then_some(top)
}

/// Whether a branch's control is sure to be the same on every turn of a loop.
fn is_invariant(Program { func, flow, .. }: Program, control: ValueId, inside: LoopId) -> bool {
    let is_given = |&id: &ValueId| func[id].op.info().rematerialisable || !flow.loops.contains(inside, func[id].block);
    let is_computed = func[control].op != Op::Phi && !func[control].op.info().takes_memory;
    is_given(&control) || (is_computed && func[control].args.iter().all(is_given))
}

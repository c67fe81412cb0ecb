//! Which blocks rarely run.

use cranelift_entity::EntitySet;
use ingot_ssa::{BlockId, BlockKind, DomTree, Func, Likely, LoopNest};

/// The blocks from which every path ends in a call that does not return.
pub(crate) fn doomed_blocks(func: &Func, reverse_postorder: &[BlockId]) -> EntitySet<BlockId> {
    let mut doomed = EntitySet::new();
    for &id in reverse_postorder.iter().rev() {
        let succs = &func[id].succs;
        if func[id].kind == BlockKind::Exit || !succs.is_empty() && succs.iter().all(|edge| doomed.contains(edge.block))
        {
            doomed.insert(id);
        }
    }
    doomed
}

/// The blocks that rarely run: those that lead only to a panic, and those reached only against a branch's hint.
pub fn cold_blocks(func: &Func, dom: &DomTree, nest: &LoopNest) -> EntitySet<BlockId> {
    let doomed = doomed_blocks(func, dom.reverse_postorder());
    let (mut warm, mut cold) = (EntitySet::with_capacity(func.blocks.len()), EntitySet::new());
    warm.insert(func.entry());
    for &id in dom.reverse_postorder() {
        if !warm.contains(id) {
            cold.insert(id);
            continue;
        }
        for (index, edge) in func[id].succs.iter().enumerate() {
            // A hint against leaving a loop says that the loop goes on, not that what follows it is rare.
            let leaves_loop = nest.of(id).is_some_and(|inner| !nest.contains(inner, edge.block));
            let is_rare = unlikely_succ(func, id) == Some(index) && !leaves_loop;
            if !is_rare && doomed.contains(edge.block) == doomed.contains(id) {
                warm.insert(edge.block);
            }
        }
    }
    cold
}

fn unlikely_succ(func: &Func, block: BlockId) -> Option<usize> {
    match func[block].likely {
        _ if func[block].kind == BlockKind::Defer => Some(1),
        Likely::First => Some(1),
        Likely::Second => Some(0),
        Likely::Unknown => None,
    }
}

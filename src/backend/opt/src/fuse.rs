//! Removes the blocks and branches that do nothing.

use ingot_ssa::{BlockId, BlockKind, Func, Op, ValueId};

use crate::edit::{is_constant, phis, same_constant};
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Fuse,
    summary: "merges blocks",
    description: "Edges bypass empty blocks, a branch whose two sides agree becomes a jump, and a block that is the \
        only way to its only successor absorbs it.",
    run,
};

/// It relies on dead code having run: no copies, no trivial phis and no unreachable blocks.
pub(crate) fn run(func: &mut Func) -> bool {
    if func.order.len() == 1 {
        return false;
    }
    let order = func.postorder();
    let mut dropped_branch = false;
    for &block in &order {
        dropped_branch |= drop_idle_branch(func, block);
        bypass_if_empty(func, block);
    }
    for &block in order.iter().rev() {
        absorb_successors(func, block);
    }
    let (entry, blocks) = (func.entry(), &func.blocks);
    func.order.retain(|&block| block == entry || !blocks[block].preds.is_empty());
    dropped_branch
}

fn drop_idle_branch(func: &mut Func, block: BlockId) -> bool {
    let (BlockKind::If, &[yes, no]) = (func[block].kind, &func[block].succs[..]) else { return false };
    let agrees = |phi: ValueId| {
        let (first, second) = (func[phi].args[yes.index as usize], func[phi].args[no.index as usize]);
        first == second || same_constant(&func[first], &func[second])
    };
    let is_idle = yes.block == no.block && phis(func, yes.block).all(agrees);
    if is_idle {
        func.keep_only_succ(block, 0);
    }
    is_idle
}

/// Sends the predecessors of a block that computes nothing straight to its successor.
fn bypass_if_empty(func: &mut Func, id: BlockId) {
    let block = &func[id];
    let (BlockKind::Plain, &[exit]) = (block.kind, &block.succs[..]) else { return };
    let is_empty = block.values.iter().all(|&value| is_constant(&func[value]));
    let follows_defer = block.preds.iter().any(|edge| func[edge.block].kind == BlockKind::Defer);
    // A loop keeps the one block through which it is entered or repeated, so that its phis stay narrow.
    let widens_phis = block.preds.len() > 1 && phis(func, exit.block).next().is_some();
    if !is_empty || follows_defer || widens_phis || exit.block == id || block.preds.is_empty() {
        return;
    }
    let entry = func.entry();
    for constant in std::mem::take(&mut func[id].values) {
        func[constant].block = entry;
        func[entry].values.push(constant);
    }
    let first = func[id].preds.swap_remove(0);
    if let Some(&moved) = func[id].preds.first() {
        func[moved.block].succs[moved.index as usize].index = 0;
    }
    func[id].succs.clear();
    func[first.block].succs[first.index as usize] = exit;
    func[exit.block].preds[exit.index as usize] = first;
    while let Some(&other) = func[id].preds.last() {
        func.redirect_edge(other.block, other.index as usize, exit.block);
    }
}

fn absorb_successors(func: &mut Func, block: BlockId) {
    while let (BlockKind::Plain, &[edge]) = (func[block].kind, &func[block].succs[..])
        && func[edge.block].preds.len() == 1
        && edge.block != block
    {
        for value in std::mem::take(&mut func[edge.block].values) {
            if func[value].op == Op::Phi {
                func[value].op = Op::Copy;
            }
            func[value].block = block;
            func[block].values.push(value);
        }
        func[edge.block].preds.clear();
        func[block].succs.clear();
        func.move_exit(edge.block, block);
    }
}

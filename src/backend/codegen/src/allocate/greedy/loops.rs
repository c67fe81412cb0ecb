//! What the allocator needs to know of a loop before it enters it.

use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_opt::Frequencies;
use ingot_ssa::{BlockId, Func, LoopId};

use super::uses::Uses;
use crate::RegSet;
use crate::flow::Flow;
use crate::lir::{Action, Lir, LirBlock, Role, indices};

/// These cover the loops inside it too.
#[derive(Clone, Copy, Default)]
pub(super) struct LoopFacts {
    pub calls: bool,
    /// The share of its turns that call nothing.
    pub quiet_share: f32,
    pub pressure: [u32; 2],
    /// The registers that its instructions name on the usual paths, calls apart.
    pub named: RegSet,
    /// Those that are in use at the start of its header.
    pub carried: RegSet,
}

impl LoopFacts {
    fn absorb(&mut self, part: LoopFacts) {
        self.calls |= part.calls;
        self.pressure = [0, 1].map(|class| self.pressure[class].max(part.pressure[class]));
        self.named = self.named.union(part.named);
    }
}

pub(super) fn survey(func: &Func, flow: &Flow, lir: &Lir, uses: &Uses, frequencies: &Frequencies) -> Vec<LoopFacts> {
    let mut loops = vec![LoopFacts::default(); flow.loops.loops.len()];
    if loops.is_empty() {
        return loops;
    }
    for block in &lir.blocks {
        let Some(inside) = flow.loops.of(block.id) else { continue };
        let mut part = LoopFacts { calls: block.calls, ..LoopFacts::default() };
        if !flow.is_cold(block.id) {
            (part.pressure, part.named) = (uses.pressure(block.id), named_registers(lir, block));
        }
        loops[inside.index()].absorb(part);
    }
    let quiet = QuietPaths::new(func, flow, lir, frequencies);
    for (id, inner) in flow.loops.loops.iter() {
        loops[id.index()].quiet_share = quiet.share(inner.header, |pred| flow.loops.contains(id, pred));
        if let Some(parent) = inner.parent {
            let part = loops[id.index()];
            loops[parent.index()].absorb(part);
        }
    }
    loops
}

fn named_registers(lir: &Lir, block: &LirBlock) -> RegSet {
    let mut named = RegSet::EMPTY;
    for inst in lir.insts[indices(&block.insts)].iter().filter(|inst| !matches!(inst.action, Action::Call(_))) {
        named = named.union(inst.clobbers);
        for operand in lir.operands(inst) {
            if let Role::FixedUse(reg) | Role::FixedDef(reg) = operand.role {
                named = named.with(reg);
            }
        }
    }
    named
}

/// For the end of each block, how likely it is that nothing has been called since the header of its loop.
struct QuietPaths<'a> {
    func: &'a Func,
    flow: &'a Flow,
    frequencies: &'a Frequencies,
    at_end: SecondaryMap<BlockId, f32>,
    /// The same for the way into each loop, from the header of the one around it.
    at_entry: SecondaryMap<LoopId, f32>,
}

impl<'a> QuietPaths<'a> {
    fn new(func: &'a Func, flow: &'a Flow, lir: &Lir, frequencies: &'a Frequencies) -> QuietPaths<'a> {
        let mut paths =
            QuietPaths { func, flow, frequencies, at_end: SecondaryMap::new(), at_entry: SecondaryMap::new() };
        for block in &lir.blocks {
            let Some(inside) = flow.loops.of(block.id) else { continue };
            let mut share = paths.share(block.id, |pred| lir.positions[pred] < lir.positions[block.id]);
            if flow.loops.is_header(block.id) {
                paths.at_entry[inside] = std::mem::replace(&mut share, 1.0);
            }
            paths.at_end[block.id] = if block.calls { 0.0 } else { share };
        }
        paths
    }

    /// The average over some of a block's predecessors.
    fn share(&self, block: BlockId, counts: impl Fn(BlockId) -> bool) -> f32 {
        let loops = &self.flow.loops;
        let (mut quiet, mut total) = (0.0, f32::MIN_POSITIVE);
        for pred in self.func[block].preds.iter().map(|edge| edge.block).filter(|&pred| counts(pred)) {
            let around = loops.of(pred).into_iter().flat_map(|inner| loops.enclosing(inner));
            let left = around.take_while(|&inner| !loops.contains(inner, block));
            quiet += self.frequencies[pred] * left.fold(self.at_end[pred], |share, inner| share * self.at_entry[inner]);
            total += self.frequencies[pred];
        }
        quiet / total
    }
}

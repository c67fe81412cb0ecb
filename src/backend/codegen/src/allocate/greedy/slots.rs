//! Lets values that are never live together share a spill slot, where that saves a copy or there are very many.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Allocator;
use super::edges::SlotCopy;
use super::shuffle::SCRATCH_SPILLS;
use super::uses::NEVER;
use crate::allocate::{Home, Step};
use crate::lir::{VirtualReg, indices};

/// Up to this many slots, the frame's own packing finds all that can be shared. Its work is quadratic.
const MAX_PACKED_SLOTS: usize = 256;

/// Where a value is live: half-open spans, rising. Instruction i reads at 2i and writes at 2i+1.
type Extent = Vec<(u32, u32)>;
/// The same, as the end of each span by its start.
type Spans = BTreeMap<u32, u32>;

pub(super) struct Slots {
    /// A forest over the virtual registers and the scratch slots. Each tree is one slot.
    parents: Vec<u32>,
    /// The roots that have children.
    shared: FxHashSet<u32>,
    numbers: Vec<Option<u32>>,
    count: u32,
}

impl Slots {
    pub fn new(allocator: &Allocator, mut copies: Vec<SlotCopy>) -> Slots {
        let size = allocator.lir.vregs.len() as u32 + SCRATCH_SPILLS;
        let mut slots = Slots {
            parents: (0..size).collect(),
            shared: FxHashSet::default(),
            numbers: vec![None; size as usize],
            count: 0,
        };
        if copies.is_empty() {
            return slots;
        }
        let extents = extents(allocator, copies.iter().flat_map(|copy| [copy.phi, copy.arg])).into_iter();
        let mut spans: FxHashMap<u32, Spans> = extents.map(|(vreg, extent)| (vreg, Spans::from_iter(extent))).collect();
        // Slots only grow, so two that overlap always will.
        let mut tried = FxHashSet::default();
        copies.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        for SlotCopy { phi, arg, .. } in copies {
            let (kept, merged) = (slots.leader(phi), slots.leader(arg));
            if kept == merged || !tried.insert((kept, merged)) {
                continue;
            }
            let [Some(more), Some(fewer)] = spans.get_disjoint_mut([&kept, &merged]) else {
                unreachable!("both have extents")
            };
            if !overlap(more, fewer) {
                if more.len() < fewer.len() {
                    std::mem::swap(more, fewer);
                }
                more.extend(std::mem::take(fewer));
                slots.merge(merged, kept);
            }
        }
        slots
    }

    /// The number of its slot, if anything uses that.
    pub fn given_number(&mut self, vreg: VirtualReg) -> Option<u32> {
        let leader = self.leader(vreg);
        self.numbers[leader as usize]
    }

    pub fn leader(&mut self, vreg: VirtualReg) -> u32 {
        let mut member = vreg.0;
        while self.parents[member as usize] != member {
            self.parents[member as usize] = self.parents[self.parents[member as usize] as usize];
            member = self.parents[member as usize];
        }
        member
    }

    /// The final number of a value's slot.
    pub fn number(&mut self, vreg: u32) -> u32 {
        let leader = self.leader(VirtualReg(vreg));
        *self.numbers[leader as usize].get_or_insert_with(|| {
            self.count += 1;
            self.count - 1
        })
    }

    /// The number of a value's slot, if it has one that no other value shares.
    pub fn private_number(&self, vreg: VirtualReg) -> Option<u32> {
        self.numbers[vreg.index()].filter(|_| !self.shared.contains(&vreg.0))
    }

    fn merge(&mut self, merged: u32, kept: u32) {
        self.parents[merged as usize] = kept;
        self.shared.insert(kept);
    }

    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// Hands a slot on once the last of its values is past, in the order of the blocks.
    pub fn reuse_if_many(&mut self, allocator: &Allocator) {
        if allocator.insertions.len() <= MAX_PACKED_SLOTS {
            return;
        }
        let vregs = allocator.lir.vregs.len() as u32;
        let mut is_written = vec![false; vregs as usize];
        for insertion in &allocator.insertions {
            if let Step::Move { to: Home::Spill(vreg), .. } = insertion.step
                && vreg < vregs
            {
                is_written[self.leader(VirtualReg(vreg)) as usize] = true;
            }
        }
        if is_written.iter().filter(|&&written| written).count() <= MAX_PACKED_SLOTS {
            return;
        }
        let members: Vec<VirtualReg> =
            (0..vregs).map(VirtualReg).filter(|&vreg| is_written[self.leader(vreg) as usize]).collect();
        let extents = extents(allocator, members.iter().copied());
        let mut hulls: FxHashMap<u32, (u32, u32)> = FxHashMap::default();
        for &member in &members {
            let hull = hulls.entry(self.leader(member)).or_insert((u32::MAX, 0));
            let lir = allocator.lir;
            let mut cover = |start: u32, end: u32| *hull = (hull.0.min(start), hull.1.max(end));
            extents[&member.0].iter().for_each(|&(start, end)| cover(start, end));
            // A phi's slot is written while the values that end on that edge are still being read.
            if let Some(block) = allocator.values[member.index()].phi_of.expand() {
                let ends = allocator.func[block].preds.iter().map(|edge| 2 * lir.block(edge.block).insts.end);
                ends.for_each(|end| cover(end - 1, end));
            }
        }
        let mut hulls: Vec<((u32, u32), u32)> = hulls.into_iter().map(|(leader, hull)| (hull, leader)).collect();
        hulls.sort_unstable();
        let mut in_use: BinaryHeap<Reverse<(u32, u32)>> = BinaryHeap::new();
        for ((start, end), leader) in hulls {
            if let Some(&Reverse((_, slot))) = in_use.peek().filter(|Reverse((free_from, _))| *free_from <= start) {
                in_use.pop();
                self.merge(leader, slot);
            }
            in_use.push(Reverse((end, self.parents[leader as usize])));
        }
    }
}

/// It takes time for the one with fewer spans.
fn overlap(first: &Spans, second: &Spans) -> bool {
    let (fewer, more) = if first.len() < second.len() { (first, second) } else { (second, first) };
    fewer.iter().any(|(&start, &end)| more.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start))
}

fn fuse(extent: &mut Extent) {
    extent.dedup_by(|next, run| {
        let touches = next.0 <= run.1;
        if touches {
            run.1 = run.1.max(next.1);
        }
        touches
    });
}

fn extents(allocator: &Allocator, wanted: impl Iterator<Item = VirtualReg>) -> FxHashMap<u32, Extent> {
    let Allocator { lir, uses, .. } = *allocator;
    let mut extents: FxHashMap<u32, Extent> = wanted.map(|vreg| (vreg.0, Extent::new())).collect();
    let mut is_wanted = vec![false; lir.vregs.len()];
    for (&vreg, extent) in &mut extents {
        match uses.exiles.contains(VirtualReg(vreg)) {
            true => extent.push((0, u32::MAX)),
            false => is_wanted[vreg as usize] = true,
        }
    }
    for block in &lir.blocks {
        let (start, end) = (2 * block.insts.start, 2 * block.insts.end);
        // A span lasts to the end of the block, unless a last use cuts it short.
        for live in uses.live_in(block.id).iter().filter(|live| is_wanted[live.vreg.index()]) {
            extents.entry(live.vreg.0).or_default().push((start, end));
        }
        for index in indices(&block.insts) {
            let range = indices(&lir.insts[index].operands);
            for (operand, after) in lir.operands[range.clone()].iter().zip(&uses.after[range]) {
                if !is_wanted[operand.vreg.index()] {
                    continue;
                }
                let (extent, written) = (extents.entry(operand.vreg.0).or_default(), 2 * index as u32 + 1);
                match extent.last_mut() {
                    _ if !operand.role.is_use() => extent.push((written, end)),
                    Some(span) if after.at == NEVER => span.1 = written,
                    _ => {}
                }
            }
        }
    }
    extents.values_mut().for_each(fuse);
    extents
}

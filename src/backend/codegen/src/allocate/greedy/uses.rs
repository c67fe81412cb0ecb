//! Which values are live, how soon each is needed again, and in which register.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use ingot_opt::Frequencies;
use ingot_ssa::{BlockId, Func};

use crate::flow::Flow;
use crate::lir::{Action, Lir, LirBlock, Role, VirtualReg, indices};
use crate::sweeps::Sweeps;
use crate::{Reg, RegSet};

/// What leaving a loop, or the usual path, adds to a distance in instructions.
pub(super) const DETOUR: u32 = 1 << 14;
/// The distance to, or position of, a use that comes only after a call.
pub(super) const AFTER_CALL: u32 = u32::MAX - 1;
pub(super) const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(super) struct NextUse {
    /// An instruction's index, or as if the nearest path were laid out straight.
    pub at: u32,
    /// The register that some use before the next call names.
    pub hint: Reg,
    /// That any use comes before the next call. Of a loop's later turns it may count only the first.
    pub chance: Chance,
}

/// A probability, in few bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Chance(u16);

impl Chance {
    const NONE: Chance = Chance(0);
    const SURE: Chance = Chance(u16::MAX);

    pub fn get(self) -> f32 {
        f32::from(self.0) / f32::from(u16::MAX)
    }

    fn times(self, factor: f32) -> Chance {
        Chance((f32::from(self.0) * factor) as u16)
    }

    fn plus(self, other: Chance) -> Chance {
        Chance(self.0.saturating_add(other.0))
    }
}

impl NextUse {
    pub const NONE: NextUse = NextUse { at: NEVER, hint: Reg::NONE, chance: Chance::NONE };

    fn sure(index: usize, hint: Reg) -> NextUse {
        NextUse { at: index as u32, hint, chance: Chance::SURE }
    }

    fn delayed(self, by: u32) -> NextUse {
        NextUse { at: self.at.saturating_add(by).min(AFTER_CALL), ..self }
    }
}

/// A value that is live at the start of a block, perhaps one of its phis. `next.at` counts from there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Live {
    pub vreg: VirtualReg,
    pub next: NextUse,
}

#[derive(Clone, Default)]
struct BlockUses {
    live_in: Range<u32>,
    /// The most values of each class that are live at once.
    pressure: [u32; 2],
}

pub(super) struct Uses {
    blocks: SecondaryMap<BlockId, BlockUses>,
    live: Vec<Live>,
    /// For each operand, the first use of its value after the instruction.
    pub after: Vec<NextUse>,
    /// For each instruction, the registers that are asked for by name between it and the next call.
    pub named: Vec<RegSet>,
    /// The values that are not followed from block to block. Each is stored where it is made, in a slot of its own.
    pub exiles: EntitySet<VirtualReg>,
}

impl Uses {
    /// At most `max_live` values come into a block, besides its phis.
    pub fn new(func: &Func, flow: &Flow, lir: &Lir, frequencies: &Frequencies, max_live: usize) -> Uses {
        let mut exiles = EntitySet::new();
        loop {
            // What was found before a value was exiled is out of date.
            match Uses::find(func, flow, lir, frequencies, max_live, exiles) {
                Scanner { uses, has_exiled: true, .. } => exiles = uses.exiles,
                scanner => return scanner.uses,
            }
        }
    }

    fn find<'a>(
        func: &'a Func,
        flow: &'a Flow,
        lir: &'a Lir,
        frequencies: &'a Frequencies,
        max_live: usize,
        exiles: EntitySet<VirtualReg>,
    ) -> Scanner<'a> {
        let had_exiles = !exiles.is_empty();
        let uses = Uses {
            blocks: func.block_map(),
            live: Vec::with_capacity(8 * lir.blocks.len()),
            after: vec![NextUse::NONE; lir.operands.len()],
            named: vec![RegSet::EMPTY; lir.insts.len()],
            exiles,
        };
        let next = vec![NextUse::NONE; lir.vregs.len()];
        let mut scanner = Scanner {
            func,
            flow,
            lir,
            frequencies,
            uses,
            next,
            seen: Vec::with_capacity(64),
            counts: [0; 2],
            max_live,
            had_exiles,
            has_exiled: false,
            is_measuring: true,
        };
        let mut stale = Sweeps::backward(lir.blocks.len());
        while let Some(position) = stale.next() {
            // With a value gone, distances round a loop could grow a step at a time, almost without end. In a tangle
            // they could shrink so. They only guide choices, and may be left as they are.
            scanner.is_measuring = !scanner.has_exiled && !stale.is_tangled();
            let block = &lir.blocks[position];
            if scanner.scan(block) {
                func[block.id].preds.iter().for_each(|edge| stale.add(lir.positions[edge.block]));
            }
        }
        scanner
    }

    pub fn live_in(&self, block: BlockId) -> &[Live] {
        &self.live[indices(&self.blocks[block].live_in)]
    }

    pub fn pressure(&self, block: BlockId) -> [u32; 2] {
        self.blocks[block].pressure
    }
}

struct Scanner<'a> {
    func: &'a Func,
    flow: &'a Flow,
    lir: &'a Lir,
    frequencies: &'a Frequencies,
    uses: Uses,
    /// By virtual register, with no regard to the calls of the block being scanned.
    next: Vec<NextUse>,
    /// Each that has been live in this block.
    seen: Vec<VirtualReg>,
    counts: [u32; 2],
    max_live: usize,
    /// Whether there were any at the start. Asking the set takes time that grows with the function.
    had_exiles: bool,
    has_exiled: bool,
    /// Whether a change of distance alone is news to a block's predecessors.
    is_measuring: bool,
}

impl Scanner<'_> {
    /// Walks a block backward, and says whether its predecessors have more to learn.
    fn scan(&mut self, block: &LirBlock) -> bool {
        let lir = self.lir;
        let mut named = self.gather_successors(block);
        let mut pressure = self.counts;
        let mut next_call = NEVER;
        let seen_from_here = |next: NextUse, next_call: u32| match next.at {
            at if at > next_call && at != NEVER => NextUse { at: AFTER_CALL, ..NextUse::NONE },
            _ => next,
        };
        for index in indices(&block.insts).rev() {
            let inst = &lir.insts[index];
            let (first, operands) = (inst.operands.start as usize, lir.operands(inst));
            self.uses.named[index] = named;
            for (after, operand) in self.uses.after[first..].iter_mut().zip(operands) {
                *after = seen_from_here(self.next[operand.vreg.index()], next_call);
                if after.at == NEVER && self.uses.exiles.contains(operand.vreg) && !operand.role.is_use() {
                    after.at = AFTER_CALL;
                }
            }
            if let Action::Call(_) = inst.action {
                (next_call, named) = (index as u32, RegSet::EMPTY);
                self.uses.after[first..][..inst.inputs.count_ones() as usize]
                    .iter_mut()
                    .for_each(|after| *after = seen_from_here(*after, next_call));
            } else {
                named = named.union(inst.clobbers);
            }
            let mut reused = None;
            for (position, operand) in operands.iter().enumerate().rev() {
                let after = self.uses.after[first + position];
                match operand.role {
                    Role::FixedUse(reg) => {
                        named = named.with(reg);
                        self.set(operand.vreg, NextUse::sure(index, reg));
                    }
                    role if role.is_use() => {
                        let inherited = reused.filter(|&(input, _)| input == position && after.at == NEVER);
                        let hint = inherited.map_or(after.hint, |(_, hint)| hint);
                        self.set(operand.vreg, NextUse::sure(index, hint));
                    }
                    role => {
                        match role {
                            Role::ReuseDef(input) => reused = Some((usize::from(input), after.hint)),
                            Role::FixedDef(reg) if next_call != index as u32 => named = named.with(reg),
                            _ => {}
                        }
                        self.remove(operand.vreg);
                    }
                }
            }
            pressure = [0, 1].map(|class| pressure[class].max(self.counts[class]));
        }

        self.drop_exiles(block, next_call);
        let start = self.uses.live.len();
        for vreg in self.seen.drain(..) {
            let mut next = seen_from_here(std::mem::replace(&mut self.next[vreg.index()], NextUse::NONE), next_call);
            if next.at < AFTER_CALL {
                next.at -= block.insts.start;
            }
            if next.at != NEVER {
                self.uses.live.push(Live { vreg, next });
            }
        }
        self.counts = [0; 2];
        self.uses.blocks[block.id].pressure = pressure;
        self.replace_live_in(block.id, start)
    }

    /// Keeps exiles out of what is live at the start of the block, unless they are its phis.
    fn drop_exiles(&mut self, block: &LirBlock, first_call: u32) {
        let (lir, live_count) = (self.lir, self.counts.iter().sum::<u32>() as usize);
        if live_count <= self.max_live && !self.had_exiles && !self.has_exiled {
            return;
        }
        let phis: Vec<NextUse> = lir.params(block).iter().map(|&phi| self.remove(phi)).collect();
        let mut excess = self.counts.iter().sum::<u32>() as usize;
        for index in 0..self.seen.len() {
            if self.uses.exiles.contains(self.seen[index]) {
                excess -= usize::from(self.remove(self.seen[index]).at != NEVER);
            }
        }
        excess = excess.saturating_sub(self.max_live);
        if excess > 0 {
            let may_go = |vreg: &VirtualReg| self.next[vreg.index()].at != NEVER && lir.info(*vreg).handed().is_none();
            let mut candidates: Vec<VirtualReg> = self.seen.iter().copied().filter(may_go).collect();
            // The one that is needed last goes first, and of equals the oldest.
            candidates.sort_unstable_by_key(|vreg| (Reverse(self.next[vreg.index()].at.min(first_call)), vreg.0));
            candidates.dedup();
            for vreg in candidates.into_iter().take(excess) {
                self.remove(vreg);
                self.has_exiled |= self.uses.exiles.insert(vreg);
            }
        }
        // Any phi may yet be exiled, and is then needed whether or not a use is in sight.
        for (&phi, next) in lir.params(block).iter().zip(phis) {
            self.offer(phi, NextUse { at: next.at.min(AFTER_CALL), ..next });
        }
    }

    /// Takes the values at the end of `live` as the block's. Exiles apart, sets only grow and distances only shrink.
    fn replace_live_in(&mut self, block: BlockId, start: usize) -> bool {
        let Uses { blocks, live, exiles, .. } = &mut self.uses;
        let (old, new) = (&live[indices(&blocks[block].live_in)], &live[start..]);
        let followed = |values: &[Live]| values.iter().filter(|live| !exiles.contains(live.vreg)).count();
        let total = |values: &[Live]| values.iter().map(|live| u64::from(live.next.at)).sum::<u64>();
        let has_grown = if self.has_exiled { followed(new) > followed(old) } else { new.len() > old.len() };
        let changed = has_grown || (self.is_measuring && total(old) != total(new));
        let (first, count) =
            (if new.len() <= old.len() { blocks[block].live_in.start as usize } else { start }, new.len());
        if first != start {
            live.copy_within(start.., first);
            live.truncate(start);
        }
        blocks[block].live_in = first as u32..(first + count) as u32;
        changed
    }

    /// Starts from what is live at the block's end, and returns the registers that those values ask for.
    fn gather_successors(&mut self, block: &LirBlock) -> RegSet {
        let (flow, lir) = (self.flow, self.lir);
        let mut named = RegSet::EMPTY;
        let (func, frequencies) = (self.func, self.frequencies);
        let succs =
            || func[block.id].succs.iter().map(|edge| (edge.block, frequencies.of_edge(func, block.id, edge.block)));
        let total: f32 = succs().map(|(_, frequency)| frequency).sum();
        for (succ, frequency) in succs() {
            let share = frequency / total;
            let is_rare = flow.is_cold(succ) && !flow.is_cold(block.id);
            let leaves_loop = flow.loops.of(block.id).is_some_and(|inside| !flow.loops.contains(inside, succ));
            let delay = block.insts.end + if is_rare || leaves_loop { DETOUR } else { 0 };
            for index in indices(&self.uses.blocks[succ].live_in) {
                let Live { vreg, next } = self.uses.live[index];
                let hint = if is_rare { Reg::NONE } else { next.hint };
                let next = NextUse { hint, chance: next.chance.times(share), ..next.delayed(delay) };
                if next.hint != Reg::NONE {
                    named = named.with(next.hint);
                }
                self.offer(vreg, next);
            }
            // A phi's argument is needed no sooner than the phi is. One phi may be another's argument.
            let params = lir.params(lir.block(succ));
            let needs: smallvec::SmallVec<[NextUse; 8]> = params.iter().map(|&param| self.remove(param)).collect();
            for (&arg, next) in lir.passed(block).iter().zip(needs).filter(|(_, next)| next.at != NEVER) {
                self.offer(arg, next);
            }
        }
        named
    }

    fn offer(&mut self, vreg: VirtualReg, next: NextUse) {
        let known = self.next[vreg.index()];
        let nearest = if next.at < known.at { next } else { known };
        self.set(vreg, NextUse { chance: known.chance.plus(next.chance), ..nearest });
    }

    fn set(&mut self, vreg: VirtualReg, next: NextUse) {
        if std::mem::replace(&mut self.next[vreg.index()], next).at == NEVER {
            self.seen.push(vreg);
            self.counts[self.lir.info(vreg).class as usize] += 1;
        }
    }

    fn remove(&mut self, vreg: VirtualReg) -> NextUse {
        let next = std::mem::replace(&mut self.next[vreg.index()], NextUse::NONE);
        if next.at != NEVER {
            self.counts[self.lir.info(vreg).class as usize] -= 1;
        }
        next
    }
}

//! Follows the quantities that a debugger may ask for through the allocated code.
//!
//! A place holds a quantity from where a witness is made there, or moved there, until it is overwritten. That may be
//! long after the last use. Where paths meet, it holds only what it holds on all of them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Aux, BlockId, Func, Op, Quantity, SlotId, Witness, word_size};

use super::contents::{Contents, Holdings, Place};
use crate::RegSet;
use crate::abi::{Convention, Location};
use crate::allocate::{Home, Step};
use crate::emit::Program;
use crate::lir::{Action, VirtualReg, indices};

/// Settles the witnesses while the ops are still generic, and gives those that are the addresses of slots.
pub(crate) fn settle(func: &mut Func) -> Vec<(SlotId, Quantity)> {
    let mut live = EntitySet::with_capacity(func.values.len());
    live.extend(func.live_values());
    func.settle_witnesses(|id| live.contains(id).then_some(id));
    func.debug.merge_equal_quantities();
    let slot = |&(quantity, witness): &(Quantity, Witness)| match witness {
        Witness::Value(id) if let (Op::LocalAddr, Aux::Slot(slot)) = (func[id].op, func[id].aux) => {
            Some((slot, quantity))
        }
        _ => None,
    };
    func.debug.witnesses.iter().filter_map(slot).collect()
}

/// A quantity gets another first place, or loses its last.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub moment: Moment,
    pub quantity: Quantity,
    pub place: Option<Place>,
}

/// Each has the index of a step in its block.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    Entry,
    During(u32),
    After(u32),
}

pub(crate) struct Tracking<'a> {
    program: Program<'a>,
    frame_depth: i32,
    /// Both are sorted.
    of_vregs: Vec<(VirtualReg, Quantity)>,
    of_slots: Vec<(SlotId, Quantity)>,
    witnessing: EntitySet<VirtualReg>,
    /// Before the block's phis are made.
    entries: SecondaryMap<BlockId, Option<Range<u32>>>,
    /// What those ranges are of.
    held: Holdings,
    changes: Vec<Change>,
    changes_of: SecondaryMap<BlockId, Range<u32>>,
}

impl<'a> Tracking<'a> {
    pub fn new(program: Program<'a>, convention: &Convention, mut of_slots: Vec<(SlotId, Quantity)>) -> Tracking<'a> {
        let Program { func, lir, plan, .. } = program;
        let value = |&(quantity, witness): &(Quantity, Witness)| match witness {
            Witness::Value(id) => Some((func.resolve(id), quantity)),
            _ => None,
        };
        let mut of_values: Vec<_> = func.debug.witnesses.iter().filter_map(value).collect();
        of_values.sort_unstable();
        let mut is_witness = EntitySet::with_capacity(func.values.len());
        is_witness.extend(of_values.iter().map(|it| it.0));
        let defined = lir.definitions.iter().filter(|it| is_witness.contains(it.0));
        let mut of_vregs: Vec<_> =
            defined.flat_map(|&(id, vreg)| with_key(&of_values, id).map(move |it| (vreg, it))).collect();
        of_vregs.sort_unstable();
        of_slots.retain(|&(slot, _)| plan.slots_in_use.contains(slot));
        of_slots.sort_unstable();
        let mut witnessing = EntitySet::with_capacity(lir.vregs.len());
        witnessing.extend(of_vregs.iter().map(|it| it.0));
        let (frame_depth, entries, changes_of) = (program.frame_depth(), func.block_map(), func.block_map());
        let changes = Vec::with_capacity(2 * lir.insts.len());
        let held = Vec::with_capacity(8 * lir.blocks.len());
        let mut tracking =
            Tracking { program, frame_depth, of_vregs, of_slots, witnessing, entries, held, changes, changes_of };
        tracking.arrive(func.entry(), &tracking.on_entry(convention));
        tracking.solve();
        tracking
    }

    fn on_entry(&self, convention: &Convention) -> Holdings {
        let Program { func, target, .. } = self.program;
        let offset = |offset: u64| (offset + u64::from(target.machine().link_bytes)) as i32;
        let argument = |&(quantity, witness): &(Quantity, Witness)| {
            let Witness::Argument(index) = witness else { return None };
            Some(match convention.own.params[index as usize] {
                Location::Reg { reg, .. } => (quantity, Place::Reg(reg)),
                Location::Stack { offset: at, .. } => (quantity, Place::Frame(offset(at))),
                Location::Memory { offset: at, .. } => (quantity, Place::FrameAddress(offset(at))),
            })
        };
        let pinned = self.of_slots.iter().filter(|&&(slot, _)| func.slots[slot].pinned);
        let pinned = pinned.map(|&(slot, quantity)| (quantity, Place::FrameAddress(self.slot_offset(slot))));
        let mut contents = Contents::default();
        for (quantity, place) in func.debug.witnesses.iter().filter_map(argument).chain(pinned) {
            contents.add(quantity, place);
        }
        contents.holdings
    }

    /// What is known only shrinks, so this ends.
    fn solve(&mut self) {
        let Program { func, lir, .. } = self.program;
        let (mut is_stale, mut contents) = (vec![false; lir.blocks.len()], Contents::default());
        let mut stale = BinaryHeap::from([Reverse(0)]);
        while let Some(Reverse(position)) = stale.pop() {
            let block = lir.blocks[position].id;
            is_stale[position] = false;
            self.run(block, &mut contents);
            for succ in func[block].succs.iter().map(|edge| edge.block) {
                let has_changed = self.arrive(succ, &contents.holdings);
                if has_changed && !std::mem::replace(&mut is_stale[lir.positions[succ]], true) {
                    stale.push(Reverse(lir.positions[succ]));
                }
            }
        }
    }

    /// Says whether what is known at the start of the block has changed.
    fn arrive(&mut self, block: BlockId, holdings: &[(Quantity, Place)]) -> bool {
        let Some(known) = &mut self.entries[block] else {
            self.entries[block] = Some(self.held.len() as u32..(self.held.len() + holdings.len()) as u32);
            self.held.extend_from_slice(holdings);
            return true;
        };
        let end = known.start + intersect(&mut self.held[indices(known)], holdings) as u32;
        std::mem::replace(&mut known.end, end) != end
    }

    fn held_at(&self, block: BlockId) -> &[(Quantity, Place)] {
        self.entries[block].as_ref().map_or(&[], |known| &self.held[indices(known)])
    }

    fn run(&mut self, block: BlockId, contents: &mut Contents) {
        let first = self.changes.len() as u32;
        self.enter(block, contents);
        self.note(Moment::Entry, contents);
        for (index, &step) in (0..).zip(self.program.allocation.steps_of(block)) {
            self.overwrite(step, contents);
            self.note(Moment::During(index), contents);
            self.fill(step, contents);
            self.note(Moment::After(index), contents);
        }
        self.changes_of[block] = first..self.changes.len() as u32;
    }

    #[inline]
    fn note(&mut self, moment: Moment, contents: &mut Contents) {
        if !contents.news.is_empty() {
            self.changes.extend(contents.news.drain(..).map(|(quantity, place)| Change { moment, quantity, place }));
        }
    }

    pub(super) fn quantity_count(&self) -> usize {
        self.program.func.debug.quantity_count()
    }

    /// All that happens in a block, starting from nothing.
    pub(super) fn changes_in(&self, block: BlockId) -> impl Iterator<Item = Change> {
        let held = self.held_at(block).chunk_by(|a, b| a.0 == b.0);
        let on_entry = held.map(|all| Change { moment: Moment::Entry, quantity: all[0].0, place: Some(all[0].1) });
        on_entry.chain(self.changes[indices(&self.changes_of[block])].iter().copied())
    }

    fn slot_offset(&self, slot: SlotId) -> i32 {
        self.program.plan.frame.slots[slot] - self.frame_depth
    }

    fn place(&self, home: Home) -> Place {
        match home {
            Home::Reg(reg) => Place::Reg(reg),
            Home::Spill(spill) => Place::Frame(self.program.plan.spills[spill as usize] - self.frame_depth),
        }
    }

    fn enter(&self, block: BlockId, contents: &mut Contents) {
        let Program { lir, allocation, .. } = self.program;
        contents.start_with(self.held_at(block));
        for index in indices(&lir.block(block).params) {
            if let Some(&Some(home)) = allocation.phi_homes.get(index) {
                self.define(lir.edge_regs[index], home, contents);
            }
        }
    }

    #[inline]
    fn define(&self, vreg: VirtualReg, home: Home, contents: &mut Contents) {
        if self.witnessing.contains(vreg) {
            with_key(&self.of_vregs, vreg).for_each(|quantity| contents.renew(quantity, self.place(home)));
        }
    }

    fn overwrite(&self, step: Step, contents: &mut Contents) {
        let Program { lir, allocation, plan, .. } = self.program;
        match step {
            Step::Dropped => {}
            Step::Move { to: Home::Spill(spill), .. } => {
                contents.lose_frame(plan.spills[spill as usize] - self.frame_depth)
            }
            Step::Move { to: Home::Reg(to), .. } | Step::Remake { to, .. } => contents.lose_regs(RegSet::of(&[to])),
            Step::Inst(index) => match &lir.insts[index as usize] {
                inst if inst.action == Action::Nothing => {}
                inst if let Action::Redefine(slot) = inst.action => {
                    if plan.slots_in_use.contains(slot) {
                        contents.lose_frame(self.slot_offset(slot));
                    }
                }
                inst => {
                    let operands = lir.operands(inst).iter().zip(&allocation.homes[indices(&inst.operands)]);
                    contents.lose_regs(operands.fold(inst.clobbers, |lost, (operand, &home)| match home {
                        Home::Reg(reg) if !operand.role.is_use() => lost.with(reg),
                        _ => lost,
                    }))
                }
            },
        }
    }

    fn fill(&self, step: Step, contents: &mut Contents) {
        let Program { lir, allocation, .. } = self.program;
        match step {
            Step::Dropped => {}
            Step::Move { from, to } => contents.copy(self.place(from), self.place(to)),
            Step::Remake { inst, to } => {
                self.define(lir.operands(&lir.insts[inst as usize])[0].vreg, Home::Reg(to), contents)
            }
            Step::Inst(index) => {
                let inst = &lir.insts[index as usize];
                if let Action::Redefine(slot) = inst.action {
                    let address = Place::FrameAddress(self.slot_offset(slot));
                    with_key(&self.of_slots, slot).for_each(|quantity| contents.renew(quantity, address));
                }
                let operands = lir.operands(inst).iter().zip(&allocation.homes[indices(&inst.operands)]);
                let results = operands.filter(|(operand, _)| !operand.role.is_use());
                results.for_each(|(operand, &home)| self.define(operand.vreg, home, contents));
            }
        }
    }
}

impl Program<'_> {
    /// How far the stack pointer in the body is below the caller's. Without a link register, the call pushes a word.
    pub(super) fn frame_depth(self) -> i32 {
        (self.plan.frame.size + word_size() as u32 - self.target.machine().link_bytes) as i32
    }
}

fn with_key<K: Ord + Copy>(sorted: &[(K, Quantity)], key: K) -> impl Iterator<Item = Quantity> {
    sorted[sorted.partition_point(|it| it.0 < key)..].iter().take_while(move |it| it.0 == key).map(|it| it.1)
}

/// Moves to the front those that `other` has too, and counts them.
fn intersect(known: &mut [(Quantity, Place)], other: &[(Quantity, Place)]) -> usize {
    let (mut count, mut others) = (0, other.iter().peekable());
    for index in 0..known.len() {
        let item = known[index];
        while others.next_if(|&&other| other < item).is_some() {}
        if others.peek() == Some(&&item) {
            known[count] = item;
            count += 1;
        }
    }
    count
}

//! An allocator that walks the blocks once, each after its predecessors, and keeps what is needed soonest.
//!
//! A value is in at most one register at a time, and has a spill slot of its own, numbered as it is. The walk only
//! notes where a value leaves its register unsaved. Afterwards each edge gets the moves that its two ends differ by,
//! each value's stores are placed where they cost least, and phis share slots with their arguments.

mod edges;
mod instruction;
mod joins;
mod loops;
mod saves;
mod shuffle;
mod slots;
mod uses;

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_opt::Frequencies;
use ingot_ssa::{BlockId, Func};

use super::{Allocation, Home, Step};
use crate::flow::Flow;
use crate::lir::{Lir, LirBlock, Operand, Role, VirtualReg, indices};
use crate::{Machine, Reg, RegSet};
use loops::LoopFacts;
use saves::Save;
use uses::{NEVER, Uses};

/// How far a value's flow into phis is followed to find it a register.
const MAX_FLOW_STEPS: usize = 6;

#[derive(Clone, Copy)]
struct ValueState {
    /// Where it is now, if in a register.
    reg: Reg,
    /// Where it last was. For a phi, where it starts, or where its first argument was put.
    usual: Reg,
    phi_of: PackedOption<BlockId>,
    /// The phi, or the result in the same register, that it becomes.
    flows_into: PackedOption<VirtualReg>,
    /// Its next use, while it is in a register.
    next: u32,
    /// The last block that it was found live at the start of.
    live_at: PackedOption<BlockId>,
    /// Its first register, and the step before which it is there.
    birth: (Reg, u32),
    birthplace: PackedOption<BlockId>,
}

/// A value in a register, at one end of a block.
#[derive(Clone, Copy, Debug)]
struct Holding {
    vreg: VirtualReg,
    reg: Reg,
    /// Its slot has it too.
    saved: bool,
}

#[derive(Clone, Default)]
struct BlockState {
    /// In `Allocator::holdings`. Every other live value is in its slot.
    entry: Range<u32>,
    exit: Range<u32>,
    steps: Range<u32>,
}

/// Steps to go before one of those that the walk made. Those of one place run in the order of their phases.
#[derive(Clone, Copy)]
struct Insertion {
    before: u32,
    phase: Phase,
    step: Step,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Save,
    Shuffle,
}

struct Allocator<'a> {
    func: &'a Func,
    flow: &'a Flow,
    lir: &'a Lir,
    machine: &'a Machine,
    uses: &'a Uses,
    frequencies: &'a Frequencies,
    loops: Vec<LoopFacts>,
    values: Vec<ValueState>,
    blocks: SecondaryMap<BlockId, BlockState>,
    holdings: Vec<Holding>,

    block: BlockId,
    /// Of the instruction at hand.
    index: u32,
    /// What each of the `occupied` registers holds.
    holders: [VirtualReg; Reg::COUNT],
    occupied: RegSet,
    saved: RegSet,
    /// The registers that the innermost loop's header expects values in, and those that its instructions name.
    carried: RegSet,
    contested: RegSet,

    steps: Vec<Step>,
    homes: Vec<Home>,
    saves: Vec<Save>,
    insertions: Vec<Insertion>,
}

pub(super) fn allocate(
    func: &Func,
    flow: &Flow,
    lir: &Lir,
    frequencies: &Frequencies,
    machine: &Machine,
    max_live: usize,
) -> Allocation {
    let uses = &Uses::new(func, flow, lir, frequencies, max_live);
    let unknown = ValueState {
        reg: Reg::NONE,
        usual: Reg::NONE,
        phi_of: None.into(),
        flows_into: None.into(),
        next: NEVER,
        live_at: None.into(),
        birth: (Reg::NONE, 0),
        birthplace: None.into(),
    };
    let mut allocator = Allocator {
        loops: loops::survey(func, flow, lir, uses, frequencies),
        func,
        flow,
        lir,
        machine,
        uses,
        frequencies,
        values: vec![unknown; lir.vregs.len()],
        blocks: func.block_map(),
        holdings: Vec::with_capacity(8 * lir.blocks.len()),
        block: func.entry(),
        index: 0,
        holders: [VirtualReg(0); Reg::COUNT],
        occupied: RegSet::EMPTY,
        saved: RegSet::EMPTY,
        carried: RegSet::EMPTY,
        contested: RegSet::EMPTY,
        steps: Vec::with_capacity(2 * lir.insts.len()),
        homes: vec![Home::Reg(Reg::NONE); lir.operands.len()],
        saves: Vec::new(),
        insertions: Vec::new(),
    };
    allocator.trace_flows();
    lir.blocks.iter().for_each(|block| allocator.walk(block));
    let mut slots = allocator.connect_blocks();
    allocator.place_saves();
    slots.reuse_if_many(&allocator);
    allocator.assemble(slots)
}

impl Allocator<'_> {
    fn value(&mut self, vreg: VirtualReg) -> &mut ValueState {
        &mut self.values[vreg.index()]
    }

    fn holdings(&self, range: &Range<u32>) -> &[Holding] {
        &self.holdings[indices(range)]
    }

    fn trace_flows(&mut self) {
        let lir = self.lir;
        if lir.edge_regs.is_empty() {
            return;
        }
        for inst in &lir.insts {
            let operands = lir.operands(inst);
            for operand in operands {
                if let Role::ReuseDef(input) = operand.role
                    && self.uses.after[inst.operands.start as usize + usize::from(input)].at == NEVER
                {
                    self.value(operands[usize::from(input)].vreg).flows_into = operand.vreg.into();
                }
            }
        }
        let mut edges: Vec<&LirBlock> = lir.blocks.iter().filter(|block| !block.passed.is_empty()).collect();
        edges.sort_by(|a, b| self.frequencies[a.id].total_cmp(&self.frequencies[b.id]));
        for block in edges {
            let succ = self.func[block.id].succ(0);
            for (&arg, &phi) in lir.passed(block).iter().zip(lir.params(lir.block(succ))) {
                self.value(phi).phi_of = succ.into();
                if arg != phi {
                    self.value(arg).flows_into = phi.into();
                }
            }
        }
    }

    /// The phis that a value becomes, the nearest first.
    fn later_phis(&self, vreg: VirtualReg) -> impl Iterator<Item = VirtualReg> {
        let next = |vreg: &VirtualReg| self.values[vreg.index()].flows_into.expand();
        std::iter::successors(next(&vreg), next)
            .take(MAX_FLOW_STEPS)
            .filter(|phi| self.values[phi.index()].phi_of.is_some())
    }

    /// The register of a phi that the value becomes.
    fn destined(&self, vreg: VirtualReg) -> Reg {
        self.later_phis(vreg)
            .map(|phi| self.values[phi.index()].usual)
            .find(|&reg| reg != Reg::NONE)
            .unwrap_or(Reg::NONE)
    }

    fn walk(&mut self, block: &LirBlock) {
        self.block = block.id;
        let first_step = self.steps.len() as u32;
        self.enter(block);
        self.blocks[block.id].entry = self.record_holdings();
        if let Some(inside) = self.flow.loops.of(block.id) {
            let facts = &mut self.loops[inside.index()];
            if self.flow.loops.is_header(block.id) {
                facts.carried = self.occupied;
            }
            (self.carried, self.contested) = (facts.carried, facts.named);
        } else {
            (self.carried, self.contested) = (RegSet::EMPTY, RegSet::EMPTY);
        }
        indices(&block.insts).for_each(|index| self.instruction(index));
        self.blocks[block.id].exit = self.record_holdings();
        self.blocks[block.id].steps = first_step..self.steps.len() as u32;
        self.occupied.iter().for_each(|reg| self.release(reg));
    }

    fn record_holdings(&mut self) -> Range<u32> {
        let start = self.holdings.len() as u32;
        let holding = |reg: Reg| Holding { vreg: self.holders[reg.index()], reg, saved: self.saved.contains(reg) };
        self.holdings.extend(self.occupied.iter().map(holding));
        start..self.holdings.len() as u32
    }

    fn occupy(&mut self, Holding { vreg, reg, saved }: Holding) {
        debug_assert!(!self.occupied.contains(reg));
        self.holders[reg.index()] = vreg;
        self.occupied = self.occupied.with(reg);
        self.saved = if saved { self.saved.with(reg) } else { self.saved.except(reg) };
        let value = self.value(vreg);
        value.reg = reg;
        if value.phi_of.is_none() || value.usual == Reg::NONE {
            value.usual = reg;
        }
    }

    fn release(&mut self, reg: Reg) {
        self.occupied = self.occupied.except(reg);
        self.value(self.holders[reg.index()]).reg = Reg::NONE;
    }

    /// Gives a value its first register, in which it is before the step `at`.
    fn define(&mut self, vreg: VirtualReg, reg: Reg, at: usize) {
        let (block, is_constant) = (self.block, self.lir.info(vreg).shared().is_some());
        let is_exile = self.uses.exiles.contains(vreg);
        self.occupy(Holding { vreg, reg, saved: is_constant || is_exile });
        if is_exile && !is_constant {
            self.saves.push(Save { vreg, reg, block, before: at as u32 });
        }
        let value = self.value(vreg);
        (value.usual, value.birth, value.birthplace) = (reg, (reg, at as u32), block.into());
        let first_phi = self.later_phis(vreg).next();
        if let Some(phi) = first_phi.filter(|&phi| self.values[phi.index()].usual == Reg::NONE) {
            self.value(phi).usual = reg;
        }
    }

    fn assemble(mut self, mut slots: slots::Slots) -> Allocation {
        self.insertions.sort_by_key(|insertion| (insertion.before, insertion.phase));
        let mut number = |home: Home| match home {
            Home::Spill(vreg) => Home::Spill(slots.number(vreg)),
            reg => reg,
        };
        let recipe = |vreg: u32| self.lir.vregs.get(vreg as usize)?.shared();
        let mut steps = Vec::with_capacity(self.steps.len() + self.insertions.len());
        let mut blocks = self.func.block_map();
        let mut insertions = self.insertions.iter().peekable();
        for block in &self.lir.blocks {
            let start = steps.len() as u32;
            for at in self.blocks[block.id].steps.clone() {
                let inserted =
                    std::iter::from_fn(|| insertions.next_if(|next| next.before == at)).map(|next| next.step);
                steps.extend(inserted.chain([self.steps[at as usize]]).map(|step| match step {
                    Step::Move { from: Home::Spill(vreg), to: Home::Reg(to) } if let Some(inst) = recipe(vreg) => {
                        Step::Remake { inst, to }
                    }
                    Step::Move { from, to } => Step::Move { from: number(from), to: number(to) },
                    step => step,
                }));
            }
            blocks[block.id] = start..steps.len() as u32;
        }
        self.homes.iter_mut().for_each(|home| *home = number(*home));
        let argument_spill = |operand: &Operand| match operand.role {
            Role::FixedDef(reg) => Some((reg, slots.private_number(operand.vreg)?)),
            _ => None,
        };
        let argument_spills = self.lir.operands(&self.lir.insts[0]).iter().filter_map(argument_spill).collect();
        let mut phi_homes = vec![None; self.lir.edge_regs.len()];
        for index in self.lir.blocks.iter().flat_map(|block| indices(&block.params)) {
            let phi = self.lir.edge_regs[index];
            phi_homes[index] = match self.values[phi.index()].birth.0 {
                Reg::NONE => slots.given_number(phi).map(Home::Spill),
                reg => Some(Home::Reg(reg)),
            };
        }
        Allocation { steps, blocks, phi_homes, homes: self.homes, spills: slots.count(), argument_spills }
    }
}

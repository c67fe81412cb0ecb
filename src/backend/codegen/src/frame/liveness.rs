//! Which parts of the frame are in use where, and which of them hold pointers at each call.
//!
//! The allocator says nothing of what its spill slots hold. So this runs backward over its moves: a place holds a
//! pointer if some path takes its contents to an operand of type `Ptr`.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ingot_ssa::{Aux, BlockId, Func, SlotId, ValueId};

use super::cells::Cells;
use super::exposure::slot_bases;
use super::packing::ArgumentHome;
use crate::RegSet;
use crate::allocate::{Allocation, Home, Step};
use crate::bits::Bits;
use crate::flow::Flow;
use crate::lir::{Action, Lir, indices};
use crate::sweeps::Sweeps;

/// With more shareable cells than this none share memory, since their conflicts may take quadratic space.
const MAX_SHARING_CELLS: usize = 4096;

pub(super) struct Liveness {
    /// For each call: its instruction, the cells whose pointers are live across it, and the arguments in their homes.
    pub calls: Vec<(u32, Bits, u16)>,
    /// The cells that are live at the start of each block.
    pub at_start: SecondaryMap<BlockId, Bits>,
    /// The cells that anything reads or writes.
    pub used: Bits,
    /// For each cell, those that are live where it is defined. `None` if all must be kept apart.
    pub conflicts: Option<Vec<Bits>>,
}

#[derive(Clone, Default)]
struct State {
    live: Bits,
    /// The live spill slots that hold pointers, and the live slots whose layouts have any.
    pointers: Bits,
    live_regs: RegSet,
    pointer_regs: RegSet,
}

impl State {
    fn union_with(&mut self, other: &State) -> bool {
        let regs = (self.live_regs, self.pointer_regs);
        (self.live_regs, self.pointer_regs) = (regs.0.union(other.live_regs), regs.1.union(other.pointer_regs));
        self.live.union_with(&other.live)
            | self.pointers.union_with(&other.pointers)
            | (regs != (self.live_regs, self.pointer_regs))
    }

    fn read(&mut self, home: Home, is_pointer: bool) {
        match home {
            Home::Reg(reg) => {
                self.live_regs = self.live_regs.with(reg);
                if is_pointer {
                    self.pointer_regs = self.pointer_regs.with(reg);
                }
            }
            Home::Spill(spill) => self.read_cell(spill as usize, is_pointer),
        }
    }

    fn read_cell(&mut self, cell: usize, is_pointer: bool) {
        self.live.insert(cell);
        if is_pointer {
            self.pointers.insert(cell);
        }
    }

    /// Says whether what is written is used as a pointer.
    fn write(&mut self, home: Home) -> bool {
        match home {
            Home::Reg(reg) => {
                let is_pointer = self.pointer_regs.contains(reg);
                (self.live_regs, self.pointer_regs) = (self.live_regs.except(reg), self.pointer_regs.except(reg));
                is_pointer
            }
            Home::Spill(spill) => self.write_cell(spill as usize),
        }
    }

    fn write_cell(&mut self, cell: usize) -> bool {
        self.live.remove(cell);
        self.pointers.remove(cell)
    }
}

/// What a step does, as seen in the state just after it.
enum Event {
    Call(u32),
    Define(usize),
    DeadMove,
}

struct Analysis<'a> {
    func: &'a Func,
    lir: &'a Lir,
    cells: &'a Cells,
    homes: &'a [Home],
    bases: SecondaryMap<ValueId, PackedOption<SlotId>>,
}

/// Also drops the moves whose results nothing reads.
pub(super) fn analyse(
    func: &Func,
    flow: &Flow,
    lir: &Lir,
    allocation: &mut Allocation,
    cells: &Cells,
    arguments: &[ArgumentHome],
) -> Liveness {
    let count = cells.len();
    let shareable = cells.iter().filter(|cell| cell.is_shareable).count();
    let conflicts = (shareable <= MAX_SHARING_CELLS).then(|| vec![Bits::default(); count]);
    let mut liveness = Liveness { calls: Vec::new(), at_start: SecondaryMap::new(), used: Bits::default(), conflicts };
    if count == 0 {
        return liveness;
    }
    let analysis = Analysis { func, lir, cells, homes: &allocation.homes, bases: slot_bases(func, flow) };
    liveness.at_start = func.block_map();
    let mut exits = analysis.solve(flow, allocation);
    for &block in flow.order.iter().rev() {
        let mut state = exits[block].take().unwrap_or_default();
        for step in allocation.steps[indices(&allocation.blocks[block])].iter_mut().rev() {
            let mut is_dead = false;
            analysis.step(*step, &mut state, |event, state| match event {
                Event::Call(inst) => {
                    let in_place = arguments.iter().filter(|home| state.live.contains(home.cell));
                    liveness.calls.push((inst, state.pointers.clone(), in_place.map(|home| 1 << home.bit).sum()));
                }
                Event::Define(cell) => liveness.define(cell, &state.live),
                Event::DeadMove => is_dead = true,
            });
            if is_dead {
                *step = Step::Dropped;
            }
        }
        if block == func.entry() {
            state.live.iter().for_each(|cell| liveness.define(cell, &state.live));
        }
        liveness.at_start[block] = state.live;
    }
    liveness
}

impl Liveness {
    fn define(&mut self, cell: usize, live: &Bits) {
        self.used.insert(cell);
        if let Some(conflicts) = &mut self.conflicts {
            conflicts[cell].union_with(live);
        }
    }
}

impl Analysis<'_> {
    /// The state at the end of each block that has a successor.
    fn solve(&self, flow: &Flow, allocation: &Allocation) -> SecondaryMap<BlockId, Option<State>> {
        let mut exits: SecondaryMap<BlockId, Option<State>> = self.func.block_map();
        let (mut stale, mut state) = (Sweeps::backward(flow.order.len()), State::default());
        while let Some(position) = stale.next() {
            let block = flow.order[position];
            // The entry has no predecessor to tell.
            if position == 0 {
                continue;
            }
            match &exits[block] {
                Some(exit) => state.clone_from(exit),
                None => state = State::default(),
            }
            for &step in allocation.steps_of(block).iter().rev() {
                self.step(step, &mut state, |_, _| {});
            }
            for pred in self.func[block].preds.iter().map(|edge| edge.block) {
                if exits[pred].get_or_insert_default().union_with(&state) {
                    stale.add(self.lir.positions[pred]);
                }
            }
        }
        exits
    }

    /// Turns the state after a step into the state before it.
    fn step(&self, step: Step, state: &mut State, mut observe: impl FnMut(Event, &State)) {
        let index = match step {
            Step::Inst(index) => index,
            Step::Dropped => return,
            Step::Remake { to, .. } if !state.live_regs.contains(to) => return observe(Event::DeadMove, state),
            Step::Remake { to, .. } => {
                state.write(Home::Reg(to));
                return;
            }
            Step::Move { from, to } => {
                match to {
                    Home::Spill(spill) if state.live.contains(spill as usize) => {
                        observe(Event::Define(spill as usize), state)
                    }
                    Home::Reg(reg) if state.live_regs.contains(reg) => {}
                    _ => return observe(Event::DeadMove, state),
                }
                let is_pointer = state.write(to);
                return state.read(from, is_pointer);
            }
        };
        let inst = &self.lir.insts[index as usize];
        let operands = || self.lir.operands(inst).iter().zip(&self.homes[indices(&inst.operands)]);
        for (_, &home) in operands().filter(|(operand, _)| !operand.role.is_use()) {
            state.write(home);
        }
        match inst.action {
            Action::Call(_) => observe(Event::Call(index), state),
            Action::Op(value) => self.use_slots(value, state),
            Action::Redefine(slot) => {
                if let Some(cell) = self.cells.of_slot(slot).filter(|&cell| state.live.contains(cell)) {
                    observe(Event::Define(cell), state);
                    state.write_cell(cell);
                }
            }
            _ => {}
        }
        for (operand, &home) in operands().filter(|(operand, _)| operand.role.is_use()) {
            state.read(home, self.lir.info(operand.vreg).is_pointer);
        }
    }

    /// A store counts as a use too: it may be to a part of the slot, and only `VarDef` gives up the rest.
    fn use_slots(&self, id: ValueId, state: &mut State) {
        let value = &self.func[id];
        let named = if let Aux::Slot(slot) = value.aux { Some(slot) } else { None };
        for slot in named.into_iter().chain(value.args.iter().filter_map(|&arg| self.bases[arg].expand())) {
            if let Some(cell) = self.cells.of_slot(slot) {
                state.read_cell(cell, self.cells[cell].has_pointers);
            }
        }
    }
}

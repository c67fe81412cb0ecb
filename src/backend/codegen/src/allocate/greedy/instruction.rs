//! Finds registers for the operands of one instruction.

use cranelift_entity::EntityRef;

use super::saves::Save;
use super::shuffle::{Shuffler, Source, Transfer, Transfers};
use super::uses::{AFTER_CALL, NEVER, NextUse};
use super::{Allocator, Holding};
use crate::allocate::{Home, Step};
use crate::lir::{Operand, Role, VirtualReg};
use crate::{Reg, RegSet};

/// The instruction at hand.
struct Task<'a> {
    index: usize,
    /// The index of its first operand among all.
    first: usize,
    operands: &'a [Operand],
    after: &'a [NextUse],
    /// The registers that it names for inputs, and those that it names for outputs or destroys.
    fixed: RegSet,
    killed: RegSet,
    /// The registers that its inputs have so far.
    inputs: RegSet,
    /// Those that no output may take.
    barred: RegSet,
}

impl Task<'_> {
    fn reads(&self, vreg: VirtualReg, wanted: impl Fn(Role) -> bool) -> bool {
        self.operands.iter().any(|operand| operand.vreg == vreg && wanted(operand.role))
    }
}

impl Allocator<'_> {
    pub(super) fn instruction(&mut self, index: usize) {
        let (lir, uses) = (self.lir, self.uses);
        let inst = &lir.insts[index];
        let (first, operands) = (inst.operands.start as usize, lir.operands(inst));
        if operands.first().is_some_and(|operand| lir.info(operand.vreg).handed() == Some(index as u32)) {
            return;
        }
        self.index = index as u32;
        let (mut fixed, mut killed) = (RegSet::EMPTY, inst.clobbers);
        let after = &uses.after[first..first + operands.len()];
        for (operand, after) in operands.iter().zip(after) {
            self.value(operand.vreg).next = after.at;
            match operand.role {
                Role::FixedUse(reg) => fixed = fixed.with(reg),
                Role::FixedDef(reg) => killed = killed.with(reg),
                _ => {}
            }
        }
        let task = &mut Task { index, first, operands, after, fixed, killed, inputs: RegSet::EMPTY, barred: killed };
        if fixed.union(killed).is_empty() {
            self.load_inputs(task);
        } else {
            self.fill_fixed_registers(task);
        }
        self.place_early_outputs(task);
        self.place_outputs(task);
        self.steps.push(Step::Inst(index as u32));
        self.finish_outputs(task);
    }

    fn free(&self, vreg: VirtualReg) -> RegSet {
        self.machine.allocatable.of_class(self.lir.info(vreg).class).without(self.occupied)
    }

    /// The first of `wishes` among `free`, or else one that nothing else is about to want.
    pub(super) fn choose(&self, free: RegSet, wishes: &[Reg], named: RegSet) -> Option<Reg> {
        let quiet = free.without(named.union(self.contested));
        let wished = wishes.iter().copied().find(|&reg| free.contains(reg));
        let spare = quiet.without(self.carried);
        wished.or_else(|| [spare.without(self.machine.avoided), spare, quiet, free].into_iter().find_map(RegSet::first))
    }

    /// A free register outside `excluded`, for which the value that is needed last may have to make way.
    fn take(&mut self, task: &Task, vreg: VirtualReg, excluded: RegSet, wishes: &[Reg]) -> Reg {
        if let Some(reg) = self.choose(self.free(vreg).without(excluded), wishes, self.uses.named[task.index]) {
            return reg;
        }
        let Some(victim) = self.victim(vreg, excluded) else { return self.evict_argument(task, vreg) };
        self.evict(victim);
        victim
    }

    /// Makes room for `vreg` when the arguments of a call fill every register that the call does not name.
    fn evict_argument(&mut self, task: &Task, vreg: VirtualReg) -> Reg {
        let unnamed = self.occupied.of_class(self.lir.info(vreg).class).without(task.fixed);
        let is_argument = |reg: &Reg| !task.reads(self.holders[reg.index()], |role| !matches!(role, Role::FixedUse(_)));
        let reg = unnamed.iter().find(is_argument).expect("an instruction needs no more registers than there are");
        self.value(self.holders[reg.index()]).next = task.index as u32;
        self.evict(reg);
        reg
    }

    fn victim(&self, vreg: VirtualReg, excluded: RegSet) -> Option<Reg> {
        let candidates = self.occupied.of_class(self.lir.info(vreg).class).without(excluded);
        // What needs no store to leave is cheaper to lose, and a constant cheaper still.
        let ease = |reg: Reg| 1 + u64::from(self.saved.contains(reg)) + 2 * u64::from(self.is_constant(reg));
        let distance = |reg: Reg| u64::from(self.next_use(reg).saturating_sub(self.index));
        candidates.iter().max_by_key(|&reg| distance(reg) * ease(reg))
    }

    fn is_constant(&self, reg: Reg) -> bool {
        self.lir.info(self.holders[reg.index()]).shared().is_some()
    }

    fn next_use(&self, reg: Reg) -> u32 {
        self.values[self.holders[reg.index()].index()].next
    }

    /// The register keeps the value's bits until something else is put there.
    fn evict(&mut self, reg: Reg) {
        let vreg = self.holders[reg.index()];
        if !self.saved.contains(reg) && self.next_use(reg) != NEVER {
            self.saves.push(Save { vreg, reg, block: self.block, before: self.steps.len() as u32 });
        }
        self.release(reg);
    }

    fn relocate(&mut self, from: Reg, to: Reg) {
        let (vreg, saved) = (self.holders[from.index()], self.saved.contains(from));
        self.release(from);
        self.occupy(Holding { vreg, reg: to, saved });
        self.steps.push(Step::Move { from: Home::Reg(from), to: Home::Reg(to) });
    }

    /// The registers that hold an input now.
    fn held_inputs(&self, task: &Task) -> RegSet {
        let held = task.operands.iter().map(|operand| self.values[operand.vreg.index()].reg);
        held.filter(|&reg| reg != Reg::NONE).fold(RegSet::EMPTY, RegSet::with)
    }

    /// Brings in the inputs that may be in any register.
    fn load_inputs(&mut self, task: &mut Task) {
        for (position, &Operand { vreg, role }) in task.operands.iter().enumerate() {
            if !matches!(role, Role::Use | Role::LateUse | Role::AnyUse) {
                continue;
            }
            let mut reg = self.values[vreg.index()].reg;
            if reg == Reg::NONE && role == Role::AnyUse {
                self.homes[task.first + position] = Home::Spill(vreg.0);
                continue;
            }
            if reg == Reg::NONE {
                let is_late = task.reads(vreg, |role| role == Role::LateUse);
                let excluded =
                    self.held_inputs(task).union(task.fixed).union(if is_late { task.killed } else { RegSet::EMPTY });
                let result = task.operands.iter().position(|other| other.role == Role::ReuseDef(position as u8));
                let hint = task.after[result.filter(|_| task.after[position].at == NEVER).unwrap_or(position)].hint;
                let usual = self.values[vreg.index()].usual;
                let usual = if self.uses.named[task.index].contains(usual) { Reg::NONE } else { usual };
                reg = self.take(task, vreg, excluded, &[hint, self.destined(vreg), usual]);
                self.occupy(Holding { vreg, reg, saved: true });
                self.steps.push(Step::Move { from: Home::Spill(vreg.0), to: Home::Reg(reg) });
            }
            self.homes[task.first + position] = Home::Reg(reg);
            task.inputs = task.inputs.with(reg);
            if role == Role::LateUse {
                task.barred = task.barred.with(reg);
            }
        }
    }

    /// Empties the registers that the instruction names or destroys, and puts its inputs in place.
    fn fill_fixed_registers(&mut self, task: &mut Task) {
        let named = task.fixed.union(task.killed);
        let is_ready = |&reg: &Reg| task.reads(self.holders[reg.index()], |role| role == Role::FixedUse(reg));
        let ready = self.occupied.intersection(task.fixed).iter().filter(is_ready).fold(RegSet::EMPTY, RegSet::with);
        for reg in self.occupied.intersection(named).iter() {
            // An earlier one may have taken its place.
            if self.occupied.contains(reg) {
                self.make_way(task, reg);
            }
        }
        self.load_inputs(task);
        let mut transfers = Transfers::new();
        for (position, &Operand { vreg, role }) in task.operands.iter().enumerate() {
            let Role::FixedUse(to) = role else { continue };
            let from = match (self.values[vreg.index()].reg, self.lir.info(vreg).handed()) {
                _ if ready.contains(to) => Source::At(Home::Reg(to)),
                (_, Some(inst)) => Source::Constant(inst),
                (Reg::NONE, _) => Source::At(Home::Spill(vreg.0)),
                (reg, _) => Source::At(Home::Reg(reg)),
            };
            transfers.push(Transfer { from, to: Home::Reg(to), class: to.class() });
            self.homes[task.first + position] = Home::Reg(to);
        }
        for reg in self.occupied.intersection(named).iter() {
            if !self.stays(task, reg) {
                self.evict(reg);
            }
        }
        let (scratch_spill, kept) = (self.lir.vregs.len() as u32, self.occupied.union(task.inputs));
        let mut shuffler = Shuffler { lir: self.lir, homes: &mut self.homes, steps: &mut self.steps, scratch_spill };
        shuffler.run(&transfers, self.machine.allocatable, kept);
        task.inputs = task.inputs.union(task.fixed);
    }

    /// Whether a register that the instruction names has the same value afterwards.
    fn stays(&self, task: &Task, reg: Reg) -> bool {
        !task.killed.contains(reg) && task.reads(self.holders[reg.index()], |role| role == Role::FixedUse(reg))
    }

    /// Moves a value out of a named register if it is needed elsewhere, or soon and there is room.
    fn make_way(&mut self, task: &Task, reg: Reg) {
        if self.stays(task, reg) {
            return;
        }
        let vreg = self.holders[reg.index()];
        let is_overwritten = task.fixed.contains(reg) && !task.reads(vreg, |role| role == Role::FixedUse(reg));
        let is_late = task.reads(vreg, |role| role == Role::LateUse);
        let named = task.fixed.union(task.killed);
        if is_late || (is_overwritten && task.reads(vreg, |role| matches!(role, Role::Use | Role::AnyUse))) {
            let excluded = self.held_inputs(task).union(if is_late { named } else { task.fixed });
            let to = self.take(task, vreg, excluded, &[]);
            self.relocate(reg, to);
        } else if self.next_use(reg) < AFTER_CALL {
            let excluded = self.held_inputs(task).union(named);
            let has_room = !self.free(vreg).without(excluded).is_empty();
            if has_room || self.victim(vreg, excluded).is_some_and(|other| self.next_use(other) > self.next_use(reg)) {
                let to = self.take(task, vreg, excluded, &[self.destined(vreg)]);
                self.relocate(reg, to);
            }
        }
    }

    /// Places the outputs that are written while the inputs are still needed.
    fn place_early_outputs(&mut self, task: &mut Task) {
        for (position, &Operand { vreg, role }) in task.operands.iter().enumerate() {
            let excluded = task.inputs.union(task.barred);
            let reg = match role {
                Role::EarlyDef => self.take(task, vreg, excluded, &[self.destined(vreg), task.after[position].hint]),
                Role::ReuseDef(input) => self.overwrite(task, position, input.into()),
                _ => continue,
            };
            task.barred = task.barred.with(reg);
            self.homes[task.first + position] = Home::Reg(reg);
        }
    }

    /// The register in which an input is replaced by the output at `position`.
    fn overwrite(&mut self, task: &Task, position: usize, input: usize) -> Reg {
        let Home::Reg(reg) = self.homes[task.first + input] else {
            unreachable!("an overwritten input has a register")
        };
        let (old, new) = (task.operands[input].vreg, task.operands[position].vreg);
        let excluded = task.inputs.union(task.barred);
        let is_held = self.values[old.index()].reg == reg;
        if !task.barred.contains(reg) {
            let next = task.after[input].at;
            let has_room = !self.free(old).without(excluded).is_empty();
            let is_needed_last = || self.victim(old, excluded).is_none_or(|other| self.next_use(other) <= next);
            let can_wait = next == AFTER_CALL && self.saved.contains(reg);
            if !is_held || next == NEVER || can_wait || (!has_room && is_needed_last()) {
                if is_held {
                    self.evict(reg);
                }
                return reg;
            }
            if self.destined(new) == reg || (task.after[position].hint == reg && !self.carried.contains(reg)) {
                let to = self.take(task, old, excluded, &[task.after[input].hint]);
                self.relocate(reg, to);
                return reg;
            }
        }
        let copy = self.take(task, new, excluded, &[self.destined(new), task.after[position].hint]);
        self.steps.push(Step::Move { from: Home::Reg(reg), to: Home::Reg(copy) });
        self.homes[task.first + input] = Home::Reg(copy);
        copy
    }

    /// Places the outputs that may share a register with an input.
    fn place_outputs(&mut self, task: &mut Task) {
        let mut vacated = Reg::NONE;
        for (operand, after) in task.operands.iter().zip(task.after).rev() {
            let reg = self.values[operand.vreg.index()].reg;
            if after.at == NEVER && reg != Reg::NONE {
                self.release(reg);
                vacated = reg;
            }
        }
        if self.uses.named[task.index].union(self.contested).union(self.carried).contains(vacated) {
            vacated = Reg::NONE;
        }
        for (position, &Operand { vreg, role }) in task.operands.iter().enumerate() {
            let reg = match role {
                Role::FixedDef(reg) => reg,
                Role::Def => {
                    self.clear_for(task, task.after[position].hint);
                    self.take(task, vreg, task.barred, &[self.destined(vreg), task.after[position].hint, vacated])
                }
                _ => continue,
            };
            task.barred = task.barred.with(reg);
            self.homes[task.first + position] = Home::Reg(reg);
        }
    }

    /// Takes a value out of a wanted register now, if the block's call is going to do so anyway.
    fn clear_for(&mut self, task: &Task, wanted: Reg) {
        let is_in_the_way = self.occupied.without(task.barred).contains(wanted);
        if is_in_the_way && self.next_use(wanted) == AFTER_CALL && self.lir.block(self.block).calls {
            self.evict(wanted);
        }
    }

    fn finish_outputs(&mut self, task: &Task) {
        for (position, operand) in task.operands.iter().enumerate().filter(|(_, operand)| !operand.role.is_use()) {
            if let (Home::Reg(reg), true) = (self.homes[task.first + position], task.after[position].at != NEVER) {
                self.define(operand.vreg, reg, self.steps.len());
            }
        }
    }
}

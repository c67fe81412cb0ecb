//! What must be shown where the two sides meet a check or an event.

use ingot_ssa::Ty;

use super::execute::Ended;
use super::state::{Path, Reason, State, Stop};
use super::{MAX_WITNESSES, Method, Product, Witness};
use crate::meaning::resize;
use crate::program::{Action, EventKind, Instruction, Passed, Register, Side};
use crate::solve::Effort;
use crate::term::{Input, Place, Term, word_bits};

/// How many of the latest forks are suspected of leading nowhere.
const MAX_SUSPECTS: usize = 3;

impl Product<'_> {
    /// Whether the outcome of this attempt is known already.
    pub(super) fn is_decided(&self) -> bool {
        let wants_witness = matches!(self.method, Method::Unrolling(_)) && self.attempt.tried_models < MAX_WITNESSES;
        self.attempt.is_stale || self.attempt.failure.is_some() && !wants_witness
    }

    pub(super) fn give_up(&mut self, reason: String) {
        self.attempt.failure.get_or_insert(reason);
    }

    pub(super) fn holds_on(&mut self, path: Path, goal: Term, effort: Effort) -> bool {
        self.attempt.paths.decide(&self.terms, path, goal) == Some(true)
            || self.prover.proves(&self.terms, &self.attempt.paths.facts(path), goal, effort)
    }

    /// Once an attempt is decided, it goes on as if all were well, to find more guesses that fail.
    pub(super) fn holds(&mut self, state: &State, goal: Term, effort: Effort) -> bool {
        self.is_decided() || self.holds_on(state.path, goal, effort)
    }

    pub(super) fn require(&mut self, state: &State, goal: Term, what: &str) {
        if self.holds(state, goal, Effort::Full) {
            return;
        }
        if self.terms.as_const(goal).is_some() {
            for (path, fork) in Vec::from_iter(self.attempt.paths.forks(state.path).take(MAX_SUSPECTS)) {
                let opposite = self.terms.not(fork);
                if self.holds_on(path, opposite, Effort::Full) {
                    return;
                }
            }
        }
        let (thread, blocks) = (&state.threads[Side::Before], &self.programs[Side::Before].blocks);
        let pos = blocks[thread.label].instructions.get(thread.index).map_or(blocks[thread.label].pos, |it| it.pos);
        self.give_up(format!("could not show {what} (line {})", pos.line));
        if matches!(self.method, Method::Unrolling(_)) {
            self.attempt.tried_models += 1;
            let model = self.prover.model(&self.terms, &self.attempt.paths.facts(state.path), goal, &state.trail);
            self.attempt.witnesses.extend(model.map(|model| {
                let events =
                    state.trail.iter().filter_map(|moment| model.values.get(moment)).map(|&it| it as u32).collect();
                Witness { model, events }
            }));
        }
    }

    /// The two sides do different things here, so no run may come this way.
    pub(super) fn mismatch(&mut self, state: &State, what: &str) -> Ended {
        let never = self.terms.truth(false);
        self.require(state, never, what);
        Ended
    }

    pub(super) fn are_identical(&mut self, x: Term, y: Term) -> bool {
        x == y || self.prover.are_identical(&self.terms, x, y)
    }

    pub(super) fn are_equal(&mut self, state: &State, x: Term, y: Term, effort: Effort) -> bool {
        if x == y {
            return true;
        }
        let goal = self.terms.equal(x, y);
        let may_ask = effort == Effort::Full && !self.is_decided();
        self.terms.as_const(goal) != Some(0)
            && (self.holds_on(state.path, goal, Effort::Glance)
                || self.are_identical(x, y)
                || may_ask && self.holds_on(state.path, goal, effort))
    }

    fn require_equal(&mut self, state: &State, [x, y]: [Term; 2], what: &str) {
        if self.terms.width(x) == 0 {
            return self.require_same_memory(state, [x, y], what);
        }
        if !self.is_decided() && !self.are_identical(x, y) {
            let goal = self.terms.equal(x, y);
            self.require(state, goal, what);
        }
    }

    pub(super) fn have_equal_cells(&mut self, state: &State, x: Term, y: Term) -> bool {
        let pairs = self.terms.matching_cells(x, y);
        pairs.is_some_and(|pairs| pairs.into_iter().all(|[x, y]| self.are_equal(state, x, y, Effort::Full)))
    }

    pub(super) fn require_same_memory(&mut self, state: &State, [x, y]: [Term; 2], what: &str) {
        if x != y && !self.is_decided() && !self.have_equal_cells(state, x, y) {
            let goal = self.terms.agree_at_probe(x, y);
            self.require(state, goal, what);
        }
    }

    /// Gives the second side the first one's term for a value if they are equal, so that all that follows from the two
    /// is one term again. With `by_facts` they need be equal only on this path.
    pub(super) fn share(&mut self, state: &mut State, registers: [Register; 2], by_facts: bool) {
        let [Some(x), Some(whole)] = Side::BOTH.map(|side| state.threads[side].registers[registers[side]]) else {
            return;
        };
        let types = Side::BOTH.map(|side| self.programs[side].types[registers[side]]);
        let is_private = self.terms.names_private(x) || self.terms.names_private(whole);
        if x == whole
            || is_private
            || types.contains(&Ty::Flags)
            || types.contains(&Ty::Mem) != (types[0] == types[1] && types[0] == Ty::Mem)
        {
            return;
        }
        if types[0] == Ty::Mem {
            if !self.is_decided() && self.have_equal_cells(state, x, whole) {
                state.threads[Side::After].shared = x;
            }
            return;
        }
        let width = self.programs[Side::Before]
            .width(registers[Side::Before])
            .min(self.terms.width(x))
            .min(self.terms.width(whole));
        let [x, y] = [x, whole].map(|term| resize(&mut self.terms, term, width));
        if !(if by_facts { self.are_equal(state, x, y, Effort::Full) } else { self.are_identical(x, y) }) || x == y {
            return;
        }
        if self.terms.as_const(y).is_some() {
            let fact = self.terms.equal(x, y);
            state.path = self.attempt.paths.extend(&self.terms, state.path, fact, Reason::Implied);
        }
        let upper = (self.terms.width(whole) > width)
            .then(|| self.terms.extract(whole, width, self.terms.width(whole) - width));
        state.threads[Side::After].registers[registers[Side::After]] =
            Some(upper.map_or(x, |upper| self.terms.concat(&[x, upper])));
    }

    pub(super) fn share_operands(&mut self, state: &mut State, before: &Instruction, after: &Instruction) {
        if let (&Action::Compute(old, _), &Action::Compute(new, _)) = (&before.action, &after.action)
            && std::ptr::eq(old, new)
            && before.pos == after.pos
        {
            let changed = before.args.iter().zip(&after.args).filter(|(old, new)| old != new);
            changed.for_each(|(&old, &new)| self.share(state, [old, new], self.pair.is_step));
        }
    }

    pub(super) fn share_result(&mut self, state: &mut State, before: &Instruction, after: &Instruction) {
        let is_rewritten = match (&before.action, &after.action) {
            (&Action::Compute(old, _), &Action::Compute(new, _)) => !std::ptr::eq(old, new) && new.info.is_generic(),
            _ => false,
        };
        self.share(state, [after.results[0]; 2], is_rewritten && self.pair.is_step && before.pos == after.pos);
    }

    pub(super) fn settle(&mut self, state: &mut State) {
        for (debt, pos) in std::mem::take(&mut state.debts) {
            if self.decide(state, debt) != Some(true) {
                self.require(state, debt, &format!("the precondition on line {}", pos.line));
            }
        }
        self.settle_accesses(state);
    }

    pub(super) fn step_over(&mut self, state: &mut State, side: Side) {
        state.threads[side].index += 1;
        state.threads[side].stop = Stop::Running;
    }

    /// A check that the other side does not make must pass.
    pub(super) fn pass_check(&mut self, state: &mut State, side: Side, passes: Term) -> Result<(), Ended> {
        self.require(
            state,
            passes,
            if side == Side::Before { "that a dropped check passes" } else { "that a new check passes" },
        );
        self.step_over(state, side);
        self.assume(state, passes)
    }

    pub(super) fn compare_checks(&mut self, state: &mut State, passes: [Term; 2]) -> Result<(), Ended> {
        let checks = Side::BOTH.map(|side| self.instruction(state, side));
        let is_alike =
            matches!(checks.map(|check| &check.action), [Action::Check(a, x), Action::Check(b, y)] if (a, x) == (b, y));
        if !is_alike || passes[0] != passes[1] && checks[0].results != checks[1].results {
            let idle = Side::BOTH.into_iter().find(|&side| self.holds_on(state.path, passes[side], Effort::Full));
            if let Some(side) = idle.or((!is_alike).then_some(Side::Before)) {
                return self.pass_check(state, side, passes[side]);
            }
        }
        self.require_equal(state, passes, "that a check fails on the same inputs");
        let (path, fails) = (state.path, self.terms.not(passes[0]));
        self.settle(state);
        state.path = self.attempt.paths.extend(&self.terms, path, fails, Reason::Implied);
        for index in 1..checks[0].args.len() {
            let operands = Side::BOTH.map(|side| self.read(state, side, checks[side].args[index], word_bits()));
            self.require_equal(state, operands, "that a panic has the same operands");
        }
        let memories = Side::BOTH.map(|side| self.seen_by_panic(state.threads[side].shared));
        self.require_same_memory(state, memories, "that a panic sees the same memory");
        state.path = path;
        Side::BOTH.into_iter().for_each(|side| self.step_over(state, side));
        passes.into_iter().try_for_each(|passes| self.assume(state, passes))
    }

    fn passed(&mut self, state: &mut State, side: Side, register: Register, passed: Passed) -> Term {
        let value = match passed {
            Passed::Bits(width) => self.read(state, side, register, width),
            Passed::Behind(size) => {
                let address = self.read(state, side, register, word_bits());
                let (object, from) = self.locate(state, side, address, size, false);
                let (source, blank, start) =
                    (self.memory(state, side, object), self.terms.zeros(), self.terms.constant(0, word_bits()));
                self.terms.copy(blank, start, source, from, size)
            }
        };
        self.expose(value);
        value
    }

    pub(super) fn compare_events(&mut self, state: &mut State) -> Result<(), Ended> {
        let instructions = Side::BOTH.map(|side| self.instruction(state, side));
        let moment = self.next_moment();
        let events = match instructions.map(|instruction| &instruction.action) {
            [Action::Event(before), Action::Event(after)]
                if (&before.kind, &before.operands) == (&after.kind, &after.operands) =>
            {
                [before, after]
            }
            [&Action::Create(x), &Action::Create(y)] if self.programs[0].objects[x] == self.programs[1].objects[y] => {
                for side in Side::BOTH {
                    state.threads[side].registers[instructions[side].results[0]] =
                        Some(self.terms.address(Place::Heap(moment)));
                    self.step_over(state, side);
                }
                return Ok(());
            }
            actions => {
                // An object that one side has handed on may be about to be on the other.
                for side in Side::BOTH {
                    let Action::Event(event) = actions[side] else { continue };
                    instructions[side]
                        .args
                        .iter()
                        .zip(&event.operands)
                        .for_each(|(&arg, &how)| _ = self.passed(state, side, arg, how));
                }
                return Err(self.mismatch(state, "that the same event comes next"));
            }
        };
        for (index, &how) in events[0].operands.iter().enumerate() {
            let mut operands = Side::BOTH.map(|side| self.passed(state, side, instructions[side].args[index], how));
            if operands[0] != operands[1] && self.programs[0].types[instructions[0].args[index]].is_float() {
                // All NaNs are equal.
                let any = self.terms.constant(u128::MAX, self.terms.width(operands[0]));
                operands = operands.map(|float| {
                    let is_nan = self.terms.is_nan(float);
                    self.terms.ite(is_nan, any, float)
                });
            }
            self.require_equal(
                state,
                operands,
                if events[0].kind == EventKind::Return { "that the results agree" } else { "that the arguments agree" },
            );
        }
        let memories = Side::BOTH.map(|side| match (&events[0].kind, state.threads[side].shared) {
            (EventKind::Return, memory) if !self.pair.frame_is_seen => self.terms.without_frame(memory),
            (EventKind::Exit, memory) => self.seen_by_panic(memory),
            (_, memory) => memory,
        });
        self.require_same_memory(state, memories, "that memory agrees");
        self.settle(state);
        if events[0].kind.is_last() {
            self.attempt.has_ended = true;
            return Err(Ended);
        }
        for side in Side::BOTH {
            for (&register, &(index, object)) in instructions[side].results.iter().zip(&events[side].results) {
                self.receive(state, side, register, Input::Given(moment, index), object);
            }
            state.threads[side].shared = self.terms.input(Input::Memory(moment), 0);
            state.threads[side].accesses.clear();
            self.step_over(state, side);
        }
        if matches!(self.method, Method::Unrolling(_)) {
            state.trail.push(self.terms.constant(moment.into(), 32));
        }
        Ok(())
    }
}

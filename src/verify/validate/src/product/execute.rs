//! Runs one side until it needs the other.

use std::hash::BuildHasher;

use ingot_base::Pos;
use ingot_ssa::Ty;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::hints::counterpart;
use super::state::{Reason, State, Stop, Thread};
use super::{Method, Product};
use crate::Language;
use crate::meaning::{Machine, Meaning, resize};
use crate::program::{Action, Edge, Exit, Instruction, ObjectId, ObjectKind, Program, Register, Side};
use crate::solve::Effort;
use crate::term::{Input, Operands, Operator, Place, Term, Terms, word_bits};

/// The paths of a state need not be followed any further.
pub struct Ended;

/// Where the names of parameters' places in the frame start.
const FIRST_PARAMETER: u32 = 1 << 31;

impl<'a> Product<'a> {
    pub(super) fn start(&mut self) -> State {
        let shared = self.terms.input(Input::Memory(0), 0);
        let threads = self.programs.each_ref().map(|program| {
            let mut thread = Thread {
                label: Program::ENTRY,
                index: 0,
                stop: Stop::Running,
                turns: SmallVec::new(),
                registers: Default::default(),
                shared,
                private: Default::default(),
                accesses: Vec::new(),
            };
            thread.registers.resize(program.types.len());
            for (id, _) in program.objects.iter().filter(|(_, object)| matches!(object.kind, ObjectKind::Slot { .. })) {
                thread.private[id] = Some(self.junk(id, Pos::generated()));
            }
            thread
        });
        State { threads, path: None, debts: Vec::new(), inductions: SmallVec::new(), trail: Vec::new() }
    }

    /// What a slot holds when it starts at this place, which is the same on both sides.
    fn junk(&mut self, slot: ObjectId, pos: Pos) -> Term {
        self.terms.input(Input::Undefined(FxBuildHasher.hash_one((slot, pos)) as u32), 0)
    }

    pub(super) fn instruction(&self, state: &State, side: Side) -> &'a Instruction {
        let thread = &state.threads[side];
        &self.programs[side].blocks[thread.label].instructions[thread.index]
    }

    pub(super) fn read(&mut self, state: &State, side: Side, register: Register, width: u32) -> Term {
        let value = state.threads[side].registers[register].expect("a value is defined before its uses");
        resize(&mut self.terms, value, width)
    }

    pub(super) fn condition(&mut self, state: &State, side: Side, register: Register) -> Term {
        let condition = self.read(state, side, register, 1);
        self.expose(condition);
        condition
    }

    pub(super) fn decide(&self, state: &State, condition: Term) -> Option<bool> {
        self.attempt.paths.decide(&self.terms, state.path, condition)
    }

    pub(super) fn assume(&mut self, state: &mut State, fact: Term) -> Result<(), Ended> {
        match self.decide(state, fact) {
            Some(true) => {}
            Some(false) => return Err(Ended),
            None => state.path = self.attempt.paths.extend(&self.terms, state.path, fact, Reason::Implied),
        }
        Ok(())
    }

    /// The first side may rely on a precondition, and the second must meet it.
    fn rely(&mut self, state: &mut State, side: Side, instruction: &Instruction, fact: Term) -> Result<(), Ended> {
        if side == Side::Before && !matches!(instruction.action, Action::Expect) {
            return self.assume(state, fact);
        }
        if self.decide(state, fact) != Some(true) {
            state.debts.push((fact, instruction.pos));
        }
        Ok(())
    }

    /// Gives up the guess that the objects whose addresses are in a term are private.
    pub(super) fn expose(&mut self, term: Term) {
        if !self.terms.names_private(term) {
            return;
        }
        for (side, object) in self.terms.private_objects(term) {
            self.guesses.exposed[side].insert(object);
            if self.is_common_slot(object) {
                self.guesses.exposed[side.other()].insert(object);
            }
        }
        self.attempt.is_stale = true;
    }

    /// One private place serves each instance of an object in turn, so nothing may still point to an earlier one.
    fn expose_survivors(&mut self, state: &State, side: Side, object: ObjectId) {
        let (thread, blocks) = (&state.threads[side], &self.programs[side].blocks);
        if thread.private[object].is_none() {
            return;
        }
        let phis = blocks[thread.label].loops.iter().flat_map(|&header| &blocks[header].phis);
        let others = thread.private.iter().filter(|&(id, _)| id != object && !self.is_exposed(side, id));
        let mut held = phis.map(|&phi| thread.registers[phi]).chain(others.map(|(_, &contents)| contents)).flatten();
        if held.any(|term| self.terms.private_objects(term).contains(&(side, object))) {
            let address = self.terms.address(Place::Private(side, object));
            self.expose(address);
        }
    }

    fn is_common_slot(&self, object: ObjectId) -> bool {
        let [before, after] = self.programs.each_ref().map(|program| program.objects.get(object));
        self.pair.is_step && before == after && before.is_some_and(|it| matches!(it.kind, ObjectKind::Slot { .. }))
    }

    pub(super) fn is_exposed(&self, side: Side, object: ObjectId) -> bool {
        self.guesses.exposed[side].contains(object)
    }

    fn slot_address(&mut self, side: Side, slot: ObjectId) -> Term {
        let place = if !self.is_exposed(side, slot) {
            Place::Private(side, slot)
        } else if self.is_common_slot(slot) {
            Place::Frame(slot.as_u32(), self.programs[side].objects[slot].size)
        } else {
            // Slots are matched in their order.
            let objects = &self.programs[side].objects;
            let later = objects.iter().filter(|&(id, it)| {
                id > slot && matches!(it.kind, ObjectKind::Slot { .. }) && self.is_exposed(side, id)
            });
            Place::Frame(FIRST_PARAMETER - 1 - later.count() as u32, objects[slot].size)
        };
        self.terms.address(place)
    }

    /// A parameter, or a result of an event.
    pub(super) fn receive(
        &mut self,
        state: &mut State,
        side: Side,
        register: Register,
        input: Input,
        object: Option<ObjectId>,
    ) {
        let program = &self.programs[side];
        let value = match (object, input) {
            (Some(object), _) if !self.is_exposed(side, object) => {
                state.threads[side].private[object] = Some(self.terms.input(input, 0));
                self.terms.address(Place::Private(side, object))
            }
            (Some(object), Input::Given(0, index)) => {
                self.terms.address(Place::Frame(FIRST_PARAMETER + index, program.objects[object].size))
            }
            _ if program.types[register] == Ty::Bool => {
                let bit = self.terms.input(input, 1);
                self.terms.zero_extend(bit, 8)
            }
            _ => self.terms.input(input, program.width(register)),
        };
        state.threads[side].registers[register] = Some(value);
    }

    pub(super) fn take_edge(&mut self, state: &mut State, side: Side, edge: &Edge) {
        let program = &self.programs[side];
        let inputs: SmallVec<[Term; 8]> =
            edge.moves.iter().map(|&(phi, input)| self.read(state, side, input, program.width(phi))).collect();
        let (thread, loops) = (&mut state.threads[side], &program.blocks[edge.to].loops);
        edge.moves.iter().zip(inputs).for_each(|(&(phi, _), input)| thread.registers[phi] = Some(input));
        thread.turns.retain(|(header, _)| loops.contains(header));
        match thread.turns.last_mut() {
            Some((header, count)) if *header == edge.to => *count += 1,
            _ => thread.turns.extend(program.is_header(edge.to).then_some((edge.to, 0))),
        }
        (thread.label, thread.index) = (edge.to, 0);
        thread.stop = if self.hints.meetings[side].contains(edge.to) { Stop::Meeting } else { Stop::Running };
        state.inductions.retain(|&mut index| loops.contains(&self.attempt.inductions[index].headers[side]));
    }

    pub(super) fn advance(&mut self, state: &mut State, side: Side) -> Result<(), Ended> {
        while state.threads[side].stop == Stop::Running {
            self.attempt.fuel = self.attempt.fuel.checked_sub(1).ok_or(Ended)?;
            let block = &self.programs[side].blocks[state.threads[side].label];
            match (block.instructions.get(state.threads[side].index), &block.exit) {
                (Some(instruction), _) => {
                    let stop = self.execute(state, side, instruction)?;
                    state.threads[side].stop = stop;
                    state.threads[side].index += usize::from(stop == Stop::Running);
                }
                (None, Exit::End) => unreachable!("a last event ends its state"),
                (None, Exit::Jump(edge)) => self.take_edge(state, side, edge),
                (None, Exit::Branch(register, edges)) => {
                    let condition = self.condition(state, side, *register);
                    match self.decide(state, condition) {
                        Some(holds) => self.take_edge(state, side, &edges[usize::from(!holds)]),
                        None => state.threads[side].stop = Stop::Branch(condition),
                    }
                }
            }
        }
        Ok(())
    }

    fn execute(&mut self, state: &mut State, side: Side, instruction: &Instruction) -> Result<Stop, Ended> {
        let (program, args) = (&self.programs[side], &instruction.args);
        let value = match instruction.action {
            Action::Event(_) => return Ok(Stop::Event),
            Action::Create(object) if self.is_exposed(side, object) => return Ok(Stop::Event),
            Action::Check(..) => {
                let passes = self.condition(state, side, args[0]);
                let is_dropped = || side == Side::Before && self.hints.is_dropped(self.programs, instruction);
                let is_idle =
                    self.decide(state, passes) == Some(true) || is_dropped() && self.holds(state, passes, Effort::Full);
                return if is_idle {
                    self.assume(state, passes).map(|()| Stop::Running)
                } else {
                    Ok(Stop::Check(passes))
                };
            }
            Action::Assume | Action::Expect => {
                let fact = self.read(state, side, args[0], 1);
                return self.rely(state, side, instruction, fact).map(|()| Stop::Running);
            }
            Action::Compute(meaning, aux_int) => {
                return self.compute(state, side, instruction, meaning, aux_int).map(|()| Stop::Running);
            }
            Action::Parameter(index, object) => {
                self.receive(state, side, instruction.results[0], Input::Given(0, index), object);
                return Ok(Stop::Running);
            }
            Action::Undefine(slot) => {
                state.threads[side].private[slot] = Some(self.junk(slot, instruction.pos));
                return Ok(Stop::Running);
            }
            Action::Symbol(sym) => self.terms.address(Place::Symbol(sym)),
            Action::Slot(slot) => self.slot_address(side, slot),
            Action::Create(object) => {
                self.expose_survivors(state, side, object);
                state.threads[side].private[object] = Some(self.terms.zeros());
                self.terms.address(Place::Private(side, object))
            }
            Action::Copy => state.threads[side].registers[args[0]].expect("a value is defined before its uses"),
            Action::CollectorFlag => {
                let input = Input::Any(self.next_moment());
                self.terms.input(input, program.width(instruction.results[0]))
            }
            Action::Box => {
                let parts: Operands = args.iter().map(|&arg| self.read(state, side, arg, program.width(arg))).collect();
                self.terms.apply(Operator::Boxed, &parts, word_bits())
            }
            Action::Unknown(op, aux_int) => {
                let mut operands: Operands =
                    args.iter().map(|&arg| self.read(state, side, arg, program.width(arg))).collect();
                operands.extend(op.info().takes_memory.then_some(state.threads[side].shared));
                let name = FxBuildHasher.hash_one((op, aux_int)) >> 1;
                self.terms.apply(Operator::Opaque(name), &operands, program.width(instruction.results[0]))
            }
        };
        state.threads[side].registers[instruction.results[0]] = Some(value);
        Ok(Stop::Running)
    }

    fn compute(
        &mut self,
        state: &mut State,
        side: Side,
        instruction: &Instruction,
        meaning: &Meaning,
        mut aux_int: i64,
    ) -> Result<(), Ended> {
        let program = &self.programs[side];
        let earlier = if side == Side::After { counterpart(&self.programs[Side::Before], instruction) } else { None };
        if let Some(earlier) = earlier.filter(|_| meaning.touches_memory) {
            self.share_operands(state, earlier, instruction);
        }
        let registers = &state.threads[side].registers;
        let mut operands: Operands =
            instruction.args.iter().map(|&arg| registers[arg].expect("a value is defined before its uses")).collect();
        let result = instruction.results[0];
        let is_promised = meaning.may_be_speculated() && aux_int != 0;
        if is_promised && self.hints.settles_promises {
            // What a broken promise gives is the first side's to choose, so let that be what the processors give.
            if let [_, count] = &mut operands[..] {
                let counts =
                    self.terms.constant(u128::from(program.width(result).max(32) - 1), self.terms.width(*count));
                *count = self.terms.and(*count, counts);
            }
            aux_int = 0;
        }
        let obeys_collector =
            self.method == Method::Invariants && self.pair.language == Language::Go && !self.pair.frame_is_seen;
        let is_narrow = |&stored: &Register| program.types[stored].is_float() || program.width(stored) < word_bits();
        let mut machine = Accessor {
            is_pointer: obeys_collector && program.types[result] == Ty::Ptr,
            spares_pointers: obeys_collector && instruction.args.last().is_some_and(is_narrow),
            displacement: instruction.displacement.into(),
            product: self,
            state,
            side,
        };
        let Some((requirement, mut values)) = meaning.instantiate(&mut machine, aux_int, &operands) else {
            self.give_up(format!("the meaning of {} is beyond the validator", meaning.info.name));
            return Err(Ended);
        };
        match requirement {
            Some(kept) if meaning.may_be_speculated() => {
                let is_new = earlier.is_some_and(|it| !matches!(it.action, Action::Compute(_, 1)));
                if self.terms.as_const(kept) != Some(1) && !(is_new && self.holds(state, kept, Effort::Full)) {
                    let name = std::ptr::from_ref(meaning.info).addr() as u64;
                    let any = self.terms.apply(Operator::Opaque(name), &operands, self.terms.width(values[0]));
                    values[0] = self.terms.ite(kept, values[0], any);
                }
            }
            // A copy asks that its two places not overlap, and two objects never do.
            Some(requirement)
                if meaning.touches_memory
                    && self.are_in_two_objects(&operands)
                    && self.terms.as_const(requirement) != Some(0) => {}
            Some(requirement) => {
                self.rely(state, side, instruction, requirement)?;
                // Of a carry, which must be 0 or 1, a processor reads only the lowest bit.
                let carry = instruction.args.last().filter(|_| instruction.results.len() == 2);
                if let (Some(&carry), Some(&whole)) = (carry, operands.last())
                    && let bit = self.as_truth_value(state, whole)
                    && bit != whole
                    && self.terms.greatest(whole) > 1
                {
                    state.threads[side].registers[carry] = Some(bit);
                    let outcome = self.compute(state, side, instruction, meaning, aux_int);
                    state.threads[side].registers[carry] = Some(whole);
                    return outcome;
                }
            }
            None => {}
        }
        if meaning.touches_memory && program.types[result] == Ty::Bool && self.pair.loads_truth_values(side) {
            let two = self.terms.constant(2, self.terms.width(values[0]));
            let is_truth_value = self.terms.less(values[0], two, false);
            self.rely(state, side, instruction, is_truth_value)?;
            values[0] = self.as_truth_value(state, values[0]);
        }
        for (&register, &value) in instruction.results.iter().zip(&values) {
            let value = if self.terms.width(value) == 1 { self.terms.zero_extend(value, 8) } else { value };
            state.threads[side].registers[register] = Some(value);
        }
        if values.is_empty() {
            state.threads[side].registers[result] = Some(state.threads[side].shared);
        }
        if let Some(earlier) = earlier {
            self.share_result(state, earlier, instruction);
        }
        Ok(())
    }

    fn are_in_two_objects(&self, operands: &[Term]) -> bool {
        let &[.., to, from] = operands else { return false };
        let objects = [to, from].map(|address| self.terms.object_of(address));
        let has_private = objects.iter().any(|object| matches!(object, Some(Place::Private(..))));
        has_private && objects[0] != objects[1] || self.terms.are_apart(to, from)
    }

    /// Makes it visible that a number is 0 or 1, if that is known.
    fn as_truth_value(&mut self, state: &State, value: Term) -> Term {
        let two = self.terms.constant(2, self.terms.width(value));
        let is_truth_value = self.terms.less(value, two, false);
        if self.decide(state, is_truth_value) != Some(true) {
            return value;
        }
        let bit = self.terms.extract(value, 0, 1);
        self.terms.zero_extend(bit, self.terms.width(value))
    }

    /// Notes an access, and gives the private object that it is to, if any, and its address there.
    pub(super) fn locate(
        &mut self,
        state: &mut State,
        side: Side,
        mut address: Term,
        size: u64,
        is_write: bool,
    ) -> (Option<ObjectId>, Term) {
        if let Some(place @ Place::Private(_, object)) = self.terms.object_of(address) {
            let start = self.terms.address(place);
            let (offset, room) = (
                self.terms.subtract(address, start),
                self.terms.address(Place::Room(self.programs[side].objects[object].size)),
            );
            self.expose(offset);
            let noted = self.terms.add(room, offset);
            self.note_access(state, side, noted, size, is_write);
            return (Some(object), offset);
        }
        let ends = [address, self.terms.offset(address, size as i64 - 1)];
        if is_write || ends.into_iter().any(|end| self.terms.load_constant(end, 8).is_none()) {
            self.expose(address);
            address = if side == Side::After { self.as_first_has_it(state, address, is_write) } else { address };
            self.note_access(state, side, address, size, is_write);
        }
        (None, address)
    }

    pub(super) fn memory(&mut self, state: &State, side: Side, object: Option<ObjectId>) -> Term {
        let thread = &state.threads[side];
        object.map_or(thread.shared, |object| thread.private[object].expect("an object is made before it is used"))
    }
}

struct Accessor<'p, 'a> {
    product: &'p mut Product<'a>,
    state: &'p mut State,
    side: Side,
    is_pointer: bool,
    spares_pointers: bool,
    displacement: i64,
}

impl Accessor<'_, '_> {
    /// The object, its memory and the address in that.
    fn locate(&mut self, address: Term, size: u64, is_write: bool) -> (Option<ObjectId>, Term, Term) {
        let address = self.product.terms.offset(address, self.displacement);
        let (object, address) = self.product.locate(self.state, self.side, address, size, is_write);
        (object, self.product.memory(self.state, self.side, object), address)
    }

    /// A write to all of a private object leaves no trace of what was there.
    fn beneath(&mut self, object: Option<ObjectId>, memory: Term, offset: Term, size: u64) -> Term {
        let is_whole = object.is_some_and(|object| self.product.programs[self.side].objects[object].size == size);
        if is_whole && self.product.terms.as_const(offset) == Some(0) { self.product.terms.zeros() } else { memory }
    }

    fn update(&mut self, object: Option<ObjectId>, memory: Term) {
        match object {
            Some(object) => self.state.threads[self.side].private[object] = Some(memory),
            None => {
                self.product.expose(memory);
                self.state.threads[self.side].shared = memory;
            }
        }
    }
}

impl Machine for Accessor<'_, '_> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.product.terms
    }

    fn load(&mut self, address: Term, width: u32) -> Term {
        let (object, memory, address) = self.locate(address, (width / 8).into(), false);
        object.inspect(|&object| self.product.note_cell(self.side, object, address, width));
        let value = self.product.terms.load(memory, address, width, self.is_pointer);
        if width == 8 { self.product.as_truth_value(self.state, value) } else { value }
    }

    fn store(&mut self, address: Term, value: Term) {
        let width = self.product.terms.width(value);
        let (object, memory, address) = self.locate(address, (width / 8).into(), true);
        object.inspect(|&object| self.product.note_cell(self.side, object, address, width));
        let memory = self.beneath(object, memory, address, (width / 8).into());
        let terms = &mut self.product.terms;
        let is_idle = memory == terms.zeros() && terms.as_const(value) == Some(0);
        let memory = if is_idle {
            memory
        } else {
            terms.store(memory, address, value, self.spares_pointers && object.is_none())
        };
        self.update(object, memory);
    }

    fn copy(&mut self, to: Term, from: Option<Term>, size: u64) {
        let (_, source, from) = match from {
            Some(from) => self.locate(from, size, false),
            None => (None, self.product.terms.zeros(), self.product.terms.constant(0, word_bits())),
        };
        let (object, memory, to) = self.locate(to, size, true);
        let memory = self.beneath(object, memory, to, size);
        let terms = &mut self.product.terms;
        let memory = if memory == source && source == terms.zeros() {
            source
        } else {
            terms.copy(memory, to, source, from, size)
        };
        self.update(object, memory);
    }
}

//! Interprets one side up to its next event, each op by the evaluator of meanings, and notes what it touches.

use std::hash::BuildHasher;

use cranelift_entity::SecondaryMap;
use ingot_base::{Pos, low_word};
use ingot_rulegen::meaning::{self, Datum, Evaluator};
use ingot_ssa::{Op, Ty, word_size};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::addresses::map;
use super::world::{Space, World};
use crate::meaning::{Meaning, Source};
use crate::program::{Action, Edge, Exit, Instruction, Label, ObjectId, ObjectKind, Program, Register, Side};
use crate::{Language, Pair};

/// An access below this faults in Go.
const FIRST_PAGE: u64 = 4096;

pub enum Halt<'a> {
    /// At an event, or at a check that fails.
    At(&'a Instruction),
    /// It has done what the language leaves undefined.
    Undefined(&'static str, Pos),
    /// It has come back to a state that it was in, with no event between.
    Stuck,
    /// It has used up its fuel.
    Exhausted,
    /// The run cannot tell anything more.
    Lost,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Background {
    Zeros,
    Junk,
    Given(Space),
}

pub struct Instance {
    pub size: u64,
    pub background: Background,
    pub is_in_frame: bool,
    pub is_immutable: bool,
}

/// How the function has used shared memory.
#[derive(Default)]
pub struct Footprint {
    /// How often each byte has been read and written, over the whole run.
    pub counts: FxHashMap<(u64, bool), u32>,
    /// Since the latest event: each byte that could have faulted, whether by a write, and how many writes came first.
    pub touched: FxHashMap<u64, (bool, usize)>,
    /// Since the latest event: each byte that has been written, and whether that changed it.
    pub writes: Vec<(u64, bool)>,
}

/// A state to which a loop that never ends would come back.
struct Landmark {
    label: Label,
    registers: SecondaryMap<Register, u128>,
    /// How many bytes had been written, and how many objects made.
    effects: [usize; 2],
}

pub fn is_nan(bits: u128, ty: Ty) -> bool {
    match ty {
        Ty::F32 => f32::from_bits(bits as u32).is_nan(),
        Ty::F64 => f64::from_bits(bits as u64).is_nan(),
        _ => false,
    }
}

pub struct Machine<'a> {
    pair: &'a Pair<'a>,
    program: &'a Program,
    side: Side,
    junk: u64,
    label: Label,
    index: usize,
    pub registers: SecondaryMap<Register, u128>,
    /// The bytes that a load has read into a register, until something uses it.
    unused: FxHashMap<Register, usize>,
    loads: Vec<(u64, u64)>,
    pub written: FxHashMap<u64, u8>,
    /// The bytes that a float or a narrow integer was last written to.
    narrow: FxHashSet<u64>,
    pub instances: Vec<Instance>,
    slots: SecondaryMap<ObjectId, Option<usize>>,
    /// The slots that have begun a new life since the latest event.
    pub reborn: Vec<usize>,
    pub epoch: u32,
    pub footprint: Footprint,
    pub fuel: usize,
    /// It has done something that the other side may rightly do otherwise.
    pub is_unreliable: bool,
    /// It has taken the address of an object as a number.
    pub has_seen_address: bool,
    /// Arithmetic has given a NaN, whose bits are not specified.
    has_made_nan: bool,
    /// How often it has gone back to the start of a loop since the latest event.
    pub turns: u64,
    landmark: Option<Landmark>,
}

impl<'a> Machine<'a> {
    pub fn new(pair: &'a Pair, program: &'a Program, side: Side, junk: u64, fuel: usize) -> Machine<'a> {
        let (registers, unused, loads, written, narrow, instances, slots, reborn, footprint) = Default::default();
        let (label, index, epoch, is_unreliable, has_seen_address) = (Program::ENTRY, 0, 0, false, false);
        Machine {
            pair,
            program,
            side,
            junk,
            label,
            index,
            registers,
            unused,
            loads,
            written,
            narrow,
            instances,
            slots,
            reborn,
            epoch,
            footprint,
            fuel,
            is_unreliable,
            has_seen_address,
            has_made_nan: false,
            turns: 0,
            landmark: None,
        }
    }

    pub fn address_of(instance: usize) -> u64 {
        map().objects + map().spacing * instance as u64 + map().spacing / 2
    }

    pub fn is_in_seen_frame(address: u64) -> bool {
        map().frame.contains(&address)
    }

    /// The object that an address is in or near, and the offset there.
    pub fn object_at(&self, address: u64) -> Option<(usize, u64)> {
        let instance = (address.wrapping_sub(map().objects) / map().spacing) as usize;
        (instance < self.instances.len()).then(|| (instance, address.wrapping_sub(Machine::address_of(instance))))
    }

    fn create(&mut self, size: u64, background: Background, is_in_frame: bool) -> u64 {
        self.is_unreliable |= size > map().spacing / 2;
        self.instances.push(Instance { size, background, is_in_frame, is_immutable: false });
        Machine::address_of(self.instances.len() - 1)
    }

    /// Reads a byte without leaving a trace.
    pub fn peek(&self, world: &mut World, address: u64, access: Option<(u64, Ty)>) -> u8 {
        if let Some(&byte) = self.written.get(&address) {
            return byte;
        }
        let Some((instance, offset)) = self.object_at(address) else {
            return world.byte(Space::Shared(if world.is_quiet { 0 } else { self.epoch }), address, access);
        };
        match self.instances[instance].background {
            Background::Zeros => 0,
            Background::Junk => self.junk.to_le_bytes()[offset as usize % 8],
            Background::Given(space) => world.byte(
                space,
                offset,
                access.map(|(start, ty)| (offset.wrapping_sub(address.wrapping_sub(start)), ty)),
            ),
        }
    }

    /// Notes an access, and says whether it is allowed.
    pub fn touch(&mut self, world: &World, address: u64, is_write: bool, is_counted: bool) -> bool {
        self.fuel = self.fuel.saturating_sub(usize::from(address.is_multiple_of(8)));
        if let Some((instance, offset)) = self.object_at(address) {
            return offset < self.instances[instance].size && self.fuel > 0;
        }
        if !Machine::is_in_seen_frame(address) && (is_write || !world.is_constant(address)) {
            *self.footprint.counts.entry((address, is_write)).or_default() += u32::from(is_counted);
            if !world.is_in_symbol(address) {
                self.footprint.touched.entry(address).or_insert((is_write, self.footprint.writes.len()));
            }
        }
        self.fuel > 0 && (address >= FIRST_PAGE || self.pair.language == Language::C)
    }

    /// A load counts once its value is used, so one that is made ahead of time and then dropped does not.
    fn consume(&mut self, register: Register) {
        let Some(load) = self.unused.remove(&register) else { return };
        let (start, size) = std::mem::take(&mut self.loads[load]);
        for address in (0..size).map(|offset| start.wrapping_add(offset)) {
            self.footprint.counts.entry((address, false)).and_modify(|count| *count += 1);
        }
    }

    pub fn receive(&mut self, world: &mut World, register: Register, index: u32, object: Option<ObjectId>) {
        self.registers[register] = match object {
            Some(object) => self
                .create(self.program.objects[object].size, Background::Given(Space::Passed(self.epoch, index)), true)
                .into(),
            None => self.with_junk(
                world.given(self.epoch, index, self.program.types[register]).into(),
                self.program.width(register),
            ),
        };
    }

    fn wide_junk(&self) -> u128 {
        u128::from(self.junk) << 64 | u128::from(self.junk)
    }

    fn with_junk(&self, bits: u128, width: u32) -> u128 {
        bits & crate::term::mask(width) | self.wide_junk().unbounded_shl(width)
    }

    fn take(&mut self, edge: &Edge) {
        let inputs: SmallVec<[_; 8]> =
            edge.moves.iter().map(|&(_, input)| (self.registers[input], self.unused.get(&input).copied())).collect();
        for (&(phi, _), (value, load)) in edge.moves.iter().zip(inputs) {
            self.registers[phi] = self.with_junk(value, self.program.width(phi));
            self.unused.remove(&phi);
            self.unused.extend(load.map(|load| (phi, load)));
        }
        (self.label, self.index) = (edge.to, 0);
    }

    pub fn restart_count(&mut self) {
        (self.turns, self.landmark) = (0, None);
    }

    /// Counts a turn. The landmark moves on at each power of two, so a cycle of any length comes to meet it.
    fn has_come_full_circle(&mut self) -> bool {
        let effects = [self.footprint.writes.len(), self.instances.len()];
        let is_here = |it: &Landmark| (it.label, it.effects) == (self.label, effects) && it.registers == self.registers;
        if self.landmark.as_ref().is_some_and(is_here) {
            return true;
        }
        self.turns += 1;
        if self.turns.is_power_of_two() {
            self.landmark = Some(Landmark { label: self.label, registers: self.registers.clone(), effects });
        }
        false
    }

    pub fn run(&mut self, world: &mut World) -> Halt<'a> {
        while self.fuel > 0 {
            self.fuel -= 1;
            let block = &self.program.blocks[self.label];
            let edge = match (block.instructions.get(self.index), &block.exit) {
                (Some(instruction), _) => {
                    self.index += 1;
                    match self.execute(world, instruction) {
                        Err(halt) if self.fuel > 0 => return halt,
                        _ => continue,
                    }
                }
                (None, Exit::End) => return Halt::Lost,
                (None, Exit::Jump(edge)) => edge,
                (None, Exit::Branch(condition, edges)) => &edges[usize::from(self.registers[*condition] & 1 == 0)],
            };
            self.take(edge);
            if self.program.blocks[edge.to].rank <= block.rank && self.has_come_full_circle() {
                return Halt::Stuck;
            }
        }
        Halt::Exhausted
    }

    fn slot(&mut self, slot: ObjectId) -> usize {
        if self.slots[slot].is_none() {
            let object = self.program.objects[slot];
            self.create(
                object.size,
                if object.kind == (ObjectKind::Slot { pinned: true }) { Background::Zeros } else { Background::Junk },
                true,
            );
            self.slots[slot] = Some(self.instances.len() - 1);
        }
        self.slots[slot].expect("it has just been made")
    }

    fn execute(&mut self, world: &mut World, instruction: &'a Instruction) -> Result<(), Halt<'a>> {
        let args: SmallVec<[u128; 4]> = instruction.args.iter().map(|&arg| self.registers[arg]).collect();
        let is_choice = match instruction.action {
            Action::Compute(meaning, _) => std::ptr::eq(meaning.info, Op::CondSelect.info()),
            _ => false,
        };
        for (index, &arg) in instruction.args.iter().enumerate() {
            let is_passed_over = is_choice && index as u128 == args[2] & 1;
            if !self.unused.is_empty() && !is_passed_over {
                self.consume(arg);
            }
        }
        self.is_unreliable |= instruction.is_open;
        let value = match instruction.action {
            Action::Event(_) => return Err(Halt::At(instruction)),
            Action::Check(..) | Action::Assume | Action::Expect if args[0] & 1 == 1 => return Ok(()),
            Action::Check(..) => return Err(Halt::At(instruction)),
            Action::Assume => return Err(Halt::Undefined("breaks a promise", instruction.pos)),
            Action::Expect => return Err(Halt::Lost),
            Action::Compute(meaning, aux_int) => return self.compute(world, instruction, meaning, aux_int, &args),
            Action::Parameter(index, object) => {
                self.receive(world, instruction.results[0], index, object);
                return Ok(());
            }
            Action::Undefine(_) if self.pair.frame_is_seen => return Ok(()),
            Action::Undefine(slot) => {
                let instance = self.slot(slot);
                self.forget(instance, Background::Junk);
                self.reborn.push(instance);
                return Ok(());
            }
            Action::Slot(slot) if self.pair.frame_is_seen => {
                self.is_unreliable |= self.program.objects[slot].size > map().spacing;
                (map().frame.start + map().spacing * u64::from(slot.as_u32())).into()
            }
            Action::Slot(slot) => Machine::address_of(self.slot(slot)).into(),
            Action::Symbol(sym) => world.symbol(sym).into(),
            Action::Create(object) => self.create(self.program.objects[object].size, Background::Zeros, false).into(),
            Action::Copy => args[0],
            Action::CollectorFlag => (world.unknown(0, Ty::Bool)).into(),
            Action::Box => {
                let start = self.create(8 * args.len() as u64, Background::Zeros, false);
                for ((&part, value), at) in
                    instruction.args.iter().zip(args).zip((start..).step_by(word_size() as usize))
                {
                    self.written.extend((at..at + self.program.types[part].size()).zip(value.to_le_bytes()));
                }
                self.instances.last_mut().expect("it has just been made").is_immutable = true;
                start.into()
            }
            Action::Unknown(op, aux_int) => {
                self.is_unreliable |= !args.is_empty();
                world.unknown(FxBuildHasher.hash_one((op, aux_int)), self.program.types[instruction.results[0]]).into()
            }
        };
        self.registers[instruction.results[0]] = value;
        Ok(())
    }

    pub fn forget(&mut self, instance: usize, background: Background) {
        let start = Machine::address_of(instance);
        self.written.retain(|&address, _| address.wrapping_sub(start) >= map().spacing / 2);
        self.instances[instance].background = background;
    }

    fn compute(
        &mut self,
        world: &mut World,
        instruction: &Instruction,
        meaning: &Meaning,
        aux_int: i64,
        args: &[u128],
    ) -> Result<(), Halt<'a>> {
        let (result, is) = (instruction.results[0], |op: Op| std::ptr::eq(meaning.info, op.info()));
        let (ty, is_load) = (self.program.types[result], is(Op::Load));
        let displacement = u64::from(instruction.displacement);
        let is_deferred = is_load && self.side == Side::After;
        let mut inputs =
            Inputs { machine: self, world, meaning, aux_int, args, ty, is_deferred, displacement, read: None };
        let mut evaluator = Evaluator::new(&meaning.terms, &mut inputs);
        let is_defined = meaning.requirement.is_none_or(|requirement| evaluator.bits(requirement) == Some(1));
        let data: Option<SmallVec<[Datum; 2]>> =
            meaning.results.iter().map(|&result| evaluator.datum(result)).collect();
        let read = inputs.read;
        let undefined = |what| Err(Halt::Undefined(what, instruction.pos));
        // Before a step, a broken promise more likely means that no caller would pass these inputs.
        let may_go_on = match self.side {
            Side::Before => meaning.may_be_speculated() && !self.pair.is_step,
            Side::After => meaning.info.has("speculative"),
        };
        if !is_defined && !may_go_on {
            return undefined("breaks a precondition");
        }
        let Some(data) = data else { return undefined("touches memory outside an object") };
        self.unused.remove(&result);
        for ((datum, &term), &register) in data.into_iter().zip(&meaning.results).zip(&instruction.results) {
            let sort = meaning.terms.sort(term);
            match datum {
                Datum::Bits(_) if !is_defined => self.registers[register] = self.junk.into(),
                Datum::Bits(bits) => {
                    let makes_nan = sort.is_float() && sort.float(bits).is_nan() && !args.is_empty() && !is_load;
                    self.has_made_nan |= makes_nan;
                    self.is_unreliable |=
                        makes_nan && !meaning.info.is_generic() && args.len() > 1 && !meaning.touches_memory;
                    self.registers[register] = self.with_junk(bits, sort.bits());
                }
                Datum::Mem(_, writes) => {
                    let is_narrow = is(Op::Store)
                        && (writes.len() < word_size() as usize || self.program.types[instruction.args[1]].is_float());
                    if !writes.iter().all(|&(address, byte)| {
                        self.write(world, low_word(address.wrapping_add(displacement)), byte, is_narrow)
                    }) {
                        return undefined("touches memory outside an object");
                    }
                }
            }
        }
        if let Some(read) = read.filter(|_| is_deferred) {
            self.unused.insert(result, self.loads.len());
            self.loads.push(read);
        }
        let value = self.registers[result];
        if self.has_made_nan && (is(Op::Copysign) || !ty.is_float() && !matches!(ty, Ty::Bool | Ty::Flags)) {
            let mut operands = instruction.args.iter().zip(args);
            self.is_unreliable |= operands.any(|(&arg, &bits)| is_nan(bits, self.program.types[arg]));
        }
        self.has_seen_address |= ty == Ty::word() && self.object_at(low_word(value as u64)).is_some();
        // What follows is undefined too, but only the first side is held to it, since no run could show it to matter.
        let is_broken_pointer =
            |(start, _): (u64, u64)| (0..word_size()).any(|offset| self.narrow.contains(&start.wrapping_add(offset)));
        match ty {
            Ty::Bool if value & 0xfe != 0 && meaning.touches_memory && self.pair.loads_truth_values(self.side) => {
                undefined("loads a truth value that is none")
            }
            _ if self.side == Side::After => Ok(()),
            Ty::Ptr if self.pair.language == Language::Go && read.is_some_and(is_broken_pointer) => {
                undefined("breaks a pointer")
            }
            _ if (is(Op::OffPtr) || is(Op::AddPtr)) && self.leaves_object(world, args[0] as u64, value as u64) => {
                undefined("leaves an object")
            }
            _ => Ok(()),
        }
    }

    fn leaves_object(&self, world: &World, from: u64, to: u64) -> bool {
        let (from, to) = (low_word(from), low_word(to));
        match (self.object_at(from), self.object_at(to)) {
            (Some((old, _)), Some((new, offset))) => old != new || offset > self.instances[new].size,
            (None, None) => {
                (world.is_in_symbol(from) || world.is_in_symbol(to)) && from.abs_diff(to) > map().max_symbol
            }
            _ => true,
        }
    }

    fn write(&mut self, world: &mut World, address: u64, byte: u8, is_narrow: bool) -> bool {
        let is_allowed = self.touch(world, address, true, true);
        let is_change = self.peek(world, address, None) != byte;
        self.footprint.writes.push((address, is_change));
        self.written.insert(address, byte);
        _ = if is_narrow { self.narrow.insert(address) } else { self.narrow.remove(&address) };
        is_allowed
    }
}

/// The operands of one op, for the evaluator.
struct Inputs<'m, 'a> {
    machine: &'m mut Machine<'a>,
    world: &'m mut World,
    meaning: &'m Meaning,
    aux_int: i64,
    args: &'m [u128],
    ty: Ty,
    is_deferred: bool,
    displacement: u64,
    /// The start and the size of what it has read.
    read: Option<(u64, u64)>,
}

impl meaning::World for Inputs<'_, '_> {
    fn input(&mut self, index: u32) -> u128 {
        match self.meaning.source(index) {
            Source::AuxInt(sort) => Meaning::aux_bits(sort, self.aux_int),
            Source::Operand(index) => self.args[index],
            Source::Memory => 0,
        }
    }

    fn unspecified(&mut self, _: u32) -> u128 {
        self.machine.wide_junk()
    }

    fn byte(&mut self, _: u32, address: u64) -> Option<u8> {
        let address = low_word(address.wrapping_add(self.displacement));
        let (start, size) = self.read.get_or_insert((address, 0));
        *size += 1;
        let access = if self.ty.is_vector() {
            Some((address, Ty::I8))
        } else {
            (self.ty.size() > 0).then_some((*start, self.ty))
        };
        self.machine
            .touch(self.world, address, false, !self.is_deferred)
            .then(|| self.machine.peek(self.world, address, access))
    }
}

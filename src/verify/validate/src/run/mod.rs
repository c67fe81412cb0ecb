//! Runs the two functions on the same inputs, and compares them at each event. Only this can refute a step.

mod addresses;
mod machine;
mod world;

use ingot_prove::Counterexample;
use ingot_ssa::Op;

use self::machine::{Background, Halt, Machine, is_nan};
use self::world::{Space, World};
use crate::product::Witness;
use crate::program::{Action, EventKind, Instruction, Passed, Program, Side};
use crate::term::{mask, word_bits};
use crate::{Language, Pair};

/// What undefined bits hold. A difference counts only if the first function does the same with each.
const JUNK: [u64; 3] = [0xa5c3_96e1_7b4d_d2b9, 0, u64::MAX];
const FUEL: usize = 3000;
const LONG_FUEL: usize = 20_000;
const FUEL_PER_TURN: usize = 8;
/// A loop has run away if it is still going after this many times the first function's iterations, and ten more.
const RUNAWAY: u64 = 100;
/// How much of a new object is compared besides what has been written.
const COMPARED_BYTES: u64 = 256;
/// Writes that are closer than this may be through one pointer.
const NEAR: u64 = 1 << 16;

pub struct Refutation {
    pub detail: String,
    pub counterexample: Counterexample,
}

pub struct Runner<'a> {
    pub pair: &'a Pair<'a>,
    pub programs: &'a [Program; 2],
    /// Whether the second function has an event that the first has nowhere, and so may stand for anything.
    pub is_foreign: &'a dyn Fn(&Instruction) -> bool,
    /// The step has made vectors. Their loads run ahead, as far as a slice's length promises that they may, which
    /// the function does not say. So only writes are counted, and the runs are longer.
    pub reads_ahead: bool,
    /// How many runs have compared at least one event.
    pub telling: u32,
}

/// What went wrong, and what each side did.
struct Difference(&'static str, [String; 2]);

impl Runner<'_> {
    pub fn refute(&mut self, seed: u64, witness: Option<&Witness>) -> Option<Refutation> {
        let (mut world, fuel) = (
            World::new(self.programs, seed, witness),
            if witness.is_some() || self.reads_ahead { LONG_FUEL } else { FUEL },
        );
        if self.reads_ahead {
            world.lengthen();
        }
        self.refute_in(world, fuel)
    }

    /// With numbers up to `count`, and time for a short loop to go round as often.
    pub fn refute_at_length(&mut self, seed: u64, count: u64) -> Option<Refutation> {
        let mut world = World::new(self.programs, seed, None);
        world.enlarge(count);
        self.refute_in(world, FUEL + FUEL_PER_TURN * count as usize)
    }

    fn refute_in(&mut self, mut world: World, fuel: usize) -> Option<Refutation> {
        let (first, compared) = self.run(&mut world, [JUNK[0]; 2], fuel);
        self.telling += u32::from(compared > 0);
        let Difference(detail, [left, right]) = first?;
        world.keeps_notes = true;
        for junk in JUNK {
            // If both hand on what is undefined, other junk would part them sooner. If only the second reads it, the
            // same junk may happen to be right.
            let mut differences =
                [JUNK[0], junk].into_iter().filter_map(|other| self.run(&mut world, [junk, other], fuel).0);
            differences.find(|Difference(_, sides)| sides[Side::Before] == left)?;
        }
        Some(Refutation { detail: detail.into(), counterexample: Counterexample { inputs: world.shown, left, right } })
    }

    fn run(&self, world: &mut World, junk: [u64; 2], fuel: usize) -> (Option<Difference>, u32) {
        let machines = [(Side::Before, fuel), (Side::After, 16 * fuel)]
            .map(|(side, fuel)| Machine::new(self.pair, &self.programs[side], side, junk[side], fuel));
        let mut run = Run { runner: self, world, machines, published: Vec::new(), unseen: Vec::new() };
        let difference = run.compare();
        let [before, after] = &run.machines;
        let have_same_objects = before.instances.iter().map(|it| it.size).eq(after.instances.iter().map(|it| it.size));
        let is_reliable =
            !before.is_unreliable && !after.is_unreliable && (have_same_objects || !before.has_seen_address);
        (difference.filter(|_| is_reliable), before.epoch)
    }
}

fn is_go_level(instruction: &Instruction) -> bool {
    let Action::Event(event) = &instruction.action else { return false };
    matches!(event.kind, EventKind::Other(op, ..) if op.info().go_level)
}

struct Run<'r, 'a> {
    runner: &'r Runner<'a>,
    world: &'r mut World,
    machines: [Machine<'a>; 2],
    /// The objects that have been handed on, each as the two sides know it. `None` once a slot has been reused.
    published: Vec<Option<[usize; 2]>>,
    /// Those whose contents have yet to be compared.
    unseen: Vec<[usize; 2]>,
}

impl<'a> Run<'_, 'a> {
    fn compare(&mut self) -> Option<Difference> {
        loop {
            let before = match self.machines[Side::Before].run(self.world) {
                Halt::At(before) => before,
                Halt::Stuck => return self.compare_with_endless_loop(),
                _ => return None,
            };
            let halt = self.machines[Side::After].run(self.world);
            // Nothing says that two different Go-level ops do different things: a slice may grow sooner, or by more.
            let is_telling = !is_go_level(before) && !matches!(halt, Halt::At(after) if is_go_level(after));
            let after = match halt {
                Halt::At(after) if !(self.runner.is_foreign)(after) => after,
                Halt::Undefined(what, pos) if !self.runner.reads_ahead && !self.passes_block_at_nil(before) => {
                    let sides = [self.describe(Side::Before, before), format!("{what} at {pos}")];
                    return is_telling.then_some(Difference("only the second is undefined", sides));
                }
                Halt::Stuck | Halt::Exhausted => {
                    let sides = [self.describe(Side::Before, before), self.describe_runaway(&halt)?];
                    return is_telling.then_some(Difference("only the second goes on looping", sides));
                }
                _ => return None,
            };
            let difference = self.compare_events([before, after]).or_else(|| self.compare_footprints());
            if difference.is_some() {
                return difference.filter(|_| is_telling);
            }
            self.machines.iter_mut().for_each(|machine| machine.epoch += 1);
            if !matches!(&before.action, Action::Event(event) if !event.kind.is_last()) {
                return None;
            }
            self.answer([before, after]);
        }
    }

    /// Then the first side is undefined too, at the event that would copy it.
    fn passes_block_at_nil(&self, event: &Instruction) -> bool {
        let is_at_nil = |&(address, passed): &(u128, Passed)| address == 0 && matches!(passed, Passed::Behind(1..));
        self.operands(Side::Before, event).iter().any(is_at_nil)
    }

    fn compare_with_endless_loop(&mut self) -> Option<Difference> {
        let Halt::At(after) = self.machines[Side::After].run(self.world) else { return None };
        let sides = ["never ends".into(), self.describe(Side::After, after)];
        (!(self.runner.is_foreign)(after)).then_some(Difference("only the first goes on looping", sides))
    }

    /// A counter that has missed its limit would take centuries to come round again, so that cannot be waited for.
    fn describe_runaway(&self, halt: &Halt) -> Option<String> {
        if matches!(halt, Halt::Stuck) {
            return Some("never ends".into());
        }
        let [before, after] = self.machines.each_ref().map(|machine| machine.turns);
        let has_run_away = self.runner.programs[Side::Before].has_loops() && after > RUNAWAY * (before + 10);
        has_run_away.then(|| format!("still runs after {after} iterations, where the first has made {before}"))
    }

    fn operands(&self, side: Side, instruction: &Instruction) -> Vec<(u128, Passed)> {
        let values = instruction.args.iter().map(|&arg| self.machines[side].registers[arg]);
        let cut = |(value, passed): (u128, Passed)| {
            (value & mask(if let Passed::Bits(width) = passed { width } else { word_bits() }), passed)
        };
        match &instruction.action {
            Action::Event(event) => values.zip(event.operands.iter().copied()).map(cut).collect(),
            _ => values.skip(1).map(|value| cut((value, Passed::Bits(word_bits())))).collect(),
        }
    }

    fn describe(&self, side: Side, instruction: &Instruction) -> String {
        let callee = self.runner.programs[side].callee(instruction);
        let name = match (&instruction.action, callee) {
            (_, Some(callee)) => format!("call {callee}"),
            (Action::Event(event), _) => event.kind.to_string(),
            (Action::Check(Op::NilCheck, _), _) => "failed nil check".into(),
            _ => "failed bounds check".into(),
        };
        let operands = self.operands(side, instruction).into_iter().skip(usize::from(callee.is_some()));
        format!("{name}({})", Vec::from_iter(operands.map(|(value, _)| format!("{value:#x}"))).join(", "))
    }

    fn compare_events(&mut self, events: [&Instruction; 2]) -> Option<Difference> {
        let differ = |run: &Self, what| Some(Difference(what, Side::BOTH.map(|side| run.describe(side, events[side]))));
        let kind = match events.map(|event| &event.action) {
            [Action::Event(x), Action::Event(y)] if (&x.kind, &x.operands) == (&y.kind, &y.operands) => Some(&x.kind),
            [Action::Check(x, a), Action::Check(y, b)] if (x, a) == (y, b) => None,
            _ => return differ(self, "they go on differently"),
        };
        for side in Side::BOTH {
            let reborn = std::mem::take(&mut self.machines[side].reborn);
            self.published.iter_mut().for_each(|pair| *pair = pair.filter(|pair| !reborn.contains(&pair[side])));
        }
        let [before, after] = Side::BOTH.map(|side| self.operands(side, events[side]));
        let types = events[Side::Before].args.iter().map(|&arg| self.runner.programs[Side::Before].types[arg]);
        let types = Vec::from_iter(types.skip(usize::from(kind.is_none())));
        for (((x, passed), (y, _)), ty) in before.into_iter().zip(after).zip(types) {
            match passed {
                Passed::Bits(_) if is_nan(x, ty) && is_nan(y, ty) => {}
                Passed::Bits(_) if x >> 64 == y >> 64 && self.agree([x as u64, y as u64]) => {}
                Passed::Bits(_) => {
                    return differ(
                        self,
                        if kind == Some(&EventKind::Return) { "the results differ" } else { "the operands differ" },
                    );
                }
                Passed::Behind(size) => {
                    for offset in 0..size.min(4096) {
                        let addresses = [x, y].map(|start| (start as u64).wrapping_add(offset));
                        let allowed =
                            Side::BOTH.map(|side| self.machines[side].touch(self.world, addresses[side], false, true));
                        self.machines[Side::Before].is_unreliable |= allowed.contains(&false) || size > 4096;
                        if let difference @ Some(_) = self.compare_bytes(addresses, offset) {
                            return difference;
                        }
                    }
                }
            }
        }
        let shows_frame = match kind {
            Some(EventKind::Return) => false,
            None | Some(EventKind::Exit) => self.runner.programs[Side::Before].has_defer,
            _ => true,
        };
        self.compare_memory(shows_frame, kind.is_some_and(|kind| *kind != EventKind::Exit))
    }

    /// Whether two words are equal, or point to the same place in objects that stand for each other.
    fn agree(&mut self, words: [u64; 2]) -> bool {
        let [Some((x, here)), Some((y, there))] = Side::BOTH.map(|side| self.machines[side].object_at(words[side]))
        else {
            return words[0] == words[1];
        };
        match self.published.iter().flatten().find(|pair| pair[0] == x || pair[1] == y) {
            Some(&pair) => pair == [x, y] && here == there,
            None => {
                self.published.push(Some([x, y]));
                self.unseen.push([x, y]);
                here == there
            }
        }
    }

    /// `offset` says where the byte is in its word.
    fn compare_bytes(&mut self, addresses: [u64; 2], offset: u64) -> Option<Difference> {
        let bytes = Side::BOTH.map(|side| self.machines[side].peek(self.world, addresses[side], None));
        let size = ingot_ssa::word_size();
        // It may be part of a pointer, which need not be aligned.
        for back in [offset % size].into_iter().chain((0..size).filter(|_| bytes[0] != bytes[1])) {
            let word = |side: Side| {
                let mut bytes = (0..size).rev().map(|index| {
                    self.machines[side].written.get(&addresses[side].wrapping_sub(back).wrapping_add(index))
                });
                bytes
                    .try_fold(0, |high, byte| Some(high << 8 | u64::from(*byte?)))
                    .filter(|&it| self.machines[side].object_at(it).is_some())
            };
            if let [Some(x), Some(y)] = Side::BOTH.map(word)
                && self.agree([x, y])
            {
                return None;
            }
        }
        let sides = || Side::BOTH.map(|side| format!("{:#04x} at {:#x}", bytes[side], addresses[side]));
        (bytes[0] != bytes[1]).then(|| Difference("memory differs", sides()))
    }

    /// `shows_arguments` is false at a panic, when the places in the frame for arguments and results are dead.
    fn compare_memory(&mut self, shows_frame: bool, shows_arguments: bool) -> Option<Difference> {
        for side in Side::BOTH {
            for index in 0..self.machines[side].footprint.writes.len() {
                let address = self.machines[side].footprint.writes[index].0;
                let addresses = match self.machines[side].object_at(address) {
                    None if Machine::is_in_seen_frame(address) && !shows_frame && !shows_arguments => continue,
                    None => [address; 2],
                    Some((instance, offset)) => {
                        match self.published.iter().flatten().find(|pair| pair[side] == instance) {
                            Some(&pair) if shows_frame || !self.is_in_frame(pair) => {
                                pair.map(|it| Machine::address_of(it).wrapping_add(offset))
                            }
                            _ => continue,
                        }
                    }
                };
                if let difference @ Some(_) = self.compare_bytes(addresses, address) {
                    return difference;
                }
            }
        }
        while let Some(pair) = self.unseen.pop() {
            let size =
                Side::BOTH.map(|side| self.machines[side].instances[pair[side]].size).into_iter().min().unwrap_or(0);
            for offset in
                (0..size.min(COMPARED_BYTES)).filter(|_| shows_frame || !self.is_in_frame(pair)).collect::<Vec<_>>()
            {
                if let difference @ Some(_) =
                    self.compare_bytes(pair.map(|it| Machine::address_of(it) + offset), offset)
                {
                    return difference;
                }
            }
        }
        None
    }

    fn is_in_frame(&self, pair: [usize; 2]) -> bool {
        Side::BOTH.into_iter().any(|side| self.machines[side].instances[pair[side]].is_in_frame)
    }

    fn compare_footprints(&self) -> Option<Difference> {
        let [before, after] = self.machines.each_ref().map(|machine| &machine.footprint);
        let counts_reads = !self.runner.reads_ahead;
        if let Some(address) =
            after.touched.keys().filter(|address| counts_reads && !before.touched.contains_key(address)).min()
        {
            return Some(Difference(
                "the second may fault",
                [format!("leaves {address:#x} alone"), "touches it".into()],
            ));
        }
        let allowed = |key| before.counts.get(key).copied().unwrap_or(0);
        if let Some((key @ &(address, is_write), count)) =
            after.counts.iter().filter(|&(key, &count)| (key.1 || counts_reads) && count > allowed(key)).min()
        {
            let (what, noun) = match (is_write, allowed(key)) {
                (true, _) => ("a write is invented", "writes"),
                (false, 0) => ("a read is added", "reads"),
                (false, _) => ("a read is repeated", "reads"),
            };
            return Some(Difference(
                what,
                [allowed(key), *count].map(|count| format!("{count} {noun} of {address:#x}")),
            ));
        }
        if self.runner.pair.language == Language::C || !counts_reads {
            return None;
        }
        // A program can recover from a fault, and then sees what had been written.
        let mut first_writes = rustc_hash::FxHashMap::default();
        after
            .writes
            .iter()
            .enumerate()
            .for_each(|(index, &(address, _))| _ = first_writes.entry(address).or_insert(index));
        let is_shared = |address: u64| {
            self.machines[Side::Before].object_at(address).is_none() && !Machine::is_in_seen_frame(address)
        };
        let mut lost = after.touched.iter().filter_map(|(&faulting, &(is_write, done))| {
            let is_missing = |&&(address, is_change): &&(u64, bool)| {
                let is_same_pointer = is_write && address.abs_diff(faulting) < NEAR;
                is_change
                    && !is_same_pointer
                    && is_shared(address)
                    && first_writes.get(&address).is_none_or(|&index| index >= done)
            };
            Some((faulting, before.writes[..before.touched[&faulting].1].iter().find(is_missing)?.0))
        });
        let (faulting, written) = lost.next()?;
        let sides = [format!("writes {written:#x} before it touches {faulting:#x}"), "does not".into()];
        Some(Difference("a fault would show other memory", sides))
    }

    /// Does what the world might at an event.
    fn answer(&mut self, instructions: [&Instruction; 2]) {
        for side in Side::BOTH {
            let machine = &mut self.machines[side];
            machine.restart_count();
            machine.footprint.touched.clear();
            machine.footprint.writes.clear();
            if !self.world.is_quiet {
                let mut written = std::mem::take(&mut machine.written);
                written.retain(|&address, _| machine.object_at(address).is_some());
                machine.written = written;
                for (number, pair) in self.published.iter().enumerate() {
                    if let Some(pair) = pair.filter(|pair| !machine.instances[pair[side]].is_immutable) {
                        machine.forget(pair[side], Background::Given(Space::Published(machine.epoch, number)));
                    }
                }
            }
            let Action::Event(event) = &instructions[side].action else { continue };
            for (&register, &(index, object)) in instructions[side].results.iter().zip(&event.results) {
                machine.receive(self.world, register, index, object);
            }
        }
    }
}

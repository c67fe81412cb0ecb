//! All that a run takes from outside: arguments, memory, and the results of calls. Each is chosen when it is first asked
//! for, to suit its type, and both sides get the same.

use ingot_ssa::{Sym, Ty, word_size};
use rustc_hash::FxHashMap;

use super::addresses::map;
use crate::mix;
use crate::product::Witness;
use crate::program::{Action, Program, Word};
use crate::term::{Input, Place, word_bits};

/// No larger number is taken for a length.
const MOST_SMALL: u64 = 1 << 12;

/// Where a byte that nothing has written comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    /// Shared memory after so many events.
    Shared(u32),
    /// What is passed in memory, as a parameter or as a result of that event.
    Passed(u32, u32),
    /// The object that was handed on as this number, after so many events.
    Published(u32, usize),
}

pub struct World {
    state: u64,
    /// Calls leave memory as it is.
    pub is_quiet: bool,
    /// How many numbers in 16 are not small, and a limit on the others.
    wildness: u64,
    small: u64,
    constants: Vec<u64>,
    pointers: Vec<u64>,
    symbols: FxHashMap<Sym, u64>,
    given: FxHashMap<(u32, u32), u64>,
    bytes: FxHashMap<(Space, u64), u8>,
    fixed: FxHashMap<u64, u8>,
    /// What has been asked for, in words.
    pub shown: Vec<(String, String)>,
    pub keeps_notes: bool,
}

impl World {
    pub fn new(programs: &[Program; 2], seed: u64, witness: Option<&Witness>) -> World {
        let aux = |action: &Action| {
            if let &Action::Compute(_, number @ (..=-2 | 2..)) = action { Some(number as u64) } else { None }
        };
        let constants = programs.iter().flat_map(Program::instructions).filter_map(|it| aux(&it.action));
        let mut world = World {
            state: mix(seed),
            is_quiet: witness.is_none() && seed.is_multiple_of(2),
            wildness: [0, 2, 5, 10][(seed / 2 % 4) as usize],
            small: [3, 6, 12, 24, 70][(seed % 5) as usize],
            constants: constants.chain([0, 1, u64::MAX]).collect(),
            pointers: Vec::new(),
            symbols: FxHashMap::default(),
            given: FxHashMap::default(),
            bytes: FxHashMap::default(),
            fixed: FxHashMap::default(),
            shown: Vec::new(),
            keeps_notes: false,
        };
        witness.inspect(|witness| world.follow(witness));
        for &(sym, offset, word) in &programs[0].constants {
            let start = world.symbol(sym).wrapping_add(offset as u64);
            let (word, size) = match word {
                Word::Bits(bits) => (bits, word_size()),
                Word::Tail(bits, size) => (bits, size.into()),
                Word::Address(target) => (world.symbol(target), word_size()),
            };
            world.fixed.extend((0..size).map(|index| start.wrapping_add(index)).zip(word.to_le_bytes()));
        }
        world
    }

    fn follow(&mut self, Witness { model, events }: &Witness) {
        let epoch = |moment: u32| {
            if moment == 0 { Some(0) } else { events.iter().position(|&it| it == moment).map(|it| it as u32 + 1) }
        };
        for (&input, &value) in &model.inputs {
            if let Input::Given(moment, index) = input {
                self.given.extend(epoch(moment).map(|epoch| ((epoch, index), value as u64)));
            }
        }
        for (&place, &address) in &model.places {
            if let Place::Symbol(sym) = place
                && self.symbols.values().all(|&other| other.abs_diff(address) >= 1 << 16)
            {
                self.symbols.insert(sym, address);
            }
        }
        let bytes = model
            .bytes
            .iter()
            .filter_map(|(&(moment, address), &byte)| Some(((Space::Shared(epoch(moment)?), address), byte)));
        self.bytes.extend(bytes);
    }

    /// Makes lengths reach over several vectors.
    pub fn lengthen(&mut self) {
        self.small = 40 + 2 * self.small;
    }

    /// Makes most numbers about this large.
    pub fn enlarge(&mut self, limit: u64) {
        self.small = limit;
    }

    pub fn is_constant(&self, address: u64) -> bool {
        self.fixed.contains_key(&address)
    }

    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.state)
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    pub fn symbol(&mut self, sym: Sym) -> u64 {
        let next = map().symbols + map().spacing * self.symbols.len() as u64 + map().spacing / 2;
        *self.symbols.entry(sym).or_insert(next)
    }

    pub fn is_in_symbol(&self, address: u64) -> bool {
        address.wrapping_sub(map().symbols) / map().spacing < self.symbols.len() as u64
            || self.symbols.values().any(|&start| address.wrapping_sub(start) < 1 << 12)
    }

    fn pointer(&mut self) -> u64 {
        let pointer = match self.below(32) {
            0 | 1 => return 0,
            2..6 if !self.pointers.is_empty() => {
                let index = self.below(self.pointers.len() as u64);
                let offset = [0, 0, 0, 8, 16, -8, 1, -1][self.below(8) as usize];
                self.pointers[index as usize].wrapping_add_signed(offset)
            }
            _ => map().pointers + ((self.pointers.len() as u64) << 20),
        };
        self.pointers.push(pointer);
        pointer
    }

    fn integer(&mut self, width: u32) -> u64 {
        // Narrow numbers are mostly data, and wide ones mostly lengths and indices.
        if self.below(16) >= self.wildness + if width < word_bits() { 6 } else { 0 } {
            return self.below(self.small);
        }
        let near = self.below(3).wrapping_sub(1);
        match self.below(8) {
            0..3 => {
                let index = self.below(self.constants.len() as u64);
                self.constants[index as usize].wrapping_add(near)
            }
            3 => (1u64 << (width - 1)).wrapping_add(near),
            4 => (1u64 << self.below(width.into())).wrapping_add(near),
            5 => self.below(self.small).wrapping_neg(),
            6 => self.next() >> self.below(64),
            _ => self.next(),
        }
    }

    fn choose(&mut self, ty: Ty) -> u64 {
        const FLOATS: [f64; 9] = [0.0, -0.0, 1.0, -1.0, 0.1, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e30];
        let float = |world: &mut World| match FLOATS.get(world.below(2 * FLOATS.len() as u64) as usize) {
            Some(&float) => float,
            None => (world.integer(32) as i32 as f64) / 7.0,
        };
        match ty {
            Ty::Bool => self.below(2),
            Ty::Ptr | Ty::RawPtr => self.pointer(),
            Ty::F32 => (float(self) as f32).to_bits().into(),
            Ty::F64 => float(self).to_bits(),
            _ => self.integer(8 * ty.size().clamp(1, 8) as u32) & u64::MAX >> (64 - 8 * ty.size().clamp(1, 8)),
        }
    }

    /// A number that may be a capacity is mostly no less than the one before it.
    fn in_order(&mut self, chosen: u64, below: Option<u64>, above: Option<u64>) -> u64 {
        match (below.filter(|&it| it < MOST_SMALL), above.filter(|&it| it < MOST_SMALL)) {
            _ if self.below(8) == 0 => chosen,
            (Some(len), _) => len + self.below(self.small) * self.below(2),
            (_, Some(cap)) => cap - self.below(cap + 1) * self.below(2),
            _ => chosen,
        }
    }

    /// A parameter, or a result of an event.
    pub fn given(&mut self, epoch: u32, index: u32, ty: Ty) -> u64 {
        let value = self.given.get(&(epoch, index)).copied().unwrap_or_else(|| {
            let [last, second] = [1, 2].map(|back| self.given.get(&(epoch, index.wrapping_sub(back))).copied());
            let is_pointer = |word: Option<u64>| word.is_some_and(|word| self.pointers.contains(&word));
            match ty {
                _ if ty != Ty::word() => self.choose(ty),
                _ if is_pointer(last) && self.wildness < 10 => self.below(self.small),
                _ if is_pointer(second) => {
                    let chosen = self.choose(ty);
                    self.in_order(chosen, last, None)
                }
                _ => self.choose(ty),
            }
        });
        self.given.insert((epoch, index), value);
        if self.keeps_notes {
            self.note(
                if epoch == 0 { format!("Arg [{index}]") } else { format!("result {index} of event {epoch}") },
                value,
            );
        }
        value
    }

    /// What an op with no meaning gives.
    pub fn unknown(&mut self, name: u64, ty: Ty) -> u64 {
        let key = (u32::MAX, name as u32);
        let value =
            self.given.get(&key).copied().unwrap_or_else(|| {
                if ty.is_address() { self.pointer().max(map().pointers / 2) } else { self.choose(ty) }
            });
        *self.given.entry(key).or_insert(value)
    }

    fn note(&mut self, name: String, value: u64) {
        const MOST: usize = 24;
        if self.shown.len() < MOST && self.shown.iter().all(|(known, _)| *known != name) {
            self.shown.push((name, format!("{value:#x}")));
        }
    }

    fn known_word(&self, space: Space, address: u64, size: u64) -> Option<u64> {
        (0..size).rev().try_fold(0, |high, index| {
            Some(high << 8 | u64::from(*self.bytes.get(&(space, address.wrapping_add(index)))?))
        })
    }

    /// `access` is where the read starts and its type, if it has one.
    pub fn byte(&mut self, space: Space, address: u64, access: Option<(u64, Ty)>) -> u8 {
        if let Some(&byte) = self.fixed.get(&address).filter(|_| matches!(space, Space::Shared(_))) {
            return byte;
        }
        let (start, ty) = access
            .filter(|(start, ty)| address.wrapping_sub(*start) < ty.size().min(8))
            .unwrap_or((address & word_size().wrapping_neg(), Ty::Void));
        let size = if ty == Ty::Void { word_size() } else { ty.size().min(8) };
        if !self.bytes.contains_key(&(space, address)) {
            let guessed =
                if ty == Ty::Void { [Ty::Ptr, Ty::word(), Ty::word(), Ty::Bool][self.below(4) as usize] } else { ty };
            let mut word = self.choose(guessed);
            if guessed == Ty::word() {
                let [below, above] =
                    [start.wrapping_sub(size), start.wrapping_add(size)].map(|at| self.known_word(space, at, size));
                word = self.in_order(word, below, above);
            }
            for (index, byte) in (0..size).zip(word.to_le_bytes()) {
                self.bytes.entry((space, start.wrapping_add(index))).or_insert(byte);
            }
        }
        if let (true, Space::Shared(epoch), Some(word)) = (self.keeps_notes, space, self.known_word(space, start, size))
        {
            let when = if epoch == 0 { String::new() } else { format!(" after event {epoch}") };
            self.note(format!("{size} bytes at {start:#x}{when}"), word);
        }
        self.bytes[&(space, address)]
    }
}

//! Memories, as what has been written over an earlier one.
//!
//! Writes at constant offsets from one base form one patch, whose cells are cut and joined at multiples of eight. So
//! their order and their widths leave no trace. A load looks back past all that it is visibly apart from.

use ingot_ssa::Sym;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Input, Moment, Node, Operator, Place, Term, Terms, word_bits};

const CELL: i64 = 8;
const MAX_CELLS: usize = 64;
/// A larger copy or clearing stays one write.
const MAX_SPLIT: u64 = 256;
/// How many patches back a write erases what it covers.
const MAX_ERASED: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Patch {
    pub earlier: Term,
    pub base: Term,
    /// By rising offset, and disjoint.
    pub cells: Vec<(i64, Term)>,
    /// The collector's rules keep these writes out of every pointer.
    pub spares_pointers: bool,
}

/// A read that is taken to find on every iteration of a loop what it would have found before it.
#[derive(Clone, Copy, Debug)]
pub struct Untouched {
    pub turning: Moment,
    pub address: Term,
    pub width: u32,
    pub is_pointer: bool,
}

/// What is known, or guessed, to keep its value.
#[derive(Default)]
pub struct Preserved {
    /// Words of read-only data.
    pub constants: FxHashMap<(Sym, i64), Term>,
    /// For each loop that may be looked past, the offsets and widths at which that has failed.
    pub loops: FxHashMap<Moment, FxHashSet<(i64, u32)>>,
    /// The guesses that have been made. Whoever allows them must check them.
    pub untouched: Vec<Untouched>,
}

impl Terms {
    /// Forgets the loads that rest on guesses.
    pub fn forget_guesses(&mut self) {
        self.preserved.loops.clear();
        self.preserved.untouched.clear();
        self.loads.clear();
        self.frameless.clear();
    }

    /// The object that an address points into, if that is visible.
    pub fn object_of(&self, address: Term) -> Option<Place> {
        let Node::Sum(sum) = &self[address] else { return self.place(address) };
        let mut places = sum.addends.iter().filter_map(|&(addend, factor)| Some((self.place(addend)?, factor)));
        if let (Some((place, 1)), None) = (places.next(), places.next()) { Some(place) } else { None }
    }

    pub fn are_apart(&self, first: Term, second: Term) -> bool {
        let is_parameter = |base| matches!(self.applied(base), Some((Operator::Input(Input::Given(0, _)), _)));
        match (self.object_of(first), self.object_of(second)) {
            (Some(first), Some(second)) => first != second,
            (Some(Place::Frame(..) | Place::Heap(_)), None) => is_parameter(second),
            (None, Some(Place::Frame(..) | Place::Heap(_))) => is_parameter(first),
            _ => false,
        }
    }

    /// The condition and the two addresses, if it is a choice between places in the frame.
    fn choice_of_objects(&mut self, address: Term) -> Option<(Term, [Term; 2])> {
        let (base, offset) = self.split(address);
        let (Operator::Ite, &[condition, yes, no]) = self.applied(base)? else { return None };
        let are_in_frame = [yes, no].into_iter().all(|arm| matches!(self.object_of(arm), Some(Place::Frame(..))));
        are_in_frame.then(|| (condition, [yes, no].map(|arm| self.offset(arm, offset))))
    }

    /// The value at an address whose contents never change, if they are known.
    pub fn load_constant(&mut self, address: Term, width: u32) -> Option<Term> {
        let (base, offset) = self.split(address);
        let size = i64::from(word_bits() / 8);
        let (word, inside) = match self.applied(base)? {
            (Operator::Boxed, &[only]) => (only, u8::try_from(offset).ok()?.into()),
            (Operator::Boxed, parts) => (*parts.get(usize::try_from(offset).ok()? / size as usize)?, offset % size),
            (Operator::Address(Place::Symbol(sym)), _) => {
                (*self.preserved.constants.get(&(sym, offset & -size))?, offset.rem_euclid(size))
            }
            _ => return None,
        };
        let low = 8 * inside as u32;
        (low + width <= self.width(word)).then(|| self.extract(word, low, width))
    }

    pub fn load(&mut self, memory: Term, address: Term, width: u32, is_pointer: bool) -> Term {
        let key = (memory, address, width, is_pointer);
        if let Some(&known) = self.loads.get(&key) {
            return known;
        }
        let found = self.load_constant(address, width).or_else(|| self.look_back(memory, address, width, is_pointer));
        let value = found.unwrap_or_else(|| self.apply(Operator::Load, &[memory, address], width));
        self.loads.insert(key, value);
        value
    }

    fn look_back(&mut self, memory: Term, address: Term, width: u32, is_pointer: bool) -> Option<Term> {
        if let Some((condition, arms)) = self.choice_of_objects(address) {
            let [yes, no] = arms.map(|arm| self.load(memory, arm, width, is_pointer));
            return Some(self.ite(condition, yes, no));
        }
        let (base, offset) = self.split(address);
        let end = offset.checked_add((width / 8).into())?;
        let earlier = match &self[memory] {
            Node::Patch(patch) if patch.base == base => {
                let overlaps = |&&(start, value): &&(i64, Term)| start < end && offset < self.end_of(start, value);
                let (earlier, cells) =
                    (patch.earlier, SmallVec::<[_; 4]>::from_iter(patch.cells.iter().filter(overlaps).copied()));
                if !cells.is_empty() {
                    return Some(self.assemble(earlier, base, &cells, offset, end));
                }
                earlier
            }
            Node::Patch(patch) if self.are_apart(patch.base, base) || is_pointer && patch.spares_pointers => {
                patch.earlier
            }
            Node::Apply(Operator::Zeros, _) => return Some(self.constant(0, width)),
            Node::Apply(Operator::Ite, operands) => {
                let (condition, arms) = (operands[0], [operands[1], operands[2]]);
                let [yes, no] = arms.map(|arm| self.load(arm, address, width, is_pointer));
                return Some(self.ite(condition, yes, no));
            }
            Node::Apply(Operator::Clear { size } | Operator::Copy { size }, operands) => {
                let (size, operands) = (*size as i64, operands.clone());
                let distance = self.subtract(address, operands[1]);
                match self.as_const(distance).map(|bits| bits as i64) {
                    Some(at) if at >= 0 && at <= size - (end - offset) => {
                        let &[_, _, source, from] = &operands[..] else { return Some(self.constant(0, width)) };
                        let from = self.offset(from, at);
                        return Some(self.load(source, from, width, is_pointer));
                    }
                    Some(at) if at >= size || at <= offset - end => operands[0],
                    None if self.are_apart(operands[1], address) => operands[0],
                    _ => return None,
                }
            }
            &Node::Apply(Operator::Turning(turning), ref entry) if self.entry(address).moment < turning => {
                let entry = entry[0];
                self.preserved.loops.get(&turning).filter(|failed| !failed.contains(&(offset, width)))?;
                self.preserved.untouched.push(Untouched { turning, address, width, is_pointer });
                entry
            }
            _ => return None,
        };
        Some(self.load(earlier, address, width, is_pointer))
    }

    pub fn end_of(&self, start: i64, value: Term) -> i64 {
        start + i64::from(self.width(value) / 8)
    }

    /// The bytes from `from` up to `to` of a cell that starts at `start`.
    fn cut(&mut self, (start, value): (i64, Term), from: i64, to: i64) -> Term {
        self.extract(value, 8 * (from - start) as u32, 8 * (to - from) as u32)
    }

    /// Takes what the cells have of a range, and the rest from the memory beneath them.
    fn assemble(&mut self, earlier: Term, base: Term, cells: &[(i64, Term)], mut next: i64, end: i64) -> Term {
        let (mut slices, mut cells) = (SmallVec::<[Term; 4]>::new(), cells.iter().copied().peekable());
        while next < end {
            let slice = match cells.next_if(|&(start, _)| start <= next) {
                Some(cell) => self.cut(cell, next, end.min(self.end_of(cell.0, cell.1))),
                None => {
                    let (address, stop) = (self.offset(base, next), cells.peek().map_or(end, |&(start, _)| start));
                    self.load(earlier, address, 8 * (stop - next) as u32, false)
                }
            };
            next = self.end_of(next, slice);
            slices.push(slice);
        }
        self.concat(&slices)
    }

    pub fn store(&mut self, memory: Term, address: Term, value: Term, spares_pointers: bool) -> Term {
        if matches!(self.applied(value), Some((Operator::Load, &[_, from])) if from == address)
            && self.load(memory, address, self.width(value), false) == value
        {
            return memory;
        }
        let (mut base, mut start) = self.split(address);
        // Offsets are compared as numbers, so they must be far from wrapping.
        if start.unsigned_abs() > 1 << 62 {
            (base, start) = (address, 0);
        }
        if let Some((condition, arms)) = self.choice_of_objects(address) {
            let [yes, no] = arms.map(|arm| self.store(memory, arm, value, spares_pointers));
            return self.ite(condition, yes, no);
        }
        if let Node::Patch(top) = &self[memory]
            && self.sorts_patches
            && base < top.base
            && self.are_apart(base, top.base)
        {
            let top = top.clone();
            let earlier = self.store(top.earlier, address, value, spares_pointers);
            return self.intern(Node::Patch(Patch { earlier, ..top }), 0);
        }
        let end = self.end_of(start, value);
        let memory = self.erase(memory, base, start, end, MAX_ERASED);
        let mut patch = match &self[memory] {
            Node::Patch(top)
                if (top.base, top.spares_pointers) == (base, spares_pointers) && top.cells.len() < MAX_CELLS =>
            {
                top.clone()
            }
            _ => Patch { earlier: memory, base, cells: Vec::new(), spares_pointers },
        };
        let mut next = start;
        while next < end {
            let stop = end.min((next | (CELL - 1)) + 1);
            let slice = self.cut((start, value), next, stop);
            self.insert(&mut patch.cells, next, slice);
            next = stop;
        }
        self.intern(Node::Patch(patch), 0)
    }

    /// Puts a slice in a gap, and joins it with its neighbours in the same word.
    fn insert(&mut self, cells: &mut Vec<(i64, Term)>, mut start: i64, mut slice: Term) {
        let mut at = cells.partition_point(|&(other, _)| other < start);
        if cells.get(at).is_some_and(|&(next, _)| next == self.end_of(start, slice) && next % CELL != 0) {
            slice = self.concat(&[slice, cells.remove(at).1]);
        }
        if at > 0 && start % CELL != 0 && self.end_of(cells[at - 1].0, cells[at - 1].1) == start {
            at -= 1;
            let (first, below) = cells.remove(at);
            (start, slice) = (first, self.concat(&[below, slice]));
        }
        cells.insert(at, (start, slice));
    }

    /// Takes out of the latest patches a range that is about to be overwritten.
    fn erase(&mut self, memory: Term, base: Term, start: i64, end: i64, depth: u32) -> Term {
        let (Node::Patch(patch), 1..) = (&self[memory], depth) else { return memory };
        let mut patch = patch.clone();
        patch.earlier = self.erase(patch.earlier, base, start, end, depth - 1);
        for cell @ (from, value) in if patch.base == base { std::mem::take(&mut patch.cells) } else { Vec::new() } {
            let to = self.end_of(from, value);
            if from < start {
                patch.cells.push((from, self.cut(cell, from, to.min(start))));
            }
            if end < to {
                patch.cells.push((from.max(end), self.cut(cell, from.max(end), to)));
            }
        }
        if patch.cells.is_empty() { patch.earlier } else { self.intern(Node::Patch(patch), 0) }
    }

    /// `size` bytes from an address, as words and a rest.
    pub fn load_all(&mut self, memory: Term, address: Term, size: u64) -> Vec<Term> {
        let word = |offset: u64| {
            let address = self.offset(address, offset as i64);
            self.load(memory, address, 8 * (size - offset).min(CELL as u64) as u32, false)
        };
        (0..size).step_by(CELL as usize).map(word).collect()
    }

    pub fn copy(&mut self, mut memory: Term, to: Term, source: Term, from: Term, size: u64) -> Term {
        if size > MAX_SPLIT {
            return match self.applied(source) {
                Some((Operator::Zeros, _)) => self.apply(Operator::Clear { size }, &[memory, to], 0),
                _ => self.apply(Operator::Copy { size }, &[memory, to, source, from], 0),
            };
        }
        for (index, word) in self.load_all(source, from, size).into_iter().enumerate() {
            let address = self.offset(to, CELL * index as i64);
            memory = self.store(memory, address, word, false);
        }
        memory
    }

    pub fn zeros(&mut self) -> Term {
        self.apply(Operator::Zeros, &[], 0)
    }

    /// What is left to see of a memory once the frame is gone.
    pub fn without_frame(&mut self, memory: Term) -> Term {
        if let Some(&known) = self.frameless.get(&memory) {
            return known;
        }
        let is_frame = |terms: &Terms, address| matches!(terms.object_of(address), Some(Place::Frame(..)));
        let rest = match self[memory].clone() {
            Node::Patch(patch) if is_frame(self, patch.base) => self.without_frame(patch.earlier),
            Node::Patch(patch) => match self.without_frame(patch.earlier) {
                earlier if earlier == patch.earlier => memory,
                earlier => patch.cells.iter().fold(earlier, |memory, &(offset, value)| {
                    let address = self.offset(patch.base, offset);
                    self.store(memory, address, value, patch.spares_pointers)
                }),
            },
            Node::Apply(Operator::Ite, operands) => {
                let [yes, no] = [1, 2].map(|index| self.without_frame(operands[index]));
                self.ite(operands[0], yes, no)
            }
            Node::Apply(operator @ (Operator::Clear { .. } | Operator::Copy { .. }), mut operands) => {
                operands[0] = self.without_frame(operands[0]);
                if is_frame(self, operands[1]) { operands[0] } else { self.apply(operator, &operands, 0) }
            }
            _ => memory,
        };
        self.frameless.insert(memory, rest);
        rest
    }

    /// The memory before the latest writes through `base`.
    pub fn before_writes_through(&self, mut memory: Term, base: Term) -> Term {
        while let Node::Patch(patch) = &self[memory]
            && patch.base == base
        {
            memory = patch.earlier;
        }
        memory
    }

    /// Pairs of values whose equality is enough for that of two memories, if those have one shape.
    pub fn matching_cells(&self, first: Term, second: Term) -> Option<Vec<[Term; 2]>> {
        let (mut pending, mut seen, mut pairs) = (vec![[first, second]], FxHashSet::default(), Vec::new());
        while let Some(pair @ [x, y]) = pending.pop() {
            if x == y || !seen.insert(pair) {
                continue;
            }
            let is_alike = match (&self[x], &self[y]) {
                _ if self.width(x) != self.width(y) => false,
                _ if self.width(x) > 0 => {
                    pairs.push(pair);
                    continue;
                }
                (Node::Patch(x), Node::Patch(y)) => {
                    x.cells.iter().map(|cell| cell.0).eq(y.cells.iter().map(|cell| cell.0))
                }
                (Node::Apply(x, _), Node::Apply(y, _)) => x == y && !matches!(x, Operator::Turning(_)),
                _ => false,
            };
            if !is_alike {
                return None;
            }
            pending.extend(self[x].operands().into_iter().zip(self[y].operands()).map(<[Term; 2]>::from));
        }
        Some(pairs)
    }

    /// It holds at every value of the probe exactly if the memories are equal.
    pub fn agree_at_probe(&mut self, first: Term, second: Term) -> Term {
        let probe = self.input(Input::Probe, word_bits());
        let [x, y] = [first, second].map(|memory| self.apply(Operator::Load, &[memory, probe], 8));
        self.equal(x, y)
    }
}

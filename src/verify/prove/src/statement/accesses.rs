//! The bytes that each side touches. Equal results are not enough: a further byte may fault, and another thread sees a
//! read that is repeated, a write that is invented, and an access that is split.

use ingot_rulegen::meaning::{Binary, Node, Problem, Sort, Term, Terms};
use ingot_rulegen::table::{AuxKind, Operand};

use super::liveness::Sides;
use super::{Stater, Step};
use crate::claim::{any, implies};

const BARRIER: &str = "the two sides differ in whether they store a pointer, which needs a write barrier";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub direction: Direction,
    pub address: Term,
    pub size: Term,
    /// Its bytes may be touched in any order, and more than once.
    pub is_block: bool,
}

impl Access {
    /// What a load, a store, a copy or a clear does.
    pub fn all_of(terms: &mut Terms, access: Term) -> Vec<Access> {
        let block = |direction, address, size| Access { direction, address, size, is_block: true };
        let (direction, address, value) = match terms[access] {
            Node::Load(_, address) => (Direction::Read, address, access),
            Node::Store { address, value, .. } => (Direction::Write, address, value),
            Node::Copy { to, from, size, .. } => {
                return vec![block(Direction::Read, from, size), block(Direction::Write, to, size)];
            }
            Node::Clear { address, size, .. } => return vec![block(Direction::Write, address, size)],
            _ => unreachable!("the elaborator lists only accesses"),
        };
        let size = terms.constant((terms.sort(value).bits() / 8).into(), Sort::U64);
        vec![Access { direction, address, size, is_block: false }]
    }

    pub fn covers(&self, terms: &mut Terms, address: Term) -> Term {
        let offset = terms.binary(Binary::Sub, address, self.address);
        terms.binary(Binary::Less, offset, self.size)
    }

    /// No object goes round the end of the address space.
    pub fn is_within_32_bits(&self, terms: &mut Terms) -> Term {
        let end = terms.constant(1 << 32, Sort::U64);
        let room = terms.binary(Binary::Sub, end, self.address);
        terms.binary(Binary::Leq, self.size, room)
    }

    fn contains(&self, terms: &mut Terms, other: &Access) -> Term {
        if self.size == other.size {
            return terms.binary(Binary::Eq, self.address, other.address);
        }
        let offset = terms.binary(Binary::Sub, other.address, self.address);
        let spare = terms.binary(Binary::Sub, self.size, other.size);
        let conditions = [terms.binary(Binary::Leq, other.size, self.size), terms.binary(Binary::Leq, offset, spare)];
        terms.all(&conditions)
    }

    fn overlaps(&self, terms: &mut Terms, other: &Access) -> Term {
        let starts = [self.covers(terms, other.address), other.covers(terms, self.address)];
        any(terms, &starts)
    }
}

/// An access of the left side, and whether the right side may do it instead.
type Licence = (Access, Term);

fn count(terms: &mut Terms, conditions: &[Term]) -> Term {
    let zero = terms.constant(0, Sort::unsigned(16));
    conditions.iter().fold(zero, |sum, &condition| {
        let one = terms.convert(condition, Sort::unsigned(16));
        terms.binary(Binary::Add, sum, one)
    })
}

/// For each licence, whether it is for this byte.
fn licensed_at(terms: &mut Terms, licences: &[Licence], byte: Term) -> Vec<Term> {
    let at_byte = |&(access, holds): &Licence| {
        let covers = access.covers(terms, byte);
        terms.all(&[holds, covers])
    };
    licences.iter().map(at_byte).collect()
}

impl Stater<'_> {
    pub(super) fn check_accesses(&mut self, sides: &Sides) -> Result<(), Problem> {
        self.check_atomics(sides)?;
        let byte = self.claim.terms.input(Sort::U64);
        self.claim.names.push(("the byte at".into(), byte));
        for direction in [Direction::Read, Direction::Write] {
            let plain = sides.made.iter().filter(|step| !step.row.has("atomic")).flat_map(|step| &step.accesses);
            let made: Vec<Access> = plain.filter(|access| access.direction == direction).copied().collect();
            let licences = self.licences(sides, direction);
            made.iter().for_each(|access| self.owe_licence(access, &licences, byte));
            if made.len() > 1 && !self.is_go() {
                self.owe_whole_accesses(&made, &licences, byte);
            }
        }
        if self.is_go() { self.check_written_types(sides) } else { self.check_stored_pointers(sides, byte) }
    }

    /// Go does repeat reads, of what it takes to be private. So its rules need only touch no new byte.
    fn licences(&mut self, sides: &Sides, direction: Direction) -> Vec<Licence> {
        let (mut licences, always) = (Vec::new(), self.claim.terms.truth(true));
        for (step, &dies) in sides.matched.iter().zip(&sides.dies) {
            for &access in &step.accesses {
                if self.is_go() && (direction == Direction::Read || access.direction == direction) {
                    licences.push((access, always));
                } else if access.direction == direction {
                    licences.push((access, dies));
                }
            }
        }
        licences
    }

    fn owe_licence(&mut self, access: &Access, licences: &[Licence], byte: Term) {
        let terms = &mut self.claim.terms;
        let mut reasons = vec![terms.with_constant(Binary::Eq, access.size, 0)];
        for &(licensed, holds) in licences {
            let contains = licensed.contains(terms, access);
            reasons.push(terms.all(&[holds, contains]));
        }
        if licences.len() > 1 {
            let (is_touched, licensed) = (access.covers(terms, byte), licensed_at(terms, licences, byte));
            let is_licensed = any(terms, &licensed);
            reasons.push(implies(terms, is_touched, is_licensed));
        }
        let goal = any(terms, &reasons);
        match access.direction {
            Direction::Read => {
                self.owe("the right side adds a read: of other bytes, or beside a load that stays", goal)
            }
            Direction::Write => self.owe("the right side writes bytes that the left does not", goal),
        }
    }

    /// Only a block may be taken apart.
    fn owe_whole_accesses(&mut self, made: &[Access], licences: &[Licence], byte: Term) {
        if licences.iter().all(|(access, _)| !access.is_block) {
            let terms = &mut self.claim.terms;
            let touches: Vec<Term> = made.iter().map(|access| access.covers(terms, byte)).collect();
            let licensed = licensed_at(terms, licences, byte);
            let counts = [count(terms, &touches), count(terms, &licensed)];
            let goal = terms.binary(Binary::Leq, counts[0], counts[1]);
            self.owe("the right side touches a byte more often than the left", goal);
        }
        for (whole, holds) in licences.iter().filter(|(access, _)| !access.is_block) {
            let terms = &mut self.claim.terms;
            let pieces: Vec<Term> = made.iter().map(|access| access.overlaps(terms, whole)).collect();
            let pieces = count(terms, &pieces);
            let mut reasons: Vec<Term> = made.iter().map(|access| access.contains(terms, whole)).collect();
            reasons.extend([terms.with_constant(Binary::Leq, pieces, 1), terms.negation(*holds)]);
            // Go promises nothing of what is wider than a word.
            let fits_word = terms.with_constant(Binary::Leq, whole.size, 4);
            reasons.extend(self.model.language.is_narrow.then(|| terms.negation(fits_word)));
            let goal = any(terms, &reasons);
            self.owe("the right side splits one access in two", goal);
        }
    }

    /// An atomic op becomes one atomic op, on the same bytes of the same memory, which writes if it did.
    fn check_atomics(&mut self, sides: &Sides) -> Result<(), Problem> {
        let made: Vec<&Step> = sides.made.iter().filter(|step| step.row.has("atomic")).collect();
        let matched = sides.matched.iter().zip(&sides.dies).rfind(|(step, _)| step.row.has("atomic"));
        let (old, dies, new) = match (matched, &made[..]) {
            (_, []) if !sides.root().row.has("atomic") => return Ok(()),
            (Some((old, &dies)), &[new]) => (old, dies, new),
            _ => return Err("the two sides differ in their number of atomic ops".into()),
        };
        let writes = |step: &Step| step.accesses.iter().any(|access| access.direction == Direction::Write);
        let memory = |step: &Step| step.memories().next().map(|memory| memory.id);
        let terms = &mut self.claim.terms;
        let mut conditions = vec![dies, terms.truth(writes(old) == writes(new) && memory(old) == memory(new))];
        for (old, new) in old.accesses.iter().flat_map(|old| new.accesses.iter().map(move |new| (old, new))) {
            conditions.push(terms.binary(Binary::Eq, old.address, new.address));
            conditions.push(terms.binary(Binary::Eq, old.size, new.size));
        }
        let goal = terms.all(&conditions);
        self.owe("the atomic access is not the same", goal);
        Ok(())
    }

    /// The barrier of a store comes from the type of its value or from its layout, so a pointer is stored as one and
    /// nothing else is. Machine ops come after the barriers, and need only keep each pointer whole.
    fn check_stored_pointers(&mut self, sides: &Sides, byte: Term) -> Result<(), Problem> {
        let writes = |steps: &[Step]| -> Vec<(usize, Access)> {
            let all = steps.iter().enumerate().flat_map(|(at, step)| step.accesses.iter().map(move |&it| (at, it)));
            all.filter(|(_, access)| access.direction == Direction::Write).collect()
        };
        let (matched, made) = (writes(&sides.matched), writes(&sides.made));
        for &(at, block) in &matched {
            let Some(layout) = layout(&sides.matched[at]) else { continue };
            let is_possible = self.call("suits_layout", &[layout, block.size])?;
            self.rely_on(is_possible);
            for &(_, piece) in made.iter().filter(|_| at + 1 == sides.matched.len()) {
                let offset = self.claim.terms.binary(Binary::Sub, piece.address, block.address);
                let is_whole = self.call("keeps_words_whole", &[layout, block.size, offset, piece.size])?;
                self.owe("the right side may write half of a pointer", is_whole);
            }
        }
        for &(at, new) in made.iter().filter(|_| !self.model.has_registers).collect::<Vec<_>>() {
            let is_pointer = self.stores_pointer(&sides.made[at], &new, byte)?;
            let mut licences = Vec::new();
            for &(at, old) in &matched {
                let was_pointer = self.stores_pointer(&sides.matched[at], &old, byte)?;
                let terms = &mut self.claim.terms;
                let is_same = terms.binary(Binary::Eq, is_pointer, was_pointer);
                licences.push((old, terms.all(&[sides.dies[at], is_same])));
            }
            let terms = &mut self.claim.terms;
            let (is_written, licensed) = (new.covers(terms, byte), licensed_at(terms, &licences, byte));
            let is_licensed = any(terms, &licensed);
            let goal = implies(terms, is_written, is_licensed);
            self.owe(BARRIER, goal);
        }
        Ok(())
    }

    /// Go's rules hand the types of stores on, trusting them to describe the same bytes. Only one that a rule writes out
    /// is checked.
    fn check_written_types(&mut self, sides: &Sides) -> Result<(), Problem> {
        let Some(old) = layout(sides.root()).filter(|_| !self.model.has_registers) else { return Ok(()) };
        for new in sides.made.iter().filter_map(layout) {
            if self.claim.terms.as_const(new).is_some() {
                let [old, new] = [self.call("HasPointers", &[old])?, self.call("HasPointers", &[new])?];
                let goal = self.claim.terms.binary(Binary::Eq, old, new);
                self.owe(BARRIER, goal);
            }
        }
        Ok(())
    }

    fn stores_pointer(&mut self, step: &Step, write: &Access, byte: Term) -> Result<Term, Problem> {
        if let Some(layout) = layout(step) {
            let offset = self.claim.terms.binary(Binary::Sub, byte, write.address);
            return self.call("has_pointer_at", &[layout, write.size, offset]);
        }
        match step.row.args.iter().position(|(_, kind)| *kind == Operand::Any) {
            Some(stored) => self.call("IsTraced", &[step.operands.args[stored].ty]),
            None => Ok(self.claim.terms.truth(false)),
        }
    }
}

fn layout(step: &Step) -> Option<Term> {
    step.operands.aux.filter(|_| matches!(step.row.aux, Some((_, AuxKind::Layout))))
}

//! Where the two sides are on some paths, what they hold there, and what is known on the way.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use ingot_base::Pos;
use smallvec::SmallVec;

use super::footprint::Access;
use crate::program::{Label, ObjectId, Register, Side};
use crate::term::{Operator, Term, Terms};

/// Why a side has stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It has not.
    Running,
    Meeting,
    Branch(Term),
    Check(Term),
    Event,
}

#[derive(Clone)]
pub struct Thread {
    pub label: Label,
    /// That of its next instruction.
    pub index: usize,
    pub stop: Stop,
    /// The loops that it is in, each with how often it has gone back to the header.
    pub turns: SmallVec<[(Label, u32); 2]>,
    pub registers: SecondaryMap<Register, Option<Term>>,
    pub shared: Term,
    /// The contents of each private object, by offset.
    pub private: SecondaryMap<ObjectId, Option<Term>>,
    /// Those since the latest event that the other side has not matched.
    pub accesses: Vec<Access>,
}

#[derive(Clone)]
pub struct State {
    pub threads: [Thread; 2],
    pub path: Path,
    /// The preconditions of the second side that have yet to be shown.
    pub debts: Vec<(Term, Pos)>,
    /// The loops whose iterations it stands for, as indices of the attempt's.
    pub inductions: SmallVec<[usize; 2]>,
    /// The moment of each event so far, if a counterexample may be wanted.
    pub trail: Vec<Term>,
}

/// A list of facts that shares its older ones with other paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact(u32);
entity_impl!(Fact);

pub type Path = Option<Fact>;

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// Those of any two states exclude each other.
    Fork,
    Implied,
}

#[derive(Default)]
pub struct Paths(PrimaryMap<Fact, (Path, Term, Reason)>);

impl Paths {
    fn walk(&self, path: Path) -> impl Iterator<Item = Fact> {
        std::iter::successors(path, |&fact| self.0[fact].0)
    }

    /// The latest comes first.
    pub fn facts(&self, path: Path) -> Vec<Term> {
        self.walk(path).map(|fact| self.0[fact].1).collect()
    }

    /// Each of the latest forks, with the path before it.
    pub fn forks(&self, path: Path) -> impl Iterator<Item = (Path, Term)> {
        self.walk(path).map(|fact| self.0[fact]).filter(|fact| fact.2 == Reason::Fork).map(|fact| (fact.0, fact.1))
    }

    /// What the facts say of a condition in so many words.
    pub fn decide(&self, terms: &Terms, path: Path, condition: Term) -> Option<bool> {
        self.decide_within(terms, path, condition, 2)
    }

    fn decide_within(&self, terms: &Terms, path: Path, condition: Term, depth: u32) -> Option<bool> {
        if let Some(bits) = terms.as_const(condition) {
            return Some(bits == 1);
        }
        let opposite = terms.complemented(condition);
        for (_, fact, _) in self.walk(path).map(|fact| self.0[fact]) {
            if fact == condition {
                return Some(true);
            } else if terms.are_opposite(fact, condition) {
                return Some(false);
            }
        }
        match terms.applied(opposite.unwrap_or(condition))? {
            (Operator::And, parts) if depth > 0 => {
                let outcomes = SmallVec::<[_; 4]>::from_iter(
                    parts.iter().map(|&part| self.decide_within(terms, path, part, depth - 1)),
                );
                let holds = if outcomes.contains(&Some(false)) {
                    false
                } else {
                    outcomes.iter().all(Option::is_some).then_some(true)?
                };
                Some(holds == opposite.is_none())
            }
            _ => None,
        }
    }

    pub fn extend(&mut self, terms: &Terms, path: Path, fact: Term, reason: Reason) -> Path {
        let mut path = Some(self.0.push((path, fact, reason)));
        if let Some((Operator::And, parts)) = terms.applied(fact) {
            path = parts.iter().fold(path, |path, &part| self.extend(terms, path, part, Reason::Implied));
        }
        path
    }

    /// The facts that two paths share. Later facts have higher numbers.
    pub fn common(&self, mut first: Path, mut second: Path) -> Path {
        while first != second {
            let later = if first > second { &mut first } else { &mut second };
            *later = later.and_then(|fact| self.0[fact].0);
        }
        first
    }

    /// The path that holds if either does, and a condition that holds on the first and fails on the second.
    fn merge(&mut self, terms: &mut Terms, paths: [Path; 2]) -> (Path, Term) {
        let common = self.common(paths[0], paths[1]);
        let own = paths.map(|path| {
            let facts =
                self.walk(path).take_while(|&fact| Some(fact) != common).map(|fact| (self.0[fact].1, self.0[fact].2));
            Vec::from_iter(facts)
        });
        let forks = own
            .each_ref()
            .map(|facts| Vec::from_iter(facts.iter().rev().filter(|it| it.1 == Reason::Fork).map(|it| it.0)));
        let gates = forks.each_ref().map(|forks| terms.all(forks.iter().copied()));
        let gate = match (forks[0].first(), forks[1].first()) {
            (Some(&first), Some(&second)) if terms.not(first) == second => first,
            _ => gates[0],
        };
        let is_in_both = |fact: Term| own.iter().all(|facts| facts.iter().any(|it| it.0 == fact));
        let wholes =
            own.each_ref().map(|facts| terms.all(facts.iter().rev().map(|it| it.0).filter(|&it| !is_in_both(it))));
        let (either_gate, either) = (terms.or(gates[0], gates[1]), terms.or(wholes[0], wholes[1]));
        let mut path = common;
        let implied = own[0]
            .iter()
            .rev()
            .map(|it| it.0)
            .filter(|&it| is_in_both(it))
            .chain((either != either_gate).then_some(either));
        for (fact, reason) in
            [(either_gate, Reason::Fork)].into_iter().chain(implied.map(|fact| (fact, Reason::Implied)))
        {
            if terms.as_const(fact) != Some(1) {
                path = Some(self.0.push((path, fact, reason)));
            }
        }
        (path, gate)
    }
}

impl State {
    /// Whether the two are at the same places.
    pub fn meets(&self, other: &State) -> bool {
        let is_level = |side: Side| {
            let (own, other) = (&self.threads[side], &other.threads[side]);
            (own.label, own.index, own.stop == Stop::Meeting) == (other.label, other.index, other.stop == Stop::Meeting)
        };
        Side::BOTH.into_iter().all(is_level)
            && self.threads[Side::Before].turns == other.threads[Side::Before].turns
            && self.inductions == other.inductions
    }

    pub fn merge(&mut self, other: State, terms: &mut Terms, paths: &mut Paths) {
        let gate;
        (self.path, gate) = paths.merge(terms, [self.path, other.path]);
        let gates = [gate, terms.not(gate)];
        for (own, other) in self.threads.iter_mut().zip(other.threads) {
            for (register, value) in own.registers.iter_mut() {
                *value = match (*value, other.registers[register]) {
                    (Some(x), Some(y)) if x == y => continue,
                    (Some(x), Some(y)) => Some(terms.ite(gate, x, y)),
                    _ => None,
                };
            }
            for (object, &contents) in other.private.iter() {
                own.private[object] = own.private[object]
                    .zip(contents)
                    .map(|(x, y)| terms.ite(gate, x, y))
                    .or(own.private[object])
                    .or(contents);
            }
            own.shared = terms.ite(gate, own.shared, other.shared);
            own.turns.iter_mut().zip(other.turns).for_each(|(own, other)| own.1 = own.1.max(other.1));
            let lists = [std::mem::take(&mut own.accesses), other.accesses];
            own.accesses =
                merge_lists(lists, gates, |access, gate| Access { guard: terms.and(access.guard, gate), ..access });
            if own.stop != Stop::Meeting {
                own.stop = Stop::Running;
            }
        }
        self.debts = merge_lists([std::mem::take(&mut self.debts), other.debts], gates, |(debt, pos), gate| {
            (terms.implies(gate, debt), pos)
        });
        let none = terms.constant(0, 32);
        self.trail.resize(self.trail.len().max(other.trail.len()), none);
        for (index, moment) in self.trail.iter_mut().enumerate() {
            *moment = terms.ite(gate, *moment, other.trail.get(index).copied().unwrap_or(none));
        }
    }
}

/// What is in only one of the lists comes to depend on that one's gate.
fn merge_lists<T: Copy + PartialEq>(
    [first, mut second]: [Vec<T>; 2],
    gates: [Term; 2],
    mut guard: impl FnMut(T, Term) -> T,
) -> Vec<T> {
    let mut merged = Vec::new();
    for item in first {
        match second.iter().position(|&other| other == item) {
            Some(at) => merged.push(second.remove(at)),
            None => merged.push(guard(item, gates[0])),
        }
    }
    merged.extend(second.into_iter().map(|item| guard(item, gates[1])));
    merged
}

//! Proves a pair of loops for every iteration.
//!
//! When both sides are at their headers, their variables are replaced by unknowns, one for each class of variables
//! that are guessed to stay equal. The body is then run once. Back at the headers, each guess must hold again.

use std::collections::BTreeSet;

use ingot_ssa::Ty;
use rustc_hash::{FxHashMap, FxHashSet};

use super::execute::Ended;
use super::state::{State, Stop};
use super::{Method, Product};
use crate::program::{Exit, Label, ObjectId, Register, Side};
use crate::solve::Effort;
use crate::term::{Input, Moment, Operator, Term, word_bits};

const MAX_CELLS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Variable {
    /// Both sides have the same.
    Shared,
    Phi(Side, Register),
    Object(Side, ObjectId),
    /// An offset and a width in an object that the other side may hold in phis.
    Cell(Side, ObjectId, i64, u32),
}

impl Variable {
    fn side(self) -> Side {
        match self {
            Variable::Shared => Side::Before,
            Variable::Phi(side, _) | Variable::Object(side, _) | Variable::Cell(side, ..) => side,
        }
    }
}

/// A variable of the loop that has this header in the first function.
type Key = (Label, Variable);

#[derive(Default)]
pub struct LoopGuesses {
    seeded: FxHashSet<Label>,
    /// The others keep their first values.
    varying: FxHashSet<Key>,
    /// Variables that start equal stay so if they have one colour.
    colours: FxHashMap<Key, u32>,
    last_colour: u32,
    /// Truth values that may come to be more than 1.
    wide: FxHashSet<Key>,
    /// The places in private objects that are accessed by themselves.
    cells: FxHashMap<(Side, ObjectId), BTreeSet<(i64, u32)>>,
    /// By their numbers among the candidates.
    false_bounds: FxHashSet<(Key, usize)>,
    /// The offsets and widths of reads that a loop may affect.
    touched: FxHashMap<Label, FxHashSet<(i64, u32)>>,
}

impl LoopGuesses {
    /// What one method could not show, the next may.
    pub fn reconsider(&mut self) {
        self.seeded.clear();
        self.colours.clear();
        self.false_bounds.clear();
    }
}

#[derive(Clone, Copy)]
struct Member {
    variable: Variable,
    /// On an iteration.
    value: Term,
    varies: bool,
}

/// That a variable stays on one side of a limit.
#[derive(Clone, Copy)]
struct Bound {
    variable: Variable,
    number: usize,
    limit: Term,
    is_upper: bool,
}

pub struct Induction {
    pub headers: [Label; 2],
    moment: Moment,
    members: Vec<Member>,
    bounds: Vec<Bound>,
    /// Shared memory at the end of each way round.
    memories: Vec<Term>,
    /// The sets of variables that have been seen to leave their classes.
    splits: Vec<Vec<Variable>>,
}

impl Product<'_> {
    pub(super) fn note_cell(&mut self, side: Side, object: ObjectId, offset: Term, width: u32) {
        let Some(offset) = self.terms.as_const(offset).map(|bits| bits as i64) else { return };
        let cells = self.guesses.loops.cells.entry((side, object)).or_default();
        let overlaps = |&(start, bits): &(i64, u32)| {
            start.saturating_sub(offset) < (width / 8).into() && offset.saturating_sub(start) < (bits / 8).into()
        };
        if cells.len() < MAX_CELLS && !cells.iter().any(overlaps) {
            cells.insert((offset, width));
            let is_split =
                |member: &Member| matches!(member.variable, Variable::Cell(x, y, ..) if (x, y) == (side, object));
            self.attempt.is_stale |= self.attempt.inductions.iter().flat_map(|it| &it.members).any(is_split);
        }
    }

    fn value_of(&mut self, state: &State, variable: Variable) -> Term {
        let thread = &state.threads[variable.side()];
        match variable {
            Variable::Shared => thread.shared,
            Variable::Phi(_, phi) => thread.registers[phi].expect("the edge has set it"),
            Variable::Object(side, object) => self.memory(state, side, Some(object)),
            Variable::Cell(side, object, offset, width) => {
                let (memory, offset) =
                    (self.memory(state, side, Some(object)), self.terms.constant(offset as u128, word_bits()));
                self.terms.load(memory, offset, width, false)
            }
        }
    }

    fn set(&mut self, state: &mut State, variable: Variable, value: Term) {
        match variable {
            Variable::Shared => state.threads.iter_mut().for_each(|thread| thread.shared = value),
            Variable::Phi(side, phi) => state.threads[side].registers[phi] = Some(value),
            Variable::Object(side, object) => state.threads[side].private[object] = Some(value),
            Variable::Cell(side, object, offset, _) => {
                let (memory, offset) =
                    (self.memory(state, side, Some(object)), self.terms.constant(offset as u128, word_bits()));
                state.threads[side].private[object] = Some(self.terms.store(memory, offset, value, false));
            }
        }
    }

    /// Phis that both sides have are seldom idle, and seldom equal to any but their namesakes.
    fn seed(&mut self, headers: [Label; 2]) {
        let phis = Side::BOTH.map(|side| &self.programs[side].blocks[headers[side]].phis);
        let (guesses, has_namesakes) =
            (&mut self.guesses.loops, self.pair.is_step && headers[0] == headers[1] && phis[0] == phis[1]);
        if !guesses.seeded.insert(headers[Side::Before]) {
            return;
        }
        for side in Side::BOTH {
            for &phi in
                phis[side].iter().filter(|phi| phis[0].len() == phis[1].len() || phis[side.other()].contains(phi))
            {
                let key = (headers[Side::Before], Variable::Phi(side, phi));
                guesses.varying.insert(key);
                guesses.colours.insert(key, if has_namesakes { u32::MAX - phi.as_u32() } else { 0 });
            }
        }
    }

    /// What both ends of an iteration have in common.
    fn align(&mut self, state: &mut State, headers: [Label; 2]) {
        self.settle(state);
        self.require_same_memory(
            state,
            Side::BOTH.map(|side| state.threads[side].shared),
            "that memory agrees at a loop",
        );
        let phis = Side::BOTH.map(|side| &self.programs[side].blocks[headers[side]].phis);
        for &phi in phis[Side::Before].iter().filter(|phi| headers[0] == headers[1] && phis[Side::After].contains(phi))
        {
            self.share(state, [phi; 2], self.pair.is_step && !self.is_decided());
        }
    }

    pub(super) fn open_loop(&mut self, state: &mut State) -> Result<(), Ended> {
        let headers = Side::BOTH.map(|side| state.threads[side].label);
        let (header, moment) = (headers[Side::Before], self.next_moment());
        self.seed(headers);
        self.align(state, headers);
        let mut variables = vec![Variable::Shared];
        for side in Side::BOTH {
            let objects =
                state.threads[side].private.iter().filter(|&(id, it)| it.is_some() && !self.is_exposed(side, id));
            variables.extend(objects.map(|(object, _)| Variable::Object(side, object)));
            variables
                .extend(self.programs[side].blocks[headers[side]].phis.iter().map(|&phi| Variable::Phi(side, phi)));
        }
        let mut firsts =
            Vec::from_iter(variables.into_iter().map(|variable| (variable, self.value_of(state, variable))));
        let class_of = |guesses: &LoopGuesses, (variable, first): (Variable, Term)| {
            let key = (header, variable);
            guesses
                .varying
                .contains(&key)
                .then(|| (first, guesses.colours.get(&key).copied().unwrap_or(0), variable == Variable::Shared))
        };
        for entry @ (variable, _) in firsts.clone() {
            let (Variable::Object(side, object), class @ Some(_)) = (variable, class_of(&self.guesses.loops, entry))
            else {
                continue;
            };
            if firsts.iter().all(|&other| other.0.side() == side || class_of(&self.guesses.loops, other) != class) {
                for (offset, width) in self.guesses.loops.cells.get(&(side, object)).cloned().unwrap_or_default() {
                    let cell = Variable::Cell(side, object, offset, width);
                    firsts.push((cell, self.value_of(state, cell)));
                }
            }
        }
        let classes = Vec::from_iter(firsts.iter().map(|&entry| class_of(&self.guesses.loops, entry)));
        let mut induction = Induction {
            headers,
            moment,
            members: Vec::new(),
            bounds: Vec::new(),
            memories: Vec::new(),
            splits: Vec::new(),
        };
        let mut facts = Vec::new();
        for (index, (&(variable, first), class)) in firsts.iter().zip(&classes).enumerate() {
            let leader = classes.iter().position(|other| other == class).unwrap_or(index);
            let value = match class {
                None => first,
                Some(_) if leader < index => induction.members[leader].value,
                Some(_) => {
                    let peers = Vec::from_iter(
                        firsts.iter().zip(&classes).filter(|(_, other)| *other == class).map(|(it, _)| it.0),
                    );
                    let value = self.unknown(header, Input::Varying(moment, index as u32), &peers, first);
                    for bound in self.bounds_on_entry(state, variable, first) {
                        facts.push(self.bound_holds(bound, value));
                        induction.bounds.push(bound);
                    }
                    value
                }
            };
            induction.members.push(Member { variable, value, varies: class.is_some() });
        }
        induction.members.iter().for_each(|member| self.set(state, member.variable, member.value));
        state.inductions.push(self.attempt.inductions.len());
        self.attempt.inductions.push(induction);
        for thread in &mut state.threads {
            thread.accesses.clear();
            thread.stop = Stop::Running;
        }
        facts.into_iter().try_for_each(|fact| self.assume(state, fact))
    }

    /// What a class of variables holds on some iteration.
    fn unknown(&mut self, header: Label, input: Input, class: &[Variable], first: Term) -> Term {
        self.expose(first);
        let is_truth_value =
            |&it: &Variable| matches!(it, Variable::Phi(side, phi) if self.programs[side].types[phi] == Ty::Bool);
        let is_wide = |&variable: &Variable| self.guesses.loops.wide.contains(&(header, variable));
        match input {
            Input::Varying(moment, _) if class == [Variable::Shared] && self.method == Method::Invariants => {
                self.terms
                    .preserved
                    .loops
                    .insert(moment, self.guesses.loops.touched.get(&header).cloned().unwrap_or_default());
                self.terms.apply(Operator::Turning(moment), &[first], 0)
            }
            _ if class.iter().any(is_truth_value) && !class.iter().any(is_wide) && self.terms.greatest(first) <= 1 => {
                let bit = self.terms.input(input, 1);
                self.terms.zero_extend(bit, 8)
            }
            _ => self.terms.input(input, self.terms.width(first)),
        }
    }

    fn bound_holds(&mut self, bound: Bound, value: Term) -> Term {
        let (lesser, greater) = if bound.is_upper { (value, bound.limit) } else { (bound.limit, value) };
        self.terms.at_most(lesser, greater, true)
    }

    /// A counter may stay above zero, on one side of its start, or on one side of what the header compares it with.
    fn bounds_on_entry(&mut self, state: &State, variable: Variable, first: Term) -> Vec<Bound> {
        let (program, thread) = (&self.programs[Side::Before], &state.threads[Side::Before]);
        let (Variable::Phi(Side::Before, phi), Method::Invariants) = (variable, self.method) else { return Vec::new() };
        if !program.types[phi].is_int() {
            return Vec::new();
        }
        let test = if let Exit::Branch(condition, _) = program.blocks[thread.label].exit {
            program.definition(condition)
        } else {
            None
        };
        let is_outside = |&&it: &&Register| {
            program.homes[it].is_some_and(|(home, _)| !program.blocks[home].loops.contains(&thread.label))
        };
        let compared = test
            .filter(|test| test.args.contains(&phi))
            .and_then(|test| thread.registers[*test.args.iter().find(is_outside)?]);
        let zero = self.terms.constant(0, self.terms.width(first));
        let limits = [
            (Some(first), false),
            (Some(first), true),
            (Some(zero).filter(|&it| it != first), false),
            (compared, true),
            (compared, false),
        ];
        let mut bounds = Vec::new();
        for (number, (limit, is_upper)) in limits.into_iter().enumerate() {
            let key = ((thread.label, variable), number);
            let Some(limit) = limit.filter(|&it| self.terms.width(it) == self.terms.width(first)) else { continue };
            let bound = Bound { variable, number, limit, is_upper };
            let on_entry = self.bound_holds(bound, first);
            if !self.guesses.loops.false_bounds.contains(&key) && self.holds_on(state.path, on_entry, Effort::Glance) {
                bounds.push(bound);
            }
        }
        bounds
    }

    pub(super) fn close_loop(&mut self, state: &mut State) -> Ended {
        let index = *state.inductions.last().expect("the loop is open");
        let Induction { headers, ref members, ref bounds, .. } = self.attempt.inductions[index];
        let (header, members, bounds) = (headers[Side::Before], members.clone(), bounds.clone());
        self.align(state, headers);
        let nexts = Vec::from_iter(members.iter().map(|member| self.value_of(state, member.variable)));
        for (member, &next) in members.iter().zip(&nexts) {
            let key = (header, member.variable);
            if member.varies {
                self.expose(next);
                if self.terms.width(next) > 0 && self.terms.greatest(next) > self.terms.greatest(member.value) {
                    self.guesses.loops.wide.insert(key);
                    self.attempt.is_stale = true;
                }
            } else if next != member.value && (self.terms.width(next) == 0 || !self.are_identical(next, member.value)) {
                self.guesses.loops.varying.insert(key);
                self.attempt.is_stale = true;
            }
        }
        for bound in bounds {
            let next = self.value_of(state, bound.variable);
            let holds_again = self.bound_holds(bound, next);
            if !self.holds_on(state.path, holds_again, Effort::Glance) {
                self.guesses.loops.false_bounds.insert(((header, bound.variable), bound.number));
                self.attempt.is_stale = true;
            }
        }
        for (at, leader) in members.iter().enumerate().filter(|(_, member)| member.varies) {
            let is_peer = |other: &Member| other.varies && other.value == leader.value;
            if !members[..at].iter().any(is_peer) && !self.attempt.is_stale {
                let class = members
                    .iter()
                    .zip(&nexts)
                    .filter(|(other, _)| is_peer(other))
                    .map(|(it, &next)| (it.variable, next));
                let groups = self.regroup(state, class.collect());
                self.attempt.inductions[index].splits.extend(groups.into_iter().skip(1));
            }
        }
        self.attempt.inductions[index].memories.push(state.threads[Side::Before].shared);
        Ended
    }

    /// Parts a class by what its variables hold next. The solver is asked only for those that would be left without
    /// a fellow on the other side.
    fn regroup(&mut self, state: &State, class: Vec<(Variable, Term)>) -> Vec<Vec<Variable>> {
        let mut groups: Vec<(Term, Vec<Variable>)> = Vec::new();
        for (variable, next) in class {
            let is_equal = |product: &mut Self, (other, members): &(Term, Vec<Variable>)| {
                let is_alone = members.iter().all(|member| member.side() != variable.side());
                match product.terms.width(next) {
                    0 => is_alone && product.have_equal_cells(state, *other, next),
                    _ => is_alone && product.are_equal(state, *other, next, Effort::Full),
                }
            };
            let same = groups.iter().position(|(other, _)| *other == next);
            match same.or_else(|| groups.iter().position(|group| is_equal(self, group))) {
                Some(at) => groups[at].1.push(variable),
                None => groups.push((next, vec![variable])),
            }
        }
        groups.into_iter().map(|(_, members)| members).collect()
    }

    /// Checks the guesses that could not be checked on the way.
    pub(super) fn review_loops(&mut self) {
        let mut checked = 0;
        while let Some(&read) = self.terms.preserved.untouched.get(checked) {
            checked += 1;
            let induction =
                self.attempt.inductions.iter().find(|it| it.moment == read.turning).expect("the loop has been opened");
            let mut load = |memory| self.terms.load(memory, read.address, read.width, read.is_pointer);
            let expected = load(induction.members[0].value);
            if induction.memories.iter().any(|&memory| load(memory) != expected) {
                let (_, offset) = self.terms.split(read.address);
                self.guesses
                    .loops
                    .touched
                    .entry(induction.headers[Side::Before])
                    .or_default()
                    .insert((offset, read.width));
                self.attempt.is_stale = true;
            }
        }
        // While another guess is wrong, variables that are equal may not look it.
        if self.attempt.is_stale {
            return;
        }
        let guesses = &mut self.guesses.loops;
        for induction in &self.attempt.inductions {
            for group in &induction.splits {
                guesses.last_colour += 1;
                guesses.colours.extend(
                    group.iter().map(|&variable| ((induction.headers[Side::Before], variable), guesses.last_colour)),
                );
                self.attempt.is_stale = true;
            }
        }
    }
}

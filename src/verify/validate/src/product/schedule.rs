//! Decides which state goes on next, and which of its sides. Any choice is sound; a good one lets paths merge.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use super::execute::Ended;
use super::hints::is_new_block;
use super::state::{Reason, State, Stop};
use super::{Method, Product};
use crate::program::{Exit, Label, Side};
use crate::solve::Effort;
use crate::term::Term;

/// How often induction follows a loop that has no partner, as one that is unrolled away, and one that has.
const LONE_TURNS: u32 = 10;
const PEELED_TURNS: u32 = 2;
/// How many iterations the second side may make for one of the first.
const TURNS_PER_TURN: u32 = 8;

use Side::{After, Before};

impl Product<'_> {
    pub(super) fn park(&mut self, mut state: State) {
        if self.advance_both(&mut state).is_ok() {
            self.attempt.pending.push(state);
        }
    }

    fn advance_both(&mut self, state: &mut State) -> Result<(), Ended> {
        Side::BOTH.into_iter().try_for_each(|side| self.advance(state, side))
    }

    /// It rises along every path.
    fn progress(&self, state: &State, side: Side) -> SmallVec<[(u32, usize); 4]> {
        let (thread, blocks) = (&state.threads[side], &self.programs[side].blocks);
        let turns = thread.turns.iter().map(|&(header, count)| (blocks[header].rank, count as usize));
        turns.chain([(blocks[thread.label].rank, thread.index + usize::from(thread.stop != Stop::Meeting))]).collect()
    }

    /// The state that is furthest behind, merged with all that are at the same places.
    pub(super) fn next_state(&mut self) -> Option<State> {
        loop {
            let pending = &self.attempt.pending;
            let first =
                (0..pending.len()).min_by_key(|&at| Side::BOTH.map(|side| self.progress(&pending[at], side)))?;
            let mut group = vec![self.attempt.pending.swap_remove(first)];
            group.extend(Vec::from_iter(self.attempt.pending.extract_if(.., |other| other.meets(&group[0]))));
            while group.len() > 1 {
                // Those that parted last are merged first, so that each choice is by one branch's condition.
                let common =
                    |[first, second]: [usize; 2]| self.attempt.paths.common(group[first].path, group[second].path);
                let pairs = (1..group.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
                let [first, second] = pairs.max_by_key(|&pair| common(pair))?;
                let other = group.swap_remove(second);
                group[first].merge(other, &mut self.terms, &mut self.attempt.paths);
                if !group[first].shed_burden() {
                    self.attempt.fuel = 0;
                    return None;
                }
            }
            let mut state = group.pop()?;
            if self.advance_both(&mut state).is_ok() {
                return Some(state);
            }
        }
    }

    pub(super) fn resume(&mut self, mut state: State) {
        while self.step(&mut state).and_then(|()| self.advance_both(&mut state)).is_ok() {
            if state.threads.iter().any(|thread| thread.stop == Stop::Meeting) {
                return self.attempt.pending.push(state);
            }
        }
    }

    fn step(&mut self, state: &mut State) -> Result<(), Ended> {
        // One side may have learned what decides the other's branch or check.
        for side in Side::BOTH {
            let outcome = match state.threads[side].stop {
                Stop::Branch(condition) => self.decide(state, condition),
                Stop::Check(passes) => self.decide(state, passes).filter(|&holds| holds),
                _ => None,
            };
            if outcome.is_some() {
                state.threads[side].stop = Stop::Running;
                return Ok(());
            }
        }
        let stops = Side::BOTH.map(|side| state.threads[side].stop);
        let before = &self.programs[Before].blocks[state.threads[Before].label];
        match stops {
            [_, Stop::Branch(condition)] if self.is_added_branch(state) && stops[0] != stops[1] => {
                self.fork(state, condition, None)
            }
            [Stop::Meeting, _] => self.leave_meeting(state),
            [Stop::Branch(condition), Stop::Meeting]
                if self.is_held(state) || self.hints.is_lone_branch(Before, before.pos) || self.is_awaited(state) =>
            {
                self.branch(state, Before, condition)
            }
            [Stop::Check(passes), Stop::Meeting]
                if self.is_held(state) || self.hints.is_dropped(self.programs, self.instruction(state, Before)) =>
            {
                self.pass_check(state, Before, passes)
            }
            [_, Stop::Meeting] => self.release(state, After),
            [Stop::Branch(first), Stop::Branch(second)] => self.compare_branches(state, first, second),
            [Stop::Branch(condition), _] => self.branch(state, Before, condition),
            [Stop::Check(passes), _]
                if self.pair.is_step
                    && self.hints.is_dropped(self.programs, self.instruction(state, Before))
                    && stops[0] != stops[1] =>
            {
                self.pass_check(state, Before, passes)
            }
            [_, Stop::Branch(condition)] => self.branch(state, After, condition),
            [Stop::Check(first), Stop::Check(second)] => self.compare_checks(state, [first, second]),
            [Stop::Check(passes), _] => self.pass_check(state, Before, passes),
            [_, Stop::Check(passes)] => self.pass_check(state, After, passes),
            _ => self.compare_events(state),
        }
    }

    /// Whether the second side is at a branch that the step has made, and not merely copied from a loop.
    fn is_added_branch(&self, state: &State) -> bool {
        let block = &self.programs[After].blocks[state.threads[After].label];
        let Exit::Branch(condition, _) = block.exit else { return false };
        let tested = self.programs[After].definition(condition).and_then(|test| test.args.first());
        let is_new = tested.is_some_and(|tested| tested.as_u32() >= self.programs[Before].own_registers);
        let may_be_copy = self.programs[Before].is_header(state.threads[Before].label);
        self.pair.is_step
            && (self.hints.is_new_branch(block.pos)
                || is_new
                    && !may_be_copy
                    && self.pair.callees[Before].is_empty()
                    && self.hints.is_lone_branch(After, block.pos))
    }

    /// The first side is where paths meet.
    fn leave_meeting(&mut self, state: &mut State) -> Result<(), Ended> {
        let [here, there] = Side::BOTH.map(|side| state.threads[side].label);
        let other = state.threads[After].stop;
        if let Some(partner) = self.hints.partners[here].filter(|_| !matches!(self.method, Method::Unrolling(_))) {
            let is_open =
                state.inductions.last().is_some_and(|&index| self.attempt.inductions[index].headers[Before] == here);
            match other {
                Stop::Meeting if there == partner && is_open => return Err(self.close_loop(state)),
                Stop::Meeting if there == partner => return self.open_loop(state),
                Stop::Meeting if is_open || !self.programs[After].is_header(there) => {
                    return self.release(state, After);
                }
                Stop::Branch(condition) if is_open => return self.branch(state, After, condition),
                Stop::Check(passes) if is_open => return self.pass_check(state, After, passes),
                _ if is_open => return Err(self.mismatch(state, "that the loops keep in step")),
                _ => {}
            }
        }
        if other != Stop::Meeting || self.is_held(state) {
            return self.release(state, Before);
        }
        let is_ahead = |other: &State| {
            let thread = &other.threads[Before];
            (thread.label, thread.stop) == (here, Stop::Meeting) && self.reaches(there, other.threads[After].label)
        };
        let keeps_numbers = self.pair.is_step
            && self.pair.callees[Before].is_empty()
            && self.programs[After].own_registers >= self.programs[Before].own_registers;
        if here != there
            && is_new_block(self.programs, there)
            && (keeps_numbers || self.attempt.pending.iter().any(is_ahead))
        {
            return self.release(state, After);
        }
        if here == there || !self.is_awaited(state) {
            self.release(state, After)?;
        }
        self.release(state, Before)
    }

    /// Whether the second side is at a loop, for the first to come to its partner.
    fn is_held(&self, state: &State) -> bool {
        !matches!(self.method, Method::Unrolling(_)) && self.hints.is_paired(After, state.threads[After].label)
    }

    /// Whether another state's second side is on its way to where this one's is.
    fn is_awaited(&self, state: &State) -> bool {
        let label = state.threads[After].label;
        self.attempt.pending.iter().map(|other| &other.threads[After]).any(|other| {
            if other.label == label { other.stop == Stop::Meeting } else { self.reaches(other.label, label) }
        })
    }

    /// In the second function, without going round a loop.
    fn reaches(&self, from: Label, to: Label) -> bool {
        let blocks = &self.programs[After].blocks;
        let (mut pending, mut seen) = (vec![from], EntitySet::new());
        while let Some(label) = pending.pop() {
            if blocks[label].rank < blocks[to].rank && seen.insert(label) {
                pending.extend(
                    blocks[label]
                        .exit
                        .edges()
                        .iter()
                        .map(|edge| edge.to)
                        .filter(|&it| blocks[it].rank > blocks[label].rank),
                );
            } else if label == to {
                return true;
            }
        }
        false
    }

    /// Lets a side go on from where paths meet.
    fn release(&mut self, state: &mut State, side: Side) -> Result<(), Ended> {
        let thread = &mut state.threads[side];
        thread.stop = Stop::Running;
        let Some(&(header, turns)) = thread.turns.last().filter(|(header, _)| *header == thread.label) else {
            return Ok(());
        };
        let limit = match self.method {
            Method::Unrolling(bound) if side == Before && turns > bound => {
                self.attempt.was_cut = true;
                return Err(Ended);
            }
            Method::Unrolling(bound) => TURNS_PER_TURN * (bound + 1),
            _ if side == After || self.hints.is_paired(side, header) => PEELED_TURNS,
            _ => LONE_TURNS,
        };
        if turns <= limit {
            return Ok(());
        }
        if matches!(self.method, Method::Unrolling(_)) {
            return Err(self.mismatch(state, "that a loop ends"));
        }
        self.give_up("the loops do not match up".into());
        Err(Ended)
    }

    fn compare_branches(&mut self, state: &mut State, first: Term, second: Term) -> Result<(), Ended> {
        let opposite = self.terms.not(second);
        if first == second || first == opposite {
            return self.fork(state, first, None);
        }
        let [here, there] = Side::BOTH.map(|side| self.programs[side].blocks[state.threads[side].label].pos);
        let may_be_same = here == there || !self.pair.is_step;
        match [second, opposite]
            .into_iter()
            .find(|&twin| may_be_same && self.are_equal(state, first, twin, Effort::Glance))
        {
            Some(twin) => self.fork(state, first, Some(twin)),
            None => self.branch(state, Before, first),
        }
    }

    /// A branch that the other side does not visibly make. It may well go only one way.
    fn branch(&mut self, state: &mut State, side: Side, condition: Term) -> Result<(), Ended> {
        let effort =
            if self.is_decided() || self.pair.is_step && side == Before { Effort::Glance } else { Effort::Full };
        for outcome in [condition, self.terms.not(condition)] {
            if self.may_be_one_way(state, side) && self.holds_on(state.path, outcome, effort) {
                return self.assume(state, outcome);
            }
        }
        self.fork(state, condition, None)
    }

    /// A branch whose two ways meet again at once does no harm if one of them is never taken.
    fn may_be_one_way(&self, state: &State, side: Side) -> bool {
        let blocks = &self.programs[side].blocks;
        let Exit::Branch(_, edges) = &blocks[state.threads[side].label].exit else { return false };
        let other = &self.programs[side.other()].blocks;
        let is_lost =
            |label: Label| other.get(label).is_none_or(|block| block.predecessors < blocks[label].predecessors);
        side == After || !self.pair.is_step || edges.iter().any(|edge| is_lost(edge.to))
    }

    /// `twin` is known to hold exactly if `condition` does.
    fn fork(&mut self, state: &State, condition: Term, twin: Option<Term>) -> Result<(), Ended> {
        for holds in [true, false] {
            let mut child = state.clone();
            for (fact, reason) in
                [(condition, Reason::Fork)].into_iter().chain(twin.map(|twin| (twin, Reason::Implied)))
            {
                let fact = if holds { fact } else { self.terms.not(fact) };
                child.path = self.attempt.paths.extend(&self.terms, child.path, fact, reason);
            }
            for thread in child.threads.iter_mut().filter(|thread| matches!(thread.stop, Stop::Branch(_))) {
                thread.stop = Stop::Running;
            }
            self.park(child);
        }
        Err(Ended)
    }
}

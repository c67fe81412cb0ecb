//! Runs the two functions side by side on terms.
//!
//! Each side runs until it comes to a branch, a check, an event or a place where paths meet. A branch forks the pair,
//! and pairs that come to the same two places are merged, so each block is run about once. At a check or an event the
//! two must agree. Since equal computations give one term, that is mostly seen at a glance.
//!
//! The proof rests on [`Guesses`], each of which it checks. If one fails, it starts again without it.

mod execute;
mod footprint;
mod hints;
mod induction;
mod obligation;
mod schedule;
mod state;

use cranelift_entity::EntitySet;

use self::hints::Hints;
use self::induction::{Induction, LoopGuesses};
use self::state::{Paths, State};
use crate::Pair;
use crate::program::{ObjectId, ObjectKind, Program, Side, Word};
use crate::solve::{Model, Prover};
use crate::term::{Moment, Place, Terms, word_bits};

const MAX_RESTARTS: usize = 48;
const MAX_WITNESSES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Matches loops up, and finds which of their variables are equal.
    Induction,
    /// Also finds bounds on those, and reads that a loop does not affect.
    Invariants,
    /// Follows each loop for so many iterations.
    Unrolling(u32),
}

pub enum Outcome {
    /// `is_whole` unless some run was cut off at the bound.
    Holds {
        is_whole: bool,
    },
    /// Every run was cut off at the bound.
    NoRunEnds,
    Open {
        reason: String,
        witnesses: Vec<Witness>,
    },
}

/// Inputs on which an obligation fails.
pub struct Witness {
    pub model: Model,
    /// The events on the way there.
    pub events: Vec<Moment>,
}

#[derive(Default)]
struct Guesses {
    /// Every other object is taken to be out of reach of all but its own side.
    exposed: [EntitySet<ObjectId>; 2],
    loops: LoopGuesses,
}

/// What lasts for one try.
#[derive(Default)]
struct Attempt {
    paths: Paths,
    pending: Vec<State>,
    inductions: Vec<Induction>,
    moment: Moment,
    fuel: usize,
    /// A guess has failed, so all that is left to do is to find more that do.
    is_stale: bool,
    failure: Option<String>,
    witnesses: Vec<Witness>,
    tried_models: usize,
    was_cut: bool,
    has_ended: bool,
}

pub struct Product<'a> {
    pair: &'a Pair<'a>,
    programs: &'a [Program; 2],
    pub prover: Prover<'a>,
    terms: Terms,
    hints: Hints,
    guesses: Guesses,
    method: Method,
    attempt: Attempt,
}

impl<'a> Product<'a> {
    pub fn new(pair: &'a Pair, programs: &'a [Program; 2], prover: Prover<'a>) -> Product<'a> {
        let (mut terms, mut guesses) = (Terms::default(), Guesses::default());
        terms.sorts_patches = !pair.is_step;
        for &(sym, offset, word) in &programs[Side::Before].constants {
            let value = match word {
                Word::Bits(bits) => terms.constant(bits.into(), word_bits()),
                Word::Tail(bits, size) => terms.constant(bits.into(), 8 * u32::from(size)),
                Word::Address(target) => terms.address(Place::Symbol(target)),
            };
            terms.preserved.constants.insert((sym, offset), value);
        }
        for side in Side::BOTH {
            let is_seen = |kind| matches!(kind, ObjectKind::Slot { pinned } if pinned || pair.frame_is_seen);
            guesses.exposed[side]
                .extend(programs[side].objects.iter().filter(|(_, it)| is_seen(it.kind)).map(|it| it.0));
        }
        let (hints, attempt) = (Hints::new(programs), Attempt::default());
        Product { pair, programs, prover, terms, hints, guesses, method: Method::Induction, attempt }
    }

    pub fn prove(&mut self, method: Method) -> Outcome {
        if self.programs.iter().any(|program| program.is_irreducible) {
            return Outcome::Open { reason: "a loop has two entries".into(), witnesses: Vec::new() };
        }
        self.method = method;
        self.guesses.loops.reconsider();
        for _ in 0..MAX_RESTARTS {
            self.explore();
            if self.attempt.is_stale {
                continue;
            }
            let Attempt { failure, witnesses, was_cut, has_ended, .. } = std::mem::take(&mut self.attempt);
            return match failure {
                Some(reason) => Outcome::Open { reason, witnesses },
                None if was_cut && !has_ended => Outcome::NoRunEnds,
                None => Outcome::Holds { is_whole: !was_cut },
            };
        }
        Outcome::Open { reason: "the guesses about its loops do not settle".into(), witnesses: Vec::new() }
    }

    fn explore(&mut self) {
        let size = self.programs[Side::Before].size + self.programs[Side::After].size;
        self.attempt = Attempt {
            fuel: if self.pair.is_step { 2000 + 16 * size } else { 20_000 + 400 * size },
            ..Attempt::default()
        };
        self.terms.forget_guesses();
        let start = self.start();
        self.park(start);
        while self.attempt.fuel > 0
            && let Some(state) = self.next_state()
        {
            self.resume(state);
        }
        if self.attempt.fuel == 0 {
            self.give_up("it has too many paths".into());
        }
        self.review_loops();
    }

    fn next_moment(&mut self) -> Moment {
        self.attempt.moment += 1;
        self.attempt.moment
    }

    /// Whether the second function hands on the address of a slot that the first does not have.
    pub fn exposes_new_slot(&self) -> bool {
        let mut objects = self.programs[Side::After].objects.iter();
        let known = self.pair.funcs[Side::Before].slots.len() as u32;
        objects.any(|(id, object)| {
            matches!(object.kind, ObjectKind::Slot { .. })
                && id.as_u32() >= known
                && self.guesses.exposed[Side::After].contains(id)
        })
    }
}

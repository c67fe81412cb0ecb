//! What a rule must keep besides its value.
//!
//! These goals make a claim of their own, so that they add nothing to the hard part of a proof.

use ingot_rulegen::meaning::{Problem, Term};

use super::{Side, Stater};
use crate::claim::Claim;

#[derive(Default)]
pub struct Duties {
    /// What well-formed SSA guarantees of the left side.
    assumptions: Vec<Term>,
    goals: Vec<(String, Term)>,
}

impl Stater<'_> {
    pub(super) fn owe(&mut self, failure: impl Into<String>, goal: Term) {
        self.duties.goals.push((failure.into(), goal));
    }

    pub(super) fn rely_on(&mut self, fact: Term) {
        self.duties.assumptions.push(fact);
    }

    /// Something that holds of all well-formed SSA: it is relied on to the left, and owed to the right.
    pub(super) fn keep(&mut self, failure: impl Into<String>, invariant: Term) -> Result<(), Problem> {
        match self.graph.side {
            _ if self.claim.terms.as_const(invariant) == Some(0) => return Err(Problem::Invalid(failure.into())),
            Side::Left => self.rely_on(invariant),
            Side::Right => self.owe(failure, invariant),
        }
        Ok(())
    }

    pub(super) fn claim_of_duties(&mut self) -> Claim {
        let Duties { assumptions, goals } = std::mem::take(&mut self.duties);
        let mut claim = Claim { goals, ..self.claim.clone() };
        claim.assumptions.extend(assumptions);
        claim.simplify();
        claim.drop_assumed_goals();
        claim
    }
}

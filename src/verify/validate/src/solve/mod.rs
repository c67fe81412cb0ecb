//! Puts questions about terms to the solver, each as small as it can be.
//!
//! A query has only the terms nearest to its goal, and the facts that touch those. The rest become variables, which
//! can make a true goal unprovable but never a false one provable. Terms are numbered afresh in each query, so one
//! that comes up again, in any function, is answered from the cache.

mod bits;
mod cone;
mod inequalities;
mod integers;
mod orderings;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use ingot_prove::{Answer, Solver, SolverError};
use ingot_rulegen::meaning::Term as Name;
use rustc_hash::{FxHashMap, FxHashSet};

use self::cone::Cone;
use crate::term::{Input, Moment, Node, Operator, Place, Sample, Term, Terms};

/// How many terms each kind of query may spell out.
const LOCAL_SIZE: usize = 160;
const SLICED_SIZE: usize = 200;
const EXACT_SIZE: usize = 1500;
const MAX_FACTS: usize = 40;
/// How many facts away from the goal a fact may be.
const MAX_HOPS: usize = 4;
/// How many steps the search with no solver may take, for a pair and for one goal.
const WORK: usize = 1_500_000;
const WORK_FOR_GOAL: usize = 30_000;
const SAMPLES: u64 = 4;

/// How hard to try.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Effort {
    /// With no solver.
    Glance,
    Full,
}

/// Values of the inputs on which a goal fails.
#[derive(Default)]
pub struct Model {
    pub inputs: FxHashMap<Input, u128>,
    pub places: FxHashMap<Place, u64>,
    /// By the event after which memory holds them.
    pub bytes: FxHashMap<(Moment, u64), u8>,
    /// The values of the terms that were asked about.
    pub values: FxHashMap<Term, u128>,
}

pub struct Prover<'a> {
    solver: &'a Solver,
    /// There are thousands of steps, so their queries must be quick.
    is_for_steps: bool,
    /// How much more the solver may be asked about goals, and about identities, in units of a short query.
    pub allowance: i32,
    allowance_for_identities: i32,
    /// What has been shown, or not, with no solver: by the goal and the facts.
    glances: FxHashMap<(Term, Vec<Term>), bool>,
    work: usize,
    pub error: Option<SolverError>,
    samples: Vec<Sample>,
    identities: FxHashMap<[Term; 2], bool>,
    subjects: FxHashMap<Term, Vec<Term>>,
}

impl<'a> Prover<'a> {
    const TIME_OUT_COST: i32 = 60;
    const SHORT_QUERY: usize = 1000;
    const IDENTITIES: i32 = 150;
    /// Of the solver's limit.
    const SHARE_OF_STEPS: f64 = 0.02;

    pub fn new(solver: &'a Solver, is_for_steps: bool) -> Prover<'a> {
        let (samples, (glances, identities, subjects)) = ((0..SAMPLES).map(Sample::new).collect(), Default::default());
        Prover {
            solver,
            is_for_steps,
            allowance: 0,
            allowance_for_identities: Self::IDENTITIES,
            glances,
            work: WORK,
            error: None,
            samples,
            identities,
            subjects,
        }
    }

    fn ask(&mut self, query: &str, wanted: &[Name], weight: f64) -> Answer {
        let cost = 1 + (query.len() / Self::SHORT_QUERY) as i32;
        if self.allowance < cost || self.error.is_some() {
            return Answer::Unknown;
        }
        let answer = match self.is_for_steps {
            true => self.solver.check_in_scope(query, wanted, Self::SHARE_OF_STEPS * weight),
            false => self.solver.check_afresh(query, wanted, weight),
        };
        let answer = answer.unwrap_or_else(|error| {
            self.error = Some(error);
            Answer::Unknown
        });
        self.allowance -= cost + if answer == Answer::Unknown { Self::TIME_OUT_COST } else { 0 };
        answer
    }

    pub fn look_equal(&mut self, terms: &Terms, x: Term, y: Term) -> bool {
        self.samples.iter_mut().all(|sample| sample.value(terms, x) == sample.value(terms, y))
    }

    /// Whether two terms are equal whatever the facts.
    pub fn are_identical(&mut self, terms: &Terms, x: Term, y: Term) -> bool {
        if let Some(&known) = self.identities.get(&[x, y]) {
            return known;
        }
        // Most often what the two have in common is beside the point, or else all but its outermost layers are.
        let mut holds = false;
        // A long query about files waits until random runs have had their chance.
        if !self.is_for_steps && self.allowance == 0 {
            return false;
        }
        if self.look_equal(terms, x, y) {
            std::mem::swap(&mut self.allowance, &mut self.allowance_for_identities);
            let mut last_size = 0;
            for layers in [0, 2] {
                let cone = Cone::of_difference(terms, [x, y], layers, LOCAL_SIZE);
                if std::mem::replace(&mut last_size, cone.size()) == cone.size() {
                    break;
                }
                let divides =
                    |term| cone.spells(term) && matches!(terms.applied(term), Some((Operator::Div { .. }, _)));
                let definitions = if cone.terms().any(divides) {
                    integers::define(terms, &cone).0
                } else {
                    bits::define(terms, &cone)
                };
                let answer = self.ask(
                    &format!("{definitions}(assert (distinct t{} t{}))\n", cone.number(x), cone.number(y)),
                    &[],
                    1.0,
                );
                holds = answer == Answer::Unsat;
                if !matches!(answer, Answer::Sat(_)) {
                    break;
                }
            }
            std::mem::swap(&mut self.allowance, &mut self.allowance_for_identities);
        }
        self.identities.insert([x, y], holds);
        holds
    }

    /// Whether the facts, the latest first, imply the goal.
    pub fn proves(&mut self, terms: &Terms, facts: &[Term], goal: Term, effort: Effort) -> bool {
        let near = if terms.as_const(goal).is_some() {
            let Some((&latest, rest)) = facts.split_first() else { return false };
            [vec![latest], self.facts_near(terms, rest, latest)].concat()
        } else {
            self.facts_near(terms, facts, goal)
        };
        let cone = || Cone::around(terms, goal, &near, SLICED_SIZE);
        let is_plain = *self.glances.entry((goal, near.clone())).or_insert_with(|| {
            let given = self.work.min(WORK_FOR_GOAL);
            let work = Cell::new(given);
            let is_proved = given > 0 && orderings::proves(terms, &cone(), &near, goal, &work);
            self.work -= given - work.get();
            is_proved
        });
        if is_plain || effort == Effort::Glance || self.allowance <= 0 {
            return is_plain;
        }
        let cone = cone();
        if !cone.has_probe(terms) {
            let (query, is_faithful) = integers::query(terms, &cone, &near, goal);
            let answer = match self.ask(&query, &[], 0.25) {
                Answer::Sat(values) if is_faithful => Answer::Sat(values),
                Answer::Unsat => Answer::Unsat,
                _ => self.ask(&bits::query(terms, &cone, &near, goal), &[], 1.0),
            };
            if !matches!(answer, Answer::Sat(_)) {
                return answer == Answer::Unsat;
            }
        }
        let Some(whole) = Cone::exact(terms, goal, facts, &[], EXACT_SIZE) else { return false };
        whole.size() > cone.size() && self.ask(&bits::query(terms, &whole, facts, goal), &[], 1.0) == Answer::Unsat
    }

    /// What a condition speaks of: its nearest terms, other than constants and the insides of loads.
    fn subjects(&mut self, terms: &Terms, condition: Term) -> &[Term] {
        const MOST: usize = 40;
        self.subjects.entry(condition).or_insert_with(|| {
            let (mut found, mut next) = (vec![condition], 0);
            while let Some(&term) = found.get(next).filter(|_| found.len() < MOST) {
                next += 1;
                for operand in
                    if cone::is_arithmetic(terms, term) { terms[term].operands() } else { Default::default() }
                {
                    if terms.as_const(operand).is_none() && !found.contains(&operand) {
                        found.push(operand);
                    }
                }
            }
            found
        })
    }

    fn facts_near(&mut self, terms: &Terms, facts: &[Term], goal: Term) -> Vec<Term> {
        let mut touched: FxHashSet<Term> = self.subjects(terms, goal).iter().copied().collect();
        let (mut near, mut rest) = (Vec::new(), facts.to_vec());
        for _ in 0..MAX_HOPS {
            let (now, later): (Vec<_>, _) =
                rest.iter().partition(|&&fact| self.subjects(terms, fact).iter().any(|term| touched.contains(term)));
            now.iter().for_each(|&fact| touched.extend(self.subjects(terms, fact)));
            near.extend(now);
            rest = later;
        }
        near.truncate(MAX_FACTS);
        near
    }

    /// Inputs on which the facts hold and the goal does not, with the values of `asked`.
    pub fn model(&mut self, terms: &Terms, facts: &[Term], goal: Term, asked: &[Term]) -> Option<Model> {
        let cone = Cone::exact(terms, goal, facts, asked, EXACT_SIZE)?;
        let mut query = bits::query(terms, &cone, facts, goal);
        let is_wanted = |&term: &Term| {
            let is_leaf = matches!(terms.applied(term), Some((Operator::Input(_) | Operator::Address(_), _)));
            terms.width(term) > 0 && (is_leaf || asked.contains(&term))
        };
        let wanted = Vec::from_iter(cone.terms().filter(is_wanted));
        let mut names = Vec::from_iter(wanted.iter().map(|&term| Name(cone.number(term))));
        let bytes = bits::name_bytes(terms, &cone, &mut query);
        names.extend(bytes.iter().flat_map(|&(_, names)| names.map(Name)));
        let Answer::Sat(values) = self.ask(&query, &names, 2.0) else { return None };
        let (mut model, (own, of_bytes)) = (Model::default(), values.split_at_checked(wanted.len())?);
        for (&term, &value) in wanted.iter().zip(own) {
            model.values.insert(term, value);
            match terms[term] {
                Node::Apply(Operator::Input(input), _) => _ = model.inputs.insert(input, value),
                Node::Apply(Operator::Address(place), _) => _ = model.places.insert(place, value as u64),
                _ => {}
            }
        }
        for (&(moment, _), &[address, byte]) in bytes.iter().zip(of_bytes.as_chunks().0) {
            model.bytes.insert((moment, address as u64), byte as u8);
        }
        Some(model)
    }
}

//! Reaches a verdict on a rule, by the cheapest method that gives one.

use ingot_rulegen::meaning::{Problem, Term};
use ingot_rulegen::syntax::Rule;

use crate::claim::Claim;
use crate::sample::{Sample, Sampler};
use crate::smt::{self, Answer, Effort, Theory};
use crate::statement::{Statement, state};
use crate::{Model, Random, Solver, SolverError, Status, Verdict, cases, congruence, memory};

/// Random samples before the solver is asked, and after it has given up.
const FIRST_TRIES: usize = 60;
const LAST_TRIES: usize = 20_000;
/// A constant with no more values than this is tried at each.
const MAX_CASES: usize = 300;
/// At how many values one with more is tried.
const SAMPLED_CASES: usize = 24;

/// `Ok(None)` means that a method has decided nothing.
type Attempt = Result<Option<Verdict>, SolverError>;

fn statement(model: &Model, rule: &Rule) -> Result<Statement, Verdict> {
    state(model, rule).map_err(|problem| match problem {
        Problem::Unknown(name) => Verdict::new(Status::Unsupported, format!("no meaning for {name}")),
        Problem::Invalid(message) => Verdict::new(Status::Invalid, message),
    })
}

/// Compares the two sides of a rule on random inputs.
pub fn test(model: &Model, rule: &Rule, seed: u64, tries: usize) -> Verdict {
    let claim = match statement(model, rule) {
        Ok(statement) => memory::flatten(&statement.claim),
        Err(verdict) => return verdict,
    };
    let mut sampler = Sampler::new(&claim, seed);
    sampler.search(tries).unwrap_or_else(|| match sampler.accepted {
        0 => Verdict::new(Status::Dead, "no random input satisfied the pattern and the guard"),
        count => Verdict::new(Status::Tested, format!("{count} random inputs")),
    })
}

pub fn prove(model: &Model, rule: &Rule, solver: &Solver) -> Result<Verdict, SolverError> {
    let Statement { claim, is_structural } = match statement(model, rule) {
        Ok(statement) => statement,
        Err(verdict) => return Ok(verdict),
    };
    let flat = memory::flatten(&claim);
    let prover = Prover { solver, claim: &claim, flat: &flat };
    let verdict = prover.decide()?;
    let holds = verdict.status == Status::Proved;
    Ok(if is_structural && holds { Verdict::new(Status::Structural, "the operands agree") } else { verdict })
}

struct Prover<'a> {
    solver: &'a Solver,
    claim: &'a Claim,
    /// The same without stores.
    flat: &'a Claim,
}

impl Prover<'_> {
    fn decide(&self) -> Result<Verdict, SolverError> {
        let mut sampler = Sampler::new(self.flat, 0);
        if let Some(refuted) = sampler.search(FIRST_TRIES) {
            return Ok(refuted);
        }
        if sampler.accepted == 0 {
            match self.witness()? {
                Some(witness) => sampler.start_at(witness),
                None => return Ok(Verdict::new(Status::Dead, "nothing satisfies the pattern and the guard")),
            }
        }
        let methods = [Self::by_folding, Self::by_congruence, Self::by_cases, Self::directly, Self::at_some_constants];
        for method in methods {
            match method(self)? {
                Some(bounded) if bounded.status == Status::Bounded => {
                    return Ok(sampler.search(LAST_TRIES / 4).unwrap_or(bounded));
                }
                Some(verdict) => return Ok(verdict),
                None => {}
            }
        }
        let refuted = sampler.search(LAST_TRIES);
        let tested = format!("the solver gave up; {} random inputs", sampler.accepted);
        Ok(refuted.unwrap_or_else(|| Verdict::new(Status::Tested, tested)))
    }

    /// An input that the rule applies to, unless there is surely none.
    fn witness(&self) -> Result<Option<Sample>, SolverError> {
        let mut unreachable = self.flat.clone();
        unreachable.goals = vec![(String::new(), unreachable.terms.truth(false))];
        Ok(match self.ask(&unreachable, Theory::Bits, Effort::Brief)? {
            Answer::Unsat => None,
            Answer::Sat(values) => Some(smt::sample(&unreachable, &values)),
            Answer::Unknown => Some(Sample::default()),
        })
    }

    fn ask(&self, claim: &Claim, theory: Theory, effort: Effort) -> Result<Answer, SolverError> {
        if claim.is_trivial() {
            return Ok(Answer::Unsat);
        }
        self.solver.check(&smt::query(claim, theory), &smt::observed(claim), effort)
    }

    fn attempt(&self, claim: &Claim, theory: Theory, effort: Effort) -> Attempt {
        let method = if theory == Theory::Bits { "over bit-vectors" } else { "over the integers" };
        Ok(match self.ask(claim, theory, effort)? {
            Answer::Unsat => Some(Verdict::new(Status::Proved, method)),
            Answer::Sat(values) => smt::sample(claim, &values).refutation(claim),
            Answer::Unknown => None,
        })
    }

    /// Wide division goes to the integers first, and gets little time as bits.
    fn solve(&self, claim: &Claim, effort: Effort) -> Attempt {
        if claim.division_width() <= 8 {
            return self.attempt(claim, Theory::Bits, effort);
        }
        let over_integers = self.attempt(claim, Theory::Integers, Effort::Brief)?;
        if over_integers.is_some() { Ok(over_integers) } else { self.attempt(claim, Theory::Bits, Effort::Brief) }
    }

    fn by_folding(&self) -> Attempt {
        Ok(self.claim.is_trivial().then(|| Verdict::new(Status::Proved, "the two sides are one term")))
    }

    fn by_congruence(&self) -> Attempt {
        let Some(abstraction) = congruence::abstraction(self.claim) else { return Ok(None) };
        let holds = self.ask(&abstraction, Theory::Bits, Effort::Brief)? == Answer::Unsat;
        Ok(holds.then(|| Verdict::new(Status::Proved, "by congruence")))
    }

    fn directly(&self) -> Attempt {
        self.solve(self.flat, Effort::Full)
    }

    fn by_cases(&self) -> Attempt {
        let is_easy = |&constant: &Term| self.flat.terms.sort(constant).bits() == 8 && self.flat.division_width() == 0;
        for constant in cases::troublesome_constants(self.flat).into_iter().filter(|constant| !is_easy(constant)) {
            let values = cases::likely_values(self.flat, constant);
            if values.len() <= MAX_CASES
                && self.ask(&cases::completeness(self.flat, constant, &values), Theory::Bits, Effort::Full)?
                    == Answer::Unsat
            {
                let holds = Verdict::new(Status::Proved, format!("at each of its {} constants", values.len()));
                return self.at_each(constant, &values, holds);
            }
        }
        Ok(None)
    }

    fn at_some_constants(&self) -> Attempt {
        let [constant] = cases::troublesome_constants(self.flat)[..] else { return Ok(None) };
        let (mut values, mut random) = (cases::likely_values(self.flat, constant), Random(0));
        while values.len() > SAMPLED_CASES {
            // The least and the greatest stay.
            values.remove(2 + random.below(values.len() - 4));
        }
        if values.is_empty() {
            return Ok(None);
        }
        self.at_each(constant, &values, Verdict::new(Status::Bounded, format!("at {} constants", values.len())))
    }

    fn at_each(&self, constant: Term, values: &[u128], holds: Verdict) -> Attempt {
        for &value in values {
            match self.solve(&self.flat.at(constant, value), Effort::Brief)? {
                Some(verdict) if verdict.status == Status::Proved => {}
                other => return Ok(other),
            }
        }
        Ok(Some(holds))
    }
}

//! Reaches a verdict on a rule, by the cheapest method that gives one.

use ingot_rulegen::meaning::{Binary, Node, Problem, Sort, Term, Unary};
use ingot_rulegen::syntax::Rule;

use crate::claim::Claim;
use crate::exhaustion::Exhaustion;
use crate::sample::{Instance, Sample, Sampler};
use crate::smt::{self, Answer, Effort, Theory};
use crate::statement::{Statement, state};
use crate::{Model, Random, Solver, SolverError, Status, Verdict, cases, congruence, division, lemma, memory, scaling};

/// Random samples before the solver is asked, and after it has failed to give a proof.
const FIRST_TRIES: usize = 60;
const LAST_TRIES: usize = 10_000;
/// A constant with no more values than this is tried at each.
const MAX_CASES: usize = 300;
const MAX_PAIRS: usize = 64 * 64;
/// At how many values one with more is tried.
const SAMPLED_CASES: usize = 16;
/// Evaluating all values of this many bits is quicker than any query.
const FEW_BITS: u32 = 18;
/// This many take up to a minute or so: two halfwords and two flags.
const MAX_EXHAUSTED_BITS: u32 = 34;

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
    let [claim, duties] = match statement(model, rule) {
        Ok(statement) => [&statement.claim, &statement.duties].map(memory::flatten),
        Err(verdict) => return verdict,
    };
    let mut sampler = Sampler::new(&claim, seed);
    let of_duties = || if duties.is_trivial() { None } else { Sampler::new(&duties, seed).search(tries) };
    sampler.search(tries).or_else(of_duties).unwrap_or_else(|| match sampler.accepted {
        0 => Verdict::new(Status::Dead, "no random input satisfied the pattern and the guard"),
        count => Verdict::new(Status::Tested, format!("{count} random inputs")),
    })
}

/// Random values for the names of a rule that satisfy its guard, as far as that speaks of values.
pub fn instances(model: &Model, rule: &Rule, seed: u64, tries: usize) -> Vec<Instance> {
    let Ok(statement) = statement(model, rule) else { return Vec::new() };
    let claim = memory::flatten(&statement.claim);
    let mut sampler = Sampler::new(&claim, seed);
    (0..tries).filter_map(|_| Some(sampler.step()?.instance(&claim))).collect()
}

pub fn prove(model: &Model, rule: &Rule, solver: &Solver) -> Result<Verdict, SolverError> {
    judge(model, rule, solver, |prover| {
        let mut sampler = Sampler::new(prover.flat, 0);
        if let Some(refuted) = sampler.search(FIRST_TRIES) {
            return Ok(refuted);
        }
        if sampler.accepted == 0 {
            match prover.witness()? {
                Some(witness) => sampler.start_at(witness),
                None => return Ok(Verdict::new(Status::Dead, "nothing satisfies the pattern and the guard")),
            }
        }
        let verdict = prover.by_solver()?;
        let is_open = matches!(verdict.status, Status::Bounded | Status::Tested);
        Ok(is_open.then(|| sampler.search(LAST_TRIES)).flatten().unwrap_or(verdict))
    })
}

/// As [`prove`] with no random inputs, which would hide a fault in what the solver is asked.
pub fn solve(model: &Model, rule: &Rule, solver: &Solver) -> Result<Verdict, SolverError> {
    judge(model, rule, solver, |prover| prover.by_solver())
}

fn judge(
    model: &Model,
    rule: &Rule,
    solver: &Solver,
    decide: fn(&Prover) -> Result<Verdict, SolverError>,
) -> Result<Verdict, SolverError> {
    let Statement { claim, duties, is_structural } = match statement(model, rule) {
        Ok(statement) => statement,
        Err(verdict) => return Ok(verdict),
    };
    let decide = |claim| decide(&Prover { solver, claim, flat: &memory::flatten(claim) });
    let mut verdict = decide(&claim)?;
    if verdict.status < Status::Dead && !duties.is_trivial() {
        let of_duties = decide(&duties)?;
        if of_duties.status > verdict.status {
            verdict = of_duties;
        }
    }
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
    fn by_solver(&self) -> Result<Verdict, SolverError> {
        let methods: [fn(&Self) -> Attempt; 12] = [
            Self::by_folding,
            Self::by_congruence,
            |prover| prover.by_exhaustion(FEW_BITS),
            Self::at_each_factor,
            Self::by_scaling,
            |prover| prover.by_lemmas(prover.flat),
            |prover| if prover.has_reciprocal() { Ok(None) } else { prover.briefly(prover.flat) },
            |prover| prover.by_exhaustion(MAX_EXHAUSTED_BITS),
            Self::at_each_count,
            Self::by_long_multiplication,
            Self::at_length,
            Self::at_some_factors,
        ];
        let decided = methods.into_iter().find_map(|method| method(self).transpose()).transpose()?;
        Ok(decided
            .unwrap_or_else(|| Verdict::new(Status::Tested, "the solver gave up, and random inputs found nothing")))
    }

    /// An input that the rule applies to, unless there is surely none.
    fn witness(&self) -> Result<Option<Sample>, SolverError> {
        let mut unreachable = self.flat.clone();
        unreachable.goals = vec![(String::new(), unreachable.terms.truth(false))];
        Ok(match self.ask(&unreachable, Theory::Bits, Effort::Full)? {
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

    fn briefly(&self, claim: &Claim) -> Attempt {
        let theories = if claim.division_width() > 8 {
            [Theory::Integers, Theory::Bits]
        } else {
            [Theory::Bits, Theory::Integers]
        };
        theories.into_iter().find_map(|theory| self.attempt(claim, theory, Effort::Brief).transpose()).transpose()
    }

    /// With an unknown constant, no solver gets through the computing of its reciprocal.
    fn has_reciprocal(&self) -> bool {
        !cases::factors(self.flat).is_empty() && division::divides_a_number(self.flat)
    }

    /// The upper half of a product of two words is out of reach as bits, but is only algebra.
    fn by_long_multiplication(&self) -> Attempt {
        let terms = &self.flat.terms;
        let is_long = |term| matches!(terms[term], Node::Binary(Binary::Mul, ..)) && terms.sort(term).bits() > 64;
        let applies = self.flat.division_width() == 0 && self.flat.relevant().into_iter().any(is_long);
        if applies { self.attempt(self.flat, Theory::Integers, Effort::Full) } else { Ok(None) }
    }

    /// No amount of time would get a wide division through as bits.
    fn at_length(&self) -> Attempt {
        if self.flat.division_width() > 8 { Ok(None) } else { self.attempt(self.flat, Theory::Bits, Effort::Full) }
    }

    fn by_folding(&self) -> Attempt {
        Ok(self.claim.is_trivial().then(|| Verdict::new(Status::Proved, "the two sides are one term")))
    }

    fn by_congruence(&self) -> Attempt {
        let Some(abstraction) = congruence::abstraction(self.claim) else { return Ok(None) };
        let holds = self.ask(&abstraction, Theory::Bits, Effort::Brief)? == Answer::Unsat;
        Ok(holds.then(|| Verdict::new(Status::Proved, "by congruence")))
    }

    fn by_exhaustion(&self, limit: u32) -> Attempt {
        let Some(exhaustion) = self.exhaustion(limit) else { return Ok(None) };
        let mut counterexample = None;
        let holds = self.solver.remember(&smt::query(self.flat, Theory::Bits), || {
            counterexample = exhaustion.counterexample();
            counterexample.is_none()
        })?;
        let refutation = counterexample.and_then(|mut sample| sample.refutation(self.flat));
        Ok(if holds { Some(Verdict::new(Status::Proved, "at every input")) } else { refutation })
    }

    /// For divisions and roots alone, since a solver is quicker at all else.
    fn exhaustion(&self, limit: u32) -> Option<Exhaustion> {
        let is_root = |term| matches!(self.flat.terms[term], Node::Unary(Unary::Sqrt, _));
        let is_hard = self.flat.division_width() > 0 || self.flat.relevant().into_iter().any(is_root);
        if !is_hard { None } else { Exhaustion::new(self.flat, limit) }
    }

    fn by_lemmas(&self, claim: &Claim) -> Attempt {
        let Some(cases) = division::with_lemmas(claim) else { return Ok(None) };
        if !lemma::are_theorems_proved(self.solver)? {
            return Ok(None);
        }
        for case in cases {
            let Some(case) = case else { return Ok(None) };
            if self.ask(&case.claim, Theory::Bits, Effort::Full)? != Answer::Unsat {
                return Ok(None);
            }
            for lemma in &case.lemmas {
                if !lemma.is_proved(self.solver)? {
                    return Ok(None);
                }
            }
        }
        Ok(Some(Verdict::new(Status::Proved, "by the lemmas of division")))
    }

    fn by_scaling(&self) -> Attempt {
        let Some(divisor) = scaling::divisor(self.flat) else { return Ok(None) };
        let is_power = self.ask(&scaling::has_no_fraction(self.flat, divisor), Theory::Bits, Effort::Brief)?;
        let holds = is_power == Answer::Unsat && scaling::holds_at_each_power(self.flat, divisor);
        Ok(holds.then(|| Verdict::new(Status::Proved, "at each power of two")))
    }

    /// A product of bytes is easier than 256 queries.
    fn at_each_factor(&self) -> Attempt {
        let mut factors = cases::factors(self.flat);
        factors.retain(|&factor| self.flat.terms.sort(factor).bits() > 8 || self.flat.division_width() > 0);
        self.by_cases(factors)
    }

    /// If fixing one count is not enough, a second is fixed too.
    fn at_each_count(&self) -> Attempt {
        let counts = cases::counts(self.flat);
        if let Some(verdict) = self.by_cases(counts.clone())? {
            return Ok(Some(verdict));
        }
        let [first, second] = counts[..] else { return Ok(None) };
        let (Some(firsts), Some(seconds)) = (self.all_values(first)?, self.all_values(second)?) else {
            return Ok(None);
        };
        if firsts.len() * seconds.len() > MAX_PAIRS {
            return Ok(None);
        }
        let at_seconds = self.flat.at_all(second, &seconds);
        for &value in &firsts {
            if self.ask(&at_seconds.at(first, value), Theory::Bits, Effort::Full)? != Answer::Unsat {
                return Ok(None);
            }
        }
        Ok(Some(Verdict::new(Status::Proved, "at each pair of its constants")))
    }

    /// The values of a constant, if they are few.
    fn all_values(&self, constant: Term) -> Result<Option<Vec<u128>>, SolverError> {
        let values = cases::likely_values(self.flat, constant);
        let are_all = values.len() <= MAX_CASES
            && self.ask(&cases::completeness(self.flat, constant, &values), Theory::Bits, Effort::Full)?
                == Answer::Unsat;
        Ok(are_all.then_some(values))
    }

    fn by_cases(&self, constants: Vec<Term>) -> Attempt {
        for constant in constants {
            if let Some(values) = self.all_values(constant)? {
                let holds = Verdict::new(Status::Proved, format!("at each of its {} constants", values.len()));
                return self.at_each(constant, &values, holds);
            }
        }
        Ok(None)
    }

    fn at_some_factors(&self) -> Attempt {
        let [constant] = cases::factors(self.flat)[..] else { return Ok(None) };
        let (mut values, mut random) = (cases::likely_values(self.flat, constant), Random(0));
        if values.is_empty() {
            values = cases::rare_divisors(self.flat, constant);
        }
        while values.len() > SAMPLED_CASES {
            // The two least and the two greatest stay.
            values.remove(2 + random.below(values.len() - 4));
        }
        if values.is_empty() {
            return Ok(None);
        }
        self.at_each(constant, &values, Verdict::new(Status::Bounded, format!("at {} constants", values.len())))
    }

    fn at_each(&self, constant: Term, values: &[u128], holds: Verdict) -> Attempt {
        for &value in values {
            let case = self.flat.at(constant, value);
            if Exhaustion::new(&case, FEW_BITS).is_some_and(|all| all.counterexample().is_none()) {
                continue;
            }
            let needs_lemmas =
                holds.status == Status::Bounded && case.left.iter().any(|&left| case.terms.sort(left) == Sort::Bool);
            let by_lemmas = if needs_lemmas { self.by_lemmas(&case)? } else { None };
            match if by_lemmas.is_some() { by_lemmas } else { self.briefly(&case)? } {
                Some(verdict) if verdict.status == Status::Proved => {}
                other => return Ok(other),
            }
        }
        Ok(Some(holds))
    }
}

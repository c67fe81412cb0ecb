//! Evaluates a claim without stores on concrete inputs: random ones, or a solver's.

use std::collections::HashMap;

use ingot_rulegen::meaning::{Evaluator, Node, Sort, Term, World};

use crate::claim::Claim;
use crate::{Counterexample, Random, Status, Verdict};

/// How many inputs are drawn again, one by one, to satisfy the assumptions.
const MAX_REPAIRS: usize = 40;

/// Values for the left side of a rule.
#[derive(Clone, Debug)]
pub struct Instance {
    pub names: HashMap<String, u64>,
    /// The `aux_int` of each op that has one, in the order in which the ops are written.
    pub constants: Vec<u64>,
}

/// A value for each input, and the contents of each memory.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub inputs: HashMap<u32, u128>,
    pub bytes: HashMap<(u32, u64), u8>,
    /// Decides the other bytes.
    pub salt: u64,
}

impl World for Sample {
    fn input(&mut self, index: u32) -> u128 {
        self.inputs.get(&index).copied().unwrap_or(0)
    }

    fn unspecified(&mut self, _: u32) -> u128 {
        unreachable!("simplifying a claim makes inputs of these")
    }

    fn byte(&mut self, mem: u32, address: u64) -> Option<u8> {
        let by_default = || Random(self.salt ^ address ^ u64::from(mem) << 56).integer(8) as u8;
        Some(self.bytes.get(&(mem, address)).copied().unwrap_or_else(by_default))
    }
}

impl Sample {
    /// The first assumption that it does not satisfy.
    fn unmet(&mut self, claim: &Claim) -> Option<usize> {
        let mut evaluator = Evaluator::new(&claim.terms, self);
        claim.assumptions.iter().position(|&assumption| evaluator.bits(assumption) != Some(1))
    }

    pub fn instance(&mut self, claim: &Claim) -> Instance {
        let mut evaluator = Evaluator::new(&claim.terms, self);
        let mut number = |term| Some(claim.terms.sort(term).extend(evaluator.bits(term)?) as u64);
        let names = claim.names.iter().filter_map(|(name, term)| Some((name.clone(), number(*term)?))).collect();
        Instance { names, constants: claim.constants.iter().filter_map(|&constant| number(constant)).collect() }
    }

    pub fn refutation(&mut self, claim: &Claim) -> Option<Verdict> {
        let mut evaluator = Evaluator::new(&claim.terms, self);
        let (detail, _) = claim.goals.iter().find(|&&(_, goal)| evaluator.bits(goal) == Some(0))?;
        if claim.assumptions.iter().any(|&assumption| evaluator.bits(assumption) != Some(1)) {
            return None;
        }
        let mut show = |term: Term| evaluator.bits(term).map(|bits| shown(bits, claim.terms.sort(term)));
        let relevant = claim.relevant();
        let matters =
            |&&(_, term): &&(String, Term)| claim.inputs_of(term).iter().any(|input| relevant.contains(input));
        let inputs =
            claim.names.iter().filter(matters).filter_map(|(name, term)| Some((name.clone(), show(*term)?))).collect();
        let [left, right] = [&claim.left, &claim.right]
            .map(|side| side.iter().filter_map(|&term| show(term)).collect::<Vec<_>>().join(" and "));
        let counterexample = Some(Counterexample { inputs, left, right });
        Some(Verdict { status: Status::Refuted, detail: detail.clone(), counterexample })
    }
}

fn shown(bits: u128, sort: Sort) -> String {
    match sort {
        Sort::Bool => (bits != 0).to_string(),
        Sort::Float { .. } => format!("{:?}", sort.float(bits)),
        _ if sort.is_signed() => sort.extend(bits).to_string(),
        _ => format!("{bits:#x}"),
    }
}

/// Walks among the inputs that satisfy a claim's assumptions.
pub struct Sampler<'a> {
    claim: &'a Claim,
    random: Random,
    inputs: Vec<Term>,
    /// For each assumption.
    culprits: Vec<Vec<Term>>,
    literals: Vec<u64>,
    current: Sample,
    /// How many samples have satisfied the assumptions.
    pub accepted: usize,
}

impl<'a> Sampler<'a> {
    pub fn new(claim: &'a Claim, seed: u64) -> Self {
        let (terms, relevant) = (&claim.terms, claim.relevant());
        let is_scalar_input = |&term: &Term| matches!(terms[term], Node::Input(_)) && terms.sort(term).bits() > 0;
        let culprits = claim.assumptions.iter().map(|&term| claim.inputs_of(term));
        let literal = |&term: &Term| Some(terms.sort(term).extend(terms.as_const(term)?) as u64);
        Sampler {
            claim,
            random: Random(seed),
            inputs: (0..terms.count() as u32).map(Term).filter(is_scalar_input).collect(),
            culprits: culprits.map(|inputs| inputs.into_iter().filter(is_scalar_input).collect()).collect(),
            literals: relevant.iter().filter_map(literal).chain([0]).collect(),
            current: Sample::default(),
            accepted: 0,
        }
    }

    /// Goes on from a sample that is known to satisfy the assumptions.
    pub fn start_at(&mut self, sample: Sample) {
        self.current = sample;
    }

    pub fn search(&mut self, tries: usize) -> Option<Verdict> {
        let claim = self.claim;
        (0..tries).find_map(|_| self.step()?.refutation(claim))
    }

    pub fn step(&mut self) -> Option<&mut Sample> {
        let previous = self.current.clone();
        let rarity = self.random.pick(&[1, 2, 4]);
        for index in 0..self.inputs.len() {
            if self.random.one_in(rarity) {
                self.draw(self.inputs[index]);
            }
        }
        self.current.salt = self.random.word();
        for _ in 0..MAX_REPAIRS {
            let Some(unmet) = self.current.unmet(self.claim) else {
                self.accepted += 1;
                return Some(&mut self.current);
            };
            if self.culprits[unmet].is_empty() {
                break;
            }
            let culprit = self.random.pick(&self.culprits[unmet]);
            self.draw(culprit);
        }
        self.current = previous;
        None
    }

    fn draw(&mut self, input: Term) {
        let Node::Input(index) = self.claim.terms[input] else { return };
        let (sort, other) = (self.claim.terms.sort(input), self.another());
        let (random, bits) = (&mut self.random, sort.bits().min(64));
        let literal = random.pick(&self.literals);
        let value = match random.below(20) {
            _ if sort == Sort::Bool => random.word(),
            0 | 1 if sort.is_float() => other,
            _ if sort.is_float() => random.float(bits),
            0 if bits == 64 => {
                let bits = random.pick(&[32, 64]);
                random.float(bits)
            }
            1..=3 => random.near(literal),
            4..=6 => random.near(other),
            7 => random.near(literal.wrapping_sub(other)),
            8 => random.near(!other),
            // A wrong reciprocal shows first beside the greatest multiples.
            9 => {
                let top = u64::MAX >> (64 - bits) >> random.below(2);
                random.near(top - top % other.max(1))
            }
            _ => random.integer(bits),
        };
        let value = if sort == Sort::VECTOR { self.random.vector() } else { value.into() };
        self.current.inputs.insert(index, value & sort.mask());
    }

    /// The present value of some input.
    fn another(&mut self) -> u64 {
        let input = self.random.pick(&self.inputs);
        let Node::Input(index) = self.claim.terms[input] else { return 0 };
        self.claim.terms.sort(input).extend(self.current.input(index)) as u64
    }
}

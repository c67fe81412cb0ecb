//! Decides a claim with few bits of input by evaluating it at all of them.
//!
//! One input, the *runner*, takes a column of values at a time. The others are fixed meanwhile, and so is each term that
//! does not depend on the runner. That makes the 2³² cases of a 16-bit division a matter of seconds.

use ingot_rulegen::meaning::{Binary, Evaluator, Node, Term, Unary};

use crate::claim::{Claim, is_free};
use crate::columns::{self, Columns, LANES, Lane};
use crate::sample::Sample;

/// The fixed terms are evaluated one at a time, which is slow.
const MAX_FIXED_BITS: u32 = 18;

/// An input, and how many of its low bits matter.
#[derive(Clone, Copy)]
struct Input {
    term: Term,
    index: u32,
    bits: u32,
}

pub struct Exhaustion {
    /// The claim without the assumptions that speak of other inputs than the goals do.
    claim: Claim,
    /// True where that claim holds.
    holds: Term,
    runner: Input,
    others: Vec<Input>,
    /// The terms that depend on the runner, operands first.
    running: Vec<Term>,
}

impl Exhaustion {
    /// `None` if more bits than `limit` matter, or the runner meets an operation that columns lack.
    pub fn new(claim: &Claim, limit: u32) -> Option<Exhaustion> {
        let mut claim = claim.clone();
        let goals = claim.terms.all(&claim.goals.iter().map(|&(_, goal)| goal).collect::<Vec<_>>());
        let free = claim.inputs_of(goals);
        let mut assumptions = std::mem::take(&mut claim.assumptions);
        assumptions.retain(|&assumption| claim.inputs_of(assumption).iter().all(|input| free.contains(input)));
        let assumed = claim.terms.all(&assumptions);
        let holds = crate::claim::implies(&mut claim.terms, assumed, goals);
        claim.assumptions = assumptions;

        let mut others = inputs(&claim, holds)?;
        let is_operand = |input: &Input| !claim.constants.contains(&input.term);
        others.sort_by_key(|input| (input.bits, is_operand(input)));
        let runner = others.pop()?;
        let fixed_bits: u32 = others.iter().map(|input| input.bits).sum();
        if fixed_bits > MAX_FIXED_BITS || fixed_bits + runner.bits > limit {
            return None;
        }
        let mut running = vec![runner.term];
        for term in claim.terms.reachable(&[holds]) {
            if claim.terms[term].operands().iter().any(|operand| running.contains(operand)) {
                running.push(term);
            }
        }
        let is_possible = running.iter().all(|&term| columns::can_compute(&claim.terms, term, &running));
        is_possible.then_some(Exhaustion { claim, holds, runner, others, running })
    }

    /// The first input at which the claim fails.
    pub fn counterexample(&self) -> Option<Sample> {
        match self.running.iter().map(|&term| self.claim.terms.sort(term).bits()).max() {
            Some(..=16) => self.search::<u16>(),
            Some(..=32) => self.search::<u32>(),
            _ => self.search::<u64>(),
        }
    }

    fn search<T: Lane>(&self) -> Option<Sample> {
        let Exhaustion { claim: Claim { terms, assumptions, .. }, holds, runner, others, running } = self;
        let is_fixed = |term: &Term| !running.contains(term);
        let guards: Vec<Term> = assumptions.iter().copied().filter(is_fixed).collect();
        let fixed: Vec<Term> = running.iter().flat_map(|&term| terms[term].operands()).filter(is_fixed).collect();
        let (mut columns, mut sample) = (Columns::<T>::new(terms), Sample::default());
        for case in 0..1u64 << others.iter().map(|input| input.bits).sum::<u32>() {
            let mut digits = case;
            for input in others {
                sample.inputs.insert(input.index, (digits % (1 << input.bits)).into());
                digits >>= input.bits;
            }
            // One lane of each case is evaluated the usual way too, so that a fault in the columns shows.
            let watched = case.wrapping_mul(0x9e37_79b9) % (1 << runner.bits);
            sample.inputs.insert(runner.index, watched.into());
            let mut evaluator = Evaluator::new(terms, &mut sample);
            let mut value = |term| evaluator.bits(term).expect("no memory is read");
            if guards.iter().any(|&guard| value(guard) == 0) {
                continue;
            }
            fixed.iter().for_each(|&term| columns.fill(term, value(term) as u64));
            for start in (0..1u64 << runner.bits).step_by(LANES) {
                columns.count_from(runner.term, start);
                running[1..].iter().for_each(|&term| columns.compute(term));
                if let Some(lane) = watched.checked_sub(start).filter(|&lane| lane < LANES as u64) {
                    let agrees = |&term: &Term| u128::from(columns.get(term, lane as usize)) == value(term);
                    assert!(running.iter().all(agrees), "the columns disagree with the evaluator");
                }
                if let Some(lane) = columns.first_zero(*holds) {
                    sample.inputs.insert(runner.index, columns.get(runner.term, lane).into());
                    return Some(sample);
                }
            }
        }
        None
    }
}

/// The inputs of `root`, unless one is no scalar. Where only the low bits of a sum or a product are read, only the low
/// bits of its operands matter: that is how a machine's rule divides narrow numbers in wide registers.
fn inputs(claim: &Claim, root: Term) -> Option<Vec<Input>> {
    use Binary::{Add, And, Mul, Or, Sub, Xor};
    let terms = &claim.terms;
    let width = |term| terms.sort(term).mask().count_ones();
    let (mut read, mut inputs) = (vec![0; terms.count()], Vec::new());
    read[root.0 as usize] = width(root);
    for term in terms.reachable(&[root]).into_iter().rev() {
        let (node, bits) = (&terms[term], read[term.0 as usize]);
        if terms.sort(term).bits() == 0 {
            return None;
        }
        if is_free(node) {
            let Node::Input(index) = *node else { return None };
            inputs.push(Input { term, index, bits });
        }
        let carries_upward = matches!(
            node,
            Node::Binary(Add | Sub | Mul | And | Or | Xor, ..)
                | Node::Unary(Unary::Neg | Unary::Not | Unary::Convert, _)
        );
        if let Node::Binary(Binary::Shl, shifted, count) = *node
            && let Some(count) = terms.as_const(count)
        {
            let needed = u128::from(bits).saturating_sub(count) as u32;
            read[shifted.0 as usize] = needed.max(read[shifted.0 as usize]);
            continue;
        }
        for operand in node.operands() {
            let is_partly_read = carries_upward && terms.sort(term).is_int() && terms.sort(operand).is_int();
            let needed = if is_partly_read { bits.min(width(operand)) } else { width(operand) };
            read[operand.0 as usize] = needed.max(read[operand.0 as usize]);
        }
    }
    Some(inputs)
}

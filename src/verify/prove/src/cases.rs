//! Values to put for a rule's constant. Once it is known, a product or a quotient is easy to reason about.

use ingot_rulegen::meaning::{Binary, Evaluator, Node, Term};

use crate::claim::{Claim, is_nonlinear};
use crate::sample::Sample;

/// How far trial division goes.
const MAX_FACTOR: u128 = 1 << 19;

/// The constants that a product of unknowns or a quotient depends on.
pub fn factors(claim: &Claim) -> Vec<Term> {
    let nonlinear: Vec<Term> = claim.relevant().into_iter().filter(|&term| is_nonlinear(&claim.terms, term)).collect();
    constants_in(claim, &nonlinear)
}

/// The constants that the count of a shift depends on.
pub fn counts(claim: &Claim) -> Vec<Term> {
    let count = |term| {
        if let Node::Binary(Binary::Shl | Binary::Shr, _, count) = claim.terms[term] { Some(count) } else { None }
    };
    constants_in(claim, &claim.relevant().into_iter().filter_map(count).collect::<Vec<_>>())
}

fn constants_in(claim: &Claim, terms: &[Term]) -> Vec<Term> {
    let is_constant = |term: &Term| matches!(claim.terms[*term], Node::Input(_)) && claim.constants.contains(term);
    let constants = claim.terms.reachable(terms).into_iter().filter(is_constant);
    constants.filter(|&term| claim.terms.sort(term).is_int()).collect()
}

/// The assumptions that speak of nothing but `constant`.
fn conditions_on(claim: &Claim, constant: Term) -> Vec<Term> {
    claim.assumptions.iter().copied().filter(|&assumption| claim.inputs_of(assumption) == [constant]).collect()
}

/// The values that `constant` may have, among the small ones and those beside a small multiple of a power of two.
pub fn likely_values(claim: &Claim, constant: Term) -> Vec<u128> {
    let places = 0..claim.terms.sort(constant).bits();
    let multiples = places.flat_map(|place| [1u128, 3, 5, 7, 9].map(|factor| factor << place));
    let magnitudes = multiples.flat_map(|value| [value.wrapping_sub(1), value, value.wrapping_add(1)]).chain(0..=300);
    allowed(claim, constant, magnitudes)
}

/// The same among the factors of the neighbours of powers of two. Only those have reciprocals that are nearly exact,
/// which a guard may ask for.
pub fn rare_divisors(claim: &Claim, constant: Term) -> Vec<u128> {
    let bits = claim.terms.sort(constant).bits().min(64);
    let neighbours = (bits / 2..=bits + 2).flat_map(|place| [(1u128 << place) - 1, (1 << place) + 1, (1 << place) + 2]);
    let pairs = neighbours.flat_map(|number| {
        (2..MAX_FACTOR).filter(move |factor| number % factor == 0).flat_map(move |factor| [factor, number / factor])
    });
    allowed(claim, constant, pairs)
}

/// Of these numbers and their opposites, those that `constant` may be.
fn allowed(claim: &Claim, constant: Term, magnitudes: impl Iterator<Item = u128>) -> Vec<u128> {
    let (sort, conditions) = (claim.terms.sort(constant), conditions_on(claim, constant));
    let Node::Input(index) = claim.terms[constant] else { return Vec::new() };
    let mut values: Vec<u128> =
        magnitudes.flat_map(|value| [value, value.wrapping_neg()]).map(|value| value & sort.mask()).collect();
    values.sort_unstable();
    values.dedup();
    let mut sample = Sample::default();
    values.retain(|&value| {
        sample.inputs.insert(index, value);
        let mut evaluator = Evaluator::new(&claim.terms, &mut sample);
        conditions.iter().all(|&condition| evaluator.bits(condition) == Some(1))
    });
    values
}

/// The claim that `constant` has no other values.
pub fn completeness(claim: &Claim, constant: Term, values: &[u128]) -> Claim {
    let mut terms = claim.terms.clone();
    let listed = values.iter().fold(terms.truth(false), |earlier, &value| {
        let is_this = terms.with_constant(Binary::Eq, constant, value);
        terms.binary(Binary::Or, earlier, is_this)
    });
    let assumptions = conditions_on(claim, constant);
    let mut complete = Claim { terms, assumptions, goals: vec![(String::new(), listed)], ..Claim::default() };
    complete.simplify();
    complete
}

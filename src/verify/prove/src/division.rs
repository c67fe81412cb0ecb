//! Proves rules that divide, by adding lemmas to a claim and then forgetting what products and quotients do.
//!
//! A lemma is proved of any operands, so the choice of instances here can lose a proof but cannot make a false one.

use ingot_rulegen::meaning::{Binary, Evaluator, Node, Sort, Term};

use crate::claim::{Claim, is_division};
use crate::lemma::Lemma;
use crate::sample::Sample;
use crate::{cases, congruence};

const WIDE: Sort = Sort::unsigned(128);

/// Whether it divides a known number, besides dividing an unknown one.
pub fn divides_a_number(claim: &Claim) -> bool {
    let divisions = claim.relevant().into_iter().filter(|&term| is_division(&claim.terms, term));
    let dividends: Vec<bool> = divisions.map(|term| is_fixed(claim, claim.terms[term].operands()[0])).collect();
    dividends.contains(&true) && dividends.contains(&false)
}

/// Whether a term is known when the rule is applied.
fn is_fixed(claim: &Claim, term: Term) -> bool {
    claim.inputs_of(term).iter().all(|input| claim.constants.contains(input))
}

/// A claim without products or quotients, and the lemmas that it assumes.
pub struct Case {
    pub claim: Claim,
    pub lemmas: Vec<Lemma>,
}

/// The operands of a claim's products and quotients.
#[derive(Default)]
struct Parts {
    /// Of an unknown number.
    divisions: Vec<[Term; 2]>,
    /// The divisions of a power of two that give a reciprocal.
    powers: Vec<[Term; 2]>,
    /// Of an unknown number and then a known one.
    products: Vec<[Term; 2]>,
}

impl Parts {
    fn of(claim: &Claim) -> Parts {
        let (is_fixed, mut parts) = (|term| is_fixed(claim, term), Parts::default());
        for term in claim.relevant() {
            match claim.terms[term] {
                Node::Binary(_, x, y) if is_division(&claim.terms, term) => {
                    if is_fixed(x) { &mut parts.powers } else { &mut parts.divisions }.push([x, y]);
                }
                Node::Binary(Binary::Mul, a, b) if claim.terms.sort(term).is_int() && is_fixed(a) != is_fixed(b) => {
                    parts.products.push(if is_fixed(b) { [a, b] } else { [b, a] });
                }
                _ => {}
            }
        }
        parts.powers.retain(|&[power, _]| claim.terms.sort(power) == WIDE);
        parts
    }
}

/// Cases that together imply the claim. One that is `None` could not be made.
///
/// How far a rule shifts follows from the lowest set bit of its constant if it tests for a multiple, and else from the
/// highest. So there is a case for each place of that bit, and one for zero.
pub fn with_lemmas(claim: &Claim) -> Option<impl Iterator<Item = Option<Case>>> {
    let parts = Parts::of(claim);
    parts.divisions.first()?;
    let is_test = claim.terms.sort(*claim.left.first()?) == Sort::Bool;
    let has_shifts = !parts.products.is_empty() && (is_test || !parts.powers.is_empty());
    let constant = cases::factors(claim).first().copied().filter(|_| has_shifts);
    let places = constant.map_or(0, |constant| claim.terms.sort(constant).bits());
    Some((0..=places).rev().map(move |place| {
        let mut case = claim.clone();
        if let Some(constant) = constant {
            let (bit, free) = match place {
                _ if place == places => (0, 0),
                _ if is_test => (1 << place, u128::MAX << place << 1),
                _ => (1 << place, (1 << place) - 1),
            };
            let rest = case.terms.with_constant(Binary::And, constant, free);
            let shaped = case.terms.with_constant(Binary::Or, rest, bit);
            case.substitute(constant, shaped);
            case.constants.push(constant);
        }
        let lemmas = assume_lemmas(&mut case, is_test);
        case.simplify();
        let claim = if case.division_width() == 0 { case } else { congruence::abstraction(&case)? };
        Some(Case { claim, lemmas })
    }))
}

fn assume_lemmas(claim: &mut Claim, is_test: bool) -> Vec<Lemma> {
    let (Parts { divisions, powers, products }, mut lemmas) = (Parts::of(claim), Vec::new());
    let Some(&[x, c]) = divisions.first() else { return lemmas };
    // With no other bit set, the constant of a case has that case's shifts.
    let example = |claim: &Claim, term| Evaluator::new(&claim.terms, &mut Sample::default()).bits(term).unwrap_or(0);
    let mut assume = |claim: &mut Claim, name, operands: &[Term], numbers: &[u32]| {
        let sorts = operands.iter().map(|&operand| claim.terms.sort(operand)).collect();
        let lemma = Lemma { name, operands: sorts, numbers: numbers.to_vec() };
        if let Some(instance) = lemma.applied_to(&mut claim.terms, operands) {
            claim.assumptions.push(instance);
            lemmas.push(lemma);
        }
    };
    assume(claim, "remainder", &[x, c], &[]);
    let (sort, divisor) = (claim.terms.sort(x), example(claim, c));
    for [a, b] in products.into_iter().filter(|_| divisor != 0) {
        if is_test {
            let k = [divisor.trailing_zeros()];
            assume(claim, "if_multiple", &[x, c, a, b], &k);
            assume(claim, "only_if_multiple", &[x, c, a, b], &k);
            assume(claim, "few_multiples", &[c], &k);
        }
        for &[power, by] in powers.iter().filter(|_| !is_test) {
            let (Some(p), Some(top)) = (example(claim, power).checked_ilog2(), example(claim, by).checked_ilog2())
            else {
                continue;
            };
            let (whole, mut operands, mut bits) = (claim.terms.bits_of(c), [x, c], sort.bits());
            if by != claim.terms.convert(whole, WIDE) {
                assume(claim, "halves", &[x, c], &[]);
                operands = operands.map(|operand| claim.terms.with_constant(Binary::Shr, operand, 1));
            }
            bits -= u32::from(sort.is_signed() || operands[0] != x);
            assume(claim, "quotient", &[operands[0], operands[1], a, b], &[p, bits]);
            assume(claim, "reciprocal", &[operands[1]], &[p, top]);
        }
    }
    lemmas
}

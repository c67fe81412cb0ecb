//! Divisions of floats by a constant power of two. A solver takes seconds over one such constant, and there are 4,096.
//!
//! IEEE 754 defines a quotient and a product as the exact one, rounded. So dividing by `c` and multiplying by `r` are one
//! operation if `c*r` is exactly 1, which is computed for each constant.

use ingot_rulegen::meaning::{Binary, Node, Sort, Term, Terms};

use crate::claim::Claim;
use crate::congruence;

/// The constant that a float is divided by, if there is one.
pub fn divisor(claim: &Claim) -> Option<Term> {
    claim.relevant().into_iter().find_map(|term| match claim.terms[term] {
        Node::Binary(Binary::Div, _, by) if claim.terms.sort(by).is_float() && claim.constants.contains(&by) => {
            matches!(claim.terms[by], Node::Input(_)).then_some(by)
        }
        _ => None,
    })
}

fn fraction_bits(sort: Sort) -> u32 {
    if sort.bits() == 32 { f32::MANTISSA_DIGITS - 1 } else { f64::MANTISSA_DIGITS - 1 }
}

/// A claim that implies that the divisor has only a sign and an exponent.
pub fn has_no_fraction(claim: &Claim, divisor: Term) -> Claim {
    let (mut claim, mask) = (claim.clone(), (1 << fraction_bits(claim.terms.sort(divisor))) - 1);
    let bits = claim.terms.bits_of(divisor);
    let fraction = claim.terms.with_constant(Binary::And, bits, mask);
    claim.goals = vec![(String::new(), claim.terms.with_constant(Binary::Eq, fraction, 0))];
    congruence::abstraction(&claim).unwrap_or(claim)
}

/// Whether the two sides are one term at each sign and exponent of the divisor.
pub fn holds_at_each_power(claim: &Claim, divisor: Term) -> bool {
    let sort = claim.terms.sort(divisor);
    (0..1 << (sort.bits() - fraction_bits(sort))).all(|top: u128| {
        let mut case = claim.at(divisor, top << fraction_bits(sort));
        case.transform(|terms, old, node| {
            let node = as_product(terms, &node).unwrap_or(node);
            terms.add(node, terms.sort(old))
        });
        case.is_trivial()
    })
}

fn as_product(terms: &mut Terms, node: &Node) -> Option<Node> {
    let &Node::Binary(Binary::Div, x, by) = node else { return None };
    let sort = Some(terms.sort(by)).filter(|sort| sort.is_float())?;
    let divisor = sort.float(terms.as_const(by)?);
    let reciprocal = sort.float_bits(divisor.recip());
    // A fused product is not rounded before the 1 is taken from it.
    let is_exact = divisor.mul_add(sort.float(reciprocal), -1.0) == 0.0;
    is_exact.then(|| Node::Binary(Binary::Mul, x, terms.constant(reciprocal, sort)))
}

//! What the shape of a term says of its values. Each remainder that this spares makes a product easier to reason about.

use ingot_rulegen::meaning::{Binary, Node, Term, Terms, Unary};

/// How deep a term is looked into.
const DEPTH: u32 = 8;

/// Whether the exact result of a sum, a product or a left shift lies in the range of its sort.
pub fn never_wraps(terms: &Terms, op: Binary, x: Term, y: Term) -> bool {
    let sort = terms.sort(x);
    let is_extended = |term| match terms[term] {
        Node::Unary(Unary::Convert, from) => terms.sort(from).is_signed() && 2 * terms.sort(from).bits() <= sort.bits(),
        _ => false,
    };
    match sort.is_signed() {
        true => op == Binary::Mul && is_extended(x) && is_extended(y),
        false => greatest_result(terms, op, x, y, DEPTH).is_some(),
    }
}

/// Of an op on unsigned operands, unless it may wrap.
fn greatest_result(terms: &Terms, op: Binary, x: Term, y: Term, depth: u32) -> Option<u128> {
    let (most, count) = (|term| greatest(terms, term, depth), || u32::try_from(terms.as_const(y)?).ok());
    let result = match op {
        Binary::Add => most(x).checked_add(most(y)),
        Binary::Mul => most(x).checked_mul(most(y)),
        Binary::Shl => most(x).checked_mul(1u128.checked_shl(count()?)?),
        Binary::Shr => Some(most(x).unbounded_shr(count()?)),
        _ => None,
    };
    result.filter(|&result| result <= terms.sort(x).mask())
}

/// Of an unsigned term.
fn greatest(terms: &Terms, term: Term, depth: u32) -> u128 {
    let is_unsigned = |term| terms.sort(term).is_int() && !terms.sort(term).is_signed();
    let known = match terms[term] {
        _ if depth == 0 => None,
        Node::Const(bits) => Some(bits),
        Node::Unary(Unary::Convert, x) if is_unsigned(x) => Some(greatest(terms, x, depth - 1)),
        Node::Binary(op, x, y) => greatest_result(terms, op, x, y, depth - 1),
        _ => None,
    };
    known.unwrap_or(u128::MAX).min(terms.sort(term).mask())
}

/// Whether all its bits are copies of one sign.
pub fn is_sign_mask(terms: &Terms, term: Term) -> bool {
    let sort = terms.sort(term);
    match terms[term] {
        Node::Unary(Unary::Convert, x) => terms.sort(x).is_signed() && is_sign_mask(terms, x),
        Node::Binary(Binary::Shr, _, count) => {
            sort.is_signed() && terms.as_const(count).is_some_and(|count| count >= u128::from(sort.bits() - 1))
        }
        _ => false,
    }
}

//! Forgets what the costly operations do, and keeps only that equal operands give equal results.
//!
//! Most rules that hold a load, a store, a product or float arithmetic only move it about. The claim that is left is
//! stronger than the rule's own, and a solver decides it at once.

use ingot_rulegen::meaning::{Binary, Node, Sort, Term, Terms, Unary};

use crate::claim::{Claim, identical, implies, is_free, is_nonlinear};

/// The constraints grow with the square of this.
const MAX_FORGOTTEN: usize = 40;
const FEW: usize = 10;

struct Forgotten {
    /// The node without its operands, and the sorts of those and of the result.
    function: (Node, Vec<Sort>),
    operands: Vec<Term>,
    result: Term,
}

/// `None` if there is nothing to forget, or too much.
pub fn abstraction(claim: &Claim) -> Option<Claim> {
    let (terms, assumptions, goals) = (claim.terms.clone(), claim.assumptions.clone(), claim.goals.clone());
    let mut claim = Claim { terms, assumptions, goals, constants: claim.constants.clone(), ..Claim::default() };
    let mut forgotten: Vec<Forgotten> = Vec::new();
    claim.transform(|terms, old, node| {
        // A memory is now just a number that names it.
        let sort = if terms.sort(old) == Sort::Mem { Sort::U64 } else { terms.sort(old) };
        if is_free(&node) && sort != terms.sort(old) {
            return terms.input(sort);
        } else if !is_costly(terms, old) {
            return terms.add(node, sort);
        }
        let (operands, result) = (node.operands(), terms.input(sort));
        let sorts = operands.iter().map(|&operand| terms.sort(operand)).chain([sort]).collect();
        forgotten.push(Forgotten { function: (node.map(|_| Term(0)), sorts), operands, result });
        result
    });
    // What only feeds a forgotten operation, as the steps to an inverse do, is not worth comparing.
    let relevant = claim.relevant();
    let is_needed =
        |one: &Forgotten| relevant.contains(&one.result) || !matches!(one.function.0, Node::Binary(Binary::Mul, ..));
    if forgotten.len() > FEW {
        forgotten.retain(is_needed);
    }
    if !(1..=MAX_FORGOTTEN).contains(&forgotten.len()) {
        return None;
    }
    for (index, one) in forgotten.iter().enumerate() {
        for other in forgotten[..index].iter().filter(|other| other.function == one.function) {
            claim.assumptions.push(congruent(&mut claim.terms, one, &other.operands, other.result));
            if matches!(one.function.0, Node::Binary(Binary::Add | Binary::Mul, ..) | Node::Fma(..)) {
                let mut swapped = other.operands.clone();
                swapped.swap(0, 1);
                claim.assumptions.push(congruent(&mut claim.terms, one, &swapped, other.result));
            }
        }
    }
    claim.simplify();
    Some(claim)
}

fn congruent(terms: &mut Terms, one: &Forgotten, operands: &[Term], result: Term) -> Term {
    let equations: Vec<Term> = one.operands.iter().zip(operands).map(|(&x, &y)| identical(terms, x, y)).collect();
    let (same_operands, same_result) = (terms.all(&equations), identical(terms, one.result, result));
    implies(terms, same_operands, same_result)
}

fn is_costly(terms: &Terms, term: Term) -> bool {
    match terms[term] {
        Node::Load(..) | Node::Store { .. } | Node::Copy { .. } | Node::Clear { .. } | Node::Fma(..) => true,
        Node::Unary(Unary::Neg | Unary::Reinterpret | Unary::IsNan, _) => false,
        Node::Unary(_, x) => terms.sort(x).is_float() || terms.sort(term).is_float(),
        Node::Binary(..) => terms.sort(term).is_float() || is_nonlinear(terms, term),
        _ => false,
    }
}

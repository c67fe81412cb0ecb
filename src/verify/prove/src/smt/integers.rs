//! Terms as mathematical integers, each in the range of its sort. What has no such form is any number in that range.
//!
//! Multiplying or dividing by a constant is linear here, at any width.

use ingot_rulegen::meaning::{Binary, Node, Sort, Term, Terms, Unary};

use super::emit;
use super::ranges::{is_sign_mask, never_wraps};
use crate::claim::Claim;

/// How a product or a quotient of unknowns is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Products {
    Exact,
    /// With the functions `mul` and `quot`, of which the second is given only magnitudes.
    Named,
}

pub fn definitions(claim: &Claim, products: Products) -> String {
    let (terms, mut out) = (&claim.terms, String::new());
    for term in claim.relevant().into_iter().filter(|&term| terms.sort(term) != Sort::Mem) {
        let (name, sort) = (term.0, terms.sort(term));
        let smt_sort = if sort == Sort::Bool { "Bool" } else { "Int" };
        if let Some(expression) = expression(terms, term, products) {
            emit!(out, "(define-fun t{name} () {smt_sort} {expression})");
            continue;
        }
        emit!(out, "(declare-const t{name} {smt_sort})");
        if sort != Sort::Bool {
            emit!(out, "(assert {})", fits(&format!("t{name}"), sort));
        }
        match terms[term] {
            _ if sort.is_signed() => {}
            Node::Binary(Binary::And, x, y) => emit!(out, "(assert (and (<= t{name} t{}) (<= t{name} t{})))", x.0, y.0),
            Node::Binary(Binary::Or, x, y) => emit!(out, "(assert (and (>= t{name} t{}) (>= t{name} t{})))", x.0, y.0),
            _ => {}
        }
    }
    out
}

pub fn power(exponent: u32) -> String {
    1u128.checked_shl(exponent).map_or_else(|| format!("(* 2 {})", power(exponent - 1)), |power| power.to_string())
}

fn fits(value: &str, sort: Sort) -> String {
    let limit = power(sort.bits() - u32::from(sort.is_signed()));
    let least = if sort.is_signed() { format!("(- {limit})") } else { "0".into() };
    format!("(and (<= {least} {value}) (< {value} {limit}))")
}

fn wrapped(value: &str, sort: Sort) -> String {
    let (half, whole) = (power(sort.bits() - 1), power(sort.bits()));
    if sort.is_signed() {
        format!("(- (mod (+ {value} {half}) {whole}) {half})")
    } else {
        format!("(mod {value} {whole})")
    }
}

/// As `wrapped`, for a value that is less than one period out of range. A choice costs less than a remainder.
fn corrected(value: &str, sort: Sort) -> String {
    let whole = power(sort.bits());
    format!("(let ((v {value})) (ite {} v (ite (< v 0) (+ v {whole}) (- v {whole}))))", fits("v", sort))
}

fn expression(terms: &Terms, term: Term, products: Products) -> Option<String> {
    let (sort, node) = (terms.sort(term), &terms[term]);
    if sort.is_float() || node.operands().iter().any(|&operand| terms.sort(operand).is_float()) {
        return None;
    }
    Some(match *node {
        Node::Const(bits) if sort == Sort::Bool => (bits != 0).to_string(),
        Node::Const(bits) if sort.is_signed() && sort.extend(bits) < 0 => {
            format!("(- {})", sort.extend(bits).unsigned_abs())
        }
        Node::Const(bits) => bits.to_string(),
        Node::Unary(op, x) => unary(op, &format!("t{}", x.0), terms.sort(x), sort)?,
        Node::Binary(op, x, y) => binary(terms, op, x, y, products)?,
        Node::Ite(condition, x, y) => format!("(ite t{} t{} t{})", condition.0, x.0, y.0),
        _ => return None,
    })
}

fn unary(op: Unary, x: &str, from: Sort, to: Sort) -> Option<String> {
    Some(match op {
        Unary::Not if from == Sort::Bool => format!("(not {x})"),
        Unary::Not => corrected(&format!("(- (- {x}) 1)"), to),
        Unary::Neg => corrected(&format!("(- {x})"), to),
        Unary::Convert if from == Sort::Bool => format!("(ite {x} 1 0)"),
        Unary::Convert if to == Sort::Bool => return None,
        Unary::Convert if to.bits() < from.bits() => wrapped(x, to),
        Unary::Convert if to.bits() > from.bits() && (to.is_signed() || !from.is_signed()) => x.into(),
        Unary::Convert => corrected(x, to),
        _ => return None,
    })
}

fn binary(terms: &Terms, op: Binary, left: Term, right: Term, products: Products) -> Option<String> {
    let (sort, x, y) = (terms.sort(left), format!("t{}", left.0), format!("t{}", right.0));
    let count = || terms.as_const(right).map(|count| count.min(sort.bits().into()) as u32);
    let is_named = products == Products::Named && terms.as_const(right).is_none();
    Some(match op {
        Binary::And if sort == Sort::Bool => format!("(and {x} {y})"),
        Binary::Or if sort == Sort::Bool => format!("(or {x} {y})"),
        Binary::Eq => format!("(= {x} {y})"),
        Binary::Less => format!("(< {x} {y})"),
        Binary::Leq => format!("(<= {x} {y})"),
        Binary::Add if never_wraps(terms, op, left, right) => format!("(+ {x} {y})"),
        Binary::Add => corrected(&format!("(+ {x} {y})"), sort),
        Binary::Sub => corrected(&format!("(- {x} {y})"), sort),
        Binary::Mul if is_named => wrapped(&format!("(mul {x} {y})"), sort),
        Binary::Div | Binary::Rem if is_named => {
            let (quotient, is_negative) = (format!("(quot (abs {x}) (abs {y}))"), format!("(< {x} 0)"));
            let (magnitude, is_negative) = if op == Binary::Div {
                (quotient, format!("(distinct {is_negative} (< {y} 0))"))
            } else {
                (format!("(- (abs {x}) (mul {quotient} (abs {y})))"), is_negative)
            };
            corrected(&format!("(ite (= {y} 0) 0 (ite {is_negative} (- {magnitude}) {magnitude}))"), sort)
        }
        Binary::Mul if never_wraps(terms, op, left, right) => format!("(* {x} {y})"),
        Binary::Mul => wrapped(&format!("(* {x} {y})"), sort),
        // SMT-LIB's remainder is never negative, and Go's has the sign of the dividend.
        Binary::Div | Binary::Rem => {
            let function = if op == Binary::Div { "div" } else { "mod" };
            let mut result = format!("({function} {x} {y})");
            if sort.is_signed() {
                result = corrected(&format!("(ite (< {x} 0) (- ({function} (- {x}) {y})) {result})"), sort);
            }
            format!("(ite (= {y} 0) 0 {result})")
        }
        Binary::Shl if never_wraps(terms, op, left, right) => format!("(* {x} {})", power(count()?)),
        Binary::Shl => wrapped(&format!("(* {x} {})", power(count()?)), sort),
        Binary::Shr => format!("(div {x} {})", power(count()?)),
        Binary::And if is_sign_mask(terms, left) => format!("(ite (= {x} 0) 0 {y})"),
        Binary::And if is_sign_mask(terms, right) => format!("(ite (= {y} 0) 0 {x})"),
        Binary::And => {
            let mask = terms.as_const(right).filter(|mask| mask & mask.wrapping_add(1) == 0)?;
            if mask == sort.mask() { x } else { format!("(mod {x} {})", mask + 1) }
        }
        Binary::Or if left == right => x,
        Binary::Or if are_disjoint(terms, left, right) || are_disjoint(terms, right, left) => format!("(+ {x} {y})"),
        Binary::Or | Binary::Xor => return None,
    })
}

/// Whether `low` lies below the bits that `high` may have, as the halves of a rotation do.
fn are_disjoint(terms: &Terms, high: Term, low: Term) -> bool {
    let (sort, Node::Binary(Binary::Shl, _, count)) = (terms.sort(high), &terms[high]) else { return false };
    let length = match terms[low] {
        Node::Binary(Binary::Shr, _, by) => terms.as_const(by).map(|by| u128::from(sort.bits()).saturating_sub(by)),
        Node::Unary(Unary::Convert, x) if terms.sort(x).is_int() && !terms.sort(x).is_signed() => {
            Some(terms.sort(x).bits().into())
        }
        _ => None,
    };
    !sort.is_signed() && length.zip(terms.as_const(*count)).is_some_and(|(length, count)| length <= count)
}

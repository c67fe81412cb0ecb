//! Formulas of the op tables that have simpler terms: those by which a processor's flags come from single bits.

use ingot_rulegen::meaning::{self as table, Binary, Node, Sort, Unary};

use crate::term::{Operator, Term, Terms};

/// Each is the top bit of a formula of two operands `x` and `y` and a result `r`.
#[derive(Clone, Copy)]
pub enum Flag {
    /// `(x^y) & (x^r)`
    Overflow,
    /// `x&y | (x|y)&^r`
    Carry,
    /// `y&^x | r&^(x^y)`
    Borrow,
}

/// The formula that a term is, with its `x`, `y` and `r`.
pub fn flag(table: &table::Terms, term: table::Term) -> Option<(Flag, [table::Term; 3])> {
    let operands = |term: table::Term, wanted| match table[term] {
        Node::Binary(op, x, y) if op == wanted => Some((x, y)),
        _ => None,
    };
    let flipped = |term: table::Term| if let Node::Unary(Unary::Not, inner) = table[term] { Some(inner) } else { None };
    let (with_sign, zero) = operands(term, Binary::Less)?;
    let Node::Unary(Unary::Convert, formula) = table[with_sign] else { return None };
    if table.as_const(zero) != Some(0) || table.sort(with_sign) != Sort::signed(table.sort(formula).bits()) {
        return None;
    }
    if let Some((first, second)) = operands(formula, Binary::And) {
        let ((x, y), (same, r)) = (operands(first, Binary::Xor)?, operands(second, Binary::Xor)?);
        return (same == x).then_some((Flag::Overflow, [x, y, r]));
    }
    let (first, second) = operands(formula, Binary::Or)?;
    let ((a, b), (c, d)) = (operands(first, Binary::And)?, operands(second, Binary::And)?);
    if operands(c, Binary::Or) == Some((a, b)) {
        return Some((Flag::Carry, [a, b, flipped(d)?]));
    }
    let x = flipped(b)?;
    (operands(flipped(d)?, Binary::Xor)? == (x, a)).then_some((Flag::Borrow, [x, a, c]))
}

impl Flag {
    /// The flag as generic ops would have it, if `r` is visibly the sum or the difference that it belongs to.
    pub fn term(self, terms: &mut Terms, [x, y, r]: [Term; 3]) -> Option<Term> {
        const MINUS: u128 = u128::MAX;
        let width = terms.width(x);
        let (sign, excess) = match self {
            Flag::Carry => (1, terms.combine(&[(r, 1), (x, MINUS), (y, MINUS)])),
            _ => (MINUS, terms.combine(&[(x, 1), (y, MINUS), (r, MINUS)])),
        };
        match self {
            // A difference overflows exactly if its sign does not tell which operand is less.
            Flag::Overflow => (terms.as_const(excess) == Some(0)).then(|| {
                let (is_negative, is_less) = (terms.extract(r, width - 1, 1), terms.less(x, y, true));
                terms.bitwise(Operator::Xor, is_negative, is_less)
            }),
            _ if terms.greatest(excess) <= 1 && width <= 64 => {
                let [x, y, excess] = [x, y, excess].map(|term| terms.zero_extend(term, 2 * width));
                let whole = terms.combine(&[(x, 1), (y, sign), (excess, sign)]);
                Some(terms.extract(whole, if sign == 1 { width } else { 2 * width - 1 }, 1))
            }
            // To add a complement is to subtract.
            Flag::Carry => {
                let subtracted = terms.not(y);
                Flag::Borrow.term(terms, [x, subtracted, r]).map(|borrow| terms.not(borrow))
            }
            Flag::Borrow => None,
        }
    }
}

/// A wide count of a shift, which the table's terms cut down to the width of what is shifted.
pub fn unclamped(table: &table::Terms, count: table::Term) -> Option<table::Term> {
    let Node::Unary(Unary::Convert, clamped) = table[count] else { return None };
    let Node::Ite(is_small, wide, limit) = table[clamped] else { return None };
    let is_width = table.as_const(limit) == Some(table.sort(count).bits().into()) && !table.sort(wide).is_signed();
    (is_width && table[is_small] == Node::Binary(Binary::Less, wide, limit)).then_some(wide)
}

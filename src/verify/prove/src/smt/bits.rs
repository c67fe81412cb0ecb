//! Terms as bit-vectors. A float is its bits too, since SMT-LIB has only one NaN and programs can tell them apart.

use ingot_rulegen::meaning::{Binary, Node, Sort, Term, Terms, Unary};

use super::emit;
use crate::claim::Claim;

/// Told the logic, z3 starts on a query in a third of the time.
pub fn logic(claim: &Claim) -> String {
    let has = |kind: fn(Sort) -> bool| claim.relevant().into_iter().any(|term| kind(claim.terms.sort(term)));
    match (has(Sort::is_float), has(|sort| sort == Sort::Mem)) {
        (false, false) => "(set-logic QF_BV)\n".into(),
        (false, true) => "(set-logic QF_UFBV)\n".into(),
        (true, _) => String::new(),
    }
}

pub fn definitions(claim: &Claim) -> String {
    let (terms, relevant, mut out) = (&claim.terms, claim.relevant(), String::new());
    // The solver can rearrange a polynomial, but not one with shifts in it.
    let shifts_multiply = relevant.iter().any(|&term| matches!(terms[term], Node::Binary(Binary::Mul, ..)));
    for term in relevant {
        let (name, sort) = (term.0, terms.sort(term));
        let smt_sort = if sort == Sort::Bool { "Bool".into() } else { format!("(_ BitVec {})", sort.bits()) };
        if sort == Sort::Mem {
            emit!(out, "(declare-fun t{name} ((_ BitVec 64)) (_ BitVec 8))");
        } else if let Some(rounded) = float_result(terms, term) {
            emit!(out, "(declare-const t{name} {smt_sort})\n(assert (= {} {rounded}))", float(terms, term));
        } else if let Some(expression) = expression(terms, term, shifts_multiply) {
            emit!(out, "(define-fun t{name} () {smt_sort} {expression})");
        } else {
            emit!(out, "(declare-const t{name} {smt_sort})");
        }
    }
    out
}

fn number(value: impl Into<u128>, bits: u32) -> String {
    format!("(_ bv{} {bits})", value.into())
}

fn format_of(sort: Sort) -> &'static str {
    if sort.bits() == 32 { "8 24" } else { "11 53" }
}

fn float(terms: &Terms, term: Term) -> String {
    format!("((_ to_fp {}) t{})", format_of(terms.sort(term)), term.0)
}

/// The float that an operation which rounds gives.
fn float_result(terms: &Terms, term: Term) -> Option<String> {
    let sort = Some(terms.sort(term)).filter(|sort| sort.is_float())?;
    let function = match terms[term] {
        Node::Binary(Binary::Add, ..) => "fp.add RNE",
        Node::Binary(Binary::Sub, ..) => "fp.sub RNE",
        Node::Binary(Binary::Mul, ..) => "fp.mul RNE",
        Node::Binary(Binary::Div, ..) => "fp.div RNE",
        Node::Fma(..) => "fp.fma RNE",
        Node::Unary(Unary::Sqrt, _) => "fp.sqrt RNE",
        Node::Unary(Unary::Floor, _) => "fp.roundToIntegral RTN",
        Node::Unary(Unary::Ceil, _) => "fp.roundToIntegral RTP",
        Node::Unary(Unary::Trunc, _) => "fp.roundToIntegral RTZ",
        Node::Unary(Unary::RoundEven, _) => "fp.roundToIntegral RNE",
        Node::Unary(Unary::Convert, x) => {
            let from = terms.sort(x);
            let function = if from.is_float() || from.is_signed() { "to_fp" } else { "to_fp_unsigned" };
            let operand = if from.is_float() { float(terms, x) } else { format!("t{}", x.0) };
            return Some(format!("((_ {function} {}) RNE {operand})", format_of(sort)));
        }
        _ => return None,
    };
    let operands: Vec<String> = terms[term].operands().into_iter().map(|operand| float(terms, operand)).collect();
    Some(format!("({function} {})", operands.join(" ")))
}

/// `None` for an input.
fn expression(terms: &Terms, term: Term, shifts_multiply: bool) -> Option<String> {
    let sort = terms.sort(term);
    Some(match terms[term] {
        Node::Const(bits) if sort == Sort::Bool => (bits != 0).to_string(),
        Node::Const(bits) => number(bits, sort.bits()),
        Node::Unary(op, x) => unary(terms, op, x, sort),
        Node::Binary(op, x, y) => match terms.as_const(y).filter(|&count| count < sort.bits().into()) {
            Some(count) if op == Binary::Shl && shifts_multiply => {
                format!("(bvmul {} t{})", number(1u128 << count, sort.bits()), x.0)
            }
            _ => binary(terms, op, x, y),
        },
        Node::Ite(condition, x, y) => format!("(ite t{} t{} t{})", condition.0, x.0, y.0),
        Node::Load(mem, address) => format!("(t{} t{})", mem.0, address.0),
        _ => return None,
    })
}

fn unary(terms: &Terms, op: Unary, operand: Term, to: Sort) -> String {
    let (x, from) = (format!("t{}", operand.0), terms.sort(operand));
    let (width, bits) = (from.bits(), to.bits());
    let field = |low: u32, length: u32| format!("((_ extract {} {low}) {x})", low + length - 1);
    // The count of clear bits before the first set one, where `place` says which bit comes when.
    let zeros = |place: &dyn Fn(u32) -> u32| {
        let test = |rest, count| format!("(ite (= {} #b1) {} {rest})", field(place(count), 1), number(count, bits));
        (0..width).rev().fold(number(width, bits), test)
    };
    match op {
        Unary::Neg if from.is_float() => format!("(bvxor {x} {})", number(1u128 << (width - 1), width)),
        Unary::Neg => format!("(bvneg {x})"),
        Unary::Not if from == Sort::Bool => format!("(not {x})"),
        Unary::Not => format!("(bvnot {x})"),
        Unary::Ctz => zeros(&|count| count),
        Unary::Clz => zeros(&|count| width - 1 - count),
        Unary::Popcount => {
            let ones: String = (0..width).map(|place| format!(" ((_ zero_extend 7) {})", field(place, 1))).collect();
            format!("((_ zero_extend {}) (bvadd{ones}))", bits - 8)
        }
        Unary::Bswap => {
            (1..width / 8).fold(field(0, 8), |high, byte| format!("(concat {high} {})", field(8 * byte, 8)))
        }
        Unary::IsNan => {
            let infinity = from.float_bits(f64::INFINITY);
            format!("(bvugt {} {})", field(0, width - 1), number(infinity, width - 1))
        }
        Unary::Convert if from == Sort::Bool => format!("(ite {x} {} {})", number(1u8, bits), number(0u8, bits)),
        Unary::Convert if to == Sort::Bool => format!("(distinct {x} {})", number(0u8, width)),
        Unary::Convert if from.is_float() => {
            format!("((_ fp.to_{}bv {bits}) RTZ {})", if to.is_signed() { 's' } else { 'u' }, float(terms, operand))
        }
        Unary::Convert if bits > width => {
            format!("((_ {}_extend {}) {x})", if from.is_signed() { "sign" } else { "zero" }, bits - width)
        }
        Unary::Convert | Unary::Reinterpret => field(0, bits),
        Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven => unreachable!("{op:?} rounds"),
    }
}

fn binary(terms: &Terms, op: Binary, x: Term, y: Term) -> String {
    let sort = terms.sort(x);
    let by_sign = |signed, unsigned| if sort.is_signed() { signed } else { unsigned };
    let function = match (op, sort) {
        (Binary::Eq | Binary::Less | Binary::Leq, Sort::Float { .. }) => {
            let relation = if op == Binary::Eq {
                "eq"
            } else if op == Binary::Less {
                "lt"
            } else {
                "leq"
            };
            return format!("(fp.{relation} {} {})", float(terms, x), float(terms, y));
        }
        (Binary::Div | Binary::Rem, _) => {
            let function = if op == Binary::Div { by_sign("bvsdiv", "bvudiv") } else { by_sign("bvsrem", "bvurem") };
            let zero = number(0u8, sort.bits());
            return format!("(ite (= t{1} {zero}) {zero} ({function} t{0} t{1}))", x.0, y.0);
        }
        (Binary::And, Sort::Bool) => "and",
        (Binary::Or, Sort::Bool) => "or",
        (Binary::And, _) => "bvand",
        (Binary::Or, _) => "bvor",
        (Binary::Xor, _) => "bvxor",
        (Binary::Add, _) => "bvadd",
        (Binary::Sub, _) => "bvsub",
        (Binary::Mul, _) => "bvmul",
        (Binary::Shl, _) => "bvshl",
        (Binary::Shr, _) => by_sign("bvashr", "bvlshr"),
        (Binary::Eq, _) => "=",
        (Binary::Less, _) => by_sign("bvslt", "bvult"),
        (Binary::Leq, _) => by_sign("bvsle", "bvule"),
    };
    format!("({function} t{} t{})", x.0, y.0)
}

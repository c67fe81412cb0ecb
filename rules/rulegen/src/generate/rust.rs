//! Writes terms as Rust expressions.

use std::collections::HashSet;

use crate::meaning::{Binary, Node, Sort, Term, Terms, Unary};

/// Gives each shared term a `let`, and writes the others in place, where `&&` and `if` can skip them.
#[derive(Default)]
pub struct RustWriter {
    shared: HashSet<Term>,
    bound: HashSet<Term>,
}

pub fn rust_type(sort: Sort) -> String {
    match sort {
        Sort::Int { bits, signed } => format!("{}{bits}", if signed { 'i' } else { 'u' }),
        Sort::Float { bits } => format!("f{bits}"),
        other => other.to_string(),
    }
}

/// Reads an `aux_int`, which the expression `raw` gives.
pub fn decode(raw: &str, sort: Sort) -> String {
    match sort {
        Sort::Bool => format!("({raw} != 0)"),
        Sort::Float { bits } => format!("(f64::from_bits({raw} as u64) as f{bits})"),
        _ => format!("({raw} as {})", rust_type(sort)),
    }
}

pub fn encode(value: &str, sort: Sort) -> String {
    if sort.is_float() { format!("(({value} as f64).to_bits() as i64)") } else { format!("({value} as i64)") }
}

impl RustWriter {
    /// Notes which terms will be written more than once if all of `roots` are.
    pub fn plan(&mut self, terms: &Terms, roots: &[Term]) {
        let operands = terms.reachable(roots).into_iter().flat_map(|term| terms[term].operands());
        let mut seen = HashSet::new();
        let repeated = operands.chain(roots.iter().copied()).filter(|&term| !seen.insert(term));
        self.shared.extend(repeated.filter(|&term| !terms[term].operands().is_empty()));
    }

    /// Any `let` that the expression needs goes to `out`.
    pub fn write(&mut self, terms: &Terms, term: Term, out: &mut String) -> String {
        if self.bound.contains(&term) {
            return format!("t{}", term.0);
        }
        let operands: Vec<String> =
            terms[term].operands().iter().map(|&operand| self.write(terms, operand, out)).collect();
        let code = expression(terms, term, &operands);
        if !self.shared.contains(&term) {
            return code;
        }
        emit!(out, "let t{} = {code};", term.0);
        self.bound.insert(term);
        format!("t{}", term.0)
    }
}

/// Input `n` is the variable `xn`. What cannot be computed makes the function return `None`.
fn expression(terms: &Terms, term: Term, operands: &[String]) -> String {
    let sort = terms.sort(term);
    let ty = rust_type(sort);
    match (&terms[term], operands) {
        (Node::Const(bits), _) if sort == Sort::Bool => (*bits != 0).to_string(),
        (Node::Const(bits), _) if sort.is_float() => format!("{ty}::from_bits({bits:#x})"),
        (Node::Const(bits), _) if sort.is_signed() => format!("({}{ty})", sort.extend(*bits)),
        (Node::Const(bits), _) => format!("{bits}{ty}"),
        (Node::Input(index), _) => format!("x{index}"),
        (&Node::Unary(op, operand), [x]) => unary(op, x, terms.sort(operand), &ty),
        (&Node::Binary(op, operand, _), [x, y]) => binary(op, x, y, terms.sort(operand)),
        (Node::Ite(..), [condition, x, y]) => format!("(if {condition} {{ {x} }} else {{ {y} }})"),
        (Node::Fma(..), [x, y, z]) => format!("{x}.mul_add({y}, {z})"),
        (Node::Extern(code, _), _) => {
            operands.iter().enumerate().fold(code.clone(), |code, (index, x)| code.replace(&format!("#{index}"), x))
        }
        _ => format!("None::<{ty}>?"),
    }
}

fn unary(op: Unary, x: &str, from: Sort, ty: &str) -> String {
    match op {
        Unary::Neg if from.is_float() => format!("(-{x})"),
        Unary::Neg => format!("{x}.wrapping_neg()"),
        Unary::Not => format!("(!{x})"),
        Unary::Ctz => format!("({x}.trailing_zeros() as {ty})"),
        Unary::Clz => format!("({x}.leading_zeros() as {ty})"),
        Unary::Popcount => format!("({x}.count_ones() as {ty})"),
        Unary::Bswap => format!("{x}.swap_bytes()"),
        Unary::Sqrt => format!("{x}.sqrt()"),
        Unary::Floor => format!("{x}.floor()"),
        Unary::Ceil => format!("{x}.ceil()"),
        Unary::Trunc => format!("{x}.trunc()"),
        Unary::RoundEven => format!("{x}.round_ties_even()"),
        Unary::IsNan => format!("{x}.is_nan()"),
        Unary::Convert => format!("({x} as {ty})"),
        Unary::Reinterpret if from.is_float() => format!("{x}.to_bits()"),
        Unary::Reinterpret => format!("{ty}::from_bits({x})"),
    }
}

fn binary(op: Binary, x: &str, y: &str, sort: Sort) -> String {
    let (method, operator) = match op {
        Binary::Add => ("wrapping_add", "+"),
        Binary::Sub => ("wrapping_sub", "-"),
        Binary::Mul => ("wrapping_mul", "*"),
        Binary::Div => ("quotient", "/"),
        Binary::Rem => ("remainder", "%"),
        Binary::Shl => ("shifted_left", "<<"),
        Binary::Shr => ("shifted_right", ">>"),
        Binary::And => ("", if sort == Sort::Bool { "&&" } else { "&" }),
        Binary::Or => ("", if sort == Sort::Bool { "||" } else { "|" }),
        Binary::Xor => ("", "^"),
        Binary::Eq => ("", "=="),
        Binary::Less => ("", "<"),
        Binary::Leq => ("", "<="),
    };
    if sort.is_int() && !method.is_empty() { format!("{x}.{method}({y})") } else { format!("({x} {operator} {y})") }
}

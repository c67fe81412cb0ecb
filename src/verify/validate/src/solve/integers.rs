//! Terms as integers that wrap. Questions of order, such as those of bounds checks, are far quicker there than over bits.
//! Of what is not linear, only some bounds are stated.

use std::fmt::Write;

use super::cone::Cone;
use crate::term::{Linear, Node, Operator, Term, Terms, mask, signed};

/// A sum that can wrap more often has a variable for how often it does.
const MAX_WRAPS: i128 = 3;

fn number(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

/// Asks for a case in which the facts hold and the goal does not, and says whether nothing was lost on the way.
pub fn query(terms: &Terms, cone: &Cone, facts: &[Term], goal: Term) -> (String, bool) {
    let (mut out, is_faithful) = define(terms, cone);
    facts.iter().for_each(|&fact| _ = writeln!(out, "(assert t{})", cone.number(fact)));
    (out + &format!("(assert (not t{}))\n", cone.number(goal)), is_faithful)
}

/// Term `n` of the cone is called `tn`. The cone spells out no memory.
pub fn define(terms: &Terms, cone: &Cone) -> (String, bool) {
    let (widths, pieces) = cone.overlapping_loads(terms);
    let mut printer = Printer { terms, cone, out: String::new(), is_faithful: true };
    widths.iter().enumerate().for_each(|(index, &width)| printer.declare(&format!("p{index}"), mask(width)));
    for term in cone.terms() {
        match pieces.get(&term) {
            Some(pieces) => {
                printer.define(term, &joined(pieces.iter().map(|&index| (format!("p{index}"), widths[index]))))
            }
            None => printer.term(term),
        }
    }
    (printer.out, printer.is_faithful)
}

/// Numbers with their widths, from the lowest.
fn joined(parts: impl Iterator<Item = (String, u32)>) -> String {
    let (text, _) = parts.fold((String::new(), 0), |(text, low), (part, width)| {
        (format!("{text} (* {} {part})", 1u128 << low), low + width)
    });
    format!("(+ 0{text})")
}

fn power(exponent: u32) -> String {
    if exponent < 128 { (1u128 << exponent).to_string() } else { format!("(* 2 {})", 1u128 << 127) }
}

struct Printer<'a> {
    terms: &'a Terms,
    cone: &'a Cone,
    out: String,
    is_faithful: bool,
}

impl Printer<'_> {
    /// A term of one bit is a truth value.
    fn name(&self, term: Term) -> String {
        format!("t{}", self.cone.number(term))
    }

    fn unsigned(&self, term: Term) -> String {
        if self.terms.width(term) == 1 { format!("(ite {} 1 0)", self.name(term)) } else { self.name(term) }
    }

    fn signed(&self, term: Term) -> String {
        let (x, width) = (self.unsigned(term), self.terms.width(term));
        match self.terms.as_const(term) {
            Some(bits) => number(signed(bits, width)),
            None => format!("(ite (< {x} {}) {x} (- {x} {}))", power(width - 1), power(width)),
        }
    }

    fn declare(&mut self, name: &str, greatest: u128) {
        _ = writeln!(self.out, "(declare-const {name} Int)(assert (<= 0 {name} {greatest}))");
    }

    fn define(&mut self, term: Term, value: &str) {
        let (name, sort) = (self.name(term), if self.terms.width(term) == 1 { "Bool" } else { "Int" });
        _ = writeln!(self.out, "(define-fun {name} () {sort} {value})");
    }

    /// Makes it a variable, of which `fact` holds.
    fn constrain(&mut self, term: Term, fact: &str) {
        let name = self.name(term);
        match self.terms.width(term) {
            1 => _ = writeln!(self.out, "(declare-const {name} Bool)"),
            _ => self.declare(&name, self.terms.greatest(term)),
        }
        if !fact.is_empty() {
            _ = writeln!(self.out, "(assert {fact})");
        }
    }

    fn term(&mut self, term: Term) {
        let (terms, width) = (self.terms, self.terms.width(term));
        match &terms[term] {
            Node::Apply(Operator::Address(_) | Operator::Boxed, _) => {
                self.constrain(term, &format!("(<= 65536 {} {})", self.name(term), power(47)));
            }
            _ if !self.cone.spells(term) => self.constrain(term, ""),
            &Node::Const(bits) => {
                self.define(term, &if width == 1 { (bits == 1).to_string() } else { bits.to_string() })
            }
            Node::Sum(sum) => self.sum(term, sum),
            Node::Apply(operator, operands) if !operands.is_empty() => self.operator(term, *operator, operands),
            _ => self.constrain(term, ""),
        }
    }

    fn sum(&mut self, term: Term, sum: &Linear) {
        let (name, width) = (self.name(term), self.terms.width(term));
        let constant = signed(sum.constant, width);
        let (mut text, mut range) = (format!("(+ {}", number(constant)), Some((constant, constant)));
        for &(addend, factor) in &sum.addends {
            let factor = signed(factor, width);
            _ = write!(text, " (* {} {})", number(factor), self.unsigned(addend));
            range = range.and_then(|(least, most)| {
                let extreme = factor.checked_mul(self.terms.greatest(addend).try_into().ok()?)?;
                Some((least.checked_add(extreme.min(0))?, most.checked_add(extreme.max(0))?))
            });
        }
        _ = writeln!(self.out, "(define-fun w{name} () Int {text}))");
        match range.filter(|_| (2..=64).contains(&width)).map(|(least, most)| (least >> width, most >> width)) {
            Some((first, last)) if last - first <= MAX_WRAPS => {
                let wrapped = |times: i128| format!("(- w{name} {})", number(times << width));
                let value = (first..last).rev().fold(wrapped(last), |rest, times| {
                    format!("(ite (< w{name} {}) {} {rest})", number((times + 1) << width), wrapped(times))
                });
                self.define(term, &value);
            }
            _ => {
                _ = writeln!(self.out, "(declare-const q{name} Int)");
                self.constrain(term, &format!("(= w{name} (+ {} (* {} q{name})))", self.unsigned(term), power(width)));
            }
        }
    }

    fn operator(&mut self, term: Term, operator: Operator, operands: &[Term]) {
        let (terms, name, width) = (self.terms, self.name(term), self.terms.width(term));
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let (x, y) = (self.unsigned(first), self.unsigned(last));
        let names = String::from_iter(operands.iter().map(|&operand| format!(" {}", self.name(operand))));
        let each = |relation: &str| {
            String::from_iter(operands.iter().map(|&it| format!(" ({relation} {name} {})", self.name(it))))
        };
        let divisor = terms.as_const(last).filter(|&bits| signed(bits, terms.width(last)) > 0);
        let value = match operator {
            Operator::And if width == 1 => format!("(and{names})"),
            Operator::Xor if width == 1 => format!("(xor{names})"),
            Operator::Xor if terms.complemented(term).is_some() => format!("(- {y} {x})"),
            Operator::Eq => format!("(= {x} {y})"),
            Operator::Less { signed: false } => format!("(< {x} {y})"),
            Operator::Less { .. } => format!("(< {} {})", self.signed(first), self.signed(last)),
            Operator::Ite => format!("(ite{names})"),
            Operator::Concat => joined(operands.iter().map(|&part| (self.unsigned(part), terms.width(part)))),
            Operator::SignExtend => {
                let from = terms.width(first);
                format!("(ite (< {x} {}) {x} (+ {x} {}))", power(from - 1), mask(width) - mask(from))
            }
            Operator::Extract { low } => {
                self.declare(&format!("l{name}"), mask(low));
                self.declare(&format!("h{name}"), mask(terms.width(first) - low - width));
                let whole = format!(
                    "(+ l{name} (* {} {}) (* {} h{name}))",
                    power(low),
                    self.unsigned(term),
                    power(low + width)
                );
                return self.constrain(term, &format!("(= {x} {whole})"));
            }
            Operator::Div { signed: false } if divisor.is_some() && width > 1 => format!("(div {x} {y})"),
            Operator::Div { .. } if divisor.is_some() && width > 1 => {
                let (half, all) = (power(width - 1), power(width));
                let magnitude = format!("(div (- {all} {x}) {y})");
                format!("(ite (< {x} {half}) (div {x} {y}) (ite (= {magnitude} 0) 0 (- {all} {magnitude})))")
            }
            _ => {
                let fact = match operator {
                    _ if width == 1 => String::new(),
                    Operator::And => format!("(and{})", each("<=")),
                    Operator::Or => format!("(and{} (<= {name} (+{names})))", each(">=")),
                    Operator::Div { signed: false } | Operator::Shr { signed: false } => format!("(<= {name} {x})"),
                    Operator::Rem { signed: false } => format!("(and (<= {name} {x}) (or (= {y} 0) (< {name} {y})))"),
                    Operator::Count(ingot_rulegen::meaning::Unary::Popcount) => String::new(),
                    Operator::Count(_) => format!("(= (= {x} 0) (= {name} {width}))"),
                    _ => String::new(),
                };
                self.is_faithful = false;
                return self.constrain(term, &fact);
            }
        };
        self.define(term, &value);
    }
}

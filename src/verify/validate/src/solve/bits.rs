//! Terms as SMT-LIB's bit-vectors, which is exact. A memory is a function from addresses to bytes.

use std::fmt::Write;

use ingot_rulegen::meaning::{Binary, Sort, Unary};

use super::cone::Cone;
use crate::term::{Input, Moment, Node, Operator, Rounding, Term, Terms, mask, word_bits};

const BYTE: &str = "(_ BitVec 8)";

fn number(value: impl Into<u128>, width: u32) -> String {
    format!("(_ bv{} {width})", value.into() & mask(width))
}

fn word(value: impl Into<u128>) -> String {
    number(value, word_bits())
}

fn address_sort() -> String {
    format!("(_ BitVec {})", word_bits())
}

fn slice(of: &str, low: u32, width: u32) -> String {
    format!("((_ extract {} {low}) {of})", low + width - 1)
}

/// From the lowest part.
fn concat(parts: impl Iterator<Item = String>) -> String {
    parts.reduce(|low, high| format!("(concat {high} {low})")).unwrap_or_default()
}

/// Asks for a case in which the facts hold and the goal does not.
pub fn query(terms: &Terms, cone: &Cone, facts: &[Term], goal: Term) -> String {
    let mut out = define(terms, cone);
    facts.iter().for_each(|&fact| _ = writeln!(out, "(assert (= t{} #b1))", cone.number(fact)));
    out + &format!("(assert (= t{} #b0))\n", cone.number(goal))
}

/// Term `n` of the cone is called `tn`.
pub fn define(terms: &Terms, cone: &Cone) -> String {
    let (mut out, (widths, pieces)) = (String::new(), cone.overlapping_loads(terms));
    widths
        .iter()
        .enumerate()
        .for_each(|(index, width)| _ = writeln!(out, "(declare-const p{index} (_ BitVec {width}))"));
    let (printer, pointer) = (Printer { terms, cone }, address_sort());
    for term in cone.terms() {
        let (name, width) = (printer.name(term), terms.width(term));
        let sort = format!("(_ BitVec {width})");
        let definition = match pieces.get(&term) {
            Some(pieces) => Some(concat(pieces.iter().map(|index| format!("p{index}")))),
            None if !cone.spells(term) => None,
            None if width == 0 => printer.memory(term),
            None => printer.value(term),
        };
        _ = match (definition, terms.applied(term)) {
            (Some(byte), _) if width == 0 => writeln!(out, "(define-fun {name} ((a {pointer})) {BYTE} {byte})"),
            (None, _) if width == 0 => writeln!(out, "(declare-fun {name} ({pointer}) {BYTE})"),
            (Some(value), _) => writeln!(out, "(define-fun {name} () {sort} {value})"),
            (None, Some((Operator::Float { rounding, from, to }, operands))) if cone.spells(term) => {
                writeln!(
                    out,
                    "(declare-const {name} {sort})(assert {})",
                    printer.rounded(&name, rounding, [from, to], operands)
                )
            }
            (None, Some((Operator::Address(_) | Operator::Boxed, _))) => {
                let (least, most) = (word(1u64 << 16), word(mask(word_bits()).min(1 << 47) & !0xffff));
                writeln!(
                    out,
                    "(declare-const {name} {sort})(assert (and (bvule {least} {name}) (bvule {name} {most})))"
                )
            }
            (None, _) => writeln!(out, "(declare-const {name} {sort})"),
        };
    }
    out
}

/// Adds names for the address and the contents of each byte that a load may take from shared memory after some event.
pub fn name_bytes(terms: &Terms, cone: &Cone, query: &mut String) -> Vec<(Moment, [u32; 2])> {
    let (mut named, mut next, pointer) = (Vec::new(), cone.size() as u32, address_sort());
    for load in cone.terms() {
        let Some((Operator::Load, &[mut memory, address])) = terms.applied(load) else { continue };
        let (mut pending, mut seen) = (Vec::new(), Vec::new());
        loop {
            match terms.applied(memory) {
                _ if seen.contains(&memory) || !cone.spells(memory) => {}
                Some((Operator::Input(Input::Memory(moment)), _)) => {
                    for index in 0..terms.width(load) / 8 {
                        let at = format!("(bvadd t{} {})", cone.number(address), word(index));
                        _ = writeln!(query, "(define-fun t{next} () {pointer} {at})");
                        _ = writeln!(query, "(define-fun t{} () {BYTE} (t{} t{next}))", next + 1, cone.number(memory));
                        named.push((moment, [next, next + 1]));
                        next += 2;
                    }
                }
                _ => pending.extend(terms[memory].operands().into_iter().filter(|&operand| terms.width(operand) == 0)),
            }
            seen.push(memory);
            let Some(earlier) = pending.pop() else { break };
            memory = earlier;
        }
    }
    named
}

struct Printer<'a> {
    terms: &'a Terms,
    cone: &'a Cone,
}

impl Printer<'_> {
    fn name(&self, term: Term) -> String {
        format!("t{}", self.cone.number(term))
    }

    /// Its byte at the address `a`.
    fn memory(&self, term: Term) -> Option<String> {
        let names = Vec::from_iter(self.terms[term].operands().into_iter().map(|operand| self.name(operand)));
        let inside = |size: u64| format!("(bvult (bvsub a {}) {})", names[1], word(size));
        Some(match self.terms[term] {
            Node::Patch(ref patch) => {
                let bytes = patch.cells.iter().flat_map(|&(start, value)| {
                    (0..self.terms.width(value) / 8).map(move |index| (start + i64::from(index), value, 8 * index))
                });
                bytes.fold(format!("({} a)", names[0]), |rest, (offset, value, low)| {
                    let byte = slice(&self.name(value), low, 8);
                    format!("(ite (= a (bvadd {} {})) {byte} {rest})", names[1], word(offset as u64))
                })
            }
            Node::Apply(Operator::Zeros, _) => "#x00".into(),
            Node::Apply(Operator::Ite, _) => format!("(ite (= {} #b1) ({} a) ({} a))", names[0], names[1], names[2]),
            Node::Apply(Operator::Clear { size }, _) => format!("(ite {} #x00 ({} a))", inside(size), names[0]),
            Node::Apply(Operator::Copy { size }, _) => {
                format!(
                    "(ite {} ({} (bvadd {} (bvsub a {}))) ({} a))",
                    inside(size),
                    names[2],
                    names[3],
                    names[1],
                    names[0]
                )
            }
            _ => return None,
        })
    }

    fn value(&self, term: Term) -> Option<String> {
        let width = self.terms.width(term);
        let (operator, operands) = match &self.terms[term] {
            &Node::Const(bits) => return Some(number(bits, width)),
            Node::Sum(sum) => {
                let multiple = |&(addend, factor): &(Term, u128)| match factor {
                    1 => format!(" {}", self.name(addend)),
                    _ => format!(" (bvmul {} {})", number(factor, width), self.name(addend)),
                };
                return Some(format!(
                    "(bvadd {}{})",
                    number(sum.constant, width),
                    String::from_iter(sum.addends.iter().map(multiple))
                ));
            }
            Node::Apply(operator, operands) => (*operator, operands),
            Node::Patch(_) => return None,
        };
        let names = Vec::from_iter(operands.iter().map(|&operand| self.name(operand)));
        let (x, from) = (names.first()?, self.terms.width(operands[0]));
        let call = |function: &str| format!("({function} {})", names.join(" "));
        let by_sign = |signed, with: &'static str, without| if signed { with } else { without };
        let unless_by_zero =
            |function| format!("(ite (= {} {1}) {1} {2})", names[1], number(0u8, width), call(function));
        // Both operands are brought to one width, at which the count is whole.
        let shift = |function: &str, extension: &str| {
            let count = self.terms.width(operands[1]);
            let wide = width.max(count);
            let count = format!("((_ zero_extend {}) {})", wide - count, names[1]);
            slice(&format!("({function} ((_ {extension} {}) {x}) {count})", wide - width), 0, width)
        };
        let zeros = |place: &dyn Fn(u32) -> u32| {
            let test =
                |rest, count| format!("(ite (= {} #b1) {} {rest})", slice(x, place(count), 1), number(count, width));
            (0..width).rev().fold(number(width, width), test)
        };
        Some(match operator {
            Operator::And => call("bvand"),
            Operator::Or => call("bvor"),
            Operator::Xor => call("bvxor"),
            Operator::Mul => call("bvmul"),
            Operator::Div { signed } => unless_by_zero(by_sign(signed, "bvsdiv", "bvudiv")),
            Operator::Rem { signed } => unless_by_zero(by_sign(signed, "bvsrem", "bvurem")),
            Operator::Shl => shift("bvshl", "zero_extend"),
            Operator::Shr { signed } => {
                shift(by_sign(signed, "bvashr", "bvlshr"), by_sign(signed, "sign_extend", "zero_extend"))
            }
            Operator::Eq => format!("(ite {} #b1 #b0)", call("=")),
            Operator::Less { signed } => format!("(ite {} #b1 #b0)", call(by_sign(signed, "bvslt", "bvult"))),
            Operator::Ite => format!("(ite (= {x} #b1) {} {})", names[1], names[2]),
            Operator::Concat => concat(names.iter().cloned()),
            Operator::Extract { low } => slice(x, low, width),
            Operator::SignExtend => format!("((_ sign_extend {}) {x})", width - from),
            Operator::Count(Unary::Ctz) => zeros(&|count| count),
            Operator::Count(Unary::Clz) => zeros(&|count| width - 1 - count),
            Operator::Count(_) => {
                let ones = (0..width).map(|place| format!(" ((_ zero_extend 7) {})", slice(x, place, 1)));
                format!("((_ zero_extend {}) (bvadd{}))", width - 8, String::from_iter(ones))
            }
            Operator::Load => concat((0..width / 8).map(|index| format!("({x} (bvadd {} {}))", names[1], word(index)))),
            _ => return None,
        })
    }

    /// What holds of the bits `result`. They are free if they are a NaN.
    fn rounded(&self, result: &str, rounding: Rounding, [from, to]: [Sort; 2], operands: &[Term]) -> String {
        let format = |sort: Sort| if sort.bits() == 32 { "8 24" } else { "11 53" };
        let read = |name: &str, sort: Sort| {
            if sort.is_float() { format!("((_ to_fp {}) {name})", format(sort)) } else { name.into() }
        };
        let function = match rounding {
            Rounding::Binary(Binary::Add) => "fp.add RNE".into(),
            Rounding::Binary(Binary::Sub) => "fp.sub RNE".into(),
            Rounding::Binary(Binary::Mul) => "fp.mul RNE".into(),
            Rounding::Binary(_) => "fp.div RNE".into(),
            Rounding::Fma => "fp.fma RNE".into(),
            Rounding::Unary(Unary::Sqrt) => "fp.sqrt RNE".into(),
            Rounding::Unary(Unary::Floor) => "fp.roundToIntegral RTN".into(),
            Rounding::Unary(Unary::Ceil) => "fp.roundToIntegral RTP".into(),
            Rounding::Unary(Unary::Trunc) => "fp.roundToIntegral RTZ".into(),
            Rounding::Unary(Unary::RoundEven) => "fp.roundToIntegral RNE".into(),
            _ if !to.is_float() => format!("(_ fp.to_{}bv {}) RTZ", if to.is_signed() { 's' } else { 'u' }, to.bits()),
            _ if from.is_float() || from.is_signed() => format!("(_ to_fp {}) RNE", format(to)),
            _ => format!("(_ to_fp_unsigned {}) RNE", format(to)),
        };
        let operands = Vec::from_iter(operands.iter().map(|&operand| read(&self.name(operand), from)));
        format!("(= {} ({function} {}))", read(result, to), operands.join(" "))
    }
}

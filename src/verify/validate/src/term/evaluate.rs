//! The values of terms: for folding constants, and for telling cheaply that two terms differ.

use std::hash::{BuildHasher, Hash};

use ingot_base::low_word;
use ingot_rulegen::meaning::{self, Evaluator, Sort, Unary, World};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Node, Operator, Rounding, Term, Terms, mask, signed, word_bits};
use crate::mix;

impl Terms {
    /// Its result on these values of its operands, if it is arithmetic.
    pub(super) fn compute(&self, operator: Operator, operands: &[Term], values: &[u128], width: u32) -> Option<u128> {
        let from = self.width(*operands.first()?);
        let (x, y) = (values[0], values.get(1).copied().unwrap_or(0));
        let with_sign = |bits| signed(bits, from);
        let bits = match operator {
            Operator::And => values.iter().fold(u128::MAX, |all, value| all & value),
            Operator::Or => values.iter().fold(0, |all, value| all | value),
            Operator::Xor => values.iter().fold(0, |all, value| all ^ value),
            Operator::Mul => x.wrapping_mul(y),
            Operator::Div { .. } | Operator::Rem { .. } if y == 0 => 0,
            Operator::Div { signed: true } => with_sign(x).wrapping_div(with_sign(y)) as u128,
            Operator::Rem { signed: true } => with_sign(x).wrapping_rem(with_sign(y)) as u128,
            Operator::Div { .. } => x / y,
            Operator::Rem { .. } => x % y,
            Operator::Shl => x.unbounded_shl(y.min(128) as u32),
            Operator::Shr { signed: true } => (with_sign(x) >> y.min(127)) as u128,
            Operator::Shr { .. } => x.unbounded_shr(y.min(128) as u32),
            Operator::Eq => (x == y).into(),
            Operator::Less { signed: true } => (with_sign(x) < with_sign(y)).into(),
            Operator::Less { .. } => (x < y).into(),
            Operator::Ite => values[if x == 1 { 1 } else { 2 }],
            Operator::Concat => {
                let parts = operands.iter().zip(values).rev();
                parts.fold(0u128, |high, (&part, value)| high.unbounded_shl(self.width(part)) | value)
            }
            Operator::Extract { low } => x >> low,
            Operator::SignExtend => with_sign(x) as u128,
            Operator::Count(Unary::Ctz) => x.trailing_zeros().min(from).into(),
            Operator::Count(Unary::Clz) => (x.leading_zeros() - (128 - from)).into(),
            Operator::Count(_) => x.count_ones().into(),
            Operator::Float { rounding, from, to } => round(rounding, from, to, values)?,
            _ => return None,
        };
        Some(bits & mask(width))
    }
}

/// Floats are left to the evaluator of meanings.
fn round(rounding: Rounding, from: Sort, to: Sort, values: &[u128]) -> Option<u128> {
    struct Closed;
    impl World for Closed {
        fn input(&mut self, _: u32) -> u128 {
            0
        }

        fn unspecified(&mut self, _: u32) -> u128 {
            0
        }

        fn byte(&mut self, _: u32, _: u64) -> Option<u8> {
            None
        }
    }
    let mut terms = meaning::Terms::default();
    let operands: SmallVec<[_; 3]> = values.iter().map(|&bits| terms.constant(bits, from)).collect();
    let node = match rounding {
        Rounding::Unary(op) => meaning::Node::Unary(op, operands[0]),
        Rounding::Binary(op) => meaning::Node::Binary(op, operands[0], operands[1]),
        Rounding::Fma => meaning::Node::Fma(operands[0], operands[1], operands[2]),
    };
    let result = terms.add(node, to);
    Evaluator::new(&terms, &mut Closed).bits(result)
}

/// One random value for each input.
pub struct Sample {
    seed: u64,
    values: FxHashMap<Term, u128>,
}

impl Sample {
    pub fn new(seed: u64) -> Sample {
        Sample { seed, values: FxHashMap::default() }
    }

    fn random(&self, of: impl Hash) -> u64 {
        mix(mix(self.seed) ^ FxBuildHasher.hash_one(of))
    }

    pub fn value(&mut self, terms: &Terms, term: Term) -> u128 {
        if let Some(&known) = self.values.get(&term) {
            return known;
        }
        let width = terms.width(term);
        let value = match &terms[term] {
            &Node::Const(bits) => bits,
            Node::Sum(sum) => sum.addends.iter().fold(sum.constant, |total, &(addend, factor)| {
                total.wrapping_add(self.value(terms, addend).wrapping_mul(factor))
            }),
            Node::Apply(Operator::Load, operands) => {
                let start = self.value(terms, operands[1]) as u64;
                let bytes = (0..width / 8).rev().map(|index| start.wrapping_add(index.into()));
                bytes.fold(0, |high, address| high << 8 | u128::from(self.byte(terms, operands[0], address)))
            }
            Node::Apply(Operator::Address(_), _) => ((u64::from(term.0) + 1) << (word_bits() / 2)).into(),
            // Small numbers are equal more often, and are counts of shifts.
            Node::Apply(Operator::Input(_), _) if self.seed % 2 == 1 => (self.random(term) % 8).into(),
            Node::Apply(operator, operands) => {
                let of = |&operand: &Term| if terms.width(operand) == 0 { 0 } else { self.value(terms, operand) };
                let values: SmallVec<[u128; 3]> = operands.iter().map(of).collect();
                terms.compute(*operator, operands, &values, width).unwrap_or_else(|| self.random(term).into())
            }
            Node::Patch(_) => 0,
        } & mask(width);
        self.values.insert(term, value);
        value
    }

    pub fn byte(&mut self, terms: &Terms, mut memory: Term, mut address: u64) -> u8 {
        loop {
            address = low_word(address);
            let distance =
                |this: &mut Self, start: Term| low_word(address.wrapping_sub(this.value(terms, start) as u64));
            memory = match &terms[memory] {
                Node::Patch(patch) => {
                    let at = distance(self, patch.base);
                    for &(offset, value) in &patch.cells {
                        let index = low_word(at.wrapping_sub(offset as u64));
                        if index < u64::from(terms.width(value) / 8) {
                            return (self.value(terms, value) >> (8 * index)) as u8;
                        }
                    }
                    patch.earlier
                }
                Node::Apply(Operator::Ite, operands) => operands[2 - self.value(terms, operands[0]) as usize],
                Node::Apply(Operator::Zeros, _) => return 0,
                Node::Apply(Operator::Clear { size }, operands) if distance(self, operands[1]) < *size => return 0,
                Node::Apply(Operator::Copy { size }, operands) if distance(self, operands[1]) < *size => {
                    address = distance(self, operands[1]).wrapping_add(self.value(terms, operands[3]) as u64);
                    operands[2]
                }
                Node::Apply(Operator::Clear { .. } | Operator::Copy { .. }, operands) => operands[0],
                _ => return self.random((memory, address)) as u8,
            };
        }
    }
}

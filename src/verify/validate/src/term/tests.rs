//! Normalising changes no value: random expressions are built as terms and computed directly, side by side.

use ingot_rulegen::meaning::Unary;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Input, Operator, Sample, Term, Terms, mask, signed};

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// An operation and the choices of its operands.
pub type Choice = (u8, [u8; 3]);

pub fn choices(most: usize) -> impl Strategy<Value = Vec<Choice>> {
    prop::collection::vec(any::<Choice>(), 1..most)
}

/// Terms, each with the value that it should have in one sample.
pub struct Expressions {
    pub terms: Terms,
    pub sample: Sample,
    pub made: Vec<(Term, u128)>,
}

impl Expressions {
    pub fn new(seed: u64) -> Expressions {
        let (mut terms, mut sample) = (Terms::default(), Sample::new(seed));
        let inputs =
            (0..).zip([64, 64, 64, 32, 32, 8, 8, 1]).map(|(index, width)| terms.input(Input::Given(0, index), width));
        let made = Vec::from_iter(inputs).into_iter().map(|input| (input, sample.value(&terms, input))).collect();
        Expressions { terms, sample, made }
    }

    /// Mostly one of the latest.
    fn pick(&self, choice: u8, width: Option<u32>) -> Option<(Term, u128)> {
        let fitting = Vec::from_iter(
            self.made.iter().rev().filter(|it| width.is_none_or(|width| self.terms.width(it.0) == width)),
        );
        let reach = if choice.is_multiple_of(2) { 3 } else { fitting.len() };
        fitting.get(usize::from(choice / 2) % reach.min(fitting.len()).max(1)).map(|&&found| found)
    }

    fn constant(&mut self, choice: u8, width: u32) -> (Term, u128) {
        let power = 1u128 << (u32::from(choice / 8) * 9 % width);
        let edges = [0, 1, u128::MAX, 1 << (width - 1), power, power - 1, !power + 1, (choice / 8).into()];
        let bits = edges[usize::from(choice % 8)] & mask(width);
        (self.terms.constant(bits, width), bits)
    }

    pub fn add(&mut self, (operation, [first, second, third]): Choice) -> Option<(Term, u128)> {
        let (x, a) = self.pick(first, None)?;
        let width = self.terms.width(x);
        let (y, b) = if third % 2 == 0 { self.constant(second, width) } else { self.pick(second, Some(width))? };
        let (other_width, condition) = ([8, 16, 32, 64, 128][usize::from(second % 5)], self.pick(third / 2, Some(1))?);
        let (terms, [sa, sb], count) = (&mut self.terms, [a, b].map(|bits| signed(bits, width)), b.min(128) as u32);
        let (term, value) = match operation % 24 {
            0 | 1 => (terms.add(x, y), a.wrapping_add(b)),
            2 => (terms.subtract(x, y), a.wrapping_sub(b)),
            3 => (terms.multiply(x, y), a.wrapping_mul(b)),
            4 => (terms.and(x, y), a & b),
            5 => (terms.or(x, y), a | b),
            6 => (terms.bitwise(Operator::Xor, x, y), a ^ b),
            7 => (terms.not(x), !a),
            8 => (terms.shift_left(x, y), a.unbounded_shl(count)),
            9 => (terms.shift_right(x, y, false), a.unbounded_shr(count)),
            10 => (terms.shift_right(x, y, true), (sa >> count.min(127)) as u128),
            11 => (terms.equal(x, y), (a == b).into()),
            12 => (terms.less(x, y, false), (a < b).into()),
            13 => (terms.less(x, y, true), (sa < sb).into()),
            14 => (terms.at_most(x, y, false), (a <= b).into()),
            15 => (terms.at_most(x, y, true), (sa <= sb).into()),
            16 => (terms.ite(condition.0, x, y), if condition.1 == 1 { a } else { b }),
            17 | 18 if other_width < width => (terms.extract(x, 0, other_width), a),
            17 => (terms.zero_extend(x, other_width), a),
            18 => (terms.sign_extend(x, other_width), sa as u128),
            _ if width == 1 => return None,
            19 => (terms.divide(x, y, false), a.checked_div(b).unwrap_or(0)),
            20 => (terms.remainder(x, y, false), a.checked_rem(b).unwrap_or(0)),
            21 => (terms.divide(x, y, true), if b == 0 { 0 } else { sa.wrapping_div(sb) as u128 }),
            22 => (terms.remainder(x, y, true), if b == 0 { 0 } else { sa.wrapping_rem(sb) as u128 }),
            _ => (terms.apply(Operator::Count(Unary::Clz), &[x], width), (a.leading_zeros() - (128 - width)).into()),
        };
        Some(*self.made.push_mut((term, value & mask(self.terms.width(term)))))
    }
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn arithmetic_keeps_its_value(seed: u64, choices in choices(30)) {
        let mut all = Expressions::new(seed);
        for choice in choices {
            let Some((term, value)) = all.add(choice) else { continue };
            prop_assert_eq!(all.sample.value(&all.terms, term), value);
            prop_assert!(value <= all.terms.greatest(term));
        }
    }

    /// The two bases are small numbers in half of the samples, so that they overlap.
    #[test]
    fn memory_keeps_its_bytes(seed: u64, choices in choices(20)) {
        let Expressions { mut terms, mut sample, made } = Expressions::new(seed);
        let first = terms.input(Input::Memory(0), 0);
        let (mut memory, mut written, mut values) = (first, std::collections::BTreeMap::new(), made[..7].to_vec());
        for (operation, [place, other, size]) in choices {
            let [(address, start), (from, source)] = [place, other].map(|choice| {
                let ((base, value), offset) = (made[usize::from(choice % 4 == 0)], choice / 4 % 20);
                (terms.offset(base, offset.into()), (value as u64).wrapping_add(offset.into()))
            });
            let mut bytes = |start: u64, count: u64| {
                let addresses = (0..count).map(|index| start.wrapping_add(index));
                Vec::from_iter(addresses.map(|at| written.get(&at).copied().unwrap_or_else(|| sample.byte(&terms, first, at))))
            };
            let new = match operation % 5 {
                0 | 1 => {
                    let (term, value) = values[usize::from(other) % values.len()];
                    memory = terms.store(memory, address, term, false);
                    value.to_le_bytes()[..terms.width(term) as usize / 8].to_vec()
                }
                2 => {
                    let count = if size < 16 { 300 } else { u64::from(size % 24) };
                    let copied = bytes(source, count);
                    memory = terms.copy(memory, address, memory, from, count);
                    copied
                }
                _ => {
                    let expected = bytes(start, 1 << (size % 4)).iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte));
                    let loaded = terms.load(memory, address, 8 << (size % 4), false);
                    prop_assert_eq!(sample.value(&terms, loaded), expected);
                    values.push((loaded, expected));
                    continue;
                }
            };
            written.extend((0..).map(|index| start.wrapping_add(index)).zip(new));
        }
    }
}

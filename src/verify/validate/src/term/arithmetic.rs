//! Sums, products, quotients and shifts. Whatever is linear becomes one sum of multiples.

use smallvec::{SmallVec, smallvec};

use super::{Node, Operator, Term, Terms, mask, word_bits};

/// A longer sum counts as one addend of the next, so that a chain of additions takes linear time.
const MAX_ADDENDS: usize = 16;

/// Terms with their coefficients, in the order of their numbers, and a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub addends: SmallVec<[(Term, u128); 2]>,
    pub constant: u128,
}

impl Terms {
    pub fn linear(&self, term: Term) -> Linear {
        match &self[term] {
            &Node::Const(constant) => Linear { addends: smallvec![], constant },
            Node::Sum(sum) if sum.addends.len() <= MAX_ADDENDS => sum.clone(),
            _ => Linear { addends: smallvec![(term, 1)], constant: 0 },
        }
    }

    /// The sum of these multiples.
    pub fn combination(&self, multiples: &[(Term, u128)], width: u32) -> Linear {
        let mut all = Linear::default();
        for &(term, factor) in multiples {
            let Linear { addends, constant } = self.linear(term);
            all.constant = all.constant.wrapping_add(constant.wrapping_mul(factor)) & mask(width);
            for (addend, coefficient) in addends {
                let more = coefficient.wrapping_mul(factor);
                match all.addends.binary_search_by_key(&addend, |&(known, _)| known) {
                    Ok(at) => all.addends[at].1 = all.addends[at].1.wrapping_add(more) & mask(width),
                    Err(at) => all.addends.insert(at, (addend, more & mask(width))),
                }
            }
        }
        all.addends.retain(|&mut (_, coefficient)| coefficient != 0);
        all
    }

    pub fn sum(&mut self, sum: Linear, width: u32) -> Term {
        match (&sum.addends[..], sum.constant) {
            ([], constant) => self.constant(constant, width),
            (&[(only, 1)], 0) => only,
            _ => self.intern(Node::Sum(sum), width),
        }
    }

    pub fn combine(&mut self, multiples: &[(Term, u128)]) -> Term {
        let width = self.width(multiples[0].0);
        self.sum(self.combination(multiples, width), width)
    }

    pub fn add(&mut self, x: Term, y: Term) -> Term {
        self.combine(&[(x, 1), (y, 1)])
    }

    pub fn subtract(&mut self, x: Term, y: Term) -> Term {
        self.combine(&[(x, 1), (y, u128::MAX)])
    }

    pub fn offset(&mut self, x: Term, by: i64) -> Term {
        if by == 0 {
            return x;
        }
        let (mut sum, width) = (self.linear(x), self.width(x));
        sum.constant = sum.constant.wrapping_add(by as u128) & mask(width);
        self.sum(sum, width)
    }

    /// An address as what varies and a constant.
    pub fn split(&mut self, address: Term) -> (Term, i64) {
        let sum = self.linear(address);
        let (width, unused) = (self.width(address), 64 - word_bits());
        let offset = (sum.constant as i64) << unused >> unused;
        (if offset == 0 { address } else { self.sum(Linear { constant: 0, ..sum }, width) }, offset)
    }

    pub fn multiply(&mut self, x: Term, y: Term) -> Term {
        match (self.as_const(x), self.as_const(y)) {
            (Some(factor), _) => self.combine(&[(y, factor)]),
            (_, Some(factor)) => self.combine(&[(x, factor)]),
            _ => (self.undo_division(x, y).or_else(|| self.undo_division(y, x)))
                .unwrap_or_else(|| self.apply(Operator::Mul, &[x.min(y), x.max(y)], self.width(x))),
        }
    }

    /// The product of a quotient and its divisor is the dividend less the remainder. No solver sees that in the bits.
    fn undo_division(&mut self, quotient: Term, factor: Term) -> Option<Term> {
        let (Operator::Div { signed }, &[dividend, divisor]) = self.applied(quotient)? else { return None };
        if divisor != factor {
            return None;
        }
        let (rest, zero) = (self.remainder(dividend, divisor, signed), self.constant(0, self.width(divisor)));
        let (is_by_zero, product) = (self.equal(divisor, zero), self.subtract(dividend, rest));
        Some(self.ite(is_by_zero, zero, product))
    }

    pub fn divide(&mut self, x: Term, y: Term, signed: bool) -> Term {
        match self.as_const(y) {
            Some(divisor) if !signed && divisor.is_power_of_two() => self.shift_right_by(x, divisor.ilog2(), false),
            _ => self.apply(Operator::Div { signed }, &[x, y], self.width(x)),
        }
    }

    pub fn remainder(&mut self, x: Term, y: Term, signed: bool) -> Term {
        let width = self.width(x);
        match self.as_const(y) {
            Some(0 | 1) => self.constant(0, width),
            Some(divisor) if !signed && divisor.is_power_of_two() => {
                let low = self.extract(x, 0, divisor.ilog2());
                self.zero_extend(low, width)
            }
            Some(divisor) => {
                let quotient = self.divide(x, y, signed);
                self.combine(&[(x, 1), (quotient, divisor.wrapping_neg())])
            }
            None => self.apply(Operator::Rem { signed }, &[x, y], width),
        }
    }

    /// The count is unsigned, and may have any width.
    pub fn shift_left(&mut self, x: Term, count: Term) -> Term {
        match self.as_const(count) {
            Some(count) => self.combine(&[(x, if count < 128 { 1 << count } else { 0 })]),
            None => self.shift(Operator::Shl, x, count),
        }
    }

    pub fn shift_right(&mut self, x: Term, count: Term, signed: bool) -> Term {
        match self.as_const(count) {
            Some(count) => self.shift_right_by(x, count.min(128) as u32, signed),
            None => self.shift(Operator::Shr { signed }, x, count),
        }
    }

    /// As a processor does it: by the low bits of the count, with a large one dealt with apart.
    fn shift(&mut self, operator: Operator, x: Term, count: Term) -> Term {
        let width = self.width(x);
        let bits = width.next_power_of_two().ilog2().max(1);
        let count = self.zero_extend(count, self.width(count).max(bits + 1));
        let (limit, low) = (self.constant(1 << bits, self.width(count)), self.extract(count, 0, bits));
        let is_small = self.less(count, limit, false);
        if operator == (Operator::Shr { signed: true }) {
            let most = self.constant(u128::MAX, bits);
            let count = self.ite(is_small, low, most);
            return self.apply(operator, &[x, count], width);
        }
        let (shifted, zero) = (self.apply(operator, &[x, low], width), self.constant(0, width));
        self.ite(is_small, shifted, zero)
    }

    fn shift_right_by(&mut self, x: Term, count: u32, signed: bool) -> Term {
        let width = self.width(x);
        if count >= width && !signed {
            return self.constant(0, width);
        }
        let low = count.min(width - 1);
        let rest = self.extract(x, low, width - low);
        if signed { self.sign_extend(rest, width) } else { self.zero_extend(rest, width) }
    }

    /// No less than its value without a sign.
    pub fn greatest(&self, term: Term) -> u128 {
        self.greatest_within(term, 4)
    }

    fn greatest_within(&self, term: Term, depth: u32) -> u128 {
        let all = mask(self.width(term));
        let of = |&operand: &Term| self.greatest_within(operand, depth - 1);
        match &self[term] {
            &Node::Const(bits) => bits,
            _ if depth == 0 => all,
            Node::Sum(sum) => {
                let add =
                    |total: u128, (addend, factor): &(Term, u128)| total.checked_add(of(addend).checked_mul(*factor)?);
                sum.addends.iter().try_fold(sum.constant, add).map_or(all, |total| total.min(all))
            }
            Node::Apply(Operator::Concat, parts) => {
                parts.iter().rev().fold(0u128, |high, part| high.unbounded_shl(self.width(*part)) | of(part))
            }
            Node::Apply(Operator::And, operands) => operands.iter().map(of).min().unwrap_or(all),
            Node::Apply(Operator::Ite, operands) => of(&operands[1]).max(of(&operands[2])),
            Node::Apply(Operator::Shr { signed: false }, operands) => of(&operands[0]),
            Node::Apply(Operator::Div { signed: false }, operands) => {
                of(&operands[0]) / self.as_const(operands[1]).unwrap_or(1).max(1)
            }
            Node::Apply(Operator::Count(_), _) => self.width(term).into(),
            _ => all,
        }
    }
}

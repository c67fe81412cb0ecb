//! Comparisons and choices. Each comparison has one form, whether it came from a generic op or from a processor's flags.

use ingot_rulegen::meaning::Unary;

use super::{Linear, Node, Operator, Term, Terms, mask, signed};

/// No object starts this close to nil, or to the end of memory.
const NEAR: u128 = 1 << 12;

impl Terms {
    pub fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let start = self.truth(true);
        conditions.into_iter().fold(start, |so_far, next| self.and(so_far, next))
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let fails = self.not(premise);
        self.or(fails, conclusion)
    }

    pub fn equal(&mut self, x: Term, y: Term) -> Term {
        let width = self.width(x);
        if x == y {
            return self.truth(true);
        }
        if width == 1 {
            let differ = self.bitwise(Operator::Xor, x, y);
            return self.not(differ);
        }
        // The difference decides, up to its sign. Each addend goes to the side on which its coefficient is positive.
        let mut difference = self.combination(&[(x, 1), (y, u128::MAX)], width);
        let Some(&(_, first)) = difference.addends.first() else { return self.truth(difference.constant == 0) };
        if signed(first, width) < 0 {
            difference = self.combination(&[(y, 1), (x, u128::MAX)], width);
        }
        let negated = |bits: u128| bits.wrapping_neg() & mask(width);
        let (mut left, mut right) =
            (Linear::default(), Linear { constant: negated(difference.constant), ..Linear::default() });
        for (addend, factor) in difference.addends {
            if factor <= negated(factor) {
                left.addends.push((addend, factor))
            } else {
                right.addends.push((addend, negated(factor)))
            }
        }
        let (x, y) = (self.sum(left, width), self.sum(right, width));
        self.equal_by_shape(x, y).unwrap_or_else(|| self.apply(Operator::Eq, &[x, y], 1))
    }

    fn equal_by_shape(&mut self, x: Term, y: Term) -> Option<Term> {
        let (width, constant) = (self.width(x), self.as_const(y));
        let parts = self.parts(x);
        if parts.len() > 1 && constant.is_some() && parts.iter().any(|&part| self.as_const(part).is_some()) {
            let (mut low, mut all) = (0, self.truth(true));
            for part in parts {
                let expected = self.extract(y, low, self.width(part));
                let same = self.equal(part, expected);
                (low, all) = (low + self.width(part), self.and(all, same));
            }
            return Some(all);
        }
        if let Some([x, y]) = self.narrowed(x, y, false).or_else(|| self.narrowed(x, y, true)) {
            return Some(self.equal(x, y));
        }
        match (self.applied(x)?, constant) {
            ((Operator::Address(_), _), None) => self.place(y).map(|_| self.truth(false)),
            ((Operator::Address(_) | Operator::Boxed, _), Some(bits)) => {
                (bits < NEAR || signed(bits, width) < 0).then(|| self.truth(false))
            }
            (_, Some(bits)) if bits > self.greatest(x) => Some(self.truth(false)),
            ((Operator::Xor, &[first, second]), Some(bits)) if bits == 0 || self.as_const(second).is_some() => {
                let expected = self.bitwise(Operator::Xor, second, y);
                Some(self.equal(first, expected))
            }
            ((Operator::Ite, &[condition, yes, no]), Some(_)) if self.is_fixed(yes) || self.is_fixed(no) => {
                let [yes, no] = [yes, no].map(|arm| self.equal(arm, y));
                Some(self.ite(condition, yes, no))
            }
            _ => None,
        }
    }

    fn is_fixed(&self, term: Term) -> bool {
        self.as_const(term).is_some() || self.place(term).is_some()
    }

    /// The two at a smaller width, if both are extensions from it.
    fn narrowed(&mut self, x: Term, y: Term, has_sign: bool) -> Option<[Term; 2]> {
        let width = self.width(x);
        let needs = |term: Term| match (&self[term], has_sign) {
            (&Node::Const(bits), false) => 128 - bits.leading_zeros(),
            (&Node::Const(bits), true) => 129 - (signed(bits, width) ^ signed(bits, width) >> 127).leading_zeros(),
            (Node::Apply(Operator::SignExtend, narrow), true) => self.width(narrow[0]),
            (Node::Apply(Operator::Concat, parts), false) if self.as_const(parts[parts.len() - 1]) == Some(0) => {
                width - self.width(parts[parts.len() - 1])
            }
            _ => width,
        };
        let needed = needs(x).max(needs(y)).max(1);
        (needed < width).then(|| [x, y].map(|term| self.extract(term, 0, needed)))
    }

    pub fn at_most(&mut self, x: Term, y: Term, has_sign: bool) -> Term {
        let greater = self.less(y, x, has_sign);
        self.not(greater)
    }

    /// A constant goes on the right.
    pub fn less(&mut self, x: Term, y: Term, has_sign: bool) -> Term {
        let width = self.width(x);
        let least = if has_sign { 1 << (width - 1) } else { 0 };
        match (self.as_const(x), self.as_const(y)) {
            (Some(_), Some(_)) => return self.apply(Operator::Less { signed: has_sign }, &[x, y], 1),
            _ if x == y => return self.truth(false),
            _ if width == 1 => {
                let (clear, set) = if has_sign { (y, x) } else { (x, y) };
                let clear = self.not(clear);
                return self.and(clear, set);
            }
            (Some(bits), _) if bits.wrapping_add(1) & mask(width) == least => return self.truth(false),
            (Some(bits), _) => {
                let next = self.constant(bits.wrapping_add(1), width);
                return self.at_most(next, y, has_sign);
            }
            (_, Some(bits)) if bits == least => return self.truth(false),
            (_, Some(bits)) if !has_sign && bits > self.greatest(x) => return self.truth(true),
            (_, Some(bits)) if !has_sign && bits == 1 << (width - 1) => {
                let zero = self.constant(0, width);
                return self.at_most(zero, x, true);
            }
            (_, Some(1)) if !has_sign => {
                let zero = self.constant(0, width);
                return self.equal(x, zero);
            }
            (_, Some(bits)) if has_sign && (bits > least || bits == 0) && self.is_natural(x) => {
                return self.truth(false);
            }
            _ => {}
        }
        if let (true, Some(0), Node::Sum(difference)) = (has_sign, self.as_const(y), &self[x])
            && let (&[(a, 1), (b, minus)] | &[(b, minus), (a, 1)], 0) = (&difference.addends[..], difference.constant)
            && minus == mask(width)
            && self.is_natural(a)
            && self.is_natural(b)
        {
            return self.less(a, b, false);
        }
        if has_sign && self.is_natural(x) && self.is_natural(y) {
            return self.less(x, y, false);
        }
        if let Some([x, y]) = self.narrowed(x, y, has_sign) {
            return self.less(x, y, has_sign);
        }
        self.apply(Operator::Less { signed: has_sign }, &[x, y], 1)
    }

    /// An ordering that `ordering` and an inequality say together, as the flags spell "greater".
    pub(super) fn merge_comparisons(&mut self, ordering: Term, inequality: Term) -> Option<Term> {
        let equality = self.complemented(inequality)?;
        let negated = self.complemented(ordering);
        let (Operator::Less { signed }, &[x, y]) = self.applied(negated.unwrap_or(ordering))? else { return None };
        if negated.is_some() {
            return (self.equal(x, y) == equality).then(|| self.less(y, x, signed));
        }
        // The least number is never on the right, so this does not wrap.
        let below = self.constant(self.as_const(y)?.wrapping_sub(1), self.width(y));
        (self.equal(x, below) == equality).then(|| self.less(x, below, signed))
    }

    /// Also of memories.
    pub fn ite(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        if let Some(holds) = self.as_const(condition) {
            return if holds == 1 { yes } else { no };
        }
        if let Some(opposite) = self.complemented(condition) {
            return self.ite(opposite, no, yes);
        }
        let arm = |term: Term, index: usize| match self.applied(term) {
            Some((Operator::Ite, operands)) if operands[0] == condition => operands[index],
            _ => term,
        };
        let (yes, no, width) = (arm(yes, 1), arm(no, 2), self.width(yes));
        if yes == no || self.counts_all_zeros(condition, yes, no) || self.divides_by_zero(condition, yes, no) {
            return no;
        }
        if width == 1 {
            let fails = self.not(condition);
            match (self.as_const(yes), self.as_const(no)) {
                (Some(1), _) => return self.or(condition, no),
                (Some(_), _) => return self.and(fails, no),
                (_, Some(1)) => return self.or(fails, yes),
                (_, Some(_)) => return self.and(condition, yes),
                _ => {}
            }
        } else if width > 1 && self.greatest(yes).max(self.greatest(no)) == 1 {
            let [yes, no] = [yes, no].map(|term| self.extract(term, 0, 1));
            let bit = self.ite(condition, yes, no);
            return self.zero_extend(bit, width);
        }
        self.apply(Operator::Ite, &[condition, yes, no], width)
    }

    /// Whether `yes` is the zero that `no`, a quotient, gives anyway if the condition says that its divisor is zero.
    fn divides_by_zero(&mut self, condition: Term, yes: Term, no: Term) -> bool {
        let Some((Operator::Div { .. }, &[_, divisor])) = self.applied(no) else { return false };
        self.as_const(yes) == Some(0) && self.equal(divisor, yes) == condition
    }

    /// Whether `yes` is what `no`, a count of zeros in a number, gives anyway if the condition says that it is zero.
    fn counts_all_zeros(&mut self, condition: Term, yes: Term, no: Term) -> bool {
        let Some(special) = self.as_const(yes) else { return false };
        let (sum, width) = (self.linear(no), self.width(no));
        let [(count, factor)] = sum.addends[..] else { return false };
        let Some((Operator::Count(Unary::Clz | Unary::Ctz), &[counted])) = self.applied(count) else { return false };
        let zero = self.constant(0, width);
        factor.wrapping_mul(width.into()).wrapping_add(sum.constant) & mask(width) == special
            && self.equal(counted, zero) == condition
    }

    pub fn is_nan(&mut self, float: Term) -> Term {
        let width = self.width(float);
        let infinity = if width == 32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits().into() };
        let (infinity, magnitude) = (self.constant(infinity, width - 1), self.extract(float, 0, width - 1));
        self.less(infinity, magnitude, false)
    }

    /// Whether both floats are numbers, and integers that are ordered as those are.
    pub fn float_order(&mut self, x: Term, y: Term) -> (Term, [Term; 2]) {
        let width = self.width(x);
        let are_numbers = [x, y].map(|float| {
            let is_nan = self.is_nan(float);
            self.not(is_nan)
        });
        let ranks = [x, y].map(|float| {
            let (sign, magnitude) = (self.extract(float, width - 1, 1), self.extract(float, 0, width - 1));
            let positive = self.zero_extend(magnitude, width);
            let negative = self.combine(&[(positive, u128::MAX)]);
            self.ite(sign, negative, positive)
        });
        (self.all(are_numbers), ranks)
    }
}

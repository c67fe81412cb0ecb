//! Slices of terms, and operations on each bit. Extensions, masks, constant shifts to the right and byte swaps all
//! become concatenations of slices.

use smallvec::{SmallVec, smallvec};

use super::{Node, Operands, Operator, Term, Terms, mask};

/// A mask with more runs of ones and zeros stays an operand.
const MAX_RUNS: u32 = 4;
const MAX_OPERANDS: usize = 12;

type Parts = SmallVec<[Term; 8]>;

impl Terms {
    /// The slices that it visibly consists of, from the lowest.
    pub(super) fn parts(&mut self, term: Term) -> Parts {
        match &self[term] {
            Node::Apply(Operator::Concat, parts) => Parts::from_slice(parts),
            Node::Sum(sum) if let (&[(shifted, factor)], 0) = (&sum.addends[..], sum.constant) => {
                if !factor.is_power_of_two() {
                    return smallvec![term];
                }
                let high = self.extract(shifted, 0, self.width(term) - factor.ilog2());
                let mut parts = self.parts(high);
                parts.insert(0, self.constant(0, factor.ilog2()));
                parts
            }
            _ => smallvec![term],
        }
    }

    pub fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        if width == self.width(term) {
            return term;
        }
        let used = 128 - self.greatest(term).leading_zeros();
        if low != 0 && used < low + width && matches!(self[term], Node::Sum(_)) {
            let rest = if used > low { self.extract(term, low, used - low) } else { self.constant(0, width) };
            return self.zero_extend(rest, width);
        }
        if low != 0 {
            // What is above the slice must leave no trace in it.
            let is_cut_through =
                matches!(self.applied(term), Some((Operator::Ite | Operator::And | Operator::Or | Operator::Xor, _)));
            let term = if is_cut_through { self.extract(term, 0, low + width) } else { term };
            return self.slice(term, low, width);
        }
        if let Some(&known) = self.truncations.get(&(term, width)) {
            return known;
        }
        let truncated = self.truncate(term, width);
        self.truncations.insert((term, width), truncated);
        truncated
    }

    /// The low bits of a sum or a product depend only on the low bits of its operands.
    fn truncate(&mut self, term: Term, width: u32) -> Term {
        match self[term].clone() {
            Node::Sum(sum) => {
                let mut multiples: SmallVec<[_; 4]> = smallvec![(self.constant(sum.constant, width), 1)];
                multiples.extend(sum.addends.iter().map(|&(addend, factor)| (self.extract(addend, 0, width), factor)));
                self.combine(&multiples)
            }
            Node::Apply(Operator::Mul, operands) => {
                let [x, y] = [0, 1].map(|index| self.extract(operands[index], 0, width));
                self.multiply(x, y)
            }
            Node::Apply(Operator::Shl, operands) => {
                let shifted = self.extract(operands[0], 0, width);
                self.shift_left(shifted, operands[1])
            }
            Node::Apply(Operator::Ite, operands) => {
                let [x, y] = [1, 2].map(|index| self.extract(operands[index], 0, width));
                self.ite(operands[0], x, y)
            }
            Node::Apply(operator @ (Operator::And | Operator::Or | Operator::Xor), operands) => {
                let narrow: Operands = operands.iter().map(|&operand| self.extract(operand, 0, width)).collect();
                narrow[1..].iter().fold(narrow[0], |so_far, &next| self.bitwise(operator, so_far, next))
            }
            _ => self.slice(term, 0, width),
        }
    }

    fn slice(&mut self, term: Term, low: u32, width: u32) -> Term {
        let parts = self.parts(term);
        if parts.len() > 1 {
            let (mut start, mut slices) = (0, Parts::new());
            for part in parts {
                let (from, to) = (low.max(start), (low + width).min(start + self.width(part)));
                if from < to {
                    slices.push(self.extract(part, from - start, to - from));
                }
                start += self.width(part);
            }
            return self.concat(&slices);
        }
        match self.applied(term) {
            Some((Operator::Extract { low: skipped }, &[whole])) => self.extract(whole, skipped + low, width),
            Some((Operator::SignExtend, &[narrow])) => {
                let low = low.min(self.width(narrow) - 1);
                let kept = self.extract(narrow, low, width.min(self.width(narrow) - low));
                self.sign_extend(kept, width)
            }
            _ if width == 1 && low == self.width(term) - 1 => {
                let zero = self.constant(0, self.width(term));
                self.less(term, zero, true)
            }
            Some((Operator::Load, &[memory, address])) if low >= 8 || low + width + 8 <= self.width(term) => {
                let address = self.offset(address, (low / 8).into());
                let bytes = self.apply(Operator::Load, &[memory, address], (low % 8 + width).next_multiple_of(8));
                self.extract(bytes, low % 8, width)
            }
            _ => self.apply(Operator::Extract { low }, &[term], width),
        }
    }

    /// From the lowest bits to the highest.
    pub fn concat(&mut self, slices: &[Term]) -> Term {
        if let &[only] = slices {
            return only;
        }
        let mut parts = Parts::new();
        for &slice in slices {
            for mut part in self.parts(slice) {
                while let Some(joined) = parts.last().and_then(|&below| self.join(below, part)) {
                    parts.pop();
                    part = joined;
                }
                parts.push(part);
            }
        }
        let width = parts.iter().map(|&part| self.width(part)).sum();
        match parts[..] {
            [only] => only,
            // A shift to the left is a multiple.
            [zeros, ref rest @ ..] if self.as_const(zeros) == Some(0) => {
                let shifted = match (rest, self.applied(rest[0])) {
                    ([_], Some((Operator::Extract { low: 0 }, &[whole]))) if self.width(whole) == width => whole,
                    _ => {
                        let rest = self.concat(rest);
                        self.zero_extend(rest, width)
                    }
                };
                self.combine(&[(shifted, 1 << self.width(zeros))])
            }
            _ => self.apply(Operator::Concat, &parts, width),
        }
    }

    /// The one slice that two neighbours are, if there is one.
    fn join(&mut self, below: Term, above: Term) -> Option<Term> {
        let (under, width) = (self.width(below), self.width(below) + self.width(above));
        if let (Some(low), Some(high)) = (self.as_const(below), self.as_const(above)) {
            return Some(self.constant(high << under | low, width));
        }
        match (self.applied(below), self.applied(above)?) {
            (Some((Operator::Load, &[memory, start])), (Operator::Load, &[same, next])) if memory == same => {
                let is_next = self.offset(start, (under / 8).into()) == next;
                is_next.then(|| self.apply(Operator::Load, &[memory, start], width))
            }
            (_, (Operator::Extract { low }, &[whole])) if low >= under => {
                (self.extract(whole, low - under, under) == below).then(|| self.extract(whole, low - under, width))
            }
            _ => None,
        }
    }

    pub fn zero_extend(&mut self, term: Term, width: u32) -> Term {
        if width == self.width(term) {
            return term;
        }
        let zeros = self.constant(0, width - self.width(term));
        self.concat(&[term, zeros])
    }

    pub fn sign_extend(&mut self, term: Term, width: u32) -> Term {
        match self.applied(term) {
            _ if width == self.width(term) => term,
            _ if self.is_natural(term) => self.zero_extend(term, width),
            Some((Operator::SignExtend, &[narrow])) => self.sign_extend(narrow, width),
            _ => self.apply(Operator::SignExtend, &[term], width),
        }
    }

    /// Whether its highest bit is visibly clear.
    pub(super) fn is_natural(&self, term: Term) -> bool {
        self.greatest(term) <= mask(self.width(term) - 1)
    }

    pub fn not(&mut self, term: Term) -> Term {
        let ones = self.constant(u128::MAX, self.width(term));
        self.bitwise(Operator::Xor, term, ones)
    }

    pub fn and(&mut self, x: Term, y: Term) -> Term {
        self.bitwise(Operator::And, x, y)
    }

    pub fn or(&mut self, x: Term, y: Term) -> Term {
        self.bitwise(Operator::Or, x, y)
    }

    /// `operator` is `And`, `Or` or `Xor`.
    pub fn bitwise(&mut self, operator: Operator, x: Term, y: Term) -> Term {
        let width = self.width(x);
        if width == 1 && operator == Operator::Or {
            let [x, y] = [x, y].map(|term| self.not(term));
            let neither = self.and(x, y);
            return self.not(neither);
        }
        let special = match width {
            1 if operator == Operator::And => self.merge_comparisons(x, y).or_else(|| self.merge_comparisons(y, x)),
            1 => None,
            _ => self.part_by_part(operator, x, y).or_else(|| self.part_by_part(operator, y, x)),
        };
        special.unwrap_or_else(|| self.gather(operator, x, y))
    }

    /// Splits the operation where both operands have constant bits, or where `y` is a simple mask.
    fn part_by_part(&mut self, operator: Operator, x: Term, y: Term) -> Option<Term> {
        let width = self.width(x);
        if let (Operator::And, Some((Operator::SignExtend, &[bit]))) = (operator, self.applied(y))
            && self.width(bit) == 1
        {
            let zero = self.constant(0, width);
            return Some(self.ite(bit, x, zero));
        }
        let mut cuts = self.cuts(x);
        match self.as_const(y) {
            Some(bits) if operator == Operator::And && self.as_const(x).is_none() => {
                let changes = (bits ^ bits << 1) & mask(width) & !1;
                cuts |= if changes.count_ones() < MAX_RUNS { changes } else { 0 };
            }
            Some(_) => {}
            None => cuts |= Some(self.cuts(y)).filter(|&more| more != 0 && cuts != 0)?,
        }
        if cuts == 0 {
            return None;
        }
        let (mut low, mut slices) = (0, Parts::new());
        while low < width {
            let high = cuts.trailing_zeros().min(width);
            let [x, y] = [x, y].map(|term| self.extract(term, low, high - low));
            slices.push(self.bitwise(operator, x, y));
            (low, cuts) = (high, cuts & cuts.wrapping_sub(1));
        }
        Some(self.concat(&slices))
    }

    /// A bit for each place at which one of its parts starts, if some part is constant.
    fn cuts(&mut self, term: Term) -> u128 {
        let parts = self.parts(term);
        if parts.iter().all(|&part| self.as_const(part).is_none()) {
            return 0;
        }
        let widths = parts[..parts.len() - 1].iter().map(|&part| self.width(part));
        widths.fold((0, 0), |(cuts, start), width| (cuts | 1u128 << (start + width), start + width)).0
    }

    /// Flattens and sorts the operands. A constant comes last.
    fn gather(&mut self, operator: Operator, x: Term, y: Term) -> Term {
        let width = self.width(x);
        let neutral = if operator == Operator::And { mask(width) } else { 0 };
        let (mut operands, mut constant) = (Operands::new(), neutral);
        for term in [x, y] {
            let inner = self.applied(term).filter(|(same, inner)| *same == operator && inner.len() <= MAX_OPERANDS);
            for &operand in inner.map_or(&[term][..], |(_, inner)| inner) {
                match (self.as_const(operand), operator, operands.binary_search(&operand)) {
                    (Some(bits), Operator::And, _) => constant &= bits,
                    (Some(bits), Operator::Or, _) => constant |= bits,
                    (Some(bits), ..) => constant ^= bits,
                    (None, Operator::Xor, Ok(at)) => drop(operands.remove(at)),
                    (None, _, Ok(_)) => {}
                    (None, _, Err(at)) => operands.insert(at, operand),
                }
            }
        }
        if operator != Operator::Xor {
            let has_opposite = |&operand: &Term| self.complemented(operand).is_some_and(|it| operands.contains(&it));
            if constant == neutral ^ mask(width) || operands.iter().any(has_opposite) {
                return self.constant(!neutral, width);
            }
        }
        if constant != neutral || operands.is_empty() {
            operands.push(self.constant(constant, width));
        }
        if let [only] = operands[..] { only } else { self.apply(operator, &operands, width) }
    }

    /// Whether one of two truth values is the negation of the other.
    pub fn are_opposite(&self, x: Term, y: Term) -> bool {
        let negates = |outer: Term, inner: Term| match (self.applied(outer), self.applied(inner)) {
            (Some((Operator::Xor, [rest @ .., one])), own) if self.as_const(*one).is_some() => {
                rest == [inner] || own == Some((Operator::Xor, rest))
            }
            _ => false,
        };
        negates(x, y) || negates(y, x)
    }

    /// The term whose bits it flips, if it is written so.
    pub fn complemented(&self, term: Term) -> Option<Term> {
        match self.applied(term)? {
            (Operator::Xor, &[inner, ones]) if self.as_const(ones) == Some(mask(self.width(term))) => Some(inner),
            _ => None,
        }
    }
}

//! The least and the greatest value of a signed word, which decide how narrow its lanes can be.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const FULL: Range = Range { low: i64::MIN, high: i64::MAX };
    /// A truth value is all ones or zero.
    pub const MASK: Range = Range { low: -1, high: 0 };

    pub fn of(number: i64) -> Range {
        Range { low: number, high: number }
    }

    /// Of an integer of `size` bytes, extended to a word.
    pub fn of_type(size: u64, signed: bool) -> Range {
        let spare = 64 - 8 * size;
        match signed || size == 8 {
            true => Range { low: i64::MIN >> spare, high: i64::MAX >> spare },
            false => Range { low: 0, high: (u64::MAX >> spare) as i64 },
        }
    }

    pub fn is_within(self, other: Range) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn fits(self, size: u64, signed: bool) -> bool {
        self.is_within(Range::of_type(size, signed))
    }

    /// The fewest bytes from which an extension gives each value back: with the sign if any is negative.
    pub fn size(self) -> u64 {
        [1, 2, 4].into_iter().find(|&size| self.fits(size, self.low < 0)).unwrap_or(8)
    }

    pub fn union(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Of a function that is greatest and least at the ends of its operands' ranges, and wraps.
    pub fn combine(self, other: Range, function: fn(i128, i128) -> i128) -> Range {
        let ends = [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)];
        let results = ends.map(|(x, y)| function(x.into(), y.into()));
        let word = |result| i64::try_from(result).map_or(Range::FULL, Range::of);
        results.into_iter().map(word).reduce(Range::union).unwrap_or(Range::FULL)
    }

    /// Of any op that works bit by bit and gives 0 for two zeros.
    pub fn bitwise(self, other: Range) -> Range {
        let both = self.union(other);
        let high = i64::MAX >> ((both.high.max(!both.low).max(0)).leading_zeros() - 1);
        Range { low: if both.low < 0 { !high } else { 0 }, high }
    }

    pub fn and(self, other: Range) -> Range {
        match (self, other) {
            (Range::MASK, kept) | (kept, Range::MASK) => kept.union(Range::of(0)),
            _ => match [self, other].into_iter().filter(|it| it.low >= 0).map(|it| it.high).min() {
                Some(high) => Range { low: 0, high },
                None => self.bitwise(other),
            },
        }
    }
}

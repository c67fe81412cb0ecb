//! Which of the pointers behind a pointer are meant.

use ingot_ssa::word_size;
use serde::{Deserialize, Serialize};

/// A set of an object's words, counted from where some pointer points. The last bit stands for all the later words too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fields(u64);

const LAST: u32 = u64::BITS - 1;

impl Fields {
    /// The whole object. No other set has the words before the pointer.
    pub const ALL: Fields = Fields(u64::MAX);
    pub(super) const FIRST: Fields = Fields(1);
    const NONE: Fields = Fields(0);

    /// The words of the first `bytes`, and at least one.
    pub(super) fn within(bytes: u64) -> Fields {
        let words = bytes.div_ceil(word_size()).max(1);
        if words > LAST.into() { Fields::ALL } else { Fields((1 << words) - 1) }
    }

    /// The same words, counted from `offset` bytes earlier. `None` is an offset that is not known.
    pub(super) fn moved_by(self, offset: Option<i64>) -> Fields {
        match whole_words(offset) {
            Some(words) if self != Fields::ALL => {
                let is_cut = words > self.0.leading_zeros();
                Fields(self.0 << words | u64::from(is_cut) << LAST)
            }
            _ => Fields::ALL,
        }
    }

    /// For a copy that fills `span`: where in its source these words come from.
    pub(super) fn copied_from(self, span: Fields) -> Option<Fields> {
        (span.0 >> LAST == 0).then(|| Fields((self.0 & span.0) >> span.0.trailing_zeros()))
    }

    pub(super) fn meets(self, other: Fields) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn is_one_word(self) -> bool {
        self.0.is_power_of_two() && self.0 >> LAST == 0
    }
}

fn whole_words(offset: Option<i64>) -> Option<u32> {
    let bytes = u64::try_from(offset?).ok().filter(|bytes| bytes.is_multiple_of(word_size()))?;
    Some((bytes / word_size()).min(LAST.into()) as u32)
}

/// What a pointer leads to after at least `loads` loads, of which the first is from one of `fields`. With no load it is
/// the pointer itself, and so has all fields. Of an object's contents, it is the pointers in `fields` after that many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reach {
    pub loads: u8,
    pub fields: Fields,
}

impl Reach {
    pub(super) const NOTHING: Reach = Reach { loads: u8::MAX, fields: Fields::NONE };

    pub fn after(loads: u8) -> Reach {
        Reach { loads, fields: Fields::ALL }
    }

    pub(super) fn covers(self, other: Reach) -> bool {
        self.join(other) == self
    }

    pub(super) fn join(self, other: Reach) -> Reach {
        Reach { loads: self.loads.min(other.loads), fields: Fields(self.fields.0 | other.fields.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_however_its_offset_is_split() {
        let offsets = || (-2..70).map(|words| words * 8).chain([4, 12, 1 << 40]);
        for (first, second) in offsets().flat_map(|first| offsets().map(move |second| (first, second))) {
            let in_steps = Fields::FIRST.moved_by(Some(first)).moved_by(Some(second));
            assert!(in_steps.meets(Fields::FIRST.moved_by(Some(first + second))), "{first} {second}");
        }
        assert!(!Fields::FIRST.moved_by(Some(62 * 8)).meets(Fields::within(62 * 8)));
    }

    #[test]
    fn a_copy_keeps_words_apart_while_they_can_be_counted() {
        let (span, third) = (Fields::within(24).moved_by(Some(16)), Fields::FIRST.moved_by(Some(32)));
        assert_eq!(third.copied_from(span), Some(Fields::FIRST.moved_by(Some(16))));
        assert_eq!(Fields::ALL.copied_from(span), Some(Fields::within(24)));
        assert_eq!(third.copied_from(Fields::within(24).moved_by(Some(61 * 8))), None);
    }
}

//! Integers and addresses that change by the same amount on every iteration.

use ingot_ssa::ValueId;
use smallvec::{SmallVec, smallvec};

/// Larger steps and distances are not followed, so that sums and products of them cannot overflow.
pub(super) const MAX_STEP: i64 = 1 << 20;

/// A sum of multiples of values, and a constant. Like the value that it stands for, it wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Affine {
    /// In the order of the values.
    terms: SmallVec<[(ValueId, i64); 3]>,
    constant: i64,
    /// What each iteration adds.
    pub step: i64,
}

impl Affine {
    pub fn constant(constant: i64) -> Affine {
        Affine { constant, ..Affine::default() }
    }

    pub fn of(value: ValueId, step: i64) -> Affine {
        Affine { terms: smallvec![(value, 1)], constant: 0, step }
    }

    /// Adds `factor` times `other`.
    pub fn plus(mut self, factor: i64, other: &Affine) -> Affine {
        let add = |sum: &mut i64, part: i64| *sum = sum.wrapping_add(factor.wrapping_mul(part));
        for &(value, multiple) in &other.terms {
            let at = self.terms.partition_point(|term| term.0 < value);
            if self.terms.get(at).is_none_or(|term| term.0 != value) {
                self.terms.insert(at, (value, 0));
            }
            add(&mut self.terms[at].1, multiple);
        }
        self.terms.retain(|term| term.1 != 0);
        add(&mut self.constant, other.constant);
        add(&mut self.step, other.step);
        self
    }

    /// How far this is above `other` on every iteration, if that is known.
    pub fn above(&self, other: &Affine) -> Option<i64> {
        (self.terms == other.terms && self.step == other.step).then(|| self.constant.wrapping_sub(other.constant))
    }
}

//! Short hashes that stand for contents, and sets of them that are searched where they lie.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::sections;

/// Equal for equal contents in any session. It is quick, and guards against chance, not against an adversary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(pub [u8; 16]);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Digest {
        Digest::from_number(XxHash3_128::oneshot(bytes))
    }

    /// The handles in the value count by their contents, so it may hold none while a pool is being written.
    pub fn of(value: &impl Serialize) -> Digest {
        Digest::of_bytes(&postcard::to_extend(value, Vec::with_capacity(256)).expect("a vector takes any value"))
    }

    /// Stands for the two, in this order.
    pub fn and(self, other: Digest) -> Digest {
        Digest::of_bytes([self.0, other.0].as_flattened())
    }

    /// Stands for the two in either order.
    pub(crate) fn plus(self, other: Digest) -> Digest {
        Digest::from_number(self.number().wrapping_add(other.number()))
    }

    fn from_number(number: u128) -> Digest {
        Digest(number.to_be_bytes())
    }

    #[inline]
    fn number(self) -> u128 {
        u128::from_be_bytes(self.0)
    }

    /// Its word in a filter with a power of two of them, and its bits in that word.
    #[inline]
    fn in_filter(self, words: usize) -> (usize, u64) {
        let number = self.number() as u64;
        let bit = |shift: u32| 1 << (number >> shift & 63);
        ((number >> 32) as usize & (words - 1), bit(0) | bit(6) | bit(12))
    }
}

/// Sorted digests behind a Bloom filter, since nearly every search is in vain.
#[derive(Clone, Copy)]
pub struct DigestSet<'a> {
    filter: &'a [[u8; 8]],
    sorted: &'a [[u8; 16]],
}

impl<'a> DigestSet<'a> {
    const MEMBERS_PER_WORD: usize = 4;

    pub fn write(sorted: &[Digest]) -> Vec<u8> {
        let mut filter = vec![0u64; sorted.len().div_ceil(Self::MEMBERS_PER_WORD).next_power_of_two()];
        for member in sorted {
            let (word, bits) = member.in_filter(filter.len());
            filter[word] |= bits;
        }
        let filter = Vec::from_iter(filter.into_iter().map(u64::to_le_bytes));
        let members = Vec::from_iter(sorted.iter().map(|member| member.0));
        sections::join(&[filter.as_flattened(), members.as_flattened()])
    }

    pub fn read(bytes: &'a [u8]) -> Option<DigestSet<'a>> {
        let [filter, sorted] = sections::split(bytes)?;
        let set = DigestSet { filter: filter.as_chunks().0, sorted: sorted.as_chunks().0 };
        set.filter.len().is_power_of_two().then_some(set)
    }

    /// Its place among the sorted members.
    #[inline]
    pub fn position(&self, digest: Digest) -> Option<usize> {
        let (word, bits) = digest.in_filter(self.filter.len());
        if u64::from_le_bytes(self.filter[word]) & bits != bits {
            return None;
        }
        self.sorted.binary_search_by_key(&digest.number(), |&member| Digest(member).number()).ok()
    }

    pub fn member(&self, position: usize) -> Digest {
        Digest(self.sorted[position])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_finds_its_members_and_no_others() {
        for count in [0, 1, 5, 1000] {
            let mut members = Vec::from_iter((0..count).map(|number| Digest::of(&number)));
            members.sort();
            let bytes = DigestSet::write(&members);
            let set = DigestSet::read(&bytes).unwrap();
            assert!(members.iter().enumerate().all(|(position, &member)| set.position(member) == Some(position)));
            assert!((count..count + 5000).all(|number| set.position(Digest::of(&number)).is_none()));
        }
    }
}

//! Sets of small numbers. They take room for their members, not for their range.

use smallvec::SmallVec;

const WORD_BITS: usize = u64::BITS as usize;

/// The words that are not zero, each with its index, rising.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bits(SmallVec<[(usize, u64); 1]>);

/// The derived one copies word by word.
impl Clone for Bits {
    fn clone(&self) -> Bits {
        Bits(SmallVec::from_slice(&self.0))
    }
}

impl Bits {
    #[inline]
    fn find(&self, member: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(member / WORD_BITS), |word| word.0)
    }

    #[inline]
    pub fn contains(&self, member: usize) -> bool {
        self.find(member).is_ok_and(|at| self.0[at].1 >> (member % WORD_BITS) & 1 != 0)
    }

    #[inline]
    pub fn insert(&mut self, member: usize) {
        let bit = 1 << (member % WORD_BITS);
        match self.find(member) {
            Ok(at) => self.0[at].1 |= bit,
            Err(at) => self.0.insert(at, (member / WORD_BITS, bit)),
        }
    }

    /// Says whether it was there.
    #[inline]
    pub fn remove(&mut self, member: usize) -> bool {
        let Ok(at) = self.find(member) else { return false };
        let before = self.0[at].1;
        self.0[at].1 &= !(1 << (member % WORD_BITS));
        let was_there = self.0[at].1 != before;
        if self.0[at].1 == 0 {
            self.0.remove(at);
        }
        was_there
    }

    /// Says whether anything was added.
    pub fn union_with(&mut self, other: &Bits) -> bool {
        if self.0.is_empty() {
            *self = other.clone();
            return !other.0.is_empty();
        }
        let (mut at, mut added) = (0, 0);
        for &(index, word) in &other.0 {
            at += self.0[at..].iter().take_while(|own| own.0 < index).count();
            if self.0.get(at).is_none_or(|own| own.0 != index) {
                self.0.insert(at, (index, 0));
            }
            added |= word & !self.0[at].1;
            self.0[at].1 |= word;
        }
        added != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().flat_map(|&(index, word)| members(index, word))
    }
}

/// The numbers that one word of a set stands for.
pub(crate) fn members(index: usize, word: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(word), |&bits| Some(bits & bits.wrapping_sub(1)));
    rests.take_while(|&bits| bits != 0).map(move |bits| index * WORD_BITS + bits.trailing_zeros() as usize)
}

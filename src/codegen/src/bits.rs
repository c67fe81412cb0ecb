//! Sets of small numbers, of a size that is fixed when they are made.

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bits(smallvec::SmallVec<[u64; 2]>);

impl Bits {
    pub fn new(size: usize) -> Bits {
        Bits(smallvec::smallvec![0; size.div_ceil(64)])
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, index: usize) {
        self.0[index / 64] |= 1 << (index % 64);
    }

    /// Says whether it was there.
    #[inline]
    pub fn remove(&mut self, index: usize) -> bool {
        let was_there = self.contains(index);
        self.0[index / 64] &= !(1 << (index % 64));
        was_there
    }

    /// Says whether anything was added.
    pub fn union_with(&mut self, other: &Bits) -> bool {
        let mut added = 0;
        for (word, &other) in self.0.iter_mut().zip(&other.0) {
            added |= other & !*word;
            *word |= other;
        }
        added != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |&bits| Some(bits & bits.wrapping_sub(1)));
            rests.take_while(|&bits| bits != 0).map(move |bits| index * 64 + bits.trailing_zeros() as usize)
        })
    }
}

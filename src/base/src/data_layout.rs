//! The size and alignment of a word, which is what a pointer and Go's `int` take.

use crate::session;

/// A session has one, which all the types and layouts in it follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataLayout {
    /// A logarithm, so that dividing by the size is a shift.
    word_size_log2: u8,
    word_align: u8,
    /// A misaligned access may trap, and be carried out by the system.
    shuns_misalignment: bool,
}

impl DataLayout {
    pub const BITS_64: DataLayout = DataLayout { word_size_log2: 3, word_align: 8, shuns_misalignment: false };
    pub const ALIGNED_64: DataLayout = DataLayout { shuns_misalignment: true, ..DataLayout::BITS_64 };
    pub const BITS_32: DataLayout = DataLayout { word_size_log2: 2, word_align: 4, shuns_misalignment: false };

    pub fn current() -> DataLayout {
        session::data_layout()
    }
}

/// In bytes, in the current session.
#[inline]
pub fn word_size() -> u64 {
    1 << session::data_layout().word_size_log2
}

/// In bytes, in the current session.
#[inline]
pub fn word_align() -> u64 {
    session::data_layout().word_align.into()
}

/// The bits that fit in a word, in the current session.
#[inline]
pub fn low_word(bits: u64) -> u64 {
    bits & u64::MAX >> (64 - 8 * word_size())
}

/// Whether an access of `size` bytes is fast at an address that has this alignment, in the current session.
#[inline]
pub fn is_fast_access(size: u64, align: u64) -> bool {
    size <= align || !session::data_layout().shuns_misalignment
}

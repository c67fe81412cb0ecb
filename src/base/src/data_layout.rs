//! The size and alignment of a word, which is what a pointer and Go's `int` take.

use crate::session;

/// A session has one, which all the types and layouts in it follow.
#[derive(Clone, Copy)]
pub struct DataLayout {
    /// A logarithm, so that dividing by the size is a shift.
    word_size_log2: u8,
    word_align: u8,
}

impl DataLayout {
    /// That of every target.
    pub const BITS_64: DataLayout = DataLayout { word_size_log2: 3, word_align: 8 };
    /// That of 386, arm and mips, whose types Go's tools may ask about.
    pub const BITS_32: DataLayout = DataLayout { word_size_log2: 2, word_align: 4 };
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

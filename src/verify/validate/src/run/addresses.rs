//! Where a run puts each kind of thing. The places are odd, so that a number is seldom taken for an address.

use std::ops::Range;

use ingot_ssa::word_size;

pub struct AddressMap {
    /// Symbols and objects are this far apart.
    pub spacing: u64,
    /// No symbol is taken to be larger.
    pub max_symbol: u64,
    /// What comes from outside the function.
    pub pointers: u64,
    /// The slots, if the whole frame is seen.
    pub frame: Range<u64>,
    pub symbols: u64,
    pub objects: u64,
}

const WIDE: AddressMap = AddressMap {
    spacing: 1 << 32,
    max_symbol: 1 << 24,
    pointers: 1 << 32,
    frame: 0x4e71 << 48..0x4e72 << 48,
    symbols: 0x5b3c << 48,
    objects: 0x6d5a << 48,
};

const NARROW: AddressMap = AddressMap {
    spacing: 1 << 18,
    max_symbol: 1 << 16,
    pointers: 0x0300_0000,
    frame: 0x4300_0000..0x5b00_0000,
    symbols: 0x5b00_0000,
    objects: 0x8d00_0000,
};

pub fn map() -> &'static AddressMap {
    if word_size() == 8 { &WIDE } else { &NARROW }
}

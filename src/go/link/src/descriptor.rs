//! Reads type descriptors, as `internal/abi` lays them out.

use crate::bytes::{WORD, take_unsigned, u16_at, u32_at, u64_at};
use crate::object::Stored;
use crate::symbols::{SymId, Symbols};

/// The size of the part that all descriptors have.
const COMMON: u32 = 48;
const UNCOMMON: u32 = 16;
const FIELD: u32 = 3 * WORD;

const HAS_UNCOMMON: u8 = 1;
const HAS_EXTRA_STAR: u8 = 2;
const HAS_MASK_ON_DEMAND: u8 = 16;
const VARIADIC: u16 = 1 << 15;

/// The runtime's kinds, with those that differ only in size taken together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
    Array,
    Chan,
    Func,
    Interface,
    Map,
    Pointer,
    Slice,
    String,
    Struct,
    UnsafePointer,
}

/// The runtime's encoding of a name.
#[derive(Clone, Copy, Default)]
pub struct NameData<'a> {
    pub text: &'a [u8],
    pub is_exported: bool,
    pub is_embedded: bool,
}

pub struct Field<'a> {
    pub name: NameData<'a>,
    pub ty: Option<SymId>,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub struct Descriptor<'s, 'a> {
    symbols: &'s Symbols<'a>,
    pub stored: Stored<'a>,
    data: &'a [u8],
}

impl<'a> Symbols<'a> {
    /// `None` if nothing defines it.
    pub fn descriptor(&self, id: Option<SymId>) -> Option<Descriptor<'_, 'a>> {
        let stored = self.stored(id?)?;
        Some(Descriptor { symbols: self, stored, data: stored.data() }).filter(|it| it.data.len() >= COMMON as usize)
    }

    pub fn name_data(&self, id: Option<SymId>) -> NameData<'a> {
        let data = id.and_then(|id| self.stored(id)).map_or(&[][..], Stored::data);
        let Some((&flags, mut rest)) = data.split_first() else { return NameData::default() };
        let length = take_unsigned(&mut rest) as usize;
        NameData { text: &rest[..length], is_exported: flags & 1 != 0, is_embedded: flags & 8 != 0 }
    }
}

impl<'a> Descriptor<'_, 'a> {
    pub fn size(self) -> u64 {
        u64_at(self.data, 0)
    }

    /// The bytes up to the end of its last pointer.
    pub fn pointer_bytes(self) -> u64 {
        u64_at(self.data, 8)
    }

    fn has(self, flag: u8) -> bool {
        self.data[20] & flag != 0
    }

    pub fn kind_number(self) -> u8 {
        self.data[23] & 31
    }

    pub fn shape(self) -> Shape {
        match self.kind_number() {
            1 => Shape::Bool,
            2..=6 => Shape::Signed,
            7..=12 => Shape::Unsigned,
            13 | 14 => Shape::Float,
            15 | 16 => Shape::Complex,
            17 => Shape::Array,
            18 => Shape::Chan,
            19 => Shape::Func,
            20 => Shape::Interface,
            21 => Shape::Map,
            22 => Shape::Pointer,
            23 => Shape::Slice,
            24 => Shape::String,
            25 => Shape::Struct,
            _ => Shape::UnsafePointer,
        }
    }

    /// A bit for each word, unless the runtime builds it.
    pub fn pointer_mask(self) -> Option<&'a [u8]> {
        let mask = self.stored.target_at(32).filter(|_| !self.has(HAS_MASK_ON_DEMAND))?;
        Some(self.symbols.stored(mask)?.data())
    }

    /// As reflection prints it.
    pub fn string(self) -> &'a [u8] {
        &self.symbols.name_data(self.stored.target_at(40)).text[usize::from(self.has(HAS_EXTRA_STAR))..]
    }

    /// The types after the common part: an element, or a map's key, element and group.
    pub fn part(self, index: u32) -> Option<SymId> {
        self.stored.target_at(COMMON + index * WORD)
    }

    /// Of an array, or of the list of a struct's fields or an interface's methods.
    pub fn length(self) -> u64 {
        u64_at(self.data, (COMMON + 2 * WORD) as usize)
    }

    /// Where the list starts that follows so many words of its kind's own.
    fn list_start(self, words: u32) -> u32 {
        COMMON + words * WORD + if self.has(HAS_UNCOMMON) { UNCOMMON } else { 0 }
    }

    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        (0..self.length() as u32).map(move |index| {
            let at = self.list_start(4) + index * FIELD;
            Field {
                name: self.symbols.name_data(self.stored.target_at(at)),
                ty: self.stored.target_at(at + WORD),
                offset: u64_at(self.data, (at + 2 * WORD) as usize),
            }
        })
    }

    /// The number of a function's parameters, whether the last is variadic, and their types and then its results'.
    pub fn signature(self) -> (usize, bool, impl Iterator<Item = Option<SymId>>) {
        let counts = u32_at(self.data, COMMON as usize).to_le_bytes();
        let (params, results) = (u16_at(&counts, 0), u16_at(&counts, 2));
        let all = 0..u32::from(params) + u32::from(results & !VARIADIC);
        let types = all.map(move |index| self.stored.target_at(self.list_start(1) + index * WORD));
        (params.into(), results & VARIADIC != 0, types)
    }
}

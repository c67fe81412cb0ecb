//! Debugging information, in the pieces from which the linker builds DWARF.
//!
//! The linker writes the units, the types and the table of abbreviations. So each entry here has the number, and the
//! attributes in the order, that its table gives. A type is referred to by the name of the symbol that it will make.

mod entries;
mod lines;
mod locations;

use ingot_base::word_size;
use ingot_ssa::Sym;

pub(super) use entries::{Pieces, abstract_function, constants, function, global};
pub(super) use lines::line_program;

/// What the toolchain's linker writes, which its header line tells.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dialect {
    /// Otherwise version 4.
    pub is_version_5: bool,
    /// Apple's tools need the line of a call in four bytes.
    pub is_darwin: bool,
}

impl Dialect {
    pub fn of_header(header: &str) -> Dialect {
        let has = |wanted| header.split([' ', ',', ':']).any(|word| word == wanted);
        Dialect { is_version_5: has("dwarf5"), is_darwin: has("darwin") }
    }
}

/// The contents of one symbol.
#[derive(Debug, Default)]
pub(super) struct Piece {
    pub bytes: Vec<u8>,
    /// With the offset of each field.
    pub links: Vec<(u32, Link)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Link {
    /// Eight bytes: an address within this symbol.
    Address(Sym, u32),
    /// The same, counted from the start of the unit's code.
    UnitOffset(Sym, u32),
    /// Three bytes: the place of a function's address in the unit's table of them.
    AddressIndex(Sym),
    /// This and the rest are four-byte offsets in sections. Here, of the type that has this descriptor.
    Type(Sym),
    /// Of what all the inlined copies of a function share, by the index of one among the function's calls.
    Origin(u32),
    /// Of this place in the function's lists of ranges.
    Ranges(u32),
    /// Of this place in its lists of locations.
    Locations(u32),
    /// No bytes: the linker is to describe the type that has this descriptor, though no entry refers to it.
    Wanted(Sym),
}

impl Link {
    #[inline]
    pub fn size(self) -> u8 {
        match self {
            Link::Address(..) | Link::UnitOffset(..) => word_size() as u8,
            Link::AddressIndex(_) => 3,
            Link::Wanted(_) => 0,
            Link::Type(_) | Link::Origin(_) | Link::Ranges(_) | Link::Locations(_) => 4,
        }
    }
}

impl Piece {
    fn with_capacity(bytes: usize, links: usize) -> Piece {
        Piece { bytes: Vec::with_capacity(bytes), links: Vec::with_capacity(links) }
    }

    /// The pieces of a whole package are in memory at once.
    fn trimmed(self) -> Piece {
        Piece { bytes: self.bytes.to_vec(), links: self.links.to_vec() }
    }

    #[inline]
    fn put(&mut self, bytes: &[u8]) -> &mut Piece {
        self.bytes.extend_from_slice(bytes);
        self
    }

    fn text(&mut self, text: &str) -> &mut Piece {
        self.put(text.as_bytes()).put(&[0])
    }

    fn symbol(&mut self, sym: Sym) -> &mut Piece {
        sym.spell("", |part| self.bytes.extend_from_slice(part.as_bytes()));
        self.put(&[0])
    }

    fn word(&mut self, value: u32) -> &mut Piece {
        self.put(&value.to_le_bytes())
    }

    fn unsigned(&mut self, value: u32) -> &mut Piece {
        self.long(value.into())
    }

    #[inline]
    /// The two zero addresses that end a list before version 5.
    fn end_list(&mut self) -> &mut Piece {
        self.put(&[0; 16][..2 * word_size() as usize])
    }

    /// An operation on an address, after the length of both.
    fn on_address(&mut self, operation: u8, sym: Sym) -> &mut Piece {
        self.put(&[1 + word_size() as u8, operation]).link(Link::Address(sym, 0))
    }

    fn long(&mut self, mut value: u64) -> &mut Piece {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.put(&[value as u8])
    }

    fn signed(&mut self, mut value: i64) -> &mut Piece {
        while !(-0x40..0x40).contains(&value) {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.put(&[value as u8 & 0x7f])
    }

    #[inline]
    fn link(&mut self, link: Link) -> &mut Piece {
        self.links.push((self.bytes.len() as u32, link));
        self.put(&[0; 8][..link.size().into()])
    }
}

#[cfg(test)]
mod tests {
    use super::{Dialect, Piece};

    #[test]
    fn a_signed_number_ends_with_its_sign() {
        let bytes = |value| Piece::default().signed(value).bytes.clone();
        assert_eq!([63, 64, -64, -65].map(bytes), [&[0x3f][..], &[0xc0, 0], &[0x40], &[0xbf, 0x7f]]);
    }

    #[test]
    fn the_header_tells_the_version() {
        assert!(Dialect::of_header("go object linux amd64 go1.26.3 X:regabiargs,dwarf5,greenteagc").is_version_5);
        assert!(!Dialect::of_header("go object darwin arm64 go1.26.3 X:regabiargs,greenteagc").is_version_5);
    }
}

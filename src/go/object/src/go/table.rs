//! The binary part of an object: tables of fixed-size records.

use std::fmt::Display;
use std::io::Write;

use ingot_base::Name;
use ingot_release::object::{AuxKind, Kind, MAGIC};
use rustc_hash::FxHashMap;

use super::metadata::put_u32s;

const BLOCKS: usize = 19;
const HEADER_SIZE: usize = MAGIC.len() + 8 + 4 + 4 * BLOCKS;

/// A list of definitions, with the number that stands for it in a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Space {
    /// Those that only this package defines, named or not.
    Own = 0x7fff_fffb,
    /// Those that are merged by their contents.
    Hashed = 0x7fff_fffd,
    /// Those that are merged by name. The references to other objects continue its numbering.
    Named = 0x7fff_ffff,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SymRef(pub Space, pub u32);

#[derive(Clone, Copy, Debug)]
pub(super) enum Linkage {
    Abi0 = 0,
    AbiInternal = 1,
    /// Unknown outside this object, whatever its name.
    FileLocal = 0xffff,
}

/// A gap in a list of one kind has no symbol.
pub(super) type Aux = (AuxKind, Option<SymRef>);

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub name: StringRef,
    pub linkage: Linkage,
    pub kind: Kind,
    /// As the object has them.
    pub flags: u16,
    pub size: u32,
    pub align: u32,
}

impl Header {
    pub fn unnamed(kind: Kind, size: usize) -> Header {
        Header { name: StringRef::default(), linkage: Linkage::Abi0, kind, flags: 0, size: size as u32, align: 0 }
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.name.write(out);
        out.extend_from_slice(&(self.linkage as u16).to_le_bytes());
        out.push(self.kind as u8);
        out.extend_from_slice(&self.flags.to_le_bytes());
        put_u32s(out, &[self.size, self.align]);
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RawReloc {
    pub offset: u32,
    pub size: u8,
    pub kind: u16,
    pub addend: i64,
    pub target: Option<SymRef>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct StringRef {
    length: u32,
    offset: u32,
}

impl StringRef {
    fn write(self, out: &mut Vec<u8>) {
        put_u32s(out, &[self.length, self.offset]);
    }
}

pub(super) fn write_ref(out: &mut Vec<u8>, target: Option<SymRef>) {
    put_u32s(out, &target.map_or([0, 0], |SymRef(space, index)| [space as u32, index]));
}

/// Records of several symbols, end to end.
#[derive(Default)]
struct Runs {
    bytes: Vec<u8>,
    /// In records, for each symbol.
    starts: Vec<u32>,
    total: u32,
}

impl Runs {
    fn start(&mut self, records: usize) {
        self.starts.push(self.total);
        self.total += records as u32;
    }
}

#[derive(Default)]
struct Definitions {
    headers: Vec<u8>,
    relocs: Runs,
    auxes: Runs,
    data: Runs,
}

#[derive(Default)]
pub(super) struct Tables {
    strings: Vec<u8>,
    known_strings: FxHashMap<Name, StringRef>,
    imports: Vec<u8>,
    files: Vec<u8>,
    own: Definitions,
    hashed: Definitions,
    named: Definitions,
    hashes: Vec<u8>,
    references: Vec<u8>,
}

impl Tables {
    pub fn string(&mut self, name: Name) -> StringRef {
        if let Some(&known) = self.known_strings.get(&name) {
            return known;
        }
        let string = self.unique_string(name);
        self.known_strings.insert(name, string);
        string
    }

    /// Adds a string that is not likely to be needed again.
    pub fn unique_string(&mut self, text: impl Display) -> StringRef {
        let start = self.strings.len();
        write!(self.strings, "{text}").expect("a vector takes any text");
        StringRef { length: (self.strings.len() - start) as u32, offset: (HEADER_SIZE + start) as u32 }
    }

    /// Its fingerprint is zero, as this object's is, which the linker does not compare.
    pub fn add_import(&mut self, path: Name) {
        self.string(path).write(&mut self.imports);
        self.imports.extend_from_slice(&[0; 8]);
    }

    pub fn add_file(&mut self, path: Name) {
        self.string(path).write(&mut self.files);
    }

    pub fn add_reference(&mut self, header: Header) {
        header.write(&mut self.references);
    }

    /// Goes with each definition in [`Space::Hashed`].
    pub fn add_hash(&mut self, hash: &[u8; 16]) {
        self.hashes.extend_from_slice(hash);
    }

    pub fn define(&mut self, space: Space, header: Header, data: &[u8], relocs: &[RawReloc], auxes: &[Aux]) -> SymRef {
        let list = match space {
            Space::Own => &mut self.own,
            Space::Hashed => &mut self.hashed,
            Space::Named => &mut self.named,
        };
        header.write(&mut list.headers);
        list.data.start(data.len());
        list.data.bytes.extend_from_slice(data);
        list.relocs.start(relocs.len());
        for reloc in relocs {
            let out = &mut list.relocs.bytes;
            out.extend_from_slice(&reloc.offset.to_le_bytes());
            out.push(reloc.size);
            out.extend_from_slice(&reloc.kind.to_le_bytes());
            out.extend_from_slice(&reloc.addend.to_le_bytes());
            write_ref(out, reloc.target);
        }
        list.auxes.start(auxes.len());
        for &(kind, target) in auxes {
            list.auxes.bytes.push(kind as u8);
            write_ref(&mut list.auxes.bytes, target);
        }
        SymRef(space, list.data.starts.len() as u32 - 1)
    }

    pub fn write(&self, flags: u32, out: &mut Vec<u8>) {
        let lists = [&self.own, &self.hashed, &self.named];
        let runs = [lists.map(|list| &list.relocs), lists.map(|list| &list.auxes), lists.map(|list| &list.data)];
        let indices = runs.map(index);
        let contents = runs.map(|runs| runs.map(|runs| &runs.bytes[..]));
        // The list of packages referred to by number holds only the entry that means none.
        let no_package = [0; 8];
        let blocks: [&[&[u8]]; BLOCKS] = [
            &[&self.imports],
            &[&no_package],
            &[&self.files],
            &[&self.own.headers],
            &[],
            &[&self.hashed.headers],
            &[&self.named.headers],
            &[&self.references],
            &[],
            &[],
            &[&self.hashes],
            &[&indices[0]],
            &[&indices[1]],
            &[&indices[2]],
            &contents[0],
            &contents[1],
            &contents[2],
            &[],
            &[],
        ];
        out.extend_from_slice(MAGIC);
        put_u32s(out, &[0, 0, flags]);
        let mut offset = HEADER_SIZE + self.strings.len();
        for block in blocks {
            put_u32s(out, &[offset as u32]);
            offset += block.iter().map(|part| part.len()).sum::<usize>();
        }
        out.reserve(offset);
        out.extend_from_slice(&self.strings);
        blocks.into_iter().flatten().for_each(|part| out.extend_from_slice(part));
    }
}

/// Where each symbol's records start, over all three lists, and where the last ends.
fn index(lists: [&Runs; 3]) -> Vec<u8> {
    let (mut bytes, mut base) = (Vec::new(), 0);
    for list in lists {
        bytes.extend(list.starts.iter().flat_map(|start| (base + start).to_le_bytes()));
        base += list.total;
    }
    put_u32s(&mut bytes, &[base]);
    bytes
}

//! The binary part of an object: tables of fixed-size records.

use std::fmt::Display;
use std::io::Write;

use ingot_base::Name;
use ingot_release::object::{AuxKind, Kind, MAGIC};
use ingot_ssa::Sym;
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

    fn encode(&self) -> [u8; 21] {
        let (linkage, flags) = ((self.linkage as u16).to_le_bytes(), self.flags.to_le_bytes());
        record(&[&self.name.encode(), &linkage, &[self.kind as u8], &flags, &pair(self.size, self.align)])
    }
}

#[inline(always)]
fn record<const SIZE: usize>(fields: &[&[u8]]) -> [u8; SIZE] {
    let (mut bytes, mut end) = ([0; SIZE], 0);
    for field in fields {
        bytes[end..][..field.len()].copy_from_slice(field);
        end += field.len();
    }
    bytes
}

fn pair(first: u32, second: u32) -> [u8; 8] {
    (u64::from(first) | u64::from(second) << 32).to_le_bytes()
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
    fn encode(self) -> [u8; 8] {
        pair(self.length, self.offset)
    }
}

pub(super) fn encode_ref(target: Option<SymRef>) -> [u8; 8] {
    target.map_or([0; 8], |SymRef(space, index)| pair(space as u32, index))
}

/// Bytes that are kept in pieces. An object may have tens of megabytes, and one vector would touch three times that
/// much fresh memory as it grew.
#[derive(Default)]
struct Rope {
    full: Vec<Vec<u8>>,
    last: Vec<u8>,
}

impl Rope {
    const PIECE_SIZE: usize = 1 << 15;

    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        if self.last.len() + bytes.len() > Rope::PIECE_SIZE {
            self.full.push(std::mem::replace(&mut self.last, Vec::with_capacity(bytes.len().max(Rope::PIECE_SIZE))));
        }
        self.last.extend_from_slice(bytes);
    }

    fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.full.iter().chain([&self.last]).map(Vec::as_slice)
    }
}

/// Records of several symbols, end to end.
#[derive(Default)]
struct Runs {
    bytes: Rope,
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
    headers: Rope,
    relocs: Runs,
    auxes: Runs,
    data: Runs,
}

impl Definitions {
    /// Gives its place in the list.
    fn add(&mut self, header: Header, data: &[u8], relocs: &[RawReloc], auxes: &[Aux]) -> u32 {
        self.headers.put(&header.encode());
        self.data.start(data.len());
        self.data.bytes.put(data);
        self.relocs.start(relocs.len());
        for &RawReloc { offset, size, kind, addend, target } in relocs {
            let (offset, kind, addend) = (offset.to_le_bytes(), kind.to_le_bytes(), addend.to_le_bytes());
            self.relocs.bytes.put(&record::<23>(&[&offset, &[size], &kind, &addend, &encode_ref(target)]));
        }
        self.auxes.start(auxes.len());
        for &(kind, target) in auxes {
            self.auxes.bytes.put(&record::<9>(&[&[kind as u8], &encode_ref(target)]));
        }
        self.data.starts.len() as u32 - 1
    }
}

#[derive(Default)]
pub(super) struct Tables {
    /// How many symbols with names [`Space::Own`] will have. Those that only numbers refer to follow them.
    pub own_with_names: u32,
    strings: Vec<u8>,
    known_strings: FxHashMap<Name, StringRef>,
    imports: Vec<u8>,
    files: Vec<u8>,
    own: Definitions,
    unnamed: Definitions,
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
        self.string_from(start)
    }

    /// Likewise for a symbol's name, with `extra` at the end of its arguments.
    pub fn spelling(&mut self, sym: Sym, extra: &str) -> StringRef {
        let start = self.strings.len();
        sym.spell(extra, |part| self.strings.extend_from_slice(part.as_bytes()));
        self.string_from(start)
    }

    fn string_from(&self, start: usize) -> StringRef {
        StringRef { length: (self.strings.len() - start) as u32, offset: (HEADER_SIZE + start) as u32 }
    }

    /// Its fingerprint is zero, as this object's is, which the linker does not compare.
    pub fn add_import(&mut self, path: Name) {
        let path = self.string(path);
        self.imports.extend([path.encode(), [0; 8]].as_flattened());
    }

    pub fn add_file(&mut self, path: Name) {
        let path = self.string(path);
        self.files.extend(path.encode());
    }

    pub fn add_reference(&mut self, header: Header) {
        self.references.extend(header.encode());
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
        SymRef(space, list.add(header, data, relocs, auxes))
    }

    pub fn define_unnamed(&mut self, header: Header, data: &[u8], relocs: &[RawReloc], auxes: &[Aux]) -> SymRef {
        SymRef(Space::Own, self.own_with_names + self.unnamed.add(header, data, relocs, auxes))
    }

    pub fn write(&self, flags: u32, out: &mut Vec<u8>) {
        let lists = [&self.own, &self.unnamed, &self.hashed, &self.named];
        let runs = [lists.map(|list| &list.relocs), lists.map(|list| &list.auxes), lists.map(|list| &list.data)];
        let indices = runs.map(index);
        let contents = runs.map(|runs| Vec::from_iter(runs.into_iter().flat_map(|runs| runs.bytes.pieces())));
        let [own, unnamed, hashed, named] = lists.map(|list| Vec::from_iter(list.headers.pieces()));
        // The list of packages referred to by number holds only the entry that means none.
        let no_package = [0; 8];
        let blocks: [&[&[u8]]; BLOCKS] = [
            &[&self.imports],
            &[&no_package],
            &[&self.files],
            &[own, unnamed].concat(),
            &[],
            &hashed,
            &named,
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

/// Where each symbol's records start, over all the lists, and where the last ends.
fn index(lists: [&Runs; 4]) -> Vec<u8> {
    let (mut bytes, mut base) =
        (Vec::with_capacity(4 * lists.iter().map(|list| list.starts.len() + 1).sum::<usize>()), 0);
    for list in lists {
        bytes.extend(list.starts.iter().flat_map(|start| (base + start).to_le_bytes()));
        base += list.total;
    }
    put_u32s(&mut bytes, &[base]);
    bytes
}

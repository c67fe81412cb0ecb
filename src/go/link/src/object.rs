//! Reads an object of Go's format where it lies.

use std::ops::Range;

use ingot_release::object::{AuxKind, FROM_ASSEMBLY, Kind, MAGIC, reloc};

use crate::bytes::{u16_at, u32_at, u64_at};
use crate::key::{Abi, Key};
use crate::symbols::{Reloc, SymId};

const BLOCKS: usize = 19;
const END_OF_TEXT: &[u8] = b"\n!\n";
const FILE_LOCAL: u16 = 0xffff;

/// The lists into which a reference can point.
const OWN: u32 = 0x7fff_fffb;
const HASHED: u32 = 0x7fff_fffd;
const SHORT_HASHED: u32 = 0x7fff_fffe;
const NAMED: u32 = 0x7fff_ffff;

pub type RelocRecord = [u8; 23];
pub type AuxRecord = [u8; 9];

/// With the bit that makes it weak.
pub fn reloc_kind(record: &RelocRecord) -> u16 {
    u16_at(record, 5)
}

/// The position of a package in the linker's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageIndex(pub usize);

/// Its symbols are counted through all its lists: its own, the hashed, the named, and the references.
pub struct Object<'a> {
    pub package: PackageIndex,
    /// Its place among its package's objects.
    pub member: u32,
    /// The lines before the binary part.
    pub text: &'a [u8],
    /// Symbol `i` of this object is the program's `first + i`.
    pub first: u32,
    /// What the named symbols and the references stand for, once names are resolved.
    pub named: Vec<SymId>,
    /// The same for the first of its own symbols, in an object that only brings code for another.
    pub own: Vec<SymId>,
    bytes: &'a [u8],
    flags: u32,
    files: &'a [[u8; 8]],
    headers: &'a [[u8; 21]],
    nameable_count: u32,
    short_hashed_start: u32,
    hashed_start: u32,
    named_start: u32,
    references_start: u32,
    hashes: &'a [[u8; 16]],
    reloc_starts: &'a [[u8; 4]],
    aux_starts: &'a [[u8; 4]],
    data_starts: &'a [[u8; 4]],
    relocs: &'a [RelocRecord],
    auxes: &'a [AuxRecord],
    data: &'a [u8],
}

impl<'a> Object<'a> {
    pub fn parse(package: PackageIndex, member: u32, file: &'a [u8]) -> Option<Object<'a>> {
        let (text, bytes) = file.split_at(file.windows(END_OF_TEXT.len()).position(|it| it == END_OF_TEXT)?);
        let bytes = &bytes[END_OF_TEXT.len()..];
        // A fingerprint and the flags lie between the magic number and the blocks' offsets.
        let header = bytes.strip_prefix(MAGIC)?.get(8..12 + 4 * BLOCKS)?;
        let start = |block: usize| u32_at(header, 4 + 4 * block) as usize;
        let blocks = |blocks: Range<usize>| bytes.get(start(blocks.start)..start(blocks.end));
        let symbols_before = |block| Some(blocks(3..block)?.len() as u32 / 21);
        let mut object = Object {
            package,
            member,
            text,
            first: 0,
            named: Vec::new(),
            own: Vec::new(),
            bytes,
            flags: u32_at(header, 0),
            files: blocks(2..3)?.as_chunks().0,
            headers: blocks(3..8)?.as_chunks().0,
            nameable_count: 0,
            short_hashed_start: symbols_before(4)?,
            hashed_start: symbols_before(5)?,
            named_start: symbols_before(6)?,
            references_start: symbols_before(7)?,
            hashes: blocks(10..11)?.as_chunks().0,
            reloc_starts: blocks(11..12)?.as_chunks().0,
            aux_starts: blocks(12..13)?.as_chunks().0,
            data_starts: blocks(13..14)?.as_chunks().0,
            relocs: blocks(14..15)?.as_chunks().0,
            auxes: blocks(15..16)?.as_chunks().0,
            data: blocks(16..17)?,
        };
        // The compiler puts first those that others can name, which are few. The assembler's own have no names.
        let own = &object.headers[..object.short_hashed_start as usize];
        object.nameable_count = own.partition_point(|it| u32_at(it, 0) != 0 && u16_at(it, 8) != FILE_LOCAL) as u32;
        Some(object)
    }

    pub fn is_assembly(&self) -> bool {
        self.flags & FROM_ASSEMBLY != 0
    }

    pub fn symbol_count(&self) -> u32 {
        self.headers.len() as u32
    }

    /// Those of its own symbols that have names.
    pub fn own_range(&self) -> Range<u32> {
        0..self.nameable_count
    }

    pub fn hashed_range(&self) -> Range<u32> {
        self.short_hashed_start..self.named_start
    }

    pub fn named_range(&self) -> Range<u32> {
        self.named_start..self.references_start
    }

    pub fn reference_range(&self) -> Range<u32> {
        self.references_start..self.symbol_count()
    }

    pub fn symbol(&self, index: u32) -> Stored<'_> {
        Stored { object: self, index }
    }

    /// Those that are its own or merged by name, which all functions and variables are.
    pub fn definitions(&self) -> impl Iterator<Item = Stored<'_>> {
        self.own_range().chain(self.named_range()).map(|index| self.symbol(index))
    }

    pub fn deferred(&self) -> impl Iterator<Item = Stored<'_>> {
        self.definitions().filter(|definition| definition.is_deferred())
    }

    pub fn files(&self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        self.files.iter().map(|record| self.string(record))
    }

    fn string(&self, record: &[u8]) -> &'a [u8] {
        &self.bytes[u32_at(record, 4) as usize..][..u32_at(record, 0) as usize]
    }

    /// What the eight bytes of a reference lead to.
    #[inline]
    pub fn target(&self, reference: &[u8]) -> Option<SymId> {
        let index = u32_at(reference, 4);
        match u32_at(reference, 0) {
            NAMED => Some(self.named[index as usize]),
            OWN => Some(self.own.get(index as usize).copied().unwrap_or(SymId::new(self.first + index))),
            HASHED => Some(SymId::new(self.first + self.hashed_start + index)),
            SHORT_HASHED => Some(SymId::new(self.first + self.short_hashed_start + index)),
            0 => None,
            list => panic!("an object refers to a symbol by its number in list {list:#x}"),
        }
    }

    /// The target of a relocation that finds it by name.
    #[inline]
    pub fn named_target(&self, record: &RelocRecord) -> Option<SymId> {
        (u32_at(record, 15) == NAMED).then(|| self.named[u32_at(record, 19) as usize])
    }

    #[inline]
    pub fn reloc(&self, record: &RelocRecord) -> Reloc {
        let kind = reloc_kind(record);
        Reloc {
            offset: u32_at(record, 0),
            size: record[4],
            kind: kind & !reloc::WEAK,
            is_weak: kind & reloc::WEAK != 0,
            addend: u64_at(record, 7) as i64,
            target: self.target(&record[15..]),
        }
    }

    /// The symbol with this number, if it is one of this object's.
    #[inline]
    pub fn local(&self, id: SymId) -> Option<Stored<'_>> {
        let index = id.number().wrapping_sub(self.first);
        (index < self.symbol_count()).then(|| self.symbol(index))
    }
}

/// A symbol as one object has it.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub object: &'a Object<'a>,
    pub index: u32,
}

impl<'a> Stored<'a> {
    /// The number of this very copy.
    pub fn id(self) -> SymId {
        SymId::new(self.object.first + self.index)
    }

    /// The number that all copies of its name share.
    #[inline]
    pub fn resolved(self) -> SymId {
        match self.index.checked_sub(self.object.named_start) {
            Some(index) => self.object.named[index as usize],
            None => self.object.own.get(self.index as usize).copied().unwrap_or(self.id()),
        }
    }

    fn header(self) -> &'a [u8; 21] {
        &self.object.headers[self.index as usize]
    }

    pub fn name(self) -> &'a [u8] {
        self.object.string(self.header())
    }

    /// `None` if only its own object can name it.
    pub fn abi(self) -> Option<Abi> {
        match u16_at(self.header(), 8) {
            FILE_LOCAL => None,
            0 => Some(Abi::Stack),
            _ => Some(Abi::Registers),
        }
    }

    /// `None` if no other object can name it.
    pub fn name_key(self) -> Option<Key> {
        let abi = self.abi().filter(|_| u32_at(self.header(), 0) != 0)?;
        Some(Key::of_name(self.name(), abi))
    }

    /// The same for two symbols only if either can stand for the other. One that is not hashed has no relocations.
    pub fn content_key(self) -> Key {
        match self.object.hashes.get(self.index.wrapping_sub(self.object.hashed_start) as usize) {
            Some(hash) => Key::of_bytes(hash, u64::MAX),
            None => Key::of_bytes(self.data(), self.size().into()),
        }
    }

    pub fn is_hashed(self) -> bool {
        self.object.hashed_range().contains(&self.index)
    }

    pub fn kind(self) -> Kind {
        Kind::numbered(self.header()[10])
    }

    pub fn flags(self) -> u16 {
        u16_at(self.header(), 11)
    }

    pub fn size(self) -> u32 {
        u32_at(self.header(), 13)
    }

    /// 0 leaves it to the linker.
    pub fn align(self) -> u32 {
        u32_at(self.header(), 17)
    }

    /// A reference has nothing.
    fn part<T>(self, starts: &[[u8; 4]], all: &'a [T]) -> &'a [T] {
        match starts.get(self.index as usize..self.index as usize + 2) {
            Some(&[start, end]) => &all[u32::from_le_bytes(start) as usize..u32::from_le_bytes(end) as usize],
            _ => &[],
        }
    }

    /// Zeros follow, up to its size.
    #[inline]
    pub fn data(self) -> &'a [u8] {
        self.part(self.object.data_starts, self.object.data)
    }

    #[inline]
    pub fn reloc_records(self) -> &'a [RelocRecord] {
        self.part(self.object.reloc_starts, self.object.relocs)
    }

    pub fn relocs(self) -> impl Iterator<Item = Reloc> + 'a {
        self.reloc_records().iter().map(|record| self.object.reloc(record))
    }

    /// What the field at this offset of a data symbol refers to.
    pub fn target_at(self, offset: u32) -> Option<SymId> {
        let records = self.reloc_records();
        let found = records.binary_search_by_key(&offset, |record| u32_at(record, 0)).ok()?;
        self.object.target(&records[found][15..])
    }

    pub fn aux_records(self) -> &'a [AuxRecord] {
        self.part(self.object.aux_starts, self.object.auxes)
    }

    pub fn aux(self, kind: AuxKind) -> Option<SymId> {
        self.object.target(&self.aux_records().iter().find(|record| record[0] == kind as u8)?[1..])
    }

    /// Whether it is a function whose code is generated only when a program needs it.
    pub fn is_deferred(self) -> bool {
        self.kind().is_text() && self.size() == 0 && self.aux_records().is_empty()
    }
}

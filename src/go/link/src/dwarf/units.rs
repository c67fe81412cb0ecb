//! The unit of each object: its functions, variables and constants, with their lists, lines and frames.

use gimli::DW_LANG_Go;
use ingot_release::object::{AuxKind, Kind, reloc};
use rustc_hash::{FxHashMap, FxHashSet};

use super::abbreviations::Entry;
use super::types::Types;
use super::{ADDRESSES, Chunk, FRAMES, Fixup, INFO, LINES, LOCATIONS, Packer, Piece, RANGES, VERSION, frames, lines};
use crate::Settings;
use crate::bytes::{Put, WORD, set_u32};
use crate::functions::{Function, Part, Unit};
use crate::image::Image;
use crate::key::Key;
use crate::object::{RelocRecord, Stored, reloc_kind};
use crate::program::Context;
use crate::symbols::{Reloc, SymId, Symbols};

/// The bytes before a unit's first entry, and before its first address.
const UNIT_HEADER: u32 = 12;
const ADDRESSES_HEADER: u32 = 8;
/// The fields of a unit's own entry that tell of its code.
const CODE_FIELDS: u32 = 20;

/// A place in each of the sections to which entries refer, or a size in each.
#[derive(Clone, Copy, Default)]
pub(super) struct Offsets {
    pub ranges: u32,
    pub locations: u32,
    pub lines: u32,
    pub addresses: u32,
}

impl Offsets {
    /// Gives the places as they were.
    pub fn advance(&mut self, sizes: &Offsets) -> Offsets {
        let before = *self;
        self.ranges += sizes.ranges;
        self.locations += sizes.locations;
        self.lines += sizes.lines;
        self.addresses += sizes.addresses;
        before
    }
}

pub(super) struct UnitPlan<'p> {
    unit: &'p Unit<'p>,
    /// The attributes that every unit has.
    identity: Vec<u8>,
    line_header: Vec<u8>,
    /// The entries of variables and of constants.
    declarations: Vec<Stored<'p>>,
    pub sizes: Offsets,
}

/// Debuggers take the version of Go from it, and the flags of the compiler.
pub(super) fn producer(symbols: &Symbols, path: &str, settings: &Settings) -> Vec<u8> {
    let flags = symbols.find_data(format!("go:cuinfo.producer.{path}")).map_or(&[][..], |id| symbols.get(id).data());
    [b"Go cmd/compile ", settings.go_version.as_bytes(), b"; ", flags].concat()
}

pub(super) fn identity(path: &str, producer: &[u8], name: &[u8]) -> Vec<u8> {
    let mut identity = Vec::new();
    identity.text(path).u8(DW_LANG_Go.0 as u8).text(".").text(producer).text(name);
    identity
}

/// What a reference of four bytes in an entry leads to.
enum Referent<'p> {
    Ranges,
    Locations,
    /// The entry that the inlined copies of a function share.
    Origin(Stored<'p>),
    Type(SymId),
}

fn referent<'p>(piece: Stored<'p>, target: SymId) -> Referent<'p> {
    // The lists and the origins are in the same object, and come before all that has a name.
    let local = piece.object.local(target).filter(|it| it.index < piece.object.named_range().start);
    match local.map(|local| (local.kind(), local)) {
        Some((Kind::DwarfRanges, _)) => Referent::Ranges,
        Some((Kind::DwarfLocations, _)) => Referent::Locations,
        Some((Kind::DwarfAbstractFunction, origin)) => Referent::Origin(origin),
        _ => Referent::Type(target),
    }
}

impl<'p> UnitPlan<'p> {
    /// `None` if there is nothing to describe.
    pub fn new(context: Context, unit: &'p Unit<'p>, path: &str) -> Option<UnitPlan<'p>> {
        let (Context { symbols, live, settings }, object, mut declarations) = (context, unit.object, Vec::new());
        let by_name = |prefix| symbols.stored(symbols.find_data(format!("go:{prefix}.{path}"))?);
        if unit.part == Part::Rest && !object.is_assembly() {
            let variables = object.definitions().filter(|it| live.has(it.id()) && !it.kind().is_text());
            declarations.extend(variables.filter_map(|variable| object.local(variable.aux(AuxKind::DwarfInfo)?)));
            let constants = by_name("constinfo").and_then(|constants| object.local(constants.id()));
            declarations.extend(constants.filter(|constants| constants.size() > 0));
        }
        if unit.functions.is_empty() && declarations.is_empty() {
            return None;
        }

        let (mut sizes, mut line_header) = (Offsets::default(), Vec::new());
        if !unit.functions.is_empty() {
            let total = |kind| unit.functions.iter().filter_map(|it| it.aux(kind)).map(Stored::size).sum::<u32>();
            let program_size = total(AuxKind::DwarfLines);
            line_header = lines::header(object, program_size, settings);
            sizes = Offsets {
                ranges: total(AuxKind::DwarfRanges),
                locations: total(AuxKind::DwarfLocations),
                lines: line_header.len() as u32 + program_size,
                addresses: ADDRESSES_HEADER + unit.functions.len() as u32 * WORD,
            };
        }
        let name = by_name("cuinfo.packagename").map_or(&[][..], Stored::data);
        let identity = identity(path, &producer(symbols, path, settings), name);
        Some(UnitPlan { unit, identity, line_header, declarations, sizes })
    }

    /// Which unit it is, and which variables it describes.
    pub fn put_declarations(&self, facts: &mut Vec<u8>) {
        facts.put(&self.unit.key.to_bytes()).u32(self.declarations.len() as u32);
        facts.extend(self.declarations.iter().flat_map(|declaration| declaration.index.to_le_bytes()));
    }

    /// The descriptors of the types that it names, in order.
    pub fn types(&self) -> Vec<SymId> {
        let (mut types, mut seen) = (Vec::new(), FxHashSet::default());
        let entries = self.unit.functions.iter().filter_map(|function| function.aux(AuxKind::DwarfInfo));
        for piece in entries.chain(self.declarations.iter().copied()) {
            let names_type = |record: &&RelocRecord| matches!(reloc_kind(record), reloc::DWARFSECREF | reloc::USETYPE);
            let named = piece.reloc_records().iter().filter(names_type).filter_map(|it| piece.object.named_target(it));
            types.extend(named.filter(|&descriptor| seen.insert(descriptor)));
        }
        types
    }

    /// In the order of each section.
    pub fn pieces<'c>(
        &self,
        image: &Image,
        types: &Types,
        types_key: Key,
        at: &Offsets,
        packer: Packer<'_, 'c>,
    ) -> Vec<Piece<'c>> {
        let functions = &self.unit.functions;
        let code_fields = if functions.is_empty() { 0 } else { CODE_FIELDS };
        let first_entry = UNIT_HEADER + 1 + self.identity.len() as u32 + code_fields;
        let writer = || Writer { image, types, at: *at, index: 0, first_entry, origins: FxHashMap::default() };
        let of_functions = |capacity: u32, write: &dyn Fn(&mut Writer, &mut Chunk, &Function)| {
            let (mut writer, mut chunk) = (writer(), Chunk::new(image, capacity as usize));
            for function in functions {
                write(&mut writer, &mut chunk, function);
                writer.index += 1;
            }
            chunk
        };
        let copies = |kind, size| {
            of_functions(size, &|writer, chunk, it| it.aux(kind).into_iter().for_each(|it| writer.copy(chunk, it)))
        };

        // The unit's own entry and its variables hold addresses. Those of its functions do not, so they are kept apart.
        let code = self.unit.key.to_bytes();
        let mut references = [code, types_key.to_bytes()].concat();
        references.u32(first_entry).u32(at.ranges).u32(at.locations);
        let entries =
            packer.recipe(INFO, &references, || of_functions(0, &|writer, chunk, it| writer.function(chunk, it)));
        let (writer, mut declarations) = (writer(), Chunk::new(image, 0));
        self.declarations.iter().for_each(|&piece| writer.copy(&mut declarations, piece));
        declarations.u8(0);
        let length = first_entry - 4 + entries.packed.size + declarations.bytes.len() as u32;
        let mut pieces = vec![packer.chunk(INFO, self.header(image, at, length)), entries];
        pieces.push(packer.chunk(INFO, declarations));
        let Some(first) = functions.first() else { return pieces };

        let placed = [&code[..], &image.code_address(first).to_le_bytes()].concat();
        let mut addresses = Chunk::new(image, self.sizes.addresses as usize);
        addresses.u32(self.sizes.addresses - 4).u16(VERSION).put(&[WORD as u8, 0]);
        functions.iter().for_each(|function| _ = addresses.field(Fixup::Address(image.code_address(function))));
        pieces.extend([
            packer.recipe(RANGES, &code, || copies(AuxKind::DwarfRanges, self.sizes.ranges)),
            packer.recipe(LOCATIONS, &code, || copies(AuxKind::DwarfLocations, self.sizes.locations)),
            packer.chunk(LINES, Chunk { bytes: self.line_header.clone(), fixups: None }),
            packer.recipe(LINES, &placed, || copies(AuxKind::DwarfLines, self.sizes.lines)),
            packer.recipe(FRAMES, &placed, || of_functions(0, &|_, chunk, it| frames::entry(chunk, image, it))),
            packer.chunk(ADDRESSES, addresses),
        ]);
        pieces
    }

    fn header(&self, image: &Image, at: &Offsets, length: u32) -> Chunk {
        let (functions, mut header) = (&self.unit.functions, Chunk::new(image, 0));
        header.unit_header(length);
        if let Some((first, last)) = functions.first().zip(functions.last()) {
            header.u8(Entry::Unit as u8).put(&self.identity).field(Fixup::Offset(LINES, at.lines));
            header.field(Fixup::Offset(ADDRESSES, at.addresses + ADDRESSES_HEADER));
            header.field(Fixup::Address(image.code_address(first))).u32(last.offset + last.size - first.offset);
        } else {
            header.u8(Entry::UnitWithoutCode as u8).put(&self.identity);
        }
        header
    }
}

struct Writer<'w> {
    image: &'w Image<'w>,
    types: &'w Types<'w>,
    /// Where the current function's lists start, and its place in the unit's table of addresses.
    at: Offsets,
    index: u32,
    /// The offset in the unit of the first function's entry.
    first_entry: u32,
    origins: FxHashMap<Key, u32>,
}

impl Writer<'_> {
    /// The origins that it is the first to use come before it.
    fn function(&mut self, chunk: &mut Chunk, function: &Function) {
        if let Some(piece) = function.aux(AuxKind::DwarfInfo) {
            for target in piece.relocs().filter_map(|reloc| reloc.target) {
                if let Some(origin) = piece.object.local(target).filter(|it| it.is_hashed()) {
                    self.origins.entry(origin.content_key()).or_insert_with(|| {
                        chunk.put(origin.data());
                        self.first_entry + (chunk.bytes.len() - origin.data().len()) as u32
                    });
                }
            }
            self.copy(chunk, piece);
        }
        let size = |kind| function.aux(kind).map_or(0, Stored::size);
        self.at.ranges += size(AuxKind::DwarfRanges);
        self.at.locations += size(AuxKind::DwarfLocations);
    }

    fn copy(&self, chunk: &mut Chunk, piece: Stored) {
        let start = chunk.bytes.len();
        chunk.put(piece.data());
        for Reloc { offset, size, kind, addend, target, .. } in piece.relocs() {
            let (at, Some(target)) = (start + offset as usize, target) else { continue };
            match kind {
                reloc::USETYPE => {}
                reloc::DWARFSECREF => match referent(piece, target) {
                    Referent::Ranges => chunk.set(at, Fixup::Offset(RANGES, self.at.ranges + addend as u32)),
                    Referent::Locations => chunk.set(at, Fixup::Offset(LOCATIONS, self.at.locations + addend as u32)),
                    Referent::Origin(origin) => set_u32(&mut chunk.bytes, at, self.origins[&origin.content_key()]),
                    Referent::Type(descriptor) => chunk.set(at, Fixup::Offset(INFO, self.types.offset(descriptor))),
                },
                // A variable that C defines has no address here.
                reloc::ADDR => {
                    if let Some(address) = self.image.address(target) {
                        chunk.set(at, Fixup::Address(address.wrapping_add_signed(addend)));
                    }
                }
                // What remains is the index of the function's address, as a number that is padded to its field.
                _ => {
                    for (position, byte) in chunk.bytes[at..at + usize::from(size)].iter_mut().enumerate() {
                        let more = if position + 1 < size.into() { 0x80 } else { 0 };
                        *byte = (self.index >> (7 * position)) as u8 & 0x7f | more;
                    }
                }
            }
        }
    }
}

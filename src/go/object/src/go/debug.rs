//! Makes symbols of the pieces of debugging information.

use ingot_release::object::{AuxKind, Kind, flag, reloc};
use ingot_ssa::{Abi, Inline, Sym, Symbol, SymbolKind};
use serde::{Deserialize, Serialize};

use super::dwarf::{self, Link, Piece, Pieces};
use super::object::{Unnamed, Writer};
use super::table::{Aux, Header, RawReloc, Space, SymRef};
use super::{Flags, Function, Preamble};

/// A constant of a declared integer type.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Enumerator {
    pub name: Sym,
    pub descriptor: Sym,
    pub value: i64,
}

/// What the linker looks up by name for a package's unit: its name, how it was compiled, and its constants.
pub(super) fn unit_symbols(object: &Preamble) -> [(Sym, Kind, Piece); 3] {
    let sym = |prefix| linker_symbol(format!("{prefix}.{}", object.path));
    let text = |text: &str| Piece { bytes: text.into(), links: Vec::new() };
    // Debuggers look for gc's flags here, and for the name of the calling convention.
    let producer = if object.is_optimised { "ingot regabi" } else { "ingot -N -l regabi" };
    [
        (sym("cuinfo.packagename"), Kind::DwarfUnit, text(&object.name)),
        (sym("cuinfo.producer"), Kind::DwarfUnit, text(producer)),
        (sym("constinfo"), Kind::DwarfConstants, dwarf::constants(&object.enumerators)),
    ]
}

fn linker_symbol(name: String) -> Sym {
    Symbol::new(SymbolKind::Generated, None, name, Abi::Stack).intern()
}

/// The symbols of the function that is being described.
#[derive(Clone, Copy, Default)]
struct Lists {
    ranges: Option<SymRef>,
    locations: Option<SymRef>,
}

impl Writer {
    pub(super) fn describe_function(
        &mut self,
        function: &Function,
        files: &[(u32, i32)],
        call_files: &[u32],
        auxes: &mut Vec<Aux>,
    ) {
        let file = self.file(function.pos.file);
        let Pieces { info, ranges, locations } = dwarf::function(function, file, call_files, self.dialect);
        let mut add =
            |kind, piece: Piece| (!piece.bytes.is_empty()).then(|| self.add_piece(kind, piece, Lists::default()));
        let lists = Lists { ranges: add(Kind::DwarfRanges, ranges), locations: add(Kind::DwarfLocations, locations) };
        auxes.push((AuxKind::DwarfInfo, Some(self.add_piece(Kind::DwarfFunction, info, lists))));
        auxes.extend(lists.locations.map(|locations| (AuxKind::DwarfLocations, Some(locations))));
        auxes.extend(lists.ranges.map(|ranges| (AuxKind::DwarfRanges, Some(ranges))));
        let lines = self.add_piece(Kind::DwarfLines, dwarf::line_program(function, files), Lists::default());
        auxes.push((AuxKind::DwarfLines, Some(lines)));
    }

    pub(super) fn describe_global(&mut self, sym: Sym, descriptor: Sym) -> Aux {
        (
            AuxKind::DwarfInfo,
            Some(self.add_piece(Kind::DwarfVariable, dwarf::global(sym, descriptor), Lists::default())),
        )
    }

    pub(super) fn define_piece(&mut self, sym: Sym, kind: Kind, Piece { bytes, links }: Piece) {
        let header = Header { size: bytes.len() as u32, ..self.header(sym, kind, Flags::DUPLICABLE) };
        let relocs = self.resolve_links(links, Lists::default());
        self.tables.define(Space::Named, header, &bytes, &relocs, &[]);
    }

    fn add_piece(&mut self, kind: Kind, Piece { bytes, links }: Piece, lists: Lists) -> SymRef {
        let relocs = self.resolve_links(links, lists);
        self.add_unnamed(Unnamed { header: Header::unnamed(kind, bytes.len()), bytes, relocs, func_info: None })
    }

    fn resolve_links(&mut self, links: Vec<(u32, Link)>, lists: Lists) -> Vec<RawReloc> {
        let reloc = |(offset, link): (u32, Link)| {
            let (kind, target, addend) = match link {
                Link::Address(sym, within) => (reloc::ADDR, Some(self.refer(sym)), within),
                Link::UnitOffset(sym, within) => (self.linker.unit_offset, Some(self.refer(sym)), within),
                Link::AddressIndex(sym) => (self.linker.address_index, Some(self.refer(sym)), 0),
                Link::Type(descriptor) => (reloc::DWARFSECREF, Some(self.type_entry(descriptor)), 0),
                Link::Origin(inline) => (reloc::DWARFSECREF, Some(self.origin(inline)), 0),
                Link::Wanted(descriptor) => (reloc::USETYPE, Some(self.refer(descriptor)), 0),
                Link::Ranges(within) => (reloc::DWARFSECREF, lists.ranges, within),
                Link::Locations(within) => (reloc::DWARFSECREF, lists.locations, within),
            };
            RawReloc { offset, size: link.size(), kind, addend: addend.into(), target }
        };
        links.into_iter().map(reloc).collect()
    }

    fn type_entry(&mut self, descriptor: Sym) -> SymRef {
        let name = || linker_symbol(format!("info.{}", descriptor.subject()));
        let entry = *self.type_entries.entry(descriptor).or_insert_with(name);
        self.refer(entry)
    }

    fn origin(&mut self, inline: Inline) -> SymRef {
        if let Some(&known) = self.origins.get(&(inline.callee, inline.start_line)) {
            return known;
        }
        let bytes = dwarf::abstract_function(inline).bytes;
        let header = Header {
            name: self.tables.unique_string(inline.callee),
            flags: flag::DUPLICABLE,
            ..Header::unnamed(Kind::DwarfAbstractFunction, bytes.len())
        };
        let mut hash = [0; 16];
        blake3::Hasher::new().update(b"origin").update(&bytes).finalize_xof().fill(&mut hash);
        self.tables.add_hash(&hash);
        let reference = self.tables.define(Space::Hashed, header, &bytes, &[], &[]);
        self.origins.insert((inline.callee, inline.start_line), reference);
        reference
    }
}

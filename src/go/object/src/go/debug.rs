//! Makes symbols of the pieces of debugging information.

use ingot_release::object::{AuxKind, Kind, flag, reloc};
use ingot_ssa::{Abi, Inline, Sym, Symbol, SymbolKind};
use serde::{Deserialize, Serialize};

use super::dwarf::{self, Link, Piece, Pieces};
use super::object::Writer;
use super::table::{Aux, Header, RawReloc, Space, SymRef};
use super::{Encoded, Flags, Preamble};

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

/// What the pieces of one function refer to.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    ranges: Option<SymRef>,
    locations: Option<SymRef>,
    inlines: &'a [Inline],
}

impl Writer {
    pub(super) fn describe_function(&mut self, function: &Encoded, auxes: &mut Vec<Aux>) {
        let Pieces { info, ranges, locations } = &function.pieces;
        let mut add =
            |kind, piece: &Piece| (!piece.bytes.is_empty()).then(|| self.add_piece(kind, piece, Context::default()));
        let (ranges, locations) = (add(Kind::DwarfRanges, ranges), add(Kind::DwarfLocations, locations));
        let context = Context { ranges, locations, inlines: &function.inlines };
        auxes.push((AuxKind::DwarfInfo, Some(self.add_piece(Kind::DwarfFunction, info, context))));
        auxes.extend(locations.map(|locations| (AuxKind::DwarfLocations, Some(locations))));
        auxes.extend(ranges.map(|ranges| (AuxKind::DwarfRanges, Some(ranges))));
        let lines = self.add_piece(Kind::DwarfLines, &function.line_program, Context::default());
        auxes.push((AuxKind::DwarfLines, Some(lines)));
    }

    pub(super) fn describe_global(&mut self, sym: Sym, descriptor: Sym) -> Aux {
        (
            AuxKind::DwarfInfo,
            Some(self.add_piece(Kind::DwarfVariable, &dwarf::global(sym, descriptor), Context::default())),
        )
    }

    pub(super) fn define_piece(&mut self, sym: Sym, kind: Kind, Piece { bytes, links }: Piece) {
        let header = Header { size: bytes.len() as u32, ..self.header(sym, kind, Flags::DUPLICABLE) };
        let relocs = self.resolve_links(&links, Context::default());
        self.tables.define(Space::Named, header, &bytes, &relocs, &[]);
    }

    fn add_piece(&mut self, kind: Kind, Piece { bytes, links }: &Piece, context: Context) -> SymRef {
        let relocs = self.resolve_links(links, context);
        self.tables.define_unnamed(Header::unnamed(kind, bytes.len()), bytes, &relocs, &[])
    }

    fn resolve_links(&mut self, links: &[(u32, Link)], context: Context) -> Vec<RawReloc> {
        let reloc = |&(offset, link): &(u32, Link)| {
            let (kind, target, addend) = match link {
                Link::Address(sym, within) => (reloc::ADDR, Some(self.refer(sym)), within),
                Link::UnitOffset(sym, within) => (self.linker.unit_offset, Some(self.refer(sym)), within),
                Link::AddressIndex(sym) => (self.linker.address_index, Some(self.refer(sym)), 0),
                Link::Type(descriptor) => (reloc::DWARFSECREF, Some(self.type_entry(descriptor)), 0),
                Link::Origin(call) => (reloc::DWARFSECREF, Some(self.origin(context.inlines[call as usize])), 0),
                Link::Wanted(descriptor) => (reloc::USETYPE, Some(self.refer(descriptor)), 0),
                Link::Ranges(within) => (reloc::DWARFSECREF, context.ranges, within),
                Link::Locations(within) => (reloc::DWARFSECREF, context.locations, within),
            };
            RawReloc { offset, size: link.size(), kind, addend: addend.into(), target }
        };
        links.iter().map(reloc).collect()
    }

    fn type_entry(&mut self, descriptor: Sym) -> SymRef {
        if let Some(&known) = self.type_entries.get(&descriptor) {
            return known;
        }
        let name = self.tables.unique_string(format_args!("go:info.{}", descriptor.subject()));
        let entry = self.add_reference(Header { name, ..Header::unnamed(Kind::Unknown, 0) });
        self.type_entries.insert(descriptor, entry);
        entry
    }

    fn origin(&mut self, inline: Inline) -> SymRef {
        if let Some(&known) = self.origins.get(&(inline.callee, inline.start_line)) {
            return known;
        }
        let bytes = dwarf::abstract_function(inline).bytes;
        let header = Header {
            name: self.tables.spelling(inline.callee, ""),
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

//! Makes symbols of the pieces of debugging information.

use ingot_base::Name;
use ingot_ssa::{Inline, Sym, Symbol};

use super::dwarf::{self, Link, Piece};
use super::object::{Unnamed, Writer};
use super::table::{Aux, AuxKind, Header, Kind, RawReloc, Space, SymRef};
use super::{Flags, Function};

const ADDRESS: u16 = 1;
const SECTION_OFFSET: u16 = 31;
const UNIT_OFFSET: u16 = 95;
const ADDRESS_INDEX: u16 = 102;

/// Gives the linker what it adds to the unit's entry: the package's name, and how it was compiled.
pub(super) fn unit_attributes(path: Name, name: Name, is_optimised: bool) -> [(Sym, Vec<u8>); 2] {
    // Debuggers look for gc's flags here, and for the name of the calling convention.
    let producer = if is_optimised { "ingot regabi" } else { "ingot -N -l regabi" };
    [("packagename", name.as_str()), ("producer", producer)]
        .map(|(attribute, text)| (Symbol::data(format!("go:cuinfo.{attribute}.{path}")), text.into()))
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
        let (info, ranges) = dwarf::function(function, file, call_files, self.dialect);
        let ranges = (!ranges.bytes.is_empty()).then(|| self.add_piece(Kind::DwarfRanges, ranges, None));
        auxes.push((AuxKind::DwarfInfo, Some(self.add_piece(Kind::DwarfFunction, info, ranges))));
        auxes.extend(ranges.map(|ranges| (AuxKind::DwarfRanges, Some(ranges))));
        let lines = self.add_piece(Kind::DwarfLines, dwarf::line_program(function, files), None);
        auxes.push((AuxKind::DwarfLines, Some(lines)));
    }

    pub(super) fn describe_global(&mut self, sym: Sym, descriptor: Sym) -> Aux {
        (AuxKind::DwarfInfo, Some(self.add_piece(Kind::DwarfVariable, dwarf::global(sym, descriptor), None)))
    }

    fn add_piece(&mut self, kind: Kind, Piece { bytes, links }: Piece, ranges: Option<SymRef>) -> SymRef {
        let reloc = |(offset, link): (u32, Link)| {
            let (kind, target, addend) = match link {
                Link::Address(sym, within) => (ADDRESS, Some(self.refer(sym)), within),
                Link::UnitOffset(sym, within) => (UNIT_OFFSET, Some(self.refer(sym)), within),
                Link::AddressIndex(sym) => (ADDRESS_INDEX, Some(self.refer(sym)), 0),
                Link::Type(descriptor) => (SECTION_OFFSET, Some(self.type_entry(descriptor)), 0),
                Link::Origin(inline) => (SECTION_OFFSET, Some(self.origin(inline)), 0),
                Link::Ranges(within) => (SECTION_OFFSET, ranges, within),
            };
            RawReloc { offset, size: link.size(), kind, addend: addend.into(), target }
        };
        let relocs = links.into_iter().map(reloc).collect();
        self.add_unnamed(Unnamed { header: Header::unnamed(kind, bytes.len()), bytes, relocs, func_info: None })
    }

    fn type_entry(&mut self, descriptor: Sym) -> SymRef {
        self.refer(Symbol::data(descriptor.name.replacen("type:", "go:info.", 1)))
    }

    fn origin(&mut self, inline: Inline) -> SymRef {
        if let Some(&known) = self.origins.get(&inline.callee) {
            return known;
        }
        let bytes = dwarf::abstract_function(inline).bytes;
        let header = Header {
            name: self.tables.string(inline.callee.name),
            flags: Flags::DUPLICABLE,
            ..Header::unnamed(Kind::DwarfAbstractFunction, bytes.len())
        };
        let mut hash = [0; 16];
        blake3::Hasher::new().update(b"origin").update(&bytes).finalize_xof().fill(&mut hash);
        self.tables.add_hash(&hash);
        let reference = self.tables.define(Space::Hashed, header, &bytes, &[], &[]);
        self.origins.insert(inline.callee, reference);
        reference
    }
}

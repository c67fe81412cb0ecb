//! DWARF for debuggers: the extent of each function, and the line of each instruction.

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter, Relocation,
    RelocationTarget, Sections,
};
use gimli::{Encoding, LineEncoding, LittleEndian, SectionId};
use object::write::StandardSegment;
use object::{RelocationKind, SectionKind};

use crate::file::{File, portable};
use crate::{Error, Format, Linkage};

const ENCODING: Encoding = Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };
/// Paths stay as they were given, so that an object does not depend on where it was made.
const DIRECTORY: &str = ".";

/// A section as gimli writes it. Every address in it is in the text section.
#[derive(Clone)]
pub(crate) struct Contents {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Contents {
    pub fn new() -> Contents {
        Contents { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Contents {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

pub(crate) fn in_text(offset: u64) -> Address {
    Address::Symbol { symbol: 0, addend: offset as i64 }
}

pub(crate) fn add_lines(file: &mut File) -> Result<(), Error> {
    let mut dwarf = DwarfUnit::new(ENCODING);
    dwarf.unit.line_program = line_program(file);
    let text = |text: &str| AttributeValue::String(text.into());
    let root = dwarf.unit.root();
    let unit = dwarf.unit.get_mut(root);
    unit.set(gimli::DW_AT_producer, text("ingot"));
    unit.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C));
    unit.set(gimli::DW_AT_name, text(&file.program.files[0]));
    unit.set(gimli::DW_AT_comp_dir, text(DIRECTORY));
    unit.set(gimli::DW_AT_low_pc, AttributeValue::Address(in_text(0)));
    unit.set(gimli::DW_AT_high_pc, AttributeValue::Udata(file.object.section(file.text).data().len() as u64));
    for (function, &start) in file.program.functions.iter().zip(&file.starts) {
        let symbol = &file.program[function.symbol];
        let id = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        let entry = dwarf.unit.get_mut(id);
        entry.set(gimli::DW_AT_name, text(&symbol.name));
        entry.set(gimli::DW_AT_external, AttributeValue::Flag(symbol.linkage == Linkage::Export));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(in_text(start)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(function.code.len() as u64));
    }
    let mut sections = Sections::new(Contents::new());
    dwarf.write(&mut sections)?;
    add_sections(file, &mut sections)
}

fn line_program(file: &File) -> LineProgram {
    let text = |text: &str| LineString::String(text.into());
    let files = &file.program.files;
    let mut lines = LineProgram::new(ENCODING, LineEncoding::default(), text(DIRECTORY), None, text(&files[0]), None);
    let ids: Vec<_> = files.iter().map(|name| lines.add_file(text(name), lines.default_directory(), None)).collect();
    for (function, &start) in file.program.functions.iter().zip(&file.starts) {
        lines.begin_sequence(Some(in_text(start)));
        for line in &function.lines {
            let row = lines.row();
            (row.address_offset, row.file, row.line) = (line.offset.into(), ids[line.file], line.line.into());
            lines.generate_row();
        }
        lines.end_sequence(function.code.len() as u64);
    }
    lines
}

fn add_sections(file: &mut File, sections: &mut Sections<Contents>) -> Result<(), Error> {
    let format = file.platform.format;
    let mut added: Vec<(SectionId, _, Vec<Relocation>)> = Vec::new();
    sections.for_each_mut(|id, contents| {
        if !contents.bytes.slice().is_empty() {
            let name = if format == Format::MachO { id.name().replace('.', "__") } else { id.name().into() };
            let segment = file.object.segment_name(StandardSegment::Debug).to_vec();
            let section = file.object.add_section(segment, name.into_bytes(), SectionKind::Debug);
            file.object.set_section_data(section, contents.bytes.take(), 1);
            added.push((id, section, std::mem::take(&mut contents.relocations)));
        }
        Ok::<(), Error>(())
    })?;
    for (_, section, relocations) in &added {
        for relocation in relocations {
            let (target, kind) = match relocation.target {
                RelocationTarget::Symbol(_) => (file.text, RelocationKind::Absolute),
                // Mach-O's linker leaves these sections in the object, and there is one unit: each offset stays 0.
                RelocationTarget::Section(_) if format == Format::MachO => continue,
                RelocationTarget::Section(id) => (
                    added.iter().find(|(known, ..)| *known == id).expect("an offset is in a written section").1,
                    if format == Format::Coff { RelocationKind::SectionOffset } else { RelocationKind::Absolute },
                ),
            };
            let field = (*section, relocation.offset as u64);
            file.refer(field, (target, relocation.addend as u64), portable(kind, relocation.size))?;
        }
    }
    Ok(())
}

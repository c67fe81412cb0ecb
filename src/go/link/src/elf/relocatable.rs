//! All of a program's Go as one object, which the system's linker joins with its C.
//!
//! Its sections are given addresses all the same, with gaps between them, so that an address tells its section.

use std::collections::BTreeMap;
use std::fs::File;

use object::elf::*;

use super::file::{ElfFile, GO_NOTE, Header, Output, RELA_BYTES, note};
use super::symbol_table::{self, Entry, Part};
use crate::Error;
use crate::bytes::{Put, WORD};
use crate::dwarf::{self, Fixup};
use crate::image::{Finisher, Image, Referent, Unfinished};
use crate::layout::{Access, Section};
use crate::program::Program;
use crate::symbols::Symbols;

const GAP: u64 = 0x100;

pub fn write(file: &File, symbols: &mut Symbols, mut sections: Vec<Section>, program: &Program) -> Result<(), Error> {
    let (settings, machine) = (program.settings, program.settings.machine);
    sections.extend(note(symbols, GO_NOTE, settings.build_id.as_bytes()));
    sections.sort_by_key(|section| section.access);
    let mut next = 0;
    for section in &mut sections {
        section.address = (next + GAP).next_multiple_of(section.align.into());
        next = section.end();
    }
    let image = &Image::new(symbols, &sections, program, Finisher::SystemLinker)?;
    let header = |section: &Section| {
        // A linker protects what is written only at load time if it knows the name.
        let is_renamed = section.access == Access::ReadAfterLoad && !section.name.starts_with(".data.rel.ro");
        let name = if is_renamed { format!(".data.rel.ro{}", section.name) } else { section.name.to_owned() };
        Header { name, address: 0, ..Header::of_section(section, 0) }
    };
    let memory = &Output::new(file);
    let mut output = ElfFile::new(memory, sections.iter().map(header).collect());
    let (debugging, unfinished) =
        rayon::join(|| dwarf::sections(image, program, None), || memory.write_memory(image, 0));
    let unfinished = unfinished?;
    for section in &debugging {
        output.append(Header::new(section.name, SHT_PROGBITS, 1), &section.pieces)?;
    }

    let table = Table::new(image, program, &unfinished, output.headers.len());
    let mut relocations = vec![Vec::new(); output.headers.len()];
    let mut add = |section: usize, offset: u64, kind: u32, (symbol, start): (u32, u64), addend: i64| {
        relocations[section].u64(offset).u32(kind).u32(symbol).u64(start.wrapping_add_signed(addend));
    };
    for Unfinished { place, kind, referent, addend } in unfinished {
        let section = image.section_at(place);
        add(section, place - sections[section].address, kind, table.locate(image, referent), addend);
    }
    let debugging_index = |name| sections.len() + debugging.iter().take_while(|it| it.name != name).count();
    for section in &debugging {
        for &(offset, fixup) in &section.fixups {
            let (kind, target) = match fixup {
                Fixup::Address(address) => (machine.address, table.locate(image, Referent::Address(address))),
                Fixup::Offset(name, offset) => (machine.offset, (debugging_index(name) as u32 + 1, offset.into())),
            };
            add(debugging_index(section.name), offset.into(), kind, target, 0);
        }
    }

    let link = symbol_table::append(&mut output, table.parts)?;
    for (index, records) in relocations.into_iter().enumerate().filter(|(_, records)| !records.is_empty()) {
        let header = Header::new(format!(".rela{}", output.headers[index].name), SHT_RELA, WORD);
        let header = Header { flags: SHF_INFO_LINK, link, info: index as u32 + 1, entry_size: RELA_BYTES, ..header };
        output.append(header, [records])?;
    }
    // Without it the stack would be executable.
    output.append(Header::new(".note.GNU-stack", SHT_PROGBITS, 1), [b""])?;
    Ok(output.finish(ET_REL, 0, &[], settings)?)
}

/// It starts with an entry for each section, so that their indices are the same, and then the thread-local variable.
struct Table<'t> {
    parts: Vec<Part>,
    thread_local: u32,
    outside: BTreeMap<&'t [u8], u32>,
}

impl<'t> Table<'t> {
    fn new(image: &'t Image, program: &Program, unfinished: &[Unfinished], sections: usize) -> Table<'t> {
        let mut first = Part::default();
        for section in 1..=sections as u16 {
            first.add(b"", Entry { kind: STT_SECTION, section, ..Entry::default() });
        }
        let (section, size) = (image.sections.len() as u16, image.thread_locals().map_or(0, |section| section.size));
        first.add(b"runtime.tlsg", Entry { kind: STT_TLS, section, size, ..Entry::default() });
        let mut parts = vec![first];
        if program.settings.keeps_symbols {
            parts.extend(symbol_table::of_memory(image));
        }

        let names = unfinished.iter().filter_map(|field| match field.referent {
            Referent::Outside(id) => Some((image.symbols.get(id).name(), 0)),
            _ => None,
        });
        let (mut outside, mut globals) = (BTreeMap::from_iter(names), Part::default());
        for ((name, index), next) in outside.iter_mut().zip(symbol_table::first_global(&parts)..) {
            globals.add(name, Entry { binding: STB_GLOBAL, ..Entry::default() });
            *index = next;
        }
        for (name, &id) in &program.directives.exports {
            let defined = |address| symbol_table::entry(image, id, image.section_at(address), STB_GLOBAL);
            if let Some(entry) = image.address(id).and_then(defined) {
                globals.add(name.as_bytes(), entry);
            }
        }
        parts.push(globals);
        Table { parts, thread_local: sections as u32 + 1, outside }
    }

    /// An entry's index, and an offset from it.
    fn locate(&self, image: &Image, referent: Referent) -> (u32, u64) {
        match referent {
            Referent::Address(address) => {
                let section = image.section_at(address);
                (section as u32 + 1, address - image.sections[section].address)
            }
            Referent::ThreadLocal(offset) => (self.thread_local, offset),
            Referent::Outside(id) => (self.outside[image.symbols.get(id).name()], 0),
        }
    }
}

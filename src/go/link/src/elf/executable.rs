//! A finished program.

use std::fs::File;
use std::io;

use object::elf::*;

use super::dynamic::{DYNAMIC, Dynamic, INTERPRETER};
use super::file::{ElfFile, FILE_HEADER_BYTES, GNU_NOTE, GO_NOTE, Header, Output, PROGRAM_HEADER_BYTES, note};
use super::symbol_table;
use crate::bytes::{Put, WORD};
use crate::image::{Finisher, Image};
use crate::layout::{Access, Section};
use crate::program::Program;
use crate::runtime::fips;
use crate::symbols::Symbols;
use crate::{Error, Memory, Settings, dwarf};

/// More than any program has.
const MAX_SEGMENTS: u64 = 12;

/// These follow the headers in the first page, which is where a core dump keeps them and tools look first.
const LEADING: [&str; 3] = [GO_NOTE, GNU_NOTE, INTERPRETER];

pub fn write(
    file: &File,
    symbols: &mut Symbols,
    mut sections: Vec<Section>,
    program: &Program,
    memory: &Memory,
) -> Result<(), Error> {
    let settings = program.settings;
    sections.extend(note(symbols, GO_NOTE, settings.build_id.as_bytes()));
    sections.extend(note(symbols, GNU_NOTE, &settings.gnu_build_id));
    let dynamic = Dynamic::plan(symbols, &mut sections, program)?;
    let base = if settings.is_pie { 0 } else { settings.machine.base_address };
    place(&mut sections, base, settings);

    let image = &Image::new(symbols, &sections, program, Finisher::Loader)?;
    let mut headers: Vec<_> = sections.iter().map(|section| Header::of_section(section, base)).collect();
    if let Some(dynamic) = &dynamic {
        dynamic.describe(&mut headers);
    }
    let segments = segments(&sections, base, dynamic.is_some(), settings);
    let output = &Output::new(file);
    let mut rest = ElfFile::new(output, headers);
    let (appended, written) =
        rayon::join(|| append_unloaded(&mut rest, image, program, memory), || output.write_memory(image, base));
    written?;
    appended?;
    for (address, bytes) in dynamic.map_or(Ok(Vec::new()), |dynamic| dynamic.finish(image))? {
        output.write_at(address - base, &bytes)?;
    }
    let entry = image.address(program.entry).ok_or_else(|| Error("the program has no entry point".into()))?;
    rest.finish(if settings.is_pie { ET_DYN } else { ET_EXEC }, entry, &segments, settings)?;
    Ok(fips::seal(file)?)
}

fn append_unloaded(file: &mut ElfFile, image: &Image, program: &Program, memory: &Memory) -> io::Result<()> {
    for section in dwarf::sections(image, program, program.settings.compresses_dwarf.then_some(memory)) {
        let (flags, align) = if section.is_compressed { (SHF_COMPRESSED, WORD) } else { (0, 1) };
        file.append(Header { flags, ..Header::new(section.name, SHT_PROGBITS, align) }, section.pieces)?;
    }
    if program.settings.keeps_symbols {
        symbol_table::append(file, symbol_table::of_memory(image))?;
    }
    Ok(())
}

/// The segment that holds it, named by the access of its first section.
fn segment_of(section: &Section) -> Access {
    match section.access {
        _ if LEADING.contains(&section.name) => Access::Execute,
        Access::WriteZeroed => Access::Write,
        access => access,
    }
}

fn place(sections: &mut [Section], base: u64, settings: &Settings) {
    sections.sort_by_key(|section| (!LEADING.contains(&section.name), section.access));
    let (mut next, mut segment) = (base + FILE_HEADER_BYTES + MAX_SEGMENTS * PROGRAM_HEADER_BYTES, Access::Execute);
    for section in sections {
        if std::mem::replace(&mut segment, segment_of(section)) != segment && segment != Access::ThreadLocal {
            next = next.next_multiple_of(settings.machine.page_size);
        }
        section.address = next.next_multiple_of(section.align.into());
        next = section.end();
    }
}

fn segments(sections: &[Section], base: u64, is_dynamic: bool, settings: &Settings) -> Vec<u8> {
    struct Segment {
        kind: u32,
        flags: u32,
        start: u64,
        file_end: u64,
        end: u64,
        align: u64,
    }
    let over = |kind, flags, all: &[Section]| {
        let (start, end) = (all[0].address, all[all.len() - 1].end());
        let file_end = all.iter().rfind(|section| section.access < Access::WriteZeroed).map_or(start, Section::end);
        Segment { kind, flags, start, file_end, end, align: all[0].align.into() }
    };
    let named = |kind, flags, name| {
        sections.iter().find(|it| it.name == name).map(|section| over(kind, flags, std::slice::from_ref(section)))
    };

    let page = settings.machine.page_size;
    let mut all = Vec::from_iter(named(PT_INTERP, PF_R, INTERPRETER));
    let mut protected = None;
    for group in sections.chunk_by(|a, b| segment_of(a) == segment_of(b)) {
        let load = |flags| Segment { align: page, ..over(PT_LOAD, flags, group) };
        match segment_of(&group[0]) {
            Access::Execute => all.push(Segment { start: base, ..load(PF_R | PF_X) }),
            Access::Read => all.push(load(PF_R)),
            Access::ReadAfterLoad => {
                // The loader protects only whole pages.
                let end = group[group.len() - 1].end().next_multiple_of(page);
                all.push(Segment { file_end: end, end, ..load(PF_R | PF_W) });
                protected = Some(Segment { file_end: end, end, align: 1, ..over(PT_GNU_RELRO, PF_R, group) });
            }
            // Without the loader, the runtime makes its own room for the goroutine.
            Access::ThreadLocal => all.extend(is_dynamic.then(|| over(PT_TLS, PF_R, group))),
            Access::Write | Access::WriteZeroed => all.push(load(PF_R | PF_W)),
        }
    }
    all.extend(named(PT_DYNAMIC, PF_R | PF_W, DYNAMIC).into_iter().chain(protected));
    all.extend([GO_NOTE, GNU_NOTE].into_iter().filter_map(|name| named(PT_NOTE, PF_R, name)));
    let start = base + FILE_HEADER_BYTES;
    let end = start + (all.len() as u64 + 2) * PROGRAM_HEADER_BYTES;
    all.insert(0, Segment { kind: PT_PHDR, flags: PF_R, start, file_end: end, end, align: WORD.into() });

    let mut bytes = Vec::new();
    for Segment { kind, flags, start, file_end, end, align } in all {
        // The thread-local block has nothing in the file, and its address may lie far beyond the end of that.
        let offset = if kind == PT_TLS { 0 } else { start - base };
        bytes.u32(kind).u32(flags).u64(offset).u64(start).u64(start);
        bytes.u64(file_end - start).u64(end - start).u64(align);
    }
    bytes.u32(PT_GNU_STACK).u32(PF_R | PF_W).put(&[0; 40]).u64(WORD.into());
    bytes
}

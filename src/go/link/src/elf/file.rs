//! What both kinds of file have: sections that are written from many threads, and their headers.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use object::elf::*;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::bytes::{Put, WORD, pad};
use crate::image::{Image, Unfinished};
use crate::layout::{Access, Item, Section};
use crate::symbols::{Made, Symbols};
use crate::{Error, Settings};

pub const FILE_HEADER_BYTES: u64 = 64;
pub const PROGRAM_HEADER_BYTES: u64 = 56;
const SECTION_HEADER_BYTES: u16 = 64;
pub const SYMBOL_BYTES: u64 = 24;
pub const RELA_BYTES: u64 = 24;

pub const GO_NOTE: &str = ".note.go.buildid";
pub const GNU_NOTE: &str = ".note.gnu.build-id";
const GO_BUILD_ID: u32 = 4;

/// Small pieces are gathered up to this size, to save system calls.
const WRITE_BYTES: usize = 256 << 10;
const RUNS_PER_TASK: usize = 8;

#[derive(Clone, Default)]
pub struct Header {
    pub name: String,
    pub kind: u32,
    pub flags: u32,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

impl Header {
    pub fn new(name: impl Into<String>, kind: u32, align: u32) -> Header {
        Header { name: name.into(), kind, align: align.into(), ..Header::default() }
    }

    /// For a section in memory, whose place in the file is its distance from `base`.
    pub fn of_section(section: &Section, base: u64) -> Header {
        let (kind, flags) = match section.access {
            _ if section.name.starts_with(".note") => (SHT_NOTE, 0),
            Access::Execute => (SHT_PROGBITS, SHF_EXECINSTR),
            Access::Read => (SHT_PROGBITS, 0),
            Access::ReadAfterLoad | Access::Write => (SHT_PROGBITS, SHF_WRITE),
            Access::WriteZeroed => (SHT_NOBITS, SHF_WRITE),
            Access::ThreadLocal => (SHT_NOBITS, SHF_WRITE | SHF_TLS),
        };
        let (address, size, header) = (section.address, section.size, Header::new(section.name, kind, section.align));
        let offset = if section.access == Access::ThreadLocal { 0 } else { address - base };
        Header { flags: flags | SHF_ALLOC, address, offset, size, ..header }
    }
}

/// A section of one note, unless there is nothing to say.
pub fn note(symbols: &mut Symbols, name: &'static str, contents: &[u8]) -> Option<Section> {
    let (owner, kind) = if name == GO_NOTE { (b"Go\0\0", GO_BUILD_ID) } else { (b"GNU\0", NT_GNU_BUILD_ID) };
    if contents.is_empty() {
        return None;
    }
    let mut bytes = Vec::new();
    pad(bytes.u32(owner.len() as u32).u32(contents.len() as u32).u32(kind).put(owner).put(contents), 4);
    let (id, mut section) = (symbols.add(Made::pinned(bytes, 4)), Section::new(name, Access::Read));
    section.pin(symbols, id);
    Some(section)
}

/// A file that any thread may write to.
pub struct Output<'f>(Mutex<&'f File>);

impl<'f> Output<'f> {
    pub fn new(file: &'f File) -> Output<'f> {
        Output(Mutex::new(file))
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.0.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)
    }

    /// Gives the fields that are left to the system's linker, in the order of their addresses.
    pub fn write_memory(&self, image: &Image, base: u64) -> Result<Vec<Unfinished>, Error> {
        let write = |buffer: &mut Vec<u8>, (section, items): (&Section, &[Item])| {
            let mut unfinished = Vec::new();
            let bytes = image.render(section, items, buffer, &mut unfinished)?;
            self.write_at(section.address + u64::from(items[0].offset) - base, bytes)?;
            Ok(unfinished)
        };
        // All are tried, so that the error is the first in the program and not the first in time.
        let runs = image.runs().into_par_iter().with_max_len(RUNS_PER_TASK);
        // In short writes, which other threads need not wait for.
        let write_table = |(address, bytes): (u64, &[u8])| {
            let mut pieces = (address - base..).step_by(WRITE_BYTES).zip(bytes.chunks(WRITE_BYTES));
            pieces.try_for_each(|(offset, piece)| self.write_at(offset, piece))
        };
        let (tables, results): (_, Vec<Result<_, Error>>) =
            rayon::join(|| image.tables().try_for_each(write_table), || runs.map_init(Vec::new, write).collect());
        tables?;
        Ok(results.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

/// The rest of the file: what is not loaded, and the headers.
pub struct ElfFile<'f> {
    output: &'f Output<'f>,
    /// Without the null one, so the index of each in the file is one more.
    pub headers: Vec<Header>,
    end: u64,
}

impl<'f> ElfFile<'f> {
    /// The headers are those of the sections in memory.
    pub fn new(output: &'f Output<'f>, headers: Vec<Header>) -> ElfFile<'f> {
        let in_file = headers.iter().filter(|header| header.kind != SHT_NOBITS);
        let end = in_file.map(|header| header.offset + header.size).max().unwrap_or(FILE_HEADER_BYTES);
        ElfFile { output, headers, end }
    }

    /// Adds a section that is not loaded, and gives its index.
    pub fn append(&mut self, header: Header, pieces: impl IntoIterator<Item: AsRef<[u8]>>) -> io::Result<u32> {
        let offset = self.end.next_multiple_of(header.align);
        let (mut pieces, mut gathered) = (pieces.into_iter().peekable(), Vec::with_capacity(2 * WRITE_BYTES));
        self.end = offset;
        while let Some(piece) = pieces.next() {
            if gathered.put(piece.as_ref()).len() >= WRITE_BYTES || pieces.peek().is_none() {
                self.output.write_at(self.end, &gathered)?;
                self.end += gathered.len() as u64;
                gathered.clear();
            }
        }
        let size = self.end - offset;
        self.headers.push(Header { offset, size, ..header });
        Ok(self.headers.len() as u32)
    }

    /// The index of the next section to be added.
    pub fn next_index(&self) -> u32 {
        self.headers.len() as u32 + 1
    }

    pub fn finish(mut self, kind: u16, entry: u64, program_headers: &[u8], settings: &Settings) -> io::Result<()> {
        const NAMES: &str = ".shstrtab";
        let (mut names, mut starts) = (vec![0], Vec::new());
        for name in self.headers.iter().map(|header| header.name.as_str()).chain([NAMES]) {
            starts.push(names.len() as u32);
            names.text(name);
        }
        let names_index = self.append(Header::new(NAMES, SHT_STRTAB, 1), [names])? as u16;

        let mut table = vec![0; SECTION_HEADER_BYTES.into()];
        for (header, name) in self.headers.iter().zip(starts) {
            table.u32(name).u32(header.kind).u64(header.flags.into()).u64(header.address).u64(header.offset);
            table.u64(header.size).u32(header.link).u32(header.info).u64(header.align).u64(header.entry_size);
        }
        let table_offset = self.end.next_multiple_of(WORD.into());
        self.output.write_at(table_offset, &table)?;

        let mut start = ELFMAG.to_vec();
        start.put(&[ELFCLASS64, ELFDATA2LSB, EV_CURRENT]).resize(16, 0);
        start.u16(kind).u16(settings.machine.elf_number).u32(EV_CURRENT.into()).u64(entry);
        let segments = (program_headers.len() as u64 / PROGRAM_HEADER_BYTES) as u16;
        let (segments_offset, segment_size) =
            if segments == 0 { (0, 0) } else { (FILE_HEADER_BYTES, PROGRAM_HEADER_BYTES) };
        start.u64(segments_offset).u64(table_offset).u32(0).u16(FILE_HEADER_BYTES as u16);
        start.u16(segment_size as u16).u16(segments).u16(SECTION_HEADER_BYTES).u16(names_index + 1).u16(names_index);
        self.output.write_at(0, start.put(program_headers))
    }
}

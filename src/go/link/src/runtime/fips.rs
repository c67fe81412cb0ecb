//! The record with which the FIPS 140 module checks its own code and data when it starts.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use hmac::{Hmac, Mac};
use object::read::{Object, ObjectSection, ObjectSegment, ReadCache};
use sha2::Sha256;

use crate::bytes::{Put, u32_at};
use crate::symbols::{ELF_RELOC, Made, Symbols};
use crate::{Settings, layout};

pub const SYMBOL: &str = "go:fipsinfo";
pub const SECTION: &str = ".go.fipsinfo";

const MAGIC: &[u8] = b"\xff Go fipsinfo \xff\0";
const SUM_BYTES: usize = 32;
const BOUNDS: usize = layout::FIPS_BOUNDS.len();
/// After the sum come the record's own address and those of the bounds, which is all that the module reads.
const DISTANCES_START: usize = MAGIC.len() + SUM_BYTES + 8 * (1 + BOUNDS);

/// The bounds are given once more, as distances: those are in the file whoever links it, and wherever it is loaded.
pub fn record(symbols: &Symbols, settings: &Settings) -> Made {
    let mut record = Made::pinned([MAGIC, &[0; SUM_BYTES]].concat(), 32);
    let bounds = layout::FIPS_BOUNDS.map(|name| symbols.label(name));
    record.address(symbols.label(SYMBOL));
    for bound in bounds {
        record.address(bound);
    }
    for bound in bounds {
        record.refer(ELF_RELOC + settings.machine.distance as u16, 4, bound, 0);
    }
    record
}

/// Puts the sum into a program that is otherwise finished.
pub fn seal(mut file: &File) -> io::Result<()> {
    let malformed = || io::Error::other("the linked program has lost its FIPS record");
    let cache = ReadCache::new(file);
    let program = object::read::elf::ElfFile64::<object::LittleEndian, _>::parse(&cache).map_err(io::Error::other)?;
    let section = program.section_by_name(SECTION).ok_or_else(malformed)?;
    let record = section.data().map_err(io::Error::other)?;
    let place = |address: u64| {
        let within =
            |start: u64, (offset, size)| address.checked_sub(start).filter(|&at| at <= size).map(|at| offset + at);
        program.segments().find_map(|segment| within(segment.address(), segment.file_range())).ok_or_else(malformed)
    };
    let bound = |index: usize| {
        let at = DISTANCES_START + 4 * index;
        (section.address() + at as u64).wrapping_add_signed((u32_at(record, at) as i32).into())
    };

    let mut sum = Hmac::<Sha256>::new_from_slice(&[0; 32]).expect("a key may have any length");
    let mut contents = b"go fips object v1\n".to_vec();
    for index in (0..BOUNDS).step_by(2) {
        let length = bound(index + 1) - bound(index);
        contents.put(&length.to_be_bytes());
        file.seek(SeekFrom::Start(place(bound(index))?))?;
        file.take(length).read_to_end(&mut contents)?;
    }
    sum.update(&contents);
    file.seek(SeekFrom::Start(place(section.address())? + MAGIC.len() as u64))?;
    file.write_all(&sum.finalize().into_bytes())
}

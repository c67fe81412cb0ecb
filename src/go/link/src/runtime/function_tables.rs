//! The section that leads from an address to its function, and from there to lines, frames and stack maps.

use std::borrow::Cow;

use super::function_records::{self, Part, TABLES, Table};
use crate::bytes::{Put, WORD, u32_at};
use crate::functions::Unit;
use crate::memory::{Memory, take_part};
use crate::program::Context;
use crate::strata::Stratum;

pub const SECTION: &str = ".gopclntab";

const MAGIC: u32 = 0xffff_fff1;
const HEADER_BYTES: u32 = 8 + 8 * WORD;
/// The search table has a word for so many bytes of code, and then a byte for each sixteenth of them.
const BUCKET: u32 = 4096;
const SUB_BUCKET: u32 = BUCKET / 16;

/// It refers to nothing outside it by address, so it is finished before anything is laid out.
#[derive(Default)]
pub struct FunctionTables<'m> {
    /// With their offsets in the section.
    pub pieces: Vec<(u32, Cow<'m, [u8]>)>,
    /// The name, offset and size of each table.
    pub symbols: Vec<(&'static str, u32, u32)>,
    pub size: u32,
    /// What the records of stack objects refer to, which must start the read-only data.
    pub masks: Vec<u8>,
    pub count: usize,
}

impl<'m> FunctionTables<'m> {
    pub fn new(context: Context, units: &[Unit], strata: &[Stratum], text_size: u32, memory: &Memory<'m>) -> Self {
        let (mut parts, mut starts) = (Vec::new(), [0; TABLES]);
        for stratum in strata {
            let part = part(context, &units[stratum.units.clone()], stratum, starts, memory);
            starts = std::array::from_fn(|table| starts[table] + part[table].len() as u32);
            parts.push(part);
        }
        let count = units.iter().map(|unit| unit.offsets().count()).sum();
        let pairs = pairs(parts.iter().map(|part| &part[Table::Records as usize][..]), count, text_size);
        let mut take =
            |table: Table| Vec::from_iter(parts.iter_mut().map(|part| std::mem::take(&mut part[table as usize])));
        let files = take(Table::Files);
        let file_count = files.iter().map(|names| names.iter().filter(|&&byte| byte == 0).count()).sum::<usize>();

        let mut tables =
            FunctionTables { size: HEADER_BYTES, masks: take(Table::Masks).concat(), count, ..Self::default() };
        let mut header = Vec::new();
        header.u32(MAGIC).put(&[0, 0, context.settings.machine.pc_unit as u8, WORD as u8]);
        header.u64(count as u64).u64(file_count as u64).u64(0);
        header.u64(tables.add("runtime.funcnametab", take(Table::Names)));
        header.u64(tables.add("runtime.cutab", take(Table::UnitFiles)));
        header.u64(tables.add("runtime.filetab", files));
        header.u64(tables.add("runtime.pctab", take(Table::PcTables)));
        header.u64(tables.add("runtime.functab", [pairs.into()].into_iter().chain(take(Table::Records))));
        tables.add("go:func.*", take(Table::FuncData));
        tables.add("runtime.findfunctab", [search_table(units, text_size).into()]);
        tables.pieces.push((0, header.into()));
        tables.symbols.insert(0, ("runtime.pcheader", 0, HEADER_BYTES));
        tables
    }

    /// Gives the table's offset.
    fn add(&mut self, name: &'static str, pieces: impl IntoIterator<Item = Cow<'m, [u8]>>) -> u64 {
        let start = self.size.next_multiple_of(WORD);
        self.size = start;
        for piece in pieces {
            let offset = self.size;
            self.size += piece.len() as u32;
            self.pieces.push((offset, piece));
        }
        self.symbols.push((name, start, self.size - start));
        start.into()
    }
}

/// What a stratum adds to each table.
fn part<'m>(
    context: Context,
    units: &[Unit],
    stratum: &Stratum,
    starts: [u32; TABLES],
    memory: &Memory<'m>,
) -> Part<'m> {
    let key = stratum.key(SECTION);
    if let Some(mut value) = memory.recall(stratum.layer, key) {
        let part = std::array::from_fn(|_| take_part(&mut value).into());
        debug_assert!(part == function_records::write(context, units, starts), "a stratum's key lacks something");
        return part;
    }
    let part = function_records::write(context, units, starts);
    memory.keep_apart(stratum.layer, key, &part.each_ref().map(AsRef::as_ref));
    part
}

/// Each function's offset and its record's, and last the end of the code. The records follow these.
fn pairs<'r>(records: impl Iterator<Item = &'r [u8]>, count: usize, text_size: u32) -> Vec<u8> {
    let mut pairs = Vec::with_capacity(8 * (count + 1));
    let mut offset = 8 * (count as u32 + 1);
    for mut rest in records {
        while !rest.is_empty() {
            let size = function_records::size(rest);
            pairs.u32(u32_at(rest, 0)).u32(offset);
            (offset, rest) = (offset + size, &rest[size as usize..]);
        }
    }
    pairs.u32(text_size).u32(0);
    pairs
}

/// For the start of each small piece of code, the index of the function that it is in.
fn search_table(units: &[Unit], text_size: u32) -> Vec<u8> {
    let mut later_starts = units.iter().flat_map(Unit::offsets).skip(1).peekable();
    let (mut table, mut index, mut base) = (Vec::new(), 0u32, 0);
    for offset in (0..text_size.next_multiple_of(BUCKET)).step_by(SUB_BUCKET as usize) {
        while later_starts.next_if(|&start| start <= offset).is_some() {
            index += 1;
        }
        if offset % BUCKET == 0 {
            base = index;
            table.u32(base);
        }
        table.u8((index - base) as u8);
    }
    table
}

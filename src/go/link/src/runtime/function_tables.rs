//! The tables that lead from an address to its function, and from there to lines, frames and stack maps.
//!
//! Names, files, tables by address and other data each go into a pool of their own, without repeats. The pools are
//! filled side by side, and each gives the offsets of its entries in the order in which the functions use them.

use ingot_release::object::{AuxKind, Kind};
use ingot_release::runtime::{func_data, pc_data};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Settings;
use crate::bytes::{Put, WORD, pad, set_u32};
use crate::functions::{Function, Unit, identity, is_direct_call};
use crate::key::{Abi, Key};
use crate::object::Stored;
use crate::symbols::{Made, Reloc, SymId, Symbols};

const MAGIC: u32 = 0xffff_fff1;
const HEADER_BYTES: usize = 8 + 8 * WORD as usize;
const ABSENT: u32 = u32::MAX;
/// The search table has a word for so many bytes of code, and then a byte for each sixteenth of them.
const BUCKET: u32 = 4096;
const SUB_BUCKET: u32 = BUCKET / 16;

/// The tables that each function names in its record, before those that it lists.
const FIXED_TABLES: [AuxKind; 3] = [AuxKind::SpTable, AuxKind::FileTable, AuxKind::LineTable];

/// In the order of the section.
pub struct FunctionTables {
    pub header: Made,
    pub names: Made,
    pub unit_files: Made,
    pub files: Made,
    pub pc_tables: Made,
    pub records: Made,
    pub func_data: Made,
    pub inline_trees: Made,
    pub search: Made,
    pub count: usize,
}

#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    known: FxHashMap<Key, u32>,
    /// For each unit, the offsets of what its functions use.
    uses: Vec<Vec<u32>>,
}

impl Pool {
    fn expecting(entries: usize) -> Pool {
        Pool { known: FxHashMap::with_capacity_and_hasher(entries, Default::default()), ..Pool::default() }
    }

    fn text(&mut self, text: &[u8]) -> u32 {
        *self.known.entry(Key::of_bytes(text, 0)).or_insert_with(|| {
            let offset = self.bytes.len() as u32;
            self.bytes.text(text);
            offset
        })
    }
}

impl FunctionTables {
    pub fn new(symbols: &Symbols, units: &[Unit], text_size: u32, settings: &Settings) -> FunctionTables {
        let count = units.iter().map(|unit| unit.functions.len()).sum();
        let ((pc_tables, (func_data, relocs)), ((names, inline_trees), (files, unit_files))) = rayon::join(
            || rayon::join(|| pc_tables(units, count), || func_data(symbols, units, count)),
            || rayon::join(|| names(symbols, units, count), || files(units, settings)),
        );
        let defer_return = symbols.find("runtime.deferreturn", Abi::Registers);
        let records = |(index, unit): (usize, &Unit)| {
            let mut uses = Uses {
                names: names.uses[index].iter(),
                pc_tables: pc_tables.uses[index].iter(),
                func_data: func_data.uses[index].iter(),
                first_file: files.uses[index][0],
                inline_trees: func_data.bytes.len() as u32,
            };
            unit_records(unit, &mut uses, defer_return, settings)
        };
        let records: Vec<_> = units.par_iter().enumerate().map(records).collect();

        let mut header = Vec::new();
        header.u32(MAGIC).put(&[0, 0, settings.machine.pc_unit as u8, WORD as u8]);
        header.u64(count as u64).u64(files.known.len() as u64).u64(0);
        let mut tables = [names.bytes, unit_files, files.bytes, pc_tables.bytes, join(units, &records, text_size)];
        let mut offset = HEADER_BYTES;
        for table in &mut tables {
            pad(table, WORD);
            header.u64(offset as u64);
            offset += table.len();
        }
        let table = |bytes| Made::pinned(bytes, WORD);
        let [names, unit_files, files, pc_tables, records] = tables.map(table);
        FunctionTables {
            header: table(header),
            names,
            unit_files,
            files,
            pc_tables,
            records,
            func_data: Made { relocs, ..table(func_data.bytes) },
            inline_trees: table(inline_trees),
            search: table(search_table(units, text_size)),
            count,
        }
    }
}

/// A function uses its name, and then its tree of inlined calls if it has one. Gives those trees too.
fn names(symbols: &Symbols, units: &[Unit], count: usize) -> (Pool, Vec<u8>) {
    let (mut pool, mut trees) = (Pool::expecting(2 * count), Vec::new());
    // A unit inlines the same few functions again and again.
    let mut callees = FxHashMap::<Option<SymId>, (u8, u32, u32)>::default();
    for unit in units {
        let mut uses = Vec::with_capacity(2 * unit.functions.len());
        callees.clear();
        for function in &unit.functions {
            uses.push(pool.text(function.code.name()));
            if has_inlined_calls(function) {
                uses.push(trees.len() as u32);
            }
            for call in function.inlined_calls() {
                let (id, line, name) = *callees.entry(call.callee).or_insert_with(|| {
                    let callee = call.callee.and_then(|callee| symbols.stored(callee));
                    let info = callee.and_then(|callee| symbols.stored(callee.aux(AuxKind::FuncInfo)?));
                    let (callee, info) = callee.zip(info).expect("an inlined function has a symbol");
                    let (id, line) = identity(info.data());
                    (id, line, pool.text(callee.name()))
                });
                trees.u32(id.into()).u32(name).u32(call.parent_pc).u32(line);
            }
        }
        pool.uses.push(uses);
    }
    (pool, trees)
}

fn has_inlined_calls(function: &Function) -> bool {
    function.inlined_calls().len() > 0
}

/// Each unit uses one thing: where its list starts in the second result, which has the offsets of its files' names.
fn files(units: &[Unit], settings: &Settings) -> (Pool, Vec<u8>) {
    let (mut pool, mut lists) = (Pool::default(), Vec::new());
    for unit in units {
        pool.uses.push(vec![lists.len() as u32 / 4]);
        let mut is_used = vec![false; unit.object.files().len()];
        for function in &unit.functions {
            let files = function.files().chain(function.inlined_calls().map(|call| call.file));
            files.for_each(|file| is_used[file as usize] = true);
        }
        let length = is_used.iter().rposition(|&is_used| is_used).map_or(0, |last| last + 1);
        for (path, is_used) in unit.object.files().zip(is_used).take(length) {
            lists.u32(if is_used { pool.text(&settings.full_path(path)) } else { ABSENT });
        }
    }
    (pool, lists)
}

/// The fixed tables, and then the listed ones with that of inlined calls in its place.
fn tables_of<'a>(function: &Function<'a>) -> impl Iterator<Item = Option<Stored<'a>>> {
    let inlines = function.aux(AuxKind::InlineTable).filter(|_| has_inlined_calls(function));
    let mut listed = function.auxes(AuxKind::PcData);
    let listed = (0..listed_table_count(function)).map(move |index| {
        let own = listed.next().flatten().and_then(|id| function.code.object.local(id));
        if index == pc_data::INLINE_INDEX { inlines.or(own) } else { own }
    });
    FIXED_TABLES.into_iter().map(|kind| function.aux(kind)).chain(listed)
}

fn listed_table_count(function: &Function) -> usize {
    let least = if has_inlined_calls(function) { pc_data::INLINE_INDEX + 1 } else { 0 };
    function.auxes(AuxKind::PcData).len().max(least)
}

fn pc_tables(units: &[Unit], count: usize) -> Pool {
    // An offset of 0 means that there is no table.
    let mut pool = Pool { bytes: vec![0], ..Pool::expecting(4 * count) };
    let mut tables = Vec::new();
    for unit in units {
        let keyed = |table: Stored<'_>| table.content_key();
        let used = unit.functions.iter().flat_map(tables_of);
        tables.extend(used.map(|table| table.filter(|it| it.size() > 0).map(|table| (keyed(table), table.data()))));
        let mut offset_of = |(key, bytes): (Key, &[u8])| {
            *pool.known.entry(key).or_insert_with(|| {
                pool.bytes.put(bytes);
                (pool.bytes.len() - bytes.len()) as u32
            })
        };
        let uses = tables.drain(..).map(|table| table.map_or(0, &mut offset_of)).collect();
        pool.uses.push(uses);
    }
    pool
}

/// With the pool's relocations.
fn func_data(symbols: &Symbols, units: &[Unit], count: usize) -> (Pool, Vec<Reloc>) {
    let (mut pool, mut relocs) = (Pool::expecting(count), Vec::new());
    for unit in units {
        let mut offset_of = |data: Stored| {
            *pool.known.entry(data.content_key()).or_insert_with(|| {
                pad(&mut pool.bytes, if data.align() == 0 { WORD } else { data.align().min(WORD) });
                let start = pool.bytes.len() as u32;
                pool.bytes.put(data.data()).resize((start + data.size()) as usize, 0);
                relocs.extend(data.relocs().map(|reloc| Reloc { offset: start + reloc.offset, ..reloc }));
                start
            })
        };
        // Assembly names the maps of its arguments whether or not a declaration has made them.
        let defined = |id: Option<SymId>| symbols.stored(id?).filter(|data| data.kind() != Kind::Unknown);
        let used = unit.functions.iter().flat_map(|function| function.auxes(AuxKind::FuncData));
        let uses = used.map(|id| defined(id).map_or(ABSENT, &mut offset_of)).collect();
        pool.uses.push(uses);
    }
    pad(&mut pool.bytes, WORD);
    (pool, relocs)
}

/// What is left of one unit's uses of each pool.
struct Uses<'p> {
    names: std::slice::Iter<'p, u32>,
    pc_tables: std::slice::Iter<'p, u32>,
    func_data: std::slice::Iter<'p, u32>,
    first_file: u32,
    /// Where the trees start, counted as other data is.
    inline_trees: u32,
}

/// The runtime's `_func` for each function, and where each starts.
fn unit_records(unit: &Unit, uses: &mut Uses, defer_return: Option<SymId>, settings: &Settings) -> (Vec<u8>, Vec<u32>) {
    let (mut bytes, mut starts) = (Vec::with_capacity(96 * unit.functions.len()), Vec::new());
    let next = |uses: &mut std::slice::Iter<u32>| *uses.next().expect("each pool has seen each function");
    for function in &unit.functions {
        starts.push(bytes.len() as u32);
        // After a recovery the function goes on from here.
        let resumption = function.code.relocs().find(|reloc| reloc.target == defer_return && is_direct_call(reloc));
        let resumption = resumption.map_or(0, |call| call.offset - settings.machine.call_opcode_bytes);
        bytes.u32(function.offset).u32(next(&mut uses.names)).u32(function.arguments_size()).u32(resumption);
        for _ in FIXED_TABLES {
            bytes.u32(next(&mut uses.pc_tables));
        }

        let (table_count, own_data) = (listed_table_count(function), function.auxes(AuxKind::FuncData).len());
        let tree = has_inlined_calls(function).then(|| uses.inline_trees + next(&mut uses.names));
        let data_count = own_data.max(tree.map_or(0, |_| func_data::INLINE_TREE + 1));
        let (id, line) = function.identity();
        bytes.u32(table_count as u32).u32(uses.first_file).u32(line);
        bytes.put(&[id, function.runtime_flags(), 0, data_count as u8]);
        for _ in 0..table_count {
            bytes.u32(next(&mut uses.pc_tables));
        }
        for index in 0..data_count {
            let own = if index < own_data { next(&mut uses.func_data) } else { ABSENT };
            bytes.u32(tree.filter(|_| index == func_data::INLINE_TREE).unwrap_or(own));
        }
    }
    (bytes, starts)
}

/// First the pairs of a function's offset and its record's, with the end of the code last; then the records.
fn join(units: &[Unit], records: &[(Vec<u8>, Vec<u32>)], text_size: u32) -> Vec<u8> {
    let count: usize = records.iter().map(|(_, starts)| starts.len()).sum();
    let mut table = Vec::with_capacity(8 * (count + 2) + records.iter().map(|(bytes, _)| bytes.len()).sum::<usize>());
    table.resize(8 * (count + 1), 0);
    let mut at = 0;
    for (unit, (bytes, starts)) in units.iter().zip(records) {
        let base = table.len() as u32;
        for (function, start) in unit.functions.iter().zip(starts) {
            set_u32(&mut table, at, function.offset);
            set_u32(&mut table, at + 4, base + start);
            at += 8;
        }
        table.put(bytes);
    }
    set_u32(&mut table, at, text_size);
    table
}

/// For the start of each small piece of code, the index of the function that it is in.
fn search_table(units: &[Unit], text_size: u32) -> Vec<u8> {
    let mut later_starts = units.iter().flat_map(|unit| &unit.functions).map(|it| it.offset).skip(1).peekable();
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

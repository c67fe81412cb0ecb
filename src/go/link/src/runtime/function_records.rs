//! The runtime's record of each function, and all that it refers to.
//!
//! Names, files, tables by address and other data each go into a pool of their own, without repeats.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use ingot_release::object::{AuxKind, Kind};
use ingot_release::runtime::{func_data, pc_data};
use rustc_hash::FxHashMap;

use crate::bytes::{Put, WORD, pad, set_u32, u32_at};
use crate::functions::{Function, Unit, identity};
use crate::islands;
use crate::key::Key;
use crate::object::{Object, Stored};
use crate::program::Context;
use crate::symbols::SymId;

/// More bytes than a table usually takes. Room that is not used costs nothing, where growing copies all.
const ROOM_PER_FUNCTION: usize = 160;
const ABSENT: u32 = u32::MAX;
/// The size of a record's fixed fields, and where they give the lengths of its two lists.
const FIXED_BYTES: u32 = 44;
const TABLE_COUNT: usize = 28;
const DATA_COUNT: usize = 43;

#[derive(Clone, Copy)]
pub enum Table {
    Names,
    /// For each unit, the offsets of its files' names.
    UnitFiles,
    Files,
    PcTables,
    Records,
    FuncData,
    Masks,
}

pub const TABLES: usize = Table::Masks as usize + 1;

/// Something of each table.
pub type Part<'m> = [Cow<'m, [u8]>; TABLES];

struct Pool {
    /// The size of what the table has before these bytes.
    start: u32,
    bytes: Vec<u8>,
    known: FxHashMap<Key, u32>,
}

impl Pool {
    /// `write` appends the entry if it is new.
    fn offset(&mut self, key: Key, align: u32, write: impl FnOnce(&mut Vec<u8>)) -> u32 {
        match self.known.entry(key) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                pad(&mut self.bytes, align);
                let offset = self.start + self.bytes.len() as u32;
                write(&mut self.bytes);
                *entry.insert(offset)
            }
        }
    }

    fn text(&mut self, text: &[u8]) -> u32 {
        self.offset(Key::of_bytes(text, 0), 1, |bytes| _ = bytes.text(text))
    }
}

struct Writer<'w> {
    context: Context<'w>,
    names: Pool,
    unit_files: Pool,
    files: Pool,
    pc_tables: Pool,
    records: Vec<u8>,
    func_data: Pool,
    masks: Pool,
    /// Of the unit at hand, which inlines the same few functions again and again: each one's ID, name and first line.
    callees: FxHashMap<Option<SymId>, [u32; 3]>,
    used_files: Vec<bool>,
    tree: Vec<u8>,
}

/// What these units add to tables that have these sizes so far.
pub fn write(context: Context, units: &[Unit], starts: [u32; TABLES]) -> Part<'static> {
    let count: usize = units.iter().map(|unit| unit.functions.len()).sum();
    let pool = |table: Table, entries_for_each: usize| Pool {
        start: starts[table as usize],
        bytes: Vec::with_capacity(ROOM_PER_FUNCTION * count * entries_for_each.min(1)),
        known: FxHashMap::with_capacity_and_hasher(count * entries_for_each, Default::default()),
    };
    let mut writer = Writer {
        context,
        names: pool(Table::Names, 2),
        unit_files: pool(Table::UnitFiles, 0),
        files: pool(Table::Files, 0),
        pc_tables: pool(Table::PcTables, 4),
        records: Vec::with_capacity(ROOM_PER_FUNCTION * count),
        func_data: pool(Table::FuncData, 2),
        masks: pool(Table::Masks, 0),
        callees: FxHashMap::default(),
        used_files: Vec::new(),
        tree: Vec::new(),
    };
    // An offset of 0 means that there is no table.
    writer.pc_tables.bytes.extend((writer.pc_tables.start == 0).then_some(0));
    units.iter().for_each(|unit| writer.unit(unit));

    let Writer { names, unit_files, files, pc_tables, records, mut func_data, mut masks, .. } = writer;
    pad(&mut func_data.bytes, WORD);
    pad(&mut masks.bytes, WORD);
    [names.bytes, unit_files.bytes, files.bytes, pc_tables.bytes, records, func_data.bytes, masks.bytes].map(Cow::from)
}

/// Of the record at the start of these bytes.
pub fn size(record: &[u8]) -> u32 {
    FIXED_BYTES + 4 * (u32_at(record, TABLE_COUNT) + u32::from(record[DATA_COUNT]))
}

impl Writer<'_> {
    fn unit(&mut self, unit: &Unit) {
        self.callees.clear();
        self.used_files = vec![false; unit.object.files().len()];
        unit.functions.iter().for_each(|function| self.function(function));
        self.list_files(unit.object);
        if let Some(island) = &unit.island {
            // With no tables it is no safe point, and a traceback stops there.
            let (name, start) = (self.names.text(islands::NAME.as_bytes()), self.records.len());
            self.records.u32(island.offset).u32(name).resize(start + FIXED_BYTES as usize, 0);
        }
    }

    fn list_files(&mut self, object: &Object) {
        let length = self.used_files.iter().rposition(|&is_used| is_used).map_or(0, |last| last + 1);
        for (path, &is_used) in object.files().zip(&self.used_files[..length]) {
            let name = if is_used { self.files.text(&self.context.settings.full_path(path)) } else { ABSENT };
            self.unit_files.bytes.u32(name);
        }
    }

    /// Writes the runtime's `_func`.
    fn function(&mut self, function: &Function) {
        function.files().for_each(|file| self.used_files[file as usize] = true);

        let name = self.names.text(function.code.name());
        let tree = self.inline_tree(function);
        // After a recovery the function goes on from here.
        let resumption = self.context.live.deferred_calls_at(function);
        let resumption = resumption.map_or(0, |at| at - self.context.settings.machine.call_opcode_bytes);
        self.records.u32(function.offset).u32(name).u32(function.arguments_size()).u32(resumption);
        for kind in [AuxKind::SpTable, AuxKind::FileTable, AuxKind::LineTable] {
            self.pc_table(function.aux(kind));
        }

        // The inlined calls have their places in both lists, which the object leaves empty.
        let (mut tables, mut data) = (function.auxes(AuxKind::PcData), function.auxes(AuxKind::FuncData));
        let table_count = tables.len().max(tree.map_or(0, |_| pc_data::INLINE_INDEX + 1));
        let data_count = data.len().max(tree.map_or(0, |_| func_data::INLINE_TREE + 1));
        let (id, line) = function.identity();
        let first_file = (self.unit_files.start + self.unit_files.bytes.len() as u32) / 4;
        self.records.u32(table_count as u32).u32(first_file).u32(line);
        self.records.put(&[id, function.runtime_flags(), 0, data_count as u8]);
        for index in 0..table_count {
            let own = tables.next().flatten().and_then(|id| function.code.object.local(id));
            let is_inline_index = index == pc_data::INLINE_INDEX && tree.is_some();
            self.pc_table(if is_inline_index { function.aux(AuxKind::InlineTable) } else { own });
        }
        for index in 0..data_count {
            let own = data.next().flatten().and_then(|id| self.func_data(function, id));
            self.records.u32(tree.filter(|_| index == func_data::INLINE_TREE).or(own).unwrap_or(ABSENT));
        }
    }

    fn pc_table(&mut self, table: Option<Stored>) {
        let offset = table
            .filter(|table| !table.data().is_empty())
            .map_or(0, |table| self.pc_tables.offset(table.content_key(), 1, |bytes| _ = bytes.put(table.data())));
        self.records.u32(offset);
    }

    /// Assembly names the maps of its arguments whether or not a declaration has made them.
    fn func_data(&mut self, function: &Function, id: SymId) -> Option<u32> {
        let hashed = function.code.object.local(id).filter(|data| data.is_hashed());
        let data = hashed.or_else(|| self.context.symbols.stored(id).filter(|data| data.kind() != Kind::Unknown))?;
        let align = if data.align() == 0 { WORD } else { data.align().min(WORD) };
        Some(self.func_data.offset(data.content_key(), align, |bytes| {
            let start = bytes.len();
            bytes.put(data.data()).resize(start + data.size() as usize, 0);
            // Only the records of stack objects refer to anything.
            for reloc in data.relocs() {
                let mask = reloc.target.and_then(|id| data.object.local(id)).expect("an object has its own masks");
                let offset = self.masks.offset(mask.content_key(), WORD, |bytes| _ = bytes.put(mask.data()));
                set_u32(bytes, start + reloc.offset as usize, offset);
            }
        }))
    }

    fn inline_tree(&mut self, function: &Function) -> Option<u32> {
        self.tree.clear();
        for call in function.inlined_calls() {
            self.used_files[call.file as usize] = true;
            let [id, name, line] = *self.callees.entry(call.callee).or_insert_with(|| {
                let local = |id: Option<SymId>| function.code.object.local(id?);
                let callee = local(call.callee).expect("an inlined function has a symbol in the same object");
                let (id, line) = identity(local(callee.aux(AuxKind::FuncInfo)).expect("with its information").data());
                [id.into(), self.names.text(callee.name()), line]
            });
            self.tree.u32(id).u32(name).u32(call.parent_pc).u32(line);
        }
        let tree = Some(&self.tree).filter(|tree| !tree.is_empty())?;
        Some(self.func_data.offset(Key::of_bytes(tree, 0), 4, |bytes| _ = bytes.put(tree)))
    }
}

//! A function with all its tables and its debugging information as bytes.
//!
//! It is made as soon as the code is, by the same thread, and takes much less memory than the [`Function`] does.

use ingot_base::Name;
use ingot_codegen as codegen;
use ingot_release::object::AuxKind;
use ingot_ssa::{Inline, Sym};
use rustc_hash::FxHashMap;

use super::dwarf::{self, Dialect, Piece, Pieces};
use super::metadata::{self, Blob, put_u32s};
use super::{Flags, Function, Preamble, Reloc};

/// What a function's bytes take from its package.
pub struct Encoder {
    files: FxHashMap<Name, u32>,
    dialect: Dialect,
}

#[derive(Debug)]
pub struct Encoded {
    pub(super) sym: Sym,
    pub(super) flags: Flags,
    pub(super) align: u32,
    pub(super) bytes: Vec<u8>,
    pub(super) relocs: Vec<codegen::Reloc>,
    pub(super) marks: Vec<Reloc>,
    pub(super) constants: Vec<Blob>,
    pub(super) jump_tables: Vec<Vec<u32>>,
    /// It ends with a record for each of `inlines`, which has yet to be given its callee.
    pub(super) info: Vec<u8>,
    pub(super) inlines: Vec<Inline>,
    pub(super) tables: Vec<(AuxKind, Option<Blob>)>,
    pub(super) pieces: Pieces,
    pub(super) line_program: Piece,
}

/// The size of the record of an inlined call, and the place of its callee.
pub(super) const CALL_RECORD_SIZE: usize = 24;
pub(super) const CALLEE_FIELD: std::ops::Range<usize> = 12..20;

impl Encoder {
    /// `files` are those of the object.
    pub fn new(preamble: &Preamble, files: &[Name]) -> Encoder {
        Encoder { files: files.iter().copied().zip(0..).collect(), dialect: Dialect::of_header(&preamble.header) }
    }

    pub fn encode(&self, function: Function) -> Encoded {
        let files: Vec<(u32, i32)> = function.files.iter().map(|(at, path)| (*at, self.files[path] as i32)).collect();
        let call_files: Vec<u32> = function.inlined_calls.iter().map(|call| self.files[&call.file]).collect();
        let info = func_info(&function, &files, &call_files);
        let pieces = dwarf::function(&function, self.files[&function.pos.file], &call_files, self.dialect);
        let line_program = dwarf::line_program(&function, &files);

        let table = |changes| Some(metadata::pc_table(changes, function.bytes.len() as u32, function.pc_unit));
        let mut tables = Vec::with_capacity(function.func_data.len() + function.pc_data.len() + 5);
        tables.extend(function.func_data.into_iter().map(|blob| (AuxKind::FuncData, blob)));
        tables.push((AuxKind::SpTable, Some(function.sp_table)));
        tables.push((AuxKind::FileTable, table(&files)));
        tables.push((AuxKind::LineTable, table(&function.lines)));
        if !function.inlined_calls.is_empty() {
            tables.push((AuxKind::InlineTable, Some(function.inline_table)));
        }
        tables.extend(function.pc_data.into_iter().map(|blob| (AuxKind::PcData, Some(blob))));
        tables.extend(function.unwind_info.map(|blob| (AuxKind::UnwindInfo, Some(blob))));

        let inlines = function.inlined_calls.iter().map(|call| call.inline).collect();
        let Function { sym, flags, align, bytes, relocs, marks, constants, jump_tables, .. } = function;
        Encoded {
            sym,
            flags,
            align,
            bytes,
            relocs,
            marks,
            constants,
            jump_tables,
            info,
            inlines,
            tables,
            pieces,
            line_program,
        }
    }
}

fn func_info(function: &Function, file_changes: &[(u32, i32)], call_files: &[u32]) -> Vec<u8> {
    let mut files: Vec<u32> = file_changes.iter().map(|change| change.1 as u32).collect();
    files.sort_unstable();
    files.dedup();
    let fixed = [function.args_size, function.locals_size, function.id.into(), function.pos.line, files.len() as u32];
    let mut info = Vec::with_capacity(4 * (fixed.len() + files.len() + 1) + CALL_RECORD_SIZE * call_files.len());
    put_u32s(&mut info, &fixed);
    put_u32s(&mut info, &files);
    put_u32s(&mut info, &[call_files.len() as u32]);
    for (call, &file) in function.inlined_calls.iter().zip(call_files) {
        put_u32s(&mut info, &[call.parent.unwrap_or(u32::MAX), file, call.inline.call.line, 0, 0, call.parent_pc]);
    }
    info
}

//! A compiled function, made ready for an object.

use ingot_base::{Name, Pos};
use ingot_codegen::{self as codegen, Compiled, Fact, InlinedCall, Lines, LocatedVariable};
use ingot_release::runtime::{func_data, pc_data};
use ingot_ssa::{Attrs, Mark, Sym};
use serde::{Deserialize, Serialize};

use super::metadata::{self, Blob, BlobRole};
use super::{Flags, Reloc, RelocKind};

/// All that can be encoded without knowing the function's package, or the lines that it is on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub sym: Sym,
    pub(super) flags: Flags,
    pub(super) id: u8,
    pub(super) pos: Pos,
    pub(super) align: u32,
    pub(super) pc_unit: u32,
    pub(super) args_size: u32,
    pub(super) locals_size: u32,
    pub(super) bytes: Vec<u8>,
    pub(super) relocs: Vec<codegen::Reloc>,
    pub(super) marks: Vec<Reloc>,
    pub(super) constants: Vec<Blob>,
    pub(super) jump_tables: Vec<Vec<u32>>,
    pub(super) inlined_calls: Vec<InlinedCall>,
    /// Where the file changes. Its table needs the object's numbering of files.
    pub(super) files: Vec<(u32, Name)>,
    pub(super) lines: Vec<(u32, i32)>,
    pub(super) sp_table: Blob,
    pub(super) inline_table: Blob,
    /// By the runtime's index; an empty table fills a gap.
    pub(super) pc_data: Vec<Blob>,
    pub(super) func_data: Vec<Option<Blob>>,
    pub(super) unwind_info: Option<Blob>,

    /// The rest is for debuggers.
    pub(super) is_wrapper: bool,
    pub(super) prologue_end: u32,
    pub(super) lines_of_calls: Lines,
    pub(super) variables: Vec<LocatedVariable>,
}

impl Function {
    pub fn new(compiled: Compiled) -> Function {
        let (code, maps) = (&compiled.code, &compiled.stack_maps);
        let size = code.bytes.len() as u32;
        let table = |fact| metadata::pc_table(code.changes(fact), size, compiled.pc_unit);
        let sites = || code.changes(Fact::Site).iter().map(|&(offset, site)| (offset, compiled.sites[site as usize]));
        let inlines = sites().map(|(offset, site)| (offset, site.inline.map_or(Fact::UNSET, |index| index as i32)));
        let mut inlines: Vec<(u32, i32)> = inlines.collect();
        inlines.dedup_by_key(|change| change.1);
        let mut files: Vec<(u32, Name)> = sites().map(|(offset, site)| (offset, site.file)).collect();
        files.dedup_by_key(|change| change.1);

        let mut pc_data = vec![Blob::new(BlobRole::PcTable, Vec::new()); pc_data::COUNT];
        pc_data[pc_data::UNSAFE_POINT] = table(Fact::Unsafe);
        pc_data[pc_data::STACK_MAP] = table(Fact::StackMap);
        pc_data[pc_data::BOUNDS_FAILURE] = table(Fact::Bounds);

        let arguments = &compiled.arguments;
        let bitmaps = |bitmaps| Blob::new(BlobRole::Bitmaps, metadata::bitmaps(maps.count, bitmaps));
        let mut func_data = vec![None; func_data::COUNT];
        func_data[func_data::ARGUMENT_MAPS] = Some(bitmaps(&maps.args));
        func_data[func_data::LOCAL_MAPS] = Some(bitmaps(&maps.locals));
        func_data[func_data::OPEN_DEFERS] = compiled.open_defers.map(metadata::open_defers);
        if !maps.objects.is_empty() {
            func_data[func_data::STACK_OBJECTS] = Some(metadata::stack_objects(&maps.objects));
        }
        if !arguments.items.is_empty() {
            func_data[func_data::ARGUMENT_LISTING] = Some(metadata::argument_listing(arguments));
        }
        if arguments.has_registers() {
            let in_place = code.changes(Fact::ArgumentsInPlace);
            let [sets, indices] = metadata::argument_liveness(arguments, in_place, size, compiled.pc_unit);
            func_data[func_data::LIVE_ARGUMENTS] = Some(sets);
            pc_data[pc_data::LIVE_ARGUMENTS] = indices;
        }
        while pc_data.pop_if(|table| table.bytes.is_empty()).is_some() {}
        while func_data.pop_if(|data| data.is_none()).is_some() {}

        let is_wrapper = compiled.attrs.intersects(Attrs::WRAPPER | Attrs::ABI_WRAPPER);
        let (sp_table, lines) = (table(Fact::SpDelta), code.changes(Fact::Line).to_vec());
        let mut flags = flags(compiled.attrs, &compiled.marks);
        flags.set(Flags::NO_SPLIT, !compiled.checks_stack);
        let code = compiled.code;
        Function {
            sym: compiled.sym,
            flags,
            id: metadata::func_id(compiled.sym, is_wrapper),
            pos: compiled.pos,
            align: compiled.align,
            pc_unit: compiled.pc_unit,
            args_size: compiled.args_size,
            locals_size: compiled.locals_size,
            bytes: code.bytes,
            relocs: code.relocs,
            marks: marks(&compiled.marks),
            constants: code.constants.into_iter().map(|bytes| Blob::new(BlobRole::Constant, bytes)).collect(),
            jump_tables: code.jump_tables,
            inlined_calls: compiled.inlined_calls,
            files,
            sp_table,
            inline_table: metadata::pc_table(&inlines, size, compiled.pc_unit),
            pc_data,
            func_data,
            unwind_info: compiled.unwind_info.map(|bytes| Blob::new(BlobRole::UnwindInfo, bytes)),
            is_wrapper,
            prologue_end: code.prologue_end,
            lines,
            lines_of_calls: compiled.lines,
            variables: compiled.variables,
        }
    }

    /// Makes it what the same source on other lines gives. `new` must keep the lines apart and in their order.
    pub fn replace_lines(&mut self, new: impl Fn(u32) -> u32) {
        self.pos.line = new(self.pos.line);
        for InlinedCall { inline, .. } in &mut self.inlined_calls {
            (inline.call.line, inline.start_line) = (new(inline.call.line), new(inline.start_line));
        }
        for LocatedVariable { variable, .. } in &mut self.variables {
            (variable.line, variable.last_line) = (new(variable.line), variable.last_line.map(&new));
        }
        self.lines.iter_mut().for_each(|(_, line)| *line = new(*line as u32) as i32);
        self.lines_of_calls.replace_lines(new);
    }
}

/// Those that are known before there is code.
pub(super) fn flags(attrs: Attrs, marks: &[Mark]) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::DUPLICABLE, attrs.contains(Attrs::DUPLICABLE));
    flags.set(Flags::LINKNAMED, attrs.contains(Attrs::LINKNAMED));
    flags.set(Flags::PACKAGE_INIT, attrs.contains(Attrs::PACKAGE_INIT));
    flags.set(Flags::ABI_WRAPPER, attrs.contains(Attrs::ABI_WRAPPER));
    flags.set(Flags::NO_SPLIT, attrs.contains(Attrs::NO_SPLIT));
    flags.set(Flags::REFLECT_METHOD, marks.contains(&Mark::UsesAnyMethod));
    flags
}

pub(super) fn marks(marks: &[Mark]) -> Vec<Reloc> {
    let mut marks = marks.to_vec();
    marks.sort_unstable();
    marks.dedup();
    let reloc = |kind, target, addend: u32| Some(Reloc { offset: 0, kind, target, addend: addend.into() });
    let mark = |mark| match mark {
        Mark::UsesInInterface(sym) => reloc(RelocKind::UsesInInterface, sym, 0),
        Mark::UsesInterfaceMethod(sym, offset) => reloc(RelocKind::UsesInterfaceMethod, sym, offset),
        Mark::UsesNamedMethod(sym) => reloc(RelocKind::UsesNamedMethod, sym, 0),
        Mark::UsesAnyMethod => None,
    };
    marks.into_iter().filter_map(mark).collect()
}

//! The entries for functions, inlined calls and variables.

use std::ops::Range;

use gimli::{
    DW_INL_inlined, DW_OP_addr, DW_OP_call_frame_cfa, DW_RLE_base_addressx, DW_RLE_end_of_list, DW_RLE_offset_pair,
};
use ingot_codegen::LocatedVariable;
use ingot_release::object::DwarfEntry;
use ingot_ssa::{Binding, Inline, Sym, VariableRole};

use super::{Dialect, Link, Piece};
use crate::go::{Enumerator, Function, RelocKind};

const IS_EXTERNAL: u8 = 1;

impl Piece {
    fn entry(&mut self, entry: DwarfEntry) -> &mut Piece {
        self.put(&[entry as u8])
    }
}

pub(crate) fn global(sym: Sym, descriptor: Sym) -> Piece {
    let mut piece = Piece::default();
    piece.entry(DwarfEntry::Global).symbol(sym).on_address(DW_OP_addr.0, sym);
    piece.link(Link::Type(descriptor)).put(&[IS_EXTERNAL]);
    piece
}

pub(crate) fn constants(enumerators: &[Enumerator]) -> Piece {
    let mut piece = Piece::default();
    for Enumerator { name, descriptor, value } in enumerators {
        piece.entry(DwarfEntry::Constant).symbol(*name).link(Link::Type(*descriptor)).signed(*value);
    }
    piece
}

pub(crate) fn abstract_function(inline: Inline) -> Piece {
    let mut piece = Piece::default();
    piece
        .entry(DwarfEntry::AbstractFunction)
        .symbol(inline.callee)
        .put(&[DW_INL_inlined.0])
        .unsigned(inline.start_line);
    piece.put(&[IS_EXTERNAL]).entry(DwarfEntry::End);
    piece
}

/// What describes one function.
#[derive(Debug)]
pub(crate) struct Pieces {
    pub info: Piece,
    pub ranges: Piece,
    pub locations: Piece,
}

/// The files, its own and each inlined call's, are the object's indices.
pub(crate) fn function(function: &Function, file: u32, call_files: &[u32], dialect: Dialect) -> Pieces {
    let (calls, variables) = (function.inlined_calls.len(), function.variables.len());
    let mut nested: Vec<_> = function.inlined_calls.iter().map(|call| call.parent).zip(0..).collect();
    nested.sort_unstable();
    let stretches: usize = function.variables.iter().map(|variable| variable.locations.len()).sum();
    let out = Pieces {
        info: Piece::with_capacity(128 + 24 * (calls + variables), 4 + 2 * calls + 3 * variables),
        ranges: Piece::with_capacity(24 * (calls + variables), calls + variables),
        locations: Piece::with_capacity(16 * stretches, variables),
    };
    let mut writer = Writer { function, dialect, call_files, nested: &nested, out, expression: Piece::default() };
    let (info, sym, size) = (&mut writer.out.info, function.sym, function.bytes.len() as u32);
    info.entry(if function.is_wrapper { DwarfEntry::Wrapper } else { DwarfEntry::Function }).symbol(sym);
    match dialect.is_version_5 {
        true => info.link(Link::AddressIndex(sym)).unsigned(size),
        false => info.link(Link::Address(sym, 0)).link(Link::Address(sym, size)),
    };
    info.put(&[1, DW_OP_call_frame_cfa.0]);
    match function.is_wrapper {
        true => info.put(&[1]),
        false => info.word(file + 1).unsigned(function.pos.line).put(&[IS_EXTERNAL]),
    };
    writer.contents(None);
    // A debugger needs these to print an interface.
    for mark in function.marks.iter().filter(|mark| mark.kind == RelocKind::UsesInInterface) {
        writer.out.info.link(Link::Wanted(mark.target));
    }
    let Pieces { info, ranges, locations } = writer.out;
    Pieces { info: info.trimmed(), ranges: ranges.trimmed(), locations: locations.trimmed() }
}

struct Writer<'a> {
    function: &'a Function,
    dialect: Dialect,
    call_files: &'a [u32],
    /// Each inlined call after the one that holds it, sorted.
    nested: &'a [(Option<u32>, u32)],
    out: Pieces,
    /// Room to work in.
    expression: Piece,
}

impl Writer<'_> {
    /// The code in which the function, or an inlined call, is on these lines.
    fn range_list(&mut self, inline: Option<u32>, lines: Range<u32>) {
        let ranges = self.function.lines_of_calls.ranges(inline, lines, 0..self.function.bytes.len() as u32);
        let (list, sym) = (&mut self.out.ranges, self.function.sym);
        self.out.info.link(Link::Ranges(list.bytes.len() as u32));
        if self.dialect.is_version_5 {
            list.put(&[DW_RLE_base_addressx.0]).link(Link::AddressIndex(sym));
            ranges.for_each(|range| _ = list.put(&[DW_RLE_offset_pair.0]).unsigned(range.start).unsigned(range.end));
            list.put(&[DW_RLE_end_of_list.0]);
        } else {
            for range in ranges {
                list.link(Link::UnitOffset(sym, range.start)).link(Link::UnitOffset(sym, range.end));
            }
            list.end_list();
        }
    }

    /// Where an inlined call and a scope share code, gdb takes the one that comes first for the innermost.
    fn contents(&mut self, inline: Option<u32>) {
        let later = &self.nested[self.nested.partition_point(|it| it.0 < inline)..];
        for &(_, index) in later.iter().take_while(|it| it.0 == inline) {
            let (call, info) = (self.function.inlined_calls[index as usize].inline, &mut self.out.info);
            info.entry(DwarfEntry::InlinedCall).link(Link::Origin(index));
            self.range_list(Some(index), Binding::ALWAYS);
            let info = self.out.info.word(self.call_files[index as usize] + 1);
            if self.dialect.is_darwin {
                info.word(call.call.line)
            } else {
                info.unsigned(call.call.line)
            };
            self.contents(Some(index));
        }
        self.variables(inline);
        self.out.info.entry(DwarfEntry::End);
    }

    /// Variables are in the order of their declarations. Those that go out of scope together share an entry for it.
    fn variables(&mut self, inline: Option<u32>) {
        let all = &self.function.variables;
        let mut open_scopes: Vec<u32> = Vec::new();
        for located in all[all.partition_point(|it| it.inline < inline)..].iter().take_while(|it| it.inline == inline) {
            let (first, last) = (located.variable.line, located.variable.last_line);
            while open_scopes.pop_if(|&mut end| last.is_none_or(|last| end < last)).is_some() {
                self.out.info.entry(DwarfEntry::End);
            }
            if let Some(last) = last.filter(|last| open_scopes.last() != Some(last)) {
                self.out.info.entry(DwarfEntry::Scope);
                self.range_list(inline, first..last + 1);
                open_scopes.push(last);
            }
            self.variable(located);
        }
        open_scopes.iter().for_each(|_| _ = self.out.info.entry(DwarfEntry::End));
    }

    fn variable(&mut self, LocatedVariable { variable, inline, locations }: &LocatedVariable) {
        let (Pieces { info, locations: lists, .. }, function) = (&mut self.out, self.function);
        let only = &mut self.expression;
        only.bytes.clear();
        if let [(range, location)] = &locations[..]
            && *range == function.lines_of_calls.extent(*inline)
        {
            only.expression(location, variable.size);
        }
        let length = u8::try_from(only.bytes.len()).ok().filter(|&length| length > 0 || locations.is_empty());
        let entry = match (variable.role, length) {
            (VariableRole::Local, Some(_)) => DwarfEntry::Local,
            (VariableRole::Local, None) => DwarfEntry::MovingLocal,
            (_, Some(_)) => DwarfEntry::Parameter,
            (_, None) => DwarfEntry::MovingParameter,
        };
        info.entry(entry).text(&variable.name);
        if variable.role != VariableRole::Local {
            info.put(&[(variable.role == VariableRole::Result).into()]);
        }
        info.unsigned(variable.line).link(Link::Type(variable.descriptor));
        if let Some(length) = length {
            info.put(&[length]).put(&only.bytes);
        } else {
            info.link(Link::Locations(lists.bytes.len() as u32));
            lists.location_list(function.sym, locations, variable.size, self.dialect, only);
        }
    }
}

//! The entries for functions, inlined calls and variables.

use std::ops::Range;

use gimli::{
    DW_INL_inlined, DW_OP_addr, DW_OP_call_frame_cfa, DW_OP_deref, DW_OP_fbreg, DW_RLE_base_addressx,
    DW_RLE_end_of_list, DW_RLE_offset_pair,
};
use ingot_codegen::FramedVariable;
use ingot_release::object::DwarfEntry;
use ingot_ssa::{Inline, Sym, VariableRole};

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
    piece.entry(DwarfEntry::Global).text(sym).put(&[9, DW_OP_addr.0]).link(Link::Address(sym, 0));
    piece.link(Link::Type(descriptor)).put(&[IS_EXTERNAL]);
    piece
}

pub(crate) fn constants(enumerators: &[Enumerator]) -> Piece {
    let mut piece = Piece::default();
    for Enumerator { name, descriptor, value } in enumerators {
        piece.entry(DwarfEntry::Constant).text(name).link(Link::Type(*descriptor)).signed(*value);
    }
    piece
}

pub(crate) fn abstract_function(inline: Inline) -> Piece {
    let mut piece = Piece::default();
    piece.entry(DwarfEntry::AbstractFunction).text(inline.callee).put(&[DW_INL_inlined.0]).unsigned(inline.start_line);
    piece.put(&[IS_EXTERNAL]).entry(DwarfEntry::End);
    piece
}

/// The function's entry and its lists of ranges. The files, its own and each inlined call's, are the object's indices.
pub(crate) fn function(function: &Function, file: u32, call_files: &[u32], dialect: Dialect) -> (Piece, Piece) {
    let mut writer = Writer { function, dialect, info: Piece::default(), ranges: Piece::default() };
    let (info, sym, size) = (&mut writer.info, function.sym, function.bytes.len() as u32);
    info.entry(if function.is_wrapper { DwarfEntry::Wrapper } else { DwarfEntry::Function }).text(sym);
    match dialect.is_version_5 {
        true => info.link(Link::AddressIndex(sym)).unsigned(size),
        false => info.link(Link::Address(sym, 0)).link(Link::Address(sym, size)),
    };
    info.put(&[1, DW_OP_call_frame_cfa.0]);
    match function.is_wrapper {
        true => info.put(&[1]),
        false => info.word(file + 1).unsigned(function.pos.line).put(&[IS_EXTERNAL]),
    };
    writer.variables();
    writer.inlined_calls(call_files);
    writer.info.entry(DwarfEntry::End);
    // A debugger needs these to print an interface.
    for mark in function.marks.iter().filter(|mark| mark.kind == RelocKind::UsesInInterface) {
        writer.info.link(Link::Wanted(mark.target));
    }
    (writer.info, writer.ranges)
}

struct Writer<'a> {
    function: &'a Function,
    dialect: Dialect,
    info: Piece,
    ranges: Piece,
}

/// The stretches of code over which each value of a fact holds.
fn stretches(changes: &[(u32, i32)], size: usize) -> impl Iterator<Item = (Range<u32>, i32)> {
    let ends = changes.iter().skip(1).map(|change| change.0).chain([size as u32]);
    changes.iter().zip(ends).map(|(&(start, value), end)| (start..end, value))
}

fn extend(ranges: &mut Vec<Range<u32>>, next: Range<u32>) {
    match ranges.last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => ranges.push(next),
    }
}

impl Writer<'_> {
    fn range_list(&mut self, ranges: &[Range<u32>]) {
        let (list, sym) = (&mut self.ranges, self.function.sym);
        self.info.link(Link::Ranges(list.bytes.len() as u32));
        if self.dialect.is_version_5 {
            list.put(&[DW_RLE_base_addressx.0]).link(Link::AddressIndex(sym));
            ranges
                .iter()
                .for_each(|range| _ = list.put(&[DW_RLE_offset_pair.0]).unsigned(range.start).unsigned(range.end));
            list.put(&[DW_RLE_end_of_list.0]);
        } else {
            for range in ranges {
                list.link(Link::UnitOffset(sym, range.start)).link(Link::UnitOffset(sym, range.end));
            }
            list.put(&[0; 16]);
        }
    }

    /// Variables are in the order of their declarations. Those that go out of scope together share an entry for it.
    fn variables(&mut self) {
        let function = self.function;
        let mut open_scopes: Vec<u32> = Vec::new();
        for framed in &function.variables {
            let (first, last) = (framed.variable.line, framed.variable.last_line);
            while open_scopes.pop_if(|&mut end| last.is_none_or(|last| end < last)).is_some() {
                self.info.entry(DwarfEntry::End);
            }
            if let Some(last) = last.filter(|last| open_scopes.last() != Some(last)) {
                let mut ranges = Vec::new();
                for (range, line) in stretches(&function.lines, function.bytes.len()) {
                    if (first..=last).contains(&(line as u32)) {
                        extend(&mut ranges, range);
                    }
                }
                self.info.entry(DwarfEntry::Scope);
                self.range_list(&ranges);
                open_scopes.push(last);
            }
            self.variable(framed);
        }
        open_scopes.iter().for_each(|_| _ = self.info.entry(DwarfEntry::End));
    }

    fn variable(&mut self, FramedVariable { variable, offset, is_indirect }: &FramedVariable) {
        let info = &mut self.info;
        match variable.role {
            VariableRole::Local => info.entry(DwarfEntry::Local).text(variable.name),
            role => info.entry(DwarfEntry::Parameter).text(variable.name).put(&[(role == VariableRole::Result).into()]),
        };
        let mut location = Piece::default();
        location.put(&[DW_OP_fbreg.0]).signed((*offset).into()).put(if *is_indirect { &[DW_OP_deref.0] } else { &[] });
        info.unsigned(variable.line).link(Link::Type(variable.descriptor));
        info.put(&[location.bytes.len() as u8]).put(&location.bytes);
    }

    fn inlined_calls(&mut self, call_files: &[u32]) {
        let (function, calls) = (self.function, &self.function.inlined_calls);
        let mut ranges: Vec<Vec<Range<u32>>> = vec![Vec::new(); calls.len()];
        for (range, innermost) in stretches(&function.inlines, function.bytes.len()) {
            for index in std::iter::successors(u32::try_from(innermost).ok(), |&index| calls[index as usize].parent) {
                extend(&mut ranges[index as usize], range.clone());
            }
        }
        // The first list is the function's own. Each has the last call first.
        let mut children: Vec<Vec<usize>> = vec![Vec::new(); calls.len() + 1];
        for (index, call) in calls.iter().enumerate().rev() {
            children[call.parent.map_or(0, |parent| parent as usize + 1)].push(index);
        }
        let mut path = vec![0];
        while let Some(&open) = path.last() {
            let Some(index) = children[open].pop() else {
                path.pop();
                if !path.is_empty() {
                    self.info.entry(DwarfEntry::End);
                }
                continue;
            };
            let inline = calls[index].inline;
            self.info.entry(DwarfEntry::InlinedCall).link(Link::Origin(inline));
            self.range_list(&ranges[index]);
            self.info.word(call_files[index] + 1);
            match self.dialect.is_darwin {
                true => self.info.word(inline.call.line),
                false => self.info.unsigned(inline.call.line),
            };
            path.push(index + 1);
        }
    }
}

//! A function's part of its unit's line program.

use gimli::{
    DW_LNE_end_sequence, DW_LNE_set_address, DW_LNS_advance_line, DW_LNS_advance_pc, DW_LNS_set_file,
    DW_LNS_set_prologue_end,
};

use super::Piece;
use crate::go::Function;

/// The linker's header gives a special opcode these steps in line.
const LINE_BASE: i32 = -4;
const LINE_RANGE: u32 = 10;
const OPCODE_BASE: u32 = 11;

/// An extended opcode follows a zero, and its length with its operand.
const EXTENDED_OPCODE: u8 = 0;
const END_SEQUENCE: [u8; 3] = [0, 1, DW_LNE_end_sequence.0];

/// `files` has the offsets at which the file changes, with its index in the object.
pub(crate) fn line_program(function: &Function, mut files: &[(u32, i32)]) -> Piece {
    let mut lines = &function.lines[..];
    let mut piece = Piece::with_capacity(24 + 3 * (lines.len() + files.len()), 1);
    piece.put(&[EXTENDED_OPCODE]).on_address(DW_LNE_set_address.0, function.sym);
    let size = function.bytes.len() as u32;
    let mut prologue_end = Some(function.prologue_end).filter(|&end| end < size);
    let (mut offset, mut line) = (0, 1);
    let start = |changes: &[(u32, i32)]| changes.first().map(|change| change.0);
    while let Some(at) = [start(files), start(lines), prologue_end].into_iter().flatten().min() {
        if start(files) == Some(at) {
            piece.put(&[DW_LNS_set_file.0]).unsigned(files[0].1 as u32 + 1);
            files = &files[1..];
        }
        if prologue_end.take_if(|&mut end| end == at).is_some() {
            piece.put(&[DW_LNS_set_prologue_end.0]);
        }
        let mut line_step = 0;
        if start(lines) == Some(at) {
            line_step = lines[0].1 - std::mem::replace(&mut line, lines[0].1);
            lines = &lines[1..];
        }
        add_row(&mut piece, at - std::mem::replace(&mut offset, at), line_step);
    }
    piece.put(&[DW_LNS_advance_pc.0]).unsigned(size - offset).put(&END_SEQUENCE);
    piece
}

fn add_row(piece: &mut Piece, pc_step: u32, mut line_step: i32) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE as i32).contains(&line_step) {
        piece.put(&[DW_LNS_advance_line.0]).signed(std::mem::take(&mut line_step).into());
    }
    let in_place = OPCODE_BASE + (line_step - LINE_BASE) as u32;
    match u8::try_from(pc_step.saturating_mul(LINE_RANGE).saturating_add(in_place)) {
        Ok(special) => piece.put(&[special]),
        Err(_) => piece.put(&[DW_LNS_advance_pc.0]).unsigned(pc_step).put(&[in_place as u8]),
    };
}

//! How to find a function's caller from any of its instructions, made from its table of stack depths.

use gimli::constants::*;

use super::{Chunk, FRAMES, Fixup};
use crate::bytes::{Put, WORD, pad, set_u32};
use crate::functions::Function;
use crate::image::Image;

const VERSION: u8 = 3;
/// Saved registers are counted in words, downwards: -8 as a signed LEB128.
const DATA_ALIGN: u8 = 0x78;

/// Fills in the length of the entry that starts here.
fn close(chunk: &mut Chunk, start: usize) {
    pad(&mut chunk.bytes, WORD);
    let length = chunk.bytes.len() - start - 4;
    set_u32(&mut chunk.bytes, start, length as u32);
}

/// What holds on entry to any function.
pub(super) fn common_entry(image: &Image) -> Chunk {
    let (machine, mut chunk) = (image.settings.machine, Chunk::default());
    let (stack, link) = (machine.stack_register, machine.return_register);
    chunk.u32(0).u32(u32::MAX).u8(VERSION).text("").put(&[1, DATA_ALIGN, link]);
    chunk.put(&[DW_CFA_def_cfa.0, stack, machine.call_pushes as u8]);
    match machine.call_pushes {
        0 => chunk.put(&[DW_CFA_same_value.0, link, DW_CFA_val_offset.0, stack, 0]),
        _ => chunk.put(&[DW_CFA_offset_extended.0, link, 1]),
    };
    close(&mut chunk, 0);
    chunk
}

pub(super) fn entry(chunk: &mut Chunk, image: &Image, function: &Function) {
    let (machine, start) = (image.settings.machine, chunk.bytes.len());
    let address = image.code_address(function);
    chunk.u32(0).field(Fixup::Offset(FRAMES, 0)).field(Fixup::Address(address)).u64(function.size.into());
    let (has_link_register, link) = (machine.call_pushes == 0, machine.return_register);
    if has_link_register && function.is_top_frame() {
        chunk.put(&[DW_CFA_undefined.0, link]);
    }
    // The row that is in force starts at `row`, and the next run of code at `next`.
    let (mut row, mut next, mut current) = (0, 0, 0);
    for (end, depth) in function.stack_depths(machine.pc_unit) {
        let depth = depth.max(0) as u64;
        if depth != current {
            advance(chunk, next - row);
            (row, current) = (next, depth);
            chunk.u8(DW_CFA_def_cfa_offset.0).unsigned(depth + u64::from(machine.call_pushes));
            if has_link_register && !function.is_top_frame() {
                // A function that has a frame keeps its return address at the bottom.
                match depth {
                    0 => chunk.put(&[DW_CFA_same_value.0, link]),
                    _ => chunk.put(&[DW_CFA_offset_extended.0, link]).unsigned(depth / u64::from(WORD)),
                };
            }
        }
        next = end;
    }
    close(chunk, start);
}

fn advance(chunk: &mut Chunk, bytes: u32) {
    match bytes {
        0..0x40 => chunk.u8(DW_CFA_advance_loc.0 | bytes as u8),
        0x40..0x100 => chunk.put(&[DW_CFA_advance_loc1.0, bytes as u8]),
        0x100..0x1_0000 => chunk.u8(DW_CFA_advance_loc2.0).u16(bytes as u16),
        _ => chunk.u8(DW_CFA_advance_loc4.0).u32(bytes),
    };
}

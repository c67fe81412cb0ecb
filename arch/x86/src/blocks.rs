//! Covers a block of 16 bytes or more with vectors. A remainder takes one more access, which overlaps the last.

use crate::asm::{Alu, Asm, Condition};
use crate::encode::Address;

const VECTOR: i32 = 16;
/// The bytes that one turn of a loop covers.
const STRIDE: i32 = 64;

/// The offsets of the vectors that cover `start..end`.
pub fn vectors(start: i32, end: i32) -> impl Iterator<Item = i32> {
    (start..end).step_by(VECTOR as usize).map(move |offset| offset.min(end - VECTOR))
}

/// Calls `access` with an index, if it is in the loop, and an offset.
pub fn in_loop(asm: &mut Asm, size: i32, counter: u8, access: impl Fn(&mut Asm, Option<(u8, u8)>, i32)) {
    let looped = size - size % STRIDE;
    asm.clear(counter);
    let top = asm.0.start_bounded_loop();
    vectors(0, STRIDE).for_each(|offset| access(asm, Some((counter, 1)), offset));
    asm.alu_const(Alu::Add, 4, counter, STRIDE);
    asm.alu_const(Alu::Cmp, 4, counter, looped);
    asm.jump_if(Condition::BELOW, top);
    vectors(looped, size).for_each(|offset| access(asm, None, offset));
}

fn copy_vector(asm: &mut Asm, to: u8, from: u8, temp: u8, index: Option<(u8, u8)>, offset: i32) {
    asm.load_vector(temp, Address { index, ..Address::at(from, offset) });
    asm.store_vector(Address { index, ..Address::at(to, offset) }, temp);
}

pub fn copy(asm: &mut Asm, to: u8, from: u8, size: i32, temp: u8) {
    vectors(0, size).for_each(|offset| copy_vector(asm, to, from, temp, None, offset));
}

pub fn copy_loop(asm: &mut Asm, to: u8, from: u8, size: i32, temp: u8, counter: u8) {
    in_loop(asm, size, counter, |asm, index, offset| copy_vector(asm, to, from, temp, index, offset));
}

//! Clearing and copying blocks of 16 bytes or more. A remainder takes one more access, which overlaps the last.

use ingot_ssa::Ty;

use crate::asm::{Alu, Asm, Condition};
use crate::encode::{Address, Bytes, Opcode};
use crate::regs::{RAX, RCX, RDI, RSI, ZERO};

const VECTOR: i32 = 16;
/// The bytes that one turn of a loop covers.
const STRIDE: i32 = 64;

/// The offsets of the vectors that cover `start..end`.
fn vectors(start: i32, end: i32) -> impl Iterator<Item = i32> {
    (start..end).step_by(VECTOR as usize).map(move |offset| offset.min(end - VECTOR))
}

/// Calls `access` with an index, if it is in the loop, and an offset.
fn in_loop(asm: &mut Asm, size: i32, counter: u8, access: impl Fn(&mut Asm, Option<(u8, u8)>, i32)) {
    let looped = size - size % STRIDE;
    asm.clear(counter);
    let top = asm.0.start_bounded_loop();
    vectors(0, STRIDE).for_each(|offset| access(asm, Some((counter, 1)), offset));
    asm.alu_const(Alu::Add, 4, counter, STRIDE);
    asm.alu_const(Alu::Cmp, 4, counter, looped);
    asm.jump_if(Condition::BELOW, top);
    vectors(looped, size).for_each(|offset| access(asm, None, offset));
}

pub fn zero(asm: &mut Asm, to: Address, size: i32) {
    vectors(0, size).for_each(|offset| asm.store_vector(to.plus(offset), ZERO));
}

pub fn zero_loop(asm: &mut Asm, to: Address, size: i32, counter: u8) {
    in_loop(asm, size, counter, |asm, index, offset| asm.store_vector(Address { index, ..to.plus(offset) }, ZERO));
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

/// Repeats a string instruction over whole words. Returns the offset from their end of a word that covers the rest.
fn repeat(asm: &mut Asm, opcode: u8, size: i64) -> Option<i32> {
    asm.mov_const(RCX, size / 8);
    asm.put(Bytes::bare(Opcode::new(opcode).prefixed(0xf3).wide()));
    (size % 8 != 0).then_some((size % 8) as i32 - 8)
}

/// At RDI.
pub fn zero_rep(asm: &mut Asm, size: i64) {
    asm.clear(RAX);
    if let Some(last) = repeat(asm, 0xab, size) {
        asm.store(Ty::I64, Address::at(RDI, last), RAX);
    }
}

/// From RSI to RDI.
pub fn copy_rep(asm: &mut Asm, size: i64) {
    if let Some(last) = repeat(asm, 0xa5, size) {
        asm.mov(RAX, Address::at(RSI, last));
        asm.store(Ty::I64, Address::at(RDI, last), RAX);
    }
}

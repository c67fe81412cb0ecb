//! Clearing blocks of 16 bytes or more, and the string instructions for the largest.

use ingot_ssa::Ty;

use crate::regs::{RAX, RCX, RDI, RSI, ZERO};
use ingot_x86::asm::Asm;
use ingot_x86::blocks::{in_loop, vectors};
use ingot_x86::encode::{Address, Bytes, Opcode};

pub fn zero(asm: &mut Asm, to: Address, size: i32) {
    vectors(0, size).for_each(|offset| asm.store_vector(to.plus(offset), ZERO));
}

pub fn zero_loop(asm: &mut Asm, to: Address, size: i32, counter: u8) {
    in_loop(asm, size, counter, |asm, index, offset| asm.store_vector(Address { index, ..to.plus(offset) }, ZERO));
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

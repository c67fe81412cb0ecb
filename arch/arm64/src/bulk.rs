//! Clearing and copying blocks, by accesses that join into pairs. A remainder takes one more, which overlaps the last.
//!
//! A loop advances copies of its pointers, so the originals keep their objects alive if it is preempted.

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::branch::Test;
use crate::regs::{SCRATCH, ZERO};

const WORD: i64 = 8;
const VECTOR: i64 = 16;
/// The bytes that one turn of a loop covers.
const STRIDE: i64 = 64;

/// The offsets of the accesses of `width` bytes that cover `0..size`.
fn offsets(size: i64, width: i64) -> impl Iterator<Item = i64> {
    (0..size).step_by(width as usize).map(move |offset| offset.min(size - width))
}

/// Has `cover` do a stride at a time, moving `pointers` along, and then the rest.
fn in_loop(asm: &mut Asm, size: i64, counter: u8, pointers: &[u8], cover: impl Fn(&mut Asm, i64)) {
    asm.mov_const(counter, size / STRIDE);
    let top = asm.0.bytes.len();
    cover(asm, STRIDE);
    pointers.iter().for_each(|&pointer| asm.add_const(pointer, pointer, STRIDE));
    asm.add_const(counter, counter, -1);
    asm.repeat_if(Test::is_zero(counter).negated(), top);
    cover(asm, size % STRIDE);
}

fn zero_at(asm: &mut Asm, base: u8, start: i64, size: i64) {
    offsets(size, WORD).for_each(|offset| asm.access(Access::STORE_WORD, ZERO, Address::at(base, start + offset)));
}

pub fn zero(asm: &mut Asm, to: Address, size: i64) {
    let (base, start) = asm.near(to, size);
    zero_at(asm, base, start, size);
}

pub fn zero_loop(asm: &mut Asm, to: Address, size: i64, counter: u8) {
    asm.load_address(SCRATCH, to);
    in_loop(asm, size, counter, &[SCRATCH], |asm, size| zero_at(asm, SCRATCH, 0, size));
}

pub fn copy(asm: &mut Asm, to: u8, from: u8, size: i64, vectors: [u8; 2]) {
    for start in (0..size).step_by(2 * VECTOR as usize) {
        for (access, base) in [(Access::STORE_VECTOR.as_load(), from), (Access::STORE_VECTOR, to)] {
            for (offset, vector) in offsets(size - start, VECTOR).zip(vectors) {
                asm.access(access, vector, Address::at(base, start + offset));
            }
        }
    }
}

pub fn copy_loop(asm: &mut Asm, to: u8, from: u8, size: i64, vectors: [u8; 2], source: u8, counter: u8) {
    asm.mov(SCRATCH, to);
    asm.mov(source, from);
    in_loop(asm, size, counter, &[SCRATCH, source], |asm, size| copy(asm, SCRATCH, source, size, vectors));
}

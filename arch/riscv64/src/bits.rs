//! What Zbb does in one instruction, for the level that lacks it.

use crate::asm::Asm;
use crate::branch::Test;
use crate::float::{EXPONENT_BIAS, FRACTION_BITS, FROM_UNSIGNED, Rounding};
use crate::opcode::{ADD, AND, DOUBLE, FMV_TO_INT, MUL, OR, SLL, SRL, SUB, XOR};
use crate::regs::SCRATCH;

/// `shift` goes to the right, with the sign or without.
pub fn extend(asm: &mut Asm, shift: u32, to: u8, x: u8, width: i64) {
    asm.op_const(SLL, to, x, 64 - width);
    asm.op_const(shift, to, to, 64 - width);
}

/// Rounding towards zero keeps the highest bit where it is, so the exponent is that bit's number.
pub fn length(asm: &mut Asm, to: u8, x: u8, float: u8) {
    asm.unary(FROM_UNSIGNED | Rounding::TowardZero as u32, float, x);
    asm.unary(FMV_TO_INT | DOUBLE, to, float);
    asm.unless(Test::is_zero(to), |asm| {
        asm.op_const(SRL, to, to, FRACTION_BITS);
        asm.op_const(ADD, to, to, 1 - EXPONENT_BIAS);
    });
}

/// Counts within each 2 bits, then each 4 and each 8, and lets a multiplication add the bytes. A mask of every other
/// group gives the mask of the groups half as long, when it is combined with itself half a group further on.
pub fn count_ones(asm: &mut Asm, to: u8, x: u8, nibbles: u8, mask: u8) {
    let refine = |asm: &mut Asm, coarser: u8, by: i64| {
        asm.op_const(SLL, SCRATCH, coarser, by);
        asm.op(XOR, mask, coarser, SCRATCH);
    };
    asm.mov_const(nibbles, 0x0f0f_0f0f_0f0f_0f0f);
    refine(asm, nibbles, 2);
    refine(asm, mask, 1);
    asm.op_const(SRL, SCRATCH, x, 1);
    asm.op(AND, mask, mask, SCRATCH);
    asm.op(SUB, to, x, mask);

    refine(asm, nibbles, 2);
    asm.op_const(SRL, SCRATCH, to, 2);
    asm.op(AND, to, to, mask);
    asm.op(AND, mask, mask, SCRATCH);
    asm.op(ADD, to, to, mask);

    asm.op_const(SRL, mask, to, 4);
    asm.op(ADD, to, to, mask);
    asm.op(AND, to, to, nibbles);

    // The lowest bit of each byte.
    asm.op_const(SRL, mask, nibbles, 3);
    asm.op(AND, mask, mask, nibbles);
    asm.op(MUL, to, to, mask);
    asm.op_const(SRL, to, to, 56);
}

/// `to` is not `x`.
pub fn swap_bytes(asm: &mut Asm, to: u8, x: u8, count: i64) {
    asm.op_const(AND, to, x, 0xff);
    for byte in 1..count {
        asm.op_const(SLL, to, to, 8);
        asm.op_const(SRL, SCRATCH, x, 8 * byte);
        asm.op_const(AND, SCRATCH, SCRATCH, 0xff);
        asm.op(OR, to, to, SCRATCH);
    }
}

//! The ops on floats that take several instructions.

use ingot_ssa::Ty;

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::branch::Test;
use crate::opcode::{DOUBLE, FADD, FEQ, FMV_FROM_INT, FMV_TO_INT, FSGNJ, SLL, SLTU, SRL, fits};
use crate::regs::{SCRATCH, ZERO};

/// A float of 64 bits has a sign, an exponent to which this bias is added, and a fraction of so many bits.
pub const EXPONENT_BIAS: i64 = 1023;
pub const FRACTION_BITS: i64 = 52;

/// Between a float and an integer of 64 bits. Each lacks its [`Rounding`].
const TO_SIGNED: u32 = 0xc220_0053;
const FROM_SIGNED: u32 = 0xd220_0053;
pub const FROM_UNSIGNED: u32 = 0xd230_0053;

#[derive(Clone, Copy)]
pub enum Rounding {
    ToEven = 0,
    TowardZero = 1 << 12,
    Down = 2 << 12,
    Up = 3 << 12,
}

fn from_bits(asm: &mut Asm, precision: u32, to: u8, bits: i64) {
    if bits != 0 {
        asm.mov_const(SCRATCH, bits);
    }
    asm.unary(FMV_FROM_INT | precision, to, if bits == 0 { ZERO } else { SCRATCH });
}

pub fn single_constant(asm: &mut Asm, to: u8, value: f32) {
    from_bits(asm, 0, to, value.to_bits().cast_signed().into());
}

pub fn double_constant(asm: &mut Asm, to: u8, bits: i64) {
    if fits(bits >> bits.trailing_zeros().min(63), 20) {
        return from_bits(asm, DOUBLE, to, bits);
    }
    let target = asm.0.constant(&bits.to_le_bytes());
    asm.access(Access::load_of(Ty::F64), to, Address::Symbol { target, offset: 0 });
}

/// The lesser or the greater, as `code` says, or the NaN that their sum is if either is one.
pub fn extreme(asm: &mut Asm, code: u32, to: u8, x: u8, y: u8) {
    let precision = code & DOUBLE;
    asm.op(FEQ | precision, SCRATCH, x, x);
    asm.unless(Test::is_zero(SCRATCH), |asm| asm.op(FEQ | precision, SCRATCH, y, y));
    asm.either(Test::is_zero(SCRATCH), |asm| asm.op(FADD | precision, to, x, y), |asm| asm.op(code, to, x, y));
}

/// Rounds `x` in place. From 2^52 on a float is whole already, if it is a number. A result of zero keeps the sign.
pub fn round(asm: &mut Asm, rounding: Rounding, x: u8, whole: u8) {
    asm.unary(FMV_TO_INT | DOUBLE, SCRATCH, x);
    asm.op_const(SLL, SCRATCH, SCRATCH, 1);
    asm.op_const(SRL, SCRATCH, SCRATCH, FRACTION_BITS + 1);
    asm.op_const(SLTU, SCRATCH, SCRATCH, EXPONENT_BIAS + FRACTION_BITS);
    asm.unless(Test::is_zero(SCRATCH), |asm| {
        asm.unary(TO_SIGNED | rounding as u32, SCRATCH, x);
        asm.unary(FROM_SIGNED | rounding as u32, whole, SCRATCH);
        asm.op(FSGNJ | DOUBLE, x, whole, x);
    });
}

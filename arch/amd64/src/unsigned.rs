//! Conversions between floats and unsigned 64-bit integers, for which the processor has only signed ones.

use ingot_codegen::{Inst, Label};
use ingot_ssa::Ty;

use ingot_x86::asm::{Alu, Asm, Condition};
use ingot_x86::encode::Opcode;

const CONVERT: u8 = 0x2a;
const TRUNCATE: u8 = 0x2c;
const ADD: u8 = 0x58;

fn scalar(ty: Ty, byte: u8) -> Opcode {
    Opcode::escaped(byte).prefixed(if ty == Ty::F32 { 0xf3 } else { 0xf2 })
}

/// Branches to the label that it returns unless the register has its top bit set.
fn skip_unless_large(asm: &mut Asm, reg: u8) -> Label {
    let done = asm.0.new_label();
    asm.modrm(Opcode::new(0x85).wide(), reg, reg);
    asm.jump_if(Condition::SIGN.negated(), done);
    done
}

/// From 2^63 up it doubles the conversion of half, which keeps the lost bit so that rounding sees it.
pub fn to_float(asm: &mut Asm, ty: Ty, inst: &Inst) {
    let [x, out, half] = [inst.ins[0], inst.outs[0], inst.temps[0]].map(|reg| reg.number());
    asm.clear_float(out);
    asm.modrm(scalar(ty, CONVERT).wide(), out, x);
    let (done, halved) = (skip_unless_large(asm, x), asm.0.new_label());
    asm.mov(half, x);
    // SHR, which leaves the lost bit in the carry.
    asm.modrm(Opcode::new(0xd1).wide(), 5, half);
    asm.jump_if(Condition::ABOVE_OR_EQUAL, halved);
    asm.alu_const(Alu::Or, 8, half, 1);
    asm.0.bind(halved);
    asm.modrm(scalar(ty, CONVERT).wide(), out, half);
    asm.modrm(scalar(ty, ADD), out, out);
    asm.0.bind(done);
}

/// From 2^63 up the signed conversion gives just the top bit, and that of x-2^63 gives the rest.
pub fn from_float(asm: &mut Asm, ty: Ty, inst: &Inst) {
    let [x, out, rest, reduced] = [inst.ins[0], inst.outs[0], inst.temps[0], inst.temps[1]].map(|reg| reg.number());
    asm.modrm(scalar(ty, TRUNCATE).wide(), out, x);
    let done = skip_unless_large(asm, out);
    let least = if ty == Ty::F32 { (i64::MIN as f32).to_bits().into() } else { (i64::MIN as f64).to_bits() };
    asm.mov_const(rest, least as i64);
    // MOVQ.
    asm.modrm(Opcode::escaped(0x6e).prefixed(0x66).wide(), reduced, rest);
    asm.modrm(scalar(ty, ADD), reduced, x);
    asm.modrm(scalar(ty, TRUNCATE).wide(), rest, reduced);
    asm.alu(Alu::Or, 8, out, rest);
    asm.0.bind(done);
}

//! Encodes an op: from its row of the table if that has its code, else by hand.

use ingot_codegen::{Frame, Inst, Reg, RelocTarget};
use ingot_ssa::{Abi, Aux, Op, Symbol};

use crate::access::LOAD_DOUBLE;
use crate::asm::*;
use crate::branch::Condition;
use crate::form::{Extra, Field, Form};
use crate::regs::{FLOAT_SCRATCH, SCRATCH};

pub fn emit(asm: &mut Asm, frame: &Frame, form: &Form, inst: &Inst) {
    match form.code {
        Some(code) if form.has_address() => access(asm, frame, code, inst),
        Some(code) => from_row(asm, form, code, inst),
        None => sequence(asm, frame, inst),
    }
}

/// An offset that overflows here is out of the slot's bounds, and so in code that never runs.
fn offset(frame: &Frame, inst: &Inst) -> i32 {
    let start = if let Aux::Slot(slot) = inst.value.aux { frame.slots[slot] } else { 0 };
    start.wrapping_add(inst.value.aux_int as i32)
}

fn access(asm: &mut Asm, frame: &Frame, code: u32, inst: &Inst) {
    let reg = inst.outs.first().unwrap_or(&inst.ins[1]).number();
    match inst.value.aux {
        Aux::Sym(sym) => {
            asm.load_literal(SCRATCH, RelocTarget::Sym(sym), inst.value.aux_int);
            asm.access(code, reg, SCRATCH, 0);
        }
        _ => asm.access(code, reg, inst.ins[0].number(), offset(frame, inst)),
    }
}

fn fields(fields: &[Field], regs: &[Reg]) -> u32 {
    let bits =
        |(field, reg): (&Field, &Reg)| if let Field::At(bit) = field { u32::from(reg.number()) << bit } else { 0 };
    fields.iter().zip(regs).map(bits).fold(0, |all, bits| all | bits)
}

fn from_row(asm: &mut Asm, form: &Form, code: u32, inst: &Inst) {
    let (results, aux) = (fields(&form.outs, inst.outs), inst.value.aux_int as u32);
    let instruction = code | results | fields(&form.ins, inst.ins);
    match form.extra {
        None => asm.put(instruction),
        Some(Extra::Value) => asm.with_const(instruction, aux),
        Some(Extra::Shift) => asm.put(instruction | aux << 7),
        Some(Extra::MoveIn) => {
            asm.put(MOV_TO_SINGLE | rn(FLOAT_SCRATCH) | rd(inst.ins[0].number()));
            asm.put(instruction | rm(FLOAT_SCRATCH));
        }
        Some(Extra::MoveOut) => {
            asm.put(code | rd(FLOAT_SCRATCH) | rm(inst.ins[0].number()));
            asm.put(MOV_FROM_SINGLE | rn(FLOAT_SCRATCH) | results);
        }
    }
    if let Some(next) = form.then {
        asm.put(next | results);
    }
}

fn sequence(asm: &mut Asm, frame: &Frame, inst: &Inst) {
    let (value, size) = (inst.value, inst.value.aux_int as i32);
    let arg = |index: usize| inst.ins[index].number();
    let temp = |index: usize| inst.temps[index].number();
    let out = || inst.outs[0].number();
    match (value.op, value.aux) {
        (Op::ArmMOVWconst, _) => asm.mov_const(out(), value.aux_int as u32),
        (Op::ArmMOVFconst, _) => {
            asm.mov_const(SCRATCH, (f64::from_bits(value.aux_int as u64) as f32).to_bits());
            asm.put(MOV_TO_SINGLE | rn(out()) | rd(SCRATCH));
        }
        (Op::ArmMOVDconst, _) if value.aux_int == 0 => {
            asm.mov_const(SCRATCH, 0);
            asm.put(MOV_TO_DOUBLE | rm(out()) | rd(SCRATCH) | rn(SCRATCH));
        }
        (Op::ArmMOVDconst, _) => {
            let constant = asm.buffer.constant(&value.aux_int.to_le_bytes());
            asm.load_literal(SCRATCH, constant, 0);
            asm.access(LOAD_DOUBLE, out(), SCRATCH, 0);
        }
        (Op::ArmMOVWaddr, Aux::Sym(sym)) => asm.load_literal(out(), RelocTarget::Sym(sym), value.aux_int),
        (Op::ArmMOVWaddr, _) => asm.add_const(out(), arg(0), offset(frame, inst)),

        (Op::ArmCMPhalves, _) => {
            asm.put(CMP | rn(arg(1)) | rm(arg(3)));
            asm.put(SBC | SETS_FLAGS | rd(SCRATCH) | rn(arg(0)) | rm(arg(2)));
        }
        (Op::ArmDIVU, _) => divide_unsigned(asm),
        (Op::ArmDIV, _) => divide_signed(asm),

        (Op::ArmLoweredZero, _) => asm.zero(arg(0), size),
        (Op::ArmLoweredZeroLoop, _) => asm.zero_loop(arg(0), size, [temp(0), temp(1)]),
        (Op::ArmLoweredMove, _) => asm.copy(arg(0), arg(1), size),
        (Op::ArmLoweredMoveLoop, _) => asm.copy_loop(arg(0), arg(1), size, temp(0)),
        (op, _) => panic!("{op} has no instruction on ARM"),
    }
}

fn divide_unsigned(asm: &mut Asm) {
    asm.call(Symbol::read_often("runtime.udiv", Abi::Stack));
}

/// Divides the magnitudes. A mask of all ones negates by an exclusive or and a subtraction, and one of zeros does nothing.
fn divide_signed(asm: &mut Asm) {
    const DIVISOR_THEN_QUOTIENT: u8 = 0;
    const DIVIDEND_THEN_REMAINDER: u8 = 1;
    const DIVIDEND_SIGN: u8 = 4;
    const QUOTIENT_SIGN: u8 = 5;
    let (divisor, dividend) = (DIVISOR_THEN_QUOTIENT, DIVIDEND_THEN_REMAINDER);
    let apply_sign = |asm: &mut Asm, reg, mask| {
        asm.put(XOR | rd(reg) | rn(reg) | rm(mask));
        asm.put(SUB | rd(reg) | rn(reg) | rm(mask));
    };
    asm.put(MOV | rd(DIVIDEND_SIGN) | rm(dividend) | SIGN_OF);
    asm.put(XOR | rd(QUOTIENT_SIGN) | rn(DIVIDEND_SIGN) | rm(divisor) | SIGN_OF);
    apply_sign(asm, dividend, DIVIDEND_SIGN);
    asm.with_const(CMP | rn(divisor), 0);
    asm.with_const(Condition::LESS.on(RSB | rd(divisor) | rn(divisor)), 0);
    divide_unsigned(asm);
    apply_sign(asm, DIVISOR_THEN_QUOTIENT, QUOTIENT_SIGN);
    apply_sign(asm, DIVIDEND_THEN_REMAINDER, DIVIDEND_SIGN);
}

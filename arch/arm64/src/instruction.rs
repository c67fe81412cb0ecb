//! Encodes an op: from its row of the table if it is one instruction, else by hand.

use ingot_codegen::{Emitter, Inst, RelocTarget};
use ingot_ssa::{Aux, Op, Ty};

use crate::access::{Access, Address};
use crate::asm::{Asm, WIDE, ra, rd, rm, rn};
use crate::form::{Field, Form, Immediate};
use crate::regs::SCRATCH;
use crate::{bulk, immediate};

/// Between general and float registers, for 32 bits and for 64.
const TO_FLOAT: [u32; 2] = [0x1e27_0000, 0x9e67_0000];
const FROM_FLOAT: [u32; 2] = [0x1e26_0000, 0x9e66_0000];

pub fn emit(emitter: &mut Emitter, inst: &Inst) {
    let form = Form::of(inst.value.op);
    let address = address(emitter, form, inst);
    let asm = &mut Asm(emitter);
    match (form.code, address) {
        (Some(code), Some(address)) => {
            let data = form.arg_in(Field::Data).map_or_else(|| inst.outs[0], |index| inst.ins[index]);
            asm.access(Access(code), data.number(), address);
        }
        (Some(code), None) => single(asm, form, code, inst),
        (None, _) => sequence(asm, inst, address),
    }
}

fn address(emitter: &Emitter, form: &Form, inst: &Inst) -> Option<Address> {
    let base = inst.ins[form.arg_in(Field::Base)?].number();
    let offset = i64::from(inst.value.aux_int as i32);
    Some(match (inst.value.aux, form.arg_in(Field::Index)) {
        (_, Some(index)) => Address::Indexed { base, index: inst.ins[index].number(), scaled: form.scaled },
        (Aux::Sym(sym), _) => Address::Symbol { target: RelocTarget::Sym(sym), offset },
        (Aux::Slot(slot), _) => Address::at(base, offset + i64::from(emitter.frame.slots[slot])),
        _ => Address::at(base, offset),
    })
}

fn single(asm: &mut Asm, form: &Form, code: u32, inst: &Inst) {
    let (constant, width) = (inst.value.aux_int, if code & WIDE != 0 { 64 } else { 32 });
    let word = code | inst.outs.first().map_or(0, |out| rd(out.number()));
    let count = constant as u32;
    let (lowest, length) = (count >> 8, count & 0xff);
    // A bit-field instruction rotates right by `immr` and takes the bits up to `imms` of its source.
    let bit_field = |immr: u32, imms: u32| (immr % width) << 16 | imms << 10;
    let immediate = match form.immediate {
        None => 0,
        Some(Immediate::Arithmetic) => return asm.arithmetic_const(word, inst.ins[0].number(), constant),
        Some(Immediate::Logical) => return asm.logical_const(word, inst.ins[0].number(), constant),
        Some(Immediate::LanesLeft) => return asm.put((word + (count << 16)) | rn(inst.ins[0].number())),
        Some(Immediate::LanesRight) => return asm.put((word - (count << 16)) | rn(inst.ins[0].number())),
        Some(Immediate::Shift) => count << 10,
        Some(Immediate::Condition) => count << 12,
        Some(Immediate::Left) => bit_field(width - count, width - 1 - count),
        Some(Immediate::Right) => bit_field(count, width - 1),
        Some(Immediate::Rotate) => count << 10 | rm(inst.ins[0].number()),
        Some(Immediate::Extract) => bit_field(lowest, lowest + length - 1),
        Some(Immediate::Insert) => bit_field(width - lowest, length - 1),
    };
    let registers = form.ins.iter().zip(inst.ins).map(|(field, reg)| match field {
        Field::N => rn(reg.number()),
        Field::M => rm(reg.number()),
        Field::A => ra(reg.number()),
        _ => 0,
    });
    asm.put(word | immediate | registers.sum::<u32>());
}

fn sequence(asm: &mut Asm, inst: &Inst, address: Option<Address>) {
    let constant = inst.value.aux_int;
    let arg = |index: usize| inst.ins[index].number();
    let temp = |index: usize| inst.temps[index].number();
    let out = || inst.outs[0].number();
    let address = || address.expect("the op's row names a base");
    match inst.value.op {
        Op::Arm64MOVDconst => asm.mov_const(out(), constant),
        Op::Arm64FMOVSconst => float_const(asm, Ty::F32, out(), f64::from_bits(constant as u64)),
        Op::Arm64FMOVDconst => float_const(asm, Ty::F64, out(), f64::from_bits(constant as u64)),
        Op::Arm64VCONST => vector_const(asm, out(), constant),
        Op::Arm64MOVDaddr => asm.load_address(out(), address()),
        Op::Arm64POPCNT => count_ones(asm, out(), arg(0), temp(0)),
        Op::Arm64STP => {
            let (base, offset) = asm.near(address(), 16);
            asm.put(Access::STORE_WORD.pair(base, offset).expect("a near address") | rd(arg(1)) | ra(arg(2)));
        }
        Op::Arm64LoweredZero => bulk::zero(asm, address(), constant >> 32),
        Op::Arm64LoweredZeroLoop => bulk::zero_loop(asm, Address::at(arg(0), 0), constant, temp(0)),
        Op::Arm64LoweredMove => bulk::copy(asm, arg(0), arg(1), constant, [temp(0), temp(1)]),
        Op::Arm64LoweredMoveLoop => {
            bulk::copy_loop(asm, arg(0), arg(1), constant, [temp(0), temp(1)], temp(2), temp(3))
        }
        op => panic!("{op} has no ARM64 instruction"),
    }
}

fn float_const(asm: &mut Asm, ty: Ty, to: u8, value: f64) {
    const MOVI_ZERO: u32 = 0x2f00_e400;
    const FMOV_IMMEDIATE: [u32; 2] = [0x1e20_1000, 0x1e60_1000];
    let wide = usize::from(ty == Ty::F64);
    let bits = if ty == Ty::F64 { value.to_bits() } else { (value as f32).to_bits().into() };
    if bits == 0 {
        asm.put(MOVI_ZERO | rd(to));
    } else if let Some(field) = immediate::float(value) {
        asm.put(FMOV_IMMEDIATE[wide] | field | rd(to));
    } else if ty == Ty::F32 || bits << 16 == 0 {
        asm.mov_const(SCRATCH, bits as i64);
        asm.put(TO_FLOAT[wide] | rd(to) | rn(SCRATCH));
    } else {
        let target = asm.0.constant(&bits.to_le_bytes());
        asm.access(Access::store(ty).as_load(), to, Address::Symbol { target, offset: 0 });
    }
}

fn vector_const(asm: &mut Asm, to: u8, word: i64) {
    const MOVI_BYTES: u32 = 0x4f00_e400;
    const DUP_WORDS: u32 = 0x4e08_0c00;
    let byte = u32::from(word as u8);
    if word.rotate_left(8) == word {
        asm.put(MOVI_BYTES | byte >> 5 << 16 | (byte & 31) << 5 | rd(to));
    } else {
        asm.mov_const(SCRATCH, word);
        asm.put(DUP_WORDS | rd(to) | rn(SCRATCH));
    }
}

fn count_ones(asm: &mut Asm, to: u8, from: u8, vector: u8) {
    const CNT: u32 = 0x0e20_5800;
    const ADDV: u32 = 0x0e31_b800;
    asm.put(TO_FLOAT[1] | rd(vector) | rn(from));
    asm.put(CNT | rd(vector) | rn(vector));
    asm.put(ADDV | rd(vector) | rn(vector));
    asm.put(FROM_FLOAT[0] | rd(to) | rn(vector));
}

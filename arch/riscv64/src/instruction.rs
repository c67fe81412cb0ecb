//! Encodes an op: from its row of the table if it is one instruction, else by hand.

use ingot_codegen::{Emitter, Inst, RelocTarget};
use ingot_ssa::{Aux, Op};

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::bits;
use crate::branch::Test;
use crate::float::{self, Rounding};
use crate::form::{Encoding, Field, Form};
use crate::opcode::{ADD, DOUBLE, FMAX, FMIN, FSGNJN, FSGNJX, NARROW, SRA, SRL, rd, rs1, rs2, rs3};
use crate::regs::field;

/// The extensions of Zba and Zbb.
const SEXT_B: u32 = 0x6040_1013;
const SEXT_H: u32 = 0x6050_1013;
const ZEXT_H: u32 = 0x0800_403b;
const ZEXT_W: u32 = 0x0800_003b;

pub fn emit(emitter: &mut Emitter, inst: &Inst, has_bitmanip: bool) {
    let form = Form::of(inst.value.op);
    let address = form.has_base().then(|| address(emitter, inst));
    let address = || address.expect("the op's row names a base");
    let arg = |index: usize| field(inst.ins[index]);
    let out = || inst.outs[0].number();
    let asm = &mut Asm(emitter);
    match form.encoding {
        Encoding::OnRegisters(code) => {
            let source = |(&place, &reg)| match place {
                Field::First | Field::Base => rs1(field(reg)),
                Field::Second => rs2(field(reg)),
                Field::Third => rs3(field(reg)),
            };
            let sources: u32 = form.ins.iter().zip(inst.ins).map(source).sum();
            asm.put(code | sources | inst.outs.first().map_or(0, |out| rd(out.number())));
        }
        Encoding::OnImmediate(code) => asm.op_const(code, out(), arg(0), inst.value.aux_int),
        Encoding::Access(code) => {
            asm.access(Access(code), if inst.outs.is_empty() { arg(1) } else { out() }, address());
        }
        Encoding::Choice => {
            asm.unless(Test::of(inst.value.op.info(), arg(2), arg(3)), |asm| asm.mov(out(), arg(1)));
        }
        Encoding::Atomic(atomic) => atomic.emit(asm, inst),
        Encoding::Bulk(bulk) => bulk.emit(asm, inst, address),
        Encoding::ByHand if inst.value.op == Op::Riscv64LA => asm.load_address(out(), address()),
        Encoding::ByHand => sequence(asm, inst, has_bitmanip),
    }
}

fn address(emitter: &Emitter, inst: &Inst) -> Address {
    let (base, offset) = (inst.ins[0].number(), i64::from(inst.value.aux_int as i32));
    match inst.value.aux {
        Aux::Sym(sym) => Address::Symbol { target: RelocTarget::Sym(sym), offset },
        Aux::Slot(slot) => Address::at(base, offset + i64::from(emitter.frame.slots[slot])),
        _ => Address::at(base, offset),
    }
}

fn sequence(asm: &mut Asm, inst: &Inst, has_bitmanip: bool) {
    let (constant, out) = (inst.value.aux_int, inst.outs[0].number());
    let arg = |index: usize| field(inst.ins[index]);
    let temp = |index: usize| inst.temps[index].number();
    let extend = |asm: &mut Asm, single: u32, shift: u32, width: i64| match has_bitmanip {
        true => asm.unary(single, out, arg(0)),
        false => bits::extend(asm, shift, out, arg(0), width),
    };
    match inst.value.op {
        Op::Riscv64LI => asm.mov_const(out, constant),
        Op::Riscv64FLIS => float::single_constant(asm, out, f64::from_bits(constant as u64) as f32),
        Op::Riscv64FLID => float::double_constant(asm, out, constant),

        Op::Riscv64SEXTB => extend(asm, SEXT_B, SRA, 8),
        Op::Riscv64SEXTH => extend(asm, SEXT_H, SRA, 16),
        Op::Riscv64SEXTW => asm.op_const(ADD | NARROW, out, arg(0), 0),
        Op::Riscv64ZEXTH => extend(asm, ZEXT_H, SRL, 16),
        Op::Riscv64ZEXTW => extend(asm, ZEXT_W, SRL, 32),

        Op::Riscv64LoweredBitLen => bits::length(asm, out, arg(0), temp(0)),
        Op::Riscv64LoweredPopCount => bits::count_ones(asm, out, arg(0), temp(0), temp(1)),
        Op::Riscv64LoweredBswap16 => bits::swap_bytes(asm, out, arg(0), 2),
        Op::Riscv64LoweredBswap32 => bits::swap_bytes(asm, out, arg(0), 4),
        Op::Riscv64LoweredBswap64 => bits::swap_bytes(asm, out, arg(0), 8),

        Op::Riscv64FSEL => asm.unless(Test::is_zero(arg(2)).negated(), |asm| asm.mov_float(out, arg(1))),
        Op::Riscv64FNEGS => asm.op(FSGNJN, out, arg(0), arg(0)),
        Op::Riscv64FNEGD => asm.op(FSGNJN | DOUBLE, out, arg(0), arg(0)),
        Op::Riscv64FABSD => asm.op(FSGNJX | DOUBLE, out, arg(0), arg(0)),
        Op::Riscv64LoweredFMINS => float::extreme(asm, FMIN, out, arg(0), arg(1)),
        Op::Riscv64LoweredFMAXS => float::extreme(asm, FMAX, out, arg(0), arg(1)),
        Op::Riscv64LoweredFMIND => float::extreme(asm, FMIN | DOUBLE, out, arg(0), arg(1)),
        Op::Riscv64LoweredFMAXD => float::extreme(asm, FMAX | DOUBLE, out, arg(0), arg(1)),
        Op::Riscv64LoweredRoundEven => float::round(asm, Rounding::ToEven, out, temp(0)),
        Op::Riscv64LoweredRoundTrunc => float::round(asm, Rounding::TowardZero, out, temp(0)),
        Op::Riscv64LoweredRoundFloor => float::round(asm, Rounding::Down, out, temp(0)),
        Op::Riscv64LoweredRoundCeil => float::round(asm, Rounding::Up, out, temp(0)),
        op => panic!("{op} has no RISC-V instruction"),
    }
}

//! Encodes an op from its row of the table, and the sequences that both processors have.

use ingot_codegen::{Emitter, Inst, RelocTarget};
use ingot_ops::AuxIntKind;
use ingot_ssa::{Aux, Value};

use crate::asm::{Alu, Asm, Condition};
use crate::encode::{Address, Bytes, Opcode, Rm};
use crate::form::{Code, Field, Form, Immediate};
use crate::regs::{RAX, RDX, RSP};

pub fn address(emitter: &Emitter, form: &Form, inst: &Inst) -> Option<Address> {
    let base = inst.ins[form.arg_in(Field::Base)?].number();
    let offset = match inst.value.aux {
        Aux::Sym(sym) => return Some(Address::symbol(RelocTarget::Sym(sym), form.offset(inst.value))),
        // An offset that overflows here is out of the slot's bounds, and so in code that never runs.
        Aux::Slot(slot) => form.offset(inst.value).wrapping_add(emitter.frame.slots[slot]),
        _ => form.offset(inst.value),
    };
    Some(match form.arg_in(Field::Index).map(|index| inst.ins[index].number()) {
        None => Address::at(base, offset),
        Some(RSP) if form.scale == 1 => Address::indexed(RSP, base, 1, offset),
        Some(index) => Address::indexed(base, index, form.scale, offset),
    })
}

pub fn single(asm: &mut Asm, form: &Form, code: Code, inst: &Inst, address: Option<Address>) {
    let in_field = |field| form.register_in(field, inst);
    if form.merges && inst.outs[0] != inst.ins[0] {
        asm.clear_float(inst.outs[0].number());
    }
    let Some(rm) = address.map(Rm::Mem).or_else(|| in_field(Field::Rm).map(Rm::Reg)) else {
        return asm.put(Bytes::with_reg(code.opcode, in_field(Field::Opcode).expect("an instruction has an operand")));
    };
    let mut opcode = code.opcode;
    let immediate = form.immediate(inst.value);
    let immediate_size = match code.immediate {
        Immediate::None => 0,
        Immediate::Byte => 1,
        Immediate::Shortest if i8::try_from(immediate).is_ok() => {
            opcode.byte |= 2;
            1
        }
        Immediate::Shortest | Immediate::Full => code.size.min(4),
    };
    let reg = in_field(Field::Reg).unwrap_or(code.extension);
    let rm = asm.shortest(rm);
    asm.put(Bytes::three(opcode, reg, in_field(Field::Vex).unwrap_or(0), rm).imm(immediate_size, immediate));
}

pub fn float_const(asm: &mut Asm, to: u8, value: &Value) {
    if value.aux_int == 0 {
        return asm.clear_float(to);
    }
    let (prefix, constant) = match value.op.info().aux_int {
        AuxIntKind::Float32 => (0xf3, asm.0.constant(&(f64::from_bits(value.aux_int as u64) as f32).to_le_bytes())),
        _ => (0xf2, asm.0.constant(&value.aux_int.to_le_bytes())),
    };
    asm.modrm(Opcode::escaped(0x10).prefixed(prefix), to, Address::symbol(constant, 0));
}

pub fn add(asm: &mut Asm, size: u64, to: u8, x: u8, y: u8) {
    if to == x || to == y {
        asm.alu(Alu::Add, size, to, if to == x { y } else { x });
    } else {
        asm.lea(size, to, Address::indexed(x, y, 1, 0));
    }
}

pub fn add_const(asm: &mut Asm, size: u64, to: u8, x: u8, constant: i32) {
    match constant {
        _ if to != x => asm.lea(size, to, Address::at(x, constant)),
        1 | -1 => asm.modrm(Opcode::new(0xff).sized(size), u8::from(constant < 0), to),
        _ => asm.alu_const(Alu::Add, size, to, constant),
    }
}

pub fn divide_unsigned(asm: &mut Asm, size: u64, divisor: u8) {
    asm.clear(RDX);
    asm.modrm(Opcode::new(0xf7).sized(size), 6, divisor);
}

pub fn divide_signed(asm: &mut Asm, size: u64, divisor: u8, safe: bool) {
    let done = asm.0.new_label();
    if !safe {
        let ordinary = asm.0.new_label();
        asm.alu_const(Alu::Cmp, size, divisor, -1);
        asm.jump_if(Condition::NOT_EQUAL, ordinary);
        // NEG, which wraps where IDIV would trap.
        asm.modrm(Opcode::new(0xf7).sized(size), 3, RAX);
        asm.clear(RDX);
        asm.jump(done);
        asm.0.bind(ordinary);
    }
    // CDQ or CQO, and IDIV.
    asm.put(Bytes::bare(Opcode::new(0x99).sized(size)));
    asm.modrm(Opcode::new(0xf7).sized(size), 7, divisor);
    asm.0.bind(done);
}

pub fn add_and_fetch(asm: &mut Asm, size: u64, out: u8, address: Address, addend: u8) {
    asm.mov(out, addend);
    asm.modrm(Opcode::escaped(0xc1).sized(size).locked(), out, address);
    asm.alu(Alu::Add, size, out, addend);
}

pub fn compare_and_swap(asm: &mut Asm, size: u64, address: Address, new: u8) {
    asm.modrm(Opcode::escaped(0xb1).sized(size).locked(), new, address);
    asm.set_if(Condition::EQUAL, RAX);
}

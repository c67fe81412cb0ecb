//! Encodes an op: from its row of the table if it is one instruction, else by hand.

use ingot_codegen::{Emitter, Inst, RelocTarget};
use ingot_ssa::{Aux, Op, Ty};

use crate::asm::{Alu, Asm, Condition};
use crate::encode::{Address, Bytes, Opcode, Rm};
use crate::form::{Code, Field, Form, Immediate};
use crate::regs::{RAX, RDX, RSP};
use crate::{bulk, unsigned, vector};

pub fn emit(emitter: &mut Emitter, inst: &Inst) {
    let form = Form::of(inst.value.op);
    let address = address(emitter, form, inst);
    if inst.value.op.info().on_vectors {
        return vector::emit(emitter, form, inst, address);
    }
    let asm = &mut Asm(emitter);
    match form.code {
        Some(code) => single(asm, form, code, inst, address),
        None => sequence(asm, form, inst, address),
    }
}

fn address(emitter: &Emitter, form: &Form, inst: &Inst) -> Option<Address> {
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

fn single(asm: &mut Asm, form: &Form, code: Code, inst: &Inst, address: Option<Address>) {
    let in_field = |field| match form.arg_in(field) {
        Some(index) => Some(inst.ins[index].number()),
        None => (form.out == field).then(|| inst.outs[0].number()),
    };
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

fn sequence(asm: &mut Asm, form: &Form, inst: &Inst, address: Option<Address>) {
    let value = inst.value;
    let arg = |index: usize| inst.ins[index].number();
    let out = || inst.outs[0].number();
    let address = || address.expect("the op's row names a base");
    match value.op {
        Op::Amd64MOVLconst | Op::Amd64MOVQconst if value.aux_int == 0 && !inst.flags_live => asm.clear(out()),
        Op::Amd64MOVLconst => asm.mov_const(out(), (value.aux_int as u32).into()),
        Op::Amd64MOVQconst => asm.mov_const(out(), value.aux_int),
        Op::Amd64MOVSSconst | Op::Amd64MOVSDconst if value.aux_int == 0 => asm.clear_float(out()),
        Op::Amd64MOVSSconst => {
            float_const(asm, 0xf3, out(), &(f64::from_bits(value.aux_int as u64) as f32).to_le_bytes())
        }
        Op::Amd64MOVSDconst => float_const(asm, 0xf2, out(), &value.aux_int.to_le_bytes()),
        Op::Amd64ADDQ if inst.flags_live => asm.lea(8, out(), Address::indexed(arg(0), arg(1), 1, 0)),
        Op::Amd64ADDQconst if inst.flags_live => asm.lea(8, out(), Address::at(arg(0), value.aux_int as i32)),
        Op::Amd64ADDQ => add(asm, 8, out(), arg(0), arg(1)),
        Op::Amd64ADDL => add(asm, 4, out(), arg(0), arg(1)),
        Op::Amd64ADDQconst => add_const(asm, 8, out(), arg(0), value.aux_int as i32),
        Op::Amd64ADDLconst => add_const(asm, 4, out(), arg(0), value.aux_int as i32),
        Op::Amd64DIVQ => divide_signed(asm, 8, arg(1), value.aux_int != 0),
        Op::Amd64DIVL => divide_signed(asm, 4, arg(1), value.aux_int != 0),
        Op::Amd64DIVQU => divide_unsigned(asm, 8, arg(1)),
        Op::Amd64DIVLU => divide_unsigned(asm, 4, arg(1)),
        Op::Amd64AVGQU => {
            asm.alu(Alu::Add, 8, out(), arg(1));
            // RCR shifts the carry back in.
            asm.modrm(Opcode::new(0xd1).wide(), 3, out());
        }
        Op::Amd64CVTUQ2SS => unsigned::to_float(asm, Ty::F32, inst),
        Op::Amd64CVTUQ2SD => unsigned::to_float(asm, Ty::F64, inst),
        Op::Amd64CVTTSS2UQ => unsigned::from_float(asm, Ty::F32, inst),
        Op::Amd64CVTTSD2UQ => unsigned::from_float(asm, Ty::F64, inst),
        Op::Amd64SETEQF => set_two(asm, inst, Condition::EQUAL, Alu::And, Condition::PARITY.negated()),
        Op::Amd64SETNEF => set_two(asm, inst, Condition::NOT_EQUAL, Alu::Or, Condition::PARITY),
        Op::Amd64AddFetchQlock => add_and_fetch(asm, 8, out(), address(), arg(0)),
        Op::Amd64AddFetchLlock => add_and_fetch(asm, 4, out(), address(), arg(0)),
        Op::Amd64CMPXCHGQlock => compare_and_swap(asm, 8, address(), arg(2)),
        Op::Amd64CMPXCHGLlock => compare_and_swap(asm, 4, address(), arg(2)),
        Op::Amd64LoweredZero => bulk::zero(asm, address(), form.immediate(value) as i32),
        Op::Amd64LoweredZeroLoop => {
            bulk::zero_loop(asm, Address::at(arg(0), 0), value.aux_int as i32, inst.temps[0].number())
        }
        Op::Amd64LoweredZeroRep => bulk::zero_rep(asm, value.aux_int),
        Op::Amd64LoweredMove => bulk::copy(asm, arg(0), arg(1), value.aux_int as i32, inst.temps[0].number()),
        Op::Amd64LoweredMoveLoop => {
            bulk::copy_loop(asm, arg(0), arg(1), value.aux_int as i32, inst.temps[0].number(), inst.temps[1].number());
        }
        Op::Amd64LoweredMoveRep => bulk::copy_rep(asm, value.aux_int),
        op => panic!("{op} has no AMD64 instruction"),
    }
}

fn float_const(asm: &mut Asm, prefix: u8, to: u8, bytes: &[u8]) {
    let constant = Address::symbol(asm.0.constant(bytes), 0);
    asm.modrm(Opcode::escaped(0x10).prefixed(prefix), to, constant);
}

fn add(asm: &mut Asm, size: u64, to: u8, x: u8, y: u8) {
    if to == x || to == y {
        asm.alu(Alu::Add, size, to, if to == x { y } else { x });
    } else {
        asm.lea(size, to, Address::indexed(x, y, 1, 0));
    }
}

fn add_const(asm: &mut Asm, size: u64, to: u8, x: u8, constant: i32) {
    match constant {
        _ if to != x => asm.lea(size, to, Address::at(x, constant)),
        1 | -1 => asm.modrm(Opcode::new(0xff).sized(size), u8::from(constant < 0), to),
        _ => asm.alu_const(Alu::Add, size, to, constant),
    }
}

fn divide_unsigned(asm: &mut Asm, size: u64, divisor: u8) {
    asm.clear(RDX);
    asm.modrm(Opcode::new(0xf7).sized(size), 6, divisor);
}

fn divide_signed(asm: &mut Asm, size: u64, divisor: u8, safe: bool) {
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

fn set_two(asm: &mut Asm, inst: &Inst, first: Condition, combine: Alu, second: Condition) {
    let (out, temp) = (inst.outs[0].number(), inst.temps[0].number());
    asm.set_if(first, out);
    asm.set_if(second, temp);
    asm.alu(combine, 1, out, temp);
}

fn add_and_fetch(asm: &mut Asm, size: u64, out: u8, address: Address, addend: u8) {
    asm.mov(out, addend);
    asm.modrm(Opcode::escaped(0xc1).sized(size).locked(), out, address);
    asm.alu(Alu::Add, size, out, addend);
}

fn compare_and_swap(asm: &mut Asm, size: u64, address: Address, new: u8) {
    asm.modrm(Opcode::escaped(0xb1).sized(size).locked(), new, address);
    asm.set_if(Condition::EQUAL, RAX);
}

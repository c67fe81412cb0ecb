//! Encodes an op: from its row of the table if it is one instruction, else by hand.

use ingot_codegen::{Emitter, Inst};
use ingot_ssa::{Op, Ty};
use ingot_x86::asm::{Alu, Asm, Condition};
use ingot_x86::blocks;
use ingot_x86::encode::{Address, Opcode};
use ingot_x86::form::Form;
use ingot_x86::instruction::{
    add, add_and_fetch, add_const, address, compare_and_swap, divide_signed, divide_unsigned, float_const, single,
};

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

fn sequence(asm: &mut Asm, form: &Form, inst: &Inst, address: Option<Address>) {
    let value = inst.value;
    let arg = |index: usize| inst.ins[index].number();
    let out = || inst.outs[0].number();
    let address = || address.expect("the op's row names a base");
    match value.op {
        Op::Amd64MOVLconst | Op::Amd64MOVQconst if value.aux_int == 0 && !inst.flags_live => asm.clear(out()),
        Op::Amd64MOVLconst => asm.mov_const(out(), (value.aux_int as u32).into()),
        Op::Amd64MOVQconst => asm.mov_const(out(), value.aux_int),
        Op::Amd64MOVSSconst | Op::Amd64MOVSDconst => float_const(asm, out(), value),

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
        Op::Amd64LoweredMove => blocks::copy(asm, arg(0), arg(1), value.aux_int as i32, inst.temps[0].number()),
        Op::Amd64LoweredMoveLoop => {
            blocks::copy_loop(
                asm,
                arg(0),
                arg(1),
                value.aux_int as i32,
                inst.temps[0].number(),
                inst.temps[1].number(),
            );
        }
        Op::Amd64LoweredMoveRep => bulk::copy_rep(asm, value.aux_int),
        op => panic!("{op} has no AMD64 instruction"),
    }
}

fn set_two(asm: &mut Asm, inst: &Inst, first: Condition, combine: Alu, second: Condition) {
    let (out, temp) = (inst.outs[0].number(), inst.temps[0].number());
    asm.set_if(first, out);
    asm.set_if(second, temp);
    asm.alu(combine, 1, out, temp);
}

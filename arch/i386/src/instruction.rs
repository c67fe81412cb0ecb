//! Encodes an op: from its row of the table if it is one instruction, else by hand.

use ingot_codegen::{Emitter, Inst, Reg};
use ingot_ssa::Op;
use ingot_x86::asm::{Alu, Asm, Condition};
use ingot_x86::blocks;
use ingot_x86::encode::{Address, Base, Bytes, Opcode};
use ingot_x86::form::{Code, Field, Form};
use ingot_x86::instruction::{
    add, add_and_fetch, add_const, address, compare_and_swap, divide_signed, divide_unsigned, float_const, single,
};

use crate::bulk;
use crate::regs::{BYTE_REGISTERS, EAX};

pub fn emit(emitter: &mut Emitter, inst: &Inst) {
    let form = Form::of(inst.value.op);
    if let Some(swap) = form.code.and_then(|code| swap_for_byte(form, code, inst)) {
        return with_swapped(emitter, inst, swap);
    }
    let address = address(emitter, form, inst);
    match form.code {
        Some(code) => single(&mut Asm(emitter), form, code, inst, address),
        None => sequence(&mut Asm(emitter), form, inst, address),
    }
}

/// A register whose low byte the instruction needs but cannot name, and one whose byte it can name and does not need.
fn swap_for_byte(form: &Form, code: Code, inst: &Inst) -> Option<[Reg; 2]> {
    let fields = [(code.opcode.byte_reg, Field::Reg), (code.opcode.byte_rm, Field::Rm)];
    let bytes = fields.map(|(is_byte, field)| form.register_in(field, inst).filter(|_| is_byte));
    let nameless = bytes.into_iter().flatten().find(|&reg| reg >= BYTE_REGISTERS)?;
    let stand_in = (0..BYTE_REGISTERS).find(|&reg| !bytes.contains(&Some(reg)))?;
    Some([stand_in, nameless].map(Reg::int))
}

/// Has two registers change places for the time of one instruction. An exchange keeps the flags.
fn with_swapped(emitter: &mut Emitter, inst: &Inst, [low, high]: [Reg; 2]) {
    let exchange = match low.number() {
        EAX => Bytes::with_reg(Opcode::new(0x90), high.number()),
        low => Bytes::modrm(Opcode::new(0x87), low, high.number()),
    };
    let renamed = |regs: &[Reg]| {
        let rename = |&reg: &Reg| [(low, high), (high, low)].into_iter().find(|it| it.0 == reg).map_or(reg, |it| it.1);
        Vec::from_iter(regs.iter().map(rename))
    };
    Asm(emitter).put(exchange);
    emit(emitter, &Inst { ins: &renamed(inst.ins), outs: &renamed(inst.outs), ..*inst });
    Asm(emitter).put(exchange);
}

fn sequence(asm: &mut Asm, form: &Form, inst: &Inst, address: Option<Address>) {
    let (value, size) = (inst.value, inst.value.aux_int as i32);
    let arg = |index: usize| inst.ins[index].number();
    let temp = |index: usize| inst.temps[index].number();
    let out = || inst.outs[0].number();
    let address = || address.expect("the op's row names a base");
    match value.op {
        Op::I386MOVLconst if value.aux_int == 0 && !inst.flags_live => asm.clear(out()),
        Op::I386MOVLconst => asm.mov_const(out(), (value.aux_int as u32).into()),
        Op::I386MOVSSconst | Op::I386MOVSDconst => float_const(asm, out(), value),
        Op::I386LEAL => load_address(asm, out(), address()),

        Op::I386ADDL if inst.flags_live => asm.lea(4, out(), Address::indexed(arg(0), arg(1), 1, 0)),
        Op::I386ADDLconst if inst.flags_live => asm.lea(4, out(), Address::at(arg(0), value.aux_int as i32)),
        Op::I386ADDL => add(asm, 4, out(), arg(0), arg(1)),
        Op::I386ADDLconst => add_const(asm, 4, out(), arg(0), value.aux_int as i32),
        Op::I386DIVL => divide_signed(asm, 4, arg(1), value.aux_int != 0),
        Op::I386DIVLU => divide_unsigned(asm, 4, arg(1)),

        Op::I386CMPhalves => {
            asm.alu(Alu::Cmp, 4, arg(1), arg(3));
            asm.mov(temp(0), arg(0));
            asm.alu(Alu::SubWithBorrow, 4, temp(0), arg(2));
        }
        Op::I386SETEQF => set_two(asm, Condition::EQUAL, Alu::And, Condition::PARITY.negated()),
        Op::I386SETNEF => set_two(asm, Condition::NOT_EQUAL, Alu::Or, Condition::PARITY),
        Op::I386MoveFloatNE => {
            let done = asm.0.new_label();
            asm.jump_if(Condition::EQUAL, done);
            asm.load_vector(out(), arg(1));
            asm.0.bind(done);
        }

        Op::I386AddFetchLlock => add_and_fetch(asm, 4, out(), address(), arg(0)),
        Op::I386CMPXCHGLlock => compare_and_swap(asm, 4, address(), arg(2)),

        Op::I386LoweredZero => bulk::zero(asm, address(), form.immediate(value) as i32, temp(0)),
        Op::I386LoweredZeroLoop => bulk::zero_loop(asm, Address::at(arg(0), 0), size, temp(0), temp(1)),
        Op::I386LoweredMove => blocks::copy(asm, arg(0), arg(1), size, temp(0)),
        Op::I386LoweredMoveLoop => blocks::copy_loop(asm, arg(0), arg(1), size, temp(0), temp(1)),
        op => panic!("{op} has no instruction on the 386"),
    }
}

/// A symbol's address is a constant, which MOV takes in a byte less than LEA.
fn load_address(asm: &mut Asm, to: u8, address: Address) {
    match address.base {
        Base::Symbol(target) => asm.put(Bytes::with_reg(Opcode::new(0xb8), to).referring_to(target, address.offset)),
        _ => asm.lea(4, to, address),
    }
}

/// Combines two conditions in AL, by way of AH.
fn set_two(asm: &mut Asm, first: Condition, combine: Alu, second: Condition) {
    const AH: u8 = 4;
    asm.set_if(first, EAX);
    asm.modrm(Opcode::escaped(0x90 | second.0), 0, AH);
    asm.modrm(Opcode::new((combine as u8) << 3 | 2), EAX, AH);
}

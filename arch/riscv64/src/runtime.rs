//! The generic ops that selection leaves as they are: calls, checks, and what the Go runtime asks of a function.

use std::ops::Range;

use ingot_codegen::{BoundsOperand, BoundsStub, Constraints, Emitter, Fact, In, Inst, Out, Reg};
use ingot_ssa::{BoundsKind, Func, Op, Value};

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::branch::Test;
use crate::form::is_zero;
use crate::frame;
use crate::opcode::ADD;
use crate::regs::{BARRIER_BUFFER, FLOATS, G, RA, SCRATCH, SP, ZERO, field};

const BARRIER: Constraints =
    Constraints { outs: &[Out::Fixed(Reg::int(BARRIER_BUFFER))], clobbers: FLOATS, ..Constraints::NONE };
/// The runtime reports the operands of a failed check only from these registers, and counts from the first of them.
const REPORTED_REGISTERS: Range<u8> = 5..21;

pub fn constraints(func: &Func, value: &Value) -> &'static Constraints {
    match value.op {
        Op::BoundsCheck if is_zero(&func[value.args[0]]) => &Constraints { ins: &[In::Unused], ..Constraints::NONE },
        Op::BoundsCheck | Op::NilCheck => &Constraints::NONE,
        Op::WB => &BARRIER,
        Op::GetG | Op::GetCallerPC | Op::GetCallerSP => &Constraints { outs: &[Out::Reg], ..Constraints::NONE },
        op => panic!("no RISC-V rule selects {op}"),
    }
}

pub fn emit(emitter: &mut Emitter, inst: &Inst) {
    let (value, frame_size) = (inst.value, emitter.frame.size);
    let out = || inst.outs[0].number();
    let pointee = || Address::at(inst.ins[0].number(), 0);
    let asm = &mut Asm(emitter);
    match value.op {
        Op::StaticCall => frame::call(emitter, value.aux.sym().expect("a static call names its callee"), RA),
        Op::ClosureCall => {
            asm.access(Access::LOAD_WORD, SCRATCH, pointee());
            asm.call_indirect(SCRATCH);
        }
        Op::IndirectCall => asm.call_indirect(inst.ins[0].number()),
        Op::NilCheck => asm.access(Access::load(1), ZERO, pointee()),
        Op::BoundsCheck => check_bounds(emitter, inst),
        Op::WB => frame::call(emitter, emitter.write_barrier(value.aux_int), RA),
        Op::GetG => asm.mov(out(), G),
        Op::GetCallerPC if frame_size == 0 => asm.mov(out(), RA),
        Op::GetCallerPC => asm.access(Access::LOAD_WORD, out(), Address::at(SP, 0)),
        Op::GetCallerSP => asm.op_const(ADD, out(), SP, frame_size.into()),
        op => panic!("no RISC-V rule selects {op}"),
    }
}

fn check_bounds(emitter: &mut Emitter, inst: &Inst) {
    let (kind, signed) = BoundsKind::decode(inst.value.aux_int);
    let operand = |reg| if reg == Reg::NONE { BoundsOperand::Const(0) } else { BoundsOperand::Reg(reg) };
    let stub = emitter.bounds_stub(BoundsStub { kind, signed, x: operand(inst.ins[0]), y: operand(inst.ins[1]) });
    let (x, limit) = (field(inst.ins[0]), field(inst.ins[1]));
    let failure = match kind {
        BoundsKind::Index if x == ZERO => Test::is_zero(limit),
        BoundsKind::Index => Test::below(x, limit).negated(),
        _ => Test::below(limit, x),
    };
    Asm(emitter).jump_if(failure, stub);
}

pub fn bounds_stub(emitter: &mut Emitter, stub: &BoundsStub) {
    if emitter.frame.size == 0 {
        frame::link_frame(emitter, frame::EMPTY_FRAME);
    }
    let first = REPORTED_REGISTERS.start;
    let mut reportable = |operand, other| match operand {
        BoundsOperand::Reg(reg) if !REPORTED_REGISTERS.contains(&reg.number()) => {
            let free = first + u8::from(other == BoundsOperand::Reg(Reg::int(first)));
            Asm(emitter).mov(free, reg.number());
            BoundsOperand::Reg(Reg::int(free))
        }
        _ => operand,
    };
    let x = reportable(stub.x, stub.y);
    let y = reportable(stub.y, x);
    let [x, y] = [x, y].map(|operand| match operand {
        BoundsOperand::Reg(reg) => BoundsOperand::Reg(Reg::int(reg.number() - first)),
        constant => constant,
    });
    emitter.set(Fact::Bounds, BoundsStub { x, y, ..*stub }.code());
    frame::call(emitter, emitter.bounds_failure(), RA);
}

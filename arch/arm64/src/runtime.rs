//! The generic ops that selection leaves as they are: calls, checks, and what the Go runtime asks of a function.

use ingot_codegen::{BoundsOperand, BoundsStub, Constraints, Emitter, Fact, In, Inst, Out, Reg, RegSet};
use ingot_ssa::{BoundsKind, Func, Op, Ty, Value, ValueId};

use crate::access::{Access, Address};
use crate::asm::{Asm, CMP, WIDE, rm, rn};
use crate::branch::Test;
use crate::regs::{BARRIER_BUFFER, FLOATS, G, LR, PROLOGUE_SCRATCH, SCRATCH, SP, ZERO};
use crate::{frame, immediate};

const CHECK: Constraints = Constraints { clobbers_flags: true, ..Constraints::NONE };
const BARRIER: Constraints = Constraints {
    outs: &[Out::Fixed(Reg::int(BARRIER_BUFFER))],
    clobbers: FLOATS.union(RegSet::of(&[Reg::int(PROLOGUE_SCRATCH)])),
    ..CHECK
};
/// The runtime reports the operands of a failed check only from registers below this.
const REPORTED_REGISTERS: u8 = 16;

pub fn constraints(func: &Func, value: &Value) -> &'static Constraints {
    match value.op {
        Op::BoundsCheck if is_immediate(func, value.args[1]) => &Constraints { ins: &[In::Reg, In::Unused], ..CHECK },
        Op::BoundsCheck if is_immediate(func, value.args[0]) => &Constraints { ins: &[In::Unused], ..CHECK },
        Op::BoundsCheck => &CHECK,
        Op::NilCheck => &Constraints::NONE,
        Op::WB => &BARRIER,
        Op::GetG | Op::GetCallerPC | Op::GetCallerSP => &Constraints { outs: &[Out::Reg], ..Constraints::NONE },
        op => panic!("no ARM64 rule selects {op}"),
    }
}

fn is_immediate(func: &Func, value: ValueId) -> bool {
    func[value].op == Op::Arm64MOVDconst && immediate::arithmetic(func[value].aux_int as u64).is_some()
}

pub fn emit(emitter: &mut Emitter, inst: &Inst) {
    let (value, frame_size) = (inst.value, emitter.frame.size);
    let out = || inst.outs[0].number();
    let pointee = || Address::at(inst.ins[0].number(), 0);
    let asm = &mut Asm(emitter);
    match value.op {
        Op::StaticCall => asm.call(value.aux.sym().expect("a static call names its callee")),
        Op::ClosureCall => {
            asm.access(Access::LOAD_WORD, SCRATCH, pointee());
            asm.call_indirect(SCRATCH);
        }
        Op::IndirectCall => asm.call_indirect(inst.ins[0].number()),
        Op::NilCheck => asm.access(Access::store(Ty::I8).as_load(), ZERO, pointee()),
        Op::BoundsCheck => check_bounds(emitter, inst),
        Op::WB => {
            let routine = emitter.write_barrier(value.aux_int);
            Asm(emitter).call(routine);
        }
        Op::GetG => asm.mov(out(), G),
        Op::GetCallerPC if frame_size == 0 => asm.mov(out(), LR),
        Op::GetCallerPC => asm.access(Access::LOAD_WORD, out(), Address::at(SP, 0)),
        Op::GetCallerSP => asm.add_const(out(), SP, frame_size.into()),
        op => panic!("no ARM64 rule selects {op}"),
    }
}

fn check_bounds(emitter: &mut Emitter, inst: &Inst) {
    let (kind, signed) = BoundsKind::decode(inst.value.aux_int);
    let [x, y] = [0, 1].map(|index| match inst.ins[index] {
        Reg::NONE => BoundsOperand::Const(emitter.func[inst.value.args[index]].aux_int),
        reg => BoundsOperand::Reg(reg),
    });
    let stub = emitter.bounds_stub(BoundsStub { kind, signed, x, y });
    let (asm, is_strict) = (&mut Asm(emitter), kind == BoundsKind::Index);
    match (x, y) {
        (BoundsOperand::Reg(x), BoundsOperand::Reg(y)) => asm.put(CMP | WIDE | rn(x.number()) | rm(y.number())),
        (BoundsOperand::Const(least), BoundsOperand::Reg(limit)) if least + i64::from(is_strict) == 1 => {
            return asm.jump_if(Test::is_zero(limit.number()), stub);
        }
        (BoundsOperand::Reg(reg), BoundsOperand::Const(constant))
        | (BoundsOperand::Const(constant), BoundsOperand::Reg(reg)) => {
            asm.arithmetic_const(CMP | WIDE, reg.number(), constant)
        }
        (BoundsOperand::Const(_), BoundsOperand::Const(_)) => unreachable!("the constraints put one in a register"),
    }
    let failure = match (x, is_strict) {
        (BoundsOperand::Reg(_), true) => Test::HIGHER_OR_SAME,
        (BoundsOperand::Reg(_), false) => Test::HIGHER,
        (BoundsOperand::Const(_), true) => Test::LOWER_OR_SAME,
        (BoundsOperand::Const(_), false) => Test::LOWER,
    };
    asm.jump_if(failure, stub);
}

pub fn bounds_stub(emitter: &mut Emitter, stub: &BoundsStub) {
    if emitter.frame.size == 0 {
        frame::link_frame(emitter, frame::EMPTY_FRAME);
    }
    let mut reportable = |operand, other| {
        let free = u8::from(other == BoundsOperand::Reg(Reg::int(0)));
        match operand {
            BoundsOperand::Const(0..=BoundsStub::MAX_CONST) => return operand,
            BoundsOperand::Reg(reg) if reg.number() < REPORTED_REGISTERS => return operand,
            BoundsOperand::Const(constant) => Asm(emitter).mov_const(free, constant),
            BoundsOperand::Reg(reg) => Asm(emitter).mov(free, reg.number()),
        }
        BoundsOperand::Reg(Reg::int(free))
    };
    let x = reportable(stub.x, stub.y);
    let y = reportable(stub.y, x);
    emitter.set(Fact::Bounds, BoundsStub { x, y, ..*stub }.code());
    let routine = emitter.bounds_failure();
    Asm(emitter).call(routine);
}

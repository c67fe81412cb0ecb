//! The generic ops that selection leaves as they are: calls, checks, and what the Go runtime asks of a function.

use ingot_codegen::{BoundsOperand, BoundsStub, Constraints, Emitter, Fact, In, Inst, Out, Reg};
use ingot_ssa::{BoundsKind, Func, Op, Value};

use crate::access::{LOAD_BYTE, LOAD_WORD};
use crate::asm::{CMP, rm, rn};
use crate::branch::Condition;
use crate::regs::{BARRIER_BUFFER, FLOATS, G, LR, SCRATCH, SP, TRAMPOLINE_SCRATCH};
use crate::{Arm, frame};

const CHECK: Constraints = Constraints { clobbers_flags: true, ..Constraints::NONE };
const BARRIER: Constraints = Constraints {
    outs: &[Out::Fixed(Reg::int(BARRIER_BUFFER))],
    clobbers: FLOATS.with(Reg::int(TRAMPOLINE_SCRATCH)),
    ..CHECK
};

pub fn constraints(func: &Func, value: &Value) -> &'static Constraints {
    let is_constant = |index: usize| func[value.args[index]].op == Op::ArmMOVWconst;
    match value.op {
        Op::BoundsCheck if is_constant(1) => &Constraints { ins: &[In::Reg, In::Unused], ..CHECK },
        Op::BoundsCheck if is_constant(0) => &Constraints { ins: &[In::Unused], ..CHECK },
        Op::BoundsCheck => &CHECK,
        Op::NilCheck => &Constraints::NONE,
        Op::WB => &BARRIER,
        Op::GetG | Op::GetCallerPC | Op::GetCallerSP => &Constraints { outs: &[Out::Reg], ..Constraints::NONE },
        op => panic!("no rule selects {op} for ARM"),
    }
}

impl Arm {
    pub(crate) fn generic_op(self, emitter: &mut Emitter, inst: &Inst) {
        let (value, frame_size) = (inst.value, emitter.frame.size);
        let (first, out) = (|| inst.ins[0].number(), || inst.outs[0].number());
        let asm = &mut self.asm(emitter);
        match value.op {
            Op::StaticCall => asm.call(value.aux.sym().expect("a static call names its callee")),
            Op::ClosureCall => {
                asm.access(LOAD_WORD, SCRATCH, first(), 0);
                asm.call_indirect(SCRATCH);
            }
            Op::IndirectCall => asm.call_indirect(first()),
            Op::NilCheck => asm.access(LOAD_BYTE, SCRATCH, first(), 0),
            Op::BoundsCheck => self.check_bounds(emitter, inst),
            Op::WB => {
                let routine = emitter.write_barrier(value.aux_int);
                self.asm(emitter).call(routine);
            }
            Op::GetG => asm.mov(out(), G),
            Op::GetCallerPC if frame_size == 0 => asm.mov(out(), LR),
            Op::GetCallerPC => asm.access(LOAD_WORD, out(), SP, 0),
            Op::GetCallerSP => asm.add_const(out(), SP, frame_size as i32),
            op => panic!("no rule selects {op} for ARM"),
        }
    }

    fn check_bounds(self, emitter: &mut Emitter, inst: &Inst) {
        let (kind, signed) = BoundsKind::decode(inst.value.aux_int);
        let [x, y] = [0, 1].map(|index| match inst.ins[index] {
            Reg::NONE => BoundsOperand::Const(emitter.func[inst.value.args[index]].aux_int),
            reg => BoundsOperand::Reg(reg),
        });
        let stub = emitter.bounds_stub(BoundsStub { kind, signed, x, y });
        let asm = &mut self.asm(emitter);
        match (x, y) {
            (BoundsOperand::Reg(x), BoundsOperand::Reg(y)) => asm.put(CMP | rn(x.number()) | rm(y.number())),
            (BoundsOperand::Reg(reg), BoundsOperand::Const(constant))
            | (BoundsOperand::Const(constant), BoundsOperand::Reg(reg)) => {
                asm.with_const(CMP | rn(reg.number()), constant as u32);
            }
            (BoundsOperand::Const(_), BoundsOperand::Const(_)) => unreachable!("the constraints put one in a register"),
        }
        let failure = match (x, kind) {
            (BoundsOperand::Reg(_), BoundsKind::Index) => Condition::HIGHER_OR_SAME,
            (BoundsOperand::Reg(_), _) => Condition::HIGHER,
            (BoundsOperand::Const(_), BoundsKind::Index) => Condition::LOWER_OR_SAME,
            (BoundsOperand::Const(_), _) => Condition::LOWER,
        };
        asm.jump_if(failure, stub);
    }

    pub(crate) fn report_bounds(self, emitter: &mut Emitter, stub: &BoundsStub) {
        if emitter.frame.size == 0 {
            self.link_frame(emitter, frame::EMPTY_FRAME);
        }
        let mut reportable = |operand, other| {
            let free = u8::from(other == BoundsOperand::Reg(Reg::int(0)));
            match operand {
                BoundsOperand::Const(0..=BoundsStub::MAX_CONST) => return operand,
                BoundsOperand::Reg(reg) if reg.number() != TRAMPOLINE_SCRATCH => return operand,
                BoundsOperand::Const(constant) => self.asm(emitter).mov_const(free, constant as u32),
                BoundsOperand::Reg(reg) => self.asm(emitter).mov(free, reg.number()),
            }
            BoundsOperand::Reg(Reg::int(free))
        };
        let x = reportable(stub.x, stub.y);
        let y = reportable(stub.y, x);
        emitter.set(Fact::Bounds, BoundsStub { x, y, ..*stub }.code());
        let routine = emitter.bounds_failure();
        self.asm(emitter).call(routine);
    }
}

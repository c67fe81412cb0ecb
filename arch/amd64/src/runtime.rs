//! The generic ops that selection leaves as they are: calls, checks, and what the Go runtime asks of a function.

use ingot_codegen::{BoundsOperand, BoundsStub, Constraints, Emitter, Fact, In, Inst, Out, Reg};
use ingot_ssa::{Abi, BoundsKind, Func, Op, Value, ValueId};

use crate::asm::{Alu, Asm, Condition};
use crate::encode::{Address, Opcode};
use crate::regs::{BARRIER_BUFFER, FLOATS, G, RAX, RCX, RSP};
use crate::{System, frame};

const CHECK: Constraints = Constraints { clobbers_flags: true, ..Constraints::NONE };
const BARRIER: Constraints = Constraints { outs: &[Out::Fixed(Reg::int(BARRIER_BUFFER))], clobbers: FLOATS, ..CHECK };

pub fn constraints(func: &Func, value: &Value) -> &'static Constraints {
    match value.op {
        Op::BoundsCheck if is_immediate(func, value.args[1]) => &Constraints { ins: &[In::Reg, In::Unused], ..CHECK },
        Op::BoundsCheck if is_immediate(func, value.args[0]) => &Constraints { ins: &[In::Unused], ..CHECK },
        Op::BoundsCheck | Op::NilCheck => &CHECK,
        Op::WB => &BARRIER,
        Op::GetG | Op::GetCallerPC | Op::GetCallerSP => &Constraints { outs: &[Out::Reg], ..Constraints::NONE },
        Op::PubBarrier => &Constraints::NONE,
        op => panic!("no AMD64 rule selects {op}"),
    }
}

fn is_immediate(func: &Func, value: ValueId) -> bool {
    func[value].op == Op::Amd64MOVQconst && i32::try_from(func[value].aux_int).is_ok()
}

pub fn emit(emitter: &mut Emitter, system: System, inst: &Inst) {
    let value = inst.value;
    let return_address = Address::at(RSP, emitter.frame.size as i32);
    let asm = &mut Asm(emitter);
    match value.op {
        Op::StaticCall => asm.call(value.aux.sym().expect("a static call names its callee")),
        Op::ClosureCall => asm.call_indirect(Address::at(inst.ins[0].number(), 0)),
        Op::IndirectCall => asm.call_indirect(inst.ins[0].number()),
        // TEST reads the byte and needs no register.
        Op::NilCheck => asm.modrm(Opcode::new(0x84), RAX, Address::at(inst.ins[0].number(), 0)),
        Op::BoundsCheck => check_bounds(emitter, inst),
        Op::WB => {
            let routine = emitter.write_barrier(value.aux_int);
            Asm(emitter).call(routine);
        }
        Op::GetG => asm.mov(inst.outs[0].number(), G),
        Op::GetCallerPC => asm.mov(inst.outs[0].number(), return_address),
        Op::GetCallerSP => asm.lea(8, inst.outs[0].number(), return_address.plus(8)),
        // The processor does not reorder stores.
        Op::PubBarrier => {}
        op => panic!("no AMD64 rule selects {op}"),
    }
    if value.aux.sig().is_some_and(|sig| sig.abi == Abi::Stack) {
        frame::restore_fixed_registers(emitter, system);
    }
}

fn check_bounds(emitter: &mut Emitter, inst: &Inst) {
    let (kind, signed) = BoundsKind::decode(inst.value.aux_int);
    let [x, y] = [0, 1].map(|index| match inst.ins[index] {
        Reg::NONE => BoundsOperand::Const(emitter.func[inst.value.args[index]].aux_int),
        reg => BoundsOperand::Reg(reg),
    });
    let stub = emitter.bounds_stub(BoundsStub { kind, signed, x, y });
    let asm = &mut Asm(emitter);
    match (x, y) {
        (BoundsOperand::Reg(x), BoundsOperand::Reg(y)) => asm.alu(Alu::Cmp, 8, x.number(), y.number()),
        (BoundsOperand::Reg(reg), BoundsOperand::Const(0)) | (BoundsOperand::Const(0), BoundsOperand::Reg(reg)) => {
            asm.modrm(Opcode::new(0x85).wide(), reg.number(), reg.number());
        }
        (BoundsOperand::Reg(reg), BoundsOperand::Const(constant))
        | (BoundsOperand::Const(constant), BoundsOperand::Reg(reg)) => {
            asm.alu_const(Alu::Cmp, 8, reg.number(), constant as i32);
        }
        (BoundsOperand::Const(_), BoundsOperand::Const(_)) => unreachable!("the constraints put one in a register"),
    }
    let failure = match (x, kind) {
        (BoundsOperand::Reg(_), BoundsKind::Index) => Condition::ABOVE_OR_EQUAL,
        (BoundsOperand::Reg(_), _) => Condition::ABOVE,
        (BoundsOperand::Const(_), BoundsKind::Index) => Condition::BELOW_OR_EQUAL,
        (BoundsOperand::Const(_), _) => Condition::BELOW,
    };
    asm.jump_if(failure, stub);
}

pub fn bounds_stub(emitter: &mut Emitter, stub: &BoundsStub) {
    let mut encodable = |operand, other| match operand {
        BoundsOperand::Const(constant) if !(0..=BoundsStub::MAX_CONST).contains(&constant) => {
            let free = if other == BoundsOperand::Reg(Reg::int(RAX)) { RCX } else { RAX };
            Asm(emitter).mov_const(free, constant);
            BoundsOperand::Reg(Reg::int(free))
        }
        _ => operand,
    };
    let x = encodable(stub.x, stub.y);
    let y = encodable(stub.y, x);
    emitter.set(Fact::Bounds, BoundsStub { x, y, ..*stub }.code());
    let routine = emitter.bounds_failure();
    Asm(emitter).call(routine);
}

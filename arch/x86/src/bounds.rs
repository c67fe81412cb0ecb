//! Checks of bounds, and the code that reports their failure.

use ingot_codegen::{BoundsOperand, BoundsStub, Constraints, Emitter, Fact, In, Inst, Reg};
use ingot_ssa::{BoundsKind, Value, ValueId, word_size};

use crate::asm::{Alu, Asm, Condition};
use crate::encode::Opcode;
use crate::regs::{RAX, RCX};

pub const CHECK: Constraints = Constraints { clobbers_flags: true, ..Constraints::NONE };

pub fn constraints(check: &Value, is_immediate: impl Fn(ValueId) -> bool) -> &'static Constraints {
    match check.args[..] {
        [_, y, _] if is_immediate(y) => &Constraints { ins: &[In::Reg, In::Unused], ..CHECK },
        [x, ..] if is_immediate(x) => &Constraints { ins: &[In::Unused], ..CHECK },
        _ => &CHECK,
    }
}

pub fn check(emitter: &mut Emitter, inst: &Inst) {
    let (kind, signed) = BoundsKind::decode(inst.value.aux_int);
    let [x, y] = [0, 1].map(|index| match inst.ins[index] {
        Reg::NONE => BoundsOperand::Const(emitter.func[inst.value.args[index]].aux_int),
        reg => BoundsOperand::Reg(reg),
    });
    let stub = emitter.bounds_stub(BoundsStub { kind, signed, x, y });
    let asm = &mut Asm(emitter);
    match (x, y) {
        (BoundsOperand::Reg(x), BoundsOperand::Reg(y)) => asm.alu(Alu::Cmp, word_size(), x.number(), y.number()),
        (BoundsOperand::Reg(reg), BoundsOperand::Const(0)) | (BoundsOperand::Const(0), BoundsOperand::Reg(reg)) => {
            asm.modrm(Opcode::new(0x85).sized(word_size()), reg.number(), reg.number());
        }
        (BoundsOperand::Reg(reg), BoundsOperand::Const(constant))
        | (BoundsOperand::Const(constant), BoundsOperand::Reg(reg)) => {
            asm.alu_const(Alu::Cmp, word_size(), reg.number(), constant as i32);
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

pub fn stub(emitter: &mut Emitter, stub: &BoundsStub) {
    let mut encodable = |operand, other| match operand {
        BoundsOperand::Const(constant) if !(0..=BoundsStub::MAX_CONST).contains(&constant) => {
            let free = if other == BoundsOperand::Reg(Reg::int(RAX)) { RCX } else { RAX };
            Asm(emitter).mov_word(free, constant);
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

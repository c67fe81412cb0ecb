//! The generic ops that selection leaves as they are: calls, checks, and what the Go runtime asks of a function.

use ingot_codegen::{Constraints, Emitter, Inst, Out, Reg};
use ingot_ssa::{Func, Op, Value};
use ingot_x86::asm::Asm;
use ingot_x86::bounds::{self, CHECK};
use ingot_x86::encode::{Address, Opcode};

use crate::regs::{BARRIER_BUFFER, EAX, ESP, FLOATS};
use crate::{I386, frame};

const BARRIER: Constraints = Constraints { outs: &[Out::Fixed(Reg::int(BARRIER_BUFFER))], clobbers: FLOATS, ..CHECK };

pub fn constraints(func: &Func, value: &Value) -> &'static Constraints {
    match value.op {
        Op::BoundsCheck => bounds::constraints(value, |arg| func[arg].op == Op::I386MOVLconst),
        Op::NilCheck => &CHECK,
        Op::WB => &BARRIER,
        Op::GetG | Op::GetCallerPC | Op::GetCallerSP => &Constraints { outs: &[Out::Reg], ..Constraints::NONE },
        Op::PubBarrier => &Constraints::NONE,
        op => panic!("no rule selects {op} for the 386"),
    }
}

pub fn emit(emitter: &mut Emitter, target: I386, inst: &Inst) {
    let value = inst.value;
    let return_address = Address::at(ESP, emitter.frame.size as i32);
    let asm = &mut Asm(emitter);
    match value.op {
        Op::StaticCall => asm.call(value.aux.sym().expect("a static call names its callee")),
        Op::ClosureCall => asm.call_indirect(Address::at(inst.ins[0].number(), 0)),
        Op::IndirectCall => asm.call_indirect(inst.ins[0].number()),
        // TEST reads the byte and needs no register.
        Op::NilCheck => asm.modrm(Opcode::new(0x84), EAX, Address::at(inst.ins[0].number(), 0)),
        Op::BoundsCheck => bounds::check(emitter, inst),
        Op::WB => {
            let routine = emitter.write_barrier(value.aux_int);
            Asm(emitter).call(routine);
        }
        Op::GetG => frame::load_goroutine(asm, target, inst.outs[0].number()),
        Op::GetCallerPC => asm.mov(inst.outs[0].number(), return_address),
        Op::GetCallerSP => asm.lea(4, inst.outs[0].number(), return_address.plus(4)),
        // The processor does not reorder stores.
        Op::PubBarrier => {}
        op => panic!("no rule selects {op} for the 386"),
    }
}

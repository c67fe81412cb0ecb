//! The generic ops that selection leaves as they are: calls, checks, and what the Go runtime asks of a function.

use ingot_codegen::{Constraints, Emitter, Inst, Out, Reg};
use ingot_ssa::{Abi, Func, Op, Value, ValueId};
use ingot_x86::asm::Asm;
use ingot_x86::bounds::{self, CHECK};
use ingot_x86::encode::{Address, Opcode};

use crate::regs::{BARRIER_BUFFER, FLOATS, G, RAX, RSP};
use crate::{System, frame};

const BARRIER: Constraints = Constraints { outs: &[Out::Fixed(Reg::int(BARRIER_BUFFER))], clobbers: FLOATS, ..CHECK };

pub fn constraints(func: &Func, value: &Value) -> &'static Constraints {
    match value.op {
        Op::BoundsCheck => bounds::constraints(value, |arg| is_immediate(func, arg)),
        Op::NilCheck => &CHECK,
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
        Op::BoundsCheck => bounds::check(emitter, inst),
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

//! Each op that is one instruction, as an independent decoder reads it.

mod arm;
mod x86;

use ingot_base::Pos;
use ingot_codegen::{Constraints, Emitter, Frame, Inst, Reg, Target};
use ingot_ssa::{Abi, Func, Op, Sig, Signature, Symbol, Ty, ValueId};

fn holder(op: Op) -> (Func, ValueId) {
    let sig = Sig::new(Signature { abi: Abi::Registers, params: vec![], results: vec![] });
    let mut func = Func::new(Symbol::func("f"), sig, Pos::generated());
    let value = func.new_value(func.entry(), func.loc, op, Ty::word(), &[]);
    (func, value)
}

fn constraints(target: &dyn Target, op: Op) -> &'static Constraints {
    let (func, value) = holder(op);
    target.constraints(&func, &func[value])
}

fn encode(target: &dyn Target, op: Op, aux_int: i64, ins: &[Reg], outs: &[Reg]) -> Vec<u8> {
    let ((mut func, value), frame) = (holder(op), Frame::default());
    func[value].aux_int = aux_int;
    let mut emitter = Emitter::new(&func, &frame);
    target.instruction(&mut emitter, &Inst { value: &func[value], ins, outs, temps: &[], flags_live: false });
    emitter.into_buffer().finish(|bytes, length| target.nops(bytes, length)).bytes
}

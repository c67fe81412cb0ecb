//! Decodes what the target emits with an independent decoder.

mod decoder;
mod ops;
mod sequences;

use ingot_base::Pos;
use ingot_codegen::{Code, Emitter, Frame, Inst, Reg, Target};
use ingot_riscv64::Riscv64;
use ingot_ssa::{Abi, Aux, Func, Op, Sig, Signature, Symbol, Ty};

const BASE: Riscv64 = Riscv64 { level: 1 };
const WITH_BITMANIP: Riscv64 = Riscv64 { level: 2 };

fn function() -> Func {
    let sig = Sig::new(Signature { abi: Abi::Registers, params: vec![], results: vec![] });
    Func::new(Symbol::func("f"), sig, Pos::generated())
}

fn assemble(frame: &Frame, write: impl FnOnce(&mut Emitter)) -> Code {
    let func = function();
    let mut emitter = Emitter::new(&func, frame);
    write(&mut emitter);
    emitter.into_buffer().finish(|bytes, length| BASE.nops(bytes, length))
}

fn encode(target: Riscv64, op: Op, aux_int: i64, aux: Aux, [ins, outs, temps]: [&[Reg]; 3]) -> Code {
    let mut func = function();
    let id = func.new_value(func.entry(), func.loc, op, Ty::I64, &[]);
    (func[id].aux_int, func[id].aux) = (aux_int, aux);
    let inst = Inst { value: &func[id], ins, outs, temps, flags_live: false };
    assemble(&Frame::default(), |emitter| target.instruction(emitter, &inst))
}

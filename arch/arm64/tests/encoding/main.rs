//! Decodes what the target emits with an independent decoder.

mod constants;
mod ops;
mod sequences;
mod vectors;

use ingot_arm64::Arm64;
use ingot_base::Pos;
use ingot_codegen::{Code, Emitter, Frame, Inst, Reg, Target};
use ingot_ssa::{Abi, Aux, Func, Op, Sig, Signature, Symbol, Ty};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction};

const BASE: Arm64 = Arm64 { has_lse: false };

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

fn encode(op: Op, aux_int: i64, aux: Aux, ins: &[Reg], outs: &[Reg], temps: &[Reg]) -> Code {
    encode_for(BASE, op, aux_int, aux, ins, outs, temps)
}

fn encode_for(target: Arm64, op: Op, aux_int: i64, aux: Aux, ins: &[Reg], outs: &[Reg], temps: &[Reg]) -> Code {
    let mut func = function();
    let id = func.new_value(func.entry(), func.loc, op, Ty::I64, &[]);
    (func[id].aux_int, func[id].aux) = (aux_int, aux);
    let inst = Inst { value: &func[id], ins, outs, temps, flags_live: false };
    assemble(&Frame::default(), |emitter| target.instruction(emitter, &inst))
}

fn decode(bytes: &[u8]) -> impl Iterator<Item = Instruction> {
    bytes.chunks(4).map(|word| InstDecoder::default().decode(&mut U8Reader::new(word)).unwrap())
}

fn disassemble(bytes: &[u8]) -> String {
    decode(bytes).map(|instruction| instruction.to_string().replace(", ", ",")).collect::<Vec<_>>().join("; ")
}

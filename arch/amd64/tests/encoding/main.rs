//! Decodes what the target emits with an independent decoder.

mod sequences;
mod vectors;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, MemorySizeOptions, NumberBase};
use ingot_amd64::{Amd64, System};
use ingot_base::Pos;
use ingot_codegen::{Code, Emitter, Frame, Inst, Reg, Target};
use ingot_ssa::{Abi, Aux, Func, Op, Sig, Signature, Symbol, Ty};

const LINUX: Amd64 = Amd64 { system: System::Linux, level: 1 };

fn function(abi: Abi) -> Func {
    Func::new(Symbol::func("f"), Sig::new(Signature { abi, params: vec![], results: vec![] }), Pos::generated())
}

fn assemble(func: &Func, frame: &Frame, write: impl FnOnce(&mut Emitter)) -> Code {
    let mut emitter = Emitter::new(func, frame);
    write(&mut emitter);
    emitter.into_buffer().finish(|bytes, length| LINUX.nops(bytes, length))
}

fn encode(op: Op, aux_int: i64, aux: Aux, ins: &[Reg], outs: &[Reg], temps: &[Reg]) -> Code {
    let mut func = function(Abi::Registers);
    let id = func.new_value(func.entry(), func.loc, op, Ty::I64, &[]);
    (func[id].aux_int, func[id].aux) = (aux_int, aux);
    let inst = Inst { value: &func[id], ins, outs, temps, flags_live: false };
    assemble(&func, &Frame::default(), |emitter| LINUX.instruction(emitter, &inst))
}

fn disassemble(code: &Code) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_number_base(NumberBase::Decimal);
    options.set_memory_size_options(MemorySizeOptions::Always);
    options.set_signed_immediate_operands(true);
    options.set_rip_relative_addresses(true);
    options.set_show_branch_size(false);
    options.set_branch_leading_zeros(false);
    let lines = Decoder::new(64, &code.bytes, DecoderOptions::NONE).into_iter().map(|instruction| {
        let mut line = String::new();
        formatter.format(&instruction, &mut line);
        line.replace(" ptr ", "")
    });
    lines.collect::<Vec<_>>().join("; ")
}

//! Every generic op that can reach a target is selected, allocated and encoded.

use ingot_base::{Pos, Session, word_size};
use ingot_codegen::Runtime;
use ingot_ops::{AuxIntKind, AuxKind, Operand};
use ingot_processor::{PROCESSORS, Processor, Support};
use ingot_ssa::{Abi, Aux, Builder, Func, LayoutData, Op, Param, Sig, Signature, Symbol, Ty};

/// What the builder or the calling convention makes, and not a single expression.
const STRUCTURAL: &str = "Invalid Copy Phi InitMem Arg Capture Select0 Select1 SelectN MakeResult \
    SP SB VarDef NameVariable ThreadAddr WideBegin WideEnd";
const SCALARS: [Ty; 8] = [Ty::Bool, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F32, Ty::F64, Ty::Ptr];
const SIZES: [i64; 20] = [0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 25, 32, 64, 65, 192, 193, 2049, 1 << 25];

/// A function that applies `op` to its parameters and returns all that it gives. `any` is the type that the op's row
/// leaves open. With a `constant`, each integer argument after the first is that.
fn apply(op: Op, any: Ty, aux_int: i64, constant: Option<i64>) -> Func {
    let info = op.info();
    let ty = |operand: Operand| operand.ty().unwrap_or(if operand == Operand::Ptr { Ty::Ptr } else { any });
    let operands = info.args.iter().map(|&operand| ty(operand)).filter(|&ty| ty != Ty::Mem);
    // A vector is passed by its address.
    let params: Vec<Ty> = operands.clone().map(|ty| if ty.is_vector() { Ty::Ptr } else { ty }).collect();
    let results: Vec<Ty> = info.pair.map_or(vec![info.result], Vec::from).into_iter().map(ty).collect();
    let scalars = |types: &[Ty]| types.iter().filter(|ty| ty.size() > 0).map(|&ty| Param::scalar(ty)).collect();
    let sig = Sig::new(Signature { abi: Abi::Registers, params: scalars(&params), results: scalars(&results) });
    let mut builder = Builder::new(Symbol::func(op.name()), sig, Pos::generated());
    let mut args = builder.args().to_vec();
    for (arg, &ty) in args.iter_mut().zip(&params).skip(1).filter(|(_, ty)| ty.is_int()) {
        *arg = constant.map_or(*arg, |constant| builder.int(ty, constant));
    }
    if any == Ty::V256 {
        builder.memory_op(Op::WideBegin, Ty::Void, 0, Aux::None, &[]);
    }
    for (arg, ty) in args.iter_mut().zip(operands).filter(|(_, ty)| ty.is_vector()) {
        *arg = builder.load(ty, *arg, 0);
    }
    let aux = match info.aux {
        AuxKind::Sym => Aux::Sym(Symbol::data("x")),
        AuxKind::Slot => Aux::Slot(builder.pinned_slot(LayoutData::plain(8, 8))),
        AuxKind::Layout => Aux::Layout(LayoutData::plain(aux_int as u64, 1)),
        _ => Aux::None,
    };
    let add = if info.takes_memory { Builder::memory_op } else { Builder::op_aux };
    let value = add(&mut builder, op, ty(info.result), aux_int, aux, &args);
    let returned = match results[..] {
        [first, second] => vec![builder.op(Op::Select0, first, &[value]), builder.op(Op::Select1, second, &[value])],
        _ => Vec::from_iter((results[0].size() > 0).then_some(value)),
    };
    if results[0].is_vector() {
        let place = builder.address(Ty::Ptr, Symbol::data("x"));
        builder.store(place, 0, value);
    }
    if any == Ty::V256 {
        builder.memory_op(Op::WideEnd, Ty::Void, 0, Aux::None, &[]);
    }
    builder.ret(&returned);
    builder.finish()
}

fn variants(op: Op, has_wide_vectors: bool) -> Vec<(Ty, i64)> {
    match op {
        Op::VLows | Op::VHighs => vec![(Ty::V256, 0)],
        _ if op.info().on_vectors => [(Ty::V128, 0), (Ty::V256, 0)][..=usize::from(has_wide_vectors)].to_vec(),
        Op::Load | Op::CondSelect => SCALARS.map(|ty| (ty, 0)).to_vec(),
        Op::Store => SCALARS.map(|ty| (ty, ty.size() as i64)).to_vec(),
        Op::Move | Op::Zero => SIZES.map(|size| (Ty::Ptr, size)).to_vec(),
        Op::OffPtr => vec![(Ty::Ptr, 8), (Ty::Ptr, 1 << (5 * word_size()))],
        Op::WB => vec![(Ty::Ptr, 1), (Ty::Ptr, 8)],
        _ if matches!(op.info().aux_int, AuxIntKind::None | AuxIntKind::Float32) => vec![(Ty::Ptr, 0)],
        _ => vec![(Ty::Ptr, 0), (Ty::Ptr, 1)],
    }
}

fn reaches_selection(op: &Op) -> bool {
    let info = op.info();
    info.is_generic()
        && !(info.go_level || info.pseudo || info.is_call)
        && (word_size() < 8 || !info.has("halves"))
        && !STRUCTURAL.split(' ').any(|name| name == info.name)
}

fn compile_every_op(processor: &Processor, level: u8) {
    let target = ingot_arch::target("linux", processor.name, level).unwrap();
    let ops = Op::ALL.iter().copied().filter(reaches_selection);
    for op in ops.filter(|&op| processor.support(level, op) != Support::Never) {
        for (any, aux_int) in variants(op, processor.support(level, Op::WideBegin) == Support::Always) {
            for constant in [None, Some(0), Some(5), Some(-70000), Some(0x1234_5678_9abc)] {
                let func = apply(op, any, aux_int, constant);
                // A parameter of two words is split only once it is on the stack.
                if word_size() == 8 {
                    let mut selected = func.clone();
                    target.select(&mut selected);
                    ingot_ssa::verify_lowered(&selected).unwrap_or_else(|fault| panic!("{op}: {fault}"));
                }
                let compiled = ingot_codegen::compile(func, &*target, &Runtime::PLACEHOLDER, false).unwrap();
                assert!(!compiled.code.bytes.is_empty());
            }
        }
    }
}

#[test]
fn every_generic_op_becomes_code() {
    for processor in PROCESSORS {
        for level in 1..=processor.levels.len().min(4) as u8 {
            Session::with_layout(processor.layout).enter(|| compile_every_op(processor, level));
        }
    }
}

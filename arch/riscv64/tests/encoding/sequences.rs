//! What is encoded by hand. `arch/tests/hardware` shows what each op does, and this that a level has its instructions.

use ingot_codegen::{Branch, Frame, Reg, RelocKind, Target};
use ingot_ops::{Arch, AuxIntKind, Operand};
use ingot_riscv64::Riscv64;
use ingot_ssa::{Aux, BlockKind, Op, Symbol};

use crate::decoder::disassemble;
use crate::{BASE, WITH_BITMANIP, assemble, encode, function};

/// With its arguments, its result and its temporaries in registers from 10 on.
fn sequence(target: Riscv64, op: Op) -> Vec<u8> {
    let (info, mut numbers) = (op.info(), 10..);
    let mut fresh = |is_float| if is_float { Reg::float } else { Reg::int }(numbers.next().unwrap());
    let is_float = |operand| matches!(operand, Operand::F32 | Operand::F64 | Operand::Vec);
    let ins: Vec<Reg> = info.args.iter().map(|&arg| fresh(is_float(arg))).collect();
    let out = if info.has("in_place") { ins[0] } else { fresh(is_float(info.result)) };
    let temps: Vec<Reg> = info.attribute("temps").unwrap_or("").split(',').map(|it| fresh(it == "f")).collect();
    let number = if info.aux_int == AuxIntKind::ValAndOff { 23 << 32 } else { 0x8f };
    encode(target, op, number, Aux::None, [&ins, &[out], &temps]).bytes
}

#[test]
fn each_sequence_keeps_to_its_level() {
    let by_hand = |op: &&Op| op.info().arch == Arch::Riscv64 && !op.info().has("code") && !op.info().pseudo;
    for target in [BASE, WITH_BITMANIP] {
        let pieces: Vec<_> = Op::ALL.iter().filter(by_hand).map(|&op| sequence(target, op)).collect();
        assert!(disassemble(target, &pieces).iter().all(|text| !text.is_empty()));
    }
}

/// One thread cannot tell whether these order anything.
#[test]
fn atomics_are_sequentially_consistent() {
    let cases = [
        (Op::Riscv64LoweredAtomicLoad64, "fence rw,rw; ld x12,0(x10); fence r,rw"),
        (Op::Riscv64LoweredAtomicStore8, "fence rw,w; sb x11,0(x10); fence rw,rw"),
        (Op::Riscv64LoweredAtomicStore32, "amoswap.w.aqrl x0,x11,(x10)"),
        (Op::Riscv64LoweredAtomicAdd64, "amoadd.d.aqrl x30,x11,(x10); add x13,x30,x11"),
        (Op::Riscv64LoweredAtomicAnd8, "andi x30,x10,-4; amoand.w.aqrl x0,x14,(x30)"),
        (Op::Riscv64LoweredAtomicOr32, "amoor.w.aqrl x0,x11,(x10)"),
        (
            Op::Riscv64LoweredAtomicCas64,
            "lr.d.aqrl x30,(x10); sub x30,x30,x11; bne x30,x0,12; sc.d.rl x30,x12,(x10); bne x30,x0,-16; sltiu x14,x30,1",
        ),
    ];
    for (found, (_, end)) in disassemble(BASE, &cases.map(|(op, _)| sequence(BASE, op))).iter().zip(cases) {
        assert!(found.ends_with(end), "{found}");
    }
}

#[test]
fn the_linker_finds_whole_instructions() {
    let (symbol, x) = (Aux::Sym(Symbol::data("x")), Reg::int(10));
    let cases: [(_, &[Reg], &[Reg], _, _); 3] = [
        (Op::Riscv64LA, &[Reg::NONE], &[x], RelocKind::UpperImmediate, "auipc x10,0; addi x10,x10,0"),
        (Op::Riscv64LD, &[Reg::NONE], &[x], RelocKind::UpperImmediate, "auipc x10,0; ld x10,0(x10)"),
        (Op::Riscv64SW, &[Reg::NONE, x], &[], RelocKind::UpperStore, "auipc x30,0; sw x10,0(x30)"),
    ];
    for (op, ins, outs, kind, text) in cases {
        let code = encode(BASE, op, 24, symbol, [ins, outs, &[]]);
        assert_eq!((code.bytes.len(), code.relocs[0].kind, code.relocs[0].addend), (8, kind, 24));
        assert_eq!(disassemble(BASE, &[code.bytes]), [text]);
    }
}

/// The bytes of a jump, or of a test for zero, that crosses `gap` bytes, and the distance that it must have.
fn branch_across(gap: usize, is_conditional: bool, is_forward: bool) -> (Vec<u8>, i64) {
    let mut func = function();
    let entry = func.entry();
    func[entry].kind = BlockKind::Riscv64BEQZ;
    let code = assemble(&Frame::default(), |emitter| {
        let targets = [emitter.new_label(), emitter.new_label()];
        if !is_forward {
            emitter.bind(targets[0]);
            emitter.put(&vec![0; gap]);
        }
        let (block, ins) = (&func[entry], &[Reg::int(8)]);
        match is_conditional {
            true => BASE.branch(emitter, &Branch { block, ins, temps: &[], targets: &targets, next: Some(targets[1]) }),
            false => BASE.jump(emitter, targets[0]),
        }
        if is_forward {
            emitter.put(&vec![0; gap]);
            emitter.bind(targets[0]);
        }
    });
    let length = code.bytes.len();
    if is_forward {
        (code.bytes[..length - gap].into(), length as i64)
    } else {
        (code.bytes[gap..].into(), -(gap as i64))
    }
}

/// How far the instructions go if X8 is zero.
fn distance(text: &str) -> i64 {
    let number = |operand: &str| operand.trim_end_matches("(x30)").parse::<i64>().unwrap();
    match text.split([' ', ',', ';']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
        ["beq", "x8", "x0", far] | ["jal", "x0", far] => number(far),
        ["auipc", "x30", upper, "jalr", "x0", rest] => i64::from((number(upper) << 12) as i32) + number(rest),
        ["bne", "x8", "x0", "8", "jal", ..] | ["bne", "x8", "x0", "12", "auipc", ..] => {
            4 + distance(text.split_once("; ").unwrap().1)
        }
        _ => panic!("{text}"),
    }
}

#[test]
fn branches_reach_any_distance_in_the_fewest_bytes() {
    let edges = [1 << 8, 1 << 11, 1 << 12, 1 << 20];
    let gaps = edges.into_iter().flat_map(|edge| (edge - 12..edge + 4).step_by(2));
    for (is_conditional, is_forward) in [(true, true), (true, false), (false, true), (false, false)] {
        let branches = gaps.clone().map(|gap| branch_across(gap, is_conditional, is_forward));
        let (pieces, wanted): (Vec<_>, Vec<_>) = branches.unzip();
        assert_eq!(Vec::from_iter(disassemble(BASE, &pieces).iter().map(|text| distance(text))), wanted);
        let reaches: &[(usize, usize)] = if is_conditional { &[(8, 2), (12, 4), (20, 8)] } else { &[(11, 2), (20, 4)] };
        for (gap, piece) in gaps.clone().zip(pieces) {
            let surely_enough = reaches.iter().find(|(bits, _)| gap + 8 < 1 << bits);
            assert!(surely_enough.is_none_or(|&(_, enough)| piece.len() <= enough), "{piece:x?} for {gap}");
        }
    }
}

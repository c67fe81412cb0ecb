//! What is encoded by hand. `arch/tests/hardware` shows what each op does, and this that a level has its instructions.

use ingot_codegen::{Branch, Frame, Reg, RelocKind, Target};
use ingot_ops::{Arch, AuxIntKind, Operand};
use ingot_ssa::{Aux, BlockKind, Op, Symbol};
use riscv_isa::Instruction::{self, *};

use crate::{BASE, WITH_BITMANIP, assemble, decode, disassemble, encode, function};

#[test]
fn each_sequence_keeps_to_its_level() {
    let by_hand = |op: &&Op| op.info().arch == Arch::Riscv64 && !op.info().has("code") && !op.info().pseudo;
    for &op in Op::ALL.iter().filter(by_hand) {
        let (info, mut numbers) = (op.info(), 10..);
        let mut fresh = |is_float| if is_float { Reg::float } else { Reg::int }(numbers.next().unwrap());
        let is_float = |operand| matches!(operand, Operand::F32 | Operand::F64 | Operand::Vec);
        let ins: Vec<Reg> = info.args.iter().map(|&arg| fresh(is_float(arg))).collect();
        let out = if info.has("in_place") { ins[0] } else { fresh(is_float(info.result)) };
        let temps: Vec<Reg> = info.attribute("temps").unwrap_or("").split(',').map(|it| fresh(it == "f")).collect();
        let number = if info.aux_int == AuxIntKind::ValAndOff { 23 << 32 } else { 0x8f };
        for target in [BASE, WITH_BITMANIP] {
            assert!(!decode(target, &encode(target, op, number, Aux::None, [&ins, &[out], &temps]).bytes).is_empty());
        }
    }
}

/// One thread cannot tell whether these order anything.
#[test]
fn atomics_are_sequentially_consistent() {
    let [p, x, y, out] = [10, 11, 12, 13].map(Reg::int);
    let decoded = |op| decode(BASE, &encode(BASE, op, 0, Aux::None, [&[p, x, y], &[out], &[Reg::int(14)]]).bytes);
    let texts = |op| decoded(op).iter().map(Instruction::to_string).collect::<Vec<_>>();
    assert_eq!(texts(Op::Riscv64LoweredAtomicLoad64), ["fence rw, rw", "ld x13, 0(x10)", "fence r, rw"]);
    assert_eq!(texts(Op::Riscv64LoweredAtomicStore8), ["fence rw, w", "sb x11, 0(x10)", "fence rw, rw"]);
    assert!(matches!(decoded(Op::Riscv64LoweredAtomicStore32)[..], [AMOSWAP_W { rd: 0, aq: 1, rl: 1, .. }]));
    assert!(matches!(decoded(Op::Riscv64LoweredAtomicAdd64)[..], [AMOADD_D { aq: 1, rl: 1, .. }, _]));
    assert!(matches!(decoded(Op::Riscv64LoweredAtomicAnd8)[..], [.., AMOAND_W { aq: 1, rl: 1, .. }]));
    assert!(matches!(decoded(Op::Riscv64LoweredAtomicOr32)[..], [AMOOR_W { aq: 1, rl: 1, .. }]));
    let swap = decoded(Op::Riscv64LoweredAtomicCas64);
    assert!(matches!(swap[..], [LR_D { aq: 1, rl: 1, .. }, _, _, SC_D { rl: 1, .. }, _, _]));
}

#[test]
fn the_linker_finds_whole_instructions() {
    let (symbol, x) = (Aux::Sym(Symbol::data("x")), Reg::int(10));
    let cases: [(Op, &[Reg], &[Reg], RelocKind, &str); 3] = [
        (Op::Riscv64LA, &[Reg::NONE], &[x], RelocKind::UpperImmediate, "auipc x10,0; addi x10,x10,0"),
        (Op::Riscv64LD, &[Reg::NONE], &[x], RelocKind::UpperImmediate, "auipc x10,0; ld x10,0(x10)"),
        (Op::Riscv64SW, &[Reg::NONE, x], &[], RelocKind::UpperStore, "auipc x30,0; sw x10,0(x30)"),
    ];
    for (op, ins, outs, kind, text) in cases {
        let code = encode(BASE, op, 24, symbol, [ins, outs, &[]]);
        assert_eq!((code.bytes.len(), &*disassemble(BASE, &code.bytes)), (8, text));
        assert_eq!((code.relocs[0].kind, code.relocs[0].addend), (kind, 24));
    }
}

/// Where the branch of this length at `start` goes if it is taken.
fn destination(bytes: &[u8], start: usize, length: usize) -> i64 {
    start as i64
        + match decode(BASE, &bytes[start..start + length])[..] {
            [BEQ { offset, .. } | JAL { rd: 0, offset }] => offset.into(),
            [BNE { offset: 8, .. }, JAL { rd: 0, offset }] => 4 + i64::from(offset),
            [AUIPC { imm, .. }, JALR { rd: 0, offset, .. }] => i64::from((imm << 12) as i32) + i64::from(offset),
            [BNE { offset: 12, .. }, AUIPC { .. }, JALR { .. }] => 4 + destination(&bytes[start + 4..], 0, 8),
            ref other => panic!("{other:?}"),
        }
}

#[test]
fn branches_reach_any_distance_in_the_fewest_bytes() {
    let mut func = function();
    let entry = func.entry();
    func[entry].kind = BlockKind::Riscv64BEQZ;
    let edges = [1 << 8, 1 << 11, 1 << 12, 1 << 20];
    for gap in edges.into_iter().flat_map(|edge| (edge - 12..edge + 4).step_by(2)) {
        for (is_conditional, is_forward) in [(true, true), (true, false), (false, true), (false, false)] {
            let code = assemble(&Frame::default(), |emitter| {
                let targets = [emitter.new_label(), emitter.new_label()];
                let pad = |emitter: &mut ingot_codegen::Emitter| emitter.put(&vec![0; gap]);
                if !is_forward {
                    emitter.bind(targets[0]);
                    pad(emitter);
                }
                let (block, ins) = (&func[entry], &[Reg::int(8)]);
                match is_conditional {
                    true => BASE
                        .branch(emitter, &Branch { block, ins, temps: &[], targets: &targets, next: Some(targets[1]) }),
                    false => BASE.jump(emitter, targets[0]),
                }
                if is_forward {
                    pad(emitter);
                    emitter.bind(targets[0]);
                }
            });
            let length = code.bytes.len() - gap;
            let (start, wanted) = if is_forward { (0, code.bytes.len()) } else { (gap, 0) };
            assert_eq!(destination(&code.bytes, start, length), wanted as i64);
            let reaches: &[(usize, usize)] =
                if is_conditional { &[(8, 2), (12, 4), (20, 8)] } else { &[(11, 2), (20, 4)] };
            let surely_enough = reaches.iter().find(|(bits, _)| gap + 8 < 1 << bits);
            assert!(surely_enough.is_none_or(|&(_, enough)| length <= enough), "{length} bytes for {gap}");
        }
    }
}

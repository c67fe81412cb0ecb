//! The ops that are one instruction, in any registers, so that both lengths of each are read.

use ingot_codegen::Reg;
use ingot_ops::{Arch, OpInfo, Operand};
use ingot_ssa::{Aux, Op};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::decoder::disassemble;
use crate::{BASE, WITH_BITMANIP, encode};

/// What an op is to read as, if that is not its name and then its operands. D is the result, and A to C the arguments.
fn irregular(name: &str) -> Option<&'static str> {
    Some(match name {
        "NEG" => "sub D,x0,A",
        "NEGW" => "subw D,x0,A",
        "SBYTE" => "sb B,N(A)",
        "PREFETCH" | "PREFETCHstream" => "ori x0,A,1",
        "FENCEstores" => "fence w,w",
        _ => return None,
    })
}

fn pattern(info: &OpInfo) -> String {
    let operands = match (info.may_fault, info.result) {
        (true, Operand::Mem) => "B,N(A)".into(),
        (true, _) => "D,N(A)".into(),
        _ if info.name.starts_with("FCVT") && info.result != Operand::F32 && info.result != Operand::F64 => {
            "D,A,rtz".into()
        }
        _ => ["D", ",A", ",B", ",C"][..=info.args.len()].concat() + if info.has("imm") { ",N" } else { "" },
    };
    irregular(info.name).map_or_else(|| format!("{} {operands}", info.name.to_lowercase()), String::from)
}

fn register(operand: Operand, number: u8) -> (Reg, String) {
    match operand {
        Operand::Mem => (Reg::NONE, String::new()),
        Operand::F32 | Operand::F64 => (Reg::float(number), format!("f{number}")),
        _ => (Reg::int(number), format!("x{number}")),
    }
}

/// Each way to read the instruction. Compressing may swap two operands.
fn readings(info: &OpInfo, names: &[String], number: i64) -> Vec<String> {
    let fill = |pattern: &str, order: [usize; 4]| {
        let text = pattern.replace('N', &number.to_string());
        let placeholders = ['D', 'A', 'B', 'C'].into_iter().zip(order).filter(|&(_, index)| index < names.len());
        placeholders.fold(text, |text, (letter, index)| text.replace(letter, &names[index]))
    };
    let mut readings = vec![fill(&pattern(info), [0, 1, 2, 3])];
    if info.commutative {
        readings.push(fill(&pattern(info), [0, 2, 1, 3]));
    }
    readings
}

/// The op's bytes, and how they may read.
fn case(op: Op, numbers: [u8; 4], number: i64) -> (Vec<u8>, Vec<String>) {
    let info = op.info();
    let number = match info.attribute("imm") {
        Some("count") => number & if info.name.ends_with('W') && info.name != "SLLIUW" { 31 } else { 63 },
        _ => number,
    };
    let operands = [info.result].into_iter().chain(info.args.iter().copied());
    let (regs, names): (Vec<Reg>, Vec<String>) = operands.zip(numbers).map(|(it, number)| register(it, number)).unzip();
    let outs = if info.result == Operand::Mem { &[] } else { &regs[..1] };
    (encode(BASE, op, number, Aux::None, [&regs[1..], outs, &[]]).bytes, readings(info, &names, number))
}

/// Most compressed forms want few registers, and the same one twice.
fn registers() -> impl Strategy<Value = [u8; 4]> {
    let number = || prop_oneof![1 => 1..32u8, 1 => Just(2), 3 => 8..16u8];
    ([number(), number(), number(), number()], 0..4usize).prop_map(|(mut numbers, shared)| {
        numbers[0] = numbers[shared];
        numbers
    })
}

fn immediate() -> impl Strategy<Value = i64> {
    prop_oneof![-2048..2048i64, -34..34i64, (-130..260i64).prop_map(|it| 4 * it), (-34..66i64).prop_map(|it| 16 * it)]
}

#[test]
fn each_op_reads_as_its_name_says() {
    let mut runner = TestRunner::deterministic();
    let operands = (registers(), immediate());
    let drawn: Vec<_> = (0..400).map(|_| operands.new_tree(&mut runner).unwrap().current()).collect();
    for target in [BASE, WITH_BITMANIP] {
        let is_new = |info: &OpInfo| info.has("needs") == (target.level > 1);
        let ops =
            Op::ALL.iter().filter(|op| op.info().arch == Arch::Riscv64 && op.info().has("code") && is_new(op.info()));
        let cases = ops.flat_map(|&op| drawn.iter().map(move |&(numbers, number)| case(op, numbers, number)));
        let (pieces, expected): (Vec<_>, Vec<_>) = cases.unzip();
        for (found, expected) in disassemble(target, &pieces).iter().zip(expected) {
            assert!(expected.contains(&found.replace('.', "")), "{found} is not {}", expected[0]);
        }
    }
}

#[test]
fn common_instructions_take_two_bytes() {
    use Op::*;
    let x = Reg::int;
    let cases: [(Op, i64, &[Reg], &[Reg]); 9] = [
        (Riscv64ADDI, -32, &[x(5)], &[x(5)]),
        (Riscv64ADDI, -512, &[x(2)], &[x(2)]),
        (Riscv64ADDI, 1020, &[x(2)], &[x(8)]),
        (Riscv64ADD, 0, &[x(20), x(5)], &[x(5)]),
        (Riscv64SUBW, 0, &[x(8), x(15)], &[x(8)]),
        (Riscv64SRAI, 63, &[x(9)], &[x(9)]),
        (Riscv64LD, 504, &[x(2)], &[x(29)]),
        (Riscv64LW, 124, &[x(8)], &[x(15)]),
        (Riscv64FSD, 248, &[x(8), Reg::float(9)], &[]),
    ];
    for (op, number, ins, outs) in cases {
        assert_eq!(encode(BASE, op, number, Aux::None, [ins, outs, &[]]).bytes.len(), 2, "{op} {number}");
    }
}

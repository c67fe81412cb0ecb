//! Every op on vectors. What is expected follows from the op's name and operands.

use ingot_codegen::Reg;
use ingot_ops::{Arch, AuxIntKind, Operand};
use ingot_ssa::{Aux, Op};

use crate::{disassemble, encode};

/// In braces, `o` is the result and a digit an argument.
fn spelling(op: Op) -> String {
    let (name, info) = (op.name(), op.info());
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let (mnemonic, bits) = (stem[1..].trim_end_matches('x').to_lowercase(), name[stem.len()..].parse().unwrap_or(8u32));
    let shape = |total: u32, bits: u32| format!("{}{}", total / bits, ["b", "h", "s", "d"][bits.ilog2() as usize - 3]);
    let (to, from) = match &*mnemonic {
        "const" => return "mov x17,#0x3; dup v{o}.2d,x17".into(),
        "ldr" => return "ldr q{o},[x{0},#0x30]".into(),
        "str" => return "str q{1},[x{0},#0x30]".into(),
        "fmov" => return "fmov x{o},d{0}".into(),
        "dup" => return format!("dup v{{o}}.{},{}{{0}}", shape(128, bits), if bits == 64 { 'x' } else { 'w' }),
        "smull" | "umull" | "fcvtl" => (shape(128, 2 * bits), shape(64, bits)),
        "smull2" | "umull2" | "uaddlp" => (shape(128, 2 * bits), shape(128, bits)),
        "sqxtn" | "sqxtun" | "fcvtn" => (shape(64, bits / 2), shape(128, bits)),
        _ => (shape(128, bits), shape(128, bits)),
    };
    let args: String =
        (usize::from(info.has("in_place"))..info.args.len()).map(|at| format!(",v{{{at}}}.{from}")).collect();
    format!("{mnemonic} v{{o}}.{to}{args}{}", if info.aux_int == AuxIntKind::None { "" } else { ",#0x3" })
}

#[test]
fn each_instruction_on_vectors_is_what_its_name_says() {
    let mut wrong = Vec::new();
    for &op in Op::ALL.iter().filter(|op| op.info().arch == Arch::Arm64 && op.info().on_vectors) {
        let info = op.info();
        let aux_int = if info.may_fault { 48 } else { 3 * i64::from(info.aux_int != AuxIntKind::None) };
        wrong.extend([[1, 2, 5, 12], [30, 29, 26, 19]].into_iter().find_map(|numbers| {
            let reg = |operand, place: usize| match operand {
                Operand::Vector => Reg::float(numbers[place]),
                _ => Reg::int(numbers[place]),
            };
            let ins: Vec<Reg> = info.args.iter().enumerate().map(|(place, &operand)| reg(operand, place)).collect();
            let out = reg(info.result, if info.has("in_place") { 0 } else { 3 });
            let found = disassemble(&encode(op, aux_int, Aux::None, &ins, &[out], &[]).bytes);
            let fill = |text: String, index: usize| text.replace(&format!("{{{index}}}"), &numbers[index].to_string());
            let expected = (0..3).fold(spelling(op).replace("{o}", &out.number().to_string()), fill);
            (found != expected).then(|| format!("{op}: {found} is not {expected}"))
        }));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

//! Every op on vectors, at both widths. What is expected follows from the op's name and operands.

use ingot_codegen::{Frame, Inst, Out, Reg, Target};
use ingot_ops::{Arch, AuxIntKind, Operand};
use ingot_ssa::{Abi, Op, Ty};

use crate::{LINUX, assemble, disassemble, function};

/// The ops that are not one instruction of their own name on all their operands, with SSE and with AVX2. `#0` and `#1` are
/// the arguments, `#o` is the result and `#t` the scratch register; `x` or `y` before one makes it a vector's.
const SEQUENCES: &[(&str, &str, &str)] = &[
    ("VCONST", "movups x#o,xmmword[rip]", "vbroadcasti128 y#o,xmmword[rip]"),
    ("VCOUNTS", "movups x#o,xmmword[rip]", "vbroadcasti128 y#o,xmmword[rip]"),
    ("VMOVQ", "movq r#o,x#0", "vmovq r#o,x#0"),
    ("VPMOVMSKB", "pmovmskb r#od,x#0", "vpmovmskb r#od,y#0"),
    (
        "VSPLATB",
        "movd x#o,r#0d; punpcklbw x#o,x#o; punpcklwd x#o,x#o; pshufd x#o,x#o,0",
        "vmovd x#o,r#0d; vpbroadcastb y#o,x#o",
    ),
    ("VSPLATW", "movd x#o,r#0d; punpcklwd x#o,x#o; pshufd x#o,x#o,0", "vmovd x#o,r#0d; vpbroadcastw y#o,x#o"),
    ("VSPLATD", "movd x#o,r#0d; pshufd x#o,x#o,0", "vmovd x#o,r#0d; vpbroadcastd y#o,x#o"),
    ("VSPLATQ", "movq x#o,r#0; pshufd x#o,x#o,68", "vmovq x#o,r#0; vpbroadcastq y#o,x#o"),
    ("VPERM2I128lows", "", "vperm2i128 y#o,y#0,y#1,32"),
    ("VPERM2I128highs", "", "vperm2i128 y#o,y#0,y#1,49"),
    ("VCMPPS", "cmpleps x#o,x#1", "vcmpleps y#o,y#0,y#1"),
    ("VCMPPD", "cmplepd x#o,x#1", "vcmplepd y#o,y#0,y#1"),
    ("VCVTDQ2PD", "cvtdq2pd x#o,x#0", "vpermq y#o,y#0,-40; vcvtdq2pd y#o,x#o"),
    ("VCVTPS2PD", "cvtps2pd x#o,x#0", "vpermq y#o,y#0,-40; vcvtps2pd y#o,x#o"),
    ("VCVTPD2PS", "cvtpd2ps x#o,x#0", "vcvtpd2ps x#o,y#0; vpermq y#o,y#o,-40"),
    ("VCVTTPD2DQ", "cvttpd2dq x#o,x#0", "vcvttpd2dq x#o,y#0; vpermq y#o,y#o,-40"),
];

fn spelling(op: Op, is_wide: bool) -> String {
    let (name, info, size) = (op.name(), op.info(), if is_wide { 'y' } else { 'x' });
    if let Some(&(_, narrow, wide)) = SEQUENCES.iter().find(|row| row.0 == name) {
        return if is_wide { wide } else { narrow }.into();
    }
    let stem = name.trim_end_matches(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit());
    let mnemonic = stem[usize::from(!is_wide)..].to_lowercase();
    let index = name.split_once("idx").map_or(String::new(), |(_, scale)| format!("+r#1*{scale}").replace("*1", ""));
    let memory = format!("{size}mmword[r#0{index}+2]");
    let first = if is_wide || !info.has("in_place") { format!(",{size}#0") } else { String::new() };
    let immediate = if info.aux_int == AuxIntKind::None { "" } else { ",2" };
    match info.args {
        [.., Operand::Vector, Operand::Mem] => format!("{mnemonic} {memory},{size}#{}", info.args.len() - 2),
        [.., Operand::Mem] => format!("{mnemonic} {size}#o,{memory}"),
        [_, Operand::I64] => format!("{}movq x#t,r#1; {mnemonic} {size}#o{first},x#t", if is_wide { "v" } else { "" }),
        [_, _] => format!("{mnemonic} {size}#o{first},{size}#1{immediate}"),
        _ => format!("{mnemonic} {size}#o{first}{immediate}"),
    }
}

#[test]
fn each_instruction_on_vectors_is_what_its_name_says() {
    let mut wrong = Vec::new();
    let ops = Op::ALL.iter().copied().filter(|op| op.info().arch == Arch::Amd64 && op.info().on_vectors);
    for (op, ty) in ops.flat_map(|op| [(op, Ty::V128), (op, Ty::V256)]) {
        let (info, mut func, spelling) = (op.info(), function(Abi::Registers), spelling(op, ty == Ty::V256));
        let (entry, loc) = (func.entry(), func.loc);
        let args =
            Vec::from_iter(info.args.iter().map(|it| func.new_value(entry, loc, Op::Arg, it.ty().unwrap_or(ty), &[])));
        let id = func.new_value(entry, loc, op, info.result.ty().unwrap_or(ty), &args);
        func[id].aux_int = if info.aux_int == AuxIntKind::None { 0 } else { 2 };
        let is_in_place = LINUX.constraints(&func, &func[id]).outs == [Out::Reuse(0)];
        // Each vector is both below 8 and above, with each of its neighbours.
        for high in (0..16u8).filter(|_| !spelling.is_empty()) {
            let reg = |operand, place: u8| match operand {
                Operand::Vector => Reg::float(1 + place + 8 * (high >> (place % 4) & 1)),
                _ => Reg::int(8 + place),
            };
            let ins = Vec::from_iter(info.args.iter().zip(0..).map(|(&operand, place)| reg(operand, place)));
            let (out, temp) = (if is_in_place { ins[0] } else { reg(info.result, 3) }, reg(Operand::Vector, 5));
            let temps = Vec::from_iter(info.has("temps").then_some(temp));
            let inst = Inst { value: &func[id], ins: &ins, outs: &[out], temps: &temps, flags_live: false };
            let found = disassemble(&assemble(&func, &Frame::default(), |emitter| LINUX.instruction(emitter, &inst)));
            let named = ["#0", "#1", "#2"].into_iter().zip(ins.iter().copied()).chain([("#o", out), ("#t", temp)]);
            let text = spelling.replace("x#", "xmm#").replace("y#", "ymm#");
            let expected = named.fold(text, |text, (mark, reg)| text.replace(mark, &reg.number().to_string()));
            if found != expected {
                wrong.push(format!("{op}: {found} is not {expected}"));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

//! What is expected follows from an op's name and operands, and not from its encoding attributes. LLVM does the reading.

use std::fs;
use std::process::Command;

use ingot_base::{DataLayout, Session};
use ingot_codegen::{Out, Reg, Target};
use ingot_ops::{Arch, Operand};
use ingot_ssa::Op;

use crate::{constraints, encode};

/// D and E are the results, A to C the arguments, and N the aux.
const SPELLINGS: &str = "
    RSBconst=rsb D,A,#N  MVN=mvn D,A  MUL=mul D,A,B  MULA=mla D,A,B,C  HMUL=smull r11,D,A,B  HMULU=umull r11,D,A,B
    MULLU=umull E,D,A,B  ADDS=adds D,A,B  SUBS=subs D,A,B  ADCS=adcs D,A,B  SBCS=sbcs D,A,B  NEGflags=rsbs r11,A,#0
    CLZ=clz D,A  RBIT=rbit D,A  REV=rev D,A  REV16=rev16 D,A
    MOVBUreg=uxtb D,A  MOVHUreg=uxth D,A  MOVBreg=sxtb D,A  MOVHreg=sxth D,A
    CMP=cmp A,B  CMPconst=cmp A,#N  TST=tst A,B  TSTconst=tst A,#N
    MOVBUload=ldrb D,[A,#N]  MOVBload=ldrsb D,[A,#N]  MOVHUload=ldrh D,[A,#N]  MOVHload=ldrsh D,[A,#N]
    MOVWload=ldr D,[A,#N]  MOVBstore=strb B,[A,#N]  MOVHstore=strh B,[A,#N]  MOVWstore=str B,[A,#N]
    MOVBUloadidx=ldrb D,[A,B,lsl #N]  MOVWloadidx=ldr D,[A,B,lsl #N]
    MOVBstoreidx=strb C,[A,B,lsl #N]  MOVWstoreidx=str C,[A,B,lsl #N]
    MOVWU2D=vmov s30,A; vcvt.f64.u32 D,s30  MOVD2WU=vcvt.u32.f64 s30,A; vmov D,s30
    MOVF2D=vcvt.f64.f32 D,A  MOVD2F=vcvt.f32.f64 D,A  ABSD=vabs.f64 D,A
    VMOVtoF=vmov D,A  VMOVtoD=vmov D,B,A  VMOVlow=vmov D,A  VMOVhigh=vmov D,H";

fn spellings() -> Vec<(String, String)> {
    let mut text = SPELLINGS.replace('\n', "  ");
    let shifts = [("LL", "SLL", "lsl"), ("RL", "SRL", "lsr"), ("RA", "SRA", "asr"), ("RR", "ROR", "ror")];
    for (name, word) in [("ADD", "add"), ("SUB", "sub"), ("AND", "and"), ("OR", "orr"), ("XOR", "eor"), ("BIC", "bic")]
    {
        text += &format!("  {name}={word} D,A,B  {name}const={word} D,A,#N");
        text.extend(shifts.map(|(suffix, _, shift)| format!("  {name}shift{suffix}={word} D,A,B,{shift} #N")));
    }
    text.extend(shifts.map(|(_, name, shift)| format!("  {name}={shift} D,A,B  {name}const={shift} D,A,#N")));
    for name in "EQ NE HS LO HI LS GE LT GT LE".split(' ') {
        let word = name.to_lowercase();
        text +=
            &format!("  SET{name}=mov D,#0; mov{word} D,#1  MOVW{name}=mov{word} D,B  MOVD{name}=vmov{word}.f64 D,B");
    }
    for (size, ty) in [("F", "f32"), ("D", "f64")] {
        let forms =
            [("ADD", "D,A,B"), ("SUB", "D,A,B"), ("MUL", "D,A,B"), ("DIV", "D,A,B"), ("NEG", "D,A"), ("SQRT", "D,A")];
        text.extend(forms.map(|(name, operands)| format!("  {name}{size}=v{}.{ty} {operands}", name.to_lowercase())));
        text += &format!("  CMP{size}=vcmp.{ty} A,B; vmrs apsr_nzcv,fpscr");
        text += &format!("  MOVW2{size}=vmov s30,A; vcvt.{ty}.s32 D,s30  MOV{size}2W=vcvt.s32.{ty} s30,A; vmov D,s30");
        text += &format!("  MOV{size}load=vldr D,[A,#N]  MOV{size}store=vstr B,[A,#N]");
    }
    let pairs = text.split("  ").filter_map(|entry| entry.trim().split_once('='));
    pairs.map(|(name, spelling)| (name.into(), spelling.into())).collect()
}

/// A line for each instruction.
fn disassemble(bytes: &[u8]) -> Vec<String> {
    let path = format!("{}/arm-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    fs::write(&path, String::from_iter(bytes.iter().map(|byte| format!("{byte} ")))).unwrap();
    let output =
        Command::new("llvm-mc").args(["--disassemble", "-triple=armv7", "-mattr=+vfp3", &path]).output().unwrap();
    fs::remove_file(&path).unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let text = String::from_utf8(output.stdout).unwrap().replace(", ", ",").replace('\t', " ").to_lowercase();
    text.lines().map(str::trim).filter(|line| !line.starts_with('.')).map(String::from).collect()
}

/// The code of an op in some registers, and how it is to read.
fn case(target: &dyn Target, op: Op, spelling: &str, round: usize) -> (Vec<u8>, String) {
    let info = op.info();
    let register = |(operand, place): (Operand, usize)| match (operand, ((round + 2 * place) % 9) as u8) {
        (Operand::F32, number) => (Reg::float(number), format!("s{}", 2 * number)),
        (Operand::F64 | Operand::Vec, number) => (Reg::float(number), format!("d{number}")),
        (_, number) => (Reg::int(number), format!("r{number}")),
    };
    let first_result = if constraints(target, op).outs.first() == Some(&Out::Reuse(0)) { 0 } else { 4 };
    let results = info.pair.map_or(vec![info.result], Vec::from).into_iter();
    let results = results.filter(|it| !matches!(it, Operand::Mem | Operand::Flags));
    let (ins, in_names): (Vec<Reg>, Vec<String>) = info.args.iter().copied().zip(0..).map(register).unzip();
    let (outs, out_names): (Vec<Reg>, Vec<String>) = results.zip(first_result..).map(register).unzip();
    let number = 4 * (1 + round as i64 % 7);
    let names = "ABC".chars().zip(in_names).chain("DE".chars().zip(out_names));
    let names = names.chain([('N', number.to_string()), ('H', format!("s{}", 2 * ins[0].number() + 1))]);
    let expected = names.fold(spelling.to_string(), |text, (letter, name)| text.replace(letter, &name));
    (encode(target, op, number, &ins, &outs), expected)
}

#[test]
fn each_instruction_is_what_its_name_says() {
    let (target, spellings, mut cases) = (ingot_arch::target("linux", "arm", 2).unwrap(), spellings(), Vec::new());
    for &op in Op::ALL.iter().filter(|op| op.info().arch == Arch::Arm && op.info().has("code")) {
        let (_, spelling) = spellings.iter().find(|it| it.0 == op.name()).unwrap_or_else(|| panic!("spell {op}"));
        let rounds = || cases.extend((0..9).map(|round| (op, case(&*target, op, spelling, round))));
        Session::with_layout(DataLayout::BITS_32).enter(rounds);
    }
    let mut lines = disassemble(&Vec::from_iter(cases.iter().flat_map(|(_, (bytes, _))| bytes).copied())).into_iter();
    let wrong = Vec::from_iter(cases.iter().filter_map(|(op, (bytes, expected))| {
        let found = Vec::from_iter(lines.by_ref().take(bytes.len() / 4)).join("; ");
        (found != *expected).then(|| format!("{op}: {found} is not {expected}"))
    }));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

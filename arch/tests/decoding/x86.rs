//! AMD64 and the 386, with every register. What is expected follows from the op's name and operands,
//! and not from its encoding attributes.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, MemorySizeOptions, NumberBase};
use ingot_base::{DataLayout, Session, word_size};
use ingot_codegen::{In, Out, Reg, RegClass, Target};
use ingot_ops::{Arch, AuxIntKind, AuxKind, Operand};
use ingot_ssa::Op;

use crate::{constraints, encode};

/// An op's name without its addressing mode, and how the manual writes it. `?` in both stands for a size letter or a
/// condition. Operands are `o` (the result) or an argument's number, with a size or `x` for a float register; `m` with
/// a size is memory, and `i` the immediate. The size `s` is the one in the name.
const SPELLINGS: &str = "
    LEA?=lea os,m-  MUL?=imul os,1s  MUL?const=imul os,0s,i  NEG?=neg os  NOT?=not os
    HMULQ=imul 1Q  HMULQU=mul 1Q  MULQU=mul 1Q  MULQU2=mul 1Q  DIVQU2=div 2Q
    ADDQcarry=add oQ,1Q  SUBQborrow=sub oQ,1Q  ADCQ=adc oQ,1Q  SBBQ=sbb oQ,1Q  ADCQconst=adc oQ,i  SBBQconst=sbb oQ,i
    BT?=bt 1s,0s  BT?const=bt 0s,i  BSRQ=bsr oQ,0Q  REPBSFQ=tzcnt oQ,0Q  BSWAP?=bswap os  ANDN?=andn os,1s,0s
    BSRQkeep=bsr oQ,1Q  REPBSFQkeep=tzcnt oQ,1Q
    MOVBQZX=movzx oL,0B  MOVWQZX=movzx oL,0W  MOVLQZX=mov oL,0L
    MOVBQSX=movsx oQ,0B  MOVWQSX=movsx oQ,0W  MOVLQSX=movsxd oQ,0L
    MOVBQSXload=movsx oQ,mB  MOVWQSXload=movsx oQ,mW  MOVLQSXload=movsxd oQ,mL
    CMP?=cmp 0s,1s  CMP?const=cmp 0s,i  TEST?=test 0s,1s  TEST?const=test 0s,i
    CMP?load=cmp ms,vs  RCMP?load=cmp vs,ms  CMP?constload=cmp ms,i  TESTBconstload=test mB,i  SETO=seto oB
    CVTS?2SS=cvtsi2ss ox,0s  CVTS?2SD=cvtsi2sd ox,0s  CVTTSS2S?=cvttss2si os,0x  CVTTSD2S?=cvttsd2si os,0x
    CVTSS2SD=cvtss2sd ox,0x  CVTSD2SS=cvtsd2ss ox,0x  ROUNDSD=roundsd ox,0x,i  VFMADD231SD=vfmadd231sd ox,1x,2x
    PAND=andps ox,1x  POR=orps ox,1x  PXOR=xorps ox,1x
    MOVLi2f=movd ox,0L  MOVQi2f=movq ox,0Q  MOVLf2i=movd oL,0x  MOVQf2i=movq oQ,0x
    MOVBload=movzx oL,mB  MOVWload=movzx oL,mW  MOV?load=mov os,ms  MOV?store=mov ms,vs  MOV?storeconst=mov ms,i
    MOVBatomicload=movzx oL,mB  MOV?atomicload=mov os,ms  XCHG?=xchg ms,os  AND?lock=lock and ms,vs  OR?lock=lock or ms,vs
    HMULL=imul 1L  HMULLU=mul 1L  MULLU2=mul 1L  ADDLcarry=add oL,1L  SUBLborrow=sub oL,1L  ADCL=adc oL,1L  SBBL=sbb oL,1L
    ADDLcarryconst=add oL,i  SUBLborrowconst=sub oL,i  ADCLconst=adc oL,i  SBBLconst=sbb oL,i  SHLDLconst=shld oL,1L,i
    BSFL=tzcnt oL,0L  BSRL=bsr oL,0L  MOVBLZX=movzx oL,0B  MOVWLZX=movzx oL,0W  MOVBLSX=movsx oL,0B  MOVWLSX=movsx oL,0W
    MOVBLSXload=movsx oL,mB  MOVWLSXload=movsx oL,mW  PSRLQconst=psrlq ox,i  PUNPCKLDQ=punpckldq ox,1x
    PrefetchT0=prefetcht0 mB  PrefetchNTA=prefetchnta mB";

fn spellings() -> Vec<(String, String)> {
    let mut text = SPELLINGS.replace('\n', "  ");
    let mut family = |names: &str, forms: &[(&str, &str)]| {
        for name in names.split(' ') {
            for (suffix, operands) in forms {
                text += &format!("  {name}{suffix}={} {operands}", name.to_lowercase());
            }
        }
    };
    let memory = [("?load", "os,ms"), ("?modify", "ms,vs"), ("?constmodify", "ms,i")];
    family("ADD SUB AND OR XOR", &memory);
    family("SUB AND OR XOR BTS BTR BTC", &[("?", "os,1s"), ("?const", "os,i")]);
    family("SHL SHR SAR ROL ROR", &[("?", "os,1B"), ("?const", "os,i")]);
    family("SHLX SHRX SARX", &[("?", "os,0s,1s")]);
    family("POPCNT TZCNT LZCNT BLSR BLSI", &[("?", "os,0s")]);
    family("ADDSS SUBSS MULSS DIVSS MINSS MOVSS", &[("", "ox,1x"), ("load", "ox,mL"), ("store", "mL,vx")]);
    family("ADDSD SUBSD MULSD DIVSD MINSD MOVSD", &[("", "ox,1x"), ("load", "ox,mQ"), ("store", "mQ,vx")]);
    family("SQRTSS SQRTSD", &[("", "ox,0x")]);
    family("UCOMISS UCOMISD", &[("", "0x,1x")]);
    let conditions = "EQ,EQ,e NE,NE,ne L,LT,l LE,LE,le G,GT,g GE,GE,ge B,CS,b BE,LS,be A,HI,a AE,CC,ae";
    for condition in conditions.split(' ').map(|names| names.split(',').collect::<Vec<_>>()) {
        text += &format!("  SET{0}=set{2} oB  CMOV?{1}=cmov{2} os,1s", condition[0], condition[1], condition[2]);
    }
    let pairs = text.split("  ").filter_map(|entry| entry.trim().split_once('='));
    let sized = |(name, text): (&str, &str)| {
        let (mnemonic, operands) = text.rsplit_once(' ').unwrap();
        ["B", "W", "L", "Q"]
            .map(|size| (name.replace('?', size), format!("{mnemonic} {}", operands.replace('s', size))))
    };
    pairs.flat_map(sized).collect()
}

fn register(reg: Reg, size: char) -> String {
    let number = reg.number();
    let Some(old) = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(usize::from(number)).filter(|_| size != 'x')
    else {
        return match size {
            'x' => format!("xmm{number}"),
            'B' => format!("r{number}b"),
            'W' => format!("r{number}w"),
            'L' => format!("r{number}d"),
            _ => format!("r{number}"),
        };
    };
    match size {
        'B' => format!("{}l", old.trim_end_matches('x')),
        'W' => old.to_string(),
        'L' => format!("e{old}"),
        _ => format!("r{old}"),
    }
}

/// Operands for an op, different in each round.
struct Case {
    op: Op,
    ins: Vec<Reg>,
    out: Reg,
    offset: i32,
    immediate: i32,
}

impl Case {
    fn new(target: &dyn Target, op: Op, round: usize) -> Case {
        const NUMBERS: [u8; 15] = [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let info = op.info();
        // Only four registers of the 386 have a low byte. For the others an op takes more instructions.
        let has_bytes = info.result == Operand::Bool || info.args.contains(&Operand::I8);
        let (count, stride) = if info.arch == Arch::Amd64 { (15, 4) } else { (if has_bytes { 4 } else { 7 }, 3) };
        let pick = |operand, place: usize| match (operand, NUMBERS[(round + stride * place) % count]) {
            (Operand::Mem | Operand::Flags, _) => Reg::NONE,
            (Operand::F32 | Operand::F64 | Operand::Vec, number) => Reg::float(number),
            (_, number) => Reg::int(number),
        };
        let constraints = constraints(target, op);
        let ins: Vec<Reg> = (info.args.iter().enumerate())
            .map(|(index, &operand)| match constraints.ins.get(index) {
                Some(&In::Fixed(reg)) => reg,
                _ => pick(operand, index),
            })
            .collect();
        let out = match constraints.outs.first() {
            Some(Out::Reuse(0)) => ins[0],
            _ => pick(if info.result == Operand::Mem { Operand::I64 } else { info.result }, 5),
        };
        let immediates: &[i32] = match info.aux_int {
            _ if info.attribute("imm") == Some("b") => &[2, 3],
            _ if info.name.contains("Bconst") || info.name.contains("Bstore") => &[5, -128],
            _ if info.name.contains("Wconst") || info.name.contains("Wstore") => &[5, -128, 128, -32768],
            _ => &[5, -128, 128, i32::MIN],
        };
        let offset = if info.aux == AuxKind::Sym { [0, 127, -128, 128, -70000, 0, 0][round % 7] } else { 0 };
        Case { op, ins, out, offset, immediate: immediates[round % immediates.len()] }
    }

    fn aux_int(&self) -> i64 {
        match self.op.info().aux_int {
            AuxIntKind::ValAndOff => i64::from(self.immediate) << 32 | i64::from(self.offset as u32),
            AuxIntKind::None => 0,
            _ if self.op.info().aux == AuxKind::Sym => self.offset.into(),
            _ => self.immediate.into(),
        }
    }

    fn expected(&self, spelling: &str, scale: Option<char>) -> String {
        let name = self.op.name();
        let value_first = ["RCMP", "XCHG"].iter().any(|start| name.starts_with(start))
            || name.contains("load") && !["MOV", "CMP", "TEST"].iter().any(|start| name.starts_with(start));
        let base = usize::from(value_first);
        let word = if word_size() == 8 { 'Q' } else { 'L' };
        let mut address = register(self.ins.get(base).copied().unwrap_or(Reg::NONE), word);
        if let Some(scale) = scale {
            address += &format!("+{}*{scale}", register(self.ins[base + 1], word)).replace("*1", "");
        }
        if self.offset != 0 {
            address += &format!("{:+}", self.offset);
        }
        let operand = |text: &str| match *text.as_bytes() {
            [b'i'] => self.immediate.to_string(),
            [b'm', b'-'] => format!("[{address}]"),
            [b'm', size] => {
                format!("{}[{address}]", ["byte", "word", "dword", "qword"]["BWLQ".find(size as char).unwrap()])
            }
            [b'o', size] => register(self.out, size as char),
            [b'v', size] => register(self.ins[if value_first { 0 } else { self.ins.len() - 2 }], size as char),
            [index, size] => register(self.ins[usize::from(index - b'0')], size as char),
            _ => unreachable!(),
        };
        let (mnemonic, operands) = spelling.rsplit_once(' ').unwrap();
        let instruction = format!("{mnemonic} {}", operands.split(',').map(operand).collect::<Vec<_>>().join(","));
        if self.op.info().has("merges") && self.out.class() == RegClass::Float && self.out != self.ins[0] {
            return format!("xorps {0},{0}; {instruction}", register(self.out, 'x'));
        }
        instruction
    }
}

fn disassemble(bytes: &[u8]) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_number_base(NumberBase::Decimal);
    options.set_memory_size_options(MemorySizeOptions::Always);
    options.set_signed_immediate_operands(true);
    let lines = Decoder::new(8 * word_size() as u32, bytes, DecoderOptions::NONE).into_iter().map(|instruction| {
        let mut line = String::new();
        formatter.format(&instruction, &mut line);
        line.replace(" ptr ", "")
    });
    lines.collect::<Vec<_>>().join("; ")
}

fn check_every_op(arch: Arch, goarch: &str) {
    let (spellings, target) = (spellings(), &*ingot_arch::target("linux", goarch, 1).unwrap());
    let ops =
        Op::ALL.iter().copied().filter(|op| op.info().arch == arch && op.info().has("code") && !op.info().on_vectors);
    let mut wrong = Vec::new();
    for op in ops {
        let name = op.name();
        let (stem, scale) = match name.split_once("idx") {
            Some((stem, scale)) => (stem, scale.chars().next()),
            None if name.starts_with("LEA") => (&name[..4], name.chars().nth(4)),
            None => (name, None),
        };
        let (_, spelling) = spellings.iter().find(|(known, _)| known == stem).unwrap_or_else(|| panic!("spell {name}"));
        wrong.extend((0..15).find_map(|round| {
            let case = Case::new(target, op, round);
            let found = disassemble(&encode(target, op, case.aux_int(), &case.ins, &[case.out]));
            let expected = case.expected(spelling, scale);
            (found != expected).then(|| format!("{name}: {found} is not {expected}"))
        }));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_instruction_of_amd64_is_what_its_name_says() {
    check_every_op(Arch::Amd64, "amd64");
}

#[test]
fn each_instruction_of_the_386_is_what_its_name_says() {
    Session::with_layout(DataLayout::BITS_32).enter(|| check_every_op(Arch::I386, "386"));
}

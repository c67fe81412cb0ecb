//! Every op that is one instruction. What is expected follows from the op's name and operands, and not from its
//! encoding attributes.

use ingot_codegen::Reg;
use ingot_ops::{Arch, AuxIntKind, Operand};
use ingot_ssa::{Aux, Op};

use crate::{disassemble, encode};

/// An op's name and how the manual writes it. `?` in a name is nothing or W, and makes `r` in its operands x or w; `%`
/// is S or D, and gives `f`. In braces, `o` is the result and a digit an argument.
const SPELLINGS: &str = "
    ADD?const=add r{o},r{0},#0x6  NEG?=neg r{o},r{0}  MVN?=mvn r{o},r{0}  CLZ?=clz r{o},r{0}  RBIT?=rbit r{o},r{0}
    MADD?=madd r{o},r{1},r{2},r{0}  MSUB?=msub r{o},r{1},r{2},r{0}  EXTR?const=extr r{o},r{0},r{1},#0x6
    CMP?=cmp r{0},r{1}  CMP?const=cmp r{0},#0x6  TST?=tst r{0},r{1}  TST?const=tst r{0},#0x6  CMPfromzero=cmp xzr,x{0}
    MULH=smulh x{o},x{0},x{1}  UMULH=umulh x{o},x{0},x{1}  MULL=smull x{o},w{0},w{1}  UMULL=umull x{o},w{0},w{1}
    REV?=rev r{o},r{0}  REV16W=rev16 w{o},w{0}
    ADDSflags=adds x{o},x{0},x{1}  SUBSflags=subs x{o},x{0},x{1}  ADCSflags=adcs x{o},x{0},x{1}  SBCSflags=sbcs x{o},x{0},x{1}
    MOVBUreg=uxtb w{o},w{0}  MOVHUreg=uxth w{o},w{0}  MOVWUreg=ubfx x{o},x{0},#0x0,#0x20
    MOVBreg=sxtb x{o},w{0}  MOVHreg=sxth x{o},w{0}  MOVWreg=sxtw x{o},w{0}
    CMPWextendBU=cmp w{0},w{1},uxtb  CMPWextendHU=cmp w{0},w{1},uxth
    UBFX=ubfx x{o},x{0},#0x5,#0x9  SBFX=sbfx x{o},x{0},#0x5,#0x9  BFXIL=bfxil x{o},x{1},#0x5,#0x9
    UBFIZ=ubfiz x{o},x{0},#0x5,#0x9  SBFIZ=sbfiz x{o},x{0},#0x5,#0x9  BFI=bfi x{o},x{1},#0x5,#0x9
    FCSEL=fcsel d{o},d{0},d{1},vs  FNEG%=fneg f{o},f{0}  FSQRT%=fsqrt f{o},f{0}  FABSD=fabs d{o},d{0}
    FCMP%=fcmp f{0},f{1}  FCMP%0=fcmp f{0},#0.0  FCVTSD=fcvt d{o},s{0}  FCVTDS=fcvt s{o},d{0}
    SCVTFW%=scvtf f{o},w{0}  SCVTF%=scvtf f{o},x{0}  UCVTF%=ucvtf f{o},x{0}
    FCVTZS%W=fcvtzs w{o},f{0}  FCVTZS%=fcvtzs x{o},f{0}  FCVTZU%=fcvtzu x{o},f{0}
    FRINTND=frintn d{o},d{0}  FRINTPD=frintp d{o},d{0}  FRINTMD=frintm d{o},d{0}  FRINTZD=frintz d{o},d{0}
    FMADDD=fmadd d{o},d{1},d{2},d{0}
    FMOVSfpgp=fmov w{o},s{0}  FMOVDfpgp=fmov x{o},d{0}  FMOVSgpfp=fmov s{o},w{0}  FMOVDgpfp=fmov d{o},x{0}
    PRFMkeep=prfm pldl1keep,[x{0}]  PRFMstream=prfm pldl1strm,[x{0}]  DMBstores=dmb ishst";

fn pairs(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(' ').map(|pair| pair.split_once(':').unwrap())
}

fn spellings() -> Vec<(String, String)> {
    let mut all: Vec<String> = SPELLINGS.replace('\n', "  ").split("  ").map(String::from).collect();
    let binary = "ADD:add SUB:sub AND:and OR:orr XOR:eor BIC:bic ORN:orn EON:eon MUL:mul DIV:sdiv UDIV:udiv \
        SLL:lsl SRL:lsr SRA:asr ROR:ror";
    for (name, mnemonic) in pairs(binary) {
        all.push(format!("{name}?={mnemonic} r{{o}},r{{0}},r{{1}}"));
        all.push(format!("{name}?const={mnemonic} r{{o}},r{{0}},#0x6"));
        for (shift, word) in pairs("LL:lsl RL:lsr RA:asr RO:ror") {
            all.push(format!("{name}?shift{shift}={mnemonic} r{{o}},r{{0}},r{{1}},{word} #6"));
        }
        // The decoder prints UXTW as a plain shift of a 32-bit register.
        for (size, word) in pairs("BU:uxtb HU:uxth WU:lsl B:sxtb H:sxth W:sxtw") {
            all.push(format!("{name}extend{size}={mnemonic} x{{o}},x{{0}},w{{1}},{word} #3"));
        }
    }
    let conditions = "Equal:eq NotEqual:ne LessThan:lt LessEqual:le GreaterThan:gt GreaterEqual:ge LessThanU:lo \
        LessEqualU:ls GreaterThanU:hi GreaterEqualU:hs LessThanF:mi LessEqualF:ls GreaterThanF:gt GreaterEqualF:ge";
    all.extend(pairs(conditions).map(|(name, word)| format!("{name}=cset x{{o}},{word}")));
    let choice = |name: &str| format!("{name}={} x{{o}},x{{0}},x{{1}},vs", name.to_lowercase());
    all.extend(["CSEL", "CSINC", "CSINV", "CSNEG"].map(choice));
    let float = |name: &str| format!("{name}%={} f{{o}},f{{0}},f{{1}}", name.to_lowercase());
    all.extend(["FADD", "FSUB", "FMUL", "FDIV", "FMIN", "FMAX"].map(float));
    let accesses = "MOVBUload:ldrb_w MOVHUload:ldrh_w MOVWUload:ldr_w MOVDload:ldr_x MOVBload:ldrsb_x MOVHload:ldrsh_x \
        MOVWload:ldrsw_x FMOV%load:ldr_f MOVBstore:strb_w MOVHstore:strh_w MOVWstore:str_w MOVDstore:str_x FMOV%store:str_f";
    for (name, text) in pairs(accesses) {
        let text = text.replace('_', " ");
        let [plain, indexed] = if name.ends_with("load") { ["o", "o"] } else { ["1", "2"] };
        all.push(format!("{name}={text}{{{plain}}},[x{{0}},#0x18]"));
        all.push(format!("{name}idx={text}{{{indexed}}},[x{{0}},x{{1}}]"));
        all.extend((1..4).map(|log| format!("{name}idx{}={text}{{{indexed}}},[x{{0}},x{{1}},lsl #{log}]", 1 << log)));
    }
    let sized = |(name, text): (&str, &str)| {
        [("", "x{", "S", "s{"), ("W", "w{", "D", "d{")].map(|(width, int, precision, float)| {
            (name.replace('?', width).replace('%', precision), text.replace("r{", int).replace("f{", float))
        })
    };
    all.iter().filter_map(|entry| entry.trim().split_once('=')).flat_map(sized).collect()
}

#[test]
fn each_instruction_is_what_its_name_says() {
    let spellings = spellings();
    let mut wrong = Vec::new();
    for &op in
        Op::ALL.iter().filter(|op| op.info().arch == Arch::Arm64 && op.info().has("code") && !op.info().on_vectors)
    {
        let (name, info) = (op.name(), op.info());
        let (_, spelling) = spellings.iter().find(|(known, _)| known == name).unwrap_or_else(|| panic!("spell {name}"));
        let aux_int = match info.aux_int {
            AuxIntKind::None => 0,
            AuxIntKind::Int16 => 5 << 8 | 9,
            _ if info.may_fault => 24,
            _ if name.contains("extend") => 3,
            _ => 6,
        };
        // Between them, the two sets have each bit of each field both clear and set.
        wrong.extend([[1, 2, 5, 12], [30, 29, 26, 19]].into_iter().find_map(|numbers| {
            let reg = |operand, place: usize| match operand {
                Operand::F32 | Operand::F64 | Operand::Vec => Reg::float(numbers[place]),
                _ => Reg::int(numbers[place]),
            };
            let ins: Vec<Reg> = info.args.iter().enumerate().map(|(place, &operand)| reg(operand, place)).collect();
            let out = reg(info.result, if info.has("in_place") { 0 } else { 3 });
            let outs = Vec::from_iter((!matches!(info.result, Operand::Mem | Operand::Flags)).then_some(out));
            let found = disassemble(&encode(op, aux_int, Aux::None, &ins, &outs, &[]).bytes);
            let fill = |text: String, index: usize| text.replace(&format!("{{{index}}}"), &numbers[index].to_string());
            let expected = (0..3).fold(spelling.replace("{o}", &out.number().to_string()), fill);
            (found != expected).then(|| format!("{name}: {found} is not {expected}"))
        }));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

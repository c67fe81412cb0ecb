use std::time::Duration;

use ingot_prove::{Dialect, Finding, Reading, Report, Solver, Status, Suite, Waivers};

use crate::SOLVER;

fn findings(arch: &str, dialect: Dialect, ops: &str, rules: &str) -> Vec<Finding> {
    let mut suite = Suite::default();
    suite.add(arch, dialect, "test.rules", rules).unwrap();
    suite.add_ops("test.ops", ops).unwrap();
    suite.judge(1, |model, rule| ingot_prove::prove(model, rule, &SOLVER)).unwrap()
}

/// Each rule ends in a comment with its status. What is refuted must not pass the solver alone either.
pub fn check(arch: &str, dialect: Dialect, rules: &str) {
    let mut suite = Suite::default();
    suite.add(arch, dialect, "test.rules", rules).unwrap();
    let solved = suite.judge(1, |model, rule| ingot_prove::solve(model, rule, &SOLVER)).unwrap();
    let mut wrong = Vec::new();
    for (finding, solved) in findings(arch, dialect, "", rules).into_iter().zip(solved) {
        let line = rules.lines().nth(finding.place.line as usize - 1).unwrap();
        let is_confirmed = finding.verdict.status != Status::Refuted || solved.verdict.status == Status::Refuted;
        if line.split_once("// ").unwrap().1 != finding.verdict.status.name() || !is_confirmed {
            wrong.push(format!("{line}\n{:?}\nthe solver alone: {}", finding.verdict, solved.verdict.status));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn generic_rules() {
    check(
        "generic",
        Dialect::Ingot,
        "
        (Xor32 (Or32 x y) (And32 x y)) => (Xor32 x y) // proved
        (Eq64 (Mul64 x (Const64 [0x5851f42d4c957f2d])) (Const64 [0x14057b7ef767814f])) => (ConstBool [false]) // refuted
        (Mod64 x (Const64 [c])) && isPowerOfTwo(c) => (And64 x (Const64 [c-1])) // refuted
        (Lsh16x64 x n) => (Lsh16x64 [true] x n) // refuted
        (Sub32F x x) => (Const32F [0]) // refuted
        (Neg64F (Sub64F x y)) => (Sub64F y x) // refuted
        (Add64F x y) => (Add64F y x) // proved
        (Neg32F x) => (Mul32F x (Const32F [-1])) // refuted
        (Div64F x (Const64F [c])) && isNormalPowerOfTwo(c) => (Mul64F x (Const64F [2 / c])) // refuted
        (Store [1] p x s:(Store [2] p _ mem)) && s.Uses == 1 => (Store [1] p x mem) // refuted
        (Store [2] p x s:(Store [1] p _ mem)) && s.Uses == 1 => (Store [2] p x mem) // proved
        (Load <t> p (Store q x _)) && x.Type == t => x // refuted
        (If (Not c) yes no) => (If c yes no) // refuted
        (Add8 x (Const8 [c])) && c > 100 && c+c > 0 => x // dead
        (Add8 x (Const8 [c])) && mystery(c) => x // unsupported
        (Add64 x (Const32 [0])) => x // invalid
        (Add64 x => x // invalid
        (Neg64 x) => y // invalid",
    );
}

#[test]
fn machine_rules() {
    check(
        "amd64",
        Dialect::Ingot,
        "
        (ADDLconst [0] x) => x // refuted
        (Rsh16Ux64 [true] x n) => (SHRL x n) // refuted
        (SHLQconst [c] (SHLQconst [d] x)) => (SHLQconst [c+d] x) // refuted
        (SETB (InvertFlags f)) => (SETA f) // proved
        (SETO (InvertFlags f)) => (SETO f) // invalid
        (CMPL x y) => (InvertFlags (CMPL x y)) // refuted
        (Cvt64Fto64 x) => (CVTTSD2SQ x) // proved
        (CVTTSD2SQ x) => (Cvt64Fto64 x) // refuted
        (AtomicAdd64 p x mem) => (AddFetchQlock x p mem) // proved
        (AtomicAdd64 p x mem) => (AddFetchQlock p x mem) // refuted",
    );
}

#[test]
fn rules_in_the_dialect_of_go() {
    check(
        "amd64",
        Dialect::Go,
        "
        (XORLconst [0] x) => x // proved
        (MOVWQZX x) => x // refuted
        (MOVWQZX x) && v.Type.Size() <= 2 => x // proved",
    );
    check(
        "arm64",
        Dialect::Go,
        "
        (CSEL [cc] x y (InvertFlags f)) => (CSEL [arm64Invert(cc)] x y f) // proved
        (CSEL [cc] x y (InvertFlags f)) => (CSEL [arm64Negate(cc)] x y f) // refuted
        (ANDconst [255] (SRLconst [c] x)) => (UBFX [armBFAuxInt(c, 8)] x) // refuted",
    );
    check(
        "riscv64",
        Dialect::Go,
        "
        (FLTD (FMOVDconst [0x1.ffffffffffffep-1023]) x) => (SNEZ (ANDI [0xc0] (FCLASSD x))) // proved
        (FLTD (FMOVDconst [0x1p-1022]) x) => (SNEZ (ANDI [0xc0] (FCLASSD x))) // refuted
        (MOVWreg (SRLIW [c] x)) => (SRLIW [c] x) // proved
        (MOVWUreg (SRLIW [c] x)) => (SRLIW [c] x) // refuted",
    );
}

#[test]
fn a_narrow_division_is_tried_at_every_input() {
    let verdict = |rule: &str| {
        let mut suite = Suite::default();
        suite.add("generic", Dialect::Ingot, "test.rules", rule).unwrap();
        suite.judge(1, |model, rule| ingot_prove::solve(model, rule, &SOLVER)).unwrap().remove(0).verdict
    };
    let by_ten = |limit: u32| {
        let quotient = "(Trunc32to16 (Rsh32Ux64 (Mul32 (ZeroExt16to32 x) (Const32 [52429])) (Const64 [19])))";
        let is_over = format!("(CvtBoolToUint8 (Less32U (Const32 [{limit}]) (ZeroExt16to32 x)))");
        verdict(&format!("(Div16u x (Const16 [10])) => (Add16 {quotient} (ZeroExt8to16 {is_over}))"))
    };
    assert_eq!((by_ten(0xffff).status, &*by_ten(0xffff).detail), (Status::Proved, "at every input"));
    assert_eq!(by_ten(0xfffe).status, Status::Refuted);
    let at_one_pair = "(CvtBoolToUint8 (Eq8 (Or8 (Xor8 x (Const8 [123])) (Xor8 y (Const8 [45]))) (Const8 [0])))";
    assert_eq!(verdict(&format!("(Mod8u x y) => (Add8 (Mod8u x y) {at_one_pair})")).status, Status::Refuted);
}

#[test]
fn a_refutation_shows_its_inputs_and_may_be_waived() {
    let found =
        findings("generic", Dialect::Go, "", "\u{feff}\r\n(Less8 x (Add8 x (Const8 [1])))\r\n => (ConstBool [true])");
    let (report, mut text) = (Report { findings: &found, waivers: &Waivers::default() }, Vec::new());
    report.write_text(&mut text, Status::Proved).unwrap();
    assert_eq!(
        String::from_utf8(text).unwrap(),
        "test.rules:2:1: refuted: the two sides differ\n    (Less8 x (Add8 x (Const8 [1]))) => (ConstBool [true])\n    \
         x = 0x7f, left = false, right = true\n"
    );
    let fails = |waivers| Report { findings: &found, waivers: &Waivers::parse("w", waivers).unwrap() }.has_failure();
    assert_eq!(
        ["", "refuted (Less8 x * => *", "dead (Less8 *", "refuted (Less8 x)"].map(fails),
        [true, false, true, true]
    );
}

#[test]
fn a_user_gives_an_op_its_meaning() {
    let status = |ops| findings("generic", Dialect::Go, ops, "(Twice x) => (Add64 x x)")[0].verdict.status;
    let tables = ["", "Twice (x: I64) -> I64 = x << 1", "Twice (x: I64) -> I64 = x << 2"];
    assert_eq!(tables.map(status), [Status::Unsupported, Status::Proved, Status::Refuted]);
}

#[test]
fn running_out_of_time_proves_nothing() {
    let (solver, mut suite) = (Solver::start(Duration::ZERO, None).unwrap(), Suite::default());
    suite.add("generic", Dialect::Go, "test.rules", "(Add64 (And64 x y) (Or64 x y)) => (Add64 x y)").unwrap();
    let found = suite.judge(1, |model, rule| ingot_prove::prove(model, rule, &solver)).unwrap();
    assert_eq!(found[0].verdict.status, Status::Tested);
}

#[test]
fn a_reciprocal_is_wrong_if_its_product_wraps() {
    let rule =
        "(Div64u (ZeroExt16to64 x) (Const64 [c])) && isExact(c, 64, 64) && magic(c, 64) > 1<<16 && magic(c, 64) < 1<<20
        => (ZeroExt32to64 (Rsh32Ux64 (Mul32 (ZeroExt16to32 x) (Const32 [int32(magic(c, 64))])) (Const64 [31])))";
    assert_eq!(findings("generic", Dialect::Ingot, "", rule)[0].verdict.status, Status::Refuted);
}

#[test]
fn a_file_cannot_change_what_ops_and_guards_mean() {
    for definition in
        ["high_product(x, y) = x", "maybe() = true", "method_Uses(x) = 1", "ite(c, x, y) = x", "Type(x) = 0"]
    {
        let found = findings("generic", Dialect::Ingot, "", &format!("def {definition}\n(Neg8 (Neg8 x)) => x"));
        assert!(found[0].verdict.status == Status::Invalid && found[0].verdict.detail.contains("defined already"));
    }
}

#[test]
fn a_file_is_read_by_its_name_and_its_ops() {
    let reading = |file, text: &str| Reading::of(file, text, None, None, &[]).map(|it| it.to_string()).ok();
    let read_as = |arch, dialect| Some(format!("--arch {arch} --dialect {dialect}"));
    assert_eq!(reading("arm64.rules", "(NEG (NEG x)) => x"), read_as("arm64", "go"));
    assert_eq!(reading("my.rules", "(SLLWconst [0] x) => (MOVWUreg x)"), read_as("arm64", "ingot"));
    assert_eq!(reading("my.rules", "(NOTQ (NOTQ x)) => x\ndef one() = 1"), read_as("amd64", "ingot"));
    // It is wrong only in ingot's dialect, but has an operand that Go's lacks.
    assert_eq!(
        reading("my.rules", "(Store [8] p x (Store p _ mem)) => (Store [8] p x mem)"),
        read_as("generic", "ingot")
    );
    assert_eq!(reading("PPC64.rules", "(Trunc64to32 ...) => (Copy ...)"), None);
    assert_eq!(reading("my.rules", &"(Add64 ...) => (ADDV ...)\n".repeat(20)), None);
}

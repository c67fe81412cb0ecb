//! `prove` and `fuzz`, and the programs that Go's unsound rules miscompile.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Project, Ran};

crate::tests![
    every_rule_gets_a_verdict_beside_a_malformed_one,
    known_verdicts_are_waived_and_ops_are_given_meanings,
    a_file_with_nothing_decided_fails,
    without_a_solver_only_fuzz_works,
    fuzz_reports_loops_and_shadows,
    what_go_miscompiles_comes_out_right,
];

const RULES: &str = "(Add8 x (Neg8 y)) => (Sub8 x y)
(Neg8 x) => (Neg8 y)
(Less8 x (Add8 x (Const8 [1]))) => (ConstBool [true])
(Twice x) => (Add8 x x)
";

fn run(project: &Project, arguments: &[&str]) -> Ran {
    Ran::of(&mut project.command(arguments))
}

fn every_rule_gets_a_verdict_beside_a_malformed_one() {
    let saved = format!("\u{feff}{}", RULES.trim_end().replace('\n', "\r\n"));
    let ran = run(&Project::new(&[("my.rules", &saved)]), &["prove", "--json", "my.rules"]);
    let verdicts: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let shown: Vec<_> =
        verdicts.iter().map(|it| format!("{} {}", it["line"], it["status"].as_str().unwrap())).collect();
    assert_eq!(shown, ["1 proved", "2 invalid", "3 refuted", "4 unsupported"]);
    assert_eq!(verdicts[2]["counterexample"]["inputs"]["x"], "0x7f");
    ran.fails(1, &["4 rules: 1 proved, 1 unsupported, 1 invalid, 1 refuted"]);
}

fn known_verdicts_are_waived_and_ops_are_given_meanings() {
    let (ops, waivers) = ("Twice (x: I8) -> I8 = x << 1", "invalid (Neg8 x) => *\nrefuted (Less8 *");
    let project = Project::new(&[("my.rules", RULES), ("my.ops", ops), ("known", waivers)]);
    let ran = run(&project, &["prove", "--ops", "my.ops", "--waive", "known", "my.rules"]).succeeds();
    assert_eq!(ran.stdout, "4 rules: 2 proved, 1 invalid (1 waived), 1 refuted (1 waived)\n");
}

fn a_file_with_nothing_decided_fails() {
    let project = Project::new(&[("my.rules", "(Twice x) => x"), ("MIPS.rules", "(Trunc16to8 ...) => (Copy ...)")]);
    run(&project, &["prove", "my.rules"])
        .fails(1, &["read as --arch generic --dialect go", "no rule of this file was decided"]);
    run(&project, &["prove", "MIPS.rules"]).fails(1, &["MIPS.rules:1:1: ", "a processor that has no model"]);
}

fn without_a_solver_only_fuzz_works() {
    let project = Project::new(&[("my.rules", RULES)]);
    let without = |arguments| Ran::of(project.command(arguments).env("INGOT_Z3", project.path("missing")));
    without(&["prove", "my.rules"]).fails(1, &["pip install z3-solver"]);
    let fuzzed = without(&["fuzz", "--time", "0", "my.rules"]);
    assert!(fuzzed.stdout.contains("my.rules:3:1: refuted") && fuzzed.status == Some(1), "{fuzzed:?}");
}

fn fuzz_reports_loops_and_shadows() {
    let fuzz = |rules| run(&Project::new(&[("my.rules", rules)]), &["fuzz", "--time", "0", "my.rules"]);
    let looping = fuzz(
        "(Add8 x (Const8 [c])) && c < 0 => (Sub8 x (Const8 [-c]))
(Sub8 x (Const8 [c])) && c < 0 => (Add8 x (Const8 [-c]))",
    );
    assert!(
        looping.stdout.starts_with("my.rules:1:1: loops, with line 2, on (Add8 x (Const8 [-128]))\n"),
        "{looping:?}"
    );
    assert_eq!(looping.status, Some(1));
    let shadowing = fuzz(
        "(Mul8 (Const8 [c]) _) && c == 0 => (Const8 [0])
(Mul8 (Neg8 x) (Const8 [0])) => (Const8 [0])
(Mul8 x (Const8 [1])) => x",
    );
    let expected = "my.rules:2:1: shadowed: line 1 always came first\nseeds 0 to 0; 3 rules: 3 tested\n";
    assert_eq!(shadowing.succeeds().stdout, expected);
}

fn what_go_miscompiles_comes_out_right() {
    let project = Project::new(&[]);
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/miscompiled")).unwrap();
    let sources =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "go"));
    for source in sources {
        project.ingot(&["build", "-ldflags=-w", "-o", "program", source.to_str().unwrap()]).succeeds();
        let printed = project.execute("program").succeeds().stderr;
        let is_right =
            |line: &str| matches!(line.split(' ').collect::<Vec<_>>()[..], ["got", got, "want", want] if got == want);
        assert!(!printed.is_empty() && printed.lines().all(is_right), "{}: {printed}", source.display());
    }
}

//! `validate`, on files and on a fixed sample of the standard library.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::harness::{Project, Ran};

crate::tests![
    files_get_verdicts_and_a_refutation_has_inputs,
    bad_arguments_are_refused,
    the_steps_of_chosen_functions_are_judged_and_viewed,
    objects_that_share_an_allocation_are_not_refuted,
    a_large_result_from_the_heap_is_not_refuted,
    a_sample_of_the_library_holds_on_amd64,
    a_sample_of_the_library_holds_on_arm64,
];

const SAMPLE: [&str; 5] = ["container/list", "encoding/base64", "path", "unicode/utf16", "unicode/utf8"];

fn halving(body: &str) -> String {
    format!("export func half(x: i64) -> i64 {{\n    Ret {body}\n}}\n")
}

fn verdicts(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn files_get_verdicts_and_a_refutation_has_inputs() {
    let [before, right, wrong] = ["(Div64u x 2)", "(Rsh64Ux64 x 1)", "(Rsh64x64 x 1)"].map(halving);
    let project = Project::new(&[("before.ssa", &before), ("right.ssa", &right), ("wrong.ssa", &wrong)]);
    assert_eq!(project.ingot(&["validate", "before.ssa", "right.ssa"]).succeeds().stdout, "1 function: 1 proved\n");

    let ran = project.ingot(&["validate", "--json", "before.ssa", "wrong.ssa"]);
    let [verdict] = &verdicts(&ran)[..] else { panic!("{ran:?}") };
    assert_eq!((verdict["function"].as_str(), verdict["status"].as_str()), (Some("half"), Some("refuted")));
    let input = verdict["counterexample"]["inputs"]["Arg [0]"].as_str().unwrap();
    let results =
        ["before.ssa", "wrong.ssa"].map(|file| project.ingot(&["interp", file, "half", input]).succeeds().stdout);
    assert_ne!(results[0], results[1]);
    ran.fails(1, &["1 function: 1 refuted"]);
}

fn bad_arguments_are_refused() {
    let project = Project::new(&[("a.ssa", &halving("x")), ("torn.ssa", "export func half(")]);
    project.ingot(&["validate", "a.ssa"]).fails(1, &["name two .ssa files"]);
    project.ingot(&["validate", "a.ssa", "torn.ssa"]).fails(1, &["torn.ssa:1:"]);
    project.ingot(&["validate", "-func", "other", "a.ssa", "a.ssa"]).fails(1, &["no function to validate"]);
    project
        .ingot(&["validate", "-pass", "regalloc", "unicode/utf8"])
        .fails(2, &["no step up to instruction selection"]);
    let mut without_solver = project.command(&["validate", "a.ssa", "a.ssa"]);
    Ran::of(without_solver.env("INGOT_Z3", project.path("missing"))).fails(1, &["pip install z3-solver"]);
}

fn the_steps_of_chosen_functions_are_judged_and_viewed() {
    let source = "package p

func Sum(a []int) (sum int) {
	for i := len(a) - 1; i >= 0; i-- {
		sum = mix(sum, a[i])
	}
	return
}

func mix(x, y int) int { return x*31 + y }
";
    let project = Project::new(&[("go.mod", "module p\ngo 1.26\n"), ("p.go", source)]);
    let run = || project.ingot(&["validate", "-json", "-func", "Sum$", "."]).succeeds();
    let (first, second) = (run(), run());
    assert_eq!(first.stdout, second.stdout);
    let verdicts = verdicts(&first);
    assert!(verdicts.iter().all(|it| it["function"] == "p.Sum" && it["status"] == "proved"), "{first:?}");
    for step in ["inline", "bounds", "isel"] {
        assert!(verdicts.iter().any(|it| it["pass"] == step), "{step}: {first:?}");
    }

    project.ingot(&["view", "p.Sum", "."]).succeeds();
    let page = std::fs::read_to_string(project.path("ssa.html")).unwrap();
    assert_eq!(page.matches("<b class=\"proved\"").count(), verdicts.len());
}

fn objects_that_share_an_allocation_are_not_refuted() {
    let source = "package p\n\nfunc Counter(n int) func() int { return func() int { n++; return n } }\n";
    let project = Project::new(&[("go.mod", "module p\ngo 1.26\n"), ("p.go", source)]);
    let ran = project.ingot(&["validate", "-json", "."]).succeeds();
    assert!(verdicts(&ran).iter().any(|it| it["pass"] == "merge" && it["status"] == "unsupported"), "{ran:?}");
}

/// The model lets the allocator answer nil. Only after `abi` is the copy from there a step of its own, which then faults.
fn a_large_result_from_the_heap_is_not_refuted() {
    let source = "package p

type Table [1 << 18]byte

//go:noinline
func fill(t *Table) { t[1] = 2 }

func Make() Table {
	var t Table
	fill(&t)
	return t
}
";
    let project = Project::new(&[("go.mod", "module p\ngo 1.26\n"), ("p.go", source)]);
    let ran = project.ingot(&["validate", "-json", "-func", "Make", "."]).succeeds();
    assert!(verdicts(&ran).iter().any(|it| it["pass"] == "abi"), "{ran:?}");
}

/// Nothing is refuted, and in most functions every step is proved.
fn sample_holds(arch: &str) {
    let project = Project::new(&[]);
    let ran = Ran::of(project.command(&[&["validate", "-json"], &SAMPLE[..]].concat()).env("GOARCH", arch)).succeeds();
    let mut functions = BTreeMap::new();
    for verdict in verdicts(&ran) {
        *functions.entry(verdict["function"].to_string()).or_insert(true) &= verdict["status"] == "proved";
    }
    let proved = functions.values().filter(|&&is_proved| is_proved).count();
    assert!(functions.len() > 60 && 100 * proved >= 80 * functions.len(), "{}", ran.stderr);
}

fn a_sample_of_the_library_holds_on_amd64() {
    sample_holds("amd64");
}

fn a_sample_of_the_library_holds_on_arm64() {
    sample_holds("arm64");
}

//! `ingot test`.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    every_kind_of_test_runs,
    each_package_is_reported,
    programs_can_be_tested,
    result_lasts_until_an_input_changes,
    broken_package_leaves_the_others_to_run,
    json_has_events_for_building,
    profile_comes_with_its_binary,
    a_benchmark_loop_does_its_work,
    fuzzing_is_guided,
    verdict_of_a_package_is_its_exit_status,
    words_after_the_packages_go_to_the_test,
    no_test_binary_stays_in_the_cache,
];

const LIBRARY: (&str, &str) =
    ("lib/lib.go", "package lib\n\nvar count int\n\nfunc Next() int { count++; return count }\n");
const HELPER: (&str, &str) =
    ("helper/h.go", "package helper\n\nimport \"example.com/m/lib\"\n\nfunc Next() int { return lib.Next() }\n");

const INTERNAL: &str = r#"package lib

import "testing"

func Reset() { count = 0 }

func TestMain(m *testing.M) {
	println("before")
	m.Run()
}

func TestInside(t *testing.T) {
	if !testing.Short() || !testing.Testing() {
		t.Fail()
	}
}

func FuzzSeed(f *testing.F) {
	f.Add(3)
	f.Fuzz(func(t *testing.T, n int) {})
}

func BenchmarkNext(b *testing.B) {
	for b.Loop() {
		Next()
	}
}
"#;

const EXTERNAL: &str = r#"package lib_test

import (
	"fmt"

	"example.com/m/helper"
	"example.com/m/lib"
)

func ExampleNext() {
	lib.Reset()
	fmt.Println(lib.Next()) // the first
	fmt.Println(helper.Next())
	// Output:
	// 1
	// 2
}

func Example_notRun() { panic("run") }
"#;

fn every_kind_of_test_runs() {
    let project = Project::new(&[GO_MOD, LIBRARY, HELPER, ("lib/in_test.go", INTERNAL), ("lib/out_test.go", EXTERNAL)]);
    let report = project.ingot(&["test", "./lib", "-v", "-short", "-bench", ".", "-benchtime=1x"]).succeeds().stdout;
    for part in
        ["before\n", "--- PASS: TestInside", "--- PASS: FuzzSeed/seed#0", "--- PASS: ExampleNext", "ns/op", "ok  \t"]
    {
        assert!(report.contains(part), "no {part:?} in:\n{report}");
    }
    assert_eq!(project.ingot(&["test", "./lib"]).status, Some(1));
}

fn each_package_is_reported() {
    let test =
        |package, body| format!("package {package}\n\nimport \"testing\"\n\nfunc TestIt(t *testing.T) {{ {body} }}\n");
    let (passing, failing, broken) =
        (test("a", "println(\"hidden\")"), test("b", "t.Error(\"shown\")"), test("c", "missing()"));
    let project = Project::new(&[
        GO_MOD,
        LIBRARY,
        ("a/a_test.go", &passing),
        ("b/b_test.go", &failing),
        ("c/c_test.go", &broken),
    ]);
    let ran = project.ingot(&["test", "./..."]);
    let expected = [
        "ok  \texample.com/m/a\t",
        "--- FAIL: TestIt",
        "    b_test.go:5: shown",
        "FAIL",
        "FAIL\texample.com/m/b\t",
        "FAIL\texample.com/m/c [build failed]",
        "?   \texample.com/m/lib\t[no test files]",
        "FAIL",
    ];
    assert_eq!(ran.stdout.lines().count(), expected.len(), "{ran:?}");
    assert!(ran.stdout.lines().zip(expected).all(|(line, start)| line.starts_with(start)), "{ran:?}");
    ran.fails(1, &["c/c_test.go:5:29: undefined: missing"]);
}

fn programs_can_be_tested() {
    let test = "package main\n\nimport \"testing\"\n\nfunc TestIt(t *testing.T) { main() }\n";
    let project = Project::new(&[
        GO_MOD,
        ("main.go", "package main\n\nfunc main() { println(\"main\") }\n"),
        ("main_test.go", test),
    ]);
    assert_eq!(project.ingot(&["test", "-c", "-vet=off"]).succeeds().stdout, "");
    let ran = project.execute("m.test").succeeds();
    assert_eq!((&*ran.stderr, &*ran.stdout), ("main\n", "PASS\n"));
}

fn result_lasts_until_an_input_changes() {
    let test = "package m\n\nimport (\"os\"; \"testing\")\n\nfunc TestIt(t *testing.T) { os.ReadFile(\"data\"); os.Getenv(\"COLOUR\") }\n";
    let project = Project::new(&[GO_MOD, ("m_test.go", test)]);
    let write_data = |text| {
        project.write("data", text);
        File::open(project.path("data")).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    };
    let is_cached = |colour, flag| {
        Ran::of(project.command(&["test", flag, "."]).env("COLOUR", colour)).succeeds().stdout.ends_with("\t(cached)\n")
    };
    write_data("one");
    let runs =
        [("red", "-v"), ("red", "-v"), ("blue", "-v"), ("blue", "-count=1"), ("blue", "-count=1"), ("blue", "-v")];
    assert_eq!(runs.map(|(colour, flag)| is_cached(colour, flag)), [false, true, false, false, false, true]);
    write_data("other");
    assert!(!is_cached("blue", "-v"));
}

const PASSING: &str = "package p\n\nimport \"testing\"\n\nfunc TestIt(t *testing.T) {}\n";
const UNLOADABLE: &str = "package p\n\nimport _ \"absent\"\n";

fn broken_package_leaves_the_others_to_run() {
    let project =
        Project::new(&[GO_MOD, ("a/a.go", UNLOADABLE), ("b/b_test.go", UNLOADABLE), ("c/c_test.go", PASSING)]);
    let ran = project.ingot(&["test", "./..."]);
    let failures = "FAIL\texample.com/m/a [setup failed]\nFAIL\texample.com/m/b [setup failed]\n";
    assert!(ran.stdout.starts_with(&format!("{failures}ok  \texample.com/m/c\t")), "{ran:?}");
    ran.fails(1, &["a/a.go:3:10: package absent", "b/b_test.go:3:10: package absent"]);
    assert_eq!(project.ingot(&["test", "-failfast", "-p=1", "./b", "./c"]).stdout.lines().count(), 2);
}

fn json_has_events_for_building() {
    let project = Project::new(&[GO_MOD, ("a/a_test.go", "package a\n\nvar x = y\n"), ("b/b_test.go", PASSING)]);
    let ran = project.ingot(&["test", "-json", "./..."]);
    let events: Vec<serde_json::Value> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    let actions = events.iter().filter_map(|event| event["Action"].as_str()).filter(|&action| action != "output");
    assert_eq!(
        Vec::from_iter(actions),
        ["build-output", "build-output", "build-fail", "start", "fail", "start", "run", "pass", "pass"]
    );
    assert_eq!(events[0]["Output"], "# example.com/m/a [example.com/m/a.test]\n");
    assert_eq!(events[1]["Output"], "a/a_test.go:3:9: undefined: y\n");
    assert_eq!(events[5]["FailedBuild"], events[0]["ImportPath"]);
    assert_eq!((ran.status, &*ran.stderr), (Some(1), ""));
}

fn profile_comes_with_its_binary() {
    let project = Project::new(&[GO_MOD, ("m_test.go", PASSING), ("b/b_test.go", PASSING)]);
    project.ingot(&["test", "-cpuprofile=cpu", "./..."]).fails(1, &["-cpuprofile flag with multiple packages"]);
    project.ingot(&["test", "-cpuprofile=cpu"]).succeeds();
    assert_eq!(project.file_names(), ["b", "cpu", "go.mod", "m.test", "m_test.go"]);
}

/// Each factor is in the code only if the multiplication by it is.
fn a_benchmark_loop_does_its_work() {
    let source = "package lib
import \"testing\"
func times(x, by int) int { return x * by }
func ignore(int) {}
func Work(b *testing.B, x int, all func(func(int) bool)) {
	times(x, 1000001)
	for b.Loop() {
		times(x, 1000003)
		ignore(x * 1000005)
		_ = x * 1000007
		var local [4]int
		local[x&3] = x * 1000009
		for range all {
			times(x, 1000011)
		}
	}
	times(x, 1000013)
}";
    let project = Project::new(&[GO_MOD, ("lib.go", source)]);
    let Ran { stdout, stderr, .. } = project.ingot(&["build", "-gcflags=-S"]).succeeds();
    let kept = (1000001..=1000013).step_by(2).filter(|factor| (stdout.clone() + &stderr).contains(&factor.to_string()));
    assert_eq!(Vec::from_iter(kept), [1000003, 1000005, 1000007, 1000009, 1000011]);
}

/// Blind mutation would need 2⁴⁰ tries.
fn fuzzing_is_guided() {
    let test = "package m\nimport \"testing\"\nfunc FuzzIt(f *testing.F) {\nf.Add([]byte(\"aaaaa\"))\n\
        f.Fuzz(func(t *testing.T, b []byte) {\n\
        if len(b) == 5 && b[0] == 'i' && b[1] == 'n' && b[2] == 'g' && b[3] == 'o' && b[4] == 't' { t.Fatal(\"found\") }\n})\n}\n";
    let project = Project::new(&[GO_MOD, ("m_test.go", test)]);
    let mut command =
        project.command(&["test", "-fuzz=It", "-fuzztime=20000000x", "-fuzzminimizetime=0x", "-parallel=1"]);
    let ran = Ran::of(command.env("GOCACHE", project.path("cache")));
    assert!(ran.stdout.contains("m_test.go:6: found"), "{ran:?}");
}

fn no_test_binary_stays_in_the_cache() {
    let test = "package m\nimport (\"os\"; \"testing\")\nfunc TestIt(*testing.T) { os.WriteFile(\"own\", []byte(os.Args[0]), 0o666) }\n";
    let project = Project::new(&[GO_MOD, ("m_test.go", test)]);
    project.ingot(&["test", "."]).succeeds();
    let binary = fs::read_to_string(project.path("own")).unwrap();
    assert!(binary.ends_with("m.test") && !Path::new(&binary).exists(), "{binary}");
}

fn verdict_of_a_package_is_its_exit_status() {
    let test = |body| {
        format!(
            "package p\nimport (\"os\"; \"testing\")\nfunc TestMain(m *testing.M) {{ {body}; os.Exit(0) }}\n\
        func TestIt(t *testing.T) {{ t.Fail() }}\n"
        )
    };
    let project = Project::new(&[
        GO_MOD,
        ("a/a_test.go", &test("")),
        ("b/b_test.go", &test("m.Run()")),
        ("c/c.go", "package c\n"),
    ]);
    let ran = project.ingot(&["test", "-json", "./..."]).succeeds();
    let events = ran.stdout.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    let verdicts = events.filter(|it| it["Test"].is_null() && !it["Elapsed"].is_null()).map(|it| it["Action"].clone());
    assert_eq!(Vec::from_iter(verdicts), ["pass", "pass", "skip"]);
}

fn words_after_the_packages_go_to_the_test() {
    let test = "package m\nimport (\"flag\"; \"testing\")\nfunc TestIt(t *testing.T) { t.Log(flag.Args()) }\n";
    let project = Project::new(&[GO_MOD, ("m_test.go", test)]);
    assert!(project.ingot(&["test", ".", "-v", "word", "-c"]).succeeds().stdout.contains(": [word -c]\n"));
    project.ingot(&["test", "-c", "-custom"]).fails(2, &["unknown flag -custom"]);
}

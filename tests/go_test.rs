//! `ingot test`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    every_kind_of_test_runs,
    each_package_is_reported,
    programs_can_be_tested,
    result_lasts_until_an_input_changes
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
    ran.fails(1, &["./c/c_test.go:5:29: undefined: missing"]);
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

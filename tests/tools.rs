//! cgo, coverage, the race detector, and ingot under the go command.

use std::fs;
use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    go_calls_c_and_c_calls_back,
    cgo_flags_that_run_code_are_refused,
    coverage_counts_statements,
    coverpkg_counts_packages_that_no_test_imports,
    covered_program_writes_its_counters,
    race_is_reported_with_both_lines,
    race_detector_sees_what_the_source_says,
    race_checks_pointers,
    second_machine_compiles_nothing,
    go_command_drives_the_compiler,
    tested_package_is_not_taken_for_the_plain_one,
    executable_may_be_position_independent,
];

const CALLS_C: &str = r#"package main

// #cgo CFLAGS: -DFACTOR=3
// #cgo linux LDFLAGS: -lm
// #cgo plan9 LDFLAGS: -lmissing
// #include <math.h>
// int scaled_successor(int);
import "C"

//export successor
func successor(n C.int) C.int { return n + 1 }

func main() { println(C.scaled_successor(4), int(C.cbrt(1000.5))) }
"#;

fn go_calls_c_and_c_calls_back() {
    let c = "#include \"_cgo_export.h\"\nint scaled_successor(int n) { return FACTOR * successor(n); }\n";
    let project = Project::new(&[GO_MOD, ("main.go", CALLS_C), ("scale.c", c)]);
    assert_eq!(project.with_cgo(&["run", "."]).succeeds().stderr, "15 10\n");
    project.write("scale.c", &c.replace("FACTOR", "2 * FACTOR"));
    assert_eq!(project.with_cgo(&["run", "."]).succeeds().stderr, "30 10\n");
    project.write("main.go", &CALLS_C.replace("n + 1", "m + 1"));
    project.with_cgo(&["check"]).fails(1, &["./main.go:11:", "undefined: m"]);
    project.ingot(&["build"]).fails(1, &["cgo is off"]);
}

fn cgo_flags_that_run_code_are_refused() {
    for flag in ["CFLAGS: -fplugin=./evil.so", "CFLAGS: @file", "LDFLAGS: -Wl,-plugin,evil.so"] {
        let project = Project::new(&[GO_MOD, ("main.go", &CALLS_C.replace("CFLAGS: -DFACTOR=3", flag))]);
        project.with_cgo(&["build"]).fails(1, &["./main.go:3: invalid flag in #cgo"]);
    }
}

const SIGN: (&str, &str) =
    ("sign/sign.go", "package sign\n\nfunc Of(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n\treturn 1\n}\n");
const USES_SIGN: (&str, &str) =
    ("main.go", "package main\n\nimport \"example.com/m/sign\"\n\nfunc main() { println(sign.Of(-5)) }\n");

fn coverage_counts_statements() {
    let test = "package sign\n\nimport \"testing\"\n\nfunc TestOf(t *testing.T) { Of(1); Of(2) }\n";
    let project = Project::new(&[GO_MOD, SIGN, USES_SIGN, ("sign/sign_test.go", test)]);
    let report = project.ingot(&["test", "-covermode=count", "-coverprofile=profile", "./..."]).succeeds().stdout;
    assert!(report.starts_with("\texample.com/m\t\tcoverage: 0.0% of statements\n"), "{report}");
    assert!(report.ends_with("s\tcoverage: 66.7% of statements\n"), "{report}");
    let profile = fs::read_to_string(project.path("profile")).unwrap();
    let mut lines: Vec<_> = profile.lines().map(|line| line.trim_start_matches("example.com/m/")).collect();
    lines[1..].sort_unstable();
    let blocks = ["sign/sign.go:3.20,4.11 1 2", "sign/sign.go:4.11,6.3 1 0", "sign/sign.go:7.2,7.10 1 2"];
    assert_eq!(lines, [&["mode: count", "main.go:5.13,5.37 1 0"][..], &blocks].concat());
}

fn coverpkg_counts_packages_that_no_test_imports() {
    let test = "package sign\n\nimport \"testing\"\n\nfunc TestOf(t *testing.T) { Of(1) }\n";
    let unrunnable = ("main.go", "package main\n\nfunc init() { panic(1) }\n\nfunc main() {}\n");
    let project = Project::new(&[GO_MOD, SIGN, unrunnable, ("sign/sign_test.go", test)]);
    let report = project.ingot(&["test", "-coverpkg=./...", "./..."]).succeeds().stdout;
    assert!(report.starts_with("\texample.com/m\t\tcoverage: 0.0% of statements\n"), "{report}");
    assert!(report.ends_with("\tcoverage: 50.0% of statements in ./...\n"), "{report}");
    project.ingot(&["test", "-coverpkg=runtime/coverage,./sign", "./sign"]).succeeds();
}

fn covered_program_writes_its_counters() {
    let project = Project::new(&[GO_MOD, SIGN, USES_SIGN, ("counters/.keep", "")]);
    project.ingot(&["build", "-cover"]).succeeds();
    Ran::of(Command::new(project.path("m")).env("GOCOVERDIR", project.path("counters"))).succeeds();
    let names: Vec<_> = fs::read_dir(project.path("counters")).unwrap().map(|it| it.unwrap().file_name()).collect();
    let has = |prefix| names.iter().any(|name| name.to_string_lossy().starts_with(prefix));
    assert!(has("covmeta.") && has("covcounters."), "{names:?}");
}

const RACY: &str = "package main

import \"sync/atomic\"

var shared int
var safe atomic.Int32

func main() {
	done := make(chan bool)
	go func() {
		safe.Add(1)
		done <- true
	}()
	<-done
	go func() {
		shared = 1
		done <- true
	}()
	println(safe.Load(), shared < 2)
	<-done
}
";

fn race_is_reported_with_both_lines() {
    let project = Project::new(&[GO_MOD, ("main.go", RACY)]);
    project.with_cgo(&["run", "-race", "."]).fails(1, &["DATA RACE", "main.go:16", "main.go:19", "Found 1 data race"]);
    project.write("main.go", &RACY.replace("shared = 1", "safe.Add(0)"));
    assert_eq!(project.with_cgo(&["run", "-race", "."]).succeeds().stderr, "1 true\n");
}

fn race_detector_sees_what_the_source_says() {
    let project = Project::new(&[GO_MOD, ("main.go", include_str!("fixtures/races.go"))]);
    project.with_cgo(&["build", "-race"]).succeeds();
    for case in project.execute("m").succeeds().stderr.lines() {
        let ran = Ran::of(Command::new(project.path("m")).arg(case).env("GORACE", "atexit_sleep_ms=0"));
        assert_eq!(ran.status, Some(if case.starts_with("safe") { 0 } else { 66 }), "{case}: {}", ran.stderr);
    }
}

fn race_checks_pointers() {
    let project = Project::new(&[GO_MOD, ("main.go", include_str!("fixtures/bad_pointers.go"))]);
    project.with_cgo(&["build", "-race"]).succeeds();
    let run = |case| Ran::of(Command::new(project.path("m")).arg(case).env("GORACE", "atexit_sleep_ms=0"));
    run("legal").succeeds();
    for (case, message) in [
        ("misaligned", "misaligned pointer conversion"),
        ("wide", "converted pointer straddles multiple allocations"),
        ("strays", "pointer arithmetic result points to invalid allocation"),
        ("added", "pointer arithmetic result points to invalid allocation"),
        ("slice", "unsafe.Slice result straddles multiple allocations"),
    ] {
        run(case).fails(2, &[message]);
    }
}

/// The value of `GOCACHEPROG` for a cache in the project's folder.
fn shared_cache(project: &Project) -> String {
    project.write("shared/cache.go", include_str!("fixtures/shared_cache.go"));
    project.ingot(&["build", "-o", "shared/cache", "./shared"]).succeeds();
    format!("'{}' '{}'", project.path("shared/cache").display(), project.path("shared").display())
}

fn second_machine_compiles_nothing() {
    let library = ("user/user.go", "package user\n\nimport \"example.com/m/sign\"\n\nvar Sign = sign.Of(-5)\n");
    let [first, second] = [(); 2].map(|()| Project::new(&[GO_MOD, SIGN, library]));
    let shared = shared_cache(&first);
    let [first, second] = [&first, &second].map(|machine| {
        let mut command = machine.command(&["build", "-v", "-trimpath", "-o", "user.a", "./user"]);
        let ran = Ran::of(command.env("INGOT_CACHE", machine.path("cache")).env("GOCACHEPROG", &shared)).succeeds();
        (ran.stderr, fs::read(machine.path("user.a")).unwrap())
    });
    assert_eq!(first.0, "example.com/m/sign\nexample.com/m/user\n");
    assert_eq!(second, (String::new(), first.1));
}

fn go_command_drives_the_compiler() {
    let generic =
        "package middle\n\nimport \"example.com/m/sign\"\n\nfunc Of[T ~int](n T) T { return T(sign.Of(int(n))) }\n";
    let main = USES_SIGN.1.replace("sign", "middle");
    let project = Project::new(&[GO_MOD, SIGN, ("middle/middle.go", generic), ("main.go", &main)]);
    let root = project.ingot(&["env", "GOROOT"]).succeeds().stdout;
    let shared = shared_cache(&project);
    // Each call stands for another machine: only the shared cache lasts.
    let go = |verb: &str, flag: &str| {
        let (mut command, machine) = (Command::new(format!("{}/bin/go", root.trim_end())), Project::new(&[]));
        command.current_dir(project.path("")).env("GOCACHE", machine.path("cache")).env("GOCACHEPROG", &shared);
        command.envs([("GOENV", "off"), ("GOFLAGS", ""), ("CGO_ENABLED", "0")]);
        Ran::of(command.args([verb, flag, concat!("-toolexec='", env!("CARGO_BIN_EXE_ingot"), "'"), "."]))
    };
    assert_eq!(go("run", "-v=false").succeeds().stderr, "-1\n");
    // The change is two imports away, and has been inlined.
    project.write(SIGN.0, &SIGN.1.replace("-1", "-7"));
    assert_eq!(go("run", "-v").succeeds().stderr, "example.com/m/sign\nexample.com/m/middle\nexample.com/m\n-7\n");
    project.write("main.go", &main.replace("(-5)) }", "(-5)); for n := 0; n != 1 || n != 2; {} }"));
    go("vet", "-v=false").fails(1, &["main.go:5:", "suspect or"]);
    project.write("main.go", &main.replace("-5", "five"));
    go("build", "-v=false").fails(1, &["main.go:5:", "undefined: five"]);
}

fn tested_package_is_not_taken_for_the_plain_one() {
    let project = Project::new(&[
        ("compile", ""),
        ("a.go", "package a\n"),
        ("export_test.go", "package a\n\nconst Exported = 1\n"),
        ("b.go", "package b\n\nimport \"a\"\n\nconst C = a.Exported\n"),
    ]);
    let compile = |imports: &str, line: &str| {
        project.write("imports", imports);
        let mut command = project.command(&[project.path("compile").to_str().unwrap(), "-goversion=go1.26.0"]);
        Ran::of(command.arg("-importcfg=imports").args(line.split(' '))).succeeds();
    };
    compile("", "-p a -o plain.a a.go");
    compile("packagefile a=plain.a", "-p a -o tested.a a.go export_test.go");
    compile("packagefile a=tested.a", "-p b -o b.a b.go");
}

fn executable_may_be_position_independent() {
    const SHARED_OBJECT: [u8; 2] = [3, 0];
    let project = Project::new(&[GO_MOD, SIGN, USES_SIGN]);
    project.ingot(&["build", "-buildmode=pie"]).succeeds();
    assert_eq!(project.execute("m").succeeds().stderr, "-1\n");
    let program = fs::read(project.path("m")).unwrap();
    assert!(!program.starts_with(b"\x7fELF") || program[16..18] == SHARED_OBJECT);
}

//! ingot behind a link named `go`, first on `PATH`.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran, warm_cache, with_test_settings};

crate::tests![questions_get_the_answers_of_go, generators_and_tools_are_built_by_ingot, build_reports_in_json];

fn go(project: &Project, arguments: &[&str]) -> Command {
    warm_cache();
    if fs::create_dir(project.path("_bin")).is_ok() {
        symlink(env!("CARGO_BIN_EXE_ingot"), project.path("_bin/go")).unwrap();
    }
    let mut command = with_test_settings(&project.path("_bin/go"), &project.path(""));
    command
        .env("PATH", format!("{}:{}", project.path("_bin").display(), std::env::var("PATH").unwrap()))
        .args(arguments);
    command
}

fn questions_get_the_answers_of_go() {
    let project = Project::new(&[GO_MOD, ("m.go", "// Package m is small.\npackage m\n")]);
    for arguments in
        [&["version"][..], &["env", "GOROOT", "GOOS", "GOEXE"], &["list", "-e", "-json=Doc,Match,Error", ".", "./x"]]
    {
        let commands = [go(&project, &[]), with_test_settings("go".as_ref(), &project.path(""))];
        let [own, real] = commands.map(|mut it| Ran::of(it.args(arguments).env("GOOS", "plan9")).succeeds().stdout);
        assert_eq!(own, real);
    }
}

/// Only ingot names an instance after its type arguments.
const TELLS_ITS_COMPILER: &str = "package main\nimport (\"bytes\"; \"os\")\n//go:noinline\nfunc instance[T any]() {}\n\
    func main() { instance[int8](); path, _ := os.Executable(); own, _ := os.ReadFile(path)\n\
    println(os.Args[1], bytes.Contains(own, append([]byte(\"main.instance[go.\"), \"shape\"...))) }\n";

fn generators_and_tools_are_built_by_ingot() {
    let go_mod = format!("{}\ntool example.com/m/tell\n", GO_MOD.1);
    let directives = "package m\n//go:generate go run ./tell run\n//go:generate go tool tell tool\n";
    let project = Project::new(&[("go.mod", &go_mod), ("tell/main.go", TELLS_ITS_COMPILER), ("m.go", directives)]);
    assert_eq!(Ran::of(&mut go(&project, &["generate"])).succeeds().stderr, "run false\ntool false\n");
}

fn build_reports_in_json() {
    let project = Project::new(&[GO_MOD, ("m.go", "package m\nvar x = y\n")]);
    let ran = Ran::of(&mut go(&project, &["build", "-json"]));
    let event = |line: &str| {
        let event: serde_json::Value = line.parse().unwrap();
        ["ImportPath", "Action", "Output"].map(|name| event[name].as_str().unwrap_or_default()).join("|")
    };
    let expected = [
        "example.com/m|build-output|# example.com/m\n",
        "example.com/m|build-output|./m.go:2:9: undefined: y\n",
        "example.com/m|build-fail|",
    ];
    assert_eq!(Vec::from_iter(ran.stdout.lines().map(event)), expected);
    assert_eq!((ran.status, &*ran.stderr), (Some(1), ""));
}

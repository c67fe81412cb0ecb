//! Bad input gets its place, its cause and a status, and leaves nothing behind.

use std::fs;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    no_go,
    wrong_go,
    wrong_calls,
    unsupported_settings,
    every_syntax_error_is_located,
    every_type_error_is_located,
    absurd_nesting,
    failed_build_keeps_the_old_program,
    output_never_replaces_a_source,
];

const EMPTY_MAIN: (&str, &str) = ("main.go", "package main\n\nfunc main() {}\n");

fn no_go() {
    let project = Project::new(&[EMPTY_MAIN]);
    let mut command = project.command(&["build", "main.go"]);
    command
        .envs(["PATH", "HOME", "GOPATH", "GOMODCACHE"].map(|name| (name, project.path("nowhere"))))
        .env_remove("GOROOT");
    Ran::of(&mut command).fails(1, &["found no Go, need Go 1.26"]);
}

fn wrong_go() {
    let project = Project::new(&[EMPTY_MAIN, ("old/VERSION", "go1.21.4\ntime then\n")]);
    Ran::of(project.command(&["build", "main.go"]).env("GOROOT", project.path("old")).env("GOTOOLCHAIN", "local"))
        .fails(1, &["found go1.21.4, need Go 1.26"]);
    project.write("go.mod", "module m\ngo 1.99\n");
    Ran::of(&mut project.command(&["build"])).fails(1, &["go.mod requires go >= 1.99"]);
}

fn wrong_calls() {
    let project = Project::new(&[GO_MOD, EMPTY_MAIN]);
    for (arguments, message) in [
        (&["frobnicate"][..], "frobnicate"),
        (&["build", "-msan"], "-msan is not supported"),
        (&["test", "-linkshared"], "-linkshared is not supported"),
        (&["build", "-gcflags=-d=ssa"], "-d=ssa is not supported"),
        (&["build", "-o"], "-o needs a value"),
        (&["build", "-p", "0"], "-p"),
    ] {
        Ran::of(&mut project.command(arguments)).fails(2, &[message]);
    }
}

fn unsupported_settings() {
    let project = Project::new(&[GO_MOD, EMPTY_MAIN]);
    for (name, value, status) in
        [("GOOS", "plan9", 1), ("GOAMD64", "v9", 1), ("GOEXPERIMENT", "arenas", 1), ("GOFLAGS", "-asan", 2)]
    {
        Ran::of(project.command(&["build"]).env("GOARCH", "amd64").env(name, value)).fails(status, &[name, value]);
    }
}

fn every_syntax_error_is_located() {
    let project = Project::new(&[
        GO_MOD,
        ("a.go", "package main\n\nfunc main() {\n\tx := 1 2\n\tif x {\n\t} else 3\n}\n"),
        ("b.go", "package main\n\nvar s = \"open\n"),
    ]);
    project
        .ingot(&["build"])
        .fails(1, &["./a.go:4:9: syntax error", "./a.go:6:9: syntax error", "./b.go:3:14: newline in string"]);
    assert_eq!(project.file_names(), ["a.go", "b.go", "go.mod"]);
}

fn every_type_error_is_located() {
    let project = Project::new(&[
        GO_MOD,
        ("a/a.go", "package a\n\nvar X int = \"s\"\nvar Y = z\n"),
        ("b/b.go", "package b\n\nimport \"unsafe\"\n"),
    ]);
    for command in ["check", "build"] {
        project.ingot(&[command, "./..."]).fails(1, &["a/a.go:3:13: ", "a/a.go:4:9: undefined: z", "b/b.go:3:8: "]);
    }
}

fn absurd_nesting() {
    let source = format!("package main\nvar x = {}1{}\n", "(".repeat(1_000_000), ")".repeat(1_000_000));
    Project::new(&[("deep.go", &source)]).ingot(&["build", "deep.go"]).fails(1, &["./deep.go:2:", "nested more than"]);
}

fn failed_build_keeps_the_old_program() {
    let project = Project::new(&[GO_MOD, EMPTY_MAIN]);
    project.ingot(&["build"]).succeeds();
    let before = fs::read(project.path("m")).unwrap();
    let unlinkable = "package main\n\nimport _ \"unsafe\"\n\n\
        //go:linkname absent nowhere.absent\nfunc absent()\n\nfunc main() { absent() }\n";
    for (source, message) in
        [("package main\n\nfunc main() { absent() }\n", "undefined: absent"), (unlinkable, "nowhere.absent")]
    {
        project.write("main.go", source);
        project.ingot(&["build"]).fails(1, &[message]);
        assert!(fs::read(project.path("m")).unwrap() == before);
        assert_eq!(project.file_names(), ["go.mod", "m", "main.go"]);
    }
}

fn output_never_replaces_a_source() {
    let project = Project::new(&[GO_MOD, EMPTY_MAIN]);
    Ran::of(&mut project.command(&["build", "-o", "main.go"])).fails(1, &["is not an object file"]);
    assert_eq!(fs::read_to_string(project.path("main.go")).unwrap(), EMPTY_MAIN.1);
}

//! The flags that change what a build reads, or what it makes.

use std::path::Path;
use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    an_overlay_replaces_adds_and_removes,
    c_includes_the_header_of_an_overlay,
    flags_reach_the_assembler_and_the_compiler,
    a_dry_run_makes_nothing,
    work_is_kept_on_request,
    c_calls_a_library,
];

fn an_overlay_replaces_adds_and_removes() {
    let overlay = r#"{"Replace": {"main.go": "_main", "lib/new.go": "_new", "broken.go": "", "note.txt": "_note"}}"#;
    let main = "package main\nimport (_ \"embed\"; \"runtime\"; \"example.com/m/lib\")\n//go:embed note.txt\nvar note string\n\
        func main() { _, file, _, _ := runtime.Caller(0); println(lib.New, note, file) }\n";
    let project = Project::new(&[
        GO_MOD,
        ("main.go", "package main\nfunc main() {}\n"),
        ("broken.go", "package other\n"),
        ("_main", main),
        ("_new", "package lib\nconst New = 1\n"),
        ("_note", "one"),
        ("overlay.json", overlay),
    ]);
    let printed = || project.ingot(&["run", "-overlay=overlay.json", "."]).succeeds().stderr;
    assert_eq!(printed(), format!("1 one {}\n", project.path("main.go").display()));
    project.write("_note", "two");
    assert!(printed().starts_with("1 two "));
}

fn c_includes_the_header_of_an_overlay() {
    let project = Project::new(&[
        GO_MOD,
        ("main.go", "package main\n// #include <number.h>\nimport \"C\"\nfunc main() { println(C.NUMBER) }\n"),
        ("number.h", "#define NUMBER 1\n"),
        ("_number", "#define NUMBER 2\n"),
        ("overlay.json", r#"{"Replace": {"number.h": "_number"}}"#),
    ]);
    assert_eq!(project.with_cgo(&["run", "-overlay=overlay.json", "."]).succeeds().stderr, "2\n");
}

fn flags_reach_the_assembler_and_the_compiler() {
    let main = "package main\nimport \"runtime\"\nvar number int\n\
        func main() { _, file, _, _ := runtime.Caller(0); println(number, file) }\n";
    let project =
        Project::new(&[GO_MOD, ("main.go", main), ("a.s", "DATA ·number(SB)/8, $NUMBER\nGLOBL ·number(SB), 16, $8\n")]);
    let trim = format!("-gcflags='-trimpath={}=>here'", project.path("").display());
    for number in [1, 2] {
        let ran = project.ingot(&["run", &format!("-asmflags=-D NUMBER={number}"), &trim, "."]).succeeds();
        assert_eq!(ran.stderr, format!("{number} here/main.go\n"));
    }
}

const MAIN: (&str, &str) = ("main.go", "package main\nfunc main() {}\n");

fn a_dry_run_makes_nothing() {
    let project = Project::new(&[GO_MOD, MAIN]);
    let plan = project.ingot(&["build", "-n"]).succeeds().stderr;
    assert!(plan.starts_with("compile example.com/m\nlink -o "), "{plan}");
    project.ingot(&["build", "-o", "/dev/null"]).succeeds();
    assert_eq!(project.file_names(), ["go.mod", "main.go"]);
}

fn work_is_kept_on_request() {
    let project = Project::new(&[GO_MOD, MAIN, ("a.s", "GLOBL ·unused(SB), 16, $8\n")]);
    let ran = Ran::of(project.command(&["build", "-work"]).env("GOTMPDIR", project.path(""))).succeeds();
    let work = Path::new(ran.stderr.strip_prefix("WORK=").unwrap().trim_end());
    assert!(work.read_dir().unwrap().any(|folder| folder.unwrap().path().join("go_asm.h").exists()));
}

fn c_calls_a_library() {
    let go = "package main\nimport \"C\"\nvar base = len(make([]int, 40))\n\
        //export Answer\nfunc Answer(n C.int) C.int { c := make(chan int); go func() { c <- base }(); return C.int(<-c) + n }\n\
        func main() {}\n";
    let c = "#include <stdio.h>\n#include \"../libm2.h\"\nint main() { printf(\"%d\", Answer(2)); }\n";
    let project = Project::new(&[GO_MOD, ("main.go", go), ("c/user.c", c)]);
    for (mode, name) in [("-buildmode=c-archive", "libm2.a"), ("-buildmode=c-shared", "libm2.so")] {
        project.with_cgo(&["build", mode, "-o", name]).succeeds();
        let mut link = Command::new("cc");
        Ran::of(
            link.current_dir(project.path("")).args(["-pthread", "-o", "user", "c/user.c"]).arg(project.path(name)),
        )
        .succeeds();
        assert_eq!(project.execute("user").succeeds().stdout, "42");
    }
}

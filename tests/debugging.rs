//! The DWARF of an executable, as Go's own reader, Delve and pprof see it.

use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    optimised_code_has_inlined_calls_and_variables,
    unoptimised_code_has_variables_in_their_scopes,
    delve_prints_variables,
    pprof_finds_an_inlined_call,
];

fn described(flags: &str) -> String {
    let project = Project::new(&[GO_MOD, ("main.go", include_str!("dwarf_reader.go"))]);
    project.ingot(&["build", flags, "-o", "program"]).succeeds();
    project.execute("program").succeeds().stdout
}

fn optimised_code_has_inlined_calls_and_variables() {
    let expected = [
        "Subprogram to line 28",
        "main.twice called at 25",
        "FormalParameter n int",
        "FormalParameter limit int",
        "FormalParameter name struct string",
        "FormalParameter total int",
        "LexDwarfBlock to line 25",
        "Variable i int",
        "Variable square int",
        "Variable last uint8",
        "Variable main.counter int16",
    ];
    assert_eq!(Vec::from_iter(described("-gcflags=").lines()), expected);
}

fn unoptimised_code_has_variables_in_their_scopes() {
    let expected = [
        "Subprogram to line 28",
        "FormalParameter limit int",
        "FormalParameter name struct string",
        "FormalParameter total int",
        "LexDwarfBlock to line 25",
        "Variable i int",
        "Variable square int",
        "Variable last uint8",
        "Variable main.counter int16",
    ];
    assert_eq!(Vec::from_iter(described("-gcflags=-N -l").lines()), expected);
}

fn delve_prints_variables() {
    let source = include_str!("fixtures/debugged.go");
    let stops =
        Vec::from_iter((1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once(" // ")?.1))));
    let (mut script, mut expected) = (String::new(), Vec::new());
    // The inlined function runs last.
    for (line, checks) in stops.iter().take(3).chain(&stops[4..]).chain([&stops[3]]) {
        script += &format!("break here main.go:{line}\ncontinue\nclear here\n");
        for (expression, value) in checks.split(' ').filter_map(|check| check.split_once('=')) {
            script += &format!("print \"value\"\nprint {expression}\n");
            expected.push(value);
        }
    }
    let project = Project::new(&[GO_MOD, ("main.go", source), ("script", &(script + "quit\n"))]);
    for flags in ["-gcflags=", "-gcflags=-N -l"] {
        project.ingot(&["build", flags]).succeeds();
        let mut delve = Command::new(std::env::var_os("DELVE").unwrap_or("dlv".into()));
        delve.current_dir(project.path("")).env("XDG_CONFIG_HOME", project.path("config"));
        let ran = Ran::of(delve.args(["exec", "--allow-non-terminal-interactive", "--init=script", "./m"])).succeeds();
        let printed = ran.stdout.split("\"value\"\n").skip(1).filter_map(|rest| rest.lines().next());
        assert_eq!(Vec::from_iter(printed), expected, "{flags}: {ran:?}");
    }
}

/// A profile of allocations does not depend on time.
fn pprof_finds_an_inlined_call() {
    let test = "package m\nimport \"testing\"\nvar kept []byte\nfunc small() {\nkept = make([]byte, 64<<20)\n}\n\
        func TestIt(*testing.T) { small() }\n";
    let project = Project::new(&[GO_MOD, ("m_test.go", test)]);
    project.ingot(&["test", "-memprofile=profile"]).succeeds();
    let top = project.ingot(&["tool", "pprof", "-top", "-lines", "m.test", "profile"]).succeeds().stdout;
    let first = top.lines().skip_while(|line| !line.contains("flat%")).nth(1).unwrap();
    assert!(first.contains("64MB") && first.contains("m.small") && first.ends_with("m_test.go:5 (inline)"), "{top}");
}

//! The DWARF of an executable, as Go's own reader sees it.

use crate::harness::{GO_MOD, Project};

crate::tests![optimised_code_has_lines_and_inlined_calls, unoptimised_code_has_variables_in_their_scopes];

fn described(flags: &str) -> String {
    let project = Project::new(&[GO_MOD, ("main.go", include_str!("dwarf_reader.go"))]);
    project.ingot(&["build", flags, "-o", "program"]).succeeds();
    project.execute("program").succeeds().stdout
}

fn optimised_code_has_lines_and_inlined_calls() {
    let expected = "Subprogram to line 26\nmain.twice called at 23\nVariable main.counter int16\n";
    assert_eq!(described("-gcflags="), expected);
}

fn unoptimised_code_has_variables_in_their_scopes() {
    let expected = [
        "Subprogram to line 26",
        "FormalParameter limit int",
        "FormalParameter name struct string",
        "FormalParameter total int",
        "LexDwarfBlock to line 23",
        "Variable i int",
        "Variable square int",
        "Variable last uint8",
        "Variable main.counter int16",
    ];
    assert_eq!(Vec::from_iter(described("-gcflags=-N -l").lines()), expected);
}

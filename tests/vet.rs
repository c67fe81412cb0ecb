//! vet under `test`, and the export data that it and Go's other tools read.

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![a_fault_fails_the_test, the_flag_chooses_the_checks, importers_read_the_types];

fn a_fault_fails_the_test() {
    let wrapper =
        "package log\nimport \"fmt\"\nfunc Logf(format string, args ...any) { fmt.Printf(format, args...) }\n";
    let test = "package m\nimport (\"testing\"; \"example.com/m/log\")\nfunc TestIt(t *testing.T) { log.Logf(\"%d\", \"one\") }\n";
    let project = Project::new(&[GO_MOD, ("log/log.go", wrapper), ("m_test.go", test)]);
    for _ in ["first", "cached"] {
        let ran = project.ingot(&["test", "."]);
        assert_eq!(ran.stdout, "FAIL\texample.com/m [build failed]\nFAIL\n");
        ran.fails(1, &["./m_test.go:3:", "Logf format %d has arg \"one\" of wrong type string"]);
    }
    project.ingot(&["test", "-vet=off", "."]).succeeds();
    project.write("log/log.go", &wrapper.replace("(format, args...)", "(\"%s%v\", format, args)"));
    project.ingot(&["test", "."]).succeeds();
}

fn the_flag_chooses_the_checks() {
    let project = Project::new(&[GO_MOD, ("m.go", "package m\nfunc F(x int) { x = x }\n")]);
    project.ingot(&["test"]).succeeds();
    project.ingot(&["test", "-vet=assign"]).fails(1, &["./m.go:2:17: self-assignment"]);
    project.ingot(&["test", "-vet=a=b"]).fails(2, &["names of checks"]);
}

/// The reader compares each object with what `go/types` makes of the source.
fn importers_read_the_types() {
    let project = Project::new(&[
        GO_MOD,
        ("lib/lib.go", include_str!("fixtures/exported.go")),
        ("main.go", include_str!("fixtures/export_reader.go")),
    ]);
    project.ingot(&["build", "-o", "reader"]).succeeds();
    let archives = project.ingot(&["list", "-export", "-deps", "-f={{.ImportPath}}={{.Export}}", "./lib"]).succeeds();
    project.write("archives", &archives.stdout);
    let ran = Ran::of(std::process::Command::new(project.path("reader")).current_dir(project.path(""))).succeeds();
    assert_eq!(ran.stdout, "25 objects agree\n");
}

//! The commands that work on `.ssa` files, none of which needs Go, and the view of the pipeline.

use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    compile_writes_each_format,
    bad_input_is_located_and_leaves_no_output,
    opt_runs_the_chosen_passes,
    two_imports_may_be_one_variable,
    interp_prints_results_by_their_types,
    passes_describe_themselves,
    switches_name_steps,
    steps_run_in_the_order_of_their_table,
    the_view_shows_a_function_of_a_module,
    the_view_shows_a_go_function,
];

const MODULE: &str = "// <script> stays text
export func scale(x: i64, by: f32) -> (i64, f32, bool) {
    If true -> taken skipped // <b>&
taken:
    Ret (Mul64 x 8) (Mul32F by 0.5) (Less64 x 0)
skipped:
    Exit
}
";

fn without_go(project: &Project, arguments: &[&str]) -> Ran {
    Ran::of(project.command(arguments).env("PATH", "").env("GOROOT", project.path("no go")))
}

fn compile_writes_each_format() {
    let project = Project::new(&[("a é.ssa", MODULE)]);
    let formats: [(&str, &[u8]); 4] = [
        ("riscv64-unknown-linux-gnu", b"\x7fELF"),
        ("aarch64-unknown-linux-gnu", b"\x7fELF"),
        ("x86_64-apple-darwin", b"\xcf\xfa\xed\xfe"),
        ("x86_64-pc-windows-gnu", b"\x64\x86"),
    ];
    for (triple, magic) in formats {
        without_go(&project, &["compile", "--target", triple, "a é.ssa"]).succeeds();
        assert!(std::fs::read(project.path("a é.o")).unwrap().starts_with(magic), "{triple}");
    }
}

fn bad_input_is_located_and_leaves_no_output() {
    let project = Project::new(&[("bad.ssa", "func f(x: i32) -> i64 {\n    Ret (Neg64 x)\n}"), ("good.ssa", MODULE)]);
    std::fs::write(project.path("latin.ssa"), b"\n// caf\xe9").unwrap();
    let message = "bad.ssa:2:10: Neg64 in entry: expected argument 0 of type i64, found x = Arg <i32>";
    for command in ["compile", "opt", "interp"] {
        without_go(&project, &[command, "bad.ssa"]).fails(1, &[message]);
    }
    without_go(&project, &["compile", "latin.ssa"]).fails(1, &["latin.ssa:2:7: ", "UTF-8"]);
    without_go(&project, &["compile", "missing.ssa"]).fails(1, &["missing.ssa"]);
    without_go(&project, &["compile", "--target", "vax", "good.ssa"]).fails(1, &["unknown target \"vax\""]);
    without_go(&project, &["compile", "-o", "good.ssa", "good.ssa"]).fails(1, &["good.ssa"]);
    without_go(&project, &["opt", "--passes", "polish", "good.ssa"]).fails(1, &["no pass \"polish\""]);
    without_go(&project, &["interp", "good.ssa", "scale", "1", "x"]).fails(1, &["x is not a constant of type f32"]);
    without_go(&project, &["view", "absent", "good.ssa"]).fails(1, &["no function `absent`"]);
    assert_eq!(project.file_names(), ["bad.ssa", "good.ssa", "latin.ssa"]);
    assert_eq!(std::fs::read_to_string(project.path("good.ssa")).unwrap(), MODULE);
}

fn opt_runs_the_chosen_passes() {
    let project = Project::new(&[("a.ssa", MODULE)]);
    let text = without_go(&project, &["opt", "--passes", "deadcode,fuse", "a.ssa"]).succeeds().stdout;
    assert!(text.contains("Mul64") && !text.contains("Exit") && !text.contains("b1:"), "{text}");
    project.write("b.ssa", &text);
    assert_eq!(without_go(&project, &["opt", "b.ssa"]).succeeds().stdout, text);
}

fn interp_prints_results_by_their_types() {
    let project = Project::new(&[("a.ssa", MODULE)]);
    assert_eq!(without_go(&project, &["interp", "a.ssa", "scale", "-3", "5"]).succeeds().stdout, "-24\n2.5\ntrue\n");
}

fn passes_describe_themselves() {
    let project = Project::new(&[("a.ssa", MODULE)]);
    let text = without_go(&project, &["passes"]).succeeds().stdout;
    let names: Vec<&str> = text.split_terminator("\n\n").map(|entry| entry.split_once(": ").unwrap().0).collect();
    assert!(names.contains(&"hoist") && text.split_terminator("\n\n").all(|entry| entry.lines().count() > 1), "{text}");
    without_go(&project, &["opt", "--passes", &names.join(","), "a.ssa"]).succeeds();
}

fn switches_name_steps() {
    let project = Project::new(&[("a.ssa", MODULE)]);
    let compile =
        |skip| Ran::of(project.command(&["compile", "a.ssa"]).envs([("INGOT_DUMP", "scale"), ("INGOT_SKIP", skip)]));
    let dump = compile("select,twins,copies,bare,greedy").succeeds().stderr;
    assert!(
        dump.contains("// after isel") && dump.contains("// after cse") && !dump.contains("// after select"),
        "{dump}"
    );
    compile("cse,polish").fails(1, &["INGOT_SKIP: there is no step \"polish\""]);
}

/// Other crates run most stages, so nothing else holds them to the table.
fn steps_run_in_the_order_of_their_table() {
    let program = "package main\n\nvar p *int\n\nfunc main() { p = new(int) }\n";
    let project = Project::new(&[("main.go", program), GO_MOD, ("a.ssa", MODULE)]);
    for (arguments, function) in [(["compile", "a.ssa"], "scale"), (["build", "."], "main.main")] {
        let dump = Ran::of(project.command(&arguments).env("INGOT_DUMP", function)).succeeds().stderr;
        let mut rows = ingot_opt::PIPELINE.iter();
        for line in dump.lines().filter_map(|line| line.strip_prefix("// after ")) {
            let name = line.trim_end_matches(": no change");
            // The passes are run from the table, and some again and again.
            let is_pass = ingot_opt::passes().iter().any(|pass| pass.step.name() == name);
            assert!(is_pass || rows.any(|row| row.step.name() == name), "{name} is out of its place:\n{dump}");
        }
        assert!(dump.contains("// after edges"), "{dump}");
    }
}

fn page(project: &Project, expected: &[&str]) -> String {
    let page = std::fs::read_to_string(project.path("ssa.html")).unwrap();
    for text in ["<summary>machine code", "Rules that fired", ".rules:", "data-id=\"v"].iter().chain(expected) {
        assert!(page.contains(text), "{text} is not in {page}");
    }
    page
}

fn the_view_shows_a_function_of_a_module() {
    let project = Project::new(&[("<a>.ssa", MODULE)]);
    without_go(&project, &["view", "--target", "aarch64-apple-darwin", "scale", "<a>.ssa"]).succeeds();
    let page = page(&project, &["// &lt;b&gt;&amp;", "&lt;a&gt;.ssa", "<summary>convention"]);
    assert!(!page.contains("<b>") && !page.contains("<a>"));
}

fn the_view_shows_a_go_function() {
    let source = "package m\n\ntype T int\n\nfunc (t *T) Round() bool {\n\treturn *t%10 == 0 // <b>\n}\n";
    let project = Project::new(&[GO_MOD, ("m.go", source)]);
    // The second time, the package is in the cache.
    for _ in 0..2 {
        Ran::of(&mut project.command(&["view", "example.com/m.(*T).Round", "."])).succeeds();
        page(&project, &["return *t%10 == 0 // &lt;b&gt;", "divisible.rules:"]);
    }
}

fn two_imports_may_be_one_variable() {
    let module = "import var first\nimport var second\nexport func same() -> bool {\n    Ret (EqPtr first second)\n}\n";
    let main = "int first; extern int second __attribute__((alias(\"first\")));
        _Bool same(void); int main(void) { return !same(); }";
    let project = Project::new(&[("same.ssa", module), ("main.c", main)]);
    without_go(&project, &["compile", "same.ssa"]).succeeds();
    Ran::of(Command::new("cc").current_dir(project.path("")).args(["-o", "main", "main.c", "same.o"])).succeeds();
    project.execute("main").succeeds();
}

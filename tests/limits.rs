//! Sources past a limit of `docs/limits.md` are refused at a place, and large ones below the limits are compiled.

use crate::harness::{Project, Ran};

crate::tests![
    long_chains_of_declarations,
    long_chains_of_selectors,
    deep_loops,
    doubling_strings,
    doubling_instances,
    huge_types_in_instances,
    huge_static_data,
    sparse_static_data,
    long_sums_of_strings,
    more_variables_than_get_phis,
];

/// `count` lines, in which `@` stands for the line's number and `#` for the next.
fn lines(count: usize, line: &str) -> String {
    (0..count)
        .map(|number| line.replace('@', &number.to_string()).replace('#', &(number + 1).to_string()) + "\n")
        .collect()
}

fn run(declarations: &str, main: &str) -> Ran {
    let source = format!("package main\n{declarations}\nfunc main() {{ {main} }}\n");
    Project::new(&[("input.go", &source)]).ingot(&["run", "input.go"])
}

fn is_refused(declarations: &str, cause: &str) {
    run(declarations, "").fails(1, &["./input.go:", cause]);
}

fn long_chains_of_declarations() {
    for (link, end) in [
        ("const c@ = c# + 1", "const c12000 = 0"),
        ("var v@ = v#", "var v12000 int"),
        ("type T@ T#", "type T12000 int"),
        ("type T@ struct{ next T# }", "type T12000 int"),
    ] {
        is_refused(&(lines(12_000, link) + end), "nested too deeply");
    }
    assert_eq!(run(&(lines(5000, "const c@ = c# + 1") + "const c5000 = 0"), "print(c0)").succeeds().stderr, "5000");
}

fn long_chains_of_selectors() {
    is_refused(&format!("type T struct{{ p *T }}\nvar x = T{{}}{}", ".p".repeat(60_000)), "chain of more than");
}

fn deep_loops() {
    is_refused(&format!("func f() {{ {}{} }}", "for {".repeat(101), "}".repeat(101)), "loops are nested more than 100");
}

fn doubling_strings() {
    is_refused(&(lines(60, "const c@ = c# + c#") + "const c60 = `ab`"), "string constant is longer");
}

fn doubling_instances() {
    let types = lines(60, "type T@[P any] struct { a T#[*P]; b T#[[]P] }");
    is_refused(&(types + "type T60[P any] struct{}\nvar x T0[int]"), "is made of more than 100000 generic instances");
    let functions = lines(60, "func f@[P any]() { f#[*P](); f#[[]P]() }");
    is_refused(&(functions + "func f60[P any]() {}\nvar x = f0[int]"), "more than 100000 generic instances");
}

fn huge_types_in_instances() {
    is_refused("func f[T any]() any { return new([1 << 30]T) }\nvar x = f[[1 << 40]int]", "larger than address space");
    is_refused(
        "func f[T any]() any { return make(chan T) }\nvar x = f[[1 << 20]int]",
        "channel element type too large",
    );
}

fn huge_static_data() {
    is_refused("var x [1 << 40]byte", "too large");
    is_refused("var x = []int{1 << 40: 1}", "too large");
    is_refused("var x = []int{1 << 60: 1}", "larger than address space");
}

fn sparse_static_data() {
    let ran = run("var x = [1 << 27]int32{1: 5, 1<<27 - 1: 7}", "print(x[0], x[1], x[len(x)-1])");
    assert_eq!(ran.succeeds().stderr, "057");
}

fn long_sums_of_strings() {
    let pieces = lines(20_000, r#""@," +"#);
    let declarations = format!("const c = {pieces} `end`\nvar s = `>`\nvar v = s + {pieces} s");
    let ran = run(&declarations, "println(len(c), c[:6], c[len(c)-9:], len(v), v[:5], v[len(v)-3:])");
    assert_eq!(ran.succeeds().stderr, "108893 0,1,2, 19999,end 108892 >0,1, 9,>\n");
}

/// Most of the variables live in the frame, where the collector and a move of the stack must find their pointers.
fn more_variables_than_get_phis() {
    const CASES: usize = 500;
    let variables = lines(CASES, "var p@ *int; var n@ int8");
    let cases = lines(CASES, "case @: if p@ == nil { p@, n@ = box(@), 1 } else { sum += *p@ + int(n@) + *local }");
    let helpers = "//go:noinline\nfunc box(n int) *int { return &n }\n\
        func deep(n int) int { if n == 0 { return 0 }; return deep(n-1) ^ n }";
    let machine = format!(
        "func machine() (sum int) {{ one := 1; local := &one\n{variables}for step := range {CASES} * 2 {{ \
        if step == {CASES} {{ deep(100000); runtime.GC(); for range 10000 {{ box(-1) }} }}\n\
        switch step % {CASES} {{\n{cases}}} }}; return }}"
    );
    let ran = run(&format!("import \"runtime\"\n{helpers}\n{machine}"), "print(machine())");
    assert_eq!(ran.succeeds().stderr, (0..CASES).map(|case| case + 2).sum::<usize>().to_string());
}

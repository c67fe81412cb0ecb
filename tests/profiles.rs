//! `-pgo` and `default.pgo`.

use std::fs;

use crate::harness::{GO_MOD, Project};

crate::tests![
    a_profile_guides_its_own_program,
    only_hot_callers_of_a_small_function_get_its_hot_callee,
    several_callees_are_tested_for,
    a_real_profile_serves_changed_source,
    a_damaged_profile_is_an_error
];

const LIBRARY: &str = "package shapes

type Shape interface{ Area(scale int) int }
type Square struct{ Side int }
type Line int

func (s *Square) Area(scale int) int { return s.Side * s.Side * scale }
func (l Line) Area(scale int) int    { return scale + int(l) }
func Negate(x int) int               { return -x }

func Scramble(x int) int {
	for i := 0; i < 3; i++ {
		x = x*31 + x>>3 ^ x<<5 + x/7 - x%11
	}
	for i := 0; i < x&3; i++ {
		x = x*37 + x>>4 ^ x<<6 + x/13 - x%17
	}
	return x & 0xffff
}

//go:noinline
func Measure(s Shape, then func(int) int) int {
	area := s.Area(2)
	area = then(area)
	return Scramble(area)
}
";

const MAIN: &str = r#"package main

import "example.com/m/shapes"

func main() {
	same := func(x int) int { return x }
	println(shapes.Measure(&shapes.Square{Side: 3}, shapes.Negate), shapes.Measure(shapes.Line(4), same))
}
"#;

/// Two callees are not in the source, and the last has write barriers where the runtime forbids them.
const CALLS: &str = "GO PREPROFILE V1
example.com/m/shapes.Measure\nexample.com/m/shapes.(*Square).Area\n1 50
example.com/m/shapes.Measure\nexample.com/m/shapes.Negate\n2 50
example.com/m/shapes.Measure\nexample.com/m/shapes.Scramble\n3 50
example.com/m/shapes.Measure\nexample.com/m/shapes.Gone.Area\n1 40
example.com/m/shapes.Measure\nexample.com/m/gone.Negate\n2 40
runtime.printcomplex64\ninternal/strconv.AppendComplex\n2 50
";

fn project() -> Project {
    Project::new(&[GO_MOD, ("shapes/shapes.go", LIBRARY), ("a/main.go", MAIN), ("b/main.go", MAIN)])
}

fn inlined(project: &Project, arguments: &[&str]) -> [bool; 3] {
    let said = project
        .ingot(&[&["build", "-gcflags=example.com/m/shapes=-m", "-o", "bin/"], arguments].concat())
        .succeeds()
        .stderr;
    ["(*Square).Area", "Negate", "Scramble"]
        .map(|name| said.contains(&format!("inlining call to example.com/m/shapes.{name}\n")))
}

fn a_profile_guides_its_own_program() {
    let project = project();
    assert_eq!(inlined(&project, &["./a"]), [false; 3]);
    let expected = project.execute("bin/a").succeeds().stderr;
    project.write("a/default.pgo", CALLS);
    assert_eq!(inlined(&project, &["-pgo=off", "./a"]), [false; 3]);
    assert_eq!(inlined(&project, &["./b"]), [false; 3]);
    assert_eq!(inlined(&project, &["-pgo=a/default.pgo", "./b"]), [true; 3]);
    assert_eq!(inlined(&project, &["./a", "./b"]), [true; 3]);
    for (name, is_guided) in [("bin/a", true), ("bin/b", false)] {
        assert_eq!(project.execute(name).succeeds().stderr, expected);
        let information = project.ingot(&["version", "-m", name]).succeeds().stdout;
        assert_eq!(information.contains("a/default.pgo"), is_guided, "{information}");
    }
}

/// What `-m` says of a main package that is built with these calls, and what the program then prints.
fn guided(source: &str, calls: &str) -> (String, String) {
    let profile = format!("GO PREPROFILE V1\n{calls}");
    let project = Project::new(&[GO_MOD, ("main.go", source), ("default.pgo", &profile)]);
    let said = project.ingot(&["build", "-gcflags=-m", "-o", "program", "."]).succeeds().stderr;
    (said, project.execute("program").succeeds().stderr)
}

fn only_hot_callers_of_a_small_function_get_its_hot_callee() {
    let source = "package main

func scramble(x int) int {
	for i := 0; i < x&7; i++ {
		x = x*31 + x>>3 ^ x<<5 + x/7 - x%11
	}
	for i := 0; i < x&3; i++ {
		x = x*37 + x>>4 ^ x<<6 + x/13 - x%17
	}
	return x & 1
}

func small(x int) int { return scramble(x) + 2 }

//go:noinline
func hot(x int) int { return small(x) }

//go:noinline
func cold(x int) int { return small(x) }

func main() { println(hot(8), cold(8)) }
";
    let (said, printed) = guided(source, "main.hot\nmain.small\n0 50\nmain.small\nmain.scramble\n0 50\n");
    let lines = said.lines().filter(|line| line.ends_with("inlining call to main.scramble"));
    assert_eq!(Vec::from_iter(lines.map(|line| line.split(':').nth(1).unwrap())), ["13", "16"], "{said}");
    assert_eq!(printed, "2 2\n");
}

fn several_callees_are_tested_for() {
    let source = "package main

type step interface{ next(int) int }
type (a int; b int; c int; d int)

func (a) next(x int) int { return x + 1 }
func (b) next(x int) int { return x * 3 }
func (c) next(x int) int { return x - 4 }
func (d) next(x int) int { return -x }

//go:noinline
func apply(s step, x int) int { return s.next(x) }

func main() { println(apply(a(0), 5), apply(b(0), 5), apply(c(0), 5), apply(d(0), 5)) }
";
    let calls = [("a", 40), ("b", 30), ("c", 29), ("d", 1)]
        .map(|(ty, weight)| format!("main.apply\nmain.{ty}.next\n0 {weight}\n"));
    let (said, printed) = guided(source, &calls.concat());
    let is_inlined = |ty| said.lines().any(|line| line.contains(":12:") && line.ends_with(&format!("main.{ty}.next")));
    assert_eq!(["a", "b", "c", "d"].map(is_inlined), [true, true, true, false], "{said}");
    assert_eq!(printed, "6 15 1 -5\n");
}

fn a_real_profile_serves_changed_source() {
    const PROFILED: &str = r#"package main

import ("example.com/m/shapes"; "os"; "runtime/pprof"; "time")

func main() {
	file, _ := os.Create(os.Args[1])
	pprof.StartCPUProfile(file)
	defer pprof.StopCPUProfile()
	for start := time.Now(); time.Since(start) < 2*time.Second; {
		for i := range 100000 {
			shapes.Measure(shapes.Line(i&127), shapes.Negate)
		}
	}
}
"#;
    let project = project();
    project.write("b/main.go", PROFILED);
    project.ingot(&["run", "./b", "a/default.pgo"]).succeeds();
    let moved = LIBRARY.replace("type Line", "\n\ntype Line").replace("\tarea :=", "\t// New.\n\tarea :=");
    project.write("shapes/shapes.go", &moved);
    assert!(inlined(&project, &["./a"])[2]);

    let whole = fs::read(project.path("a/default.pgo")).unwrap();
    fs::write(project.path("a/default.pgo"), &whole[..whole.len() / 2]).unwrap();
    project.ingot(&["build", "-o", "bin/", "./a"]).fails(1, &["default.pgo: not a CPU profile"]);
}

fn a_damaged_profile_is_an_error() {
    let project = project();
    project.write("cpu.prof", "This is no profile.\n");
    project.ingot(&["build", "-pgo=cpu.prof", "-o", "out", "./a"]).fails(1, &["cpu.prof: not a CPU profile"]);
    project.ingot(&["run", "-pgo=missing.prof", "./a"]).fails(1, &["missing.prof"]);
    assert!(!project.path("out").exists());
}

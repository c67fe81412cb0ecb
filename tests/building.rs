//! `build` and `run` on modules.

use std::fs;
use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    only_what_changed_is_rebuilt,
    only_a_debugging_switch_makes_the_cache_miss,
    threads_and_cache_do_not_change_the_output,
    cached_export_data_gives_the_same_program,
    callers_get_a_copy_of_an_instance_that_keeps_what_they_expect,
    run_passes_arguments_and_reports_failure,
    assembly_sees_go_declarations,
    each_assembly_file_has_its_own_statics,
    a_linkname_reaches_the_wrapper_of_an_imported_method,
    embedded_files_are_inputs,
    linker_flags_tags_and_build_information,
    constructors_make_static_data,
    a_constructor_with_a_named_result_runs,
    timings_name_the_phases,
    git_commit_is_recorded,
    listing_is_repeated_from_the_cache,
    folder_receives_every_program,
    damaged_cache_is_mended_and_clean_empties_it,
    other_commands_go_to_the_go_command,
];

const MAIN: (&str, &str) =
    ("main.go", "package main\n\nimport \"example.com/m/lib\"\n\nfunc main() { println(lib.Answer()) }\n");
const LIBRARY: (&str, &str) = ("lib/lib.go", "package lib\n\nfunc Answer() int { return 42 }\n");

fn only_what_changed_is_rebuilt() {
    let project = Project::new(&[GO_MOD, MAIN, LIBRARY]);
    let compiled = || project.ingot(&["build", "-v"]).succeeds().stderr;
    assert_eq!(compiled(), "example.com/m/lib\nexample.com/m\n");
    assert_eq!(project.ingot(&["build", "-v", "-x"]).succeeds().stderr, "");
    project.write("main.go", &MAIN.1.replace("Answer()", "Answer() + 1"));
    assert_eq!(compiled(), "example.com/m\n");
    project.write("lib/lib.go", &LIBRARY.1.replace("42", "6"));
    assert_eq!(compiled(), "example.com/m/lib\nexample.com/m\n");
    fs::remove_file(project.path("m")).unwrap();
    assert_eq!(compiled(), "");
    assert_eq!(project.execute("m").succeeds().stderr, "7\n");
}

fn only_a_debugging_switch_makes_the_cache_miss() {
    let project = Project::new(&[GO_MOD, LIBRARY]);
    let compiled = |name, value| Ran::of(project.command(&["build", "-v", "./lib"]).env(name, value)).succeeds().stderr;
    assert_eq!(compiled("INGOT_Z3", "one"), "example.com/m/lib\n");
    assert_eq!(compiled("INGOT_Z3", "another"), "");
    assert_eq!(compiled("INGOT_SKIP", ""), "");
    assert_eq!(compiled("INGOT_SKIP", "cse"), "example.com/m/lib\n");
}

fn threads_and_cache_do_not_change_the_output() {
    let source = "package main\n\nimport \"slices\"\n\nfunc main() { println(slices.Max([]int{1, 3, 2})) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", source)]);
    project.ingot(&["build", "-o", "many"]).succeeds();
    Ran::of(project.command(&["build", "-p", "1", "-o", "one"]).env("INGOT_CACHE", project.path("cache"))).succeeds();
    assert!(fs::read(project.path("one")).unwrap() == fs::read(project.path("many")).unwrap());
    assert_eq!(project.execute("one").succeeds().stderr, "3\n");
}

/// `Apply` is small enough to inline into `Set` only once its calls of `nop` are gone. If it stays apart, `Set` puts
/// `p` in a box on the heap, where a stack that moves would leave it behind.
const CYCLE_OF_INSTANCES: &str = r#"package lib

type Box[T any] struct{ P *T }

func nop() {}

func grow(n int) int {
	var pad [256]int
	if n == 0 {
		return 0
	}
	return grow(n-1) + pad[n%256]
}

//go:noinline
func Set[T any](p *T, v T, n int) {
	Apply(&Box[T]{p}, n, func(b *Box[T]) { grow(200); *b.P = v })
}

func Apply[T any](b *Box[T], n int, f func(*Box[T])) {
	if n > 0 {
		Set(new(T), *b.P, n-1)
	}
	NOPS
	f(b)
}
"#;

fn callers_get_a_copy_of_an_instance_that_keeps_what_they_expect() {
    let user = |name: &str, first: &str| {
        let seven = "//go:noinline\nfunc Seven() int { x := 1; lib.Set(&x, 7, 0); return x }";
        format!("package {name}\n\nimport \"example.com/m/lib\"\n\n{first}\n{seven}\n")
    };
    let main = "package main\n\nimport (\n\"example.com/m/a\"\n\"example.com/m/b\"\n)\n\n\
        func main() { c := make(chan int)\n\
        go func() { c <- a.Seven() }(); go func() { c <- b.Seven() }(); println(<-c, <-c) }";
    let project = Project::new(&[GO_MOD, ("main.go", main)]);
    project.write("lib/lib.go", &CYCLE_OF_INSTANCES.replace("NOPS", &"nop();".repeat(200)));
    project.write("a/a.go", &user("a", ""));
    project.write("b/b.go", &user("b", "func First(b *lib.Box[int], f func(*lib.Box[int])) { lib.Apply(b, 0, f) }"));
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "7 7\n");
}

const EXPORTS_MUCH: &str = r#"package lib

const Third, Huge, Turn = 1.0 / 3, 1 << 100, 2i

type Stack[T any] struct{ items []T }
type Words = Stack[string]

var pushes int

func (s *Stack[T]) Push(item T) { pushes++; s.items = append(s.items, item) }
func (s *Stack[T]) Each(yield func(T) bool) {
	type cursor struct{ next int }
	for c := (cursor{}); c.next < len(s.items) && yield(s.items[c.next]); c.next++ {
	}
}
func Pushes() int { return pushes }
"#;

fn cached_export_data_gives_the_same_program() {
    let main = "package main\n\nimport \"example.com/m/lib\"\n\nfunc main() {\n\tvar s lib.Words\n\ts.Push(\"a\")\n\
        \tfor word := range s.Each {\n\t\tprintln(word, lib.Pushes(), int(lib.Third*3), lib.Huge>>99, int(imag(lib.Turn)))\n\t}\n}\n";
    // With -trimpath two folders give the same bytes. A comment keeps the second out of the first's cache entries.
    let stamp = format!("// {:?}\n", std::time::SystemTime::now());
    let [together, apart] = ["", "\n"]
        .map(|end| Project::new(&[GO_MOD, ("main.go", main), ("lib/lib.go", &format!("{EXPORTS_MUCH}{stamp}{end}"))]));
    apart.ingot(&["build", "-trimpath", "./lib"]).succeeds();
    let [first, second] = [together, apart].map(|project| {
        project.ingot(&["build", "-trimpath"]).succeeds();
        assert_eq!(project.execute("m").succeeds().stderr, "a 1 1 2 2\n");
        fs::read(project.path("m")).unwrap()
    });
    assert!(first == second);
}

fn run_passes_arguments_and_reports_failure() {
    let source =
        "\u{feff}package main\r\nimport \"os\"\r\nfunc main() { println(os.Args[1]); os.Exit(len(os.Args) - 2) }";
    let project = Project::new(&[("say.go", source)]);
    assert_eq!(project.ingot(&["run", "say.go", "-v"]).succeeds().stderr, "-v\n");
    project.ingot(&["run", "say.go", "a b", "--", "c"]).fails(1, &["a b\nexit status 2\n"]);
    assert_eq!(project.file_names(), ["say.go"]);
}

fn assembly_sees_go_declarations() {
    let source = "package main\n\nconst base = 40\n\nfunc first() int\nfunc second() int\n\nfunc main() { println(first(), second()) }\n";
    let assembly = |name: &str, value: &str| {
        format!(
            "#include \"go_asm.h\"\n#include \"textflag.h\"\nDATA own<>(SB)/8, ${value}\nGLOBL own<>(SB), RODATA, $8\n\
             TEXT ·{name}(SB), NOSPLIT, $0-8\n\tMOVQ own<>(SB), AX\n\tMOVQ AX, ret+0(FP)\n\tRET\n"
        )
    };
    let (first, second) = (assembly("first", "const_base"), assembly("second", "2"));
    let project = Project::new(&[GO_MOD, ("main.go", source), ("a_amd64.s", &first), ("b_amd64.s", &second)]);
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "40 2\n");
}

fn embedded_files_are_inputs() {
    let source = "package main\n\nimport \"embed\"\n\n//go:embed note.txt\nvar note string\n\n//go:embed pages\nvar pages embed.FS\n\n\
        func main() {\n\tpage, _ := pages.ReadFile(\"pages/a/b.txt\")\n\tprintln(note, string(page))\n}\n";
    let project = Project::new(&[GO_MOD, ("main.go", source), ("note.txt", "one"), ("pages/a/b.txt", "page")]);
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "one page\n");
    project.write("note.txt", "two");
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "two page\n");
}

fn linker_flags_tags_and_build_information() {
    let source = "//go:build extra\n\npackage main\n\nimport \"runtime/debug\"\n\nvar version = \"unset\"\n\n\
        func main() {\n\tinfo, _ := debug.ReadBuildInfo()\n\tprintln(version, info.Main.Path)\n}\n";
    let project = Project::new(&[GO_MOD, ("main.go", source)]);
    let ran = project.ingot(&["run", "-tags", "extra", "-ldflags=-X 'main.version=1 beta'", "."]).succeeds();
    assert_eq!(ran.stderr, "1 beta example.com/m\n");
}

fn constructors_make_static_data() {
    let library = r#"package lib
type Failure struct{ Text string; Codes []int8 }
func (f *Failure) Error() string { return f.Text }
func New(text string, code int8) error { return &Failure{"lib: " + text, []int8{code, 2: code}} }
func Local(n int) any { type local struct{ n int }; return local{n} }
var Own = Local(3)
"#;
    let main = r#"package main
import ("errors"; "fmt"; "runtime"; "example.com/m/lib")
var first, second, plain = lib.New("a", 7), lib.New("a", 7), errors.New("b")
var copied, local = first, lib.Local(3)
func init() { if false { println() } }
func main() {
    first.(*lib.Failure).Codes[1] = 1
    first.(*lib.Failure).Text = fmt.Sprint(first, "!")
    runtime.GC()
    fmt.Println(first, second, plain, first == second, first == copied, second.(*lib.Failure).Codes, local == lib.Own)
}
"#;
    let project = Project::new(&[GO_MOD, ("lib/lib.go", library), ("main.go", main)]);
    project.ingot(&["build", "./lib"]).succeeds();
    let listing = project.ingot(&["build", "-gcflags=-S"]).succeeds();
    let listing = listing.stdout + &listing.stderr;
    assert!(listing.contains("main.main") && !listing.contains("main.init"), "{listing}");
    assert_eq!(project.execute("m").succeeds().stdout, "lib: a! lib: a b false true [7 0 7] true\n");
}

fn a_constructor_with_a_named_result_runs() {
    let main = "package main\nfunc named() (s string) { return \"own\" }\nvar v = named()\nfunc main() { print(v) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main)]);
    assert_eq!(project.ingot(&["run", "-ldflags=-X=main.v=other", "."]).succeeds().stderr, "own");
}

fn timings_name_the_phases() {
    let timings = Project::new(&[GO_MOD, LIBRARY]).ingot(&["build", "--timings", "./lib"]).succeeds().stderr;
    assert!(["parse", "check", "lower", "in all"].iter().all(|phase| timings.contains(phase)), "{timings}");
}

fn git_commit_is_recorded() {
    let project = Project::new(&[GO_MOD, MAIN, LIBRARY, (".gitignore", "/m\n")]);
    let git = |line: &str| {
        let mut command = Command::new("git");
        command.current_dir(project.path("")).env("GIT_COMMITTER_DATE", "2026-01-02T03:04:05+01:00");
        Ran::of(command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(line.split(' ')))
            .succeeds()
    };
    let recorded = |flag| {
        project.ingot(&["build", flag]).succeeds();
        project.ingot(&["version", "-m", "m"]).succeeds().stdout
    };
    ["init", "add .", "commit -m first", "tag v1.2.3"].into_iter().for_each(|line| drop(git(line)));
    assert!(recorded("-buildvcs").contains("\texample.com/m\tv1.2.3\t"));
    git("commit --allow-empty -m second");
    project.write("new", "");
    let (commit, text) = (git("rev-parse HEAD").stdout, recorded("-buildvcs=auto"));
    assert!(text.contains(&format!("\tv1.2.4-0.20260102020405-{commit:.12}+dirty\t")), "{text}");
    assert!(text.contains(&format!("vcs.revision={commit}")) && text.contains("vcs.modified=true"), "{text}");
    assert!(!recorded("-buildvcs=false").contains("vcs"));
}

fn listing_is_repeated_from_the_cache() {
    let project = Project::new(&[GO_MOD, LIBRARY]);
    let listing = project.ingot(&["build", "-S", "./lib"]).succeeds().stderr;
    assert!(listing.contains("example.com/m/lib.Answer") && listing.contains("return"), "{listing}");
    assert_eq!(project.ingot(&["build", "-S", "./lib"]).succeeds().stderr, listing);
}

fn damaged_cache_is_mended_and_clean_empties_it() {
    let project = Project::new(&[GO_MOD, LIBRARY]);
    let ingot = |words: &[&str]| Ran::of(project.command(words).env("INGOT_CACHE", project.path("cache"))).succeeds();
    let build =
        |output| (ingot(&["build", "-v", "-o", output, "./lib"]).stderr, fs::read(project.path(output)).unwrap());
    let files =
        || ["records", "packages", "archives"].map(|name| fs::read_dir(project.path("cache").join(name)).unwrap());
    let first = build("first.a");
    assert_eq!(build("cached.a"), (String::new(), first.1.clone()));
    for path in files().into_iter().flatten().map(|entry| entry.unwrap().path()) {
        fs::write(&path, &fs::read(&path).unwrap()[1..]).unwrap();
    }
    assert_eq!(build("mended.a"), first);
    ingot(&["clean", "-testcache"]);
    assert_eq!(build("kept.a").0, "");
    ingot(&["clean"]);
    assert_eq!(files().into_iter().flatten().count(), 0);
}

fn other_commands_go_to_the_go_command() {
    let project = Project::new(&[GO_MOD, LIBRARY]);
    assert_eq!(project.ingot(&["-C", "lib", "list", "-m"]).succeeds().stdout, "example.com/m\n");
    assert!(project.ingot(&["env", "GOGCCFLAGS"]).succeeds().stdout.contains("-fPIC"));
    assert_eq!(project.ingot(&["list", "-json=Name", "./lib"]).succeeds().stdout, "{\n\t\"Name\": \"lib\"\n}\n");
}

fn folder_receives_every_program() {
    let project = Project::new(&[GO_MOD, LIBRARY, ("one/main.go", MAIN.1), ("two/v2/main.go", MAIN.1)]);
    project.ingot(&["build", "-o", "bin/", "./..."]).succeeds();
    assert_eq!(["bin/one", "bin/two"].map(|name| project.execute(name).succeeds().stderr), ["42\n", "42\n"]);
}

fn each_assembly_file_has_its_own_statics() {
    let header = "#define OWN own<>\n#define EXPORT(name, n) DATA OWN(SB)/8, $n; GLOBL OWN(SB), 24, $8; \\
        DATA name(SB)/8, $OWN(SB); GLOBL name(SB), 24, $8\n";
    let project = Project::new(&[
        GO_MOD,
        ("main.go", "package main\n\nvar one, two *int\n\nfunc main() { println(*one, *two) }\n"),
        ("macros/own.h", header),
        ("one.s", "#include \"macros/own.h\"\nEXPORT(·one, 1)\n"),
        ("two.s", "#include \"macros/own.h\"\nEXPORT(·two, 2)\n"),
    ]);
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "1 2\n");
}

fn a_linkname_reaches_the_wrapper_of_an_imported_method() {
    let main = "package main\n\nimport (\n\t\"m/a\"\n\t_ \"unsafe\"\n)\n\n\
        //go:linkname twice m/a.(*T).Twice\nfunc twice(*a.T) int\n\n\
        func main() { t := a.T(21); println(twice(&t)) }\n";
    let project = Project::new(&[
        ("go.mod", "module m\n\ngo 1.26\n"),
        ("main.go", main),
        ("a/a.go", "package a\n\ntype T int\n\nfunc (t T) Twice() int { return 2 * int(t) }\n"),
    ]);
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "42\n");
}

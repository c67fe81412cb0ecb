//! Programs for other processors, levels and systems.

use std::fs;
use std::path::Path;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![
    programs_run_on_arm64,
    arm64_atomics_follow_the_level,
    arm64_branches_and_frames_of_any_size,
    arm64_calls_reach_across_a_huge_program,
    programs_run_on_riscv64,
    programs_run_on_386,
    programs_run_on_arm,
    words_of_32_bits_have_limits,
    a_tool_has_the_words_of_this_machine,
    each_amd64_level_runs_on_its_oldest_processor,
    assembly_may_overwrite_the_frame_pointer,
    every_system_links,
    an_unused_map_is_not_linked,
];

/// These import little, so that another target costs little more than its runtime.
const PROGRAMS: [&str; 4] = ["instructions", "intrinsics", "frame_objects", "bare_paths"];

pub fn prints_its_output(name: &str, settings: &[(&str, &str)], flags: &[&str]) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/programs/{name}.go"));
    let project = Project::new(&[]);
    let mut command = project.command(&["run", "-ldflags=-w"]);
    let ran = Ran::of(command.args(flags).arg(&source).envs(settings.iter().copied())).succeeds();
    // The emulator warns of features that it lacks.
    let printed = ran.stdout.lines().chain(ran.stderr.lines()).filter(|line| !line.starts_with("qemu-"));
    let expected = fs::read_to_string(source.with_extension("out")).unwrap();
    assert_eq!(Vec::from_iter(printed), Vec::from_iter(expected.lines()), "{name} with {settings:?}");
}

fn programs_run_on_arm64() {
    PROGRAMS.iter().for_each(|name| prints_its_output(name, &[("GOARCH", "arm64")], &[]));
}

fn arm64_atomics_follow_the_level() {
    for (level, processor) in [("v8.0", "cortex-a53"), ("v8.2", "neoverse-n1")] {
        let emulator = format!("-exec=qemu-aarch64 -cpu {processor}");
        prints_its_output("instructions", &[("GOARCH", "arm64"), ("GOARM64", level)], &[&emulator]);
    }
}

/// The loop's body is longer than a test of one bit can jump, and the array puts the spills out of an offset's reach.
fn arm64_branches_and_frames_of_any_size() {
    let steps: String = (0..4000).map(|step| format!("sum = add(sum, {step})\n")).collect();
    let source = format!(
        "package main\n//go:noinline\nfunc add(x, y int) int {{ return x + y }}\n\
        //go:noinline\nfunc long(mask, sum int) int {{\nvar cells [10000]int\n\
        for ; mask != 0; mask >>= 1 {{ cells[mask] = sum\nif mask&1 != 0 {{\n{steps}}} }}\nreturn sum + cells[1] }}\n\
        func main() {{ println(long(5, 1)) }}\n"
    );
    let project = Project::new(&[("main.go", &source)]);
    let ran = Ran::of(project.command(&["run", "-ldflags=-w", "main.go"]).env("GOARCH", "arm64")).succeeds();
    assert_eq!(ran.stderr, format!("{}\n", 3 * (0..4000).sum::<i64>() + 2));
}

/// Two packages of padding lie between `main` and the runtime, which then has to grow the stack and find its callers.
fn arm64_calls_reach_across_a_huge_program() {
    let padding = format!("TEXT ·Pad(SB), 4, $0\nRET\n{}", "PCALIGN $2048\nWORD $0\n".repeat(34_000));
    let main = "package main\nimport (\"runtime\"; \"example.com/m/a\"; \"example.com/m/b\")\n\
        func deep(n int) int { var cells [64]int; cells[n%64] = n; if n == 0 { runtime.GC(); return 0 }; return deep(n-1) + cells[n%64] }\n\
        func main() { a.Pad(); b.Pad(); pc, _, line, _ := runtime.Caller(0); println(deep(100), runtime.FuncForPC(pc).Name(), line) }\n";
    let project = Project::new(&[
        GO_MOD,
        ("main.go", main),
        ("a/a.go", "package a\nfunc Pad()\n"),
        ("a/a.s", &padding),
        ("b/b.go", "package b\nfunc Pad()\n"),
        ("b/b.s", &padding),
    ]);
    let cache = project.path("_cache");
    let ran = Ran::of(project.command(&["run", "."]).env("GOARCH", "arm64").env("INGOT_CACHE", cache)).succeeds();
    assert_eq!(ran.stderr, "5050 main.main 4\n");
}

/// The emulated processor has nothing beyond the first profile.
fn programs_run_on_riscv64() {
    let emulator = "-exec=qemu-riscv64 -cpu rv64,zba=false,zbb=false,zbs=false";
    PROGRAMS.iter().for_each(|name| prints_its_output(name, &[("GOARCH", "riscv64")], &[emulator]));
}

/// These print the same whatever the size of a word.
const PORTABLE_PROGRAMS: [&str; 4] = ["halves", "floats_in_bytes", "frame_objects", "bare_paths"];

fn programs_run_on_386() {
    PORTABLE_PROGRAMS.iter().for_each(|name| prints_its_output(name, &[("GOARCH", "386")], &[]));
}

/// The first version 6 can neither divide nor make a constant of two halves.
fn programs_run_on_arm() {
    PORTABLE_PROGRAMS.iter().for_each(|name| prints_its_output(name, &[("GOARCH", "arm")], &[]));
    prints_its_output("halves", &[("GOARCH", "arm"), ("GOARM", "6")], &["-exec=qemu-arm -cpu arm1176"]);
}

fn words_of_32_bits_have_limits() {
    let run = |source: &str| {
        let project = Project::new(&[("main.go", &format!("package main\n{source}\n"))]);
        Ran::of(project.command(&["run", "-ldflags=-w", "main.go"]).env("GOARCH", "386"))
    };
    run("var n int = 1 << 31").fails(1, &["main.go:2:13: ", "overflows"]);
    run("type T [1 << 30]int64").fails(1, &["main.go:2:8: type [1073741824]int64 larger than address space"]);
    run("var x [1<<32 + 3]struct{}").fails(1, &["main.go:2:8: invalid array length"]);
    let misaligned = "import \"sync/atomic\"\nvar s = new(struct { a, b int64; c int32; d int64 })\n\
        func main() { atomic.AddInt64(&s.d, 1) }";
    assert!(run(misaligned).stderr.contains("unaligned 64-bit atomic operation"));
}

fn a_tool_has_the_words_of_this_machine() {
    let project = Project::new(&[
        ("go.mod", "module m\n\ngo 1.26\n\ntool m/word\n"),
        ("word/main.go", "package main\nfunc main() { println(^uint(0) >> 31) }\n"),
    ]);
    let printed = |words: &[&str]| Ran::of(project.command(words).env("GOARCH", "386")).succeeds().stderr;
    assert_eq!(printed(&["tool", "word"]), "8589934591\n");
    assert_eq!(printed(&["run", "./word", "input.ssa"]), "1\n");
}

fn each_amd64_level_runs_on_its_oldest_processor() {
    for (level, processor) in [("v1", "Opteron_G1"), ("v2", "Nehalem"), ("v3", "Haswell")] {
        let emulator = format!("-exec=qemu-x86_64 -cpu {processor}");
        prints_its_output("instructions", &[("GOARCH", "amd64"), ("GOAMD64", level)], &[&emulator]);
    }
}

fn every_system_links() {
    let project = Project::new(&[("main.go", "package main\nfunc main() { println(1) }\n")]);
    let elf = &b"\x7fELF"[..];
    let systems =
        [("darwin", &b"\xcf\xfa\xed\xfe"[..]), ("windows", b"MZ"), ("freebsd", elf), ("netbsd", elf), ("openbsd", elf)];
    for (os, magic) in systems {
        for arch in ["amd64", "arm64"].into_iter().chain((os == "windows").then_some("386")) {
            let mut command = project.command(&["build", "-o", "program", "main.go"]);
            Ran::of(command.envs([("GOOS", os), ("GOARCH", arch)])).succeeds();
            assert!(fs::read(project.path("program")).unwrap().starts_with(magic), "{os}/{arch}");
            let information = project.ingot(&["version", "-m", "program"]).succeeds().stdout;
            assert!(information.contains(&format!("GOOS={os}\n")), "{information}");
        }
    }
}

fn an_unused_map_is_not_linked() {
    let map = |name: &str| {
        format!(
            "var {name} = map[int]string{{1: \"{name} map\", 2: \"\", 3: \"\", 4: \"\", 5: \"\", 6: \"\", 7: \"\", 8: \"\"}}\n"
        )
    };
    let source = format!("package main\n{}{}func main() {{ println(wanted[1]) }}\n", map("spare"), map("wanted"));
    let project = Project::new(&[("main.go", &source)]);
    for arch in ["amd64", "arm64"] {
        let run = |arguments: &[&str]| Ran::of(project.command(arguments).env("GOARCH", arch)).succeeds();
        assert_eq!(run(&["run", "main.go"]).stderr, "wanted map\n");
        run(&["build", "-o", "program", "main.go"]);
        let program = fs::read(project.path("program")).unwrap();
        let holds = |text: &str| program.windows(text.len()).any(|bytes| bytes == text.as_bytes());
        assert!(holds("wanted map") && !holds("spare map"), "{arch}");
    }
}

/// Each caller has a value in its frame across the call, and the deeper ones have their stack moved too.
fn assembly_may_overwrite_the_frame_pointer() {
    let assembly = "TEXT ·spoil(SB), 4, $0-0\n\tXORL BP, BP\n\tRET\n";
    let source = "package main
func spoil()
var indirect = spoil
//go:noinline
func direct(n int) int { spoil(); return n + 1 }
//go:noinline
func deep(n int) int {
	if n == 0 { return 0 }
	indirect()
	return direct(n) + deep(n-1) + n
}
func main() { println(deep(5000)) }
";
    let project = Project::new(&[("go.mod", "module m\n\ngo 1.26\n"), ("main.go", source), ("a_amd64.s", assembly)]);
    let ran = Ran::of(project.command(&["run", "."]).env("GOARCH", "amd64")).succeeds();
    assert_eq!(ran.stderr, "25010000\n");
}

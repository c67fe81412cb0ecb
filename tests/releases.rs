//! What differs between releases of Go, on each of them: the installed one, and the rest of `toolchains.txt`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran};

crate::tests![every_release_runs_programs, experiments_reach_every_tool, frozen_fips_module_passes_its_own_check];

/// The programs that lean most on the runtime's layouts and tables.
const SAMPLE: [&str; 9] = [
    "descriptors",
    "equality",
    "faults",
    "frame_objects",
    "method_wrappers",
    "offered_method",
    "stack_maps",
    "static_data",
    "vectors_faulting",
];

/// A release has a folder such as `programs/go1.27` for the programs that need it.
fn every_release_runs_programs() {
    let installed = Ran::of(&mut Project::new(&[]).command(&["env", "GOVERSION"])).succeeds().stdout;
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let mut newer = Vec::new();
    for pinned in include_str!("toolchains.txt").lines() {
        let (release, _) = pinned.rsplit_once('.').unwrap();
        let own = fs::read_dir(programs.join(release)).into_iter().flatten().map(|entry| entry.unwrap().path());
        newer.extend(own.filter(|path| path.extension().is_some_and(|extension| extension == "go")));
        let toolchain = if installed.starts_with(release) { installed.trim_end() } else { pinned };
        if !installed.starts_with(release) {
            SAMPLE.iter().for_each(|name| runs(toolchain, &programs.join(name).with_extension("go")));
        }
        newer.iter().for_each(|source| runs(toolchain, source));
        linknames_are_checked(toolchain);
    }
    assert!(!newer.is_empty());
}

fn runs(toolchain: &str, source: &Path) {
    let project = Project::new(&[]);
    Ran::of(project.command(&["build", "-o", "program"]).arg(source).env("GOTOOLCHAIN", toolchain)).succeeds();
    let Ran { stdout, stderr, .. } = project.execute("program").succeeds();
    let expected = fs::read_to_string(source.with_extension("out")).unwrap();
    assert_eq!(stdout + &stderr, expected, "{} on {toolchain}", source.display());
    let version = Ran::of(Command::new("go").arg("version").arg(project.path("program"))).succeeds().stdout;
    assert!(version.trim_end().ends_with(toolchain), "{version}");
}

/// An instance of `iter.Pull` calls what the user's own code may not name.
fn linknames_are_checked(toolchain: &str) {
    let pulls = "package main\nimport \"iter\"\nfunc main() {\n\
        next, _ := iter.Pull(func(yield func(int) bool) { yield(7) })\nprintln(next())\n}\n";
    let names = "package main\nimport _ \"unsafe\"\n//go:linkname coroswitch runtime.coroswitch\n\
        func coroswitch(*byte)\nfunc main() { coroswitch(nil) }\n";
    let project = Project::new(&[("pulls.go", pulls), ("names.go", names)]);
    let run = |file| Ran::of(project.command(&["run", file]).env("GOTOOLCHAIN", toolchain));
    assert_eq!(run("pulls.go").succeeds().stderr, "7 true\n");
    run("names.go").fails(1, &["invalid reference to runtime.coroswitch"]);
}

fn experiments_reach_every_tool() {
    let project = Project::new(&[
        GO_MOD,
        ("main.go", "package main\n\nvar kept *[3]int\n\nfunc main() { kept = new([3]int); println(collector) }\n"),
        ("old.go", "//go:build !goexperiment.greenteagc\n\npackage main\n\nconst collector = \"old\"\n"),
        ("new.go", "//go:build goexperiment.greenteagc\n\npackage main\n\nconst collector = \"new\"\n"),
    ]);
    for (experiments, collector, allocator) in [
        ("", "new\n", "runtime.mallocgcSmallNoScanSC3"),
        ("nogreenteagc,nosizespecializedmalloc", "old\n", "runtime.newobject"),
    ] {
        let built = Ran::of(project.command(&["build", "-gcflags=-S"]).env("GOEXPERIMENT", experiments)).succeeds();
        assert!(built.stderr.contains(allocator), "{}", built.stderr);
        assert_eq!(project.execute("m").succeeds().stderr, collector);
    }
}

fn frozen_fips_module_passes_its_own_check() {
    let source = "package main\n\nimport (\n\"crypto/fips140\"\n\"crypto/sha256\"\n)\n\n\
        func main() { println(fips140.Enabled(), fips140.Version(), sha256.Sum256(nil)[0]) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", source)]);
    let ran = Ran::of(project.command(&["run", "."]).env("GOFIPS140", "v1.0.0")).succeeds();
    assert_eq!(ran.stderr, "true v1.0.0 227\n");
}

//! The vectoriser, on `programs/vectors.go`: what it says, and its code on each kind of processor.

use std::path::Path;
use std::{env, fs};

use crate::harness::{Project, Ran, ingot, warm_cache};
use crate::targets::prints_its_output;

crate::tests![
    each_loop_is_explained,
    loops_run_without_avx2,
    loops_run_at_level_3,
    loops_run_on_arm64,
    the_flag_of_avx2_is_where_each_release_has_it,
];

const SOURCE: &str = include_str!("programs/vectors.go");

fn each_loop_is_explained() {
    warm_cache();
    let (project, source) =
        (Project::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/vectors.go"));
    let mut command = ingot(&env::temp_dir());
    command
        .args(["build", "-gcflags=-m", "-ldflags=-w", "-o"])
        .arg(project.path("program"))
        .arg(source)
        .env("GOARCH", "amd64");
    let Ran { stdout, stderr, .. } = Ran::of(&mut command).succeeds();
    for (number, line) in (1..).zip(SOURCE.lines()) {
        let Some((_, mark)) = line.split_once("{ // ") else { continue };
        let place = format!("vectors.go:{number}:");
        let remarks = stdout.lines().chain(stderr.lines()).filter(|remark| remark.contains(&place));
        let verdicts = remarks.filter_map(|remark| remark.split_once(": loop ")).map(|(_, verdict)| verdict);
        // The scalar twin has the same line.
        let verdicts = Vec::from_iter(verdicts.filter(|verdict| !verdict.ends_with("it makes a call")));
        let expected = if mark == "vectorised" { "vectorised: ".into() } else { format!("not vectorised: {mark}") };
        assert!(!verdicts.is_empty() && verdicts.iter().all(|it| it.starts_with(&expected)), "{place} {verdicts:?}");
    }
}

fn loops_run_without_avx2() {
    prints_its_output("vectors", &[("GOARCH", "amd64"), ("GOAMD64", "v1")], &["-exec=qemu-x86_64 -cpu Opteron_G1"]);
}

fn loops_run_at_level_3() {
    prints_its_output("vectors", &[("GOARCH", "amd64"), ("GOAMD64", "v3")], &["-exec=qemu-x86_64 -cpu Haswell"]);
}

fn loops_run_on_arm64() {
    ["vectors", "vectors_faulting"].iter().for_each(|name| prints_its_output(name, &[("GOARCH", "arm64")], &[]));
}

/// The code reads the byte at offset 68 of this variable.
fn the_flag_of_avx2_is_where_each_release_has_it() {
    let project = Project::new(&[]);
    let installed = Ran::of(&mut project.command(&["env", "GOVERSION"])).succeeds().stdout;
    for pinned in include_str!("toolchains.txt").lines() {
        let is_installed = installed.starts_with(pinned.rsplit_once('.').unwrap().0);
        let mut command = project.command(&["env", "GOROOT"]);
        let root =
            Ran::of(command.env("GOTOOLCHAIN", if is_installed { installed.trim_end() } else { pinned })).succeeds();
        let folder = Path::new(root.stdout.trim_end()).join("src/internal/cpu");
        assert!(fs::read_to_string(folder.join("cpu_x86.go")).unwrap().contains("const CacheLinePadSize = 64\n"));
        let source = fs::read_to_string(folder.join("cpu.go")).unwrap();
        let (fields, _) = source.split_once("var X86 struct {\n").unwrap().1.split_once("\tHasAVX2 ").unwrap();
        let types = Vec::from_iter(fields.lines().filter_map(|field| field.split_whitespace().nth(1)));
        assert_eq!(types, ["CacheLinePad", "bool", "bool", "bool", "bool"], "{pinned}");
    }
}

//! Dependencies, which the go command selects, downloads and verifies.

use std::fs;
use std::process::Command;

use crate::harness::{Project, Ran, warm_cache};

crate::tests![a_fresh_clone_builds_and_is_verified, a_workspace_selects_the_highest_version];

const MAIN: (&str, &str) = ("m/main.go", "package main\nimport \"a.test/a\"\nfunc main() { println(a.Version) }\n");

/// A project whose folder `proxy` serves two versions of the module `a.test/a`.
fn with_proxy(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    for version in ["v1.9.0", "v1.10.0"] {
        let (served, go_mod) = (format!("proxy/a.test/a/@v/{version}"), "module a.test/a\ngo 1.24\n");
        project.write(&format!("{served}.mod"), go_mod);
        project.write(&format!("{served}.info"), &format!(r#"{{"Version": "{version}"}}"#));
        let script = "import sys, zipfile\nwith zipfile.ZipFile(sys.argv[1], 'w') as z: z.writestr(*sys.argv[2:])";
        let mut zip = Command::new("python3");
        zip.args(["-c", script]).arg(project.path(&format!("{served}.zip"))).arg(format!("a.test/a@{version}/a.go"));
        Ran::of(zip.arg(format!("package a\nconst Version = \"{version}\"\n"))).succeeds();
    }
    project.write("proxy/a.test/a/@v/list", "v1.9.0\nv1.10.0\n");
    project
}

fn run(project: &Project, flags: &[&str]) -> Ran {
    warm_cache();
    let mut command = project.command(&["run", "-C", "m", "-modcacherw"]);
    command.env("GOPROXY", format!("file://{}", project.path("proxy").display())).env("GOSUMDB", "off");
    Ran::of(command.env("GOMODCACHE", project.path("modules")).args(flags).arg("."))
}

fn a_fresh_clone_builds_and_is_verified() {
    let project = with_proxy(&[MAIN, ("m/go.mod", "module m\ngo 1.24\n")]);
    run(&project, &[]).fails(1, &["main.go:2:8: no required module provides package a.test/a"]);
    assert!(run(&project, &["-mod=mod"]).succeeds().stderr.ends_with("\nv1.10.0\n"));
    assert_eq!(run(&project, &[]).succeeds().stderr, "v1.10.0\n");
    fs::remove_dir_all(project.path("modules")).unwrap();
    assert_eq!(run(&project, &[]).succeeds().stderr, "go: downloading a.test/a v1.10.0\nv1.10.0\n");

    let sums = fs::read_to_string(project.path("m/go.sum")).unwrap();
    project.write("m/go.sum", &sums.replace("/go.mod h1:", "/go.mod h1:A"));
    run(&project, &[]).fails(1, &["checksum mismatch"]);
    project.write("m/go.sum", "");
    run(&project, &[]).fails(1, &["missing go.sum entry"]);
}

fn a_workspace_selects_the_highest_version() {
    let project = with_proxy(&[
        MAIN,
        ("m/go.mod", "module m\ngo 1.24\nrequire a.test/a v1.9.0\n"),
        ("other/go.mod", "module other\ngo 1.24\nrequire a.test/a v1.10.0\n"),
        ("go.work", "go 1.24\nuse ./m\n"),
    ]);
    assert!(run(&project, &[]).succeeds().stderr.ends_with("\nv1.9.0\n"));
    project.write("go.work", "go 1.24\nuse ./m\nuse ./other\n");
    assert!(run(&project, &[]).succeeds().stderr.ends_with("\nv1.10.0\n"));
}

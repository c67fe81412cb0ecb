//! Commands that must not succeed, or repeat an old result, where the go command would not.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use crate::harness::{GO_MOD, Project, Ran, ingot};

crate::tests![
    building_many_packages_links_the_programs,
    example_under_a_directive_runs,
    file_that_cannot_be_embedded_is_an_error,
    names_that_mislead_are_refused,
    repeated_debug_setting_is_refused,
    result_is_not_reused_through_a_link,
    new_c_compiler_rebuilds,
    covered_program_keeps_no_folder,
];

const MAIN: (&str, &str) = ("main.go", "package main\nfunc main() {}\n");

fn building_many_packages_links_the_programs() {
    let main = "package main\nimport _ \"unsafe\"\n//go:linkname f a.Missing\nfunc f()\nfunc main() { f() }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main), ("lib/lib.go", "package lib\n")]);
    project.ingot(&["build", "./..."]).fails(1, &["a.Missing"]);
    project.write(MAIN.0, MAIN.1);
    project.ingot(&["build", "./..."]).succeeds();
    assert_eq!(project.file_names(), ["go.mod", "lib", "main.go"]);
}

fn example_under_a_directive_runs() {
    let test = "package m\nfunc Example() {\n\t//nolint:all\n\t// Output: never\n}\n";
    let ran = Project::new(&[GO_MOD, ("m_test.go", test)]).ingot(&["test"]);
    assert!(ran.stdout.contains("--- FAIL: Example"), "{ran:?}");
}

fn file_that_cannot_be_embedded_is_an_error() {
    let source = "package m\nimport \"embed\"\n//go:embed files\nvar Files embed.FS\n";
    let project = Project::new(&[GO_MOD, ("m.go", source), ("files/a", ""), ("files/it's", "")]);
    project.ingot(&["build"]).fails(1, &["m.go:3:", "invalid name it's"]);
}

fn names_that_mislead_are_refused() {
    Project::new(&[GO_MOD, MAIN, ("@x.go", "package main\n")]).ingot(&["build"]).fails(1, &["invalid input file name"]);
    let project = Project::new(&[GO_MOD, MAIN, ("Main.go", "package main\n")]);
    // Some file systems keep only one of the two.
    if project.file_names().len() == 3 {
        project.ingot(&["build"]).fails(1, &["case-insensitive file name collision"]);
    }
    let flag = ("a\\_cgo_b.go", "package main\n//go:cgo_ldflag \"-lm\"\n");
    Project::new(&[GO_MOD, MAIN, flag]).ingot(&["build"]).fails(1, &["cgo_ldflag"]);
}

fn repeated_debug_setting_is_refused() {
    let [a, b] = ["//go:debug panicnil=1\npackage main\n", "//go:debug panicnil=0\npackage main\n"];
    let project = Project::new(&[GO_MOD, MAIN, ("a.go", a), ("b.go", b)]);
    project.ingot(&["build"]).fails(1, &["b.go:1:", "repeated //go:debug for panicnil"]);
}

fn result_is_not_reused_through_a_link() {
    let test = "package m\nimport (\"os\"; \"path/filepath\"; \"testing\")\nfunc Test(t *testing.T) {\n\
        here, _ := os.Getwd()\nreal, _ := filepath.EvalSymlinks(here)\n\
        if text, _ := os.ReadFile(real + \"/data\"); string(text) != \"good\" { t.Fail() }\n}\n";
    let project = Project::new(&[("real/go.mod", GO_MOD.1), ("real/m_test.go", test)]);
    let link = project.path("link");
    symlink("real", &link).unwrap();
    let test_with = |data| {
        project.write("real/data", data);
        for name in ["real/data", "real/go.mod", "real/m_test.go", "real"] {
            File::open(project.path(name))
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(9))
                .unwrap();
        }
        Ran::of(ingot(&link).env("PWD", &link).args(["test", "."])).status
    };
    assert_eq!([test_with("good"), test_with("spoiled")], [Some(0), Some(1)]);
}

fn new_c_compiler_rebuilds() {
    let main = "package main\n// #cgo CFLAGS: -DOFFSET=10\n// enum { sum = RELEASE + OFFSET };\nimport (\n\n\t\"C\"\n)\n\
        func main() { println(C.sum) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main)]);
    for (release, sum) in [(1, "11\n"), (2, "12\n")] {
        let script = format!(
            "#!/bin/sh\ncase \"$*\" in *-###*) echo cc version {release} >&2;; *) exec cc -DRELEASE={release} \"$@\";; esac\n"
        );
        project.write("cc", &script);
        fs::set_permissions(project.path("cc"), Permissions::from_mode(0o755)).unwrap();
        let compiler = format!("'{}'", project.path("cc").display());
        let ran = Ran::of(project.command(&["run", "."]).envs([("CGO_ENABLED", "1"), ("CC", &compiler)]));
        assert_eq!(ran.succeeds().stderr, sum);
    }
}

fn covered_program_keeps_no_folder() {
    let main = "package main\nimport \"runtime\"\nfunc main() { _, file, _, _ := runtime.Caller(0); println(file) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main)]);
    let ran = Ran::of(project.command(&["run", "-trimpath", "-cover", "."]).env("GOCOVERDIR", project.path("")));
    assert_eq!(ran.succeeds().stderr, "example.com/m/main.go\n");
}

//! Loads trees of files against a stand-in for Go's own.

use std::fs;

use ingot_load::{Context, Graph, Loader, Needs, PackageId, Settings, Target, Toolchain, VersionLines};
use tempfile::TempDir;

const GOROOT: &str = r#"
-- go/VERSION
go1.26.1
-- go/src/runtime/r.go
package runtime
-- go/src/os/os.go
package os
import _ "golang.org/x/sys"
-- go/src/vendor/golang.org/x/sys/s.go
package sys
-- go/src/testing/t.go
package testing
import _ "os"
-- go/src/testing/internal/testdeps/t.go
package testdeps
-- go/src/internal/godebugs/table.go
package godebugs
	{Name: "older", Package: "a", Changed: 22, Old: "1"},
	{Name: "newer", Package: "a", Changed: 25, Old: "0"},
"#;

const GO_MOD: &str = "\n-- m/go.mod\nmodule x.test/m\ngo 1.24\n";

struct Tree(TempDir, Vec<(&'static str, &'static str)>);

/// Each file starts with a line `-- path`. Commands run in the folder `m`.
fn tree(text: &str) -> Tree {
    let root = TempDir::new().unwrap();
    let (os, arch) = Target::host();
    let tools = format!("\n-- go/pkg/tool/{os}_{arch}/asm\n\n-- go/pkg/tool/{os}_{arch}/link\n");
    for file in format!("{GOROOT}{tools}{text}").split("\n-- ").skip(1) {
        let (name, text) = file.split_once('\n').unwrap();
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), text).unwrap();
    }
    Tree(root, vec![("GOOS", "linux"), ("GOARCH", "amd64")])
}

fn module(text: &str) -> Tree {
    tree(&format!("{GO_MOD}{text}"))
}

impl Tree {
    fn with<T>(&self, work: impl FnOnce(&mut Loader) -> T) -> Result<(Graph, T), String> {
        let root = self.0.path();
        let paths = [("GOROOT", root.join("go")), ("GOPATH", root.to_owned())]
            .map(|(key, path)| (key, path.display().to_string()));
        let env = paths.into_iter().chain(self.1.iter().map(|&(key, value)| (key, value.to_owned()))).collect();
        let show = |error: &ingot_load::Error| error.to_string().replace(&format!("{}/", root.display()), "");
        let settings = Settings { tags: vec!["extra".to_owned()], ..Settings::default() };
        let context = Context::new(env, root.join("m"), settings).map_err(|error| show(&error))?;
        let mut loader = Loader::new(&context);
        let result = work(&mut loader);
        Ok((loader.finish().map_err(|errors| errors.iter().map(show).collect::<Vec<_>>().join("\n"))?, result))
    }

    fn load(&self, pattern: &str) -> (Graph, Vec<PackageId>) {
        self.with(|loader| loader.load(&[pattern.to_owned()])).unwrap()
    }

    /// The folders of what the pattern names and imports.
    fn folders(&self, pattern: &str) -> Vec<String> {
        let (graph, roots) = self.load(pattern);
        graph
            .closure(roots)
            .iter()
            .map(|&id| graph[id].dir.strip_prefix(self.0.path()).unwrap().display().to_string())
            .collect()
    }

    #[track_caller]
    fn fails(&self, pattern: &str, parts: &[&str]) {
        let error = self.with(|loader| loader.load(&[pattern.to_owned()])).unwrap_err();
        assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn constraints_and_suffixes_choose_files() {
    let mut text = String::new();
    let files = [
        ("a_linux_amd64.go", "", true),
        ("b_windows.go", "", false),
        ("c_darwin_amd64.go", "", false),
        ("d.go", "/* x */\n//go:build unix && extra && amd64.v1 && go1.26 && goexperiment.regabiargs\n", true),
        ("e.go", "\u{feff}//go:build cgo || amd64.v2 || go1.27\r\n", false),
        ("f.go", "// +build windows\n\n", false),
        ("g.go", "// +build windows\n", true),
        ("h.go", "/*\n//go:build ignore\n*/\n", true),
        ("_i.go", "", false),
        ("windows.go", "", true),
    ];
    files.iter().for_each(|(name, header, _)| text += &format!("\n-- m/{name}\n{header}package m\n"));
    let (graph, roots) = module(&text).load(".");
    let chosen: Vec<_> = graph[roots[0]].files.go.iter().map(|file| file.source.base_name()).collect();
    assert_eq!(chosen, files.iter().filter(|file| file.2).map(|file| file.0).collect::<Vec<_>>());
}

#[test]
fn wildcards_pass_over_what_is_not_the_modules() {
    let folders =
        ["a", "a/b", "testdata", "_x", "nested", "a/junk", "top"].map(|dir| format!("\n-- m/{dir}/f.go\npackage f\n"));
    let tree = module(
        &("ignore junk\nignore ./top\nignore ./b\n".to_owned()
            + &folders.concat()
            + "\n-- m/nested/go.mod\nmodule n\n\n-- m/none/f_plan9.go\npackage f\n"),
    );
    assert_eq!(tree.folders("./..."), ["m/a", "m/a/b"]);
    assert_eq!(tree.folders("x.test/m/a/b..."), ["m/a/b"]);
    tree.fails("./none", &["build constraints exclude all Go files"]);
}

#[test]
fn standard_library_has_its_own_vendor() {
    let tree =
        module("\n-- m/m.go\npackage m\nimport _ \"os\"\n\n-- m/b/b.go\npackage b\nimport _ \"golang.org/x/sys\"");
    assert_eq!(tree.folders("."), ["go/src/vendor/golang.org/x/sys", "go/src/os", "m"]);
    tree.fails("./b", &["m/b/b.go:2:10: no required module provides package golang.org/x/sys", "go get"]);
}

#[test]
fn faults_come_with_the_chain_of_imports() {
    let importing = |path: &str| {
        module(&format!(
            "\n-- m/m.go\npackage m\nimport _ \"x.test/m/a\"\n\n-- m/a/a.go\npackage a\nimport _ \"{path}\"\n\
             \n-- m/b/internal/i.go\npackage i\n\n-- m/cmd/c.go\npackage main\n"
        ))
    };
    for (path, cause) in [
        ("x.test/m", "import cycle not allowed"),
        ("nowhere", "is not in std"),
        ("x.test/m/b/internal", "use of internal package"),
        ("internal/godebugs", "use of internal package"),
        ("x.test/m/cmd", "is a program"),
        ("./b", "relative import paths are not supported"),
    ] {
        let chain = format!("package x.test/m\n\timports x.test/m/a\n\timports {path}");
        importing(path).fails(".", &["m/a/a.go:2:10: ", cause, &chain]);
    }
}

#[test]
fn broken_files_are_located() {
    tree("\n-- m/go.mod\nmodule m\nrequire (\n\ta.test/a latest\n)\n").fails(".", &["m/go.mod:3: ", "v1.2.3"]);
    tree("\n-- m/go.mod\nmodule m\nrequire (\n").fails(".", &["m/go.mod:2: unterminated"]);
    module("\n-- m/a.go\npackage a\n\n-- m/b.go\npackage b\n").fails(".", &["m/b.go:1:9: found packages a and b"]);
    module("\n-- m/a.go\n//go:build a b\npackage a\n").fails(".", &["m/a.go:1: invalid //go:build"]);
}

const USES_A: &str = "\n-- m/m.go\npackage m\nimport _ \"a.test/a\"\n";

#[test]
fn vendor_must_agree_with_go_mod() {
    let vendored = |listed: &str| {
        module(&format!(
            "require a.test/a v1.0.0\n{USES_A}\n-- m/vendor/a.test/a/a.go\npackage a\n\n-- m/vendor/modules.txt\n{listed}"
        ))
    };
    let (graph, roots) = vendored("# a.test/a v1.0.0\r\n## explicit; go 1.19\r\na.test/a").load(".");
    assert_eq!(graph.closure(roots).iter().map(|&id| graph[id].language.0).collect::<Vec<_>>(), [19, 24]);
    vendored("# a.test/a v1.1.0\n## explicit\na.test/a\n")
        .fails(".", &["m/go.mod:3: inconsistent vendoring", "go mod vendor"]);
    vendored("# a.test/a v1.0.0\n## explicit; go 1.99\na.test/a\n").fails(".", &["requires go >= 1.99"]);
    vendored("# a.test/a v1.0.0\n## explicit\n").fails(".", &["missing from vendor/modules.txt"]);
}

#[test]
fn go_mod_must_make_sense() {
    let with = |go_mod: &str| module(&format!("replace a.test/a => ../a\n{go_mod}{USES_A}\n-- a/a.go\npackage a\n"));
    with("").fails(".", &["m/m.go:2:10: ", "replaced but not required", "go get a.test/a"]);
    with("replace a.test/a => ../b\n").fails(".", &["m/go.mod:4: conflicting replacements"]);
    with("require a.test/a v2.0.0\n").fails(".", &["m/go.mod:4: ", "should be v0 or v1, not v2"]);
    tree("\n-- m/go.mod\nmodule os\n\n-- m/m.go\npackage m\n").fails(".", &["ambiguous import"]);
}

#[test]
fn an_import_comment_counts_only_in_gopath_mode() {
    let source = "package p // import \"elsewhere/p\"\n";
    let mut tree = module(&format!("\n-- m/p.go\n{source}\n-- src/p/p.go\n{source}"));
    assert_eq!(tree.folders("."), ["m"]);
    tree.1.push(("GO111MODULE", "off"));
    tree.fails("p", &["src/p/p.go:1", "elsewhere/p"]);
}

#[test]
fn named_files_keep_their_order() {
    let tree = module(&["z", "a", "_b"].map(|name| format!("\n-- m/{name}.go\npackage m\n")).concat());
    let (graph, roots) = tree.with(|loader| loader.load(&["z.go", "_b.go", "a.go"].map(str::to_owned))).unwrap();
    assert_eq!(
        graph[roots[0]].files.go.iter().map(|file| file.source.base_name()).collect::<Vec<_>>(),
        ["z.go", "a.go"]
    );
}

#[test]
fn the_toolchain_that_is_asked_for_is_used_or_refused() {
    let (os, arch) = Target::host();
    let cached = format!("pkg/mod/golang.org/toolchain@v0.0.1-go1.27.1.{os}-{arch}");
    let tools = ["asm", "link", "cgo"].map(|tool| format!("\n-- {cached}/pkg/tool/{os}_{arch}/{tool}\n")).concat();
    let sources = ["go.mod", "runtime/r.go"].map(|file| format!("\n-- {cached}/src/{file}\n")).concat();
    let tree = tree(&format!("{tools}{sources}\n-- {cached}/VERSION\ngo1.27.1\n"));
    let find = |needs: Needs, mode: &str| {
        let root = tree.0.path().display();
        let env = [("GOPATH", root.to_string()), ("GOROOT", format!("{root}/go")), ("GOTOOLCHAIN", mode.to_owned())];
        Toolchain::find(&env.into_iter().collect(), &needs).map_or_else(|error| error.message, |found| found.version)
    };
    let go = |version| Needs { lines: Some(VersionLines { go: Some(version), toolchain: None }), ..Needs::default() };
    // The tree has no go command, so none of these starts a process.
    assert_eq!(find(go("1.26"), "auto"), "go1.26.1");
    assert_eq!(find(go("1.27.1"), "auto"), "go1.27.1");
    assert_eq!(find(go("1.26"), "go1.27.1"), "go1.27.1");
    assert_eq!(find(Needs::default(), "go1.27.1"), "go1.26.1");
    for (needs, mode, fault) in [
        (go("1.27.1"), "local", "found go1.26.1, but go.mod requires go >= 1.27.1"),
        (go("1.27.1"), "path", "cannot find go1.27.1 in PATH"),
        (go("1.27.2"), "auto", "could not provide go1.27.2"),
        (go("1.24"), "go1.25.9", "GOTOOLCHAIN asks for go1.25.9, but ingot knows only Go 1.26 or 1.27"),
        (Needs { cgo: true, ..go("1.26") }, "auto", "found go1.26.1, but it lacks cgo"),
    ] {
        assert!(find(needs, mode).contains(fault), "{}", find(needs, mode));
    }
}

#[test]
fn a_frozen_fips_module_replaces_the_live_one() {
    let frozen = "pkg/mod/golang.org/fips140@v1.0.0-a/fips140/v1.0.0-a";
    let mut tree = module(&format!(
        "\n-- go/lib/fips140/certified.txt\nv1.0.0-a\n\n-- go/lib/fips140/v1.0.0-a.zip\n\
         \n-- go/src/crypto/aes/a.go\n//go:build fips140v1.0\npackage aes\nimport _ \"crypto/internal/fips140/aes\"\n\
         \n-- go/src/crypto/internal/fips140/aes/a.go\npackage aes\n\n-- {frozen}/aes/a.go\npackage aes\n\
         \n-- m/m.go\npackage main\nimport _ \"crypto/aes\"\n"
    ));
    tree.1.push(("GOFIPS140", "certified"));
    assert_eq!(tree.folders("."), [&format!("{frozen}/aes"), "go/src/crypto/aes", "m"]);
    let (graph, roots) = tree.load(".");
    assert_eq!(graph[roots[0]].default_godebug, "fips140=on,newer=0");
    tree.1.push(("GOFIPS140", "v9"));
    tree.fails(".", &["unknown GOFIPS140=v9"]);
}

#[test]
fn a_retired_godebug_setting_may_not_ask_for_its_old_behaviour() {
    let with = |setting| module(&format!("godebug {setting}\n\n-- m/m.go\npackage main\n\n-- go/VERSION\ngo1.27.0\n"));
    let (graph, roots) = with("asynctimerchan=0").load(".");
    assert_eq!(graph[roots[0]].default_godebug, "asynctimerchan=0,newer=0");
    with("asynctimerchan=2").fails(".", &["m/go.mod:3: ", "Go has removed"]);
}

#[test]
fn workspace_joins_modules() {
    let mut tree = module(&format!(
        "{USES_A}\n-- go.work\ngo 1.24\nuse (\n./m\n./a\n)\n\n-- a/go.mod\nmodule a.test/a\n\n-- a/a.go\npackage a\n"
    ));
    assert_eq!(tree.folders("."), ["a", "m"]);
    tree.1.push(("GOWORK", "off"));
    tree.fails(".", &["no required module provides"]);
}

#[test]
fn gopath_mode_takes_the_nearest_vendor() {
    let copies = ["src/d", "src/p/vendor/d", "src/p/q/vendor/d"].map(|dir| format!("\n-- {dir}/d.go\npackage d\n"));
    let users = ["src/o", "src/p/r", "src/p/q"].map(|dir| format!("\n-- {dir}/u.go\npackage u\nimport _ \"d\"\n"));
    let mut tree = module(&(copies.concat() + &users.concat()));
    tree.1.push(("GO111MODULE", "off"));
    assert_eq!(
        ["o", "p/r", "p/q"].map(|path| tree.folders(path).remove(0)),
        ["src/d", "src/p/vendor/d", "src/p/q/vendor/d"]
    );
}

#[test]
fn gopath_mode_knows_major_versions() {
    let mut tree = tree(
        "\n-- src/u/go.mod\nmodule u\n\n-- src/u/u.go\npackage u\nimport _ \"d/v2/p\"\n\
         \n-- src/d/go.mod\nmodule d/v2\n\n-- src/d/p/p.go\npackage p\n",
    );
    tree.1.push(("GO111MODULE", "off"));
    assert_eq!(tree.folders("u"), ["src/d/p", "src/u"]);
}

#[test]
fn embed_patterns() {
    let files = ["d/a.txt", "d/.hidden", "d/e/b.md", "d/n/go.mod"].map(|name| format!("\n-- m/{name}\n")).concat();
    let embedding = |pattern: &str| {
        module(&format!(
            "{files}\n-- m/m.go\npackage m\nimport \"embed\"\n//go:embed {pattern}\nvar f embed.FS\n\n-- go/src/embed/e.go\npackage embed\n"
        ))
    };
    for (pattern, expected) in
        [("d", "d/a.txt d/e/b.md"), ("all:d", "d/.hidden d/a.txt d/e/b.md"), ("?/[a-c]*.t*t", "d/a.txt")]
    {
        let (graph, roots) = embedding(pattern).load(".");
        assert_eq!(graph[roots[0]].embeds[pattern].join(" "), expected);
    }
    for (pattern, cause) in [("../x", "invalid pattern"), ("*.c", "no matching files"), ("d/n", "different module")] {
        embedding(pattern).fails(".", &["m/m.go:3:1: ", cause]);
    }
}

#[test]
fn godebug_follows_the_go_line_and_overrides() {
    let of = |go_mod: &str, header: &str| {
        let (graph, roots) = module(&format!("{go_mod}\n-- m/m.go\n{header}package main\n")).load(".");
        graph[roots[0]].default_godebug.clone()
    };
    assert_eq!(of("", ""), "newer=0");
    assert_eq!(of("godebug default=go1.21\n", "//go:debug newer=1\n"), "newer=1,older=1");
}

#[test]
fn importers_of_the_tested_package_get_its_test_variant() {
    let tree = module(
        "\n-- m/m.go\npackage m\n\n-- m/in_test.go\npackage m\n\n-- m/out_test.go\npackage m_test\nimport _ \"x.test/m/h\"\n\
         \n-- m/h/h.go\npackage h\nimport _ \"x.test/m\"\n",
    );
    let load_test = |loader: &mut Loader| {
        let roots = loader.load(&[]);
        loader.load_test(roots[0])
    };
    let (graph, main) = tree.with(load_test).unwrap();
    let copies = graph.closure(main).into_iter().filter(|&id| graph[id].path.as_str() == "x.test/m");
    assert_eq!(copies.map(|id| graph[id].files.go.len()).collect::<Vec<_>>(), [2]);

    fs::write(tree.0.path().join("m/in_test.go"), "package m\nimport _ \"x.test/m/h\"\n").unwrap();
    assert!(tree.with(load_test).unwrap_err().starts_with("m/in_test.go:2:10: import cycle not allowed in test"));
}

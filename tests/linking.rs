//! ingot's linker: the kinds of program, its checks, and when Go's is used instead.

use std::fs;
use std::process::Command;

use crate::harness::{GO_MOD, Project, Ran, warm_cache};

crate::tests![
    each_kind_of_program_links_without_another_linker,
    other_c_goes_through_the_system_linker,
    an_object_and_a_shared_library_serve_without_cgo,
    what_a_library_lacks_fails_only_where_it_is_used,
    a_method_that_only_reflection_finds_is_kept,
    the_flags_of_release_scripts_are_obeyed,
    the_other_linker_is_shown_when_it_is_used,
    what_cannot_be_reached_is_dropped,
    the_collector_finds_the_pointers_of_large_variables,
    the_fips_module_passes_its_own_check,
    each_mistake_is_named,
    the_order_of_earlier_links_does_not_show,
    a_variable_of_a_dependency_comes_and_goes,
    the_build_id_follows_deferred_code,
    a_failed_link_and_a_running_program_keep_the_old_file,
];

fn go_tool(project: &Project, arguments: &[&str]) -> Ran {
    Ran::of(Command::new("go").current_dir(project.path("")).args(arguments))
}

fn ran_go_linker(log: &str) -> bool {
    log.contains("/link\" ")
}

fn each_kind_of_program_links_without_another_linker() {
    let main = "package main\nimport (\"os/user\"; \"runtime\")\nvar version string\n\
        func main() { _, _, line, _ := runtime.Caller(0); u, _ := user.LookupId(\"0\"); println(version, line, u.Uid) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main)]);
    for (mode, cgo) in [("exe", "0"), ("pie", "0"), ("exe", "1"), ("pie", "1")] {
        let mut build = project.command(&["build", "-x", "-buildmode", mode, "-ldflags=-X main.version=v7"]);
        let log = Ran::of(build.env("CGO_ENABLED", cgo)).succeeds().stderr;
        assert!(!ran_go_linker(&log) && !log.contains("/go.o"), "{log}");
        assert_eq!(project.execute("m").succeeds().stderr, "v7 4 0\n");
        assert!(go_tool(&project, &["version", "-m", "m"]).succeeds().stdout.contains("\tpath\texample.com/m\n"));
        let listing = go_tool(&project, &["tool", "objdump", "-s", "^main.main$", "m"]).succeeds().stdout;
        assert!(listing.contains("main.go:4"), "{listing}");
    }
}

fn other_c_goes_through_the_system_linker() {
    let c = "#include \"_cgo_export.h\"\nstatic __thread int local = 2;\nstatic int early;\n\
        __attribute__((constructor)) static void start(void) { early = 3; }\n\
        int sum(void) { return Callback() * 100 + local * 10 + early; }\n";
    let main = "package main\n// int sum(void);\nimport \"C\"\n\n//export Callback\nfunc Callback() C.int { return 1 }\n\
        func main() { println(C.sum()) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main), ("sum.c", c)]);
    for flag in [
        "-buildmode=exe",
        "-buildmode=pie",
        "-ldflags=-s -extldflags=-static",
        "-ldflags=-extldflags=-Wl,--gc-sections",
    ] {
        let log = project.with_cgo(&["build", "-x", flag]).succeeds().stderr;
        assert!(!ran_go_linker(&log) && log.contains("/go.o"), "{log}");
        assert_eq!(project.execute("m").succeeds().stderr, "123\n");
        assert!(go_tool(&project, &["version", "-m", "m"]).succeeds().stdout.contains("\tpath\texample.com/m\n"));
    }
    let [first, second] = ["first", "second"].map(|name| {
        project.with_cgo(&["build", "-o", name]).succeeds();
        fs::read(project.path(name)).unwrap()
    });
    assert!(first == second);
    let exported =
        Ran::of(Command::new("nm").args(["-D", "--defined-only"]).arg(project.path("first"))).succeeds().stdout;
    assert!(exported.contains(" Callback\n") && !exported.contains(" sum\n"), "{exported}");
    project.with_cgo(&["build", "-ldflags=-linkmode=internal"]).fails(1, &["main(_x", "need the system's linker"]);
}

fn an_object_and_a_shared_library_serve_without_cgo() {
    let main = "package main\nimport \"unsafe\"\n//go:cgo_import_dynamic pid getpid \"libc.so.6\"\n\
        var table struct{ answer *int32; pid unsafe.Pointer }\nfunc main() { println(*table.answer, table.pid != nil) }\n";
    let table = "DATA ·table+0(SB)/8, $answer(SB)\nDATA ·table+8(SB)/8, $pid(SB)\nGLOBL ·table(SB), 16, $16\n";
    let project = Project::new(&[GO_MOD, ("main.go", main), ("table.s", table), ("_c/a.c", "int answer = 42;\n")]);
    Ran::of(Command::new("cc").current_dir(project.path("")).args(["-c", "-o", "a.syso", "_c/a.c"])).succeeds();
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "42 true\n");
    fs::write(project.path("a.syso"), "\x7fELF, but no more").unwrap();
    project.ingot(&["build"]).fails(1, &["main(a.syso): "]);
}

fn what_a_library_lacks_fails_only_where_it_is_used() {
    let main = "package main\nimport \"os\"\n//go:cgo_import_dynamic newer no_such_function \"libc.so.6\"\nfunc call()\n\
        var optional **int32\nfunc main() { if len(os.Args) > 1 { call() }; println(*optional == nil) }\n";
    let assembly =
        "TEXT ·call(SB), 4, $0\nJMP newer(SB)\nDATA ·optional(SB)/8, $address(SB)\nGLOBL ·optional(SB), 16, $8\n";
    let c = "extern int absent __attribute__((weak));\nint *address = &absent;\n";
    let project = Project::new(&[GO_MOD, ("main.go", main), ("a.s", assembly), ("_c/a.c", c)]);
    Ran::of(Command::new("cc").current_dir(project.path("")).args(["-c", "-o", "a.syso", "_c/a.c"])).succeeds();
    for mode in ["exe", "pie"] {
        assert_eq!(project.ingot(&["run", "-buildmode", mode, "."]).succeeds().stderr, "true\n");
    }
    project.ingot(&["build", "-ldflags=-bindnow"]).succeeds();
    project.execute("m").fails(127, &["no_such_function"]);

    let read = "package main\nimport _ \"unsafe\"\n//go:cgo_import_dynamic c_opterr opterr \"libc.so.6\"\n\
        //go:linkname opterr c_opterr\nvar opterr int32\nfunc main() { println(opterr) }\n";
    Project::new(&[GO_MOD, ("main.go", read)])
        .ingot(&["build"])
        .fails(1, &["main.main: opterr is in a shared library"]);
}

fn a_method_that_only_reflection_finds_is_kept() {
    let main = |lookup| {
        format!(
            "package main\nimport \"reflect\"\ntype T struct{{}}\nfunc (T) Found() {{ println(1) }}\n\
            var method = (*reflect.Value).Method\nfunc main() {{ v := reflect.ValueOf(T{{}}); {lookup}.Call(nil) }}\n"
        )
    };
    let by_name = "reflect.ValueOf(v).MethodByName(\"Method\").Call([]reflect.Value{reflect.ValueOf(0)})[0].Interface().(reflect.Value)";
    for lookup in ["method(&v, 0)", by_name] {
        assert_eq!(Project::new(&[GO_MOD, ("main.go", &main(lookup))]).ingot(&["run", "."]).succeeds().stderr, "1\n");
    }
}

fn the_flags_of_release_scripts_are_obeyed() {
    let main =
        "package main\nimport \"example.com/m/v.1\"\nvar name = \"old\"\nfunc main() { println(name, v.Version) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main), ("v.1/v.go", "package v\nvar Version string\n")]);
    let built = |flags: &str| {
        project.ingot(&["build", "-ldflags", flags]).succeeds();
        let bytes = fs::read(project.path("m")).unwrap();
        move |part: &[u8]| bytes.windows(part.len()).any(|window| window == part)
    };
    let has =
        built("-X 'main.name=a b' -X=example.com/m/v.1.Version=1=2 -X main.absent=x -buildid=mine -B 0xfeedc0de00");
    assert_eq!(project.execute("m").succeeds().stderr, "a b 1=2\n");
    assert_eq!(go_tool(&project, &["tool", "buildid", "m"]).succeeds().stdout, "mine\n");
    assert!(has(b"GNU\0\xfe\xed\xc0\xde\0"));
    for (flags, expected) in [("-s", [false, false]), ("-w", [true, false]), ("-s -w=0", [false, true])] {
        assert_eq!([&b".symtab\0"[..], b".debug_info\0"].map(built(flags)), expected, "{flags}");
    }
    assert!(built("-compressdwarf=false")(b"Go cmd/compile go1."));
    assert!(!built("-buildid=")(b".note.g"));
}

fn the_other_linker_is_shown_when_it_is_used() {
    let project = Project::new(&[GO_MOD, ("main.go", "package main\nfunc main() { println(1) }\n")]);
    assert!(ran_go_linker(&project.ingot(&["build", "-x", "-ldflags=-funcalign=64"]).succeeds().stderr));
    assert_eq!(project.execute("m").succeeds().stderr, "1\n");
    let with = |linker| Ran::of(project.command(&["build", "-x"]).env("INGOT_LINKER", linker));
    assert!(ran_go_linker(&with("go").succeeds().stderr));
    with("gold").fails(1, &["invalid INGOT_LINKER=gold"]);
}

fn what_cannot_be_reached_is_dropped() {
    let library = "package lib\ntype T struct{ n int }\n//go:noinline\nfunc (t *T) Called() int { return t.n }\n\
        //go:noinline\nfunc (t *T) Spare() int { return -t.n }\n//go:noinline\nfunc Unused() {}\n\
        type U struct{ n int }\n//go:noinline\nfunc (u *U) Called() int { return u.n }\n";
    let main = "package main\nimport (\"fmt\"; \"example.com/m/lib\")\nvar I interface{ Called() int } = new(lib.T)\nvar P = new(lib.U)\n\
        func main() { println(fmt.Sprint(I.Called(), P != nil)) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main), ("lib/lib.go", library)]);
    project.ingot(&["build"]).succeeds();
    assert_eq!(project.execute("m").succeeds().stderr, "0 true\n");
    let names = go_tool(&project, &["tool", "nm", "m"]).succeeds().stdout;
    let kept =
        ["(*T).Called", "(*T).Spare", "Unused", "(*U).Called"].map(|name| names.contains(&format!("lib.{name}\n")));
    assert_eq!(kept, [true, false, false, false]);
}

fn the_collector_finds_the_pointers_of_large_variables() {
    let main = "package main\nimport (\"runtime\"; \"unsafe\"; \"weak\")\ntype cell struct{ n uintptr; p *[4]int; m uintptr }\n\
        var big struct{ gap [100]int; cells [30000]cell; last *[4]int }\n\
        func main() {\n\
            all := []**[4]int{&big.cells[0].p, &big.cells[17777].p, &big.cells[29999].p, &big.last}\n\
            var seen []weak.Pointer[[4]int]\n\
            for _, p := range all { *p = new([4]int); seen = append(seen, weak.Make(*p)) }\n\
            hidden := new([4]int); seen = append(seen, weak.Make(hidden)); big.cells[9].m = uintptr(unsafe.Pointer(hidden))\n\
            runtime.GC()\n\
            for _, w := range seen { print(w.Value() != nil, \" \") }\n\
            runtime.KeepAlive(&big)\n\
        }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main)]);
    assert_eq!(project.ingot(&["run", "."]).succeeds().stderr, "true true true true false ");
}

fn the_fips_module_passes_its_own_check() {
    let main = "package main\nimport (\"crypto/fips140\"; \"crypto/sha256\")\n\
        func main() { println(fips140.Enabled(), sha256.Sum256(nil)[0]) }\n";
    let project = Project::new(&[GO_MOD, ("main.go", main)]);
    for flags in [&[][..], &["-buildmode=pie"], &["-buildmode=pie", "-ldflags=-s -linkmode=external"]] {
        project.with_cgo(&[&["build"], flags].concat()).succeeds();
        let ran = Ran::of(Command::new(project.path("m")).env("GODEBUG", "fips140=on"));
        assert_eq!(ran.succeeds().stderr, "true 227\n");
    }
}

fn each_mistake_is_named() {
    let fails = |body: &str, assembly: &str, flags: &str, messages: &[&str]| {
        let main = format!("package main\nimport _ \"unsafe\"\n{body}\n");
        let project = Project::new(&[GO_MOD, ("main.go", &main), ("a.s", assembly), ("b.s", assembly)]);
        project.ingot(&["build", "-ldflags", flags]).fails(1, messages);
        assert!(!project.path("m").exists());
        project
    };
    fails("func f()\nfunc main() { f() }", "", "", &["main.main: relocation target main.f not defined"]);
    fails("func main() {}", "TEXT twice(SB), 4, $0\nRET\n", "", &["twice is defined twice"]);
    fails("var n = 1\nfunc main() { println(n) }", "", "-X main.n=2", &["main.n: cannot set with -X", "(int)"]);
    let deep = "var I int\n//go:nosplit\n//go:noinline\nfunc g() byte { var a [500]byte; a[I] = 1; return a[2*I] }\n\
        //go:nosplit\n//go:noinline\nfunc f() byte { var a [500]byte; a[I] = g(); return a[2*I] }\nfunc main() { f() }";
    fails(deep, "", "", &["main.f: nosplit stack over", "\tmain.g takes 5"]);
    let endless =
        "//go:nosplit\nfunc f(n int) int { if n == 0 { return 1 }; return f(n-1) ^ f(n-2) }\nfunc main() { f(0) }";
    fails(endless, "", "", &["main.f again, without end"]);

    let pull = |name| format!("//go:linkname f {name}\nfunc f()\nvar F = f\nfunc main() {{ println(F != nil) }}");
    // The first has no mark. The second has one, but is meant for the runtime alone.
    for name in ["runtime.gcMarkDone", "runtime.mapaccess1"] {
        let project = fails(&pull(name), "", "", &[&format!("main: invalid reference to {name}")]);
        assert_eq!(project.ingot(&["run", "-ldflags=-checklinkname=0", "."]).succeeds().stderr, "true\n");
    }
}

fn the_order_of_earlier_links_does_not_show() {
    let library = "package lib\n//go:noinline\nfunc A(n int) float64 { return pick(n) * 1.5 }\n\
        //go:noinline\nfunc B(n int) float64 { return pick(n) * 2.5 }\n//go:noinline\nfunc C(n int) float64 { return 3.5 * float64(n) }\n\
        func pick(n int) float64 { switch n { case 0: println(); case 1: print(1); case 2: print(\"\"); case 3: print(true)\n\
        case 4: print(2.5); case 5: return 7; case 6: print(&n); case 7: return 9; case 8: println(n) }; return 1 }\n";
    let calling =
        |calls: &str| format!("package main\nimport \"example.com/m/lib\"\nfunc main() {{ println({calls}) }}\n");
    let program = |earlier: &[&str], jobs: &str| {
        let project = Project::new(&[
            GO_MOD,
            ("lib/lib.go", library),
            ("b/main.go", &calling("lib.B(1)")),
            ("c/main.go", &calling("lib.C(1)")),
            ("all/main.go", &calling("lib.A(1), lib.B(1)")),
        ]);
        // Nothing that the other project has left in the cache serves this one.
        let fresh = format!("-gcflags=example.com/...='-trimpath={}=>x'", project.path("").display());
        for name in earlier.iter().chain(&["./all"]) {
            let mut build = project.command(&["build", "-trimpath", "-ldflags=-buildid=", "-o=out", "-p", jobs, name]);
            Ran::of(build.arg(&fresh)).succeeds();
        }
        fs::read(project.path("out")).unwrap()
    };
    warm_cache();
    assert!(program(&[], "1") == program(&["./c", "./b"], "4"));
}

fn with_dependency(library: &str, body: &str) -> Project {
    let project = Project::new(&[
        ("go.mod", "module example.com/m\n\ngo 1.26\n\nrequire dep v0.0.0\n\nreplace dep => ./dep\n"),
        ("dep/go.mod", "module dep\n\ngo 1.26\n"),
        ("dep/dep.go", &format!("package dep\n{library}\n")),
    ]);
    use_dependency(&project, body);
    project
}

fn use_dependency(project: &Project, body: &str) {
    project.write("main.go", &format!("package main\nimport \"dep\"\nfunc main() {{ {body} }}\n"));
}

/// No function of the lower strata changes, but the types that they describe do.
fn a_variable_of_a_dependency_comes_and_goes() {
    let library = "const C = 1\ntype T struct{ A, B int }\nvar V = T{1, 2}";
    let built = |project: &Project| {
        project.ingot(&["build", "-trimpath"]).succeeds();
        fs::read(project.path("m")).unwrap()
    };
    let edited = with_dependency(library, "println(dep.C)");
    built(&edited);
    for body in ["println(dep.V.B)", "println(dep.C + 1)"] {
        use_dependency(&edited, body);
        assert!(built(&edited) == built(&with_dependency(library, body)), "{body}");
    }
}

fn the_build_id_follows_deferred_code() {
    let [first, second] = [1, 2].map(|step| {
        let library = format!("//go:noinline\nfunc F(x int) int {{ return x + {step} }}");
        let project = with_dependency(&library, "println(dep.F(0))");
        project.ingot(&["build", "-trimpath"]).succeeds();
        go_tool(&project, &["tool", "buildid", "m"]).succeeds().stdout
    });
    assert_ne!(first, second);
}

fn a_failed_link_and_a_running_program_keep_the_old_file() {
    let printing = |text: &str| format!("package main\nfunc main() {{ println(\"{text}\") }}\n");
    let project = Project::new(&[GO_MOD, ("main.go", &printing("old"))]);
    project.ingot(&["build"]).succeeds();
    // A second name sees whatever is done to the file itself, as a process that runs it does.
    fs::hard_link(project.path("m"), project.path("running")).unwrap();
    project.write("main.go", &printing("new"));

    let mut limited = crate::harness::with_test_settings("sh".as_ref(), &project.path(""));
    let script = "trap '' XFSZ; ulimit -f 512; exec \"$0\" build";
    Ran::of(limited.args(["-c", script, env!("CARGO_BIN_EXE_ingot")])).fails(1, &["cannot write the program"]);
    assert_eq!(project.execute("m").succeeds().stderr, "old\n");
    project.ingot(&["build"]).succeeds();
    assert_eq!(["m", "running"].map(|name| project.execute(name).succeeds().stderr), ["new\n", "old\n"]);
}

use ingot_base::Name;
use ingot_release::{GO_1_26, Release};
use ingot_syntax::ast::{Decl, ExprId, ExprKind, File};
use ingot_syntax::literal::{quote, rune_value, string_value};
use ingot_syntax::{BinaryOp, Constraint, GoVersion, MAX_CHAIN, MAX_NESTING, Pragmas, parse, parse_header};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn try_parse(source: &[u8]) -> Result<File, Vec<String>> {
    parse(Name::from("f.go"), source, Release::NEWEST)
        .map_err(|errors| errors.iter().map(ToString::to_string).collect())
}

fn file(decls: &str) -> File {
    try_parse(format!("package p\n{decls}").as_bytes()).unwrap()
}

/// The errors of declarations that start on line 2.
fn errors(decls: &str) -> Vec<String> {
    let mistakes = |file: File| file.mistakes.iter().map(ToString::to_string).collect();
    try_parse(format!("package p\n{decls}").as_bytes()).map_or_else(|errors| errors, mistakes)
}

fn value_of(file: &File, decl: usize) -> ExprId {
    let Decl::Var(var) = &file[file.decls[decl]] else { panic!("not a variable") };
    file[var.values][0]
}

#[test]
fn expressions_print_as_written() {
    for text in [
        "-a.b[c](d, e...) + (f << 2)",
        "x[1:][:2][a:b:c].(*T)",
        "G[int, []string]{}",
        "(<-chan <-chan int)(c)",
        "(chan<- func(a int, b ...T) (x int, y error))(nil)",
        "new(struct{a int; b [2]T; p.E; *F[G]; H[I, J]})",
        "new(interface{M(int) bool; ~int | p.T; map[K]V})",
    ] {
        let file = file(&format!("var _ = {text}"));
        assert_eq!(file.show(value_of(&file, 0)).to_string(), text);
    }
}

#[test]
fn operators_bind_by_precedence_and_to_the_left() {
    let file = file("var _ = a - b*c - d == e");
    let split = |expr: ExprId| match file[expr].kind {
        ExprKind::Binary { op, left, right } => (left, op, file.show(right).to_string()),
        other => panic!("{other:?}"),
    };
    let (difference, op, right) = split(value_of(&file, 0));
    assert_eq!((op, &*right), (BinaryOp::Eq, "e"));
    let (inner, _, right) = split(difference);
    assert_eq!((right, split(inner).2), ("d".to_owned(), "b * c".to_owned()));
}

#[test]
fn brackets_after_a_type_name() {
    for (text, constraints) in [
        ("[N]int", ""),
        ("[P * Q]int", ""),
        ("[P(Q)]int", ""),
        ("[P *Q,]int", "*Q"),
        ("[P *[]Q]int", "*[]Q"),
        ("[P *Q | ~R]int", "*Q | ~R"),
        ("[P []Q]int", "[]Q"),
        ("[P, Q any, R p.C[P]] = int", "any any p.C[P]"),
    ] {
        let file = file(&format!("type T{text}"));
        let Decl::Type(decl) = &file[file.decls[0]] else { panic!("not a type") };
        let shown: Vec<_> = file[decl.type_params].iter().map(|param| file.show(param.ty).to_string()).collect();
        assert_eq!(shown.join(" "), constraints, "{text}");
    }
}

#[test]
fn each_mistake_gives_one_error() {
    for (decls, expected) in [
        ("func f() {\nif x {\n}\nelse {\n}\n}", "f.go:5:1: syntax error: unexpected keyword else, expected statement"),
        ("func f() {\nif x\n{\n}\n}", "f.go:3:5: syntax error: unexpected newline, expected { after if clause"),
        ("func f() {\nif x = 1 {\n}\n}", "f.go:3:6: syntax error: cannot use assignment as value"),
        ("func f() {\nfor ;; i := 1 {\n}\n}", "f.go:3:10: syntax error: cannot declare in post statement of for loop"),
        ("func f()\n{\n}", "f.go:3:1: syntax error: unexpected semicolon or newline before {"),
        ("func f(a, b int, c) {}", "f.go:2:18: syntax error: missing parameter type"),
        (
            "var x = []int{1,\n2\n}",
            "f.go:3:2: syntax error: unexpected newline in composite literal; possibly missing comma or }",
        ),
        ("x := 1", "f.go:2:1: syntax error: non-declaration statement outside function body"),
        ("var x = 0b12", "f.go:2:9: invalid digit '2' in binary literal"),
        ("var x = 1__0", "f.go:2:9: '_' must separate successive digits"),
        ("var x = 0x1.8", "f.go:2:9: hexadecimal mantissa requires a 'p' exponent"),
        ("var x = '\\ud800'", "f.go:2:10: escape is invalid Unicode code point U+D800"),
        ("var a€ int", "f.go:2:6: invalid character U+20AC '€' in identifier"),
        ("var x\0 int", "f.go:2:6: invalid NUL character"),
        ("/* open\nvar x", "f.go:2:1: comment not terminated"),
        ("//go:noinline\nvar x int", "f.go:2:1: misplaced compiler directive"),
        ("//go:linkname f\nfunc f()", "f.go:2:1: a file must import \"unsafe\" to use //go:linkname"),
    ] {
        assert_eq!(errors(decls), [expected]);
    }
}

#[test]
fn line_directives_rename_positions() {
    let file =
        file("//line a.y:10\nvar _ = x\n//line :20:5\nvar _ = x\nvar _ = /*line b.y:3:4*/x\n //line c.y:1\nvar _ = x");
    let places: Vec<_> = (0..4).map(|decl| file[value_of(&file, decl)].pos.to_string()).collect();
    assert_eq!(places, ["a.y:10", "a.y:20:13", "b.y:3:4", "b.y:5:9"]);
}

#[test]
fn a_relative_name_in_a_line_directive_starts_at_the_folder_from_go_1_27() {
    let name = |path: &str, written: &str, release| {
        let file = parse(path.into(), format!("package p\n//line {written}:1\nvar _ = x").as_bytes(), release).unwrap();
        file[value_of(&file, 0)].pos.file.as_str()
    };
    assert_eq!(name("/m/p/f.go", "./../q//a.y", Release::NEWEST), "/m/q/a.y");
    assert_eq!(name("/m/p/f.go", "/../q/./a.y", Release::NEWEST), "/q/a.y");
    assert_eq!(name("./f.go", "../../a.y", Release::NEWEST), "../../a.y");
    assert_eq!(name("/m/p/f.go", "./../q//a.y", &GO_1_26), "./../q//a.y");
}

#[test]
fn go_1_26_refuses_what_only_later_parsers_take() {
    // A letter of Unicode 15, then one of 15.1, of 16 and of 17, and a digit of 17.
    let names = ["\u{11f04}", "\u{2ebf0}", "\u{1c89}", "\u{a7ce}", "a\u{11de0}"];
    let decls = names.map(|name| format!("var {name} int"));
    let parses = |decl: &str, release| parse("f.go".into(), format!("package p; {decl}").as_bytes(), release).is_ok();
    assert!(parses(&decls[0], &GO_1_26));
    for decl in decls[1..].iter().map(String::as_str).chain(["func (T) m[P any]() {}"]) {
        assert!(parses(decl, Release::NEWEST) && !parses(decl, &GO_1_26), "{decl}");
    }
}

#[test]
fn linknamestd_is_a_directive_from_go_1_27() {
    let source = b"package p\nimport _ \"unsafe\"\n//go:linkname f\n//go:linknamestd g q.h\n";
    let linknames = |release| {
        let file = parse("f.go".into(), source, release).unwrap();
        file.directives.linknames.iter().map(|it| (it.local.as_str(), it.std_only)).collect::<Vec<_>>()
    };
    assert_eq!(linknames(Release::NEWEST), [("f", false), ("g", true)]);
    assert_eq!(linknames(&GO_1_26), [("f", false)]);
}

#[test]
fn files_as_people_save_them() {
    let clean =
        "//go:build go1.21 && (linux || go1.23)\n\npackage p\n\n//go:nosplit\n// Text.\nfunc f() {}\nvar _ = `a\nb`";
    for source in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
        let file = try_parse(source.as_bytes()).unwrap();
        let Decl::Func(func) = &file[file.decls[0]] else { panic!("not a function") };
        let ExprKind::Literal(_, text) = file[value_of(&file, 1)].kind else { panic!("not a literal") };
        assert!(func.pragmas.contains(Pragmas::NOSPLIT));
        assert_eq!(
            (file.go_version, func.name.pos.line, string_value(&file[text])),
            (Some(GoVersion(21)), 7, b"a\nb".into())
        );
    }
}

#[test]
fn header_stops_after_the_imports() {
    let source = b"package p\nimport (\n_ \"embed\"\n. `a/b`\n)\nnot go\n//go:embed x \"y z\"\nvar s string";
    let header = parse_header(Name::from("f.go"), source).unwrap();
    assert_eq!(header.imports.iter().map(|import| import.path.as_str()).collect::<Vec<_>>(), ["embed", "a/b"]);
    assert_eq!(header.embeds[0].patterns, ["x", "y z"]);
}

#[test]
fn constraints() {
    let holds = |text| Constraint::parse(text).map(|constraint| constraint.holds(&|tag| tag == "a"));
    assert_eq!(["a || b && c", "(a || b) && c", "!b && !(!a)"].map(holds), [Ok(true), Ok(false), Ok(true)]);
    assert!(["", "a b", "(a", "a &", "a, b"].map(holds).iter().all(Result::is_err));
    assert!(Constraint::parse_legacy("b,c a,!b").holds(&|tag| tag == "a"));
}

#[test]
fn escapes() {
    assert_eq!(string_value(r#""\a\101\xff\u00e9é\\\"""#), b"\x07A\xff\xc3\xa9\xc3\xa9\\\"");
    assert_eq!([r"'\377'", r"'\U0001F600'", "'é'", r"'\''"].map(rune_value), [255, 0x1f600, 0xe9, 39]);
}

#[test]
fn limits() {
    let run = || {
        let [deep, long] = [MAX_NESTING, MAX_CHAIN].map(|limit| limit as usize);
        let nest = |open: &str, middle, close: &str, n| format!("{}{middle}{}", open.repeat(n), close.repeat(n));
        let shapes: [(&dyn Fn(usize) -> String, usize); 6] = [
            (&|n| format!("var _ = {}", nest("(", "1", ")", n)), deep),
            (&|n| format!("var _ = T{}", nest("{", "", "}", n)), deep),
            (&|n| format!("var _ {}", nest("*", "T", "", n)), deep),
            (&|n| format!("func f() {}", nest("{", "", "}", n)), deep),
            (&|n| format!("var _ = 1{}", "+1".repeat(n)), long),
            (&|n| format!("func f() {{ {} {{}} }}", "if x {} else ".repeat(n)), long),
        ];
        for (shape, limit) in shapes {
            assert_eq!(errors(&shape(limit - 5)), [""; 0]);
            assert!(matches!(&errors(&shape(limit + 5))[..], [error] if error.contains("more than")));
        }
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(run).unwrap().join().unwrap();
}

const PIECES: &str = "func f ( ) [ ] { } , ; \n . ... := = <- chan * ~ | type struct interface if else for range switch \
    select case default : 1 0x 'a' ' \" ` \\ /* */ // //go:embed //line é import var const";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_tree_or_an_error(
        pieces in prop::collection::vec(prop::sample::select(PIECES.split(' ').collect::<Vec<_>>()), 0..30)
    ) {
        for start in ["", "func f() {", "type T["] {
            let source = format!("package p\n{start}{}", pieces.join(" "));
            prop_assert_ne!(try_parse(source.as_bytes()).err(), Some(Vec::new()));
        }
    }

    #[test]
    fn quoting_round_trips(bytes in any::<Vec<u8>>()) {
        prop_assert_eq!(errors(&format!("var _ = {}", quote(&bytes))).len(), 0);
        prop_assert_eq!(string_value(&quote(&bytes)), bytes);
    }
}

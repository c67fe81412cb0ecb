//! Reading and writing the text form, and the messages for what is wrong with one.

use std::path::Path;

use ingot_module::{compile_object, interpret, portable_op, run_passes};
use ingot_ops::{Arch, Op};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::tools::{examples, linux, options, parse, read, setting};

#[test]
fn examples_round_trip_to_the_same_text_and_object() {
    for path in examples() {
        let module = parse(&read(&path));
        let again = parse(&module.to_string());
        assert_eq!(again.to_string(), module.to_string());
        let thrice = parse(&again.to_string());
        assert!(compile_object(&thrice, linux("x86_64")).unwrap() == compile_object(&again, linux("x86_64")).unwrap());
    }
}

#[test]
fn a_file_saved_on_windows_gives_the_same_module() {
    for text in examples().iter().map(|path| read(path)) {
        let saved = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        assert_eq!(parse(&saved).to_string(), parse(&text).to_string());
    }
}

#[test]
fn data_and_declarations_are_written_as_they_are_read() {
    let text = r#"struct pair { u8[3], f64 }
union either { pair, ptr }
import func "a b"(either, u16, ...) -> (pair, bool)
import thread_local errors
export const table align 16 = "a\"\\\n\xff\x00", i16 -2, f32 0.5, bool 1, zero 3, ptr "nil" + -8, ptr 0, f64 0x7ff0000000000000
var "nil" = zero 0
"#;
    assert_eq!(parse(text).to_string(), text);
}

/// Each is the body of `func f(x: i64, y: i32, p: ptr) -> i64`, which starts on line 2.
const BAD_BODIES: &[(&str, &str)] = &[
    ("Ret (Add64 x)", "2:6: Add64 in entry: expected 2 arguments, found 1"),
    ("sum = Add64 x y\nRet sum", "2:7: sum = Add64 in entry: expected argument 1 of type i64, found y = Arg <i32>"),
    ("Ret y @\"a.c\":70:1", "2:1: Ret in entry: expected value 0 of type i64, found y = Arg <i32>"),
    (
        "If (Eq64 x 0) -> yes no\nyes:\nz = Neg64 x\nno:\nRet (Com64 z)",
        "6:6: Com64 in no: expected argument 0 to be defined before it, found z = Neg64 <i64> in yes, which does not dominate no",
    ),
    (
        "Plain -> next\nnext:\nz = Phi x x\nRet z",
        "4:5: z = Phi in next: expected 1 argument, one for each predecessor, found 2",
    ),
    (
        "m = InitMem\none = Store p x m\ntwo = Store p x m\nRet (MakeResult x two)",
        "4:7: two = Store in entry: expected the live memory one = Store <mem>, found m = InitMem <mem>",
    ),
    (
        "Passed\nRet x",
        "2:1: Passed: expected an op that has instructions on this target, found a pseudo-op, which only passes may use",
    ),
    (
        "NilCheck p\nRet x",
        "2:1: NilCheck: expected an op that has instructions on this target, found one that needs Go's runtime",
    ),
    ("z = FMA 1.0 2.0 (Cvt64to64F x)\nRet x", "2:1: FMA: x86-64-v2 has no instruction for this"),
    ("Store p\nRet x", "2:1: Store: expected 2 arguments, found 1"),
    ("Zero p\nRet x", "2:1: Zero in entry: expected a [size] or a {layout}, found nothing in braces"),
    ("Ret (Neg64 [3] x)", "2:6: Neg64 in entry: expected no number in brackets, found 3"),
    ("If x -> a a\na:\nRet x", "2:1: If that ends entry: expected argument 0 of type bool, found x = Arg <i64>"),
    ("If true -> a\na:\nRet x", "2:1: If that ends entry: expected 2 successors, found 1"),
    ("Ret z", "2:5: `z` is not defined"),
    ("x = Neg64 x\nRet x", "2:1: `x` is defined twice"),
    ("Ret (Plus x x)", "2:6: expected an op, found `Plus`"),
    ("Store p 1\nRet x", "2:9: this constant needs a type, as in (Const64 [0])"),
    ("z = Add32 y 4294967296\nRet x", "2:13: 4294967296 is not a constant of type i32"),
    ("Ret (Load p)", "2:6: this Load needs a type, such as <i64>"),
    ("Ret (StaticCall {g} x)", "2:6: `g` is not a declared function"),
    ("Ret (Load <i64> (Addr {g}))", "2:1: `g` is not declared"),
    ("Ret (StaticCall {call f(i64) -> i64} x)", "2:1: `f` is not declared as a function of this signature"),
    ("IndirectCall {sig (..., f32)} p 1.0\nRet x", "2:1: C passes no f32 after `...`: convert it to f64"),
    ("slot s i64 align 32\nStore s x\nRet x", "1:1: a slot may have up to 1 GiB, aligned to a power of two up to 16"),
    ("z = Neg64 x", "3:1: the last block has no end, such as `Ret`"),
];

const BAD_MODULES: &[(&str, &str)] = &[
    ("var a = i8 1\nconst a = i8 2", "2:1: `a` is declared twice, first on line 1"),
    ("var a = i8 1, ptr a", "1:1: `a` has an address at offset 1 that is not aligned to 8 bytes"),
    ("var a = ptr b", "1:1: `b` is not declared"),
    ("thread_local t = i8 0\nvar a = ptr t", "2:1: `a` holds the address of `t`, which differs by thread"),
    ("var a = zero 18446744073709551615, zero 2", "1:1: `a` is larger than 1 GiB"),
    ("const a = \"b", "1:11: the string is not closed"),
    ("struct s { s }", "1:12: expected a scalar type, or a record defined above, found `s`"),
    ("struct s { i64[4611686018427387904] }", "1:8: s has a field that is empty or above 1 GiB"),
    ("func f(...) {\nRet\n}", "1:1: `f` is variadic, so it can only be imported"),
    ("func f() on_stack {\nRet\n}", "1:1: only Go has a signature of this form"),
];

#[test]
fn mistakes_are_located_and_explained() {
    let bodies = BAD_BODIES
        .iter()
        .map(|(body, message)| (format!("func f(x: i64, y: i32, p: ptr) -> i64 {{\n{body}\n}}"), message));
    let mut wrong = Vec::new();
    for (text, expected) in bodies.chain(BAD_MODULES.iter().map(|(text, message)| (text.to_string(), message))) {
        let outcome =
            ingot_module::parse("test.ssa", &text).and_then(|module| compile_object(&module, linux("x86_64")));
        let found = outcome.map_or_else(|error| error.to_string(), |_| "no error".into());
        wrong.extend((found != format!("test.ssa:{expected}")).then(|| format!("expected {expected}\nfound {found}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn deep_nesting_is_refused() {
    let text = format!("func f(x: i64) -> i64 {{\nRet {}x{}\n}}", "(Neg64 ".repeat(100_000), ")".repeat(100_000));
    assert_eq!(ingot_module::parse("a", &text).unwrap_err().message, "nested more than 200 deep");
}

#[test]
fn the_interpreter_says_where_and_why_it_stops() {
    let module = parse(
        "func divide(x: i64) -> i64 {\nRet (Div64 1 x)\n}\nfunc spin() {\nPlain -> again\nagain:\nPlain -> again\n}",
    );
    let error = |name, args: &[u64]| interpret(&module, name, args, 1000, &mut Vec::new()).unwrap_err().to_string();
    assert_eq!(error("divide", &[0]), "test.ssa:2:1: an op's precondition failed");
    assert_eq!(error("divide", &[]), "test.ssa:1:1: `divide` takes 1 argument, not 0");
    assert_eq!(error("spin", &[]), "test.ssa:4:1: the run is too long, too deep or too large");
}

/// Words of a module are swapped for others of the same module, in its short form and in its explicit one.
#[test]
fn a_damaged_module_never_causes_an_internal_error() {
    let short: Vec<String> = examples().iter().map(|path| read(path)).collect();
    let texts: Vec<String> = short.iter().map(|text| parse(text).to_string()).chain(short.iter().cloned()).collect();
    let cases = setting("INGOT_CASES", 1500) as u32;
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let swaps = prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 1..3);
    let triples = prop::sample::select(&["x86_64-pc-windows-gnu", "aarch64-apple-darwin"][..]);
    let damage = |(index, swaps, triple): (usize, Vec<(prop::sample::Index, prop::sample::Index)>, &str)| {
        let mut words: Vec<&str> = texts[index].split(' ').filter(|word| !word.is_empty()).collect();
        for (to, from) in swaps {
            // A word of the same kind gets further.
            let to = to.index(words.len());
            let alike: Vec<&str> =
                words.iter().copied().filter(|word| word.as_bytes()[0] / 32 == words[to].as_bytes()[0] / 32).collect();
            words[to] = *from.get(&alike);
        }
        let text = words.join(" ");
        let outcome = ingot_module::parse("a", &text).and_then(|mut module| {
            compile_object(&module, options(triple))?;
            run_passes(&mut module, &["all"])
        });
        prop_assert!(outcome.as_ref().err().is_none_or(|error| error.pos.is_some()), "{outcome:?}\n{text}");
        Ok(())
    };
    TestRunner::new(config).run(&(0..texts.len(), swaps, triples), damage).unwrap();
}

/// The page is a promise, so nothing on it may go.
#[test]
fn the_reference_lists_real_ops_and_its_examples_compile() {
    let page = read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs/ssa.md"));
    let (_, tables) = page.split_once("## Ops").unwrap();
    let rows =
        tables.split_once("\n## ").unwrap().0.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    for name in rows.flat_map(|cell| cell.split(['`', ',', ' '])).filter(|name| !name.is_empty()) {
        let widths = if name.contains("{F}") { &["32", "64"][..] } else { &["8", "16", "32", "64"] };
        for name in widths.iter().map(|width| name.replace("{N}", width).replace("{F}", width)) {
            assert!(Op::by_name(Arch::Generic, &name).is_some_and(portable_op), "{name}");
        }
    }
    let samples: Vec<&str> = page.split("```ssa\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(samples.len() >= 4);
    samples.iter().for_each(|sample| _ = compile_object(&parse(sample), linux("aarch64")).unwrap());
}

//! A unit stands alone, and its functions come out the same whenever their code is generated.

mod objects;

use std::collections::BTreeMap;
use std::sync::Arc;

use ingot_base::pool::Parcel;
use ingot_compile::{
    KeptCode, Options, Request, Source, Unit, analyse, generate, generate_reusing, outline, outline_reusing,
    write_object,
};
use ingot_release::Release;
use ingot_ssa::SymbolKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use self::objects::Object;

const SOURCE: &str = "package p
type row struct{ a, b, c, d, e, f *int }
type list[T any] []T
func (l *list[T]) push(x T) { *l = append(*l, x) }
func Replace(to, from *row) { *to = *from }
func Pusher(l *list[*int]) func(*int) { return l.push }
";

/// It has jump tables, inlined calls from two files, instances that keep an argument, and linknames both ways.
const VARIED: &str = r#"package p
import _ "unsafe"
type shape interface{ area() float64 }
type square struct{ side float64; next *square; grid [3]struct{ p *int; n int } }
func (s square) area() float64 { return s.side * s.side * 1.5 }
//go:linkname elsewhere q.hidden
func elsewhere(int) int
//go:linkname offered
//go:noinline
func offered(n int) int { return elsewhere(n) + 1 }
//go:noinline
func hold[T any](x *T) { sink = x }
var sink any
var started = early()
//go:noinline
func early() int { return offered(1) }
//go:noinline
func Unused(n int) int { hold(&n); return offered(n) + far(n) }
func Pick(n int, s shape) float64 {
	switch n {
	case 0: sink = 1
	case 1: sink = "a"
	case 2: return s.area()
	case 3: sink = square{}
	case 4: Unused(4)
	case 5: return 2.5
	case 6: panic(n)
	case 7: sink = s
	case 8: sink = &n
	}
	return 0
}
func Choose(n int, all []int) (sum int) {
	defer func() { sum++ }()
	for i, x := range all {
		step := far(x)
		switch step {
		case 0: sum += i
		case 1: sum -= x
		case 2: sum *= x
		case 3: sum /= x
		case 4: sum = all[n]
		case 5: sum = Unused(i)
		case 6: sum <<= 3
		case 7: sum ^= n
		case 8: sum |= x
		}
	}
	return
}
func Many(f func(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o int, s square), s *square) {
	f(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, -14, 1<<40, *s)
	*s = *s.next
}
//line other.go:1000
func far(n int) int {
	if n > 100 { sink = nil }
	return n % 9
}
"#;

fn request() -> Request {
    request_for(SOURCE)
}

fn request_for(source: &str) -> Request {
    let plain = Options::new(Release::NEWEST, "linux", "amd64", "go object linux amd64".into());
    let options = Options { sized_allocators: true, uniform: true, ..plain };
    Request {
        path: "p".into(),
        sources: vec![Source { name: "p.go".into(), text: source.into() }],
        imports: Default::default(),
        language: Release::NEWEST.version,
        standard: false,
        symabis: None,
        embeds: Default::default(),
        counter_prefix: None,
        options: Arc::new(options),
    }
}

#[test]
fn a_stored_unit_gives_the_same_object() {
    let request = request();
    let unit = analyse(&request, &|_| {}).unwrap().unit;
    let restored: Unit = Parcel::pack(&unit).unpack();
    assert_eq!(write_object(restored, &request.options), write_object(unit, &request.options));
}

/// Nothing in the source asks for it, and only the write barrier of `Replace` will.
#[test]
fn a_unit_declares_the_descriptor_that_a_barrier_needs() {
    let unit = analyse(&request(), &|_| {}).unwrap().unit;
    assert!(unit.data.iter().any(|data| data.sym.kind == SymbolKind::Descriptor && data.sym.name.as_str() == "row"));
}

fn unit_of(source: &str) -> (Unit, Arc<Options>) {
    let request = Request { standard: true, ..request_for(source) };
    (analyse(&request, &|_| {}).unwrap().unit, request.options)
}

/// The functions that have code, by name and ABI.
fn code_in(bytes: &[u8]) -> BTreeMap<String, String> {
    let object = Object::new(bytes);
    let described = object.functions().filter(|&it| !object.is_deferred(it)).map(|it| object.describe(it));
    described.map(|text| (text.lines().next().unwrap().to_owned(), text)).collect()
}

fn deferred_in(bytes: &[u8]) -> Vec<&str> {
    let object = Object::new(bytes);
    object.functions().filter(|&it| object.is_deferred(it)).map(|it| object.name(it)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_among_supplements_gives_the_same_functions(rounds in prop::array::uniform32(0..4), is_backward: bool) {
        let (unit, options) = unit_of(VARIED);
        let whole = write_object(unit.clone(), &options).unwrap().0;
        let outline = outline(unit, &options).unwrap();
        let (deferred, mut code) = (deferred_in(&outline.object), code_in(&outline.object));
        prop_assert_eq!(Object::new(&outline.object).files(), Object::new(&whole).files());
        for round in 0..4 {
            let mut wanted: Vec<u32> = (0..deferred.len() as u32).filter(|&it| rounds[it as usize] == round).collect();
            if is_backward {
                wanted.reverse();
            }
            let bytes = generate(&outline.bodies, &wanted, &options).unwrap();
            let supplement = Object::new(&bytes);
            let mut names: Vec<&str> = supplement.functions().map(|it| supplement.name(it)).collect();
            let mut asked: Vec<&str> = wanted.iter().map(|&it| deferred[it as usize]).collect();
            names.sort_unstable();
            asked.sort_unstable();
            prop_assert_eq!(names, asked);
            prop_assert_eq!(supplement.files(), Object::new(&whole).files());
            code.extend(code_in(&bytes));
        }
        let all: String = code.values().map(String::as_str).collect();
        for feature in ["p.Pick.jump0", "p.Choose.jump0", "p.hold[int#0]", "q.hidden [1, 0] linknamed", "\ninlines"] {
            prop_assert!(all.contains(feature), "no {feature}");
        }
        prop_assert_eq!(code, code_in(&whole));
    }
}

#[test]
fn what_initialisation_reaches_is_not_deferred() {
    let (unit, options) = unit_of(VARIED);
    let outline = outline(unit, &options).unwrap();
    let deferred = deferred_in(&outline.object);
    assert!(deferred.contains(&"p.Unused") && !deferred.contains(&"p.early"));
    // Of the two that have this name, nothing here calls the one for assembly.
    assert_eq!(deferred.iter().filter(|&&name| name == "p.offered").count(), 1);

    let object = Object::new(&outline.object);
    let kept = object.kept_by(object.functions().find(|&it| object.name(it) == "p.Unused").unwrap());
    assert!(kept.contains(&"p.offered") && kept.contains(&"p.hold[int#0]"), "{kept:?}");
    assert!(generate(&outline.bodies, &[deferred.len() as u32], &options).is_err());
}

#[test]
fn an_outline_finds_the_mistakes_of_code_generation() {
    let (mut unit, options) = unit_of(SOURCE);
    let replace = unit.funcs.iter_mut().find(|func| func.sym.name.as_str() == "Replace").unwrap();
    replace.attrs |= ingot_ssa::Attrs::NO_WRITE_BARRIER;
    let errors = outline(unit, &options).err().unwrap();
    assert_eq!(errors.iter().map(ToString::to_string).collect::<Vec<_>>(), ["p.go:5:31: write barrier prohibited"]);

    let (mut unit, options) = unit_of(VARIED);
    let slots = &mut unit.funcs.iter_mut().find(|func| func.sym.name.as_str() == "Many").unwrap().slots;
    slots.push(ingot_ssa::Slot { layout: ingot_ssa::LayoutData::plain(1 << 31, 8), pinned: true });
    assert!(outline(unit, &options).err().unwrap()[0].to_string().contains("stack frame too large"));
}

#[test]
fn an_edit_costs_only_the_code_of_the_functions_that_it_changes() {
    let compile = |source: &str, kept: Option<&KeptCode>| {
        let (unit, options) = unit_of(source);
        let outline = outline_reusing(unit, &options, kept).unwrap();
        let wanted: Vec<u32> = (0..deferred_in(&outline.object).len() as u32).collect();
        [generate_reusing(&outline.bodies, &wanted, &options, kept).unwrap(), outline.object]
    };
    let first = KeptCode::default();
    let before = compile(VARIED, Some(&first));
    assert!(before == compile(VARIED, None) && first.reused() == 0);
    let functions: usize = before.iter().map(|object| code_in(object).len()).sum();

    let edited = VARIED.replace("case 5: return 2.5", "case 5:\n\n\t\treturn 3.5");
    let second = KeptCode::from_bytes(&first.to_bytes());
    assert!(compile(&edited, Some(&second)) == compile(&edited, None));
    assert_eq!(second.reused(), functions - 1);
}

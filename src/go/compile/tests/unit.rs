//! A unit stands alone.

use std::sync::Arc;

use ingot_base::pool;
use ingot_compile::{Options, Request, Source, Unit, analyse, write_object};
use ingot_release::Release;
use ingot_ssa::SymbolKind;

const SOURCE: &str = "package p
type row struct{ a, b, c, d, e, f *int }
type list[T any] []T
func (l *list[T]) push(x T) { *l = append(*l, x) }
func Replace(to, from *row) { *to = *from }
func Pusher(l *list[*int]) func(*int) { return l.push }
";

fn request() -> Request {
    let plain = Options::new(Release::NEWEST, "linux", "amd64", "go object linux amd64".into());
    let options = Options { sized_allocators: true, uniform: true, ..plain };
    Request {
        path: "p".into(),
        sources: vec![Source { name: "p.go".into(), text: SOURCE.into() }],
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
    let stored = pool::write::<()>(Vec::new(), [].into_iter(), &unit);
    let restored: Unit = pool::read::<(), _>(stored, 0, [].into_iter()).unwrap();
    assert_eq!(write_object(restored, &request.options), write_object(unit, &request.options));
}

/// Nothing in the source asks for it, and only the write barrier of `Replace` will.
#[test]
fn a_unit_declares_the_descriptor_that_a_barrier_needs() {
    let unit = analyse(&request(), &|_| {}).unwrap().unit;
    assert!(unit.data.iter().any(|data| data.sym.kind == SymbolKind::Descriptor && data.sym.name.as_str() == "row"));
}

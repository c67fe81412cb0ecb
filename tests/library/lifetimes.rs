//! Handles that go to another module or thread, or outlive their own.

use std::panic::{RefUnwindSafe, UnwindSafe, catch_unwind};

use ingot::{Builder, Data, Error, Kind, Linkage, Module, Record, Rewriter, Signature, Symbol, Type};

/// A module in which `caller` returns what `callee` does, which is 7.
fn calling(caller: &str, callee: &str) -> Module {
    let text =
        format!("func {callee}() -> i64 {{\n Ret 7\n}}\nfunc {caller}() -> i64 {{\n Ret (StaticCall {{{callee}}})\n}}");
    Module::parse("calling.ssa", &text).unwrap()
}

fn callees(r: &Rewriter) -> Vec<&'static str> {
    let kinds = r.blocks().into_iter().flat_map(|block| r.values(block)).map(|value| r.kind(value));
    kinds.filter_map(|kind| if let Kind::Call(name) = kind { Some(name) } else { None }).collect()
}

#[test]
fn every_type_may_go_to_another_thread() {
    fn portable<T: Send + Sync + UnwindSafe + RefUnwindSafe + Unpin + 'static>() {}
    portable::<(Module, Builder, Rewriter, Symbol, Record, Signature, Data, Error)>();
    let mut module = calling("outer", "inner");
    let pass = |r: &mut Rewriter| {
        let seen = std::thread::scope(|scope| scope.spawn(|| callees(r)).join().unwrap());
        assert_eq!(seen, ["inner"]);
    };
    module.rewrite(module.symbol("outer").unwrap(), pass).unwrap();
}

#[test]
fn a_clone_takes_the_handles_of_an_original_that_is_gone() {
    let mut original = calling("first", "second");
    let pair = original.define_struct("cloned_pair", &[(Type::I8, 1), (Type::I64, 1)]).unwrap();
    let third = original.declare_function("third", &Signature::new(&[], &[Type::I64]), Linkage::Export).unwrap();
    let (first, mut clone) = (original.symbol("first").unwrap(), original.clone());
    assert_eq!(clone.to_string(), original.to_string());
    drop(original);
    assert_eq!((clone.symbol("first"), pair.offset(1)), (Some(first), Some(8)));
    clone.declare_function("takes", &Signature::new(&[Type::Record(pair)], &[]), Linkage::Import).unwrap();
    let mut b = Builder::new(third);
    let results = b.call(first, &[]);
    b.ret(&results);
    clone.define(b).unwrap();
    assert_eq!(clone.interpret("third", &[]).unwrap(), [7]);
}

#[test]
fn what_was_lent_outlives_the_module() {
    let long = "lent".repeat(100);
    let mut module = calling("lender", &long);
    let (lender, callee) = (module.symbol("lender").unwrap(), module.symbol(&long).unwrap());
    let (name, mut called) = (callee.name(), Vec::new());
    module.rewrite(lender, |r| called = callees(r)).unwrap();
    let error = module.interpret("lender", &[1]).unwrap_err();
    drop(module);
    let _reuses_the_memory = calling("borrower", &"else".repeat(100));
    assert_eq!((lender.name(), name, called), ("lender", &*long, vec![&*long]));
    assert_eq!(error.position().unwrap().0, "calling.ssa");
}

#[test]
fn a_handle_of_a_dropped_module_is_refused() {
    let long = "gone".repeat(100);
    let mut gone = calling("departed", &long);
    let record = gone.define_struct("departed_record", &[(Type::I32, 3)]).unwrap();
    let (symbol, long_symbol) = (gone.symbol("departed").unwrap(), gone.symbol(&long).unwrap());
    drop(gone);
    let mut module = calling("stays", "also_stays");
    let error = module.define(Builder::new(symbol)).unwrap_err();
    assert_eq!(error.message(), "a symbol is used after its module is dropped");
    assert_eq!(module.rewrite(symbol, |_| {}).unwrap_err().message(), "`departed` has no body");
    let error = module.define_struct("outer", &[(Type::Record(record), 1)]).unwrap_err();
    assert_eq!(error.message(), "the record `departed_record` is another module's");
    let error = crate::built(&[], &[], |_, b| _ = b.call(symbol, &[])).unwrap_err();
    assert_eq!(error.message(), "in `f`: a symbol is used after its module is dropped");
    assert_eq!(Type::Record(record).size(), 12);
    assert!(catch_unwind(|| record.offset(0)).is_err() && catch_unwind(|| long_symbol.name().len()).is_err());
}

#[test]
fn rewriters_of_two_modules_cannot_change_places() {
    let (mut left, mut right) = (calling("left", "a"), calling("right", "b"));
    let outcome = left.rewrite(left.symbol("left").unwrap(), |outer| {
        let outcome = right.rewrite(right.symbol("right").unwrap(), |inner| {
            std::mem::swap(outer, inner);
            assert_eq!((callees(outer), callees(inner)), (vec!["b"], vec!["a"]));
        });
        assert!(outcome.is_err());
    });
    assert_eq!(outcome.unwrap_err().message(), "a pass has swapped its rewriter for another module's");
    assert_eq!(left.interpret("left", &[]).unwrap(), [7]);
}

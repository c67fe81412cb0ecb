//! Which writes get a barrier, and which functions may have one.

use ingot_base::Pos;
use ingot_runtime::{Barriers, Runtime, check_barriers, insert_barriers};
use ingot_ssa::*;

/// A function of two pointers.
fn build(name: &str, attrs: Attrs, body: impl FnOnce(&mut Builder, ValueId, ValueId)) -> (Func, Barriers) {
    let mut builder = Builder::new(Symbol::func(name), sig(), Pos::generated());
    builder.func.attrs = attrs;
    let (p, q) = (builder.args()[0], builder.args()[1]);
    body(&mut builder, p, q);
    builder.ret(&[]);
    let mut func = builder.finish();
    let barriers = insert_barriers(&mut func);
    assert!(verify(&func).is_ok(), "{func}");
    (func, barriers)
}

fn sig() -> Sig {
    Sig::new(Signature { abi: Abi::Registers, params: vec![Param::scalar(Ty::Ptr); 2], results: vec![] })
}

/// The slots that each barrier reserves.
fn reservations(body: impl FnOnce(&mut Builder, ValueId, ValueId)) -> Vec<i64> {
    let (func, _) = build("f", Attrs::empty(), body);
    func.live_values().filter(|&value| func[value].op == Op::WB).map(|value| func[value].aux_int).collect()
}

fn pointers(count: u64) -> Layout {
    let pointers = (0..count).map(|index| Pointers::Word { offset: index * word_size() }).collect();
    Layout::new(LayoutData {
        size: count * word_size(),
        align: word_align(),
        pointers,
        descriptor: Some(Symbol::data("type:T")),
    })
}

fn new_object(builder: &mut Builder) -> ValueId {
    let descriptor = builder.address(Ty::RawPtr, Symbol::data("type:T"));
    builder.call(Runtime::NewObject.sym(), Runtime::NewObject.sig(), &[descriptor])[0]
}

#[test]
fn neighbouring_stores_share_a_barrier_and_report_a_value_once() {
    let slots = reservations(|builder, p, q| {
        builder.store(p, 0, q);
        let number = builder.int(Ty::I64, 1);
        builder.store(p, 8, number);
        builder.store(p, 16, q);
    });
    assert_eq!(slots, [3]);
}

#[test]
fn a_check_between_stores_parts_them() {
    let slots = reservations(|builder, p, q| {
        builder.store(p, 0, q);
        builder.nil_check(q);
        builder.store(q, 0, p);
    });
    assert_eq!(slots, [2, 2]);
}

#[test]
fn the_frame_needs_none() {
    let slots = reservations(|builder, p, _| {
        let slot = builder.pinned_slot(pointers(2));
        let address = builder.slot_address(slot);
        builder.store(address, 8, p);
        builder.copy(pointers(2), address, p);
    });
    assert_eq!(slots, []);
}

#[test]
fn a_new_object_has_no_old_pointer_until_it_may_have_been_written() {
    let slots = reservations(|builder, p, q| {
        let (object, global) = (new_object(builder), builder.address(Ty::Ptr, Symbol::data("global")));
        builder.store(object, 0, global);
        builder.store(object, 8, p);
        builder.nil_check(p);
        builder.store(object, 8, q);
        builder.call(Symbol::func("g"), sig(), &[object, object]);
        builder.store(object, 16, q);
    });
    assert_eq!(slots, [1, 2, 2]);
}

#[test]
fn a_long_copy_is_reported_by_a_call() {
    assert_eq!(reservations(|builder, p, q| builder.copy(pointers(2), p, q)), [4]);
    let (func, _) = build("f", Attrs::empty(), |builder, p, q| builder.copy(pointers(9), p, q));
    assert!(func.live_values().any(|value| func[value].aux.sym() == Some(Runtime::BarrierMove.sym())));
}

#[test]
fn a_prohibition_follows_calls_until_one_lifts_it() {
    let errors = |middle: Attrs| {
        let calling = |name, attrs, callee| {
            build(name, attrs | Attrs::RUNTIME, |builder, p, q| {
                drop(builder.call(Symbol::func(callee), sig(), &[p, q]))
            })
            .1
        };
        let writer = build("writer", Attrs::RUNTIME, |builder, p, q| builder.store(p, 0, q)).1;
        let funcs =
            [calling("top", Attrs::NO_WRITE_BARRIER_REC, "middle"), calling("middle", middle, "writer"), writer];
        check_barriers(&funcs).into_iter().map(|error| error.message).collect::<Vec<_>>()
    };
    assert_eq!(errors(Attrs::empty()), ["write barrier prohibited by caller; writer, called by middle, called by top"]);
    assert!(errors(Attrs::YES_WRITE_BARRIER_REC).is_empty());
}

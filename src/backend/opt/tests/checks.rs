//! The checks of passes, on passes that are wrong.

use ingot_ops::Arch;
use ingot_opt::{ReadSet, Reads};
use ingot_ssa::{Func, Op, ValueId, parse, verify};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 4] = [
        ("a_read_that_is_sent_to_the_original_is_a_repeat", a_read_that_is_sent_to_the_original_is_a_repeat),
        ("a_read_may_not_move_into_a_loop", a_read_may_not_move_into_a_loop),
        ("a_pointer_is_not_loaded_as_a_number", a_pointer_is_not_loaded_as_a_number),
        ("a_pointer_does_not_cross_a_call_as_a_number", a_pointer_does_not_cross_a_call_as_a_number),
    ];
    let trial = |(name, test): (&str, fn())| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    tests.into_iter().map(trial).collect()
}

fn func(text: &str) -> Func {
    parse("test.ssa".into(), text, Arch::Generic).unwrap().remove(0)
}

fn first(func: &Func, op: Op) -> ValueId {
    func.live_values().find(|&value| func[value].op == op).unwrap()
}

fn a_read_that_is_sent_to_the_original_is_a_repeat() {
    let mut func = func(
        "func f(p: ptr) -> i64 {
            slot s0 layout(64)
            Move [64] {layout(64)} (LocalAddr {slot s0}) p
            Ret (Load <i64> (LocalAddr {slot s0}))
        }",
    );
    let (before, load, copy) = (ReadSet::of(&func), first(&func, Op::Load), first(&func, Op::Move));
    assert_eq!(before.repeated_in(&func, Reads::Replaced), None);
    func[load].args[0] = first(&func, Op::Arg);
    assert_eq!(before.repeated_in(&func, Reads::Replaced), Some(load));
    func.replace(copy, func[copy].last_arg());
    assert_eq!(before.repeated_in(&func, Reads::Replaced), None);
}

fn a_read_may_not_move_into_a_loop() {
    let mut func = func(
        "func f(p: ptr) {
            goes_on = Load <bool> p
            Plain -> again
        again:
            If goes_on -> again done
        done:
            Ret
        }",
    );
    let (before, load) = (ReadSet::of(&func), first(&func, Op::Load));
    let (entry, again) = (func.entry(), func[func.entry()].succ(0));
    func[entry].values.retain(|&value| value != load);
    func[again].values.push(load);
    func[load].block = again;
    assert_eq!(before.repeated_in(&func, Reads::Replaced), Some(load));
}

/// What the verifier says of a function's body, which is fine unless its memory is typed.
fn pointer_fault(body: &str) -> String {
    let mut func = func(&format!("func f(p: ptr) -> i64 {{\n{body}\n}}"));
    assert!(verify(&func).is_ok());
    func.attrs |= ingot_ssa::Attrs::TYPED_MEMORY;
    verify(&func).map_or_else(|fault| fault.expected, |()| "none".into())
}

fn a_pointer_is_not_loaded_as_a_number() {
    let reading = |offset| pointer_fault(&format!("Store p p\nRet (Load <i64> (OffPtr [{offset}] p))"));
    assert_eq!(reading(0), "a pointer to be moved as a pointer");
    assert_eq!(reading(8), "none");
    let on_two_paths = "If (IsNonNil p) -> one other\none:\nStore p p\nRet (Const64 [0])\nother:\nRet (Load <i64> p)";
    assert_eq!(pointer_fault(on_two_paths), "none");
    let after_test = "Store p p\nt = Load <rawptr> (OffPtr [8] p)\nIf (EqPtr t t) -> one other\n\
        one:\nRet (Load <i64> p)\nother:\nRet (Const64 [0])";
    assert_eq!(pointer_fault(after_test), "none");
}

fn a_pointer_does_not_cross_a_call_as_a_number() {
    assert_eq!(pointer_fault("n = Convert <i64> p\nStaticCall {call g()}\nRet n"), "a pointer to be kept as a pointer");
    assert_eq!(pointer_fault("StaticCall {call g()}\nRet (Convert <i64> p)"), "none");
}

//! Calls that take the place of their caller.

use ingot::{Builder, Linkage, Module, Signature, Type};

use crate::{built, run};

const I64: Type = Type::I64;

#[test]
fn a_tail_call_gives_its_callees_result() {
    for is_indirect in [false, true] {
        let module = built(&[I64], &[I64], |module: &mut Module, b| {
            let signature = Signature::new(&[I64, I64], &[I64]);
            let second = module.declare_function("second", &signature, Linkage::Local).unwrap();
            let mut callee = Builder::new(second);
            let result = callee.param(1);
            callee.ret(&[result]);
            module.define(callee).unwrap();
            let args = [b.int(I64, 1), b.param(0)];
            if is_indirect {
                let address = b.address(second);
                b.tail_call_indirect(address, &signature, &args);
            } else {
                b.tail_call(second, &args);
            }
        });
        assert_eq!(run(&module.unwrap(), 42), 42);
    }
}

#[test]
fn a_tail_call_must_have_its_callers_results() {
    let error = built(&[], &[I64], |module, b| {
        let other = module.declare_function("other", &Signature::new(&[], &[]), Linkage::Import).unwrap();
        b.tail_call(other, &[]);
    });
    assert!(error.is_err());
}

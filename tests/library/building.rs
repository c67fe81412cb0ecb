use ingot::Type::{Bool, F32, F64, I8, I16, I32, I64, Ptr};
use ingot::{Builder, Conversion, Data, Linkage, Module, Op, Signature, Target, Type, Value};

use crate::{built, run};

/// The result of an expression in `x`, which must be the same whether the builder folds it or the code computes it.
fn evaluate(x: i64, expression: impl Fn(&mut Builder, Value) -> Value) -> i64 {
    let results = [true, false].map(|is_constant| {
        let module = built(&[I64], &[I64], |_, b| {
            let x = if is_constant { b.int(I64, x) } else { b.param(0) };
            let result = expression(b, x);
            let result = b.convert(Conversion::Signed, result, I64);
            assert!(b.as_int(result).is_some() == is_constant);
            b.ret(&[result]);
        });
        run(&module.unwrap(), x)
    });
    assert_eq!(results[0], results[1]);
    results[0]
}

#[test]
fn integer_ops_take_their_width_from_their_operands() {
    use Op::*;
    #[rustfmt::skip]
    let cases = [
        (Add, I8, 127, 1, -128), (Sub, I16, 1, 2, -1), (Mul, I32, 1 << 16, 1 << 15, -1 << 31),
        (Div, I64, i64::MIN, -1, i64::MIN), (DivUnsigned, I8, -1, 16, 15), (Rem, I32, -7, 2, -1),
        (RemUnsigned, I16, -1, 10, 5), (And, I8, 6, 3, 2), (Or, I16, 6, 3, 7), (Xor, I32, 6, 3, 5),
        (Equal, I8, 256, 0, 1), (NotEqual, I64, 256, 0, 1), (Less, I8, -1, 0, 1), (LessOrEqual, I16, 1, 0, 0),
        (LessUnsigned, I32, -1, 0, 0), (LessOrEqualUnsigned, I64, 0, -1, 1),
        (ShiftLeft, I8, 1, 8, 0), (ShiftRight, I16, -8, 99, -1), (ShiftRightUnsigned, I8, -1, 4, 15),
        (RotateLeft, I8, 0x81, 9, 3),
    ];
    for (op, ty, x, y, expected) in cases {
        let is_shift = matches!(op, ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateLeft);
        let found = evaluate(x, |b, x| {
            let operands = [b.convert(Conversion::Signed, x, ty), b.int(if is_shift { I64 } else { ty }, y)];
            b.op(op, &operands)
        });
        assert_eq!(found, expected, "{op:?}");
    }
    let unary = [
        (Neg, 2, -2),
        (Not, 2, -3),
        (TrailingZeros, 0, 16),
        (BitLength, 5, 3),
        (PopCount, -1, 16),
        (SwapBytes, 1, 256),
    ];
    for (op, x, expected) in unary {
        let found = evaluate(x, |b, x| {
            let narrow = b.convert(Conversion::Signed, x, I16);
            b.op(op, &[narrow])
        });
        assert_eq!(found, expected, "{op:?}");
    }
}

/// The operand is -10/4, and the result is scaled by 100.
#[test]
fn float_ops_follow_ieee() {
    use Op::*;
    let cases = [
        (Abs, 250),
        (Neg, 250),
        (Floor, -300),
        (Ceil, -200),
        (Trunc, -200),
        (RoundToEven, -200),
        (Min, -250),
        (Max, 400),
        (Sub, -650),
    ];
    for (op, expected) in cases {
        let found = evaluate(-10, |b, x| {
            let [x, four, scale] = [b.convert(Conversion::Signed, x, F64), b.float(F64, 4.0), b.float(F64, 100.0)];
            let operands = [b.op(Div, &[x, four]), four];
            let result = b.op(op, &operands[..if matches!(op, Min | Max | Sub) { 2 } else { 1 }]);
            b.op(Mul, &[result, scale])
        });
        assert_eq!(found, expected, "{op:?}");
    }
}

#[test]
fn conversions_go_between_any_two_numbers() {
    use Conversion::{Bits, Signed, Unsigned};
    let cases: [(&[(Conversion, Type)], i64); 6] = [
        (&[(Signed, I8), (Unsigned, I32)], 254),
        (&[(Signed, I8), (Unsigned, F32)], 254),
        (&[(Signed, I32), (Unsigned, F64), (Unsigned, I64)], (1 << 32) - 2),
        (&[(Signed, I16), (Signed, F32), (Signed, F64), (Signed, I8)], -2),
        (&[(Signed, F32), (Bits, I32)], (-2f32).to_bits() as i32 as i64),
        (&[(Unsigned, F64), (Bits, I64)], 2f64.powi(64).to_bits() as i64),
    ];
    for (steps, expected) in cases {
        assert_eq!(
            evaluate(-2, |b, x| steps.iter().fold(x, |x, &(how, to)| b.convert(how, x, to))),
            expected,
            "{steps:?}"
        );
    }
}

#[test]
fn an_op_that_changes_nothing_gives_its_operand() {
    built(&[I32], &[], |_, b| {
        let (x, zero, one, yes) = (b.param(0), b.int(I32, 0), b.int(I32, 1), b.int(Bool, 1));
        assert_eq!([b.op(Op::Add, &[zero, x]), b.op(Op::Mul, &[x, one]), b.op(Op::Select, &[x, one, yes])], [x; 3]);
        assert_ne!(b.op(Op::Sub, &[zero, x]), x);
        b.ret(&[]);
    })
    .unwrap();
}

#[test]
fn variables_meet_across_blocks_that_are_filled_in_any_order() {
    let module = built(&[I64], &[I64], |_, b| {
        let (total, never_set) = (b.variable(I64), b.variable(I64));
        let (cases, default, done) = ([b.block(), b.block()], b.block(), b.block());
        let index = b.param(0);
        b.switch(index, &[cases[0], cases[1], cases[0]], default);
        b.switch_to(done);
        let operands = [b.read(total), b.read(never_set)];
        let sum = b.op(Op::Add, &operands);
        b.ret(&[sum]);
        for (block, number) in [(cases[1], 20), (default, 30), (cases[0], 10)] {
            b.switch_to(block);
            let number = b.int(I64, number);
            b.assign(total, number);
            b.jump(done);
        }
    })
    .unwrap();
    assert_eq!([0, 1, 2, 3, -1].map(|index| run(&module, index)), [10, 20, 10, 30, 30]);
}

#[test]
fn records_data_and_indirect_calls_work_together() {
    let module = built(&[I64], &[I64], |module, b| {
        let pair = module.define_struct("pair", &[(I8, 3), (I64, 1)]).unwrap();
        let (second, pair) = (pair.offset(1).unwrap() as i64, Type::Record(pair));
        let signature = Signature::new(&[pair], &[pair, I64]);
        let bump = module.declare_function("bump", &signature, Linkage::Local).unwrap();
        let contents = Data::variable().bytes(&100i64.to_le_bytes()).address("bump", 0);
        let table = module.declare_data("table", contents, Linkage::Local).unwrap();

        let mut callee = Builder::new(bump);
        let (own, table_address) = (callee.param(0), callee.address(table));
        let operands = [callee.load(I64, own, second), callee.load(I64, table_address, 0)];
        let sum = callee.op(Op::Add, &operands);
        callee.store(own, second, sum);
        callee.ret(&[own, operands[1]]);
        module.define(callee).unwrap();

        let (original, copy, x, table) = (b.slot(pair, 1), b.slot(pair, 1), b.param(0), b.address(table));
        b.clear(original, pair.size());
        b.store(original, second, x);
        b.copy(copy, original, pair.size());
        let code = b.load(Ptr, table, 8);
        let results = b.call_indirect(code, &signature, &[copy]);
        let terms = [b.load(I64, copy, second), b.load(I64, results[0], second), results[1]];
        let total = terms.into_iter().reduce(|sum, term| b.op(Op::Add, &[sum, term])).unwrap();
        b.ret(&[total]);
    });
    assert_eq!(run(&module.unwrap(), 7), 7 + 107 + 100);
}

#[test]
fn positions_reach_the_object_of_each_target() {
    let module = built(&[], &[I32], |module, b| {
        b.set_position("story.txt", 3, 1);
        let counter = module.declare_data("counter", Data::thread_local().zeros(4), Linkage::Export).unwrap();
        let address = b.address(counter);
        let count = b.load(I32, address, 0);
        b.ret(&[count]);
    })
    .unwrap();
    for triple in ["x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"] {
        for target in [Target::new(triple).unwrap(), Target::new(triple).unwrap().unoptimised()] {
            assert!(module.compile(&target).unwrap().windows(9).any(|bytes| bytes == b"story.txt"), "{triple}");
        }
    }
    assert_eq!(module.load(|_| None).unwrap_err().message(), "counter is thread-local, which needs a linker");
}

#[test]
fn modules_compile_on_several_threads_at_once() {
    let module = Module::parse("sieve.ssa", include_str!("../../examples/sieve.ssa")).unwrap();
    let compile = || module.compile(&Target::host().unwrap()).unwrap();
    let objects = std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(compile)).map(|it| it.join().unwrap()));
    assert!(objects.iter().all(|object| *object == compile()));
}

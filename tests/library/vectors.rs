use ingot::Type::{F32, I8, I32, I64, U8, V128};
use ingot::{Builder, Linkage, Module, Op, Signature, Target, VectorOp};

use crate::{built, run};

#[test]
fn a_vector_op_takes_its_lanes_from_the_builder() {
    use VectorOp::*;
    for (op, lane, x, y, expected) in [
        (Add, I8, 0x01ff, 0x0101, 0x0200),
        (Add, I32, 0x01ff, 0x0101, 0x0300),
        (Add, F32, 0x3f80_0000, 0x3f80_0000, 0x4000_0000),
        (AddSaturating, U8, 0x7fff, 0x0101, 0x80ff),
        (AddSaturating, I8, 0x7fff, 0x0101, 0x7f00),
        (MinUnsigned, I8, 0x7fff, 0x8001, 0x7f01),
        (Less, I8, 0x7fff, 0x0101, 0x00ff),
        (ZipLow, I8, 0x0201, 0x0403, 0x0402_0301),
    ] {
        let module = built(&[I64], &[I64], |_, b| {
            let operands = [b.param(0), b.int(I64, y)].map(|word| b.vector_op(Splat, I64, &[word]));
            let vector = b.vector_op(op, lane, &operands);
            let first = b.vector_op(First, I64, &[vector]);
            b.ret(&[first]);
        });
        assert_eq!(run(&module.unwrap(), x), expected, "{op:?} of {lane:?}");
    }
}

#[test]
fn more_vectors_than_registers_keep_all_their_bits_across_a_call() {
    let text = "func g(x: f64) -> f64 no_inline {\n Ret (Add64F x x)\n}";
    let mut module = Module::parse("g.ssa", text).unwrap();
    let g = module.functions()[0];
    let mut b = Builder::new(module.declare_function("f", &Signature::new(&[I64], &[I64]), Linkage::Export).unwrap());
    let (x, room) = (b.param(0), b.slot(I64, 41));
    for index in 0..41 {
        let factor = b.int(I64, index);
        let word = b.op(Op::Mul, &[x, factor]);
        b.store(room, 8 * index, word);
    }
    let vectors: Vec<_> = (0..40).map(|index| b.load(V128, room, 8 * index)).collect();
    let (one, total) = (b.float(ingot::Type::F64, 1.0), b.variable(V128));
    let two = b.call(g, &[one])[0];
    b.store(room, 0, two);
    for vector in vectors {
        let so_far = b.read(total);
        let sum = b.vector_op(VectorOp::Add, I64, &[so_far, vector]);
        b.assign(total, sum);
    }
    let sum = b.read(total);
    b.store(room, 0, sum);
    let upper = b.load(I64, room, 8);
    b.ret(&[upper]);
    module.define(b).unwrap();
    assert_eq!(run(&module, 3), 3 * (1..=40).sum::<i64>());
    assert!(!module.compile(&Target::new("aarch64-unknown-linux-gnu").unwrap()).unwrap().is_empty());
}

#[test]
fn a_vector_where_none_can_be_is_an_error() {
    assert!(built(&[V128], &[], |_, b| b.ret(&[])).is_err());
    let module = built(&[I64], &[], |_, b| {
        let x = b.param(0);
        b.vector_op(VectorOp::Div, I32, &[x, x]);
        b.ret(&[]);
    });
    assert!(module.unwrap_err().to_string().contains("Div has no form for lanes of i32"));
    for body in ["Store p (VLoad p)", "x = Load <v128> p", "VStore p (VLoad <v256> p)"] {
        let parsed = Module::parse("f.ssa", &format!("export func f(p: ptr) {{\n{body}\nRet\n}}"));
        let error = parsed.and_then(|module| module.load(|_| None).map(drop)).unwrap_err().to_string();
        assert!(error.starts_with("f.ssa:2:"), "{error}");
    }
}

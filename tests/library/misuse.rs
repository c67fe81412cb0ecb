//! Every mistake is an error that says what is wrong, and never a panic or an internal error.

use ingot::Type::{Bool, F32, F64, I8, I32, I64, Ptr};
use ingot::{Builder, Conversion, Data, Error, Linkage, Module, Op, Rewriter, Signature, Target, Type, Value};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::built;

fn problem(build: impl FnOnce(&mut Builder, Value)) -> String {
    let outcome = built(&[I32], &[I32], |_, b| {
        b.set_position("a.src", 4, 2);
        let x = b.param(0);
        build(b, x);
    });
    outcome.unwrap_err().to_string()
}

#[test]
fn a_builder_reports_its_first_mistake_with_its_position() {
    assert_eq!(problem(|b, _| _ = b.param(1)), "a.src:4:2: in `f`: there is no parameter 1");
    assert_eq!(
        problem(|b, x| _ = b.op(Op::Sqrt, &[x])),
        "a.src:4:2: in `f`: Sqrt: expected (f64) or (f32), found (i32)"
    );
    assert_eq!(problem(|b, x| b.store(x, 0, x)), "a.src:4:2: in `f`: store: expected ptr, found i32");
    assert_eq!(
        problem(|b, x| _ = b.convert(Conversion::Bits, x, F64)),
        "a.src:4:2: in `f`: no Bits conversion takes i32 to f64"
    );
    assert_eq!(problem(|_, _| {}), "a.src:4:2: `f` reaches b0, which does not end in a branch or a return");
    assert!(problem(|b, _| b.ret(&[])).ends_with("expected the signature's 1 value, found 0"));
}

#[test]
fn a_module_refuses_what_it_cannot_hold() {
    let (mut module, signature) = (Module::new(), Signature::new(&[], &[]));
    let message = |error: Error| error.to_string();
    module.declare_function("f", &signature, Linkage::Local).unwrap();
    assert_eq!(message(module.declare_function("f", &signature, Linkage::Local).unwrap_err()), "`f` is declared twice");
    assert!(
        message(module.declare_data("d", Data::constant().align(3), Linkage::Local).unwrap_err())
            .contains("alignment 3")
    );
    assert!(module.define_struct("i32", &[(I8, 1)]).is_err() && module.define_union("empty", &[]).is_err());
    let foreign = Type::Record(Module::new().define_struct("s", &[(I8, 1)]).unwrap());
    assert_eq!(message(module.define_struct("t", &[(foreign, 1)]).unwrap_err()), "the record `s` is another module's");
    assert_eq!(
        message(module.compile(&Target::host().unwrap()).unwrap_err()),
        "`f` is declared, but neither defined nor imported"
    );
    assert!(message(Target::new("vax-dec-vms").unwrap_err()).starts_with("unknown target"));
    let needy = Module::parse("a.ssa", "import var v\nexport const c = ptr v").unwrap();
    assert_eq!(message(needy.load(|_| None).unwrap_err()), "v is imported, but has no address");
}

const TYPES: [Type; 7] = [I64, I64, Bool, Ptr, I8, F32, F64];
const OPS: [Op; 8] = [Op::Add, Op::Add, Op::Mul, Op::Div, Op::Less, Op::Not, Op::Select, Op::ShiftLeft];

/// Which method is called, and what picks its arguments.
type Call = (u8, [Index; 3]);

/// Few mistakes are made, so that most functions get as far as the compiler.
fn build_at_random(module: &mut Module, b: &mut Builder, calls: &[Call]) {
    let mut values = vec![b.param(0), b.param(1), b.param(2)];
    let (variable, blocks) = (b.variable(I64), [b.block(), b.block(), b.block()]);
    let mut unstarted = blocks.into_iter();
    for (method, [first, second, third]) in calls {
        let typed = |ty, index: &Index| {
            *index.get(&Vec::from_iter(values.iter().copied().filter(|&it| b.type_of(it) == Some(ty))))
        };
        let (any, x, y, address, flag) =
            (*first.get(&values), typed(I64, first), typed(I64, second), typed(Ptr, second), typed(Bool, third));
        match method % 20 {
            0 => values.push(b.int(*first.get(&TYPES[..3]), second.index(3) as i64)),
            1 => values.push(b.op(*third.get(&OPS), &[any, any])),
            2..=4 => values.push(b.op(*third.get(&OPS[..5]), &[x, y])),
            5 => values.push(b.convert(Conversion::Signed, x, *third.get(&TYPES[4..]))),
            6 => values.push(b.load(*third.get(&TYPES), address, 8)),
            7 => values.push(b.slot(*third.get(&TYPES), 2)),
            8 => values.push(b.read(variable)),
            9 => values.extend(b.call(module.symbol("f").unwrap(), &[x, flag, address])),
            10 => b.store(address, 0, any),
            11 => b.assign(variable, x),
            12 => b.branch(flag, *first.get(&blocks), *second.get(&blocks)),
            13 => b.switch(x, &blocks[..second.index(4)], *third.get(&blocks)),
            14 => b.ret(&[x]),
            _ => unstarted.next().into_iter().for_each(|block| b.switch_to(block)),
        }
    }
    unstarted.for_each(|block| b.switch_to(block));
    let result = b.read(variable);
    b.ret(&[result]);
}

fn rewrite_at_random(r: &mut Rewriter, calls: &[Call]) {
    let blocks = r.blocks();
    let mut values: Vec<Value> = blocks.iter().flat_map(|&block| r.values(block)).collect();
    for (method, [first, second, third]) in calls {
        let (x, y, block) = (*first.get(&values), *second.get(&values), *third.get(&blocks));
        _ = (r.kind(x), r.operands(x), r.values(block), r.condition(block), r.predecessors(block));
        match method % 6 {
            0 => r.replace(x, y),
            1 => r.erase(x),
            2 => r.splice(block),
            3 => r.keep_successor(block, 0),
            4 => values.push(r.int(I64, 1)),
            _ => values.push(r.insert(x, *third.get(&OPS), &[y, y])),
        }
    }
}

#[test]
fn no_sequence_of_calls_causes_an_internal_error() {
    let calls = |most| prop::collection::vec(any::<Call>(), 0..most);
    let config = Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let is_internal = |error: &Error| error.message().starts_with("internal");
    let check = |(building, rewriting): (Vec<Call>, Vec<Call>)| {
        let outcome = built(&[I64, Bool, Ptr], &[I64], |module, b| build_at_random(module, b, &building));
        prop_assert!(!outcome.as_ref().is_err_and(is_internal));
        let Ok(mut module) = outcome else { return Ok(()) };
        let outcome = module.rewrite(module.symbol("f").unwrap(), |r| rewrite_at_random(r, &rewriting));
        prop_assert!(!outcome.as_ref().is_err_and(is_internal));
        let compiled = module.compile(&Target::host().unwrap()).and_then(|_| Module::parse("a", &module.to_string()));
        prop_assert!(compiled.is_ok(), "{compiled:?}\n{module}");
        Ok(())
    };
    TestRunner::new(config).run(&(calls(16), calls(4)), check).unwrap();
}

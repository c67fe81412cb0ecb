use ingot::{Error, Kind, Module, Op, Rewriter, Type, Value};

use crate::run;

const TEXT: &str = "
    var seen = i64 0
    func note(x: i64) -> i64 {
        Store seen x
        Ret x
    }
    export func f(x: i64) -> i64 {
        Store seen (Const64 [1000])
        If (Less64 x 0) -> negative join
    negative:
        flipped = StaticCall {note} (Neg64 x)
    join:
        size = Phi x flipped
        Ret (Add64 (Mul64 size 10) (Load <i64> seen))
    }";

fn rewritten(pass: impl FnOnce(&mut Rewriter)) -> Result<Module, Error> {
    let mut module = Module::parse("test.ssa", TEXT).unwrap();
    let before = module.to_string();
    let outcome = module.rewrite(module.symbol("f").unwrap(), pass);
    assert!(outcome.is_ok() || module.to_string() == before);
    outcome.map(|()| module)
}

fn find(r: &Rewriter, kind: Kind) -> Value {
    r.blocks().into_iter().flat_map(|block| r.values(block)).find(|&value| r.kind(value) == kind).unwrap()
}

#[test]
fn a_pass_reads_the_graph() {
    let module = rewritten(|r| {
        let [entry, negative, join] = r.blocks()[..] else { panic!("{:?}", r.blocks()) };
        assert_eq!((r.successors(entry), r.predecessors(join)), (vec![negative, join], vec![entry, negative]));
        assert_eq!((r.condition(entry), r.condition(join)), (Some(find(r, Kind::Op(Op::Less))), None));
        assert_eq!(r.operands(find(r, Kind::Phi)), [find(r, Kind::Param(0)), find(r, Kind::Result(0))]);
        assert_eq!(r.operands(find(r, Kind::Call("note"))), [find(r, Kind::Op(Op::Neg))]);
        assert_eq!([Kind::Load, Kind::Store].map(|kind| r.type_of(find(r, kind))), [Some(Type::I64), None]);
    });
    assert_eq!([2, -3].map(|x| run(module.as_ref().unwrap(), x)), [1020, 33]);
}

#[test]
fn a_pass_replaces_and_erases() {
    let module = rewritten(|r| {
        let (product, three) = (find(r, Kind::Op(Op::Mul)), r.int(Type::I64, 3));
        let shifted = r.insert(product, Op::ShiftLeft, &[r.operands(product)[0], three]);
        r.replace(product, shifted);
        r.replace(find(r, Kind::Result(0)), find(r, Kind::Op(Op::Neg)));
        r.erase(find(r, Kind::Call("note")));
        r.erase(find(r, Kind::Store));
    });
    assert_eq!([2, -3].map(|x| run(module.as_ref().unwrap(), x)), [16, 24]);
}

#[test]
fn a_pass_takes_one_side_of_a_branch_and_splices_it() {
    let module = rewritten(|r| {
        let [entry, negative, join] = r.blocks()[..] else { panic!("{:?}", r.blocks()) };
        r.keep_successor(entry, 0);
        r.splice(negative);
        r.splice(join);
        assert_eq!(r.blocks(), [entry]);
    });
    assert_eq!(run(&module.unwrap(), 2), -22);
}

#[test]
fn a_block_is_spliced_once_its_other_predecessor_is_unreachable() {
    let module = rewritten(|r| {
        let [entry, _, join] = r.blocks()[..] else { panic!("{:?}", r.blocks()) };
        r.keep_successor(entry, 1);
        assert_eq!(r.predecessors(join), [entry]);
        r.splice(join);
    });
    assert_eq!(run(&module.unwrap(), -3), 970);
}

#[test]
fn a_wrong_pass_leaves_the_function_as_it_was() {
    let problem = |pass: fn(&mut Rewriter)| rewritten(pass).unwrap_err().message().to_owned();
    assert!(problem(|r| r.erase(find(r, Kind::Op(Op::Mul)))).contains("which is removed"));
    assert!(problem(|r| r.replace(find(r, Kind::Phi), find(r, Kind::Op(Op::Neg)))).contains("does not dominate"));
    assert!(problem(|r| r.replace(find(r, Kind::Phi), find(r, Kind::Op(Op::Less)))).contains("of one type"));
    assert!(problem(|r| r.splice(r.blocks()[2])).contains("expected one jump"));
    assert!(problem(|r| r.keep_successor(r.blocks()[2], 0)).contains("has no successor 0"));
}

#[test]
fn passes_run_by_name() {
    let mut module = Module::parse("test.ssa", TEXT).unwrap();
    module.run_passes(&["inline", "cse"]).unwrap();
    assert!(!module.to_string().contains("StaticCall"));
    assert_eq!(run(&module, -3), 33);
    assert!(module.run_passes(&["polish"]).unwrap_err().message().starts_with("there is no pass"));
}

//! Random walks through random graphs: each read must give what the walk last assigned.

use cranelift_entity::SecondaryMap;
use ingot_base::Pos;
use proptest::prelude::{Rng, Strategy, any, proptest};
use proptest::test_runner::{Config, RngSeed, TestRng};

use super::{Var, Variables};
use crate::{Abi, BlockId, BlockKind, Builder, Func, Op, Param, Sig, Signature, Symbol, Ty, ValueId};

fn below(random: &mut TestRng, limit: usize) -> usize {
    random.next_u32() as usize % limit
}

/// A chain of blocks, with the edges that `branch` adds from one place to another.
fn graph(size: usize, mut branch: impl FnMut(usize) -> Option<usize>) -> Func {
    let sig = Sig::new(Signature { abi: Abi::Registers, params: Vec::new(), results: Vec::new() });
    let mut func = Func::new(Symbol::func("random"), sig, Pos { file: "random".into(), line: 1, col: 1 });
    let blocks: Vec<BlockId> = [func.entry()].into_iter().chain((0..size).map(|_| func.add_block(func.loc))).collect();
    for from in 0..size {
        for to in [from + 1].into_iter().chain(branch(from)) {
            func.add_edge(blocks[from], blocks[to.clamp(1, size)]);
        }
    }
    func
}

#[derive(Clone)]
enum Access {
    Read(Var, ValueId),
    Assign(Var, i64),
}

/// One read and one assignment in each block.
fn add_accesses(func: &mut Func, random: &mut TestRng, count: usize) -> SecondaryMap<BlockId, Vec<Access>> {
    let (mut variables, mut accesses) = (Variables::default(), SecondaryMap::<BlockId, Vec<Access>>::new());
    let vars: Vec<Var> = (0..count).map(|_| variables.declare(Ty::I64)).collect();
    for block in func.order.clone() {
        let (read, assigned) = (vars[below(random, count)], vars[below(random, count)]);
        accesses[block].push(Access::Read(read, variables.read(func, block, read)));
        let constant = func.append(block, func.loc, Op::Const64, Ty::I64, &[]);
        func[constant].aux_int = i64::from(block.as_u32()) + 1;
        variables.assign(block, assigned, constant);
        accesses[block].push(Access::Assign(assigned, func[constant].aux_int));
    }
    variables.finish(func);
    accesses
}

fn walk(func: &Func, accesses: &SecondaryMap<BlockId, Vec<Access>>, random: &mut TestRng) {
    let (mut phis, mut vars) = (SecondaryMap::<ValueId, i64>::new(), SecondaryMap::<Var, i64>::new());
    let number = |phis: &SecondaryMap<ValueId, i64>, value: ValueId| func[value].as_const().unwrap_or(phis[value]);
    let mut block = func.entry();
    for _ in 0..1000 {
        for access in &accesses[block] {
            match *access {
                Access::Read(var, value) => assert_eq!(number(&phis, value), vars[var]),
                Access::Assign(var, number) => vars[var] = number,
            }
        }
        let succs = &func[block].succs;
        let Some(edge) = succs.get(below(random, succs.len().max(1))) else { return };
        let own = func[edge.block].values.iter().filter(|&&value| func[value].op == Op::Phi);
        let inputs: Vec<_> = own.map(|&phi| (phi, number(&phis, func[phi].args[edge.index as usize]))).collect();
        inputs.into_iter().for_each(|(phi, input)| phis[phi] = input);
        block = edge.block;
    }
}

fn random() -> impl Strategy<Value = TestRng> {
    any::<()>().prop_perturb(|(), random| random)
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_read_gives_the_last_assignment(mut random in random(), size in 1..200usize, count in 1..40usize, gap in 1..40usize) {
        let near = |from: usize| (below(&mut random, gap) == 0).then(|| (from + below(&mut random, 20)).saturating_sub(7));
        let mut func = graph(size, near);
        let accesses = add_accesses(&mut func, &mut random, count);
        (0..10).for_each(|_| walk(&func, &accesses, &mut random));
    }
}

#[test]
fn phis_grow_with_the_blocks_however_many_variables_last() {
    let mut func = graph(4000, |from| (from % 2 == 0).then_some(from + 2));
    add_accesses(&mut func, &mut TestRng::deterministic_rng(Default::default()), 400);
    assert!(func.values.len() < 10 * 4000, "{} values", func.values.len());
}

/// `f(p)` runs a switch in a loop. Case `i` sets its variable from an earlier case's, and stores it at `p`.
fn state_machine(cases: usize) -> Func {
    let sig = Sig::new(Signature { abi: Abi::Registers, params: vec![Param::scalar(Ty::Ptr)], results: Vec::new() });
    let mut b = Builder::new(Symbol::func("machine"), sig, Pos::generated());
    let (out, state) = (b.args()[0], b.declare(Ty::I64));
    let vars: Vec<Var> = (0..cases).map(|_| b.declare(Ty::I64)).collect();
    let (head, targets) = (b.open_block(), Vec::from_iter((0..=cases).map(|_| b.block())));
    b.switch_to(head);
    let index = b.read(state);
    b.end(BlockKind::JumpTable, &[index], &targets);
    for (case, &var) in vars.iter().enumerate() {
        b.switch_to(targets[case]);
        let (other, next) = (b.read(vars[case / 2]), b.int(Ty::I64, case as i64 + 1));
        let sum = b.op(Op::Add64, Ty::I64, &[other, next]);
        b.store(out, 0, sum);
        b.assign(var, sum);
        b.assign(state, next);
        b.jump(head);
    }
    b.switch_to(targets[cases]);
    b.ret(&[]);
    b.finish()
}

#[test]
fn arguments_of_phis_grow_with_the_cases_of_a_state_machine() {
    let arguments = |func: &Func| func.live_values().map(|value| func[value].args.len()).sum::<usize>();
    let [small, medium, large] = [50, 1000, 4000].map(state_machine);
    [&small, &medium].into_iter().for_each(|func| crate::verify(func).unwrap());
    assert!(small.slots.is_empty() && large.slots.len() == 1);
    assert!(arguments(&large) < 5 * arguments(&medium), "{} and {}", arguments(&medium), arguments(&large));
}

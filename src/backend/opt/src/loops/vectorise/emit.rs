//! Puts the guards and the vector loops on the way into the original one.

use ingot_ssa::{BlockKind, Editor, Func, Likely, Op, Ty, ValueId};

use super::guards::{Guards, Start};
use super::plan::Plan;
use super::scalars::{Junction, advanced, binary, by_size};
use super::search::Prelude;
use super::stage::{Progress, Stages};
use crate::edit::phis;
use crate::loops::Loop;

pub(super) fn add_vector_loops(func: &mut Func, looped: &Loop, plan: &Plan) {
    let (header, before) = (looped.header(), looped.preheader(func));
    let (variables, loc): (Vec<ValueId>, _) = (phis(func, header).collect(), func[header].loc);
    let initial: Vec<ValueId> = variables.iter().map(|&phi| func[phi].args[looped.entry]).collect();
    let at = &mut Editor::new(func, before, loc);
    let mut entry = Junction::new(at);
    at.func.move_exit(before, entry.block);
    let mut test = None;
    let (start, limit) = match plan.prelude {
        None => (initial, None),
        Some(prelude) => {
            let mut first = Start::new(plan, &looped.blocks, variables.iter().copied().zip(initial.iter().copied()));
            let counter = first.value(at, prelude.counter);
            let nearer = prelude.nearer_limit(at, counter);
            entry.jump(at, [&initial[..], &[nearer]].concat());
            test = Some(divert_exit(at, looped, prelude));
            (variables.clone(), Some(prelude.limit))
        }
    };

    let mut failure = Junction::new(at);
    let mut values = Start::new(plan, &looped.blocks, variables.iter().copied().zip(start.iter().copied()));
    at.memory = values.value(at, plan.memory);
    let count = Guards { start: &mut values, failure: &mut failure }.emit(at);
    let Progress { done, memory, totals } = Stages::emit(at, plan, &mut values, count);
    let end =
        variables.iter().zip(&start).map(|(phi, &start)| match plan.body.counters.iter().find(|it| it.0 == *phi) {
            Some(&(_, step)) => advanced(at, start, step, done),
            None => plan.body.carried.iter().position(|it| it == phi).map_or(memory, |index| totals[index]),
        });
    let end = end.chain(limit).collect();
    entry.jump(at, end);
    failure.enter(at);
    entry.jump(at, start.into_iter().chain(limit).collect());

    let merged = entry.enter(at);
    variables.iter().zip(&merged).for_each(|(&phi, &value)| at.func[phi].args[looped.entry] = value);
    for (user, index) in test.into_iter().flatten() {
        at.func[user].args[index] = merged[variables.len()];
    }
}

/// Goes on where the loop has stopped short of its real limit. Gives the operands that are to be its present limit.
fn divert_exit(at: &mut Editor, looped: &Loop, prelude: Prelude) -> [(ValueId, usize); 2] {
    let header = looped.header();
    let old = at.func[at.func[header].controls[0]].clone();
    let test = at.func.append(header, old.loc, old.op, Ty::Bool, &old.args);
    at.func[header].controls[0] = test;

    let (stop, rest) = (at.func.split_edge(header, prelude.exit), at.new_block());
    at.enter(stop);
    let equal = by_size([Op::Eq8, Op::Eq16, Op::Eq32, Op::Eq64], at.ty(prelude.limit).size());
    let is_done = binary(at, equal, prelude.limit, prelude.limit);
    at.func[stop].set_exit(BlockKind::If, &[is_done]);
    at.jump(rest);
    at.func[stop].likely = Likely::Weights([3, 1]);
    at.enter(rest);
    [(test, prelude.limit_index), (is_done, 0)]
}

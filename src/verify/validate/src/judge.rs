//! Tries one method after another on a pair, the cheapest first.

use ingot_prove::{Solver, SolverError, Status, Verdict};
use ingot_ssa::{Op, Sym};
use rustc_hash::FxHashSet;

use crate::product::{Method, Outcome, Product};
use crate::program::{Action, EventKind, Instruction, ObjectKind, Program, Side, lower};
use crate::run::{Refutation, Runner};
use crate::solve::Prover;
use crate::{Language, Pair};

/// How many random runs come before the costlier proofs, and how many in all before a verdict weaker than a proof.
const RUNS: [u64; 2] = [12, 80];
const RUNS_OF_FILES: [u64; 2] = [200, 1000];
/// Files with loops are also run a few times on numbers up to each of these, for what shows only after many iterations.
const LONG_COUNTS: [u64; 3] = [600, 3000, 20_000];
const LONG_RUNS: u64 = 6;
/// How much each method may ask of the solver, in short queries.
const QUERIES: i32 = 60;
const QUERIES_OF_FILES: i32 = 2000;
/// The bounds for files whose loops always run longer than the usual ones.
const LONG_BOUNDS: [u32; 2] = [33, 129];

/// Whether the second function of the pair refines the first.
pub fn judge(pair: &Pair, solver: &Solver) -> Result<Verdict, SolverError> {
    for (func, which) in pair.funcs.into_iter().zip(["first", "second"]) {
        if let Err(fault) = ingot_ssa::verify(func) {
            return Ok(Verdict::new(Status::Invalid, format!("the {which} function is malformed: {fault}")));
        }
    }
    let [before, after] = pair.funcs;
    let values = |func: &ingot_ssa::Func| {
        let shape = |(ty, layout): (ingot_ssa::Ty, Option<ingot_ssa::Layout>)| (ty, layout.map(|layout| layout.size));
        [Vec::from_iter(func.sig.param_values().map(shape)), Vec::from_iter(func.sig.result_values().map(shape))]
    };
    let is_for_c = !pair.is_step && pair.language == Language::C && !pair.frame_is_seen;
    if (values(before) != values(after) || is_for_c && before.sig != after.sig) && pair.argument_registers.is_none() {
        return Ok(match pair.is_step {
            true => Verdict::new(Status::Unsupported, "it changes the signature"),
            false => Verdict::new(Status::Invalid, "the signatures differ"),
        });
    }
    let programs = match lower(pair, Side::Before).and_then(|before| Ok([before, lower(pair, Side::After)?])) {
        Ok(programs) => programs,
        Err(missing) => return Ok(Verdict::new(Status::Unsupported, missing)),
    };
    if joins_objects(pair, &programs) {
        return Ok(Verdict::new(Status::Unsupported, "several objects come to share one allocation"));
    }
    let mut product = Product::new(pair, &programs, Prover::new(solver, pair.is_step));
    let verdict = decide(pair, &programs, &mut product);
    let verdict = product.prover.error.map_or(Ok(verdict), Err)?;
    match programs[Side::After].outlived.as_slice() {
        outlived @ [_, ..] if holds(&verdict) => judge_by_calls(pair, outlived, solver),
        _ => Ok(verdict),
    }
}

fn holds(verdict: &Verdict) -> bool {
    matches!(verdict.status, Status::Proved | Status::Bounded)
}

/// A proof took these callees' frames to last. It stands only if there is also one in which their calls stay calls.
fn judge_by_calls(pair: &Pair, kept: &[Sym], solver: &Solver) -> Result<Verdict, SolverError> {
    let mut callees = pair.callees.clone();
    callees.iter_mut().for_each(|funcs| funcs.retain(|func| !kept.contains(&func.sym)));
    let verdict = judge(&Pair { callees, ..*pair }, solver)?;
    let doubt = || Verdict::new(Status::Unsupported, format!("an address in the frame of {} may outlive it", kept[0]));
    Ok(if holds(&verdict) { verdict } else { doubt() })
}

/// Whether a step makes fewer objects, one of them of a new kind. Proofs and runs both pair objects one to one.
fn joins_objects(pair: &Pair, programs: &[Program; 2]) -> bool {
    let [before, after] = programs.each_ref().map(|program| {
        Vec::from_iter(program.objects.values().filter(|object| matches!(object.kind, ObjectKind::New { .. })))
    });
    let least = before.iter().map(|object| object.size).min().unwrap_or(0);
    pair.is_step
        && pair.callees[Side::Before].is_empty()
        && after.len() < before.len()
        && after.iter().any(|object| object.size > least && !before.contains(object))
}

/// What an instruction does that has no meaning.
#[derive(PartialEq, Eq, Hash)]
enum Effect {
    Event(EventKind, Option<Sym>),
    Op(Op),
}

fn effect(program: &Program, instruction: &Instruction) -> Option<Effect> {
    match &instruction.action {
        Action::Event(event) if !event.kind.is_last() => {
            Some(Effect::Event(event.kind.clone(), program.callee(instruction)))
        }
        &Action::Unknown(op, _) => Some(Effect::Op(op)),
        _ => None,
    }
}

fn decide(pair: &Pair, programs: &[Program; 2], product: &mut Product) -> Verdict {
    let has_loops = programs.iter().any(Program::has_loops);
    let proved = |how: &str| Verdict::new(Status::Proved, if has_loops { how } else { "" });
    let mut prove = |method, asks_solver: bool| {
        product.prover.allowance = if pair.is_step { QUERIES } else { QUERIES_OF_FILES } * i32::from(asks_solver);
        (product.prove(method), product.exposes_new_slot())
    };
    let (mut reason, exposes_new_slot) = match prove(Method::Induction, false) {
        (Outcome::Holds { .. }, _) => return proved("by induction"),
        (Outcome::Open { reason, .. }, exposes_new_slot) => (reason, exposes_new_slot),
        (Outcome::NoRunEnds, _) => unreachable!("induction cuts off no run"),
    };

    // A step may put one thing without a meaning in the place of another. Between two modules, that is a difference.
    let [before, after] = programs;
    let known: FxHashSet<Effect> = before.instructions().filter_map(|it| effect(before, it)).collect();
    let foreign = |it: &Instruction| {
        effect(after, it).filter(|effect| (pair.is_step || pair.language == Language::Go) && !known.contains(effect))
    };
    let reads_ahead = pair.is_step && after.has_vectors() && !before.has_vectors();
    let has_foreign_op = !reads_ahead && after.instructions().any(|it| matches!(foreign(it), Some(Effect::Op(_))));
    let mut runner =
        Runner { pair, programs, is_foreign: &|it| has_foreign_op || foreign(it).is_some(), reads_ahead, telling: 0 };
    let refuted = |Refutation { detail, counterexample }| Verdict {
        status: Status::Refuted,
        detail,
        counterexample: Some(counterexample),
    };
    let [early_runs, runs] = if pair.is_step { RUNS } else { RUNS_OF_FILES };
    if let Some(refutation) = (0..early_runs).find_map(|seed| runner.refute(seed, None)) {
        return refuted(refutation);
    }
    if reads_ahead {
        // Within any bound that can be afforded, no vector loop would run.
        let refutation = (early_runs..runs / 2).find_map(|seed| runner.refute(seed, None));
        return refutation.map_or_else(|| tested("a vector loop is not proved", runner.telling), refuted);
    }
    let missing = match after.instructions().find_map(foreign) {
        _ if exposes_new_slot && pair.is_step && !pair.frame_is_seen && pair.argument_registers.is_none() => {
            Some("an object whose address is handed on moves to the frame, which rests on escape analysis".into())
        }
        Some(Effect::Event(_, Some(callee))) => Some(format!("it brings in a call that has no meaning: {callee}")),
        Some(Effect::Event(kind, None)) => Some(format!("it brings in an op that has no meaning: {kind}")),
        Some(Effect::Op(op)) => Some(format!("it brings in an op that has no meaning: {op}")),
        None if pair.is_step && before.instructions().any(|it| it.is_open) => {
            Some("a slice, a map or an interface is made in a way that has no model".into())
        }
        None => None,
    };
    for asks_solver in [false, true].into_iter().filter(|_| missing.is_none()) {
        match prove(Method::Invariants, asks_solver).0 {
            Outcome::Holds { .. } => return proved("by induction"),
            Outcome::Open { reason: later, .. } => reason = later,
            Outcome::NoRunEnds => {}
        }
    }
    if let Some(refutation) = (early_runs..runs).find_map(|seed| runner.refute(seed, None)) {
        return refuted(refutation);
    }
    for count in LONG_COUNTS.into_iter().filter(|_| has_loops && !pair.is_step) {
        if let Some(refutation) = (0..LONG_RUNS).find_map(|seed| runner.refute_at_length(seed, count)) {
            return refuted(refutation);
        }
    }
    if let Some(missing) = missing {
        return Verdict::new(Status::Unsupported, missing);
    }
    let (mut pending, mut longer) = (Vec::from_iter(bounds(pair, programs).iter().rev().copied()), LONG_BOUNDS.iter());
    while let Some(bound) = pending.pop() {
        match prove(Method::Unrolling(bound), true).0 {
            Outcome::Holds { is_whole: true } => return proved("with every loop written out"),
            Outcome::Holds { .. } => {
                return Verdict::new(Status::Bounded, format!("for up to {bound} iterations of each loop"));
            }
            // Then none does within a lower bound either.
            Outcome::NoRunEnds => pending = Vec::from_iter(longer.next().copied().filter(|_| !pair.is_step)),
            Outcome::Open { witnesses, .. } => {
                if let Some(refutation) =
                    witnesses.iter().find_map(|it| (0..4).find_map(|seed| runner.refute(seed, Some(it))))
                {
                    return refuted(refutation);
                }
            }
        }
    }
    tested(&reason, runner.telling)
}

fn tested(reason: &str, telling_runs: u32) -> Verdict {
    match telling_runs {
        0 => Verdict::new(Status::Unsupported, format!("{reason}; no random run got as far as an event")),
        runs => Verdict::new(Status::Tested, format!("{reason}; {runs} random runs agree")),
    }
}

/// The bounds to try in turn. The work grows with a power of the bound, by how deep loops nest.
fn bounds(pair: &Pair, programs: &[Program; 2]) -> &'static [u32] {
    let depth = programs[Side::Before].blocks.values().map(|block| block.loops.len()).max().unwrap_or(0);
    match (depth, programs[Side::Before].size) {
        (0, _) => &[1],
        (1, ..100) if !pair.is_step => &[9, 4, 2],
        (1, ..150) => &[5, 2],
        (_, ..100) if !pair.is_step => &[3, 2],
        _ => &[2],
    }
}

//! The vector loops. Each goes on from where the one before it stopped.
//!
//! Go's runtime saves only 128 bits of each register when it stops a goroutine by a signal, so it must not stop one in the
//! wide loop. That loop therefore runs in short stretches. Before each it looks whether the runtime is waiting, and if so
//! leaves the rest to the loops after it, which can be stopped anywhere.

use ingot_ssa::{Aux, Editor, Likely, Op, Symbol, Ty, ValueId};

use super::WideVectors;
use super::batch::{Emitter, Origins};
use super::guards::Start;
use super::lanes::{Share, repeated};
use super::plan::{Plan, Stage};
use super::scalars::{Junction, Top, at_least, binary, lesser, resize, with_constant};

/// Some microseconds' worth.
const BATCHES_IN_A_STRETCH: i64 = 2048;
const USUALLY_REPEATS: Likely = Likely::Weights([15, 1]);
const SELDOM_REPEATS: Likely = Likely::Weights([1, 7]);

#[derive(Clone)]
pub(super) struct Progress {
    /// How many iterations.
    pub done: ValueId,
    pub memory: ValueId,
    /// For each reduction: its variable, or within a vector loop the shares so far.
    pub totals: Vec<ValueId>,
}

impl Progress {
    fn list(&self) -> Vec<ValueId> {
        [&[self.done, self.memory], &self.totals[..]].concat()
    }

    fn of(list: &[ValueId]) -> Progress {
        Progress { done: list[0], memory: list[1], totals: list[2..].to_vec() }
    }
}

pub(super) struct Stages<'a> {
    plan: &'a Plan,
    origins: Origins,
    count: ValueId,
}

impl Stages<'_> {
    pub fn emit(at: &mut Editor, plan: &Plan, start: &mut Start, count: ValueId) -> Progress {
        let stages = Stages { plan, origins: Origins::new(at, plan, start), count };
        let totals = plan.body.carried.iter().map(|&phi| start.value(at, phi)).collect();
        let mut progress = Progress { done: at.constant(Ty::I64, 0), memory: at.memory, totals };
        for stage in &plan.stages {
            let mut after = Junction::new(at);
            let is_long = stages.has_left(at, &progress, stage.least_count);
            after.unless(at, is_long, Likely::Unknown, progress.list());
            let end = match stage.wide {
                Some(wide) => stages.wide(at, stage, wide, progress, &mut after),
                None => stages.narrow(at, stage, progress),
            };
            after.jump(at, end.list());
            progress = Progress::of(&after.enter(at));
        }
        progress
    }

    fn has_left(&self, at: &mut Editor, progress: &Progress, least: u64) -> ValueId {
        let left = binary(at, Op::Sub64, self.count, progress.done);
        at_least(at, left, least as i64)
    }

    fn narrow(&self, at: &mut Editor, stage: &Stage, progress: Progress) -> Progress {
        // So far only whole turns of this loop's length have been done.
        let end = with_constant(at, Op::And64, self.count, -(stage.iterations() as i64));
        let shares = self.vector_loop(at, stage, &progress, end);
        self.combine(at, stage, progress, shares)
    }

    fn wide(
        &self,
        at: &mut Editor,
        stage: &Stage,
        wide: WideVectors,
        progress: Progress,
        after: &mut Junction,
    ) -> Progress {
        at.memory = progress.memory;
        if let Some((name, offset)) = wide.flag {
            let features = at.address(Ty::Ptr, Symbol::read_data(name));
            let has_them = at.load(Ty::Bool, features, offset);
            after.unless(at, has_them, Likely::Weights([15, 1]), progress.list());
        }
        let whole = with_constant(at, Op::And64, self.count, -(stage.iterations() as i64));
        let (top, progress) = self.enter_loop(at, &progress);
        if let Some(offset) = wide.stop_request {
            let goroutine = at.memory_op(Op::GetG, Ty::RawPtr, 0, Aux::None, &[]);
            let guard = at.load(Ty::I64, goroutine, offset);
            let may_go_on = at_least(at, guard, 0);
            after.unless(at, may_go_on, Likely::First, progress.list());
        }
        let furthest = with_constant(at, Op::Add64, progress.done, BATCHES_IN_A_STRETCH * stage.lanes() as i64);
        let (end, stretch) = (lesser(at, whole, furthest), at.new_block());
        at.jump(stretch);
        at.enter(stretch);
        at.memory_op(Op::WideBegin, Ty::Void, 0, Aux::None, &[]);
        let shares = self.vector_loop(at, stage, &progress, end);
        at.memory_op(Op::WideEnd, Ty::Void, 0, Aux::None, &[]);
        let progress = self.combine(at, stage, progress, shares);
        let is_cut_short = binary(at, Op::Eq64, progress.done, furthest);
        after.unless(at, is_cut_short, SELDOM_REPEATS, progress.list());
        let has_more = binary(at, Op::Less64, furthest, whole);
        self.repeat_if(at, &top, has_more, Likely::Unknown, &progress);
        progress
    }

    fn has_stores(&self) -> bool {
        self.plan.streams.iter().any(|stream| stream.is_store)
    }

    /// Memory gets a phi only if it changes, since the code after the loop may go on with the old one.
    fn enter_loop(&self, at: &mut Editor, progress: &Progress) -> (Top, Progress) {
        let top = Top::enter(at, &self.changing(progress));
        let mut list = top.phis.clone();
        if !self.has_stores() {
            list.insert(1, progress.memory);
        }
        at.memory = list[1];
        (top, Progress::of(&list))
    }

    fn repeat_if(&self, at: &mut Editor, top: &Top, condition: ValueId, likely: Likely, progress: &Progress) {
        top.repeat_if(at, condition, likely, &self.changing(progress));
    }

    fn changing(&self, progress: &Progress) -> Vec<ValueId> {
        let mut list = progress.list();
        if !self.has_stores() {
            list.remove(1);
        }
        list
    }

    /// Does at least one turn, unless the data stops it. Its totals are words whose low bytes are all the shares combined.
    fn vector_loop(&self, at: &mut Editor, stage: &Stage, before: &Progress, end: ValueId) -> Progress {
        let (batch, mut emitter) = (&stage.batch, Emitter::new(at, self.plan, stage, &self.origins));
        let totals =
            batch.shares.iter().map(|share| emitter.constant(at, repeated(share.identity, share.size))).collect();
        let (top, turn) = self.enter_loop(at, &Progress { totals, ..before.clone() });
        let mut after = Junction::new(at);
        emitter.start_turn(turn.done);
        if let Some(leaving) = emitter.leaving(at) {
            let leaves = at.op(Op::VAny, Ty::Bool, &[leaving]);
            let stays = at.op(Op::Not, Ty::Bool, &[leaves]);
            let (going_on, hit) = (at.new_block(), at.new_block());
            at.branch(stays, USUALLY_REPEATS, [going_on, hit]);
            at.enter(hit);
            let done = self.up_to_hit(at, stage, turn.done, leaving);
            after.jump(at, Progress { done, ..turn.clone() }.list());
            at.enter(going_on);
        }
        let shares = emitter.finish_turn(at);
        let added = batch.shares.iter().zip(shares).zip(&turn.totals);
        let totals = added.map(|((share, new), &total)| binary(at, share.op, total, new)).collect();
        let done = with_constant(at, Op::Add64, turn.done, stage.iterations() as i64);
        let (next, has_more) = (Progress { done, memory: at.memory, totals }, binary(at, Op::Less64, done, end));
        self.repeat_if(at, &top, has_more, USUALLY_REPEATS, &next);
        after.jump(at, next.list());

        let last = Progress::of(&after.enter(at));
        at.memory = last.memory;
        let totals =
            batch.shares.iter().zip(&last.totals).map(|(share, &total)| across_lanes(at, share, total)).collect();
        Progress { totals, ..last }
    }

    /// The lanes before the first that leaves are done too, if they have nothing else to do.
    fn up_to_hit(&self, at: &mut Editor, stage: &Stage, done: ValueId, leaving: ValueId) -> ValueId {
        if stage.wide.is_some() || self.has_stores() || !self.plan.reductions.is_empty() || self.plan.falls() {
            return done;
        }
        let signs = at.op(Op::VSigns, Ty::I64, &[leaving]);
        let bytes = at.op(Op::Ctz64, Ty::I64, &[signs]);
        let lanes = with_constant(at, Op::Rsh64Ux64, bytes, stage.batch.narrowest.ilog2().into());
        binary(at, Op::Add64, done, lanes)
    }

    fn combine(&self, at: &mut Editor, stage: &Stage, before: Progress, shares: Progress) -> Progress {
        let each = self.plan.reductions.iter().zip(&stage.batch.shares).zip(before.totals.iter().zip(&shares.totals));
        let totals = each.map(|((reduction, share), (&total, &word))| {
            let lane = resize(at, word, share.size, false);
            let mut new = resize(at, lane, reduction.ty.size(), share.signed);
            if reduction.ty == Ty::Bool {
                let zero = at.constant(Ty::I8, 0);
                new = binary(at, Op::Neq8, new, zero);
            }
            reduction.combine(at, total, new)
        });
        Progress { totals: totals.collect(), ..shares }
    }
}

/// Folds the upper half onto the lower until one lane is left.
fn across_lanes(at: &mut Editor, share: &Share, mut total: ValueId) -> ValueId {
    let halves = [Op::VHighs, Op::VZipHigh64];
    for &upper in &halves[usize::from(at.ty(total) == Ty::V128)..] {
        let upper = binary(at, upper, total, total);
        total = binary(at, share.op, total, upper);
    }
    for bytes in [4, 2, 1].into_iter().filter(|&bytes| bytes >= share.size) {
        let upper = with_constant(at, Op::VRsh64u, total, 8 * bytes as i64);
        total = binary(at, share.op, total, upper);
    }
    at.op(Op::VFirst64, Ty::I64, &[total])
}

//! Decides whether a loop is vectorised, at which widths, and from what length.

use ingot_ssa::{Func, Op, Ty, ValueId};

use super::body::{Body, Guard};
use super::graph::{Binary, Count, Order};
use super::lanes::{Batch, Effects, Inst};
use super::reduction::Reduction;
use super::refusal::{Attempt, Refusal, require};
use super::search::Prelude;
use super::streams::{self, Apart, Stream};
use super::translate::Translator;
use super::{Costs, Vectors, WideVectors};
use crate::Estimate;
use crate::edit::phis;
use crate::loops::Loop;

const MAX_REDUCTIONS: usize = 6;
/// The instructions that a batch may have, and those up to which a vector loop does several on each turn.
const MAX_COST: u32 = 200;
const UNROLLED_COST: u32 = 16;
const MAX_BATCHES: u32 = 4;
/// No shorter loop enters the guards.
const LEAST_COUNT: u64 = 8;
/// One that is known to be shorter is left alone.
const LEAST_KNOWN_COUNT: i64 = 16;
/// What a guard, a test of overlap and the end of a reduction cost, and how much else there is to start a vector loop.
const GUARD_COST: u32 = 3;
const TEST_COST: u32 = 4;
const FOLD_COST: u32 = 12;
const START_COST: u32 = 8;

/// One vector loop.
pub(super) struct Stage {
    pub batch: Batch,
    pub wide: Option<WideVectors>,
    /// For each turn.
    pub batches: u64,
    /// It is worth starting with this many iterations left.
    pub least_count: u64,
    /// Of a batch.
    cost: u32,
}

pub(super) struct Plan {
    pub body: Body,
    pub streams: Vec<Stream>,
    pub tests: Vec<Apart>,
    /// By the body's carried variables.
    pub reductions: Vec<Reduction>,
    /// The wider first.
    pub stages: Vec<Stage>,
    pub prelude: Option<Prelude>,
    pub least_count: u64,
    pub survives_faults: Option<u64>,
    /// The header's phi of memory, or else the memory that the loop reads.
    pub memory: ValueId,
}

impl Plan {
    pub fn new<'a>(
        func: &Func,
        looped: &Loop,
        is_nested: bool,
        vectors: &Vectors,
        estimate: &dyn Fn() -> &'a Estimate,
    ) -> Attempt<Plan> {
        let (mut body, header) = (Body::new(func, looped)?, looped.header());
        let streams = streams::group(&body.accesses)?;
        let effects = effects(func, &mut body, &streams)?;
        let is_busy = !estimate().is_cold(header) && estimate().turns(header) >= LEAST_COUNT as f32;
        require(is_busy && !is_known_to_be_short(func, looped, &body), Refusal::Short)?;
        let prelude = Prelude::find(func, looped, &body)?;
        require(
            prelude.is_none_or(|it| !it.is_likely_to_end_soon(func, looped, is_nested, &body, &effects)),
            Refusal::Short,
        )?;

        let wide = vectors.wide.and_then(|wide| Stage::new(&effects, &streams, body.cost, wide.costs, Some(wide)));
        let narrow = Stage::new(&effects, &streams, body.cost, vectors.narrow, None);
        let mut stages = Vec::from_iter(wide.into_iter().chain(narrow));
        let first = stages.first_mut().ok_or(Refusal::Unprofitable)?;
        // A search must test all its batches before it stores any, and only one without others can tell which lane hit.
        if effects.leaves.is_none() || first.wide.is_some() && effects.stores.is_empty() {
            // No other vector loop follows a narrow one, to do what is left of a long turn.
            let most = if first.wide.is_some() { MAX_BATCHES } else { MAX_BATCHES / 2 };
            first.batches = 1 << (UNROLLED_COST / first.cost).clamp(1, most).ilog2();
        }
        first.least_count = first.least_count.max(first.iterations());
        let tests = streams::overlap_tests(func, &body.accesses, &streams, first.lanes() as i64)?;

        let guard_cost = GUARD_COST * body.guards.len() as u32 + TEST_COST * tests.len() as u32;
        let least_count =
            stages.iter().map(|stage| stage.least_count.max(stage.count_that_saves(guard_cost, body.cost)));
        let least_count = least_count.min().unwrap_or(0).max(LEAST_COUNT);
        let memory = phis(func, header).find(|&phi| func[phi].ty == Ty::Mem);
        let memory = memory.unwrap_or_else(|| func[body.accesses[0].value].last_arg());
        let (reductions, survives_faults) = (effects.reductions, vectors.survives_faults);
        Ok(Plan { body, streams, tests, reductions, stages, prelude, least_count, survives_faults, memory })
    }

    pub fn most_lanes(&self) -> u64 {
        self.stages[0].lanes()
    }

    pub fn falls(&self) -> bool {
        self.streams.iter().any(|stream| stream.step < 0)
    }
}

fn effects(func: &Func, body: &mut Body, streams: &[Stream]) -> Attempt<Effects> {
    require(body.carried.len() <= MAX_REDUCTIONS, Refusal::Recurrence)?;
    require(body.carried.iter().all(|&phi| !func[phi].ty.is_address()), Refusal::Pointers)?;
    require(body.carried.iter().all(|&phi| !func[phi].ty.is_float()), Refusal::FloatReduction)?;
    let mut translator = Translator::new(func, body, streams);
    let nexts: Vec<_> = body.carried.iter().map(|&phi| translator.merged(phi)).collect::<Attempt<_>>()?;
    let (mut reductions, mut orders) = (Vec::new(), Vec::new());
    for (index, &phi) in body.carried.iter().enumerate() {
        let (graph, ty) = (&mut translator.graph, func[phi].ty);
        if let Some(reduction) = Reduction::find(graph, index, ty, nexts[index]) {
            reductions.push(reduction);
            continue;
        }
        let (reduction, other) = Reduction::find_after_else(graph, index, ty, &nexts).ok_or(Refusal::Recurrence)?;
        let other = Some(body.carried[other]).filter(|&other| func[other].ty == ty).ok_or(Refusal::Recurrence)?;
        let (least, most) = if matches!(reduction.op, Binary::Max(_)) { (other, phi) } else { (phi, other) };
        orders.push((least, most, reduction.order() == Some(Order::Signed)));
        reductions.push(reduction);
    }
    let leaves = if body.data_exits.is_empty() { None } else { Some(translator.leaves()?) };
    let mut stores = Vec::new();
    for (index, stream) in streams.iter().enumerate().filter(|(_, stream)| stream.is_store) {
        let size = stream.members[0].0.size;
        let field = |offset| {
            let is_there = |value| stream.members.iter().any(|it| it.0.value == value && it.1 == offset);
            translator.stored(body.accesses.iter().map(|access| access.value).filter(|&it| is_there(it)), size as u64)
        };
        stores.push((index, (0..stream.step.abs()).step_by(size as usize).map(field).collect::<Attempt<Vec<_>>>()?));
    }
    let graph = translator.graph;
    let mut outputs = stores.iter().flat_map(|(_, fields)| fields).chain(&leaves);
    require(outputs.all(|&node| graph.carried(node) == 0), Refusal::Recurrence)?;
    require(leaves.is_some() || !stores.is_empty() || !reductions.is_empty(), Refusal::Unprofitable)?;
    orders.into_iter().for_each(|(least, most, signed)| body.add_order(least, most, signed));
    Ok(Effects { graph, leaves, stores, reductions })
}

fn is_known_to_be_short(func: &Func, looped: &Loop, body: &Body) -> bool {
    let at_start = |value: ValueId| match func[value].op {
        Op::Phi => func[func[value].args[looped.entry]].as_const(),
        _ => func[value].as_const(),
    };
    let is_given = |value: &ValueId| func[*value].op != Op::Phi || func[*value].block == looped.header();
    let number = |value: Option<ValueId>| value.filter(is_given).and_then(at_start);
    body.guards.iter().any(|guard| match *guard {
        Guard::Bound(bound) if bound.low.step > bound.high.step => {
            // An index that is checked starts at 0 or above.
            let low = number(bound.low.value).or((!bound.signed || bound.low.step > 0).then_some(0));
            let gap = low.zip(number(bound.high.value)).and_then(|(low, high)| high.checked_sub(low));
            gap.is_some_and(|gap| (0..LEAST_KNOWN_COUNT).contains(&(gap / (bound.low.step - bound.high.step))))
        }
        _ => false,
    })
}

impl Stage {
    /// `None` if it would gain too little on an iteration that costs `scalar`.
    fn new(
        effects: &Effects,
        streams: &[Stream],
        scalar: u32,
        costs: Costs,
        wide: Option<WideVectors>,
    ) -> Option<Stage> {
        let batch = Batch::new(effects, streams, costs);
        // With 256 bits, each chunk of a record that has several is put together from two halves.
        let chunk_cost =
            |stream: usize| 1 + u32::from(wide.is_some() && streams[stream].record_size() > batch.narrowest);
        let (mut cost, mut start_cost) = (2 * u32::from(batch.leaves.is_some()), START_COST);
        for reg in batch.used() {
            *if batch.invariants.contains(reg) { &mut start_cost } else { &mut cost } += match batch.insts[reg] {
                Inst::Op(op, _) | Inst::Shift(op, _, Count::Constant(_)) => costs(op)?,
                Inst::Shift(op, ..) => costs(op)? + 1,
                Inst::Const(_) => 1,
                Inst::Splat { .. } | Inst::Steps { .. } | Inst::Counter { .. } => 3,
                Inst::Chunk { stream, .. } => chunk_cost(stream),
            };
        }
        cost += batch.stores.iter().map(|(stream, chunks)| chunk_cost(*stream) * chunks.len() as u32).sum::<u32>();
        for share in &batch.shares {
            (cost, start_cost) = (cost + costs(share.op)?, start_cost + FOLD_COST + 2 * costs(share.op)?);
        }
        let mut stage = Stage { batch, wide, batches: 1, least_count: 0, cost };
        if cost > MAX_COST || stage.gain(scalar) == 0 {
            return None;
        }
        stage.least_count = stage.count_that_saves(start_cost << u32::from(wide.is_some()), scalar).max(stage.lanes());
        Some(stage)
    }

    /// What a batch saves. A processor has fewer units for vectors than for scalars, so its instructions count for more.
    fn gain(&self, scalar: u32) -> u64 {
        (u64::from(scalar) * self.lanes()).saturating_sub(u64::from(self.cost + 1) * 3 / 2)
    }

    fn count_that_saves(&self, saving: u32, scalar: u32) -> u64 {
        (u64::from(saving) * self.lanes()).div_ceil(self.gain(scalar))
    }

    /// The iterations of a batch.
    pub fn lanes(&self) -> u64 {
        self.batch.lanes() << u64::from(self.wide.is_some())
    }

    /// Those of a turn.
    pub fn iterations(&self) -> u64 {
        self.lanes() * self.batches
    }
}

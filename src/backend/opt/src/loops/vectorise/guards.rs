//! The tests before the vector loops, which also find how many iterations those may do.

use ingot_ssa::{Aux, BlockId, Editor, Likely, Op, Ty, Value, ValueId};
use rustc_hash::FxHashMap;

use super::body::{Bound, Guard, HUGE, Side};
use super::plan::Plan;
use super::scalars::{Junction, at_least, binary, lesser, resize, with_constant};
use super::streams::{Apart, Stream};

/// So that a short loop's way is the one without a jump.
const OFTEN_SHORT: Likely = Likely::Weights([1, 2]);

/// The loop's values as they would be on its next iteration, computed where they are first asked for.
pub(super) struct Start<'a> {
    plan: &'a Plan,
    /// Of the whole loop.
    blocks: &'a [BlockId],
    known: FxHashMap<ValueId, ValueId>,
}

impl<'a> Start<'a> {
    /// `variables` has each phi of the header with its value.
    pub fn new(plan: &'a Plan, blocks: &'a [BlockId], variables: impl Iterator<Item = (ValueId, ValueId)>) -> Self {
        Start { plan, blocks, known: variables.collect() }
    }

    /// Of a value that does not depend on the data.
    pub fn value(&mut self, at: &mut Editor, id: ValueId) -> ValueId {
        let id = self.plan.body.paths.resolve(id);
        if let Some(&known) = self.known.get(&id) {
            return known;
        } else if !self.blocks.contains(&at.func[id].block) {
            return id;
        }
        let Value { op, ty, aux_int, aux, args, .. } = at.func[id].clone();
        let memory = self.plan.memory;
        let args: Vec<_> = args.iter().map(|&arg| if at.ty(arg) == Ty::Mem { memory } else { arg }).collect();
        let args: Vec<_> = args.into_iter().map(|arg| self.value(at, arg)).collect();
        // What a shift promises of its count may hold only behind a branch.
        let is_shift = op.name().starts_with("Lsh") || op.name().starts_with("Rsh");
        let copy = at.op_aux(op, ty, if is_shift { 0 } else { aux_int }, aux, &args);
        self.known.insert(id, copy);
        copy
    }

    pub fn address(&mut self, at: &mut Editor, stream: &Stream) -> ValueId {
        let address = at.func[stream.first()].args[0];
        self.value(at, address)
    }

    fn side(&mut self, at: &mut Editor, side: Side, signed: bool) -> ValueId {
        let Some(value) = side.value else { return at.constant(Ty::I64, side.offset) };
        let value = self.value(at, value);
        let word = resize(at, value, 8, signed);
        if side.offset == 0 { word } else { with_constant(at, Op::Add64, word, side.offset) }
    }
}

pub(super) struct Guards<'a, 'b> {
    pub start: &'a mut Start<'b>,
    /// Where to go if one fails.
    pub failure: &'a mut Junction,
}

impl Guards<'_, '_> {
    /// Goes on where all have passed, and gives the count.
    pub fn emit(&mut self, at: &mut Editor) -> ValueId {
        let plan = self.start.plan;
        // The bytes after a record's last member are in the array if the next record is.
        let spare = i64::from(plan.streams.iter().any(Stream::overshoots));
        let mut count = None;
        for &guard in &plan.body.guards {
            let condition = match guard {
                Guard::Bound(bound) => {
                    let limit = self.bound(at, bound, plan.least_count as i64 + spare, count.is_none());
                    if let (None, Some(_), Some(offset)) = (count, limit, plan.survives_faults) {
                        self.faults_are_fatal(at, offset);
                    }
                    count = limit.into_iter().chain(count).reduce(|first, second| lesser(at, first, second));
                    continue;
                }
                Guard::Is(condition, true) => self.start.value(at, condition),
                Guard::Is(condition, false) => self.unary(at, Op::Not, condition),
                Guard::NonNil(pointer) => self.unary(at, Op::IsNonNil, pointer),
            };
            self.require(at, condition, Likely::First);
        }
        let count = with_constant(at, Op::Add64, count.expect("the loop counts"), -spare);
        if plan.body.reads_ahead() {
            // The lengths are known only now if a caller has made the slice.
            let most = at.constant(Ty::I64, HUGE / 2);
            let is_believable = binary(at, Op::Less64U, count, most);
            self.require(at, is_believable, Likely::First);
        }
        plan.tests.iter().for_each(|test| self.apart(at, test, count));
        count
    }

    fn faults_are_fatal(&mut self, at: &mut Editor, offset: u64) {
        let goroutine = at.memory_op(Op::GetG, Ty::RawPtr, 0, Aux::None, &[]);
        let survives = at.load(Ty::Bool, goroutine, offset);
        let is_fatal = at.op(Op::Not, Ty::Bool, &[survives]);
        self.require(at, is_fatal, Likely::First);
    }

    fn unary(&mut self, at: &mut Editor, op: Op, operand: ValueId) -> ValueId {
        let operand = self.start.value(at, operand);
        at.op(op, Ty::Bool, &[operand])
    }

    fn require(&mut self, at: &mut Editor, condition: ValueId, likely: Likely) {
        self.failure.unless(at, condition, likely, Vec::new());
    }

    /// Requires it of the first `least` iterations, and gives how many it holds for, unless it is all.
    fn bound(&mut self, at: &mut Editor, bound: Bound, least: i64, is_first: bool) -> Option<ValueId> {
        let [low, high] = [bound.low, bound.high].map(|side| self.start.side(at, side, bound.signed));
        let (closing, strictness) = (bound.low.step - bound.high.step, i64::from(bound.is_strict));
        let at_most = if bound.signed { Op::Leq64 } else { Op::Leq64U };
        let gap = binary(at, Op::Sub64, high, low);
        // This comes first, so that it is all that a short loop pays for.
        let is_long = at_least(at, gap, strictness + closing.max(0) * (least - 1));
        self.require(at, is_long, if is_first { OFTEN_SHORT } else { Likely::First });
        if at.func[low].as_const() != Some(0) {
            let is_ordered = binary(at, at_most, low, high);
            self.require(at, is_ordered, Likely::First);
        }
        if bound.spread != 0 {
            let lowest = with_constant(at, Op::Add64, low, -bound.spread);
            let has_not_wrapped = binary(at, at_most, lowest, low);
            self.require(at, has_not_wrapped, Likely::First);
        }
        let room = (closing > 0).then(|| with_constant(at, Op::Add64, gap, -strictness))?;
        // A product with the reciprocal may be one too small, which leaves the original loop one more to do.
        let last = match closing.count_ones() {
            1 => with_constant(at, Op::Rsh64Ux64, room, closing.ilog2().into()),
            _ => with_constant(at, Op::Hmul64u, room, (u64::MAX / closing as u64) as i64),
        };
        Some(with_constant(at, Op::Add64, last, 1))
    }

    fn apart(&mut self, at: &mut Editor, test: &Apart, count: ValueId) {
        let (Apart::ByDistance(pair, _) | Apart::Altogether(pair)) = *test;
        let streams = pair.map(|index| &self.start.plan.streams[index]);
        // Nothing here calls, so the stack cannot move between the two.
        let starts = streams.map(|stream| {
            let address = self.start.address(at, stream);
            at.op(Op::Convert, Ty::I64, &[address, at.memory])
        });
        if let Apart::ByDistance(_, distances) = test {
            let distance = binary(at, Op::Sub64, starts[0], starts[1]);
            let (beyond, width) =
                (with_constant(at, Op::Add64, distance, -distances.start()), distances.end() - distances.start());
            let width = at.constant(Ty::I64, width);
            let is_outside = binary(at, Op::Less64U, width, beyond);
            return self.require(at, is_outside, Likely::First);
        }
        let extents = [0, 1].map(|side| extent(at, streams[side], starts[side], count));
        let conditions = [extents, [extents[1], extents[0]]].map(|[(start, size), (other, _)]| {
            let distance = binary(at, Op::Sub64, other, start);
            binary(at, Op::Leq64U, size, distance)
        });
        conditions.into_iter().for_each(|is_outside| self.require(at, is_outside, Likely::First));
    }
}

/// The lowest address of the records of `count` iterations, and their size.
fn extent(at: &mut Editor, stream: &Stream, start: ValueId, count: ValueId) -> (ValueId, ValueId) {
    if stream.step == 0 {
        return (start, at.constant(Ty::I64, stream.span()));
    }
    let size = with_constant(at, Op::Mul64, count, stream.step.abs());
    if stream.step > 0 {
        return (start, size);
    }
    let end = with_constant(at, Op::Add64, start, -stream.step);
    (binary(at, Op::Sub64, end, size), size)
}

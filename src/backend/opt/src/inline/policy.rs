//! Which calls to inline.
//!
//! A trivial function is inlined everywhere. That class includes what Go's own compiler inlines, since library code
//! counts on it to keep objects off the heap and the runtime to keep its stacks shallow. Beyond it, a larger body
//! must earn its place at each call: by a loop around it, by constant arguments, or by a function that it is handed.

use ingot_ssa::{Attrs, DomTree, Func, LoopNest, Op, ValueId};

use super::body::{Weight, weigh};
use super::frame::object_bytes;
use super::{Call, HotCalls};
use crate::frequency::{Estimate, runs_every_turn};

const TRIVIAL_COST: u32 = 50;
const TRIVIAL_SIZE: u32 = 130;
/// No larger than the call that it replaces.
const TINY_SIZE: u32 = 10;
/// Without the paths that rarely run, and with them.
pub(super) const IN_LOOP_SIZE: u32 = 70;
pub(super) const IN_LOOP_WHOLE_SIZE: u32 = 110;
const CONSTANT_ARGUMENT_SIZE: u32 = 60;
/// For a closure called in several places, and for a loop that calls through an itab which is known at this call.
const CLOSURE_SIZE: u32 = 100;
/// For a function that calls an argument which is known at this call.
const KNOWN_CALLEE_SIZE: u32 = 200;
/// For a call that only just counts as hot, for the hottest, and for those in a large caller.
const BARELY_HOT_SIZE: f32 = 150.0;
const HOT_SIZE: u32 = 500;
const HOT_IN_LARGE_SIZE: u32 = 200;
/// For the only call of a closure, whose own code then usually goes.
pub(super) const ONLY_CALL_SIZE: u32 = 1500;
/// For a function in its own calls.
pub(super) const RECURSIVE_SIZE: u32 = 24;
/// For a copy with a callback built in.
pub(super) const SPECIALISED_SIZE: u32 = 600;
/// A parameter or result that is passed in memory takes this much of the caller's frame at most.
pub(super) const MAX_COPIED_BYTES: u64 = 1 << 16;

/// The bytes of its caller's frame that a body may take without counting: a trivial one, and any other.
const TRIVIAL_FRAME: u64 = 128;
const SMALL_FRAME: u64 = 32;
/// What the larger bodies may take together, in any caller and in one that recurses.
const FRAME_BUDGET: u64 = 1024;
const RECURSIVE_FRAME_BUDGET: u64 = 256;

/// More calls of one function than this share the size that each has earned.
const MAX_COPIES: u32 = 2;

/// A pipeline of iterators may have one adapter's closure several times, each inside the last.
const MAX_NESTING: usize = 4;

/// A caller of this many values takes only trivial functions, and one of `HUGE_CALLER` only tiny ones.
const LARGE_CALLER: usize = 4_000;
const HUGE_CALLER: usize = 30_000;

pub(super) fn is_trivial(weight: Weight) -> bool {
    weight.cost <= TRIVIAL_COST && weight.size <= TRIVIAL_SIZE
}

/// Whether some call of a declared function might be inlined.
pub(super) fn is_worth_keeping(func: &Func, weight: Weight, warm_size: u32, calls_parameter: bool) -> bool {
    is_trivial(weight)
        || warm_size <= IN_LOOP_SIZE
        || calls_parameter && weight.size <= KNOWN_CALLEE_SIZE
        || func.attrs.contains(Attrs::HOT) && weight.size <= HOT_SIZE
}

pub(super) struct Policy<'a> {
    caller: &'a Func,
    heat: &'a HotCalls<'a>,
    /// The caller's values, with those of the calls accepted so far.
    values: usize,
    /// What they have taken of the budget for frames.
    frame_bytes: Option<u64>,
    survey: Option<Survey>,
}

/// What only the decisions about larger bodies need.
struct Survey {
    dom: DomTree,
    nest: LoopNest,
    estimate: Estimate,
    is_trivial: bool,
}

impl<'a> Policy<'a> {
    pub fn new(caller: &'a Func, heat: &'a HotCalls) -> Self {
        let values = caller.order.iter().map(|&block| caller[block].values.len()).sum();
        Policy { caller, heat, values, frame_bytes: None, survey: None }
    }

    /// `count` is how many calls in the caller go to the same function.
    pub fn accepts(&mut self, call: &Call, count: u32) -> bool {
        let weight = call.body.weight;
        let values = self.values;
        let accepted = self.is_allowed(call)
            && match values {
                HUGE_CALLER.. => weight.size <= TINY_SIZE,
                _ if is_trivial(weight) || call.body.is_literal && count == 1 => true,
                _ if self.is_hot_enough(call, count) => true,
                LARGE_CALLER.. => false,
                _ if call.body.is_literal => weight.size <= CLOSURE_SIZE,
                _ => weight.size * count.div_ceil(MAX_COPIES) <= self.earned_size(call),
            }
            && self.reserve_frame(call);
        if accepted {
            self.values += call.body.func.values.len();
        }
        accepted
    }

    /// Says whether there was room.
    fn reserve_frame(&mut self, call: &Call) -> bool {
        let (caller, body) = (self.caller, &call.body);
        // Programs count on a small constructor's object staying in the frame, as it does with the stock compiler.
        let (bytes, free) = match is_trivial(body.weight) {
            true => (body.frame.local, TRIVIAL_FRAME),
            false => (body.frame.local + body.frame.handed_out, SMALL_FRAME),
        };
        if bytes <= free || caller.attrs.contains(Attrs::RUNTIME) {
            return true;
        }
        let taken = self.frame_bytes.get_or_insert_with(|| {
            let values = caller.live_values().map(|value| &caller[value]);
            let inlined = values.filter(|value| caller.sites[value.loc.site].inline.is_some());
            inlined.map(|value| object_bytes(caller, value)).filter(|&bytes| bytes > TRIVIAL_FRAME).sum()
        });
        let recurses = caller.attrs.contains(Attrs::RECURSIVE) && !body.is_literal;
        let fits = *taken + bytes <= if recurses { RECURSIVE_FRAME_BUDGET } else { FRAME_BUDGET };
        if fits {
            *taken += bytes;
        }
        fits
    }

    fn is_allowed(&self, call: &Call) -> bool {
        let (caller, callee) = (self.caller, &call.body.func);
        let parent = |site| caller.sites[site].inline.map(|inline| &caller.inlines[inline]);
        let chain = std::iter::successors(parent(caller[call.value].loc.site), |inline| parent(inline.call.site));
        let nesting = chain.filter(|inline| inline.callee == callee.sym).count();
        let is_recursive = callee.sym == caller.sym || nesting >= if call.closure.is_some() { MAX_NESTING } else { 1 };
        let forbids_barriers = callee.attrs.intersects(Attrs::NO_WRITE_BARRIER | Attrs::NO_WRITE_BARRIER_REC);
        // Inlined, the callee's own tail calls would be plain ones.
        let deepens = caller[call.value].is_tail_call() && callee.live_values().any(|it| callee[it].is_tail_call());
        !is_recursive && !deepens && (!forbids_barriers || caller.attrs.contains(Attrs::RUNTIME))
    }

    fn is_hot_enough(&mut self, call: &Call, count: u32) -> bool {
        let (caller, callee) = (self.caller, &call.body.func);
        let limit = if self.values < LARGE_CALLER { HOT_SIZE } else { HOT_IN_LARGE_SIZE };
        if !callee.attrs.contains(Attrs::HOT) || call.body.weight.size > limit || caller.attrs.contains(Attrs::NO_SPLIT)
        {
            return false;
        }
        let keeps_frames_short = match caller.attrs.contains(Attrs::RUNTIME) {
            // A trivial function may come to be part of one whose stack is not checked.
            true => !self.survey().is_trivial,
            false => !callee.attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT),
        };
        // What inlining saves grows with the number of calls, which is their time over the callee's size.
        let pays = |heat: f32| call.body.weight.size as f32 <= BARELY_HOT_SIZE * heat.sqrt();
        keeps_frames_short && (self.heat)(caller, call.value, callee.sym, count).is_some_and(pays)
    }

    fn survey(&mut self) -> &Survey {
        let caller = self.caller;
        self.survey.get_or_insert_with(|| {
            let dom = DomTree::new(caller);
            let nest = LoopNest::new(caller, &dom);
            Survey { estimate: Estimate::new(caller, &dom, &nest), dom, nest, is_trivial: is_trivial(weigh(caller)) }
        })
    }

    /// The largest body that is worth inlining at this call.
    fn earned_size(&mut self, call: &Call) -> u32 {
        let (caller, body) = (self.caller, &call.body);
        // Such frames count against a small fixed limit, and such code may rely on where its stack can move.
        if (caller.attrs | body.func.attrs).intersects(Attrs::NO_SPLIT | Attrs::RUNTIME) {
            return 0;
        }
        let survey = self.survey();
        let block = caller[call.value].block;
        let any_argument = |params: u64, test: fn(&Func, ValueId) -> bool| {
            let mut args = call.args(caller).iter().take(64).enumerate();
            args.any(|(index, &arg)| params >> index & 1 == 1 && test(caller, caller.resolve(arg)))
        };
        let repeats = survey.repeats(caller, call.value);
        let is_known_itab = |func: &Func, arg: ValueId| func[arg].op == Op::Itab;
        let calls_known_itab = any_argument(body.roles.called, is_known_itab);
        if survey.estimate.is_cold(block) {
            0
        } else if any_argument(body.roles.called, is_known_func) || repeats && calls_known_itab {
            KNOWN_CALLEE_SIZE
        } else if any_argument(body.repeated_params(), is_known_itab) && body.weight.size <= CLOSURE_SIZE {
            CLOSURE_SIZE
        } else if repeats {
            if body.warm_size <= IN_LOOP_SIZE { IN_LOOP_WHOLE_SIZE } else { 0 }
        } else if survey.is_trivial {
            // Its author has most likely kept the slow path apart, so that the rest can be inlined.
            0
        } else if calls_known_itab || any_argument(body.roles.steering, |func, arg| func[arg].as_const().is_some()) {
            CONSTANT_ARGUMENT_SIZE
        } else {
            0
        }
    }
}

impl Survey {
    /// Whether a call is in a loop. One that an inlined body makes only on some paths is likely to be its slow path.
    fn repeats(&self, func: &Func, call: ValueId) -> bool {
        let (block, site) = (func[call].block, func[call].loc.site);
        self.nest.of(block).is_some_and(|id| {
            let is_usual =
                || func.sites[site].inline.is_none() || runs_every_turn(func, &self.dom, &self.nest, id, block);
            self.nest.enclosing(id).any(|around| self.estimate.repeats(self.nest.loops[around].header)) && is_usual()
        })
    }
}

fn is_known_func(func: &Func, value: ValueId) -> bool {
    func[value].op == Op::FuncValue || super::closure_maker(func, value).is_some()
}

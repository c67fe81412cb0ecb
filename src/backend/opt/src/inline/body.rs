//! What the inliner keeps of a function, and what it thinks that function costs.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Attrs, Block, BlockKind, DomTree, Func, InlineId, LoopNest, Op, Passing, SiteId, Value, ValueId};
use serde::{Deserialize, Serialize};

use super::Bodies;
use super::callbacks::{self, Callback};
use super::frame::FrameUse;
use super::policy::{self, MAX_COPIED_BYTES};
use crate::frequency::{Estimate, doomed_blocks};

/// What a call adds to the `cost` of its caller: enough that a function with two is no longer trivial.
const CALL_COST: u32 = 30;
/// A call through a parameter or a captured variable may well become direct once its caller is inlined.
const PARAMETER_CALL_COST: u32 = 8;
/// A loop makes the call of its function matter less.
const LOOP_COST: u32 = 16;
const CALL_SIZE: u32 = 4;

/// A function that is small enough, and plain enough, to be inlined or specialised somewhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlineBody {
    pub(super) func: Func,
    is_inlinable: bool,
    pub(super) is_literal: bool,
    pub(super) weight: Weight,
    /// Its size without the paths that rarely run, where that may decide.
    pub(super) warm_size: u32,
    pub(super) frame: FrameUse,
    pub(super) roles: Roles,
    pub(super) callbacks: Vec<Callback>,
}

/// Sets of the first 64 parameter values, with a bit for each.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Roles {
    /// Those that it calls, or hands to a closure.
    pub called: u64,
    /// Those that would let code fold if they were constant.
    pub steering: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Weight {
    /// Roughly its instructions.
    pub size: u32,
    /// How little there is to gain: calls and loops count heavily, and paths that panic lightly. What has been
    /// inlined into it counts no more than the call did, so that inlining never keeps a function from being inlined in
    /// turn.
    pub cost: u32,
}

impl InlineBody {
    /// The body of a declared function, which has been through the early stage.
    pub fn new(func: &Func) -> Option<InlineBody> {
        Self::among(func, false, &|_| None)
    }

    /// As `new`, with the bodies of its callees. That of a function literal may be large, since a literal is often
    /// called in just one place.
    pub fn among(func: &Func, is_literal: bool, bodies: &Bodies) -> Option<InlineBody> {
        let is_literal = is_literal || !func.captures.is_empty();
        let weight = weigh_up_to(func, if is_literal { policy::ONLY_CALL_SIZE } else { policy::SPECIALISED_SIZE })?;
        if !keeps_meaning_when_inlined(func) {
            return None;
        }
        let roles = parameter_roles(func);
        let is_doubtful = (policy::IN_LOOP_SIZE + 1..=policy::IN_LOOP_WHOLE_SIZE).contains(&weight.size);
        let warm_size = if is_doubtful { warm_size(func) } else { weight.size };
        let calls_itself = |value: ValueId| func[value].op == Op::StaticCall && func[value].aux.sym() == Some(func.sym);
        let is_inlinable = (is_literal || policy::is_worth_keeping(func, weight, warm_size, roles.called != 0))
            && !func.live_values().any(calls_itself);
        let callbacks = if is_literal { Vec::new() } else { callbacks::find(func, bodies) };
        (is_inlinable || !callbacks.is_empty()).then(|| InlineBody {
            is_inlinable,
            is_literal,
            warm_size,
            roles,
            callbacks,
            ..Self::plain(func, weight)
        })
    }

    /// A body of any size for [`inline_every_call`](crate::inline_every_call), without its variables' descriptions.
    pub fn whole(func: &Func) -> Option<InlineBody> {
        let mut body = keeps_meaning_when_inlined(func).then(|| Self::plain(func, weigh(func)))?;
        body.func.debug = Default::default();
        Some(body)
    }

    /// The body of a function that calls itself, if it is worth inlining there.
    pub(super) fn of_recursive(func: &Func) -> Option<InlineBody> {
        let is_free = keeps_meaning_when_inlined(func) && !func.attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT);
        // Objects would make each frame larger than the two that it replaces.
        let has_objects = func.live_values().any(|value| func[value].op == Op::Alloc);
        let weight = (is_free && !has_objects).then(|| weigh(func))?;
        (weight.size <= policy::RECURSIVE_SIZE).then(|| Self::plain(func, weight))
    }

    fn plain(func: &Func, weight: Weight) -> InlineBody {
        let (mut func, roles, callbacks) = (func.clone(), Roles::default(), Vec::new());
        // Such bodies are most of what is inlined, and leave a debugger an instruction or two to stop at.
        if func.order.len() == 1 && !func.live_values().any(|value| func[value].op.info().is_call) {
            func.debug = Default::default();
        }
        func.compact();
        let frame = FrameUse::of(&func);
        InlineBody {
            func,
            frame,
            is_inlinable: true,
            is_literal: false,
            weight,
            warm_size: weight.size,
            roles,
            callbacks,
        }
    }

    /// Whether `func` hands a parameter to a callee that only calls through it, so that its own body depends on theirs.
    pub fn forwards_callback(func: &Func, bodies: &Bodies) -> bool {
        let is_param = |&arg: &ValueId| func[arg].op == Op::Arg && func[arg].ty.is_address();
        let calls = func.live_values().map(|value| &func[value]).filter(|value| value.op == Op::StaticCall);
        let mut callees =
            calls.filter(|call| call.args.iter().any(is_param)).filter_map(|call| bodies(call.aux.sym()?));
        callees.any(|callee| !callee.callbacks.is_empty())
    }

    /// The code, so that whoever exports it can emit what it refers to.
    pub fn func(&self) -> &Func {
        &self.func
    }

    /// The parameters that are called in a loop, and put to no other use.
    pub(super) fn repeated_params(&self) -> u64 {
        let repeated = self.callbacks.iter().filter(|callback| callback.repeats);
        self.roles.called & repeated.filter_map(|callback| 1u64.checked_shl(callback.param as u32)).sum::<u64>()
    }

    /// Whether it is inlined at every call.
    pub fn is_trivial(&self) -> bool {
        self.is_inlinable && policy::is_trivial(self.weight)
    }

    /// Otherwise it is kept only to be specialised.
    pub fn is_inlinable(&self) -> bool {
        self.is_inlinable
    }
}

fn warm_size(func: &Func) -> u32 {
    let dom = DomTree::new(func);
    let estimate = Estimate::new(func, &dom, &LoopNest::new(func, &dom));
    let of_block = |block: &Block| block.values.iter().map(|&value| size_of(func, &func[value])).sum::<u32>();
    let warm = func.order.iter().filter(|&&block| !estimate.is_cold(block)).map(|&block| &func[block]);
    warm.map(|block| of_block(block) + branches(block)).sum()
}

fn branches(block: &Block) -> u32 {
    block.succs.len().saturating_sub(1).div_ceil(2) as u32
}

/// Whether nothing in the function depends on having a frame of its own.
fn keeps_meaning_when_inlined(func: &Func) -> bool {
    let own_frame = Attrs::NO_INLINE
        | Attrs::SYSTEM_STACK
        | Attrs::PACKAGE_INIT
        | Attrs::YES_WRITE_BARRIER_REC
        | Attrs::PINNED_ARGS
        | Attrs::UNOPTIMISED;
    let reads_frame = |value: ValueId| matches!(func[value].op, Op::GetCallerPC | Op::GetCallerSP | Op::GetClosurePtr);
    let mut params = func.sig.params.iter().chain(&func.sig.results);
    !(func.attrs.intersects(own_frame)
        || func.slots.values().any(|slot| slot.pinned)
        || params.any(|param| matches!(param.passing, Passing::Memory(_)) && param.size > MAX_COPIED_BYTES)
        || func.order.iter().any(|&block| func[block].kind == BlockKind::Defer)
        || func.live_values().any(reads_frame))
}

/// `None` for a larger function, of which only the start is looked at. Every block must be reachable.
fn weigh_up_to(func: &Func, max_size: u32) -> Option<Weight> {
    if func.values.len() > max_size as usize {
        func.live_values().try_fold(max_size, |room, value| room.checked_sub(size_of(func, &func[value])))?;
    }
    Some(weigh(func)).filter(|weight| weight.size <= max_size)
}

pub(super) fn weigh(func: &Func) -> Weight {
    let order = func.reverse_postorder();
    let (doomed, mut passed) = (doomed_blocks(func, &order), EntitySet::with_capacity(func.blocks.len()));
    let outermost = outermost_inlines(func);
    // Costs are in halves, so that a path that panics can count half.
    let (mut size, mut own_cost) = (0, 0);
    let mut inlined_costs = SecondaryMap::<InlineId, u32>::with_capacity(func.inlines.len());
    let mut add = |site: SiteId, is_doomed: bool, weight: Weight| {
        size += weight.size;
        let total = outermost[site].map_or(&mut own_cost, |inline| &mut inlined_costs[inline]);
        *total += if is_doomed { weight.size } else { 2 * weight.cost };
    };
    for id in order {
        let (block, is_doomed) = (&func[id], doomed.contains(id));
        for &value in &block.values {
            add(func[value].loc.site, is_doomed, weigh_value(func, &func[value]));
        }
        let loops = u32::from(block.preds.iter().any(|edge| !passed.contains(edge.block)));
        add(block.loc.site, is_doomed, Weight { size: branches(block), cost: branches(block) + loops * LOOP_COST });
        passed.insert(id);
    }
    let inlined_cost: u32 = inlined_costs.values().map(|&cost| cost.min(2 * CALL_COST)).sum();
    Weight { size, cost: (own_cost + inlined_cost) / 2 }
}

/// For each site, the call in the function's own source through which it was inlined.
fn outermost_inlines(func: &Func) -> SecondaryMap<SiteId, Option<InlineId>> {
    let mut of_inline = SecondaryMap::<InlineId, Option<InlineId>>::with_capacity(func.inlines.len());
    for (id, inline) in func.inlines.iter() {
        of_inline[id] = func.sites[inline.call.site].inline.map_or(Some(id), |parent| of_inline[parent]);
    }
    let mut of_site = SecondaryMap::with_capacity(if func.inlines.is_empty() { 0 } else { func.sites.len() });
    for (id, inline) in func.sites.iter().filter_map(|(id, site)| Some((id, site.inline?))) {
        of_site[id] = of_inline[inline];
    }
    of_site
}

/// Roughly the instructions of a value.
pub(crate) fn size_of(func: &Func, value: &Value) -> u32 {
    weigh_value(func, value).size
}

fn weigh_value(func: &Func, value: &Value) -> Weight {
    use Op::*;
    let operands = value.args.len().saturating_sub(1) as u32;
    let size = match value.op {
        StaticCall | ClosureCall | IndirectCall | InterCall => {
            let through_parameter = value.op == ClosureCall && matches!(func[value.args[0]].op, Arg | Capture);
            let cost = if through_parameter { PARAMETER_CALL_COST } else { CALL_COST };
            return Weight { size: CALL_SIZE + operands, cost: cost + operands / 2 };
        }
        RuntimeCall | GrowSlice | MakeSlice | MakeMap => return Weight { size: CALL_SIZE + operands, cost: 2 },
        MakeClosure | Box => return Weight { size: 2 + operands, cost: 2 },
        BoundsCheck | Move | Zero | Alloc => return Weight { size: 2, cost: 1 },
        Phi | Copy | MakeResult | SelectN | Select0 | Select1 | OffPtr | AddPtr | NilCheck | AssumeLength | Convert
        | PtrFromInt | Scratch | Escape | KeepAlive | VarDef | Not | CvtBoolToUint8 | ZeroExt8to16 | ZeroExt8to32
        | ZeroExt8to64 | ZeroExt16to32 | ZeroExt16to64 | ZeroExt32to64 | Trunc16to8 | Trunc32to8 | Trunc64to8
        | Trunc32to16 | Trunc64to16 | Trunc64to32 => 0,
        _ => u32::from(!value.args.is_empty()),
    };
    Weight { size, cost: size }
}

/// The parameter values that are called, and those that are compared with a constant, branched on, or used as a
/// divisor or a shift count.
fn parameter_roles(func: &Func) -> Roles {
    use Op::*;
    let bit = |value: ValueId| match &func[value] {
        Value { op: Arg, aux_int: index @ 0..64, .. } => 1 << index,
        _ => 0u64,
    };
    let (mut called, mut steering) = (0, 0);
    for &block in &func.order {
        for value in func[block].values.iter().map(|&value| &func[value]) {
            match value.op {
                ClosureCall | InterCall => called |= bit(value.args[0]),
                MakeClosure => called |= value.args.iter().fold(0, |bits, &capture| bits | bit(capture)),
                Div64 | Div64u | Mod64 | Mod64u | Div32 | Div32u | Mod32 | Mod32u => steering |= bit(value.args[1]),
                _ => {}
            }
        }
        for &control in func[block].controls.iter().filter(|_| func[block].kind == BlockKind::If) {
            steering |= match func[control].args[..] {
                [x, y] if func[y].args.is_empty() && func[y].op != Arg => bit(x),
                [x, y] if func[x].args.is_empty() && func[x].op != Arg => bit(y),
                [x] => bit(x),
                _ => bit(control),
            };
        }
    }
    Roles { called, steering }
}

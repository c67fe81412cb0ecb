//! What the inliner keeps of a function, and what it thinks that function costs.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Attrs, BlockKind, Func, InlineId, Op, Passing, SiteId, Value, ValueId};
use serde::{Deserialize, Serialize};

use super::policy::{self, MAX_COPIED_BYTES};
use crate::cold::doomed_blocks;

/// What a call adds to the `cost` of its caller: enough that a function with two is no longer trivial.
const CALL_COST: u32 = 30;
/// A call through a parameter or a captured variable may well become direct once its caller is inlined.
const PARAMETER_CALL_COST: u32 = 8;
const CALL_SIZE: u32 = 4;

/// A function that is small enough, and plain enough, to be inlined somewhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlineBody {
    pub(super) func: Func,
    pub(super) weight: Weight,
    /// A bit for each of the first 64 parameter values that it calls, or hands to a closure.
    pub(super) called_params: u64,
    /// A bit for each that would let code fold if it were constant.
    pub(super) steering_params: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Weight {
    /// Roughly its instructions.
    pub size: u32,
    /// How little there is to gain: calls count heavily and paths that panic lightly. What has been inlined into it
    /// counts no more than the call did, so that inlining never keeps a function from being inlined in turn.
    pub cost: u32,
}

impl InlineBody {
    /// The body of a declared function, which has been through the early stage.
    pub fn new(func: &Func) -> Option<InlineBody> {
        Self::within_limits(func, !func.captures.is_empty())
    }

    /// The body of a function literal. It may be large, since a literal is often called in just one place.
    pub fn of_literal(func: &Func) -> Option<InlineBody> {
        Self::within_limits(func, true)
    }

    /// The code, so that whoever exports it can emit what it refers to.
    pub fn func(&self) -> &Func {
        &self.func
    }

    fn within_limits(func: &Func, is_literal: bool) -> Option<InlineBody> {
        if !keeps_meaning_when_inlined(func) {
            return None;
        }
        let weight = weigh(func);
        let (called_params, steering_params) = parameter_roles(func);
        if !is_literal && !policy::is_worth_keeping(weight, called_params != 0) || weight.size > policy::ONLY_CALL_SIZE
        {
            return None;
        }
        let mut func = func.clone();
        func.compact();
        Some(InlineBody { func, weight, called_params, steering_params })
    }
}

/// Whether nothing in the function depends on having a frame of its own.
fn keeps_meaning_when_inlined(func: &Func) -> bool {
    let own_frame = Attrs::NO_INLINE
        | Attrs::SYSTEM_STACK
        | Attrs::ABI_WRAPPER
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

pub(super) fn weigh(func: &Func) -> Weight {
    let doomed = doomed_blocks(func, &func.reverse_postorder());
    let outermost = outermost_inlines(func);
    // Costs are in halves, so that a path that panics can count half.
    let (mut size, mut own_cost) = (0, 0);
    let mut inlined_costs = SecondaryMap::<InlineId, u32>::new();
    let mut add = |site: SiteId, is_doomed: bool, weight: Weight| {
        size += weight.size;
        let total = outermost[site].map_or(&mut own_cost, |inline| &mut inlined_costs[inline]);
        *total += if is_doomed { weight.size } else { 2 * weight.cost };
    };
    for &id in &func.order {
        let (block, is_doomed) = (&func[id], doomed.contains(id));
        for &value in &block.values {
            add(func[value].loc.site, is_doomed, weigh_value(func, &func[value]));
        }
        let branches = block.succs.len().saturating_sub(1).div_ceil(2) as u32;
        add(block.loc.site, is_doomed, Weight { size: branches, cost: branches });
    }
    let inlined_cost: u32 = inlined_costs.values().map(|&cost| cost.min(2 * CALL_COST)).sum();
    Weight { size, cost: (own_cost + inlined_cost) / 2 }
}

/// For each site, the call in the function's own source through which it was inlined.
fn outermost_inlines(func: &Func) -> SecondaryMap<SiteId, Option<InlineId>> {
    let mut of_inline = SecondaryMap::<InlineId, Option<InlineId>>::new();
    for (id, inline) in func.inlines.iter() {
        of_inline[id] = func.sites[inline.call.site].inline.map_or(Some(id), |parent| of_inline[parent]);
    }
    let mut of_site = SecondaryMap::new();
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
fn parameter_roles(func: &Func) -> (u64, u64) {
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
    (called, steering)
}

//! Moves out of a loop what is the same on every iteration.

use ingot_ssa::{Args, Attrs, BlockId, DomTree, Func, LoopId, LoopNest, Op, Ty, Value, ValueId};

use crate::Pass;
use crate::alias::{Aliases, Object, Region};
use crate::edit::{Cursor, phis};
use crate::forward::Forwarder;
use crate::select::may_speculate;

pub(crate) const PASS: Pass = Pass {
    name: "hoist",
    summary: "hoists loop-invariant values",
    description: "In an innermost loop with no calls, arithmetic that runs on every iteration with the same operands \
        moves before the loop. So do loads of what the loop cannot change, and nil checks, where that cannot add a fault.",
    run,
};

/// Each hoisted value holds a register for the whole loop.
const MAX_HOISTED: usize = 6;

fn run(func: &mut Func) -> bool {
    if func.order.len() < 3 {
        return false;
    }
    let dom = DomTree::new(func);
    let nest = LoopNest::new(func, &dom);
    if nest.loops.is_empty() || nest.irreducible {
        return false;
    }
    let mut bodies: Vec<Vec<BlockId>> = vec![Vec::new(); nest.loops.len()];
    for &block in dom.reverse_postorder() {
        nest.of(block).into_iter().for_each(|id| bodies[id.as_u32() as usize].push(block));
    }
    let forwarder = Forwarder { dom: &dom, aliases: Aliases::new(func) };
    let mut plans = Vec::new();
    for (id, body) in nest.loops.keys().zip(&bodies).filter(|&(id, _)| nest.loops[id].is_innermost) {
        let calls = body.iter().flat_map(|&block| &func[block].values).any(|&value| func[value].op.info().is_call);
        let mut entries = func[body[0]].preds.iter().enumerate().filter(|(_, edge)| nest.of(edge.block) != Some(id));
        if let (false, Some((entry, _)), None) = (calls, entries.next(), entries.next()) {
            let mut planner =
                Planner { func, nest: &nest, id, forwarder: &forwarder, chosen: Args::new(), read: vec![] };
            planner.plan(body);
            plans.push((body, entry, planner.chosen));
        }
    }
    for (body, entry, chosen) in plans.into_iter().filter(|(.., chosen)| !chosen.is_empty()) {
        hoist(func, body, entry, &chosen);
    }
    false
}

struct Planner<'a> {
    func: &'a Func,
    nest: &'a LoopNest,
    id: LoopId,
    forwarder: &'a Forwarder<'a>,
    chosen: Args,
    /// What the loads chosen so far read, and so is known to be readable.
    read: Vec<Region>,
}

impl Planner<'_> {
    fn plan(&mut self, body: &[BlockId]) {
        let (func, header) = (self.func, body[0]);
        let latches = || func[header].preds.iter().filter(|edge| self.nest.of(edge.block) == Some(self.id));
        let always_runs = |&&block: &&BlockId| latches().all(|edge| self.forwarder.dom.dominates(block, edge.block));
        let blocks: Vec<BlockId> = body.iter().filter(always_runs).copied().collect();
        // A loop with no variable waits for another thread, and so may one in the runtime.
        let may_spin = func.attrs.contains(Attrs::RUNTIME) || phis(func, header).all(|phi| func[phi].ty == Ty::Mem);
        for block in blocks {
            // Whether entering the loop is sure to get this far with no effect on the way.
            let mut is_certain = block == header;
            for &id in &func[block].values {
                let value = &func[id];
                let moves = self.chosen.len() < MAX_HOISTED
                    && match value.op {
                        Op::NilCheck => is_certain && self.is_invariant(value.args[0]),
                        Op::Load => !may_spin && value.ty != Ty::Bool && self.admit_load(value, is_certain),
                        _ => is_worth_a_register(value) && value.args.iter().all(|&arg| self.is_invariant(arg)),
                    };
                if moves {
                    self.chosen.push(id);
                } else if value.op != Op::Phi && matches!(value.ty, Ty::Void | Ty::Mem) {
                    is_certain = false;
                }
            }
        }
    }

    fn is_invariant(&self, value: ValueId) -> bool {
        self.nest.of(self.func[value].block) != Some(self.id) || self.chosen.contains(&value)
    }

    fn admit_load(&mut self, load: &Value, is_certain: bool) -> bool {
        let func = self.func;
        let region = Region::read_by_load(func, load);
        let is_variable = matches!(region.object, Object::Global(_)) && func[region.base].op == Op::Addr;
        let is_below = |other: &Region| other.base == region.base && region.offset >= 0 && region.end() <= other.end();
        let admitted = self.is_invariant(region.base)
            && (is_certain || is_variable || self.read.iter().any(is_below))
            && self.is_invariant(self.forwarder.last_change(func, region, load.last_arg()));
        if admitted {
            self.read.push(region);
        }
        admitted
    }
}

fn is_worth_a_register(value: &Value) -> bool {
    use Op::*;
    let is_free = matches!(value.op, Trunc16to8 | Trunc32to8 | Trunc64to8 | Trunc32to16 | Trunc64to16 | Trunc64to32);
    let is_float_arithmetic = value.ty.is_float() && matches!(value.op, Add64F | Sub64F | Mul64F | Div64F | Cvt64to64F);
    // A truth value is better left as flags next to its branch.
    !value.args.is_empty() && !is_free && value.ty != Ty::Bool && (may_speculate(value) || is_float_arithmetic)
}

fn hoist(func: &mut Func, body: &[BlockId], entry: usize, chosen: &[ValueId]) {
    let edge = func[body[0]].preds[entry];
    let before =
        if func[edge.block].succs.len() == 1 { edge.block } else { func.split_edge(edge.block, edge.index as usize) };
    let memory = phis(func, body[0]).find(|&phi| func[phi].ty == Ty::Mem).map(|phi| func[phi].args[entry]);
    for &block in body {
        func[block].values.retain(|value| !chosen.contains(value));
    }
    for &value in chosen {
        func[value].block = before;
        if func[value].op == Op::Load {
            let region = Region::read_by_load(func, &func[value]);
            func[value].args[0] = Cursor::for_value(func, value).offset(region.base, region.offset);
        }
        if let (Op::Load | Op::NilCheck, Some(memory)) = (func[value].op, memory) {
            func[value].args[1] = memory;
        }
        func[before].values.push(value);
    }
}

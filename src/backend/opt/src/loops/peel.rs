//! Runs the first iteration of a loop apart from the rest. Unlike hoisting, that needs no proof that a load is safe or
//! that a check may fail early.

use ingot_ssa::{Attrs, Func, Op, Ty, ValueId};

use super::{Loop, Loops};
use crate::alias::{Aliases, Region};
use crate::duplicate::Duplicator;
use crate::edit::phis;
use crate::forward::Forwarder;
use crate::{Estimate, Pass, Step, deadcode};

pub(crate) const PASS: Pass = Pass {
    step: Step::Peel,
    summary: "takes invariant loads and checks out of loops",
    description: "A small innermost loop with no calls, which repeats loads or checks that it cannot affect, gets a copy \
        of its first iteration before it. The next `cse` finds those in the loop to be repetitions.",
    run,
};

const MAX_SIZE: usize = 60;
/// How much may be copied for each load or check that the loop loses.
const SIZE_PER_GAIN: usize = 12;

fn run(func: &mut Func) -> bool {
    // A loop in the runtime may wait for another thread with plain loads.
    let Some(loops) = Loops::find(func).filter(|_| !func.attrs.contains(Attrs::RUNTIME)) else { return false };
    let forwarder = Forwarder { dom: &loops.dom, aliases: Aliases::new(func) };
    let estimate = Estimate::new(func, &loops.dom, &loops.nest);
    let pays = |body: &&Loop| {
        let has_variable = phis(func, body.header()).any(|phi| func[phi].ty != Ty::Mem);
        let size = body.size_of_copy(func).filter(|&size| size <= MAX_SIZE && has_variable && !body.has_call(func));
        !estimate.is_cold(body.header())
            && estimate.repeats(body.header())
            && size.is_some_and(|size| size <= SIZE_PER_GAIN * gain(func, &loops, body, &forwarder))
    };
    let chosen: Vec<&Loop> = loops.innermost.iter().filter(pays).collect();
    if chosen.is_empty() {
        return false;
    }
    let mut duplicator = Duplicator::default();
    for body in chosen {
        duplicator.copy(func, &body.blocks, body.entry);
    }
    duplicator.repair(func);
    deadcode::run(func);
    true
}

/// How many loads and checks run on every iteration with the same operands.
fn gain(func: &Func, loops: &Loops, body: &Loop, forwarder: &Forwarder) -> usize {
    let (mut invariants, mut gain) = (Vec::new(), 0);
    for &id in loops.spine(func, body).flat_map(|block| &func[block].values) {
        let value = &func[id];
        let is_outside = |value: ValueId| !loops.is_inside(body, func[value].block);
        let mut operands = value.args.iter().filter(|&&arg| func[arg].ty != Ty::Mem);
        let is_invariant = operands.all(|arg| is_outside(*arg) || invariants.contains(arg))
            && match value.op {
                Op::Load => {
                    is_outside(forwarder.last_change(func, Region::read_by_load(func, value), value.last_arg()))
                }
                Op::NilCheck | Op::BoundsCheck => true,
                op => op != Op::Phi && !op.info().takes_memory,
            };
        if is_invariant {
            invariants.push(id);
            gain += usize::from(matches!(value.op, Op::Load | Op::BoundsCheck));
        }
    }
    gain
}

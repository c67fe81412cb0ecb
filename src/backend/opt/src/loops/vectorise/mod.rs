//! Puts before a counting loop one that does many of its iterations at once, in vectors.
//!
//! The original loop stays, and always runs last. The new one does only iterations that are known to go round again: guards
//! before it find how many pass every check, and it stops before a batch in which one would leave. So whatever ends the loop,
//! a panic included, happens in the original, with the same variables and the same memory.
//!
//! `body` sorts the loop's values, `streams` its accesses, and `translate` puts what it computes in a `graph`. `lanes` turns
//! that into instructions, and `plan` weighs them. Only then is the function changed, by `emit`.

mod affine;
mod batch;
mod body;
mod emit;
mod graph;
mod guards;
mod lanes;
mod paths;
mod plan;
mod range;
mod reduction;
mod refusal;
mod scalars;
mod search;
mod simplify;
mod stage;
mod streams;
mod translate;

use std::cell::LazyCell;

use ingot_ssa::{Attrs, Func, Loc, Op};

use self::plan::Plan;
pub use self::refusal::Refusal;
use super::{Loop, Loops};
use crate::{Estimate, Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Vectorise,
    summary: "does many iterations of a loop at once",
    description: "An innermost loop that counts through arrays of numbers gets a twin on vectors, which runs first if tests \
        of its bounds and of overlap pass. It may map elements, reduce them to an integer, or search them.",
    run: |func| vectorise(func, &Vectors::PORTABLE, &mut |_, _| {}),
};

/// Roughly how many instructions an op on vectors becomes. `None` if it must not be used.
pub type Costs = fn(Op) -> Option<u32>;

/// What the target has.
#[derive(Clone, Copy, Debug)]
pub struct Vectors {
    /// For 128 bits.
    pub narrow: Costs,
    pub wide: Option<WideVectors>,
    /// The offset in a goroutine of a `bool` that says whether it survives a fault, and so could see a batch half done.
    pub survives_faults: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct WideVectors {
    pub costs: Costs,
    /// Unless every processor has them: the variable, and the offset in it, of a `bool` that says whether this one does.
    pub flag: Option<(&'static str, u64)>,
    /// The offset in a goroutine of a word that is negative while the runtime waits for it to stop.
    pub stop_request: Option<u64>,
}

impl Vectors {
    /// For a function whose target is not known.
    pub const PORTABLE: Vectors =
        Vectors { narrow: |op| (op != Op::VMulLow32).then_some(1), wide: None, survives_faults: None };
}

/// For a loop: the most iterations that it now does at once, or why it is as it was.
pub type Outcome = Result<u64, Refusal>;

/// Tells `report` of each innermost loop, and says whether any has changed.
pub fn vectorise(func: &mut Func, vectors: &Vectors, report: &mut dyn FnMut(Loc, Outcome)) -> bool {
    let Some(loops) = Loops::find(func) else { return false };
    let mut plans: Vec<(&Loop, Plan)> = Vec::new();
    {
        let estimate = LazyCell::new(|| Estimate::new(func, &loops.dom, &loops.nest));
        for body in &loops.innermost {
            let is_nested = loops.nest.depth(body.header()) > 1;
            let plan = match func.attrs {
                _ if (vectors.narrow)(Op::VLoad).is_none() => Err(Refusal::NoVectors),
                // Such code may run in a signal's handler, before the processor is known, or with no stack for spills.
                attrs if attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT) => Err(Refusal::Runtime),
                attrs if attrs.contains(Attrs::PACKAGE_INIT) => Err(Refusal::Short),
                _ => Plan::new(func, body, is_nested, vectors, &|| &estimate),
            };
            report(func[body.header()].loc, plan.as_ref().map(Plan::most_lanes).map_err(|&refusal| refusal));
            plans.extend(plan.ok().map(|plan| (body, plan)));
        }
    }
    for (body, plan) in &plans {
        emit::add_vector_loops(func, body, plan);
    }
    !plans.is_empty()
}

//! The table of passes.

use ingot_ssa::Func;

use self::Need::{Cleanup, FollowUp, Optional, Required};
use crate::loops::{carry, hoist, peel, stride, unroll};
use crate::manager::{run_optional_pass, run_pass};
use crate::*;

/// A run of passes between two steps that other crates own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Shrinks a function that still has Go-level ops, before and after calls are inlined into it.
    Early,
    /// Optimises a function whose objects have their homes.
    Late,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Later steps rely on it, so it runs on unoptimised functions too.
    Required,
    Optional,
    /// Optional, and skipped when nothing has given it new work since it last ran.
    Cleanup,
    /// Optional, and skipped unless the step before it has left work.
    FollowUp,
}

/// A transformation, which the pipeline may run several times.
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub description: &'static str,
    /// Says whether it has left work for the cleanup passes.
    pub run: fn(&mut Func) -> bool,
}

/// One row of the pipeline.
pub struct Step {
    pub stage: Stage,
    pub pass: &'static Pass,
    pub need: Need,
    /// A pass that must come earlier in the stage, and why.
    pub after: Option<(&'static Pass, &'static str)>,
    pub reads: Reads,
}

const fn in_early(pass: &'static Pass, need: Need) -> Step {
    Step { stage: Stage::Early, pass, need, after: None, reads: Reads::Replaced }
}

const fn in_late(pass: &'static Pass, need: Need) -> Step {
    Step { stage: Stage::Late, pass, need, after: None, reads: Reads::Replaced }
}

impl Step {
    const fn after(self, pass: &'static Pass, reason: &'static str) -> Step {
        Step { after: Some((pass, reason)), ..self }
    }

    const fn reads(self, reads: Reads) -> Step {
        Step { reads, ..self }
    }

    /// Runs the pass and, if passes are being checked, sees that it has repeated no read.
    fn run(&self, func: &mut Func) -> bool {
        let before = verifying().then(|| ReadSet::of(func));
        let left_work = (self.pass.run)(func);
        if let Some(read) = before.and_then(|before| before.repeated_in(func, self.reads)) {
            panic!("{}: {read} = {} reads shared memory again", func.pos(func[read].loc), func[read].op);
        }
        left_work
    }
}

/// Every machine-independent pass, in running order.
pub const PIPELINE: &[Step] = &[
    in_early(&rules::GENERIC, Optional),
    in_early(&nilcheck::PASS, Optional),
    in_early(&deadcode::PASS, Required).after(&nilcheck::PASS, "a check keeps an unused closure alive"),
    in_early(&unroll::PASS, Optional).reads(Reads::Copied),
    in_early(&sroa::PASS, Optional).after(&deadcode::PASS, "an unused closure holds the address of what it captures"),
    in_early(&rules::GENERIC, Cleanup),
    in_early(&fuse::PASS, Optional),
    in_early(&deadcode::PASS, FollowUp),
    in_early(&thread::PASS, Optional).after(&fuse::PASS, "a phi and the branch on it must share a block"),
    in_early(&rules::GENERIC, FollowUp),
    in_early(&fuse::PASS, Cleanup),
    in_early(&deadcode::PASS, FollowUp),
    in_early(&combine::IN_HELPERS, Optional),
    in_late(&deadcode::PASS, Optional),
    in_late(&cse::PASS, Optional).after(&deadcode::PASS, "it visits only the blocks that are reachable"),
    in_late(&rules::GENERIC, Optional),
    in_late(&nilcheck::PASS, Optional).after(&cse::PASS, "a pointer that is loaded twice must be one value"),
    in_late(&bounds::PASS, Optional).after(&cse::PASS, "equal lengths must be one value"),
    in_late(&promises::PASS, Required).after(&bounds::PASS, "the promises are made to that pass"),
    in_late(&rules::GENERIC, Cleanup).after(&bounds::PASS, "what it found to be constant may fold further"),
    in_late(&rules::DIVISIBLE, Optional).after(&cse::PASS, "x/c and x%c must be seen to share their operands"),
    in_late(&rules::DIVMOD, Optional).after(&rules::DIVISIBLE, "expanding x%c hides a test for divisibility"),
    in_late(&cse::PASS, FollowUp).after(&rules::DIVMOD, "x%c expands to the multiplication of x/c"),
    in_late(&stores::PASS, Optional).after(&bounds::PASS, "a check that may fail shows the stores before it"),
    in_late(&deadcode::PASS, Required),
    in_late(&fuse::PASS, Optional).after(&deadcode::PASS, "dead values keep a block from being empty"),
    in_late(&deadcode::PASS, FollowUp),
    in_late(&peel::PASS, Optional).reads(Reads::Copied).after(&bounds::PASS, "a check that goes need not be copied"),
    in_late(&cse::PASS, FollowUp).after(&peel::PASS, "the loop is to reuse what its first iteration found"),
    in_late(&carry::PASS, Optional)
        .reads(Reads::Advanced)
        .after(&peel::PASS, "a first iteration shows that the place can be loaded"),
    in_late(&cse::PASS, FollowUp),
    in_late(&intervals::PASS, Optional).after(&bounds::PASS, "the merged test says less about its operand"),
    in_late(&select::PASS, Optional).after(&bounds::PASS, "a branch gives facts that a selection does not"),
    in_late(&deadcode::PASS, Cleanup),
    in_late(&fuse::PASS, Cleanup),
    in_late(&deadcode::PASS, FollowUp),
    in_late(&combine::PASS, Optional).after(&bounds::PASS, "a check between two stores keeps them apart"),
    in_late(&rules::GENERIC, Cleanup),
    in_late(&hoist::PASS, Optional),
    in_late(&stride::PASS, Optional)
        .reads(Reads::Copied)
        .after(&hoist::PASS, "what leaves the loop need not be copied"),
    in_late(&rules::GENERIC, FollowUp),
];

/// Each pass once, for tools that run or describe them by name.
pub fn passes() -> Vec<&'static Pass> {
    let mut passes: Vec<&Pass> = Vec::new();
    for step in PIPELINE {
        if passes.iter().all(|known| known.name != step.pass.name) {
            passes.push(step.pass);
        }
    }
    passes
}

pub fn early(func: &mut Func) {
    run_stage(func, Stage::Early);
}

pub fn late(func: &mut Func) {
    run_stage(func, Stage::Late);
}

fn run_stage(func: &mut Func, stage: Stage) {
    let mut up_to_date: Vec<&str> = Vec::with_capacity(PIPELINE.len());
    let mut left_work = false;
    for step @ &Step { pass, need, .. } in PIPELINE.iter().filter(|step| step.stage == stage) {
        let is_idle = need == Cleanup && up_to_date.contains(&pass.name) || need == FollowUp && !left_work;
        left_work = match need {
            _ if is_idle => false,
            Required => run_pass(func, pass.name, |func| step.run(func)),
            Optional | Cleanup | FollowUp => run_optional_pass(func, pass.name, |func| step.run(func)).unwrap_or(false),
        };
        if left_work {
            up_to_date.clear();
        }
        if !is_idle {
            up_to_date.push(pass.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PIPELINE;

    #[test]
    fn each_pass_follows_the_one_it_needs() {
        for (position, step) in PIPELINE.iter().enumerate() {
            let Some((needed, reason)) = step.after else { continue };
            let mut earlier = PIPELINE[..position].iter().filter(|earlier| earlier.stage == step.stage);
            let is_met = earlier.any(|earlier| earlier.pass.name == needed.name);
            assert!(is_met, "{} must follow {}: {reason}", step.pass.name, needed.name);
        }
    }
}

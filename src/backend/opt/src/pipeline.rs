//! The table of all that is done to a function, from lowering to encoding.
//!
//! The rows of the early and the late stage are run from here. The others need what only their own crates know, so those
//! run them, through [`run_pass`] and its kin.

use ingot_ssa::{Func, Loc};

use self::Need::{Checking, Cleanup, FollowUp, Optional, Required};
use self::Stage::{Foreign, Generate, Inlining, Lowering, Placing, Runtime, Write};
use crate::loops::{carry, hoist, peel, stride, unroll, vectorise};
use crate::manager::{run_optional_pass, run_pass};
use crate::*;

/// A run of steps that one piece of code drives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Makes SSA of a Go function.
    Lowering,
    /// Shrinks a function that still has Go-level ops: once it is made, after each round of inlining, and after
    /// `convention` if that leaves objects.
    Early,
    /// Works across functions, callees first, in rounds.
    Inlining,
    /// Gives Go's objects their homes.
    Placing,
    /// What a module of the library goes through instead: it takes on the platform's C conventions.
    Foreign,
    /// Optimises a function whose objects have their homes.
    Late,
    /// Adds what Go's collector needs.
    Runtime,
    /// Makes machine code.
    Generate,
    /// Describes the code to Go's linker.
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Later steps rely on it, so it runs on unoptimised functions too, and cannot be skipped.
    Required,
    Optional,
    /// Optional, and skipped when nothing has given it new work since it last ran.
    Cleanup,
    /// Optional, and skipped unless the step before it has left work.
    FollowUp,
    /// It changes nothing, and runs only if steps are being verified.
    Checking,
}

/// A step that needs nothing but the function.
pub struct Pass {
    pub step: Step,
    pub summary: &'static str,
    pub description: &'static str,
    /// Says whether it has left work for the cleanup passes.
    pub run: fn(&mut Func) -> bool,
}

/// One turn of a step, which may have several.
pub struct Row {
    pub stage: Stage,
    pub step: Step,
    /// The code, in the stages that are run from the table.
    pub pass: Option<&'static Pass>,
    pub need: Need,
    /// A step that must come earlier, and why.
    pub after: Option<(Step, &'static str)>,
    pub reads: Reads,
}

const fn row(stage: Stage, step: Step, need: Need) -> Row {
    Row { stage, step, pass: None, need, after: None, reads: Reads::Replaced }
}

const fn in_early(pass: &'static Pass, need: Need) -> Row {
    Row { pass: Some(pass), ..row(Stage::Early, pass.step, need) }
}

const fn in_late(pass: &'static Pass, need: Need) -> Row {
    Row { pass: Some(pass), ..row(Stage::Late, pass.step, need) }
}

impl Row {
    const fn after(self, step: Step, reason: &'static str) -> Row {
        Row { after: Some((step, reason)), ..self }
    }

    const fn reads(self, reads: Reads) -> Row {
        Row { reads, ..self }
    }

    /// Runs the pass and, if passes are being checked, sees that it has repeated no read.
    fn run(&self, func: &mut Func, vectorise: Vectorise) -> bool {
        let pass = self.pass.expect("the stage is run from the table");
        let before = verifying().then(|| ReadSet::of(func));
        let left_work = if self.step == Step::Vectorise { vectorise(func) } else { (pass.run)(func) };
        if let Some(read) = before.and_then(|before| before.repeated_in(func, self.reads)) {
            panic!("{}: {read} = {} reads shared memory again", func.pos(func[read].loc), func[read].op);
        }
        left_work
    }
}

/// Every step, in running order.
pub const PIPELINE: &[Row] = &[
    row(Lowering, Step::Lower, Required),
    in_early(&rules::GENERIC, Optional),
    in_early(&nilcheck::PASS, Optional),
    in_early(&deadcode::PASS, Required).after(Step::Nilcheck, "a check keeps an unused closure alive"),
    in_early(&unroll::PASS, Optional).reads(Reads::Copied),
    in_early(&sroa::PASS, Optional).after(Step::Deadcode, "an unused closure holds the address of what it captures"),
    in_early(&rules::GENERIC, Cleanup),
    in_early(&fuse::PASS, Optional),
    in_early(&deadcode::PASS, FollowUp),
    in_early(&thread::PASS, Optional).after(Step::Fuse, "a phi and the branch on it must share a block"),
    in_early(&rules::GENERIC, FollowUp),
    in_early(&fuse::PASS, Cleanup),
    in_early(&deadcode::PASS, FollowUp),
    in_early(&combine::IN_HELPERS, Optional),
    row(Inlining, Step::Compact, Required),
    row(Inlining, Step::Weights, Optional).after(Step::Fuse, "a sample is shared among the blocks of its line"),
    row(Inlining, Step::InlineBody, Required).after(Step::Words, "a callee is weighed once it has shrunk"),
    row(Inlining, Step::Devirtualise, Optional).after(Step::Sroa, "an interface's type must be an SSA value"),
    row(Inlining, Step::ShortMemory, Optional).after(Step::Generic, "the length must have been folded"),
    row(Inlining, Step::Inline, Optional).after(Step::Devirtualise, "only a known callee can be inlined"),
    row(Inlining, Step::Recursion, Optional).after(Step::Inline, "the body that it copies must be complete"),
    row(Inlining, Step::Specialise, Optional).after(Step::Inline, "a call that is inlined needs no copy"),
    row(Inlining, Step::Deadcode, Required).after(Step::Specialise, "a closure that is built in is no longer made"),
    row(Inlining, Step::SpecialisedCopy, Required).after(Step::Specialise, "that step asks for the copies"),
    row(Placing, Step::Escape, Required).after(Step::Inline, "an inlined callee's object may stay in the frame"),
    row(Placing, Step::Merge, Optional).after(Step::Escape, "only objects on the heap gain by sharing an allocation"),
    row(Placing, Step::MapCopies, Optional).after(Step::Escape, "a copy's source hides what it does with a key"),
    row(Placing, Step::Appends, Optional).after(Step::Escape, "a slice that stays in the frame has a buffer anyway"),
    row(Placing, Step::Expand, Required).after(Step::Escape, "an object's home decides what makes it"),
    row(Placing, Step::Race, Required).after(Step::Expand, "accesses to the frame are not reported"),
    row(Placing, Step::CountEdges, Required).after(Step::Race, "the counters race by design"),
    row(Foreign, Step::Addresses, Required).after(Step::Inline, "it makes calls indirect"),
    row(Foreign, Step::Convention, Required).after(Step::Addresses, "finding a thread's variable may add a call"),
    row(Foreign, Step::Slots, Required).after(Step::Convention, "a record in registers is put together in an object"),
    in_late(&deadcode::PASS, Optional),
    in_late(&cse::PASS, Optional).after(Step::Deadcode, "it visits only the blocks that are reachable"),
    in_late(&rules::GENERIC, Optional),
    in_late(&nilcheck::PASS, Optional).after(Step::Cse, "a pointer that is loaded twice must be one value"),
    in_late(&bounds::PASS, Optional).after(Step::Cse, "equal lengths must be one value"),
    in_late(&promises::PASS, Required).after(Step::Bounds, "the promises are made to that pass"),
    in_late(&rules::GENERIC, Cleanup).after(Step::Bounds, "what it found to be constant may fold further"),
    in_late(&rules::DIVISIBLE, Optional).after(Step::Cse, "x/c and x%c must be seen to share their operands"),
    in_late(&rules::DIVMOD, Optional).after(Step::Divisible, "expanding x%c hides a test for divisibility"),
    in_late(&cse::PASS, FollowUp).after(Step::Divmod, "x%c expands to the multiplication of x/c"),
    in_late(&stores::PASS, Optional).after(Step::Bounds, "a check that may fail shows the stores before it"),
    in_late(&deadcode::PASS, Required),
    in_late(&fuse::PASS, Optional).after(Step::Deadcode, "dead values keep a block from being empty"),
    in_late(&deadcode::PASS, FollowUp),
    in_late(&thread::PASS, Optional).after(Step::Fuse, "a phi and the branch on it must share a block"),
    in_late(&fuse::PASS, FollowUp),
    in_late(&deadcode::PASS, FollowUp),
    in_late(&peel::PASS, Optional).reads(Reads::Copied).after(Step::Bounds, "a check that goes need not be copied"),
    in_late(&cse::PASS, FollowUp).after(Step::Peel, "the loop is to reuse what its first iteration found"),
    in_late(&carry::PASS, Optional)
        .reads(Reads::Advanced)
        .after(Step::Peel, "a first iteration shows that the place can be loaded"),
    in_late(&cse::PASS, FollowUp),
    in_late(&intervals::PASS, Optional).after(Step::Bounds, "the merged test says less about its operand"),
    in_late(&select::PASS, Optional).after(Step::Bounds, "a branch gives facts that a selection does not"),
    in_late(&deadcode::PASS, Cleanup),
    in_late(&fuse::PASS, Cleanup),
    in_late(&deadcode::PASS, FollowUp),
    in_late(&combine::PASS, Optional).after(Step::Bounds, "a check between two stores keeps them apart"),
    in_late(&rules::GENERIC, Cleanup),
    in_late(&hoist::PASS, Optional),
    in_late(&vectorise::PASS, Optional).reads(Reads::Advanced).after(Step::Select, "a choice need not be found again"),
    in_late(&rules::GENERIC, FollowUp),
    in_late(&stride::PASS, Optional).reads(Reads::Copied).after(Step::Hoist, "what leaves the loop need not be copied"),
    in_late(&rules::GENERIC, FollowUp),
    row(Runtime, Step::Barriers, Required).after(Step::Stride, "no pass may move or remove a store that has one"),
    row(Generate, Step::Variables, Required),
    row(Generate, Step::Tails, Optional),
    row(Generate, Step::Abi, Required).after(Step::Barriers, "the runtime's calls follow the convention too"),
    // Only where a word has 32 bits.
    row(Generate, Step::Halves, Required).after(Step::Abi, "arguments on the stack are split as other memory is"),
    row(Generate, Step::Exposure, Required).after(Step::Abi, "arguments on the stack are slots"),
    row(Generate, Step::Returns, Optional).after(Step::Abi, "a return that stores results is not worth copying"),
    row(Generate, Step::Guesses, Required).after(Step::Returns, "a guess names a successor"),
    row(Generate, Step::Isel, Required).after(Step::Guesses, "machine ops hide what a branch compares"),
    row(Generate, Step::Deadcode, Required).after(Step::Isel, "what an instruction has absorbed is left over"),
    row(Generate, Step::CheckIsel, Checking).after(Step::Deadcode, "an absorbed load would count twice"),
    row(Generate, Step::Schedule, Optional).after(Step::Deadcode, "a dead use would hold a value back"),
    row(Generate, Step::Flags, Required).after(Step::Schedule, "the order decides whether flags last"),
    row(Generate, Step::Edges, Required).after(Step::Schedule, "a value that sank into an edge would cost a jump"),
    row(Generate, Step::Flow, Required).after(Step::Edges, "the blocks must be final"),
    row(Generate, Step::Instructions, Required).after(Step::Flow, "they are listed in its order"),
    row(Generate, Step::Frequencies, Required).after(Step::Instructions, "a block that calls runs less often"),
    row(Generate, Step::Regalloc, Required).after(Step::Frequencies, "spills go where they run least"),
    // Part of `regalloc`, which otherwise gives every function to regalloc2.
    row(Generate, Step::Greedy, Optional),
    row(Generate, Step::Frame, Required).after(Step::Regalloc, "spills need room, and appear in stack maps"),
    // Part of `frame`.
    row(Generate, Step::Bare, Optional),
    row(Generate, Step::Tracking, Required).after(Step::Frame, "slots that share memory overwrite each other"),
    row(Generate, Step::Emit, Required).after(Step::Frame, "instructions hold the offsets of slots"),
    // Parts of `emit`.
    row(Generate, Step::Twins, Optional).after(Step::Regalloc, "blocks are twins by their moves"),
    row(Generate, Step::Copies, Optional),
    row(Generate, Step::CheckReads, Checking).after(Step::Regalloc, "a value that is made again may be a load"),
    row(Generate, Step::CheckCycles, Checking).after(Step::Emit, "it judges the final branches"),
    row(Generate, Step::InlineTree, Required).after(Step::Emit, "it lists only the calls of which code is left"),
    row(Generate, Step::Locations, Required).after(Step::InlineTree, "a variable belongs to one of those calls"),
    // Takes the place of all the rest of its stage, for a second opinion.
    row(Generate, Step::Cranelift, Required),
    row(Write, Step::Metadata, Required).after(Step::InlineTree, "the runtime's tables refer to the tree"),
    row(Write, Step::Object, Required),
];

/// Each pass once, for tools that run or describe them by name.
pub fn passes() -> Vec<&'static Pass> {
    let mut passes: Vec<&Pass> = Vec::new();
    for pass in PIPELINE.iter().filter_map(|row| row.pass) {
        if passes.iter().all(|known| known.step != pass.step) {
            passes.push(pass);
        }
    }
    passes
}

impl Step {
    /// Whether some turn of it may be left out.
    pub fn is_optional(self) -> bool {
        PIPELINE.iter().any(|row| row.step == self && matches!(row.need, Optional | Cleanup | FollowUp))
    }
}

pub fn early(func: &mut Func) {
    run_stage(func, Stage::Early, &mut |_| false);
}

/// For a target that has no vectors.
pub fn late(func: &mut Func) {
    run_stage(func, Stage::Late, &mut |_| false);
}

/// Tells `report` what became of each innermost loop.
pub fn late_with_vectors(func: &mut Func, vectors: &Vectors, report: &mut dyn FnMut(Loc, Outcome)) {
    run_stage(func, Stage::Late, &mut |func| vectorise(func, vectors, report));
}

/// Runs in the place of the one pass that must know the target.
type Vectorise<'a> = &'a mut dyn FnMut(&mut Func) -> bool;

fn run_stage(func: &mut Func, stage: Stage, vectorise: Vectorise) {
    let mut up_to_date: Vec<Step> = Vec::with_capacity(PIPELINE.len());
    let mut left_work = false;
    for row @ &Row { step, need, .. } in PIPELINE.iter().filter(|row| row.stage == stage) {
        let is_idle = need == Cleanup && up_to_date.contains(&step) || need == FollowUp && !left_work;
        left_work = match need {
            _ if is_idle => false,
            Required => run_pass(func, step, |func| row.run(func, vectorise)),
            _ => run_optional_pass(func, step, |func| row.run(func, vectorise)).unwrap_or(false),
        };
        if left_work {
            up_to_date.clear();
        }
        if !is_idle {
            up_to_date.push(step);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{PIPELINE, Step};

    #[test]
    fn each_step_follows_the_one_it_needs() {
        assert!(PIPELINE.is_sorted_by_key(|row| row.stage));
        for (position, row) in PIPELINE.iter().enumerate() {
            let Some((needed, reason)) = row.after else { continue };
            // A step that its own stage has too must run there.
            let is_local = PIPELINE.iter().any(|other| other.step == needed && other.stage == row.stage);
            let mut earlier = PIPELINE[..position].iter().filter(|earlier| earlier.step == needed);
            let is_met = earlier.any(|earlier| !is_local || earlier.stage == row.stage);
            assert!(is_met, "{} must follow {needed}: {reason}", row.step);
        }
    }

    #[test]
    fn each_step_has_a_row_and_a_name_of_its_own() {
        for &step in Step::ALL {
            assert!(PIPELINE.iter().any(|row| row.step == step), "{step} has no row");
            assert_eq!(Step::ALL.iter().filter(|other| other.name() == step.name()).count(), 1, "{step}");
        }
    }
}

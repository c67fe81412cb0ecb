//! The pass manager and the machine-independent passes.
//!
//! Internal to ingot: this interface may change in any release.

mod alias;
mod bounds;
mod combine;
mod cse;
mod deadcode;
mod duplicate;
mod edit;
mod forward;
mod frequency;
mod fuse;
mod inline;
mod intervals;
mod loops;
mod manager;
mod nilcheck;
mod observe;
mod order;
mod phis;
mod pipeline;
mod promises;
mod reads;
mod relation;
mod rules;
mod select;
mod sroa;
mod step;
mod stores;
mod thread;
mod watch;

pub use cse::share_values;
pub use deadcode::run as remove_dead_code;
pub use frequency::{Estimate, Frequencies, Guesses, weigh_branches};
pub use inline::{
    Bodies, HotCalls, InlineBody, MAX_FRAME_OBJECT, Specialisation, inline, inline_every_call, inline_in_rounds,
    inline_recursion, specialise,
};
pub use loops::vectorise::{Outcome, Refusal, Vectors, WideVectors, vectorise};
pub use manager::{
    DebuggingSwitches, is_enabled, is_skipped, run_optional_pass, run_pass, run_step, start_timing, start_verifying,
    stop_timing, timed, timings, unknown_skipped_step, verifying,
};
pub use observe::{Evidence, Observer, note_evidence, set_observer};
pub use order::{callees_first, component_levels, may_call_itself_indirectly};
pub use pipeline::{Need, PIPELINE, Pass, Row, Stage, early, late, late_with_vectors, passes};
pub use reads::{ReadSet, Reads};
pub use step::Step;
pub use watch::{History, Snapshot, history, is_watched, watch};

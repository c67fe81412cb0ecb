//! The pass manager and the machine-independent passes.
//!
//! Internal to ingot: this interface may change in any release.

mod deadcode;
mod layout;
mod manager;
mod pipeline;

pub use deadcode::run as remove_dead_code;
pub use layout::{cold_blocks, lay_out_blocks};
pub use manager::{run_optional_pass, run_pass, run_step, start_timing, switches_key, timings};
pub use pipeline::{Need, PIPELINE, Pass, Stage, Step, early, late, passes};

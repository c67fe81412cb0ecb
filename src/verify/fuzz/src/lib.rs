//! Runs the generated matchers and the passes on random functions, with the interpreter as the judge.
//!
//! Internal to ingot: this interface may change in any release.
//!
//! The prover speaks of rules as they are written. This checks the code that applies them, and the passes that are not
//! rules. A function is either an instance of a rule's left side a whole program, or a loop over arrays.

mod campaign;
mod case;
mod choices;
mod instance;
mod loops;
pub mod portable;
mod program;
mod shrink;
mod step;

pub use campaign::{Campaign, Silence, check_loop, check_program};
pub use case::{Case, Failure};
pub use choices::Choices;
pub use step::Step;

//! The back end on its own: takes a module of SSA to an object or into memory, with the platform's C convention.
//!
//! Internal to ingot: this interface may change in any release. The root crate wraps it in one that does not.

mod addresses;
mod check;
mod compile;
mod convention;
mod error;
mod interpret;
mod objects;
mod optimise;
mod output;
mod passes;
mod view;

pub use check::{check, portable_op};
pub use compile::{Generator, Options, compile_for_memory, compile_object, compile_to_memory};
pub use error::{Error, Outcome, guarded};
pub use ingot_native::{Image, Platform};
pub use interpret::{DEFAULT_FUEL, interpret};
pub use passes::{ModulePass, passes, run_passes};
pub use view::render_view;

use ingot_ops::Arch;
use ingot_ssa::{Module, Ty};

/// C's pointers may point anywhere and alias anything, and no collector reads them.
const POINTER: Ty = Ty::RawPtr;

/// Reads and verifies the text of a module.
pub fn parse(file: &str, text: &str) -> Outcome<Module> {
    error::guarded(|| Ok(ingot_ssa::parse_module(file.into(), text, Arch::Generic)?))
}

//! Values that are in the executable's data before any code runs.
//!
//! This is more than an optimisation: the runtime's scheduler and allocator start before any package is initialised,
//! and the linker's `-X` rewrites the data of a string.

mod constant;
mod constructors;
mod embed;
mod maps;
mod variables;

pub(crate) use constant::write_string;
pub(crate) use constructors::share_constructors;
pub use embed::EmbedPattern;
pub(crate) use variables::plan;

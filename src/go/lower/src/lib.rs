//! The lowering of typed Go to SSA and data.
//!
//! A [`Lowerer`] works on demand: it names the symbols that its package must define, and defines any symbol that what
//! it has made refers to. Nothing is made for code that optimisation has removed.
//!
//! Internal to ingot: this interface may change in any release.

mod assembly;
mod body;
mod generated;
mod lowerer;
mod race;
mod statics;

pub use body::{Guess, Sampled};
pub(crate) use lowerer::Authored;
pub use lowerer::{Definition, Lowerer, Options};
pub use statics::EmbedPattern;

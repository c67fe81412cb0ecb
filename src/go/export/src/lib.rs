//! What importers need of a package, in memory and as bytes.
//!
//! Internal to ingot: this interface may change in any release.

mod bytes;
mod model;
mod providers;
mod unified;
mod uses;

pub use model::{Contents, Export, FuncFacts, key_of};
pub use uses::{Question, Use, Uses, Visible};

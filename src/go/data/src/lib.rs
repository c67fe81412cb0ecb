//! What Go's linker and runtime call each type, function and constant, and the data that describes them.
//!
//! Asking [`Symbols`] for a symbol only records a [`Recipe`] for it, so nothing is made until it is known to be used.
//! Every package that uses a descriptor, an itab or a wrapper may emit it: its name says all about its contents, and
//! the linker keeps one copy. That is what makes the address of a descriptor the identity of its type.
//!
//! Internal to ingot: this interface may change in any release.

mod cache;
mod comparison;
mod descriptor;
mod facts;
mod names;
mod records;
mod routine;
mod shape;
mod spelling;
mod symbols;
#[cfg(test)]
mod tests;

pub use comparison::{Comparison, comparison};
pub use names::{func_symbol, package_func};
pub use records::map_group;
pub use routine::Routine;
pub use shape::{MAX_SSA_PARTS, parts, pointer_ty, ssa_parts};
pub use spelling::{link_string, package_prefix, quote, type_hash};
pub use symbols::{Generated, Recipe, Symbols};

//! What expressions mean: typed terms over bit-vectors, floats and memory.

mod builtin;
mod elaborate;
mod eval;
mod lanes;
mod language;
mod term;
mod untyped;

pub use elaborate::{Elaborator, Host, Item, NoHost, Problem, Scope};
pub use eval::{Datum, Evaluator, World};
pub use language::{Language, Operands};
pub use term::{Binary, Node, Sort, Term, Terms, Unary};

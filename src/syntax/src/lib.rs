//! The Go scanner, parser and syntax tree.
//!
//! Internal to ingot: this interface may change in any release.

pub mod ast;
mod directive;
pub mod literal;
mod operator;

pub use directive::{CgoDirective, Directives, Embed, GoVersion, Linkname, Pragmas};
pub use operator::{BinaryOp, ChanDir, UnaryOp};

/// How deeply expressions, types and statements may nest.
pub const MAX_NESTING: u32 = 10_000;

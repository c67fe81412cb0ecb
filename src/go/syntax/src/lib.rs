//! The Go scanner, parser and syntax tree.
//!
//! Internal to ingot: this interface may change in any release.

pub mod ast;
mod constraint;
mod directive;
pub mod literal;
mod operator;
mod parser;
mod print;
mod scanner;
mod token;
mod unicode;

pub use constraint::Constraint;
pub use directive::{CgoDirective, Directives, Embed, Linkname, Pragmas};
pub use ingot_release::GoVersion;
pub use operator::{BinaryOp, ChanDir, UnaryOp};
pub use parser::{CgoImport, Header, parse, parse_header, quoted_words};
pub use scanner::{Comment, comments};

/// How deeply expressions, types and statements may nest.
pub const MAX_NESTING: u32 = 10_000;

/// How long a run of binary operators, selectors, calls or `else if`s may be. Each adds a level to the tree.
pub const MAX_CHAIN: u32 = 50_000;

/// The size of the largest source file, in bytes.
pub const MAX_FILE_SIZE: usize = 1 << 30;

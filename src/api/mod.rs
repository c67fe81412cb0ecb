//! The public interface: a thin layer over the member crates that checks what they take on trust.

pub mod builder;
pub mod data;
pub mod error;
pub mod module;
pub mod ops;
pub mod rewriter;
pub mod types;

use ingot_base::Pos;

/// The position of what was built with none.
fn nowhere() -> Pos {
    Pos { file: "<built>".into(), line: 0, col: 0 }
}

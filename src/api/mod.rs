//! The public interface: a thin layer over the member crates that checks what they take on trust.
//!
//! Each module and each builder has a [`Session`](ingot_base::Session) of its own, which its methods enter. No other
//! public type holds a session's handle, and no reference into a session is handed out.

pub mod builder;
pub mod data;
pub mod error;
pub mod module;
pub mod ops;
pub mod record;
mod registry;
pub mod rewriter;
pub mod symbol;
pub mod types;
pub mod vectors;

use ingot_base::Pos;

/// The position of what was built with none.
fn nowhere() -> Pos {
    Pos { file: "<built>".into(), line: 0, col: 0 }
}

//! Escape analysis.

mod summary;

pub use summary::{Leaks, Sink, Summary};

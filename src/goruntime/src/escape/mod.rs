//! Escape analysis.

mod homes;
mod summary;

pub use homes::Homes;
pub use summary::{Leaks, Sink, Summary};

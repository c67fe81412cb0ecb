//! Sessions, interned names, their serialisation, source positions and diagnostics.
//!
//! Internal to ingot: this interface may change in any release.

mod data_layout;
mod diagnostic;
mod digest;
pub mod graph;
mod intern;
mod path;
pub mod pool;
mod pos;
pub mod sections;
mod session;

pub use data_layout::{DataLayout, is_fast_access, low_word, word_align, word_size};
pub use diagnostic::Diagnostic;
pub use digest::{Digest, DigestSet};
pub use intern::{Internable, Interned, Name, Table};
pub use path::clean_path;
pub use pos::Pos;
pub use session::{PerSession, Session, keep};

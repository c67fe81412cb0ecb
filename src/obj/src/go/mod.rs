//! Objects and archives for Go's linker.

mod data;

pub use data::{Data, DataKind, Flags, Reloc, RelocKind};

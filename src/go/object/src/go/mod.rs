//! Objects in the format of Go's linker.
//!
//! [`Function::new`] and [`Encoder::encode`] do the work that concerns one function, on any thread. [`Object::write`]
//! numbers the symbols. Every reference to another object is by name, so an object depends on no other's
//! numbering.

mod data;
mod debug;
mod deferred;
mod dwarf;
mod encoded;
mod function;
mod kept;
mod metadata;
mod object;
mod runtime;
mod table;

pub use data::{Data, DataKind, Flags, Reloc, RelocKind};
pub use debug::Enumerator;
pub use deferred::{Deferred, Text};
pub use encoded::{Encoded, Encoder};
pub use function::Function;
pub use kept::{Input, Kept};
pub use metadata::args_stack_map;
pub use object::{Object, Preamble};
pub use runtime::RUNTIME;

//! Puts finished machine code where it can run: in an ELF, Mach-O or COFF object, or in this process's memory.
//!
//! Internal to ingot: this interface may change in any release. It knows nothing of SSA.

mod debug;
mod file;
mod image;
mod platform;
mod program;
mod relocations;
mod unwind;

pub use file::write_object;
pub use image::Image;
pub use platform::{Format, Platform, Processor};
pub use program::{
    Data, Frame, Function, Line, Linkage, Pointer, Program, Register, Reloc, RelocKind, Save, Symbol, SymbolId,
    SymbolKind,
};

/// Why a program does not fit its destination.
#[derive(Debug)]
pub struct Error(pub String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! errors_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Error {
                Error(error.to_string())
            }
        }
    )*};
}

errors_from!(object::write::Error, gimli::write::Error, std::io::Error);

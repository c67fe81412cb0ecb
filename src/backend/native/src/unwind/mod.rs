//! Unwind tables, which debuggers, profilers and exceptions use to pass through a function.

mod compact;
mod dwarf;
mod windows;

use crate::file::File;
use crate::{Error, Format, Frame};

pub(crate) fn add_tables(file: &mut File) -> Result<(), Error> {
    match file.platform.format {
        Format::Elf => dwarf::add_table(file),
        Format::MachO => compact::add_table(file),
        Format::Coff => windows::add_tables(file),
    }
}

impl Frame {
    /// The changes of depth that the prologue makes.
    fn prologue(&self) -> &[(u32, u32)] {
        self.depths.chunk_by(|first, next| first.1 < next.1).next().unwrap_or_default()
    }
}

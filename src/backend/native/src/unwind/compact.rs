//! Mach-O's compact unwind entries: one word for each function, as `compact_unwind_encoding.h` defines it.

use object::{RelocationKind, SectionKind};

use crate::file::{File, portable};
use crate::{Error, Frame, Processor, Register};

/// The start, the length, the encoding, and two words for exception handling.
const ENTRY_SIZE: usize = 32;

pub(super) fn add_table(file: &mut File) -> Result<(), Error> {
    let section = file.object.add_section(b"__LD".into(), b"__compact_unwind".into(), SectionKind::Debug);
    for (index, function) in file.program.functions.iter().enumerate() {
        let encoding = if file.platform.processor == Processor::Amd64 { amd64 } else { arm64 }(&function.frame);
        let mut entry = [0; ENTRY_SIZE];
        entry[8..12].copy_from_slice(&(function.code.len() as u32).to_le_bytes());
        entry[12..16].copy_from_slice(&encoding.to_le_bytes());
        let offset = file.object.append_section_data(section, &entry, 8);
        file.refer((section, offset), (file.text, file.starts[index]), portable(RelocationKind::Absolute, 8))?;
    }
    Ok(())
}

/// RBP is saved first, and the other registers directly below it.
fn amd64(frame: &Frame) -> u32 {
    const RBP_FRAME: u32 = 0x0100_0000;
    /// No frame, and one word on the stack: the return address.
    const LEAF: u32 = 0x0201_0000;
    let Some((_, others)) = frame.saves.split_first() else { return LEAF };
    // RBX is 1, and R12 to R15 are 2 to 5. The register at the lowest address takes the lowest three bits.
    let list = others.iter().fold(0, |list, save| match save.register {
        Register::Int(number @ 12..) => list << 3 | u32::from(number - 10),
        _ => list << 3 | 1,
    });
    RBP_FRAME | (others.len() as u32) << 16 | list
}

/// Registers are saved in fixed pairs, by rising number, below the frame record. A bit stands for each pair.
fn arm64(frame: &Frame) -> u32 {
    const FRAME: u32 = 0x0400_0000;
    const LEAF: u32 = 0x0200_0000;
    frame.saves.iter().fold(if frame.saves.is_empty() { LEAF } else { FRAME }, |encoding, save| match save.register {
        Register::Int(number @ 19..=28) => encoding | 1 << ((number - 19) / 2),
        Register::Float(number @ 8..=15) => encoding | 0x100 << ((number - 8) / 2),
        _ => encoding,
    })
}

//! The `.pdata` and `.xdata` of Windows x64, which list the steps of each prologue.
//!
//! The stack pointer stays put in a function's body, so no frame register is declared.

use object::{RelocationKind, SectionKind};

use crate::file::{File, portable};
use crate::{Error, Frame, Register};

const VERSION: u8 = 1;
const PUSH_NONVOL: u8 = 0;
const ALLOC_LARGE: u8 = 1;
const ALLOC_SMALL: u8 = 2;
const SAVE_XMM128_FAR: u8 = 9;

pub(super) fn add_tables(file: &mut File) -> Result<(), Error> {
    let [pdata, xdata] =
        [b".pdata", b".xdata"].map(|name| file.object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData));
    for (index, function) in file.program.functions.iter().enumerate() {
        let info = file.object.append_section_data(xdata, &unwind_info(&function.frame), 4);
        let entry = file.object.append_section_data(pdata, &[0; 12], 4);
        let start = file.starts[index];
        let fields = [(file.text, start), (file.text, start + function.code.len() as u64), (xdata, info)];
        for (offset, target) in (entry..).step_by(4).zip(fields) {
            file.refer((pdata, offset), target, portable(RelocationKind::ImageOffset, 4))?;
        }
    }
    Ok(())
}

/// An operation and its four bits of information, at the end of the instruction that it describes.
fn code(offset: u32, operation: u8, info: u8) -> Vec<u8> {
    vec![offset as u8, info << 4 | operation]
}

fn with_operand(code: Vec<u8>, operand: u32) -> Vec<u8> {
    [&code[..], &operand.to_le_bytes()].concat()
}

fn unwind_info(frame: &Frame) -> Vec<u8> {
    let (mut codes, mut size) = (Vec::new(), 0);
    for &(offset, depth) in frame.prologue() {
        let pushed = frame.saves.iter().find(|save| save.offset == offset).map(|save| save.register);
        codes.push(match (pushed, depth - size) {
            (Some(Register::Int(number)), _) => code(offset, PUSH_NONVOL, number),
            (_, bytes @ ..=128) => code(offset, ALLOC_SMALL, (bytes / 8 - 1) as u8),
            (_, bytes) => with_operand(code(offset, ALLOC_LARGE, 1), bytes),
        });
        size = depth;
    }
    for save in &frame.saves {
        if let Register::Float(number) = save.register {
            codes.push(with_operand(code(save.offset, SAVE_XMM128_FAR, number), size - save.depth));
        }
    }
    codes.reverse();
    let codes = codes.concat();
    let prologue_size = codes.first().copied().unwrap_or(0);
    let mut info = [&[VERSION, prologue_size, (codes.len() / 2) as u8, 0], &codes[..]].concat();
    info.resize(info.len().next_multiple_of(4), 0);
    info
}

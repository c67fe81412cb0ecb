//! The header of a unit's line program. The functions bring the program itself.

use gimli::constants::*;
use rustc_hash::FxHashMap;

use super::VERSION;
use crate::Settings;
use crate::bytes::{Put, WORD, set_u32};
use crate::object::Object;

/// What the compiler and the assembler assume of special opcodes: the least step in line, their number, the first.
const SPECIAL_OPCODES: [u8; 3] = [-4i8 as u8, 10, 11];
/// The number of operands of each standard opcode below those.
const OPERANDS: [u8; 10] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0];

pub(super) fn header(object: &Object, program_size: u32, settings: &Settings) -> Vec<u8> {
    let paths: Vec<_> = object.files().map(|path| settings.full_path(path)).collect();
    let (mut folders, mut folder_numbers) = (b".\0".to_vec(), FxHashMap::default());
    // The objects count their files from 1.
    let mut files = b"?\0\0".to_vec();
    for path in &paths {
        let (folder, name) = match path.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => {
                let next = folder_numbers.len() + 1;
                let number = folder_numbers.entry(&path[..slash.max(1)]).or_insert_with_key(|folder| {
                    folders.text(folder);
                    next
                });
                (*number, &path[slash + 1..])
            }
            None => (0, &path[..]),
        };
        files.text(if name.is_empty() { b"?" } else { name }).unsigned(folder as u64);
    }

    let mut header = Vec::new();
    header.u32(0).u16(VERSION).put(&[WORD as u8, 0]).u32(0);
    let fixed = header.len();
    // An instruction counts as one byte and one operation, and each row is a statement.
    header.put(&[1, 1, 1]).put(&SPECIAL_OPCODES).put(&OPERANDS);
    let path = [DW_LNCT_path.0 as u8, DW_FORM_string.0 as u8];
    header.u8(1).put(&path).unsigned(folder_numbers.len() as u64 + 1).put(&folders);
    header.u8(2).put(&path).put(&[DW_LNCT_directory_index.0 as u8, DW_FORM_udata.0 as u8]);
    header.unsigned(paths.len() as u64 + 1).put(&files);
    let size = header.len() as u32;
    set_u32(&mut header, 0, size - 4 + program_size);
    set_u32(&mut header, fixed - 4, size - fixed as u32);
    header
}

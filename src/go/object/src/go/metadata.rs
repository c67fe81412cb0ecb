//! The encodings of what the runtime reads about a function.

use ingot_base::{Name, name};
use ingot_codegen::{Bitmaps, Fact, Shown, ShownArguments, StackObject, stack_argument_maps};
use ingot_release::runtime::listing;
use ingot_ssa::{Layout, Sig, Sym, word_align, word_size};
use serde::{Deserialize, Serialize};

use super::Data;

/// Read-only bytes that the linker merges by their contents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Blob {
    pub role: BlobRole,
    pub bytes: Vec<u8>,
    pub hash: [u8; 16],
    /// Four-byte fields that hold the offset of another blob.
    pub links: Vec<(u32, Blob)>,
}

/// The linker puts blobs of different roles in different places, so they are never merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum BlobRole {
    PcTable,
    Bitmaps,
    StackObjects,
    /// Other data about a function, with no alignment.
    Notes,
    PointerMask,
    Constant,
    UnwindInfo,
}

impl Blob {
    pub fn new(role: BlobRole, bytes: Vec<u8>) -> Blob {
        Blob::with_links(role, bytes, Vec::new())
    }

    fn with_links(role: BlobRole, bytes: Vec<u8>, links: Vec<(u32, Blob)>) -> Blob {
        let mut hash = [0; 16];
        // Most tables are so short that they can stand for themselves. No digest is likely to look like one of them.
        if bytes.len() <= 12 && links.is_empty() {
            hash[..4].copy_from_slice(&[0x69, 0x67, role as u8, bytes.len() as u8]);
            hash[4..][..bytes.len()].copy_from_slice(&bytes);
        } else {
            let mut hasher = blake3::Hasher::new();
            hasher.update(&[role as u8]).update(&bytes);
            for (_, link) in &links {
                hasher.update(&link.hash);
            }
            hash.copy_from_slice(&hasher.finalize().as_bytes()[..16]);
        }
        Blob { role, bytes, hash, links }
    }

    pub fn align(&self) -> u32 {
        match self.role {
            BlobRole::PcTable => 0,
            BlobRole::Notes => 1,
            BlobRole::Bitmaps | BlobRole::UnwindInfo => 4,
            BlobRole::StackObjects | BlobRole::PointerMask => word_align() as u32,
            BlobRole::Constant => self.bytes.len() as u32,
        }
    }

    /// The name decides the section. The linker also takes unwind records of one name to be the same.
    pub fn name(&self) -> Name {
        match self.role {
            BlobRole::UnwindInfo => format!("go:sehuw.{:x}", u128::from_le_bytes(self.hash)).into(),
            BlobRole::PcTable => name!(""),
            BlobRole::Bitmaps => name!("gclocals"),
            BlobRole::StackObjects => name!("stkobj"),
            BlobRole::Notes => name!("funcdata"),
            BlobRole::PointerMask => name!("runtime.gcbits.stack"),
            BlobRole::Constant => name!("$constant"),
        }
    }
}

#[inline]
pub(super) fn put_u32s(bytes: &mut Vec<u8>, values: &[u32]) {
    values.iter().for_each(|value| bytes.extend_from_slice(&value.to_le_bytes()));
}

pub(super) fn put_varint(bytes: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// Encodes the changes of a fact over `size` bytes of code. A fact that is never set gives an empty table.
pub(super) fn pc_table(changes: &[(u32, i32)], size: u32, pc_unit: u32) -> Blob {
    let mut bytes = Vec::with_capacity(if changes.is_empty() { 0 } else { changes.len() * 5 / 2 + 6 });
    let (mut written, mut current, mut since) = (Fact::UNSET, Fact::UNSET, 0);
    let mut close_run = |bytes: &mut Vec<u8>, value: i32, length: u32| {
        let delta = value.wrapping_sub(std::mem::replace(&mut written, value));
        put_varint(bytes, (delta << 1 ^ delta >> 31) as u32);
        put_varint(bytes, length >> pc_unit.ilog2());
    };
    for &(offset, value) in changes {
        if value == current {
            continue;
        }
        if offset > since {
            close_run(&mut bytes, current, offset - since);
        }
        (current, since) = (value, offset);
    }
    if !bytes.is_empty() || current != Fact::UNSET {
        close_run(&mut bytes, current, size - since);
        bytes.push(0);
    }
    Blob::new(BlobRole::PcTable, bytes)
}

pub(super) fn bitmaps(count: u32, maps: &Bitmaps) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(8 + maps.bytes.len());
    put_u32s(&mut bytes, &[count, maps.bits]);
    bytes.extend_from_slice(&maps.bytes);
    bytes
}

pub(super) fn stack_objects(objects: &[StackObject]) -> Blob {
    let mut bytes = (objects.len() as u64).to_le_bytes()[..word_size() as usize].to_vec();
    let mut links = Vec::with_capacity(objects.len());
    for &StackObject { offset, layout } in objects {
        put_u32s(&mut bytes, &[offset as u32, layout.size as u32, layout.pointer_bytes() as u32]);
        links.push((bytes.len() as u32, pointer_mask(layout)));
        put_u32s(&mut bytes, &[0]);
    }
    Blob::with_links(BlobRole::StackObjects, bytes, links)
}

fn pointer_mask(layout: Layout) -> Blob {
    let mut mask = vec![0; (layout.pointer_bytes() / word_size()).div_ceil(8).next_multiple_of(word_size()) as usize];
    layout.each_pointer(0, &mut |offset| mask[(offset / word_size() / 8) as usize] |= 1 << (offset / word_size() % 8));
    Blob::new(BlobRole::PointerMask, mask)
}

/// Where the mask of pending calls and the first of their closures are, as distances below the top of the locals.
pub(super) fn open_defers(depth: u32) -> Blob {
    let mut bytes = Vec::new();
    put_varint(&mut bytes, depth);
    put_varint(&mut bytes, depth - word_size() as u32);
    Blob::new(BlobRole::Notes, bytes)
}

/// How a traceback prints the arguments.
pub(super) fn argument_listing(arguments: &ShownArguments) -> Blob {
    use listing::{CLOSE, END, FIRST_SPECIAL, MORE, OPEN, TOO_FAR};
    let mut bytes = Vec::new();
    for &item in &arguments.items {
        match item {
            Shown::Scalar { offset, size } if offset < FIRST_SPECIAL.into() => bytes.extend([offset as u8, size]),
            Shown::Scalar { .. } => bytes.push(TOO_FAR),
            Shown::Open => bytes.push(OPEN),
            Shown::Close => bytes.push(CLOSE),
            Shown::More => bytes.push(MORE),
        }
    }
    bytes.push(END);
    Blob::new(BlobRole::Notes, bytes)
}

/// The table of the sets of register arguments that are in their places, and the pc table that indexes it.
pub(super) fn argument_liveness(
    arguments: &ShownArguments,
    changes: &[(u32, i32)],
    size: u32,
    pc_unit: u32,
) -> [Blob; 2] {
    // The first set is the empty one, which is all that is known where nothing has been said.
    let mut sets = vec![0u16];
    let mut indices = Vec::with_capacity(changes.len() + 1);
    indices.push((0, 1));
    for &(offset, set) in changes {
        let set = set.max(0) as u16;
        let position = sets.iter().position(|&known| known == set).unwrap_or_else(|| {
            sets.push(set);
            sets.len() - 1
        });
        indices.push((offset, 1 + 2 * position as i32));
    }
    let start = arguments.spill_start.min(u8::MAX.into()) as u8;
    let bytes = [start].into_iter().chain(sets.into_iter().flat_map(u16::to_le_bytes)).collect();
    [Blob::new(BlobRole::Notes, bytes), pc_table(&indices, size, pc_unit)]
}

/// The `name.args_stackmap` that the assembler gives a function which has a Go declaration.
pub fn args_stack_map(sym: Sym, sig: Sig) -> Data {
    let (count, maps) = stack_argument_maps(&sig);
    let mut data = Data::shared(sym, 4);
    data.push_bytes(&bitmaps(count, &maps));
    data
}

/// The number by which the runtime knows one of its own functions, or code that tracebacks look through.
pub(super) fn func_id(func: Sym, is_wrapper: bool) -> u8 {
    ingot_release::runtime::func_id(func.package.map_or("", Name::as_str), &func.name, is_wrapper)
}

#[cfg(test)]
mod tests {
    use super::pc_table;

    #[test]
    fn a_pc_table_holds_differences_and_lengths() {
        assert_eq!(pc_table(&[(0, 0), (4, 8), (6, 8), (204, 0)], 205, 1).bytes, [2, 4, 16, 0xc8, 1, 15, 1, 0]);
    }

    #[test]
    fn a_pc_table_may_start_unset() {
        assert_eq!(pc_table(&[(8, -2)], 16, 4).bytes, [0, 2, 1, 2, 0]);
    }

    #[test]
    fn a_fact_that_is_never_set_has_no_table() {
        assert!(pc_table(&[(0, -1), (9, -1)], 16, 1).bytes.is_empty());
    }
}

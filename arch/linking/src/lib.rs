//! What a linker must know of each processor: its ELF relocations, and the shape of a Linux program on it.
//!
//! Internal to ingot: this interface may change in any release.

mod amd64;
mod arm64;

/// The `r_type` of a relocation.
pub type RelocType = u32;

/// What a relocation asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The target's address, which changes if the program is loaded elsewhere.
    Address,
    /// How far the target is from the field.
    Distance,
    /// The same, in a call or a jump.
    Call,
    /// A part of an address that is formed from pages, which moving the program by whole pages does not change.
    PagePart,
    /// Where a variable is from the thread pointer.
    ThreadOffset,
    /// This other relocation, to a word that holds the target's address.
    ThroughSlot(RelocType),
}

/// The field cannot hold the value: it is too far away, or not aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Misfit;

/// Code that jumps anywhere, for a processor whose calls do not reach across a large program.
pub struct FarJump {
    /// How far a call goes, either way.
    pub reach: u32,
    pub code: &'static [u8],
    /// Its relocations to the target, with their offsets.
    pub fields: &'static [(u32, RelocType)],
}

pub struct Machine {
    /// As in `GOARCH`.
    pub name: &'static str,
    pub elf_number: u16,
    /// The largest that a kernel may use.
    pub page_size: u64,
    pub base_address: u64,
    /// The dynamic linkers of glibc and of musl.
    pub interpreters: [&'static str; 2],
    /// Fills the gaps between functions with something that traps.
    pub padding: u8,
    pub function_align: u32,
    /// All instructions' sizes are multiples of it.
    pub pc_unit: u32,
    /// The bytes that a call instruction pushes.
    pub call_pushes: u32,
    /// The bytes of a call instruction before its relocation.
    pub call_opcode_bytes: u32,
    /// The bytes below its frame that a function uses.
    pub below_frame: u32,
    /// As DWARF numbers them.
    pub stack_register: u8,
    pub return_register: u8,
    /// For a word that holds an address.
    pub address: RelocType,
    /// For a word to which the loader adds where it put the program.
    pub rebased: RelocType,
    /// For four bytes that hold a distance.
    pub distance: RelocType,
    /// For four bytes that hold an offset in a section which is not loaded.
    pub offset: RelocType,
    /// Code that jumps to the address in a word, and its relocations to that word: offset, type and addend.
    pub stub: (&'static [u8], &'static [(u32, RelocType, i64)]),
    pub far_jump: Option<FarJump>,
    /// With the size of its field. `None` if the relocation is not supported.
    pub describe: fn(RelocType) -> Option<(Meaning, u8)>,
    /// Fills the field at the start of the slice, whose address is `place`.
    pub apply: fn(RelocType, &mut [u8], target: u64, place: u64) -> Result<(), Misfit>,
    /// From the thread pointer to the start of the program's thread-local block of this size.
    pub thread_block: fn(size: u64) -> i64,
    /// Rewrites the load of a thread offset, whose relocation is at this place in the code, to take an immediate.
    pub inline_thread_offset: fn(code: &mut [u8], at: usize),
}

impl Machine {
    pub fn named(name: &str) -> Option<&'static Machine> {
        [&amd64::MACHINE, &arm64::MACHINE].into_iter().find(|machine| machine.name == name)
    }
}

fn put<const N: usize>(field: &mut [u8], bytes: [u8; N]) -> Result<(), Misfit> {
    field[..N].copy_from_slice(&bytes);
    Ok(())
}

fn put_signed(field: &mut [u8], value: u64) -> Result<(), Misfit> {
    put(field, i32::try_from(value as i64).map_err(|_| Misfit)?.to_le_bytes())
}

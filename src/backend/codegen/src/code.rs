//! A compiled function.

use std::ops::Range;

use ingot_ssa::Sym;
use serde::{Deserialize, Serialize};

use crate::Saved;

/// Machine code with every branch resolved.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    /// The alignment that its loops were placed for, or 0.
    pub align: u32,
    /// By rising offset.
    pub relocs: Vec<Reloc>,
    /// Read-only data, each piece aligned to its size.
    pub constants: Vec<Vec<u8>>,
    /// Offsets in `bytes`. In the program each entry is an address.
    pub jump_tables: Vec<Vec<u32>>,
    /// Only C code saves registers.
    pub saved: Vec<Saved>,
    /// For each [`Fact`], the offsets at which it changes, rising, with its new value.
    pub(crate) facts: [Vec<(u32, i32)>; Fact::COUNT],
    /// Where a debugger stops on entry: the frame is made, and the parameters are in their variables.
    pub prologue_end: u32,
    pub(crate) labels: Vec<u32>,
    /// The offset and the target of each branch, bounded loops apart. They are listed only for `verify`.
    pub(crate) branches: Vec<(u32, u32)>,
}

impl Code {
    pub fn changes(&self, fact: Fact) -> &[(u32, i32)] {
        &self.facts[fact as usize]
    }

    /// The stretches in which neither the [site](Fact::Site) nor the line changes, with those two.
    pub(crate) fn positions(&self) -> impl Iterator<Item = (Range<u32>, u32, u32)> {
        let (mut sites, mut lines) = (self.changes(Fact::Site), self.changes(Fact::Line));
        std::iter::from_fn(move || {
            let ((&(site_at, site), later_sites), (&(line_at, line), later_lines)) =
                (sites.split_first()?, lines.split_first()?);
            let end = |later: &[(u32, i32)]| later.first().map_or(self.bytes.len() as u32, |change| change.0);
            let (site_end, line_end) = (end(later_sites), end(later_lines));
            if site_end <= line_end {
                sites = later_sites;
            }
            if line_end <= site_end {
                lines = later_lines;
            }
            Some((site_at.max(line_at)..site_end.min(line_end), site as u32, line as u32))
        })
    }
}

/// Something that is known at each instruction. Each is [`Fact::UNSET`] until it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    SpDelta,
    /// The index of a `SiteId`.
    Site,
    Line,
    StackMap,
    Unsafe,
    /// A bit for each register argument that a traceback shows, if it is in its place in the spill area.
    ArgumentsInPlace,
    Bounds,
}

impl Fact {
    pub(crate) const COUNT: usize = Fact::Bounds as usize + 1;
    pub const UNSET: i32 = -1;
    /// The value of [`Fact::Unsafe`] that forbids asynchronous preemption.
    pub const UNSAFE: i32 = -2;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reloc {
    pub offset: u32,
    pub kind: RelocKind,
    pub target: RelocTarget,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RelocKind {
    /// Four bytes: the distance from the end of the field to a function that is called.
    Call32,
    /// Four bytes: the distance from the end of the field to the target plus the addend.
    Relative32,
    /// Four bytes: the address of the target plus the addend.
    Absolute32,
    /// One instruction of ARM: a call or a jump. The addend is the instruction itself.
    ArmCall,
    /// No bytes and no target: marks an indirect call, for the linker's stack check.
    IndirectCall,
    /// Four bytes: the offset in thread-local storage of the target or, with none, of the goroutine's word.
    TlsLocalExec,
    /// Four bytes, or two instructions of ARM64 or RISC-V: the distance to a word that holds that offset.
    TlsInitialExec,
    /// One instruction of ARM64: a call.
    Call26,
    /// Two instructions of ARM64: the target's page, and the addition of its offset there.
    PageAdd,
    /// The same, where the second is an access of two to this power bytes, to which the target must be aligned.
    PageAccess(u8),
    /// One instruction of RISC-V: a call or a jump.
    Call20,
    /// Two instructions of RISC-V: the upper part of the distance to the target, and then a call or a jump, an addition
    /// or a load, or a store.
    UpperCall,
    UpperImmediate,
    UpperStore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RelocTarget {
    None,
    Sym(Sym),
    /// An index into [`Code::constants`].
    Constant(u32),
    /// An index into [`Code::jump_tables`].
    JumpTable(u32),
}

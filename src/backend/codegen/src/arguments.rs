//! The arguments as a traceback shows them: the first few scalars, read from the argument area.

use ingot_ssa::{Passing, Signature, word_align};

use crate::Reg;
use crate::abi::{Assignment, Location};

/// The runtime prints no more than this.
const MAX_SCALARS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Scalar {
        offset: u64,
        size: u8,
    },
    /// These two enclose the parts of an aggregate.
    Open,
    Close,
    /// Stands for those that are left out.
    More,
}

#[derive(Clone, Debug, Default)]
pub struct ShownArguments {
    pub items: Vec<Shown>,
    /// From this offset on, an argument comes in a register, and is in its place only if it has been spilled there.
    pub spill_start: u64,
    /// Those registers. [`Fact::ArgumentsInPlace`](crate::Fact::ArgumentsInPlace) has a bit for each.
    pub(crate) registers: Vec<Reg>,
}

impl ShownArguments {
    pub(crate) fn new(sig: &Signature, own: &Assignment) -> ShownArguments {
        let mut shown = ShownArguments { spill_start: own.spill_start, ..ShownArguments::default() };
        let (mut locations, mut room) = (own.params.iter(), MAX_SCALARS);
        for param in &sig.params {
            if room == 0 {
                shown.items.push(Shown::More);
                break;
            }
            let is_scalar = matches!(&param.passing, Passing::Parts { parts, stack_only: false } if parts.len() == 1);
            shown.items.extend((!is_scalar).then_some(Shown::Open));
            for (offset, size, reg) in locations.by_ref().take(param.values().count()).flat_map(scalars) {
                if room == 0 {
                    shown.items.push(Shown::More);
                    break;
                }
                room -= 1;
                shown.items.push(Shown::Scalar { offset, size: size as u8 });
                shown.registers.extend(reg);
            }
            shown.items.extend((!is_scalar).then_some(Shown::Close));
        }
        shown
    }

    pub fn has_registers(&self) -> bool {
        !self.registers.is_empty()
    }
}

/// The offset and size of each, with its register. What is passed in memory is cut into pieces of its alignment.
fn scalars(&location: &Location) -> impl Iterator<Item = (u64, u64, Option<Reg>)> + use<> {
    let (start, size, count, reg) = match location {
        Location::Reg { reg, ty, spill } => (spill, ty.size(), 1, Some(reg)),
        Location::Stack { offset, ty } => (offset, ty.size(), 1, None),
        Location::Memory { offset, layout } => {
            let size = layout.align.clamp(1, word_align());
            (offset, size, layout.size / size, None)
        }
    };
    (0..count).map(move |index| (start + index * size, size, reg))
}

//! Where a call cannot reach across the whole program, it goes through a jump that lies just after its own unit.

use std::collections::BTreeSet;

use ingot_linking::{FarJump, Meaning};
use ingot_release::object::Kind;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::bytes::Put;
use crate::functions::{Unit, is_direct_call};
use crate::image::STAND_INS;
use crate::key::Abi;
use crate::program::Context;
use crate::symbols::{ELF_RELOC, Made, Reloc, SymId};

pub const NAME: &str = "go:farjumps";

/// The jumps that follow one unit.
pub struct Island {
    /// From the start of the program's code.
    pub offset: u32,
    pub jump: &'static FarJump,
    /// In order, each with the distance into it.
    targets: Vec<(SymId, i64)>,
}

impl Island {
    pub fn size(&self) -> u32 {
        (self.targets.len() * self.jump.code.len()) as u32
    }

    /// The offset in the program's code of its jump to there.
    pub fn jump_to(&self, target: SymId, addend: i64) -> Option<u32> {
        let index = self.targets.iter().position(|&known| known == (target, addend))?;
        Some(self.offset + (index * self.jump.code.len()) as u32)
    }

    pub fn code(&self) -> Made {
        let mut code = Made { name: NAME.into(), kind: Kind::Text, ..Made::pinned(Vec::new(), 1) };
        for &(target, addend) in &self.targets {
            let (start, target) = (code.size(), Some(target));
            code.relocs.extend(self.jump.fields.iter().map(|&(offset, kind)| Reloc {
                offset: start + offset,
                size: 4,
                kind: ELF_RELOC + kind as u16,
                is_weak: false,
                addend,
                target,
            }));
            code.put(self.jump.code);
        }
        code
    }
}

/// Gives islands to the units that need them, and says whether any does. The functions have their offsets as they are
/// without islands, and end at `text_size`. Code from C comes after that, and shares the last unit's island.
pub fn add(Context { symbols, live, settings }: Context, units: &mut [Unit], text_size: u32) -> bool {
    // The rest of the reach is left for the islands themselves, and for C.
    let is_far = |jump: &FarJump, distance: u32| distance > jump.reach / 4 * 3;
    let Some(jump) = settings.machine.far_jump.as_ref().filter(|jump| is_far(jump, text_size)) else { return false };
    let offsets: FxHashMap<_, _> = units.iter().flat_map(|unit| &unit.functions).map(|it| (it.id, it.offset)).collect();
    let no_operation = symbols.find(STAND_INS[1], Abi::Registers);
    let far_target = |from: u32, call: Reloc| {
        let target = call.target.filter(|&target| live.has(target)).or(no_operation)?;
        let to = offsets.get(&target).copied().or(symbols.get(target).kind().is_text().then_some(text_size))?;
        is_far(jump, from.abs_diff(to)).then_some((target, call.addend))
    };
    let is_foreign_call = |reloc: &Reloc| {
        let described = reloc.kind.checked_sub(ELF_RELOC).and_then(|kind| (settings.machine.describe)(kind.into()));
        described.is_some_and(|(meaning, _)| meaning == Meaning::Call)
    };

    let last = units.len() - 1;
    units.par_iter_mut().enumerate().for_each(|(index, unit)| {
        let own = unit.functions.iter().flat_map(|function| {
            function
                .code
                .relocs()
                .filter(is_direct_call)
                .filter_map(|call| far_target(function.offset + call.offset, call))
        });
        let foreign = symbols.made.iter().filter(|made| index == last && made.id.is_some_and(|id| live.has(id)));
        let foreign = foreign.flat_map(|made| made.relocs.iter().copied()).filter(is_foreign_call);
        // In the order of their first calls, since the number of a function in C may depend on supplements.
        let mut seen = BTreeSet::new();
        let all = own.chain(foreign.filter_map(|call| far_target(text_size, call)));
        let targets: Vec<_> = all.filter(|&target| seen.insert(target)).collect();
        unit.island = (!targets.is_empty()).then_some(Island { offset: 0, jump, targets });
    });
    units.iter().any(|unit| unit.island.is_some())
}

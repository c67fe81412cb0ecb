//! Places the stores to each value's slot: wherever it leaves a register, or once, above all of those places.

use cranelift_entity::EntityRef;
use ingot_ssa::BlockId;

use super::{Allocator, Insertion, Phase};
use crate::Reg;
use crate::allocate::{Home, Step};
use crate::lir::VirtualReg;

/// What a store's bytes cost, in runs of a store for one call of the function.
const SIZE_COST: f32 = 0.08;
/// How far up the dominator tree a place is sought, which keeps the time linear.
const MAX_CLIMB: usize = 48;

#[derive(Clone, Copy)]
pub(super) struct Save {
    pub vreg: VirtualReg,
    pub reg: Reg,
    pub block: BlockId,
    /// The step that it precedes.
    pub before: u32,
}

impl Allocator<'_> {
    pub(super) fn place_saves(&mut self) {
        let mut saves = std::mem::take(&mut self.saves);
        saves.sort_by_key(|save| save.vreg.0);
        for needed in saves.chunk_by(|a, b| a.vreg == b.vreg) {
            let cost = |save: &Save| self.frequencies[save.block] + SIZE_COST;
            let single = self.cheapest_cover(needed);
            let is_cheaper = cost(&single) < needed.iter().map(cost).sum();
            for save in if is_cheaper { std::slice::from_ref(&single) } else { needed } {
                let step = Step::Move { from: Home::Reg(save.reg), to: Home::Spill(save.vreg.0) };
                self.insertions.push(Insertion { before: save.before, phase: Phase::Save, step });
            }
        }
    }

    /// The least frequent place that dominates all of `needed`, and that has the value in a register.
    fn cheapest_cover(&self, needed: &[Save]) -> Save {
        let (dom, vreg) = (&self.flow.dom, needed[0].vreg);
        let value = &self.values[vreg.index()];
        // A phi that starts in its slot is never unsaved.
        let birthplace = value.birthplace.expect("a value that needs saving started in a register");
        let at_birth = Save { vreg, reg: value.birth.0, block: birthplace, before: value.birth.1 };
        let above = std::iter::successors(Some(needed[0].block), |&block| dom.parent(block));
        let climb = above.take(MAX_CLIMB).take_while(|&block| block != birthplace);
        let covers = climb.skip_while(|&block| !needed.iter().rev().all(|save| dom.dominates(block, save.block)));
        let at_entry = |block| {
            let reg = self.entry_holding(block, vreg)?.reg;
            Some(Save { vreg, reg, block, before: self.blocks[block].steps.start })
        };
        let frequency = |save: &Save| self.frequencies[save.block];
        let places = covers.filter_map(at_entry).chain([at_birth]);
        places.min_by(|a, b| frequency(a).total_cmp(&frequency(b))).unwrap_or(at_birth)
    }
}

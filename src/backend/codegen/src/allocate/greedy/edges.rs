//! Makes each block leave its values where its successor expects them.

use cranelift_entity::EntityRef;
use ingot_ssa::BlockId;

use super::saves::Save;
use super::shuffle::{Shuffler, Source, Transfer, Transfers};
use super::slots::Slots;
use super::{Allocator, Holding, Insertion, Phase};
use crate::RegSet;
use crate::allocate::Home;
use crate::lir::{LirBlock, VirtualReg};

/// A phi that starts in its slot, with an argument that is in its own.
pub(super) struct SlotCopy {
    pub phi: VirtualReg,
    pub arg: VirtualReg,
    pub frequency: f32,
}

impl Allocator<'_> {
    pub(super) fn connect_blocks(&mut self) -> Slots {
        let (func, lir) = (self.func, self.lir);
        let joins = || lir.blocks.iter().filter(|block| func[block.id].preds.len() > 1 || !block.params.is_empty());
        let mut copies = Vec::new();
        for block in joins().filter(|block| !block.params.is_empty()) {
            self.mark_live(block.id);
            self.find_slot_copies(block, &mut copies);
        }
        let mut slots = Slots::new(self, copies);
        for block in joins() {
            self.mark_live(block.id);
            func[block.id].preds.iter().for_each(|edge| self.connect(lir.block(edge.block), block, &mut slots));
        }
        slots
    }

    fn mark_live(&mut self, block: BlockId) {
        self.uses.live_in(block).iter().for_each(|live| self.values[live.vreg.index()].live_at = block.into());
    }

    fn is_marked(&self, vreg: VirtualReg, block: BlockId) -> bool {
        self.values[vreg.index()].live_at == block.into()
    }

    pub(super) fn entry_holding(&self, block: BlockId, vreg: VirtualReg) -> Option<Holding> {
        self.holdings(&self.blocks[block].entry).iter().copied().find(|holding| holding.vreg == vreg)
    }

    fn find_slot_copies(&self, block: &LirBlock, copies: &mut Vec<SlotCopy>) {
        let lir = self.lir;
        for (index, &phi) in lir.params(block).iter().enumerate() {
            if !self.is_marked(phi, block.id) || self.entry_holding(block.id, phi).is_some() {
                continue;
            }
            for pred in self.func[block.id].preds.iter().map(|edge| edge.block) {
                let arg = lir.passed(lir.block(pred))[index];
                if lir.info(arg).handed().is_none() && self.exit_holding(pred, arg).is_none_or(|holding| holding.saved)
                {
                    copies.push(SlotCopy { phi, arg, frequency: self.frequencies[pred] });
                }
            }
        }
    }

    fn connect(&mut self, from: &LirBlock, to: &LirBlock, slots: &mut Slots) {
        let lir = self.lir;
        let (before, params) = (self.blocks[from.id].steps.end - 1, lir.params(to));
        let is_own_phi = |this: &Self, vreg: VirtualReg| this.values[vreg.index()].phi_of == to.id.into();
        for index in self.blocks[from.id].exit.clone() {
            let Holding { vreg, reg, saved } = self.holdings[index as usize];
            let is_expected_saved = || self.entry_holding(to.id, vreg).is_none_or(|expected| expected.saved);
            if !saved && self.is_marked(vreg, to.id) && !is_own_phi(self, vreg) && is_expected_saved() {
                self.saves.push(Save { vreg, reg, block: from.id, before });
            }
        }

        let source = |vreg, slots: &mut Slots| match (lir.info(vreg).handed(), self.exit_holding(from.id, vreg)) {
            (Some(inst), _) => Source::Constant(inst),
            (_, Some(holding)) => Source::At(Home::Reg(holding.reg)),
            _ => Source::At(Home::Spill(slots.leader(vreg))),
        };
        let mut transfers = Transfers::new();
        for holding in self.holdings(&self.blocks[to.id].entry).iter().filter(|held| !is_own_phi(self, held.vreg)) {
            let (to, class) = (Home::Reg(holding.reg), holding.reg.class());
            transfers.push(Transfer { from: source(holding.vreg, slots), to, class });
        }
        for (&phi, &arg) in params.iter().zip(lir.passed(from)).filter(|&(&phi, _)| self.is_marked(phi, to.id)) {
            let home =
                self.entry_holding(to.id, phi).map_or(Home::Spill(slots.leader(phi)), |held| Home::Reg(held.reg));
            let is_there =
                home == Home::Spill(slots.leader(arg)) && self.exit_holding(from.id, arg).is_none_or(|held| held.saved);
            if !is_there {
                transfers.push(Transfer { from: source(arg, slots), to: home, class: lir.info(phi).class });
            }
        }
        let mut steps = Vec::new();
        let scratch_spill = lir.vregs.len() as u32;
        let mut shuffler = Shuffler { lir, homes: &mut self.homes, steps: &mut steps, scratch_spill };
        shuffler.run(&transfers, self.machine.allocatable, RegSet::EMPTY);
        self.insertions.extend(steps.into_iter().map(|step| Insertion { before, phase: Phase::Shuffle, step }));
    }
}

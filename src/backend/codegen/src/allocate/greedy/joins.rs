//! Decides which values are in which registers at the start of a block.

use cranelift_entity::EntityRef;
use ingot_ssa::BlockId;
use smallvec::SmallVec;

use super::loops::LoopFacts;
use super::uses::{AFTER_CALL, DETOUR, Live};
use super::{Allocator, Holding};
use crate::lir::{LirBlock, VirtualReg, indices};
use crate::{Reg, RegClass, RegSet};

/// If fewer of a loop's turns than this call nothing, what it loads in advance is too often lost.
const MIN_QUIET_SHARE: f32 = 0.2;
/// The share of arrivals that must have a value in a register for the others to load it, if it is needed soon.
const NEAR_QUORUM: f32 = 0.3;
/// The same, if it is not.
const FAR_QUORUM: f32 = 0.9;
/// What keeping an unsaved value is worth besides, in loads: it may never have to be stored.
const SPARED_STORE: f32 = 0.3;

/// A live value, and how it arrives by the edges that have been walked.
#[derive(Clone, Copy)]
struct Candidate {
    live: Live,
    is_phi: bool,
    /// The share of arrivals that have it in a register, or that can make it there.
    share: f32,
    /// Its register on the most frequent of those.
    reg: Reg,
    /// Its slot has it on every arrival.
    saved: bool,
}

type Candidates = SmallVec<[Candidate; 32]>;

impl Candidate {
    fn is_near(&self) -> bool {
        self.live.next.at < DETOUR
    }

    /// Whether loading it in advance, on this share of the arrivals, costs less than doing so where it is used.
    fn is_worth_loading(&self, share: f32) -> bool {
        self.is_phi || self.live.next.chance.get() >= share
    }
}

impl Allocator<'_> {
    pub(super) fn enter(&mut self, block: &LirBlock) {
        let live_in = self.uses.live_in(block.id);
        for live in live_in {
            let value = self.value(live.vreg);
            value.live_at = block.id.into();
            value.next = live.next.at.saturating_add(block.insts.start).min(AFTER_CALL);
        }
        match self.func[block.id].preds[..] {
            [] => {}
            [only] if block.params.is_empty() => {
                for index in indices(&self.blocks[only.block].exit) {
                    let holding = self.holdings[index];
                    if self.values[holding.vreg.index()].live_at == block.id.into() {
                        self.occupy(holding);
                    }
                }
            }
            _ => self.join(block, live_in),
        }
    }

    fn join(&mut self, block: &LirBlock, live_in: &[Live]) {
        let inside = self.flow.loops.of(block.id);
        let headed = inside.filter(|_| self.flow.loops.is_header(block.id)).map(|id| self.loops[id.index()]);
        let mut candidates = self.candidates(block, live_in, headed.is_some());
        let mut shunned = RegSet::EMPTY;
        let is_carried =
            |vreg| inside.is_some_and(|id| self.entry_holding(self.flow.loops.loops[id].header, vreg).is_some());
        match headed {
            Some(facts) if facts.quiet_share >= MIN_QUIET_SHARE => {
                self.keep_for_loop(&mut candidates, live_in, facts);
                shunned = facts.named;
            }
            Some(_) => candidates.retain(|candidate| {
                candidate.is_phi && candidate.is_near() && !self.is_changed_sometimes(block, candidate.live.vreg)
            }),
            None => candidates.retain(|candidate| match candidate.is_near() {
                true if candidate.share < NEAR_QUORUM => false,
                true => {
                    let spared = if candidate.saved { 0.0 } else { SPARED_STORE };
                    candidate.is_worth_loading(1.0 - candidate.share - spared) || is_carried(candidate.live.vreg)
                }
                false => candidate.share >= FAR_QUORUM && !candidate.saved,
            }),
        }
        // Those that stay where they are choose first.
        candidates.sort_by_key(|candidate| (!candidate.is_near(), candidate.is_phi));
        self.carried = inside.map_or(RegSet::EMPTY, |id| self.loops[id.index()].carried);
        self.contested = inside.map_or(RegSet::EMPTY, |id| self.loops[id.index()].named);
        let named = self.uses.named[block.insts.start as usize];
        for must_choose in [false, true] {
            candidates.retain(|&mut Candidate { live: Live { vreg, next }, is_phi, reg, saved, .. }| {
                let free = self.machine.allocatable.of_class(self.lir.info(vreg).class).without(self.occupied);
                let destined = if is_phi && headed.is_none() { self.destined(vreg) } else { Reg::NONE };
                let wishes = [destined, if shunned.contains(reg) && next.hint != reg { Reg::NONE } else { reg }];
                let chosen = match must_choose {
                    false => wishes.into_iter().find(|&reg| free.contains(reg)),
                    true => self.choose(free, &[next.hint], named),
                };
                match chosen {
                    Some(reg) if is_phi => self.define(vreg, reg, self.steps.len()),
                    Some(reg) => self.occupy(Holding { vreg, reg, saved }),
                    None => {}
                }
                chosen.is_none()
            });
        }
    }

    /// The phis, and the values that some arrival has in a register. For a loop, all that it soon needs too.
    fn candidates(&self, block: &LirBlock, live_in: &[Live], is_header: bool) -> Candidates {
        let lir = self.lir;
        let preds = self.func[block.id].preds.iter().map(|edge| edge.block);
        let mut walked: SmallVec<[BlockId; 4]> =
            preds.filter(|&pred| lir.positions[pred] < lir.positions[block.id]).collect();
        let appeal = |pred: BlockId| self.frequencies[pred] * (1 + self.blocks[pred].exit.len()) as f32;
        walked.sort_by(|&a, &b| appeal(b).total_cmp(&appeal(a)));
        let total: f32 = walked.iter().map(|&pred| self.frequencies[pred]).sum();
        let params = lir.params(block);

        let is_held = |vreg| walked.iter().any(|&pred| self.exit_holding(pred, vreg).is_some());
        let candidate = |&live: &Live| {
            let is_own = self.values[live.vreg.index()].phi_of == block.id.into();
            let phi = if is_own { params.iter().position(|&param| param == live.vreg) } else { None };
            if phi.is_none() && !(is_header && live.next.at < DETOUR) && !is_held(live.vreg) {
                return None;
            }
            let mut candidate =
                Candidate { live, is_phi: phi.is_some(), share: 0.0, reg: Reg::NONE, saved: phi.is_none() };
            for &pred in walked.iter().rev() {
                let source = phi.map_or(live.vreg, |index| lir.passed(lir.block(pred))[index]);
                let holding = self.exit_holding(pred, source);
                if holding.is_some() || lir.info(source).handed().is_some() {
                    candidate.share += self.frequencies[pred] / total;
                }
                if let Some(holding) = holding {
                    (candidate.reg, candidate.saved) = (holding.reg, candidate.saved && holding.saved);
                }
            }
            Some(candidate)
        };
        live_in.iter().filter_map(candidate).collect()
    }

    pub(super) fn exit_holding(&self, block: BlockId, vreg: VirtualReg) -> Option<Holding> {
        self.holdings(&self.blocks[block].exit).iter().copied().find(|holding| holding.vreg == vreg)
    }

    /// Keeps what a loop with few calls uses, and of what only passes through it as much as is sure to fit.
    fn keep_for_loop(&self, candidates: &mut Candidates, live_in: &[Live], facts: LoopFacts) {
        let calling_share = if facts.calls { 1.0 - facts.quiet_share } else { 0.0 };
        candidates.retain(|candidate| !candidate.is_near() || candidate.is_worth_loading(calling_share));
        candidates.sort_by_key(|candidate| (!(candidate.is_phi && candidate.is_near()), candidate.live.next.at));
        for class in [RegClass::Int, RegClass::Float] {
            let of_class = |vreg| self.lir.info(vreg).class == class;
            let registers = self.machine.allocatable.of_class(class).len();
            let passing = live_in.iter().filter(|live| of_class(live.vreg) && live.next.at >= DETOUR).count() as u32;
            let named = facts.named.of_class(class).len();
            let needed = facts.pressure[class as usize].saturating_sub(passing) + named.max(1);
            let mut rooms = [registers.saturating_sub(1), registers.saturating_sub(needed)];
            candidates.retain(|candidate| {
                if !of_class(candidate.live.vreg) {
                    return true;
                }
                let is_far = !candidate.is_near();
                let is_idle = is_far && !candidate.is_phi && (candidate.saved || facts.calls);
                let room = &mut rooms[usize::from(is_far)];
                let fits = *room > 0 && !is_idle;
                *room -= u32::from(fits);
                fits
            });
        }
    }

    /// Whether some turns of the loop leave a phi of its header as it was, so that its slot is best left alone.
    fn is_changed_sometimes(&self, header: &LirBlock, phi: VirtualReg) -> bool {
        let lir = self.lir;
        let index = lir.params(header).iter().position(|&param| param == phi).expect("a phi of this block");
        let preds = self.func[header.id].preds.iter().map(|edge| lir.block(edge.block));
        let mut latches = preds.filter(|pred| pred.insts.start >= header.insts.start);
        latches.any(|latch| self.values[lir.passed(latch)[index].index()].phi_of.is_some())
    }
}

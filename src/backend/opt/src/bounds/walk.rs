//! The walk down the dominator tree.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, BlockKind, BoundsKind, DomTree, Edge, Func, Op, Ty, Value, ValueId};
use rustc_hash::FxHashSet;

use super::facts::{Checkpoint, Facts, Link};
use super::induction::{self, Guess};
use super::range::{self, Range, is_tracked};
use super::{Edit, masks};
use crate::edit::phis;
use crate::relation::{Comparison, Relation};
use crate::rules::is_division;

/// No object is this large, so neither is the length of a string, or of a slice whose elements have a size.
const MAX_LENGTH: i64 = 1 << 48;

pub(super) struct Walk<'a> {
    func: &'a Func,
    dom: &'a DomTree,
    facts: Facts<'a>,
    /// The guesses not to make, or `None` if none is to be made.
    wrong: Option<&'a FxHashSet<Guess>>,
    failed: Vec<Guess>,
    /// By header.
    guesses: SecondaryMap<BlockId, Vec<Guess>>,
    /// The blocks that have been left, or skipped because they cannot run.
    passed: EntitySet<BlockId>,
    /// The blocks to which an edge that may be taken has been seen.
    reached: EntitySet<BlockId>,
    edits: Vec<(ValueId, Edit)>,
}

fn is_shift(op: Op) -> bool {
    use Op::*;
    matches!(op, Lsh8x64 | Lsh16x64 | Lsh32x64 | Lsh64x64 | Rsh8x64 | Rsh16x64 | Rsh32x64 | Rsh64x64)
        || matches!(op, Rsh8Ux64 | Rsh16Ux64 | Rsh32Ux64 | Rsh64Ux64)
}

/// Whether the pass is worth running on straight-line code for the sake of this value.
pub(super) fn may_improve(func: &Func, value: &Value) -> bool {
    value.op == Op::BoundsCheck
        || is_division(value.op)
        || is_shift(value.op) && func[value.args[1]].as_const().is_none()
}

impl<'a> Walk<'a> {
    pub fn new(func: &'a Func, dom: &'a DomTree, wrong: Option<&'a FxHashSet<Guess>>) -> Self {
        let (passed, reached) =
            (EntitySet::with_capacity(func.blocks.len()), EntitySet::with_capacity(func.blocks.len()));
        let (facts, guesses) = (Facts::new(func), SecondaryMap::new());
        Walk { func, dom, facts, wrong, failed: Vec::new(), guesses, passed, reached, edits: Vec::new() }
    }

    /// Gives the edits, or else the guesses that failed.
    pub fn run(mut self) -> Result<Vec<(ValueId, Edit)>, Vec<Guess>> {
        let mut checkpoints: Vec<Checkpoint> = Vec::new();
        self.reached.insert(self.func.entry());
        for &block in self.dom.preorder() {
            let depth = self.dom.depth(block) as usize;
            if let Some(&checkpoint) = checkpoints.get(depth) {
                self.facts.restore(checkpoint);
            }
            checkpoints.truncate(depth);
            checkpoints.push(self.facts.checkpoint());
            let is_ahead = |edge: &Edge| !self.passed.contains(edge.block) && !self.dom.dominates(block, edge.block);
            let has_unseen_entry = self.func[block].preds.iter().any(is_ahead);
            if self.reached.contains(block) || has_unseen_entry {
                self.visit_block(block, has_unseen_entry);
            }
            self.passed.insert(block);
        }
        if self.failed.is_empty() { Ok(self.edits) } else { Err(self.failed) }
    }

    fn visit_block(&mut self, id: BlockId, has_unseen_entry: bool) {
        let (func, block) = (self.func, &self.func[id]);
        if let [only] = block.preds[..] {
            self.assume_edge(only);
        }
        let is_header = block.preds.iter().any(|edge| !self.passed.contains(edge.block));
        for phi in phis(func, id).filter(|&phi| is_tracked(func[phi].ty)) {
            let gathered = self.facts.gathered(phi).filter(|_| !is_header);
            self.facts.define(phi, gathered.unwrap_or(Range::all(func[phi].ty)), !is_header);
        }
        if is_header && !has_unseen_entry {
            self.guess(id);
        }
        for &value in &block.values {
            self.visit_value(value);
        }
        let condition = (block.kind == BlockKind::If).then(|| self.facts.range(block.controls[0]).constant()).flatten();
        for (index, &edge) in block.succs.iter().enumerate() {
            if condition.is_none_or(|condition| (condition != 0) == (index == 0)) {
                self.reached.insert(edge.block);
                self.leave(Edge { block: id, index: index as u32 }, edge);
            }
        }
        if let Some(condition) = condition {
            self.edits.push((block.controls[0], Edit::Branch { block: id, taken: usize::from(condition == 0) }));
        }
    }

    fn assume_edge(&mut self, from: Edge) {
        let source = &self.func[from.block];
        if source.kind == BlockKind::If {
            self.facts.assume_condition(source.controls[0], from.index == 0);
        }
    }

    /// Assumes the guesses about a loop's variables that hold on entry.
    fn guess(&mut self, header: BlockId) {
        let func = self.func;
        let mut entries = func[header].preds.iter().enumerate().filter(|(_, edge)| self.passed.contains(edge.block));
        let (Some((entry, &edge)), None, Some(wrong)) = (entries.next(), entries.next(), self.wrong) else { return };
        // The loop is entered only along this edge, so its condition holds throughout.
        self.assume_edge(edge);
        let mut guesses: Vec<Guess> = phis(func, header)
            .filter(|&phi| func[phi].ty.is_int())
            .flat_map(|phi| induction::guesses(func, self.dom, phi, entry))
            .collect();
        guesses.retain(|guess| {
            let (lesser, greater) = guess.order(func[guess.phi].args[entry]);
            !wrong.contains(guess) && self.facts.is_at_most(lesser, greater, 0)
        });
        for guess in &guesses {
            let (lesser, greater) = guess.order(guess.phi);
            self.facts.assume_at_most(lesser, greater, 0);
        }
        self.guesses[header] = guesses;
    }

    /// Hands ranges to the phis along a forward edge, and checks the guesses along a back edge.
    fn leave(&mut self, from: Edge, to: Edge) {
        let func = self.func;
        let is_back_edge = to.block == from.block || self.passed.contains(to.block);
        let mut phis = phis(func, to.block).filter(|&phi| is_tracked(func[phi].ty)).peekable();
        if phis.peek().is_none() {
            return;
        }
        let checkpoint = self.facts.checkpoint();
        self.assume_edge(from);
        if is_back_edge {
            for &guess in &self.guesses[to.block] {
                let (lesser, greater) = guess.order(func[guess.phi].args[to.index as usize]);
                if !self.facts.is_at_most(lesser, greater, 0) {
                    self.failed.push(guess);
                }
            }
        } else {
            for phi in phis {
                let input = self.facts.range(func[phi].args[to.index as usize]);
                self.facts.define(phi, self.facts.gathered(phi).map_or(input, |others| others.join(input)), false);
            }
        }
        self.facts.restore(checkpoint);
    }

    fn visit_value(&mut self, id: ValueId) {
        let value = &self.func[id];
        match value.op {
            Op::BoundsCheck => self.visit_check(id),
            Op::AssumeLength => {
                let most = if value.aux_int == 0 { MAX_LENGTH } else { i64::MAX };
                value.args.iter().for_each(|&length| self.facts.narrow(length, Some(Range::up_to(most))));
                self.facts.assume_at_most(value.args[0], value.args[1], 0);
                self.facts.link(value.args[1], Link::AtLeast, value.args[0]);
            }
            Op::Load | Op::Store | Op::Move | Op::Zero => {
                self.edits.extend(masks::find(&self.facts, id).map(|masked| (id, Edit::Unmask(masked))));
            }
            Op::Phi => {}
            _ if is_tracked(value.ty) && !value.args.is_empty() => {
                let Some((range, is_exact)) = self.range_of(id) else { return };
                self.facts.define(id, range, is_exact);
                let edit = range.constant().map(Edit::Constant).or_else(|| self.simpler_form(value));
                self.edits.extend(edit.map(|edit| (id, edit)));
            }
            _ => {}
        }
    }

    fn visit_check(&mut self, check: ValueId) {
        let value = &self.func[check];
        let (x, y) = (value.args[0], value.args[1]);
        let is_index = BoundsKind::decode(value.aux_int).0 == BoundsKind::Index;
        let passes =
            Comparison { relation: if is_index { Relation::Less } else { Relation::LessOrEqual }, signed: false };
        // What a check compares with is a length, or has itself been checked against one.
        self.facts.narrow(y, Some(Range::up_to(i64::MAX)));
        if self.facts.holds(passes, x, y) {
            self.edits.push((check, Edit::DropCheck));
        }
        self.facts.assume(passes, x, y);
    }

    /// What the definition of a value says of its range, and whether it is a sum or a difference that cannot wrap.
    fn range_of(&self, id: ValueId) -> Option<(Range, bool)> {
        use Op::*;
        let (func, facts, value) = (self.func, &self.facts, &self.func[id]);
        let range = match value.args[..] {
            [x, y, _] if value.op == CondSelect => Some(facts.range(x).join(facts.range(y))),
            [x, ..] if !is_tracked(func[x].ty) => None,
            [x] => range::of_unary(value, facts.range(x), func[x].ty),
            [x, y] if let Some(comparison) = Comparison::of(value.op) => {
                facts.decide(comparison, x, y).map(|outcome| Range::exactly(Ty::Bool, outcome.into()))
            }
            [x, y] if is_tracked(func[y].ty) => range::of_binary(value, facts.range(x), facts.range(y)),
            _ => None,
        }?;
        match value.op {
            Sub8 | Sub16 | Sub32 | Sub64 if facts.never_wraps(id) => {
                let (x, y) = (value.args[0], value.args[1]);
                let least = [1, 0].into_iter().find(|&least| range.min < least && facts.is_at_most(y, x, -least));
                let narrower =
                    least.and_then(|least| range.meet(value.ty, Range::signed(value.ty, least.into(), i128::MAX)?));
                Some((narrower.unwrap_or(range), true))
            }
            Rsh32x64 | Rsh64x64 if masks::is_all_ones(facts, id) => Some((Range::exactly(value.ty, -1), false)),
            Add8 | Add16 | Add32 | Add64 => Some((range, facts.never_wraps(id))),
            _ => Some((range, false)),
        }
    }

    fn simpler_form(&self, value: &Value) -> Option<Edit> {
        use Op::*;
        let range = |index: usize| self.facts.range(value.args[index]);
        let unsigned = match value.op {
            op if is_shift(op) => {
                let is_small = || self.facts.is_between(value.args[1], 0, 8 * value.ty.size() as i64 - 1);
                return (value.aux_int == 0 && range(1).constant().is_none() && is_small()).then_some(Edit::Flag);
            }
            Ctz64 => return (value.aux_int == 0 && range(0).umin > 0).then_some(Edit::Flag),
            SignExt32to64 => return (range(0).min >= 0).then_some(Edit::Become(ZeroExt32to64)),
            Div8 => Div8u,
            Div16 => Div16u,
            Div32 => Div32u,
            Div64 => Div64u,
            Mod8 => Mod8u,
            Mod16 => Mod16u,
            Mod32 => Mod32u,
            Mod64 => Mod64u,
            _ => return None,
        };
        if range(1).min >= 0 && self.facts.is_at_least(value.args[0], 0) {
            return Some(Edit::Become(unsigned));
        }
        let is_safe = range(0).min > Range::all(value.ty).min || range(1).min >= 0 || range(1).max < -1;
        (value.aux_int == 0 && is_safe && range(1).constant().is_none()).then_some(Edit::Flag)
    }
}

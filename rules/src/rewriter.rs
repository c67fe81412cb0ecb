//! What a matcher reads and changes, with the use counts kept exact.

use std::cell::Cell;

use ingot_ops::{AuxIntKind, AuxKind};
use ingot_ssa::{Args, Aux, BlockId, BlockKind, Func, Loc, Op, Ty, Value, ValueId};
use rustc_hash::FxHashSet;

use crate::{Candidate, Phase};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// A copy has none, and is not one: its uses are counted at its source.
    pub uses: u32,
    /// Values with the same epoch are in one block, with no store, call or check between them.
    pub epoch: u32,
}

pub struct Rewriter<'a> {
    pub func: &'a mut Func,
    pub phase: Phase,
    pub usage: Vec<Usage>,
    pub epoch: u32,
    /// Where new values go.
    pub block: BlockId,
    pub loc: Loc,
    /// The type of new vectors: that of those in the op being rewritten.
    pub vector_ty: Ty,
    /// The position of the load that the rule being tried would merge.
    pub merged_load: Cell<Option<Loc>>,
    /// What the latest rule made, arguments first.
    pub made: Vec<ValueId>,
    /// The remainder op, dividend and constant divisor of each division.
    pub quotients: FxHashSet<(Op, ValueId, i64)>,
    pub has_made_copies: bool,
    pub has_removed: bool,
    /// Values that have lost a use.
    released: Vec<ValueId>,
}

impl<'a> Rewriter<'a> {
    pub fn new(func: &'a mut Func, phase: Phase) -> Self {
        let (block, loc) = (func.entry(), func.loc);
        let (usage, merged_load, made, quotients, has_made_copies, has_removed, released) = Default::default();
        Rewriter {
            func,
            phase,
            usage,
            epoch: 0,
            block,
            loc,
            vector_ty: Ty::V128,
            merged_load,
            made,
            quotients,
            has_made_copies,
            has_removed,
            released,
        }
    }

    #[inline]
    pub fn op(&self, value: ValueId) -> Op {
        self.func[value].op
    }

    #[inline]
    pub fn ty(&self, value: ValueId) -> Ty {
        self.func[value].ty
    }

    #[inline]
    pub fn aux_int(&self, value: ValueId) -> i64 {
        self.func[value].aux_int
    }

    pub fn aux(&self, value: ValueId) -> Aux {
        self.func[value].aux
    }

    #[inline(never)]
    pub fn arg(&self, value: ValueId, index: usize) -> ValueId {
        self.func.arg(value, index)
    }

    #[allow(dead_code, reason = "only a rule on an op with a list of arguments calls it")]
    pub fn arg_count(&self, value: ValueId) -> usize {
        self.func[value].args.len()
    }

    pub fn both_orders(&self, value: ValueId) -> [[ValueId; 2]; 2] {
        let (first, second) = (self.arg(value, 0), self.arg(value, 1));
        [[first, second], [second, first]]
    }

    pub fn kind(&self, block: BlockId) -> BlockKind {
        self.func[block].kind
    }

    pub fn block_aux_int(&self, block: BlockId) -> i64 {
        self.func[block].aux_int
    }

    pub fn control(&self, block: BlockId, index: usize) -> ValueId {
        self.func.resolve(self.func[block].controls[index])
    }

    #[inline]
    pub fn usage_mut(&mut self, value: ValueId) -> &mut Usage {
        &mut self.usage[value.as_u32() as usize]
    }

    /// Applies the first of the candidates in `mask` that matches.
    #[inline]
    pub fn try_rules(&mut self, value: ValueId, mask: u64, candidates: &[Candidate]) -> Option<u32> {
        if mask == 0 { None } else { self.try_each(value, mask, candidates) }
    }

    #[inline(never)]
    fn try_each(&mut self, value: ValueId, mut mask: u64, candidates: &[Candidate]) -> Option<u32> {
        let args = &self.func[value].args;
        let [first, second] = [0, 1].map(|index| args.get(index).copied().unwrap_or(value));
        while mask != 0 {
            let Candidate(rule, index, swapped) = candidates[mask.trailing_zeros() as usize];
            self.merged_load.set(None);
            if if swapped { rule(self, value, second, first) } else { rule(self, value, first, second) } {
                return Some(index);
            }
            mask &= mask - 1;
        }
        None
    }

    /// An access that absorbs a load faults at the load's position.
    fn loc_of(&self, op: Op) -> Loc {
        self.merged_load.get().filter(|_| op.info().may_fault).unwrap_or(self.loc)
    }

    #[inline(never)]
    pub fn make(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        self.acquire(args);
        let ty = if ty == Ty::V128 { self.vector_ty } else { ty };
        let (args, block, loc) = (Args::from_slice(args), self.block, self.loc_of(op));
        let value = self.func.values.push(Value { op, ty, aux_int, aux, args, block, loc });
        self.usage.push(Usage::default());
        self.made.push(value);
        value
    }

    #[inline(never)]
    pub fn rewrite(&mut self, value: ValueId, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) {
        self.acquire(args);
        let (args, block, loc) = (Args::from_slice(args), self.block, self.loc_of(op));
        let old = std::mem::replace(&mut self.func[value], Value { op, ty, aux_int, aux, args, block, loc });
        self.release(&old.args, old.ty == Ty::Mem);
    }

    /// Changes the op and keeps what operands the new one has room for.
    pub fn rename(&mut self, value: ValueId, op: Op) {
        let (value, info) = (&mut self.func[value], op.info());
        value.op = op;
        if info.aux_int == AuxIntKind::None {
            value.aux_int = 0;
        }
        if info.aux == AuxKind::None {
            value.aux = Aux::None;
        }
    }

    #[inline(never)]
    pub fn replace(&mut self, value: ValueId, by: ValueId) {
        let uses = std::mem::take(&mut self.usage_mut(value).uses);
        // The extra use keeps a store that nothing reads from being taken for one that was merged away.
        self.usage_mut(by).uses += uses + 1;
        let args = std::mem::take(&mut self.func[value].args);
        self.func.replace(value, by);
        self.has_made_copies = true;
        self.release(&args, self.ty(value) == Ty::Mem);
        self.release(&[by], false);
    }

    #[inline(never)]
    pub fn rewrite_block(&mut self, block: BlockId, kind: BlockKind, aux_int: i64, controls: &[ValueId], swap: bool) {
        self.acquire(controls);
        let old = std::mem::take(&mut self.func[block].controls);
        self.func[block].set_exit(kind, controls);
        self.func[block].aux_int = aux_int;
        self.release(&old, false);
        if swap {
            self.func.swap_succs(block);
        }
    }

    fn acquire(&mut self, values: &[ValueId]) {
        for &value in values {
            self.usage_mut(value).uses += 1;
        }
    }

    /// Takes a use from each value, and removes what is then unused. Memory that loses its last use to a rewrite of a
    /// later store has been `merged` into that store, so it goes too.
    pub fn release(&mut self, values: &[ValueId], merged: bool) {
        values.iter().for_each(|&value| self.released.push(value));
        while let Some(value) = self.released.pop() {
            let value = self.func.resolve(value);
            self.usage_mut(value).uses -= 1;
            if self.usage_mut(value).uses == 0 && (self.is_removable(value) || merged && self.is_store(value)) {
                self.has_removed = true;
                let removed = &mut self.func[value];
                removed.op = Op::Invalid;
                removed.args.iter().for_each(|&arg| self.released.push(arg));
                removed.args.clear();
            }
        }
    }

    pub fn remove(&mut self, value: ValueId) {
        self.has_removed = true;
        self.func[value].op = Op::Invalid;
        let args = std::mem::take(&mut self.func[value].args);
        self.release(&args, false);
    }

    pub fn is_removable(&self, value: ValueId) -> bool {
        !matches!(self.ty(value), Ty::Mem | Ty::Void) && !matches!(self.op(value), Op::Arg | Op::Capture)
    }

    fn is_store(&self, value: ValueId) -> bool {
        let info = self.op(value).info();
        self.ty(value) == Ty::Mem && info.takes_memory && info.meaning.is_some() && !info.atomic
    }
}

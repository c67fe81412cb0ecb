//! `defer`, and the frame of a function that has one.
//!
//! After a recovered panic the runtime resumes the function at its call of `deferreturn`, with nothing in registers.
//! So there is one such call, and what follows it reads only pinned slots: the results, or their addresses.
//!
//! Where each `defer` runs at most once, the calls are *open-coded*: the function makes them itself when it returns, so
//! that they can be inlined, and only notes in its frame which are pending, for a panic to find.

use ingot_base::Pos;
use ingot_release::runtime::{DEFER_FUNC_WORD, DEFER_RECORD_WORDS};
use ingot_runtime::Runtime;
use ingot_ssa::{
    Attrs, Aux, BlockId, BlockKind, LayoutData, Likely, Op, Slot, SlotId, Ty, ValueId, Var, word_align, word_size,
};
use ingot_types::tree::{Expr, Function, Label, Local, StmtKind};
use ingot_types::{Basic, Type};
use rustc_hash::FxHashSet;

use super::Lowering;
use super::expr::Operands;
use super::operand::{Access, Operand};
use super::walk::each_stmt;

/// The runtime reads one byte of pending bits.
const MAX_OPEN_DEFERS: usize = 8;

/// Each `return` has its own copy of the deferred calls, and so its own line, unless that makes more than this many.
const MAX_OPEN_CALLS: usize = 15;

pub(super) struct Defers {
    /// Has the runtime make the deferred calls, and returns.
    exit: BlockId,
    /// For each result, the slot that holds it, or its address if it is aliased.
    result_slots: Vec<SlotId>,
    /// The labels that a later `goto` names.
    loop_labels: FxHashSet<Label>,
    open: Option<OpenDefers>,
}

#[derive(Clone)]
struct OpenDefers {
    slot: SlotId,
    pending: Var,
    /// The func value of each `defer` that has been lowered so far.
    funcs: Vec<Var>,
    /// If returns share their calls: the block for those that follow each number of `defer`s.
    shared_exits: Option<Vec<Option<BlockId>>>,
}

/// What a function's statements say about how it can defer.
#[derive(Default)]
struct Survey {
    defers: usize,
    returns: usize,
    defers_in_loop: bool,
    loop_labels: FxHashSet<Label>,
}

impl Survey {
    fn of(function: &Function) -> Survey {
        let (mut survey, mut passed) = (Survey::default(), FxHashSet::default());
        let has_defer = |body| {
            let mut found = false;
            each_stmt(body, &mut |stmt| found |= matches!(stmt.kind, StmtKind::Defer(_)));
            found
        };
        let mut labels_before_defer = FxHashSet::default();
        each_stmt(&function.block, &mut |stmt| match &stmt.kind {
            StmtKind::Label(label) => _ = passed.insert(*label),
            StmtKind::Goto(label) if passed.contains(label) => {
                survey.loop_labels.insert(*label);
                survey.defers_in_loop |= labels_before_defer.contains(label);
            }
            StmtKind::Defer(_) => {
                survey.defers += 1;
                if survey.defers <= MAX_OPEN_DEFERS {
                    labels_before_defer.clone_from(&passed);
                }
            }
            StmtKind::Return(_) => survey.returns += 1,
            StmtKind::For(it) => survey.defers_in_loop |= has_defer(&it.body),
            StmtKind::Range(it) => survey.defers_in_loop |= has_defer(&it.body),
            _ => {}
        });
        survey
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn start_deferring(&mut self, function: &'a Function) {
        self.ssa.func.attrs |= Attrs::NO_INLINE;
        let result_slots = self.results.iter().map(|&result| self.pin_result(result)).collect();
        let (body, exit, memory) = (self.ssa.block(), self.ssa.block(), self.ssa.memory());
        self.ssa.end(BlockKind::Defer, &[memory], &[body, exit]);
        self.ssa.switch_to(body);

        let survey = Survey::of(function);
        let is_optimised = !self.ssa.func.attrs.contains(Attrs::UNOPTIMISED);
        let open = (is_optimised && !survey.defers_in_loop && survey.defers <= MAX_OPEN_DEFERS).then(|| {
            let slot = self.ssa.pinned_slot(self.symbols.closure_layout(&vec![Ty::Ptr; survey.defers]));
            self.ssa.func.open_defers = Some(slot);
            let shares = survey.returns * survey.defers > MAX_OPEN_CALLS;
            let shared_exits = shares.then(|| vec![None; survey.defers + 1]);
            OpenDefers { slot, pending: self.ssa.declare(Ty::I8), funcs: Vec::new(), shared_exits }
        });
        self.defers = Some(Defers { exit, result_slots, loop_labels: survey.loop_labels, open });
    }

    fn pin_result(&mut self, result: Local) -> SlotId {
        let ty = self.local_ty(result);
        let held: Type = if self.is_aliased(result) { Basic::UnsafePointer.ty() } else { ty };
        let slot = self.ssa.pinned_slot(self.symbols.layout(held));
        let slot_address = self.ssa.slot_address(slot);
        if self.is_aliased(result) {
            let address = self.allocate_variable(result);
            self.ssa.store(slot_address, 0, address);
        } else {
            self.variables.insert(result, Operand::at(ty, slot_address, Access::Shared));
        }
        self.show(result);
        slot
    }

    /// What follows a label that is jumped back to may run many times.
    pub(super) fn note_label(&mut self, label: Label) {
        if self.defers.as_ref().is_some_and(|defers| defers.loop_labels.contains(&label)) {
            self.loop_depth += 1;
        }
    }

    pub(super) fn defer(&mut self, call: &'a Expr, pos: Pos) {
        let func = self.postponed_call(call, "deferwrap", pos);
        if let Some(Defers { open: Some(open), .. }) = &mut self.defers {
            let (index, var, slot, pending) = (open.funcs.len(), self.ssa.declare(Ty::Ptr), open.slot, open.pending);
            open.funcs.push(var);
            self.ssa.assign(var, func);
            let (record, before, bit) =
                (self.ssa.slot_address(slot), self.ssa.read(pending), self.ssa.int(Ty::I8, 1 << index));
            self.ssa.store(record, (index as i64 + 1) * word_size() as i64, func);
            let after = self.combine(Op::Or8, before, bit);
            self.ssa.assign(pending, after);
            self.ssa.store(record, 0, after);
        } else if self.range_body.is_some() {
            let [word, data] = self.defer_token();
            self.runtime(Runtime::DeferProcAt, &[func, word, data]);
        } else if self.loop_depth > 0 {
            self.runtime(Runtime::DeferProc, &[func]);
        } else {
            let slot = self.ssa.func.slots.push(Slot {
                layout: LayoutData::plain(DEFER_RECORD_WORDS * word_size(), word_align()),
                pinned: false,
            });
            self.ssa.memory_op(Op::VarDef, Ty::Mem, 0, Aux::Slot(slot), &[]);
            let record = self.ssa.slot_address(slot);
            self.ssa.store(record, (DEFER_FUNC_WORD * word_size()) as i64, func);
            self.runtime(Runtime::DeferProcStack, &[record]);
        }
    }

    pub(super) fn return_through_defers(&mut self) {
        let defers = self.defers.as_mut().expect("the function defers");
        let Some(open) = &mut defers.open else { return self.ssa.jump(defers.exit) };
        let count = open.funcs.len();
        match &mut open.shared_exits {
            Some(exits) => {
                let exit = *exits[count].get_or_insert_with(|| self.ssa.block());
                self.ssa.jump(exit);
            }
            None => {
                let open = open.clone();
                self.make_open_calls(&open, count);
            }
        }
    }

    /// Makes those of the first `count` deferred calls that are pending, and returns.
    fn make_open_calls(&mut self, open: &OpenDefers, count: usize) {
        let (pending, sig) = (self.ssa.read(open.pending), self.symbols.sig(Type::func(&[], &[], false)));
        let bits_among = |this: &mut Self, mask: i64| -> ValueId {
            let mask = this.ssa.int(Ty::I8, mask);
            this.combine(Op::And8, pending, mask)
        };
        for (index, &func) in open.funcs[..count].iter().enumerate().rev() {
            let (bit, zero) = (bits_among(self, 1 << index), self.ssa.zero(Ty::I8));
            let is_pending = self.test(Op::Neq8, bit, zero);
            self.when(is_pending, Likely::First, |this| {
                let (record, earlier) = (this.ssa.slot_address(open.slot), bits_among(this, (1 << index) - 1));
                this.ssa.store(record, 0, earlier);
                let func = this.ssa.read(func);
                this.ssa.call_op(Op::ClosureCall, 0, Aux::Sig(sig), &[func]);
            });
        }
        let values: Operands = self.results.iter().map(|&result| self.read_local(result)).collect();
        self.leave_with(&values);
    }

    pub(super) fn finish_deferring(&mut self) {
        let Some(defers) = self.defers.take() else { return };
        if let Some(open) = &defers.open {
            for (count, &exit) in open.shared_exits.iter().flatten().enumerate() {
                if exit.is_some_and(|exit| self.enter(exit)) {
                    self.make_open_calls(open, count);
                }
            }
        }
        self.ssa.switch_to(defers.exit);
        self.runtime(Runtime::DeferReturn, &[]);
        let mut values = Operands::new();
        for (&result, slot) in self.results.iter().zip(defers.result_slots) {
            let mut address = self.ssa.slot_address(slot);
            if self.is_aliased(result) {
                address = self.ssa.load(Ty::Ptr, address, 0);
            }
            values.push(self.load(self.local_ty(result), address, Access::Shared));
        }
        self.leave_with(&values);
    }
}

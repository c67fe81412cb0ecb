//! `defer`, and the frame of a function that has one.
//!
//! After a recovered panic the runtime resumes the function at its call of `deferreturn`, with nothing in registers.
//! So there is one such call, and what follows it reads only pinned slots: the results, or their addresses.

use ingot_base::Pos;
use ingot_goruntime::Runtime;
use ingot_ssa::{Attrs, BlockId, BlockKind, SlotId, Ty, WORD};
use ingot_types::tree::{Expr, Function, Label, StmtKind};
use ingot_types::{Basic, Type};
use rustc_hash::FxHashSet;

use super::Lowering;
use super::expr::Operands;
use super::operand::{Access, Operand};
use super::walk::each_stmt;

/// The words of the runtime's record of a deferred call, of which the first pointer is the function.
const RECORD: [Ty; 6] = [Ty::I64, Ty::I64, Ty::I64, Ty::Ptr, Ty::Ptr, Ty::Ptr];
const RECORD_FUNC_OFFSET: i64 = 3 * WORD as i64;

pub(super) struct Defers {
    /// Runs what is deferred, and returns.
    exit: BlockId,
    /// For each result, the slot that holds it, or its address if it is aliased.
    result_slots: Vec<SlotId>,
    /// The labels that a later `goto` names.
    loop_labels: FxHashSet<Label>,
}

impl<'a> Lowering<'a> {
    pub(super) fn start_deferring(&mut self, function: &'a Function) {
        self.ssa.func.attrs |= Attrs::NO_INLINE;
        let mut result_slots = Vec::new();
        for &result in self.results {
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
            result_slots.push(slot);
        }
        let (body, exit, memory) = (self.ssa.block(), self.ssa.block(), self.ssa.memory());
        self.ssa.end(BlockKind::Defer, &[memory], &[body, exit]);
        self.ssa.switch_to(body);
        self.defers = Some(Defers { exit, result_slots, loop_labels: loop_labels(function) });
    }

    /// What follows a label that is jumped back to may run many times.
    pub(super) fn note_label(&mut self, label: Label) {
        if self.defers.as_ref().is_some_and(|defers| defers.loop_labels.contains(&label)) {
            self.loop_depth += 1;
        }
    }

    pub(super) fn defer(&mut self, call: &'a Expr, pos: Pos) {
        let func = self.postponed_call(call, "deferwrap", pos);
        if self.range_body.is_some() {
            let [word, data] = self.defer_token();
            self.runtime(Runtime::DeferProcAt, &[func, word, data]);
        } else if self.loop_depth > 0 {
            self.runtime(Runtime::DeferProc, &[func]);
        } else {
            let slot = self.ssa.pinned_slot(self.symbols.closure_layout(&RECORD[1..]));
            let record = self.ssa.slot_address(slot);
            self.ssa.store(record, RECORD_FUNC_OFFSET, func);
            self.runtime(Runtime::DeferProcStack, &[record]);
        }
    }

    pub(super) fn return_through_defers(&mut self) {
        self.ssa.jump(self.defers.as_ref().expect("the function defers").exit);
    }

    pub(super) fn finish_deferring(&mut self) {
        let Some(defers) = self.defers.take() else { return };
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

fn loop_labels(function: &Function) -> FxHashSet<Label> {
    let (mut passed, mut looping) = (FxHashSet::default(), FxHashSet::default());
    each_stmt(&function.block, &mut |stmt| match stmt.kind {
        StmtKind::Label(label) => _ = passed.insert(label),
        StmtKind::Goto(label) if passed.contains(&label) => _ = looping.insert(label),
        _ => {}
    });
    looping
}

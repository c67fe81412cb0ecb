//! Statements, and the jumps between them.

use ingot_runtime::Runtime;
use ingot_ssa::{Attrs, BlockId};
use ingot_types::tree::{Expr, Label, Stmt, StmtKind, Target};

use super::Lowering;
use super::range_func::Leave;

/// Where `break` and `continue` lead.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    pub done: BlockId,
    pub next: Option<BlockId>,
}

impl<'a> Lowering<'a> {
    /// Code that cannot run is left out, and with it all that it refers to.
    pub(super) fn block(&mut self, block: &'a [Stmt]) {
        let last_label = block.iter().rposition(|stmt| matches!(stmt.kind, StmtKind::Label(_)));
        let mut stmts = block.iter().enumerate().peekable();
        while let Some((index, stmt)) = stmts.next() {
            if self.ssa.is_ended() && last_label.is_none_or(|last| last < index) {
                break;
            }
            if stmts.next_if(|&(_, next)| self.make_and_copy(stmt, next).is_some()).is_none() {
                self.stmt(stmt);
            }
        }
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        self.ssa.set_pos(stmt.pos);
        self.ready.clear();
        match &stmt.kind {
            StmtKind::Expr(expr) => self.expression_stmt(expr),
            StmtKind::Declare(local) => self.define_zero(*local),
            StmtKind::Assign { places, values } => self.assign(places, values, stmt.pos),
            StmtKind::Update { place, op, value } => self.update(place, *op, value, stmt.pos),
            StmtKind::Send { channel, value } => self.send(channel, value, stmt.pos),
            StmtKind::Go(call) => {
                // A traceback's "created by" names the function that has the frame.
                self.ssa.func.attrs |= Attrs::NO_INLINE;
                let closure = self.postponed_call(call, "gowrap", stmt.pos);
                self.runtime(Runtime::NewProc, &[closure]);
            }
            StmtKind::Defer(call) => self.defer(call, stmt.pos),
            StmtKind::Return(values) => self.return_values(values),
            StmtKind::If { condition, then, otherwise } => self.if_stmt(condition, then, otherwise),
            StmtKind::For(it) => self.for_stmt(it, stmt.pos),
            StmtKind::Range(it) => self.range_stmt(it, stmt.pos),
            StmtKind::Switch(it) => self.switch(it),
            StmtKind::TypeSwitch(it) => self.type_switch(it),
            StmtKind::Select(it) => self.select(it, stmt.pos),
            StmtKind::Break(target) => self.leave(Leave::Break(*target)),
            StmtKind::Continue(target) => self.leave(Leave::Continue(*target)),
            StmtKind::Goto(label) => self.leave(Leave::Goto(*label)),
            StmtKind::Label(label) => {
                let block = self.label_block(*label);
                self.ssa.switch_to(block);
                self.note_label(*label);
            }
        }
    }

    fn expression_stmt(&mut self, expr: &'a Expr) {
        self.hoist_operands(expr);
        self.compute_all(expr);
    }

    fn if_stmt(&mut self, condition: &'a Expr, then: &'a [Stmt], otherwise: &'a [Stmt]) {
        let (yes, done) = (self.ssa.block(), self.ssa.block());
        let no = if otherwise.is_empty() { done } else { self.ssa.block() };
        self.branch_on(condition, yes, no);
        self.arm(yes, then, done);
        if no != done {
            self.arm(no, otherwise, done);
        }
        self.enter(done);
    }

    /// Lowers statements that start at `start`, if anything leads there, and go on to `next`.
    pub(super) fn arm(&mut self, start: BlockId, body: &'a [Stmt], next: BlockId) {
        if self.enter(start) {
            self.block(body);
            self.ssa.jump(next);
        }
    }

    /// Gives the block that follows a switch or a select.
    pub(super) fn breakable(&mut self, target: Target) -> BlockId {
        let done = self.ssa.block();
        self.targets.insert(target, Exits { done, next: None });
        done
    }

    pub(super) fn label_block(&mut self, label: Label) -> BlockId {
        *self.labels.entry(label).or_insert_with(|| self.ssa.open_block())
    }

    pub(super) fn leave(&mut self, how: Leave) {
        let destination = match how {
            Leave::Return => return self.return_results(),
            Leave::Break(target) => self.targets.get(&target).map(|exits| exits.done),
            Leave::Continue(target) => self.targets.get(&target).and_then(|exits| exits.next),
            Leave::Goto(label) if self.range_body.is_some() => self.labels.get(&label).copied(),
            Leave::Goto(label) => Some(self.label_block(label)),
        };
        match destination {
            Some(block) => self.ssa.jump(block),
            None => self.leave_range_body(how),
        }
    }
}

//! Statements. Each check appends to a list of typed statements, and tells whether the statement is terminating.

use ingot_base::{Name, Pos};
use ingot_syntax::ast::{self, ExprId, StmtId};
use ingot_types::tree::{Builtin, Expr, ExprKind, Stmt, StmtKind};
use ingot_types::{Basic, ChanDir};

use crate::checker::{Checked, Checker, Reported};
use crate::operand::{Mode, Operand};
use crate::type_set;

/// Whether it is a call whose results may be dropped.
fn is_effect(expr: &Expr) -> bool {
    use Builtin::*;
    matches!(
        expr.kind,
        ExprKind::Call(_) | ExprKind::Builtin(Clear | Close | Copy | Delete | Panic | Print | Println | Recover, _)
    )
}

impl Checker<'_> {
    pub fn stmt_list(&mut self, stmts: &[StmtId], out: &mut Vec<Stmt>) -> bool {
        stmts.iter().fold(false, |_, &stmt| self.stmt(stmt, None, out))
    }

    pub fn block(&mut self, block: ast::Block) -> (Vec<Stmt>, bool) {
        let mut stmts = Vec::with_capacity(block.stmts.len());
        let terminates = self.braced(block, &mut stmts);
        (stmts, terminates)
    }

    fn braced(&mut self, block: ast::Block, out: &mut Vec<Stmt>) -> bool {
        self.in_block(|this| {
            let terminates = this.stmt_list(&this.file[block.stmts], out);
            this.variables.last_line = block.end.line;
            terminates
        })
    }

    pub fn optional_stmt(&mut self, stmt: Option<StmtId>, out: &mut Vec<Stmt>) -> bool {
        stmt.is_some_and(|stmt| self.stmt(stmt, None, out))
    }

    /// `label` is the one directly in front of the statement.
    pub fn stmt(&mut self, id: StmtId, label: Option<Name>, out: &mut Vec<Stmt>) -> bool {
        use ast::StmtKind::*;
        let file = self.file;
        let ast::Stmt { kind, pos } = file[id];
        self.variables.last_line = pos.line;
        let (checked, terminates) = match kind {
            Empty => return false,
            Labeled { label, stmt } => {
                out.extend(self.define_label(label).map(|kind| Stmt { kind, pos }));
                return self.stmt(stmt, Some(label.name), out);
            }
            Block(block) => return self.braced(block, out),
            Decl(decls) => {
                file[decls].iter().for_each(|&decl| self.local_decl(&file[decl], out));
                return false;
            }
            Expr(source) => self.expr_stmt(source),
            Send { chan, value } => {
                let send = self.send(chan, value);
                (
                    send.map(|(channel, value)| StmtKind::Send { channel: Box::new(channel), value: Box::new(value) }),
                    false,
                )
            }
            Assign { lhs, rhs, define } => (self.assignment(&file[lhs], &file[rhs], define, pos), false),
            OpAssign { op, lhs, rhs } => (self.update(op, lhs, Some(rhs)), false),
            IncDec { op, operand } => (self.update(op, operand, None), false),
            Break(label) => (self.break_or_continue(true, label), false),
            Continue(label) => (self.break_or_continue(false, label), false),
            Goto(label) => (Ok(self.goto(label)), true),
            // One that is in its place is taken by its case, and the parser has reported any other.
            Fallthrough => (Err(Reported), true),
            Go(call) => (self.suspended_call("go", call).map(StmtKind::Go), false),
            Defer(call) => {
                self.cx.frame.has_defer = true;
                (self.suspended_call("defer", call).map(StmtKind::Defer), false)
            }
            Return(values) => (self.return_stmt(&file[values], pos), true),
            If { .. } | For { .. } | Range { .. } | Switch { .. } | TypeSwitch { .. } | Select { .. } => {
                self.in_block(|this| this.compound(kind, label, pos, out))
            }
        };
        out.extend(checked.map(|kind| Stmt { kind, pos }));
        terminates
    }

    /// A statement with a header, whose init statement goes to `out`.
    fn compound(
        &mut self,
        kind: ast::StmtKind,
        label: Option<Name>,
        pos: Pos,
        out: &mut Vec<Stmt>,
    ) -> (Checked<StmtKind>, bool) {
        use ast::StmtKind::*;
        let file = self.file;
        match kind {
            If { init, cond, then, otherwise } => {
                self.optional_stmt(init, out);
                let condition = self.condition(cond, "if statement").map(Box::new);
                let (then, then_terminates) = self.block(then);
                let mut other = Vec::new();
                let terminates = self.optional_stmt(otherwise, &mut other) && then_terminates;
                (condition.map(|condition| StmtKind::If { condition, then, otherwise: other }), terminates)
            }
            For { init, cond, post, body } => {
                self.limit_loops(pos, |this| this.for_stmt(label, (init, cond, post), body, out))
            }
            Range { vars, define, operand, body } => {
                let header = (&file[vars], define, operand);
                (self.limit_loops(pos, |this| this.range_stmt(label, header, body, pos, out)), false)
            }
            Switch { init, tag, cases, .. } => {
                self.optional_stmt(init, out);
                self.switch_stmt(label, tag, &file[cases], out)
            }
            TypeSwitch { init, binding, operand, cases, .. } => {
                self.optional_stmt(init, out);
                self.type_switch(label, binding, operand, &file[cases])
            }
            Select { cases, .. } => self.select(label, &file[cases]),
            _ => unreachable!("only statements with a header come here"),
        }
    }

    pub fn condition(&mut self, source: ExprId, context: &str) -> Checked<Expr> {
        let operand = self.value(source)?;
        if !type_set::all_basic(operand.ty(), Basic::is_boolean) {
            return self.fail(source, format!("non-boolean condition {} in {context}", self.describe(&operand)));
        }
        self.assign_default(operand, context)
    }

    fn expr_stmt(&mut self, source: ExprId) -> (Checked<StmtKind>, bool) {
        let Ok(operand) = self.operand(source) else {
            // A `panic` with a faulty argument still ends the function.
            let callee = match self.file[self.file.unparen(source)].kind {
                ast::ExprKind::Call { callee, .. } => Some(self.file[callee].kind),
                _ => None,
            };
            return (Err(Reported), matches!(callee, Some(ast::ExprKind::Name(name)) if &*name == "panic"));
        };
        let panics = matches!(operand.expr.kind, ExprKind::Builtin(Builtin::Panic, _));
        if is_effect(&operand.expr) || matches!(operand.expr.kind, ExprKind::Receive(_)) {
            return (Ok(StmtKind::Expr(operand.expr)), panics);
        }
        let unused =
            |this: &mut Self, operand: Operand| this.fail(source, format!("{} is not used", this.describe(&operand)));
        (self.single(operand).and_then(|operand| unused(self, operand)), false)
    }

    /// The channel and the value of a send.
    pub fn send(&mut self, channel: ExprId, value: ExprId) -> Checked<(Expr, Expr)> {
        let (channel, value) = (self.value(channel), self.element_value(value));
        let (channel, value) = (channel?, value?);
        let elem = self.channel_elem(&channel, ChanDir::Send)?;
        Ok((channel.expr, self.assign(value, elem, "send")?))
    }

    fn suspended_call(&mut self, keyword: &str, source: ExprId) -> Checked<Expr> {
        let operand = self.operand(source);
        if !matches!(self.file[self.file.unparen(source)].kind, ast::ExprKind::Call { .. }) {
            return self.fail(source, format!("expression in {keyword} must be a function call"));
        }
        match operand? {
            operand if is_effect(&operand.expr) => Ok(operand.expr),
            Operand { mode: Mode::Value, expr: Expr { kind: ExprKind::Convert(_), .. }, .. } => {
                self.fail(source, format!("{keyword} needs a function call, not a conversion"))
            }
            operand => self.fail(source, format!("{keyword} discards the result of {}", self.describe(&operand))),
        }
    }
}

//! `switch`, type switch and `select` statements.

use ingot_base::{Name, Pos};
use ingot_syntax::BinaryOp;
use ingot_syntax::ast::{self, ExprId, Ident, StmtId};
use ingot_types::tree::{
    Comm, Expr, ExprKind, Local, Place, Select, SelectClause, Stmt, StmtKind, Switch, SwitchClause, TypeClause,
    TypeSwitch, Values,
};
use ingot_types::{Basic, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assign::Destination;
use crate::checker::{Checked, Checker, Reported, invalid};
use crate::composite::constant_key;
use crate::operand::{Operand, Operands};
use crate::scope::{Meaning, is_blank};
use crate::type_set;

/// A switch's tag, kept in a temporary while its cases are checked as comparisons with that.
#[derive(Clone, Copy)]
struct Tag {
    local: Local,
    source: ExprId,
}

/// The case of `tag == case`, if that compares two values of the tag's type.
fn plain_case(comparison: &Expr) -> Option<&Expr> {
    let ExprKind::Binary(_, tag, case) = &comparison.kind else { return None };
    (matches!(tag.kind, ExprKind::Local(_)) && type_set::is_comparable(tag.ty)).then_some(case)
}

impl Checker<'_> {
    fn check_single_default(&mut self, defaults: impl Iterator<Item = Pos>) {
        for pos in defaults.skip(1) {
            self.error(pos, "multiple defaults");
        }
    }

    pub fn switch_stmt(
        &mut self,
        label: Option<Name>,
        tag: Option<ExprId>,
        cases: &[ast::Case],
        out: &mut Vec<Stmt>,
    ) -> (Checked<StmtKind>, bool) {
        let value = tag.map(|source| self.switch_tag(source).map(|value| (value, source))).transpose();
        let tag = value.as_ref().map_err(|&reported| reported).map(|value| {
            value.as_ref().map(|(value, source)| Tag { local: self.temporary(value.ty, value.pos), source: *source })
        });
        self.check_single_default(cases.iter().filter(|case| case.values.is_empty()).map(|case| case.pos));
        let mut seen = FxHashMap::default();
        let mut terminates = cases.iter().any(|case| case.values.is_empty());
        let (mut clauses, target, is_left) = self.in_breakable(label, false, |this| {
            let clauses = cases.iter().map(|case| {
                let tests =
                    this.file[case.values].iter().filter_map(|&source| this.case_test(tag, source, &mut seen).ok());
                let mut clause =
                    SwitchClause { cases: tests.collect(), body: Vec::new(), falls_through: false, pos: case.pos };
                terminates &= this.in_block(|this| this.case_body(&this.file[case.body], &mut clause));
                clause
            });
            clauses.collect::<Vec<_>>()
        });
        let checked = value.map(|value| {
            let tag =
                value.zip(tag.ok().flatten()).and_then(|((value, _), tag)| restore_tag(value, tag, &mut clauses, out));
            StmtKind::Switch(Box::new(Switch { target, tag, clauses }))
        });
        (checked, terminates && !is_left)
    }

    fn switch_tag(&mut self, source: ExprId) -> Checked<Expr> {
        let operand = self.value(source)?;
        if !type_set::is_comparable(operand.ty()) && !type_set::has_nil(operand.ty()) {
            return self.fail(source, format!("cannot switch on {}", self.describe(&operand)));
        }
        self.assign_default(operand, "switch expression")
    }

    /// A case as a condition.
    fn case_test(
        &mut self,
        tag: Checked<Option<Tag>>,
        source: ExprId,
        seen: &mut FxHashMap<(Type, Value), ExprId>,
    ) -> Checked<Expr> {
        let case = self.out_of_order(|this| this.value(source))?;
        let Some(tag) = tag? else {
            // The missing tag is `true`, which a `bool` or an interface can be compared with.
            if !case.ty().is_interface() {
                return self.assign(case, Basic::Bool.ty(), "switch case");
            }
            let truth = self.make_constant(Value::Bool(true), Basic::Bool.ty(), source);
            let test = self.comparison(BinaryOp::Eq, truth, case, source)?;
            return self.assign_default(test, "switch case");
        };
        let is_constant = case.constant().is_some();
        let test = self.compare_with_tag(self.temporary_operand(tag.local, tag.source), case, source)?;
        if let Some(key) = plain_case(&test.expr).filter(|_| is_constant).and_then(constant_key)
            // The stock compiler lets boolean and complex cases repeat.
            && type_set::all_basic(key.0, Basic::is_ordered)
            && let Some(first) = seen.insert(key, source)
        {
            let line = self.file.start(first).line;
            return self.fail(source, format!("duplicate case {} in switch (also at line {line})", self.text(source)));
        }
        self.assign_default(test, "switch case")
    }

    /// Errors point at the case, even those that are about the tag.
    fn compare_with_tag(&mut self, tag: Operand, case: Operand, source: ExprId) -> Checked<Operand> {
        let outer = self.cx.error_pos.replace(self.file.start(source));
        let test = self.comparison(BinaryOp::Eq, tag, case, source);
        self.cx.error_pos = outer;
        test
    }

    fn case_body(&mut self, stmts: &[StmtId], clause: &mut SwitchClause) -> bool {
        let (mut last, mut labels) = (stmts.last().map(|&last| self.file[last]), Vec::new());
        while let Some(ast::Stmt { kind: ast::StmtKind::Labeled { label, stmt }, .. }) = last {
            labels.push(label);
            last = Some(self.file[stmt]);
        }
        let Some(ast::Stmt { kind: ast::StmtKind::Fallthrough, pos }) = last else {
            return self.stmt_list(stmts, &mut clause.body);
        };
        self.stmt_list(&stmts[..stmts.len() - 1], &mut clause.body);
        clause
            .body
            .extend(labels.into_iter().filter_map(|label| self.define_label(label)).map(|kind| Stmt { kind, pos }));
        clause.falls_through = true;
        true
    }

    pub fn type_switch(
        &mut self,
        label: Option<Name>,
        binding: Option<Ident>,
        source: ExprId,
        cases: &[ast::Case],
    ) -> (Checked<StmtKind>, bool) {
        let subject = self.value(source).and_then(|operand| self.dynamic_subject(operand));
        let subject_type = subject.as_ref().map_or(invalid(), |subject| subject.ty);
        if let Some(blank) = binding.filter(|binding| is_blank(binding.name)) {
            self.error(blank.pos, "no new variable on the left side of :=");
        }
        let binding = binding.filter(|binding| !is_blank(binding.name));
        self.check_single_default(cases.iter().filter(|case| case.values.is_empty()).map(|case| case.pos));
        let (mut seen, mut is_read) = (FxHashSet::default(), false);
        let mut terminates = cases.iter().any(|case| case.values.is_empty());
        let (clauses, target, is_left) = self.in_breakable(label, false, |this| {
            let clauses = cases.iter().map(|case| {
                let types =
                    this.file[case.values].iter().map(|&source| this.case_type(source, subject_type, &mut seen));
                let (cases, mut body): (Vec<_>, _) = (types.collect(), Vec::new());
                let ty = if let [Some(only)] = cases[..] { only } else { subject_type };
                let binding = this.in_block(|this| {
                    let local = binding.map(|ident| this.declare_local(ident, ty));
                    terminates &= this.stmt_list(&this.file[case.body], &mut body);
                    let read_here = local.is_some_and(|local| this.variables.take_used(local));
                    is_read |= read_here;
                    local.filter(|&local| read_here || !this.variables.locals[local].flags.is_empty())
                });
                TypeClause { cases, binding, body, pos: case.pos }
            });
            clauses.collect::<Vec<_>>()
        });
        if let Some(ident) = binding.filter(|_| subject.is_ok() && !is_read) {
            self.error(ident.pos, format!("declared and not used: {}", ident.name));
        }
        (
            subject.map(|subject| StmtKind::TypeSwitch(Box::new(TypeSwitch { target, subject, clauses }))),
            terminates && !is_left,
        )
    }

    /// `None` for `nil`.
    fn case_type(&mut self, source: ExprId, subject: Type, seen: &mut FxHashSet<Option<Type>>) -> Option<Type> {
        let is_nil = matches!(self.named_meaning(self.file.unparen(source)), Some(Ok(Meaning::Nil)));
        let ty = (!is_nil).then(|| self.value_type(source));
        if ty.is_some_and(Type::has_invalid) {
            return ty;
        }
        if !seen.insert(ty) {
            self.error(source, format!("duplicate case {} in type switch", self.text(source)));
        } else if let Some(ty) = ty {
            _ = self.check_possible(subject, ty, source);
        }
        ty
    }

    pub fn select(&mut self, label: Option<Name>, cases: &[ast::CommCase]) -> (Checked<StmtKind>, bool) {
        self.check_single_default(cases.iter().filter(|case| case.comm.is_none()).map(|case| case.pos));
        let mut terminates = true;
        let (clauses, target, is_left) = self.in_breakable(label, false, |this| {
            let clauses = cases.iter().filter_map(|case| {
                this.in_block(|this| {
                    let mut body = Vec::new();
                    let comm = case
                        .comm
                        .map_or(Ok(Comm::Default), |comm| this.out_of_order(|this| this.comm(comm, &mut body)));
                    terminates &= this.stmt_list(&this.file[case.body], &mut body);
                    Some(SelectClause { comm: comm.ok()?, body, pos: case.pos })
                })
            });
            clauses.collect()
        });
        (Ok(StmtKind::Select(Box::new(Select { target, clauses }))), terminates && !is_left)
    }

    fn comm(&mut self, id: StmtId, body: &mut Vec<Stmt>) -> Checked<Comm> {
        let file = self.file;
        let ast::Stmt { kind, pos } = file[id];
        let is_receive = |source| {
            matches!(file[file.unparen(source)].kind, ast::ExprKind::Unary { op: ingot_syntax::UnaryOp::Recv, .. })
        };
        match kind {
            ast::StmtKind::Send { chan, value } => {
                self.send(chan, value).map(|(channel, value)| Comm::Send { channel, value })
            }
            ast::StmtKind::Expr(source) if is_receive(source) => self.receive_comm(Vec::new(), source, pos, body),
            ast::StmtKind::Assign { lhs, rhs, define }
                if lhs.len() <= 2 && rhs.len() == 1 && is_receive(file[rhs][0]) =>
            {
                let destinations = self.destinations(&file[lhs], define, pos);
                self.receive_comm(destinations, file[rhs][0], pos, body)
            }
            _ => {
                self.stmt(id, None, body);
                self.fail(pos, "a select case must send or receive")
            }
        }
    }

    fn receive_comm(
        &mut self,
        destinations: Vec<Destination>,
        source: ExprId,
        pos: Pos,
        body: &mut Vec<Stmt>,
    ) -> Checked<Comm> {
        let Ok(Expr { kind: ExprKind::Receive(channel), ty, .. }) = self.value(source).map(|operand| operand.expr)
        else {
            return self.store(destinations, Err(Reported)).and(Err(Reported));
        };
        let [value, ok] = [(0, ty), (1, Basic::Bool.ty())]
            .map(|(index, ty)| (index < destinations.len()).then(|| self.temporary(ty, pos)));
        let mut items: Vec<_> =
            value.into_iter().chain(ok).map(|local| self.temporary_operand(local, source)).collect();
        items.get_mut(1).into_iter().for_each(|ok| ok.expr.ty = Basic::UntypedBool.ty());
        if !items.is_empty() {
            body.push(Stmt { kind: self.store(destinations, Ok(Operands { spread: None, items }))?, pos });
        }
        Ok(Comm::Receive { channel: *channel, value, ok })
    }
}

/// Turns the comparisons back into plain cases and returns the tag, if all of them allow it. Otherwise they remain
/// conditions, and the tag's temporary is defined in `out`.
fn restore_tag(value: Expr, tag: Tag, clauses: &mut [SwitchClause], out: &mut Vec<Stmt>) -> Option<Expr> {
    let mut tests = clauses.iter().flat_map(|clause| &clause.cases);
    if !type_set::is_comparable(value.ty) || !tests.all(|test| plain_case(test).is_some()) {
        let (pos, values) = (value.pos, Values { spread: None, exprs: vec![value] });
        out.push(Stmt { kind: StmtKind::Assign { places: vec![Place::Define(tag.local)], values }, pos });
        return None;
    }
    for test in clauses.iter_mut().flat_map(|clause| &mut clause.cases) {
        if let ExprKind::Binary(_, _, case) = std::mem::replace(&mut test.kind, ExprKind::Zero) {
            *test = *case;
        }
    }
    Some(value)
}

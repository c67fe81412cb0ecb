//! Assignments, short variable declarations and returns.

use std::fmt::Display;

use ingot_base::Pos;
use ingot_syntax::BinaryOp;
use ingot_syntax::ast::{self, ExprId, Ident};
use ingot_types::tree::{Expr, ExprKind, Place, StmtKind, Values};
use ingot_types::{Basic, Kind, Type, Value};
use rustc_hash::FxHashSet;

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::function::ASSIGNED;
use crate::operand::{Mode, Operand, Operands};
use crate::scope::{Meaning, is_blank};
use crate::type_set;

/// One expression on the left of `=` or `:=`.
pub enum Destination {
    Existing(Place),
    New(Ident),
    Broken,
}

impl Destination {
    /// `None` if the value decides the type.
    fn ty(&self) -> Option<Type> {
        match self {
            Destination::Existing(Place::Expr(expr)) => Some(expr.ty),
            Destination::Existing(_) | Destination::New(_) => None,
            Destination::Broken => Some(invalid()),
        }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Checker<'_> {
    /// Converts each value to the type that `ty` gives for its place in the list, or to its default type.
    pub fn assign_all(
        &mut self,
        operands: Operands,
        ty: impl Fn(usize) -> Option<Type>,
        context: impl Display + Copy,
    ) -> Checked<Values> {
        let count = operands.items.len();
        let mut exprs = Vec::with_capacity(count);
        for (index, operand) in operands.items.into_iter().enumerate() {
            exprs.extend(match ty(index) {
                Some(ty) => self.assign(operand, ty, context),
                None => self.assign_default(operand, context),
            });
        }
        if exprs.len() == count { Ok(Values { spread: operands.spread, exprs }) } else { Err(Reported) }
    }

    /// The values for `count` variables.
    pub fn right_side(&mut self, count: usize, sources: &[ExprId], pos: Pos) -> Checked<Operands> {
        let operands = self.operands(sources, count == 2)?;
        if operands.items.len() == count {
            return Ok(operands);
        }
        let (variables, values) = (counted(count, "variable"), counted(operands.items.len(), "value"));
        let subject = match sources {
            &[only] if let ast::ExprKind::Call { callee, .. } = self.file[only].kind => {
                format!("{} returns ", self.text(callee))
            }
            _ => String::new(),
        };
        self.fail(pos, format!("assignment mismatch: {variables} but {subject}{values}"))
    }

    /// Checks the left side of an assignment, where the name of a variable does not count as a use.
    pub fn assigned_operand(&mut self, source: ExprId) -> Checked<Operand> {
        match self.file[self.file.unparen(source)].kind {
            ast::ExprKind::Name(name) if let Some(&Meaning::Local(local)) = self.cx.scopes.get(name) => {
                Ok(self.local_operand(local, source))
            }
            _ => self.value(source),
        }
    }

    pub fn is_blank_expr(&self, source: ExprId) -> bool {
        matches!(self.file[self.file.unparen(source)].kind, ast::ExprKind::Name(name) if is_blank(name))
    }

    fn place(&mut self, source: ExprId) -> Checked<Place> {
        if self.is_blank_expr(source) {
            return Ok(Place::Blank);
        }
        let operand = self.assigned_operand(source)?;
        self.check_assignable(&operand)?;
        Ok(Place::Expr(operand.expr))
    }

    fn check_assignable(&mut self, operand: &Operand) -> Checked<()> {
        if matches!(operand.mode, Mode::Variable | Mode::MapElement) {
            return Ok(());
        }
        let reason = why_unassignable(&operand.expr);
        self.fail(operand.source, format!("cannot assign to {}: {reason}", self.describe(operand)))
    }

    /// The left side of `=`, or of `:=` if `define`, whose position is `pos`.
    pub fn destinations(&mut self, sources: &[ExprId], define: bool, pos: Pos) -> Vec<Destination> {
        let existing = |this: &mut Self, source| this.place(source).map_or(Destination::Broken, Destination::Existing);
        if !define {
            return sources.iter().map(|&source| existing(self, source)).collect();
        }
        let mut seen = FxHashSet::default();
        let destinations = sources.iter().map(|&source| {
            let problem = match self.file[source] {
                ast::Expr { kind: ast::ExprKind::Name(name), pos } => {
                    if sources.len() > 1 && !is_blank(name) && !seen.insert(name) {
                        "is repeated"
                    } else if is_blank(name) || self.cx.scopes.in_innermost(name).is_some() {
                        return existing(self, source);
                    } else {
                        return Destination::New(Ident { name, pos });
                    }
                }
                _ => {
                    self.check_anyway(&[source]);
                    "is not a name, but is"
                }
            };
            self.error(source, format!("{} {problem} on the left side of :=", self.text(source)));
            Destination::Broken
        });
        let destinations: Vec<_> = destinations.collect();
        if destinations.iter().all(|destination| matches!(destination, Destination::Existing(_))) {
            self.error(pos, "no new variables on the left side of :=");
        }
        destinations
    }

    pub fn assignment(&mut self, lhs: &[ExprId], rhs: &[ExprId], define: bool, pos: Pos) -> Checked<StmtKind> {
        let destinations = self.destinations(lhs, define, pos);
        let operands = self.right_side(lhs.len(), rhs, self.file.start(lhs[0]));
        self.store(destinations, operands)
    }

    /// Assigns the operands, and declares the new variables even if that fails.
    pub fn store(&mut self, destinations: Vec<Destination>, operands: Checked<Operands>) -> Checked<StmtKind> {
        let values =
            operands.and_then(|operands| self.assign_all(operands, |index| destinations[index].ty(), "assignment"));
        let mut places = Vec::with_capacity(destinations.len());
        for (index, destination) in destinations.into_iter().enumerate() {
            match (destination, &values) {
                (Destination::New(ident), Ok(values)) => places.push(self.define_place(ident, values.exprs[index].ty)),
                (Destination::New(ident), Err(_)) => _ = self.declare_local(ident, invalid()),
                (Destination::Existing(Place::Expr(expr)), Err(_)) if let ExprKind::Local(local) = expr.kind => {
                    self.variables.mark_used(local);
                }
                (Destination::Existing(place), _) => {
                    if let Place::Expr(expr) = &place {
                        self.variables.flag_root(expr, ASSIGNED);
                    }
                    places.push(place);
                }
                (Destination::Broken, _) => {}
            }
        }
        Ok(StmtKind::Assign { places, values: values? })
    }

    /// `lhs op= rhs`, or without `rhs`, `lhs++` or `lhs--`.
    pub fn update(&mut self, op: BinaryOp, lhs: ExprId, rhs: Option<ExprId>) -> Checked<StmtKind> {
        let place = self.value(lhs);
        let value = rhs.map(|rhs| self.value(rhs)).transpose();
        let (place, value) = (place?, value?);
        if value.is_none() && !type_set::all_basic(place.ty(), Basic::is_numeric) {
            return self.fail(lhs, format!("operator {op}{op} is not defined on {}", self.describe(&place)));
        }
        self.check_assignable(&place)?;
        self.variables.flag_root(&place.expr, ASSIGNED);
        let value = value.unwrap_or_else(|| self.make_constant(Value::Int(1), Basic::UntypedInt.ty(), lhs));
        match self.binary(op, place, value, lhs)?.expr.kind {
            ExprKind::Binary(op, place, value) => Ok(StmtKind::Update { place, op, value }),
            _ => unreachable!("an operation on a variable is not folded"),
        }
    }

    pub fn return_stmt(&mut self, sources: &[ExprId], pos: Pos) -> Checked<StmtKind> {
        let results = self.cx.frame.results.clone();
        results.iter().for_each(|&result| self.capture(result));
        if sources.is_empty() && self.cx.frame.result_names.len() == results.len() {
            for (ident, result) in self.cx.frame.result_names.clone().into_iter().zip(results) {
                let is_visible =
                    matches!(self.cx.scopes.get(ident.name), Some(Meaning::Local(local)) if *local == result);
                if !is_visible && !is_blank(ident.name) {
                    self.error(pos, format!("result {} is shadowed at this return", ident.name));
                }
            }
            return Ok(StmtKind::Return(Values::default()));
        }
        let types: Vec<_> = results.iter().map(|&result| self.variables.locals[result].ty).collect();
        let operands = self.operands(sources, false)?;
        if operands.items.len() == types.len() {
            return self.assign_all(operands, |index| Some(types[index]), "return statement").map(StmtKind::Return);
        }
        let amount = if operands.items.len() < types.len() { "not enough" } else { "too many" };
        let at =
            operands.items.get(types.len()).or(operands.items.last()).map_or(pos, |item| self.file.start(item.source));
        let want: Vec<_> = types.iter().map(|&ty| self.show(ty)).collect();
        let have = self.show_types(&operands.items);
        self.insist();
        self.fail(at, format!("{amount} return values: have {have}, want ({})", want.join(", ")))
    }
}

fn why_unassignable(mut place: &Expr) -> &'static str {
    while let ExprKind::Field { base, .. } | ExprKind::Index { base, .. } = &place.kind {
        match base.ty.shape() {
            Kind::Map(..) => return "an element of a map can only be replaced whole",
            Kind::Basic(_) => return "a string cannot be changed",
            _ => place = base,
        }
    }
    "it is neither a variable nor an element of a map"
}

//! The order of evaluation.
//!
//! The language orders calls, receives and logical operators from left to right, and leaves open when the variables
//! around them are read. Programs rely on the stock compiler's choice all the same, as in `return v, decode(&v)`. So an
//! expression is evaluated in two steps. `hoist` runs its ordered operations and keeps their results; `value` then does
//! the rest, which may panic but changes no variable.

use ingot_ssa::WORD;
use ingot_types::Kind;
use ingot_types::tree::{BinaryOp, Builtin, Expr, ExprKind, Values};

use super::Lowering;
use super::emit::is_string;
use super::interface::is_boxable;
use super::literal::is_long;
use super::operand::{Operand, register_parts};
use super::walk::{callee_operand, each_operand};

impl<'a> Lowering<'a> {
    /// Both steps.
    pub(super) fn evaluate(&mut self, expr: &'a Expr) -> Operand {
        self.hoist_operands(expr);
        self.compute(expr)
    }

    pub(super) fn hoist(&mut self, expr: &'a Expr) {
        self.hoist_operands(expr);
        if self.is_ordered(expr) {
            self.prepare(expr);
        }
    }

    pub(super) fn hoist_all(&mut self, values: &'a Values) {
        self.spread(values);
        values.exprs.iter().for_each(|expr| self.hoist(expr));
    }

    /// Runs the ordered operations within an expression, but not the expression's own.
    pub(super) fn hoist_operands(&mut self, expr: &'a Expr) {
        match &expr.kind {
            // These evaluate their operands one by one.
            ExprKind::Binary(BinaryOp::LogicalAnd | BinaryOp::LogicalOr, ..) | ExprKind::MapLit(_) => {}
            ExprKind::ArrayLit(elements) | ExprKind::SliceLit { elements, .. } if is_long(elements) => {}
            ExprKind::Call(call) => {
                callee_operand(&call.callee).into_iter().for_each(|operand| self.hoist(operand));
                self.hoist_all(&call.args);
            }
            ExprKind::Builtin(builtin, args) => {
                self.spread(args);
                let absorbed = self.absorbed_argument(*builtin, args);
                each_operand(expr, |operand| match absorbed.is_some_and(|it| std::ptr::eq(it, operand)) {
                    true => self.hoist_operands(operand),
                    false => self.hoist(operand),
                });
            }
            ExprKind::CommaOk(operand) => self.hoist_operands(operand),
            _ => each_operand(expr, |operand| self.hoist(operand)),
        }
    }

    /// Evaluates an expression whose ordered operations have run, and keeps the value for whoever asks for it next.
    pub(super) fn prepare(&mut self, expr: &'a Expr) {
        let value = self.value(expr);
        let value = self.snapshot(value);
        self.ready.insert(expr, value);
    }

    pub(super) fn is_ready(&self, expr: &Expr) -> bool {
        !self.ready.is_empty() && self.ready.contains_key(&std::ptr::from_ref(expr))
    }

    pub(super) fn take_ready(&mut self, expr: &Expr) -> Option<Operand> {
        if self.ready.is_empty() { None } else { self.ready.remove(&std::ptr::from_ref(expr)) }
    }

    /// The second step.
    pub(super) fn value(&mut self, expr: &'a Expr) -> Operand {
        self.take_ready(expr).unwrap_or_else(|| self.compute(expr))
    }

    fn spread(&mut self, values: &'a Values) {
        let Some(spread) = &values.spread else { return };
        self.hoist_operands(&spread.source);
        let results = self.compute_all(&spread.source);
        spread.temps.iter().zip(results).for_each(|(&temp, value)| self.define(temp, value));
    }

    fn is_ordered(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Call(_) | ExprKind::Receive(_) | ExprKind::Slice(_) | ExprKind::MapLit(_) => true,
            ExprKind::Binary(op, ..) => matches!(op, BinaryOp::LogicalAnd | BinaryOp::LogicalOr),
            ExprKind::ArrayLit(elements) | ExprKind::SliceLit { elements, .. } => is_long(elements),
            ExprKind::Builtin(builtin, _) => {
                use Builtin::*;
                !matches!(builtin, UnsafeAdd | UnsafeSlice | UnsafeSliceData | UnsafeString | UnsafeStringData)
            }
            ExprKind::Assert(_) => !self.ty(expr).is_direct_interface(),
            ExprKind::Convert(operand) => match self.ty(expr).shape() {
                Kind::Slice(_) => is_string(self.ty(operand)) && !matches!(operand.kind, ExprKind::Const(_)),
                Kind::Interface(_) => self.is_boxed_early(operand),
                _ => false,
            },
            _ => false,
        }
    }

    /// Whether the stock compiler copies a value for an interface before it makes later calls. It does so for types
    /// that it boxes through memory, unless the operand is a variable that is in memory already.
    fn is_boxed_early(&self, operand: &Expr) -> bool {
        let ty = self.ty(operand);
        let is_word = matches!(ty.size(), 2 | 4 | 8) && ty.align() == ty.size();
        if is_word || ty.is_interface() || is_boxable(ty) && ty.size() > 1 {
            return false;
        }
        let mut root = operand;
        while let ExprKind::Field { base, .. } = &root.kind {
            root = base;
        }
        match &root.kind {
            ExprKind::Const(_) | ExprKind::Zero | ExprKind::Global(_) | ExprKind::Deref(_) => false,
            ExprKind::Local(_) => self.ty(root).size() <= 4 * WORD && register_parts(self.ty(root)).is_some(),
            ExprKind::Index { base, .. } => !matches!(self.ty(base).shape(), Kind::Slice(_) | Kind::Array(..)),
            _ => true,
        }
    }
}

//! The order of evaluation.
//!
//! The language orders calls, receives and logical operators from left to right, and leaves open when the variables
//! around them are read. Programs rely on the stock compiler's choice all the same, as in `return v, decode(&v)`. So an
//! expression is evaluated in two steps. `hoist` runs its ordered operations and keeps their results; `value` then does
//! the rest, which may panic but changes no variable. In a few places the stock compiler reads an operand during the
//! first step too, and [`early_reads`](super::early_reads) has those.

use ingot_types::Kind;
use ingot_types::tree::{BinaryOp, Builtin, Expr, ExprKind, Values};

use super::Lowering;
use super::convert::is_unsafe_pointer;
use super::emit::is_string;
use super::operand::Operand;
use super::walk::each_operand;

/// A literal with more ordered operations than this stores each element before it starts on the next. Thousands of
/// results would otherwise be live across thousands of calls.
const MAX_PENDING_RESULTS: usize = 200;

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
            ExprKind::ArrayLit(_) | ExprKind::SliceLit { .. } if self.is_piecemeal(expr) => {}
            ExprKind::Call(call) => {
                self.hoist_callee(&call.callee);
                self.read_converted_receiver(&call.callee);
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
            ExprKind::Slice(slice) => {
                self.hoist(&slice.base);
                for bound in [&slice.low, &slice.high, &slice.max].into_iter().flatten() {
                    self.hoist(bound);
                    self.read_unless_named(bound);
                }
            }
            _ => {
                each_operand(expr, |operand| self.hoist(operand));
                self.read_copied_operands(expr);
            }
        }
    }

    /// As `hoist_operands`, for the call of a `go` or `defer` statement.
    pub(super) fn hoist_postponed(&mut self, expr: &'a Expr) {
        let ExprKind::Call(call) = &expr.kind else { return self.hoist_operands(expr) };
        self.hoist_callee(&call.callee);
        self.hoist_all(&call.args);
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

    pub(super) fn spread(&mut self, values: &'a Values) {
        let Some(spread) = &values.spread else { return };
        self.hoist_operands(&spread.source);
        let results = self.compute_all(&spread.source);
        spread.temps.iter().zip(results).for_each(|(&temp, value)| self.define(temp, value));
    }

    fn is_ordered(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Call(_) | ExprKind::Receive(_) | ExprKind::Slice(_) | ExprKind::MapLit(_) => true,
            ExprKind::Binary(op, ..) => matches!(op, BinaryOp::LogicalAnd | BinaryOp::LogicalOr),
            ExprKind::ArrayLit(_) | ExprKind::SliceLit { .. } => self.is_piecemeal(expr),
            ExprKind::Builtin(builtin, _) => {
                use Builtin::*;
                !matches!(builtin, UnsafeAdd | UnsafeSlice | UnsafeSliceData | UnsafeString | UnsafeStringData)
            }
            // The stock compiler leaves one to a type that depends on type arguments for the second step.
            ExprKind::Assert(_) => self.ty(expr) == expr.ty && !expr.ty.is_direct_interface(),
            // A later call could change the bytes that the key borrows.
            ExprKind::Index { index, .. } => self.map_operands(expr).is_some() && self.borrows_bytes(index),
            ExprKind::Convert(operand) => match self.ty(expr).shape() {
                Kind::Slice(_) => is_string(self.ty(operand)) && !matches!(operand.kind, ExprKind::Const(_)),
                _ => is_unsafe_pointer(self.ty(expr)) && self.is_returned_address(operand),
            },
            _ => false,
        }
    }

    /// Whether a literal of an array or a slice is evaluated one element after another.
    pub(super) fn is_piecemeal(&self, literal: &Expr) -> bool {
        let (ExprKind::ArrayLit(elements) | ExprKind::SliceLit { elements, .. }) = &literal.kind else { return false };
        // Integers are in no stack map, and those that stand for pointers must all be converted at the end.
        if elements.len() <= 32 || self.ty(literal).elem().is_some_and(super::addresses::is_uintptr) {
            return false;
        }
        let mut pending: Vec<&Expr> = elements.iter().map(|(_, element)| element).collect();
        let mut results = 0;
        while let Some(expr) = pending.pop().filter(|_| results <= MAX_PENDING_RESULTS) {
            let is_literal = matches!(expr.kind, ExprKind::ArrayLit(_) | ExprKind::SliceLit { .. });
            if !is_literal && self.is_ordered(expr) || self.is_boxed_early(expr) {
                results += 1;
            } else {
                each_operand(expr, |operand| pending.push(operand));
            }
        }
        results > MAX_PENDING_RESULTS
    }
}

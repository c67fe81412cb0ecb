//! Walks over the typed tree.

use ingot_types::Basic;
use ingot_types::tree::{Builtin, Callee, Expr, ExprKind, Stmt, StmtKind, Values};

/// Visits the operands of an expression that are evaluated, in source order. A spread is not among them.
pub(super) fn each_operand<'a>(expr: &'a Expr, mut visit: impl FnMut(&'a Expr)) {
    match &expr.kind {
        ExprKind::Const(_) | ExprKind::Zero | ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Func(_) => {}
        ExprKind::FuncLit(_) | ExprKind::MethodExpr { .. } => {}
        ExprKind::Builtin(Builtin::Sizeof | Builtin::Alignof | Builtin::Offsetof { .. }, _) => {}
        ExprKind::MethodValue(method) => visit(&method.receiver),
        ExprKind::StructLit(fields) => fields.iter().for_each(|(_, value)| visit(value)),
        ExprKind::ArrayLit(elements) | ExprKind::SliceLit { elements, .. } => {
            elements.iter().for_each(|(_, element)| visit(element));
        }
        ExprKind::MapLit(entries) => entries.iter().flat_map(|(key, value)| [key, value]).for_each(visit),
        ExprKind::Field { base: operand, .. }
        | ExprKind::Deref(operand)
        | ExprKind::AddrOf(operand)
        | ExprKind::Unary(_, operand)
        | ExprKind::Receive(operand)
        | ExprKind::Convert(operand)
        | ExprKind::Assert(operand)
        | ExprKind::CommaOk(operand) => visit(operand),
        ExprKind::Index { base: x, index: y } | ExprKind::Binary(_, x, y) => [&**x, y].into_iter().for_each(visit),
        ExprKind::Slice(slice) => {
            visit(&slice.base);
            [&slice.low, &slice.high, &slice.max].into_iter().flatten().for_each(visit);
        }
        ExprKind::Call(call) => callee_operand(&call.callee).into_iter().chain(&call.args.exprs).for_each(visit),
        ExprKind::Builtin(_, args) => args.exprs.iter().for_each(visit),
    }
}

/// The receiver or the func value of a call.
pub(super) fn callee_operand(callee: &Callee) -> Option<&Expr> {
    match callee {
        Callee::Func(_) => None,
        Callee::Method(method) => Some(&method.receiver),
        Callee::Value(value) => Some(value),
    }
}

pub(super) fn arguments_of(expr: &Expr) -> Option<&Values> {
    match &expr.kind {
        ExprKind::Call(call) => Some(&call.args),
        ExprKind::Builtin(_, args) => Some(args),
        _ => None,
    }
}

/// Whether the predicate holds of the expression or of one within it, outside function literals.
pub(super) fn contains(expr: &Expr, predicate: &impl Fn(&Expr) -> bool) -> bool {
    let spread = arguments_of(expr).and_then(|args| args.spread.as_ref());
    let mut found = predicate(expr) || spread.is_some_and(|spread| contains(&spread.source, predicate));
    each_operand(expr, |operand| found = found || contains(operand, predicate));
    found
}

/// Visits each statement, nested ones included, in source order.
pub(super) fn each_stmt<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        match &stmt.kind {
            StmtKind::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|it| each_stmt(it, visit)),
            StmtKind::For(it) => each_stmt(&it.body, visit),
            StmtKind::Range(it) => each_stmt(&it.body, visit),
            StmtKind::Switch(it) => it.clauses.iter().for_each(|clause| each_stmt(&clause.body, visit)),
            StmtKind::TypeSwitch(it) => it.clauses.iter().for_each(|clause| each_stmt(&clause.body, visit)),
            StmtKind::Select(it) => it.clauses.iter().for_each(|clause| each_stmt(&clause.body, visit)),
            _ => {}
        }
    }
}

/// Whether two expressions without effects surely denote the same variable or value.
pub(super) fn is_same(x: &Expr, y: &Expr) -> bool {
    use ExprKind::*;
    x.ty == y.ty
        && match (&x.kind, &y.kind) {
            (Const(x), Const(y)) => x == y,
            (Local(x), Local(y)) => x == y,
            (Global(x), Global(y)) => x == y,
            (Deref(x), Deref(y)) => is_same(x, y),
            (Field { base: x, index: i }, Field { base: y, index: j }) => i == j && is_same(x, y),
            (Index { base: x, index: i }, Index { base: y, index: j }) => is_same(x, y) && is_same(i, j),
            (Unary(op, x), Unary(other, y)) => op == other && is_same(x, y),
            (Convert(a), Convert(b)) => {
                let makes_no_object =
                    x.ty.underlying() == a.ty.underlying() || x.ty.basic().and(a.ty.basic()).is_some();
                makes_no_object && is_same(a, b)
            }
            (Binary(op, a, b), Binary(other, c, d)) => {
                op == other && x.ty.basic().is_some_and(Basic::is_numeric) && is_same(a, c) && is_same(b, d)
            }
            _ => false,
        }
}

//! Fills each large map in a function of its own, which the linker drops along with a variable that nothing uses.

use ingot_types::tree::{Call, Callee, Expr, ExprKind, Stmt, StmtKind, Values};
use ingot_types::{Func, FuncFacts, Package, Pragmas, Type};

use super::variables::has_no_effect;

/// A smaller map is not worth a function.
const MIN_ENTRIES: usize = 8;

/// Whether it is a large map literal that a program can do without.
pub(super) fn is_separable(value: &Expr) -> bool {
    matches!(&value.kind, ExprKind::MapLit(entries) if entries.len() >= MIN_ENTRIES) && only_allocates(value)
}

/// A key must be basic, since hashing an interface may panic.
fn only_allocates(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::MapLit(entries) => {
            entries.iter().all(|(key, value)| key.ty.basic().is_some() && has_no_effect(key) && only_allocates(value))
        }
        ExprKind::StructLit(fields) => fields.iter().all(|(_, field)| only_allocates(field)),
        ExprKind::ArrayLit(elements) | ExprKind::SliceLit { elements, .. } => {
            elements.iter().all(|(_, element)| only_allocates(element))
        }
        _ => has_no_effect(expr),
    }
}

/// Declares the function for `assignment`, under the name that the linker expects, and gives a call of it.
pub(super) fn declare(package: Package, index: usize, assignment: &Stmt) -> (Func, Stmt) {
    let pos = assignment.pos;
    let func = Func::new(package, format!("map.init.{index}").into(), pos);
    func.define(FuncFacts {
        ty: Type::func(&[], &[], false),
        receiver: None,
        type_params: Box::default(),
        pragmas: Pragmas::NOINLINE,
        linkname: None,
        has_body: true,
    });
    let call = ExprKind::Call(Box::new(Call { callee: Callee::Func(func.into()), args: Values::default() }));
    (func, Stmt { kind: StmtKind::Expr(Expr { kind: call, ty: Type::tuple(&[]), pos }), pos })
}

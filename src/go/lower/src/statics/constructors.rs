//! Calls whose results are known at link time, as that of `errors.New("text")` is.
//!
//! A constructor only returns literals made of constants and its parameters. A call of one with constant arguments
//! stands for those literals, which can be data, so it costs no time at the start and the linker may drop it.

use ingot_base::name;
use ingot_types::tree::{BinaryOp, Body, Call, Callee, Expr, ExprKind, Local, StmtKind};
use ingot_types::{CheckedPackage, Kind};

use super::variables::is_composite_literal;

/// Importers get a copy of each constructor's body.
const MAX_EXPRESSIONS: usize = 40;
/// Larger objects are left to the heap, which has more room than the executable's data.
const MAX_OBJECT_BYTES: u64 = 4096;

/// Lets the package itself and its importers see the bodies of its constructors.
pub(crate) fn share_constructors(package: &CheckedPackage) {
    for (func, body) in &package.funcs {
        let is_plain = func.pragmas().is_empty() && func.linkname().is_none() && func.facts().receiver.is_none();
        let Some(body) = body.as_ref().filter(|_| is_plain) else { continue };
        // The stock compiler calls these, and cgo, finalisers and `-X` tell the heap from static data.
        if body.function.results.iter().any(|&result| body.locals[result].name != name!("_")) {
            continue;
        }
        let zero = |&param: &Local| Expr { kind: ExprKind::Zero, ty: body.locals[param].ty, pos: body.function.pos };
        if result(body, &Vec::from_iter(body.function.params.iter().map(zero))).is_some() {
            func.share_body(body.clone());
        }
    }
}

pub(super) fn constructed(call: &Call) -> Option<Expr> {
    let Callee::Func(callee) = &call.callee else { return None };
    let are_constant = call.args.exprs.iter().all(|arg| matches!(arg.kind, ExprKind::Const(_) | ExprKind::Zero));
    if !are_constant || !callee.type_args.is_empty() {
        return None;
    }
    result(callee.func.shared_body()?, &call.args.exprs)
}

fn result(body: &Body, args: &[Expr]) -> Option<Expr> {
    let [only] = &body.function.block[..] else { return None };
    let StmtKind::Return(values) = &only.kind else { return None };
    let [value] = &values.exprs[..] else { return None };
    Filling { params: &body.function.params, args, budget: MAX_EXPRESSIONS }.fill(value)
}

/// Copies an expression, with arguments in the place of parameters.
struct Filling<'a> {
    params: &'a [Local],
    args: &'a [Expr],
    budget: usize,
}

impl Filling<'_> {
    fn fill(&mut self, expr: &Expr) -> Option<Expr> {
        self.budget = self.budget.checked_sub(1)?;
        let kind = match &expr.kind {
            ExprKind::Const(_) | ExprKind::Zero => expr.kind.clone(),
            ExprKind::Local(local) => self.args[self.params.iter().position(|param| param == local)?].kind.clone(),
            ExprKind::StructLit(fields) => ExprKind::StructLit(self.fill_each(fields)?),
            ExprKind::ArrayLit(elements) => ExprKind::ArrayLit(self.fill_each(elements)?),
            ExprKind::SliceLit { len, elements } if len.saturating_mul(expr.ty.elem()?.size()) <= MAX_OBJECT_BYTES => {
                ExprKind::SliceLit { len: *len, elements: self.fill_each(elements)? }
            }
            ExprKind::AddrOf(operand) if is_composite_literal(operand) => ExprKind::AddrOf(self.fill(operand)?.into()),
            ExprKind::Convert(operand) if expr.ty.is_interface() || expr.ty.underlying() == operand.ty.underlying() => {
                ExprKind::Convert(self.fill(operand)?.into())
            }
            ExprKind::Binary(BinaryOp::Add, x, y) if matches!(expr.ty.shape(), Kind::Basic(it) if it.is_string()) => {
                match (self.fill(x)?.kind, self.fill(y)?.kind) {
                    (ExprKind::Const(x), ExprKind::Const(y)) => ExprKind::Const(x.binary(BinaryOp::Add, &y)),
                    (ExprKind::Zero, other) | (other, ExprKind::Zero) => other,
                    _ => return None,
                }
            }
            _ => return None,
        };
        (expr.ty.size() <= MAX_OBJECT_BYTES).then_some(Expr { kind, ..*expr })
    }

    fn fill_each<Key: Clone>(&mut self, parts: &[(Key, Expr)]) -> Option<Vec<(Key, Expr)>> {
        parts.iter().map(|(key, part)| Some((key.clone(), self.fill(part)?))).collect()
    }
}

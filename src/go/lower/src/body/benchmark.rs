//! `for b.Loop()`. Package `testing` promises that the arguments and results of the calls in its body, and the
//! variables assigned there, are kept alive, so that the work which a benchmark times is done.

use ingot_base::name;
use ingot_types::tree::{BoundMethod, Callee, Expr, ExprKind, MethodTarget};

use super::Lowering;
use super::operand::{Home, Operand};

pub(super) fn is_benchmark_condition(condition: &Expr) -> bool {
    let ExprKind::Call(call) = &condition.kind else { return false };
    matches!(&call.callee, Callee::Method(BoundMethod { target: MethodTarget::Concrete(method), .. })
        if method.func.name() == name!("Loop") && method.func.package().path() == name!("testing"))
}

impl Lowering<'_> {
    pub(super) fn keep_for_benchmark(&mut self, value: &Operand) {
        match &value.home {
            _ if !self.is_benchmarked => {}
            Home::Parts(parts) => parts.iter().for_each(|&part| self.keep_alive(part)),
            Home::Memory(address, _) => self.keep_alive(*address),
            Home::Vars(_) | Home::Zero => {}
        }
    }
}

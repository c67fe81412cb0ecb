//! Function bodies.

use ingot_base::Diagnostic;
use ingot_ssa::Func;

use crate::{Lowerer, Unit};

pub(crate) fn lower(_: &Lowerer, unit: Unit) -> Result<Vec<Func>, Diagnostic> {
    Err(Diagnostic::new(unit.function.pos, "function bodies are not supported yet"))
}

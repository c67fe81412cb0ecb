//! Stand-ins for the entry points of `ingot_compile`, until those exist.

use std::sync::Arc;

use ingot_base::{Diagnostic, Pos};
use ingot_compile::{Failure, Object, Request};
use ingot_export::Export;

pub struct Analysed {
    pub export: Arc<Export>,
    pub asm_header: Option<String>,
}

impl Analysed {
    pub fn emit(self) -> Result<Object, Failure> {
        Err(missing())
    }
}

fn missing() -> Failure {
    vec![Diagnostic::new(Pos::generated(), "the compiler is not connected")]
}

pub fn check(_: &Request) -> Result<Export, Failure> {
    Err(missing())
}

pub fn analyse(_: Request) -> Result<Analysed, Failure> {
    Err(missing())
}

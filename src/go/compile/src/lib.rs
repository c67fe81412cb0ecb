//! One package, from sources to export data and an object.
//!
//! [`compile`] has two halves. The first lowers each function, inlines, decides where objects live and publishes the
//! export data, at which point importers can start. The second optimises and generates code. Both work on many
//! functions at once, and in an order that does not depend on the number of threads.
//!
//! Internal to ingot: this interface may change in any release.

mod emit;
mod escapes;
mod explain;
mod export;
mod front;
mod imports;
mod inlining;
mod link_names;
mod program;
mod references;
mod request;
mod specialising;

use std::sync::Arc;

use ingot_export::Export;

use imports::Imports;
use program::Program;
pub use request::{Failure, Object, Options, Request, Source};

/// Finds the package's errors. The result serves only to check its importers.
pub fn check(request: &Request) -> Result<Export, Failure> {
    let package = front::check(request)?;
    front::lowerer(request, &package)?;
    Ok(export::types_only(request, &package))
}

/// `publish` is called once, unless the package has an error that the first half finds.
pub fn compile(request: &Request, publish: &dyn Fn(&Arc<Export>)) -> Result<Object, Failure> {
    let package = front::check(request)?;
    let lowerer = front::lowerer(request, &package)?;
    let imports = Imports::new(request, &lowerer);
    let mut program = Program::new(&lowerer, &imports, request);
    program.require(lowerer.roots())?;
    let export = Arc::new(export::with_facts(request, &package, &mut program)?);
    publish(&export);
    let (bytes, report) = emit::emit(request, &package, program)?;
    Ok(Object { bytes, report, export, asm_header: request.symabis.is_some().then(|| lowerer.asm_header()) })
}

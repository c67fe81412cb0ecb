//! One package, from sources to export data and an object.
//!
//! [`analyse`] lowers each function, inlines, decides where objects live, publishes the export data, and gives a
//! [`Unit`]. [`write_object`] optimises each of the unit's functions, generates its code, and writes the object; it has
//! no way back to the sources. [`outline`] does the same but leaves most of the code to [`generate`], for a linker that
//! can ask for what it needs. All work on many functions at once, and in an order that does not depend on the number of
//! threads.
//!
//! Internal to ingot: this interface may change in any release.

mod analysis;
mod deferral;
mod edge_counters;
mod escapes;
mod explain;
mod export;
mod front;
mod generation;
mod heat;
mod imports;
mod inlining;
mod instances;
mod kept_code;
mod maps;
mod program;
mod references;
mod request;
mod specialising;
mod unit;
mod urgency;
mod vectors;

use std::sync::Arc;

use ingot_export::Export;

pub use analysis::{Analysis, analyse};
pub use deferral::{Outline, generate, generate_reusing, outline, outline_reusing};
pub use generation::write_object;
pub use kept_code::KeptCode;
pub use request::{Failure, Object, Options, Request, Source};
pub use unit::Unit;

/// Finds the package's errors. The result serves only to check its importers.
pub fn check(request: &Request) -> Result<Export, Failure> {
    let mut package = front::check(request)?;
    front::lowerer(request, &package)?;
    Ok(export::types_only(request, &mut package))
}

/// Only checks types, which takes nothing of the target but the size of its word.
pub fn check_types(request: &Request) -> Result<Export, Failure> {
    Ok(export::types_only(request, &mut front::check(request)?))
}

/// All the stages. `publish` is as for [`analyse`].
pub fn compile(request: &Request, publish: &dyn Fn(&Arc<Export>)) -> Result<Object, Failure> {
    let Analysis { unit, export, uses, report, asm_header } = analyse(request, publish)?;
    let (bytes, listings) = write_object(unit, &request.options)?;
    Ok(Object { bytes, report: report + &listings, export, uses, asm_header })
}

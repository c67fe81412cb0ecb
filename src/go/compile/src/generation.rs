//! The later stages: machine code for each function of a unit, and then the object. Neither knows the front end.

use ingot_base::Diagnostic;
use ingot_codegen::Target;
use ingot_object::go::{Function, Object, RUNTIME};
use ingot_opt::{Step, run_pass, run_step};
use ingot_runtime::{Barriers, check_barriers, insert_barriers};
use ingot_ssa::{Func, Symbol};
use rayon::prelude::*;

use crate::request::sorted;
use crate::{Failure, Options, Unit};

/// One function's machine code.
struct Code {
    function: Function,
    barriers: Barriers,
    listing: Option<String>,
}

/// Depends on nothing but its arguments.
fn generate(mut func: Func, target: &dyn Target, wants_listing: bool) -> Result<Code, Diagnostic> {
    ingot_opt::late(&mut func);
    let barriers = run_pass(&mut func, Step::Barriers, insert_barriers);
    let compiled = ingot_codegen::compile(func, target, &RUNTIME, wants_listing)?;
    let function = run_step(compiled.sym, Step::Metadata, || Function::new(&compiled));
    Ok(Code { function, barriers, listing: compiled.listing })
}

/// The bytes of the unit's `_go_.o`, and what `-S` prints.
pub fn write_object(unit: Unit, options: &Options) -> Result<(Vec<u8>, String), Failure> {
    let Options { goos, goarch, level, listing, .. } = options;
    let choose = if options.shared { ingot_arch::library_target } else { ingot_arch::target };
    let target = choose(goos, goarch, *level).ok_or_else(|| options.unsupported())?;
    let results: Vec<_> = unit.funcs.into_par_iter().map(|func| generate(func, &*target, *listing)).collect();

    let (mut functions, mut barriers, mut listings, mut errors) = (Vec::new(), Vec::new(), String::new(), Vec::new());
    for result in results {
        match result {
            Ok(code) => {
                functions.push(code.function);
                barriers.push(code.barriers);
                listings.extend(code.listing);
            }
            Err(error) => errors.push(error),
        }
    }
    errors.extend(check_barriers(&barriers));
    sorted(errors)?;

    let object = Object { release: options.release, preamble: unit.preamble, functions, data: unit.data };
    Ok((run_step(Symbol::data(object.preamble.path), Step::Object, || object.write()), listings))
}

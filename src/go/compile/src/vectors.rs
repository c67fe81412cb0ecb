//! What the vectoriser is told of the target, and what `-m` says of its work.

use ingot_base::Diagnostic;
use ingot_opt::{Vectors, WideVectors};
use ingot_processor::Processor;
use ingot_release::runtime::{PANICS_ON_FAULT_BYTE, STACK_GUARD_WORD};
use ingot_ssa::{Func, word_size};

use crate::explain::outermost;
use crate::{Failure, Options};

pub(crate) fn of_target(options: &Options) -> Result<Vectors, Failure> {
    let unit = (Processor::named(&options.goarch).ok_or_else(|| options.unsupported())?.vectors)(options.level);
    // The runtime asks a goroutine to stop by putting the limit of its stack above every address.
    let stop_request = Some(STACK_GUARD_WORD * word_size());
    Ok(Vectors {
        narrow: unit.narrow,
        survives_faults: Some(PANICS_ON_FAULT_BYTE),
        wide: unit.wide.map(|costs| WideVectors { costs, flag: unit.wide_flag, stop_request }),
    })
}

/// Code is generated later or never, so this optimises a copy. An inlined loop is named only if it is vectorised.
pub(crate) fn remarks(func: &Func, vectors: &Vectors) -> Vec<Diagnostic> {
    let mut remarks = Vec::new();
    ingot_opt::late_with_vectors(&mut func.clone(), vectors, &mut |loc, outcome| {
        let (pos, inline) = (func.pos(outermost(func, loc)), func.sites[loc.site].inline);
        let message = match (outcome, inline) {
            (Ok(lanes), None) => format!("loop vectorised: {lanes} iterations at a time"),
            (Ok(lanes), Some(inline)) => {
                format!("loop of {} vectorised: {lanes} iterations at a time", func.inlines[inline].callee)
            }
            (Err(refusal), None) => format!("loop not vectorised: {refusal}"),
            (Err(_), Some(_)) => return,
        };
        remarks.push(Diagnostic::new(pos, message));
    });
    remarks
}

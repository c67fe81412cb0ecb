//! Generates a function's code only once the linker has found that the program can reach it.
//!
//! [`outline`] writes an object in which most functions are [`Deferred`], and stores their SSA. [`generate`] writes a
//! supplement, which has the code of some of those. That code is what [`write_object`](crate::write_object) gives,
//! whatever else is in the supplement.

use ingot_base::{Diagnostic, Name, Pos};
use ingot_object::go::{Deferred, Object, Preamble, Text};
use ingot_opt::timed;
use ingot_ssa::{Packer, Unpacker};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::generation::{Generator, write};
use crate::urgency::{Triage, Urgency};
use crate::{Failure, KeptCode, Options, Unit};

pub struct Outline {
    /// All the unit's data, and for each function its code or a deferred definition.
    pub object: Vec<u8>,
    /// For [`generate`]. Empty if nothing is deferred.
    pub bodies: Vec<u8>,
    /// What `-S` prints.
    pub listing: String,
}

/// What the stored bodies begin with.
#[derive(Serialize, Deserialize)]
struct Heading {
    preamble: Preamble,
    files: Vec<Name>,
}

impl Heading {
    fn followed_by(&mut self, packer: Packer) -> Vec<u8> {
        self.preamble.kept.retain(|&(instance, _)| packer.knows(instance));
        let mut bytes = postcard::to_stdvec(self).expect("a vector takes any value");
        packer.finish(&mut bytes);
        bytes
    }
}

/// Finds every mistake that [`write_object`](crate::write_object) does.
pub fn outline(unit: Unit, options: &Options) -> Result<Outline, Failure> {
    outline_reusing(unit, options, None)
}

/// As [`outline`], with the same result.
pub fn outline_reusing(unit: Unit, options: &Options, kept: Option<&KeptCode>) -> Result<Outline, Failure> {
    let (files, triage) = (unit.files(), Triage::new(&unit, options));
    let Unit { preamble, funcs, data } = unit;
    let generator = Generator::new(options, &preamble, &files)?;
    if let Some(kept) = kept {
        kept.forget_all_but(funcs.iter().map(|func| func.sym));
    }
    let defined = funcs.iter().map(|func| func.sym).chain(data.iter().map(|data| data.sym));
    let mut heading = Heading { preamble: preamble.for_supplements(defined), files };

    // Bodies are stored in the order of the object's symbol table. Each is looked at, stored and freed in one go, since
    // it has long left the processor's caches.
    let mut funcs = Vec::from_iter(funcs.into_iter().enumerate());
    funcs.sort_by_cached_key(|(_, func)| Deferred::is_merged(func));
    let (mut texts, mut now, mut packer) = (Vec::with_capacity(funcs.len()), Vec::new(), Packer::default());
    timed("store bodies", || {
        for (position, func) in funcs {
            match triage.urgency(&func) {
                Urgency::Checked => now.push((position, (func, None))),
                Urgency::Reached => now.push((position, (func, kept))),
                Urgency::Deferred => {
                    texts.push((position, Text::Deferred(Deferred::new(&func))));
                    packer.add(&func);
                }
            }
        }
    });
    let bodies = if texts.is_empty() { Vec::new() } else { heading.followed_by(packer) };

    now.sort_by_cached_key(|&(position, _)| position);
    let (positions, now): (Vec<_>, Vec<_>) = now.into_iter().unzip();
    let (code, listing) = generator.run(now.into_par_iter())?;
    texts.extend(positions.into_iter().zip(code));
    texts.sort_by_key(|&(position, _)| position);
    let functions = texts.into_iter().map(|(_, text)| text).collect();
    let (release, files) = (options.release, heading.files);
    let object = write(Object { release, preamble, is_supplement: false, files, functions, data });
    Ok(Outline { object, bodies, listing })
}

/// An object that defines the `wanted` functions, in that order, and refers to all else by name.
///
/// `bodies` and `options` are an [`outline`]'s; the caller has checked the bytes against a hash. `wanted` has distinct
/// ordinals among that outline's deferred definitions, in the order of its symbol table.
pub fn generate(bodies: &[u8], wanted: &[u32], options: &Options) -> Result<Vec<u8>, Failure> {
    generate_reusing(bodies, wanted, options, None)
}

/// As [`generate`], with the same result.
pub fn generate_reusing(
    bodies: &[u8],
    wanted: &[u32],
    options: &Options,
    kept: Option<&KeptCode>,
) -> Result<Vec<u8>, Failure> {
    let lacking =
        || vec![Diagnostic::new(Pos::generated(), "a function that is wanted is not among the stored bodies")];
    let (Heading { preamble, files }, rest) = postcard::take_from_bytes(bodies).map_err(|_| lacking())?;
    let unpacker = Unpacker::new(rest).ok_or_else(lacking)?;
    if wanted.iter().any(|&ordinal| ordinal as usize >= unpacker.count()) {
        return Err(lacking());
    }
    let load = |&ordinal: &u32| (timed("load bodies", || unpacker.get(ordinal as usize)), kept);
    let (functions, _) = Generator::new(options, &preamble, &files)?.run(wanted.par_iter().map(load))?;
    Ok(write(Object { release: options.release, preamble, is_supplement: true, files, functions, data: Vec::new() }))
}

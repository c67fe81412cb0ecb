//! Makes the specialised copies of functions that inlining has asked for.

use ingot_lower::Lowerer;
use ingot_opt::{Specialisation, Step, run_step};
use ingot_runtime::escape::Summary;
use rayon::prelude::*;

use crate::program::{Draft, Knowledge, OwnFacts};
use crate::{Options, inlining, references};

/// A copy may ask for copies of its callees in turn.
pub(crate) fn make_copies(
    mut wanted: Vec<Specialisation>,
    knowledge: &mut Knowledge,
    lowerer: &Lowerer,
    options: &Options,
) -> Vec<Draft> {
    let mut drafts = Vec::new();
    while !wanted.is_empty() {
        let facts = || OwnFacts { escapes: Summary::default(), body: None, is_literal: false };
        wanted
            .retain(|copy| !knowledge.own.contains_key(&copy.sym) && knowledge.own.insert(copy.sym, facts()).is_none());
        let make = |copy: &Specialisation| {
            let mut func = run_step(copy.sym, Step::SpecialisedCopy, || copy.build());
            inlining::simplify(&mut func);
            // First, so that a loop is shared among the copies instead of being inlined into each.
            let mut wanted = inlining::specialise(&mut func, knowledge, options);
            inlining::inline_into(&mut func, knowledge, lowerer, options);
            wanted.extend(inlining::specialise(&mut func, knowledge, options));
            (Draft::new(func, false, references::survey_for_escapes), wanted)
        };
        let (made, next): (Vec<_>, Vec<_>) = wanted.par_iter().map(make).unzip();
        drafts.extend(made);
        wanted = next.into_iter().flatten().collect();
    }
    drafts
}

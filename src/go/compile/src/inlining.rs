//! Inlines and devirtualises, callees first.

use std::sync::Arc;

use ingot_lower::Lowerer;
use ingot_opt::{HotCalls, InlineBody, Specialisation, Step, run_optional_pass};
use ingot_runtime::devirtualise;
use ingot_ssa::{Attrs, Func, Sym};
use rayon::prelude::*;

use crate::program::{Draft, Knowledge, call_graph};
use crate::{Options, explain, instances, references};

/// Where a cycle is cut, the caller gets the body that its callee had before anything was inlined into it.
/// Gives the specialised copies that calls have been pointed at.
pub(crate) fn inline_all(
    drafts: &mut [Draft],
    knowledge: &mut Knowledge,
    lowerer: &Lowerer,
    options: &Options,
) -> Vec<Specialisation> {
    let mut wanted = Vec::new();
    let graph = call_graph(drafts);
    for draft in drafts.iter_mut().filter(|draft| draft.survey.may_recurse_indirectly) {
        draft.func.attrs |= Attrs::RECURSIVE;
    }
    for level in ingot_opt::callees_first(drafts, &graph, |draft| &mut draft.func) {
        let work = |draft: &mut Draft| {
            let (changed, cold_body) = take_turn(draft, knowledge, lowerer, options);
            let deepened = !options.no_inline && inline_recursion(&mut draft.func);
            let copies = specialise(&mut draft.func, knowledge, options);
            let is_outdated = changed
                || deepened
                || !copies.is_empty()
                || InlineBody::forwards_callback(&draft.func, &|callee| knowledge.body(callee).cloned());
            let body = is_outdated.then(|| cold_body.or_else(|| body_of(draft, knowledge, options)));
            draft.survey = references::survey_for_escapes(&draft.func);
            if options.explain {
                let body = body.as_ref().map_or_else(|| knowledge.body(draft.func.sym), Option::as_ref);
                explain::inlining(&draft.func, body.is_some_and(|body| body.is_inlinable()), &mut draft.notes.remarks);
            }
            body.map(|body| (draft.func.sym, body, copies))
        };
        let bodies: Vec<_> = level.into_par_iter().filter_map(work).collect();
        for (sym, body, copies) in bodies {
            knowledge.own.entry(sym).and_modify(|facts| facts.body = body);
            wanted.extend(copies);
        }
    }
    wanted
}

/// Says whether anything changed. A trivial body goes to every caller, hot or not, so that of a function with hot calls is
/// taken before those are inlined, and given too.
fn take_turn(
    draft: &mut Draft,
    knowledge: &Knowledge,
    lowerer: &Lowerer,
    options: &Options,
) -> (bool, Option<Arc<InlineBody>>) {
    if !may_inline(&draft.func, options) {
        return (false, None);
    }
    let (mut changed, mut cold_body) = (false, None);
    if knowledge.heat.guides(&draft.func) && !draft.func.attrs.contains(Attrs::RUNTIME) {
        changed = inline_with(&mut draft.func, &|_, _, _, _| None, knowledge, lowerer, options);
        cold_body = body_of(draft, knowledge, options).filter(|body| body.is_trivial());
    }
    (inline_into(&mut draft.func, knowledge, lowerer, options) || changed, cold_body)
}

fn inline_recursion(func: &mut Func) -> bool {
    let changed = ingot_opt::is_enabled(func, Step::Inline)
        && run_optional_pass(func, Step::Recursion, ingot_opt::inline_recursion) == Some(true);
    if changed {
        simplify(func);
    }
    changed
}

pub(crate) fn specialise(func: &mut Func, knowledge: &Knowledge, options: &Options) -> Vec<Specialisation> {
    let run =
        |func: &mut Func| ingot_opt::specialise(func, knowledge.package, &|callee| knowledge.body(callee).cloned());
    let copies =
        if options.no_inline { None } else { run_optional_pass(func, Step::Specialise, run) }.unwrap_or_default();
    if !copies.is_empty() {
        ingot_opt::run_pass(func, Step::Deadcode, ingot_opt::remove_dead_code);
    }
    copies
}

/// Without inlining the runtime's chains of calls would not fit in the nosplit limit.
fn may_inline(func: &Func, options: &Options) -> bool {
    !options.no_inline
        || func.attrs.contains(Attrs::RUNTIME)
        || func.attrs.contains(Attrs::DUPLICABLE) && !options.uniform
}

pub(crate) fn inline_into(func: &mut Func, knowledge: &Knowledge, lowerer: &Lowerer, options: &Options) -> bool {
    let heat = |func: &Func, call, callee, count| knowledge.heat.of_call(func, call, callee, count);
    inline_with(func, &heat, knowledge, lowerer, options)
}

fn inline_with(func: &mut Func, heat: &HotCalls, knowledge: &Knowledge, lowerer: &Lowerer, options: &Options) -> bool {
    let own = func.sym;
    // The race detector would watch the runtime's code as part of its caller.
    let barred = if options.race { Attrs::RUNTIME.difference(func.attrs) } else { Attrs::empty() };
    let is_allowed = |body: &&Arc<InlineBody>| !body.func().attrs.intersects(barred);
    let may_absorb = instances::may_absorb(func);
    let bodies = |callee: Sym| {
        knowledge.body(callee).filter(|body| callee != own && is_allowed(body) && may_absorb(body.func())).cloned()
    };
    let assertions =
        |site, descriptor| lowerer.asserted(site, descriptor, |path, name| knowledge.imports.object(path, name));
    let uncover = |func: &mut Func| {
        let made_direct =
            run_optional_pass(func, Step::Devirtualise, |func| devirtualise(func, &assertions)) == Some(true);
        // The race detector sees only the first byte of a load or a store.
        let opened = !lowerer.is_watched(func)
            && run_optional_pass(func, Step::ShortMemory, ingot_runtime::open_short_calls) == Some(true);
        made_direct || opened
    };
    ingot_opt::inline_in_rounds(func, &bodies, heat, uncover, simplify)
}

/// A whole package is in memory at once, so a function that is mostly dead values gives their room back.
pub(crate) fn simplify(func: &mut Func) {
    ingot_opt::early(func);
    let live: usize = func.order.iter().map(|&block| func[block].values.len()).sum();
    if func.values.len() > 2 * live {
        ingot_opt::run_pass(func, Step::Compact, Func::compact);
    }
}

pub(crate) fn body_of(draft: &Draft, knowledge: &Knowledge, options: &Options) -> Option<Arc<InlineBody>> {
    let func = Some(&draft.func).filter(|func| may_inline(func, options))?;
    let make = || InlineBody::among(func, draft.is_literal, &|callee| knowledge.body(callee).cloned());
    ingot_opt::run_step(func.sym, Step::InlineBody, make).map(Arc::new)
}

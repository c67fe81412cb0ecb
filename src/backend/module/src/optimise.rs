//! The part of optimisation that looks across functions.

use std::sync::Arc;

use ingot_opt::{Bodies, InlineBody};
use ingot_ssa::{Attrs, Func, Op, Sym, Ty};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{POINTER, objects};

/// About as many as fit in a processor's own cache.
const MAX_SCATTERED_VALUES: usize = 10_000;

/// Passes assume of `Ty::Ptr` what only Go's collector guarantees.
pub(crate) fn retype_pointers(func: &mut Func, ty: Ty) {
    func.values.values_mut().filter(|value| value.ty.is_address()).for_each(|value| value.ty = ty);
}

/// Renumbers a large function, so that the passes to come read memory in order and step over no removed values.
pub(crate) fn tidy(func: &mut Func) {
    // The view of the pipeline follows a value by its number.
    if func.values.len() > MAX_SCATTERED_VALUES && !ingot_opt::is_watched(func.sym) {
        func.remove_unreachable();
        func.order = func.reverse_postorder();
        func.compact();
    }
}

/// Runs the early passes, and inlines.
pub(crate) fn simplify(funcs: &mut [Func]) {
    let shrink = |func: &mut Func| {
        retype_pointers(func, POINTER);
        tidy(func);
        ingot_opt::early(func);
    };
    with_bodies(funcs, |func, bodies| {
        if !func.attrs.contains(Attrs::UNOPTIMISED) {
            objects::slots_to_allocs(func);
            tidy(func);
            ingot_opt::early(func);
            ingot_opt::inline_in_rounds(func, bodies, &|_, _, _, _| None, |_| false, shrink);
        }
    });
}

/// Runs `work` on each function, callees first, with the bodies that it has made of those.
pub(crate) fn with_bodies(funcs: &mut [Func], work: impl Fn(&mut Func, &Bodies)) {
    let indices: FxHashMap<Sym, usize> = funcs.iter().enumerate().map(|(index, func)| (func.sym, index)).collect();
    let callees = |func: &Func| -> Vec<usize> {
        let calls = func.live_values().map(|value| &func[value]).filter(|value| value.op == Op::StaticCall);
        calls.filter_map(|call| indices.get(&call.aux.sym()?).copied()).collect()
    };
    let calls: Vec<Vec<usize>> = funcs.iter().map(callees).collect();
    let called: FxHashSet<Sym> = calls.iter().flatten().map(|&callee| funcs[callee].sym).collect();
    let mut bodies: FxHashMap<Sym, Arc<InlineBody>> = FxHashMap::default();
    for func in funcs.iter_mut().filter(|func| ingot_opt::may_call_itself_indirectly(func)) {
        func.attrs |= ingot_ssa::Attrs::RECURSIVE;
    }
    for func in ingot_opt::callees_first(funcs, &calls, |func| func).into_iter().flatten() {
        work(func, &|sym| bodies.get(&sym).cloned());
        if called.contains(&func.sym) {
            bodies.extend(InlineBody::new(func).map(|body| (func.sym, Arc::new(body))));
        }
    }
}

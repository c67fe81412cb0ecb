//! The part of optimisation that looks across functions.

use std::sync::Arc;

use ingot_opt::{InlineBody, Step, run_optional_pass};
use ingot_ssa::{Attrs, Func, Op, Sym, Ty};
use rustc_hash::FxHashMap;

use crate::{POINTER, objects};

/// Each round inlines the calls that the one before has uncovered.
const INLINING_ROUNDS: usize = 3;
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

/// Runs the early passes, and inlines bottom-up.
pub(crate) fn simplify(funcs: &mut [Func]) {
    let mut bodies: FxHashMap<Sym, Arc<InlineBody>> = FxHashMap::default();
    let (order, is_called) = callees_first(funcs);
    for index in order {
        let func = &mut funcs[index];
        if func.attrs.contains(Attrs::UNOPTIMISED) {
            continue;
        }
        objects::slots_to_allocs(func);
        tidy(func);
        ingot_opt::early(func);
        for _ in 0..INLINING_ROUNDS {
            let inline = |func: &mut Func| ingot_opt::inline(func, &|sym| bodies.get(&sym).cloned());
            if bodies.is_empty() || run_optional_pass(func, Step::Inline, inline) != Some(true) {
                break;
            }
            retype_pointers(func, POINTER);
            tidy(func);
            ingot_opt::early(func);
        }
        if is_called[index] {
            bodies.extend(InlineBody::new(func).map(|body| (func.sym, Arc::new(body))));
        }
    }
}

/// The indices of the functions, each after those that it calls except in a cycle; and whether each is called.
pub(crate) fn callees_first(funcs: &[Func]) -> (Vec<usize>, Vec<bool>) {
    let indices: FxHashMap<Sym, usize> = funcs.iter().enumerate().map(|(index, func)| (func.sym, index)).collect();
    let callees = |index: usize| -> Vec<usize> {
        let calls = funcs[index].live_values().map(|value| &funcs[index][value]).filter(|it| it.op == Op::StaticCall);
        calls.filter_map(|call| indices.get(&call.aux.sym()?).copied()).collect()
    };
    let (mut order, mut is_called, mut is_seen) = (Vec::new(), vec![false; funcs.len()], vec![false; funcs.len()]);
    for root in 0..funcs.len() {
        let mut path = Vec::from_iter((!std::mem::replace(&mut is_seen[root], true)).then(|| (root, callees(root))));
        while let Some((caller, rest)) = path.last_mut() {
            let Some(callee) = rest.pop() else {
                order.push(*caller);
                path.pop();
                continue;
            };
            is_called[callee] = true;
            if !std::mem::replace(&mut is_seen[callee], true) {
                path.push((callee, callees(callee)));
            }
        }
    }
    (order, is_called)
}

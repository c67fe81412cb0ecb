//! Keeps the linker from exchanging copies of a generic instance that callers could tell apart.
//!
//! Each package that makes an instance trusts the summary of its own copy, and the linker keeps one copy of a name.
//! Most of a summary is true of the source, and so of any copy. What reaches the heap is not: a copy into which less
//! was inlined may put an argument in a temporary there. So that part goes into the name.

use ingot_base::Name;
use ingot_runtime::escape::{Sink, Summary};
use ingot_ssa::{Attrs, Func, Sym};

use crate::references;

pub(crate) fn has_brackets(func: Sym) -> bool {
    func.name.contains(']')
}

/// `F[int#0,2*]` is a copy of `F[int]` that may put on the heap its first value and the pointers behind its third.
/// The runtime prints no part of a name that lies between its brackets.
pub(crate) fn link_name(func: Sym, summary: &Summary) -> Option<Name> {
    let (before, after) = func.name.rsplit_once(']')?;
    let mut kept = Vec::from_iter(summary.opaque.then(|| "all".to_owned()));
    for (kind, list) in [("", &summary.params), ("c", &summary.captures)] {
        for (index, leaks) in list.iter().enumerate() {
            let to_heap = leaks.0.iter().filter(|leak| leak.0 == Sink::Heap);
            kept.extend(to_heap.map(|&(_, loads)| format!("{kind}{index}{}", "*".repeat(loads.into()))));
        }
    }
    (!kept.is_empty()).then(|| format!("{before}#{}]{after}", kept.join(",")).into())
}

/// A wrapper such as `T.M-fm` has copies too, but no brackets to hide a difference in. They agree as long as none
/// calls an instance.
pub(crate) fn may_absorb(caller: &Func) -> impl Fn(&Func) -> bool + use<> {
    let may_differ = !caller.attrs.contains(Attrs::DUPLICABLE) || has_brackets(caller.sym);
    move |callee| may_differ || !references::callees(callee).any(has_brackets)
}

#[cfg(test)]
mod tests {
    use ingot_runtime::escape::Leaks;
    use ingot_ssa::Symbol;

    use super::*;

    #[test]
    fn only_what_reaches_the_heap_changes_a_name() {
        let method = Symbol::func("p.(*List[[]int]).Push");
        let keeping = Summary::of_params(vec![Leaks::to_heap(0), Leaks::default(), Leaks::to_heap(1)]);
        assert_eq!(link_name(method, &keeping), Some("p.(*List[[]int#0,2*]).Push".into()));
        assert_eq!(link_name(method, &Summary::of_params(vec![Leaks::to_result(0, 0)])), None);
        assert_eq!(link_name(Symbol::func("p.Push"), &keeping), None);
    }
}

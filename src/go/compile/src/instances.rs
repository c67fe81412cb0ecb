//! Several packages may make one function, and the linker keeps any one copy. Their callers must not be able to tell.
//!
//! The copies of an instance are told apart by what they put on the heap: see [`Kept`]. A wrapper such as `T.M-fm` has
//! no arguments in which a name could hide that, so its copies have to agree.

use ingot_object::go::{Input, Kept};
use ingot_runtime::escape::{Leaks, Sink, Summary};
use ingot_ssa::{Attrs, Func};

use crate::references;

/// What a function with this summary may put on the heap, if anything.
pub(crate) fn kept(summary: &Summary) -> Option<Kept> {
    if summary.opaque {
        return Some(Kept::All);
    }
    let mut inputs = Vec::new();
    let mut add = |list: &[Leaks], input: fn(u32) -> Input| {
        for (index, leaks) in (0..).zip(list) {
            let to_heap = leaks.0.iter().filter(|&&(sink, _)| sink == Sink::Heap);
            inputs.extend(to_heap.map(|&(_, reach)| (input(index), reach.loads)));
        }
    };
    add(&summary.params, Input::Param);
    add(&summary.captures, Input::Capture);
    (!inputs.is_empty()).then_some(Kept::Some(inputs))
}

/// What the callers of `func` may rely on, whichever copy the linker keeps.
pub(crate) fn common_to_copies(func: &Func, mut summary: Summary) -> Summary {
    if has_no_one_summary(func) {
        return Summary::opaque();
    }
    // A name does not say which fields are kept.
    if func.attrs.contains(Attrs::DUPLICABLE) {
        summary.widen_heap_leaks();
    }
    summary
}

fn must_agree(func: &Func) -> bool {
    func.attrs.contains(Attrs::DUPLICABLE) && !func.sym.is_instance()
}

fn calls_instance(func: &Func) -> bool {
    references::callees(func).any(|callee| callee.is_instance())
}

/// Which bodies may be inlined into `caller`: none that would make it depend on some package's copy of an instance.
pub(crate) fn may_absorb(caller: &Func) -> impl Fn(&Func) -> bool + use<> {
    let may_differ = !must_agree(caller);
    move |callee| may_differ || !calls_instance(callee)
}

/// Whether it is the wrapper of a method that an embedded instance promotes. Its callers may rely on nothing.
fn has_no_one_summary(func: &Func) -> bool {
    must_agree(func) && (calls_instance(func) || func.inlines.values().any(|inline| inline.callee.is_instance()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_reaches_the_heap_tells_copies_apart() {
        let keeping = Summary::of_params(vec![Leaks::to_heap(0), Leaks::default(), Leaks::to_heap(1)]);
        assert_eq!(kept(&keeping).unwrap().to_string(), "#0,2*");
        assert!(kept(&Summary::of_params(vec![Leaks::to_result(0, 0)])).is_none());
    }
}

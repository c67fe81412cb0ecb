//! The symbols that a function names.

use ingot_ssa::{Aux, Func, Mark, Op, Sym};

use crate::program::Survey;

pub(crate) fn survey_for_inlining(func: &Func) -> Survey {
    let may_recurse_indirectly = ingot_opt::may_call_itself_indirectly(func);
    Survey { callees: possible_callees(func).collect(), may_recurse_indirectly, ..Survey::default() }
}

pub(crate) fn survey_for_escapes(func: &Func) -> Survey {
    Survey { callees: callees(func).collect(), ..Survey::default() }
}

pub(crate) fn survey_for_object(func: &Func) -> Survey {
    let variables = func.debug.variables.values().map(|variable| variable.descriptor);
    let named_later = ingot_runtime::barrier_descriptors(func).chain(variables).collect();
    let mut survey = Survey { named_later, ..Survey::default() };
    named(func, &mut survey.named);
    survey
}

/// What the function's code and marks refer to as it stands.
pub(crate) fn named(func: &Func, found: &mut Vec<Sym>) {
    for value in func.live_values() {
        match func[value].aux {
            Aux::Itab(itab) => found.push(itab.sym),
            aux => found.extend(aux.sym()),
        }
    }
    found.extend(func.marks.iter().filter_map(|&mark| match mark {
        Mark::UsesInInterface(sym) | Mark::UsesInterfaceMethod(sym, _) | Mark::UsesNamedMethod(sym) => Some(sym),
        Mark::UsesAnyMethod => None,
    }));
}

/// The descriptors that allocating its objects or copying them with barriers may need.
pub(crate) fn descriptors(func: &Func, found: &mut Vec<Sym>) {
    let of_values = func.live_values().filter_map(|value| func[value].aux.layout());
    let passed = func.sig.param_values().chain(func.sig.result_values()).filter_map(|(_, layout)| layout);
    found.extend(of_values.chain(passed).filter_map(|layout| layout.descriptor));
}

/// The functions whose bodies inlining may come to ask for.
fn possible_callees(func: &Func) -> impl Iterator<Item = Sym> + '_ {
    func.live_values().flat_map(|value| {
        let value = &func[value];
        let methods = if let Aux::Itab(itab) = value.aux { &itab.get().methods[..] } else { &[] };
        let code = value.aux.sym().filter(|_| matches!(value.op, Op::StaticCall | Op::MakeClosure | Op::FuncValue));
        methods.iter().copied().chain(code)
    })
}

/// The functions whose summaries escape analysis reads.
pub(crate) fn callees(func: &Func) -> impl Iterator<Item = Sym> + '_ {
    let calls = func.live_values().filter(|&value| matches!(func[value].op, Op::StaticCall | Op::MakeClosure));
    calls.filter_map(|call| func[call].aux.sym())
}

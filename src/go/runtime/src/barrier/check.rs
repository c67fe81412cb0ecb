//! `//go:nowritebarrier` and its relatives, which mark the code that runs where a barrier would crash.

use ingot_base::{Diagnostic, Pos};
use ingot_ssa::{Attrs, Aux, BlockKind, Func, Op, Sym, ValueId};
use rustc_hash::FxHashMap;

use crate::{Nature, Runtime};

/// What the check needs to know of one function.
#[derive(Clone, Debug)]
pub struct Barriers {
    sym: Sym,
    attrs: Attrs,
    first: Option<Pos>,
    /// Only for the runtime: what it calls directly, or has run on the system stack.
    callees: Vec<Sym>,
}

impl Barriers {
    pub(super) fn new(func: &Func) -> Barriers {
        let callees = match func.attrs.contains(Attrs::RUNTIME) {
            true => func.live_values().filter_map(|value| callee(func, value)).collect(),
            false => Vec::new(),
        };
        Barriers { sym: func.sym, attrs: func.attrs, first: None, callees }
    }

    pub(super) fn note(&mut self, func: &Func, write: ValueId) {
        self.first.get_or_insert_with(|| func.pos(func[write].loc));
    }

    pub(super) fn any(&self) -> bool {
        self.first.is_some()
    }
}

fn callee(func: &Func, id: ValueId) -> Option<Sym> {
    let (Op::StaticCall, Aux::Call(callee, _)) = (func[id].op, func[id].aux) else { return None };
    // Code that is about to panic has already failed.
    if Runtime::nature_of(callee) == Nature::Panics && func[func[id].block].kind == BlockKind::Exit {
        return None;
    }
    if Runtime::nature_of(callee) != Nature::SwitchesStack {
        return Some(callee);
    }
    // A closure in the frame gets its code from a store shortly before the call.
    let (closure, memory) = (func[id].args[0], func[id].last_arg());
    let earlier = |&effect: &ValueId| (func[effect].op == Op::Store).then(|| func[effect].last_arg());
    let mut effects = std::iter::successors(Some(memory), earlier);
    let store = effects.find(|&effect| func[effect].op == Op::Store && func[effect].args[0] == closure)?;
    func[func[store].args[1]].aux.sym()
}

/// Reports each barrier that a directive forbids in its function, or in one that calls it.
pub fn check_barriers(funcs: &[Barriers]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let forbidding = |attrs| funcs.iter().filter(move |func| func.attrs.contains(attrs));
    for pos in forbidding(Attrs::NO_WRITE_BARRIER).filter_map(|func| func.first) {
        errors.push(Diagnostic::new(pos, "write barrier prohibited"));
    }
    let mut queue: Vec<&Barriers> = forbidding(Attrs::NO_WRITE_BARRIER_REC).collect();
    if queue.is_empty() {
        return errors;
    }
    let by_sym: FxHashMap<Sym, &Barriers> = funcs.iter().map(|func| (func.sym, func)).collect();
    let mut callers: FxHashMap<Sym, Option<Sym>> = queue.iter().map(|func| (func.sym, None)).collect();
    let mut next = 0;
    while let Some(&func) = queue.get(next) {
        next += 1;
        if let Some(pos) = func.first.filter(|_| !func.attrs.contains(Attrs::NO_WRITE_BARRIER)) {
            let chain = std::iter::successors(Some(func.sym), |sym| callers[sym]).map(|sym| sym.to_string());
            let chain = chain.collect::<Vec<_>>().join(", called by ");
            errors.push(Diagnostic::new(pos, format_args!("write barrier prohibited by caller; {chain}")));
        }
        for &callee in func.callees.iter().filter_map(|callee| by_sym.get(callee)) {
            if !callee.attrs.contains(Attrs::YES_WRITE_BARRIER_REC) && !callers.contains_key(&callee.sym) {
                callers.insert(callee.sym, Some(func.sym));
                queue.push(callee);
            }
        }
    }
    errors
}

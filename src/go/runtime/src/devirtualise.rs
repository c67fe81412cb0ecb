//! Uses the method tables that inlining and folding have uncovered.

use ingot_ssa::{Args, Aux, Editor, Func, Itab, Likely, Op, Sym, Ty, Value, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::Runtime;

/// How many phis and inputs are examined for one table.
const BUDGET: usize = 16;
const FEW_ITABS: usize = 3;

/// The outcome of an assertion to a list of interfaces.
pub struct Asserted {
    /// The first that the type implements, or their number.
    pub case: usize,
    pub itab: Option<Itab>,
}

/// Given the data of an assertion and the descriptor of a type, says what comes of it, unless it panics or is unknown.
pub type Assertions<'a> = dyn Fn(Sym, Sym) -> Option<Asserted> + 'a;

/// Makes each call through a known itab direct, folds the questions asked of a known type, and says whether anything
/// changed.
pub fn devirtualise(func: &mut Func, assertions: &Assertions) -> bool {
    let mut changed = false;
    for position in 0..func.order.len() {
        let block = func.order[position];
        for index in 0..func[block].values.len() {
            let id = func[block].values[index];
            let outcome = match func[id].op {
                Op::RuntimeCall => fold_assertion(func, id, index, assertions),
                _ => simplify(func, id),
            };
            changed |= outcome.is_some();
        }
    }
    changed |= choose_among_few(func);
    if changed {
        func.remove_copies();
    }
    changed
}

/// Makes each call through one of a few known itabs a choice among direct calls. Then no unknown callee is left to let
/// the arguments escape.
fn choose_among_few(func: &mut Func) -> bool {
    let choices = |func: &Func, call: ValueId| {
        let sig = func[call].aux.sig().filter(|_| func[call].op == Op::InterCall)?;
        // The address of a result that is passed in memory cannot go through a phi.
        sig.result_values().all(|(_, layout)| layout.is_none()).then_some(())?;
        let itabs = itabs_unless_nil(func, func.arg(call, 0))?;
        let has_method = |itab: &Itab| (func[call].aux_int as usize) < itab.methods.len();
        (itabs.len() > 1 && itabs.iter().all(has_method)).then_some(itabs)
    };
    let mut changed = false;
    for position in 0..func.order.len() {
        let block = func.order[position];
        if !func[block].values.iter().any(|&id| choices(func, id).is_some()) {
            continue;
        }
        changed = true;
        let (mut editor, values) = Editor::open(func, block);
        let mut latest: Option<(ValueId, Args)> = None;
        for id in values {
            if let Some(itabs) = choices(editor.func, id) {
                editor.stand_at(id);
                latest = Some((id, call_one_of(&mut editor, id, &itabs)));
                editor.func.replace(id, editor.memory);
            } else if let Some((call, results)) = &latest
                && editor.func[id].op == Op::SelectN
                && editor.func[id].args[0] == *call
            {
                editor.func.replace(id, results[editor.func[id].index()]);
            }
            editor.keep(id);
        }
    }
    changed
}

fn call_one_of(editor: &mut Editor, call: ValueId, itabs: &[Itab]) -> Args {
    let Value { aux: Aux::Sig(sig), aux_int: method, args, .. } = editor.func[call].clone() else {
        unreachable!("a call through an interface has a signature")
    };
    if let [only] = itabs {
        let callee = Aux::Call(only.methods[method as usize], sig);
        let direct = editor.memory_op(Op::StaticCall, Ty::Mem, 0, callee, &args[1..args.len() - 1]);
        return sig.result_values().enumerate().map(|(index, (ty, _))| editor.result(direct, index, ty)).collect();
    }
    let first = editor.op_aux(Op::Itab, Ty::RawPtr, 0, Aux::Itab(itabs[0]), &[]);
    let is_first = editor.op(Op::EqPtr, Ty::Bool, &[args[0], first]);
    editor.choose(is_first, Likely::Unknown, |editor, is_first| {
        call_one_of(editor, call, if is_first { &itabs[..1] } else { &itabs[1..] })
    })
}

/// `index` is the call's place in its block.
fn fold_assertion(func: &mut Func, call: ValueId, index: usize, assertions: &Assertions) -> Option<()> {
    Runtime::assertion(func[call].aux)?;
    let (Aux::Sym(site), Aux::Sym(descriptor)) = (func[func.arg(call, 0)].aux, func[func.arg(call, 1)].aux) else {
        return None;
    };
    let Asserted { case, itab } = assertions(site, descriptor)?;
    for &id in &func.blocks[func.values[call].block].values[index + 1..] {
        let result = &mut func.values[id];
        if result.op != Op::SelectN || result.args[0] != call {
            break;
        }
        result.args.clear();
        (result.op, result.aux_int, result.aux) = match itab {
            _ if result.ty == Ty::word() => (Op::Const64.for_words(), case as i64, Aux::None),
            Some(itab) => (Op::Itab, 0, Aux::Itab(itab)),
            None => (Op::ConstNil, 0, Aux::None),
        };
    }
    func.replace(call, func[call].last_arg());
    Some(())
}

fn simplify(func: &mut Func, id: ValueId) -> Option<()> {
    match func[id].op {
        Op::InterCall => {
            let itab = itab_unless_nil(func, func.arg(id, 0))?;
            let call = &mut func[id];
            let (method, sig) = (*itab.methods.get(call.aux_int as usize)?, call.aux.sig()?);
            call.args.remove(0);
            (call.op, call.aux_int, call.aux) = (Op::StaticCall, 0, Aux::Call(method, sig));
        }
        Op::ItabType => {
            let itab = itab_unless_nil(func, func.arg(id, 0))?;
            func[id].reset(Op::Addr, &[]);
            func[id].aux = Aux::Sym(itab.concrete);
        }
        op @ (Op::EqPtr | Op::NeqPtr) => {
            let [first, second] = [0, 1].map(|index| &func[func.arg(id, index)]);
            let are_same = match (first.aux, second.aux) {
                (Aux::Itab(first), Aux::Itab(second)) => first.sym == second.sym,
                (first_code, second_code) if first.op == Op::FuncValue && second.op == Op::FuncValue => {
                    first_code == second_code
                }
                _ => return None,
            };
            func[id].reset(Op::ConstBool, &[]);
            func[id].aux_int = i64::from(are_same == (op == Op::EqPtr));
        }
        _ => return None,
    }
    Some(())
}

/// The only table that `table` can be, given that it has been checked not to be nil.
fn itab_unless_nil(func: &Func, table: ValueId) -> Option<Itab> {
    if let [only] = itabs_unless_nil(func, table)?[..] { Some(only) } else { None }
}

fn itabs_unless_nil(func: &Func, table: ValueId) -> Option<SmallVec<[Itab; FEW_ITABS]>> {
    let mut seen: SmallVec<[ValueId; BUDGET]> = smallvec![table];
    let (mut next, mut itabs) = (0, SmallVec::new());
    while let Some(&id) = seen.get(next) {
        next += 1;
        match (func[id].op, func[id].aux) {
            (Op::ConstNil, _) => {}
            (Op::Itab, Aux::Itab(itab)) if itabs.contains(&itab) => {}
            (Op::Itab, Aux::Itab(itab)) if itabs.len() < FEW_ITABS => itabs.push(itab),
            (Op::Phi, _) => {
                for input in func[id].args.iter().map(|&input| func.resolve(input)) {
                    if !seen.contains(&input) {
                        (seen.len() < BUDGET).then(|| seen.push(input))?;
                    }
                }
            }
            _ => return None,
        }
    }
    Some(itabs)
}

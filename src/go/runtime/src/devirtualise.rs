//! Uses the method tables that inlining and folding have uncovered.

use ingot_ssa::{Aux, Func, Itab, Op, Sym, Ty, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::Runtime;

/// How many phis and inputs are examined for one table.
const BUDGET: usize = 16;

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
    if changed {
        func.remove_copies();
    }
    changed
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
            _ if result.ty == Ty::I64 => (Op::Const64, case as i64, Aux::None),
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
            let (Aux::Itab(first), Aux::Itab(second)) = (func[func.arg(id, 0)].aux, func[func.arg(id, 1)].aux) else {
                return None;
            };
            func[id].reset(Op::ConstBool, &[]);
            func[id].aux_int = i64::from((first.sym == second.sym) == (op == Op::EqPtr));
        }
        _ => return None,
    }
    Some(())
}

/// The only table that `table` can be, given that it has been checked not to be nil.
fn itab_unless_nil(func: &Func, table: ValueId) -> Option<Itab> {
    let mut seen: SmallVec<[ValueId; BUDGET]> = smallvec![table];
    let (mut next, mut sole) = (0, None);
    while let Some(&id) = seen.get(next) {
        next += 1;
        match (func[id].op, func[id].aux) {
            (Op::ConstNil, _) => {}
            (Op::Itab, Aux::Itab(itab)) if *sole.get_or_insert(itab) == itab => {}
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
    sole
}

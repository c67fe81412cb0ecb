//! Uses the method tables that inlining and folding have uncovered.

use ingot_ssa::{Aux, Func, Itab, Op, ValueId};
use smallvec::{SmallVec, smallvec};

/// How many phis and inputs are examined for one table.
const BUDGET: usize = 16;

/// Makes each call through a known itab direct, folds the questions asked of one, and says whether anything changed.
pub fn devirtualise(func: &mut Func) -> bool {
    let mut changed = false;
    for position in 0..func.order.len() {
        let block = func.order[position];
        for index in 0..func[block].values.len() {
            changed |= simplify(func, func[block].values[index]).is_some();
        }
    }
    changed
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

//! Makes a failing function smaller, one edit at a time, for as long as it still fails.

use ingot_ssa::{Builder, Func, Op, Ty, ValueId, verify};

use crate::{Case, Failure};

/// An edit that fails to keep the failure costs one of these.
const MAX_ATTEMPTS: usize = 3000;

pub fn shrink(mut failure: Failure) -> Failure {
    let (mut attempts, mut progressed) = (0, true);
    while std::mem::take(&mut progressed) {
        let mut index = 0;
        while let Some(mut func) = edited(&failure.case.func, index).filter(|_| attempts < MAX_ATTEMPTS) {
            func.remove_unreachable();
            func.remove_copies();
            ingot_opt::remove_dead_code(&mut func);
            let is_smaller = size(&func) < size(&failure.case.func) && verify(&func).is_ok();
            let case = is_smaller.then(|| Case { func, ..failure.case.clone() });
            match case.and_then(|case| case.check(&[failure.step], &mut |_| {}).err()) {
                Some(smaller) => (failure, progressed) = (*smaller, true),
                None => (index, attempts) = (index + 1, attempts + 1),
            }
        }
    }
    let func = &failure.case.func;
    failure.case.callees.retain(|callee| func.live_values().any(|value| func[value].aux.sym() == Some(callee.sym)));
    failure
}

fn size(func: &Func) -> usize {
    func.order.len() + func.live_values().map(|value| 1 + func[value].args.len()).sum::<usize>()
}

/// The function after the edit of this number, which may leave it malformed. `None` past the last.
fn edited(func: &Func, index: usize) -> Option<Func> {
    let mut copy = func.clone();
    let branches = func.order.iter().filter(|&&block| func[block].succs.len() > 1);
    let edges: Vec<_> =
        branches.flat_map(|&block| (0..func[block].succs.len()).map(move |succ| (block, succ))).collect();
    if let Some(&(block, succ)) = edges.get(index) {
        copy.keep_only_succ(block, succ);
        return Some(copy);
    }
    let mut edits = func.live_values().flat_map(|value| replacements(func, value).map(move |by| (value, by)));
    match edits.nth(index - edges.len())? {
        (value, Some(by)) => copy.replace(value, by),
        (value, None) if func[value].ty == Ty::Void => copy[func[value].block].values.retain(|&other| other != value),
        (value, None) => copy[value].reset(Builder::constant_op(func[value].ty), &[]),
    }
    Some(copy)
}

/// The arguments that might stand for a value, and `None` for a zero or for nothing.
fn replacements(func: &Func, id: ValueId) -> impl Iterator<Item = Option<ValueId>> {
    let value = &func[id];
    let has_results = value.op.info().is_call || matches!(value.op, Op::Alloc | Op::MakeResult);
    let args = value.args.iter().filter(move |&&arg| func[arg].ty == value.ty && value.op != Op::Phi && !has_results);
    let may_vanish = !value.args.is_empty() && value.op != Op::Phi && (value.ty.size() > 0 || value.ty == Ty::Void);
    may_vanish.then_some(None).into_iter().chain(args.map(|&arg| Some(arg)))
}

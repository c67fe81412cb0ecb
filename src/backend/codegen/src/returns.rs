//! Gives the paths that meet only to return their own returns.
//!
//! Each then puts its results straight in their registers, and saves a jump.

use ingot_ssa::{Args, BlockId, BlockKind, Func, Op, Ty, ValueId};
use smallvec::SmallVec;

pub(crate) fn separate_returns(func: &mut Func) {
    let mut changed = false;
    for position in 1..func.order.len() {
        let block = func.order[position];
        if !only_returns(func, block) {
            continue;
        }
        let has_choice = func[block].values.iter().any(|&id| func[id].op == Op::Phi && func[id].ty != Ty::Mem);
        for index in (0..func[block].preds.len()).rev() {
            let edge = func[block].preds[index];
            // With nothing to choose, a branch may as well go to the shared code.
            if func[block].preds.len() > 1 && (has_choice || func[edge.block].kind == BlockKind::Plain) {
                let own = func.split_edge(edge.block, edge.index as usize);
                copy_return(func, block, index, own);
                changed = true;
            }
        }
        if func[block].preds.len() == 1 {
            for index in 0..func[block].values.len() {
                let id = func[block].values[index];
                if func[id].op == Op::Phi {
                    func.replace(id, func[id].args[0]);
                }
            }
        }
    }
    if changed {
        func.remove_copies();
    }
}

fn only_returns(func: &Func, block: BlockId) -> bool {
    let is_free = |&id: &ValueId| match func[id].op {
        Op::Phi | Op::MakeResult => true,
        op => op.info().rematerialisable,
    };
    func[block].kind == BlockKind::Ret && func[block].preds.len() > 1 && func[block].values.iter().all(is_free)
}

/// Makes `own`, which is the predecessor `index` of `shared`, do what that would.
fn copy_return(func: &mut Func, shared: BlockId, index: usize, own: BlockId) {
    let mut copies: SmallVec<[(ValueId, ValueId); 8]> = SmallVec::new();
    let copy_of = |copies: &[(ValueId, ValueId)], id| copies.iter().find(|copy| copy.0 == id).map_or(id, |copy| copy.1);
    for position in 0..func[shared].values.len() {
        let id = func[shared].values[position];
        if func[id].op == Op::Phi {
            copies.push((id, func[id].args[index]));
            continue;
        }
        let mut value = func[id].clone();
        (value.block, value.args) = (own, value.args.iter().map(|&arg| copy_of(&copies, arg)).collect::<Args>());
        let copy = func.values.push(value);
        func[own].values.push(copy);
        copies.push((id, copy));
    }
    let result = copy_of(&copies, func[shared].controls[0]);
    func.remove_edge(own, 0);
    func[own].set_exit(BlockKind::Ret, &[result]);
    func[own].loc = func[shared].loc;
}

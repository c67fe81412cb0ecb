//! Removes the checks and branches that ranges and orderings decide.
//!
//! One walk down the dominator tree gathers facts and notes what they allow. At a loop it assumes some guesses about
//! the loop's variables, and checks them on the back edges. If one fails, the notes are worthless, and the walk is made
//! again without it.

mod facts;
mod induction;
mod masks;
mod prove;
mod range;
mod walk;

use ingot_ssa::{BlockId, DomTree, Func, Op, ValueId};
use rustc_hash::FxHashSet;

use crate::edit::{drop_check, make_constant, remove_all};
use crate::{Pass, Step};
use walk::Walk;

pub(crate) const PASS: Pass = Pass {
    step: Step::Bounds,
    summary: "removes bounds checks and branches whose outcome is known",
    description: "Derives ranges of integers, and orderings between them, from their definitions, from dominating \
        branches and checks, and from how loops step their variables. Checks that must pass go, and values with one \
        possible result become constants. Shifts and divisions lose the cases that cannot arise.",
    run,
};

/// After this many walks with a wrong guess, the last one guesses nothing.
const MAX_RETRIES: usize = 3;

enum Edit {
    DropCheck,
    Constant(i64),
    /// The value is known where this block branches on it.
    Branch {
        block: BlockId,
        taken: usize,
    },
    /// Sets the flag of a shift whose count is small, of a division that cannot overflow, or of a search for a bit
    /// that is there.
    Flag,
    /// A cheaper op that does the same to these operands.
    Become(Op),
    Unmask(masks::Masked),
}

fn run(func: &mut Func) -> bool {
    if func.order.len() == 1 && !func.live_values().any(|value| walk::may_improve(func, &func[value])) {
        return false;
    }
    let edits = find_edits(func);
    let folded = edits.iter().any(|(_, edit)| !matches!(edit, Edit::DropCheck | Edit::Flag));
    let mut accesses = Vec::new();
    for (value, edit) in edits {
        match edit {
            Edit::DropCheck => drop_check(func, value),
            Edit::Constant(number) => make_constant(&mut func[value], number),
            Edit::Branch { block, taken } => func.keep_only_succ(block, taken),
            Edit::Flag => func[value].aux_int = 1,
            Edit::Become(op) => (func[value].op, func[value].aux_int) = (op, 0),
            Edit::Unmask(masked) => accesses.push((value, masked)),
        }
    }
    masks::bypass(func, &accesses);
    remove_all(func, Op::Invalid);
    if folded {
        func.remove_unreachable();
    }
    folded
}

fn find_edits(func: &Func) -> Vec<(ValueId, Edit)> {
    let dom = DomTree::new(func);
    let mut wrong = FxHashSet::default();
    for _ in 0..MAX_RETRIES {
        match Walk::new(func, &dom, Some(&wrong)).run() {
            Ok(edits) => return edits,
            Err(failed) => wrong.extend(failed),
        }
    }
    Walk::new(func, &dom, None).run().unwrap_or_default()
}

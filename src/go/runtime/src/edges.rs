//! Counts how often each arm of a branch is taken, in one byte, for the fuzzer.

use ingot_ssa::{Editor, Func, Op, Sym, Ty};

use crate::instrument::{Point, instrument};

/// Uses the bytes of `counters` from `first` on, and says how many.
pub fn count_edges(func: &mut Func, counters: Sym, first: u64) -> u64 {
    let mut used = 0;
    instrument(func, |editor, point| {
        let func = &*editor.func;
        let follows_branch = func[editor.block].preds.iter().any(|edge| func[edge.block].succs.len() > 1);
        if matches!(point, Point::Entry) || matches!(point, Point::Block) && follows_branch {
            increment(editor, counters, first + used);
            used += 1;
        }
    });
    used
}

/// It goes from 255 to 1, since 0 would say that the arm was never taken.
fn increment(editor: &mut Editor, counters: Sym, offset: u64) {
    let base = editor.address(Ty::RawPtr, counters);
    let (old, one) = (editor.load(Ty::I8, base, offset), editor.constant(Ty::I8, 1));
    let wide = editor.op(Op::ZeroExt8to64, Ty::I64, &[old]);
    let [wide_one, eight] = [1, 8].map(|number| editor.constant(Ty::I64, number));
    let sum = editor.op(Op::Add64, Ty::I64, &[wide, wide_one]);
    let carry = editor.op(Op::Rsh64Ux64, Ty::I64, &[sum, eight]);
    let carry = editor.op(Op::Trunc64to8, Ty::I8, &[carry]);
    let next = editor.op(Op::Add8, Ty::I8, &[old, one]);
    let next = editor.op(Op::Add8, Ty::I8, &[next, carry]);
    editor.store(base, offset, next);
}

//! Adds effects to a finished function.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, Editor, Func, Op, Ty, ValueId};

/// A place where code may be added.
pub(crate) enum Point {
    /// Before the function's first effect.
    Entry,
    /// Before the first effect of any other block.
    Block,
    /// Before this value, which takes memory.
    Access(ValueId),
}

pub(crate) fn instrument(func: &mut Func, mut add: impl FnMut(&mut Editor, Point)) {
    func.remove_copies();
    let order = func.reverse_postorder();
    // Any block may now make a new memory, so every join needs a phi and every user a new argument.
    let mut at_exit = SecondaryMap::<BlockId, Option<ValueId>>::new();
    let mut phis = Vec::new();
    for &block in &order {
        let at_entry = match func[block].preds[..] {
            [] => None,
            [only] => at_exit[only.block],
            _ => Some(memory_phi(func, block)).inspect(|&phi| phis.push(phi)),
        };
        at_exit[block] = Some(instrument_block(func, block, at_entry, &mut add));
    }
    for phi in phis {
        func[phi].args = func[func[phi].block].preds.iter().map(|edge| at_exit[edge.block].unwrap_or(phi)).collect();
    }
    func.remove_trivial_phis();
    func.remove_copies();
}

fn memory_phi(func: &mut Func, block: BlockId) -> ValueId {
    let known = func[block].values.iter().find(|&&value| func[value].op == Op::Phi && func[value].ty == Ty::Mem);
    known.copied().unwrap_or_else(|| {
        let phi = func.new_value(block, func[block].loc, Op::Phi, Ty::Mem, &[]);
        func[block].values.insert(0, phi);
        phi
    })
}

/// Returns the memory at the block's end. Only the entry block has none at its start.
fn instrument_block(
    func: &mut Func,
    block: BlockId,
    at_entry: Option<ValueId>,
    add: &mut impl FnMut(&mut Editor, Point),
) -> ValueId {
    let mut values = std::mem::take(&mut func[block].values);
    // What a call leaves in registers is read before any new call: its results, or the function's own parameters.
    for run in values.chunk_by_mut(|_, &next| func[next].ty != Ty::Mem || func[next].op == Op::InitMem) {
        run.sort_by_key(|&value| match func[value].op {
            _ if func[value].ty == Ty::Mem => 0,
            Op::Phi | Op::SelectN | Op::Arg | Op::Capture | Op::GetClosurePtr => 1,
            _ => 2,
        });
    }
    let memory = at_entry.unwrap_or_else(|| values[0]);
    let mut editor = Editor { block, loc: func.loc, memory, func };
    let mut start = Some(if at_entry.is_some() { Point::Block } else { Point::Entry });
    for value in values {
        let data = &editor.func[value];
        let takes_memory = !matches!(data.op, Op::Phi | Op::SelectN)
            && data.args.last().is_some_and(|&last| editor.func[last].ty == Ty::Mem);
        if takes_memory {
            if let Some(start) = start.take() {
                add(&mut editor, start);
            }
            editor.loc = editor.func[value].loc;
            add(&mut editor, Point::Access(value));
            *editor.func[value].args.last_mut().expect("it takes memory") = editor.memory;
        }
        editor.keep(value);
        if editor.func[value].ty == Ty::Mem {
            editor.memory = value;
        }
    }
    if let Some(start) = start {
        add(&mut editor, start);
    }
    let memory = editor.memory;
    if func[block].controls.first().is_some_and(|&control| func[control].ty == Ty::Mem) {
        func[block].controls[0] = memory;
    }
    memory
}

//! Replaces calls that copy, compare or clear a few bytes, once their number is known, by loads and stores.

use ingot_ssa::{
    Attrs, Aux, BlockId, BlockKind, Editor, Func, Layout, LayoutData, Op, Ty, ValueId, is_fast_access, word_size,
};
use smallvec::SmallVec;

use crate::Runtime;

/// A copy holds all its bytes in registers, since the two places may overlap.
const MAX_COPIED_WORDS: u64 = 6;
/// Longer memory is compared by a call. A shorter call is replaced by loads of integers, so it must not be made for
/// memory that holds pointers.
pub const MAX_INLINE_COMPARED_WORDS: u64 = 4;
const MAX_CLEARED_WORDS: u64 = 32;

/// What the limits above count as a word, in memory of this alignment.
pub fn widest_access(align: u64) -> u64 {
    if is_fast_access(word_size(), align) { word_size() } else { align.max(1) }
}

/// The offsets and types of accesses that cover `size` bytes of this alignment. The last may overlap the one before it.
pub fn covering_accesses(size: u64, align: u64) -> impl Iterator<Item = (u64, Ty)> {
    let width = if size == 0 { 1 } else { widest_access(align).min(1 << size.ilog2()) };
    let ty = Ty::int(width).expect("the width is a power of two");
    (0..size.div_ceil(width)).map(move |index| ((index * width).min(size - width), ty))
}

/// As [`covering_accesses`], for an object. Its pointers are read as pointers, which follow a move of the stack.
pub fn comparing_accesses(layout: Layout) -> impl Iterator<Item = (u64, Ty)> {
    covering_accesses(layout.size, layout.align)
        .map(move |(offset, ty)| (offset, if layout.has_pointer_at(offset) { Ty::Ptr } else { ty }))
}

/// Says whether it replaced any call.
pub fn open_short_calls(func: &mut Func) -> bool {
    let mut changed = false;
    for position in 0..func.order.len() {
        let block = func.order[position];
        if !func[block].values.iter().any(|&id| short_call(func, block, id).is_some()) {
            continue;
        }
        changed = true;
        let (mut editor, values) = Editor::open(func, block);
        let mut answered: Option<(ValueId, ValueId)> = None;
        for id in values {
            if let Some((function, size)) = short_call(editor.func, block, id) {
                answered = replace_call(&mut editor, id, function, size).map(|answer| (id, answer));
            } else if let Some((call, answer)) = answered
                && editor.func[id].op == Op::SelectN
                && editor.func[id].args[0] == call
            {
                editor.func.replace(id, answer);
            }
            editor.keep(id);
        }
    }
    if changed {
        func.remove_copies();
    }
    changed
}

fn short_call(func: &Func, block: BlockId, id: ValueId) -> Option<(Runtime, u64)> {
    // The runtime's own calls to clear an object need only whole words to be written at once.
    let is_own_clearing =
        || func.attrs.contains(Attrs::RUNTIME) && func[id].aux.sym() == Some(Runtime::ClearNoPointers.sym());
    let is_known = func[id].op == Op::RuntimeCall || func[id].op == Op::StaticCall && is_own_clearing();
    let callee = func[id].aux.sym().filter(|_| is_known)?;
    let limits = [
        (Runtime::MemMove, MAX_COPIED_WORDS * widest_access(1)),
        (Runtime::MemEqual, MAX_INLINE_COMPARED_WORDS * widest_access(1)),
        (Runtime::ClearNoPointers, MAX_CLEARED_WORDS * word_size()),
    ];
    let (function, limit) = limits.into_iter().find(|(function, _)| function.sym() == callee)?;
    let size = known_size(func, block, func.arg(id, func[id].args.len() - 2))? as u64;
    (size <= limit).then_some((function, size))
}

/// A constant, or what the branch into the block has found equal to one, as a comparison of strings does.
fn known_size(func: &Func, block: BlockId, size: ValueId) -> Option<i64> {
    func[size].as_const().or_else(|| {
        let [edge] = func[block].preds[..] else { return None };
        let test = func.resolve(*func[edge.block].controls.first().filter(|_| func[edge.block].kind == BlockKind::If)?);
        if !matches!((func[test].op, edge.index), (Op::Eq32 | Op::Eq64, 0) | (Op::Neq32 | Op::Neq64, 1)) {
            return None;
        }
        let (x, y) = (func.arg(test, 0), func.arg(test, 1));
        [(x, y), (y, x)].into_iter().find(|&(one, _)| one == size).and_then(|(_, other)| func[other].as_const())
    })
}

/// Gives what takes the place of the call's result, if it has one.
fn replace_call(editor: &mut Editor, id: ValueId, function: Runtime, size: u64) -> Option<ValueId> {
    editor.stand_at(id);
    let (first, second) = (editor.func.arg(id, 0), editor.func.arg(id, 1));
    let mut answer = None;
    match function {
        Runtime::MemMove => {
            let loads = covering_accesses(size, 1).map(|(offset, ty)| (offset, editor.load(ty, second, offset)));
            loads
                .collect::<SmallVec<[_; 6]>>()
                .into_iter()
                .for_each(|(offset, chunk)| editor.store(first, offset, chunk));
        }
        Runtime::MemEqual => {
            for (offset, ty) in covering_accesses(size, 1) {
                let chunks = [first, second].map(|address| editor.load(ty, address, offset));
                let op = [Op::Eq8, Op::Eq16, Op::Eq32, Op::Eq64][ty.size().ilog2() as usize];
                let same = editor.op(op, Ty::Bool, &chunks);
                answer = Some(answer.map_or(same, |so_far| editor.op(Op::AndB, Ty::Bool, &[so_far, same])));
            }
            answer = answer.or_else(|| Some(editor.constant(Ty::Bool, 1)));
        }
        _ if size == 0 => {}
        _ => _ = editor.memory_op(Op::Zero, Ty::Mem, size as i64, Aux::Layout(LayoutData::plain(size, 1)), &[first]),
    }
    editor.func.replace(id, editor.memory);
    answer
}

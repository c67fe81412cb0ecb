//! The caches that make assertions to interfaces cheap.

use ingot_release::runtime::TYPE_HASH_WORD;
use ingot_ssa::{
    Args, Aux, DomTree, Editor, Func, LayoutData, Likely, LoopNest, Op, Ty, ValueId, word_align, word_size,
};
use rustc_hash::FxHashMap;

use crate::Runtime;
use crate::calls::RuntimeCalls;

/// A descriptor, and the results for it.
const MEMO_WORDS: u64 = 3;

/// For each assertion that a loop makes of one type again and again, the address of a memo of its last answer.
pub(super) fn declare_memos(func: &mut Func) -> FxHashMap<ValueId, ValueId> {
    let is_assertion = |&id: &ValueId| func[id].op == Op::RuntimeCall && Runtime::assertion(func[id].aux).is_some();
    let mut repeated = Vec::from_iter(func.live_values().filter(is_assertion));
    if repeated.is_empty() {
        return FxHashMap::default();
    }
    let nest = LoopNest::new(func, &DomTree::new(func));
    repeated.retain(|&call| {
        let descriptor = func.arg(call, 1);
        let word = if func[descriptor].op == Op::ItabType { func.arg(descriptor, 0) } else { descriptor };
        nest.of(func[call].block).is_some_and(|inside| !nest.contains(inside, func[word].block))
    });
    if repeated.is_empty() {
        return FxHashMap::default();
    }
    let memo =
        |editor: &mut Editor| editor.zeroed_slot(Ty::Ptr, LayoutData::plain(MEMO_WORDS * word_size(), word_align()));
    Editor::after_inputs(func, |editor| repeated.into_iter().map(|call| (call, memo(editor))).collect())
}

/// An empty memo matches nothing, since a descriptor is never nil.
pub(super) fn answer(
    editor: &mut Editor,
    fill: Runtime,
    site: ValueId,
    descriptor: ValueId,
    memo: Option<ValueId>,
) -> Args {
    let Some(memo) = memo else { return cached(editor, fill, site, descriptor) };
    let last = editor.load(Ty::RawPtr, memo, 0);
    let is_new = editor.op(Op::NeqPtr, Ty::Bool, &[last, descriptor]);
    editor.when(is_new, Likely::Second, |editor| {
        let results = cached(editor, fill, site, descriptor);
        [descriptor].iter().chain(&results).zip(0..).for_each(|(&it, word)| editor.store(memo, word * word_size(), it));
    });
    let types = fill.sig().get().result_values().zip(1..);
    types.map(|((ty, _), word)| editor.load(ty, memo, word * word_size())).collect()
}

/// The results of `fill(site, descriptor)`, which the runtime now and then adds to a hash table that `site` points to.
/// The table is a mask, then entries that each hold a descriptor and the results. It is probed linearly.
fn cached(editor: &mut Editor, fill: Runtime, site: ValueId, descriptor: ValueId) -> Args {
    // The runtime keeps no such table on the 32-bit processors.
    if Ty::word() == Ty::I32 {
        return editor.call(fill, &[site, descriptor]);
    }
    let types: Vec<Ty> = fill.sig().result_values().map(|(ty, _)| ty).collect();
    let done = editor.split();
    let [probe, hit, collision, miss] = [(); 4].map(|()| editor.new_block());
    let load = editor.memory_op(Op::AtomicLoadPtr, Ty::Mem, 0, Aux::None, &[site]);
    let table = editor.result(load, 0, Ty::Ptr);
    let (mask, hash) = (editor.load(Ty::I64, table, 0), editor.load(Ty::I32, descriptor, TYPE_HASH_WORD * word_size()));
    let start = editor.op(Op::ZeroExt32to64, Ty::I64, &[hash]);
    editor.jump(probe);

    editor.enter(probe);
    let position = editor.op(Op::Phi, Ty::I64, &[start]);
    let index = editor.op(Op::And64, Ty::I64, &[position, mask]);
    let entry_bytes = editor.constant(Ty::I64, word_size() as i64 * (1 + types.len() as i64));
    let offset = editor.op(Op::Mul64, Ty::I64, &[index, entry_bytes]);
    let entry = editor.op(Op::AddPtr, Ty::Ptr, &[table, offset]);
    let key = editor.load(Ty::RawPtr, entry, word_size());
    let is_found = editor.op(Op::EqPtr, Ty::Bool, &[key, descriptor]);
    editor.branch(is_found, Likely::First, [hit, collision]);

    editor.enter(collision);
    let one = editor.constant(Ty::I64, 1);
    let next = editor.op(Op::Add64, Ty::I64, &[position, one]);
    editor.func[position].args.push(next);
    let is_taken = editor.op(Op::IsNonNil, Ty::Bool, &[key]);
    editor.branch(is_taken, Likely::Unknown, [probe, miss]);

    editor.merge([hit, miss], done, |editor, is_hit| match is_hit {
        true => types.iter().zip(2..).map(|(&ty, word)| editor.load(ty, entry, word * word_size())).collect(),
        false => editor.call(fill, &[site, descriptor]),
    })
}

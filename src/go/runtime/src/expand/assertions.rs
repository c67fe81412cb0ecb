//! The caches that make assertions to interfaces cheap.

use ingot_release::runtime::TYPE_HASH_WORD;
use ingot_ssa::{Args, Aux, Editor, Likely, Op, Ty, ValueId, word_size};

use crate::Runtime;
use crate::calls::RuntimeCalls;

/// The results of `fill(site, descriptor)`, which the runtime now and then adds to a hash table that `site` points to.
/// The table is a mask, then entries that each hold a descriptor and the results. It is probed linearly.
pub(super) fn cached(editor: &mut Editor, fill: Runtime, site: ValueId, descriptor: ValueId) -> Args {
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

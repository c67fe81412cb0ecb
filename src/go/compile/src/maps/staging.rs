//! Spares the hash of a short key a stall.
//!
//! The runtime's assembly reads 16 bytes at once. The key has just been written in smaller pieces, which a processor
//! cannot forward to one load, so it would wait for them to reach the cache. Here the pieces are put together in a
//! register, and the hash is of a copy that one store has written.

use ingot_processor::Processor;
use ingot_runtime::Runtime;
use ingot_ssa::{Aux, Editor, Func, LayoutData, Op, Ty, ValueId, word_align, word_size};

use crate::Options;

const VECTOR_BYTES: u64 = 16;
const MAX_PIECES: u64 = 4;

/// Runs after escape analysis, since the hash hides what it does with its pointer.
pub(crate) fn stage_short_keys(func: &mut Func, options: &Options) {
    let unit = Processor::named(&options.goarch).map(|processor| (processor.vectors)(options.level));
    if unit.and_then(|unit| (unit.narrow)(Op::VZipLow64)).is_none() {
        return;
    }
    Editor::visit(func, |editor, id| {
        if let Some((size, piece)) = short_key(editor.func, id) {
            let copy = stage(editor, editor.func[id].args[0], size, piece);
            let call = &mut editor.func[id];
            let memory = call.args.len() - 1;
            (call.args[0], call.args[memory]) = (copy, editor.memory);
        }
        editor.keep(id);
    });
}

/// The size of what a call hashes, and the type of the pieces that it is read in.
fn short_key(func: &Func, call: ValueId) -> Option<(u64, Ty)> {
    let callee = func[call].aux.sym().filter(|_| func[call].op == Op::StaticCall)?;
    // The processors with narrower words have no vectors here.
    if callee != Runtime::MemHash.sym() && callee != Runtime::MemHashByAes.sym() || Ty::word() != Ty::I64 {
        return None;
    }
    let size = Some(func[func.arg(call, 2)].as_const()? as u64).filter(|size| (1..=VECTOR_BYTES).contains(size))?;
    let width = word_size().min(1 << size.trailing_zeros());
    Some((size, Ty::int(width)?)).filter(|_| size / width <= MAX_PIECES)
}

/// Every target keeps a word's low byte first.
fn stage(editor: &mut Editor, key: ValueId, size: u64, piece: Ty) -> ValueId {
    let mut halves = [editor.constant(Ty::I64, 0); 2];
    for offset in (0..size).step_by(piece.size() as usize) {
        let loaded = editor.load(piece, key, offset);
        let bits = match piece {
            Ty::I8 => editor.op(Op::ZeroExt8to64, Ty::I64, &[loaded]),
            Ty::I16 => editor.op(Op::ZeroExt16to64, Ty::I64, &[loaded]),
            Ty::I32 => editor.op(Op::ZeroExt32to64, Ty::I64, &[loaded]),
            _ => loaded,
        };
        let shift = editor.constant(Ty::I64, (8 * (offset % 8)) as i64);
        let (shifted, half) = (editor.op(Op::Lsh64x64, Ty::I64, &[bits, shift]), &mut halves[offset as usize / 8]);
        *half = editor.op(Op::Or64, Ty::I64, &[*half, shifted]);
    }
    let [low, high] = halves.map(|half| editor.op(Op::VSplat64, Ty::V128, &[half]));
    let bytes = if size <= 8 { low } else { editor.op(Op::VZipLow64, Ty::V128, &[low, high]) };
    let copy = editor.undefined_slot(Ty::Ptr, LayoutData::plain(VECTOR_BYTES, word_align()));
    editor.memory_op(Op::VStore, Ty::Mem, 0, Aux::None, &[copy, bytes]);
    copy
}

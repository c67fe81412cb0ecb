//! Variables, closures and the values in interfaces.

use ingot_ssa::{Args, Aux, Editor, Func, Item, Layout, Op, Sym, Symbol, Ty, ValueId, word_size};
use smallvec::SmallVec;

use super::{Home, Statics, Word};
use crate::Runtime;
use crate::calls::RuntimeCalls;

/// The address that all objects without a size share.
pub(super) fn zero_base(editor: &mut Editor) -> ValueId {
    editor.address(Ty::Ptr, Symbol::read_data("runtime.zerobase"))
}

pub(super) fn alloc(editor: &mut Editor, layout: Layout, home: Home) -> ValueId {
    match home.in_frame {
        _ if layout.size == 0 => zero_base(editor),
        true => editor.zeroed_slot(Ty::Ptr, layout),
        false => home.heap.new_object(editor, layout),
    }
}

pub(super) fn scratch(editor: &mut Editor, layout: Layout, in_frame: bool) -> ValueId {
    match in_frame {
        true if layout.has_pointers() => editor.zeroed_slot(Ty::Ptr, layout),
        true => editor.undefined_slot(Ty::Ptr, layout),
        false => editor.constant(Ty::Ptr, 0),
    }
}

/// A string's bytes as a slice, which unlike an empty string is never nil.
pub(super) fn borrowed_bytes(editor: &mut Editor, bytes: ValueId, len: ValueId) -> Args {
    let choices = [bytes, zero_base(editor), editor.op(Op::IsNonNil, Ty::Bool, &[bytes])];
    Args::from_slice(&[editor.op(Op::CondSelect, Ty::Ptr, &choices), len, len])
}

pub(super) fn closure(
    editor: &mut Editor,
    code: Sym,
    layout: Layout,
    captures: &[ValueId],
    home: Home,
    statics: &dyn Statics,
) -> ValueId {
    if captures.is_empty() {
        return editor.address(Ty::Ptr, statics.func_value(code));
    }
    let record =
        if home.in_frame { editor.undefined_slot(Ty::Ptr, layout) } else { home.heap.new_object(editor, layout) };
    fill_closure(editor, record, code, captures);
    record
}

pub(crate) fn fill_closure(editor: &mut Editor, record: ValueId, code: Sym, captures: &[ValueId]) {
    let code = editor.address(Ty::RawPtr, code);
    editor.store(record, 0, code);
    store_fields(editor, record, word_size(), captures);
}

/// Stores `fields` from `offset` on, naturally aligned.
fn store_fields(editor: &mut Editor, record: ValueId, mut offset: u64, fields: &[ValueId]) {
    for &field in fields {
        let ty = editor.ty(field);
        offset = offset.next_multiple_of(ty.align());
        editor.store(record, offset, field);
        offset += ty.size();
    }
}

/// `parts` are one scalar, or those of a string or a slice.
pub(super) fn boxed(
    editor: &mut Editor,
    layout: Layout,
    parts: &[ValueId],
    in_frame: bool,
    statics: &dyn Statics,
) -> ValueId {
    if parts.is_empty() {
        return zero_base(editor);
    }
    if let Some(words) = as_words(editor.func, parts) {
        let constant = statics.words(&words);
        let item = |&word: &Word| match word {
            Word::Bits(bits) => Item::Number(Ty::word(), bits as i64),
            Word::Address(target) => Item::Address(target, 0),
        };
        ingot_opt::note_evidence(|evidence| evidence.constants.push((constant, words.iter().map(item).collect())));
        return editor.address(Ty::Ptr, constant);
    }
    if in_frame {
        let copy = editor.undefined_slot(Ty::Ptr, layout);
        store_fields(editor, copy, 0, parts);
        return copy;
    }
    let (callee, bits) = match *parts {
        [_, _] => return editor.call(Runtime::ConvString, parts)[0],
        [_, _, _] => return editor.call(Runtime::ConvSlice, parts)[0],
        [part] => match editor.func[part].ty {
            Ty::Bool | Ty::I8 => return boxed_byte(editor, part),
            Ty::I16 => (Runtime::Conv16, part),
            Ty::I32 => (Runtime::Conv32, part),
            Ty::I64 => (Runtime::Conv64, part),
            Ty::F32 => (Runtime::Conv32, editor.op(Op::F32AsI32, Ty::I32, &[part])),
            Ty::F64 => (Runtime::Conv64, editor.op(Op::F64AsI64, Ty::I64, &[part])),
            Ty::RawPtr => {
                let callee = if Ty::word() == Ty::I64 { Runtime::Conv64 } else { Runtime::Conv32 };
                (callee, editor.memory_op(Op::Convert, Ty::word(), 0, Aux::None, &[part]))
            }
            ty => unreachable!("an interface holds a {ty:?} in its data word"),
        },
        _ => unreachable!("a box holds at most a slice"),
    };
    editor.call(callee, &[bits])[0]
}

/// The runtime has a table of the `uint64`s from 0 to 255, and every target keeps a number's low byte first.
fn boxed_byte(editor: &mut Editor, mut byte: ValueId) -> ValueId {
    if editor.func[byte].ty == Ty::Bool {
        byte = editor.op(Op::CvtBoolToUint8, Ty::I8, &[byte]);
    }
    let index = editor.op(Op::ZeroExt8to64.for_words(), Ty::word(), &[byte]);
    let stride = editor.constant(Ty::word(), Ty::I64.size() as i64);
    let offset = editor.op(Op::Mul64.for_words(), Ty::word(), &[index, stride]);
    let table = editor.address(Ty::Ptr, Symbol::read_data("runtime.staticuint64s"));
    editor.op(Op::AddPtr, Ty::Ptr, &[table, offset])
}

fn as_words(func: &Func, parts: &[ValueId]) -> Option<SmallVec<[Word; 3]>> {
    let mut words = SmallVec::new();
    for &part in parts {
        let word = as_word(func, part)?;
        words.push(word);
        if let (Word::Bits(bits), true) = (word, func[part].ty.size() > word_size()) {
            words.push(Word::Bits(bits >> 32));
        }
    }
    Some(words)
}

/// A word whose low bytes are the constant `value`.
fn as_word(func: &Func, value: ValueId) -> Option<Word> {
    let value = &func[value];
    let bits = value.aux_int as u64;
    match (value.op, value.aux) {
        (Op::Addr, Aux::Sym(sym)) => Some(Word::Address(sym)),
        (Op::Const32F, _) => Some(Word::Bits((f64::from_bits(bits) as f32).to_bits().into())),
        (Op::Const64F | Op::ConstNil, _) => Some(Word::Bits(bits)),
        _ => value.as_const().map(|_| Word::Bits(bits)),
    }
}

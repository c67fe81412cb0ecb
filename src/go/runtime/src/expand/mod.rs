//! Replaces each Go-level op by slots, loads, stores and calls of the runtime.

mod assertions;
mod containers;
mod heap;
mod objects;

use ingot_release::runtime::{ITAB_METHODS_WORD, ITAB_TYPE_WORD};
use ingot_ssa::{Args, Aux, Editor, Func, Layout, Op, Sym, Ty, ValueId, word_size};

pub(crate) use self::containers::{BUFFER_BYTES, array};
pub use self::heap::Allocators;
pub(crate) use self::heap::is_allocator;
pub(crate) use self::objects::fill_closure;
use crate::Runtime;
use crate::escape::Homes;

/// Names the read-only data that expanded code refers to, and sees that it is defined.
pub trait Statics {
    /// The closure record of a function that captures nothing.
    fn func_value(&self, code: Sym) -> Sym;
    fn words(&self, words: &[Word]) -> Sym;
    /// The layout of a record of these scalars, with its descriptor.
    fn record(&self, scalars: &[Ty]) -> Layout;
}

/// A word that is known at link time.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    Bits(u64),
    Address(Sym),
}

/// Where one object goes.
#[derive(Clone, Copy)]
struct Home {
    in_frame: bool,
    heap: Allocators,
}

pub fn expand(func: &mut Func, homes: &Homes, statics: &dyn Statics, heap: Allocators) {
    let unused_buffers = containers::declare_append_flags(func, homes);
    let memos = assertions::declare_memos(func);
    for position in 0..func.order.len() {
        let block = func.order[position];
        if !func[block].values.iter().any(|&value| func[value].op.info().go_level) {
            continue;
        }
        let (mut editor, values) = Editor::open(func, block);
        let mut latest: Option<(ValueId, Args)> = None;
        for id in values {
            let value = &editor.func[id];
            match (value.op, &latest) {
                (Op::SelectN, Some((source, results))) if value.args[0] == *source => {
                    editor.func.replace(id, results[value.index()]);
                }
                (Op::RuntimeCall, _) if let Some(fill) = Runtime::assertion(value.aux) => {
                    let (site, descriptor) = (value.args[0], value.args[1]);
                    editor.stand_at(id);
                    latest =
                        Some((id, assertions::answer(&mut editor, fill, site, descriptor, memos.get(&id).copied())));
                    editor.func.replace(id, editor.memory);
                }
                (Op::RuntimeCall, _) if homes.borrows(id) => {
                    let (bytes, len) = (value.args[1], value.args[2]);
                    editor.stand_at(id);
                    latest = Some((id, objects::borrowed_bytes(&mut editor, bytes, len)));
                    editor.func.replace(id, editor.memory);
                }
                (op, _) if op.info().go_level && !expand_in_place(&mut editor, id, statics) => {
                    editor.stand_at(id);
                    let (home, flag) = (Home { in_frame: homes.in_frame(id), heap }, unused_buffers.get(&id).copied());
                    latest = Some((id, make_object(&mut editor, id, home, flag, statics)));
                    editor.func.replace(id, editor.memory);
                }
                _ => {}
            }
            editor.keep(id);
        }
    }
    func.remove_copies();
}

/// Expands an op that stays one value, unless it makes an object.
fn expand_in_place(editor: &mut Editor, id: ValueId, statics: &dyn Statics) -> bool {
    let value = &mut editor.func[id];
    match (value.op, value.aux) {
        (Op::RuntimeCall, _) => value.op = Op::StaticCall,
        (Op::FuncValue, Aux::Sym(code)) => (value.op, value.aux) = (Op::Addr, Aux::Sym(statics.func_value(code))),
        (Op::Itab, Aux::Itab(itab)) => (value.op, value.aux) = (Op::Addr, Aux::Sym(itab.sym)),
        (Op::PtrFromInt, _) => value.reset(Op::Convert, &[value.args[0], value.last_arg()]),
        (Op::Escape, _) => value.reset(Op::Copy, &[value.last_arg()]),
        (Op::ItabType, _) => {
            let itab = value.args[0];
            editor.stand_at(id);
            let args = [editor.offset(itab, ITAB_TYPE_WORD * word_size()), editor.memory];
            editor.func[id].reset(Op::Load, &args);
        }
        (Op::InterCall, _) => {
            let (itab, offset) = (value.args[0], (ITAB_METHODS_WORD + value.aux_int as u64) * word_size());
            editor.stand_at(id);
            let code = editor.load(Ty::RawPtr, itab, offset);
            let call = &mut editor.func[id];
            (call.op, call.aux_int, call.args[0]) = (Op::IndirectCall, 0, code);
        }
        _ => return false,
    }
    true
}

/// Gives the op's results.
fn make_object(editor: &mut Editor, id: ValueId, home: Home, flag: Option<ValueId>, statics: &dyn Statics) -> Args {
    let (value, in_frame) = (&editor.func[id], home.in_frame);
    let is_overwritten = value.aux_int != 0;
    let (op, aux, layout) = (value.op, value.aux, value.aux.layout().expect("an object has a layout"));
    let args: Args = value.args[..value.args.len() - 1].iter().map(|&arg| editor.func.resolve(arg)).collect();
    let pointer = match (op, aux, &args[..]) {
        (Op::Alloc, ..) => objects::alloc(editor, layout, home),
        (Op::Scratch, ..) => objects::scratch(editor, layout, in_frame),
        (Op::Box, _, parts) => objects::boxed(editor, layout, parts, in_frame, statics),
        (Op::MakeClosure, Aux::Closure(code, _), captures) => {
            objects::closure(editor, code, layout, captures, home, statics)
        }
        (Op::MakeSlice, _, &[len, cap]) => containers::make_slice(editor, layout, [len, cap], is_overwritten, home),
        (Op::MakeMap, _, &[descriptor, hint]) => containers::make_map(editor, layout, descriptor, hint, in_frame),
        (Op::GrowSlice, _, &[old, new_len, old_cap, added]) => {
            return containers::grow_slice(editor, layout, [old, new_len, old_cap, added], flag, home.heap);
        }
        _ => unreachable!("{op} has no expansion"),
    };
    Args::from_slice(&[pointer])
}

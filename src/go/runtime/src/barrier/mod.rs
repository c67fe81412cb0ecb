//! Write barriers.
//!
//! Neighbouring writes share one test of the collector's flag:
//!
//! ```text
//! UnsafeBegin
//! if runtime.writeBarrier != 0 { report the old and the new pointers of all the writes }
//! the writes
//! UnsafeEnd
//! ```

mod check;
mod need;

use ingot_ssa::{Abi, Aux, Editor, Func, Likely, Op, Sym, Symbol, Ty, ValueId, word_size};
use smallvec::SmallVec;

pub use check::{Barriers, check_barriers};
use need::{Fresh, Need};

use crate::Runtime;
use crate::calls::RuntimeCalls;

/// The most slots that one call reserves in the collector's buffer.
const MAX_SLOTS: usize = ingot_release::runtime::WRITE_BARRIERS.len();
/// The most writes that share a test. All their operands are live at once.
const MAX_WRITES: usize = 6;
/// A copy or a clearing with pointers further in than this is reported by a call.
const MAX_INLINE_WORDS: u64 = 4;

/// The descriptors that the barriers of a function may come to name, whatever passes run before they are inserted.
pub fn barrier_descriptors(func: &Func) -> impl Iterator<Item = Sym> + '_ {
    let writes = func.live_values().map(|id| &func[id]).filter(|value| matches!(value.op, Op::Move | Op::Zero));
    writes.filter_map(|write| {
        let layout = write.aux.layout().filter(|layout| layout.pointer_bytes() > MAX_INLINE_WORDS * word_size())?;
        layout.descriptor.filter(|_| !need::is_always_in_frame(func, write.args[0]))
    })
}

/// Must follow the passes that move or remove loads and stores.
pub fn insert_barriers(func: &mut Func) -> Barriers {
    let mut barriers = Barriers::new(func);
    let mut needs = Vec::new();
    for position in 0..func.order.len() {
        let (block, mut fresh) = (func.order[position], Fresh::default());
        needs.clear();
        needs.extend(func[block].values.iter().map(|&value| fresh.visit(func, value)));
        let Some(first) = needs.iter().position(Option::is_some) else { continue };
        barriers.note(func, func[block].values[first]);

        let (mut editor, values) = Editor::open(func, block);
        let mut next = 0;
        while next < values.len() {
            if needs[next].is_none() {
                editor.keep(values[next]);
                next += 1;
                continue;
            }
            let end = next + group_length(editor.func, &values[next..], &needs[next..]);
            guard(&mut editor, &values[next..end], &needs[next..end]);
            next = end;
        }
    }
    if barriers.any() {
        func.remove_copies();
    }
    barriers
}

/// Whether it may be computed before the stores that it follows.
fn is_pure(func: &Func, value: ValueId) -> bool {
    !func[value].op.info().takes_memory && func[value].ty != Ty::Mem
}

/// How many values, from a write that needs a barrier up to the last one that can share its test. A copy must come
/// first, since its source is read in advance.
fn group_length(func: &Func, values: &[ValueId], needs: &[Option<Need>]) -> usize {
    let may_join =
        |&index: &usize| matches!(func[values[index]].op, Op::Store | Op::Zero) || is_pure(func, values[index]);
    let writes = (1..values.len()).take_while(may_join).filter(|&index| needs[index].is_some());
    writes.take(MAX_WRITES - 1).last().unwrap_or(0) + 1
}

fn guard(editor: &mut Editor, group: &[ValueId], needs: &[Option<Need>]) {
    let (pure, writes): (SmallVec<[ValueId; 16]>, SmallVec<[ValueId; 16]>) =
        group.iter().copied().partition(|&value| is_pure(editor.func, value));
    pure.iter().for_each(|&value| editor.keep(value));

    editor.stand_at(writes[0]);
    editor.memory_op(Op::UnsafeBegin, Ty::Mem, 0, Aux::None, &[]);
    let flag = editor.address(Ty::Ptr, Symbol::read_often("runtime.writeBarrier", Abi::Stack));
    let operands = [editor.load(Ty::I32, flag, 0), editor.constant(Ty::I32, 0)];
    let is_marking = editor.op(Op::Neq32, Ty::Bool, &operands);
    editor.when(is_marking, Likely::Second, |editor| {
        report(editor, group.iter().zip(needs).filter_map(|(&write, &need)| Some((write, need?))));
    });

    // The last write hands its number, which later values know it by, to the end of the sequence.
    let last = writes[writes.len() - 1];
    let moved = editor.func.values.push(editor.func[last].clone());
    for &write in writes[..writes.len() - 1].iter().chain([&moved]) {
        *editor.func[write].args.last_mut().expect("a write takes memory") = editor.memory;
        editor.keep(write);
        editor.memory = write;
    }
    editor.func[last].reset(Op::UnsafeEnd, &[moved]);
    editor.keep(last);
}

#[derive(Clone, Copy, PartialEq)]
enum Pointer {
    Value(ValueId),
    /// In memory, at an offset from an address.
    At(ValueId, u64),
}

fn report(editor: &mut Editor, writes: impl Iterator<Item = (ValueId, Need)>) {
    let mut pointers: SmallVec<[Pointer; 16]> = SmallVec::new();
    let mut add = |wanted: bool, pointer| {
        if wanted && !pointers.contains(&pointer) {
            pointers.push(pointer);
        }
    };
    for (write, need) in writes {
        let write = &editor.func[write];
        let (op, to, from) = (write.op, write.args[0], write.args[1]);
        match write.aux.layout() {
            None => {
                add(need.new, Pointer::Value(from));
                add(need.old, Pointer::At(to, 0));
            }
            Some(layout) if layout.pointer_bytes() <= MAX_INLINE_WORDS * word_size() => {
                layout.each_pointer(0, &mut |offset| {
                    add(need.new, Pointer::At(from, offset));
                    add(need.old, Pointer::At(to, offset));
                })
            }
            Some(layout) => {
                let descriptor = editor.descriptor(layout);
                match op {
                    Op::Move => editor.call(Runtime::BarrierMove, &[descriptor, to, from]),
                    _ => editor.call(Runtime::BarrierZero, &[descriptor, to]),
                };
            }
        }
    }
    for batch in pointers.chunks(MAX_SLOTS) {
        let reservation = editor.memory_op(Op::WB, Ty::Mem, batch.len() as i64, Aux::None, &[]);
        let buffer = editor.result(reservation, 0, Ty::RawPtr);
        for (slot, &pointer) in batch.iter().enumerate() {
            let pointer = match pointer {
                Pointer::Value(value) => value,
                Pointer::At(address, offset) => editor.load(Ty::Ptr, address, offset),
            };
            editor.store(buffer, slot as u64 * word_size(), pointer);
        }
    }
}

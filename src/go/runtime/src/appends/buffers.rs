//! A slice that will leave the function starts in the frame, and is moved to the heap as it leaves, if it is still there.
//!
//! Its capacity rises in the buffer by the steps that it would take on the heap, so the move need not change it.

use ingot_release::runtime::SMALLEST_SIZE_CLASS;
use ingot_ssa::{Args, Aux, Editor, Layout, LayoutData, Likely, Op, Ty, ValueId, word_align, word_size};

use crate::Runtime;
use crate::calls::RuntimeCalls;
use crate::expand::{BUFFER_BYTES, array};

/// Elements of several words get room for this many, which saves the growths from 1 to 2 and from 2 to 4.
const LARGE_ELEMENTS: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Buffer {
    element: Layout,
    room: u64,
    start: ValueId,
    /// The address of the capacity that the slice was last given in it.
    capacity: ValueId,
}

/// How many elements a buffer has, unless it would save nothing.
pub(super) fn room(element: Layout) -> Option<u64> {
    match element.size {
        _ if element.align > word_align() => None,
        size if size <= SMALLEST_SIZE_CLASS && size.is_power_of_two() => Some(BUFFER_BYTES / size),
        size @ 1..=BUFFER_BYTES if size % SMALLEST_SIZE_CLASS == 0 => Some(LARGE_ELEMENTS),
        _ => None,
    }
}

impl Buffer {
    pub fn new(editor: &mut Editor, element: Layout, room: u64) -> Buffer {
        let start = editor.zeroed_slot(Ty::Ptr, array(element, room));
        let capacity = editor.zeroed_slot(Ty::Ptr, LayoutData::plain(word_size(), word_align()));
        Buffer { element, room, start, capacity }
    }

    fn next_capacity(self, editor: &mut Editor, new_len: ValueId, old_cap: ValueId) -> ValueId {
        if self.element.size > SMALLEST_SIZE_CLASS {
            let doubled = editor.op(Op::Add64.for_words(), Ty::word(), &[old_cap, old_cap]);
            let is_enough = editor.op(Op::Leq64U.for_words(), Ty::Bool, &[new_len, doubled]);
            return editor.op(Op::CondSelect, Ty::word(), &[doubled, new_len, is_enough]);
        }
        let step = (SMALLEST_SIZE_CLASS / self.element.size).max(1) as i64;
        let (almost, mask) = (editor.constant(Ty::word(), step - 1), editor.constant(Ty::word(), -step));
        let beyond = editor.op(Op::Add64.for_words(), Ty::word(), &[new_len, almost]);
        editor.op(Op::And64.for_words(), Ty::word(), &[beyond, mask])
    }

    /// Takes the place of a `GrowSlice`, and gives its results.
    pub fn grow(self, editor: &mut Editor, args: [ValueId; 4]) -> Args {
        let [old, new_len, old_cap, added] = args;
        let (new_cap, room) =
            (self.next_capacity(editor, new_len, old_cap), editor.constant(Ty::word(), self.room as i64));
        let sizes = [new_len, new_cap].map(|size| editor.op(Op::Leq64U.for_words(), Ty::Bool, &[size, room]));
        // A slice whose capacity has been cut has old elements where the new ones must be zero.
        let given = editor.load(Ty::word(), self.capacity, 0);
        let whole = [
            editor.op(Op::EqPtr, Ty::Bool, &[old, self.start]),
            editor.op(Op::Eq64.for_words(), Ty::Bool, &[old_cap, given]),
        ];
        let (fits, is_inside) = (editor.op(Op::AndB, Ty::Bool, &sizes), editor.op(Op::AndB, Ty::Bool, &whole));
        let was_empty = editor.op(Op::Eq64.for_words(), Ty::Bool, &[new_len, added]);
        let has_contents = editor.op(Op::OrB, Ty::Bool, &[was_empty, is_inside]);
        let stays = editor.op(Op::AndB, Ty::Bool, &[fits, has_contents]);
        editor.choose(stays, Likely::Unknown, |editor, stays| {
            if !stays {
                let grown = editor.memory_op(Op::GrowSlice, Ty::Mem, 0, Aux::Layout(self.element), &args);
                let types = [Ty::Ptr, Ty::word(), Ty::word()].into_iter().enumerate();
                return types.map(|(index, ty)| editor.result(grown, index, ty)).collect();
            }
            let all = array(self.element, self.room);
            editor.when(was_empty, Likely::Unknown, |editor| {
                editor.memory_op(Op::Zero, Ty::Mem, all.size as i64, Aux::Layout(all), &[self.start]);
            });
            editor.store(self.capacity, 0, new_cap);
            Args::from_slice(&[self.start, new_len, new_cap])
        })
    }

    /// The same elements, outside the frame.
    pub fn move_out(self, editor: &mut Editor, pointer: ValueId) -> ValueId {
        let is_inside = editor.op(Op::EqPtr, Ty::Bool, &[pointer, self.start]);
        editor.choose(is_inside, Likely::Unknown, |editor, is_inside| {
            if !is_inside {
                return Args::from_slice(&[pointer]);
            }
            let capacity = editor.load(Ty::word(), self.capacity, 0);
            let (callee, element) = match self.element.has_pointers() {
                true => (Runtime::MoveSlice, editor.descriptor(self.element)),
                false => (Runtime::MovePlainSlice, editor.constant(Ty::word(), self.element.size as i64)),
            };
            Args::from_slice(&editor.call(callee, &[element, pointer, capacity, capacity])[..1])
        })[0]
    }
}

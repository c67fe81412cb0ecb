//! Slices and maps, which start in the frame if they stay there and are small.

use ingot_release::runtime::{
    MAP_EMPTY_GROUP, MAP_GROUP_SLOTS, MAP_SEED_BYTE, SMALLEST_SIZE_CLASS, map_groups_byte, map_header_bytes,
};
use ingot_ssa::{
    Args, Attrs, Editor, Func, Layout, LayoutData, Likely, Op, Pointers, Ty, ValueId, word_align, word_size,
};
use rustc_hash::FxHashMap;

use super::{Allocators, Home, objects};
use crate::Runtime;
use crate::calls::RuntimeCalls;
use crate::escape::{Homes, MAX_UNNAMED_OBJECT};

/// What the frame sets aside for a slice whose length is not known.
pub(crate) const BUFFER_BYTES: u64 = 32;

/// No system refuses an array of this size as too long.
const MAX_UNCHECKED_BYTES: u64 = i32::MAX as u64;

pub(crate) fn array(element: Layout, count: u64) -> Layout {
    let repeat = (element.has_pointers() && count > 0).then_some(Pointers::Repeat { offset: 0, count, element });
    let pointers = repeat.into_iter().collect();
    Layout::new(LayoutData { size: element.size * count, align: element.align, pointers, descriptor: None })
}

/// How many elements fit in a buffer, if any do.
fn buffer_capacity(element: Layout) -> Option<u64> {
    BUFFER_BYTES.checked_div(element.size).filter(|&count| count > 0)
}

fn array_on_heap(
    editor: &mut Editor,
    element: Layout,
    sizes: [ValueId; 2],
    overwritten: bool,
    heap: Allocators,
) -> Args {
    let [len, cap] = sizes;
    if let [Some(len @ 0..), Some(cap)] = sizes.map(|size| editor.func[size].as_const())
        && len <= cap
        && let Some(array) = heap.small_array(editor, element, cap as u64)
    {
        return Args::from_slice(&[array]);
    }
    let descriptor = editor.descriptor(element);
    if !overwritten {
        return editor.call(Runtime::MakeSlice, &[descriptor, len, cap]);
    }
    let limit = editor.constant(Ty::word(), (MAX_UNCHECKED_BYTES / element.size.max(1)) as i64);
    let is_in_range = editor.op(Op::Leq64U.for_words(), Ty::Bool, &[len, limit]);
    editor.choose(is_in_range, Likely::First, |editor, is_in_range| {
        if !is_in_range {
            return editor.call(Runtime::MakeSlice, &[descriptor, len, cap]);
        }
        let (size, zeroes) = (editor.constant(Ty::word(), element.size as i64), editor.constant(Ty::Bool, 0));
        let bytes = editor.op(Op::Mul64.for_words(), Ty::word(), &[len, size]);
        editor.call(Runtime::MallocGc, &[bytes, descriptor, zeroes])
    })
}

/// An array that is `overwritten` has no pointers and no spare capacity, and need not be zeroed.
pub(super) fn make_slice(
    editor: &mut Editor,
    element: Layout,
    sizes: [ValueId; 2],
    overwritten: bool,
    home: Home,
) -> ValueId {
    let ([len, cap], in_frame) = (sizes, home.in_frame);
    let on_heap = |editor: &mut Editor| array_on_heap(editor, element, sizes, overwritten, home.heap);
    let is_small = |count: &u64| count.checked_mul(element.size).is_some_and(|size| size <= MAX_UNNAMED_OBJECT);
    let room = match editor.func[cap].as_const() {
        Some(count) => u64::try_from(count).ok().filter(is_small),
        None => buffer_capacity(element),
    };
    let Some(room) = room.filter(|_| in_frame) else { return on_heap(editor)[0] };
    // The runtime also reports a length or a capacity that is out of range.
    let limit = editor.constant(Ty::word(), room as i64);
    let tests = [[len, cap], [cap, limit]].map(|pair| editor.op(Op::Leq64U.for_words(), Ty::Bool, &pair));
    let fits = editor.op(Op::AndB, Ty::Bool, &tests);
    editor.choose(fits, Likely::First, |editor, fits| match fits {
        true => Args::from_slice(&[objects::alloc(editor, array(element, room), home)]),
        false => on_heap(editor),
    })[0]
}

/// For each `GrowSlice` that gets a buffer, the address of a flag that is set once the buffer is taken. An earlier
/// slice may still point to it, so it is handed out once in each call of the function.
pub(super) fn declare_append_flags(func: &mut Func, homes: &Homes) -> FxHashMap<ValueId, ValueId> {
    let gets_buffer = |&id: &ValueId| {
        func[id].op == Op::GrowSlice && homes.in_frame(id) && func[id].aux.layout().and_then(buffer_capacity).is_some()
    };
    let appends: Vec<ValueId> = func.live_values().filter(gets_buffer).collect();
    if appends.is_empty() || func.attrs.contains(Attrs::NO_SPLIT) {
        return FxHashMap::default();
    }
    let flag = |editor: &mut Editor| editor.zeroed_slot(Ty::Ptr, LayoutData::plain(1, 1));
    Editor::after_inputs(func, |editor| appends.into_iter().map(|append| (append, flag(editor))).collect())
}

pub(super) fn grow_slice(
    editor: &mut Editor,
    element: Layout,
    args: [ValueId; 4],
    flag: Option<ValueId>,
    heap: Allocators,
) -> Args {
    let [old, new_len, old_cap, added] = args;
    let on_heap = |editor: &mut Editor| {
        let descriptor = editor.descriptor(element);
        editor.call(Runtime::GrowSlice, &[old, new_len, old_cap, added, descriptor])
    };
    let (Some(flag), Some(room)) = (flag, buffer_capacity(element)) else {
        // The first element of a slice gets an array for itself alone, unless it is smaller than any class.
        let adds_one = editor.func[added].as_const() == Some(1) && element.size >= SMALLEST_SIZE_CLASS;
        if !adds_one || !heap.has_allocator_for(element) {
            return on_heap(editor);
        }
        let none = editor.constant(Ty::word(), 0);
        let is_first = editor.op(Op::Eq64.for_words(), Ty::Bool, &[old_cap, none]);
        return editor.choose(is_first, Likely::Unknown, |editor, is_first| match is_first {
            true => Args::from_slice(&[heap.new_object(editor, element), added, added]),
            false => on_heap(editor),
        });
    };
    let limit = editor.constant(Ty::word(), room as i64);
    let was_empty = editor.op(Op::Eq64.for_words(), Ty::Bool, &[new_len, added]);
    let fits = editor.op(Op::Leq64U.for_words(), Ty::Bool, &[new_len, limit]);
    let (taken, no) = (editor.load(Ty::I8, flag, 0), editor.constant(Ty::I8, 0));
    let is_free = editor.op(Op::Eq8, Ty::Bool, &[taken, no]);
    let is_small = editor.op(Op::AndB, Ty::Bool, &[was_empty, fits]);
    let use_buffer = editor.op(Op::AndB, Ty::Bool, &[is_small, is_free]);
    editor.choose(use_buffer, Likely::Unknown, |editor, use_buffer| {
        if !use_buffer {
            return on_heap(editor);
        }
        let yes = editor.constant(Ty::I8, 1);
        editor.store(flag, 0, yes);
        Args::from_slice(&[editor.zeroed_slot(Ty::Ptr, array(element, room)), new_len, limit])
    })
}

pub(super) fn make_map(
    editor: &mut Editor,
    group: Layout,
    descriptor: ValueId,
    hint: ValueId,
    in_frame: bool,
) -> ValueId {
    let is_small = editor.func[hint].as_const().map(|hint| hint <= MAP_GROUP_SLOTS as i64);
    if !in_frame && is_small == Some(true) {
        return editor.call(Runtime::MakeMapSmall, &[])[0];
    }
    if !in_frame {
        let no_header = editor.constant(Ty::Ptr, 0);
        return editor.call(Runtime::MakeMap, &[descriptor, hint, no_header])[0];
    }
    let pointers = vec![Pointers::Word { offset: map_groups_byte(word_size()) }];
    let header = Layout::new(LayoutData {
        size: map_header_bytes(word_size()),
        align: word_align(),
        pointers,
        descriptor: None,
    });
    let header = editor.zeroed_slot(Ty::Ptr, header);
    let add_first_group = |editor: &mut Editor| {
        let (group, empty) = (editor.zeroed_slot(Ty::Ptr, group), editor.constant(Ty::I64, MAP_EMPTY_GROUP as i64));
        editor.store(group, 0, empty);
        editor.store(header, map_groups_byte(word_size()), group);
    };
    match is_small {
        Some(true) => {
            add_first_group(editor);
            let random = editor.call(Runtime::Rand, &[])[0];
            let seed = if Ty::word() == Ty::I64 { random } else { editor.op(Op::Trunc64to32, Ty::I32, &[random]) };
            editor.store(header, MAP_SEED_BYTE, seed);
            return header;
        }
        Some(false) => {}
        None => {
            let limit = editor.constant(Ty::word(), MAP_GROUP_SLOTS as i64);
            let is_small = editor.op(Op::Leq64.for_words(), Ty::Bool, &[hint, limit]);
            editor.when(is_small, Likely::First, add_first_group);
        }
    }
    editor.call(Runtime::MakeMap, &[descriptor, hint, header]);
    header
}

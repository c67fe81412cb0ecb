//! A pointer stays a pointer, unless the source converts it.
//!
//! The collector and a move of the stack overlook a pointer that is held as an integer. In a function whose memory is
//! typed, no word that is known to hold a pointer is loaded or stored as a number, and no pointer lasts as an integer
//! across a call.

use rustc_hash::FxHashMap;

use super::{Verdict, describe, value_fault};
use crate::{Attrs, Aux, BlockId, DomTree, Func, Layout, Op, Ty, ValueId, word_size};

/// Of a larger copy, only the pointers in this many words count as known.
const MAX_NOTED_WORDS: u64 = 32;

pub(super) fn check(func: &Func, dom: &DomTree) -> Verdict {
    if !func.attrs.contains(Attrs::TYPED_MEMORY) || func.attrs.contains(Attrs::SELECTED) {
        return Ok(());
    }
    check_accesses(func, dom)?;
    check_conversions(func)
}

/// An address as a pointer and a constant.
fn split(func: &Func, address: ValueId) -> (ValueId, i64) {
    let (mut base, mut offset) = (func.resolve(address), 0i64);
    while func[base].op == Op::OffPtr {
        (base, offset) = (func.arg(base, 0), offset.wrapping_add(func[base].aux_int));
    }
    (base, offset)
}

/// The layout of the object that starts at `base`, if its op tells.
fn layout_at(func: &Func, base: ValueId) -> Option<Layout> {
    let (value, index) = (&func[base], func[base].aux_int as usize);
    match (value.op, value.aux) {
        (Op::LocalAddr, Aux::Slot(slot)) => Some(func.slots[slot].layout),
        (Op::Arg, _) => func.sig.param_values().nth(index)?.1,
        (Op::SelectN, _) => match &func[value.args[0]] {
            source if matches!(source.op, Op::Alloc | Op::Box) => source.aux.layout(),
            source => source.aux.sig()?.result_values().nth(index)?.1,
        },
        _ => None,
    }
}

/// The type that a load or a store moves.
fn accessed_type(func: &Func, id: ValueId) -> Option<Ty> {
    match func[id].op {
        Op::Load => Some(func[id].ty),
        Op::Store => Some(func[func[id].args[1]].ty),
        _ => None,
    }
}

fn check_accesses(func: &Func, dom: &DomTree) -> Verdict {
    let mut pointer_words = FxHashMap::<_, Vec<BlockId>>::default();
    for id in func.live_values() {
        let value = &func[id];
        let mut note = |word| pointer_words.entry(word).or_default().push(value.block);
        if accessed_type(func, id) == Some(Ty::Ptr) {
            note(split(func, value.args[0]));
        } else if let (Op::Move | Op::Zero, Some(layout)) = (value.op, value.aux.layout()) {
            let words = (0..layout.size.min(MAX_NOTED_WORDS * word_size())).step_by(word_size() as usize);
            for word in words.filter(|&word| layout.has_pointer_at(word)) {
                let addresses = value.args[..value.args.len() - 1].iter().map(|&address| split(func, address));
                addresses.for_each(|(base, offset)| note((base, offset.wrapping_add(word as i64))));
            }
        }
    }
    // An interface's data has one type on each path, but may have others on other paths.
    let share_a_path = |x, y| dom.dominates(x, y) || dom.dominates(y, x);
    for id in func.live_values().filter(|&id| accessed_type(func, id).is_some_and(|ty| !ty.is_address())) {
        let (base, offset) = split(func, func[id].args[0]);
        let is_pointer = match layout_at(func, base) {
            Some(layout) => layout.has_pointer_at(offset as u64),
            // Nil, the zeros that all types share, and the room for arguments are of no one type.
            None if matches!(func[base].op, Op::ConstNil | Op::Addr | Op::SP) => false,
            None => pointer_words
                .get(&(base, offset))
                .into_iter()
                .flatten()
                .any(|&block| share_a_path(block, func[id].block)),
        };
        if is_pointer && !may_be_for_another_type(func, dom, func[id].block) {
            let found = format!("a number at offset {offset} of {}", describe(func, base));
            return value_fault(func, id, "a pointer to be moved as a pointer", found);
        }
    }
    Ok(())
}

/// Whether a block is reached only by one outcome of a comparison of descriptors, folded or not, or is not reached at
/// all. Until it is removed, the arm for another type may misuse an object.
fn may_be_for_another_type(func: &Func, dom: &DomTree, block: BlockId) -> bool {
    let is_descriptor = |&arg: &ValueId| func[arg].ty == Ty::RawPtr;
    let is_test = |&control: &ValueId| {
        let test = &func[func.resolve(control)];
        test.op == Op::ConstBool || matches!(test.op, Op::EqPtr | Op::NeqPtr) && test.args.iter().any(is_descriptor)
    };
    let mut arms = std::iter::successors(Some(block), |&it| dom.parent(it)).filter(|&it| func[it].preds.len() == 1);
    let is_unreached = block != func.entry() && dom.parent(block).is_none();
    is_unreached || arms.any(|arm| func[func[arm].pred(0)].controls.iter().any(is_test))
}

fn check_conversions(func: &Func) -> Verdict {
    let hides =
        |id: ValueId| func[id].op == Op::Convert && func[id].ty.is_int() && func[func[id].args[0]].ty == Ty::Ptr;
    // Each block starts a new stretch of code, and so does each call.
    let (mut stretch, mut made_in) = (0, FxHashMap::default());
    for &block in &func.order {
        stretch += 1;
        for &id in &func[block].values {
            let mut hidden = func[id].args.iter().map(|&arg| func.resolve(arg)).filter(|&arg| hides(arg));
            if let Some(stale) = hidden.find(|arg| made_in.get(arg) != Some(&stretch)) {
                let found = format!("{}, from before a call or a branch", describe(func, stale));
                return value_fault(func, id, "a pointer to be kept as a pointer", found);
            }
            if hides(id) {
                made_in.insert(id, stretch);
            }
            stretch += u32::from(func[id].op.info().is_call);
        }
    }
    Ok(())
}

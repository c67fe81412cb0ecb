//! Gives one allocation to the variables that just the same closures capture, and to the record of their only closure.
//!
//! Nothing but loads and stores sees the address of such a variable, so it has no finalizer and no weak pointer. What it
//! points to may have them, and must not stay alive for its neighbour's sake: see [`choice`].

mod choice;
mod liveness;

use ingot_ssa::{Args, Aux, Editor, Func, Layout, Op, Ty, ValueId, word_size};
use rustc_hash::FxHashMap;

pub use self::choice::groups_to_merge;
use crate::Statics;
use crate::expand::fill_closure;

/// The ops whose objects share an allocation. Each runs at most once for each time that the first does, and after it.
pub struct Group {
    variables: Vec<ValueId>,
    closure: Option<ValueId>,
}

fn layout_of(func: &Func, op: ValueId) -> Layout {
    func[op].aux.layout().expect("an object has a layout")
}

/// Runs once objects have their homes. The new ones have none in the frame.
pub fn merge_objects(func: &mut Func, groups: &[Group], statics: &dyn Statics) {
    // For each op, the first of its group and its own offset.
    let mut places = FxHashMap::<ValueId, (ValueId, u64)>::default();
    for Group { variables, closure } in groups {
        let (mut words, mut end) = (Vec::new(), 0u64);
        // A closure comes first, so that a func value is still the start of an object.
        for &op in closure.iter().chain(variables) {
            let layout = layout_of(func, op);
            let offset = end.next_multiple_of(layout.align);
            end = offset + layout.size;
            words.resize(end.div_ceil(word_size()) as usize, Ty::word());
            layout.each_pointer(offset, &mut |at| words[(at / word_size()) as usize] = Ty::Ptr);
            places.insert(op, (variables[0], offset));
        }
        func[variables[0]].aux = Aux::Layout(statics.record(&words));
    }
    let mut addresses = FxHashMap::<ValueId, ValueId>::default();
    let mut wholes = FxHashMap::<ValueId, ValueId>::default();
    for block in func.reverse_postorder() {
        if !func[block].values.iter().any(|id| places.contains_key(id)) {
            continue;
        }
        let (mut editor, values) = Editor::open(func, block);
        for id in values {
            if let Some(&(first, offset)) = places.get(&id) {
                editor.stand_at(id);
                let layout = layout_of(editor.func, id);
                let whole = *wholes.entry(first).or_insert_with(|| editor.alloc(Ty::Ptr, layout));
                addresses.insert(id, editor.offset(whole, offset));
                if let Aux::Closure(code, _) = editor.func[id].aux {
                    let args = &editor.func[id].args;
                    let captures = Args::from_slice(&args[..args.len() - 1]);
                    fill_closure(&mut editor, whole, code, &captures);
                }
                editor.func.replace(id, editor.memory);
            } else if editor.func[id].op == Op::SelectN
                && let Some(&address) = addresses.get(&editor.func[id].args[0])
            {
                editor.func.replace(id, address);
            }
            editor.keep(id);
        }
    }
    func.remove_copies();
}

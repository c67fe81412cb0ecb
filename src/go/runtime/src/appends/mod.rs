//! Spares the slices that a function builds by `append` most of their growths.

mod buffers;
mod counted;
mod family;

use ingot_ssa::{Attrs, DomTree, Editor, Func, Layout, LoopNest, Op, ValueId};
use rustc_hash::FxHashMap;

use self::buffers::Buffer;
use self::counted::Count;
use self::family::{Exit, Family, Finder};
use crate::escape::Homes;

/// Each takes room in the frame, which a recursion pays for at every level.
const MAX_BUFFERS: usize = 4;
const MAX_BUFFERS_IN_RECURSION: usize = 1;

/// For the pointer, the length and the capacity that a growth gives.
type Replacements = [Option<ValueId>; 3];

enum Change {
    GrowInBuffer(Buffer),
    GrowOnce(Count),
    MoveOut(Buffer, Exit),
}

/// Runs once objects have their homes.
pub fn spare_growths(func: &mut Func, homes: &Homes) {
    let growths = Vec::from_iter(func.live_values().filter(|&value| func[value].op == Op::GrowSlice));
    // Only a slice whose pointer stays in a variable goes from one growth to the next by a phi.
    let is_repeated = |&growth: &ValueId| func[func.arg(growth, 0)].op == Op::Phi;
    if !growths.iter().any(is_repeated) || func.attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT) {
        return;
    }
    func.remove_copies();
    let (counts, buffered) = choose(func, homes, &growths);
    let mut changes = FxHashMap::<ValueId, Vec<Change>>::default();
    changes.extend(counts.into_iter().map(|(growth, count)| (growth, vec![Change::GrowOnce(count)])));
    for (family, element, room) in buffered {
        let buffer = Editor::after_inputs(func, |editor| Buffer::new(editor, element, room));
        changes.extend(family.growths.into_iter().map(|growth| (growth, vec![Change::GrowInBuffer(buffer)])));
        for exit in family.exits {
            changes.entry(exit.uses[0].user).or_default().push(Change::MoveOut(buffer, exit));
        }
    }
    if !changes.is_empty() {
        apply(func, changes);
    }
}

type Choices = (Vec<(ValueId, Count)>, Vec<(Family, Layout, u64)>);

fn choose(func: &Func, homes: &Homes, growths: &[ValueId]) -> Choices {
    let dom = DomTree::new(func);
    let (nest, mut finder) = (LoopNest::new(func, &dom), Finder::new(func, &dom));
    let most = if func.attrs.contains(Attrs::RECURSIVE) { MAX_BUFFERS_IN_RECURSION } else { MAX_BUFFERS };
    let (mut counts, mut buffered) = (Vec::new(), Vec::new());
    for &growth in growths {
        let (Some(family), Some(element)) = (finder.family(growth), func[growth].aux.layout()) else { continue };
        let is_on_heap = |&it: &ValueId| !homes.in_frame(it) && func[it].aux.layout() == Some(element);
        let repeats = family.growths.len() > 1 || nest.of(func[growth].block).is_some();
        if family.growths.len() == 1
            && let Some(count) = Count::of(func, &dom, &nest, growth)
            && counted::hides_capacity(func, &finder, &family)
        {
            counts.push((growth, count));
        } else if repeats && family.may_start_nil && family.growths.iter().all(is_on_heap) && buffered.len() < most {
            buffered.extend(buffers::room(element).map(|room| (family, element, room)));
        }
    }
    (counts, buffered)
}

fn apply(func: &mut Func, mut changes: FxHashMap<ValueId, Vec<Change>>) {
    for position in 0..func.order.len() {
        let block = func.order[position];
        if !func[block].values.iter().any(|value| changes.contains_key(value)) {
            continue;
        }
        let (mut editor, values) = Editor::open(func, block);
        let mut latest: Option<(ValueId, Replacements)> = None;
        for id in values {
            if let Some((growth, results)) = &latest
                && editor.func[id].op == Op::SelectN
                && editor.func[id].args[0] == *growth
                && let Some(result) = results[editor.func[id].index()]
            {
                editor.func.replace(id, result);
            }
            for change in changes.remove(&id).into_iter().flatten() {
                editor.stand_at(id);
                latest = change.make(&mut editor, id).map(|results| (id, results));
            }
            editor.keep(id);
        }
    }
    func.remove_copies();
}

impl Change {
    /// Puts its code before `id`, and gives what takes the place of that value's results.
    fn make(self, editor: &mut Editor, id: ValueId) -> Option<Replacements> {
        let operands = |func: &Func| [0, 1, 2, 3].map(|index| func[id].args[index]);
        match self {
            Change::GrowInBuffer(buffer) => {
                let results = buffer.grow(editor, operands(editor.func));
                editor.func.replace(id, editor.memory);
                Some([0, 1, 2].map(|index| Some(results[index])))
            }
            Change::GrowOnce(count) => {
                let [_, new_len, _, added] = operands(editor.func);
                let [whole_len, whole_added] = count.enlarge(editor, editor.func[id].aux.layout()?, new_len, added);
                (editor.func[id].args[1], editor.func[id].args[3]) = (whole_len, whole_added);
                Some([None, Some(new_len), None])
            }
            Change::MoveOut(buffer, Exit { pointer, uses }) => {
                let moved = buffer.move_out(editor, pointer);
                uses.iter().for_each(|each| editor.func[each.user].args[each.operand] = moved);
                *editor.func[id].args.last_mut()? = editor.memory;
                None
            }
        }
    }
}

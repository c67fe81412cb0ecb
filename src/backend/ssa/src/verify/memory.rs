//! One memory is live at a time.

use cranelift_entity::SecondaryMap;

use super::{Verdict, block_fault, describe, value_fault};
use crate::{BlockId, DomTree, Func, Op, Ty, ValueId};

#[derive(Clone, Copy, Default, PartialEq)]
enum Live {
    #[default]
    NotReached,
    Memory(ValueId),
    /// Different memories meet with no phi, which is sound as long as nothing reads the result.
    Several,
}

type AtExits = SecondaryMap<BlockId, Live>;

fn makes_memory(func: &Func, value: ValueId) -> bool {
    func[value].ty == Ty::Mem && func[value].op != Op::Copy
}

fn at_entry(func: &Func, exits: &AtExits, block: BlockId) -> Live {
    let reached = func[block].preds.iter().map(|edge| exits[edge.block]).filter(|&live| live != Live::NotReached);
    reached.reduce(|first, second| if first == second { first } else { Live::Several }).unwrap_or(Live::Several)
}

fn at_exits(func: &Func, dom: &DomTree) -> AtExits {
    let mut exits = AtExits::new();
    let mut transparent = Vec::new();
    for &block in dom.reverse_postorder() {
        match func[block].values.iter().rfind(|&&value| makes_memory(func, value)) {
            Some(&last) => exits[block] = Live::Memory(last),
            None => transparent.push(block),
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &transparent {
            let live = at_entry(func, &exits, block);
            changed |= std::mem::replace(&mut exits[block], live) != live;
        }
    }
    exits
}

pub(super) fn check(func: &Func, dom: &DomTree) -> Verdict {
    let exits = at_exits(func, dom);
    let stale = |arg: ValueId, live: Live| {
        let is_stale = func[arg].ty == Ty::Mem && live != Live::NotReached && live != Live::Memory(func.resolve(arg));
        is_stale.then(|| match live {
            Live::Memory(live) => {
                (format!("the live memory {}", describe(func, live)), describe(func, func.resolve(arg)))
            }
            _ => ("a phi of the memories that meet before it".into(), describe(func, func.resolve(arg))),
        })
    };
    for &block in dom.reverse_postorder() {
        let mut live = at_entry(func, &exits, block);
        for &value in &func[block].values {
            let mut args = func[value].args.iter();
            let problem = match func[value].op {
                Op::Copy => None,
                Op::Phi => args.zip(&func[block].preds).find_map(|(&arg, edge)| stale(arg, exits[edge.block])),
                _ => args.find_map(|&arg| stale(arg, live)),
            };
            if let Some((expected, found)) = problem {
                return value_fault(func, value, expected, found);
            }
            if makes_memory(func, value) {
                live = Live::Memory(value);
            }
        }
        if let Some((expected, found)) = func[block].controls.iter().find_map(|&control| stale(control, live)) {
            return block_fault(func, block, expected, found);
        }
    }
    Ok(())
}

//! Edges, the places of values, and dominance.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Verdict, block_fault, counted, describe, value_fault};
use crate::{BlockId, DomTree, Edge, Func, Op, Ty, ValueId};

pub(super) fn check_blocks(func: &Func) -> Verdict {
    let mut listed = EntitySet::new();
    if let Some(&twice) = func.order.iter().find(|&&block| !listed.insert(block)) {
        return block_fault(func, twice, "the block once in the order", "it twice");
    }
    if let Some(edge) = func[func.entry()].preds.first() {
        return block_fault(func, edge.block, "no edge to the entry", "one");
    }
    for &id in &func.order {
        let block = &func[id];
        match block.kind.info().succs() {
            Some(count) if count != block.succs.len() => {
                return block_fault(func, id, counted(count, "successor"), block.succs.len());
            }
            None if block.succs.is_empty() => return block_fault(func, id, "a successor", "none"),
            _ => {}
        }
        let outgoing = block.succs.iter().enumerate().map(|(index, edge)| (index, edge, &func[edge.block].preds));
        let incoming = block.preds.iter().enumerate().map(|(index, edge)| (index, edge, &func[edge.block].succs));
        for (index, edge, opposite) in outgoing.chain(incoming) {
            if !listed.contains(edge.block) {
                return block_fault(func, id, "edges to blocks in use", format!("one to the removed {}", edge.block));
            }
            if opposite.get(edge.index as usize) != Some(&Edge { block: id, index: index as u32 }) {
                return block_fault(
                    func,
                    id,
                    format!("{} to list their edge in return", edge.block),
                    "that it does not",
                );
            }
        }
    }
    Ok(())
}

type Places = SecondaryMap<ValueId, Option<u32>>;

pub(super) fn check_values(func: &Func, dom: &DomTree) -> Verdict {
    let mut places = Places::new();
    for &block in &func.order {
        for (place, &value) in func[block].values.iter().enumerate() {
            if places[value].replace(place as u32).is_some() || func[value].block != block {
                return value_fault(func, value, "it to be listed once, in its own block", format!("it in {block}"));
            }
        }
    }
    for &block in dom.reverse_postorder() {
        check_order(func, block)?;
        check_uses(func, dom, &places, block)?;
    }
    Ok(())
}

fn check_order(func: &Func, block: BlockId) -> Verdict {
    let mut previous: Option<ValueId> = None;
    for &id in &func[block].values {
        let value = &func[id];
        match value.op {
            Op::Copy if value.args.len() != 1 => return value_fault(func, id, "1 argument", value.args.len()),
            Op::Phi if value.args.len() != func[block].preds.len() => {
                let expected = format!("{}, one for each predecessor", counted(func[block].preds.len(), "argument"));
                return value_fault(func, id, expected, value.args.len());
            }
            Op::Phi if let Some(other) = previous => {
                return value_fault(func, id, "phis to come first", format!("it after {}", describe(func, other)));
            }
            Op::Phi | Op::Copy => {}
            Op::InitMem | Op::Arg | Op::Capture | Op::GetClosurePtr if block != func.entry() => {
                return value_fault(func, id, "it in the entry", format!("it in {block}"));
            }
            Op::SelectN if let [source] = value.args[..] => {
                if previous != Some(source) && func[source].ty == Ty::Mem {
                    let found =
                        previous.map_or("it first".into(), |other| format!("it after {}", describe(func, other)));
                    return value_fault(func, id, format!("it directly after {}", describe(func, source)), found);
                }
            }
            _ => previous = Some(id),
        }
    }
    Ok(())
}

fn check_uses(func: &Func, dom: &DomTree, places: &Places, block: BlockId) -> Verdict {
    // Says why `arg` is not available just before `place` in `user`.
    let absence = |arg: ValueId, user: BlockId, place: u32| match places[arg] {
        None => Some(format!("{}, which is removed", describe(func, arg))),
        Some(defined) if func[arg].block == user && defined >= place => {
            Some(format!("{}, which comes later", describe(func, arg)))
        }
        Some(_) if !dom.dominates(func[arg].block, user) => {
            Some(format!("{} in {}, which does not dominate {user}", describe(func, arg), func[arg].block))
        }
        Some(_) => None,
    };
    for (place, &value) in func[block].values.iter().enumerate() {
        for (index, &arg) in func[value].args.iter().enumerate() {
            let problem = match func[value].op {
                Op::Phi if !dom.is_reachable(func[block].pred(index)) => None,
                Op::Phi => absence(arg, func[block].pred(index), u32::MAX),
                // A phi that became a copy may stand before the phi that it copies.
                Op::Copy if func[arg].op == Op::Phi => absence(arg, block, u32::MAX),
                _ => absence(arg, block, place as u32),
            };
            if let Some(found) = problem {
                return value_fault(func, value, format!("argument {index} to be defined before it"), found);
            }
        }
    }
    match func[block].controls.iter().find_map(|&control| absence(control, block, u32::MAX)) {
        Some(found) => block_fault(func, block, "its control to be defined before it", found),
        None => Ok(()),
    }
}

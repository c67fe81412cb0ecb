//! Finds the phis that stand for just one value.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ingot_ssa::{Func, Op, Value, ValueId};

use crate::edit::same_constant;

/// Replaces each phi into which only one value, or equal constants, can flow. Says whether there were any.
pub(crate) fn remove_needless(func: &mut Func) -> bool {
    let mut phis: Vec<ValueId> = Vec::new();
    for &block in &func.order {
        let leading = func[block].values.iter().take_while(|&&value| matches!(func[value].op, Op::Phi | Op::Copy));
        phis.extend(leading.filter(|&&value| func[value].op == Op::Phi));
    }
    let total = phis.len();
    sift(func, &mut phis, |func, phi| sole_input(func, phi).map(|input| func.replace(phi, input)).is_none());
    let left = phis.len();
    remove_webs(func, phis) || left != total
}

/// Drops phis from the list until `stays` holds of all. Whether one stays depends on its inputs, so in reverse postorder
/// only a loop calls for another round. Most functions settle before that order is worth finding.
fn sift(func: &mut Func, phis: &mut Vec<ValueId>, mut stays: impl FnMut(&mut Func, ValueId) -> bool) {
    const UNORDERED_ROUNDS: usize = 2;
    for round in 0.. {
        if round == UNORDERED_ROUNDS {
            let mut ranks = SecondaryMap::new();
            func.reverse_postorder().into_iter().enumerate().for_each(|(rank, block)| ranks[block] = rank);
            phis.sort_by_cached_key(|&phi| ranks[func[phi].block]);
        }
        let before = phis.len();
        phis.retain(|&phi| stays(func, phi));
        if phis.len() == before {
            return;
        }
    }
}

fn sole_input(func: &mut Func, phi: ValueId) -> Option<ValueId> {
    let (mut sole, mut is_repeated_constant) = (None, false);
    for index in 0..func[phi].args.len() {
        let input = func.resolve_and_shorten(func[phi].args[index]);
        if input != phi && *sole.get_or_insert(input) != input {
            is_repeated_constant = true;
            sole.filter(|&first| same_constant(&func[first], &func[input]))?;
        }
    }
    sole.map(|sole| if is_repeated_constant { copy_to_entry(func, sole) } else { sole })
}

fn copy_to_entry(func: &mut Func, constant: ValueId) -> ValueId {
    let entry = func.entry();
    let copy = func.values.push(Value { block: entry, loc: func.loc, ..func[constant].clone() });
    func[entry].values.push(copy);
    copy
}

/// Handles phis that feed each other, such as those of a variable that a loop sets only to the constant that it had.
/// Each is taken to be the constant among its inputs, until an input disagrees.
fn remove_webs(func: &mut Func, mut phis: Vec<ValueId>) -> bool {
    let mut constants = SecondaryMap::<ValueId, PackedOption<ValueId>>::new();
    phis.retain(|&phi| {
        let mut leaves = func[phi].args.iter().map(|&arg| func.resolve(arg)).filter(|&arg| func[arg].op != Op::Phi);
        let Some(first) = leaves.next().filter(|&first| same_constant(&func[first], &func[first])) else {
            return false;
        };
        let agree = leaves.all(|leaf| same_constant(&func[first], &func[leaf]));
        if agree {
            constants[phi] = first.into();
        }
        agree
    });
    sift(func, &mut phis, |func, phi| {
        let own = &func[constants[phi].unwrap()];
        let agrees = |arg: ValueId| same_constant(own, &func[constants[arg].expand().unwrap_or(arg)]);
        func[phi].args.iter().all(|&arg| agrees(func.resolve(arg))) || constants[phi].take().is_none()
    });
    for &phi in &phis {
        let constant = copy_to_entry(func, constants[phi].unwrap());
        func.replace(phi, constant);
    }
    !phis.is_empty()
}

//! What ends when a function returns: its slots, and its copies of records.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Aux, Func, Layout, Op, Ty, ValueId};

pub fn has_frame(func: &Func) -> bool {
    func.live_values().any(|value| is_in_frame(func, value))
}

/// Whether an address in the frame is returned, stored or handed to a call, and so may be used once the frame has gone.
pub fn may_be_outlived(func: &Func) -> bool {
    let mut users = SecondaryMap::<ValueId, Vec<(ValueId, usize)>>::new();
    for user in func.live_values() {
        func[user].args.iter().enumerate().for_each(|(index, &arg)| users[func.resolve(arg)].push((user, index)));
    }
    let mut pending = Vec::from_iter(func.live_values().filter(|&value| is_in_frame(func, value)));
    let mut seen = EntitySet::new();
    while let Some(address) = pending.pop() {
        for &(id, index) in &users[address] {
            let user = &func[id];
            let is_only_accessed = match user.op {
                Op::Load | Op::Move | Op::Zero => true,
                Op::Store => index == 0,
                Op::MakeResult => is_record(func.sig.result_values(), index),
                Op::StaticCall => user.aux.sig().is_some_and(|sig| is_record(sig.param_values(), index)),
                _ => false,
            };
            match user.ty {
                _ if is_only_accessed => {}
                Ty::Mem => return true,
                Ty::Bool | Ty::Void => {}
                _ => pending.extend(seen.insert(id).then_some(id)),
            }
        }
    }
    false
}

fn is_in_frame(func: &Func, id: ValueId) -> bool {
    let value = &func[id];
    match value.op {
        Op::Arg => is_record(func.sig.param_values(), value.index()),
        Op::SelectN => func[func.arg(id, 0)].aux.sig().is_some_and(|sig| is_record(sig.result_values(), value.index())),
        _ => matches!(value.aux, Aux::Slot(_)) && value.ty != Ty::Mem,
    }
}

fn is_record(mut values: impl Iterator<Item = (Ty, Option<Layout>)>, index: usize) -> bool {
    values.nth(index).is_some_and(|(_, layout)| layout.is_some())
}

//! Which of a function's objects it keeps alive together.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, Func, Op, Ty, ValueId};

/// A set of the objects that are being followed, with a bit for each.
pub(super) type Objects = u64;

pub(super) const MAX_OBJECTS: usize = Objects::BITS as usize;

/// The value that `address` is an offset from.
pub(super) fn base(func: &Func, mut address: ValueId) -> ValueId {
    while matches!(func[address].op, Op::OffPtr | Op::AddPtr | Op::Copy) && func[address].ty != Ty::Mem {
        address = func[address].args[0];
    }
    address
}

/// Whether this operand of `user` is an address that goes no further than to an access.
pub(super) fn only_accesses(func: &Func, user: ValueId, operand: usize) -> bool {
    match func[user].op {
        Op::Load | Op::Store | Op::Zero | Op::NilCheck | Op::OffPtr | Op::AddPtr | Op::Copy => operand == 0,
        Op::Move => true,
        _ => false,
    }
}

/// For each object, those that are live across every call that it is live across. Only in a call can a program wait for
/// a finalizer.
///
/// `held` gives the objects that a pointer keeps alive, and `born` those that do not exist before an op.
pub(super) fn companions(
    func: &Func,
    held: impl Fn(ValueId) -> Objects,
    born: impl Fn(ValueId) -> Objects,
) -> [Objects; MAX_OBJECTS] {
    let used = |value: ValueId| if func[value].ty == Ty::Ptr { held(base(func, value)) } else { 0 };
    let mut live_in = SecondaryMap::<BlockId, Objects>::new();
    let order = func.postorder();
    loop {
        let (mut companions, mut changed) = ([Objects::MAX; MAX_OBJECTS], false);
        for &block in &order {
            let mut live = 0;
            for edge in &func[block].succs {
                let phis = func[edge.block].values.iter().map(|&id| &func[id]).filter(|value| value.op == Op::Phi);
                live |= phis.fold(live_in[edge.block], |live, phi| live | used(phi.args[edge.index as usize]));
            }
            for &id in func[block].values.iter().rev().filter(|&&id| func[id].op != Op::Phi) {
                if func[id].op.info().is_call && live != 0 {
                    (0..MAX_OBJECTS).filter(|bit| live >> bit & 1 == 1).for_each(|bit| companions[bit] &= live);
                }
                live = func[id].args.iter().fold(live, |live, &arg| live | used(arg)) & !born(id);
            }
            changed |= std::mem::replace(&mut live_in[block], live) != live;
        }
        if !changed {
            return companions;
        }
    }
}

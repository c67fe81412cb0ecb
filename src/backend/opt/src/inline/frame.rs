//! How much of its caller's frame an inlined body takes.
//!
//! A call's frame is gone when it returns, but an inlined body's stays for as long as the caller runs. If the caller
//! recurses, that is paid at every level.

use cranelift_entity::EntitySet;
use ingot_ssa::{Func, Op, Passing, Ty, Value, ValueId};
use serde::{Deserialize, Serialize};

/// A larger object goes to the heap, whatever becomes of its address.
pub const MAX_FRAME_OBJECT: u64 = 128 << 10;

/// In bytes. Escape analysis has yet to run, so some of them may go to the heap.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct FrameUse {
    /// What the body needs only while it runs.
    pub local: u64,
    /// The objects that it hands out, which only inlining can keep off the heap.
    pub handed_out: u64,
}

impl FrameUse {
    pub fn of(func: &Func) -> FrameUse {
        let outgoing = func.live_values().map(|value| outgoing_bytes(&func[value])).max().unwrap_or(0);
        let slots: u64 = func.slots.values().map(|slot| slot.layout.size).sum();
        let mut frame = FrameUse { local: outgoing + slots, handed_out: 0 };
        let mut handed_out = None;
        for id in func.live_values() {
            let bytes = object_bytes(func, &func[id]);
            if bytes == 0 {
                continue;
            }
            match handed_out.get_or_insert_with(|| outliving_values(func)).contains(id) {
                true => frame.handed_out += bytes,
                false => frame.local += bytes,
            }
        }
        frame
    }
}

/// The room that the object of this op may take in a frame.
pub(super) fn object_bytes(func: &Func, value: &Value) -> u64 {
    let count = match value.op {
        Op::Alloc | Op::MakeMap => 1,
        Op::MakeSlice => func[func.resolve(value.args[1])].as_const().unwrap_or(0) as u64,
        _ => return 0,
    };
    let bytes = value.aux.layout().map_or(0, |layout| layout.size.saturating_mul(count));
    if bytes <= MAX_FRAME_OBJECT { bytes } else { 0 }
}

/// What a call copies to and from the stack, besides scalars.
fn outgoing_bytes(call: &Value) -> u64 {
    let Some(sig) = call.aux.sig() else { return 0 };
    let copied = sig.params.iter().chain(&sig.results).filter(|param| matches!(param.passing, Passing::Memory(_)));
    copied.map(|param| param.size).sum()
}

/// The pointers that are returned or stored outside the function's own objects, and the ops that make their objects.
fn outliving_values(func: &Func) -> EntitySet<ValueId> {
    let maker = |mut address: ValueId| {
        while matches!(func[address].op, Op::OffPtr | Op::AddPtr | Op::Copy | Op::SelectN) {
            address = func[address].args[0];
        }
        matches!(func[address].op, Op::Alloc | Op::MakeSlice).then_some(address)
    };
    let (mut pending, mut contents) = (Vec::new(), Vec::new());
    for value in func.live_values().map(|value| &func[value]) {
        match value.op {
            Op::MakeResult => pending.extend(value.args.iter().filter(|&&result| func[result].ty == Ty::Ptr)),
            Op::Store if func[value.args[1]].ty == Ty::Ptr => match maker(value.args[0]) {
                Some(holder) => contents.push((holder, value.args[1])),
                None => pending.push(value.args[1]),
            },
            _ => {}
        }
    }
    contents.sort_unstable();
    let mut found = EntitySet::new();
    while let Some(id) = pending.pop() {
        if !found.insert(id) {
            continue;
        }
        match func[id].op {
            Op::SelectN => pending.push(func[id].args[0]),
            Op::Alloc | Op::MakeSlice => {
                let held = contents[contents.partition_point(|&(holder, _)| holder < id)..].iter();
                pending.extend(held.take_while(|&&(holder, _)| holder == id).map(|&(_, pointer)| pointer));
            }
            // A constructor may leave its work to a callee, as in `return setUp(&T{})`, so as to be inlined itself.
            Op::StaticCall
            | Op::OffPtr
            | Op::AddPtr
            | Op::Copy
            | Op::Phi
            | Op::CondSelect
            | Op::Box
            | Op::MakeClosure => {
                pending.extend(func[id].args.iter().filter(|&&arg| func[arg].ty == Ty::Ptr));
            }
            _ => {}
        }
    }
    found
}

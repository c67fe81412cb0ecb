//! A cheap alias analysis for the late stage, when objects are slots, symbols or behind unknown pointers.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Attrs, Aux, Func, Op, SlotId, Sym, Ty, Value, ValueId};

/// How many additions to a pointer are looked through.
const MAX_STEPS: usize = 8;

/// Bytes at a constant distance from a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub base: ValueId,
    pub offset: i64,
    pub size: i64,
    pub object: Object,
    /// The type of the access, unless it is a copy or a clearing.
    pub ty: Option<Ty>,
}

/// What a pointer is known to point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Object {
    Slot(SlotId),
    Global(Sym),
    /// The function's own copy of a parameter or of a call's result, by the value of its address.
    Passed(ValueId),
    Unknown,
}

impl Object {
    /// No other goroutine can see it, and no access to it can fault.
    pub fn is_in_frame(self) -> bool {
        matches!(self, Object::Slot(_) | Object::Passed(_))
    }
}

impl Region {
    pub fn at(func: &Func, address: ValueId, size: i64, ty: Option<Ty>) -> Region {
        let (mut base, mut offset) = (func.resolve(address), 0i64);
        while func[base].op == Op::OffPtr {
            (base, offset) = (func.arg(base, 0), offset.wrapping_add(func[base].aux_int));
        }
        Region { base, offset, size, object: object_of(func, base), ty }
    }

    pub fn read_by_load(func: &Func, load: &Value) -> Region {
        Region::at(func, load.args[0], load.ty.size() as i64, Some(load.ty))
    }

    /// For a `Store`, a `Zero` or a `Move`.
    pub fn written_by(func: &Func, write: &Value) -> Region {
        Region::at(func, write.args[0], write.aux_int, (write.op == Op::Store).then(|| func[write.args[1]].ty))
    }

    pub fn end(self) -> i64 {
        self.offset.wrapping_add(self.size)
    }

    /// Whether the two start from the same address.
    pub fn shares_base(self, func: &Func, other: Region) -> bool {
        let is_named = |region: Region| func[region.base].args.is_empty() && region.object != Object::Unknown;
        self.base == other.base || self.object == other.object && is_named(self) && is_named(other)
    }

    pub fn contains(self, func: &Func, other: Region) -> bool {
        self.shares_base(func, other) && self.offset <= other.offset && other.end() <= self.end()
    }
}

fn object_of(func: &Func, mut pointer: ValueId) -> Object {
    let in_memory = |(_, layout): (Ty, Option<_>)| layout.is_some();
    for _ in 0..MAX_STEPS {
        let value = &func[pointer];
        let index = value.aux_int as usize;
        return match (value.op, value.aux) {
            (Op::OffPtr | Op::AddPtr, _) => {
                pointer = func.arg(pointer, 0);
                continue;
            }
            (Op::LocalAddr, Aux::Slot(slot)) => Object::Slot(slot),
            (Op::Addr, Aux::Sym(sym)) => Object::Global(sym),
            (Op::Arg, _) if func.sig.param_values().nth(index).is_some_and(in_memory) => Object::Passed(pointer),
            (Op::SelectN, _)
                if let Some(sig) = func[value.args[0]].aux.sig()
                    && sig.result_values().nth(index).is_some_and(in_memory) =>
            {
                Object::Passed(pointer)
            }
            _ => Object::Unknown,
        };
    }
    Object::Unknown
}

/// The size of what argument `index` of `user` points to, if it is a parameter or a result that is passed by copying.
pub(crate) fn passed_size(func: &Func, user: &Value, index: usize) -> Option<i64> {
    let (_, layout) = match (user.op, user.aux) {
        (Op::MakeResult, _) => func.sig.result_values().nth(index)?,
        (_, Aux::Call(_, sig)) => sig.param_values().nth(index)?,
        (_, Aux::Sig(sig)) => sig.param_values().nth(index.checked_sub(1)?)?,
        _ => return None,
    };
    layout.map(|layout| layout.size as i64)
}

pub(crate) struct Aliases {
    /// The slots that an unknown pointer, a callee or a panic may reach.
    exposed: EntitySet<SlotId>,
    readers: SecondaryMap<SlotId, Readers>,
}

/// The ops that visibly read a slot.
#[derive(Clone, Copy, Default, PartialEq)]
enum Readers {
    #[default]
    None,
    One(ValueId),
    Several,
}

impl Aliases {
    pub fn new(func: &Func) -> Aliases {
        let (mut exposed, mut readers) = (EntitySet::new(), SecondaryMap::new());
        exposed.extend(func.slots.iter().filter(|(_, slot)| slot.pinned).map(|(id, _)| id));
        if func.slots.is_empty() {
            return Aliases { exposed, readers };
        }
        for id in func.live_values() {
            let value = &func[id];
            for (index, &arg) in value.args.iter().enumerate().filter(|&(_, &arg)| func[arg].ty.is_address()) {
                let Object::Slot(slot) = object_of(func, func.resolve(arg)) else { continue };
                let stays_visible = match value.op {
                    Op::Load | Op::Move | Op::Zero | Op::NilCheck | Op::Copy => true,
                    Op::OffPtr | Op::AddPtr => object_of(func, id) == Object::Slot(slot),
                    Op::Store => index == 0,
                    _ => passed_size(func, value, index).is_some(),
                };
                if !stays_visible {
                    exposed.insert(slot);
                }
                let only_names = matches!(value.op, Op::OffPtr | Op::AddPtr | Op::Copy | Op::NilCheck);
                let only_writes = matches!(value.op, Op::Store | Op::Move | Op::Zero) && index == 0;
                if !only_names && !only_writes {
                    readers[slot] = if readers[slot] == Readers::None { Readers::One(id) } else { Readers::Several };
                }
            }
        }
        Aliases { exposed, readers }
    }

    /// Whether only the accesses that visibly name this object can touch it.
    pub fn is_private(&self, object: Object) -> bool {
        matches!(object, Object::Slot(slot) if !self.exposed.contains(slot))
    }

    /// Whether nothing but `reader` reads this object, and that only once.
    pub fn is_read_only_by(&self, object: Object, reader: ValueId) -> bool {
        self.is_private(object) && matches!(object, Object::Slot(slot) if self.readers[slot] == Readers::One(reader))
    }

    /// Whether writing `written` may change what an access to `read` finds.
    pub fn may_overlap(&self, func: &Func, written: Region, read: Region) -> bool {
        if written.shares_base(func, read) {
            return written.offset < read.end() && read.offset < written.end();
        }
        if lies_beyond(func, written, read) || lies_beyond(func, read, written) {
            return false;
        }
        match (written.object, read.object) {
            (Object::Unknown, object) | (object, Object::Unknown) => {
                !self.is_private(object) && !would_break_pointer(func, written, read)
            }
            (first, second) => first == second,
        }
    }

    /// Whether an op of type `Mem` may change `region`.
    pub fn may_change(&self, func: &Func, effect: &Value, region: Region) -> bool {
        match effect.op {
            Op::Store | Op::Zero | Op::Move => self.may_overlap(func, Region::written_by(func, effect), region),
            Op::VarDef => match (effect.aux, region.object) {
                (Aux::Slot(slot), Object::Unknown) => self.exposed.contains(slot),
                (aux, object) => matches!((aux, object), (Aux::Slot(slot), Object::Slot(same)) if slot == same),
            },
            Op::InitMem => true,
            _ => !self.is_private(region.object) || effect.op.info().is_call && may_show_stack_move(func, region),
        }
    }
}

/// Whether `element` is in an array that starts after `field` ends, in one object, by an index too narrow to go round.
fn lies_beyond(func: &Func, element: Region, field: Region) -> bool {
    let address = &func[element.base];
    if address.op != Op::AddPtr {
        return false;
    }
    let array = Region::at(func, address.args[0], 0, None);
    let is_natural = |offset: i64| (0..1 << 32).contains(&offset);
    array.base == field.base
        && [array.offset, element.offset, field.offset].into_iter().all(is_natural)
        && field.end() <= array.offset + element.offset
        && most_bits(func, func.arg(element.base, 1), MAX_STEPS / 2) <= 48
}

/// How many low bits of a word may be set.
fn most_bits(func: &Func, id: ValueId, steps: usize) -> u32 {
    use Op::*;
    let operand = |index| if steps == 0 { 64 } else { most_bits(func, func.arg(id, index), steps - 1) };
    let count = || func[func.arg(id, 1)].as_const().and_then(|count| u8::try_from(count).ok()).map(u32::from);
    match func[id].op {
        Const64 => 64 - func[id].aux_int.leading_zeros(),
        ZeroExt8to64 => 8,
        ZeroExt16to64 => 16,
        ZeroExt32to64 => 32,
        And64 => operand(0).min(operand(1)),
        Mul64 => (operand(0) + operand(1)).min(64),
        Lsh64x64 => count().map_or(64, |count| (operand(0) + count).min(64)),
        Rsh64Ux64 => count().map_or(64, |count| 64u32.saturating_sub(count)),
        _ => 64,
    }
}

/// Whether the region reads a pointer in the frame as a number. A call may move the stack, and so change that number.
fn may_show_stack_move(func: &Func, region: Region) -> bool {
    let Object::Slot(slot) = region.object else { return false };
    let layout = func.slots[slot].layout;
    let is_pointer = match func[region.base].op {
        Op::LocalAddr => layout.has_pointer_at(region.offset as u64),
        _ => layout.has_pointers() && !func.attrs.contains(Attrs::TYPED_MEMORY),
    };
    is_pointer && region.ty.is_some_and(|ty| !ty.is_address())
}

/// Whether the write would put a float or a narrow integer into the pointer that is read. The collector forbids that,
/// so the two are apart, unless they visibly come from one pointer.
fn would_break_pointer(func: &Func, written: Region, read: Region) -> bool {
    let root = |region: Region| {
        let earlier = |&it: &ValueId| matches!(func[it].op, Op::OffPtr | Op::AddPtr).then(|| func.arg(it, 0));
        std::iter::successors(Some(region.base), earlier).take(MAX_STEPS).last()
    };
    read.ty == Some(Ty::Ptr)
        && written.ty.is_some_and(|ty| ty.is_float() || ty.size() < Ty::Ptr.size())
        && (func.attrs.contains(Attrs::TYPED_MEMORY) || root(written) != root(read))
}

//! Removes writes that nothing can read.

use cranelift_entity::EntitySet;
use ingot_ssa::{Aux, BlockId, BlockKind, Func, Op, SlotId, ValueId};

use crate::alias::{Aliases, Object, Region};
use crate::edit::skip_effect;
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Stores,
    summary: "removes dead stores and unread slots",
    description: "A store, copy or clearing goes if its block overwrites all of it before a load, a call, a check that \
        fails or an access that faults could show it. A slot that is never read goes with all the writes to it.",
    run,
};

/// How many overwritten regions are remembered at a time.
const MAX_SHADOWS: usize = 24;

fn run(func: &mut Func) -> bool {
    let aliases = Aliases::new(func);
    let mut changed = !func.slots.is_empty() && remove_unread_slots(func, &aliases);
    let may_recover = func.order.iter().any(|&block| func[block].kind == BlockKind::Defer);
    let mut shadows = Shadows { aliases: &aliases, may_recover, regions: Vec::new() };
    for position in 0..func.order.len() {
        changed |= shadows.sweep(func, func.order[position]);
    }
    if changed {
        func.remove_copies();
    }
    false
}

fn slot_of(func: &Func, address: ValueId) -> Option<SlotId> {
    match Region::at(func, address, 0, None).object {
        Object::Slot(slot) => Some(slot),
        _ => None,
    }
}

fn remove_unread_slots(func: &mut Func, aliases: &Aliases) -> bool {
    let mut pending: Vec<SlotId> = func.slots.keys().filter(|&slot| !aliases.is_private(Object::Slot(slot))).collect();
    let mut copies: Vec<(SlotId, SlotId)> = Vec::new();
    let mut writes: Vec<(ValueId, SlotId)> = Vec::new();
    for id in func.live_values() {
        let value = &func[id];
        let written = match (value.op, value.aux) {
            (Op::OffPtr | Op::AddPtr | Op::Copy, _) => continue,
            (Op::VarDef, Aux::Slot(slot)) => Some(slot),
            (Op::Store | Op::Zero | Op::Move, _) => slot_of(func, value.args[0]),
            _ => None,
        };
        writes.extend(written.map(|slot| (id, slot)));
        let sources = value.args.iter().skip(usize::from(written.is_some())).filter(|&&arg| func[arg].ty.is_address());
        for source in sources.filter_map(|&arg| slot_of(func, arg)) {
            match written {
                Some(destination) => copies.push((destination, source)),
                None => pending.push(source),
            }
        }
    }
    copies.sort_unstable();
    let mut read = EntitySet::with_capacity(func.slots.len());
    while let Some(slot) = pending.pop() {
        if read.insert(slot) {
            let into_slot =
                copies[copies.partition_point(|copy| copy.0 < slot)..].iter().take_while(|copy| copy.0 == slot);
            pending.extend(into_slot.map(|&(_, source)| source));
        }
    }
    writes.retain(|&(_, slot)| !read.contains(slot));
    writes.iter().for_each(|&(write, _)| skip_effect(func, write));
    !writes.is_empty()
}

/// Walking a block backwards, the regions that will be overwritten before they are read.
struct Shadows<'a> {
    aliases: &'a Aliases,
    /// A deferred call can see the frame after a check fails.
    may_recover: bool,
    regions: Vec<Region>,
}

impl Shadows<'_> {
    fn sweep(&mut self, func: &mut Func, block: BlockId) -> bool {
        self.regions.clear();
        let mut changed = false;
        for place in (0..func[block].values.len()).rev() {
            let id = func[block].values[place];
            let value = &func[id];
            match value.op {
                Op::Store | Op::Zero | Op::Move => {
                    let written = Region::written_by(func, value);
                    let is_self_copy = value.op == Op::Move && value.args[0] == value.args[1];
                    if is_self_copy || self.regions.iter().any(|shadow| shadow.contains(func, written)) {
                        skip_effect(func, id);
                        changed = true;
                        continue;
                    }
                    self.write(written);
                    self.add(func, written);
                    if value.op == Op::Move {
                        self.read(func, Region::at(func, value.args[1], value.aux_int, None));
                    }
                }
                Op::VarDef | Op::Copy | Op::Phi => {}
                _ if self.regions.is_empty() => {}
                Op::Load => self.read(func, Region::read_by_load(func, value)),
                Op::NilCheck | Op::BoundsCheck => self.panic(|_| false),
                // At a call, the collector reads every pointer of a slot that is live.
                op if op.info().takes_memory => self.regions.clear(),
                _ => {}
            }
        }
        changed
    }

    fn add(&mut self, func: &Func, mut new: Region) {
        self.regions.retain(|old| {
            let touches = old.shares_base(func, new) && old.offset <= new.end() && new.offset <= old.end();
            if touches {
                let offset = old.offset.min(new.offset);
                new = Region { offset, size: old.end().max(new.end()) - offset, ty: None, ..new };
            }
            !touches
        });
        if self.regions.len() == MAX_SHADOWS {
            self.regions.remove(0);
        }
        self.regions.push(new);
    }

    /// Forgets the regions that can be seen after a panic here, but for those that are `spared`.
    fn panic(&mut self, spared: impl Fn(Region) -> bool) {
        let is_gone = |region: Region| !self.may_recover && region.object.is_in_frame();
        self.regions.retain(|&region| is_gone(region) || spared(region));
    }

    /// An unknown pointer may lead to mapped memory, whose faults a program can recover from. As with the stock
    /// compiler, an earlier write through that same pointer is taken to have faulted first.
    fn write(&mut self, place: Region) {
        if place.object == Object::Unknown {
            self.panic(|region| region.base == place.base);
        } else if self.may_recover || !place.object.is_in_frame() {
            // Without an earlier write through an unknown pointer, its fault would come after this one.
            self.regions.retain(|region| region.object != Object::Unknown);
        }
    }

    fn read(&mut self, func: &Func, read: Region) {
        // An object may end past its mapping, so even a write through the same pointer stays.
        if read.object == Object::Unknown {
            self.panic(|_| false);
        }
        self.regions.retain(|&shadow| !self.aliases.may_overlap(func, shadow, read));
    }
}

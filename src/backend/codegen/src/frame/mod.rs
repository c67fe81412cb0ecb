//! Lays out the frame and describes it to the collector.
//!
//! From the stack pointer up: the link register's word if the machine has one, the outgoing arguments, the locals,
//! the saved frame pointer, one word (the return address, or the caller's link register), and the function's own
//! argument area.

mod bare;
mod cells;
mod exposure;
mod late_checks;
mod liveness;
mod maps;
mod packing;

use cranelift_entity::EntitySet;
use ingot_opt::Frequencies;
use ingot_ssa::{Abi, Attrs, Aux, BlockId, BlockKind, Func, Op, SlotId, Ty, Value, word_size};
use rustc_hash::FxHashMap;

pub(crate) use bare::BareBlocks;
pub(crate) use exposure::exposed_slots;
pub use maps::{Bitmaps, StackMaps, StackObject};

use crate::abi::{Convention, Location, SlotHome};
use crate::allocate::{Allocation, Step};
use crate::bits::Bits;
use crate::flow::Flow;
use crate::lir::{Action, Instruction, Lir, Role};
use crate::{CConvention, Frame, Machine, Reg, RegSet, RegisterArg, foreign, vectors};
use cells::Cells;
use liveness::Liveness;
use maps::{MapBuilder, add_pointer_words};
use packing::{ArgumentHome, Bin, Packing};

/// The largest frame, arguments included.
pub(crate) const MAX_FRAME_SIZE: u64 = 1 << 30;
/// The runtime keeps this much below the stack's limit for functions that do not check it.
const UNCHECKED_FRAME_SIZE: u32 = 128;
/// A pointer-free local above this size goes below the others, where it does not lengthen the stack maps.
const BULKY_SIZE: u64 = 1024;

/// Whether the frame that the function comes to have, once it is optimised, could be too large.
pub fn may_exceed_frame_limit(func: &Func) -> bool {
    // Passes copy calls and values, but not nearly so many times.
    const MARGIN: u64 = 64;
    let sigs = func.live_values().filter_map(|value| func[value].aux.sig()).chain([func.sig]);
    let passed = sigs.flat_map(|sig| sig.get().params.iter().chain(&sig.get().results)).map(|param| param.size);
    let slots = func.slots.values().map(|slot| slot.layout.size);
    let spills = func.values.len() as u64 * word_size();
    passed.chain(slots).fold(spills, u64::saturating_add) > MAX_FRAME_SIZE / MARGIN
}

/// Whether it calls code that keeps nearly all registers, but may need the link register and some stack.
fn calls_routine(value: &Value) -> bool {
    value.op == Op::WB || value.ty == Ty::Tuple && value.op.info().has("calls")
}

pub(crate) struct FramePlan {
    pub frame: Frame,
    pub spills: Vec<i32>,
    /// The others have no place.
    pub slots_in_use: EntitySet<SlotId>,
    /// The offset and the number of words of each run that the prologue zeroes.
    pub zeroed: Vec<(i32, u32)>,
    pub maps: StackMaps,
    /// For each call instruction that needs more than `pinned_map`: its stack map, and the arguments in their homes.
    pub call_maps: FxHashMap<u32, (u32, u16)>,
    /// The stack map where nothing more is live than always is.
    pub pinned_map: u32,
    pub checks_stack: bool,
    /// The blocks that check it, if the entry does not.
    pub late_checks: Option<EntitySet<BlockId>>,
    pub bare: BareBlocks,
}

/// What is known of the function before its frame is.
pub(crate) struct Planner<'a> {
    pub func: &'a Func,
    pub flow: &'a Flow,
    pub lir: &'a Lir,
    pub frequencies: &'a Frequencies,
    pub convention: &'a Convention,
    pub exposed: &'a EntitySet<SlotId>,
    /// The registers of the arguments that a traceback shows.
    pub shown: &'a [Reg],
    pub machine: &'a Machine,
    pub c: Option<&'a dyn CConvention>,
    /// Whether some paths may do without the frame.
    pub may_leave_frame: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Calls {
    None,
    /// Only into the runtime, where the stack is checked before it can run out.
    Shallow,
    Any,
}

impl Planner<'_> {
    /// `None` if the frame is too large.
    pub fn plan(&self, allocation: &mut Allocation) -> Option<FramePlan> {
        let cells = Cells::new(self.func, self.convention, self.exposed, &vectors::spill_sizes(self.lir, allocation));
        let mut homes = self.argument_homes(allocation);
        homes.retain(|home| cells[home.cell].size == word_size());
        let liveness = liveness::analyse(self.func, self.flow, self.lir, allocation, &cells, &homes);
        let (calls, in_use) = self.survey();
        let saved = self.c.map_or(RegSet::EMPTY, |_| foreign::overwritten(self.lir, allocation, self.machine.avoided));
        let own = &self.convention.own;
        let packing = packing::pack(&cells, &liveness, ((own.size - own.spill_start) / word_size()) as usize, &homes);
        let (mut frame, spills) = self.lay_out(&cells, packing, &in_use, calls, saved, &allocation.steps)?;
        self.describe_entry(&mut frame);
        let is_small_leaf = calls < Calls::Any && frame.size < UNCHECKED_FRAME_SIZE;
        let mut plan = FramePlan {
            zeroed: self.zeroed_runs(&frame, &cells, &liveness.at_start[self.func.entry()]),
            frame,
            spills,
            slots_in_use: in_use.clone(),
            maps: StackMaps::default(),
            call_maps: FxHashMap::default(),
            pinned_map: 0,
            checks_stack: !is_small_leaf && !self.func.attrs.contains(Attrs::NO_SPLIT),
            late_checks: None,
            bare: BareBlocks::default(),
        };
        plan.bare = self.bare_blocks(&plan, allocation, &liveness.at_start);
        plan.late_checks = self.late_checks(&plan, allocation);
        if self.c.is_none() {
            self.make_maps(&mut plan, &cells, &liveness, &in_use);
        }
        Some(plan)
    }

    /// A spill writes a whole word, so only an argument that starts one can have its home.
    fn argument_homes(&self, allocation: &Allocation) -> Vec<ArgumentHome> {
        let own = &self.convention.own;
        let home = |&(arrival, cell): &(Reg, u32)| {
            let offset = own.params.iter().find_map(|&location| match location {
                Location::Reg { reg, spill, .. } if reg == arrival && spill % word_size() == 0 && spill < own.size => {
                    Some(spill - own.spill_start)
                }
                _ => None,
            })?;
            let bit = self.shown.iter().position(|&reg| reg == arrival)?;
            Some(ArgumentHome { cell: cell as usize, word: (offset / word_size()) as usize, bit })
        };
        allocation.argument_spills.iter().filter_map(home).collect()
    }

    /// What the function calls, and which slots it names.
    fn survey(&self) -> (Calls, EntitySet<SlotId>) {
        let func = self.func;
        let mut calls = Calls::None;
        let mut in_use = EntitySet::new();
        in_use.extend(func.slots.iter().filter(|(_, slot)| slot.pinned).map(|(id, _)| id));
        for inst in &self.lir.insts {
            calls = calls.max(self.calls_of(inst));
            if let Action::Op(id) = inst.action
                && let Aux::Slot(slot) = func[id].aux
            {
                in_use.insert(slot);
            }
        }
        (calls, in_use)
    }

    fn calls_of(&self, inst: &Instruction) -> Calls {
        let func = self.func;
        // The runtime's chains of unchecked frames are long enough already.
        let in_runtime = func.attrs.contains(Attrs::RUNTIME);
        let is_shallow = match inst.action {
            Action::Call(id) => {
                let block = &func[func[id].block];
                let never_returns = block.kind == BlockKind::Exit && block.controls[0] == id;
                never_returns && (!in_runtime || func[id].args.len() == 1)
            }
            Action::Op(id) if calls_routine(&func[id]) => !in_runtime,
            _ => return Calls::None,
        };
        if is_shallow { Calls::Shallow } else { Calls::Any }
    }

    /// Go's register convention preserves the frame pointer, and the runtime adjusts it when a stack moves. But some
    /// assembly overwrites it, which Go's own code survives, and the runtime switches stacks by hand.
    fn may_trust_frame_pointer(&self) -> bool {
        let calls_assembly = |inst: &Instruction| match inst.action {
            Action::Call(id) => self.func[id].aux.sig().is_none_or(|sig| sig.abi != Abi::Registers),
            _ => false,
        };
        self.machine.frame_pointer_reach > 0
            && self.c.is_none()
            && !self.func.attrs.contains(Attrs::RUNTIME)
            && !self.lir.insts.iter().any(calls_assembly)
    }

    /// Returns the frame and the offset of each spill slot.
    fn lay_out(
        &self,
        cells: &Cells,
        Packing { mut bins, bin_of }: Packing,
        in_use: &EntitySet<SlotId>,
        calls: Calls,
        saved: RegSet,
        steps: &[Step],
    ) -> Option<(Frame, Vec<i32>)> {
        let own = &self.convention.own;
        let spill_area_words = ((own.size - own.spill_start) / word_size()) as usize;
        let mut slot_bins = Vec::new();
        for slot in in_use.iter().filter(|&slot| self.convention.slot_homes[slot] == SlotHome::Local) {
            let layout = self.func.slots[slot].layout;
            let bin = cells.of_slot(slot).and_then(|cell| bin_of[cell]).unwrap_or_else(|| {
                bins.push(Bin {
                    size: layout.size.next_multiple_of(word_size()),
                    may_hold_pointers: layout.has_pointers(),
                });
                bins.len() - 1
            });
            slot_bins.push((slot, bin));
        }

        let mut order: Vec<usize> = (spill_area_words..bins.len()).collect();
        order.sort_by_key(|&bin| (bins[bin].may_hold_pointers || bins[bin].size <= BULKY_SIZE, bins[bin].size));
        let trusts_frame_pointer = self.may_trust_frame_pointer();
        if trusts_frame_pointer {
            packing::favour_busiest(&mut order, &bins, &bin_of, steps, self.machine.frame_pointer_reach.into());
        }
        let mut offsets = vec![0; bins.len()];
        let link_bytes = u64::from(self.machine.link_bytes);
        let mut end = link_bytes + self.convention.outgoing_size;
        for &bin in &order {
            // C may ask for the alignment of a vector.
            if self.c.is_some() && bins[bin].size >= 2 * word_size() {
                end = end.next_multiple_of(2 * word_size());
            }
            offsets[bin] = end;
            end = end.saturating_add(bins[bin].size);
        }
        if end.saturating_add(own.size) > MAX_FRAME_SIZE {
            return None;
        }
        let has_frame = end > link_bytes || calls != Calls::None || saved != RegSet::EMPTY;
        let (links, return_address) = self.c.map_or((u64::from(self.machine.frame_pointer_bytes), 0), |c| {
            (c.saved_size(saved).into(), c.return_address_size().into())
        });
        let aligned = (end + links + return_address).next_multiple_of(self.machine.stack_align.into());
        let size = if has_frame { aligned - return_address } else { 0 };
        let args = size + if self.c.is_some() { return_address } else { word_size() };
        for (word, offset) in offsets[..spill_area_words].iter_mut().enumerate() {
            *offset = args + own.spill_start + word as u64 * word_size();
        }

        let mut frame = Frame { size: size as u32, saved, trusts_frame_pointer, ..Frame::default() };
        for (slot, &home) in self.convention.slot_homes.iter() {
            frame.slots[slot] = match home {
                SlotHome::Param(offset) | SlotHome::Result(offset) => (args + offset) as i32,
                SlotHome::Outgoing | SlotHome::Local => link_bytes as i32,
            };
        }
        for (slot, bin) in slot_bins {
            frame.slots[slot] = offsets[bin] as i32;
        }
        Some((frame, bin_of.iter().map(|bin| bin.map_or(0, |bin| offsets[bin] as i32)).collect()))
    }

    fn is_received(&self, reg: Reg) -> bool {
        self.lir.operands(&self.lir.insts[0]).iter().any(|operand| operand.role == Role::FixedDef(reg))
    }

    /// Only the registers that the body reads, or that a debugger shows, need to survive the growing of the stack.
    fn describe_entry(&self, frame: &mut Frame) {
        frame.uses_context = self.is_received(self.machine.context);
        for &location in &self.convention.own.params {
            if let Location::Reg { reg, ty, spill } = location
                && (self.is_received(reg) || !self.func.debug.bindings.is_empty())
            {
                frame.register_args.push(RegisterArg { reg, ty, offset: (word_size() + spill) as i32 });
            }
        }
    }

    /// Pinned slots, and the pointers that the collector could otherwise see before they are set.
    fn zeroed_runs(&self, frame: &Frame, cells: &Cells, at_entry: &Bits) -> Vec<(i32, u32)> {
        let func = self.func;
        let pinned = func.slots.iter().filter(|(_, slot)| slot.pinned).map(|(id, slot)| (id, slot.layout.size));
        let unset = at_entry.iter().filter_map(|cell| cells[cell].slot);
        let mut extents: Vec<(i32, i32)> = pinned
            .chain(unset.map(|slot| (slot, func.slots[slot].layout.pointer_bytes())))
            .filter(|&(slot, size)| size != 0 && !matches!(self.convention.slot_homes[slot], SlotHome::Param(_)))
            .map(|(slot, size)| (frame.slots[slot], frame.slots[slot] + size as i32))
            .map(|(start, end)| (start / word_size() as i32, (end as u64).div_ceil(word_size()) as i32))
            .collect();
        extents.sort_unstable();
        extents.dedup_by(|next, run| {
            let touches = next.0 <= run.1;
            if touches {
                run.1 = run.1.max(next.1);
            }
            touches
        });
        extents.into_iter().map(|(start, end)| (start * word_size() as i32, (end - start) as u32)).collect()
    }

    fn make_maps(&self, plan: &mut FramePlan, cells: &Cells, liveness: &Liveness, in_use: &EntitySet<SlotId>) {
        let (func, frame, word) = (self.func, &plan.frame, word_size() as i32);
        let size = frame.size as i32;
        let locals_end = size - self.machine.frame_pointer_bytes as i32;
        let rebase = |offset: i32| if offset > size { offset - (size + word) } else { offset - locals_end };
        let add_slot = |words: &mut Vec<i32>, slot| {
            add_pointer_words(words, rebase(frame.slots[slot]), func.slots[slot].layout);
        };
        let is_param = |&slot: &SlotId| matches!(self.convention.slot_homes[slot], SlotHome::Param(_));
        let pinned_slots = || in_use.iter().filter(|&slot| func.slots[slot].pinned);
        let mut builder = MapBuilder::default();

        let saved_pointers = frame.register_args.iter().filter(|arg| arg.ty == Ty::Ptr && self.is_received(arg.reg));
        let mut entry: Vec<i32> = saved_pointers.map(|arg| (arg.offset - word) / word).collect();
        let live_on_entry = liveness.at_start[func.entry()].iter().filter_map(|cell| cells[cell].slot);
        live_on_entry.chain(pinned_slots()).filter(is_param).for_each(|slot| add_slot(&mut entry, slot));
        builder.add(&mut entry);

        let mut pinned = Vec::new();
        pinned_slots().for_each(|slot| add_slot(&mut pinned, slot));
        plan.pinned_map = builder.add(&mut pinned);

        plan.call_maps.reserve(liveness.calls.len());
        let mut words = Vec::with_capacity(32);
        let mut known: FxHashMap<&Bits, u32> = FxHashMap::default();
        for (inst, live, in_place) in liveness.calls.iter().rev() {
            let map = *known.entry(live).or_insert_with(|| {
                words.clone_from(&pinned);
                for cell in live.iter() {
                    match cells[cell].slot {
                        Some(slot) => add_slot(&mut words, slot),
                        None => words.push(rebase(plan.spills[cell]) / word),
                    }
                }
                builder.add(&mut words)
            });
            plan.call_maps.insert(*inst, (map, *in_place));
        }

        let is_object = |&slot: &SlotId| self.exposed.contains(slot) && func.slots[slot].layout.has_pointers();
        let object = |slot| StackObject { offset: rebase(frame.slots[slot]), layout: func.slots[slot].layout };
        let mut objects: Vec<StackObject> = in_use.iter().filter(is_object).map(object).collect();
        objects.sort_by_key(|object| object.offset);
        plan.maps = builder.finish(objects);
    }
}

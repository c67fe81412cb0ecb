//! Turns what a convention passes on the stack into loads and stores.
//!
//! Afterwards each signature lists only what travels in registers, and `Arg` and `SelectN` count only those.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{
    Abi, Args, Attrs, Aux, BlockId, Func, Layout, LayoutData, Loc, Op, Param, Pointers, Sig, Signature, Slot, SlotId,
    Ty, ValueId, WORD,
};

use super::{Assignment, Location};
use crate::Machine;

/// Where a slot is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SlotHome {
    #[default]
    Local,
    /// At this offset in the function's own argument area.
    Param(u64),
    Result(u64),
    /// The argument area of every call.
    Outgoing,
}

/// What is left to know of the convention once it is explicit.
pub(crate) struct Convention {
    /// For the function's signature as it was.
    pub own: Assignment,
    pub slot_homes: SecondaryMap<SlotId, SlotHome>,
    pub outgoing_size: u64,
}

pub(crate) fn make_explicit(func: &mut Func, machine: &Machine) -> Convention {
    func.remove_copies();
    let own = Assignment::new(&func.sig, machine);
    let mut rewriter = Rewriter {
        block: func.entry(),
        loc: func.loc,
        func,
        machine,
        values: Vec::new(),
        slot_homes: SecondaryMap::new(),
        outgoing: None,
        outgoing_size: 0,
    };
    rewriter.entry(&own.params);
    let result_slots = rewriter.result_slots(&own.results);
    for position in 0..rewriter.func.order.len() {
        rewriter.block(rewriter.func.order[position], &own.results, &result_slots);
    }
    let Rewriter { slot_homes, outgoing_size, .. } = rewriter;
    if !own.all_in_registers() {
        func.sig = registers_only(func.sig.abi, &own);
        func.remove_copies();
    }
    Convention { own, slot_homes, outgoing_size }
}

fn registers_only(abi: Abi, assignment: &Assignment) -> Sig {
    let scalars = |locations: &[Location]| {
        let scalar = |location: &Location| match *location {
            Location::Reg { ty, .. } => Some(Param::scalar(ty)),
            _ => None,
        };
        locations.iter().filter_map(scalar).collect()
    };
    Sig::new(Signature { abi, params: scalars(&assignment.params), results: scalars(&assignment.results) })
}

/// The index of a value among those that are in registers.
fn register_index(locations: &[Location], index: usize) -> i64 {
    locations[..index].iter().filter(|location| location.is_reg()).count() as i64
}

/// The offset and layout of a value that is on the stack.
fn stack_extent(location: Location) -> Option<(u64, Layout)> {
    match location {
        Location::Reg { .. } => None,
        Location::Memory { offset, layout } => Some((offset, layout)),
        Location::Stack { offset, ty } => {
            let pointers = Vec::from_iter((ty == Ty::Ptr).then_some(Pointers::Word { offset: 0 }));
            Some((offset, Layout::new(LayoutData { size: ty.size(), align: ty.size(), pointers, descriptor: None })))
        }
    }
}

struct Rewriter<'a> {
    func: &'a mut Func,
    machine: &'a Machine,
    block: BlockId,
    loc: Loc,
    /// The new list of `block`.
    values: Vec<ValueId>,
    slot_homes: SecondaryMap<SlotId, SlotHome>,
    outgoing: Option<SlotId>,
    outgoing_size: u64,
}

impl Rewriter<'_> {
    fn add(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let value = self.func.new_value(self.block, self.loc, op, ty, args);
        (self.func[value].aux_int, self.func[value].aux) = (aux_int, aux);
        self.values.push(value);
        value
    }

    fn new_slot(&mut self, layout: Layout, home: SlotHome) -> SlotId {
        let in_arguments = matches!(home, SlotHome::Param(_) | SlotHome::Result(_));
        let pinned = in_arguments && self.func.attrs.contains(Attrs::PINNED_ARGS);
        let slot = self.func.slots.push(Slot { layout, pinned });
        self.slot_homes[slot] = home;
        slot
    }

    fn address(&mut self, slot: SlotId) -> ValueId {
        self.add(Op::LocalAddr, Ty::Ptr, 0, Aux::Slot(slot), &[])
    }

    fn offset(&mut self, base: ValueId, offset: u64) -> ValueId {
        self.add(Op::OffPtr, Ty::Ptr, offset as i64, Aux::None, &[base])
    }

    fn outgoing_address(&mut self, offset: u64) -> ValueId {
        let slot = self.outgoing.unwrap_or_else(|| self.new_slot(LayoutData::plain(0, WORD), SlotHome::Outgoing));
        self.outgoing = Some(slot);
        let base = self.address(slot);
        self.offset(base, offset)
    }

    /// Makes `value` a load, in the list's next place.
    fn become_load(&mut self, value: ValueId, address: ValueId, memory: ValueId) {
        self.func[value].reset(Op::Load, &[address, memory]);
        self.values.push(value);
    }

    fn become_address(&mut self, value: ValueId, slot: SlotId) {
        self.func[value].reset(Op::LocalAddr, &[]);
        self.func[value].aux = Aux::Slot(slot);
        self.values.push(value);
    }

    fn store(&mut self, location: Location, address: ValueId, value: ValueId, memory: ValueId) -> ValueId {
        let (op, size, aux) = match location {
            Location::Memory { layout, .. } => (Op::Move, layout.size, Aux::Layout(layout)),
            Location::Stack { ty, .. } | Location::Reg { ty, .. } => (Op::Store, ty.size(), Aux::None),
        };
        self.add(op, Ty::Mem, size as i64, aux, &[address, value, memory])
    }

    /// Puts what the function receives first in its entry block.
    fn entry(&mut self, params: &[Location]) {
        let old = std::mem::take(&mut self.func[self.block].values);
        let is_received = |op| matches!(op, Op::InitMem | Op::Arg | Op::Capture | Op::GetClosurePtr);
        let (received, rest): (Vec<_>, Vec<_>) = old.into_iter().partition(|&value| is_received(self.func[value].op));
        let find = |func: &Func, op| received.iter().copied().find(|&value| func[value].op == op);
        let memory = find(self.func, Op::InitMem).expect("an entry block has InitMem");
        self.values.push(memory);
        let param_slot =
            |&location| stack_extent(location).map(|(offset, layout)| self.new_slot(layout, SlotHome::Param(offset)));
        let slots: Vec<Option<SlotId>> = params.iter().map(param_slot).collect();
        let mut closure = None;
        for &value in &received {
            let index = self.func[value].aux_int as usize;
            match self.func[value].op {
                Op::Arg => self.receive_param(value, params, slots[index], memory),
                Op::Capture => {
                    let record =
                        *closure.get_or_insert_with(|| self.add(Op::GetClosurePtr, Ty::Ptr, 0, Aux::None, &[]));
                    let address = self.offset(record, capture_offset(&self.func.captures, index));
                    self.become_load(value, address, memory);
                }
                Op::GetClosurePtr => self.values.push(value),
                _ => {}
            }
        }
        self.values.extend(rest);
        self.func[self.block].values = std::mem::take(&mut self.values);
    }

    fn receive_param(&mut self, value: ValueId, params: &[Location], slot: Option<SlotId>, memory: ValueId) {
        let index = self.func[value].aux_int as usize;
        match (params[index], slot) {
            (Location::Memory { .. }, Some(slot)) => self.become_address(value, slot),
            (_, Some(slot)) => {
                let address = self.address(slot);
                self.become_load(value, address, memory);
            }
            (_, None) => {
                self.func[value].aux_int = register_index(params, index);
                self.values.push(value);
            }
        }
    }

    fn result_slots(&mut self, results: &[Location]) -> Vec<Option<SlotId>> {
        let result_slot =
            |&location| stack_extent(location).map(|(offset, layout)| self.new_slot(layout, SlotHome::Result(offset)));
        results.iter().map(result_slot).collect()
    }

    fn block(&mut self, block: BlockId, results: &[Location], result_slots: &[Option<SlotId>]) {
        self.block = block;
        let old = std::mem::take(&mut self.func[block].values);
        let mut rest = &old[..];
        while let Some(&value) = rest.split_off_first() {
            self.loc = self.func[value].loc;
            match self.func[value].op {
                Op::StaticCall | Op::ClosureCall | Op::IndirectCall => {
                    let count = rest.iter().take_while(|&&next| self.func[next].op == Op::SelectN).count();
                    self.call(value, &rest[..count]);
                    rest = &rest[count..];
                }
                Op::MakeResult => self.hand_back(value, results, result_slots),
                _ => self.values.push(value),
            }
        }
        self.func[block].values = std::mem::replace(&mut self.values, old);
        self.values.clear();
    }

    fn hand_back(&mut self, make_result: ValueId, results: &[Location], slots: &[Option<SlotId>]) {
        let old = std::mem::take(&mut self.func[make_result].args);
        let (mut args, mut memory) = (Args::new(), old[results.len()]);
        for ((&value, &location), &slot) in old.iter().zip(results).zip(slots) {
            match slot {
                None => args.push(value),
                Some(slot) => {
                    let address = self.address(slot);
                    memory = self.store(location, address, value, memory);
                }
            }
        }
        args.push(memory);
        self.func[make_result].args = args;
        self.values.push(make_result);
    }

    fn call(&mut self, call: ValueId, selects: &[ValueId]) {
        let sig = self.func[call].aux.sig().expect("a call has a signature");
        let assignment = Assignment::new(&sig, self.machine);
        self.outgoing_size = self.outgoing_size.max(assignment.size);
        if assignment.all_in_registers() {
            self.values.push(call);
            self.values.extend_from_slice(selects);
            return;
        }
        let args = self.pass_arguments(call, &assignment.params);
        let sig = registers_only(sig.abi, &assignment);
        let aux = self.func[call].aux.sym().map_or(Aux::Sig(sig), |callee| Aux::Call(callee, sig));
        let new_call = self.add(self.func[call].op, Ty::Mem, self.func[call].aux_int, aux, &args);
        let memory = self.receive_results(new_call, selects, &assignment.results);
        self.func.replace(call, memory);
        self.values.push(call);
    }

    /// Stores the stack arguments, and returns those that the call keeps.
    fn pass_arguments(&mut self, call: ValueId, params: &[Location]) -> Args {
        let old = std::mem::take(&mut self.func[call].args);
        let (callee, rest) = old.split_at(old.len() - 1 - params.len());
        let (mut args, mut memory) = (Args::from_slice(callee), rest[params.len()]);
        for (&value, &location) in rest.iter().zip(params) {
            match location {
                Location::Reg { .. } => args.push(value),
                Location::Stack { offset, .. } | Location::Memory { offset, .. } => {
                    let address = self.outgoing_address(offset);
                    memory = self.store(location, address, value, memory);
                }
            }
        }
        args.push(memory);
        args
    }

    /// Takes the results out of the argument area, which the next call overwrites. Returns the memory after that.
    fn receive_results(&mut self, call: ValueId, selects: &[ValueId], results: &[Location]) -> ValueId {
        let mut selects: Vec<(ValueId, usize)> =
            selects.iter().map(|&select| (select, self.func[select].aux_int as usize)).collect();
        selects.sort_by_key(|&(_, index)| match results[index] {
            Location::Reg { .. } => 0,
            Location::Stack { .. } => 1,
            Location::Memory { .. } => 2,
        });
        let mut memory = call;
        let mut copies: Vec<(usize, SlotId)> = Vec::new();
        for (select, index) in selects {
            match results[index] {
                Location::Reg { .. } => {
                    (self.func[select].args[0], self.func[select].aux_int) = (call, register_index(results, index));
                    self.values.push(select);
                }
                Location::Stack { offset, .. } => {
                    let address = self.outgoing_address(offset);
                    self.become_load(select, address, call);
                }
                location @ Location::Memory { offset, layout } => {
                    if let Some(&(_, slot)) = copies.iter().find(|copy| copy.0 == index) {
                        self.become_address(select, slot);
                        continue;
                    }
                    let slot = self.new_slot(layout, SlotHome::Local);
                    copies.push((index, slot));
                    memory = self.add(Op::VarDef, Ty::Mem, 0, Aux::Slot(slot), &[memory]);
                    self.become_address(select, slot);
                    let source = self.outgoing_address(offset);
                    memory = self.store(location, select, source, memory);
                }
            }
        }
        memory
    }
}

fn capture_offset(captures: &[Ty], index: usize) -> u64 {
    let end = captures[..index].iter().fold(WORD, |end, ty| end.next_multiple_of(ty.size()) + ty.size());
    end.next_multiple_of(captures[index].size())
}

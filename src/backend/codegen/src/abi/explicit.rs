//! Turns what a convention passes on the stack into loads and stores.
//!
//! Afterwards each signature lists only what travels in registers, and `Arg` and `SelectN` count only those.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{
    Abi, Args, Attrs, Aux, Editor, Func, Layout, LayoutData, Op, Param, Pointers, Sig, Signature, Slot, SlotId, Ty,
    Value, ValueId, word_align, word_size,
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
    ingot_opt::note_evidence(|it| it.argument_registers = Some([machine.int_args.len(), machine.float_args.len()]));
    let own = Assignment::new(&func.sig, machine);
    let mut areas = Areas { machine, slot_homes: SecondaryMap::new(), outgoing: None, outgoing_size: 0 };
    areas.receive(func, &own.params);
    let result_slots = areas.stack_slots(func, &own.results, SlotHome::Result);
    for position in 0..func.order.len() {
        let (mut editor, values) = Editor::open(func, func.order[position]);
        let mut rest = &values[..];
        while let Some(&value) = rest.split_off_first() {
            match editor.func[value].op {
                Op::StaticCall | Op::ClosureCall | Op::IndirectCall => {
                    let count = rest.iter().take_while(|&&next| editor.func[next].op == Op::SelectN).count();
                    areas.call(&mut editor, value, &rest[..count]);
                    rest = &rest[count..];
                }
                Op::MakeResult => hand_back(&mut editor, value, &own.results, &result_slots),
                _ => editor.keep(value),
            }
        }
    }
    if !own.all_in_registers() {
        func.sig = registers_only(func.sig.abi, &own);
        func.remove_copies();
    }
    Convention { own, slot_homes: areas.slot_homes, outgoing_size: areas.outgoing_size }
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
            Some((offset, Layout::new(LayoutData { size: ty.size(), align: ty.align(), pointers, descriptor: None })))
        }
    }
}

/// The argument areas of the function and of its calls, as slots.
struct Areas<'a> {
    machine: &'a Machine,
    slot_homes: SecondaryMap<SlotId, SlotHome>,
    outgoing: Option<SlotId>,
    outgoing_size: u64,
}

impl Areas<'_> {
    fn new_slot(&mut self, func: &mut Func, layout: Layout, home: SlotHome) -> SlotId {
        let in_arguments = matches!(home, SlotHome::Param(_) | SlotHome::Result(_));
        let pinned = in_arguments && func.attrs.contains(Attrs::PINNED_ARGS);
        let slot = func.slots.push(Slot { layout, pinned });
        self.slot_homes[slot] = home;
        slot
    }

    /// A slot for each of the function's own parameters or results that is on the stack.
    fn stack_slots(&mut self, func: &mut Func, all: &[Location], home: fn(u64) -> SlotHome) -> Vec<Option<SlotId>> {
        let slot = |&location| stack_extent(location).map(|(offset, layout)| self.new_slot(func, layout, home(offset)));
        all.iter().map(slot).collect()
    }

    fn outgoing_address(&mut self, editor: &mut Editor, offset: u64) -> ValueId {
        let slot = self
            .outgoing
            .unwrap_or_else(|| self.new_slot(editor.func, LayoutData::plain(0, word_align()), SlotHome::Outgoing));
        self.outgoing = Some(slot);
        let base = slot_address(editor, slot);
        editor.offset(base, offset)
    }

    /// Puts what the function receives first in its entry block.
    fn receive(&mut self, func: &mut Func, params: &[Location]) {
        let slots = self.stack_slots(func, params, SlotHome::Param);
        let (mut editor, values) = Editor::open(func, func.entry());
        let editor = &mut editor;
        let is_received = |op| matches!(op, Op::InitMem | Op::Arg | Op::Capture | Op::GetClosurePtr);
        let (received, rest): (Vec<_>, Vec<_>) = values.into_iter().partition(|&it| is_received(editor.func[it].op));
        let memory = received.iter().find(|&&value| editor.func[value].op == Op::InitMem);
        editor.memory = *memory.expect("an entry block has InitMem");
        editor.keep(editor.memory);
        let mut closure = None;
        for value in received {
            match editor.func[value].op {
                Op::Arg => receive_param(editor, value, params, &slots),
                Op::Capture => {
                    let record = *closure.get_or_insert_with(|| editor.op(Op::GetClosurePtr, Ty::Ptr, &[]));
                    let offset = capture_offset(&editor.func.captures, editor.func[value].index());
                    let address = editor.offset(record, offset);
                    become_load(editor, value, address);
                }
                Op::GetClosurePtr => editor.keep(value),
                _ => {}
            }
        }
        for value in rest {
            editor.keep(value);
        }
    }

    fn call(&mut self, editor: &mut Editor, call: ValueId, selects: &[ValueId]) {
        let Value { op, aux, aux_int, .. } = editor.func[call];
        let sig = aux.sig().expect("a call has a signature");
        let assignment = Assignment::new(&sig, self.machine);
        if !editor.func[call].is_tail_call() {
            self.outgoing_size = self.outgoing_size.max(assignment.size);
        }
        if assignment.all_in_registers() {
            for &value in [call].iter().chain(selects) {
                editor.keep(value);
            }
            return;
        }
        editor.stand_at(call);
        let args = self.pass_arguments(editor, call, &assignment.params);
        let sig = registers_only(sig.abi, &assignment);
        let aux = aux.sym().map_or(Aux::Sig(sig), |callee| Aux::Call(callee, sig));
        let new_call = editor.memory_op(op, Ty::Mem, aux_int, aux, &args);
        self.receive_results(editor, new_call, selects, &assignment.results);
        editor.replace(call, editor.memory);
    }

    /// Stores the stack arguments, and returns those that the call keeps, without its memory.
    fn pass_arguments(&mut self, editor: &mut Editor, call: ValueId, params: &[Location]) -> Args {
        let old = std::mem::take(&mut editor.func[call].args);
        let (callee, rest) = old.split_at(old.len() - 1 - params.len());
        let mut args = Args::from_slice(callee);
        for (&value, &location) in rest.iter().zip(params) {
            match location {
                Location::Reg { .. } => args.push(value),
                Location::Stack { offset, .. } | Location::Memory { offset, .. } => {
                    let address = self.outgoing_address(editor, offset);
                    put(editor, location, address, value);
                }
            }
        }
        args
    }

    /// Takes the results out of the argument area, which the next call overwrites.
    fn receive_results(&mut self, editor: &mut Editor, call: ValueId, selects: &[ValueId], results: &[Location]) {
        let mut selects: Vec<(ValueId, usize)> =
            selects.iter().map(|&select| (select, editor.func[select].index())).collect();
        // Results in registers follow the call directly, and loads come before the copies change memory.
        selects.sort_by_key(|&(_, index)| match results[index] {
            Location::Reg { .. } => 0,
            Location::Stack { .. } => 1,
            Location::Memory { .. } => 2,
        });
        let mut copies: Vec<(usize, SlotId)> = Vec::new();
        for (select, index) in selects {
            match results[index] {
                Location::Reg { .. } => {
                    let value = &mut editor.func[select];
                    (value.args[0], value.aux_int) = (call, register_index(results, index));
                    editor.keep(select);
                }
                Location::Stack { offset, .. } => {
                    let address = self.outgoing_address(editor, offset);
                    become_load(editor, select, address);
                }
                Location::Memory { offset, layout } => {
                    if let Some(&(_, slot)) = copies.iter().find(|copy| copy.0 == index) {
                        become_address(editor, select, slot);
                        continue;
                    }
                    let slot = self.new_slot(editor.func, layout, SlotHome::Local);
                    copies.push((index, slot));
                    editor.memory_op(Op::VarDef, Ty::Mem, 0, Aux::Slot(slot), &[]);
                    become_address(editor, select, slot);
                    let source = self.outgoing_address(editor, offset);
                    editor.copy(layout, select, source);
                }
            }
        }
    }
}

fn receive_param(editor: &mut Editor, value: ValueId, params: &[Location], slots: &[Option<SlotId>]) {
    let index = editor.func[value].index();
    match (params[index], slots[index]) {
        (Location::Memory { .. }, Some(slot)) => become_address(editor, value, slot),
        (_, Some(slot)) => {
            let address = slot_address(editor, slot);
            become_load(editor, value, address);
        }
        (_, None) => {
            editor.func[value].aux_int = register_index(params, index);
            editor.keep(value);
        }
    }
}

fn hand_back(editor: &mut Editor, make_result: ValueId, results: &[Location], slots: &[Option<SlotId>]) {
    editor.stand_at(make_result);
    let (old, mut args) = (std::mem::take(&mut editor.func[make_result].args), Args::new());
    for ((&value, &location), &slot) in old.iter().zip(results).zip(slots) {
        match slot {
            None => args.push(value),
            Some(slot) => {
                let address = slot_address(editor, slot);
                put(editor, location, address, value);
            }
        }
    }
    args.push(editor.memory);
    editor.func[make_result].args = args;
    editor.keep(make_result);
}

fn slot_address(editor: &mut Editor, slot: SlotId) -> ValueId {
    editor.op_aux(Op::LocalAddr, Ty::Ptr, 0, Aux::Slot(slot), &[])
}

/// Makes `value` a load, in the list's next place.
fn become_load(editor: &mut Editor, value: ValueId, address: ValueId) {
    editor.func[value].reset(Op::Load, &[address, editor.memory]);
    editor.keep(value);
}

fn become_address(editor: &mut Editor, value: ValueId, slot: SlotId) {
    editor.func[value].reset(Op::LocalAddr, &[]);
    editor.func[value].aux = Aux::Slot(slot);
    editor.keep(value);
}

/// The value of what is passed in memory is its address.
fn put(editor: &mut Editor, location: Location, address: ValueId, value: ValueId) {
    match location {
        Location::Memory { layout, .. } => editor.copy(layout, address, value),
        Location::Stack { ty, .. } | Location::Reg { ty, .. } => {
            editor.memory_op(Op::Store, Ty::Mem, ty.size() as i64, Aux::None, &[address, value]);
        }
    }
}

fn capture_offset(captures: &[Ty], index: usize) -> u64 {
    let end = captures[..index].iter().fold(word_size(), |end, ty| end.next_multiple_of(ty.align()) + ty.size());
    end.next_multiple_of(captures[index].align())
}

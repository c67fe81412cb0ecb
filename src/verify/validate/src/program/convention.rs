//! Go's calling convention, for the one step that makes it explicit.
//!
//! That step turns what is passed on the stack into loads and stores of new slots: one for each such parameter, then one
//! for each such result, and one of no size for the arguments of all calls. The second function is read back to the
//! first one's signatures, so that each event sees what the other end of the call would find there.

use cranelift_entity::EntityRef;
use ingot_ssa::{Abi, Aux, Func, Layout, Op, Param, Passing, Sig, Ty, ValueId, word_size};
use rustc_hash::FxHashMap;

use super::lower::{Body, Lowerer};
use super::{Action, ObjectId, Register, Registers};

const MISMATCH: &str = "a signature is not what the convention makes of it";

/// Where one value of a parameter or a result is: at an offset on the stack, or else in the next register.
#[derive(Clone, Copy)]
struct Location {
    ty: Ty,
    layout: Option<Layout>,
    offset: Option<u64>,
}

/// A parameter takes registers for all its parts or for none. Gives the size of the stack's part too.
fn assign(sig: Sig, registers: [usize; 2]) -> ([Vec<Location>; 2], u64) {
    let mut end = 0u64;
    let mut place = |params: &[Param]| {
        let (mut free, mut locations) = (if sig.abi == Abi::Registers { registers } else { [0; 2] }, Vec::new());
        for param in params {
            let parts = if let Passing::Parts { parts, .. } = &param.passing { &parts[..] } else { &[] };
            let floats = parts.iter().filter(|part| part.ty.is_float()).count();
            let needed = [parts.len() - floats, floats];
            let may_fit = matches!(param.passing, Passing::Parts { stack_only: false, .. }) && !parts.is_empty();
            let start = (!may_fit || needed[0] > free[0] || needed[1] > free[1])
                .then(|| end.next_multiple_of(param.align.max(1)));
            match start {
                Some(start) => end = start + param.size,
                None => free = [free[0] - needed[0], free[1] - needed[1]],
            }
            let offset = |index: usize| Some(start? + parts.get(index).map_or(0, |part| u64::from(part.offset)));
            locations.extend(param.values().enumerate().map(|(index, (ty, layout))| Location {
                ty,
                layout,
                offset: offset(index),
            }));
        }
        end = end.next_multiple_of(word_size());
        locations
    };
    ([place(&sig.params), place(&sig.results)], end)
}

/// Whether a signature lists just what travels in registers.
fn lists_registers(sig: Sig, locations: &[Vec<Location>; 2]) -> bool {
    let expected = |list: usize| locations[list].iter().filter(|it| it.offset.is_none()).map(|it| (it.ty, None));
    sig.param_values().eq(expected(0)) && sig.result_values().eq(expected(1))
}

pub(super) struct Convention {
    registers: [usize; 2],
    /// The function's own parameters and results, each with its slot if it is on the stack.
    own: [Vec<(Location, Option<ObjectId>)>; 2],
    outgoing: Option<ObjectId>,
    /// The signature that each call had.
    signatures: FxHashMap<ValueId, Sig>,
    /// The slots of parameters that are passed in memory, each with the register of its address.
    pub received: FxHashMap<ObjectId, Register>,
}

impl Convention {
    pub fn new([before, after]: [&Func; 2], registers: [usize; 2]) -> Result<Convention, String> {
        let (locations, _) = assign(before.sig, registers);
        let mut slots = (before.slots.len()..).map(ObjectId::new);
        let own = locations
            .clone()
            .map(|list| Vec::from_iter(list.into_iter().map(|it| (it, it.offset.and_then(|_| slots.next())))));
        let first_free = slots.next().map_or(0, ObjectId::index);
        if !lists_registers(after.sig, &locations) || first_free > after.slots.len() {
            return Err(MISMATCH.into());
        }
        let outgoing = after.slots.values().skip(first_free).position(|slot| slot.layout.size == 0);
        let mut signatures = FxHashMap::default();
        for &block in after.order.iter().filter(|&&block| before.blocks.is_valid(block)) {
            let calls = |func: &Func| {
                Vec::from_iter(func[block].values.iter().filter_map(|&it| Some((it, func[it].aux.sig()?))))
            };
            signatures.extend(calls(after).into_iter().zip(calls(before)).map(|((call, _), (_, sig))| (call, sig)));
        }
        let outgoing = outgoing.map(|index| ObjectId::new(first_free + index));
        Ok(Convention { registers, own, outgoing, signatures, received: FxHashMap::default() })
    }

    /// The number that a parameter in a register had.
    pub fn parameter(&self, index: usize) -> Option<usize> {
        self.own[0].iter().enumerate().filter(|(_, (_, slot))| slot.is_none()).nth(index).map(|(number, _)| number)
    }
}

impl Lowerer<'_> {
    /// Puts the parameters on the stack in their slots.
    pub(super) fn receive_on_stack(&mut self) {
        let Some(params) = self.convention.as_ref().map(|it| it.own[0].clone()) else { return };
        for (index, (location, slot)) in (0..).zip(params) {
            let Some(slot) = slot else { continue };
            let object = location.layout.map(|layout| self.passed(layout));
            let value = self.make(Action::Parameter(index, object), location.ty, &[]);
            match (object, &mut self.convention) {
                (Some(_), Some(convention)) => _ = convention.received.insert(slot, value),
                _ => {
                    let address = self.slot_address(slot);
                    self.store(address, 0, value);
                }
            }
        }
    }

    fn fetch(&mut self, location: Location, slot: ObjectId, offset: u64) -> Register {
        let base = self.slot_address(slot);
        match location.layout {
            Some(_) => self.op(Op::OffPtr, Ty::RawPtr, offset as i64, &[base]),
            None => self.load(location.ty, base, offset),
        }
    }

    /// All the function's results, given those in registers.
    pub(super) fn with_results_on_stack(&mut self, in_registers: &[Register]) -> Registers {
        let Some(results) = self.convention.as_ref().map(|it| it.own[1].clone()) else { return in_registers.into() };
        let mut in_registers = in_registers.iter().copied();
        results
            .into_iter()
            .filter_map(|(location, slot)| {
                slot.map(|slot| self.fetch(location, slot, 0)).or_else(|| in_registers.next())
            })
            .collect()
    }

    /// Makes a call that has lost part of its signature, and says whether it is one.
    pub(super) fn call_with_stack(&mut self, body: &mut Body, id: ValueId) -> Result<bool, String> {
        let value = &body.func[id];
        let (Some(convention), Some(short)) = (&self.convention, value.aux.sig()) else { return Ok(false) };
        let sig = *convention.signatures.get(&id).ok_or(MISMATCH)?;
        let (locations, size) = assign(sig, convention.registers);
        if !lists_registers(short, &locations) {
            return Err(MISMATCH.into());
        }
        if locations.iter().flatten().all(|location| location.offset.is_none()) {
            return Ok(false);
        }
        let area = convention.outgoing.ok_or(MISMATCH)?;
        self.program.objects[area].size = size.max(self.program.objects[area].size);
        let mut given = body.operands(&value.args).into_iter();
        let mut operands = Registers::from_iter(if let Aux::Call(callee, _) = value.aux {
            Some(self.symbol(callee))
        } else {
            given.next()
        });
        for &location in &locations[0] {
            operands.extend(location.offset.map(|offset| self.fetch(location, area, offset)).or_else(|| given.next()));
        }
        let (results, mut in_registers) = (self.call(value.op == Op::ClosureCall, sig, &operands), Registers::new());
        self.emit(Action::Undefine(area), &[], &[]);
        for (&location, result) in locations[1].iter().zip(results) {
            match (location.offset, location.layout) {
                (None, _) => in_registers.push(result),
                (Some(offset), Some(layout)) => {
                    let place = self.fetch(location, area, offset);
                    self.op(Op::Move, Ty::Mem, layout.size as i64, &[place, result]);
                }
                (Some(offset), None) => {
                    let base = self.slot_address(area);
                    self.store(base, offset, result);
                }
            }
        }
        body.give(id, &in_registers);
        Ok(true)
    }
}

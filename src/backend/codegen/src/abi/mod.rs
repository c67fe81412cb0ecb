//! Go's two calling conventions: where each argument and result goes.

mod explicit;

use ingot_ssa::{Abi, Layout, Param, Passing, Signature, Ty, word_size};
use smallvec::SmallVec;

pub(crate) use explicit::{Convention, SlotHome, make_explicit};

use crate::{Bitmaps, Machine, Reg};

/// Where one SSA value of a parameter or result is. Offsets count from the start of the argument area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// `spill` is a parameter's place in the spill area.
    Reg {
        reg: Reg,
        ty: Ty,
        spill: u64,
    },
    Stack {
        offset: u64,
        ty: Ty,
    },
    Memory {
        offset: u64,
        layout: Layout,
    },
}

impl Location {
    fn is_reg(&self) -> bool {
        matches!(self, Location::Reg { .. })
    }
}

type Locations = SmallVec<[Location; 8]>;

/// The argument area holds, rising: stack parameters, stack results, and room to spill the register parameters.
#[derive(Debug)]
pub(crate) struct Assignment {
    pub params: Locations,
    pub results: Locations,
    pub spill_start: u64,
    pub size: u64,
}

impl Assignment {
    pub fn new(sig: &Signature, machine: &Machine) -> Assignment {
        let mut spill_start = 0;
        let (mut params, spill_size) = assign(&sig.params, ArgRegisters::new(sig.abi, machine), &mut spill_start);
        let (results, _) = assign(&sig.results, ArgRegisters::for_results(sig.abi, machine), &mut spill_start);
        for location in &mut params {
            if let Location::Reg { spill, .. } = location {
                *spill += spill_start;
            }
        }
        let has_spill_area = !matches!(sig.abi, Abi::Placed(_));
        Assignment { params, results, spill_start, size: spill_start + if has_spill_area { spill_size } else { 0 } }
    }

    pub fn all_in_registers(&self) -> bool {
        self.params.iter().chain(&self.results).all(Location::is_reg)
    }
}

/// The size of a function's argument area.
pub fn args_size(sig: &Signature, machine: &Machine) -> u64 {
    Assignment::new(sig, machine).size
}

/// The argument registers that are not yet taken.
#[derive(Clone, Copy)]
pub(crate) struct ArgRegisters {
    ints: &'static [Reg],
    floats: &'static [Reg],
    /// The numbers that a signature states, which stand in for both lists.
    placed: &'static [u8],
}

impl ArgRegisters {
    const NONE: ArgRegisters = ArgRegisters { ints: &[], floats: &[], placed: &[] };

    pub fn new(abi: Abi, machine: &Machine) -> ArgRegisters {
        match abi {
            Abi::Stack => Self::NONE,
            Abi::Registers => ArgRegisters { ints: machine.int_args, floats: machine.float_args, ..Self::NONE },
            Abi::Placed(placement) => ArgRegisters { placed: &placement.get().params, ..Self::NONE },
            Abi::C(_) => unreachable!("a C signature is placed before code generation"),
        }
    }

    pub fn for_results(abi: Abi, machine: &Machine) -> ArgRegisters {
        match abi {
            Abi::Placed(placement) => ArgRegisters { placed: &placement.get().results, ..Self::NONE },
            _ => Self::new(abi, machine),
        }
    }

    pub fn take(&mut self, ty: Ty) -> Option<Reg> {
        if let Some(&number) = self.placed.split_off_first() {
            return Some(if ty.is_float() { Reg::float(number) } else { Reg::int(number) });
        }
        if ty.is_float() { &mut self.floats } else { &mut self.ints }.split_off_first().copied()
    }
}

/// Places a list of parameters or results, advancing `stack`. Returns the size of their spill area too.
fn assign(params: &[Param], mut registers: ArgRegisters, stack: &mut u64) -> (Locations, u64) {
    let (mut locations, mut spill_size) = (Locations::new(), 0u64);
    for param in params {
        let spill = spill_size.next_multiple_of(param.align.max(1));
        if assign_registers(param, &mut registers, spill, &mut locations) {
            spill_size = spill + param.size;
            continue;
        }
        let offset = stack.next_multiple_of(param.align.max(1));
        *stack = offset + param.size;
        match &param.passing {
            Passing::Memory(layout) => locations.push(Location::Memory { offset, layout: *layout }),
            Passing::Parts { parts, .. } => locations
                .extend(parts.iter().map(|part| Location::Stack { offset: offset + part.offset as u64, ty: part.ty })),
        }
    }
    *stack = stack.next_multiple_of(word_size());
    (locations, spill_size.next_multiple_of(word_size()))
}

/// Gives registers to all parts of `param`, or to none.
fn assign_registers(param: &Param, registers: &mut ArgRegisters, spill: u64, locations: &mut Locations) -> bool {
    let Passing::Parts { parts, stack_only: false } = &param.passing else { return false };
    let (before, mut remaining) = (locations.len(), *registers);
    for part in parts {
        let Some(reg) = remaining.take(part.ty) else {
            locations.truncate(before);
            return false;
        };
        locations.push(Location::Reg { reg, ty: part.ty, spill: spill + part.offset as u64 });
    }
    *registers = remaining;
    !parts.is_empty()
}

/// The pointer maps of the argument area of a function that takes everything on the stack: one for its parameters,
/// and, if it has results, one that adds those.
pub fn stack_argument_maps(sig: &Signature) -> (u32, Bitmaps) {
    let mut size = 0;
    let lists = [&sig.params, &sig.results].map(|list| assign(list, ArgRegisters::NONE, &mut size).0);
    let count = if sig.results.is_empty() { 1 } else { 2 };
    let mut maps = Bitmaps { bits: (size / word_size()) as u32, bytes: Vec::new() };
    let mut bitmap = vec![0u8; maps.bits.div_ceil(8) as usize];
    for locations in &lists[..count] {
        let mut mark = |offset: u64| bitmap[(offset / word_size() / 8) as usize] |= 1 << (offset / word_size() % 8);
        for &location in locations {
            match location {
                Location::Stack { offset, ty: Ty::Ptr } => mark(offset),
                Location::Memory { offset, layout } => layout.each_pointer(offset, &mut mark),
                _ => {}
            }
        }
        maps.bytes.extend_from_slice(&bitmap);
    }
    (count as u32, maps)
}

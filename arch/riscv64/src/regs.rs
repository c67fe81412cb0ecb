//! The registers, and the roles that Go's calling convention gives them.
//!
//! X3 and X4 belong to the system.

use std::sync::LazyLock;

use ingot_codegen::{Machine, Reg, RegClass, RegSet};

pub const ZERO: u8 = 0;
/// The return address.
pub const RA: u8 = 1;
pub const SP: u8 = 2;
/// The thread pointer.
pub const TP: u8 = 4;
/// The second link register, by which the routine that grows the stack is called. It holds no argument, so a prologue
/// may use it.
pub const SECOND_LINK: u8 = 5;
pub const TAIL_TARGET: u8 = 6;
/// Where a write barrier returns its buffer.
pub const BARRIER_BUFFER: u8 = 24;
const CONTEXT: u8 = 26;
/// The running goroutine.
pub const G: u8 = 27;
/// Any instruction's encoding may use it, so the allocator does not.
pub const SCRATCH: u8 = 30;
/// It does not survive asynchronous preemption, nor the linker's trampolines, so only the check of the stack uses it.
pub const STACK_LIMIT: u8 = 31;

/// The registers of a class with these numbers.
pub const fn numbered<const N: usize>(class: RegClass, numbers: [u8; N]) -> [Reg; N] {
    let mut regs = [Reg::NONE; N];
    let mut index = 0;
    while index < N {
        let number = numbers[index];
        regs[index] = if matches!(class, RegClass::Int) { Reg::int(number) } else { Reg::float(number) };
        index += 1;
    }
    regs
}

const ARGS: [u8; 16] = [10, 11, 12, 13, 14, 15, 16, 17, 8, 9, 18, 19, 20, 21, 22, 23];
const INT_ARGS: [Reg; 16] = numbered(RegClass::Int, ARGS);
const FLOAT_ARGS: [Reg; 16] = numbered(RegClass::Float, ARGS);
const OTHER_INTS: [Reg; 8] = numbered(RegClass::Int, [5, 6, 7, 24, 25, 26, 28, 29]);
const OTHER_FLOATS: [Reg; 16] = numbered(RegClass::Float, [0, 1, 2, 3, 4, 5, 6, 7, 24, 25, 26, 27, 28, 29, 30, 31]);

const INTS: RegSet = RegSet::of(&INT_ARGS).union(RegSet::of(&OTHER_INTS));
pub const FLOATS: RegSet = RegSet::of(&FLOAT_ARGS).union(RegSet::of(&OTHER_FLOATS));
/// Most compressed instructions can name only these.
const COMPRESSIBLE: RegSet = RegSet::of(&numbered(RegClass::Int, [8, 9, 10, 11, 12, 13, 14, 15]));

pub static MACHINE: Machine = Machine {
    allocatable: INTS.union(FLOATS),
    avoided: INTS.without(COMPRESSIBLE),
    stack_pointer: Reg::int(SP),
    int_args: &INT_ARGS,
    float_args: &FLOAT_ARGS,
    context: Reg::int(CONTEXT),
    tail_target: Reg::int(TAIL_TARGET),
    check_scratch: None,
    link_bytes: 8,
    frame_pointer_bytes: 0,
    stack_align: 8,
    frame_pointer_reach: 0,
    pc_unit: 2,
    function_align: 4,
    fetch_size: 8,
    dwarf_number: |reg| reg.number() + if reg.class() == RegClass::Float { 32 } else { 0 },
};

/// What an instruction calls a register. An argument that has none is zero.
pub fn field(reg: Reg) -> u8 {
    if reg == Reg::NONE { ZERO } else { reg.number() }
}

pub fn name(reg: Reg) -> &'static str {
    static NAMES: LazyLock<[[String; 32]; 2]> =
        LazyLock::new(|| ["x", "f"].map(|prefix| std::array::from_fn(|number| format!("{prefix}{number}"))));
    if reg == Reg::int(SP) { "sp" } else { &NAMES[reg.class() as usize][usize::from(reg.number())] }
}

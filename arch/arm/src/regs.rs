//! The registers, and the roles that Go gives them. None holds an argument or a frame pointer.

use ingot_codegen::{Machine, Reg, RegClass, RegSet};

const CONTEXT: u8 = 7;
/// Where a write barrier returns its buffer.
pub const BARRIER_BUFFER: u8 = 8;
/// The running goroutine.
pub const G: u8 = 10;
/// Any op may overwrite it. Preemption keeps it.
pub const SCRATCH: u8 = 11;
/// The linker may overwrite it on the way to any callee.
pub const TRAMPOLINE_SCRATCH: u8 = 12;
pub const SP: u8 = 13;
pub const LR: u8 = 14;
pub const PC: u8 = 15;
pub const FLOAT_SCRATCH: u8 = 15;

const INT_NAMES: [&str; 16] =
    ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "g", "r11", "r12", "sp", "lr", "pc"];
const FLOAT_NAMES: [&str; 16] =
    ["d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15"];

const fn below(class: RegClass, end: u8) -> RegSet {
    let (mut regs, mut number) = (RegSet::EMPTY, 0);
    while number < end {
        regs = regs.with(if matches!(class, RegClass::Int) { Reg::int(number) } else { Reg::float(number) });
        number += 1;
    }
    regs
}

pub const FLOATS: RegSet = below(RegClass::Float, FLOAT_SCRATCH);

pub static MACHINE: Machine = Machine {
    allocatable: below(RegClass::Int, G).with(Reg::int(TRAMPOLINE_SCRATCH)).union(FLOATS),
    avoided: RegSet::EMPTY,
    stack_pointer: Reg::int(SP),
    int_args: &[],
    float_args: &[],
    context: Reg::int(CONTEXT),
    tail_target: Reg::int(TRAMPOLINE_SCRATCH),
    check_scratch: None,
    link_bytes: 4,
    frame_pointer_bytes: 0,
    stack_align: 4,
    frame_pointer_reach: 0,
    pc_unit: 4,
    function_align: 4,
    fetch_size: 4,
    // The single-precision register that is the low half.
    dwarf_number: |reg| if reg.class() == RegClass::Int { reg.number() } else { 64 + 2 * reg.number() },
};

pub fn name(reg: Reg) -> &'static str {
    (if reg.class() == RegClass::Int { INT_NAMES } else { FLOAT_NAMES })[usize::from(reg.number())]
}

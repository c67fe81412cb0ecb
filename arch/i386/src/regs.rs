//! The registers, and the roles that Go gives them. None holds an argument, the goroutine or a frame pointer.

use ingot_codegen::{Machine, Reg, RegClass, RegSet};
pub use ingot_x86::regs::{RAX as EAX, RDI as EDI, RDX as EDX, RSP as ESP};

/// Where a write barrier returns its buffer.
pub const BARRIER_BUFFER: u8 = EDI;
/// The allocator takes it last, so a late check of the stack most often finds it free.
pub const PROLOGUE_SCRATCH: u8 = EDI;
/// The registers from this one on have no name for their low byte.
pub const BYTE_REGISTERS: u8 = 4;

const COUNT: u8 = 8;
const INT_NAMES: [&str; COUNT as usize] = ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"];
const FLOAT_NAMES: [&str; COUNT as usize] = ["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"];

const fn all(class: RegClass) -> RegSet {
    let (mut regs, mut number) = (RegSet::EMPTY, 0);
    while number < COUNT {
        regs = regs.with(if matches!(class, RegClass::Int) { Reg::int(number) } else { Reg::float(number) });
        number += 1;
    }
    regs
}

pub const FLOATS: RegSet = all(RegClass::Float);

pub static MACHINE: Machine = Machine {
    allocatable: all(RegClass::Int).except(Reg::int(ESP)).union(FLOATS),
    avoided: RegSet::EMPTY,
    stack_pointer: Reg::int(ESP),
    int_args: &[],
    float_args: &[],
    context: Reg::int(EDX),
    tail_target: Reg::int(EAX),
    check_scratch: Some(Reg::int(PROLOGUE_SCRATCH)),
    link_bytes: 0,
    frame_pointer_bytes: 0,
    stack_align: 4,
    frame_pointer_reach: 0,
    pc_unit: 1,
    function_align: 16,
    fetch_size: 64,
    dwarf_number: |reg| if reg.class() == RegClass::Int { reg.number() } else { 21 + reg.number() },
};

pub fn name(reg: Reg) -> &'static str {
    (if reg.class() == RegClass::Int { INT_NAMES } else { FLOAT_NAMES })[usize::from(reg.number())]
}

//! The registers, and the roles that Go's calling convention gives them.
//!
//! R18 belongs to the system, and R27 does not survive asynchronous preemption, so neither is ever used.

use std::sync::LazyLock;

use ingot_codegen::{Machine, Reg, RegClass, RegSet};

/// It holds no argument, so a prologue may use it. Like `SCRATCH`, the linker's trampolines overwrite it.
pub const PROLOGUE_SCRATCH: u8 = 16;
/// Any instruction's encoding may use it, so the allocator does not.
pub const SCRATCH: u8 = 17;
/// Where a write barrier returns its buffer.
pub const BARRIER_BUFFER: u8 = 25;
const CONTEXT: u8 = 26;
/// The running goroutine.
pub const G: u8 = 28;
pub const FP: u8 = 29;
pub const LR: u8 = 30;
/// The instruction decides which of these two the number means. It is also the number of `Reg::NONE`.
pub const SP: u8 = 31;
pub const ZERO: u8 = 31;

const fn run<const N: usize>(class: RegClass, first: u8) -> [Reg; N] {
    let mut regs = [Reg::NONE; N];
    let mut index = 0;
    while index < N {
        let number = first + index as u8;
        regs[index] = if matches!(class, RegClass::Int) { Reg::int(number) } else { Reg::float(number) };
        index += 1;
    }
    regs
}

pub const FLOATS: RegSet = RegSet::of(&run::<32>(RegClass::Float, 0));
/// A failed bounds check must move its operands out of these.
const HIGH: RegSet = RegSet::of(&run::<8>(RegClass::Int, 19)).union(RegSet::of(&[Reg::int(PROLOGUE_SCRATCH)]));
const INT_ARGS: [Reg; 16] = run(RegClass::Int, 0);

pub static MACHINE: Machine = Machine {
    allocatable: RegSet::of(&INT_ARGS).union(HIGH).union(FLOATS),
    avoided: HIGH,
    stack_pointer: Reg::int(SP),
    int_args: &INT_ARGS,
    float_args: &run::<16>(RegClass::Float, 0),
    context: Reg::int(CONTEXT),
    tail_target: Reg::int(PROLOGUE_SCRATCH),
    check_scratch: Some(Reg::int(PROLOGUE_SCRATCH)),
    link_bytes: 8,
    frame_pointer_bytes: 8,
    stack_align: 16,
    frame_pointer_reach: 0,
    pc_unit: 4,
    function_align: 16,
    fetch_size: 16,
    dwarf_number: |reg| reg.number() + if reg.class() == RegClass::Float { 64 } else { 0 },
};

pub fn name(reg: Reg) -> &'static str {
    static NAMES: LazyLock<[[String; 32]; 2]> =
        LazyLock::new(|| ["r", "f"].map(|prefix| std::array::from_fn(|number| format!("{prefix}{number}"))));
    if reg == Reg::int(SP) { "sp" } else { &NAMES[reg.class() as usize][usize::from(reg.number())] }
}

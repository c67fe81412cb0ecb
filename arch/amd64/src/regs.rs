//! The registers, and the roles that Go's calling convention gives them.

use ingot_codegen::{Machine, Reg, RegClass, RegSet};

pub use ingot_x86::regs::*;

/// Where a write barrier returns its buffer.
pub const BARRIER_BUFFER: u8 = 11;
/// It holds no argument, so a prologue may use it.
pub const PROLOGUE_SCRATCH: u8 = 12;
pub const TAIL_TARGET: u8 = 11;
/// The running goroutine.
pub const G: u8 = 14;
/// X15, which always holds zero.
pub const ZERO: u8 = 15;

const INT_NAMES: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];
const FLOAT_NAMES: [&str; 16] =
    ["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15"];

const fn ints<const N: usize>(numbers: [u8; N]) -> [Reg; N] {
    let mut regs = [Reg::NONE; N];
    let mut index = 0;
    while index < N {
        regs[index] = Reg::int(numbers[index]);
        index += 1;
    }
    regs
}

const FLOAT_ARGS: [Reg; ZERO as usize] = {
    let mut regs = [Reg::NONE; ZERO as usize];
    let mut number = 0;
    while number < ZERO {
        regs[number as usize] = Reg::float(number);
        number += 1;
    }
    regs
};

pub const FLOATS: RegSet = RegSet::of(&FLOAT_ARGS);

pub static MACHINE: Machine = Machine {
    allocatable: RegSet::of(&ints([RAX, RCX, RDX, RBX, RSI, RDI, 8, 9, 10, 11, 12, 13, 15])).union(FLOATS),
    avoided: RegSet::EMPTY,
    stack_pointer: Reg::int(RSP),
    int_args: &ints([RAX, RBX, RCX, RDI, RSI, 8, 9, 10, 11]),
    float_args: &FLOAT_ARGS,
    context: Reg::int(RDX),
    tail_target: Reg::int(TAIL_TARGET),
    check_scratch: None,
    link_bytes: 0,
    frame_pointer_bytes: 8,
    stack_align: 8,
    frame_pointer_reach: 128,
    pc_unit: 1,
    function_align: 32,
    fetch_size: 64,
    dwarf_number: |reg| match (reg.class(), reg.number()) {
        (RegClass::Int, number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
        (RegClass::Int, number) => number,
        (RegClass::Float, number) => 17 + number,
    },
};

pub fn name(reg: Reg) -> &'static str {
    let names = match reg.class() {
        RegClass::Int => &INT_NAMES,
        RegClass::Float => &FLOAT_NAMES,
    };
    names[usize::from(reg.number())]
}

//! The instructions that hand-written sequences are made of. Registers are the hardware's numbers.

use ingot_codegen::{Buffer, RelocKind, RelocTarget};
use ingot_ssa::Sym;

use crate::immediate;
use crate::regs::{SCRATCH, ZERO};

/// Makes an instruction on general registers 64 bits wide.
pub const WIDE: u32 = 1 << 31;
/// The forms on two registers, 32 bits wide.
pub const ADD: u32 = 0x0b00_0000;
pub const AND: u32 = 0x0a00_0000;
pub const OR: u32 = 0x2a00_0000;
pub const CMP: u32 = 0x6b00_001f;
/// These turn an addition into a subtraction, and make it set the flags.
pub const SUBTRACTS: u32 = 1 << 30;
pub const SETS_FLAGS: u32 = 1 << 29;
/// Turns a 64-bit addition of registers into the form where 31 is the stack pointer, unless it is the second operand.
pub const ON_STACK_POINTER: u32 = 0x0020_6000;
pub const NOP: u32 = 0xd503_201f;
pub const TRAP: u32 = 0xd420_0000;

/// What an arithmetic or logical instruction keeps when its last operand becomes an immediate.
const OPERATION: u32 = 0xe000_001f;
const ARITHMETIC_IMMEDIATE: u32 = 0x1100_0000;
const LOGICAL_IMMEDIATE: u32 = 0x1200_0000;
const MOVN: u32 = 0x1280_0000;
const MOVZ: u32 = 0x5280_0000;
const MOVK: u32 = 0x7280_0000;
const ADRP: u32 = 0x9000_0000;

pub const fn rd(reg: u8) -> u32 {
    reg as u32
}

pub const fn rn(reg: u8) -> u32 {
    (reg as u32) << 5
}

pub const fn ra(reg: u8) -> u32 {
    (reg as u32) << 10
}

pub const fn rm(reg: u8) -> u32 {
    (reg as u32) << 16
}

/// The destination comes first.
pub struct Asm<'a>(pub &'a mut Buffer);

impl Asm<'_> {
    #[inline]
    pub fn put(&mut self, word: u32) {
        self.0.put(&word.to_le_bytes());
    }

    /// Neither is the stack pointer.
    pub fn mov(&mut self, to: u8, from: u8) {
        self.put(OR | WIDE | rd(to) | rn(ZERO) | rm(from));
    }

    pub fn mov_float(&mut self, to: u8, from: u8) {
        self.put(0x1e60_4000 | rd(to) | rn(from));
    }

    pub fn mov_vector(&mut self, to: u8, from: u8) {
        self.put(0x4ea0_1c00 | rd(to) | rn(from) | rm(from));
    }

    pub fn mov_const(&mut self, to: u8, value: i64) {
        let halves = [0, 16, 32, 48].map(|shift| (value >> shift) as u16);
        let count = |filler| halves.iter().filter(|&&half| half == filler).count();
        if count(0).max(count(u16::MAX)) < 3
            && let Some(word) = one_instruction(value as u64)
        {
            return self.put(word | rd(to));
        }
        let (filler, first) = if count(u16::MAX) > count(0) { (u16::MAX, MOVN) } else { (0, MOVZ) };
        let half_at = |index: usize, half: u16| WIDE | (index as u32) << 21 | u32::from(half) << 5 | rd(to);
        let mut needed = (0..halves.len()).filter(|&index| halves[index] != filler);
        let index = needed.next().unwrap_or(0);
        self.put(first | half_at(index, halves[index] ^ filler));
        needed.for_each(|index| self.put(MOVK | half_at(index, halves[index])));
    }

    /// Either register may be the stack pointer, which then changes in one step. `from` is not `SCRATCH`.
    pub fn add_const(&mut self, to: u8, from: u8, value: i64) {
        self.arithmetic_const(ADD | WIDE | rd(to), from, value);
    }

    /// `word` adds or subtracts two registers, and has its destination.
    pub fn arithmetic_const(&mut self, word: u32, x: u8, value: i64) {
        let opposite = if value < 0 { SUBTRACTS } else { 0 };
        if let Some(bits) = immediate::arithmetic(value.unsigned_abs()) {
            return self.put((word & OPERATION ^ opposite) | ARITHMETIC_IMMEDIATE | bits | rn(x));
        }
        self.mov_const(SCRATCH, value);
        self.put(word | if word & WIDE != 0 { ON_STACK_POINTER } else { 0 } | rn(x) | rm(SCRATCH));
    }

    /// `word` combines two registers, and has its destination.
    pub fn logical_const(&mut self, word: u32, x: u8, value: i64) {
        if let Some(bits) = immediate::logical(value as u64, word & WIDE != 0) {
            return self.put(word & OPERATION | LOGICAL_IMMEDIATE | bits | rn(x));
        }
        self.mov_const(SCRATCH, value);
        self.put(word | rn(x) | rm(SCRATCH));
    }

    /// Puts the page of an address in `page`. The linker puts its offset there in `then`, which has that base.
    pub fn on_page(&mut self, kind: RelocKind, target: RelocTarget, offset: i64, page: u8, then: u32) {
        self.0.reloc(kind, target, offset);
        self.put(ADRP | rd(page));
        self.put(then | rn(page));
        self.0.seal();
    }

    pub fn symbol_address(&mut self, to: u8, target: RelocTarget, offset: i64) {
        self.on_page(RelocKind::PageAdd, target, offset, to, ARITHMETIC_IMMEDIATE | WIDE | rd(to));
    }

    pub fn call(&mut self, callee: Sym) {
        self.0.reloc(RelocKind::Call26, RelocTarget::Sym(callee), 0);
        self.put(0x9400_0000);
    }

    pub fn call_indirect(&mut self, code: u8) {
        self.0.reloc(RelocKind::IndirectCall, RelocTarget::None, 0);
        self.put(0xd63f_0000 | rn(code));
    }
}

/// What makes a constant of several halves at once, if anything does. It lacks its destination.
fn one_instruction(value: u64) -> Option<u32> {
    let logical =
        |wide| immediate::logical(value, wide).map(|bits| OR & OPERATION | LOGICAL_IMMEDIATE | bits | rn(ZERO));
    let narrow = || match !u32::try_from(value).ok()? {
        low @ ..0x1_0000 => Some(MOVN | low << 5),
        high if high << 16 == 0 => Some(MOVN | 1 << 21 | high >> 11),
        _ => logical(false),
    };
    logical(true).map(|word| word | WIDE).or_else(narrow)
}

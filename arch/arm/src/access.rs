//! Loads and stores at any offset from a register, and blocks of them.

use crate::asm::{Asm, SETS_FLAGS, SUB, rd, rm, rn};
use crate::branch::Condition;
use crate::regs::SCRATCH;

pub const LOAD_WORD: u32 = 0xe510_0000;
pub const STORE_WORD: u32 = 0xe500_0000;
pub const LOAD_BYTE: u32 = 0xe550_0000;
pub const LOAD_DOUBLE: u32 = 0xed10_0b00;
pub const STORE_DOUBLE: u32 = 0xed00_0b00;
/// With a register for an offset.
pub const LOAD_INDEXED: u32 = 0xe790_0000;
const STORE_INDEXED: u32 = 0xe780_0000;

const ADDS_OFFSET: u32 = 1 << 23;
const WORD: i32 = 4;

/// The three families of accesses, which hold their offsets differently.
#[derive(Clone, Copy)]
enum Family {
    Halves,
    WordsAndBytes,
    Floats,
}

impl Family {
    fn of(code: u32) -> Family {
        match code >> 26 & 3 {
            0 => Family::Halves,
            1 => Family::WordsAndBytes,
            _ => Family::Floats,
        }
    }

    /// The bits that the magnitude of an offset may have.
    fn reach(self) -> u32 {
        match self {
            Family::Halves => 0xff,
            Family::WordsAndBytes => 0xfff,
            Family::Floats => 0x3fc,
        }
    }

    fn field(self, offset: i32) -> u32 {
        let magnitude = offset.unsigned_abs();
        let bits = match self {
            Family::Halves => (magnitude & 0xf0) << 4 | magnitude & 0xf,
            Family::WordsAndBytes => magnitude,
            Family::Floats => magnitude / 4,
        };
        if offset >= 0 { bits | ADDS_OFFSET } else { bits }
    }
}

impl Asm<'_> {
    /// An offset that the instruction cannot hold takes the scratch register, which must then not be the base.
    pub fn access(&mut self, code: u32, reg: u8, mut base: u8, mut offset: i32) {
        let family = Family::of(code);
        if offset.unsigned_abs() & !family.reach() != 0 {
            let near = offset & family.reach() as i32;
            self.add_const(SCRATCH, base, offset.wrapping_sub(near));
            (base, offset) = (SCRATCH, near);
        }
        self.put(code | rd(reg) | rn(base) | family.field(offset));
    }

    /// For a size that every instruction can hold as an offset.
    pub fn zero(&mut self, to: u8, size: i32) {
        self.mov_const(SCRATCH, 0);
        words(size).for_each(|offset| self.access(STORE_WORD, SCRATCH, to, offset));
    }

    /// As [`Asm::zero`].
    pub fn copy(&mut self, to: u8, from: u8, size: i32) {
        words(size).for_each(|offset| self.copy_word(to, from, offset));
    }

    fn copy_word(&mut self, to: u8, from: u8, offset: i32) {
        self.access(LOAD_WORD, SCRATCH, from, offset);
        self.access(STORE_WORD, SCRATCH, to, offset);
    }

    pub fn zero_loop(&mut self, to: u8, size: i32, [counter, zero]: [u8; 2]) {
        self.mov_const(zero, 0);
        self.each_word(size, counter, |asm| asm.put(STORE_INDEXED | rd(zero) | rn(to) | rm(counter)));
    }

    pub fn copy_loop(&mut self, to: u8, from: u8, size: i32, counter: u8) {
        self.each_word(size, counter, |asm| {
            asm.put(LOAD_INDEXED | rd(SCRATCH) | rn(from) | rm(counter));
            asm.put(STORE_INDEXED | rd(SCRATCH) | rn(to) | rm(counter));
        });
    }

    /// Runs `body` with the offset of each word in `counter`, from the last down.
    fn each_word(&mut self, size: i32, counter: u8, body: impl Fn(&mut Self)) {
        if size % WORD != 0 {
            self.mov_const(counter, (size - WORD) as u32);
            body(self);
        }
        self.mov_const(counter, (size - size % WORD - WORD) as u32);
        let top = self.buffer.start_bounded_loop();
        body(self);
        self.with_const(SUB | SETS_FLAGS | rd(counter) | rn(counter), WORD as u32);
        self.jump_if(Condition::HIGHER_OR_SAME, top);
    }
}

/// The offsets of the words that cover a block.
fn words(size: i32) -> impl Iterator<Item = i32> {
    (0..size).step_by(WORD as usize).map(move |offset| offset.min(size - WORD))
}

//! The instructions that hand-written sequences are made of, and constants of any size as their operands.

use ingot_codegen::{BranchForm, Buffer, RelocKind, RelocTarget};
use ingot_ssa::Sym;

use crate::regs::{PC, SCRATCH};

// Instructions with every register zero and no condition.
pub const AND: u32 = 0xe000_0000;
pub const XOR: u32 = 0xe020_0000;
pub const SUB: u32 = 0xe040_0000;
pub const RSB: u32 = 0xe060_0000;
pub const ADD: u32 = 0xe080_0000;
pub const SBC: u32 = 0xe0c0_0000;
pub const CMP: u32 = 0xe150_0000;
const CMN: u32 = 0xe170_0000;
pub const MOV: u32 = 0xe1a0_0000;
const BIC: u32 = 0xe1c0_0000;
const MVN: u32 = 0xe1e0_0000;
const MOV_LOW_HALF: u32 = 0xe300_0000;
const MOV_HIGH_HALF: u32 = 0xe340_0000;
pub const MOV_FLOAT: u32 = 0xeeb0_0b40;
pub const MOV_TO_SINGLE: u32 = 0xee00_0a10;
pub const MOV_FROM_SINGLE: u32 = 0xee10_0a10;
pub const MOV_TO_DOUBLE: u32 = 0xec40_0b10;
pub const TRAP: u32 = 0xf7fa_bcfd;

pub const SETS_FLAGS: u32 = 1 << 20;
const HAS_IMMEDIATE: u32 = 1 << 25;
/// Makes the register `m` all copies of its sign.
pub const SIGN_OF: u32 = 31 << 7 | 0x40;

pub const fn rd(reg: u8) -> u32 {
    (reg as u32) << 12
}

pub const fn rn(reg: u8) -> u32 {
    (reg as u32) << 16
}

pub const fn rm(reg: u8) -> u32 {
    reg as u32
}

/// The field for a constant, if it is a byte rotated by an even amount.
pub fn immediate(value: u32) -> Option<u32> {
    let rotation = (0..16).find(|rotation| value.rotate_left(2 * rotation) < 0x100)?;
    Some(HAS_IMMEDIATE | rotation << 8 | value.rotate_left(2 * rotation))
}

/// The instruction with a constant operand, or its twin with the opposite one.
fn with_immediate(code: u32, value: u32) -> Option<u32> {
    const OPERATION: u32 = 0xffe0_0000;
    let twins =
        [(ADD, SUB, value.wrapping_neg()), (CMP, CMN, value.wrapping_neg()), (AND, BIC, !value), (MOV, MVN, !value)];
    let twin = twins.into_iter().find(|twin| twin.0 & OPERATION == code & OPERATION);
    let opposite = || twin.and_then(|(own, other, value)| Some(code ^ own ^ other | immediate(value)?));
    immediate(value).map(|field| code | field).or_else(opposite)
}

/// Loads a word that lies further on. The operand is the register, which the long form also uses for the address.
static LITERAL_LOAD: BranchForm = BranchForm {
    short_length: 4,
    long_length: 8,
    short_reach: (8 - 4095, 8 + 4095),
    farther: None,
    encode: |bytes, reg, long, distance| {
        const LOAD: u32 = 0xe510_0000;
        let (reg, ahead) = (reg as u8, distance - 8);
        let (pages, rest) = (ahead.unsigned_abs() & !0xfff, ahead.unsigned_abs() & 0xfff);
        if long {
            let pages = immediate(pages).expect("a pool is placed within a megabyte");
            bytes.extend((ADD | rd(reg) | rn(PC) | pages).to_le_bytes());
        }
        bytes.extend(
            (LOAD | u32::from(ahead >= 0) << 23 | rd(reg) | rn(if long { reg } else { PC }) | rest).to_le_bytes(),
        );
    },
};

pub struct Asm<'a> {
    pub buffer: &'a mut Buffer,
    pub is_v7: bool,
}

impl Asm<'_> {
    pub fn put(&mut self, instruction: u32) {
        self.buffer.put(&instruction.to_le_bytes());
    }

    pub fn mov(&mut self, to: u8, from: u8) {
        self.put(MOV | rd(to) | rm(from));
    }

    /// Keeps the flags.
    pub fn mov_const(&mut self, to: u8, value: u32) {
        let half = |bits: u32| rd(to) | (bits & 0xf000) << 4 | bits & 0xfff;
        match with_immediate(MOV | rd(to), value) {
            Some(instruction) => self.put(instruction),
            None if self.is_v7 => {
                self.put(MOV_LOW_HALF | half(value));
                if value >> 16 != 0 {
                    self.put(MOV_HIGH_HALF | half(value >> 16));
                }
            }
            None => self.load_literal(to, RelocTarget::None, value.into()),
        }
    }

    /// The address of `target` plus `addend`, or with no target just that number.
    pub fn load_literal(&mut self, to: u8, target: RelocTarget, addend: i64) {
        let word = self.buffer.literal(target, addend);
        self.buffer.branch(&LITERAL_LOAD, to.into(), word);
    }

    /// `code` has its other registers, of which the first operand must not be the scratch register.
    pub fn with_const(&mut self, code: u32, value: u32) {
        let instruction = with_immediate(code, value).unwrap_or_else(|| {
            self.mov_const(SCRATCH, value);
            code | rm(SCRATCH)
        });
        self.put(instruction);
    }

    pub fn add_const(&mut self, to: u8, from: u8, value: i32) {
        self.with_const(ADD | rd(to) | rn(from), value as u32);
    }

    pub fn call(&mut self, callee: Sym) {
        self.transfer(0xeb00_0000, callee);
    }

    pub fn jump_to(&mut self, callee: Sym) {
        self.transfer(0xea00_0000, callee);
    }

    /// The distance counts from two instructions further on.
    fn transfer(&mut self, code: u32, callee: Sym) {
        let instruction = code | -2i32 as u32 & 0xff_ffff;
        self.buffer.reloc(RelocKind::ArmCall, RelocTarget::Sym(callee), instruction.into());
        self.put(code);
    }

    pub fn call_indirect(&mut self, code: u8) {
        self.buffer.reloc(RelocKind::IndirectCall, RelocTarget::None, 0);
        self.put(0xe12f_ff30 | rm(code));
    }
}

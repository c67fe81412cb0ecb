//! The C extension: the two bytes that stand for a common instruction with small operands.
//!
//! Branches are compressed where their distances are known, in `branch.rs`.

use crate::opcode::{
    ADD, AND, EBREAK, JALR, LUI, NARROW, NOP, OR, SLL, SRA, SRL, SUB, XOR, fits, scatter, with_immediate,
};
use crate::regs::{RA, SP, ZERO};

const LOAD: u32 = 0x03;
const FLOAT_LOAD: u32 = 0x07;
const STORE: u32 = 0x23;
const FLOAT_STORE: u32 = 0x27;
const ADDI: u32 = with_immediate(ADD);
const ADDIW: u32 = with_immediate(ADD | NARROW);

/// An instruction, with each field that it may have.
#[derive(Clone, Copy)]
struct Fields {
    word: u32,
    rd: u8,
    rs1: u8,
    rs2: u8,
    immediate: i64,
}

/// The three bits that name one of X8 to X15, or of F8 to F15.
pub fn short_name(reg: u8) -> Option<u32> {
    (8..16).contains(&reg).then(|| u32::from(reg) - 8)
}

pub fn compress(word: u32) -> Option<u16> {
    let [rd, rs1, rs2] = [7, 15, 20].map(|place| (word >> place & 31) as u8);
    let fields = Fields { word, rd, rs1, rs2, immediate: (word as i32 >> 20).into() };
    let short = match word & 0x7f {
        _ if word == NOP => Some(0x0001),
        _ if word == EBREAK => Some(0x9002),
        LOAD | FLOAT_LOAD => load(fields),
        STORE | FLOAT_STORE => store(fields),
        JALR if fields.immediate == 0 && rs1 != ZERO && rd <= RA => Some(0x8002 | u32::from(rd) << 12 | target(rs1)),
        _ if rd == ZERO => None,
        LUI => upper(fields),
        ADDI | ADDIW => on_immediate(fields),
        opcode if opcode & !NARROW == ADD => on_registers(fields),
        _ => None,
    };
    short.map(|short| short as u16)
}

/// Any register, as the one that is written.
fn target(reg: u8) -> u32 {
    u32::from(reg) << 7
}

fn source(reg: u8) -> u32 {
    u32::from(reg) << 2
}

fn six_bits(value: i64) -> u32 {
    scatter(value, &[(5, 5)], 12) | scatter(value, &[(4, 0)], 2)
}

fn upper(Fields { word, rd, .. }: Fields) -> Option<u32> {
    let value = i64::from(word as i32 >> 12);
    (rd != SP && value != 0 && fits(value, 6)).then(|| 0x6001 | target(rd) | six_bits(value))
}

fn on_immediate(fields @ Fields { word, rd, rs1, immediate, .. }: Fields) -> Option<u32> {
    let (operation, shift) = (word & 0x707f, word & 0xfc00_707f);
    let (is_small, count) = (fits(immediate, 6), immediate & 63);
    match operation {
        ADDI => add_immediate(fields),
        _ if rd != rs1 => None,
        ADDIW if is_small => Some(0x2001 | target(rd) | six_bits(immediate)),
        _ if operation == with_immediate(AND) && is_small => Some(0x8801 | short_name(rd)? << 7 | six_bits(immediate)),
        _ if count == 0 => None,
        _ if shift == with_immediate(SLL) => Some(0x0002 | target(rd) | six_bits(count)),
        _ if shift == with_immediate(SRL) => Some(0x8001 | short_name(rd)? << 7 | six_bits(count)),
        _ if shift == with_immediate(SRA) => Some(0x8401 | short_name(rd)? << 7 | six_bits(count)),
        _ => None,
    }
}

fn add_immediate(Fields { rd, rs1, immediate, .. }: Fields) -> Option<u32> {
    if rs1 == ZERO {
        fits(immediate, 6).then(|| 0x4001 | target(rd) | six_bits(immediate))
    } else if immediate == 0 {
        Some(0x8002 | target(rd) | source(rs1))
    } else if rd == rs1 && fits(immediate, 6) {
        Some(0x0001 | target(rd) | six_bits(immediate))
    } else if rd == SP && rs1 == SP && immediate % 16 == 0 && fits(immediate, 10) {
        let low = scatter(immediate, &[(4, 4), (6, 6), (8, 7), (5, 5)], 2);
        Some(0x6001 | target(SP) | scatter(immediate, &[(9, 9)], 12) | low)
    } else if rs1 == SP && immediate & !0x3fc == 0 {
        Some(scatter(immediate, &[(5, 4), (9, 6), (2, 2), (3, 3)], 5) | short_name(rd)? << 2)
    } else {
        None
    }
}

fn on_registers(Fields { word, rd, rs1, rs2, .. }: Fields) -> Option<u32> {
    const ADDW: u32 = ADD | NARROW;
    const SUBW: u32 = SUB | NARROW;
    let operation = word & 0xfe00_707f;
    let other = match operation {
        _ if rd == rs1 => rs2,
        ADD | ADDW | XOR | OR | AND if rd == rs2 => rs1,
        _ => return None,
    };
    let code = match operation {
        ADD => return (other != ZERO).then(|| 0x9002 | target(rd) | source(other)),
        SUB => 0x8c01,
        XOR => 0x8c21,
        OR => 0x8c41,
        AND => 0x8c61,
        SUBW => 0x9c01,
        ADDW => 0x9c21,
        _ => return None,
    };
    Some(code | short_name(rd)? << 7 | short_name(other)? << 2)
}

/// For an access that has compressed forms: the bits that say which, and its size.
fn access_kind(word: u32) -> Option<(u32, i64)> {
    let is_float = word & 4 != 0;
    match (word >> 12 & 7, is_float) {
        (2, false) => Some((0x4000, 4)),
        (3, false) => Some((0x6000, 8)),
        (3, true) => Some((0x2000, 8)),
        _ => None,
    }
}

/// An offset counts in units of the size, and its bits above the sixth take the places of those that are then zero.
fn rotated_offset(offset: i64, size: i64, bits: u32) -> Option<i64> {
    (offset & !(((1 << bits) - 1) * size) == 0).then_some(offset & 63 | offset >> 6)
}

/// An access whose base is not the stack pointer, without the bits that say which.
fn off_register(base: u8, data: u8, offset: i64, size: i64) -> Option<u32> {
    let rotated = rotated_offset(offset, size, 5)?;
    let low = if size == 4 { [(2, 2), (0, 0)] } else { [(1, 1), (0, 0)] };
    Some(scatter(rotated, &[(5, 3)], 10) | scatter(rotated, &low, 5) | short_name(base)? << 7 | short_name(data)? << 2)
}

fn load(Fields { word, rd, rs1, immediate, .. }: Fields) -> Option<u32> {
    let (kind, size) = access_kind(word)?;
    if rs1 != SP {
        return Some(kind | off_register(rs1, rd, immediate, size)?);
    }
    let has_target = rd != ZERO || word & 0x7f == FLOAT_LOAD;
    let rotated = rotated_offset(immediate, size, 6).filter(|_| has_target)?;
    Some(kind | 2 | target(rd) | six_bits(rotated))
}

fn store(Fields { word, rd, rs1, rs2, immediate }: Fields) -> Option<u32> {
    const STORES: u32 = 0x8000;
    let ((kind, size), offset) = (access_kind(word)?, immediate & !31 | i64::from(rd));
    if rs1 != SP {
        return Some(STORES | kind | off_register(rs1, rs2, offset, size)?);
    }
    Some(STORES | kind | 2 | (rotated_offset(offset, size, 6)? as u32) << 7 | source(rs2))
}

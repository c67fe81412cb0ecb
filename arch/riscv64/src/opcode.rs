//! The instructions that hand-written sequences name, and the fields of an instruction.

/// On two registers. [`with_immediate`] gives the form whose last operand is a number.
pub const ADD: u32 = 0x33;
pub const SUB: u32 = 0x4000_0033;
pub const SLL: u32 = 0x1033;
pub const SLTU: u32 = 0x3033;
pub const XOR: u32 = 0x4033;
pub const SRL: u32 = 0x5033;
pub const SRA: u32 = 0x4000_5033;
pub const OR: u32 = 0x6033;
pub const AND: u32 = 0x7033;
pub const MUL: u32 = 0x0200_0033;
/// Makes a sum, a difference or a shift work on 32 bits.
pub const NARROW: u32 = 8;

pub const LUI: u32 = 0x37;
pub const AUIPC: u32 = 0x17;
pub const JAL: u32 = 0x6f;
pub const JALR: u32 = 0x67;
pub const BRANCH: u32 = 0x63;
pub const NOP: u32 = with_immediate(ADD);
pub const EBREAK: u32 = 0x0010_0073;

/// On floats of 32 bits, unless [`DOUBLE`] is added.
pub const DOUBLE: u32 = 1 << 25;
pub const FADD: u32 = 0x7053;
pub const FEQ: u32 = 0xa000_2053;
pub const FMIN: u32 = 0x2800_0053;
pub const FMAX: u32 = 0x2800_1053;
/// The first operand with the sign of the second, with the opposite of that, or with the product of both signs.
pub const FSGNJ: u32 = 0x2000_0053;
pub const FSGNJN: u32 = 0x2000_1053;
pub const FSGNJX: u32 = 0x2000_2053;
/// The bits of a float, to and from a general register.
pub const FMV_TO_INT: u32 = 0xe000_0053;
pub const FMV_FROM_INT: u32 = 0xf000_0053;

pub const fn with_immediate(code: u32) -> u32 {
    code & !0x20
}

pub const fn rd(reg: u8) -> u32 {
    (reg as u32) << 7
}

pub const fn rs1(reg: u8) -> u32 {
    (reg as u32) << 15
}

pub const fn rs2(reg: u8) -> u32 {
    (reg as u32) << 20
}

pub const fn rs3(reg: u8) -> u32 {
    (reg as u32) << 27
}

/// Whether a number fits in so many bits, with its sign.
pub const fn fits(value: i64, bits: u32) -> bool {
    value << (64 - bits) >> (64 - bits) == value
}

/// The last 12 bits, as an immediate extends them.
pub const fn low_part(value: i64) -> i64 {
    value << 52 >> 52
}

/// The immediate of any instruction but a store or a branch.
pub const fn immediate(value: i64) -> u32 {
    (value as u32) << 20
}

/// Gathers bits of a number into a field, in the notation of the manual: `runs` name them from the highest place of the
/// field down, each by its highest bit and its lowest, and the field ends at bit `lowest`.
pub fn scatter(value: i64, runs: &[(u32, u32)], lowest: u32) -> u32 {
    let gather = |field: u32, &(high, low): &(u32, u32)| {
        let length = high - low + 1;
        field << length | (value >> low) as u32 & ((1 << length) - 1)
    };
    runs.iter().fold(0, gather) << lowest
}

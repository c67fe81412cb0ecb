//! What AMD64 and 386 share: the format of instructions, the attributes of their op tables, branches and checks. The
//! session's word says which of the two is meant.
//!
//! Internal to ingot: this interface may change in any release.

pub mod asm;
pub mod blocks;
pub mod bounds;
pub mod branch;
pub mod encode;
pub mod form;
pub mod instruction;
pub mod operands;

/// The first eight registers, under the names that AMD64 gives them.
pub mod regs {
    pub const RAX: u8 = 0;
    pub const RCX: u8 = 1;
    pub const RDX: u8 = 2;
    pub const RBX: u8 = 3;
    pub const RSP: u8 = 4;
    pub const RBP: u8 = 5;
    pub const RSI: u8 = 6;
    pub const RDI: u8 = 7;
}

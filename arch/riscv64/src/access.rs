//! Loads, stores and addresses, at any offset.

use ingot_codegen::{RelocKind, RelocTarget};
use ingot_ssa::Ty;

use crate::asm::Asm;
use crate::opcode::{ADD, fits, immediate, low_part, rd, rs1, rs2, scatter, with_immediate};
use crate::regs::{SCRATCH, ZERO};

const STORES: u32 = 0x20;
const ON_FLOAT: u32 = 4;

/// A load or a store, without its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access(pub u32);

impl Access {
    pub const LOAD_WORD: Access = Access::load(8);
    pub const STORE_WORD: Access = Access::LOAD_WORD.as_store();

    /// Of so many bytes into a general register, with their sign.
    pub const fn load(size: i64) -> Access {
        Access(size.ilog2() << 12 | 3)
    }

    pub fn load_of(ty: Ty) -> Access {
        Access(Access::load(ty.size() as i64).0 | if ty.is_float() { ON_FLOAT } else { 0 })
    }

    pub const fn as_store(self) -> Access {
        Access(self.0 | STORES)
    }

    fn stores(self) -> bool {
        self.0 & STORES != 0
    }

    /// The instruction without its base.
    fn with(self, data: u8, offset: i64) -> u32 {
        match self.stores() {
            true => self.0 | rs2(data) | scatter(offset, &[(11, 5)], 25) | scatter(offset, &[(4, 0)], 7),
            false => self.0 | rd(data) | immediate(offset),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Address {
    Offset { base: u8, offset: i64 },
    Symbol { target: RelocTarget, offset: i64 },
}

impl Address {
    pub fn at(base: u8, offset: impl Into<i64>) -> Address {
        Address::Offset { base, offset: offset.into() }
    }
}

impl Asm<'_> {
    /// Unless the offset fits in the instruction, neither the base nor what is stored is `SCRATCH`.
    pub fn access(&mut self, access: Access, data: u8, address: Address) {
        match address {
            Address::Offset { base, offset } if fits(offset, 12) => self.put(access.with(data, offset) | rs1(base)),
            Address::Offset { base, offset } => {
                self.op_const(ADD, SCRATCH, base, offset - low_part(offset));
                self.put(access.with(data, low_part(offset)) | rs1(SCRATCH));
            }
            Address::Symbol { target, offset } => {
                let kind = if access.stores() { RelocKind::UpperStore } else { RelocKind::UpperImmediate };
                // Processors fuse the pair if both write the same register.
                let overwrites = access.0 & (STORES | ON_FLOAT) == 0 && data != ZERO;
                self.relative(kind, target, offset, if overwrites { data } else { SCRATCH }, access.with(data, 0));
            }
        }
    }

    pub fn load_address(&mut self, to: u8, address: Address) {
        match address {
            Address::Offset { base, offset } => self.op_const(ADD, to, base, offset),
            Address::Symbol { target, offset } => {
                self.relative(RelocKind::UpperImmediate, target, offset, to, with_immediate(ADD) | rd(to));
            }
        }
    }

    /// A base and an offset from which single instructions reach the `size` bytes at an address.
    pub fn near(&mut self, address: Address, size: i64) -> (u8, i64) {
        match address {
            Address::Offset { base, offset } if fits(offset, 12) && fits(offset + size, 12) => (base, offset),
            _ => {
                self.load_address(SCRATCH, address);
                (SCRATCH, 0)
            }
        }
    }
}

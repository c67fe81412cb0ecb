//! Loads and stores, at any offset. One that neighbours the instruction before it joins that as a pair.

use ingot_codegen::runtime::is_aligned_to_size;
use ingot_codegen::{RelocKind, RelocTarget};
use ingot_ssa::Ty;

use crate::asm::{Asm, ra, rd, rm, rn};
use crate::regs::{SCRATCH, SP};

const UNSIGNED_OFFSET: u32 = 1 << 24;
const REGISTER_OFFSET: u32 = 0x0020_6800;
const MOVES_BASE_FIRST: u32 = 3 << 10;
const SCALED_INDEX: u32 = 1 << 12;
const LOADS: u32 = 1 << 22;
/// In a load of a general register this extends the sign, and in a vector's it makes it 16 bytes.
const SPECIAL: u32 = 1 << 23;
const VECTOR: u32 = 1 << 26;
const PAIR: u32 = 0x2900_0000;

/// A load or a store, as its form with an unsigned offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access(pub u32);

impl Access {
    pub const STORE_WORD: Access = Access(0xf900_0000);
    pub const LOAD_WORD: Access = Access::STORE_WORD.as_load();
    pub const STORE_VECTOR: Access = Access(0x3d80_0000);

    pub fn store(ty: Ty) -> Access {
        Access(ty.size().ilog2() << 30 | 0x3900_0000 | if ty.is_float() { VECTOR } else { 0 })
    }

    pub const fn as_load(self) -> Access {
        Access(self.0 | LOADS)
    }

    fn log_size(self) -> u32 {
        if self.0 & (VECTOR | SPECIAL) == VECTOR | SPECIAL { 4 } else { self.0 >> 30 }
    }

    pub fn size(self) -> i64 {
        1 << self.log_size()
    }

    /// The instruction without its data register, if the offset fits in it.
    fn direct(self, base: u8, offset: i64) -> Option<u32> {
        let scaled = offset >> self.log_size();
        let word = match offset {
            _ if offset % self.size() == 0 && (0..0x1000).contains(&scaled) => self.0 | (scaled as u32) << 10,
            -256..256 => self.unscaled(offset),
            _ => return None,
        };
        Some(word | rn(base))
    }

    fn unscaled(self, offset: i64) -> u32 {
        self.0 & !UNSIGNED_OFFSET | (offset as u32 & 0x1ff) << 12
    }

    /// The instruction that does this for two registers, without them, if there is one.
    pub fn pair(self, base: u8, offset: i64) -> Option<u32> {
        let width = match (self.0 & VECTOR != 0, self.log_size()) {
            (true, log_size @ 2..) => log_size - 2,
            (false, log_size @ 2..) if self.0 & SPECIAL == 0 => 2 * (log_size - 2),
            _ => return None,
        };
        let scaled = offset >> self.log_size();
        (offset % self.size() == 0 && (-64..64).contains(&scaled))
            .then(|| PAIR | width << 30 | self.0 & (VECTOR | LOADS) | (scaled as u32 & 0x7f) << 15 | rn(base))
    }

    /// Whether loading `first` spoils an access of `second` that could follow it in one instruction.
    fn conflicts(self, first: u8, second: u8, base: u8) -> bool {
        self.0 & LOADS != 0 && (first == second || self.0 & VECTOR == 0 && first == base && base != SP)
    }
}

#[derive(Clone, Copy)]
pub enum Address {
    Offset { base: u8, offset: i64 },
    Indexed { base: u8, index: u8, scaled: bool },
    Symbol { target: RelocTarget, offset: i64 },
}

impl Address {
    pub fn at(base: u8, offset: impl Into<i64>) -> Address {
        Address::Offset { base, offset: offset.into() }
    }
}

impl Asm<'_> {
    pub fn access(&mut self, access: Access, data: u8, address: Address) {
        match address {
            Address::Offset { base, offset } => self.access_at(access, data, base, offset),
            Address::Indexed { base, index, scaled } => {
                let scaling = if scaled { SCALED_INDEX } else { 0 };
                self.put(access.0 & !UNSIGNED_OFFSET | REGISTER_OFFSET | scaling | rm(index) | rn(base) | rd(data));
            }
            Address::Symbol { target, offset } if is_aligned(target, offset, access.size()) => {
                let kind = RelocKind::PageAccess(access.log_size() as u8);
                self.on_page(kind, target, offset, SCRATCH, access.0 | rd(data));
            }
            Address::Symbol { target, offset } => {
                self.symbol_address(SCRATCH, target, offset);
                self.access_at(access, data, SCRATCH, 0);
            }
        }
    }

    /// Lowers the stack pointer by at most 256 bytes and stores a word there.
    pub fn push(&mut self, data: u8, bytes: u32) {
        self.put(Access::STORE_WORD.unscaled(-i64::from(bytes)) | MOVES_BASE_FIRST | rn(SP) | rd(data));
    }

    /// A base and an offset from which pairs of words reach the `size` bytes at an address.
    pub fn near(&mut self, address: Address, size: i64) -> (u8, i64) {
        let reaches = |offset| Access::STORE_WORD.pair(0, offset).is_some();
        match address {
            Address::Offset { base, offset } if reaches(offset) && offset + size <= 512 && offset >= -256 => {
                (base, offset)
            }
            _ => {
                self.load_address(SCRATCH, address);
                (SCRATCH, 0)
            }
        }
    }

    pub fn load_address(&mut self, to: u8, address: Address) {
        match address {
            Address::Offset { base, offset } => self.add_const(to, base, offset),
            Address::Symbol { target, offset } => self.symbol_address(to, target, offset),
            Address::Indexed { .. } => unreachable!("only a load or a store has an index"),
        }
    }

    fn access_at(&mut self, access: Access, data: u8, base: u8, offset: i64) {
        if self.join(access, data, base, offset) {
            return;
        }
        if let Some(word) = access.direct(base, offset) {
            return self.put(word | rd(data));
        }
        match access.direct(SCRATCH, offset & 0xfff) {
            Some(word) if offset.abs() < 0xff_f000 => {
                self.add_const(SCRATCH, base, offset & !0xfff);
                self.put(word | rd(data));
            }
            _ => {
                self.mov_const(SCRATCH, offset);
                self.access(access, data, Address::Indexed { base, index: SCRATCH, scaled: false });
            }
        }
    }

    /// Makes the last instruction do this access too, if it does the same just above or below.
    fn join(&mut self, access: Access, data: u8, base: u8, offset: i64) -> bool {
        let Some(bytes) = self.0.last_bytes() else { return false };
        let last = u32::from_le_bytes(*bytes);
        let earlier = (last & 31) as u8;
        let orders = [(offset - access.size(), earlier, data), (offset + access.size(), data, earlier)];
        let joined = orders.into_iter().find_map(|(neighbour, low, high)| {
            access.direct(base, neighbour).filter(|&word| word | rd(earlier) == last)?;
            Some(access.pair(base, offset.min(neighbour))? | rd(low) | ra(high))
        });
        joined.filter(|_| !access.conflicts(earlier, data, base)).map(|word| *bytes = word.to_le_bytes()).is_some()
    }
}

fn is_aligned(target: RelocTarget, offset: i64, size: i64) -> bool {
    size == 1 || offset % size == 0 && !matches!(target, RelocTarget::Sym(sym) if !is_aligned_to_size(sym))
}

//! The bytes of one instruction: prefixes, REX or VEX, opcode, ModRM, SIB, displacement and immediate.
//!
//! Registers are the hardware's numbers, 0 to 15; the opcode decides whether one is general or vector.

use ingot_codegen::RelocTarget;
use ingot_ssa::word_size;

const LONGEST_INSTRUCTION: usize = 15;

/// In the r/m field this number announces a SIB byte, and in SIB's index field it means "no index".
const SIB_ESCAPE: u8 = 4;
/// With no displacement, this number means "RIP" in the r/m field and "no base" in SIB's base field.
const NO_BASE: u8 = 5;

/// An opcode, with all that precedes the ModRM byte except the register extensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Opcode {
    /// A prefix that may accompany the next one: LOCK or a segment. 0 for none.
    pub outer: u8,
    /// 66, F2 or F3. 0 for none.
    pub prefix: u8,
    /// REX.W or VEX.W.
    pub wide: bool,
    pub vex: bool,
    /// VEX.L: the vectors have 256 bits.
    pub long: bool,
    pub map: Map,
    pub byte: u8,
    /// Whether ModRM's reg field names a byte register. Without REX, 4 to 7 would mean AH to BH.
    pub byte_reg: bool,
    /// The same for the r/m field.
    pub byte_rm: bool,
}

/// The opcode map, numbered as VEX does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Map {
    #[default]
    OneByte,
    X0F,
    X0F38,
    X0F3A,
}

impl Opcode {
    pub const fn new(byte: u8) -> Opcode {
        let map = Map::OneByte;
        Opcode { outer: 0, prefix: 0, wide: false, vex: false, long: false, map, byte, byte_reg: false, byte_rm: false }
    }

    /// An opcode that follows 0F.
    pub const fn escaped(byte: u8) -> Opcode {
        Opcode { map: Map::X0F, ..Opcode::new(byte) }
    }

    pub const fn wide(self) -> Opcode {
        Opcode { wide: true, ..self }
    }

    pub const fn long(self) -> Opcode {
        Opcode { vex: true, long: true, ..self }
    }

    pub const fn locked(self) -> Opcode {
        Opcode { outer: 0xf0, ..self }
    }

    pub const fn prefixed(self, prefix: u8) -> Opcode {
        Opcode { prefix, ..self }
    }

    /// The variant for operands of `size` bytes of an integer opcode whose lowest bit tells bytes from the rest.
    pub const fn sized(self, size: u64) -> Opcode {
        match size {
            1 => Opcode { byte: self.byte & !1, byte_reg: true, byte_rm: true, ..self },
            2 => self.prefixed(0x66),
            4 => self,
            _ => self.wide(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    None,
    Reg(u8),
    /// On AMD64 it is reached relative to RIP, and so never with an index.
    Symbol(RelocTarget),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    /// A register other than RSP, and a factor of 1, 2, 4 or 8.
    pub index: Option<(u8, u8)>,
    pub offset: i32,
}

impl Address {
    pub const fn at(base: u8, offset: i32) -> Address {
        Address { base: Base::Reg(base), index: None, offset }
    }

    pub const fn indexed(base: u8, index: u8, scale: u8, offset: i32) -> Address {
        Address { base: Base::Reg(base), index: Some((index, scale)), offset }
    }

    pub const fn symbol(target: RelocTarget, offset: i32) -> Address {
        Address { base: Base::Symbol(target), index: None, offset }
    }

    pub const fn plus(self, offset: i32) -> Address {
        Address { offset: self.offset.wrapping_add(offset), ..self }
    }
}

/// What ModRM's r/m field names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(u8),
    Mem(Address),
}

impl From<u8> for Rm {
    fn from(reg: u8) -> Rm {
        Rm::Reg(reg)
    }
}

impl From<Address> for Rm {
    fn from(address: Address) -> Rm {
        Rm::Mem(address)
    }
}

/// A four-byte field that stands for the address of `target + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub at: u8,
    pub target: RelocTarget,
    pub addend: i64,
}

/// One encoded instruction.
#[derive(Clone, Copy, Debug)]
pub struct Bytes {
    bytes: [u8; LONGEST_INSTRUCTION],
    len: u8,
    pub reference: Option<Reference>,
}

impl Bytes {
    const EMPTY: Bytes = Bytes { bytes: [0; LONGEST_INSTRUCTION], len: 0, reference: None };

    /// An instruction with no register operand.
    pub fn bare(opcode: Opcode) -> Bytes {
        Bytes::head(opcode, 0, false, 0)
    }

    /// An instruction whose register is in the opcode's low three bits.
    pub fn with_reg(opcode: Opcode, reg: u8) -> Bytes {
        Bytes::head(Opcode { byte: opcode.byte | reg & 7, ..opcode }, reg >> 3, false, 0)
    }

    /// An instruction with a ModRM byte. `reg` may be an opcode extension, if `opcode.byte_reg` is off.
    pub fn modrm(opcode: Opcode, reg: u8, rm: impl Into<Rm>) -> Bytes {
        Bytes::three(opcode, reg, 0, rm.into())
    }

    /// As `modrm`, with the further register that VEX holds.
    pub fn three(opcode: Opcode, reg: u8, vex_reg: u8, rm: Rm) -> Bytes {
        let (index, base) = match rm {
            Rm::Reg(reg) => (0, reg),
            Rm::Mem(Address { base: Base::Reg(base), index, .. }) => (index.map_or(0, |(index, _)| index), base),
            Rm::Mem(Address { index, .. }) => (index.map_or(0, |(index, _)| index), 0),
        };
        let extensions = (reg >> 3) << 2 | (index >> 3) << 1 | base >> 3;
        let low_byte = opcode.byte_reg && reg >= 4 || opcode.byte_rm && matches!(rm, Rm::Reg(4..));
        let mut bytes = Bytes::head(opcode, extensions, low_byte, vex_reg);
        match rm {
            Rm::Reg(rm) => bytes.push(fields(3, reg, rm)),
            Rm::Mem(address) => bytes.address(reg, address),
        }
        bytes
    }

    /// Appends the low `size` bytes of an immediate.
    #[must_use]
    pub fn imm(mut self, size: usize, value: i64) -> Bytes {
        self.extend(&value.to_le_bytes()[..size]);
        self
    }

    /// Appends the field of a [`Reference`].
    #[must_use]
    pub fn referring_to(mut self, target: RelocTarget, offset: i32) -> Bytes {
        self.reference = Some(Reference { at: self.len, target, addend: offset.into() });
        self.extend(&[0; 4]);
        self
    }

    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    /// Everything up to the opcode byte. `extensions` holds REX's bits R, X and B.
    fn head(opcode: Opcode, extensions: u8, force_rex: bool, vex_reg: u8) -> Bytes {
        let mut bytes = Bytes::EMPTY;
        if opcode.vex {
            let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == opcode.prefix).unwrap_or(0) as u8;
            let last = u8::from(opcode.wide) << 7 | (!vex_reg & 15) << 3 | u8::from(opcode.long) << 2 | prefix;
            if opcode.map == Map::X0F && !opcode.wide && extensions & 3 == 0 {
                bytes.extend(&[0xc5, !extensions >> 2 << 7 | last, opcode.byte]);
            } else {
                bytes.extend(&[0xc4, !extensions << 5 | opcode.map as u8, last, opcode.byte]);
            }
            return bytes;
        }
        for prefix in [opcode.outer, opcode.prefix] {
            if prefix != 0 {
                bytes.push(prefix);
            }
        }
        let rex = u8::from(opcode.wide) << 3 | extensions;
        if rex != 0 || force_rex {
            assert!(word_size() == 8, "the 386 would read REX as an instruction");
            bytes.push(0x40 | rex);
        }
        match opcode.map {
            Map::OneByte => {}
            Map::X0F => bytes.push(0x0f),
            Map::X0F38 => bytes.extend(&[0x0f, 0x38]),
            Map::X0F3A => bytes.extend(&[0x0f, 0x3a]),
        }
        bytes.push(opcode.byte);
        bytes
    }

    fn address(&mut self, reg: u8, Address { base, index, offset }: Address) {
        assert!(!matches!(index, Some((SIB_ESCAPE, _))), "RSP cannot be an index");
        let sib = |base| {
            let (index, scale) = index.unwrap_or((SIB_ESCAPE, 1));
            fields(scale.trailing_zeros() as u8, index, base)
        };
        match base {
            Base::Symbol(target) => {
                match index {
                    None => self.push(fields(0, reg, NO_BASE)),
                    Some(_) if word_size() == 4 => self.extend(&[fields(0, reg, SIB_ESCAPE), sib(NO_BASE)]),
                    Some(_) => panic!("an address relative to RIP has no index"),
                }
                *self = self.referring_to(target, offset);
            }
            Base::None => {
                self.extend(&[fields(0, reg, SIB_ESCAPE), sib(NO_BASE)]);
                self.extend(&offset.to_le_bytes());
            }
            Base::Reg(base) => {
                let (mode, offset_size) = match offset {
                    0 if base & 7 != NO_BASE => (0, 0),
                    -128..=127 => (1, 1),
                    _ => (2, 4),
                };
                if index.is_some() || base & 7 == SIB_ESCAPE {
                    self.extend(&[fields(mode, reg, SIB_ESCAPE), sib(base)]);
                } else {
                    self.push(fields(mode, reg, base));
                }
                self.extend(&offset.to_le_bytes()[..offset_size]);
            }
        }
    }

    fn push(&mut self, byte: u8) {
        self.bytes[usize::from(self.len)] = byte;
        self.len += 1;
    }

    fn extend(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.push(byte));
    }
}

/// The layout that ModRM and SIB share.
fn fields(top: u8, middle: u8, bottom: u8) -> u8 {
    top << 6 | (middle & 7) << 3 | bottom & 7
}

/// Appends `length` bytes of as few no-ops as possible, in the forms that Intel's manual recommends.
pub fn nops(bytes: &mut Vec<u8>, mut length: usize) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0x00],
        &[0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
        &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
        &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    ];
    while length > 0 {
        let nop = NOPS[length.min(NOPS.len()) - 1];
        bytes.extend_from_slice(nop);
        length -= nop.len();
    }
}

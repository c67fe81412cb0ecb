//! Encodes the ops on vectors: with SSE for 128 bits, and with AVX2 for 256.

use ingot_codegen::{Emitter, Inst, Place};
use ingot_ssa::{Op, Ty};

use crate::regs::RSP;
use ingot_x86::asm::Asm;
use ingot_x86::encode::{Address, Bytes, Map, Opcode, Rm};
use ingot_x86::form::{Code, Field, Form, Immediate};

const LOAD: Opcode = Opcode::escaped(0x10);
const STORE: Opcode = Opcode::escaped(0x11);
const FROM_GENERAL: Opcode = packed(Map::X0F, 0x6e);
const PERMUTE_WORDS: Opcode = packed(Map::X0F3A, 0x00).wide().long();
/// For that permutation: the second and the third word change places.
const SWAP_MIDDLE: i64 = 0xd8;
pub const CLEAR_UPPER_HALVES: [u8; 3] = [0xc5, 0xf8, 0x77];

const fn packed(map: Map, byte: u8) -> Opcode {
    Opcode { map, ..Opcode::new(byte).prefixed(0x66) }
}

/// Moves all of a float register that may be in use.
pub fn copy(emitter: &mut Emitter, from: Place, to: Place) {
    let is_wide = emitter.float_bytes == Ty::V256.vector_size();
    let sized = |opcode: Opcode| if is_wide { opcode.long() } else { opcode };
    let asm = &mut Asm(emitter);
    match (from, to) {
        (Place::Reg(from), Place::Reg(to)) => asm.modrm(sized(LOAD), to.number(), from.number()),
        (Place::Reg(from), Place::Stack(to)) => asm.modrm(sized(STORE), from.number(), Address::at(RSP, to)),
        (Place::Stack(from), Place::Reg(to)) => asm.modrm(sized(LOAD), to.number(), Address::at(RSP, from)),
        (Place::Stack(_), Place::Stack(_)) => unreachable!("one side of a copy is a register"),
    }
}

pub fn emit(emitter: &mut Emitter, form: &Form, inst: &Inst, address: Option<Address>) {
    let mut encoder = Encoder { is_wide: emitter.func.is_wide(inst.value), asm: Asm(emitter) };
    match form.code {
        Some(code) => encoder.by_row(form, code, inst, address),
        None => encoder.by_hand(inst),
    }
}

struct Encoder<'a> {
    asm: Asm<'a>,
    is_wide: bool,
}

impl Encoder<'_> {
    /// `third` is the register that only VEX has a place for.
    fn bytes(&self, opcode: Opcode, reg: u8, third: u8, rm: impl Into<Rm>) -> Bytes {
        Bytes::three(if self.is_wide { opcode.long() } else { opcode }, reg, third, self.asm.shortest(rm.into()))
    }

    /// A move to or from a general register. Among wide instructions it needs VEX, but has only the short form.
    fn transfer(&mut self, opcode: Opcode, vector: u8, general: u8) {
        self.asm.modrm(Opcode { vex: self.is_wide, ..opcode }, vector, general);
    }

    fn permute(&mut self, to: u8, from: u8) {
        self.asm.put(Bytes::modrm(PERMUTE_WORDS, to, from).imm(1, SWAP_MIDDLE));
    }

    fn by_row(&mut self, form: &Form, code: Code, inst: &Inst, address: Option<Address>) {
        let (info, arg) = (inst.value.op.info(), |index: usize| inst.ins[index].number());
        let out = || inst.outs[0].number();
        let is_unary = form.out == Field::Reg;
        let bytes = match (address, form.arg_in(Field::Reg)) {
            (Some(address), stored) => self.bytes(code.opcode, stored.map_or_else(out, arg), 0, address),
            _ if form.out == Field::Rm => return self.transfer(code.opcode, arg(0), out()),
            _ if is_unary && self.is_wide && info.has("spreads") => {
                self.permute(out(), arg(0));
                self.bytes(code.opcode, out(), 0, out())
            }
            _ if is_unary => self.bytes(code.opcode, out(), 0, arg(0)),
            (None, None) => self.bytes(code.opcode, code.extension, out(), arg(0)),
            _ if let [count] = inst.temps => {
                self.transfer(FROM_GENERAL.wide(), count.number(), arg(1));
                self.bytes(code.opcode, out(), arg(0), count.number())
            }
            _ => self.bytes(code.opcode, out(), arg(0), arg(1)),
        };
        self.asm.put(bytes.imm(usize::from(code.immediate == Immediate::Byte), inst.value.aux_int));
        if is_unary && self.is_wide && info.has("packs") {
            self.permute(out(), out());
        }
    }

    fn by_hand(&mut self, inst: &Inst) {
        let (out, arg) = (inst.outs[0].number(), |index: usize| inst.ins[index].number());
        let halves = |choice| Bytes::three(packed(Map::X0F3A, 0x46).long(), out, arg(0), arg(1).into()).imm(1, choice);
        match inst.value.op {
            // PXOR and PCMPEQD.
            Op::Amd64VCONST if inst.value.aux_int == 0 => {
                self.asm.put(self.bytes(packed(Map::X0F, 0xef), out, out, out))
            }
            Op::Amd64VCONST if inst.value.aux_int == -1 => {
                self.asm.put(self.bytes(packed(Map::X0F, 0x76), out, out, out))
            }
            Op::Amd64VCONST => self.constant(out, &inst.value.aux_int.to_le_bytes().repeat(2)),
            Op::Amd64VCOUNTS => self.constant(out, &Vec::from_iter((0..16u8).map(|index| index.count_ones() as u8))),
            Op::Amd64VSPLATB => self.splat(1, 0x78, out, arg(0)),
            Op::Amd64VSPLATW => self.splat(2, 0x79, out, arg(0)),
            Op::Amd64VSPLATD => self.splat(4, 0x58, out, arg(0)),
            Op::Amd64VSPLATQ => self.splat(8, 0x59, out, arg(0)),
            Op::Amd64VPERM2I128lows => self.asm.put(halves(0x20)),
            Op::Amd64VPERM2I128highs => self.asm.put(halves(0x31)),
            op => panic!("{op} has no AMD64 instruction"),
        }
    }

    /// Both widths read the same 16 bytes.
    fn constant(&mut self, to: u8, bytes: &[u8]) {
        const BROADCAST_HALF: Opcode = packed(Map::X0F38, 0x5a);
        let address = Address::symbol(self.asm.0.constant(bytes), 0);
        self.asm.put(self.bytes(if self.is_wide { BROADCAST_HALF } else { LOAD }, to, 0, address));
    }

    fn splat(&mut self, size: u64, broadcast: u8, to: u8, from: u8) {
        self.transfer(Opcode { wide: size == 8, ..FROM_GENERAL }, to, from);
        if self.is_wide {
            return self.asm.modrm(packed(Map::X0F38, broadcast).long(), to, to);
        }
        // PUNPCKLBW and PUNPCKLWD each double the lane, and PSHUFD copies it.
        for (_, unpack) in [(1, 0x60), (2, 0x61)].into_iter().filter(|&(doubled, _)| size <= doubled) {
            self.asm.modrm(packed(Map::X0F, unpack), to, to);
        }
        self.asm.put(Bytes::modrm(packed(Map::X0F, 0x70), to, to).imm(1, if size == 8 { 0x44 } else { 0 }));
    }
}

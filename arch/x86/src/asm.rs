//! The instructions that hand-written sequences are made of.

use ingot_codegen::{BranchForm, Buffer, Label, Place, Reg, RegClass, RelocKind, RelocTarget};
use ingot_ssa::{Sym, Ty, word_size};

use crate::encode::{Address, Base, Bytes, Opcode, Rm};
use crate::regs::{RBP, RSP};

/// A condition, by the number that jumps, sets and moves share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Condition = Condition(2);
    pub const ABOVE_OR_EQUAL: Condition = Condition(3);
    pub const EQUAL: Condition = Condition(4);
    pub const NOT_EQUAL: Condition = Condition(5);
    pub const BELOW_OR_EQUAL: Condition = Condition(6);
    pub const ABOVE: Condition = Condition(7);
    pub const SIGN: Condition = Condition(8);
    pub const PARITY: Condition = Condition(10);

    pub const fn negated(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

/// The operations that share one pattern of opcodes, by their number in it.
#[derive(Clone, Copy)]
pub enum Alu {
    Add = 0,
    Or = 1,
    SubWithBorrow = 3,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

const SHORT_JUMP: u32 = 2;
const SHORT_REACH: (i32, i32) = (i8::MIN as i32 + SHORT_JUMP as i32, i8::MAX as i32 + SHORT_JUMP as i32);

static JUMP: BranchForm = BranchForm {
    short_length: SHORT_JUMP,
    long_length: 5,
    short_reach: SHORT_REACH,
    farther: None,
    encode: |bytes, _, long, distance| relative(bytes, if long { &[0xe9] } else { &[0xeb] }, long, distance),
};

static CONDITIONAL_JUMP: BranchForm = BranchForm {
    short_length: SHORT_JUMP,
    long_length: 6,
    short_reach: SHORT_REACH,
    farther: None,
    encode: |bytes, condition, long, distance| match long {
        true => relative(bytes, &[0x0f, 0x80 | condition as u8], long, distance),
        false => relative(bytes, &[0x70 | condition as u8], long, distance),
    },
};

/// `distance` counts from the start of the jump, and the processor from its end.
fn relative(bytes: &mut Vec<u8>, opcode: &[u8], long: bool, distance: i32) {
    let size = if long { 4 } else { 1 };
    bytes.extend_from_slice(opcode);
    bytes.extend_from_slice(&(distance - (opcode.len() + size) as i32).to_le_bytes()[..size]);
}

/// Operands are in Intel's order, the destination first. A `size` is in bytes.
pub struct Asm<'a>(pub &'a mut Buffer);

impl Asm<'_> {
    pub fn put(&mut self, instruction: Bytes) {
        let bytes = instruction.as_slice();
        let Some(reference) = instruction.reference else { return self.0.put(bytes) };
        let (head, tail) = bytes.split_at(reference.at.into());
        self.0.put(head);
        match word_size() {
            4 => self.0.reloc(RelocKind::Absolute32, reference.target, reference.addend),
            // The processor counts from the end of the instruction, the linker from the end of the field.
            _ => self.0.reloc(RelocKind::Relative32, reference.target, reference.addend - (tail.len() as i64 - 4)),
        }
        self.0.put(tail);
    }

    pub fn modrm(&mut self, opcode: Opcode, reg: u8, rm: impl Into<Rm>) {
        self.put(Bytes::modrm(opcode, reg, self.shortest(rm.into())));
    }

    /// Counts from RBP where that is possible and shorter: unlike RSP it needs no SIB byte, and is near the other end of
    /// the frame.
    #[inline]
    pub fn shortest(&self, rm: Rm) -> Rm {
        let (Rm::Mem(Address { base: Base::Reg(RSP), index, offset }), Some(distance)) = (rm, self.0.frame_pointer)
        else {
            return rm;
        };
        let length = |offset: i32| if i8::try_from(offset).is_ok() { 1 } else { 4 };
        let from_stack_pointer = i32::from(index.is_none()) + if offset == 0 { 0 } else { length(offset) };
        match offset.checked_sub(distance).filter(|&offset| length(offset) < from_stack_pointer) {
            Some(offset) => Rm::Mem(Address { base: Base::Reg(RBP), index, offset }),
            None => rm,
        }
    }

    pub fn mov(&mut self, to: u8, from: impl Into<Rm>) {
        self.modrm(Opcode::new(0x8b).sized(word_size()), to, from);
    }

    /// A word, or the low 64 bits of a float register. Keeps the flags.
    pub fn copy(&mut self, from: Place, to: Place) {
        let ty = |reg: Reg| if reg.class() == RegClass::Int { Ty::word() } else { Ty::F64 };
        match (from, to) {
            (Place::Reg(from), Place::Reg(to)) if to.class() == RegClass::Int => self.mov(to.number(), from.number()),
            (Place::Reg(from), Place::Reg(to)) => self.load_vector(to.number(), from.number()),
            (Place::Reg(from), Place::Stack(to)) => self.store(ty(from), Address::at(RSP, to), from.number()),
            (Place::Stack(from), Place::Reg(to)) => self.load(ty(to), to.number(), Address::at(RSP, from)),
            (Place::Stack(_), Place::Stack(_)) => unreachable!("one side of a copy is a register"),
        }
    }

    /// The low bits of `value`, as many as a word has. Keeps the flags.
    pub fn mov_word(&mut self, to: u8, value: i64) {
        self.mov_const(to, if word_size() == 4 { (value as u32).into() } else { value });
    }

    /// Keeps the flags.
    pub fn mov_const(&mut self, to: u8, value: i64) {
        self.put(match (u32::try_from(value), i32::try_from(value)) {
            (Ok(_), _) => Bytes::with_reg(Opcode::new(0xb8), to).imm(4, value),
            (_, Ok(_)) => Bytes::modrm(Opcode::new(0xc7).wide(), 0, to).imm(4, value),
            _ => Bytes::with_reg(Opcode::new(0xb8).wide(), to).imm(8, value),
        });
    }

    pub fn clear(&mut self, reg: u8) {
        self.alu(Alu::Xor, 4, reg, reg);
    }

    pub fn clear_float(&mut self, reg: u8) {
        self.modrm(Opcode::escaped(0x57), reg, reg);
    }

    pub fn lea(&mut self, size: u64, to: u8, address: Address) {
        self.modrm(Opcode::new(0x8d).sized(size), to, address);
    }

    pub fn load(&mut self, ty: Ty, to: u8, from: Address) {
        let opcode = match ty {
            Ty::F32 => Opcode::escaped(0x10).prefixed(0xf3),
            Ty::F64 => Opcode::escaped(0x10).prefixed(0xf2),
            Ty::Bool | Ty::I8 => Opcode::escaped(0xb6),
            Ty::I16 => Opcode::escaped(0xb7),
            _ => Opcode::new(0x8b).sized(ty.size()),
        };
        self.modrm(opcode, to, from);
    }

    pub fn store(&mut self, ty: Ty, to: Address, from: u8) {
        let opcode = match ty {
            Ty::F32 => Opcode::escaped(0x11).prefixed(0xf3),
            Ty::F64 => Opcode::escaped(0x11).prefixed(0xf2),
            _ => Opcode::new(0x89).sized(ty.size()),
        };
        self.modrm(opcode, from, to);
    }

    /// All 16 bytes of a float register, at any alignment.
    pub fn load_vector(&mut self, to: u8, from: impl Into<Rm>) {
        self.modrm(Opcode::escaped(0x10), to, from);
    }

    pub fn store_vector(&mut self, to: Address, from: u8) {
        self.modrm(Opcode::escaped(0x11), from, to);
    }

    pub fn alu(&mut self, op: Alu, size: u64, to: u8, from: impl Into<Rm>) {
        self.modrm(Opcode::new((op as u8) << 3 | 3).sized(size), to, from);
    }

    /// For a size of 4 or 8.
    pub fn alu_const(&mut self, op: Alu, size: u64, to: u8, value: i32) {
        let (byte, value_size) = if i8::try_from(value).is_ok() { (0x83, 1) } else { (0x81, 4) };
        self.put(Bytes::modrm(Opcode::new(byte).sized(size), op as u8, to).imm(value_size, value.into()));
    }

    pub fn set_if(&mut self, condition: Condition, to: u8) {
        self.modrm(Opcode { byte_rm: true, ..Opcode::escaped(0x90 | condition.0) }, 0, to);
    }

    pub fn push(&mut self, reg: u8) {
        self.put(Bytes::with_reg(Opcode::new(0x50), reg));
    }

    pub fn pop(&mut self, reg: u8) {
        self.put(Bytes::with_reg(Opcode::new(0x58), reg));
    }

    pub fn call(&mut self, callee: Sym) {
        self.transfer(0xe8, callee);
    }

    pub fn jump_to(&mut self, callee: Sym) {
        self.transfer(0xe9, callee);
    }

    fn transfer(&mut self, opcode: u8, callee: Sym) {
        self.0.put(&[opcode]);
        self.0.reloc(RelocKind::Call32, RelocTarget::Sym(callee), 0);
        self.0.put(&[0; 4]);
    }

    pub fn call_indirect(&mut self, code: impl Into<Rm>) {
        self.0.reloc(RelocKind::IndirectCall, RelocTarget::None, 0);
        self.modrm(Opcode::new(0xff), 2, code);
    }

    pub fn jump(&mut self, to: Label) {
        self.0.branch(&JUMP, 0, to);
    }

    pub fn jump_if(&mut self, condition: Condition, to: Label) {
        self.0.branch(&CONDITIONAL_JUMP, condition.0.into(), to);
    }

    /// A label that is bound here.
    pub fn label(&mut self) -> Label {
        let label = self.0.new_label();
        self.0.bind(label);
        label
    }
}

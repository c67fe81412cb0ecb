//! What hand-written sequences are made of. Registers are the hardware's numbers, and the destination comes first.

use ingot_codegen::{Buffer, RelocKind, RelocTarget};
use ingot_ssa::Sym;

use crate::access::{Access, Address};
use crate::compress::compress;
use crate::opcode::{
    ADD, AUIPC, DOUBLE, FSGNJ, JAL, JALR, LUI, NARROW, SLL, SRL, fits, immediate, low_part, rd, rs1, rs2,
    with_immediate,
};
use crate::regs::{RA, SCRATCH, SECOND_LINK, ZERO};

pub struct Asm<'a>(pub &'a mut Buffer);

impl Asm<'_> {
    #[inline]
    pub fn put(&mut self, word: u32) {
        match compress(word) {
            Some(short) => self.0.put(&short.to_le_bytes()),
            None => self.put_whole(word),
        }
    }

    /// For an instruction that the linker completes.
    fn put_whole(&mut self, word: u32) {
        self.0.put(&word.to_le_bytes());
    }

    pub fn op(&mut self, code: u32, to: u8, x: u8, y: u8) {
        self.put(code | rd(to) | rs1(x) | rs2(y));
    }

    pub fn unary(&mut self, code: u32, to: u8, x: u8) {
        self.put(code | rd(to) | rs1(x));
    }

    /// `code` is the form on two registers. A value that is too large for the other goes through `SCRATCH`, which `x` is
    /// then not. The stack pointer changes in one step.
    pub fn op_const(&mut self, code: u32, to: u8, x: u8, value: i64) {
        if fits(value, 12) {
            return self.unary(with_immediate(code) | immediate(value), to, x);
        }
        self.mov_const(SCRATCH, value);
        self.op(code, to, x, SCRATCH);
    }

    pub fn mov(&mut self, to: u8, from: u8) {
        self.op_const(ADD, to, from, 0);
    }

    pub fn mov_float(&mut self, to: u8, from: u8) {
        self.op(FSGNJ | DOUBLE, to, from, from);
    }

    /// A number that takes more than three instructions to compute is loaded.
    pub fn mov_const(&mut self, to: u8, value: i64) {
        let (zeros_above, zeros_below) = (value.leading_zeros(), value.trailing_zeros());
        if fits(value, 32) {
            self.mov_word(to, value);
        } else if let filled = value << zeros_above | !(-1 << zeros_above)
            && fits(filled, 12)
        {
            self.mov_word(to, filled);
            self.op_const(SRL, to, to, zeros_above.into());
        } else if fits(value >> zeros_below, 32) {
            // LUI alone makes what ends in 12 zeros.
            let is_upper = zeros_below > 12 && !fits(value >> zeros_below, 12) && fits(value >> zeros_below, 20);
            let count = if is_upper { zeros_below - 12 } else { zeros_below };
            self.mov_word(to, value >> count);
            self.op_const(SLL, to, to, count.into());
        } else {
            let target = self.0.constant(&value.to_le_bytes());
            self.access(Access::LOAD_WORD, to, Address::Symbol { target, offset: 0 });
        }
    }

    /// For a number of 32 bits.
    fn mov_word(&mut self, to: u8, value: i64) {
        let low = low_part(value);
        if low == value {
            return self.op_const(ADD, to, ZERO, value);
        }
        self.put(LUI | rd(to) | (value - low) as u32);
        if low != 0 {
            self.op_const(ADD | NARROW, to, to, low);
        }
    }

    /// Puts the upper part of an address in `upper`. The linker puts the rest in `then`, which has that base.
    pub fn relative(&mut self, kind: RelocKind, target: RelocTarget, offset: i64, upper: u8, then: u32) {
        self.0.reloc(kind, target, offset);
        self.put_whole(AUIPC | rd(upper));
        self.put_whole(then | rs1(upper));
    }

    /// Jumps to a function, with the return address in `link`. One instruction reaches a megabyte, and Go's linker adds
    /// a trampoline within that reach unless the caller is too long itself.
    pub fn call(&mut self, callee: Sym, link: u8, is_far: bool) {
        if is_far {
            let upper = if link == ZERO { SCRATCH } else { link };
            return self.relative(RelocKind::UpperCall, RelocTarget::Sym(callee), 0, upper, JALR | rd(link));
        }
        self.0.reloc(RelocKind::Call20, RelocTarget::Sym(callee), 0);
        self.put_whole(JAL | rd(link));
    }

    pub fn call_indirect(&mut self, mut code: u8) {
        // The processor would take a call through the second link register for a return.
        if code == SECOND_LINK {
            self.mov(SCRATCH, code);
            code = SCRATCH;
        }
        self.unary(JALR, RA, code);
    }

    pub fn jump_indirect(&mut self, code: u8) {
        self.unary(JALR, ZERO, code);
    }
}

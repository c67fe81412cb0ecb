//! Clearing and copying blocks, by accesses that are aligned if the block is.
//!
//! A loop advances copies of its pointers, so the originals keep their objects alive if it is preempted.

use ingot_codegen::Inst;

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::branch::Test;
use crate::opcode::{ADD, AND, OR};
use crate::regs::{SCRATCH, ZERO};

const WORD: i64 = 8;

#[derive(Clone, Copy)]
pub struct Bulk {
    kind: Kind,
    /// Of the widest access that is known to be aligned.
    width: i64,
}

#[derive(Clone, Copy)]
enum Kind {
    Zero,
    ZeroLoop,
    Move,
    MoveLoop,
}

impl Bulk {
    pub fn new(name: &str, width: i64) -> Bulk {
        let kind = match name {
            "zero" => Kind::Zero,
            "zero_loop" => Kind::ZeroLoop,
            "move" => Kind::Move,
            "move_loop" => Kind::MoveLoop,
            _ => panic!("the op table names the block op {name}"),
        };
        Bulk { kind, width }
    }

    pub fn emit(self, asm: &mut Asm, inst: &Inst, address: impl FnOnce() -> Address) {
        let arg = |index: usize| inst.ins[index].number();
        let temp = |index: usize| inst.temps[index].number();
        let size = inst.value.aux_int;
        match self.kind {
            Kind::Zero => zero(asm, address(), size >> 32, self.width),
            Kind::Move => copy(asm, [arg(0), arg(1)], size, self.width, temp(0)),
            Kind::ZeroLoop => self.at_best_width(asm, [arg(0); 2], |asm, width| {
                zero_loop(asm, Address::at(arg(0), 0), size, width, temp(0));
            }),
            Kind::MoveLoop => self.at_best_width(asm, [arg(0), arg(1)], |asm, width| {
                let pointers = [temp(1), temp(2)];
                asm.mov(pointers[0], arg(0));
                asm.mov(pointers[1], arg(1));
                in_loop(asm, size, width, &pointers, |asm, size| copy(asm, pointers, size, width, temp(0)));
            }),
        }
    }

    /// Has `cover` go by words if both pointers turn out to allow that.
    fn at_best_width(self, asm: &mut Asm, [first, second]: [u8; 2], cover: impl Fn(&mut Asm, i64)) {
        if self.width == WORD {
            return cover(asm, WORD);
        }
        if first != second {
            asm.op(OR, SCRATCH, first, second);
        }
        asm.op_const(AND, SCRATCH, if first == second { first } else { SCRATCH }, WORD - 1);
        asm.either(Test::is_zero(SCRATCH), |asm| cover(asm, WORD), |asm| cover(asm, self.width));
    }
}

/// The offset and the size of each access that covers `0..size`: of `width` bytes, and then of fewer.
fn pieces(size: i64, width: i64) -> impl Iterator<Item = (i64, i64)> {
    let piece_at = move |offset: i64| (offset < size).then(|| (offset, width.min(1 << (size - offset).ilog2())));
    std::iter::successors(piece_at(0), move |&(offset, length)| piece_at(offset + length))
}

/// Has `cover` do a few accesses at a time, moving `pointers` along, and then the rest.
fn in_loop(asm: &mut Asm, size: i64, width: i64, pointers: &[u8], cover: impl Fn(&mut Asm, i64)) {
    let stride = if width == WORD { 4 * WORD } else { 2 * width };
    if size < 2 * stride {
        return cover(asm, size);
    }
    asm.op_const(ADD, SCRATCH, pointers[0], size - size % stride);
    asm.repeat_while(Test::equal(pointers[0], SCRATCH).negated(), |asm| {
        cover(asm, stride);
        pointers.iter().for_each(|&pointer| asm.op_const(ADD, pointer, pointer, stride));
    });
    cover(asm, size % stride);
}

pub fn zero(asm: &mut Asm, to: Address, size: i64, width: i64) {
    let (base, start) = asm.near(to, size);
    for (offset, length) in pieces(size, width) {
        asm.access(Access::load(length).as_store(), ZERO, Address::at(base, start + offset));
    }
}

pub fn zero_loop(asm: &mut Asm, to: Address, size: i64, width: i64, pointer: u8) {
    asm.load_address(pointer, to);
    in_loop(asm, size, width, &[pointer], |asm, size| zero(asm, Address::at(pointer, 0), size, width));
}

fn copy(asm: &mut Asm, [to, from]: [u8; 2], size: i64, width: i64, data: u8) {
    for (offset, length) in pieces(size, width) {
        asm.access(Access::load(length), data, Address::at(from, offset));
        asm.access(Access::load(length).as_store(), data, Address::at(to, offset));
    }
}

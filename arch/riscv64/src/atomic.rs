//! Atomics. Their fences are those that the manual gives for sequential consistency, and so agree with the runtime's
//! assembly and with C.

use ingot_codegen::Inst;

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::branch::Test;
use crate::opcode::{ADD, AND, NARROW, SLL, SLTU, SRL, SUB, XOR};
use crate::regs::{SCRATCH, ZERO, field};

/// Each lacks its size. The first source is the address, and the result is what was there. All acquire and release.
const FETCH_ADD: u32 = 0x0600_002f;
const SWAP: u32 = 0x0e00_002f;
const FETCH_OR: u32 = 0x4600_002f;
const FETCH_AND: u32 = 0x6600_002f;
const LOAD_RESERVED: u32 = 0x1600_002f;
/// It only releases, and gives 0 if it succeeded.
const STORE_CONDITIONAL: u32 = 0x1a00_002f;

/// By what comes before, and what after.
const FENCE_ALL_ALL: u32 = 0x0330_000f;
const FENCE_LOADS_ALL: u32 = 0x0230_000f;
const FENCE_ALL_STORES: u32 = 0x0310_000f;

/// The narrowest that an instruction changes atomically.
const NARROWEST: i64 = 4;

#[derive(Clone, Copy)]
pub struct Atomic {
    kind: Kind,
    size: i64,
}

#[derive(Clone, Copy)]
enum Kind {
    Load,
    Store,
    Exchange,
    CompareAndSwap,
    Add,
    /// By this instruction.
    Modify(u32),
}

impl Atomic {
    pub fn new(name: &str, size: i64) -> Atomic {
        let kind = match name {
            "load" => Kind::Load,
            "store" => Kind::Store,
            "exchange" => Kind::Exchange,
            "cas" => Kind::CompareAndSwap,
            "add" => Kind::Add,
            "and" => Kind::Modify(FETCH_AND),
            "or" => Kind::Modify(FETCH_OR),
            _ => panic!("the op table names the atomic {name}"),
        };
        Atomic { kind, size }
    }

    fn sized(self, code: u32) -> u32 {
        code | self.size.max(NARROWEST).ilog2() << 12
    }

    pub fn emit(self, asm: &mut Asm, inst: &Inst) {
        let arg = |index: usize| field(inst.ins[index]);
        let out = || inst.outs[0].number();
        let (pointer, narrow) = (arg(0), if self.size == NARROWEST { NARROW } else { 0 });
        match self.kind {
            Kind::Load => {
                asm.put(FENCE_ALL_ALL);
                asm.access(Access::load(self.size), out(), Address::at(pointer, 0));
                asm.put(FENCE_LOADS_ALL);
            }
            Kind::Store if self.size == 1 => {
                asm.put(FENCE_ALL_STORES);
                asm.access(Access::load(1).as_store(), arg(1), Address::at(pointer, 0));
                asm.put(FENCE_ALL_ALL);
            }
            Kind::Exchange if self.size == 1 => self.exchange_byte(asm, inst),
            Kind::Modify(code) if self.size == 1 => self.modify_byte(asm, inst, code),
            Kind::Store => asm.op(self.sized(SWAP), ZERO, pointer, arg(1)),
            Kind::Exchange => asm.op(self.sized(SWAP), out(), pointer, arg(1)),
            Kind::Modify(code) => asm.op(self.sized(code), ZERO, pointer, arg(1)),
            Kind::Add => {
                asm.op(self.sized(FETCH_ADD), SCRATCH, pointer, arg(1));
                asm.op(ADD | narrow, out(), SCRATCH, arg(1));
            }
            Kind::CompareAndSwap => {
                let (done, failed) = (asm.0.new_label(), Test::is_zero(SCRATCH).negated());
                asm.repeat_while(failed, |asm| {
                    asm.unary(self.sized(LOAD_RESERVED), SCRATCH, pointer);
                    asm.op(SUB | narrow, SCRATCH, SCRATCH, arg(1));
                    asm.hop_if(failed, done);
                    asm.op(self.sized(STORE_CONDITIONAL), SCRATCH, pointer, arg(2));
                });
                asm.0.bind(done);
                asm.op_const(SLTU, out(), SCRATCH, 1);
            }
        }
    }

    /// The operand is moved to the byte's place in its word, with bits round it that change nothing. A shift of 32 bits
    /// reads only five bits of its count, so eight times the address will do for that.
    fn modify_byte(self, asm: &mut Asm, inst: &Inst, code: u32) {
        let (pointer, mask) = (inst.ins[0].number(), inst.temps[0].number());
        asm.op_const(AND, mask, inst.ins[1].number(), 0xff);
        if code == FETCH_AND {
            asm.op_const(XOR, mask, mask, 0xff);
        }
        asm.op_const(SLL, SCRATCH, pointer, 3);
        asm.op(SLL | NARROW, mask, mask, SCRATCH);
        if code == FETCH_AND {
            asm.op_const(XOR, mask, mask, -1);
        }
        asm.op_const(AND, SCRATCH, pointer, -NARROWEST);
        asm.op(self.sized(code), ZERO, SCRATCH, mask);
    }

    /// Flips, in the word, the bits in which the old byte differs from the new.
    fn exchange_byte(self, asm: &mut Asm, inst: &Inst) {
        let (pointer, new, old) = (inst.ins[0].number(), inst.ins[1].number(), inst.outs[0].number());
        let [count, word, changed] = [0, 1, 2].map(|index| inst.temps[index].number());
        asm.op_const(SLL, count, pointer, 3);
        asm.op_const(AND, SCRATCH, pointer, -NARROWEST);
        asm.repeat_while(Test::is_zero(changed).negated(), |asm| {
            asm.unary(self.sized(LOAD_RESERVED), word, SCRATCH);
            asm.op(SRL | NARROW, old, word, count);
            asm.op(XOR, changed, old, new);
            asm.op_const(AND, changed, changed, 0xff);
            asm.op(SLL | NARROW, changed, changed, count);
            asm.op(XOR, word, word, changed);
            asm.op(self.sized(STORE_CONDITIONAL), changed, SCRATCH, word);
        });
    }
}

//! Atomics. Those that both read and write are loops of exclusive accesses, unless the processor has LSE.

use ingot_codegen::Inst;

use crate::asm::{ADD, AND, Asm, CMP, OR, WIDE, rd, rm, rn};
use crate::branch::Test;
use crate::regs::SCRATCH;

const LOAD_ACQUIRE: u32 = 0x08df_fc00;
const STORE_RELEASE: u32 = 0x089f_fc00;
const LOAD_ACQUIRE_EXCLUSIVE: u32 = 0x085f_fc00;
/// Its field m receives 0 if it succeeded.
const STORE_RELEASE_EXCLUSIVE: u32 = 0x0800_fc00;
/// LSE's, each with acquire and release. The field m is the operand, and the data register receives the old value.
const SWAP: u32 = 0x38e0_8000;
const FETCH_ADD: u32 = 0x38e0_0000;
const FETCH_CLEAR: u32 = 0x38e0_1000;
const FETCH_SET: u32 = 0x38e0_3000;
/// The field m is the value expected, and receives the one found.
const COMPARE_AND_SWAP: u32 = 0x08e0_fc00;
const NOT: u32 = 0x2a20_03e0;
const SET_IF_EQUAL: u32 = 0x9a9f_17e0;

#[derive(Clone, Copy)]
pub struct Atomic {
    kind: Kind,
    log_size: u32,
}

#[derive(Clone, Copy)]
enum Kind {
    Load,
    Store,
    Exchange,
    CompareAndSwap,
    /// By this instruction on two registers.
    Modify(u32),
}

impl Atomic {
    pub fn new(name: &str, log_size: u32) -> Atomic {
        let kind = match name {
            "load" => Kind::Load,
            "store" => Kind::Store,
            "exchange" => Kind::Exchange,
            "cas" => Kind::CompareAndSwap,
            "add" => Kind::Modify(ADD),
            "and" => Kind::Modify(AND),
            "or" => Kind::Modify(OR),
            _ => panic!("the op table names the atomic {name}"),
        };
        Atomic { kind, log_size }
    }

    pub fn emit(self, asm: &mut Asm, inst: &Inst, has_lse: bool) {
        let arg = |index: usize| inst.ins[index].number();
        let out = || inst.outs[0].number();
        let (start, wide) = (asm.0.bytes.len(), if self.log_size == 3 { WIDE } else { 0 });
        let access = |opcode: u32, data| opcode | self.log_size << 30 | rn(arg(0)) | rd(data);
        let store_or_repeat = |asm: &mut Asm, data| {
            asm.put(access(STORE_RELEASE_EXCLUSIVE, data) | rm(SCRATCH));
            asm.repeat_if(Test::is_zero(SCRATCH).negated(), start);
        };
        match self.kind {
            Kind::Load => asm.put(access(LOAD_ACQUIRE, out())),
            Kind::Store => asm.put(access(STORE_RELEASE, arg(1))),
            Kind::Exchange if has_lse => asm.put(access(SWAP, out()) | rm(arg(1))),
            Kind::Modify(OR) if has_lse => asm.put(access(FETCH_SET, out()) | rm(arg(1))),
            Kind::Modify(AND) if has_lse => {
                asm.put(NOT | wide | rd(SCRATCH) | rm(arg(1)));
                asm.put(access(FETCH_CLEAR, out()) | rm(SCRATCH));
            }
            Kind::Modify(ADD) if has_lse => {
                asm.put(access(FETCH_ADD, out()) | rm(arg(1)));
                asm.put(ADD | wide | rd(out()) | rn(out()) | rm(arg(1)));
            }
            Kind::CompareAndSwap if has_lse => {
                asm.mov(SCRATCH, arg(1));
                asm.put(access(COMPARE_AND_SWAP, arg(2)) | rm(SCRATCH));
                asm.put(CMP | wide | rn(SCRATCH) | rm(arg(1)));
                asm.put(SET_IF_EQUAL | rd(out()));
            }
            Kind::Exchange => {
                asm.put(access(LOAD_ACQUIRE_EXCLUSIVE, out()));
                store_or_repeat(asm, arg(1));
            }
            Kind::Modify(operation) => {
                asm.put(access(LOAD_ACQUIRE_EXCLUSIVE, out()));
                asm.put(operation | wide | rd(out()) | rn(out()) | rm(arg(1)));
                store_or_repeat(asm, out());
            }
            Kind::CompareAndSwap => {
                asm.put(access(LOAD_ACQUIRE_EXCLUSIVE, SCRATCH));
                asm.put(CMP | wide | rn(SCRATCH) | rm(arg(1)));
                asm.put(Test::NOT_EQUAL.by(3));
                store_or_repeat(asm, arg(2));
                asm.put(SET_IF_EQUAL | rd(out()));
            }
        }
    }
}

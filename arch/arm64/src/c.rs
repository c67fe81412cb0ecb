//! The frames of C code.
//!
//! The frame pointer and the link register are pushed first, and the frame pointer then points at them. Below come the
//! preserved registers, in the fixed pairs that Apple's compact unwind entries can describe.

use std::sync::LazyLock;

use ingot_codegen::{
    CConvention, Constraints, Emitter, Inst, Machine, Out, Reg, RegClass, RegSet, RelocKind, RelocTarget, Target,
};
use ingot_ssa::{Op, Ty, Value};

use crate::Arm64;
use crate::access::{Access, Address};
use crate::asm::{ADD, Asm, CMP, WIDE, ra, rd, rm, rn};
use crate::branch::Test;
use crate::frame::RET;
use crate::regs::{FP, LR, MACHINE, PROLOGUE_SCRATCH, SCRATCH, SP, ZERO};

const PAIR_SIZE: u32 = 16;
/// A stack's guard is at least this large.
const PAGE: u32 = 4096;
/// It holds no argument, and is not preserved.
const PROBE_END: u8 = 9;
/// The bits of an access to a pair that say whether it moves its base before or after.
const MOVES_BEFORE: u32 = 1 << 23;
const MOVES_AFTER: u32 = 3 << 23;

/// AAPCS64. Apple's variant differs here only in thread-local data.
#[derive(Clone, Copy, Debug)]
pub struct Arm64C {
    pub is_apple: bool,
}

/// The first of each pair goes to the higher address.
fn preserved_pairs() -> impl Iterator<Item = [Reg; 2]> {
    let ints = (19..29).step_by(2).map(|number| [number, number + 1].map(Reg::int));
    ints.chain((8..16).step_by(2).map(|number| [number, number + 1].map(Reg::float)))
}

static C_MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let avoided = RegSet::of(&preserved_pairs().flatten().collect::<Vec<_>>());
    Machine { allocatable: MACHINE.allocatable.union(avoided), avoided, link_bytes: 0, ..MACHINE.clone() }
});

fn pushed(saved: RegSet) -> Vec<[Reg; 2]> {
    let needed = preserved_pairs().filter(|pair| pair.iter().any(|&reg| saved.contains(reg)));
    [[LR, FP].map(Reg::int)].into_iter().chain(needed).collect()
}

/// Without the bits that move the stack pointer by `offset`.
fn pair_access([high, low]: [Reg; 2], loads: bool, offset: i64) -> u32 {
    let store = Access::store(if high.class() == RegClass::Int { Ty::I64 } else { Ty::F64 });
    let word = if loads { store.as_load() } else { store }.pair(SP, offset).expect("the offset is small");
    word | rd(low.number()) | ra(high.number())
}

impl CConvention for Arm64C {
    fn processor(&self) -> &dyn Target {
        &Arm64 { has_lse: false }
    }

    fn machine(&self) -> &Machine {
        &C_MACHINE
    }

    fn return_address_size(&self) -> u32 {
        0
    }

    fn saved_size(&self, saved: RegSet) -> u32 {
        pushed(saved).len() as u32 * PAIR_SIZE
    }

    fn prologue(&self, emitter: &mut Emitter) {
        let (size, mut depth) = (emitter.frame.size, 0);
        if size == 0 {
            return;
        }
        for pair in pushed(emitter.frame.saved) {
            Asm(emitter).put(pair_access(pair, false, -i64::from(PAIR_SIZE)) ^ MOVES_BEFORE);
            depth += PAIR_SIZE;
            emitter.set_sp_delta(depth);
            emitter.saved(pair[0], depth - PAIR_SIZE / 2);
            emitter.saved(pair[1], depth);
            if depth == PAIR_SIZE {
                Asm(emitter).add_const(FP, SP, 0);
            }
        }
        if size - depth >= PAGE {
            probe(&mut Asm(emitter), size - depth);
        }
        if size > depth {
            Asm(emitter).add_const(SP, SP, -i64::from(size - depth));
            emitter.set_sp_delta(size);
        }
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        let size = emitter.frame.size;
        let mut pushed = if size == 0 { Vec::new() } else { pushed(emitter.frame.saved) };
        let rest = size - pushed.len() as u32 * PAIR_SIZE;
        if rest > 0 {
            Asm(emitter).add_const(SP, SP, rest.into());
            emitter.set_sp_delta(size - rest);
        }
        while let Some(pair) = pushed.pop() {
            Asm(emitter).put(pair_access(pair, true, PAIR_SIZE.into()) ^ MOVES_AFTER);
            emitter.set_sp_delta(pushed.len() as u32 * PAIR_SIZE);
        }
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        self.leave_frame(emitter);
        Asm(emitter).put(RET);
    }

    fn constraints(&self, value: &Value) -> Option<&'static Constraints> {
        (value.op == Op::ThreadAddr).then_some(&Constraints { outs: &[Out::Reg], ..Constraints::NONE })
    }

    /// On Apple's systems `ThreadAddr` gives the variable's descriptor, whose first word is the function that finds it.
    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        const READ_THREAD_POINTER: u32 = 0xd53b_d040;
        let Some(variable) = inst.value.aux.sym().filter(|_| inst.value.op == Op::ThreadAddr) else {
            return self.processor().instruction(emitter, inst);
        };
        let (asm, out) = (&mut Asm(emitter), inst.outs[0].number());
        asm.on_page(RelocKind::TlsInitialExec, RelocTarget::Sym(variable), 0, out, Access::LOAD_WORD.0 | rd(out));
        if !self.is_apple {
            asm.put(READ_THREAD_POINTER | rd(SCRATCH));
            asm.put(ADD | WIDE | rd(out) | rn(out) | rm(SCRATCH));
        }
    }
}

/// Touches each page of the `size` bytes below the stack pointer in turn.
fn probe(asm: &mut Asm, size: u32) {
    asm.add_const(PROLOGUE_SCRATCH, SP, 0);
    asm.add_const(PROBE_END, SP, -i64::from(size - size % PAGE));
    let top = asm.0.bytes.len();
    asm.add_const(PROLOGUE_SCRATCH, PROLOGUE_SCRATCH, -i64::from(PAGE));
    asm.access(Access::LOAD_WORD, ZERO, Address::at(PROLOGUE_SCRATCH, 0));
    asm.put(CMP | WIDE | rn(PROLOGUE_SCRATCH) | rm(PROBE_END));
    asm.repeat_if(Test::HIGHER, top);
}

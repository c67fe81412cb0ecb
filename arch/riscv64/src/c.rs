//! The frames of C code. The return address is at the top, with the preserved registers below it.

use std::sync::LazyLock;

use ingot_codegen::{
    CConvention, Constraints, Emitter, Inst, Machine, Out, Reg, RegClass, RegSet, RelocKind, RelocTarget, Target,
};
use ingot_ssa::{Op, Value};

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::branch::Test;
use crate::opcode::{ADD, fits, rd};
use crate::regs::{MACHINE, RA, SECOND_LINK, SP, TAIL_TARGET, TP, ZERO, numbered};
use crate::{Riscv64, copied_as};

const WORD: u32 = 8;
const STACK_ALIGN: u32 = 16;
/// A stack's guard is at least this large.
const PAGE: u32 = 4096;
const PRESERVED: [u8; 12] = [8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];

/// LP64D, on RV64GC.
#[derive(Clone, Copy, Debug)]
pub struct Riscv64C;

static C_MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let avoided = RegSet::of([RegClass::Int, RegClass::Float].map(|class| numbered(class, PRESERVED)).as_flattened());
    let allocatable = MACHINE.allocatable.union(avoided);
    Machine { allocatable, avoided, link_bytes: 0, stack_align: STACK_ALIGN, ..MACHINE.clone() }
});

/// Each register that is saved, with the distance of its copy below the stack pointer on entry.
fn saves(saved: RegSet) -> impl Iterator<Item = (Reg, u32)> {
    saved.with(Reg::int(RA)).iter().zip((WORD..).step_by(WORD as usize))
}

impl Riscv64C {
    /// How far the stack pointer moves before the registers are saved: all the way, if their offsets then fit.
    fn first_step(self, emitter: &Emitter) -> u32 {
        if fits(emitter.frame.size.into(), 12) { emitter.frame.size } else { self.saved_size(emitter.frame.saved) }
    }
}

impl CConvention for Riscv64C {
    fn processor(&self) -> &dyn Target {
        &Riscv64 { level: 1 }
    }

    fn machine(&self) -> &Machine {
        &C_MACHINE
    }

    fn return_address_size(&self) -> u32 {
        0
    }

    fn saved_size(&self, saved: RegSet) -> u32 {
        ((saved.len() + 1) * WORD).next_multiple_of(STACK_ALIGN)
    }

    fn prologue(&self, emitter: &mut Emitter) {
        let (size, first) = (emitter.frame.size, self.first_step(emitter));
        if size == 0 {
            return;
        }
        Asm(emitter).op_const(ADD, SP, SP, -i64::from(first));
        emitter.set_sp_delta(first);
        for (reg, depth) in saves(emitter.frame.saved) {
            Asm(emitter).access(copied_as(reg).as_store(), reg.number(), Address::at(SP, first - depth));
            emitter.saved(reg, depth);
        }
        if size - first >= PAGE {
            probe(&mut Asm(emitter), size - first);
        }
        if size > first {
            Asm(emitter).op_const(ADD, SP, SP, -i64::from(size - first));
            emitter.set_sp_delta(size);
        }
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        let (size, first) = (emitter.frame.size, self.first_step(emitter));
        if size == 0 {
            return;
        }
        if size > first {
            Asm(emitter).op_const(ADD, SP, SP, (size - first).into());
            emitter.set_sp_delta(first);
        }
        for (reg, depth) in saves(emitter.frame.saved) {
            Asm(emitter).access(copied_as(reg), reg.number(), Address::at(SP, first - depth));
        }
        Asm(emitter).op_const(ADD, SP, SP, first.into());
        emitter.set_sp_delta(0);
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        self.leave_frame(emitter);
        Asm(emitter).jump_indirect(RA);
    }

    fn constraints(&self, value: &Value) -> Option<&'static Constraints> {
        (value.op == Op::ThreadAddr).then_some(&Constraints { outs: &[Out::Reg], ..Constraints::NONE })
    }

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        let Some(variable) = inst.value.aux.sym().filter(|_| inst.value.op == Op::ThreadAddr) else {
            return self.processor().instruction(emitter, inst);
        };
        let (asm, out) = (&mut Asm(emitter), inst.outs[0].number());
        asm.relative(RelocKind::TlsInitialExec, RelocTarget::Sym(variable), 0, out, Access::LOAD_WORD.0 | rd(out));
        asm.op(ADD, out, out, TP);
    }
}

/// Touches each page of the `size` bytes below the stack pointer in turn, with registers that hold no argument.
fn probe(asm: &mut Asm, size: u32) {
    let (pointer, end) = (SECOND_LINK, TAIL_TARGET);
    asm.mov(pointer, SP);
    asm.op_const(ADD, end, SP, -i64::from(size - size % PAGE));
    asm.repeat_while(Test::below(end, pointer), |asm| {
        asm.op_const(ADD, pointer, pointer, -i64::from(PAGE));
        asm.access(Access::LOAD_WORD, ZERO, Address::at(pointer, 0));
    });
}

//! Entering and leaving a function, and growing its stack. The link register is saved at the stack pointer.

use ingot_codegen::runtime::{BIG_FRAME, SMALL_FRAME};
use ingot_codegen::{Emitter, Label};

use crate::Arm;
use crate::access::{LOAD_WORD, STORE_WORD};
use crate::asm::{CMP, SETS_FLAGS, SUB, rd, rm, rn};
use crate::branch::Condition;
use crate::regs::{G, LR, PC, SCRATCH, SP};

/// A frame that holds only the link register.
pub const EMPTY_FRAME: u32 = 4;
/// Up to here, the access to the link register can move the stack pointer too.
const ONE_STEP_FRAME: u32 = 4095;
const PUSH: u32 = 0xe52d_0000;
const POP: u32 = 0xe49d_0000;
const RETURN: u32 = 0xe12f_ff1e;
const LONGEST_UNROLLED_ZEROING: i32 = 40;
/// Where the routine that grows the stack wants the return address.
const CALLER_PC: u8 = 3;
/// These hold nothing on entry, which is where all but a small frame is made.
const ENTRY_TEMPS: [u8; 3] = [0, 1, 2];

impl Arm {
    pub(crate) fn enter(self, emitter: &mut Emitter, grow: Option<Label>) {
        if let Some(grow) = grow {
            self.check_stack(emitter, grow);
        }
        self.link_frame(emitter, emitter.frame.size);
        // Only now, since preemption would overwrite what a large frame stores below the stack pointer.
        if grow.is_some() {
            emitter.end_stack_check();
        }
    }

    /// A signal that sees the new stack pointer finds the return address there.
    pub(crate) fn link_frame(self, emitter: &mut Emitter, size: u32) {
        let asm = &mut self.asm(emitter);
        match size {
            0 => return,
            1..=ONE_STEP_FRAME => asm.put(PUSH | rd(LR) | size),
            _ => {
                asm.add_const(SCRATCH, SP, -(size as i32));
                asm.access(STORE_WORD, LR, SCRATCH, 0);
                asm.mov(SP, SCRATCH);
            }
        }
        emitter.set_sp_delta(size);
    }

    fn check_stack(self, emitter: &mut Emitter, grow: Label) {
        let (guard, size) = (emitter.stack_guard(), emitter.frame.size);
        let (excess, lowest) = (size.saturating_sub(SMALL_FRAME), ENTRY_TEMPS[0]);
        let asm = &mut self.asm(emitter);
        if excess > 0 {
            asm.with_const(SUB | SETS_FLAGS | rd(lowest) | rn(SP), excess);
        }
        if size > BIG_FRAME {
            asm.jump_if(Condition::LOWER, grow);
        }
        asm.access(LOAD_WORD, SCRATCH, G, guard);
        asm.put(CMP | rn(if excess > 0 { lowest } else { SP }) | rm(SCRATCH));
        asm.jump_if(Condition::LOWER_OR_SAME, grow);
    }

    pub(crate) fn leave_and_return(self, emitter: &mut Emitter) {
        match emitter.frame.size {
            size @ 1..=ONE_STEP_FRAME => self.asm(emitter).put(POP | rd(PC) | size),
            _ => {
                self.leave(emitter);
                self.asm(emitter).put(RETURN);
            }
        }
        self.asm(emitter).offer_gap();
    }

    pub(crate) fn leave(self, emitter: &mut Emitter) {
        let size = emitter.frame.size;
        let asm = &mut self.asm(emitter);
        match size {
            0 => return,
            1..=ONE_STEP_FRAME => asm.put(POP | rd(LR) | size),
            _ => {
                asm.access(LOAD_WORD, LR, SP, 0);
                asm.add_const(SP, SP, size as i32);
            }
        }
        emitter.set_sp_delta(0);
    }

    pub(crate) fn call_for_stack(self, emitter: &mut Emitter, entry: Label) {
        let routine = emitter.stack_grower();
        self.asm(emitter).mov(CALLER_PC, LR);
        self.asm(emitter).call(routine);
        emitter.end_stack_check();
        self.asm(emitter).jump(entry);
    }

    pub(crate) fn zero_on_entry(self, emitter: &mut Emitter, offset: i32, words: u32) {
        let (asm, size, [start, counter, zero]) = (&mut self.asm(emitter), words as i32 * 4, ENTRY_TEMPS);
        if size <= LONGEST_UNROLLED_ZEROING {
            asm.mov_const(zero, 0);
            return (0..size).step_by(4).for_each(|word| asm.access(STORE_WORD, zero, SP, offset + word));
        }
        asm.add_const(start, SP, offset);
        asm.zero_loop(start, size, [counter, zero]);
    }
}

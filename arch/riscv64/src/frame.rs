//! Entering and leaving a function, and growing its stack.
//!
//! The return address is saved at the stack pointer. There is no frame pointer.

use ingot_codegen::runtime::{BIG_FRAME, SMALL_FRAME};
use ingot_codegen::{Emitter, Label};
use ingot_ssa::Sym;

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::branch::Test;
use crate::bulk;
use crate::opcode::{ADD, SUB, fits};
use crate::regs::{G, RA, SCRATCH, SECOND_LINK, SP, STACK_LIMIT};

const WORD: i64 = 8;
/// A frame that holds only the return address.
pub const EMPTY_FRAME: u32 = 8;
const LONGEST_UNROLLED_ZEROING: i64 = 128;

/// Calls a function, with the return address in `link`.
pub fn call(emitter: &mut Emitter, callee: Sym, link: u8) {
    let is_far = emitter.has_far_calls;
    Asm(emitter).call(callee, link, is_far);
}

pub fn prologue(emitter: &mut Emitter, grow: Option<Label>) {
    if let Some(grow) = grow {
        check_stack(emitter, grow);
    }
    link_frame(emitter, emitter.frame.size);
    if grow.is_some() {
        emitter.end_stack_check();
    }
}

/// A signal that sees the new stack pointer must find the return address there, so that is stored first. Preemption
/// would overwrite it meanwhile, and so may a signal that comes before the thread has a stack for signals. For that one
/// it is stored again.
pub fn link_frame(emitter: &mut Emitter, size: u32) {
    if size == 0 {
        return;
    }
    let step = -i64::from(size);
    emitter.without_preemption(|emitter| {
        let asm = &mut Asm(emitter);
        if fits(step, 12) {
            asm.access(Access::STORE_WORD, RA, Address::at(SP, step));
            asm.op_const(ADD, SP, SP, step);
        } else {
            asm.op_const(ADD, SCRATCH, SP, step);
            asm.access(Access::STORE_WORD, RA, Address::at(SCRATCH, 0));
            asm.mov(SP, SCRATCH);
        }
    });
    emitter.set_sp_delta(size);
    Asm(emitter).access(Access::STORE_WORD, RA, Address::at(SP, 0));
}

fn check_stack(emitter: &mut Emitter, grow: Label) {
    let (guard, size) = (emitter.stack_guard(), emitter.frame.size);
    let excess = i64::from(size.saturating_sub(SMALL_FRAME));
    let asm = &mut Asm(emitter);
    asm.access(Access::LOAD_WORD, STACK_LIMIT, Address::at(G, guard));
    if size > BIG_FRAME {
        asm.mov_const(SCRATCH, excess);
        asm.jump_if(Test::below(SP, SCRATCH), grow);
        asm.op(SUB, SCRATCH, SP, SCRATCH);
    } else if excess > 0 {
        asm.op_const(ADD, SCRATCH, SP, -excess);
    }
    asm.jump_if(Test::below(STACK_LIMIT, if excess > 0 { SCRATCH } else { SP }).negated(), grow);
}

pub fn leave_frame(emitter: &mut Emitter) {
    let size = emitter.frame.size;
    if size > 0 {
        Asm(emitter).access(Access::LOAD_WORD, RA, Address::at(SP, 0));
        Asm(emitter).op_const(ADD, SP, SP, size.into());
        emitter.set_sp_delta(0);
    }
}

pub fn grow_stack(emitter: &mut Emitter, entry: Label) {
    let (args, routine) = (&emitter.frame.register_args, emitter.stack_grower());
    for arg in args {
        Asm(emitter).access(Access::load_of(arg.ty).as_store(), arg.reg.number(), Address::at(SP, arg.offset));
    }
    call(emitter, routine, SECOND_LINK);
    emitter.end_stack_check();
    for arg in args {
        Asm(emitter).access(Access::load_of(arg.ty), arg.reg.number(), Address::at(SP, arg.offset));
    }
    Asm(emitter).jump(entry);
}

pub fn zero_words(emitter: &mut Emitter, offset: i32, words: u32) {
    let (asm, to) = (&mut Asm(emitter), Address::at(SP, offset));
    match i64::from(words) * WORD {
        size @ ..=LONGEST_UNROLLED_ZEROING => bulk::zero(asm, to, size, WORD),
        size => bulk::zero_loop(asm, to, size, WORD, SECOND_LINK),
    }
}

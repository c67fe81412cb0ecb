//! Entering and leaving a function, and growing its stack.
//!
//! The link register is saved at the stack pointer and the frame pointer in the word below, which is the top word of
//! whatever frame comes next.

use ingot_codegen::runtime::{BIG_FRAME, SMALL_FRAME};
use ingot_codegen::{Emitter, Label, RelocKind, RelocTarget};
use ingot_ssa::Sym;

use crate::access::{Access, Address};
use crate::asm::{ADD, Asm, CMP, ON_STACK_POINTER, SETS_FLAGS, SUBTRACTS, WIDE, rd, rm, rn};
use crate::branch::Test;
use crate::bulk;
use crate::regs::{FP, G, LR, PROLOGUE_SCRATCH, SCRATCH, SP, ZERO};

/// A frame that holds only the two saved registers.
pub const EMPTY_FRAME: u32 = 16;
/// Up to here, the access that saves the link register can move the stack pointer too.
const ONE_STEP_FRAME: u32 = 240;
const LONGEST_UNROLLED_ZEROING: i64 = 192;
/// Where the routine that grows the stack wants the return address.
const CALLER_PC: u8 = 3;
pub const RET: u32 = 0xd65f_03c0;

pub fn prologue(emitter: &mut Emitter, grow: Option<Label>) {
    if let Some(grow) = grow {
        check_stack(emitter, grow);
    }
    link_frame(emitter, emitter.frame.size);
    // Only now, since preemption would overwrite what a large frame stores below the stack pointer.
    if grow.is_some() {
        emitter.end_stack_check();
    }
}

/// A signal that sees the new stack pointer finds the return address there.
pub fn link_frame(emitter: &mut Emitter, size: u32) {
    match size {
        0 => return,
        1..=ONE_STEP_FRAME => {
            Asm(emitter).push(LR, size);
            emitter.set_sp_delta(size);
            Asm(emitter).access(Access::STORE_WORD, FP, Address::at(SP, -8));
        }
        _ => {
            let asm = &mut Asm(emitter);
            asm.add_const(PROLOGUE_SCRATCH, SP, -i64::from(size));
            access_links(asm, Access::STORE_WORD, PROLOGUE_SCRATCH);
            asm.add_const(SP, PROLOGUE_SCRATCH, 0);
            emitter.set_sp_delta(size);
        }
    }
    Asm(emitter).add_const(FP, SP, -8);
}

fn access_links(asm: &mut Asm, access: Access, base: u8) {
    asm.0.seal();
    asm.access(access, FP, Address::at(base, -8));
    asm.access(access, LR, Address::at(base, 0));
}

fn check_stack(emitter: &mut Emitter, grow: Label) {
    let (guard, size) = (emitter.stack_guard(), emitter.frame.size);
    let excess = i64::from(size.saturating_sub(SMALL_FRAME));
    let asm = &mut Asm(emitter);
    asm.access(Access::LOAD_WORD, PROLOGUE_SCRATCH, Address::at(G, guard));
    if size > BIG_FRAME {
        asm.arithmetic_const(ADD | SUBTRACTS | SETS_FLAGS | WIDE | rd(SCRATCH), SP, excess);
        asm.jump_if(Test::LOWER, grow);
    } else if excess > 0 {
        asm.add_const(SCRATCH, SP, -excess);
    }
    asm.put(CMP | WIDE | ON_STACK_POINTER | rn(if excess > 0 { SCRATCH } else { SP }) | rm(PROLOGUE_SCRATCH));
    asm.jump_if(Test::LOWER_OR_SAME, grow);
}

pub fn epilogue(emitter: &mut Emitter) {
    leave_frame(emitter);
    Asm(emitter).put(RET);
}

pub fn leave_frame(emitter: &mut Emitter) {
    let size = emitter.frame.size;
    if size > 0 {
        access_links(&mut Asm(emitter), Access::LOAD_WORD, SP);
        Asm(emitter).add_const(SP, SP, size.into());
        emitter.set_sp_delta(0);
    }
}

pub fn tail_jump(emitter: &mut Emitter, callee: Option<Sym>) {
    const BRANCH: u32 = 0x1400_0000;
    const BRANCH_TO_REGISTER: u32 = 0xd61f_0000;
    let Some(callee) = callee else { return Asm(emitter).put(BRANCH_TO_REGISTER | rn(PROLOGUE_SCRATCH)) };
    emitter.reloc(RelocKind::Call26, RelocTarget::Sym(callee), 0);
    Asm(emitter).put(BRANCH);
}

pub fn grow_stack(emitter: &mut Emitter, entry: Label) {
    let (args, routine) = (&emitter.frame.register_args, emitter.stack_grower());
    for arg in args {
        Asm(emitter).access(Access::store(arg.ty), arg.reg.number(), Address::at(SP, arg.offset));
    }
    Asm(emitter).mov(CALLER_PC, LR);
    Asm(emitter).call(routine);
    emitter.end_stack_check();
    for arg in args {
        Asm(emitter).access(Access::store(arg.ty).as_load(), arg.reg.number(), Address::at(SP, arg.offset));
    }
    Asm(emitter).jump(entry);
}

pub fn zero_words(emitter: &mut Emitter, offset: i32, words: u32) {
    let (asm, to) = (&mut Asm(emitter), Address::at(SP, offset));
    match i64::from(words) * 8 {
        0 => {}
        8 => asm.access(Access::STORE_WORD, ZERO, to),
        size @ ..=LONGEST_UNROLLED_ZEROING => bulk::zero(asm, to, size),
        size => bulk::zero_loop(asm, to, size, PROLOGUE_SCRATCH),
    }
}

//! Entering and leaving a function, and finding its goroutine.

use ingot_codegen::runtime::{BIG_FRAME, SMALL_FRAME};
use ingot_codegen::{Emitter, Label, RelocKind, RelocTarget};
use ingot_ssa::{Symbol, Ty};
use ingot_x86::asm::{Alu, Asm, Condition};
use ingot_x86::encode::{Address, Bytes, Opcode};

use crate::regs::{EAX, ESP, PROLOGUE_SCRATCH};
use crate::{I386, bulk};

const LONGEST_UNROLLED_ZEROING: i32 = 192;

pub fn prologue(emitter: &mut Emitter, target: I386, grow: Option<Label>) {
    if let Some(grow) = grow {
        check_stack(emitter, target, grow);
        emitter.end_stack_check();
    }
    let size = emitter.frame.size;
    if size > 0 {
        Asm(emitter).alu_const(Alu::Sub, 4, ESP, size as i32);
        emitter.set_sp_delta(size);
    }
}

/// A frame that needs EAX for this is too large to be made anywhere but on entry.
fn check_stack(emitter: &mut Emitter, target: I386, grow: Label) {
    let (guard, size) = (emitter.stack_guard(), emitter.frame.size);
    let excess = size.saturating_sub(SMALL_FRAME) as i32;
    let asm = &mut Asm(emitter);
    load_goroutine(asm, target, PROLOGUE_SCRATCH);
    if size > BIG_FRAME {
        asm.mov(EAX, ESP);
        asm.alu_const(Alu::Sub, 4, EAX, excess);
        asm.jump_if(Condition::BELOW, grow);
    } else if excess > 0 {
        asm.lea(4, EAX, Address::at(ESP, -excess));
    }
    asm.alu(Alu::Cmp, 4, if excess > 0 { EAX } else { ESP }, Address::at(PROLOGUE_SCRATCH, guard));
    asm.jump_if(Condition::BELOW_OR_EQUAL, grow);
}

pub fn load_goroutine(asm: &mut Asm, target: I386, to: u8) {
    const FS: u8 = 0x64;
    const GS: u8 = 0x65;
    let load = |segment| Opcode { outer: segment, ..Opcode::new(0x8b) };
    if target.is_windows {
        asm.mov(to, Address::symbol(RelocTarget::Sym(Symbol::read_data("runtime.tls_g")), 0));
        asm.modrm(load(FS), to, Address::at(to, 0));
        return asm.mov(to, Address::at(to, 0));
    }
    let instruction = Bytes::modrm(load(GS), to, Address::symbol(RelocTarget::None, 0));
    let (head, offset) = instruction.as_slice().split_at(instruction.as_slice().len() - 4);
    asm.0.put(head);
    asm.0.reloc(RelocKind::TlsLocalExec, RelocTarget::None, 0);
    asm.0.put(offset);
}

pub fn leave_frame(emitter: &mut Emitter) {
    let size = emitter.frame.size;
    if size > 0 {
        Asm(emitter).alu_const(Alu::Add, 4, ESP, size as i32);
        emitter.set_sp_delta(0);
    }
}

/// No register but the context's holds anything yet.
pub fn zero_words(emitter: &mut Emitter, offset: i32, words: u32) {
    const ZEROS: u8 = 0;
    let (asm, to) = (&mut Asm(emitter), Address::at(ESP, offset));
    match words as i32 * 4 {
        size @ ..16 => {
            asm.clear(EAX);
            (0..size).step_by(4).for_each(|word| asm.store(Ty::I32, to.plus(word), EAX));
        }
        size @ ..=LONGEST_UNROLLED_ZEROING => bulk::zero(asm, to, size, ZEROS),
        size => bulk::zero_loop(asm, to, size, ZEROS, EAX),
    }
}

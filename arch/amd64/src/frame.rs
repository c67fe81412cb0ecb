//! Entering and leaving a function, and growing its stack.

use ingot_codegen::runtime::{BIG_FRAME, SMALL_FRAME};
use ingot_codegen::{Buffer, Code, Emitter, Fact, Label, RelocKind, RelocTarget};
use ingot_ssa::{Abi, Sym, Symbol, Ty};

use crate::regs::{G, PROLOGUE_SCRATCH, RBP, RSP, TAIL_TARGET, ZERO};
use crate::{System, bulk};
use ingot_x86::asm::{Alu, Asm, Condition};
use ingot_x86::encode::{Address, Base, Bytes, Opcode};

const SAVED_FRAME_POINTER: u32 = 8;
const LONGEST_UNROLLED_ZEROING: i32 = 256;

pub fn prologue(emitter: &mut Emitter, system: System, grow: Option<Label>) {
    if emitter.func.sig.abi == Abi::Stack {
        restore_fixed_registers(emitter, system);
    }
    if let Some(grow) = grow {
        check_stack(emitter, grow);
        emitter.end_stack_check();
    }
    let size = emitter.frame.size;
    if size > 0 {
        link_frame(emitter);
    }
    if size > SAVED_FRAME_POINTER {
        Asm(emitter).alu_const(Alu::Sub, 8, RSP, (size - SAVED_FRAME_POINTER) as i32);
        emitter.set_sp_delta(size);
    }
}

fn link_frame(emitter: &mut Emitter) {
    Asm(emitter).push(RBP);
    emitter.set_sp_delta(SAVED_FRAME_POINTER);
    Asm(emitter).mov(RBP, RSP);
}

/// An `UNWIND_INFO` that has Windows follow the frame pointer. It counts the prologue in one byte.
pub fn windows_unwind_info(code: &Code) -> Option<Vec<u8>> {
    const VERSION: u8 = 1;
    const PUSH_REGISTER: u8 = 0;
    const SET_FRAME_POINTER: u8 = 3;
    const MOV_LENGTH: u32 = 3;
    let &(after_push, _) = code.changes(Fact::SpDelta).iter().find(|&&(_, delta)| delta > 0)?;
    let (pushed, linked) = (after_push as u8, u8::try_from(after_push + MOV_LENGTH).ok()?);
    let latest_first = [[linked, SET_FRAME_POINTER], [pushed, RBP << 4 | PUSH_REGISTER]];
    Some([&[VERSION, linked, latest_first.len() as u8, RBP], latest_first.as_flattened()].concat())
}

fn check_stack(emitter: &mut Emitter, grow: Label) {
    let guard = emitter.stack_guard();
    let size = emitter.frame.size;
    let excess = size.saturating_sub(SMALL_FRAME) as i32;
    let asm = &mut Asm(emitter);
    if size > BIG_FRAME {
        asm.mov(PROLOGUE_SCRATCH, RSP);
        asm.alu_const(Alu::Sub, 8, PROLOGUE_SCRATCH, excess);
        asm.jump_if(Condition::BELOW, grow);
    } else if excess > 0 {
        asm.lea(8, PROLOGUE_SCRATCH, Address::at(RSP, -excess));
    }
    asm.alu(Alu::Cmp, 8, if excess > 0 { PROLOGUE_SCRATCH } else { RSP }, Address::at(G, guard));
    asm.jump_if(Condition::BELOW_OR_EQUAL, grow);
}

pub fn epilogue(emitter: &mut Emitter) {
    leave_frame(emitter);
    emitter.put(&[0xc3]);
}

pub fn leave_frame(emitter: &mut Emitter) {
    let size = emitter.frame.size;
    if size > SAVED_FRAME_POINTER {
        Asm(emitter).alu_const(Alu::Add, 8, RSP, (size - SAVED_FRAME_POINTER) as i32);
        emitter.set_sp_delta(SAVED_FRAME_POINTER);
    }
    if size > 0 {
        Asm(emitter).pop(RBP);
        emitter.set_sp_delta(0);
    }
}

pub fn tail_jump(emitter: &mut Emitter, callee: Option<Sym>) {
    // Windows takes an indirect jump for the end of an epilogue only if it is wide.
    let Some(callee) = callee else { return Asm(emitter).modrm(Opcode::new(0xff).wide(), 4, TAIL_TARGET) };
    Asm(emitter).jump_to(callee);
}

pub fn grow_stack(emitter: &mut Emitter, entry: Label) {
    let frame = emitter.frame;
    let routine = emitter.stack_grower();
    for arg in &frame.register_args {
        Asm(emitter).store(arg.ty, Address::at(RSP, arg.offset), arg.reg.number());
    }
    Asm(emitter).call(routine);
    emitter.end_stack_check();
    for arg in &frame.register_args {
        Asm(emitter).load(arg.ty, arg.reg.number(), Address::at(RSP, arg.offset));
    }
    Asm(emitter).jump(entry);
}

pub fn zero_words(emitter: &mut Emitter, offset: i32, words: u32) {
    let (asm, to) = (&mut Asm(emitter), Address::at(RSP, offset));
    match words as i32 * 8 {
        0 => {}
        8 => asm.store(Ty::F64, to, ZERO),
        size @ ..=LONGEST_UNROLLED_ZEROING => bulk::zero(asm, to, size),
        size => bulk::zero_loop(asm, to, size, PROLOGUE_SCRATCH),
    }
}

/// Code of the stack convention keeps neither the goroutine in R14 nor zero in X15.
pub fn restore_fixed_registers(buffer: &mut Buffer, system: System) {
    const FS: u8 = 0x64;
    const GS: u8 = 0x65;
    let load = |segment| Opcode { outer: segment, ..Opcode::new(0x8b).wide() };
    let asm = &mut Asm(buffer);
    asm.clear_float(ZERO);
    if system == System::Windows {
        asm.mov(G, Address::symbol(RelocTarget::Sym(Symbol::read_data("runtime.tls_g")), 0));
        asm.modrm(load(GS), G, Address::at(G, 0));
        return asm.mov(G, Address::at(G, 0));
    }
    if system == System::LinuxLibrary {
        let instruction = Bytes::modrm(Opcode::new(0x8b).wide(), G, Address::symbol(RelocTarget::None, 0));
        let (head, distance) = instruction.as_slice().split_at(instruction.as_slice().len() - 4);
        buffer.put(head);
        buffer.reloc(RelocKind::TlsInitialExec, RelocTarget::None, -4);
        buffer.put(distance);
        return Asm(buffer).modrm(load(FS), G, Address::at(G, 0));
    }
    let segment = if system == System::Darwin { GS } else { FS };
    let instruction = Bytes::modrm(load(segment), G, Address { base: Base::None, index: None, offset: 0 });
    let (head, offset) = instruction.as_slice().split_at(instruction.as_slice().len() - 4);
    buffer.put(head);
    buffer.reloc(RelocKind::TlsLocalExec, RelocTarget::None, 0);
    buffer.put(offset);
}

//! The target for 64-bit RISC-V: registers, Go's conventions on them, and the encoder.
//!
//! Internal to ingot: this interface may change in any release.

mod access;
mod asm;
mod atomic;
mod bits;
mod branch;
mod bulk;
mod c;
mod compress;
mod float;
mod form;
mod frame;
mod instruction;
mod opcode;
mod regs;
mod runtime;

use ingot_codegen::runtime::NIL_PAGE;
use ingot_codegen::{
    BoundsStub, Branch, Code, Constraints, Emitter, Inst, Label, Machine, Place, Reg, RegClass, RelocKind, Target,
};
use ingot_ssa::{Attrs, Aux, Block, BlockKind, Func, Sym, Ty, Value, ValueId};

use crate::access::{Access, Address};
use crate::asm::Asm;
pub use crate::c::Riscv64C;
use crate::form::{Encoding, Form};
use crate::opcode::{EBREAK, NOP};
use crate::regs::{RA, SP, TAIL_TARGET, ZERO};

#[derive(Clone, Copy, Debug)]
pub struct Riscv64 {
    /// 1 is RVA20U64. From 2 on there are Zba, Zbb and Zbs.
    pub level: u8,
}

/// The load of a whole register.
fn copied_as(reg: Reg) -> Access {
    Access::load_of(if reg.class() == RegClass::Int { Ty::I64 } else { Ty::F64 })
}

impl Target for Riscv64 {
    fn machine(&self) -> &Machine {
        &regs::MACHINE
    }

    fn select(&self, func: &mut Func) {
        func.attrs |= Attrs::SELECTED;
        ingot_rules::riscv64(func, self.level);
        // Each comparison has extended its own operands, and each result of a sum with a carry has made that sum.
        ingot_opt::share_values(func);
    }

    fn constraints(&self, func: &Func, value: &Value) -> &'static Constraints {
        if value.op.info().is_generic() {
            runtime::constraints(func, value)
        } else {
            Form::of(value.op).constraints(func, value)
        }
    }

    fn branch_constraints(&self, block: &Block) -> &'static Constraints {
        match block.kind {
            BlockKind::JumpTable => &Constraints { temps: &[RegClass::Int], ..Constraints::NONE },
            _ => &Constraints::NONE,
        }
    }

    fn split_load(&self, _: &mut Func, _: ValueId) -> ValueId {
        unreachable!("there are no flags")
    }

    fn keep_carry(&self, _: &mut Func, _: ValueId) -> [ValueId; 2] {
        unreachable!("there are no flags")
    }

    fn faults_if_nil(&self, value: &Value, pointer: ValueId) -> bool {
        let form = Form::of(value.op);
        if !form.has_base() {
            return matches!(form.encoding, Encoding::Bulk(_)) && value.args.contains(&pointer);
        }
        value.op.info().may_fault
            && value.aux == Aux::None
            && value.args[0] == pointer
            && (0..NIL_PAGE).contains(&(value.aux_int as i32))
    }

    fn prologue(&self, emitter: &mut Emitter, grow: Option<Label>) {
        frame::prologue(emitter, grow);
    }

    fn zero_words(&self, emitter: &mut Emitter, offset: i32, words: u32) {
        frame::zero_words(emitter, offset, words);
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        frame::leave_frame(emitter);
        Asm(emitter).jump_indirect(RA);
    }

    fn can_leave_frame(&self) -> bool {
        true
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        frame::leave_frame(emitter);
    }

    fn tail_jump(&self, emitter: &mut Emitter, callee: Option<Sym>) {
        match callee {
            Some(callee) => frame::call(emitter, callee, ZERO),
            None => Asm(emitter).jump_indirect(TAIL_TARGET),
        }
    }

    fn grow_stack(&self, emitter: &mut Emitter, entry: Label) {
        frame::grow_stack(emitter, entry);
    }

    /// Go's linker puts a trampoline after the function for each call that may not reach.
    fn outgrows_calls(&self, code: &Code) -> bool {
        const CALL_REACH: usize = 1 << 20;
        const TRAMPOLINE_SIZE: usize = 8;
        let calls = code.relocs.iter().filter(|reloc| reloc.kind == RelocKind::Call20).count();
        // Markers of inlined calls and padding are still to come.
        calls > 0 && code.bytes.len() + calls * TRAMPOLINE_SIZE > CALL_REACH / 2
    }

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        if inst.value.op.info().is_generic() {
            runtime::emit(emitter, inst);
        } else {
            instruction::emit(emitter, inst, self.level > 1);
        }
    }

    fn copy(&self, emitter: &mut Emitter, from: Place, to: Place) {
        let asm = &mut Asm(emitter);
        match (from, to) {
            (Place::Reg(from), Place::Reg(to)) if to.class() == RegClass::Int => asm.mov(to.number(), from.number()),
            (Place::Reg(from), Place::Reg(to)) => asm.mov_float(to.number(), from.number()),
            (Place::Reg(from), Place::Stack(to)) => {
                asm.access(copied_as(from).as_store(), from.number(), Address::at(SP, to));
            }
            (Place::Stack(from), Place::Reg(to)) => asm.access(copied_as(to), to.number(), Address::at(SP, from)),
            (Place::Stack(_), Place::Stack(_)) => unreachable!("one side of a copy is a register"),
        }
    }

    fn branch(&self, emitter: &mut Emitter, branch: &Branch) {
        branch::emit(&mut Asm(emitter), branch);
    }

    fn jump(&self, emitter: &mut Emitter, to: Label) {
        Asm(emitter).jump(to);
    }

    fn pause(&self, emitter: &mut Emitter) {
        const PAUSE: u32 = 0x0100_000f;
        Asm(emitter).put(PAUSE);
    }

    fn bounds_stub(&self, emitter: &mut Emitter, stub: &BoundsStub) {
        runtime::bounds_stub(emitter, stub);
    }

    fn trap(&self, emitter: &mut Emitter) {
        Asm(emitter).put(EBREAK);
    }

    fn nops(&self, bytes: &mut Vec<u8>, length: usize) {
        let short = compress::compress(NOP).expect("it has a compressed form").to_le_bytes();
        bytes.extend(NOP.to_le_bytes().repeat(length / 4));
        bytes.extend(&short[..length % 4]);
    }

    fn register_name(&self, reg: Reg) -> &'static str {
        regs::name(reg)
    }
}

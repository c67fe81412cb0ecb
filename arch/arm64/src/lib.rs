//! The ARM64 target: registers, Go's conventions on them, and the encoder. It is the same on every system.
//!
//! Internal to ingot: this interface may change in any release.

mod access;
mod asm;
mod atomic;
mod branch;
mod bulk;
mod c;
mod form;
mod frame;
mod immediate;
mod instruction;
mod regs;
mod runtime;

use ingot_codegen::runtime::NIL_PAGE;
use ingot_codegen::{BoundsStub, Branch, Constraints, Emitter, Inst, Label, Machine, Place, Reg, RegClass, Target};
use ingot_ssa::{Attrs, Aux, Block, Func, Op, Sym, Ty, Value, ValueId};

use crate::access::{Access, Address};
use crate::asm::{Asm, NOP, TRAP};
pub use crate::c::Arm64C;
use crate::form::{Field, Form};
use crate::regs::SP;

#[derive(Clone, Copy, Debug)]
pub struct Arm64 {
    /// Whether it has the atomic instructions of version 8.1.
    pub has_lse: bool,
}

/// Selection makes each of these once for every result that comes from it, so one may be there twice.
fn is_made_twice(value: &Value) -> bool {
    value.ty == Ty::Tuple || matches!(value.op, Op::Arm64DIV | Op::Arm64DIVW | Op::Arm64UDIV | Op::Arm64UDIVW)
}

impl Target for Arm64 {
    fn machine(&self) -> &Machine {
        &regs::MACHINE
    }

    fn select(&self, func: &mut Func) {
        func.attrs |= Attrs::SELECTED;
        ingot_rules::arm64(func);
        if func.live_values().filter(|&value| is_made_twice(&func[value])).nth(1).is_some() {
            ingot_opt::share_values(func);
        }
    }

    fn constraints(&self, func: &Func, value: &Value) -> &'static Constraints {
        if value.op.info().is_generic() {
            runtime::constraints(func, value)
        } else {
            Form::of(value.op).constraints(func, value)
        }
    }

    fn branch_constraints(&self, _: &Block) -> &'static Constraints {
        &Constraints::NONE
    }

    fn split_load(&self, _: &mut Func, _: ValueId) -> ValueId {
        unreachable!("no comparison reads memory")
    }

    fn keep_carry(&self, func: &mut Func, flags: ValueId) -> [ValueId; 2] {
        let (block, loc) = (func[flags].block, func[flags].loc);
        let kept = func.new_value(block, loc, Op::Arm64GreaterEqualU, Ty::Bool, &[flags]);
        let again = func.new_value(block, loc, Op::Arm64CMPconst, Ty::Flags, &[kept]);
        func[again].aux_int = 1;
        [kept, again]
    }

    fn faults_if_nil(&self, value: &Value, pointer: ValueId) -> bool {
        if matches!(value.op, Op::Arm64LoweredMove | Op::Arm64LoweredMoveLoop | Op::Arm64LoweredZeroLoop) {
            return value.args.contains(&pointer);
        }
        let form = Form::of(value.op);
        value.op.info().may_fault
            && value.aux == Aux::None
            && form.arg_in(Field::Base).is_some_and(|base| value.args[base] == pointer)
            && form.arg_in(Field::Index).is_none()
            && (0..NIL_PAGE).contains(&(value.aux_int as i32))
    }

    fn prologue(&self, emitter: &mut Emitter, grow: Option<Label>) {
        frame::prologue(emitter, grow);
    }

    fn zero_words(&self, emitter: &mut Emitter, offset: i32, words: u32) {
        frame::zero_words(emitter, offset, words);
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        frame::epilogue(emitter);
    }

    fn can_leave_frame(&self) -> bool {
        true
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        frame::leave_frame(emitter);
    }

    fn tail_jump(&self, emitter: &mut Emitter, callee: Option<Sym>) {
        frame::tail_jump(emitter, callee);
    }

    fn grow_stack(&self, emitter: &mut Emitter, entry: Label) {
        frame::grow_stack(emitter, entry);
    }

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        match Form::of(inst.value.op).atomic {
            Some(atomic) => atomic.emit(&mut Asm(emitter), inst, self.has_lse),
            None if inst.value.op.info().is_generic() => runtime::emit(emitter, inst),
            None => instruction::emit(emitter, inst),
        }
    }

    fn copy(&self, emitter: &mut Emitter, from: Place, to: Place) {
        let is_vector = emitter.moves_vector(from, to);
        let store = |reg: Reg| match reg.class() {
            RegClass::Int => Access::store(Ty::I64),
            RegClass::Float if is_vector => Access::STORE_VECTOR,
            RegClass::Float => Access::store(Ty::F64),
        };
        let asm = &mut Asm(emitter);
        match (from, to) {
            (Place::Reg(from), Place::Reg(to)) if to.class() == RegClass::Int => asm.mov(to.number(), from.number()),
            (Place::Reg(from), Place::Reg(to)) if is_vector => asm.mov_vector(to.number(), from.number()),
            (Place::Reg(from), Place::Reg(to)) => asm.mov_float(to.number(), from.number()),
            (Place::Reg(from), Place::Stack(to)) => asm.access(store(from), from.number(), Address::at(SP, to)),
            (Place::Stack(from), Place::Reg(to)) => asm.access(store(to).as_load(), to.number(), Address::at(SP, from)),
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
        const SYNCHRONISE_INSTRUCTIONS: u32 = 0xd503_3fdf;
        Asm(emitter).put(SYNCHRONISE_INSTRUCTIONS);
    }

    fn bounds_stub(&self, emitter: &mut Emitter, stub: &BoundsStub) {
        runtime::bounds_stub(emitter, stub);
    }

    fn trap(&self, emitter: &mut Emitter) {
        Asm(emitter).put(TRAP);
    }

    fn nops(&self, bytes: &mut Vec<u8>, length: usize) {
        bytes.extend(NOP.to_le_bytes().iter().cycle().take(length));
    }

    fn register_name(&self, reg: Reg) -> &'static str {
        regs::name(reg)
    }
}

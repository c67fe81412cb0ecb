//! The 32-bit ARM target, from version 6 with VFP: registers, Go's convention on them, and the encoder.
//!
//! Internal to ingot: this interface may change in any release.

mod access;
mod asm;
mod branch;
mod form;
mod frame;
mod instruction;
mod regs;
mod runtime;

use ingot_codegen::runtime::NIL_PAGE;
use ingot_codegen::{
    BoundsStub, Branch, Buffer, Constraints, Emitter, Inst, Label, Machine, Place, Reg, RegClass, Target,
};
use ingot_rules::Phase;
use ingot_ssa::{Attrs, Aux, Block, Func, Op, Sym, Ty, Value, ValueId};

use crate::access::{LOAD_DOUBLE, LOAD_WORD, STORE_DOUBLE, STORE_WORD};
use crate::asm::{Asm, MOV, MOV_FLOAT, TRAP, rd, rm};
use crate::form::Form;
use crate::regs::SP;

#[derive(Clone, Copy, Debug)]
pub struct Arm {
    /// 1 for version 6, and 2 for version 7.
    pub level: u8,
}

impl Arm {
    fn asm(self, buffer: &mut Buffer) -> Asm<'_> {
        Asm { buffer, is_v7: self.level > 1 }
    }
}

impl Target for Arm {
    fn machine(&self) -> &Machine {
        &regs::MACHINE
    }

    fn select(&self, func: &mut Func) {
        func.attrs |= Attrs::SELECTED;
        ingot_rules::run(func, Phase::Arm(self.level), &mut |_| {});
        // Each result of an op that has two is selected alone, so the op may be there twice.
        if func.live_values().filter(|&value| func[value].ty == Ty::Tuple).nth(1).is_some() {
            ingot_opt::share_values(func);
        }
    }

    fn constraints(&self, func: &Func, value: &Value) -> &'static Constraints {
        Form::of(value.op).map_or_else(|| runtime::constraints(func, value), |form| &form.constraints)
    }

    fn branch_constraints(&self, _: &Block) -> &'static Constraints {
        &Constraints::NONE
    }

    fn split_load(&self, _: &mut Func, _: ValueId) -> ValueId {
        unreachable!("no comparison reads memory")
    }

    fn keep_carry(&self, func: &mut Func, flags: ValueId) -> [ValueId; 2] {
        let (block, loc) = (func[flags].block, func[flags].loc);
        let kept = func.new_value(block, loc, Op::ArmSETHS, Ty::Bool, &[flags]);
        let again = func.new_value(block, loc, Op::ArmCMPconst, Ty::Flags, &[kept]);
        func[again].aux_int = 1;
        [kept, again]
    }

    fn faults_if_nil(&self, value: &Value, pointer: ValueId) -> bool {
        if matches!(value.op, Op::ArmLoweredMove | Op::ArmLoweredZero) {
            return value.args.contains(&pointer);
        }
        value.op.info().may_fault
            && Form::of(value.op).is_some_and(Form::has_address)
            && value.aux == Aux::None
            && value.args[0] == pointer
            && (0..NIL_PAGE).contains(&(value.aux_int as i32))
    }

    fn prologue(&self, emitter: &mut Emitter, grow: Option<Label>) {
        self.enter(emitter, grow);
    }

    fn zero_words(&self, emitter: &mut Emitter, offset: i32, words: u32) {
        self.zero_on_entry(emitter, offset, words);
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        self.leave_and_return(emitter);
    }

    fn can_leave_frame(&self) -> bool {
        true
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        self.leave(emitter);
    }

    fn tail_jump(&self, emitter: &mut Emitter, callee: Option<Sym>) {
        self.asm(emitter).jump_to(callee.expect("only Go's wrappers make tail calls, and those are direct"));
    }

    fn grow_stack(&self, emitter: &mut Emitter, entry: Label) {
        self.call_for_stack(emitter, entry);
    }

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        self.asm(emitter).keep_literals_in_reach();
        let frame = emitter.frame;
        match Form::of(inst.value.op) {
            Some(form) => instruction::emit(&mut self.asm(emitter), frame, form, inst),
            None => self.generic_op(emitter, inst),
        }
    }

    fn copy(&self, emitter: &mut Emitter, from: Place, to: Place) {
        let choose = |reg: Reg, int, float| if reg.class() == RegClass::Int { int } else { float };
        let asm = &mut self.asm(emitter);
        match (from, to) {
            (Place::Reg(from), Place::Reg(to)) => {
                asm.put(choose(to, MOV, MOV_FLOAT) | rd(to.number()) | rm(from.number()));
            }
            (Place::Reg(from), Place::Stack(to)) => {
                asm.access(choose(from, STORE_WORD, STORE_DOUBLE), from.number(), SP, to);
            }
            (Place::Stack(from), Place::Reg(to)) => {
                asm.access(choose(to, LOAD_WORD, LOAD_DOUBLE), to.number(), SP, from)
            }
            (Place::Stack(_), Place::Stack(_)) => unreachable!("one side of a copy is a register"),
        }
    }

    fn branch(&self, emitter: &mut Emitter, branch: &Branch) {
        branch::emit(&mut self.asm(emitter), branch);
    }

    fn jump(&self, emitter: &mut Emitter, to: Label) {
        self.asm(emitter).jump(to);
    }

    fn bounds_stub(&self, emitter: &mut Emitter, stub: &BoundsStub) {
        self.asm(emitter).keep_literals_in_reach();
        self.report_bounds(emitter, stub);
    }

    fn trap(&self, emitter: &mut Emitter) {
        self.asm(emitter).put(TRAP);
        self.asm(emitter).offer_gap();
    }

    fn finish(&self, emitter: &mut Emitter) {
        emitter.place_literals();
    }

    fn nops(&self, bytes: &mut Vec<u8>, length: usize) {
        // Moving R0 to itself does nothing on any version.
        bytes.extend(MOV.to_le_bytes().iter().cycle().take(length));
    }

    fn register_name(&self, reg: Reg) -> &'static str {
        regs::name(reg)
    }
}

//! The 386 target, with SSE2: registers, Go's convention on them, and what its encoder does not share with AMD64's.
//!
//! Internal to ingot: this interface may change in any release.

mod bulk;
mod frame;
mod instruction;
mod regs;
mod runtime;

use ingot_codegen::{BoundsStub, Branch, Constraints, Emitter, Inst, Label, Machine, Place, Target};
use ingot_rules::Phase;
use ingot_ssa::{Attrs, Block, Func, Op, Sym, Ty, Value, ValueId};
use ingot_x86::asm::Asm;
use ingot_x86::form::Form;
use ingot_x86::{bounds, branch, encode, operands};

#[derive(Clone, Copy, Debug)]
pub struct I386 {
    /// There a thread keeps its goroutine elsewhere.
    pub is_windows: bool,
}

impl Target for I386 {
    fn machine(&self) -> &Machine {
        &regs::MACHINE
    }

    fn select(&self, func: &mut Func) {
        func.attrs |= Attrs::SELECTED;
        ingot_rules::run(func, Phase::I386, &mut |_| {});
        // Each result of an op that has two is selected alone, so the op may be there twice.
        if func.live_values().filter(|&value| func[value].ty == Ty::Tuple).nth(1).is_some() {
            ingot_opt::share_values(func);
        }
    }

    fn constraints(&self, func: &Func, value: &Value) -> &'static Constraints {
        if value.op.info().is_generic() { runtime::constraints(func, value) } else { &Form::of(value.op).constraints }
    }

    fn commuted(&self, op: Op) -> Option<Op> {
        Form::of(op).commuted
    }

    fn can_keep_flags(&self, value: &Value) -> bool {
        matches!(value.op, Op::I386ADDL | Op::I386ADDLconst)
    }

    fn branch_constraints(&self, _: &Block) -> &'static Constraints {
        &Constraints::NONE
    }

    fn split_load(&self, func: &mut Func, value: ValueId) -> ValueId {
        operands::split_load(func, value)
    }

    fn keep_carry(&self, func: &mut Func, flags: ValueId) -> [ValueId; 2] {
        let (block, loc) = (func[flags].block, func[flags].loc);
        let kept = func.new_value(block, loc, Op::I386SETB, Ty::Bool, &[flags]);
        [kept, func.new_value(block, loc, Op::I386BTLconst, Ty::Flags, &[kept])]
    }

    fn faults_if_nil(&self, value: &Value, pointer: ValueId) -> bool {
        match value.op {
            Op::I386LoweredMove | Op::I386LoweredMoveLoop | Op::I386LoweredZeroLoop => value.args.contains(&pointer),
            _ => operands::faults_if_nil(value, pointer),
        }
    }

    fn prologue(&self, emitter: &mut Emitter, grow: Option<Label>) {
        frame::prologue(emitter, *self, grow);
    }

    fn zero_words(&self, emitter: &mut Emitter, offset: i32, words: u32) {
        frame::zero_words(emitter, offset, words);
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        frame::leave_frame(emitter);
        emitter.put(&[0xc3]);
    }

    fn can_leave_frame(&self) -> bool {
        true
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        frame::leave_frame(emitter);
    }

    fn tail_jump(&self, emitter: &mut Emitter, callee: Option<Sym>) {
        Asm(emitter).jump_to(callee.expect("only Go's wrappers make tail calls, and those are direct"));
    }

    fn grow_stack(&self, emitter: &mut Emitter, entry: Label) {
        let routine = emitter.stack_grower();
        Asm(emitter).call(routine);
        emitter.end_stack_check();
        Asm(emitter).jump(entry);
    }

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        if inst.value.op.info().is_generic() {
            runtime::emit(emitter, *self, inst)
        } else {
            instruction::emit(emitter, inst)
        }
    }

    fn copy(&self, emitter: &mut Emitter, from: Place, to: Place) {
        Asm(emitter).copy(from, to);
    }

    fn branch(&self, emitter: &mut Emitter, branch: &Branch) {
        branch::emit(emitter, branch);
    }

    fn jump(&self, emitter: &mut Emitter, to: Label) {
        Asm(emitter).jump(to);
    }

    fn pause(&self, emitter: &mut Emitter) {
        emitter.put(&[0xf3, 0x90]);
    }

    fn bounds_stub(&self, emitter: &mut Emitter, stub: &BoundsStub) {
        bounds::stub(emitter, stub);
    }

    fn trap(&self, emitter: &mut Emitter) {
        emitter.put(&[0xcc]);
    }

    fn nops(&self, bytes: &mut Vec<u8>, length: usize) {
        encode::nops(bytes, length);
    }

    fn register_name(&self, reg: ingot_codegen::Reg) -> &'static str {
        regs::name(reg)
    }
}

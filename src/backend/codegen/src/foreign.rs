//! Code that C can call and that calls C.
//!
//! Its signatures are [`Abi::Placed`](ingot_ssa::Abi::Placed), and it has no stack check, bounds check or traced
//! pointer. From the stack pointer up, a frame holds the outgoing arguments, the locals, the saved registers and the
//! return address, and then come the incoming arguments.

use ingot_ssa::{Block, Func, Op, Sym, Value, ValueId};

use crate::allocate::{Allocation, Home, Step};
use crate::lir::{Action, Lir};
use crate::{BoundsStub, Branch, Constraints, Emitter, Inst, Label, Machine, Place, Reg, RegSet, Target};

/// Where a platform's C code differs from Go code on its processor.
pub trait CConvention: Sync {
    /// Selects and encodes whatever this does not.
    fn processor(&self) -> &dyn Target;

    /// Its `avoided` registers are those that a call preserves.
    fn machine(&self) -> &Machine;

    /// What a call puts on the stack.
    fn return_address_size(&self) -> u32;

    /// The room that a prologue needs for these registers, the frame pointer and a link register.
    fn saved_size(&self, saved: RegSet) -> u32;

    /// Keeps the sp delta exact, and reports each saved register to [`Buffer::saved`](crate::Buffer::saved).
    fn prologue(&self, emitter: &mut Emitter);

    /// Restores the registers and takes the frame down.
    fn leave_frame(&self, emitter: &mut Emitter);

    fn epilogue(&self, emitter: &mut Emitter);

    /// For `ThreadAddr`, and for any other op whose needs are not the processor's usual ones.
    fn constraints(&self, value: &Value) -> Option<&'static Constraints>;

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst);
}

/// A register that a prologue has put away.
#[derive(Clone, Copy, Debug)]
pub struct Saved {
    pub reg: Reg,
    /// The end of the instruction that stores it.
    pub offset: u32,
    /// How far its copy is below the stack pointer on entry.
    pub depth: u32,
}

/// The registers that the function must restore.
pub(crate) fn overwritten(lir: &Lir, allocation: &Allocation, preserved: RegSet) -> RegSet {
    let moved_to = allocation.steps.iter().filter_map(|step| match *step {
        Step::Move { to, .. } => Some(to),
        Step::Remake { to, .. } => Some(Home::Reg(to)),
        Step::Inst(_) | Step::Dropped => None,
    });
    let assigned = allocation.homes.iter().copied().chain(moved_to).filter_map(|home| match home {
        Home::Reg(reg) if reg != Reg::NONE => Some(RegSet::of(&[reg])),
        _ => None,
    });
    let clobbered = lir.insts.iter().filter(|inst| matches!(inst.action, Action::Op(_))).map(|inst| inst.clobbers);
    preserved.without(preserved.without(assigned.chain(clobbered).fold(RegSet::EMPTY, RegSet::union)))
}

impl Target for &dyn CConvention {
    fn c_convention(&self) -> Option<&dyn CConvention> {
        Some(*self)
    }

    fn machine(&self) -> &Machine {
        CConvention::machine(*self)
    }

    fn select(&self, func: &mut Func) {
        self.processor().select(func);
    }

    fn constraints(&self, func: &Func, value: &Value) -> &'static Constraints {
        CConvention::constraints(*self, value).unwrap_or_else(|| self.processor().constraints(func, value))
    }

    fn commuted(&self, op: Op) -> Option<Op> {
        self.processor().commuted(op)
    }

    fn branch_constraints(&self, block: &Block) -> &'static Constraints {
        self.processor().branch_constraints(block)
    }

    fn split_load(&self, func: &mut Func, value: ValueId) -> ValueId {
        self.processor().split_load(func, value)
    }

    fn keep_carry(&self, func: &mut Func, flags: ValueId) -> [ValueId; 2] {
        self.processor().keep_carry(func, flags)
    }

    fn faults_if_nil(&self, _: &Value, _: ValueId) -> bool {
        false
    }

    fn prologue(&self, emitter: &mut Emitter, _: Option<Label>) {
        CConvention::prologue(*self, emitter);
    }

    fn zero_words(&self, _: &mut Emitter, _: i32, _: u32) {
        unreachable!("no collector reads the frame")
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        CConvention::epilogue(*self, emitter);
    }

    fn leave_frame(&self, emitter: &mut Emitter) {
        CConvention::leave_frame(*self, emitter);
    }

    fn tail_jump(&self, emitter: &mut Emitter, callee: Option<Sym>) {
        self.processor().tail_jump(emitter, callee);
    }

    fn grow_stack(&self, _: &mut Emitter, _: Label) {
        unreachable!("the stack is not checked")
    }

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst) {
        CConvention::instruction(*self, emitter, inst);
    }

    fn copy(&self, emitter: &mut Emitter, from: Place, to: Place) {
        self.processor().copy(emitter, from, to);
    }

    fn branch(&self, emitter: &mut Emitter, branch: &Branch) {
        self.processor().branch(emitter, branch);
    }

    fn jump(&self, emitter: &mut Emitter, to: Label) {
        self.processor().jump(emitter, to);
    }

    fn bounds_stub(&self, _: &mut Emitter, _: &BoundsStub) {
        unreachable!("bounds are not checked")
    }

    fn trap(&self, emitter: &mut Emitter) {
        self.processor().trap(emitter);
    }

    fn nops(&self, bytes: &mut Vec<u8>, length: usize) {
        self.processor().nops(bytes, length);
    }

    fn register_name(&self, reg: Reg) -> &'static str {
        self.processor().register_name(reg)
    }
}

//! What code generation asks of a processor.
//!
//! # What selection sees
//!
//! The calling convention has been made explicit first. Everything on the stack (arguments and results, incoming and
//! outgoing) is a slot, reached by ordinary `Load`, `Store`, `Move` and `Zero` of `OffPtr (LocalAddr)`, and `Capture`
//! has become a load. A call keeps only its register arguments. So a `Move` or `Zero` must never become a call.
//!
//! Where a word has 32 bits, no value has the type `I64` any more: see `rules/halves.rules`.
//!
//! # What selection leaves alone
//!
//! - Ops that never reach the target: `Phi`, `Copy`, `InitMem`, `Arg`, `GetClosurePtr`, `Select0`, `Select1`,
//!   `SelectN`, `MakeResult`, `VarDef`, `KeepAlive`, `NameVariable`, `Convert`, `UnsafeBegin`, `UnsafeEnd`, `SP`
//!   and `SB`.
//!   Rules may make any number of `SP` and `SB` values, but only as the base of an address.
//! - Calls, whose registers are chosen here and which the target only encodes. The first input of a `ClosureCall` is in
//!   the context register, and that of an `IndirectCall` in any.
//! - `NilCheck`, `BoundsCheck` and `WB`, which the target constrains and encodes like ops of its own. It may do the
//!   same with any other generic op that has no operand to fold.
//! - Blocks of kind `Plain`, `Ret`, `Exit` and `Defer`.
//!
//! # What machine ops must be like
//!
//! - A value keeps the type of the one that it replaces: only type `Ptr` is traced.
//! - One that addresses a slot has `Aux::Slot`. If it takes no memory, it computes an address within that slot.
//! - A rematerialisable one has no argument but `SP` or `SB`, is computed anew for each use, and obeys
//!   [`Inst::flags_live`].
//! - One that calls a routine of the runtime's has type `Tuple` and the attribute `calls`, and so is given a frame.
//! - One that yields flags has type `Flags`, or `Tuple` and no memory argument. It is computed again wherever the flags
//!   would not last, and they never last beyond a block. [`Target::split_load`] and [`Target::keep_carry`] serve
//!   where that would repeat a load or a chain of carries.

use ingot_ssa::{Block, Func, Op, Sym, Value, ValueId};

use crate::{BoundsStub, CConvention, Code, Emitter, Label, Reg, RegClass, RegSet};

pub trait Target: Sync {
    fn machine(&self) -> &Machine;

    /// `None` for Go code.
    fn c_convention(&self) -> Option<&dyn CConvention> {
        None
    }

    /// Rewrites generic ops and blocks into the machine's. It may leave copies and dead values.
    fn select(&self, func: &mut Func);

    fn constraints(&self, func: &Func, value: &Value) -> &'static Constraints;

    /// The op that gives the same result from its first two arguments swapped, for one that is not commutative.
    fn commuted(&self, _: Op) -> Option<Op> {
        None
    }

    /// Whether an op that clobbers the flags has another encoding, for when [`Inst::flags_live`] is set.
    fn can_keep_flags(&self, _: &Value) -> bool {
        false
    }

    /// For a block of a kind that [`Target::branch`] encodes. The inputs are its controls, and it has no outputs.
    fn branch_constraints(&self, block: &Block) -> &'static Constraints;

    /// Makes a `Flags` value that reads memory into one that does not, and returns the load that it now uses, made by
    /// [`Func::new_value`].
    fn split_load(&self, func: &mut Func, value: ValueId) -> ValueId;

    /// For the flags of an op that takes a carry and gives one, of which nothing else is ever read. Returns a value that
    /// puts the carry in a register, and one that makes flags of it again, both made by [`Func::new_value`].
    fn keep_carry(&self, func: &mut Func, flags: ValueId) -> [ValueId; 2];

    /// Whether `value` is sure to fault within the first page, before any other effect, if `pointer` is nil.
    fn faults_if_nil(&self, value: &Value, pointer: ValueId) -> bool;

    /// Checks the stack, going to `grow` if it is short, and makes the frame. `grow` is `None` if there is no check.
    /// It calls [`Emitter::end_stack_check`] after that branch, and keeps the sp delta exact.
    fn prologue(&self, emitter: &mut Emitter, grow: Option<Label>);

    /// Zeroes whole words at `offset` from the stack pointer, right after the prologue. Argument registers are live.
    fn zero_words(&self, emitter: &mut Emitter, offset: i32, words: u32);

    /// Takes the frame down and returns.
    fn epilogue(&self, emitter: &mut Emitter);

    /// Whether the system's unwinder lets a function make and take down its frame anywhere.
    fn can_leave_frame(&self) -> bool {
        false
    }

    /// The epilogue without its return, for a target that can leave its frame. [`Target::prologue`] makes it again.
    fn leave_frame(&self, _: &mut Emitter) {
        unreachable!("the frame lasts until the return")
    }

    /// Follows [`Target::leave_frame`]. Jumps to a function, or else to the address in [`Machine::tail_target`].
    fn tail_jump(&self, emitter: &mut Emitter, callee: Option<Sym>);

    /// The code at `grow`: saves the register arguments, calls the runtime, reloads them and jumps to `entry`.
    /// It calls [`Emitter::end_stack_check`] after the call.
    fn grow_stack(&self, emitter: &mut Emitter, entry: Label);

    fn instruction(&self, emitter: &mut Emitter, inst: &Inst);

    /// Copies a word, or [`Emitter::float_bytes`] of a float register, and keeps the flags. At least one side is a register.
    fn copy(&self, emitter: &mut Emitter, from: Place, to: Place);

    fn branch(&self, emitter: &mut Emitter, branch: &Branch);

    fn jump(&self, emitter: &mut Emitter, to: Label);

    /// An instruction that does nothing but take long, so that a signal is likely to find the code just after it.
    fn pause(&self, _: &mut Emitter) {}

    /// The code that [`Emitter::bounds_stub`] promised: it sets the bounds code and calls `runtime.panicBounds`.
    /// Where there is no frame it first saves a link register, keeping the sp delta exact.
    fn bounds_stub(&self, emitter: &mut Emitter, stub: &BoundsStub);

    /// An instruction that is never reached, so that a last call returns into its own function.
    fn trap(&self, emitter: &mut Emitter);

    /// Follows all of a function's instructions.
    fn finish(&self, _: &mut Emitter) {}

    /// Appends `length` bytes, a multiple of [`Machine::pc_unit`], that do nothing.
    fn nops(&self, bytes: &mut Vec<u8>, length: usize);

    /// Whether a finished function is so long that it must be encoded again, with [`Emitter::has_far_calls`].
    fn outgrows_calls(&self, _: &Code) -> bool {
        false
    }

    /// What the system's own unwinder needs for a finished function that has a frame, if Go objects carry any.
    fn unwind_info(&self, _: &Code) -> Option<Vec<u8>> {
        None
    }

    fn register_name(&self, reg: Reg) -> &'static str;
}

/// A processor's registers, and the shape of its frames.
#[derive(Clone, Debug)]
pub struct Machine {
    /// What the allocator may use. A call clobbers all of them, except as a [`CConvention`] says.
    pub allocatable: RegSet,
    /// Those of them to take last, because ops need them by name.
    pub avoided: RegSet,
    pub stack_pointer: Reg,
    pub int_args: &'static [Reg],
    pub float_args: &'static [Reg],
    pub context: Reg,
    /// For the address that a tail call of C's jumps to. It holds no argument, and no call preserves it.
    pub tail_target: Reg,
    /// What checking the stack overwrites, if the frame is small.
    pub check_scratch: Option<Reg>,
    /// The bytes between the stack pointer and the outgoing arguments, where a link register is saved.
    pub link_bytes: u32,
    /// The bytes at the top of a frame that hold a saved frame pointer, if the machine keeps one.
    pub frame_pointer_bytes: u32,
    pub stack_align: u32,
    /// So many bytes below the frame pointer have shorter addresses from it than from the stack pointer.
    pub frame_pointer_reach: u32,
    /// The size of the shortest instruction.
    pub pc_unit: u32,
    pub function_align: u32,
    /// The aligned run of code that the processor fetches in a cycle. A tight loop should span as few as it can.
    pub fetch_size: u32,
    /// What the processor's supplement to DWARF calls a register.
    pub dwarf_number: fn(Reg) -> u8,
}

/// What an op needs of the allocator.
#[derive(Clone, Copy, Debug)]
pub struct Constraints {
    /// By argument. One that is not listed is [`In::Reg`] if its type has registers and it is not `SP` or `SB`.
    pub ins: &'static [In],
    /// The value itself; or `Select0` and `Select1` of a tuple; or each `SelectN` of an op that writes memory.
    /// The class is that of the result's type, and `Int` for one that nothing selects.
    pub outs: &'static [Out],
    /// Scratch registers, distinct from all inputs and outputs.
    pub temps: &'static [RegClass],
    /// Destroyed after the inputs are read, so an input may be in one unless it is [`In::Late`]. Fixed outputs are
    /// left out for you.
    pub clobbers: RegSet,
    /// It changes the flags, or may. An op that yields flags need not say so.
    pub clobbers_flags: bool,
}

impl Constraints {
    pub const NONE: Constraints =
        Constraints { ins: &[], outs: &[], temps: &[], clobbers: RegSet::EMPTY, clobbers_flags: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum In {
    /// Any register, which an output or a clobber may share.
    Reg,
    /// Any register that is not an output or clobbered.
    Late,
    Fixed(Reg),
    /// No register: the argument is a constant, and the encoder reads it from the function.
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Out {
    /// Any register; written after all inputs are read.
    Reg,
    /// Any register that is not an input.
    Early,
    Fixed(Reg),
    /// The register of this argument. If that is the first of a commutative op, the two may have been swapped.
    Reuse(u8),
    /// The flags half of a tuple.
    Flags,
}

/// An op with its registers.
#[derive(Clone, Copy, Debug)]
pub struct Inst<'a> {
    pub value: &'a Value,
    /// By argument. `SP` is the stack pointer, and an argument with no register is [`Reg::NONE`].
    pub ins: &'a [Reg],
    /// As [`Constraints::outs`].
    pub outs: &'a [Reg],
    pub temps: &'a [Reg],
    /// The flags are in use across it, so it must not, say, zero a register by an exclusive or.
    pub flags_live: bool,
}

/// The end of a block that chooses among its successors.
#[derive(Clone, Copy, Debug)]
pub struct Branch<'a> {
    pub block: &'a Block,
    /// By control.
    pub ins: &'a [Reg],
    pub temps: &'a [Reg],
    /// By successor.
    pub targets: &'a [Label],
    /// Where control goes with no jump.
    pub next: Option<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    /// An offset from the stack pointer.
    Stack(i32),
}

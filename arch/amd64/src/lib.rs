//! The AMD64 target: registers, Go's conventions on them, and the encoder.
//!
//! Internal to ingot: this interface may change in any release.

mod bulk;
mod c;
mod frame;
mod instruction;
mod regs;
mod runtime;
mod unsigned;
mod vector;

use ingot_codegen::RegClass;
use ingot_codegen::{BoundsStub, Branch, Code, Constraints, Emitter, Inst, Label, Machine, Place, Reg, Target};
use ingot_ssa::BlockKind;
use ingot_ssa::{Attrs, Block, Func, Op, Sym, Ty, Value, ValueId};
use ingot_x86::asm::Asm;
use ingot_x86::form::Form;
use ingot_x86::{bounds, branch, encode, operands};

#[derive(Clone, Copy, Debug)]
pub struct Amd64 {
    pub system: System,
    /// The digit of `GOAMD64`.
    pub level: u8,
}

/// Operating systems differ in where a thread keeps its goroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// And the BSDs.
    Linux,
    /// Code for a shared library, whose thread-local words the loader places.
    LinuxLibrary,
    Darwin,
    Windows,
}

impl System {
    pub fn from_goos(goos: &str) -> Option<System> {
        match goos {
            "linux" | "freebsd" | "netbsd" | "openbsd" => Some(System::Linux),
            "darwin" => Some(System::Darwin),
            "windows" => Some(System::Windows),
            _ => None,
        }
    }
}

impl Target for Amd64 {
    fn machine(&self) -> &Machine {
        &regs::MACHINE
    }

    fn select(&self, func: &mut Func) {
        func.attrs |= Attrs::SELECTED;
        ingot_rules::amd64(func, self.level);
        // Each result of an op that has two is selected alone, so the op may be there twice.
        if func.live_values().filter(|&value| func[value].ty == Ty::Tuple).nth(1).is_some() {
            ingot_opt::share_values(func);
        }
    }

    fn constraints(&self, func: &Func, value: &Value) -> &'static Constraints {
        match value.ty {
            _ if value.op.info().is_generic() => runtime::constraints(func, value),
            Ty::V256 => &Form::of(value.op).wide_constraints,
            _ => &Form::of(value.op).constraints,
        }
    }

    fn commuted(&self, op: Op) -> Option<Op> {
        Form::of(op).commuted
    }

    fn can_keep_flags(&self, value: &Value) -> bool {
        matches!(value.op, Op::Amd64ADDQ | Op::Amd64ADDQconst)
    }

    fn branch_constraints(&self, block: &Block) -> &'static Constraints {
        match block.kind {
            BlockKind::JumpTable => &Constraints { temps: &[RegClass::Int], ..Constraints::NONE },
            _ => &Constraints::NONE,
        }
    }

    fn split_load(&self, func: &mut Func, value: ValueId) -> ValueId {
        operands::split_load(func, value)
    }

    fn keep_carry(&self, func: &mut Func, flags: ValueId) -> [ValueId; 2] {
        let (block, loc) = (func[flags].block, func[flags].loc);
        let kept = func.new_value(block, loc, Op::Amd64SETB, Ty::Bool, &[flags]);
        [kept, func.new_value(block, loc, Op::Amd64BTLconst, Ty::Flags, &[kept])]
    }

    fn faults_if_nil(&self, value: &Value, pointer: ValueId) -> bool {
        if matches!(value.op, Op::Amd64LoweredMove | Op::Amd64LoweredMoveLoop | Op::Amd64LoweredZeroLoop) {
            return value.args.contains(&pointer);
        }
        operands::faults_if_nil(value, pointer)
    }

    fn prologue(&self, emitter: &mut Emitter, grow: Option<Label>) {
        frame::prologue(emitter, self.system, grow);
    }

    fn zero_words(&self, emitter: &mut Emitter, offset: i32, words: u32) {
        frame::zero_words(emitter, offset, words);
    }

    fn epilogue(&self, emitter: &mut Emitter) {
        frame::epilogue(emitter);
    }

    fn can_leave_frame(&self) -> bool {
        self.system != System::Windows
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
        match inst.value.op {
            Op::WideBegin => {}
            Op::WideEnd => emitter.put(&vector::CLEAR_UPPER_HALVES),
            op if op.info().is_generic() => runtime::emit(emitter, self.system, inst),
            _ => instruction::emit(emitter, inst),
        }
    }

    fn copy(&self, emitter: &mut Emitter, from: Place, to: Place) {
        if emitter.moves_vector(from, to) {
            return vector::copy(emitter, from, to);
        }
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

    fn unwind_info(&self, code: &Code) -> Option<Vec<u8>> {
        if self.system == System::Windows { frame::windows_unwind_info(code) } else { None }
    }

    fn register_name(&self, reg: Reg) -> &'static str {
        regs::name(reg)
    }
}

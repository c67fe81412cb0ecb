//! What a target's encoder writes to, and what it may know of the function.

use std::ops::{Deref, DerefMut};

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BoundsKind, Func, Loc, SlotId, Ty, word_size};

use crate::{Buffer, Fact, Label, Place, Reg, RegClass, RegSet, Runtime};

/// Offsets count from the stack pointer in the body, unless they say otherwise.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// How far the prologue moves the stack pointer, the saved frame pointer included. 0 means that there is no frame.
    pub size: u32,
    pub slots: SecondaryMap<SlotId, i32>,
    /// What must be saved round a call that grows the stack.
    pub register_args: Vec<RegisterArg>,
    /// The context register holds a closure on entry.
    pub uses_context: bool,
    /// The code may find its frame by the frame pointer.
    pub trusts_frame_pointer: bool,
    /// What C code must restore.
    pub saved: RegSet,
}

impl Frame {
    /// For the paths that do without it. They touch no slot but those of arguments.
    pub(crate) fn absent(&self) -> Frame {
        let mut slots = self.slots.clone();
        slots.values_mut().for_each(|offset| *offset -= self.size as i32);
        Frame { slots, ..Frame::default() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterArg {
    pub reg: Reg,
    /// Its neighbours are close: store no more than its size.
    pub ty: Ty,
    /// Its place in the spill area, from the stack pointer on entry.
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundsOperand {
    Reg(Reg),
    Const(i64),
}

/// A failed `BoundsCheck x y`.
#[derive(Clone, Copy, Debug)]
pub struct BoundsStub {
    pub kind: BoundsKind,
    pub signed: bool,
    pub x: BoundsOperand,
    pub y: BoundsOperand,
}

impl BoundsStub {
    /// The largest constant that the runtime's code can hold. A stub loads others into a register.
    pub const MAX_CONST: i64 = 31;

    /// The [`Fact::Bounds`] that tells the runtime where the operands are. Registers must be numbered below 16.
    pub fn code(&self) -> i32 {
        const KINDS: i32 = 9;
        let x = match self.x {
            BoundsOperand::Reg(reg) => 1 | i32::from(self.signed) << 2 | i32::from(reg.number()) << 3,
            BoundsOperand::Const(value) => (value as i32) << 2,
        };
        let y = match self.y {
            BoundsOperand::Reg(reg) => 2 | i32::from(reg.number()) << 7,
            BoundsOperand::Const(value) => (value as i32) << 7,
        };
        (x | y) * KINDS + self.kind as i32
    }
}

/// A [`Buffer`] for one function. Positions, stack maps and unsafe points are set before the target is called.
pub struct Emitter<'a> {
    pub func: &'a Func,
    /// It has size 0 on a path that does without the function's frame.
    pub frame: &'a Frame,
    /// How much of a float register a copy must take.
    pub float_bytes: u64,
    /// A call must reach any function by itself: this one is huge, or follows C's convention.
    pub has_far_calls: bool,
    pub(crate) runtime: &'a Runtime,
    pub(crate) buffer: Buffer,
    pub(crate) loc: Loc,
    pub(crate) stubs: Vec<(Label, Loc, &'a Frame, BoundsStub)>,
    /// Whether the function may be preempted asynchronously at all.
    pub(crate) preemptible: bool,
}

impl<'a> Emitter<'a> {
    pub fn new(func: &'a Func, frame: &'a Frame) -> Emitter<'a> {
        let runtime = &Runtime::PLACEHOLDER;
        Emitter {
            func,
            frame,
            float_bytes: Ty::F64.size(),
            runtime,
            has_far_calls: false,
            buffer: Buffer::default(),
            loc: func.loc,
            stubs: Vec::new(),
            preemptible: true,
        }
    }

    /// From here on, the stack pointer is this far below where it was on entry.
    pub fn set_sp_delta(&mut self, delta: u32) {
        self.buffer.set(Fact::SpDelta, delta as i32);
        let is_usable = self.frame.trusts_frame_pointer && delta > 0 && delta == self.frame.size;
        self.buffer.frame_pointer = is_usable.then(|| (delta - word_size() as u32) as i32);
    }

    /// From here on, the goroutine may be preempted again.
    pub fn end_stack_check(&mut self) {
        self.set_unsafe(false);
    }

    /// No goroutine is preempted at what `encode` appends.
    pub fn without_preemption(&mut self, encode: impl FnOnce(&mut Self)) {
        let before = self.buffer.get(Fact::Unsafe);
        self.set_unsafe(true);
        encode(self);
        self.buffer.set(Fact::Unsafe, before);
    }

    pub(crate) fn set_unsafe(&mut self, is_unsafe: bool) {
        self.buffer.set(Fact::Unsafe, if is_unsafe || !self.preemptible { Fact::UNSAFE } else { Fact::UNSET });
    }

    /// Whether a copy is of a float register that may hold a vector.
    pub fn moves_vector(&self, from: Place, to: Place) -> bool {
        let is_float = |place| matches!(place, Place::Reg(reg) if reg.class() == RegClass::Float);
        self.float_bytes > Ty::F64.size() && (is_float(from) || is_float(to))
    }

    /// Where to branch if the check being encoded fails.
    pub fn bounds_stub(&mut self, stub: BoundsStub) -> Label {
        let label = self.buffer.new_label();
        self.stubs.push((label, self.loc, self.frame, stub));
        label
    }

    pub fn into_buffer(self) -> Buffer {
        self.buffer
    }
}

impl Deref for Emitter<'_> {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        &self.buffer
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Buffer {
        &mut self.buffer
    }
}

//! Short ways to emit the ops and the small shapes of control flow that every part of lowering needs.

use ingot_runtime::Runtime;
use ingot_ssa::{Args, Aux, BlockId, Likely, Op, Ty, ValueId};
use ingot_types::{Basic, Type};

use super::Lowering;

/// The member of a family of ops, listed from 8 to 64 bits, for an integer type.
pub(super) fn by_width(ty: Ty, family: [Op; 4]) -> Op {
    family[ty.size().trailing_zeros() as usize]
}

pub(super) fn is_signed(ty: Type) -> bool {
    ty.basic().is_some_and(Basic::is_signed)
}

pub(super) fn is_string(ty: Type) -> bool {
    ty.basic().is_some_and(Basic::is_string)
}

pub(super) fn element_of(ty: Type) -> Type {
    ty.elem().expect("the checker has seen that the type has elements")
}

impl Lowering<'_> {
    pub(super) fn word(&mut self, value: u64) -> ValueId {
        self.ssa.int(Ty::word(), value as i64)
    }

    pub(super) fn truth(&mut self, value: bool) -> ValueId {
        self.ssa.int(Ty::Bool, value.into())
    }

    pub(super) fn as_const(&self, value: ValueId) -> Option<i64> {
        self.ssa.func[value].as_const()
    }

    /// An op whose result has the type of its first operand.
    pub(super) fn combine(&mut self, op: Op, x: ValueId, y: ValueId) -> ValueId {
        self.ssa.op(op, self.ssa.ty(x), &[x, y])
    }

    pub(super) fn test(&mut self, op: Op, x: ValueId, y: ValueId) -> ValueId {
        self.ssa.op(op, Ty::Bool, &[x, y])
    }

    pub(super) fn not(&mut self, condition: ValueId) -> ValueId {
        self.ssa.op(Op::Not, Ty::Bool, &[condition])
    }

    pub(super) fn is_non_nil(&mut self, pointer: ValueId) -> ValueId {
        self.ssa.op(Op::IsNonNil, Ty::Bool, &[pointer])
    }

    pub(super) fn choose(&mut self, condition: ValueId, yes: ValueId, no: ValueId) -> ValueId {
        self.ssa.op(Op::CondSelect, self.ssa.ty(yes), &[yes, no, condition])
    }

    pub(super) fn plus(&mut self, x: ValueId, constant: u64) -> ValueId {
        let constant = self.word(constant);
        self.combine(Op::Add64.for_words(), x, constant)
    }

    pub(super) fn times(&mut self, x: ValueId, factor: u64) -> ValueId {
        match (self.as_const(x), factor) {
            (Some(constant), _) => self.word((constant as u64).wrapping_mul(factor)),
            (None, 1) => x,
            (None, _) => {
                let factor = self.word(factor);
                self.combine(Op::Mul64.for_words(), x, factor)
            }
        }
    }

    /// The address of element `index` of the array at `base`.
    pub(super) fn element_address(&mut self, base: ValueId, index: ValueId, size: u64) -> ValueId {
        if size == 0 {
            return base;
        }
        let offset = self.times(index, size);
        match self.as_const(offset).filter(|&offset| i32::try_from(offset).is_ok()) {
            Some(offset) => self.ssa.offset(base, offset),
            None => self.ssa.op_aux(Op::AddPtr, self.ssa.ty(base), 1, Aux::None, &[base, offset]),
        }
    }

    /// The same bits as a value of another of the types `Ptr`, `RawPtr` and a word.
    pub(super) fn retype(&mut self, value: ValueId, ty: Ty) -> ValueId {
        if self.ssa.ty(value) == ty { value } else { self.ssa.memory_op(Op::Convert, ty, 0, Aux::None, &[value]) }
    }

    pub(super) fn keep_alive(&mut self, value: ValueId) {
        self.ssa.memory_op(Op::KeepAlive, Ty::Mem, 0, Aux::None, &[value]);
    }

    /// A Go-level op that makes an object. Gives its address.
    pub(super) fn make(&mut self, op: Op, aux: Aux, args: &[ValueId]) -> ValueId {
        let made = self.ssa.memory_op(op, Ty::Mem, 0, aux, args);
        self.ssa.result(made, 0, Ty::Ptr)
    }

    pub(super) fn runtime(&mut self, function: Runtime, args: &[ValueId]) -> Args {
        function.call(&mut self.ssa, args)
    }

    /// Calls a function of the runtime that does not return.
    pub(super) fn fail(&mut self, function: Runtime, args: &[ValueId]) {
        self.runtime(function, args);
        self.ssa.exit();
    }

    pub(super) fn descriptor(&mut self, ty: Type) -> ValueId {
        self.ssa.address(Ty::RawPtr, self.symbols.descriptor(ty))
    }

    /// Goes on if the condition holds, and otherwise jumps.
    pub(super) fn require(&mut self, condition: ValueId, otherwise: BlockId, likely: Likely) {
        let next = self.ssa.block();
        self.ssa.branch(condition, next, otherwise, likely);
        self.ssa.switch_to(next);
    }

    /// Jumps if the condition holds, and otherwise goes on.
    pub(super) fn jump_if(&mut self, condition: ValueId, target: BlockId, likely: Likely) {
        let next = self.ssa.block();
        self.ssa.branch(condition, target, next, likely);
        self.ssa.switch_to(next);
    }

    /// Emits code that runs only if the condition holds.
    pub(super) fn when(&mut self, condition: ValueId, likely: Likely, then: impl FnOnce(&mut Self)) {
        let done = self.ssa.block();
        self.require(condition, done, likely);
        then(self);
        self.ssa.switch_to(done);
    }

    pub(super) fn panic_if(&mut self, condition: ValueId, panic: Runtime) {
        self.when(condition, Likely::Second, |this| this.fail(panic, &[]));
    }

    /// What `then` computes if the condition holds, and otherwise `values`.
    pub(super) fn replace_when<const N: usize>(
        &mut self,
        condition: ValueId,
        likely: Likely,
        values: [ValueId; N],
        then: impl FnOnce(&mut Self) -> [ValueId; N],
    ) -> [ValueId; N] {
        let vars = values.map(|value| {
            let var = self.ssa.declare(self.ssa.ty(value));
            self.ssa.assign(var, value);
            var
        });
        self.when(condition, likely, |this| {
            let replacements = then(this);
            vars.into_iter().zip(replacements).for_each(|(var, value)| this.ssa.assign(var, value));
        });
        vars.map(|var| self.ssa.read(var))
    }

    /// Turns code that jumps to one of two blocks into a boolean: true for the first.
    pub(super) fn outcome(&mut self, decide: impl FnOnce(&mut Self, BlockId, BlockId)) -> ValueId {
        let (yes, no, done) = (self.ssa.block(), self.ssa.block(), self.ssa.block());
        let result = self.ssa.declare(Ty::Bool);
        decide(self, yes, no);
        for (block, value) in [(yes, true), (no, false)] {
            if self.enter(block) {
                let value = self.truth(value);
                self.ssa.assign(result, value);
                self.ssa.jump(done);
            }
        }
        self.ssa.switch_to(done);
        self.ssa.read(result)
    }

    /// Starts a block, unless nothing leads to it.
    pub(super) fn enter(&mut self, block: BlockId) -> bool {
        let is_reached = !self.ssa.is_ended() || !self.ssa.func[block].preds.is_empty();
        if is_reached {
            self.ssa.switch_to(block);
        }
        is_reached
    }
}

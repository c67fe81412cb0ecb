//! Unary and binary operators on numbers.

use ingot_processor::Support;
use ingot_runtime::Runtime;
use ingot_ssa::{Op, Ty, ValueId};
use ingot_types::Type;
use ingot_types::tree::{BinaryOp, Expr, UnaryOp};

use super::Lowering;
use super::emit::{by_width, is_signed};
use super::operand::{Home, Operand};

impl<'a> Lowering<'a> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a Expr, ty: Type) -> Operand {
        let operand = self.value(operand);
        let parts = operand.parts().iter().map(|&x| {
            let ty = self.ssa.ty(x);
            let op = match (op, ty) {
                (UnaryOp::Plus, _) => return x,
                (UnaryOp::Not, _) => Op::Not,
                (UnaryOp::Neg, Ty::F32) => Op::Neg32F,
                (UnaryOp::Neg, Ty::F64) => Op::Neg64F,
                (UnaryOp::Neg, _) => by_width(ty, [Op::Neg8, Op::Neg16, Op::Neg32, Op::Neg64]),
                (UnaryOp::Complement, _) => by_width(ty, [Op::Com8, Op::Com16, Op::Com32, Op::Com64]),
            };
            self.ssa.op(op, ty, &[x])
        });
        Operand { ty, home: Home::Parts(parts.collect()) }
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, x: &Operand, y: &Operand) -> Operand {
        let result = match *x.parts() {
            [_, _] => return Operand::of(x.ty, &self.complex_arithmetic(op, x.split(), y.split())),
            [left] if self.ssa.ty(left).is_float() => self.float_arithmetic(op, left, y.scalar()),
            _ if op.is_shift() => self.shift(op, x, y),
            _ => self.integer_arithmetic(op, is_signed(x.ty), x.scalar(), y.scalar()),
        };
        Operand::of(x.ty, &[result])
    }

    pub(super) fn integer_arithmetic(&mut self, op: BinaryOp, signed: bool, x: ValueId, mut y: ValueId) -> ValueId {
        use Op::*;
        let ty = self.ssa.ty(x);
        match op {
            BinaryOp::AndNot => y = self.ssa.op(by_width(ty, [Com8, Com16, Com32, Com64]), ty, &[y]),
            BinaryOp::Div | BinaryOp::Rem if self.as_const(y).is_none_or(|divisor| divisor == 0) => {
                let zero = self.ssa.zero(ty);
                let is_zero = self.scalars_equal(y, zero);
                self.panic_if(is_zero, Runtime::PanicDivide);
            }
            _ => {}
        }
        let family = match (op, signed) {
            (BinaryOp::Add, _) => [Add8, Add16, Add32, Add64],
            (BinaryOp::Sub, _) => [Sub8, Sub16, Sub32, Sub64],
            (BinaryOp::Mul, _) => [Mul8, Mul16, Mul32, Mul64],
            (BinaryOp::And | BinaryOp::AndNot, _) => [And8, And16, And32, And64],
            (BinaryOp::Or, _) => [Or8, Or16, Or32, Or64],
            (BinaryOp::Xor, _) => [Xor8, Xor16, Xor32, Xor64],
            (BinaryOp::Div, true) => [Div8, Div16, Div32, Div64],
            (BinaryOp::Div, false) => [Div8u, Div16u, Div32u, Div64u],
            (BinaryOp::Rem, true) => [Mod8, Mod16, Mod32, Mod64],
            (BinaryOp::Rem, false) => [Mod8u, Mod16u, Mod32u, Mod64u],
            _ => unreachable!("{op:?} is not arithmetic"),
        };
        match (by_width(ty, family), self.as_const(y)) {
            (op, Some(1.. | ..=-1)) => self.combine(op, x, y),
            (op, _) => self.op_or_call(op, ty, &[x, y]),
        }
    }

    /// Calls the runtime for an op on 64 bits that the processor lacks.
    pub(super) fn op_or_call(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        let options = &self.source.lowerer.options;
        match Runtime::standing_for(op).filter(|_| options.processor.support(options.level, op) == Support::Never) {
            Some(function) => self.runtime(function, args)[0],
            None => self.ssa.op(op, ty, args),
        }
    }

    fn shift(&mut self, op: BinaryOp, x: &Operand, count: &Operand) -> ValueId {
        use Op::*;
        let (signed, count) = (is_signed(count.ty), count.scalar());
        if signed && self.as_const(count).is_none_or(|count| count < 0) {
            let zero = self.ssa.zero(self.ssa.ty(count));
            let is_negative = self.less(true, count, zero);
            self.panic_if(is_negative, Runtime::PanicShift);
        }
        let family = match (op, is_signed(x.ty)) {
            (BinaryOp::Shl, _) => [Lsh8x64, Lsh16x64, Lsh32x64, Lsh64x64],
            (_, true) => [Rsh8x64, Rsh16x64, Rsh32x64, Rsh64x64],
            (_, false) => [Rsh8Ux64, Rsh16Ux64, Rsh32Ux64, Rsh64Ux64],
        };
        let count = self.resize(count, false, Ty::I64);
        self.combine(by_width(self.ssa.ty(x.scalar()), family), x.scalar(), count)
    }

    fn float_arithmetic(&mut self, op: BinaryOp, x: ValueId, y: ValueId) -> ValueId {
        let (single, double) = match op {
            BinaryOp::Add => (Op::Add32F, Op::Add64F),
            BinaryOp::Sub => (Op::Sub32F, Op::Sub64F),
            BinaryOp::Mul => (Op::Mul32F, Op::Mul64F),
            BinaryOp::Div => (Op::Div32F, Op::Div64F),
            _ => unreachable!("{op:?} is not defined on floats"),
        };
        self.combine(if self.ssa.ty(x) == Ty::F32 { single } else { double }, x, y)
    }

    /// Products and quotients are worked out in double precision, so that a `complex64` is rounded once.
    fn complex_arithmetic(&mut self, op: BinaryOp, x: [ValueId; 2], y: [ValueId; 2]) -> [ValueId; 2] {
        if matches!(op, BinaryOp::Add | BinaryOp::Sub) {
            return [0, 1].map(|index| self.float_arithmetic(op, x[index], y[index]));
        }
        let ty = self.ssa.ty(x[0]);
        let [a, b, c, d] = [x[0], x[1], y[0], y[1]].map(|part| self.resize_float(part, Ty::F64));
        let wide = if op == BinaryOp::Mul {
            let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.combine(Op::Mul64F, x, y));
            [self.combine(Op::Sub64F, ac, bd), self.combine(Op::Add64F, ad, bc)]
        } else {
            let quotient = self.runtime(Runtime::Complex128Div, &[a, b, c, d]);
            [quotient[0], quotient[1]]
        };
        wide.map(|part| self.resize_float(part, ty))
    }
}

//! Conversions.

use super::index::Index;
use ingot_data::pointer_ty;
use ingot_ssa::{BoundsKind, Op, Ty, ValueId};
use ingot_types::tree::Expr;
use ingot_types::{Kind, Type};

use super::Lowering;
use super::emit::{is_signed, is_string};
use super::operand::{Access, Operand, register_parts};

impl<'a> Lowering<'a> {
    pub(super) fn conversion(&mut self, expr: &'a Expr, operand: &'a Expr) -> Operand {
        let (from, to) = (self.ty(operand), self.ty(expr));
        if is_unsafe_pointer(from) {
            self.bypass_types();
        }
        match (from.shape(), to.shape()) {
            _ if from == to => return self.value(operand),
            (_, Kind::Interface(_)) => return self.interface_conversion(operand, to, expr.pos),
            (_, Kind::Slice(_)) if is_string(from) => return self.string_to_slice(operand, to, expr.pos),
            (Kind::Basic(from), _) if from.is_integer() && is_unsafe_pointer(to) => {
                return Operand::of(to, &[self.pointer_from_integer(operand)]);
            }
            _ => {}
        }
        let value = self.value(operand);
        self.ssa.set_pos(expr.pos);
        let scalar = match (from.shape(), to.shape()) {
            _ if is_string(to) && !is_string(from) => return self.convert_to_string(&value, to),
            (Kind::Slice(_), Kind::Array(len, _)) => {
                let array = self.array_behind(&value, *len);
                return self.load(to, array, Access::Shared);
            }
            (Kind::Slice(_), Kind::Pointer(array)) => {
                let Kind::Array(len, _) = array.shape() else { unreachable!("a slice converts to no other pointer") };
                self.array_behind(&value, *len)
            }
            (Kind::Basic(_), Kind::Basic(basic)) if basic.is_numeric() && !is_unsafe_pointer(from) => {
                return self.convert_number(&value, to);
            }
            (_, Kind::Basic(basic)) if basic.is_integer() => self.integer_from_pointer(value.scalar()),
            (_, Kind::Pointer(elem)) => {
                if is_unsafe_pointer(from) {
                    self.check_conversion(value.scalar(), *elem);
                }
                self.retype(value.scalar(), pointer_ty(*elem))
            }
            _ if is_unsafe_pointer(to) => self.retype(value.scalar(), Ty::Ptr),
            _ => return Operand { ty: to, ..value },
        };
        Operand::of(to, &[scalar])
    }

    fn array_behind(&mut self, slice: &Operand, len: u64) -> ValueId {
        let ([array, available], needed) = (slice.split(), self.word(len));
        self.check_bounds(BoundsKind::Convert, Index { value: needed, signed: true }, available);
        array
    }

    fn convert_number(&mut self, value: &Operand, to: Type) -> Operand {
        let targets = register_parts(to).expect("a number is in registers");
        // A constant that a type parameter has made real or complex can meet the other kind here.
        let parts = targets.iter().enumerate().map(|(index, target)| {
            let Some(&x) = value.parts().get(index) else { return self.ssa.zero(target.ty) };
            match (self.ssa.ty(x).is_float(), target.ty.is_float()) {
                (false, false) => self.resize(x, is_signed(value.ty), target.ty),
                (false, true) => self.integer_to_float(x, is_signed(value.ty), target.ty),
                (true, false) => self.float_to_integer(x, is_signed(to), target.ty),
                (true, true) => self.resize_float(x, target.ty),
            }
        });
        Operand::of(to, &parts.collect::<ingot_ssa::Args>())
    }

    /// Extends or truncates an integer.
    pub(super) fn resize(&mut self, x: ValueId, signed: bool, to: Ty) -> ValueId {
        use Op::*;
        let from = self.ssa.ty(x);
        let (signed_op, unsigned_op) = match (from.size(), to.size()) {
            (1, 2) => (SignExt8to16, ZeroExt8to16),
            (1, 4) => (SignExt8to32, ZeroExt8to32),
            (1, 8) => (SignExt8to64, ZeroExt8to64),
            (2, 4) => (SignExt16to32, ZeroExt16to32),
            (2, 8) => (SignExt16to64, ZeroExt16to64),
            (4, 8) => (SignExt32to64, ZeroExt32to64),
            (2, 1) => (Trunc16to8, Trunc16to8),
            (4, 1) => (Trunc32to8, Trunc32to8),
            (8, 1) => (Trunc64to8, Trunc64to8),
            (4, 2) => (Trunc32to16, Trunc32to16),
            (8, 2) => (Trunc64to16, Trunc64to16),
            (8, 4) => (Trunc64to32, Trunc64to32),
            _ => return x,
        };
        match self.as_const(x) {
            Some(constant) if signed || constant >= 0 => self.ssa.int(to, constant),
            _ => self.ssa.op(if signed { signed_op } else { unsigned_op }, to, &[x]),
        }
    }

    pub(super) fn resize_float(&mut self, x: ValueId, to: Ty) -> ValueId {
        match to {
            _ if self.ssa.ty(x) == to => x,
            Ty::F32 => self.ssa.op(Op::Cvt64Fto32F, to, &[x]),
            _ => self.ssa.op(Op::Cvt32Fto64F, to, &[x]),
        }
    }

    fn integer_to_float(&mut self, x: ValueId, signed: bool, to: Ty) -> ValueId {
        if is_unsigned_narrow_word(self.ssa.ty(x), signed) {
            let exact = self.ssa.op(Op::Cvt32Uto64F, Ty::F64, &[x]);
            return self.resize_float(exact, to);
        }
        let (via, single, double) = match signed_carrier(self.ssa.ty(x), signed) {
            Some(Ty::I32) => (Ty::I32, Op::Cvt32to32F, Op::Cvt32to64F),
            Some(_) => (Ty::I64, Op::Cvt64to32F, Op::Cvt64to64F),
            None => (Ty::I64, Op::Cvt64Uto32F, Op::Cvt64Uto64F),
        };
        let x = self.resize(x, signed, via);
        self.op_or_call(if to == Ty::F32 { single } else { double }, to, &[x])
    }

    fn float_to_integer(&mut self, mut x: ValueId, signed: bool, to: Ty) -> ValueId {
        if is_unsigned_narrow_word(to, signed) {
            let double = self.resize_float(x, Ty::F64);
            return self.ssa.op(Op::Cvt64Fto32U, to, &[double]);
        }
        // The runtime's functions take only doubles.
        if to.size() > Ty::word().size() {
            x = self.resize_float(x, Ty::F64);
        }
        let (via, single, double) = match signed_carrier(to, signed) {
            Some(Ty::I32) => (Ty::I32, Op::Cvt32Fto32, Op::Cvt64Fto32),
            Some(_) => (Ty::I64, Op::Cvt32Fto64, Op::Cvt64Fto64),
            None => (Ty::I64, Op::Cvt32Fto64U, Op::Cvt64Fto64U),
        };
        let wide = self.op_or_call(if self.ssa.ty(x) == Ty::F32 { single } else { double }, via, &[x]);
        self.resize(wide, signed, to)
    }
}

/// No wider register can carry such an integer with a sign.
fn is_unsigned_narrow_word(ty: Ty, signed: bool) -> bool {
    !signed && ty == Ty::I32 && ty == Ty::word()
}

/// The narrower of the signed 32-bit and 64-bit types that holds every value of an integer type.
fn signed_carrier(ty: Ty, signed: bool) -> Option<Ty> {
    match (ty, signed) {
        (Ty::I64, false) => None,
        (Ty::I64, true) | (Ty::I32, false) => Some(Ty::I64),
        _ => Some(Ty::I32),
    }
}

pub(super) fn is_unsafe_pointer(ty: Type) -> bool {
    ty.basic() == Some(ingot_types::Basic::UnsafePointer)
}

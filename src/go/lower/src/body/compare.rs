//! Comparisons.

use ingot_base::Pos;
use ingot_data::{Comparison, comparison};
use ingot_runtime::{MAX_INLINE_COMPARED_WORDS, Runtime, comparing_accesses, widest_access};
use ingot_ssa::{BlockId, Likely, Op, Ty, ValueId};
use ingot_types::tree::{BinaryOp, Expr, ExprKind};
use ingot_types::{Kind, Type};

use super::Lowering;
use super::emit::{by_width, is_signed, is_string};
use super::interface::has_methods;
use super::operand::{Home, Operand};

/// One side of `==`, with what is known of it that makes the comparison cheaper.
pub(super) enum Comparand<'a> {
    Nil,
    Text(&'a [u8]),
    /// A value that is compared as if it were in an interface of the given type.
    Unboxed(Operand, Type),
    Value(Operand),
}

impl<'a> Lowering<'a> {
    pub(super) fn comparison(&mut self, op: BinaryOp, x: &'a Expr, y: &'a Expr, pos: Pos) -> ValueId {
        if matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
            let (x, y) = (self.comparand(x), self.comparand(y));
            self.ssa.set_pos(pos);
            let equal = (self.equal_without_branches(&x, &y))
                .unwrap_or_else(|| self.outcome(|this, yes, no| this.branch_on_equal(&x, &y, yes, no)));
            return if op == BinaryOp::Eq { equal } else { self.not(equal) };
        }
        let (x, y) = (self.borrowed(x), self.borrowed(y));
        self.ssa.set_pos(pos);
        match op {
            BinaryOp::Lt | BinaryOp::Le => self.ordered(&x, &y, op == BinaryOp::Le),
            _ => self.ordered(&y, &x, op == BinaryOp::Ge),
        }
    }

    /// `x < y` or `x <= y`.
    pub(super) fn ordered(&mut self, x: &Operand, y: &Operand, or_equal: bool) -> ValueId {
        let (signed, x, y) = match is_string(x.ty) {
            true => (true, self.runtime(Runtime::CompareStrings, &[x.parts(), y.parts()].concat())[0], self.word(0)),
            false => (is_signed(x.ty), x.scalar(), y.scalar()),
        };
        if or_equal { self.at_most(signed, x, y) } else { self.less(signed, x, y) }
    }

    pub(super) fn less(&mut self, signed: bool, x: ValueId, y: ValueId) -> ValueId {
        let op = match self.ssa.ty(x) {
            Ty::F32 => Op::Less32F,
            Ty::F64 => Op::Less64F,
            ty if signed => by_width(ty, [Op::Less8, Op::Less16, Op::Less32, Op::Less64]),
            ty => by_width(ty, [Op::Less8U, Op::Less16U, Op::Less32U, Op::Less64U]),
        };
        self.test(op, x, y)
    }

    pub(super) fn at_most(&mut self, signed: bool, x: ValueId, y: ValueId) -> ValueId {
        let op = match self.ssa.ty(x) {
            Ty::F32 => Op::Leq32F,
            Ty::F64 => Op::Leq64F,
            ty if signed => by_width(ty, [Op::Leq8, Op::Leq16, Op::Leq32, Op::Leq64]),
            ty => by_width(ty, [Op::Leq8U, Op::Leq16U, Op::Leq32U, Op::Leq64U]),
        };
        self.test(op, x, y)
    }

    pub(super) fn scalars_equal(&mut self, x: ValueId, y: ValueId) -> ValueId {
        let op = match self.ssa.ty(x) {
            Ty::Bool => Op::EqB,
            Ty::F32 => Op::Eq32F,
            Ty::F64 => Op::Eq64F,
            Ty::Ptr | Ty::RawPtr => Op::EqPtr,
            ty => by_width(ty, [Op::Eq8, Op::Eq16, Op::Eq32, Op::Eq64]),
        };
        self.test(op, x, y)
    }

    pub(super) fn comparand(&mut self, expr: &'a Expr) -> Comparand<'a> {
        let ty = self.ty(expr);
        match &expr.kind {
            _ if self.is_ready(expr) => Comparand::Value(self.value(expr)),
            ExprKind::Zero if is_nillable(ty) => Comparand::Nil,
            ExprKind::Const(value) if is_string(ty) => Comparand::Text(value.as_bytes()),
            ExprKind::Convert(operand)
                if ty.is_interface() && !self.ty(operand).is_interface() && self.ty(operand).is_comparable() =>
            {
                Comparand::Unboxed(self.value(operand), ty)
            }
            _ => Comparand::Value(self.borrowed(expr)),
        }
    }

    fn equal_without_branches(&mut self, x: &Comparand, y: &Comparand) -> Option<ValueId> {
        use Comparand::*;
        Some(match (x, y) {
            (Nil, Nil) => self.truth(true),
            (Text(x), Text(y)) => self.truth(x == y),
            (Nil, Unboxed(..)) | (Unboxed(..), Nil) => self.truth(false),
            (Unboxed(x, _), Unboxed(y, _)) if x.ty != y.ty => self.truth(false),
            (Nil, Value(value)) | (Value(value), Nil) => {
                let is_non_nil = self.is_non_nil(value.scalar());
                self.not(is_non_nil)
            }
            (Text([]), Value(value)) | (Value(value), Text([])) => {
                let zero = self.word(0);
                self.scalars_equal(value.parts()[1], zero)
            }
            (Value(x), Value(y)) => match (&x.home, &y.home, x.ty.shape()) {
                (_, _, Kind::Struct(_) | Kind::Array(..)) => return None,
                (Home::Parts(x), Home::Parts(y), _) if x.len() == 1 => self.scalars_equal(x[0], y[0]),
                _ => return None,
            },
            _ => return None,
        })
    }

    pub(super) fn branch_on_equal(&mut self, x: &Comparand, y: &Comparand, equal: BlockId, differ: BlockId) {
        use Comparand::*;
        if let Some(condition) = self.equal_without_branches(x, y) {
            return self.ssa.branch(condition, equal, differ, Likely::Unknown);
        }
        match (x, y) {
            (Text(text), Value(value)) | (Value(value), Text(text)) => {
                let ([bytes, len], expected) = (value.split(), self.word(text.len() as u64));
                self.require_same(len, expected, differ);
                self.require_text(bytes, text, differ);
            }
            (Unboxed(concrete, interface), Value(boxed)) | (Value(boxed), Unboxed(concrete, interface)) => {
                let ([word, data], expected) = (boxed.split(), self.type_word(concrete.ty, *interface));
                self.require_same(word, expected, differ);
                let held = self.unbox(concrete.ty, data);
                self.require_equal(&held, concrete, differ);
            }
            (Value(x), Value(y)) | (Unboxed(x, _), Unboxed(y, _)) => self.require_equal(x, y, differ),
            _ => unreachable!("both sides have one type"),
        }
        self.ssa.jump(equal);
    }

    pub(super) fn require_same(&mut self, x: ValueId, y: ValueId, differ: BlockId) {
        let same = self.scalars_equal(x, y);
        self.require(same, differ, Likely::Unknown);
    }

    /// Goes on if two values of a comparable type are equal, and otherwise jumps to `differ`.
    fn require_equal(&mut self, x: &Operand, y: &Operand, differ: BlockId) {
        if !matches!(x.home, Home::Parts(_)) {
            return self.require_equal_in_memory(x, y, differ);
        }
        let mut texts = Vec::new();
        self.require_equal_parts(x, y, differ, &mut texts);
        self.require_equal_texts(&mut texts, differ);
    }

    /// Leaves the bytes of strings in `texts`, to be compared once all that is cheaper has been.
    fn require_equal_parts(&mut self, x: &Operand, y: &Operand, differ: BlockId, texts: &mut Vec<[ValueId; 3]>) {
        let mut member = |this: &mut Self, offset, ty| {
            let (x, y) = (this.project(x, offset, ty), this.project(y, offset, ty));
            this.require_equal_parts(&x, &y, differ, texts);
        };
        match x.ty.shape() {
            _ if x.ty.size() == 0 => {}
            Kind::Array(_, elem) => member(self, 0, *elem),
            Kind::Struct(fields) => {
                let named = fields.iter().zip(x.ty.field_offsets()).filter(|(field, _)| !field.member.is_blank());
                named.for_each(|(field, &offset)| member(self, offset, field.ty));
            }
            Kind::Interface(_) => {
                // It may panic, but only if all before it is equal.
                self.require_equal_texts(texts, differ);
                let ([word, x_data], [other_word, y_data]) = (x.split(), y.split());
                self.require_same(word, other_word, differ);
                let function = if has_methods(x.ty) { Runtime::IfaceEqual } else { Runtime::EfaceEqual };
                let equal = self.runtime(function, &[word, x_data, y_data]);
                self.require(equal[0], differ, Likely::Unknown);
            }
            _ if is_string(x.ty) => {
                let ([x_bytes, len], [y_bytes, other_len]) = (x.split(), y.split());
                self.require_same(len, other_len, differ);
                texts.push([x_bytes, y_bytes, len]);
            }
            _ => x.parts().iter().zip(y.parts()).for_each(|(&x, &y)| self.require_same(x, y, differ)),
        }
    }

    fn require_equal_texts(&mut self, texts: &mut Vec<[ValueId; 3]>, differ: BlockId) {
        for text in texts.drain(..) {
            let equal = self.runtime(Runtime::MemEqual, &text);
            self.require(equal[0], differ, Likely::Unknown);
        }
    }

    fn require_equal_in_memory(&mut self, x: &Operand, y: &Operand, differ: BlockId) {
        let (ty, addresses) = (x.ty, [self.address_of_value(x), self.address_of_value(y)]);
        let equal = match comparison(ty) {
            Comparison::Memory if ty.size() <= MAX_INLINE_COMPARED_WORDS * widest_access(ty.align()) => {
                for (offset, width) in comparing_accesses(self.symbols.layout(ty)) {
                    let [x, y] = addresses.map(|address| self.ssa.load(width, address, offset as i64));
                    self.require_same(x, y, differ);
                }
                return;
            }
            Comparison::Memory => {
                let size = self.word(ty.size());
                self.runtime(Runtime::MemEqual, &[addresses[0], addresses[1], size])
            }
            _ => self.ssa.call(self.symbols.equal_func(ty), self.symbols.equal_sig(), &addresses),
        };
        self.require(equal[0], differ, Likely::Unknown);
    }
}

fn is_nillable(ty: Type) -> bool {
    match ty.shape() {
        Kind::Basic(basic) => *basic == ingot_types::Basic::UnsafePointer,
        shape => !matches!(shape, Kind::Struct(_) | Kind::Array(..)),
    }
}

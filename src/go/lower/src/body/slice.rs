//! Slicing, and the built-in functions that make, copy and clear slices.

use ingot_data::pointer_ty;
use ingot_runtime::Runtime;
use ingot_ssa::{Aux, BoundsKind, Likely, Op, Ty, ValueId};
use ingot_types::tree::{Builtin, Expr, ExprKind, LocalFlags, Place, SliceExpr, Stmt, StmtKind};
use ingot_types::{Kind, Type};

use super::Lowering;
use super::append::made_length;
use super::emit::element_of;
use super::operand::Operand;
use super::walk::contains;

impl<'a> Lowering<'a> {
    /// The length and capacity of a slice or a string, with a promise to the optimiser that they are such.
    pub(super) fn extent(&mut self, sequence: &Operand) -> (ValueId, ValueId) {
        let parts = sequence.parts();
        let (len, cap) = (parts[1], parts[parts.len() - 1]);
        if self.as_const(len).is_none() {
            let may_be_empty = sequence.ty.elem().is_some_and(|elem| elem.size() == 0);
            self.ssa.op_aux(Op::AssumeLength, Ty::Void, may_be_empty.into(), Aux::None, &[len, cap]);
        }
        (len, cap)
    }

    pub(super) fn slice(&mut self, expr: &'a Expr, slice: &'a SliceExpr) -> Operand {
        let unchecked = slice.max.as_ref().and_then(|_| self.converted_to_array(&slice.base));
        let (ty, base) = (self.ty(expr), self.value(unchecked.unwrap_or(&slice.base)));
        let base = Operand { ty: self.ty(&slice.base), ..base };
        let [low, high, max] =
            [&slice.low, &slice.high, &slice.max].map(|bound| bound.as_ref().map(|bound| self.index(bound)));
        self.ssa.set_pos(expr.pos);
        if let (Some(_), Some(count), Some(elem)) = (unchecked, max, ty.elem()) {
            let count = self.saturate(count);
            self.bypass_types();
            // A count beyond the array is for the check of bounds, whose panic can be recovered from.
            let Some(&Kind::Array(len, _)) = base.ty.pointee().map(Type::shape) else { unreachable!("it is an array") };
            let limit = self.word(len + 1);
            let fits = self.less(false, count, limit);
            self.when(fits, Likely::First, |this| this.check_elements(base.scalar(), elem, count));
        }
        let (len, cap) = match base.ty.pointee().map(Type::shape) {
            Some(Kind::Array(len, _)) => {
                self.ssa.nil_check(base.scalar());
                let len = self.word(*len);
                (len, len)
            }
            _ => self.extent(&base),
        };

        // Each bound is checked against the one to its right, starting from the capacity.
        use BoundsKind::*;
        let is_slice = matches!(base.ty.shape(), Kind::Slice(_));
        let (cap, high_kind, low_kind) = match max {
            Some(max) => {
                (self.check_bounds(if is_slice { Slice3Cap } else { Slice3Len }, max, cap), Slice3High, Slice3Low)
            }
            None => (cap, if is_slice { SliceCap } else { SliceLen }, SliceLow),
        };
        let len = high.map_or(len, |high| self.check_bounds(high_kind, high, cap));
        let low = low.map(|low| self.check_bounds(low_kind, low, len));

        let low = low.filter(|&low| self.as_const(low) != Some(0));
        let remaining = |this: &mut Self, end| low.map_or(end, |low| this.combine(Op::Sub64.for_words(), end, low));
        let new_len = remaining(self, len);
        let Some(elem) = ty.elem() else {
            return Operand::of(ty, &[self.advance(base.scalar(), low, 1, new_len), new_len]);
        };
        let new_cap = if cap == len { new_len } else { remaining(self, cap) };
        let start = self.advance(base.scalar(), low, elem.size(), new_cap);
        Operand::of(ty, &[self.retype(start, pointer_ty(elem)), new_len, new_cap])
    }

    /// Skips `count` elements, unless none would be left: a pointer past the end would keep the next object alive.
    fn advance(&mut self, start: ValueId, count: Option<ValueId>, size: u64, left: ValueId) -> ValueId {
        let Some(count) = count.filter(|_| size != 0) else { return start };
        let (negated, sign_bit) = (
            self.ssa.op(Op::Neg64.for_words(), Ty::word(), &[left]),
            self.ssa.int(Ty::I64, 8 * ingot_ssa::word_size() as i64 - 1),
        );
        let (mask, bytes) = (self.combine(Op::Rsh64x64.for_words(), negated, sign_bit), self.times(count, size));
        let offset = self.combine(Op::And64.for_words(), bytes, mask);
        self.combine(Op::AddPtr, start, offset)
    }

    pub(super) fn make_slice(&mut self, ty: Type, len: ValueId, cap: ValueId) -> Operand {
        let array = self.make(Op::MakeSlice, Aux::Layout(self.symbols.layout(element_of(ty))), &[len, cap]);
        Operand::of(ty, &[self.retype(array, pointer_ty(element_of(ty))), len, cap])
    }

    /// Lowers `s := make([]T, n)` and `copy(s, source)` together, so that only what the copy leaves is zeroed. Gives
    /// up, having emitted nothing, if the statements are others or if anything could see `s` between them.
    pub(super) fn make_and_copy(&mut self, first: &'a Stmt, second: &'a Stmt) -> Option<()> {
        let (StmtKind::Assign { places, values }, StmtKind::Expr(copy)) = (&first.kind, &second.kind) else {
            return None;
        };
        let (&[Place::Define(local)], [make], ExprKind::Builtin(Builtin::Copy, args)) =
            (&places[..], &values.exprs[..], &copy.kind)
        else {
            return None;
        };
        let (ty, len, source) = (self.ty(make), made_length(make)?, &args.exprs[1]);
        let names_it = |expr: &Expr| matches!(expr.kind, ExprKind::Local(it) if it == local);
        let is_captured = self.source.locals[local].flags.contains(LocalFlags::CAPTURED);
        let is_hidden = !is_captured && !self.is_aliased(local) && !contains(source, &names_it);
        let elem = ty.elem().filter(|elem| is_hidden && names_it(&args.exprs[0]) && !elem.has_pointers())?;

        self.hoist_operands(make);
        let len = self.size(len);
        self.ssa.set_pos(make.pos);
        let made = self.ssa.memory_op(Op::MakeSlice, Ty::Mem, 1, Aux::Layout(self.symbols.layout(elem)), &[len, len]);
        let array = self.ssa.result(made, 0, Ty::Ptr);
        let target = Operand::of(ty, &[self.retype(array, pointer_ty(elem)), len, len]);
        self.define(local, target.clone());
        self.hoist(source);
        let source = self.borrowed(source);
        self.ssa.set_pos(copy.pos);
        let copied = self.copy(&target, &source);
        let is_short = self.less(true, copied, len);
        self.when(is_short, Likely::Unknown, |this| {
            let (rest, left) =
                (this.element_address(array, copied, elem.size()), this.combine(Op::Sub64.for_words(), len, copied));
            this.clear_elements(elem, rest, left);
        });
        Some(())
    }

    /// Gives the number of elements copied.
    pub(super) fn copy(&mut self, target: &Operand, source: &Operand) -> ValueId {
        let (room, available) = (self.extent(target).0, self.extent(source).0);
        let is_shorter = self.less(true, available, room);
        let count = self.choose(is_shorter, available, room);
        self.copy_elements(element_of(target.ty), target.scalar(), source.scalar(), count);
        count
    }

    pub(super) fn copy_elements(&mut self, elem: Type, to: ValueId, from: ValueId, count: ValueId) {
        if elem.has_pointers() && !elem.is_not_in_heap() {
            let descriptor = self.descriptor(elem);
            self.runtime(Runtime::TypedSliceCopy, &[descriptor, to, count, from, count]);
        } else if elem.size() != 0 {
            let bytes = self.times(count, elem.size());
            self.runtime(Runtime::MemMove, &[to, from, bytes]);
        }
    }

    pub(super) fn clear_elements(&mut self, elem: Type, start: ValueId, count: ValueId) {
        let (zero, bytes) = (self.word(0), self.times(count, elem.size()));
        let has_any = self.test(Op::Neq64.for_words(), bytes, zero);
        let clear = if elem.has_pointers() { Runtime::ClearPointers } else { Runtime::ClearNoPointers };
        self.when(has_any, Likely::First, |this| drop(this.runtime(clear, &[start, bytes])));
    }
}

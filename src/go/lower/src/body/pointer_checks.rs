//! `checkptr`, which `-race` turns on: the runtime is asked whether each pointer that package `unsafe` makes stays
//! within its object.

use ingot_runtime::Runtime;
use ingot_ssa::{Attrs, ValueId, word_size};
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Basic, Pragmas, Type};

use super::Lowering;
use super::convert::is_unsafe_pointer;

impl<'a> Lowering<'a> {
    /// The checks grow the stack, and cgo's own code converts pointers to what only C knows the size of.
    fn checks_pointers(&self) -> bool {
        let exempt = Pragmas::NOCHECKPTR | Pragmas::NOSPLIT | Pragmas::CGO_UNSAFE_ARGS;
        self.source.lowerer.options.check_pointers
            && !self.ssa.func.attrs.contains(Attrs::RUNTIME)
            && !self.source.pragmas.intersects(exempt)
    }

    /// For `(*T)(pointer)`. Programs see memory of any size as a huge array of bytes, so what needs no alignment passes.
    pub(super) fn check_conversion(&mut self, pointer: ValueId, to: Type) {
        if self.checks_pointers() && to.align() > 1 {
            let one = self.word(1);
            self.check_elements(pointer, to, one);
        }
    }

    /// For the rule that `(*[N]T)(pointer)[:n:n]` covers only `n` elements: gives the pointer, which is yet to be
    /// [checked](Self::check_elements).
    pub(super) fn converted_to_array(&self, expr: &'a Expr) -> Option<&'a Expr> {
        let ExprKind::Convert(operand) = &expr.kind else { return None };
        (self.checks_pointers() && is_unsafe_pointer(self.ty(operand)) && !self.is_ready(expr)).then_some(operand)
    }

    pub(super) fn check_elements(&mut self, pointer: ValueId, elem: Type, count: ValueId) {
        if !elem.is_not_in_heap() && (elem.size() > 1 || elem.align() > 1) {
            let descriptor = self.descriptor(elem);
            self.runtime(Runtime::CheckConversion, &[pointer, descriptor, count]);
        }
    }

    /// For a pointer that is made of an integer, which is computed from the addresses `origins`.
    pub(super) fn check_arithmetic(&mut self, pointer: ValueId, origins: &[ValueId]) {
        if !self.checks_pointers() {
            return;
        }
        let count = origins.len() as u64;
        let list = self.temporary(Basic::UnsafePointer.ty().array_of(count));
        for (index, &origin) in (0..).zip(origins) {
            self.ssa.store(list, index * word_size() as i64, origin);
        }
        let len = self.word(count);
        self.runtime(Runtime::CheckArithmetic, &[pointer, list, len, len]);
    }

    /// For `unsafe.Slice`, or with no element type for `unsafe.String`.
    pub(super) fn check_sequence(&mut self, pointer: ValueId, elem: Option<Type>, len: ValueId) {
        if !self.checks_pointers() {
            return;
        }
        let len = self.resize(len, true, ingot_ssa::Ty::I64);
        match elem {
            Some(elem) => {
                let descriptor = self.descriptor(elem);
                self.runtime(Runtime::CheckUnsafeSlice, &[descriptor, pointer, len]);
            }
            None => _ = self.runtime(Runtime::CheckUnsafeString, &[pointer, len]),
        }
    }
}

//! `append`.

use ingot_base::Pos;
use ingot_data::pointer_ty;
use ingot_runtime::{MAX_INLINE_COMPARED_WORDS, Runtime, covering_accesses, widest_access};
use ingot_ssa::{Aux, Likely, Op, Ty, ValueId, word_size};
use ingot_types::tree::{Builtin, Expr, ExprKind};
use ingot_types::{Kind, Type};

use super::Lowering;
use super::emit::element_of;
use super::expr::Operands;
use super::operand::Operand;
use super::string::chunk_of;

/// The length in `make([]T, length)`. Appending such a slice needs no allocation of its own.
pub(super) fn made_length(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Builtin(Builtin::Make, args) if args.exprs.len() == 1 => args.exprs.first(),
        _ => None,
    }
}

/// Whether a slice may be part of a value that is appended to it, which must then be read before the slice changes.
pub(super) fn nests_in_elements(slice: Type) -> bool {
    fn holds(outer: Type, elem: Type, budget: &mut u32) -> bool {
        *budget = budget.saturating_sub(1);
        match outer.shape() {
            _ if !outer.has_pointers() => false,
            _ if *budget == 0 => true,
            Kind::Slice(inner) => *inner == elem,
            Kind::Array(_, inner) => holds(*inner, elem, budget),
            _ => outer.fields().iter().any(|field| holds(field.ty, elem, budget)),
        }
    }
    holds(element_of(slice), element_of(slice), &mut 256)
}

/// The slice that is appended to.
#[derive(Clone, Copy)]
pub(super) enum Appendee<'a> {
    Value(&'a Expr),
    /// `place = append(place, ...)` for a place in memory. Unless the slice grows, only its length is written.
    InPlace(&'a Expr),
}

impl<'a> Lowering<'a> {
    pub(super) fn append(&mut self, appendee: Appendee<'a>, elements: &'a [Expr], pos: Pos) -> Operand {
        if let Appendee::Value(slice) = appendee {
            if elements.is_empty() {
                return self.value(slice);
            }
            self.prepare(slice);
        }
        let elements = self.appended_values(elements);
        let count = self.word(elements.len() as u64);
        let (longer, header) = self.lengthen(appendee, count, false, pos);
        self.store_length(header, &longer);
        self.store_last(&longer, &elements);
        longer
    }

    /// Storing one element may overwrite the source of the next.
    fn appended_values(&mut self, elements: &'a [Expr]) -> Operands {
        let values = elements.iter().map(|element| {
            let value = self.value(element);
            if elements.len() > 1 { self.snapshot(value) } else { value }
        });
        values.collect()
    }

    fn store_last(&mut self, slice: &Operand, elements: &[Operand]) {
        let size = element_of(slice.ty).size();
        let count = self.word(elements.len() as u64);
        let first = self.tail(slice, count);
        for (index, element) in elements.iter().enumerate() {
            let address = self.ssa.offset(first, (index as u64 * size) as i64);
            self.store(address, element);
        }
    }

    /// The address of the last `count` elements, of which there is at least one.
    fn tail(&mut self, slice: &Operand, count: ValueId) -> ValueId {
        let [array, len] = slice.split();
        let index = self.combine(Op::Sub64.for_words(), len, count);
        self.element_address(array, index, element_of(slice.ty).size())
    }

    /// `append(slice, more...)`.
    pub(super) fn append_slice(&mut self, appendee: Appendee<'a>, more: &'a Expr, pos: Pos) -> Operand {
        if let Appendee::Value(slice) = appendee {
            self.prepare(slice);
        }
        if let Some(count) = made_length(more).filter(|_| !self.is_ready(more)) {
            let (count, zero) = (self.size(count), self.word(0));
            self.ssa.set_pos(pos);
            let is_negative = self.less(true, count, zero);
            self.panic_if(is_negative, Runtime::PanicMakeSliceLen);
            return self.extend(appendee, count, pos, |this, elem, tail| this.clear_elements(elem, tail, count));
        }
        if let ExprKind::Const(text) = &more.kind
            && let text = text.as_bytes()
            && text.len() as u64 <= MAX_INLINE_COMPARED_WORDS * widest_access(1)
        {
            let count = self.word(text.len() as u64);
            return self.extend(appendee, count, pos, |this, _, tail| {
                for (offset, width) in covering_accesses(text.len() as u64, 1) {
                    let chunk = this.ssa.int(width, chunk_of(text, offset, width));
                    this.ssa.store(tail, offset as i64, chunk);
                }
            });
        }
        let [source, count] = self.borrowed(more).split();
        self.extend(appendee, count, pos, |this, elem, tail| this.copy_elements(elem, tail, source, count))
    }

    /// Adds `count` elements, and has `fill` set them if there are any.
    fn extend(
        &mut self,
        appendee: Appendee<'a>,
        count: ValueId,
        pos: Pos,
        fill: impl FnOnce(&mut Self, Type, ValueId),
    ) -> Operand {
        // Programs reserve room this way and count on the runtime's steps of capacity, so it gets no buffer in the frame.
        let ((longer, header), zero) = (self.lengthen(appendee, count, true, pos), self.word(0));
        let has_any = self.test(Op::Neq64.for_words(), count, zero);
        self.when(has_any, Likely::First, |this| {
            let tail = this.tail(&longer, count);
            fill(this, element_of(longer.ty), tail);
        });
        // Reading the source may fault, and the variable must then be as long as it was.
        self.store_length(header, &longer);
        longer
    }

    fn store_length(&mut self, header: Option<ValueId>, slice: &Operand) {
        if let Some(header) = header {
            self.ssa.store(header, word_size() as i64, slice.parts()[1]);
        }
    }

    /// The slice with `count` more elements, which are not yet set, and the variable that is yet to get its length.
    fn lengthen(
        &mut self,
        appendee: Appendee<'a>,
        count: ValueId,
        grows_on_heap: bool,
        pos: Pos,
    ) -> (Operand, Option<ValueId>) {
        let (slice, header) = match appendee {
            Appendee::Value(slice) => (self.value(slice), None),
            Appendee::InPlace(place) => {
                let target = self.locate_target(place);
                (self.read(&target), Some(self.address_of_value(&target)))
            }
        };
        self.ssa.set_pos(pos);
        let (elem, array, (len, cap)) = (element_of(slice.ty), slice.scalar(), self.extent(&slice));
        let new_len = self.combine(Op::Add64.for_words(), len, count);
        let is_full = self.less(false, cap, new_len);
        let parts = self.replace_when(is_full, Likely::Second, [array, new_len, cap], |this| {
            let layout = Aux::Layout(this.symbols.layout(elem));
            let grown = this.ssa.memory_op(Op::GrowSlice, Ty::Mem, 0, layout, &[array, new_len, cap, count]);
            let [array, len, cap] =
                [(0, Ty::Ptr), (1, Ty::word()), (2, Ty::word())].map(|(i, ty)| this.ssa.result(grown, i, ty));
            if grows_on_heap {
                this.ssa.memory_op(Op::Escape, Ty::Mem, 0, Aux::None, &[array]);
            }
            let array = this.retype(array, pointer_ty(elem));
            if let Some(header) = header {
                this.ssa.store(header, 2 * word_size() as i64, cap);
                this.ssa.store(header, 0, array);
            }
            [array, len, cap]
        });
        (Operand::of(slice.ty, &parts), header)
    }
}

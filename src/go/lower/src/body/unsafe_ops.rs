//! The functions of package `unsafe`.

use ingot_data::pointer_ty;
use ingot_runtime::Runtime;
use ingot_ssa::{Attrs, Likely, Op, Ty, ValueId};
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Basic, Type};

use super::Lowering;
use super::operand::Operand;

impl<'a> Lowering<'a> {
    /// Notes that the function may see a pointer as something else.
    pub(super) fn bypass_types(&mut self) {
        self.ssa.func.attrs.remove(Attrs::TYPED_MEMORY);
    }

    pub(super) fn unsafe_add(&mut self, pointer: &'a Expr, offset: &'a Expr) -> ValueId {
        let (pointer, offset) = (self.scalar(pointer), self.integer(offset));
        let sum = self.combine(Op::AddPtr, pointer, offset);
        self.check_arithmetic(sum, &[pointer]);
        sum
    }

    /// `unsafe.Slice` and `unsafe.String`.
    pub(super) fn unsafe_sequence(&mut self, expr: &'a Expr, pointer: &'a Expr, len: &'a Expr) -> Operand {
        self.bypass_types();
        let (ty, pointer, len) = (self.ty(expr), self.scalar(pointer), self.size(len));
        self.ssa.set_pos(expr.pos);
        let (size, bad_len, nil_pointer) = match ty.elem() {
            Some(elem) => (elem.size(), Runtime::PanicUnsafeSliceLen, Runtime::PanicUnsafeSliceNilPtr),
            None => (1, Runtime::PanicUnsafeStringLen, Runtime::PanicUnsafeStringNilPtr),
        };
        let last_address = u64::MAX >> (64 - 8 * Ty::Ptr.size());
        let longest = self.word((last_address / size.max(1)).min(last_address / 2));
        let is_too_long = self.less(false, longest, len);
        self.panic_if(is_too_long, bad_len);

        // The elements must end within the address space. Negated, an address is the room above it, and nil has none.
        let (address, bytes) = (self.retype(pointer, Ty::word()), self.times(len, size.max(1)));
        let room = self.ssa.op(Op::Neg64.for_words(), Ty::word(), &[address]);
        let overflows = self.less(false, room, bytes);
        self.when(overflows, Likely::Second, |this| {
            let is_non_nil = this.is_non_nil(pointer);
            let is_nil = this.not(is_non_nil);
            this.panic_if(is_nil, nil_pointer);
            if size != 0 {
                this.fail(bad_len, &[]);
            }
        });
        self.check_sequence(pointer, ty.elem(), len);
        Operand::of(ty, &[pointer, len, len][..if ty.elem().is_some() { 3 } else { 2 }])
    }

    /// `unsafe.SliceData` and `unsafe.StringData`.
    pub(super) fn unsafe_data(&mut self, sequence: &'a Expr) -> ValueId {
        let sequence = self.value(sequence);
        self.retype(sequence.scalar(), pointer_ty(sequence.ty.elem().unwrap_or(Basic::Uint8.ty())))
    }

    pub(super) fn offset_of(&self, mut selector: &Expr, depth: u32) -> u64 {
        let mut offset = 0;
        for _ in 0..depth {
            let ExprKind::Field { base, index } = &selector.kind else { unreachable!("the argument is a selector") };
            let holder: Type = self.ty(base);
            offset += holder.field_offsets()[*index as usize];
            selector = base;
        }
        offset
    }
}

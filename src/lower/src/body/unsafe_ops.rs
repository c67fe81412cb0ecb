//! Package `unsafe`, and the patterns in which an integer stands for a pointer.

use ingot_base::name;
use ingot_godata::pointer_ty;
use ingot_goruntime::Runtime;
use ingot_ssa::{Args, Aux, Likely, Op, Ty, ValueId};
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Basic, Type};

use super::Lowering;
use super::operand::Operand;

impl<'a> Lowering<'a> {
    pub(super) fn integer_from_pointer(&mut self, pointer: ValueId) -> ValueId {
        self.exposed.push(pointer);
        self.retype(pointer, Ty::I64)
    }

    /// Gives what `evaluate` gives, and the pointers that it converted to integers.
    pub(super) fn watching_pointers<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Args) {
        let before = self.exposed.len();
        let result = evaluate(self);
        (result, self.exposed.drain(before..).collect())
    }

    /// The result points into one of the objects whose addresses this same expression turned into integers.
    pub(super) fn pointer_from_integer(&mut self, integer: &'a Expr) -> ValueId {
        if let Some(field) = self.header_data(integer) {
            return self.ssa.load(Ty::Ptr, field, 0);
        }
        let (integer, mut args) = self.watching_pointers(|this| this.integer(integer));
        args.insert(0, integer);
        self.ssa.memory_op(Op::PtrFromInt, Ty::Ptr, 0, Aux::None, &args)
    }

    /// Whether this is the `Data` of a `reflect.SliceHeader` or `StringHeader` that is laid over a real slice or string.
    pub(super) fn is_header_data(&self, expr: &Expr) -> bool {
        let ExprKind::Field { base, index: 0 } = &expr.kind else { return false };
        matches!(base.kind, ExprKind::Deref(_))
            && self.ty(base).named().is_some_and(|(decl, _)| {
                decl.package().path() == name!("reflect")
                    && matches!(decl.name().as_str(), "SliceHeader" | "StringHeader")
            })
    }

    fn header_data(&mut self, expr: &'a Expr) -> Option<ValueId> {
        (self.is_header_data(expr) && !self.is_ready(expr)).then(|| {
            let field = self.locate(expr);
            self.address_of_value(&field)
        })
    }

    /// The field is declared as an integer, but the collector and escape analysis must see a pointer go in.
    pub(super) fn assign_header_data(&mut self, place: &'a Expr, value: &'a Expr) {
        self.hoist(value);
        let pointer = self.pointer_from_integer(value);
        let field = self.header_data(place).expect("the caller has recognised the field");
        self.ssa.store(field, 0, pointer);
    }

    pub(super) fn unsafe_add(&mut self, pointer: &'a Expr, offset: &'a Expr) -> ValueId {
        let (pointer, offset) = (self.scalar(pointer), self.integer(offset));
        self.combine(Op::AddPtr, pointer, offset)
    }

    /// `unsafe.Slice` and `unsafe.String`.
    pub(super) fn unsafe_sequence(&mut self, expr: &'a Expr, pointer: &'a Expr, len: &'a Expr) -> Operand {
        let (ty, pointer, len) = (self.ty(expr), self.scalar(pointer), self.integer(len));
        self.ssa.set_pos(expr.pos);
        let (size, bad_len, nil_pointer) = match ty.elem() {
            Some(elem) => (elem.size(), Runtime::PanicUnsafeSliceLen, Runtime::PanicUnsafeSliceNilPtr),
            None => (1, Runtime::PanicUnsafeStringLen, Runtime::PanicUnsafeStringNilPtr),
        };
        let longest = self.word((u64::MAX / size.max(1)).min(i64::MAX as u64));
        let is_too_long = self.less(false, longest, len);
        self.panic_if(is_too_long, bad_len);

        // The elements must end within the address space. Negated, an address is the room above it, and nil has none.
        let (address, bytes) = (self.retype(pointer, Ty::I64), self.times(len, size.max(1)));
        let room = self.ssa.op(Op::Neg64, Ty::I64, &[address]);
        let overflows = self.less(false, room, bytes);
        self.when(overflows, Likely::Second, |this| {
            let is_non_nil = this.is_non_nil(pointer);
            let is_nil = this.not(is_non_nil);
            this.panic_if(is_nil, nil_pointer);
            if size != 0 {
                this.fail(bad_len, &[]);
            }
        });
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

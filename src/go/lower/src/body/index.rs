//! Indices, sizes and the checks of bounds. A value of Go's may have 64 bits where a word has 32.

use ingot_base::name;
use ingot_runtime::Runtime;
use ingot_ssa::{Abi, BoundsKind, Likely, Op, Symbol, Ty, ValueId, word_size};
use ingot_types::tree::Expr;

use super::Lowering;
use super::emit::is_signed;

/// An index that has yet to be checked. It is a word, unless it is wider.
#[derive(Clone, Copy)]
pub(super) struct Index {
    pub value: ValueId,
    pub signed: bool,
}

impl<'a> Lowering<'a> {
    pub(super) fn index(&mut self, expr: &'a Expr) -> Index {
        let operand = self.value(expr);
        let (value, signed) = (operand.scalar(), is_signed(operand.ty));
        let is_wide = self.ssa.ty(value).size() > word_size();
        Index { value: if is_wide { value } else { self.resize(value, signed, Ty::word()) }, signed }
    }

    /// The word for a length or a capacity. One that no word can hold gives -1, which is as much out of range.
    pub(super) fn size(&mut self, expr: &'a Expr) -> ValueId {
        let index = self.index(expr);
        self.saturate(index)
    }

    pub(super) fn saturate(&mut self, Index { value, .. }: Index) -> ValueId {
        if self.ssa.ty(value) == Ty::word() {
            return value;
        }
        let ([high, low], [zero, invalid]) = (self.halves(value), [0, u64::MAX].map(|number| self.word(number)));
        let fits = self.test(Op::Eq32, high, zero);
        self.choose(fits, low, invalid)
    }

    /// Gives the index as a word.
    pub(super) fn check_bounds(&mut self, kind: BoundsKind, index: Index, limit: ValueId) -> ValueId {
        let is_wide = self.ssa.ty(index.value) != Ty::word();
        let x = if is_wide { self.check_high_half(kind, index, limit) } else { index.value };
        let is_strict = kind == BoundsKind::Index;
        let surely_passes = match (self.as_const(x), self.as_const(limit)) {
            (Some(x), Some(y)) => (0..y).contains(&x) || x == y && !is_strict,
            (x, _) => x == Some(0) && !is_strict,
        };
        if !surely_passes {
            self.ssa.bounds_check(kind, index.signed && !is_wide, x, limit);
        }
        x
    }

    /// Gives the low half.
    fn check_high_half(&mut self, kind: BoundsKind, index: Index, limit: ValueId) -> ValueId {
        let ([high, low], zero) = (self.halves(index.value), self.word(0));
        let is_beyond = self.test(Op::Neq32, high, zero);
        self.when(is_beyond, Likely::Second, |this| {
            let name = format!("goPanicExtend{}{}", runtime_name(kind), if index.signed { "" } else { "U" });
            let callee = Symbol::declared(name!("runtime"), name, Abi::Registers).intern();
            this.ssa.call(callee, Runtime::PanicWideIndex.sig(), &[high, low, limit]);
            this.ssa.exit();
        });
        low
    }

    fn halves(&mut self, wide: ValueId) -> [ValueId; 2] {
        let count = self.ssa.int(Ty::I64, 32);
        [self.combine(Op::Rsh64Ux64, wide, count), wide].map(|half| self.resize(half, false, Ty::I32))
    }
}

/// What the runtime calls a kind of check in the names of its functions.
fn runtime_name(kind: BoundsKind) -> &'static str {
    match kind {
        BoundsKind::Index => "Index",
        BoundsKind::SliceLen => "SliceAlen",
        BoundsKind::SliceCap => "SliceAcap",
        BoundsKind::SliceLow => "SliceB",
        BoundsKind::Slice3Len => "Slice3Alen",
        BoundsKind::Slice3Cap => "Slice3Acap",
        BoundsKind::Slice3High => "Slice3B",
        BoundsKind::Slice3Low => "Slice3C",
        BoundsKind::Convert => unreachable!("the length of an array is a word"),
    }
}

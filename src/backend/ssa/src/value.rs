use cranelift_entity::entity_impl;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{BlockId, Itab, Layout, Loc, Op, Sig, SlotId, Sym, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ValueId(u32);
entity_impl!(ValueId, "v");

pub type Args = SmallVec<[ValueId; 4]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Value {
    pub op: Op,
    pub ty: Ty,
    pub aux_int: i64,
    pub aux: Aux,
    pub args: Args,
    /// The block that lists it. A removed value stays in the arena, but no block lists it.
    pub block: BlockId,
    pub loc: Loc,
}

/// An operand that is known at compile time and is not a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Aux {
    #[default]
    None,
    Sym(Sym),
    Slot(SlotId),
    Layout(Layout),
    /// A direct call.
    Call(Sym, Sig),
    /// An indirect call.
    Sig(Sig),
    /// The code and the record of a closure.
    Closure(Sym, Layout),
    Itab(Itab),
}

impl Value {
    /// Makes this value another op, with no aux, in the same place and of the same type.
    pub fn reset(&mut self, op: Op, args: &[ValueId]) {
        self.op = op;
        self.aux_int = 0;
        self.aux = Aux::None;
        self.args = Args::from_slice(args);
    }

    /// The value of an integer or boolean constant, sign-extended.
    pub fn as_const(&self) -> Option<i64> {
        matches!(self.op, Op::Const8 | Op::Const16 | Op::Const32 | Op::Const64 | Op::ConstBool).then_some(self.aux_int)
    }

    /// Which parameter, captured variable or result an `Arg`, a `Capture` or a `SelectN` reads.
    pub fn index(&self) -> usize {
        debug_assert!(matches!(self.op, Op::Arg | Op::Capture | Op::SelectN), "{} has no index", self.op);
        self.aux_int as usize
    }

    pub fn is_tail_call(&self) -> bool {
        matches!(self.op, Op::StaticCall | Op::IndirectCall) && self.aux_int != 0
    }

    /// The last argument, which is the memory of an op that takes one.
    pub fn last_arg(&self) -> ValueId {
        self.args[self.args.len() - 1]
    }
}

/// The low bits of `number` as a constant of type `ty` holds them.
pub fn sign_extend(number: i64, ty: Ty) -> i64 {
    let unused = 64 - 8 * ty.size();
    number << unused >> unused
}

impl Aux {
    pub fn layout(self) -> Option<Layout> {
        match self {
            Aux::Layout(layout) | Aux::Closure(_, layout) => Some(layout),
            _ => None,
        }
    }

    pub fn sig(self) -> Option<Sig> {
        match self {
            Aux::Call(_, sig) | Aux::Sig(sig) => Some(sig),
            _ => None,
        }
    }

    pub fn sym(self) -> Option<Sym> {
        match self {
            Aux::Sym(sym) | Aux::Call(sym, _) | Aux::Closure(sym, _) => Some(sym),
            _ => None,
        }
    }
}

/// Which comparison a `BoundsCheck x y` makes, and so how its failure reads. The numbers are the Go runtime's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundsKind {
    /// `s[x]`: the only kind that needs `x < y`. All others need `x <= y`; both are unsigned.
    Index,
    SliceLen,
    SliceCap,
    SliceLow,
    Slice3Len,
    Slice3Cap,
    Slice3High,
    Slice3Low,
    Convert,
}

impl BoundsKind {
    const UNSIGNED: i64 = 16;

    /// The check's `aux_int`. `signed` says how a failing `x` is printed.
    pub fn encode(self, signed: bool) -> i64 {
        self as i64 | if signed { 0 } else { Self::UNSIGNED }
    }

    pub fn decode(aux_int: i64) -> (BoundsKind, bool) {
        use BoundsKind::*;
        let kinds = [Index, SliceLen, SliceCap, SliceLow, Slice3Len, Slice3Cap, Slice3High, Slice3Low, Convert];
        (kinds[(aux_int % Self::UNSIGNED) as usize], aux_int < Self::UNSIGNED)
    }
}

//! The ops for integers as wide as a pointer, which depend on the session's data layout.

use ingot_base::word_size;

use crate::Op;

impl Op {
    /// Given an op on 64 bits, the one that does the same to a word. An op that has no narrower form stays as it is.
    #[inline]
    pub fn for_words(self) -> Op {
        if word_size() == 8 { self } else { self.on_32_bits() }
    }

    fn on_32_bits(self) -> Op {
        use Op::*;
        match self {
            Const64 => Const32,
            Add64 => Add32,
            Sub64 => Sub32,
            Mul64 => Mul32,
            Neg64 => Neg32,
            And64 => And32,
            Or64 => Or32,
            Eq64 => Eq32,
            Neq64 => Neq32,
            Less64 => Less32,
            Leq64 => Leq32,
            Less64U => Less32U,
            Leq64U => Leq32U,
            Lsh64x64 => Lsh32x64,
            Rsh64x64 => Rsh32x64,
            Rsh64Ux64 => Rsh32Ux64,
            RotateLeft64 => RotateLeft32,
            ZeroExt8to64 => ZeroExt8to32,
            ZeroExt32to64 => Copy,
            Ctz64 => Ctz32,
            BitLen64 => BitLen32,
            PopCount64 => PopCount32,
            Bswap64 => Bswap32,
            Add64carry => Add32carry,
            Sub64borrow => Sub32borrow,
            Mul64uhilo => Mul32uhilo,
            AtomicLoad64 => AtomicLoad32,
            AtomicStore64 => AtomicStore32,
            AtomicExchange64 => AtomicExchange32,
            AtomicAdd64 => AtomicAdd32,
            AtomicCompareAndSwap64 => AtomicCompareAndSwap32,
            other => other,
        }
    }
}

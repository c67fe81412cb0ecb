//! The answers to what guards ask about the graph. `graph.helpers` names them.

use ingot_ssa::{Attrs, Op, ValueId};

use crate::Phase;
use crate::rewriter::Rewriter;

/// How many ops deep a question looks, so that each takes constant time.
const DEPTH: u32 = 4;

/// The remainder that goes with a division.
pub fn remainder_of(division: Op) -> Option<Op> {
    Some(match division {
        Op::Div8 => Op::Mod8,
        Op::Div16 => Op::Mod16,
        Op::Div32 => Op::Mod32,
        Op::Div64 => Op::Mod64,
        Op::Div8u => Op::Mod8u,
        Op::Div16u => Op::Mod16u,
        Op::Div32u => Op::Mod32u,
        Op::Div64u => Op::Mod64u,
        _ => return None,
    })
}

impl Rewriter<'_> {
    #[inline]
    pub fn uses(&self, value: ValueId) -> i64 {
        self.usage[value.as_u32() as usize].uses.into()
    }

    pub fn level(&self) -> i64 {
        if let Phase::Amd64(level) | Phase::Riscv64(level) | Phase::Arm(level) = self.phase { level.into() } else { 0 }
    }

    pub fn can_merge_load(&self, load: ValueId) -> bool {
        let usage = self.usage[load.as_u32() as usize];
        let mergeable = usage.uses == 1 && usage.epoch == self.epoch;
        if mergeable {
            self.merged_load.set(Some(self.func[load].loc));
        }
        mergeable
    }

    /// A guess at whether overwriting a value here costs no copy. A loop's accumulator is a phi with one use inside the
    /// loop and one after it.
    pub fn dies_here(&self, value: ValueId) -> bool {
        (self.uses(value) == 1 && self.func[value].block == self.block)
            || (self.op(value) == Op::Phi && self.uses(value) <= 2)
    }

    fn division(&self, remainder: Op, value: ValueId) -> Option<(Op, ValueId, i64)> {
        Some((remainder, self.arg(value, 0), self.func[self.arg(value, 1)].as_const()?))
    }

    pub fn find_quotients(&mut self) {
        let divisions = self.func.live_values().filter_map(|value| self.division(remainder_of(self.op(value))?, value));
        self.quotients = divisions.collect();
    }

    pub fn quotient_is_computed(&self, remainder: ValueId) -> bool {
        self.division(self.op(remainder), remainder).is_some_and(|division| self.quotients.contains(&division))
    }

    pub fn is_same_pointer(&self, p: ValueId, q: ValueId) -> bool {
        self.is_same_within(p, q, DEPTH)
    }

    fn is_same_within(&self, p: ValueId, q: ValueId, depth: u32) -> bool {
        let (a, b) = (&self.func[p], &self.func[q]);
        p == q
            || depth > 0
                && (a.op, a.aux_int, a.aux) == (b.op, b.aux_int, b.aux)
                && matches!(
                    a.op,
                    Op::OffPtr | Op::AddPtr | Op::Addr | Op::LocalAddr | Op::SP | Op::SB | Op::Const32 | Op::Const64
                )
                && (0..a.args.len()).all(|index| self.is_same_within(self.arg(p, index), self.arg(q, index), depth - 1))
    }

    pub fn symbols_may_alias(&self) -> bool {
        self.func.attrs.contains(Attrs::ALIASED_SYMBOLS)
    }

    pub fn is_non_nil(&self, pointer: ValueId) -> bool {
        let base =
            if self.op(pointer) == Op::OffPtr && self.aux_int(pointer) >= 0 { self.arg(pointer, 0) } else { pointer };
        match self.op(base) {
            Op::Addr | Op::LocalAddr | Op::FuncValue | Op::Itab => true,
            Op::SelectN => matches!(self.op(self.arg(base, 0)), Op::Alloc | Op::Box | Op::MakeClosure),
            _ => false,
        }
    }

    pub fn possible_bits(&self, value: ValueId) -> u64 {
        self.possible_bits_within(value, DEPTH)
    }

    fn possible_bits_within(&self, value: ValueId, depth: u32) -> u64 {
        use Op::*;
        let all = u64::MAX.unbounded_shr(64 - 8 * self.ty(value).size() as u32);
        let arg = |index| self.possible_bits_within(self.arg(value, index), depth - 1);
        let count = || self.func[self.arg(value, 1)].as_const().map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        let up_to = |greatest: u64| u64::MAX.unbounded_shr(greatest.leading_zeros());
        all & match self.op(value) {
            Const8 | Const16 | Const32 | Const64 => self.aux_int(value) as u64,
            _ if depth == 0 => all,
            CvtBoolToUint8 => 1,
            Ctz8 | Ctz16 | Ctz32 | Ctz64 | BitLen8 | BitLen16 | BitLen32 | BitLen64 => 127,
            PopCount8 | PopCount16 | PopCount32 | PopCount64 => 127,
            ZeroExt8to16 | ZeroExt8to32 | ZeroExt8to64 | ZeroExt16to32 | ZeroExt16to64 | ZeroExt32to64 => arg(0),
            Trunc16to8 | Trunc32to8 | Trunc64to8 | Trunc32to16 | Trunc64to16 | Trunc64to32 => arg(0),
            And8 | And16 | And32 | And64 => arg(0) & arg(1),
            Or8 | Or16 | Or32 | Or64 | Xor8 | Xor16 | Xor32 | Xor64 => arg(0) | arg(1),
            Lsh8x64 | Lsh16x64 | Lsh32x64 | Lsh64x64 => count().map_or(all, |count| arg(0).unbounded_shl(count)),
            Rsh8Ux64 | Rsh16Ux64 | Rsh32Ux64 | Rsh64Ux64 => {
                count().map_or_else(|| up_to(arg(0)), |count| arg(0).unbounded_shr(count))
            }
            Mod8u | Mod16u | Mod32u | Mod64u => up_to(arg(1)),
            _ => all,
        }
    }
}

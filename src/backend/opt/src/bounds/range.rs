//! The interval in which an integer lies, and the intervals that ops give.

use ingot_ssa::{Op, Ty, Value, sign_extend};

/// Bounds on a value read as signed and as unsigned. A truth value is a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub min: i64,
    pub max: i64,
    pub umin: u64,
    pub umax: u64,
}

fn mask(ty: Ty) -> u64 {
    u64::MAX >> (64 - 8 * ty.size())
}

pub(super) fn is_tracked(ty: Ty) -> bool {
    ty.is_int() || ty == Ty::Bool
}

impl Range {
    pub fn all(ty: Ty) -> Range {
        let max = (mask(ty) >> 1) as i64;
        if ty == Ty::Bool { Range::up_to(1) } else { Range { min: !max, max, umin: 0, umax: mask(ty) } }
    }

    pub fn exactly(ty: Ty, number: i64) -> Range {
        Range { min: number, max: number, umin: number as u64 & mask(ty), umax: number as u64 & mask(ty) }
    }

    pub fn up_to(max: i64) -> Range {
        Range { min: 0, max, umin: 0, umax: max as u64 }
    }

    /// Those of the signed numbers from `min` to `max` that the type has, unless there are none.
    pub fn signed(ty: Ty, min: i128, max: i128) -> Option<Range> {
        let all = Range::all(ty);
        let (min, max) = (min.max(all.min.into()), max.min(all.max.into()));
        let (min, max) = (min <= max).then_some((min as i64, max as i64))?;
        Some(if min < 0 && max >= 0 {
            Range { min, max, ..all }
        } else {
            Range { min, max, umin: min as u64 & mask(ty), umax: max as u64 & mask(ty) }
        })
    }

    /// As `signed`.
    pub fn unsigned(ty: Ty, min: i128, max: i128) -> Option<Range> {
        let all = Range::all(ty);
        let (min, max) = (min.max(0), max.min(all.umax.into()));
        let (umin, umax) = (min <= max).then_some((min as u64, max as u64))?;
        let (min, max) = (sign_extend(umin as i64, ty), sign_extend(umax as i64, ty));
        Some(if min <= max { Range { min, max, umin, umax } } else { Range { umin, umax, ..all } })
    }

    pub fn constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn bounds(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    pub fn unsigned_bounds(self) -> (i128, i128) {
        (self.umin.into(), self.umax.into())
    }

    /// What both allow, with each reading narrowed by the other, unless that is nothing.
    pub fn meet(self, ty: Ty, other: Range) -> Option<Range> {
        let both = self.overlap(other);
        let by_signed = Range::signed(ty, both.min.into(), both.max.into())?;
        let by_unsigned = Range::unsigned(ty, both.umin.into(), both.umax.into())?;
        Some(by_signed.overlap(by_unsigned)).filter(|range| range.min <= range.max && range.umin <= range.umax)
    }

    fn overlap(self, other: Range) -> Range {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        Range { min, max, umin: self.umin.max(other.umin), umax: self.umax.min(other.umax) }
    }

    pub fn join(self, other: Range) -> Range {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Range { min, max, umin: self.umin.min(other.umin), umax: self.umax.max(other.umax) }
    }

    /// Without `number`, if that is at an end.
    pub fn without(self, ty: Ty, number: Range) -> Range {
        let Range { min, max, umin, umax } = self;
        let trimmed = Range {
            min: min.saturating_add((min == number.min).into()),
            max: max.saturating_sub((max == number.min).into()),
            umin: umin.saturating_add((umin == number.umin).into()),
            umax: umax.saturating_sub((umax == number.umin).into()),
        };
        self.meet(ty, trimmed).unwrap_or(self)
    }

    pub fn holds(self, (min, max): (i128, i128)) -> bool {
        i128::from(self.min) <= min && max <= i128::from(self.max)
    }
}

/// The range of a result whose exact value, with the operands read as signed and as unsigned, is within these bounds.
/// A reading that may wrap says nothing.
fn unless_wrapping(ty: Ty, signed: (i128, i128), unsigned: (i128, i128)) -> Option<Range> {
    let all = Range::all(ty);
    let by_signed = all.holds(signed).then(|| Range::signed(ty, signed.0, signed.1)).flatten();
    let fits = unsigned.0 >= 0 && unsigned.1 <= all.umax.into();
    let by_unsigned = fits.then(|| Range::unsigned(ty, unsigned.0, unsigned.1)).flatten();
    by_signed.unwrap_or(all).meet(ty, by_unsigned.unwrap_or(all))
}

fn product((a, b): (i128, i128), (c, d): (i128, i128)) -> (i128, i128) {
    let corners = [a.saturating_mul(c), a.saturating_mul(d), b.saturating_mul(c), b.saturating_mul(d)];
    corners.into_iter().fold((i128::MAX, i128::MIN), |(min, max), corner| (min.min(corner), max.max(corner)))
}

fn bit_length(number: u64) -> i128 {
    (u64::BITS - number.leading_zeros()).into()
}

/// The range of an op of one integer operand, if anything is known.
pub(super) fn of_unary(value: &Value, x: Range, operand: Ty) -> Option<Range> {
    use Op::*;
    let ty = value.ty;
    let ((min, max), (umin, umax)) = (x.bounds(), x.unsigned_bounds());
    match value.op {
        ZeroExt8to16 | ZeroExt8to32 | ZeroExt8to64 | ZeroExt16to32 | ZeroExt16to64 | ZeroExt32to64 | CvtBoolToUint8 => {
            Range::unsigned(ty, umin, umax)
        }
        SignExt8to16 | SignExt8to32 | SignExt8to64 | SignExt16to32 | SignExt16to64 | SignExt32to64 => {
            Range::signed(ty, min, max)
        }
        Trunc16to8 | Trunc32to8 | Trunc64to8 | Trunc32to16 | Trunc64to16 | Trunc64to32 => {
            unless_wrapping(ty, (min, max), (umin, umax))
        }
        Neg8 | Neg16 | Neg32 | Neg64 => unless_wrapping(ty, (-max, -min), (-umax, -umin)),
        Com8 | Com16 | Com32 | Com64 => Range::signed(ty, !max, !min),
        Not => Range::signed(ty, 1 - max, 1 - min),
        Ctz8 | Ctz16 | Ctz32 | Ctz64 if umin > 0 => Range::signed(ty, 0, bit_length(x.umax) - 1),
        Ctz8 | Ctz16 | Ctz32 | Ctz64 => Range::signed(ty, 0, (8 * operand.size()).into()),
        BitLen8 | BitLen16 | BitLen32 | BitLen64 => Range::signed(ty, bit_length(x.umin), bit_length(x.umax)),
        PopCount8 | PopCount16 | PopCount32 | PopCount64 => Range::signed(ty, 0, bit_length(x.umax)),
        _ => None,
    }
}

/// The range of an op of two integer operands, if anything is known.
pub(super) fn of_binary(value: &Value, x: Range, y: Range) -> Option<Range> {
    use Op::*;
    let ty = value.ty;
    let ((min, max), (umin, umax)) = (x.bounds(), x.unsigned_bounds());
    let ((y_min, y_max), (y_umin, y_umax)) = (y.bounds(), y.unsigned_bounds());
    let (least_count, most_count) = (y.umin.min(64), y.umax.min(64));
    let all_bits = || (1 << bit_length(x.umax | y.umax)) - 1;
    match value.op {
        Add8 | Add16 | Add32 | Add64 => unless_wrapping(ty, (min + y_min, max + y_max), (umin + y_umin, umax + y_umax)),
        Sub8 | Sub16 | Sub32 | Sub64 => unless_wrapping(ty, (min - y_max, max - y_min), (umin - y_umax, umax - y_umin)),
        Mul8 | Mul16 | Mul32 | Mul64 => {
            unless_wrapping(ty, product((min, max), (y_min, y_max)), product((umin, umax), (y_umin, y_umax)))
        }
        Lsh8x64 | Lsh16x64 | Lsh32x64 | Lsh64x64 if most_count < 64 => {
            let factor = (1 << least_count, 1 << most_count);
            unless_wrapping(ty, product((min, max), factor), product((umin, umax), factor))
        }
        Rsh8Ux64 | Rsh16Ux64 | Rsh32Ux64 | Rsh64Ux64 => Range::unsigned(ty, umin >> most_count, umax >> least_count),
        Rsh8x64 | Rsh16x64 | Rsh32x64 | Rsh64x64 => {
            Range::signed(ty, (min >> least_count).min(min >> most_count), (max >> least_count).max(max >> most_count))
        }
        And8 | And16 | And32 | And64 => Range::unsigned(ty, 0, umax.min(y_umax)),
        Or8 | Or16 | Or32 | Or64 => Range::unsigned(ty, umin.max(y_umin), all_bits()),
        Xor8 | Xor16 | Xor32 | Xor64 => Range::unsigned(ty, 0, all_bits()),
        AndB => Range::signed(ty, min & y_min, max & y_max),
        OrB => Range::signed(ty, min | y_min, max | y_max),
        Div8u | Div16u | Div32u | Div64u => Range::unsigned(ty, umin / y_umax.max(1), umax / y_umin.max(1)),
        Mod8u | Mod16u | Mod32u | Mod64u => Range::unsigned(ty, 0, umax.min(y_umax - 1)),
        Div8 | Div16 | Div32 | Div64 if y_min >= 0 => {
            let (least, most) = (y_min.max(1), y_max.max(1));
            Range::signed(ty, (min / least).min(min / most), (max / least).max(max / most))
        }
        Mod8 | Mod16 | Mod32 | Mod64 => {
            let largest = y_min.abs().max(y_max.abs()) - 1;
            Range::signed(ty, min.min(0).max(-largest), max.max(0).min(largest))
        }
        _ => None,
    }
}

//! Numbers too large or too small to spell out, kept as a fraction and a power of two.

use std::ops::{Add, Div, Mul, Neg, Sub};

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

/// The precision of powers of ten, and of constants in this form. It exceeds that of other rounded constants, so that
/// the error is gone from a result such as `1e100000 / 1e99999`.
pub const SCALED_BITS: i64 = 640;

/// `fraction * 2^exponent`. Arithmetic is exact, except that a sum drops a term far too small to survive rounding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scaled {
    pub(crate) fraction: RBig,
    pub(crate) exponent: i64,
}

impl From<RBig> for Scaled {
    fn from(fraction: RBig) -> Scaled {
        Scaled { fraction, exponent: 0 }
    }
}

impl Scaled {
    /// A number that has been rounded, as a hexadecimal literal.
    pub fn literal(&self) -> String {
        format!("{:#x}p{}", self.fraction.numerator(), self.exponent)
    }

    pub(crate) fn power_of_two(exponent: i64) -> Scaled {
        Scaled { fraction: RBig::ONE, exponent }
    }

    /// Squares and multiplies. Each squaring doubles the relative error, so the steps keep a word to spare.
    pub(crate) fn power_of_ten(exponent: u64) -> Scaled {
        let mut power = Scaled::from(RBig::ONE);
        for bit in (0..u64::BITS - exponent.leading_zeros()).rev() {
            let factor = RBig::from(if exponent >> bit & 1 == 1 { 10u8 } else { 1 });
            power = (&(&power * &power) * &factor.into()).rounded(SCALED_BITS + 64);
        }
        power
    }

    /// The `n` for which `2^n <= |self| < 2^(n+1)`. The number is not zero.
    pub(crate) fn log2(&self) -> i64 {
        let (above, below) = (self.fraction.numerator().unsigned_abs(), self.fraction.denominator());
        let (above_bits, below_bits) = (above.bit_len(), below.bit_len());
        let falls_short = above << below_bits < below << above_bits;
        self.exponent + above_bits as i64 - below_bits as i64 - i64::from(falls_short)
    }

    /// The nearest number with so many significant bits. Equal results have equal fields.
    pub(crate) fn rounded(&self, bits: i64) -> Scaled {
        let exponent = self.log2() + 1 - bits;
        let mantissa = self.in_units_of(exponent).round();
        let zeros = mantissa.trailing_zeros().unwrap_or(0);
        Scaled { fraction: (mantissa >> zeros).into(), exponent: exponent + zeros as i64 }
    }

    /// `self / 2^exponent`, which must be of a size that can be spelled out.
    pub(crate) fn in_units_of(&self, exponent: i64) -> RBig {
        let power = UBig::ONE << self.exponent.abs_diff(exponent) as usize;
        let factor = if self.exponent < exponent { RBig::from_parts(IBig::ONE, power) } else { power.into() };
        &self.fraction * factor
    }
}

impl Add for &Scaled {
    type Output = Scaled;

    fn add(self, other: &Scaled) -> Scaled {
        if self.exponent == other.exponent {
            return Scaled { fraction: &self.fraction + &other.fraction, exponent: self.exponent };
        }
        if self.fraction.is_zero() || other.fraction.is_zero() {
            return if self.fraction.is_zero() { other } else { self }.clone();
        }
        let lead = self.log2() - other.log2();
        if lead.abs() > 2 * SCALED_BITS {
            return if lead > 0 { self } else { other }.clone();
        }
        Scaled { fraction: &self.fraction + other.in_units_of(self.exponent), exponent: self.exponent }
    }
}

impl Neg for &Scaled {
    type Output = Scaled;

    fn neg(self) -> Scaled {
        Scaled { fraction: -&self.fraction, exponent: self.exponent }
    }
}

impl Sub for &Scaled {
    type Output = Scaled;

    fn sub(self, other: &Scaled) -> Scaled {
        self + &-other
    }
}

impl Mul for &Scaled {
    type Output = Scaled;

    fn mul(self, other: &Scaled) -> Scaled {
        Scaled { fraction: &self.fraction * &other.fraction, exponent: self.exponent + other.exponent }
    }
}

impl Div for &Scaled {
    type Output = Scaled;

    fn div(self, other: &Scaled) -> Scaled {
        Scaled { fraction: &self.fraction / &other.fraction, exponent: self.exponent - other.exponent }
    }
}

//! Exact constant values and their arithmetic.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use serde::{Deserialize, Serialize};

use crate::scaled::{SCALED_BITS, Scaled};
use crate::stored::StoredValue;
use crate::tree::BinaryOp;

/// A fraction whose parts grow beyond this many bits is rounded to [`MANTISSA_BITS`].
const EXACT_BITS: usize = 4096;
const MANTISSA_BITS: usize = 512;
/// A number whose binary exponent is further from 0 than this is not spelled out, but is a [`Value::Scaled`].
const PLAIN_EXPONENT: i64 = 1 << 14;
/// A constant's magnitude is below 2 to this power, as with the stock compiler. One below the inverse is 0.
const MAX_EXPONENT: i64 = i32::MAX as i64;

/// The value of a constant. A number takes the first form that can hold it, whatever its type, so equal values are
/// `==`: the `float64` constant 2.0 is `Int(2)`. Read numbers through the accessors.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "StoredValue", into = "StoredValue")]
pub enum Value {
    Bool(bool),
    String(Arc<[u8]>),
    Int(i64),
    BigInt(Arc<IBig>),
    Fraction(Arc<RBig>),
    /// Rounded, and far beyond the range of any type. It does not count as an integer.
    Scaled(Arc<Scaled>),
    /// The real part and the imaginary part, which is not zero.
    Complex(Arc<(Value, Value)>),
}

impl From<IBig> for Value {
    fn from(number: IBig) -> Value {
        match i64::try_from(&number) {
            Ok(small) => Value::Int(small),
            Err(_) if (&number).unsigned_abs().bit_len() as i64 > PLAIN_EXPONENT + 1 => RBig::from(number).into(),
            Err(_) => Value::BigInt(Arc::new(number)),
        }
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Value {
        i64::try_from(number).map_or_else(|_| IBig::from(number).into(), Value::Int)
    }
}

impl From<RBig> for Value {
    fn from(number: RBig) -> Value {
        Scaled::from(number).into()
    }
}

impl From<Scaled> for Value {
    fn from(number: Scaled) -> Value {
        if number.fraction.is_zero() {
            return Value::Int(0);
        }
        let magnitude = number.log2();
        if magnitude < -MAX_EXPONENT {
            return Value::Int(0);
        }
        if magnitude.abs() > PLAIN_EXPONENT {
            return Value::Scaled(Arc::new(number.rounded(SCALED_BITS)));
        }
        let shorter_part = number.fraction.numerator().bit_len().min(number.fraction.denominator().bit_len());
        let is_exact = number.exponent == 0 && shorter_part <= EXACT_BITS;
        let number = if is_exact { number.fraction } else { number.rounded(MANTISSA_BITS as i64).in_units_of(0) };
        if !number.denominator().is_one() {
            return Value::Fraction(Arc::new(number));
        }
        let (integer, _) = number.into_parts();
        i64::try_from(&integer).map_or_else(|_| Value::BigInt(Arc::new(integer)), Value::Int)
    }
}

/// Reading values.
impl Value {
    pub fn as_bool(&self) -> bool {
        matches!(self, Value::Bool(true))
    }

    /// The bytes of a string; none for any other value.
    pub fn as_bytes(&self) -> &[u8] {
        if let Value::String(bytes) = self { bytes } else { &[] }
    }

    /// The value of an integer that fits.
    pub fn to_i64(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    pub fn to_u64(&self) -> Option<u64> {
        match self {
            Value::Int(number) => u64::try_from(*number).ok(),
            Value::BigInt(number) => u64::try_from(&**number).ok(),
            _ => None,
        }
    }

    /// A constant of any integer or boolean type as 64 bits, extended according to its sign.
    pub fn to_bits(&self) -> u64 {
        match self {
            Value::Bool(truth) => u64::from(*truth),
            Value::Int(number) => *number as u64,
            _ => self.to_u64().unwrap_or(0),
        }
    }

    /// The nearest `float64` to the real part. Constants have no negative zero.
    pub fn to_f64(&self) -> f64 {
        if let Value::Int(number) = self { *number as f64 } else { self.to_fraction().to_f64().value() + 0.0 }
    }

    pub fn to_f32(&self) -> f32 {
        if let Value::Int(number) = self { *number as f32 } else { self.to_fraction().to_f32().value() + 0.0 }
    }

    pub fn real(&self) -> Value {
        if let Value::Complex(parts) = self { parts.0.clone() } else { self.clone() }
    }

    pub fn imag(&self) -> Value {
        if let Value::Complex(parts) = self { parts.1.clone() } else { Value::Int(0) }
    }

    /// Whether it is the zero value of its type.
    pub fn is_zero(&self) -> bool {
        matches!(self, Value::Bool(false) | Value::Int(0)) || matches!(self, Value::String(bytes) if bytes.is_empty())
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Value::Int(_) | Value::BigInt(_))
    }

    pub fn is_real(&self) -> bool {
        self.is_integer() || matches!(self, Value::Fraction(_) | Value::Scaled(_))
    }

    pub fn is_number(&self) -> bool {
        !matches!(self, Value::Bool(_) | Value::String(_))
    }

    pub fn is_negative(&self) -> bool {
        self.is_real() && self.compare(&Value::Int(0)).is_lt()
    }

    /// About how many bits its integer part takes.
    pub fn magnitude_bits(&self) -> usize {
        match self {
            Value::Int(number) => (64 - number.unsigned_abs().leading_zeros()) as usize,
            Value::BigInt(number) => (&**number).unsigned_abs().bit_len(),
            Value::Fraction(number) => number.numerator().bit_len().saturating_sub(number.denominator().bit_len()),
            Value::Scaled(number) => usize::try_from(number.log2() + 1).unwrap_or(0),
            Value::Complex(parts) => parts.0.magnitude_bits().max(parts.1.magnitude_bits()),
            Value::Bool(_) | Value::String(_) => 0,
        }
    }

    /// Whether it is beyond the range even of an untyped floating-point constant.
    pub fn is_excessive(&self) -> bool {
        self.magnitude_bits() > MAX_EXPONENT as usize
    }

    fn to_big(&self) -> IBig {
        match self {
            Value::Int(number) => (*number).into(),
            Value::BigInt(number) => (**number).clone(),
            _ => IBig::ZERO,
        }
    }

    /// The real part. One that cannot be spelled out is replaced by another that no type can tell from it.
    fn to_fraction(&self) -> RBig {
        match self {
            Value::Scaled(number) => {
                let excess = number.log2() - number.log2().clamp(-PLAIN_EXPONENT, PLAIN_EXPONENT);
                number.in_units_of(excess)
            }
            Value::Fraction(number) => (**number).clone(),
            Value::Complex(parts) => parts.0.to_fraction(),
            _ => self.to_big().into(),
        }
    }

    fn to_scaled(&self) -> Scaled {
        if let Value::Scaled(number) = self { (**number).clone() } else { self.to_fraction().into() }
    }
}

/// Making and combining values. The caller has checked that the operands suit the operation.
impl Value {
    pub fn complex(real: Value, imag: Value) -> Value {
        if imag.is_zero() { real } else { Value::Complex(Arc::new((real, imag))) }
    }

    /// `None` for an infinity or a NaN.
    pub fn from_f64(number: f64) -> Option<Value> {
        RBig::try_from(number).ok().map(Value::from)
    }

    /// The value of a well-formed integer literal.
    pub fn parse_int(literal: &str) -> Option<Value> {
        if let Ok(number) = literal.parse()
            && !literal.starts_with('0')
        {
            return Some(Value::Int(number));
        }
        let text = literal.replace('_', "").to_ascii_lowercase();
        let (radix, digits) = match text.as_bytes() {
            [b'0', b'x', ..] => (16, &text[2..]),
            [b'0', b'o', ..] => (8, &text[2..]),
            [b'0', b'b', ..] => (2, &text[2..]),
            [b'0', ..] => (8, &text[..]),
            _ => (10, &text[..]),
        };
        IBig::from_str_radix(digits, radix).ok().map(Value::from)
    }

    /// The value of a well-formed floating-point literal, or of an imaginary one without its `i`. `None` if it is
    /// too large.
    pub fn parse_float(literal: &str) -> Option<Value> {
        let text = literal.replace('_', "").to_ascii_lowercase();
        if text.starts_with("0o") || text.starts_with("0b") {
            return Value::parse_int(&text);
        }
        let hex = text.strip_prefix("0x");
        let unprefixed = hex.unwrap_or(&text);
        let (mantissa, exponent) =
            unprefixed.split_once(if hex.is_some() { 'p' } else { 'e' }).unwrap_or((unprefixed, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = IBig::from_str_radix(&[whole, fraction].concat(), if hex.is_some() { 16 } else { 10 }).ok()?;
        // An exponent that has to be cut down is out of range whatever the digits are.
        let bound = 2 * MAX_EXPONENT;
        let saturated = if exponent.starts_with('-') { -bound } else { bound };
        let exponent = exponent.parse().unwrap_or(saturated).clamp(-bound, bound);
        let exponent = exponent - fraction.len() as i64 * if hex.is_some() { 4 } else { 1 };
        let power = match exponent.abs() {
            count @ ..=PLAIN_EXPONENT => {
                RBig::from(UBig::from(if hex.is_some() { 2u8 } else { 10 }).pow(count as usize)).into()
            }
            count if hex.is_some() => Scaled::power_of_two(count),
            count => Scaled::power_of_ten(count as u64),
        };
        let digits = Scaled::from(RBig::from(digits));
        let value = Value::from(if exponent < 0 { &digits / &power } else { &digits * &power });
        (!value.is_excessive()).then_some(value)
    }

    /// The integer that it is, or that only the rounding of a very long fraction keeps it from being.
    pub fn to_integer(&self) -> Option<Value> {
        let Value::Fraction(number) = self else { return self.is_integer().then(|| self.clone()) };
        if number.denominator().bit_len() < MANTISSA_BITS {
            return None;
        }
        let nearest = number.round();
        let error = &**number - RBig::from(nearest.clone());
        let exact_bits = error.denominator().bit_len().saturating_sub(error.numerator().bit_len()) + nearest.bit_len();
        (!nearest.is_zero() && exact_bits >= MANTISSA_BITS - 4).then(|| nearest.into())
    }

    /// Orders two real numbers or two strings.
    pub fn compare(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::String(a), Value::String(b)) => a.cmp(b),
            _ => (&self.to_scaled() - &other.to_scaled()).fraction.cmp(&RBig::ZERO),
        }
    }

    pub fn negate(&self) -> Value {
        Value::Int(0).binary(BinaryOp::Sub, self)
    }

    /// The quotient of two integers, truncated. The divisor is not zero.
    pub fn divide_integers(&self, divisor: &Value) -> Value {
        let small = self.to_i64().zip(divisor.to_i64()).and_then(|(a, b)| a.checked_div(b));
        small.map_or_else(|| (self.to_big() / divisor.to_big()).into(), Value::Int)
    }

    /// Division is exact, and a divisor is not zero. A shift count is small enough to compute with.
    pub fn binary(&self, op: BinaryOp, other: &Value) -> Value {
        use BinaryOp::*;
        match (op, self, other) {
            (Eq, ..) => Value::Bool(self == other),
            (Ne, ..) => Value::Bool(self != other),
            (Lt, ..) => Value::Bool(self.compare(other).is_lt()),
            (Le, ..) => Value::Bool(self.compare(other).is_le()),
            (Gt, ..) => Value::Bool(self.compare(other).is_gt()),
            (Ge, ..) => Value::Bool(self.compare(other).is_ge()),
            (LogicalAnd, ..) => Value::Bool(self.as_bool() && other.as_bool()),
            (LogicalOr, ..) => Value::Bool(self.as_bool() || other.as_bool()),
            (_, Value::String(a), Value::String(b)) => Value::String([&**a, &**b].concat().into()),
            (_, Value::Int(a), Value::Int(b)) if let Some(result) = word_arithmetic(op, *a, *b) => Value::Int(result),
            (_, Value::Complex(_), _) | (_, _, Value::Complex(_)) => self.complex_arithmetic(op, other),
            (Div, ..) => (&self.to_scaled() / &other.to_scaled()).into(),
            _ if self.is_integer() && other.is_integer() => {
                integer_arithmetic(op, self.to_big(), other.to_big()).into()
            }
            (Add, ..) => (&self.to_scaled() + &other.to_scaled()).into(),
            (Sub, ..) => (&self.to_scaled() - &other.to_scaled()).into(),
            (Mul, ..) => (&self.to_scaled() * &other.to_scaled()).into(),
            _ => unreachable!("{op:?} of fractions"),
        }
    }

    fn complex_arithmetic(&self, op: BinaryOp, other: &Value) -> Value {
        use BinaryOp::*;
        let (a, b, c, d) = (self.real(), self.imag(), other.real(), other.imag());
        let products = |w: &Value, x: &Value, op, y: &Value, z: &Value| w.binary(Mul, x).binary(op, &y.binary(Mul, z));
        match op {
            Mul => Value::complex(products(&a, &c, Sub, &b, &d), products(&b, &c, Add, &a, &d)),
            Div => {
                // Not as values, so that a tiny norm is not rounded to zero.
                let [a, b, c, d] = &[a, b, c, d].map(|part| part.to_scaled());
                let norm = &(c * c) + &(d * d);
                let (real, imag) = (&(a * c) + &(b * d), &(b * c) - &(a * d));
                Value::complex((&real / &norm).into(), (&imag / &norm).into())
            }
            _ => Value::complex(a.binary(op, &c), b.binary(op, &d)),
        }
    }
}

/// `None` if the result is not an `i64`.
fn word_arithmetic(op: BinaryOp, a: i64, b: i64) -> Option<i64> {
    match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        BinaryOp::Rem => a.checked_rem(b),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::AndNot => Some(a & !b),
        BinaryOp::Shl if b < 64 => i64::try_from(i128::from(a) << b).ok(),
        BinaryOp::Shr => Some(a >> b.min(63)),
        _ => None,
    }
}

fn integer_arithmetic(op: BinaryOp, a: IBig, b: IBig) -> IBig {
    let count = || usize::try_from(&b).expect("a shift count is small");
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Rem => a % b,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::AndNot => a & !b,
        BinaryOp::Shl => a << count(),
        BinaryOp::Shr => a >> count(),
        _ => unreachable!("{op:?} is not integer arithmetic"),
    }
}

/// Integers of up to 512 bits are exact; other numbers and long strings are abbreviated.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 72;
        match self {
            Value::Bool(truth) => truth.fmt(f),
            Value::String(bytes) if bytes.len() > LONGEST => write!(f, "\"{}...\"", bytes[..LONGEST].escape_ascii()),
            Value::String(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Value::Int(number) => number.fmt(f),
            Value::BigInt(number) if number.bit_len() <= 3 * LONGEST => number.fmt(f),
            Value::Complex(parts) => write!(f, "({} + {}i)", parts.0, parts.1),
            Value::Scaled(number) => write!(f, "about 2^{}", number.log2()),
            Value::Fraction(number) if self.to_f64() == 0.0 && !self.is_zero() => {
                write!(f, "about 2^-{}", number.denominator().bit_len() - number.numerator().bit_len())
            }
            _ if self.to_f64().is_finite() => write!(f, "{:?}", self.to_f64()),
            _ => write!(f, "about 2^{}", self.magnitude_bits()),
        }
    }
}

//! The values of constants.

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, Sign};
use ingot_types::{Basic, Value};

use super::Writer;
use super::container::Element;

enum Form {
    Bool,
    String,
    Word,
    Integer,
    Fraction,
    Float,
}

impl Writer<'_> {
    /// The form tells a reader the kind of the constant, so a whole number of a float type is a fraction.
    pub(super) fn value(&mut self, out: &mut Element, value: &Value, ty: Basic) {
        out.flag(ty.is_complex());
        if ty.is_complex() {
            self.scalar(out, &value.real(), true);
            self.scalar(out, &value.imag(), true);
        } else {
            self.scalar(out, value, ty.is_float());
        }
    }

    fn scalar(&mut self, out: &mut Element, value: &Value, is_float: bool) {
        match value {
            Value::Bool(truth) => _ = out.number(Form::Bool as u64).flag(*truth),
            Value::String(bytes) => _ = out.number(Form::String as u64).refer(self.container.text(bytes)),
            Value::Scaled(it) => _ = out.number(Form::Float as u64).refer(self.container.text(it.literal())),
            // The sign goes in the lowest bit.
            Value::Int(it) if !is_float => _ = out.number(Form::Word as u64).number((it << 1 ^ it >> 63) as u64),
            Value::BigInt(number) if !is_float => self.integers(out, Form::Integer, &[number]),
            Value::Int(number) => self.integers(out, Form::Fraction, &[&IBig::from(*number), &IBig::ONE]),
            Value::BigInt(number) => self.integers(out, Form::Fraction, &[number, &IBig::ONE]),
            Value::Fraction(it) => {
                self.integers(out, Form::Fraction, &[it.numerator(), &it.denominator().clone().into()])
            }
            Value::Complex(_) => unreachable!("only a constant of a complex type has an imaginary part"),
        }
    }

    fn integers(&mut self, out: &mut Element, form: Form, parts: &[&IBig]) {
        out.number(form as u64);
        for &part in parts {
            out.refer(self.container.text(part.unsigned_abs().to_be_bytes())).flag(part.sign() == Sign::Negative);
        }
    }
}

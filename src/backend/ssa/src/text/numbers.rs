//! The spelling of constants.

use ingot_base::{Diagnostic, Pos};

use super::type_name;
use crate::Ty;

/// In decimal, or in hexadecimal after `0x`.
pub(super) fn integer_value(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
    Some(sign * i128::from(magnitude.ok()?))
}

/// The `aux_int` of a constant. An integer may be written signed or unsigned, and a float as a number or as the bits of
/// an `f64` in hexadecimal.
pub fn constant_bits((text, pos): (&str, Pos), ty: Ty) -> Result<i64, Diagnostic> {
    let rounded = |number: f64| if ty == Ty::F32 { f64::from(number as f32) } else { number }.to_bits() as i64;
    let bits = match (ty, text) {
        (Ty::Bool, "true" | "1") => Some(1),
        (Ty::Bool, "false" | "0") | (Ty::Ptr | Ty::RawPtr, "nil" | "0") => Some(0),
        (Ty::F32 | Ty::F64, _) if text.starts_with("0x") => {
            integer_value(text).map(|bits| rounded(f64::from_bits(bits as u64)))
        }
        (Ty::F32, _) => text.parse::<f32>().ok().map(|number| rounded(number.into())),
        (Ty::F64, _) => text.parse().ok().map(rounded),
        (Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64, _) => {
            let width = 8 * ty.size();
            let number = integer_value(text).filter(|number| (-1 << (width - 1)..1 << width).contains(number));
            number.map(|number| (number as i64) << (64 - width) >> (64 - width))
        }
        _ => None,
    };
    bits.ok_or_else(|| Diagnostic::new(pos, format!("{text} is not a constant of type {}", type_name(ty))))
}

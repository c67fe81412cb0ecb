//! Ops that take their width from their operands, and the table rows behind them.

use std::sync::LazyLock;

use ingot_ops::{Arch, Op as Row, Operand};
use ingot_ssa::{Func, Ty, ValueId, type_name};
use rustc_hash::FxHashMap;

/// A pure operation on operands of one type, unless it says otherwise. Integers wrap, and floats follow IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// Of integers, of floats, or of a pointer and an `I64` number of bytes.
    Add,
    /// Of integers or floats.
    Sub,
    /// Of integers or floats.
    Mul,
    /// Of signed integers or floats. An integer divisor must not be zero; the least integer over -1 wraps.
    Div,
    /// The divisor must not be zero.
    DivUnsigned,
    /// The remainder of [`Op::Div`] on integers, which has the sign of the dividend.
    Rem,
    /// The remainder of [`Op::DivUnsigned`].
    RemUnsigned,
    /// Of an integer or a float.
    Neg,
    /// Of integers or truth values.
    And,
    /// Of integers or truth values.
    Or,
    /// Of integers.
    Xor,
    /// Flips every bit of an integer, or a truth value.
    Not,
    /// By an unsigned `I64` count, which is not reduced: a large one gives 0.
    ShiftLeft,
    /// By an unsigned `I64` count, filling with the sign.
    ShiftRight,
    /// By an unsigned `I64` count, filling with zeros.
    ShiftRightUnsigned,
    /// By an `I64` count, modulo the width.
    RotateLeft,
    /// Of any two values of one type. This and the five below give a `Bool`.
    Equal,
    /// The opposite of [`Op::Equal`], and so true of a NaN.
    NotEqual,
    /// Of signed integers or floats.
    Less,
    /// Of signed integers or floats.
    LessOrEqual,
    /// Of unsigned integers.
    LessUnsigned,
    /// Of unsigned integers.
    LessOrEqualUnsigned,
    /// As an `I64`. For 0 it is the width.
    TrailingZeros,
    /// The number of bits up to the highest that is set, as an `I64`.
    BitLength,
    /// The number of bits that are set, as an `I64`.
    PopCount,
    /// Reverses the bytes of an integer of 16 bits or more.
    SwapBytes,
    /// Of a float.
    Sqrt,
    /// Of floats. It is NaN if either is, and -0 is below +0.
    Min,
    /// Of floats, as [`Op::Min`].
    Max,
    /// Of an `F64`.
    Abs,
    /// Of an `F64`.
    Floor,
    /// Of an `F64`.
    Ceil,
    /// Rounds an `F64` towards zero.
    Trunc,
    /// Rounds an `F64` to the nearest integer, and a tie to the even one.
    RoundToEven,
    /// The first operand if the third, a `Bool`, is true, and else the second.
    Select,
}

/// How [`Builder::convert`](crate::Builder::convert) reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Conversion {
    /// Keeps the number, taking integers as signed and a `Bool` as 0 or 1. A narrower integer gets the low bits.
    /// A float is rounded towards zero, and gives an unspecified integer if it does not fit.
    Signed,
    /// The same, taking integers as unsigned.
    Unsigned,
    /// Keeps the bits, between an integer and a float of one size, or between an `I64` and a pointer.
    Bits,
}

/// The names of each op's rows, where `#` stands for a width.
const SPELLINGS: [(Op, &str); 35] = [
    (Op::Add, "Add# AddPtr"),
    (Op::Sub, "Sub#"),
    (Op::Mul, "Mul#"),
    (Op::Div, "Div#"),
    (Op::DivUnsigned, "Div#u"),
    (Op::Rem, "Mod#"),
    (Op::RemUnsigned, "Mod#u"),
    (Op::Neg, "Neg#"),
    (Op::And, "And# AndB"),
    (Op::Or, "Or# OrB"),
    (Op::Xor, "Xor#"),
    (Op::Not, "Com# Not"),
    (Op::ShiftLeft, "Lsh#x64"),
    (Op::ShiftRight, "Rsh#x64"),
    (Op::ShiftRightUnsigned, "Rsh#Ux64"),
    (Op::RotateLeft, "RotateLeft#"),
    (Op::Equal, "Eq# EqB EqPtr"),
    (Op::NotEqual, "Neq# NeqB NeqPtr"),
    (Op::Less, "Less#"),
    (Op::LessOrEqual, "Leq#"),
    (Op::LessUnsigned, "Less#U"),
    (Op::LessOrEqualUnsigned, "Leq#U"),
    (Op::TrailingZeros, "Ctz#"),
    (Op::BitLength, "BitLen#"),
    (Op::PopCount, "PopCount#"),
    (Op::SwapBytes, "Bswap#"),
    (Op::Sqrt, "Sqrt Sqrt32"),
    (Op::Min, "Min#"),
    (Op::Max, "Max#"),
    (Op::Abs, "Abs"),
    (Op::Floor, "Floor"),
    (Op::Ceil, "Ceil"),
    (Op::Trunc, "Trunc"),
    (Op::RoundToEven, "RoundToEven"),
    (Op::Select, "CondSelect"),
];

static GENERIC_ROWS: LazyLock<FxHashMap<&str, Row>> = LazyLock::new(|| {
    Row::ALL.iter().filter(|row| row.info().arch == Arch::Generic).map(|&row| (row.name(), row)).collect()
});

static ROWS: LazyLock<FxHashMap<Op, Vec<Row>>> = LazyLock::new(|| {
    let rows = |spellings: &str| {
        let names =
            spellings.split(' ').flat_map(|it| ["8", "16", "32", "64", "32F", "64F"].map(|n| it.replace('#', n)));
        let mut rows: Vec<Row> = names.filter_map(|name| GENERIC_ROWS.get(&*name).copied()).collect();
        rows.dedup();
        rows
    };
    SPELLINGS.iter().map(|&(op, spellings)| (op, rows(spellings))).collect()
});

impl Op {
    pub(crate) fn of_row(row: Row) -> Option<Op> {
        static OPS: LazyLock<FxHashMap<Row, Op>> =
            LazyLock::new(|| ROWS.iter().flat_map(|(&op, rows)| rows.iter().map(move |&row| (row, op))).collect());
        OPS.get(&row).copied()
    }

    /// The row that takes these operands, and the type of its result.
    pub(crate) fn row(self, func: &Func, operands: &[ValueId]) -> Result<(Row, Ty), String> {
        let types = || operands.iter().map(|&operand| func[operand].ty);
        let fits = |row: &Row| {
            let info = row.info();
            let admits = |(&kind, ty): (&Operand, Ty)| ty.size() != 0 && info.admits(kind, ty);
            info.args.len() == operands.len() && info.args.iter().zip(types()).all(admits)
        };
        let Some(row) = ROWS[&self].iter().copied().find(fits) else {
            let list = |names: Vec<String>| format!("({})", names.join(", "));
            let kinds =
                |row: &Row| list(row.info().args.iter().map(|kind| format!("{kind:?}").to_lowercase()).collect());
            let expected = ROWS[&self].iter().map(kinds).collect::<Vec<_>>().join(" or ");
            return Err(format!(
                "{self:?}: expected {expected}, found {}",
                list(types().map(|ty| type_name(ty).into()).collect())
            ));
        };
        Ok((row, row.info().result.ty().unwrap_or(func[operands[0]].ty)))
    }
}

impl Conversion {
    /// The first step from one type towards another, and the type that it gives.
    pub(crate) fn step(self, from: Ty, to: Ty) -> Option<(Row, Ty)> {
        let (old, new, is_signed) = (8 * from.size(), 8 * to.size(), self == Conversion::Signed);
        let name = match (self, from, to) {
            (Conversion::Bits, Ty::I64, Ty::Ptr) | (Conversion::Bits, Ty::Ptr, Ty::I64) => "Convert".into(),
            (Conversion::Bits, ..) if from.is_int() && to.is_float() => format!("I{old}AsF{new}"),
            (Conversion::Bits, ..) if from.is_float() && to.is_int() => format!("F{old}AsI{new}"),
            (Conversion::Bits, ..) => return None,
            _ if !to.is_int() && !to.is_float() => return None,
            (_, Ty::Bool, _) => return Some((Row::CvtBoolToUint8, Ty::I8)),
            _ if from.is_int() && to.is_int() && new < old => format!("Trunc{old}to{new}"),
            _ if from.is_int() && to.is_int() => format!("{}Ext{old}to{new}", if is_signed { "Sign" } else { "Zero" }),
            (_, Ty::I8 | Ty::I16, _) | (Conversion::Unsigned, Ty::I32, _) => return self.step(from, Ty::I64),
            (_, Ty::I32 | Ty::I64, _) => format!("Cvt{old}{}to{new}F", if is_signed { "" } else { "U" }),
            (_, Ty::F32 | Ty::F64, Ty::F32 | Ty::F64) => format!("Cvt{old}Fto{new}F"),
            (Conversion::Unsigned, Ty::F32 | Ty::F64, Ty::I64) => format!("Cvt{old}Fto64U"),
            (_, Ty::F32 | Ty::F64, _) => return Some((*GENERIC_ROWS.get(&*format!("Cvt{old}Fto64"))?, Ty::I64)),
            _ => return None,
        };
        Some((*GENERIC_ROWS.get(&*name)?, to))
    }
}

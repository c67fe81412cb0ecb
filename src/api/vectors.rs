//! Ops on vectors, and the table rows behind them.

use ingot_ops::{Arch, Op as Row};
use ingot_ssa::{Func, Ty, ValueId, type_name};

/// An operation on each lane of a [`Type::V128`](crate::Type::V128). [`Builder::vector_op`](crate::Builder::vector_op) says
/// what the lanes are: integers of any width or floats, unless the op names fewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VectorOp {
    /// Copies an integer to each lane.
    Splat,
    /// The low 64 bits, as an `I64`.
    First,
    /// The top bit of each byte, as an `I64`.
    Signs,
    /// Of the bits, whatever the lanes. So are the next three.
    And,
    /// See [`VectorOp::And`].
    Or,
    /// See [`VectorOp::And`].
    Xor,
    /// The bits of the first operand where the third has ones, and elsewhere those of the second.
    Select,
    /// Integers wrap.
    Add,
    /// Integers wrap.
    Sub,
    /// Not of `I64`.
    Mul,
    /// Of floats.
    Div,
    /// Of floats.
    Sqrt,
    /// Of `I8`, `U8`, `I16` or `U16`.
    AddSaturating,
    /// Of `I8`, `U8`, `I16` or `U16`.
    SubSaturating,
    /// Of signed integers.
    Min,
    /// Of signed integers.
    Max,
    /// Of unsigned integers.
    MinUnsigned,
    /// Of unsigned integers.
    MaxUnsigned,
    /// All ones in each lane where it holds, as with the next two.
    Equal,
    /// Of signed integers or floats.
    Less,
    /// Of unsigned integers.
    LessUnsigned,
    /// By one unsigned `I64` count, which is not reduced.
    ShiftLeft,
    /// By one unsigned `I64` count, filling with the sign.
    ShiftRight,
    /// By one unsigned `I64` count, filling with zeros.
    ShiftRightUnsigned,
    /// Of `I8`.
    PopCount,
    /// The first half of the integer lanes of two vectors, in turn.
    ZipLow,
    /// The second half.
    ZipHigh,
    /// The even integer lanes of one vector and then of another. Not of `I64`.
    Even,
    /// The odd ones.
    Odd,
}

impl VectorOp {
    /// The name of its row, where `#` stands for the lanes' width and `?` for their having no sign.
    fn spelling(self) -> &'static str {
        use VectorOp::*;
        match self {
            Splat => "VSplat#",
            First => "VFirst64",
            Signs => "VSigns",
            And => "VAnd",
            Or => "VOr",
            Xor => "VXor",
            Select => "VSelect",
            Add => "VAdd#",
            Sub => "VSub#",
            Mul => "VMul#",
            Div => "VDiv#",
            Sqrt => "VSqrt#",
            AddSaturating => "VAddSat#?",
            SubSaturating => "VSubSat#?",
            Min => "VMin#",
            Max => "VMax#",
            MinUnsigned => "VMin#u",
            MaxUnsigned => "VMax#u",
            Equal => "VEq#",
            Less => "VLess#",
            LessUnsigned => "VLess#u",
            ShiftLeft => "VLsh#",
            ShiftRight => "VRsh#",
            ShiftRightUnsigned => "VRsh#u",
            PopCount => "VPopCount#",
            ZipLow => "VZipLow#",
            ZipHigh => "VZipHigh#",
            Even => "VEven#",
            Odd => "VOdd#",
        }
    }

    /// The row that takes these operands, and the type of its result.
    pub(crate) fn row(self, lane: crate::Type, func: &Func, operands: &[ValueId]) -> Result<(Row, Ty), String> {
        let (ty, is_unsigned) = (lane.of_value(), matches!(lane, crate::Type::U8 | crate::Type::U16));
        let width = format!("{}{}", 8 * ty.size(), if ty.is_float() { "F" } else { "" });
        let name = self.spelling().replace('#', &width).replace('?', if is_unsigned { "u" } else { "" });
        let row = Row::by_name(Arch::Generic, &name).filter(|_| ty.is_int() || ty.is_float());
        let row = row.ok_or_else(|| format!("{self:?} has no form for lanes of {}", type_name(ty)))?;
        let of_row = |kind: ingot_ops::Operand| kind.ty().unwrap_or(Ty::V128);
        let expected: Vec<Ty> = row.info().args.iter().copied().map(of_row).collect();
        let found: Vec<Ty> = operands.iter().map(|&operand| func[operand].ty).collect();
        if expected != found {
            let list = |types: Vec<Ty>| types.into_iter().map(type_name).collect::<Vec<_>>().join(", ");
            return Err(format!("{self:?}: expected ({}), found ({})", list(expected), list(found)));
        }
        Ok((row, of_row(row.info().result)))
    }
}

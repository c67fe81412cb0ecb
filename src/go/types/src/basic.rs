//! The predeclared types that have no parts.

use serde::{Deserialize, Serialize};

/// `byte` is `Uint8` and `rune` is `Int32`. The untyped kinds and `Invalid` never leave the checker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Basic {
    Invalid,
    Bool,
    Int,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Uintptr,
    Float32,
    Float64,
    Complex64,
    Complex128,
    String,
    UnsafePointer,
    UntypedBool,
    UntypedInt,
    UntypedRune,
    UntypedFloat,
    UntypedComplex,
    UntypedString,
    UntypedNil,
}

use Basic::*;
use Size::{Bytes, Words};

#[derive(Clone, Copy)]
pub(crate) enum Size {
    Bytes(u64),
    Words(u64),
}

/// Each kind with its name and size, in the order of declaration.
pub(crate) const BASICS: [(Basic, &str, Size); 26] = [
    (Invalid, "invalid type", Bytes(0)),
    (Bool, "bool", Bytes(1)),
    (Int, "int", Words(1)),
    (Int8, "int8", Bytes(1)),
    (Int16, "int16", Bytes(2)),
    (Int32, "int32", Bytes(4)),
    (Int64, "int64", Bytes(8)),
    (Uint, "uint", Words(1)),
    (Uint8, "uint8", Bytes(1)),
    (Uint16, "uint16", Bytes(2)),
    (Uint32, "uint32", Bytes(4)),
    (Uint64, "uint64", Bytes(8)),
    (Uintptr, "uintptr", Words(1)),
    (Float32, "float32", Bytes(4)),
    (Float64, "float64", Bytes(8)),
    (Complex64, "complex64", Bytes(8)),
    (Complex128, "complex128", Bytes(16)),
    (String, "string", Words(2)),
    (UnsafePointer, "unsafe.Pointer", Words(1)),
    (UntypedBool, "untyped bool", Bytes(0)),
    (UntypedInt, "untyped int", Bytes(0)),
    (UntypedRune, "untyped rune", Bytes(0)),
    (UntypedFloat, "untyped float", Bytes(0)),
    (UntypedComplex, "untyped complex", Bytes(0)),
    (UntypedString, "untyped string", Bytes(0)),
    (UntypedNil, "untyped nil", Bytes(0)),
];

impl Basic {
    /// The types that the universe names, `bool` to `string`.
    pub fn predeclared() -> impl Iterator<Item = Basic> {
        BASICS[Bool as usize..=String as usize].iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        BASICS[self as usize].1
    }

    pub fn size(self) -> u64 {
        match BASICS[self as usize].2 {
            Bytes(count) => count,
            Words(count) => count * ingot_base::word_size(),
        }
    }

    pub fn is_boolean(self) -> bool {
        matches!(self, Bool | UntypedBool)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Int | Int8 | Int16 | Int32 | Int64)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Uint | Uint8 | Uint16 | Uint32 | Uint64 | Uintptr)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned() || matches!(self, UntypedInt | UntypedRune)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float32 | Float64 | UntypedFloat)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Complex64 | Complex128 | UntypedComplex)
    }

    pub fn is_numeric(self) -> bool {
        self.is_integer() || self.is_float() || self.is_complex()
    }

    pub fn is_string(self) -> bool {
        matches!(self, String | UntypedString)
    }

    pub fn is_ordered(self) -> bool {
        self.is_integer() || self.is_float() || self.is_string()
    }

    pub fn is_untyped(self) -> bool {
        self >= UntypedBool
    }
}

use ingot_base::{word_align, word_size};
use serde::{Deserialize, Serialize};

/// The type of an SSA value. Integers have no sign: the op says how they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ty {
    /// The type of an op that is run for its effect and leaves memory alone, such as a check.
    Void,
    /// One byte that holds 0 or 1.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// An address that the collector traces and a stack move adjusts. It never points outside its object.
    Ptr,
    /// An address that the collector ignores: code, type descriptors, memory outside the heap.
    RawPtr,
    Mem,
    Flags,
    /// Two results, read with `Select0` and `Select1`.
    Tuple,
    /// A vector, whose lanes each op chooses. It holds no pointer, and only ops on vectors, phis and copies take it.
    V128,
    /// Two halves, to each of which an op does what it does to a `V128`.
    V256,
}

impl Ty {
    /// Every variant, in the order of their numbers.
    pub const ALL: [Ty; 15] = {
        use Ty::*;
        [Void, Bool, I8, I16, I32, I64, F32, F64, Ptr, RawPtr, Mem, Flags, Tuple, V128, V256]
    };

    /// The integer that is as wide as a pointer.
    #[inline]
    pub fn word() -> Ty {
        if word_size() == 8 { Ty::I64 } else { Ty::I32 }
    }

    /// No scalar is aligned to more than a word is.
    pub fn align(self) -> u64 {
        self.size().min(word_align())
    }

    /// In bytes; 0 for what is no scalar.
    #[inline]
    pub fn size(self) -> u64 {
        match self {
            Ty::Bool | Ty::I8 => 1,
            Ty::I16 => 2,
            Ty::I32 | Ty::F32 => 4,
            Ty::I64 | Ty::F64 => 8,
            Ty::Ptr | Ty::RawPtr => word_size(),
            Ty::Void | Ty::Mem | Ty::Flags | Ty::Tuple | Ty::V128 | Ty::V256 => 0,
        }
    }

    /// In bytes; 0 for what is no vector.
    pub const fn vector_size(self) -> u64 {
        match self {
            Ty::V128 => 16,
            Ty::V256 => 32,
            _ => 0,
        }
    }

    pub const fn is_vector(self) -> bool {
        self.vector_size() != 0
    }

    /// The integer type of `size` bytes.
    pub const fn int(size: u64) -> Option<Ty> {
        match size {
            1 => Some(Ty::I8),
            2 => Some(Ty::I16),
            4 => Some(Ty::I32),
            8 => Some(Ty::I64),
            _ => None,
        }
    }

    pub const fn is_int(self) -> bool {
        matches!(self, Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }

    pub const fn is_address(self) -> bool {
        matches!(self, Ty::Ptr | Ty::RawPtr)
    }
}

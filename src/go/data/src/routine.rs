//! The functions that compare and hash values.

use ingot_ssa::{Sym, Symbol};

use crate::Comparison;

/// The two things that the runtime does with values through their addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// `func(p, q unsafe.Pointer) bool`.
    Equal,
    /// `func(p unsafe.Pointer, seed uintptr) uintptr`.
    Hash,
}

impl Routine {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Routine::Equal => "equal",
            Routine::Hash => "hash",
        }
    }

    /// The runtime's function for values of this kind and size, if it has one.
    pub fn builtin(self, comparison: Comparison, size: u64) -> Option<Sym> {
        let verb = self.verb();
        let subject = match comparison {
            Comparison::Memory if matches!(size, 0 | 1 | 2 | 4 | 8 | 16) => {
                return Some(Symbol::read_func(&format!("runtime.mem{verb}{}", 8 * size)));
            }
            Comparison::None | Comparison::Memory | Comparison::Composite => return None,
            Comparison::String => "str",
            Comparison::Interface => "inter",
            Comparison::EmptyInterface => "nilinter",
            Comparison::Float32 => "f32",
            Comparison::Float64 => "f64",
            Comparison::Complex64 => "c64",
            Comparison::Complex128 => "c128",
        };
        Some(Symbol::read_func(&format!("runtime.{subject}{verb}")))
    }

    /// The function for plain memory that finds the size in its closure.
    pub(crate) fn for_memory_closure(self) -> Sym {
        Symbol::read_func(&format!("runtime.mem{}_varlen", self.verb()))
    }
}

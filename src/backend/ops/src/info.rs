//! What a row of a table says about an op or a block kind.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Arch, BlockKind, Op, Ty};

#[derive(Debug)]
pub struct OpInfo {
    /// As rules spell it, with no prefix for the architecture.
    pub name: &'static str,
    pub arch: Arch,
    /// A block kind's are its controls.
    pub args: &'static [Operand],
    /// The entry of `args` that stands for any number of arguments.
    pub variadic: Option<usize>,
    pub result: Operand,
    /// The parts of a `Tuple` result.
    pub pair: Option<[Operand; 2]>,
    /// What `SelectN` reads of an op of type `Mem` that has a meaning.
    pub yields: Option<Operand>,
    pub aux_int: AuxIntKind,
    pub aux: AuxKind,
    /// Its first two arguments may be swapped.
    pub commutative: bool,
    /// Its last argument is the memory that it reads or changes.
    pub takes_memory: bool,
    /// It takes or gives a vector.
    pub on_vectors: bool,
    pub is_call: bool,
    /// Cheaper to compute again than to keep.
    pub rematerialisable: bool,
    pub may_fault: bool,
    /// Other threads see its access whole and in order, so it is never moved, merged or removed.
    pub atomic: bool,
    /// It may be computed where the program would not have: it reads no memory, cannot trap, and needs no test of the
    /// processor.
    pub may_run_early: bool,
    /// Only lowering makes it, and the runtime passes remove it.
    pub go_level: bool,
    /// It has no instruction, so it must not survive the rules.
    pub pseudo: bool,
    /// Every attribute of the row. A bare word has an empty value.
    pub attributes: &'static [(&'static str, &'static str)],
    pub meaning: Option<&'static str>,
}

/// What an argument or a result may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Void,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// `Ptr` or `RawPtr`.
    Ptr,
    /// An integer as wide as a pointer.
    Word,
    Mem,
    Flags,
    Tuple,
    Any,
    /// Whatever a general register holds.
    Reg,
    /// Whatever a float register holds.
    Vec,
    /// `V128` or `V256`, the same throughout an op.
    Vector,
}

/// How `aux_int` is read. Signed kinds are held sign-extended, and both kinds of float as the bits of an `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuxIntKind {
    None,
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint64,
    Float32,
    Float64,
    /// A value in the high half and an offset in the low half.
    ValAndOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuxKind {
    None,
    /// For a machine op: a symbol, a slot or nothing.
    Sym,
    Slot,
    Layout,
    Call,
    Sig,
    Closure,
    Itab,
}

impl OpInfo {
    pub fn is_generic(&self) -> bool {
        self.arch == Arch::Generic
    }

    /// The number of arguments, unless it varies.
    pub fn arity(&self) -> Option<usize> {
        self.variadic.is_none().then_some(self.args.len())
    }

    pub fn accepts_count(&self, count: usize) -> bool {
        self.arity().map_or(count + 1 >= self.args.len(), |arity| count == arity)
    }

    /// What argument `index` of `count` may be. The count must be acceptable.
    pub fn arg(&self, index: usize, count: usize) -> Operand {
        match self.variadic {
            Some(list) if index >= list => self.args[list.max((index + self.args.len()).saturating_sub(count))],
            _ => self.args[index],
        }
    }

    /// Whether a value of type `ty` may stand where this op has `operand`. Machine ops know only registers.
    pub fn admits(&self, operand: Operand, ty: Ty) -> bool {
        let in_register = ty.is_int() || ty.is_address() || ty == Ty::Bool;
        match operand {
            Operand::Any => true,
            Operand::Reg => in_register,
            Operand::Vec => ty.is_float(),
            Operand::Vector => ty.is_vector(),
            Operand::F32 | Operand::F64 if !self.is_generic() => ty.is_float(),
            Operand::Bool | Operand::I8 | Operand::I16 | Operand::I32 | Operand::I64 | Operand::Ptr
                if !self.is_generic() =>
            {
                in_register
            }
            Operand::Ptr => ty.is_address(),
            _ => operand.ty() == Some(ty),
        }
    }

    pub fn has(&self, attribute: &str) -> bool {
        self.attribute(attribute).is_some()
    }

    pub fn attribute(&self, name: &str) -> Option<&'static str> {
        self.attributes.iter().find(|(key, _)| *key == name).map(|(_, value)| *value)
    }

    /// A block kind's number of successors, unless it varies.
    pub fn succs(&self) -> Option<usize> {
        self.attribute("succs")?.parse().ok()
    }
}

impl Operand {
    /// The type, if only one fits.
    pub fn ty(self) -> Option<Ty> {
        Some(match self {
            Operand::Void => Ty::Void,
            Operand::Bool => Ty::Bool,
            Operand::I8 => Ty::I8,
            Operand::I16 => Ty::I16,
            Operand::I32 => Ty::I32,
            Operand::I64 => Ty::I64,
            Operand::Word => Ty::word(),
            Operand::F32 => Ty::F32,
            Operand::F64 => Ty::F64,
            Operand::Mem => Ty::Mem,
            Operand::Flags => Ty::Flags,
            Operand::Tuple => Ty::Tuple,
            Operand::Ptr | Operand::Any | Operand::Reg | Operand::Vec | Operand::Vector => return None,
        })
    }
}

/// Written by hand, since deriving these for a thousand variants is slow to compile.
macro_rules! table_enum {
    ($name:ident) => {
        impl $name {
            pub fn name(self) -> &'static str {
                self.info().name
            }

            /// Looks among the machine's own first, then among the generic ones.
            pub fn by_name(arch: Arch, name: &str) -> Option<$name> {
                let find =
                    |arch| Self::ALL.iter().copied().find(|item| item.info().arch == arch && item.name() == name);
                find(arch).or_else(|| find(Arch::Generic))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_u16(*self as u16)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let number = u16::deserialize(deserializer)?;
                Self::ALL.get(usize::from(number)).copied().ok_or_else(|| D::Error::custom("no such op"))
            }
        }
    };
}

table_enum!(Op);
table_enum!(BlockKind);

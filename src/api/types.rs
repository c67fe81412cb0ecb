use ingot_ssa::{BlockId, CType, Prototype, Ty, ValueId};

use crate::Record;

/// The result of an op, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(crate) ValueId);

/// A run of ops that ends in a branch or a return, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(crate) BlockId);

/// The type of a value, a parameter or a field. An integer value has no sign: each op says how it reads its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// One byte that holds 0 or 1.
    Bool,
    /// In a signature, C's `signed char`.
    I8,
    /// C's `unsigned char`. Its values have type [`Type::I8`].
    U8,
    /// In a signature, C's `short`.
    I16,
    /// C's `unsigned short`. Its values have type [`Type::I16`].
    U16,
    /// 32 bits, signed or not.
    I32,
    /// 64 bits, signed or not.
    I64,
    /// IEEE 754 single precision.
    F32,
    /// IEEE 754 double precision.
    F64,
    /// An address of data or code, in 64 bits.
    Ptr,
    /// A struct or a union, passed by value. The value that stands for one is a [`Type::Ptr`]: the address to copy from
    /// for whoever hands it over, and that of a copy of its own for whoever receives it.
    Record(Record),
    /// A vector of 128 bits, whose lanes each [`VectorOp`](crate::VectorOp) chooses. It can be loaded, stored and kept in a
    /// variable, but is no parameter, result, field or slot.
    V128,
}

const VALUE_TYPES: [(Type, Ty); 9] = [
    (Type::Bool, Ty::Bool),
    (Type::I8, Ty::I8),
    (Type::I16, Ty::I16),
    (Type::I32, Ty::I32),
    (Type::I64, Ty::I64),
    (Type::F32, Ty::F32),
    (Type::F64, Ty::F64),
    (Type::Ptr, Ty::Ptr),
    (Type::V128, Ty::V128),
];

impl Type {
    /// In bytes. It is the same on every target.
    pub fn size(self) -> u64 {
        match self {
            Type::Record(record) => record.size,
            Type::V128 => Ty::V128.vector_size(),
            _ => self.of_value().size(),
        }
    }

    /// In the current session.
    pub(crate) fn c_type(self) -> Result<CType, String> {
        match self {
            Type::U8 | Type::U16 => Ok(CType::Unsigned(self.of_value())),
            Type::Record(record) => record.intern().map(CType::Record),
            Type::V128 => Err("a vector is no parameter, result, field or slot".into()),
            _ => Ok(CType::Scalar(self.of_value())),
        }
    }

    pub(crate) fn of_value(self) -> Ty {
        match self {
            Type::U8 => Ty::I8,
            Type::U16 => Ty::I16,
            _ => VALUE_TYPES.iter().find(|(public, _)| *public == self).map_or(Ty::Ptr, |&(_, ty)| ty),
        }
    }

    pub(crate) fn from_value(ty: Ty) -> Option<Type> {
        VALUE_TYPES
            .iter()
            .find(|&&(_, known)| known == if ty.is_address() { Ty::Ptr } else { ty })
            .map(|&(public, _)| public)
    }
}

/// What a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    params: Vec<Type>,
    pub(crate) results: Vec<Type>,
    is_variadic: bool,
}

impl Signature {
    /// Several results are returned as C would return a struct of them.
    pub fn new(params: &[Type], results: &[Type]) -> Signature {
        Signature { params: params.into(), results: results.into(), is_variadic: false }
    }

    /// Adds C's `...` after the parameters. Such a function can be imported and called, but not defined.
    #[must_use]
    pub fn variadic(self) -> Signature {
        Signature { is_variadic: true, ..self }
    }

    /// In the current session.
    pub(crate) fn prototype(&self) -> Result<Prototype, String> {
        let c_types = |types: &[Type]| types.iter().map(|ty| ty.c_type()).collect::<Result<_, _>>();
        let fixed = self.is_variadic.then_some(self.params.len());
        Ok(Prototype { params: c_types(&self.params)?, results: c_types(&self.results)?, fixed })
    }
}

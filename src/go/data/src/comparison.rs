//! How the values of a type are compared and hashed.

use ingot_types::{Basic, Kind, Type};

use crate::facts::facts;

/// A struct of one field, or an array of one element, is compared as that part is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `==` is not defined.
    None,
    /// Values are equal exactly when all their bytes are.
    Memory,
    String,
    Interface,
    EmptyInterface,
    Float32,
    Float64,
    Complex64,
    Complex128,
    /// Part by part, by a generated function.
    Composite,
}

#[derive(Clone, Copy)]
pub(crate) struct Traits {
    pub comparison: Comparison,
    /// Whether it holds an interface, whose dynamic type may not be comparable.
    pub may_panic: bool,
    /// Whether equal values can differ in a way that matters, as +0 and -0 do, or strings in what they keep alive.
    pub equals_differ: bool,
}

pub fn comparison(ty: Type) -> Comparison {
    traits(ty).comparison
}

pub(crate) fn traits(ty: Type) -> Traits {
    let ty = ty.underlying();
    let comparison = match ty.kind() {
        Kind::Array(..) | Kind::Struct(_) => return *facts(ty).traits.get_or_init(|| aggregate_traits(ty)),
        Kind::Basic(Basic::String) => Comparison::String,
        Kind::Basic(Basic::Float32) => Comparison::Float32,
        Kind::Basic(Basic::Float64) => Comparison::Float64,
        Kind::Basic(Basic::Complex64) => Comparison::Complex64,
        Kind::Basic(Basic::Complex128) => Comparison::Complex128,
        Kind::Basic(_) | Kind::Pointer(_) | Kind::Chan(..) => Comparison::Memory,
        Kind::Interface(interface) if interface.methods.is_empty() => Comparison::EmptyInterface,
        Kind::Interface(_) => Comparison::Interface,
        _ => Comparison::None,
    };
    Traits { comparison, may_panic: ty.is_interface(), equals_differ: comparison != Comparison::Memory }
}

fn aggregate_traits(ty: Type) -> Traits {
    let plain = |comparison| Traits { comparison, may_panic: false, equals_differ: false };
    if !ty.is_comparable() {
        return plain(Comparison::None);
    }
    if ty.size() == 0 {
        return plain(Comparison::Memory);
    }
    if let Kind::Array(len, elem) = ty.kind() {
        let inner = traits(*elem);
        let is_like_element = *len == 1 || inner.comparison == Comparison::Memory;
        return if is_like_element { inner } else { Traits { comparison: Comparison::Composite, ..inner } };
    }
    if let [only] = ty.fields()
        && !only.member.is_blank()
    {
        return traits(only.ty);
    }
    let (mut all, mut plain_bytes) = (plain(Comparison::Composite), 0);
    for field in ty.fields().iter().filter(|field| !field.member.is_blank()) {
        let inner = traits(field.ty);
        all.may_panic |= inner.may_panic;
        all.equals_differ |= inner.equals_differ;
        plain_bytes += if inner.comparison == Comparison::Memory { field.ty.size() } else { 0 };
    }
    if plain_bytes == ty.size() { plain(Comparison::Memory) } else { all }
}

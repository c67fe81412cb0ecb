//! Assignability, convertibility and implementing an interface.

use ingot_syntax::GoVersion;
use ingot_types::{Basic, ChanDir, Field, Interface, Kind, Method, Type};

use crate::checker::{Checker, Source, invalid};
use crate::type_set;

/// Whether the specification calls it a named type: predeclared, defined or a type parameter.
fn has_name(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Basic(_) | Kind::Named(..) | Kind::Param(_))
}

fn without_tags(ty: Type) -> Type {
    match ty.kind() {
        Kind::Named(..) => ty,
        Kind::Struct(fields) => {
            let plain = |field: &Field| Field { ty: without_tags(field.ty), tag: Box::default(), ..*field };
            Type::new(Kind::Struct(fields.iter().map(plain).collect()))
        }
        _ => ty.map_parts(without_tags),
    }
}

fn same_but_for_tags(a: Type, b: Type) -> bool {
    let (a, b) = (a.underlying(), b.underlying());
    a == b || std::mem::discriminant(a.kind()) == std::mem::discriminant(b.kind()) && without_tags(a) == without_tags(b)
}

fn is_text_slice(kind: &Kind) -> bool {
    matches!(kind, Kind::Slice(elem) if matches!(elem.basic(), Some(Basic::Uint8 | Basic::Int32)))
}

/// The language version that brought the conversion, if it is one of a slice to an array or to a pointer to one.
fn slice_to_array(from: Type, to: Type) -> Option<u16> {
    let (array, since) = to.pointee().map_or((to, 20), |array| (array, 17));
    matches!((from.shape(), array.shape()), (Kind::Slice(a), Kind::Array(_, b)) if a == b).then_some(since)
}

impl Checker<'_> {
    /// The later language version that would allow a conversion.
    pub fn missed_conversion(&self, from: Type, to: Type) -> Option<GoVersion> {
        slice_to_array(from, to).filter(|&since| !self.allows(since)).map(GoVersion)
    }

    /// Resolves the signatures of the methods with a name, for an expression that is evaluated before their turn.
    pub fn resolve_methods_named(&mut self, name: ingot_base::Name) {
        if !self.open.is_empty() && self.types_pending {
            self.resolve_each(
                |it| matches!(it, Source::Func(decl) if decl.receiver.is_some() && decl.name.name == name),
            );
        }
    }

    /// The first of the interface's methods that the type lacks. One whose type had an error counts as present.
    pub fn missing_method(&mut self, ty: Type, interface: &Interface) -> Option<Method> {
        interface.methods.iter().for_each(|method| self.resolve_methods_named(method.member.name));
        let missing = ty.missing_method(interface)?;
        let is_broken = ty.offered_method(missing.member).is_some_and(Type::has_invalid);
        (!is_broken && !missing.signature.has_invalid()).then_some(missing)
    }

    /// Whether a typed value can be assigned to a variable of type `to`.
    pub fn is_assignable(&mut self, from: Type, to: Type) -> bool {
        if from == to || from.underlying() == invalid() || to.underlying() == invalid() {
            return true;
        }
        let one_is_literal = !has_name(from) || !has_name(to);
        match (from.shape(), to.shape()) {
            (_, Kind::Interface(interface)) => self.missing_method(from, interface).is_none(),
            (_, Kind::Param(_)) => !has_name(from) && type_set::all(to, |to| self.is_assignable(from, to)),
            (Kind::Param(_), _) => !has_name(to) && type_set::all(from, |from| self.is_assignable(from, to)),
            (Kind::Chan(ChanDir::Both, a), Kind::Chan(_, b)) => a == b && one_is_literal,
            _ => from.underlying() == to.underlying() && one_is_literal,
        }
    }

    /// Whether a typed value that is not constant can be converted.
    pub fn is_convertible(&mut self, from: Type, to: Type) -> bool {
        if self.is_assignable(from, to) {
            return true;
        }
        match (from.shape(), to.shape()) {
            (Kind::Param(_), _) => type_set::all(from, |from| self.is_convertible(from, to)),
            (_, Kind::Param(_)) => type_set::all(to, |to| self.is_convertible(from, to)),
            (Kind::Basic(a), Kind::Basic(b)) => {
                let is_real = |basic: &Basic| basic.is_integer() || basic.is_float();
                a == b
                    || is_real(a) && is_real(b)
                    || a.is_complex() && b.is_complex()
                    || a.is_integer() && b.is_string()
                    || matches!((a, b), (Basic::Uintptr, Basic::UnsafePointer) | (Basic::UnsafePointer, Basic::Uintptr))
            }
            (Kind::Basic(Basic::UnsafePointer), Kind::Pointer(_))
            | (Kind::Pointer(_), Kind::Basic(Basic::UnsafePointer)) => true,
            (Kind::Basic(Basic::String), other) | (other, Kind::Basic(Basic::String)) => is_text_slice(other),
            _ if let Some(since) = slice_to_array(from, to) => self.allows(since),
            (Kind::Pointer(a), Kind::Pointer(b)) if !has_name(from) && !has_name(to) => same_but_for_tags(*a, *b),
            _ => same_but_for_tags(from, to),
        }
    }
}

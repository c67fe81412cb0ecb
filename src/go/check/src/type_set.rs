//! The sets of types that constraints describe, and questions that must hold for every type in one.

use ingot_types::{Basic, ChanDir, Interface, Kind, Term, Type};

/// Whether every type of `inner` belongs to `outer`.
pub fn includes(outer: Term, inner: Term) -> bool {
    if outer.tilde { outer.ty == inner.ty.underlying() } else { !inner.tilde && outer.ty == inner.ty }
}

pub fn overlap(a: Term, b: Term) -> bool {
    includes(a, b) || includes(b, a)
}

pub fn add_term(union: &mut Vec<Term>, term: Term) {
    if !union.iter().any(|&other| includes(other, term)) {
        union.retain(|&other| !includes(term, other));
        union.push(term);
    }
}

/// `None` stands for all types.
pub fn intersect(a: Option<Box<[Term]>>, b: Option<Box<[Term]>>) -> Option<Box<[Term]>> {
    let (Some(a), Some(b)) = (&a, &b) else { return a.or(b) };
    let mut both = Vec::new();
    for (&a, &b) in a.iter().flat_map(|a| b.iter().map(move |b| (a, b))).filter(|(a, b)| overlap(**a, **b)) {
        add_term(&mut both, if includes(a, b) { b } else { a });
    }
    Some(both.into())
}

/// A constraint as an interface: any other type `T` stands for `interface{ T }`.
pub fn as_interface(constraint: Type) -> &'static Interface {
    constraint.interface().unwrap_or_else(|| {
        let terms = Some([Term { tilde: false, ty: constraint }].into());
        as_interface(Type::new(Kind::Interface(Interface { terms, ..Interface::default() })))
    })
}

/// The constraint of a type parameter.
#[inline]
pub fn constraint(ty: Type) -> Option<&'static Interface> {
    if let Kind::Param(decl) = ty.kind() { Some(as_interface(decl.definition())) } else { None }
}

/// Whether it is an interface that asks for more than methods, so that no value can have it as its type.
pub fn is_only_constraint(ty: Type) -> bool {
    ty.interface().is_some_and(|interface| interface.comparable || interface.terms.is_some())
}

pub fn is_param(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Param(_))
}

/// The terms of a constraint, without those that its `comparable` rules out.
pub fn terms(interface: &Interface) -> impl Iterator<Item = Term> {
    interface.terms.iter().flatten().copied().filter(|term| !interface.comparable || is_strictly_comparable(term.ty))
}

/// Whether `holds` is true of the type or, for a type parameter, of each type that its constraint lists, of which
/// there must be one.
#[inline]
pub fn all(ty: Type, mut holds: impl FnMut(Type) -> bool) -> bool {
    let Some(constraint) = constraint(ty) else { return holds(ty) };
    terms(constraint).next().is_some() && terms(constraint).all(|term| holds(term.ty))
}

pub fn any(ty: Type, mut holds: impl FnMut(Type) -> bool) -> bool {
    let Some(constraint) = constraint(ty) else { return holds(ty) };
    terms(constraint).any(|term| holds(term.ty))
}

#[inline]
pub fn all_basic(ty: Type, holds: impl Fn(Basic) -> bool) -> bool {
    all(ty, |ty| ty.basic().is_some_and(&holds))
}

pub fn is_integer(ty: Type) -> bool {
    all_basic(ty, Basic::is_integer)
}

/// What `part` gives for the type, or for all the types of a type parameter alike.
pub fn common<T: PartialEq + Copy>(ty: Type, mut part: impl FnMut(Type) -> Option<T>) -> Option<T> {
    let mut first = None;
    all(ty, |ty| part(ty).is_some_and(|found| *first.get_or_insert(found) == found)).then_some(first)?
}

/// The one underlying type of all the types of a constraint. Channels may differ, if they allow a common direction.
pub fn core_of(constraint: &Interface) -> Option<Type> {
    let mut types = terms(constraint).map(|term| term.ty.underlying());
    let first = types.next()?;
    types.try_fold(first, |core, ty| match (core.kind(), ty.kind()) {
        _ if core == ty => Some(core),
        (Kind::Chan(ChanDir::Both, a), Kind::Chan(_, b)) if a == b => Some(ty),
        (Kind::Chan(_, a), Kind::Chan(ChanDir::Both, b)) if a == b => Some(core),
        _ => None,
    })
}

/// The underlying type that operations on a value go by. A type parameter without one is returned as it is.
#[inline]
pub fn core(ty: Type) -> Type {
    constraint(ty).map_or_else(|| ty.underlying(), |constraint| core_of(constraint).unwrap_or(ty))
}

/// Whether `==` is defined on it, for every type argument that it may be given.
pub fn is_comparable(ty: Type) -> bool {
    ty.is_comparable() && (!ty.has_params() || comparable_parts(ty, false, &mut Vec::new()))
}

/// Whether `==` is defined on it and cannot panic.
pub fn is_strictly_comparable(ty: Type) -> bool {
    ty.is_comparable() && comparable_parts(ty, true, &mut Vec::new())
}

fn comparable_parts(ty: Type, strict: bool, seen: &mut Vec<(Type, bool)>) -> bool {
    if !strict && !ty.has_params() || seen.contains(&(ty, strict)) {
        return true;
    }
    seen.push((ty, strict));
    match ty.shape() {
        Kind::Interface(_) => !strict,
        Kind::Array(_, elem) => comparable_parts(*elem, strict, seen),
        Kind::Struct(fields) => fields.iter().all(|field| comparable_parts(field.ty, strict, seen)),
        Kind::Param(decl) => {
            let Interface { comparable, terms, .. } = as_interface(decl.definition());
            let mut holds = |term: &Term| term.ty.is_comparable() && comparable_parts(term.ty, true, seen);
            match terms {
                Some(terms) if *comparable => terms.iter().any(&mut holds),
                Some(terms) => !terms.is_empty() && terms.iter().all(&mut holds),
                None => *comparable,
            }
        }
        _ => true,
    }
}

pub fn has_nil(ty: Type) -> bool {
    all(ty, |ty| match ty.shape() {
        Kind::Basic(basic) => *basic == Basic::UnsafePointer,
        Kind::Pointer(_) | Kind::Slice(_) | Kind::Map(..) | Kind::Chan(..) | Kind::Func(_) | Kind::Interface(_) => true,
        _ => false,
    })
}

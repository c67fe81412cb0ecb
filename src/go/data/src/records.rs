//! The structs that the compiler makes for its own use and the runtime's.

use ingot_base::{Name, name};
use ingot_release::runtime::{MAP_GROUP_SLOTS, MAP_MAX_INLINE_BYTES};
use ingot_types::{Basic, Field, Kind, Member, Package, Type};

/// A struct that only the compiler uses. Its fields belong to no package, so it is never a type of the user's.
pub(crate) fn generated_struct(fields: impl IntoIterator<Item = (Name, Type)>) -> Type {
    let field = |(name, ty)| {
        let member = Member { name, package: Some(Package::universe()) };
        Field { member, ty, embedded: false, tag: Box::new([]) }
    };
    Type::new(Kind::Struct(fields.into_iter().map(field).collect()))
}

/// Nothing compares such a type, and reflection never looks it up.
pub(crate) fn is_generated(ty: Type) -> bool {
    match ty.kind() {
        Kind::Struct(fields) => fields.first().is_some_and(|field| field.member.package == Some(Package::universe())),
        Kind::Array(_, elem) | Kind::Slice(elem) => is_generated(*elem),
        _ => false,
    }
}

/// One key and its element, as a map stores them.
pub(crate) fn map_slot(map: Type) -> Type {
    let Kind::Map(key, elem) = map.shape() else { unreachable!("{map} is not a map") };
    let stored = |ty: Type| if ty.size() > MAP_MAX_INLINE_BYTES { ty.pointer_to() } else { ty };
    generated_struct([(name!("key"), stored(*key)), (name!("elem"), stored(*elem))])
}

/// The unit in which a map is allocated: a control word and its slots.
pub fn map_group(map: Type) -> Type {
    let slots = map_slot(map).array_of(MAP_GROUP_SLOTS);
    generated_struct([(name!("ctrl"), Basic::Uint64.ty()), (name!("slots"), slots)])
}

//! A type as the back end sees it: scalars at offsets, and a map of its pointers.

use ingot_ssa::{Layout, LayoutData, Part, Pointers, Ty, word_size};
use ingot_types::{Basic, Kind, Type};

use crate::facts::facts;
use crate::names::descriptor_sym;

/// A value with more parts than this lives in memory.
pub const MAX_SSA_PARTS: usize = 8;

/// No target has more registers for arguments than this.
const MAX_PARTS: usize = 32;

/// A field with a longer pointer map is referred to and not copied, which keeps nested structs linear.
const MAX_COPIED_POINTERS: usize = 8;

pub(crate) struct Scalars {
    pub parts: Vec<Part>,
    /// Whether it contains an array of several elements, which Go never passes in registers.
    pub has_array: bool,
}

const fn part(offset: u32, ty: Ty) -> Part {
    Part { offset, ty }
}

/// The type of a pointer to `pointee`.
pub fn pointer_ty(pointee: Type) -> Ty {
    if pointee.is_not_in_heap() { Ty::RawPtr } else { Ty::Ptr }
}

/// The scalars that a value is made of, blank fields included, unless they are too many to pass in registers.
pub fn parts(ty: Type) -> Option<&'static [Part]> {
    macro_rules! fixed {
        ($($offset:literal $ty:ident),*) => { Some(const { &[$(part($offset, Ty::$ty)),*] }) };
    }
    // Each part takes a word, and `Word` is an integer.
    macro_rules! words {
        (@ty Word, $word:ident) => { Ty::$word };
        (@ty $ty:ident, $word:ident) => { Ty::$ty };
        ($($index:literal $ty:ident),*) => {
            Some(match word_size() {
                8 => const { &[$(part(8 * $index, words!(@ty $ty, I64))),*] },
                _ => const { &[$(part(4 * $index, words!(@ty $ty, I32))),*] },
            })
        };
    }
    match ty.shape() {
        Kind::Basic(Basic::Bool) => fixed!(0 Bool),
        Kind::Basic(Basic::Int8 | Basic::Uint8) => fixed!(0 I8),
        Kind::Basic(Basic::Int16 | Basic::Uint16) => fixed!(0 I16),
        Kind::Basic(Basic::Int32 | Basic::Uint32) => fixed!(0 I32),
        Kind::Basic(Basic::Int64 | Basic::Uint64) => fixed!(0 I64),
        Kind::Basic(Basic::Int | Basic::Uint | Basic::Uintptr) => words!(0 Word),
        Kind::Basic(Basic::Float32) => fixed!(0 F32),
        Kind::Basic(Basic::Float64) => fixed!(0 F64),
        Kind::Basic(Basic::Complex64) => fixed!(0 F32, 4 F32),
        Kind::Basic(Basic::Complex128) => fixed!(0 F64, 8 F64),
        Kind::Basic(Basic::String) => words!(0 Ptr, 1 Word),
        Kind::Pointer(elem) if elem.is_not_in_heap() => fixed!(0 RawPtr),
        Kind::Slice(elem) if elem.is_not_in_heap() => words!(0 RawPtr, 1 Word, 2 Word),
        Kind::Basic(Basic::UnsafePointer) | Kind::Pointer(_) | Kind::Map(..) | Kind::Chan(..) | Kind::Func(_) => {
            fixed!(0 Ptr)
        }
        Kind::Slice(_) => words!(0 Ptr, 1 Word, 2 Word),
        Kind::Interface(_) => words!(0 RawPtr, 1 Ptr),
        Kind::Array(..) | Kind::Struct(_) | Kind::Tuple(_) => aggregate_scalars(ty).map(|scalars| &scalars.parts[..]),
        Kind::Basic(_) | Kind::Named(..) | Kind::Param(_) => unreachable!("{ty} is not a concrete type"),
    }
}

/// The parts of a value that is small enough to live in SSA values.
pub fn ssa_parts(ty: Type) -> Option<&'static [Part]> {
    parts(ty).filter(|parts| parts.len() <= MAX_SSA_PARTS)
}

/// For a type that has [`parts`]: whether an array in it keeps it out of argument registers.
pub(crate) fn has_array(ty: Type) -> bool {
    matches!(ty.shape(), Kind::Array(..) | Kind::Struct(_)) && aggregate_scalars(ty).is_some_and(|it| it.has_array)
}

fn aggregate_scalars(ty: Type) -> Option<&'static Scalars> {
    let ty = ty.underlying();
    let scalars = facts(ty).scalars.get_or_init(|| match ty.kind() {
        Kind::Array(len, elem) => {
            // An array of empty elements has no parts, however long it is.
            let count = if elem.size() == 0 { 1.min(*len) } else { *len };
            let scalars = join((0..count).map(|index| (*elem, index * elem.size())))?;
            Some(Scalars { has_array: scalars.has_array || *len > 1, ..scalars })
        }
        Kind::Tuple(types) => join(types.iter().copied().zip(ty.field_offsets().iter().copied())),
        _ => join(ty.fields().iter().map(|field| field.ty).zip(ty.field_offsets().iter().copied())),
    });
    scalars.as_ref()
}

fn join(members: impl Iterator<Item = (Type, u64)>) -> Option<Scalars> {
    let mut all = Scalars { parts: Vec::new(), has_array: false };
    for (ty, offset) in members {
        let offset = u32::try_from(offset).ok()?;
        all.parts.extend(parts(ty)?.iter().map(|inner| part(offset + inner.offset, inner.ty)));
        all.has_array |= has_array(ty);
        if all.parts.len() > MAX_PARTS {
            return None;
        }
    }
    Some(all)
}

/// The layout of a type. Whoever hands it out must record the recipe of its descriptor.
pub(crate) fn layout(ty: Type) -> Layout {
    *facts(ty).layout.get_or_init(|| {
        let descriptor = Some(descriptor_sym(ty));
        Layout::new(LayoutData { size: ty.size(), align: ty.align(), pointers: pointers(ty), descriptor })
    })
}

fn pointers(ty: Type) -> Vec<Pointers> {
    let repeat = |offset, count, ty| {
        let element = Layout::new(LayoutData { descriptor: None, ..layout(ty).get().clone() });
        Pointers::Repeat { offset, count, element }
    };
    match ty.shape() {
        _ if !ty.has_pointers() => Vec::new(),
        Kind::Interface(_) => vec![Pointers::Word { offset: word_size() }],
        Kind::Array(len, elem) => vec![repeat(0, *len, *elem)],
        Kind::Struct(fields) => {
            let mut all = Vec::new();
            for (field, &base) in fields.iter().zip(ty.field_offsets()).filter(|(field, _)| field.ty.has_pointers()) {
                let inner = &layout(field.ty).get().pointers;
                if inner.len() > MAX_COPIED_POINTERS {
                    all.push(repeat(base, 1, field.ty));
                    continue;
                }
                all.extend(inner.iter().map(|&pointers| match pointers {
                    Pointers::Word { offset } => Pointers::Word { offset: base + offset },
                    Pointers::Repeat { offset, count, element } => {
                        Pointers::Repeat { offset: base + offset, count, element }
                    }
                }));
            }
            all
        }
        _ => vec![Pointers::Word { offset: 0 }],
    }
}

//! What Go 1.26's runtime and linker expect, where another release may differ. The order of a descriptor's fields,
//! which also depends on the release, is in `descriptor`.

use ingot_base::{Name, name};
use ingot_ssa::{Sym, Symbol, Ty};
use ingot_types::{Basic, Field, Kind, Member, Package, Type};

use crate::Comparison;

/// Whether the package's code may run before the heap exists, or where the scheduler must not interrupt it.
pub fn is_runtime_package(path: &str) -> bool {
    const BELOW_INTERNAL_RUNTIME: &str =
        "atomic cgroup exithook gc gc/scan maps math sys syscall/linux syscall/windows";
    const BELOW_INTERNAL: &str = "abi bytealg byteorder chacha8rand coverage/rtcov cpu goarch godebugs goexperiment \
        goos profilerecord strconv stringslite";
    let is_among =
        |prefix, list: &str| path.strip_prefix(prefix).is_some_and(|it| list.split(' ').any(|one| one == it));
    path == "runtime" || is_among("internal/runtime/", BELOW_INTERNAL_RUNTIME) || is_among("internal/", BELOW_INTERNAL)
}

/// Whether the linker looks up the descriptors of this package's types by name, to write debugging information.
pub(crate) fn linker_reads_types_of(path: &str) -> bool {
    matches!(path, "runtime" | "internal/abi" | "internal/runtime/maps")
}

/// A map keeps a larger key or element behind a pointer.
pub const MAP_MAX_INLINE_BYTES: u64 = 128;
pub(crate) const MAP_GROUP_SLOTS: u64 = 8;

/// The words of the runtime's map iterator. The first two point to the current key and element.
pub(crate) const MAP_ITERATOR: [Ty; 12] = {
    use Ty::{I64, Ptr};
    [Ptr, Ptr, Ptr, Ptr, I64, I64, I64, I64, I64, Ptr, Ptr, I64]
};

/// The runtime builds a longer pointer mask itself, when it first needs it.
pub(crate) const MAX_MASK_WORDS: u64 = 16384;

/// The size of the runtime's own block of zeros.
pub(crate) const ZERO_VALUE_BYTES: u64 = 1024;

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
                return Some(Symbol::func(format!("runtime.mem{verb}{}", 8 * size)));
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
        Some(Symbol::func(format!("runtime.{subject}{verb}")))
    }

    /// The function for plain memory that finds the size in its closure.
    pub(crate) fn for_memory_closure(self) -> Sym {
        Symbol::func(format!("runtime.mem{}_varlen", self.verb()))
    }
}

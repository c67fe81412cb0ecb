//! Types, hash-consed so that identical types are one handle.

use std::cmp::Ordering;
use std::sync::OnceLock;

use dashmap::DashMap;
use ingot_base::{Name, PerSession, keep, name};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use unicode_17::{GeneralCategory, UnicodeGeneralCategory};

use crate::basic::BASICS;
use crate::layout::Layout;
use crate::{Basic, MethodSelection, Package, Subst, TypeDecl};

handle! {
    /// A Go type. Two types are identical exactly when they are `==`: aliases and parameter names are gone.
    Type(TypeData)
}

pub(crate) struct TypeData {
    kind: Kind,
    has_params: bool,
    has_invalid: bool,
    weight: u32,
    underlying: OnceLock<Type>,
    pointer: OnceLock<Type>,
    pub(crate) layout: OnceLock<Layout>,
    pub(crate) comparable: OnceLock<bool>,
    pub(crate) method_set: OnceLock<Box<[MethodSelection]>>,
    pub(crate) member_indices: OnceLock<Box<FxHashMap<Member, u32>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Basic(Basic),
    Pointer(Type),
    Slice(Type),
    Array(u64, Type),
    /// Key and element.
    Map(Type, Type),
    Chan(ChanDir, Type),
    Func(Signature),
    Struct(Box<[Field]>),
    Interface(Interface),
    /// A defined type with one argument for each of [`TypeDecl::params`].
    Named(TypeDecl, Box<[Type]>),
    Param(TypeDecl),
    /// The type of an expression that has no value, or several.
    Tuple(Box<[Type]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ChanDir {
    Both,
    Send,
    Receive,
}

/// A method's signature leaves out its receiver.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    /// The last one is a slice if the function is variadic.
    pub params: Box<[Type]>,
    pub results: Box<[Type]>,
    pub variadic: bool,
}

/// The name of a field or method. Ordered as method tables are: exported first, then by name, then by package path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    pub name: Name,
    /// The package that wrote the name, unless it is exported.
    pub package: Option<Package>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub member: Member,
    pub ty: Type,
    pub embedded: bool,
    pub tag: Box<[u8]>,
}

/// An interface with all that it embeds flattened into it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interface {
    /// Sorted by member.
    pub methods: Box<[Method]>,
    /// The union that a constraint restricts its types to, if it does.
    pub terms: Option<Box<[Term]>>,
    /// Whether it embeds `comparable`.
    pub comparable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Method {
    pub member: Member,
    pub signature: Type,
}

/// `T` or `~T` in a union.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Term {
    pub tilde: bool,
    pub ty: Type,
}

/// No letter has entered or left the upper case between the releases' versions of Unicode, so the newest serves all.
pub fn is_exported(name: Name) -> bool {
    name.chars().next().is_some_and(|first| {
        first.is_ascii_uppercase() || !first.is_ascii() && first.general_category() == GeneralCategory::UppercaseLetter
    })
}

impl Member {
    /// The member that `name` means when `package` writes it.
    pub fn new(name: Name, package: Package) -> Member {
        Member { name, package: (!is_exported(name)).then_some(package) }
    }

    pub fn is_exported(self) -> bool {
        self.package.is_none()
    }

    pub fn is_blank(self) -> bool {
        self.name == name!("_")
    }
}

impl Ord for Member {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |member: &Member| (member.package.is_some(), member.name, member.package.map(Package::path));
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Member {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Kind {
    /// Visits the types that this one is written with; for a defined type those are its arguments.
    pub fn for_each_part(&self, mut visit: impl FnMut(Type)) {
        match self {
            Kind::Basic(_) | Kind::Param(_) => {}
            Kind::Pointer(elem) | Kind::Slice(elem) | Kind::Array(_, elem) | Kind::Chan(_, elem) => visit(*elem),
            Kind::Map(key, elem) => [*key, *elem].into_iter().for_each(visit),
            Kind::Func(signature) => signature.params.iter().chain(&signature.results).copied().for_each(visit),
            Kind::Struct(fields) => fields.iter().for_each(|field| visit(field.ty)),
            Kind::Interface(interface) => {
                interface.methods.iter().for_each(|method| visit(method.signature));
                interface.terms.iter().flatten().for_each(|term| visit(term.ty));
            }
            Kind::Named(_, types) | Kind::Tuple(types) => types.iter().copied().for_each(visit),
        }
    }
}

impl TypeData {
    fn new(kind: Kind) -> TypeData {
        let mut has_params = matches!(kind, Kind::Param(_));
        let mut has_invalid = matches!(kind, Kind::Basic(Basic::Invalid));
        let mut weight = 1u32;
        kind.for_each_part(|part| {
            has_params |= part.0.has_params;
            has_invalid |= part.0.has_invalid;
            weight = weight.saturating_add(part.0.weight);
        });
        TypeData {
            kind,
            has_params,
            has_invalid,
            weight,
            underlying: OnceLock::new(),
            pointer: OnceLock::new(),
            layout: OnceLock::new(),
            comparable: OnceLock::new(),
            method_set: OnceLock::new(),
            member_indices: OnceLock::new(),
        }
    }
}

static TABLE: PerSession<DashMap<&Kind, Type, FxBuildHasher>> = PerSession::new(DashMap::default);
static BASIC_TYPES: PerSession<[TypeData; BASICS.len()]> =
    PerSession::new(|| std::array::from_fn(|index| TypeData::new(Kind::Basic(BASICS[index].0))));

impl Basic {
    #[inline]
    pub fn ty(self) -> Type {
        Type(&BASIC_TYPES[self as usize])
    }
}

/// Making types.
impl Type {
    pub fn new(kind: Kind) -> Type {
        if let Kind::Basic(basic) = kind {
            return basic.ty();
        }
        if let Some(known) = TABLE.get(&kind) {
            return *known;
        }
        let ty = Type(keep(TypeData::new(kind)));
        // If another thread has made the same type meanwhile, its handle stands.
        *TABLE.entry(ty.kind()).or_insert(ty)
    }

    pub fn pointer_to(self) -> Type {
        *self.0.pointer.get_or_init(|| Type::new(Kind::Pointer(self)))
    }

    pub fn slice_of(self) -> Type {
        Type::new(Kind::Slice(self))
    }

    pub fn array_of(self, len: u64) -> Type {
        Type::new(Kind::Array(len, self))
    }

    pub fn func(params: &[Type], results: &[Type], variadic: bool) -> Type {
        Type::new(Kind::Func(Signature { params: params.into(), results: results.into(), variadic }))
    }

    /// The type of an expression with these values: the type itself if there is just one.
    pub fn tuple(types: &[Type]) -> Type {
        static EMPTY: PerSession<Type> = PerSession::new(|| Type::new(Kind::Tuple(Box::new([]))));
        match types {
            [] => *EMPTY,
            [only] => *only,
            _ => Type::new(Kind::Tuple(types.into())),
        }
    }

    /// `interface{}`.
    pub fn any() -> Type {
        static ANY: PerSession<Type> = PerSession::new(|| Type::new(Kind::Interface(Interface::default())));
        *ANY
    }

    /// The predeclared `error`, which [`Package::universe`] declares.
    pub fn error() -> Type {
        Package::universe().objects()[0].ty()
    }

    /// The predeclared constraint `comparable`.
    pub fn comparable_constraint() -> Type {
        Package::universe().objects()[1].ty()
    }
}

/// Taking types apart. All but `kind` and `named` look through a defined type to its underlying one.
impl Type {
    #[inline]
    pub fn kind(self) -> &'static Kind {
        &self.0.kind
    }

    /// A type parameter is its own underlying type here; its constraint is [`TypeDecl::definition`].
    #[inline]
    pub fn underlying(self) -> Type {
        match self.kind() {
            Kind::Named(decl, args) => self.0.underlying.get().copied().unwrap_or_else(|| self.expand(*decl, args)),
            _ => self,
        }
    }

    fn expand(self, decl: TypeDecl, args: &[Type]) -> Type {
        // The checker may ask before the declaration is complete, and that answer must not last.
        let Some(definition) = decl.try_definition() else { return Basic::Invalid.ty() };
        let underlying = Subst::new(decl.params(), args).apply(definition);
        if decl.is_settled() { *self.0.underlying.get_or_init(|| underlying) } else { underlying }
    }

    /// The kind of the underlying type.
    #[inline]
    pub fn shape(self) -> &'static Kind {
        self.underlying().kind()
    }

    /// The declaration and type arguments of a defined type.
    pub fn named(self) -> Option<(TypeDecl, &'static [Type])> {
        if let Kind::Named(decl, args) = self.kind() { Some((*decl, args)) } else { None }
    }

    #[inline]
    pub fn basic(self) -> Option<Basic> {
        if let Kind::Basic(basic) = self.shape() { Some(*basic) } else { None }
    }

    pub fn signature(self) -> Option<&'static Signature> {
        if let Kind::Func(signature) = self.shape() { Some(signature) } else { None }
    }

    pub fn interface(self) -> Option<&'static Interface> {
        if let Kind::Interface(interface) = self.shape() { Some(interface) } else { None }
    }

    pub fn is_interface(self) -> bool {
        self.interface().is_some()
    }

    /// What a pointer points to.
    pub fn pointee(self) -> Option<Type> {
        if let Kind::Pointer(elem) = self.shape() { Some(*elem) } else { None }
    }

    /// The element of a pointer, slice, array, map or channel.
    pub fn elem(self) -> Option<Type> {
        match self.shape() {
            Kind::Pointer(elem) | Kind::Slice(elem) | Kind::Array(_, elem) => Some(*elem),
            Kind::Map(_, elem) | Kind::Chan(_, elem) => Some(*elem),
            _ => None,
        }
    }

    /// A struct's fields; none for any other type.
    pub fn fields(self) -> &'static [Field] {
        if let Kind::Struct(fields) = self.shape() { fields } else { &[] }
    }

    /// The types of the values of an expression of this type: the inverse of [`Type::tuple`].
    pub fn values(&self) -> &[Type] {
        if let Kind::Tuple(types) = self.kind() { types } else { std::slice::from_ref(self) }
    }

    /// Whether a type parameter occurs in it, so that substitution may change it.
    #[inline]
    pub fn has_params(self) -> bool {
        self.0.has_params
    }

    /// Whether it was written with a type that had an error.
    #[inline]
    pub fn has_invalid(self) -> bool {
        self.0.has_invalid
    }

    /// How many types it takes to spell this one out. Aliases and instances can make that exponential.
    pub fn weight(self) -> u32 {
        self.0.weight
    }

    /// Whether `==` is defined on it. A type parameter counts as comparable: the checker asks its constraint.
    pub fn is_comparable(self) -> bool {
        let ty = self.underlying();
        match ty.kind() {
            Kind::Slice(_) | Kind::Map(..) | Kind::Func(_) | Kind::Tuple(_) => false,
            Kind::Array(_, elem) => elem.is_comparable(),
            Kind::Struct(fields) => {
                *ty.0.comparable.get_or_init(|| fields.iter().all(|field| field.ty.is_comparable()))
            }
            _ => true,
        }
    }
}

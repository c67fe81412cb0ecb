//! Declared functions, variables, constants and types.
//!
//! An object is made with its name alone, so that declarations can refer to each other. The rest is set once: by the
//! checker, or on first use from export data.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use ingot_base::{Name, Pos, keep};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::tree::Body;
use crate::{Basic, Kind, Member, Package, Signature, Subst, Type, Value};

/// What every object has.
pub(crate) struct Header {
    package: Package,
    name: Name,
    pos: Pos,
    /// Its place among its package's objects or, once they are stored, its row there.
    index: AtomicU32,
}

impl Header {
    fn new(package: Package, name: Name, pos: Pos) -> Header {
        Header { package, name, pos, index: AtomicU32::new(u32::MAX) }
    }
}

macro_rules! header_accessors {
    ($($handle:ident)*) => {$(
        impl $handle {
            pub fn package(self) -> Package {
                self.header().package
            }

            pub fn name(self) -> Name {
                self.header().name
            }

            pub fn pos(self) -> Pos {
                self.header().pos
            }
        }

        impl fmt::Display for $handle {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}.{}", self.package().name(), self.name())
            }
        }
    )*};
}
header_accessors!(Object Func Global Const TypeDecl);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Func(Func),
    Global(Global),
    Const(Const),
    Type(TypeDecl),
}

impl Object {
    pub(crate) fn header(self) -> &'static Header {
        match self {
            Object::Func(func) => func.header(),
            Object::Global(global) => global.header(),
            Object::Const(constant) => constant.header(),
            Object::Type(decl) => decl.header(),
        }
    }

    pub(crate) fn index(self) -> u32 {
        self.header().index.load(Ordering::Relaxed)
    }

    pub(crate) fn set_index(self, index: u32) {
        self.header().index.store(index, Ordering::Relaxed);
    }

    pub fn ty(self) -> Type {
        match self {
            Object::Func(func) => func.ty(),
            Object::Global(global) => global.ty(),
            Object::Const(constant) => constant.ty(),
            Object::Type(decl) => decl.ty(),
        }
    }

    /// Reads a cell of this object, first filling it from export data if that is where the package came from.
    #[inline]
    fn load<T>(self, cell: &'static OnceLock<T>) -> Option<&'static T> {
        cell.get().or_else(|| {
            self.package().load(self);
            cell.get()
        })
    }

    #[inline]
    fn expect<T>(self, cell: &'static OnceLock<T>) -> &'static T {
        self.load(cell).unwrap_or_else(|| panic!("{self} is used before it is checked"))
    }
}

bitflags::bitflags! {
    /// The `//go:` directives of a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Pragmas: u16 {
        const NOSPLIT = 1;
        const NOESCAPE = 1 << 1;
        const NOINLINE = 1 << 2;
        const NORACE = 1 << 3;
        const NOCHECKPTR = 1 << 4;
        const SYSTEMSTACK = 1 << 5;
        const NOWRITEBARRIER = 1 << 6;
        const NOWRITEBARRIERREC = 1 << 7;
        const YESWRITEBARRIERREC = 1 << 8;
        const UINTPTRKEEPALIVE = 1 << 9;
        const UINTPTRESCAPES = 1 << 10;
        const CGO_UNSAFE_ARGS = 1 << 11;
    }
}

handle! {
    /// A declared function or method.
    Func(FuncData)
}

pub(crate) struct FuncData {
    header: Header,
    facts: OnceLock<FuncFacts>,
    shared_body: OnceLock<Body>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FuncFacts {
    /// The signature, without the receiver.
    pub ty: Type,
    /// `T` or `*T`, for a method.
    pub receiver: Option<Type>,
    /// A method of a generic type has that type's own parameters first, whatever its receiver calls them.
    pub type_params: Box<[Type]>,
    pub pragmas: Pragmas,
    /// The symbol that `//go:linkname` gives it. The form with one argument gives it its own, `path.name`.
    pub linkname: Option<Name>,
    pub has_body: bool,
}

impl Func {
    pub fn new(package: Package, name: Name, pos: Pos) -> Func {
        let header = Header::new(package, name, pos);
        Func(keep(FuncData { header, facts: OnceLock::new(), shared_body: OnceLock::new() }))
    }

    fn header(self) -> &'static Header {
        &self.0.header
    }

    pub fn define(self, facts: FuncFacts) {
        self.0.facts.get_or_init(|| facts);
    }

    pub fn share_body(self, body: Body) {
        self.0.shared_body.get_or_init(|| body);
    }

    pub fn try_facts(self) -> Option<&'static FuncFacts> {
        Object::Func(self).load(&self.0.facts)
    }

    pub fn facts(self) -> &'static FuncFacts {
        Object::Func(self).expect(&self.0.facts)
    }

    pub fn ty(self) -> Type {
        self.facts().ty
    }

    pub fn signature(self) -> &'static Signature {
        self.ty().signature().expect("a function has a function type")
    }

    pub fn receiver(self) -> Option<Type> {
        self.facts().receiver
    }

    pub fn has_pointer_receiver(self) -> bool {
        self.receiver().is_some_and(|receiver| matches!(receiver.kind(), Kind::Pointer(_)))
    }

    pub fn type_params(self) -> &'static [Type] {
        &self.facts().type_params
    }

    /// How many of the type parameters are those of a method's receiver.
    pub fn receiver_type_params(self) -> usize {
        let base = self.receiver().map(|ty| if let Kind::Pointer(elem) = ty.kind() { *elem } else { ty });
        base.and_then(Type::named).map_or(0, |(_, args)| args.len())
    }

    /// The type parameters that follow its name.
    pub fn own_type_params(self) -> &'static [Type] {
        &self.type_params()[self.receiver_type_params()..]
    }

    /// Whether it has type parameters, its own or its receiver's.
    pub fn is_generic(self) -> bool {
        !self.type_params().is_empty()
    }

    pub fn pragmas(self) -> Pragmas {
        self.facts().pragmas
    }

    pub fn linkname(self) -> Option<Name> {
        self.facts().linkname
    }

    pub fn has_body(self) -> bool {
        self.facts().has_body
    }

    pub fn member(self) -> Member {
        Member::new(self.name(), self.package())
    }

    /// The body, if importers need it: that of anything generic, or of a function that static data may be made by.
    pub fn shared_body(self) -> Option<&'static Body> {
        if self.0.shared_body.get().is_none() {
            self.package().load_body(self);
        }
        self.0.shared_body.get()
    }
}

/// A function or method with an argument for each of its [`Func::type_params`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FuncRef {
    pub func: Func,
    pub type_args: Box<[Type]>,
}

impl FuncRef {
    /// What to apply to the types in the function's signature and body.
    pub fn subst(&self) -> Subst<'_> {
        Subst::new(self.func.type_params(), &self.type_args)
    }

    /// The arguments for [`Func::own_type_params`].
    pub fn own_type_args(&self) -> &[Type] {
        &self.type_args[self.func.receiver_type_params()..]
    }

    /// The same function of the same receiver, with these arguments for its own type parameters.
    pub fn with_own_type_args(&self, args: &[Type]) -> FuncRef {
        let of_receiver = &self.type_args[..self.func.receiver_type_params()];
        FuncRef { func: self.func, type_args: [of_receiver, args].concat().into() }
    }

    /// The instance's signature, without the receiver.
    pub fn ty(&self) -> Type {
        self.subst().apply(self.func.ty())
    }

    pub fn receiver(&self) -> Option<Type> {
        self.func.receiver().map(|receiver| self.subst().apply(receiver))
    }
}

impl From<Func> for FuncRef {
    fn from(func: Func) -> FuncRef {
        FuncRef { func, type_args: Box::new([]) }
    }
}

handle! {
    /// A package-level variable.
    Global(GlobalData)
}

pub(crate) struct GlobalData {
    header: Header,
    facts: OnceLock<(Type, Option<Name>)>,
}

impl Global {
    pub fn new(package: Package, name: Name, pos: Pos) -> Global {
        Global(keep(GlobalData { header: Header::new(package, name, pos), facts: OnceLock::new() }))
    }

    fn header(self) -> &'static Header {
        &self.0.header
    }

    pub fn define(self, ty: Type, linkname: Option<Name>) {
        self.0.facts.get_or_init(|| (ty, linkname));
    }

    pub fn ty(self) -> Type {
        Object::Global(self).expect(&self.0.facts).0
    }

    /// As [`FuncFacts::linkname`].
    pub fn linkname(self) -> Option<Name> {
        Object::Global(self).expect(&self.0.facts).1
    }
}

handle! {
    /// A package-level constant. Its type may be untyped.
    Const(ConstData)
}

pub(crate) struct ConstData {
    header: Header,
    facts: OnceLock<(Type, Value)>,
}

impl Const {
    pub fn new(package: Package, name: Name, pos: Pos) -> Const {
        Const(keep(ConstData { header: Header::new(package, name, pos), facts: OnceLock::new() }))
    }

    fn header(self) -> &'static Header {
        &self.0.header
    }

    pub fn define(self, ty: Type, value: Value) {
        self.0.facts.get_or_init(|| (ty, value));
    }

    pub fn ty(self) -> Type {
        Object::Const(self).expect(&self.0.facts).0
    }

    pub fn value(self) -> &'static Value {
        &Object::Const(self).expect(&self.0.facts).1
    }
}

handle! {
    /// The declaration of a defined type, an alias or a type parameter.
    TypeDecl(TypeDeclData)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeRole {
    Defined,
    /// A type defined in a function. `number` counts such types through the package, from 1. The first `inherited`
    /// of its parameters are those of the enclosing function.
    Local {
        number: u32,
        inherited: u32,
    },
    Alias,
    Parameter,
}

pub(crate) struct TypeDeclData {
    header: Header,
    role: TypeRole,
    soundness: AtomicU8,
    params: OnceLock<Box<[Type]>>,
    definition: OnceLock<Type>,
    methods: OnceLock<Box<[Func]>>,
    methods_by_name: OnceLock<FxHashMap<Name, Func>>,
    ty: OnceLock<Type>,
}

/// Whether a definition may still be withdrawn because the type turns out to contain itself.
#[repr(u8)]
enum Soundness {
    Unknown,
    Sound,
    Withdrawn,
}

impl TypeDecl {
    pub fn new(package: Package, name: Name, pos: Pos, role: TypeRole) -> TypeDecl {
        TypeDecl(keep(TypeDeclData {
            header: Header::new(package, name, pos),
            role,
            soundness: AtomicU8::new(Soundness::Unknown as u8),
            params: OnceLock::new(),
            definition: OnceLock::new(),
            methods: OnceLock::new(),
            methods_by_name: OnceLock::new(),
            ty: OnceLock::new(),
        }))
    }

    fn header(self) -> &'static Header {
        &self.0.header
    }

    pub fn set_params(self, params: Box<[Type]>) {
        self.0.params.get_or_init(|| params);
    }

    pub fn define(self, definition: Type) {
        self.0.definition.get_or_init(|| definition);
    }

    pub fn set_methods(self, methods: Box<[Func]>) {
        self.0.methods.get_or_init(|| methods);
    }

    /// Makes the definition final or, if the type contains itself, withdraws it, so that no walk over fields loops.
    pub fn settle(self, sound: bool) {
        self.0.soundness.store(if sound { Soundness::Sound } else { Soundness::Withdrawn } as u8, Ordering::Release);
    }

    pub fn is_settled(self) -> bool {
        self.0.soundness.load(Ordering::Acquire) != Soundness::Unknown as u8
    }

    pub fn role(self) -> TypeRole {
        self.0.role
    }

    pub fn params(self) -> &'static [Type] {
        Object::Type(self).load(&self.0.params).map_or(&[], |params| params)
    }

    pub fn is_generic(self) -> bool {
        !self.params().is_empty()
    }

    pub fn try_definition(self) -> Option<Type> {
        let definition = *Object::Type(self).load(&self.0.definition)?;
        let withdrawn = self.0.soundness.load(Ordering::Acquire) == Soundness::Withdrawn as u8;
        Some(if withdrawn { Basic::Invalid.ty() } else { definition })
    }

    /// A defined type's underlying type, what an alias stands for, or a type parameter's constraint.
    pub fn definition(self) -> Type {
        self.try_definition().unwrap_or(Basic::Invalid.ty())
    }

    /// The methods declared on it, with either kind of receiver, in source order.
    pub fn methods(self) -> &'static [Func] {
        Object::Type(self).load(&self.0.methods).map_or(&[], |methods| methods)
    }

    pub fn method(self, member: Member) -> Option<Func> {
        if member.package.is_some_and(|package| package != self.package()) {
            return None;
        }
        let methods = self.methods();
        if methods.len() <= crate::lookup::LINEAR_SEARCH_LIMIT {
            return methods.iter().copied().find(|method| method.name() == member.name);
        }
        let by_name = self.0.methods_by_name.get_or_init(|| methods.iter().map(|&func| (func.name(), func)).collect());
        by_name.get(&member.name).copied()
    }

    /// The declared type; for a generic one, its instance with its own parameters.
    pub fn ty(self) -> Type {
        match self.role() {
            TypeRole::Alias => self.definition(),
            TypeRole::Parameter => *self.0.ty.get_or_init(|| Type::new(Kind::Param(self))),
            TypeRole::Defined | TypeRole::Local { .. } => self.0.ty.get().copied().unwrap_or_else(|| {
                let ty = self.instantiate(self.params());
                *self.0.ty.get_or_init(|| ty)
            }),
        }
    }

    pub fn instantiate(self, args: &[Type]) -> Type {
        match self.role() {
            TypeRole::Alias => Subst::new(self.params(), args).apply(self.definition()),
            _ => Type::new(Kind::Named(self, args.into())),
        }
    }
}

//! Package-level declarations as their source writes them, for Go's own tools.
//!
//! A [`Type`] has lost what those tools show and generate code from: aliases, the names of parameters, which interfaces
//! are embedded, and positions.

use ingot_base::{Name, Pos, name};
use serde::{Deserialize, Serialize};

use crate::{Basic, ChanDir, Kind, Package, Signature, Type, TypeDecl, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Written {
    Basic(Basic),
    /// `any`, `byte`, `comparable`, `error` or `rune`.
    Predeclared(Name),
    /// A defined type or an alias, with its type arguments.
    Named(TypeDecl, Vec<Written>),
    /// By its place among the type parameters of the declaration, a receiver's first.
    Param(usize),
    Pointer(Box<Written>),
    Slice(Box<Written>),
    Array(u64, Box<Written>),
    Map(Box<Written>, Box<Written>),
    Chan(ChanDir, Box<Written>),
    Func(WrittenSignature),
    Struct(Vec<WrittenField>),
    /// An implicit one stands for a constraint such as `~int`, which is written without the keyword.
    Interface {
        methods: Vec<(Label, WrittenSignature)>,
        embedded: Vec<Written>,
        is_implicit: bool,
    },
    /// Each term, with whether it has a tilde.
    Union(Vec<(bool, Written)>),
}

/// A name that a package gives to a parameter, field or method. It is empty for a parameter that has none.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Label {
    pub package: Package,
    pub name: Name,
    pub pos: Option<Pos>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenSignature {
    /// The last one is a slice if the function is variadic.
    pub params: Vec<(Label, Written)>,
    pub results: Vec<(Label, Written)>,
    pub variadic: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenField {
    pub label: Label,
    pub ty: Written,
    pub embedded: bool,
    pub tag: Box<[u8]>,
}

/// Each with its constraint.
pub type TypeParams = Vec<(Label, Written)>;

#[derive(Debug, Serialize, Deserialize)]
pub enum Declaration {
    Const(Written, Value),
    Var(Written),
    Func(TypeParams, WrittenSignature),
    Alias(TypeParams, Written),
    /// What follows the name, which need not be the underlying type.
    Type(TypeParams, Written, Vec<WrittenMethod>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WrittenMethod {
    pub label: Label,
    /// What the receiver calls its type's parameters.
    pub receiver_params: Vec<Label>,
    pub receiver: (Label, Written),
    pub own_params: TypeParams,
    pub signature: WrittenSignature,
}

impl Written {
    /// For a type that is inferred, as a declaration of `package` could write it.
    pub fn of(ty: Type, package: Package) -> Written {
        let part = |ty: &Type| Box::new(Written::of(*ty, package));
        let label = |name, owner: Option<Package>| Label { package: owner.unwrap_or(package), name, pos: None };
        let signature = |Signature { params, results, variadic }: &Signature| {
            let unnamed = |types: &[Type]| types.iter().map(|ty| (label(name!(""), None), *part(ty))).collect();
            WrittenSignature { params: unnamed(params), results: unnamed(results), variadic: *variadic }
        };
        match ty.kind() {
            Kind::Basic(basic) => Written::Basic(*basic),
            Kind::Named(decl, _) if decl.package() == Package::universe() => Written::Predeclared(decl.name()),
            Kind::Named(decl, args) => Written::Named(*decl, args.iter().map(|arg| *part(arg)).collect()),
            Kind::Pointer(elem) => Written::Pointer(part(elem)),
            Kind::Slice(elem) => Written::Slice(part(elem)),
            Kind::Array(len, elem) => Written::Array(*len, part(elem)),
            Kind::Map(key, elem) => Written::Map(part(key), part(elem)),
            Kind::Chan(dir, elem) => Written::Chan(*dir, part(elem)),
            Kind::Func(func) => Written::Func(signature(func)),
            Kind::Struct(fields) => Written::Struct(Vec::from_iter(fields.iter().map(|field| WrittenField {
                label: label(field.member.name, field.member.package),
                ty: *part(&field.ty),
                embedded: field.embedded,
                tag: field.tag.clone(),
            }))),
            Kind::Interface(_) if ty == Type::any() => Written::Predeclared(name!("any")),
            Kind::Interface(interface) => {
                let methods = interface.methods.iter().filter_map(|method| {
                    Some((label(method.member.name, method.member.package), signature(method.signature.signature()?)))
                });
                let embedded =
                    Vec::from_iter(interface.comparable.then_some(Written::Predeclared(name!("comparable"))));
                Written::Interface { methods: methods.collect(), embedded, is_implicit: false }
            }
            Kind::Param(_) | Kind::Tuple(_) => unreachable!("nothing at package level has the type {ty}"),
        }
    }

    /// Puts the arguments in place of the type parameters.
    pub fn instantiate(&mut self, args: &[Written]) {
        let in_signature = |signature: &mut WrittenSignature| {
            signature.params.iter_mut().chain(&mut signature.results).for_each(|(_, ty)| ty.instantiate(args));
        };
        match self {
            Written::Basic(_) | Written::Predeclared(_) => {}
            Written::Param(index) => *self = args[*index].clone(),
            Written::Named(_, parts) => parts.iter_mut().for_each(|part| part.instantiate(args)),
            Written::Pointer(elem) | Written::Slice(elem) | Written::Array(_, elem) | Written::Chan(_, elem) => {
                elem.instantiate(args);
            }
            Written::Map(key, elem) => [key, elem].into_iter().for_each(|part| part.instantiate(args)),
            Written::Func(signature) => in_signature(signature),
            Written::Struct(fields) => fields.iter_mut().for_each(|field| field.ty.instantiate(args)),
            Written::Interface { methods, embedded, .. } => {
                methods.iter_mut().for_each(|(_, signature)| in_signature(signature));
                embedded.iter_mut().for_each(|part| part.instantiate(args));
            }
            Written::Union(terms) => terms.iter_mut().for_each(|(_, term)| term.instantiate(args)),
        }
    }
}

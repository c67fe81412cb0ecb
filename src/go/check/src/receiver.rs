//! The receivers of methods, and which type each method belongs to.

use ingot_syntax::ast::{ExprId, ExprKind, File};
use ingot_types::{Basic, Func, Kind, Object, Type, TypeDecl, TypeRole};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::{Checked, Checker, Entry, Source};
use crate::collect::is_from_cgo;
use crate::scope::is_blank;

/// A receiver's type as it is written: `*T[P, Q]`.
pub struct ReceiverSyntax<'a> {
    pub pointer: bool,
    pub base: ExprId,
    pub type_params: &'a [ExprId],
}

impl ReceiverSyntax<'_> {
    pub fn new(file: &File, ty: ExprId) -> ReceiverSyntax<'_> {
        let (pointer, ty) = match file[file.unparen(ty)].kind {
            ExprKind::Unary { op: ingot_syntax::UnaryOp::Deref, operand } => (true, file.unparen(operand)),
            _ => (false, file.unparen(ty)),
        };
        match file[ty].kind {
            ExprKind::Index { base, args } => ReceiverSyntax { pointer, base, type_params: &file[args] },
            _ => ReceiverSyntax { pointer, base: ty, type_params: &[] },
        }
    }
}

impl Checker<'_> {
    pub fn attach_methods(&mut self) {
        let mut methods: FxHashMap<TypeDecl, Vec<Func>> = FxHashMap::default();
        let mut first_at = FxHashMap::default();
        for id in self.entries.keys() {
            let Entry { object: Object::Func(func), source: Source::Func(decl), file, .. } = self.entries[id] else {
                continue;
            };
            let Some(owner) = decl.receiver.and_then(|receiver| self.method_owner(file, receiver.ty)) else { continue };
            if is_blank(func.name()) {
                continue;
            }
            let first = *first_at.entry((owner, func.name())).or_insert(func);
            if first == func {
                methods.entry(owner).or_default().push(func);
            } else {
                self.error(
                    func.pos(),
                    format!("method {}.{} already declared at {}", owner.name(), func.name(), first.pos()),
                );
            }
        }
        methods.into_iter().for_each(|(owner, methods)| owner.set_methods(methods.into()));
    }

    /// The defined type that a receiver names, found by following aliases in the syntax: a constant expression may
    /// select a method before any type is resolved. The way may pass one pointer, and no instance of a generic alias.
    fn method_owner(&self, file: usize, ty: ExprId) -> Option<TypeDecl> {
        let mut syntax = &self.files[file];
        let ReceiverSyntax { mut pointer, mut base, .. } = ReceiverSyntax::new(syntax, ty);
        let mut aliases = FxHashSet::default();
        loop {
            let ExprKind::Name(name) = syntax[base].kind else { return None };
            let entry = &self.entries[*self.package_scope.get(&name)?];
            let (Object::Type(owner), Source::Type(decl)) = (entry.object, entry.source) else { return None };
            if !decl.alias {
                return Some(owner);
            }
            syntax = &self.files[entry.file];
            let aliased = ReceiverSyntax::new(syntax, decl.ty);
            let is_generic = !decl.type_params.is_empty() || !aliased.type_params.is_empty();
            if !aliases.insert(name) || is_generic || pointer && aliased.pointer {
                return None;
            }
            (pointer, base) = (pointer || aliased.pointer, aliased.base);
        }
    }

    /// A receiver's type, and the type parameters of its base type.
    pub fn receiver(&mut self, source: ExprId) -> Checked<(Type, Vec<Type>)> {
        let syntax = ReceiverSyntax::new(self.file, source);
        let ty = if syntax.type_params.is_empty() {
            self.type_expr(source)
        } else {
            let Some(decl) = self.generic_type(syntax.base) else {
                let ty = self.type_expr(syntax.base);
                return self.fail(syntax.base, format!("{} is not a generic type", self.show(ty)));
            };
            if decl.role() == TypeRole::Alias {
                return self.fail(source, format!("cannot define methods on generic alias {}", decl.name()));
            }
            let (have, want) = (syntax.type_params.len(), decl.params().len());
            if have != want {
                return self
                    .fail(source, format!("receiver names {have} type parameters, but {} has {want}", decl.name()));
            }
            self.require(18, syntax.base, "type instantiation");
            if syntax.pointer { decl.ty().pointer_to() } else { decl.ty() }
        };
        let base = if let Kind::Pointer(elem) = ty.kind() { *elem } else { ty };
        let underlying = self.force_underlying(base)?;
        let problem = match (base.kind(), underlying.kind()) {
            (Kind::Named(decl, _), _) if decl.package() != self.package => "it belongs to another package",
            (Kind::Named(decl, _), _) if self.is_c_type(*decl) => "it is a type of C",
            (Kind::Named(..), _) if self.method_owner(self.cx.file, source).is_none() => {
                "it is an instance of a generic type"
            }
            (_, Kind::Pointer(_) | Kind::Interface(_) | Kind::Basic(Basic::UnsafePointer)) => {
                "it is a pointer or an interface"
            }
            (Kind::Named(_, args), _) => return Ok((ty, args.to_vec())),
            _ => "it is not a type defined in this package",
        };
        self.fail(syntax.base, format!("invalid receiver type {}: {problem}", self.show(base)))
    }

    fn is_c_type(&self, decl: TypeDecl) -> bool {
        let entry = self.entry_of.get(&Object::Type(decl));
        decl.name().starts_with("_Ctype_") || entry.is_some_and(|&id| is_from_cgo(&self.files[self.entries[id].file]))
    }
}

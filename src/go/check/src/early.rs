//! Expressions that are checked early, while declarations are still being resolved.
//!
//! These stand in the length of an array, or in something that a length mentions. Their trees are never used, and
//! `unsafe.Sizeof` or `len` needs only the layout of its operand. A function value is one word whatever its signature
//! and body say, so those may mention the very declaration that is waiting for the length.

use ingot_base::Name;
use ingot_syntax::ast::{self, ExprId};
use ingot_types::tree::ExprKind;
use ingot_types::{Object, Type, TypeDecl};
use rustc_hash::FxHashSet;

use crate::checker::{Checker, Entry, Source, State};
use crate::function::Closure;
use crate::operand::{Mode, Operand};

/// The names of the types whose underlying types make up that of a type expression.
fn defining_names(file: &ast::File, ty: ExprId) -> Vec<Name> {
    let (mut names, mut pending) = (Vec::new(), vec![ty]);
    while let Some(ty) = pending.pop() {
        match file[ty].kind {
            ast::ExprKind::Name(name) => names.push(name),
            ast::ExprKind::Paren(inner) | ast::ExprKind::Index { base: inner, .. } => pending.push(inner),
            ast::ExprKind::Binary { left, right, .. } => pending.extend([left, right]),
            ast::ExprKind::InterfaceType(elements) => pending.extend(file[elements].iter().map(|element| element.ty)),
            _ => {}
        }
    }
    names
}

impl Checker<'_> {
    /// The function in `f` or `f[T]`, if its signature is being resolved.
    #[inline]
    pub fn unfinished_func(&self, source: ExprId) -> Option<Object> {
        if !self.types_pending {
            return None;
        }
        let base = if let ast::ExprKind::Index { base, .. } = self.file[source].kind { base } else { source };
        let ast::ExprKind::Name(name) = self.file[base].kind else { return None };
        let entry = &self.entries[*self.package_scope.get(&name)?];
        let is_unfinished = entry.state == State::Open && matches!(entry.source, Source::Func(_));
        (is_unfinished && self.cx.scopes.get(name).is_none()).then_some(entry.object)
    }

    /// A value with the layout of an unfinished function.
    pub fn stand_in_for_func(&mut self, source: ExprId) -> Operand {
        self.check_again_later(source);
        self.make(Mode::Value, ExprKind::Zero, Type::func(&[], &[], false), source)
    }

    /// Checks the whole of an expression once types are known, with the names that are visible now.
    pub fn check_again_later(&mut self, source: ExprId) {
        if self.cx.is_draft {
            return;
        }
        let (scopes, closures) = (self.cx.scopes.clone(), self.cx.closures.len());
        let (entry, iota, type_params) = (self.cx.entry, self.cx.iota, self.cx.type_params);
        self.once_types_are_known(move |this| {
            (this.cx.scopes, this.cx.entry, this.cx.iota, this.cx.type_params) = (scopes, entry, iota, type_params);
            this.cx.closures.resize_with(closures, Closure::default);
            _ = this.value(source);
        });
    }

    /// Whether a type's definition is being resolved, or needs one that is: as `type U T` and `type U interface { T }`
    /// need that of `T`. The syntax tells, without resolving anything.
    pub fn is_defined_by_open_type(&self, decl: TypeDecl) -> bool {
        let mut pending = Vec::from_iter(self.entry_of.get(&Object::Type(decl)).copied());
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            let Entry { object: Object::Type(decl), source: Source::Type(syntax), file, state, .. } = self.entries[id]
            else {
                continue;
            };
            if decl.try_definition().is_some() || !seen.insert(id) {
                continue;
            }
            if state == State::Open {
                return true;
            }
            let names = defining_names(&self.files[file], syntax.ty);
            pending.extend(names.iter().filter_map(|name| self.package_scope.get(name)));
        }
        false
    }

    /// Forgets the types that variables got from drafts of their initialisers, which may have used stand-ins.
    pub fn discard_drafts(&mut self) {
        for entry in self.entries.values_mut() {
            if matches!(entry.source, Source::Var(..)) && entry.type_alone.take().is_some() {
                entry.state = State::Waiting;
            }
        }
    }
}

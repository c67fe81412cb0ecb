//! Interface types, unions, and the declaration of type parameters.

use ingot_base::Pos;
use ingot_syntax::ast::{self, ExprId, ExprKind, List};
use ingot_syntax::{BinaryOp, UnaryOp};
use ingot_types::{Interface, Kind, Member, Method, Object, Package, Term, Type, TypeDecl, TypeRole};
use rustc_hash::FxHashMap;

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::scope::{Meaning, is_blank};
use crate::type_set;

/// Each term is compared with every other, so their number is limited, as it is by the stock compiler.
const MAX_TERMS: usize = 100;

fn of_terms(terms: Option<Vec<Term>>) -> Interface {
    Interface { terms: terms.map(Into::into), ..Interface::default() }
}

impl Checker<'_> {
    pub fn interface_type(&mut self, elements: List<ast::Field>) -> Type {
        let elements = &self.file[elements];
        let mut whole = Interface::default();
        let mut methods: FxHashMap<Member, (Type, Pos)> = FxHashMap::default();
        for (ident, source) in elements.iter().filter_map(|element| Some((element.name?, element.ty))) {
            let outer = std::mem::replace(&mut self.open_outside_method, self.open.len());
            let signature = self.type_expr(source);
            self.open_outside_method = outer;
            if is_blank(ident.name) {
                self.error(ident.pos, "an interface method must have a name other than _");
            } else if methods.insert(self.member(ident.name), (signature, ident.pos)).is_some() {
                self.error(ident.pos, format!("duplicate method {}", ident.name));
            }
        }
        let mut sound = true;
        for element in elements.iter().filter(|element| element.name.is_none()) {
            let Ok(embedded) = self.interface_element(element.ty) else {
                sound = false;
                continue;
            };
            let pos = self.file.start(element.ty);
            for Method { member, signature } in embedded.methods {
                let Some((other, other_pos)) = methods.insert(member, (signature, pos)) else { continue };
                if other != signature || !self.allows(14) {
                    self.error(pos.max(other_pos), format!("duplicate method {}", member.name));
                }
            }
            whole.comparable |= embedded.comparable;
            whole.terms = type_set::intersect(whole.terms, embedded.terms);
        }
        whole.methods = methods.into_iter().map(|(member, (signature, _))| Method { member, signature }).collect();
        whole.methods.sort_unstable_by_key(|method| method.member);
        if sound { Type::new(Kind::Interface(whole)) } else { invalid() }
    }

    /// The terms of `A | ~B | C`, each with whether it has a tilde.
    pub fn union_syntax(&self, mut source: ExprId) -> Vec<(bool, ExprId)> {
        let mut terms = Vec::new();
        while let ExprKind::Binary { op: BinaryOp::Or, left, right } = self.file[source].kind {
            terms.push(right);
            source = left;
        }
        let split_tilde = |term| match self.file[term] {
            ast::Expr { kind: ExprKind::Unary { op: UnaryOp::Tilde, operand }, .. } => (true, operand),
            _ => (false, term),
        };
        terms.into_iter().chain([source]).rev().map(split_tilde).collect()
    }

    /// An embedded interface, a single type or a union, as an interface.
    fn interface_element(&mut self, source: ExprId) -> Checked<Interface> {
        let syntax = self.union_syntax(source);
        if let Some(&(_, extra)) = syntax.get(MAX_TERMS) {
            return self.too_many_terms(extra);
        }
        let terms: Vec<_> = syntax.iter().map(|&(tilde, source)| self.term(tilde, source)).collect();
        let terms = terms.into_iter().collect::<Checked<Vec<_>>>()?;
        if let [only] = terms[..]
            && let Some(interface) = only.ty.interface()
        {
            self.require_for_imported_constraint(only.ty, source);
            return Ok(interface.clone());
        }
        self.require(18, source, "embedding a union or a type that is not an interface");
        let mut union = Some(Vec::new());
        for (index, (&term, &(_, source))) in terms.iter().zip(&syntax).enumerate() {
            // No type has an underlying type such as this, so the term adds nothing.
            if term.tilde && term.ty.underlying() != term.ty {
                let (ty, underlying) = (self.show(term.ty), self.show(term.ty.underlying()));
                self.error(source, format!("invalid use of ~: the underlying type of {ty} is {underlying}"));
                continue;
            }
            let Some(interface) = term.ty.interface() else {
                let mut earlier = terms[..index].iter().filter(|other| !other.ty.is_interface());
                if let Some(other) = earlier.find(|&&other| type_set::overlap(term, other)) {
                    self.error(source, format!("overlapping terms {} and {}", self.show(term.ty), self.show(other.ty)));
                }
                union.iter_mut().for_each(|union| type_set::add_term(union, term));
                continue;
            };
            if !interface.methods.is_empty() || interface.comparable {
                let problem = if interface.comparable { "is or embeds comparable" } else { "has methods" };
                return self.fail(source, format!("cannot use {} in a union: it {problem}", self.show(term.ty)));
            }
            match (&mut union, &interface.terms) {
                (Some(union), Some(inner)) => inner.iter().for_each(|&term| type_set::add_term(union, term)),
                _ => union = None,
            }
        }
        if union.as_ref().is_some_and(|union| union.len() > MAX_TERMS) {
            return self.too_many_terms(source);
        }
        Ok(of_terms(union))
    }

    fn too_many_terms<T>(&mut self, at: ExprId) -> Checked<T> {
        self.fail(at, format!("a union cannot have more than {MAX_TERMS} terms"))
    }

    /// A file from before type parameters may not build on a constraint of a newer package.
    pub fn require_for_imported_constraint(&mut self, ty: Type, source: ExprId) {
        let is_imported = |(decl, _): (TypeDecl, _)| ![self.package, Package::universe()].contains(&decl.package());
        if !self.allows(18) && ty.named().is_some_and(is_imported) && type_set::is_only_constraint(ty) {
            self.require(18, source, format!("using the constraint {}", self.show(ty)));
        }
    }

    fn term(&mut self, tilde: bool, source: ExprId) -> Checked<Term> {
        let ty = self.type_expr(source);
        let underlying = self.force_underlying(ty)?;
        if underlying == invalid() {
            return Err(Reported);
        }
        if matches!(ty.kind(), Kind::Param(_)) {
            return self.fail(source, "a term cannot be a type parameter");
        }
        if tilde && underlying.is_interface() {
            return self.fail(source, format!("invalid use of ~: {} is an interface", self.show(ty)));
        }
        Ok(Term { tilde, ty })
    }

    pub fn new_type_params(&mut self, fields: List<ast::Field>) -> Vec<Type> {
        let idents = self.file[fields].iter().filter_map(|field| field.name);
        let decls: Vec<_> =
            idents.map(|it| TypeDecl::new(self.package, it.name, it.pos, TypeRole::Parameter)).collect();
        if let Some(first) = decls.first() {
            self.require(18, first.pos(), "a type parameter");
        }
        self.inner_objects.extend(decls.iter().copied().map(Object::Type));
        decls.into_iter().map(TypeDecl::ty).collect()
    }

    pub fn bind_type_params(&mut self, fields: List<ast::Field>, params: &[Type]) {
        for (ident, &param) in self.file[fields].iter().filter_map(|field| field.name).zip(params) {
            self.bind(ident, Meaning::Type(param));
        }
    }

    pub fn define_constraints(&mut self, fields: List<ast::Field>, params: &[Type]) {
        for (constraint, param) in self.field_types(&self.file[fields], Self::constraint).into_iter().zip(params) {
            if let Kind::Param(decl) = param.kind() {
                decl.define(constraint);
            }
        }
    }

    /// A lone type is kept as it is, interface or not: its definition may be the one being resolved.
    fn constraint(&mut self, source: ExprId) -> Type {
        if !matches!(self.union_syntax(source)[..], [(false, _)]) {
            return self.interface_element(source).map_or(invalid(), |union| Type::new(Kind::Interface(union)));
        }
        let ty = self.type_expr(source);
        if matches!(ty.kind(), Kind::Param(_)) {
            self.error(source, "cannot use a type parameter as a constraint");
            return invalid();
        }
        ty
    }
}

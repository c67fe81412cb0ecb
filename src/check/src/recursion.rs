//! Declarations that depend on themselves, and types that contain themselves.

use std::rc::Rc;

use ingot_syntax::ast::ExprId;
use ingot_types::{Kind, Object, Type, TypeDecl, TypeRole};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::{Checked, Checker, Reported, State};

#[derive(Default)]
pub struct Containment {
    /// The type parameters that a value of each generic type holds directly, not behind a pointer or the like.
    held_params: FxHashMap<TypeDecl, Rc<[Type]>>,
    /// How many instances of generic types a value of each generic type is made of, itself included.
    pub held_instances: FxHashMap<TypeDecl, u32>,
    /// The types being searched, outermost first, and the same as a set.
    path: Vec<TypeDecl>,
    on_path: FxHashSet<TypeDecl>,
    /// Types whose every part has been resolved, or is being resolved.
    reached: FxHashSet<Type>,
    /// Members of the cycles reported so far, and of the chains that are too long to follow.
    pub in_cycle: FxHashSet<Object>,
}

/// The search met a type whose definition is still being resolved.
struct Undefined(TypeDecl);

impl Checker<'_> {
    /// Reports that resolving `object` has led back to it.
    pub fn report_cycle(&mut self, object: Object) -> Reported {
        let start = self.open.iter().rposition(|&open| open == object);
        let cycle = start.map_or(vec![object], |start| self.open[start..].to_vec());
        self.report_cycle_of(&cycle)
    }

    /// Reports a cycle at the member that the source declares first.
    pub fn report_cycle_of(&mut self, cycle: &[Object]) -> Reported {
        if cycle.iter().any(|object| self.containment.in_cycle.contains(object)) {
            return Reported;
        }
        self.containment.in_cycle.extend(cycle);
        let is_alias = |object| matches!(object, Object::Type(decl) if decl.role() == TypeRole::Alias);
        let rank = |object: Object| {
            (matches!(object, Object::Func(_)) || is_alias(object), self.entry_of.get(&object), object.pos())
        };
        let first = (0..cycle.len()).min_by_key(|&index| rank(cycle[index]));
        let first = first.expect("a cycle has a member");
        let names: Vec<_> =
            cycle[first..].iter().chain(&cycle[..=first]).map(|object| object.name().as_str()).collect();
        let problem =
            if matches!(cycle[first], Object::Type(_)) { "invalid recursive type" } else { "initialization cycle" };
        let route = if cycle.len() == 1 { format!("{} refers to itself", names[0]) } else { names.join(" refers to ") };
        let outer = self.cx.error_pos.take();
        self.error(cycle[first].pos(), format!("{problem}: {route}"));
        self.cx.error_pos = outer;
        Reported
    }

    /// Resolves a type's definition unless that is under way, and tells whether it has one now.
    fn try_define(&mut self, decl: TypeDecl) -> bool {
        if decl.try_definition().is_none()
            && let Some(&entry) = self.entry_of.get(&Object::Type(decl))
            && self.entries[entry].state == State::Waiting
        {
            _ = self.resolve(entry);
        }
        decl.try_definition().is_some()
    }

    pub fn force_definition(&mut self, decl: TypeDecl) -> Checked<()> {
        if self.try_define(decl) { Ok(()) } else { Err(self.report_cycle(Object::Type(decl))) }
    }

    /// The underlying type, for a declaration that cannot do without it.
    pub fn force_underlying(&mut self, ty: Type) -> Checked<Type> {
        if let Some((decl, _)) = ty.named() {
            self.force_definition(decl)?;
        }
        Ok(ty.underlying())
    }

    /// Prepares the type of an operand that is evaluated while declarations are still being resolved, as an array's
    /// length is: resolves all the types that it leads to, and fails if its own layout is what is being resolved.
    #[inline]
    pub fn make_known(&mut self, ty: Type, at: ExprId) -> Checked<()> {
        if self.types_pending { self.make_known_early(ty, at) } else { Ok(()) }
    }

    fn make_known_early(&mut self, ty: Type, at: ExprId) -> Checked<()> {
        self.reach(ty);
        match self.search(ty, &mut Vec::new()) {
            Ok(()) => Ok(()),
            Err(Undefined(decl)) if self.open.contains(&Object::Type(decl)) => {
                Err(self.report_cycle(Object::Type(decl)))
            }
            Err(Undefined(decl)) => self.fail(at, format!("invalid use of {} in its own declaration", decl.name())),
        }
    }

    fn reach(&mut self, ty: Type) {
        if !self.containment.reached.insert(ty) {
            return;
        }
        ty.kind().for_each_part(|part| self.reach(part));
        if let Some((decl, _)) = ty.named()
            && !decl.is_settled()
            && self.try_define(decl)
        {
            self.settle(decl);
            self.reach(decl.definition());
        }
    }

    /// Makes a type's definition final, unless it contains itself or must wait for another's.
    pub fn settle(&mut self, decl: TypeDecl) {
        if decl.role() != TypeRole::Alias {
            _ = self.held_params(decl);
        }
    }

    fn held_params(&mut self, decl: TypeDecl) -> Result<Rc<[Type]>, Undefined> {
        if let Some(known) = self.containment.held_params.get(&decl) {
            return Ok(known.clone());
        }
        if !self.try_define(decl) {
            return Err(Undefined(decl));
        }
        if self.limit_dependence(Object::Type(decl), self.containment.path.len()).is_err() {
            decl.settle(false);
            return Ok(Rc::default());
        }
        if !self.containment.on_path.insert(decl) {
            let path = self.containment.path.iter().skip_while(|&&outer| outer != decl);
            let own = path.filter(|member| member.package() == self.package).map(|&member| Object::Type(member));
            self.report_cycle_of(&own.collect::<Vec<_>>());
            decl.settle(false);
            return Ok(Rc::default());
        }
        self.containment.path.push(decl);
        let mut held = Vec::new();
        let outcome = self.search(decl.definition(), &mut held);
        self.containment.path.pop();
        self.containment.on_path.remove(&decl);
        outcome?;
        let is_sound = self.limit_held_instances(decl).is_ok();
        if !decl.is_settled() {
            decl.settle(is_sound);
        }
        Ok(self.containment.held_params.entry(decl).or_insert(held.into()).clone())
    }

    /// Visits what a value of the type holds directly, and adds the type parameters among that to `held`.
    fn search(&mut self, ty: Type, held: &mut Vec<Type>) -> Result<(), Undefined> {
        match ty.kind() {
            Kind::Array(_, elem) => self.search(*elem, held),
            Kind::Struct(fields) => fields.iter().try_for_each(|field| self.search(field.ty, held)),
            Kind::Named(decl, args) if !args.is_empty() || !decl.is_settled() => {
                let params = self.held_params(*decl)?;
                let mut held_args = decl.params().iter().zip(args).filter(|(param, _)| params.contains(param));
                held_args.try_for_each(|(_, &arg)| self.search(arg, held))
            }
            Kind::Param(_) if !held.contains(&ty) => {
                held.push(ty);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

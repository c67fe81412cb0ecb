//! Declarations that depend on themselves, and types that contain themselves.

use std::rc::Rc;

use ingot_base::Pos;
use ingot_syntax::GoVersion;
use ingot_syntax::ast::ExprId;
use ingot_types::{Kind, Object, Type, TypeDecl, TypeRole};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::{Checked, Checker, Reported, State, invalid};
use crate::operand::Operand;

#[derive(Default)]
pub struct Containment {
    /// The type parameters that a value of each generic type holds directly, not behind a pointer or the like.
    held_params: FxHashMap<TypeDecl, Rc<[Type]>>,
    /// How many instances of generic types a value of each generic type is made of, itself included.
    pub held_instances: FxHashMap<TypeDecl, u32>,
    /// The `U` of each `type T U` that names a defined type. `T` has taken over its definition, so a cycle through
    /// both would otherwise be reported without `U`.
    pub defined_as: FxHashMap<TypeDecl, Type>,
    /// Where the declaration of one generic type first instantiates another.
    instantiations: FxHashMap<(Object, Object), Pos>,
    /// The types being searched, outermost first, and the same as a set.
    path: Vec<TypeDecl>,
    on_path: FxHashSet<TypeDecl>,
    /// Types whose every part has been resolved, or is being resolved.
    reached: FxHashSet<Type>,
    /// Members of the cycles reported so far, and of the chains that are too long to follow.
    pub in_cycle: FxHashSet<Object>,
    /// The member of each of those cycles that its error is about.
    blamed: FxHashSet<Object>,
}

/// How many members of a cycle its error names.
const MAX_NAMED_MEMBERS: usize = 20;

/// The search met a type whose definition is still being resolved.
struct Undefined {
    decl: TypeDecl,
    /// The types that hold it, innermost first.
    holders: Vec<TypeDecl>,
}

impl Checker<'_> {
    /// Reports that resolving `object` has led back to it.
    pub fn report_cycle(&mut self, object: Object) -> Reported {
        let start = self.open.iter().rposition(|&open| open == object);
        let cycle = start.map_or(vec![object], |start| self.open[start..].to_vec());
        self.report_cycle_of(&cycle)
    }

    /// Reports a cycle at the member that the source declares first.
    pub fn report_cycle_of(&mut self, cycle: &[Object]) -> Reported {
        if let Some((pos, message)) = self.describe_new_cycle(cycle) {
            let outer = self.cx.error_pos.take();
            self.error(pos, message);
            self.cx.error_pos = outer;
        }
        Reported
    }

    /// `None` if an earlier error covers the cycle.
    fn describe_new_cycle(&mut self, cycle: &[Object]) -> Option<(Pos, String)> {
        let is_alias = |object| matches!(object, Object::Type(decl) if decl.role() == TypeRole::Alias);
        let rank = |object: Object| {
            (matches!(object, Object::Func(_)) || is_alias(object), self.entry_of.get(&object), object.pos())
        };
        let first = (0..cycle.len()).min_by_key(|&index| rank(cycle[index])).expect("a cycle has a member");
        // Breaking a cycle of constants leaves another through some of the same ones, so each has its error.
        let overlaps = cycle.iter().any(|object| self.containment.in_cycle.contains(object));
        let has_only_constants = cycle.iter().all(|object| matches!(object, Object::Const(_)));
        if overlaps && !has_only_constants || !self.containment.blamed.insert(cycle[first]) {
            return None;
        }
        self.containment.in_cycle.extend(cycle);

        let members = cycle[first..].iter().chain(&cycle[..first]);
        let mut names: Vec<_> = members.take(MAX_NAMED_MEMBERS).map(|object| object.name().as_str()).collect();
        if cycle.len() > MAX_NAMED_MEMBERS {
            names.push("...");
        }
        names.push(if cycle.len() == 1 { "itself" } else { names[0] });
        let problem =
            if matches!(cycle[first], Object::Type(_)) { "invalid recursive type" } else { "initialization cycle" };
        let instance = self.containment.instantiations.get(&(cycle[first], cycle[(first + 1) % cycle.len()]));
        Some((instance.copied().unwrap_or(cycle[first].pos()), format!("{problem}: {}", names.join(" refers to "))))
    }

    /// Notes where the type being declared, if it is generic, instantiates `decl`: a cycle is reported there.
    pub fn note_instance(&mut self, decl: TypeDecl, source: ExprId) {
        if let Some(&user @ Object::Type(outer)) = self.open.last()
            && outer.is_generic()
            && outer.role() != TypeRole::Alias
        {
            self.containment.instantiations.entry((user, Object::Type(decl))).or_insert(self.file.start(source));
        }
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
        let Some((decl, _)) = ty.named().filter(|&(decl, _)| !self.try_define(decl)) else {
            return Ok(ty.underlying());
        };
        let start = self.open.iter().rposition(|&open| open == Object::Type(decl));
        let Some(start) = start.filter(|&start| start < self.open_outside_method) else {
            return Err(self.report_cycle(Object::Type(decl)));
        };
        // As in `type I interface { m() interface { I } }`. The language allows that, but the inner interface has no
        // name and cannot be spelled out, so no compiler takes it.
        let cycle = self.open[start..].to_vec();
        if let Some((pos, message)) = self.describe_new_cycle(&cycle) {
            self.obstacle(pos, format!("{message}, through an interface without a name"));
            self.has_unrepresentable_type = true;
        }
        Err(Reported)
    }

    /// Prepares the type of an operand that is evaluated while declarations are still being resolved, as an array's
    /// length is: resolves all the types that it leads to, and fails if its own layout is what is being resolved.
    #[inline]
    pub fn make_known(&mut self, ty: Type, at: ExprId) -> Checked<()> {
        if self.types_pending { self.make_known_early(ty, at) } else { Ok(()) }
    }

    /// As [`Self::make_known`], for a value that is only made or passed on. From Go 1.27 that needs the type's own
    /// definition but not its parts', so whatever then needs the layout must call `make_known` itself.
    #[inline]
    pub fn make_outline_known(&mut self, ty: Type, at: ExprId) -> Checked<()> {
        if self.types_pending && self.options.release.version >= GoVersion(27) {
            self.reach(ty);
            if ty.named().is_none_or(|(decl, _)| decl.try_definition().is_some()) {
                return Ok(());
            }
        }
        self.make_known(ty, at)
    }

    /// As [`Self::make_outline_known`], for an operation that looks through a pointer.
    #[inline]
    pub fn make_pointee_known(&mut self, operand: &Operand) -> Checked<()> {
        operand.ty().pointee().map_or(Ok(()), |pointee| self.make_outline_known(pointee, operand.source))
    }

    fn make_known_early(&mut self, ty: Type, at: ExprId) -> Checked<()> {
        self.reach(ty);
        let Err(Undefined { decl, holders }) = self.search(ty, &mut Vec::new()) else { return Ok(()) };
        let Some(start) = self.open.iter().rposition(|&open| open == Object::Type(decl)) else {
            return self.fail(at, format!("invalid use of {} in its own declaration", decl.name()));
        };
        let mut cycle = self.open[start..].to_vec();
        cycle.extend(holders.into_iter().rev().map(Object::Type));
        Err(self.report_cycle_of(&cycle))
    }

    fn reach(&mut self, ty: Type) {
        if !self.containment.reached.insert(ty) {
            return;
        }
        ty.kind().for_each_part(|part| self.reach(part));
        let Some((decl, _)) = ty.named().filter(|(decl, _)| !decl.is_settled()) else { return };
        if self.is_defined_by_open_type(decl) {
            // Its turn comes later, unless the layout needs it now.
            self.containment.reached.remove(&ty);
        } else if self.try_define(decl) {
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
            return Err(Undefined { decl, holders: Vec::new() });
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
        let written = self.containment.defined_as.get(&decl).copied().unwrap_or(decl.definition());
        let outcome = self.search(written, &mut held);
        self.containment.path.pop();
        self.containment.on_path.remove(&decl);
        if let Err(mut undefined) = outcome {
            undefined.holders.push(decl);
            return Err(undefined);
        }
        let is_sound = written.underlying() != invalid() && self.limit_held_instances(decl).is_ok();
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
            Kind::Interface(interface) => {
                interface.terms.iter().flatten().try_for_each(|term| self.search(term.ty, held))
            }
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

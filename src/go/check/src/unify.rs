//! Solving equations between types, by the rules of the specification's appendix on type unification.

use ingot_types::{ChanDir, Interface, Kind, Type};

use crate::type_set;

/// Recursive constraints can make the comparison go round without end.
const MAX_DEPTH: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    Exact,
    /// A defined type matches its underlying type, and channel directions do not count, at any depth.
    Loose,
    /// Loose at the top, and exact below.
    Assignable,
}

/// What is known so far about a list of stand-ins for type parameters.
pub struct Unifier {
    pub unknowns: Vec<Type>,
    /// Unknowns that must be equal share a class, which indexes `solutions`.
    classes: Vec<usize>,
    solutions: Vec<Option<Type>>,
    /// Whether a type matches an interface by having its methods, as it does from Go 1.21.
    matches_methods: bool,
    depth: u32,
}

impl Unifier {
    pub fn new(unknowns: Vec<Type>, matches_methods: bool) -> Unifier {
        let count = unknowns.len();
        Unifier { unknowns, classes: (0..count).collect(), solutions: vec![None; count], matches_methods, depth: 0 }
    }

    pub fn index_of(&self, ty: Type) -> Option<usize> {
        if type_set::is_param(ty) { self.unknowns.iter().position(|&unknown| unknown == ty) } else { None }
    }

    pub fn mentions_unknown(&self, ty: Type) -> bool {
        let mut found = self.index_of(ty).is_some();
        if ty.has_params() {
            ty.kind().for_each_part(|part| found = found || self.mentions_unknown(part));
        }
        found
    }

    pub fn solution(&self, index: usize) -> Option<Type> {
        self.solutions[self.classes[index]]
    }

    pub fn solve(&mut self, index: usize, ty: Type) {
        self.solutions[self.classes[index]] = Some(ty);
    }

    pub fn unsolved(&self) -> usize {
        (0..self.unknowns.len()).filter(|&index| self.solution(index).is_none()).count()
    }

    pub fn unify(&mut self, x: Type, y: Type, matching: Matching) -> bool {
        if x == y {
            return true;
        }
        self.depth += 1;
        let unified = self.depth <= MAX_DEPTH
            && match (self.index_of(x), self.index_of(y)) {
                (Some(x), Some(y)) => self.join(x, y, matching),
                (Some(unknown), None) => self.unify_unknown(unknown, y, matching),
                (None, Some(unknown)) => self.unify_unknown(unknown, x, matching),
                (None, None) => self.unify_known(x, y, matching),
            };
        self.depth -= 1;
        unified
    }

    fn join(&mut self, x: usize, y: usize, matching: Matching) -> bool {
        let (keep, drop) = match (self.solution(x), self.solution(y)) {
            (Some(x), Some(y)) => return self.unify(x, y, matching),
            (Some(_), None) => (self.classes[x], self.classes[y]),
            (None, _) => (self.classes[y], self.classes[x]),
        };
        self.classes.iter_mut().filter(|class| **class == drop).for_each(|class| *class = keep);
        true
    }

    fn unify_unknown(&mut self, unknown: usize, ty: Type, matching: Matching) -> bool {
        let Some(known) = self.solution(unknown) else {
            self.solve(unknown, ty);
            return true;
        };
        if !self.unify(known, ty, matching) {
            return false;
        }
        // Either type could be the answer, which must not depend on the order of the arguments.
        let (known_is_named, is_named) = (known.named().is_some(), ty.named().is_some());
        match (known.interface(), ty.interface()) {
            (Some(_), Some(_)) if known_is_named && is_named => return self.unify(known, ty, Matching::Exact),
            (Some(a), Some(b)) if a.methods.len() != b.methods.len() => return false,
            (Some(_), None) | (None, Some(_)) => return false,
            _ => {}
        }
        let is_directed = matches!(ty.shape(), Kind::Chan(ChanDir::Send | ChanDir::Receive, _));
        if matching != Matching::Exact && !known_is_named && (is_named || is_directed) {
            self.solve(unknown, ty);
        }
        true
    }

    fn unify_known(&mut self, x: Type, y: Type, matching: Matching) -> bool {
        if matching == Matching::Exact {
            return self.unify_parts(x, y, matching);
        }
        let is_literal = |ty: Type| !matches!(ty.kind(), Kind::Named(..) | Kind::Param(_));
        let interface = |ty: Type| ty.interface().filter(|_| self.matches_methods);
        match (interface(x), interface(y)) {
            (Some(a), Some(b)) => {
                let (fewer, more) = if a.methods.len() <= b.methods.len() { (a, y) } else { (b, x) };
                a.comparable == b.comparable && a.terms == b.terms && self.unify_methods(more, fewer)
            }
            (Some(interface), None) => self.unify_methods(y, interface),
            (None, Some(interface)) => self.unify_methods(x, interface),
            _ if x.named().is_some() && is_literal(y) => self.unify(x.underlying(), y, matching),
            _ if y.named().is_some() && is_literal(x) => self.unify(x, y.underlying(), matching),
            _ => self.unify_parts(x, y, matching),
        }
    }

    /// Whether the type has each of the interface's methods.
    pub fn unify_methods(&mut self, ty: Type, interface: &Interface) -> bool {
        interface.methods.iter().all(|wanted| {
            ty.offered_method(wanted.member).is_some_and(|found| self.unify(wanted.signature, found, Matching::Exact))
        })
    }

    fn unify_parts(&mut self, x: Type, y: Type, matching: Matching) -> bool {
        let same_form = match (x.kind(), y.kind()) {
            // A type parameter of the enclosing function stands for the underlying type that its types share.
            (Kind::Param(_), _) if type_set::core(x) != x => {
                return self.unify(type_set::core(x), y, Matching::Assignable);
            }
            (_, Kind::Param(_)) if type_set::core(y) != y => {
                return self.unify(x, type_set::core(y), Matching::Assignable);
            }
            (Kind::Pointer(_), Kind::Pointer(_))
            | (Kind::Slice(_), Kind::Slice(_))
            | (Kind::Map(..), Kind::Map(..)) => true,
            (Kind::Array(a, _), Kind::Array(b, _)) => a == b,
            (Kind::Chan(a, _), Kind::Chan(b, _)) => a == b || matching != Matching::Exact,
            (Kind::Func(a), Kind::Func(b)) => a.variadic == b.variadic && a.params.len() == b.params.len(),
            (Kind::Struct(a), Kind::Struct(b)) => {
                a.iter().zip(b).all(|(a, b)| a.member == b.member && a.embedded == b.embedded && a.tag == b.tag)
            }
            (Kind::Interface(a), Kind::Interface(b)) => {
                a.comparable == b.comparable
                    && a.methods.iter().map(|it| it.member).eq(b.methods.iter().map(|it| it.member))
            }
            (Kind::Named(a, _), Kind::Named(b, _)) => a == b,
            _ => false,
        };
        let parts = |ty: Type| {
            let mut parts = smallvec::SmallVec::<[Type; 8]>::new();
            ty.kind().for_each_part(|part| parts.push(part));
            parts
        };
        let inner = if matching == Matching::Loose || x.named().is_some() { matching } else { Matching::Exact };
        let (x, y) = (parts(x), parts(y));
        same_form && x.len() == y.len() && x.into_iter().zip(y).all(|(x, y)| self.unify(x, y, inner))
    }
}

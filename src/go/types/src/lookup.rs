//! Selectors and method sets.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{FuncRef, Interface, Kind, Member, Method, Type};

/// Longer lists of fields or methods get a hash table.
pub(crate) const LINEAR_SEARCH_LIMIT: usize = 16;

type Path = SmallVec<[u32; 4]>;

/// What a selector denotes.
#[derive(Clone, Debug)]
pub enum Lookup {
    Field(FieldSelection),
    Method(MethodSelection),
    Ambiguous,
    Missing,
}

#[derive(Clone, Debug)]
pub struct FieldSelection {
    /// The indices of the embedded fields on the way, then of the field itself. Any step may start at a pointer.
    pub path: Path,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct MethodSelection {
    pub member: Member,
    /// The indices of the embedded fields that lead to the method's receiver. Any step may start at a pointer.
    pub path: Path,
    /// The declared method; `None` if the path ends at an interface or a type parameter. A generic method has only its
    /// receiver's type arguments.
    pub func: Option<FuncRef>,
    /// Without the receiver. That of a generic method is as declared.
    pub signature: Type,
    /// Whether it has a pointer receiver and no pointer is on the way, so that it is not in the method set.
    pub needs_address: bool,
}

impl MethodSelection {
    /// Whether the method has type parameters of its own.
    pub fn is_generic(&self) -> bool {
        self.func.as_ref().is_some_and(|method| !method.func.own_type_params().is_empty())
    }
}

/// Which methods a search sees.
#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    /// All of them.
    Source,
    /// The stock compiler makes method tables as if generic methods were not declared. So one that hides a promoted
    /// method from a selector does not hide it from an assertion or from reflection.
    RunTime,
}

/// A type whose members are promoted, at some depth, to the type being searched.
struct Embedding {
    ty: Type,
    path: Path,
    behind_pointer: bool,
    /// Whether several paths of this length reach it.
    repeated: bool,
}

impl Embedding {
    fn root(ty: Type) -> Option<Embedding> {
        let pointee = ty.pointee();
        if pointee.is_some_and(|elem| matches!(elem.shape(), Kind::Interface(_) | Kind::Param(_) | Kind::Pointer(_))) {
            return None;
        }
        Some(Embedding {
            ty: pointee.unwrap_or(ty),
            path: Path::new(),
            behind_pointer: pointee.is_some(),
            repeated: false,
        })
    }

    fn find(&self, member: Member, view: View) -> Option<Lookup> {
        let method = |func, signature, needs_address| {
            Lookup::Method(MethodSelection { member, path: self.path.clone(), func, signature, needs_address })
        };
        if let Some((decl, args)) = self.ty.named()
            && let Some(func) = decl.method(member)
            && (view == View::Source || func.own_type_params().is_empty())
        {
            // A method whose signature has an error, or is being checked, is there but has no usable type.
            if func.try_facts().is_none() || func.receiver_type_params() != args.len() {
                return Some(method(None, crate::Basic::Invalid.ty(), false));
            }
            let needs_address = func.has_pointer_receiver() && !self.behind_pointer;
            let func = FuncRef { func, type_args: args.into() };
            let signature = if func.func.own_type_params().is_empty() { func.ty() } else { func.func.ty() };
            return Some(method(Some(func), signature, needs_address));
        }
        let holder = self.ty.member_holder();
        let index = holder.member_index(member)?;
        Some(match holder.kind() {
            Kind::Interface(interface) => method(None, interface.methods[index].signature, false),
            _ => {
                let path = self.path.iter().copied().chain([index as u32]).collect();
                Lookup::Field(FieldSelection { path, ty: holder.fields()[index].ty })
            }
        })
    }

    /// The embeddings one level deeper, without those in `seen`, whose members a shallower level hides.
    fn deeper(level: &[Embedding], seen: &mut FxHashSet<Type>) -> Vec<Embedding> {
        let mut next: Vec<Embedding> = Vec::new();
        let mut places = FxHashMap::default();
        for outer in level {
            for (index, field) in outer.ty.fields().iter().enumerate().filter(|(_, field)| field.embedded) {
                let (ty, is_pointer) =
                    if let Kind::Pointer(elem) = field.ty.kind() { (*elem, true) } else { (field.ty, false) };
                if seen.insert(ty) {
                    places.insert(ty, next.len());
                    let path = outer.path.iter().copied().chain([index as u32]).collect();
                    let behind_pointer = outer.behind_pointer || is_pointer;
                    next.push(Embedding { ty, path, behind_pointer, repeated: outer.repeated });
                } else if let Some(&place) = places.get(&ty) {
                    next[place].repeated = true;
                }
            }
        }
        next
    }
}

impl Type {
    /// The struct or interface whose members a value of this type has.
    fn member_holder(self) -> Type {
        if let Kind::Param(decl) = self.kind() {
            let constraint = decl.definition().underlying();
            if constraint.is_interface() {
                return constraint;
            }
        }
        self.underlying()
    }

    /// The index of a struct's own field, or of an interface's method.
    pub fn member_index(self, member: Member) -> Option<usize> {
        fn search(ty: Type, mut members: impl ExactSizeIterator<Item = Member>, wanted: Member) -> Option<usize> {
            if members.len() <= LINEAR_SEARCH_LIMIT {
                return members.position(|member| member == wanted);
            }
            let indices = ty.0.member_indices.get_or_init(|| Box::new(members.zip(0..).collect()));
            indices.get(&wanted).map(|&index| index as usize)
        }
        let ty = self.underlying();
        match ty.kind() {
            Kind::Struct(fields) => search(ty, fields.iter().map(|field| field.member), member),
            Kind::Interface(interface) => search(ty, interface.methods.iter().map(|method| method.member), member),
            _ => None,
        }
    }

    /// What `x.member` means for an `x` of this type.
    pub fn lookup(self, member: Member) -> Lookup {
        self.search(member, View::Source)
    }

    fn search(self, member: Member, view: View) -> Lookup {
        let Some(root) = Embedding::root(self).filter(|_| !member.is_blank()) else { return Lookup::Missing };
        let found = root.find(member, view).unwrap_or_else(|| Self::lookup_promoted(root, member, view));
        // A defined pointer type has the fields of what it points to, but not the methods.
        let is_defined_pointer = || self.named().is_some() && self.pointee().is_some();
        if matches!(found, Lookup::Method(_)) && is_defined_pointer() { Lookup::Missing } else { found }
    }

    fn lookup_promoted(root: Embedding, member: Member, view: View) -> Lookup {
        let mut seen = FxHashSet::from_iter([root.ty]);
        let mut level = Embedding::deeper(&[root], &mut seen);
        while !level.is_empty() {
            let mut matches =
                level.iter().filter_map(|embedding| Some((embedding.find(member, view)?, embedding.repeated)));
            if let Some((found, repeated)) = matches.next() {
                return if repeated || matches.next().is_some() { Lookup::Ambiguous } else { found };
            }
            level = Embedding::deeper(&level, &mut seen);
        }
        Lookup::Missing
    }

    /// The methods that a value of this type has at run time, promoted ones included, sorted by member.
    pub fn method_set(self) -> &'static [MethodSelection] {
        self.0.method_set.get_or_init(|| {
            let mut level = Vec::from_iter(Embedding::root(self));
            let mut seen = level.iter().map(|root| root.ty).collect();
            let mut members = Vec::new();
            while !level.is_empty() {
                for Embedding { ty, .. } in &level {
                    members.extend(ty.named().iter().flat_map(|(decl, _)| decl.methods()).map(|func| func.member()));
                    let interface = ty.member_holder().interface();
                    members.extend(interface.iter().flat_map(|it| &it.methods).map(|method| method.member));
                }
                level = Embedding::deeper(&level, &mut seen);
            }
            members.sort_unstable();
            members.dedup();
            members.into_iter().filter_map(|member| self.method(member)).collect()
        })
    }

    /// One entry of the method set.
    pub fn method(self, member: Member) -> Option<MethodSelection> {
        match self.search(member, View::RunTime) {
            Lookup::Method(selection) if !selection.needs_address => Some(selection),
            _ => None,
        }
    }

    /// An instance of a generic method or, without arguments, an entry of the method set.
    pub fn method_instance(self, member: Member, own_type_args: &[Type]) -> Option<MethodSelection> {
        if own_type_args.is_empty() {
            return self.method(member);
        }
        let Lookup::Method(selection) = self.lookup(member) else { return None };
        let instance = selection.func.as_ref()?.with_own_type_args(own_type_args);
        Some(MethodSelection { signature: instance.ty(), func: Some(instance), ..selection })
    }

    /// The signature of the method that the type offers to an interface or a constraint in the source.
    pub fn offered_method(self, member: Member) -> Option<Type> {
        match self.lookup(member) {
            Lookup::Method(found) if !found.needs_address && !found.is_generic() => Some(found.signature),
            _ => None,
        }
    }

    /// The first of the interface's methods that this type does not offer, or offers with another signature.
    pub fn missing_method(self, interface: &Interface) -> Option<Method> {
        interface.methods.iter().copied().find(|wanted| self.offered_method(wanted.member) != Some(wanted.signature))
    }

    /// Whether its method set has all the methods of the interface type, as an assertion finds.
    pub fn implements(self, interface: Type) -> bool {
        let has = |wanted: &Method| self.method(wanted.member).is_some_and(|found| found.signature == wanted.signature);
        interface.interface().is_some_and(|interface| interface.methods.iter().all(has))
    }
}

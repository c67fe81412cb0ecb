//! Replacing type parameters with type arguments.

use crate::{Field, FuncRef, Interface, Kind, Method, Signature, Term, Type};

/// Maps type parameters to their arguments. The default changes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subst<'a> {
    params: &'a [Type],
    args: &'a [Type],
}

impl<'a> Subst<'a> {
    pub fn new(params: &'a [Type], args: &'a [Type]) -> Subst<'a> {
        debug_assert_eq!(params.len(), args.len());
        Subst { params, args }
    }

    #[inline]
    pub fn apply(self, ty: Type) -> Type {
        if ty.has_params() && !self.params.is_empty() { self.rebuild(ty) } else { ty }
    }

    pub fn has_arguments(self) -> bool {
        !self.args.is_empty()
    }

    pub fn apply_all(self, types: &[Type]) -> Box<[Type]> {
        types.iter().map(|&ty| self.apply(ty)).collect()
    }

    pub fn apply_func(self, func: &FuncRef) -> FuncRef {
        FuncRef { func: func.func, type_args: self.apply_all(&func.type_args) }
    }

    fn rebuild(self, ty: Type) -> Type {
        match ty.kind() {
            Kind::Param(_) => self.params.iter().position(|&param| param == ty).map_or(ty, |index| self.args[index]),
            _ => ty.map_parts(|part| self.apply(part)),
        }
    }
}

impl Type {
    /// The same kind of type, with each part that [`Kind::for_each_part`] visits replaced.
    pub fn map_parts(self, mut map: impl FnMut(Type) -> Type) -> Type {
        let mut map_all = |types: &[Type]| types.iter().map(|&ty| map(ty)).collect();
        Type::new(match self.kind() {
            Kind::Basic(_) | Kind::Param(_) => return self,
            Kind::Pointer(elem) => return map(*elem).pointer_to(),
            Kind::Slice(elem) => Kind::Slice(map(*elem)),
            Kind::Array(len, elem) => Kind::Array(*len, map(*elem)),
            Kind::Map(key, elem) => Kind::Map(map(*key), map(*elem)),
            Kind::Chan(dir, elem) => Kind::Chan(*dir, map(*elem)),
            Kind::Func(Signature { params, results, variadic }) => {
                Kind::Func(Signature { params: map_all(params), results: map_all(results), variadic: *variadic })
            }
            Kind::Struct(fields) => {
                Kind::Struct(fields.iter().map(|field| Field { ty: map(field.ty), ..field.clone() }).collect())
            }
            Kind::Interface(Interface { methods, terms, comparable }) => Kind::Interface(Interface {
                methods: methods.iter().map(|&method| Method { signature: map(method.signature), ..method }).collect(),
                terms: terms
                    .as_ref()
                    .map(|terms| terms.iter().map(|&term| Term { ty: map(term.ty), ..term }).collect()),
                comparable: *comparable,
            }),
            Kind::Named(decl, args) => Kind::Named(*decl, map_all(args)),
            Kind::Tuple(types) => Kind::Tuple(map_all(types)),
        })
    }
}

//! The parts of messages that say why something is wrong, or what may have been meant.

use ingot_base::Name;
use ingot_types::{Kind, Lookup, Member, Method, Type};

use crate::checker::Checker;
use crate::type_set;

/// A field or method of the type itself whose name differs at most in case.
fn similar_member(ty: Type, name: Name) -> Option<Member> {
    let base = ty.pointee().unwrap_or(ty);
    let declared = base.named().into_iter().flat_map(|(decl, _)| decl.methods()).map(|method| method.member());
    let listed = base.interface().into_iter().flat_map(|interface| &interface.methods).map(|method| method.member);
    let mut members = base.fields().iter().map(|field| field.member).chain(declared).chain(listed);
    members.find(|member| member.name.eq_ignore_ascii_case(&name))
}

impl Checker<'_> {
    /// What follows "type T" where it lacks a member. `what` is the kind that was sought.
    pub fn explain_missing_member(&self, ty: Type, name: Name, what: &str) -> String {
        match (ty.pointee().map(Type::shape), similar_member(ty, name)) {
            (Some(Kind::Interface(_)), _) => "is a pointer to an interface, not an interface".into(),
            (Some(Kind::Param(_)), _) => "is a pointer to a type parameter, not a type parameter".into(),
            (_, Some(similar)) if similar.name != name => {
                format!("has no {what} {name}, but does have {}", similar.name)
            }
            (_, Some(same)) if same.package.is_some_and(|package| package != self.package) => {
                format!("does not export {name}")
            }
            _ => format!("has no {what} {name}"),
        }
    }

    /// Why a type does not have a method that an interface wants.
    pub fn explain_missing(&self, ty: Type, wanted: Method) -> String {
        let name = wanted.member.name;
        match ty.lookup(wanted.member) {
            Lookup::Method(found) if found.is_generic() => format!("method {name} is generic"),
            Lookup::Method(found) if found.signature == wanted.signature => {
                format!("method {name} has a pointer receiver")
            }
            Lookup::Method(found) => {
                format!("method {name} has type {}, not {}", self.show(found.signature), self.show(wanted.signature))
            }
            Lookup::Field(_) => format!("{name} is a field, not a method"),
            Lookup::Ambiguous => format!("method {name} is ambiguous"),
            Lookup::Missing => format!("{} {}", self.show(ty), self.explain_missing_member(ty, name, "method")),
        }
    }

    /// Why `==` is not defined on a type, as the end of a sentence.
    pub fn explain_incomparable(&self, ty: Type) -> String {
        match ty.shape() {
            Kind::Slice(_) | Kind::Map(..) | Kind::Func(_) => ": it can only be compared with nil".into(),
            Kind::Param(_) => ": its constraint allows types that are not comparable".into(),
            Kind::Array(_, elem) => format!(": {} is not comparable", self.show(*elem)),
            Kind::Struct(fields) if let Some(field) = fields.iter().find(|it| !type_set::is_comparable(it.ty)) => {
                format!(": field {} of type {} is not comparable", field.member.name, self.show(field.ty))
            }
            _ => String::new(),
        }
    }
}

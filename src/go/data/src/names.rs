//! The symbol of each function, method and descriptor.

use ingot_base::Name;
use ingot_ssa::{Abi, Sym, Symbol, SymbolKind};
use ingot_types::{FuncRef, Kind, Member, Package, Type, TypeDecl, TypeRole};

use crate::facts::facts;
use crate::spelling::{argument_list, link_string, package_prefix, quote};

/// Longer contents are named by their digest.
const MAX_QUOTED_LENGTH: usize = 48;

/// The symbol of a function that a package declares, or that the compiler adds to it.
pub fn package_func(package: Package, name: impl Into<Name>) -> Sym {
    Symbol::declared(package.path(), name, Abi::Registers).intern()
}

/// The symbol of a function, a method or an instance.
pub fn func_symbol(func: &FuncRef) -> Symbol {
    let declared = || Symbol::declared(func.func.package().path(), func.func.name(), Abi::Registers);
    match (func.func.linkname(), func.receiver()) {
        (Some(linkname), _) if func.type_args.is_empty() => *Symbol::read_func(&linkname),
        (_, Some(receiver)) => method_instance_symbol(receiver, func.func.member(), func.own_type_args()),
        _ if func.type_args.is_empty() => declared(),
        _ => declared().applied_to(argument_list(&func.type_args, 0)),
    }
}

/// `p.(*T[int]).M[string]`; without arguments, a method's plain name.
pub(crate) fn method_instance_symbol(receiver: Type, member: Member, own_type_args: &[Type]) -> Symbol {
    let method = method_symbol(receiver, member);
    if own_type_args.is_empty() { method } else { method.applied_to(argument_list(own_type_args, 0)) }
}

/// `p.T.M` or `p.(*T).M`, which the runtime parses to report a nil receiver.
pub(crate) fn method_symbol(receiver: Type, member: Member) -> Symbol {
    let (base, open, close) = match receiver.kind() {
        Kind::Pointer(elem) => (*elem, "(*", ")"),
        _ => (receiver, "", ""),
    };
    let named = base.named().filter(|(decl, _)| decl.package() != Package::universe());
    let foreign = member.package.filter(|&package| Some(package) != named.map(|(decl, _)| decl.package()));
    let qualifier = foreign.map_or_else(String::new, |package| format!("{}.", package_prefix(package)));
    let method = [close, ".", &qualifier, &member.name].concat();
    let Some((decl, args)) = named else {
        return Symbol::new(SymbolKind::Generated, None, [open, link_string(base), &method].concat(), Abi::Registers);
    };
    let (inherited, rest) = match decl.role() {
        TypeRole::Local { number, inherited } => (inherited as usize, format!("·{number}{method}")),
        _ => (0, method),
    };
    let declared = |name: &[&str]| Symbol::declared(decl.package().path(), name.concat(), Abi::Registers);
    match args {
        [] => declared(&[open, &decl.name(), &rest]),
        _ => declared(&[open, &decl.name()]).applied_to(argument_list(args, inherited)).followed_by(&rest),
    }
}

/// The declaration of a type that its package's scope has just as it is.
fn plain_declaration(ty: Type) -> Option<TypeDecl> {
    let (decl, args) = ty.named()?;
    let is_local = matches!(decl.role(), TypeRole::Local { .. });
    (args.is_empty() && !is_local && decl.package() != Package::universe()).then_some(decl)
}

pub(crate) fn descriptor_sym(ty: Type) -> Sym {
    *facts(ty).descriptor.get_or_init(|| {
        let (kind, base) = match ty.kind() {
            Kind::Pointer(elem) => (SymbolKind::PointerDescriptor, *elem),
            _ => (SymbolKind::Descriptor, ty),
        };
        match plain_declaration(base) {
            Some(decl) => Symbol::new(kind, Some(decl.package().path()), decl.name(), Abi::Stack).intern(),
            None => shared_sym(SymbolKind::Descriptor, link_string(ty)),
        }
    })
}

/// Data that belongs to no package.
pub(crate) fn shared_sym(kind: SymbolKind, name: impl Into<Name>) -> Sym {
    Symbol::new(kind, None, name, Abi::Stack).intern()
}

/// A name that is made of a stem and of the contents that it stands for.
pub(crate) fn content_name(stem: &str, contents: &[u8]) -> Name {
    let mut name = String::with_capacity(stem.len() + MAX_QUOTED_LENGTH + 16);
    name += stem;
    if contents.len() <= MAX_QUOTED_LENGTH {
        quote(contents, &mut name);
    } else {
        name += &digest(contents);
    }
    name.into()
}

/// 128 bits of a cryptographic hash: enough to stand for the bytes in a name.
pub(crate) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_contents_have_different_names() {
        let contents: [&[u8]; 5] = [b"\\xff", b"\xff", b"\n", &[0; 100], &[0; 101]];
        let mut names = contents.map(|bytes| content_name("", bytes)).to_vec();
        names.sort();
        names.dedup();
        assert_eq!(names.len(), contents.len());
    }
}

//! The names of symbols. Tracebacks show them, and the linker chooses sections by their prefixes.

use std::borrow::Cow;

use ingot_base::Name;
use ingot_ssa::{Sym, Symbol};
use ingot_types::{FuncRef, Kind, Member, Package, Type};

use crate::facts::facts;
use crate::spelling::{link_string, quote, type_arguments, unqualified_name};

/// Longer contents are named by their digest.
const MAX_QUOTED_LENGTH: usize = 48;

/// A package's path as its symbols spell it, so that the first dot after the last slash ends it.
pub fn package_prefix(package: Package) -> Cow<'static, str> {
    escape_path(package.path().as_str())
}

fn escape_path(path: &str) -> Cow<'_, str> {
    let last_element = path.rfind('/').unwrap_or(0);
    let needs_escape = |(index, byte): (usize, u8)| {
        !byte.is_ascii_graphic() || matches!(byte, b'%' | b'"') || byte == b'.' && index >= last_element
    };
    if !path.bytes().enumerate().any(needs_escape) {
        return path.into();
    }
    let spell = |at: (usize, u8)| if needs_escape(at) { format!("%{:02x}", at.1) } else { char::from(at.1).into() };
    path.bytes().enumerate().map(spell).collect::<String>().into()
}

/// The symbol name of something that a package declares.
pub fn declared_name(package: Package, name: &str) -> Name {
    [&package_prefix(package), ".", name].concat().into()
}

/// The symbol name of a function, a method or an instance.
pub fn func_name(func: &FuncRef) -> Name {
    match (func.func.linkname(), func.receiver()) {
        (Some(linkname), _) if func.type_args.is_empty() => linkname,
        (_, Some(receiver)) => method_name(receiver, func.func.member()).into(),
        _ if func.type_args.is_empty() => declared_name(func.func.package(), &func.func.name()),
        _ => declared_name(func.func.package(), &format!("{}{}", func.func.name(), type_arguments(&func.type_args))),
    }
}

/// `p.T.M` or `p.(*T).M`, which the runtime parses to report a nil receiver.
pub(crate) fn method_name(receiver: Type, member: Member) -> String {
    let (base, open, close) = match receiver.kind() {
        Kind::Pointer(elem) => (*elem, "(*", ")"),
        _ => (receiver, "", ""),
    };
    let named = base.named().filter(|(decl, _)| decl.package() != Package::universe());
    let mut name = match named {
        Some((decl, args)) => {
            [&package_prefix(decl.package()), ".", open, &unqualified_name(decl, args), close, "."].concat()
        }
        None => ["go:", open, link_string(base), close, "."].concat(),
    };
    if let Some(package) = member.package.filter(|&package| Some(package) != named.map(|(decl, _)| decl.package())) {
        name.extend([&package_prefix(package), "."]);
    }
    name + &member.name
}

pub(crate) fn descriptor_sym(ty: Type) -> Sym {
    *facts(ty).descriptor.get_or_init(|| Symbol::data(["type:", link_string(ty)].concat()))
}

/// A symbol that is named after its contents.
pub(crate) fn content_sym(prefix: &str, contents: &[u8]) -> Sym {
    let mut name = String::from(prefix);
    if contents.len() <= MAX_QUOTED_LENGTH {
        quote(contents, &mut name);
    } else {
        name += &digest(contents);
    }
    Symbol::data(name)
}

/// 128 bits of a cryptographic hash: enough to stand for the bytes in a name.
pub(crate) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dots_of_the_last_element_are_escaped() {
        assert_eq!(escape_path("go/ast"), "go/ast");
        assert_eq!(escape_path("gopkg.in/yaml.v3"), "gopkg.in/yaml%2ev3");
        assert_eq!(escape_path("a.b"), "a%2eb");
        assert_eq!(escape_path("é %"), "%c3%a9%20%25");
    }

    #[test]
    fn different_contents_have_different_names() {
        let contents: [&[u8]; 5] = [b"\\xff", b"\xff", b"\n", &[0; 100], &[0; 101]];
        let mut names = contents.map(|bytes| content_sym("", bytes).name).to_vec();
        names.sort();
        names.dedup();
        assert_eq!(names.len(), contents.len());
    }
}

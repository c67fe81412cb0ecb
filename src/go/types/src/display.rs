//! Types as diagnostics spell them. Symbol names and reflection have spellings of their own.

use std::fmt::{self, Display, Formatter};

use crate::{Basic, ChanDir, Interface, Kind, Package, Signature, Term, Type, TypeRole};

/// A type that takes more than this many types to spell is abbreviated.
const MAX_WEIGHT: u32 = 200;

/// A type whose names are qualified unless they belong to `home`.
#[derive(Clone, Copy)]
struct Relative {
    ty: Type,
    home: Option<Package>,
}

impl Type {
    pub fn relative_to(self, home: Package) -> impl Display {
        Relative { ty: self, home: Some(home) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Relative { ty: *self, home: None }.fmt(f)
    }
}

fn separated<T>(
    f: &mut Formatter<'_>,
    items: &[T],
    separator: &str,
    mut write: impl FnMut(&mut Formatter<'_>, usize, &T) -> fmt::Result,
) -> fmt::Result {
    items.iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { separator })?;
        write(f, index, item)
    })
}

impl Relative {
    fn part(self, ty: Type) -> Relative {
        Relative { ty, ..self }
    }

    fn list(self, f: &mut Formatter<'_>, open: &str, types: &[Type], close: &str) -> fmt::Result {
        f.write_str(open)?;
        separated(f, types, ", ", |f, _, &ty| self.part(ty).fmt(f))?;
        f.write_str(close)
    }

    fn signature(self, f: &mut Formatter<'_>, signature: &Signature) -> fmt::Result {
        f.write_str("(")?;
        separated(f, &signature.params, ", ", |f, index, &ty| match ty.kind() {
            Kind::Slice(elem) if signature.variadic && index + 1 == signature.params.len() => {
                write!(f, "...{}", self.part(*elem))
            }
            _ => self.part(ty).fmt(f),
        })?;
        f.write_str(")")?;
        match *signature.results {
            [] => Ok(()),
            [only] => write!(f, " {}", self.part(only)),
            _ => self.list(f, " (", &signature.results, ")"),
        }
    }

    fn union(self, f: &mut Formatter<'_>, terms: &[Term]) -> fmt::Result {
        separated(f, terms, " | ", |f, _, term| {
            write!(f, "{}{}", if term.tilde { "~" } else { "" }, self.part(term.ty))
        })
    }

    fn interface(self, f: &mut Formatter<'_>, interface: &Interface) -> fmt::Result {
        match (&*interface.methods, &interface.terms, interface.comparable) {
            ([], None, false) => return f.write_str("any"),
            ([], Some(terms), false) if !terms.is_empty() => return self.union(f, terms),
            _ => f.write_str("interface{")?,
        }
        separated(f, &interface.methods, "; ", |f, _, method| {
            write!(f, "{}", method.member.name)?;
            method.signature.signature().map_or(Ok(()), |signature| self.signature(f, signature))
        })?;
        let mut separator = if interface.methods.is_empty() { "" } else { "; " };
        if interface.comparable {
            write!(f, "{}comparable", std::mem::replace(&mut separator, "; "))?;
        }
        if let Some(terms) = &interface.terms {
            f.write_str(separator)?;
            self.union(f, terms)?;
        }
        f.write_str("}")
    }
}

impl Display for Relative {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.ty.weight() > MAX_WEIGHT {
            return f.write_str("(a very long type)");
        }
        match self.ty.kind() {
            Kind::Basic(basic) => f.write_str(basic.name()),
            Kind::Pointer(elem) => write!(f, "*{}", self.part(*elem)),
            // A type does not remember its alias, and this is how nearly everyone writes it.
            Kind::Slice(elem) if *elem == Basic::Uint8.ty() => f.write_str("[]byte"),
            Kind::Slice(elem) => write!(f, "[]{}", self.part(*elem)),
            Kind::Array(len, elem) => write!(f, "[{len}]{}", self.part(*elem)),
            Kind::Map(key, elem) => write!(f, "map[{}]{}", self.part(*key), self.part(*elem)),
            Kind::Chan(ChanDir::Both, elem) if matches!(elem.kind(), Kind::Chan(ChanDir::Receive, _)) => {
                write!(f, "chan ({})", self.part(*elem))
            }
            Kind::Chan(ChanDir::Both, elem) => write!(f, "chan {}", self.part(*elem)),
            Kind::Chan(ChanDir::Send, elem) => write!(f, "chan<- {}", self.part(*elem)),
            Kind::Chan(ChanDir::Receive, elem) => write!(f, "<-chan {}", self.part(*elem)),
            Kind::Func(signature) => f.write_str("func").and_then(|()| self.signature(f, signature)),
            Kind::Struct(fields) => {
                f.write_str("struct{")?;
                separated(f, fields, "; ", |f, _, field| {
                    if !field.embedded {
                        write!(f, "{} ", field.member.name)?;
                    }
                    self.part(field.ty).fmt(f)?;
                    if field.tag.is_empty() { Ok(()) } else { write!(f, " \"{}\"", field.tag.escape_ascii()) }
                })?;
                f.write_str("}")
            }
            Kind::Interface(interface) => self.interface(f, interface),
            Kind::Named(decl, args) => {
                if Some(decl.package()) != self.home && decl.package() != Package::universe() {
                    write!(f, "{}.", decl.package().name())?;
                }
                write!(f, "{}", decl.name())?;
                let inherited =
                    if let TypeRole::Local { inherited, .. } = decl.role() { inherited as usize } else { 0 };
                if args.len() > inherited { self.list(f, "[", &args[inherited..], "]") } else { Ok(()) }
            }
            Kind::Param(decl) => write!(f, "{}", decl.name()),
            Kind::Tuple(types) => self.list(f, "(", types, ")"),
        }
    }
}

//! Symbols as Go's linker spells them: written out for objects and for people, and read where a source names one.

use std::borrow::Cow;
use std::fmt::{self, Display};

use dashmap::DashMap;
use ingot_base::PerSession;
use rustc_hash::FxBuildHasher;

use crate::{Abi, Arguments, Sym, Symbol, SymbolKind};

impl SymbolKind {
    fn prefix(self) -> &'static str {
        match self {
            SymbolKind::Declared | SymbolKind::InitTask => "",
            SymbolKind::Descriptor | SymbolKind::PointerDescriptor => "type:",
            SymbolKind::TypeData => "type:.",
            SymbolKind::Generated => "go:",
        }
    }
}

impl Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.prefix(), self.subject())
    }
}

impl Symbol {
    /// Gives `put` its spelling in parts, with `extra` at the end of its arguments, where tracebacks do not show it.
    pub fn spell(&self, extra: &str, mut put: impl FnMut(&str)) {
        put(self.kind.prefix());
        self.spell_subject(extra, put);
    }

    /// Its spelling without its kind. For a descriptor that is the type.
    pub fn subject(self) -> impl Display {
        fmt::from_fn(move |f| {
            let mut result = Ok(());
            self.spell_subject("", |part| result = result.and_then(|()| f.write_str(part)));
            result
        })
    }

    fn spell_subject(&self, extra: &str, mut put: impl FnMut(&str)) {
        if self.kind == SymbolKind::PointerDescriptor {
            put("*");
        }
        if let Some(package) = self.package {
            put(&escape_path(&package));
            put(".");
        }
        put(&self.name);
        if let Some(Arguments { list, rest }) = self.arguments {
            ["[", &list, extra, "]", &rest].into_iter().for_each(put);
        }
    }

    /// The symbol that a `//go:linkname`, an assembly file or a table of the runtime's names spells like this.
    pub fn read(spelling: &str, abi: Abi) -> Sym {
        if let Some(name) = spelling.strip_prefix(SymbolKind::Generated.prefix()) {
            return Symbol::new(SymbolKind::Generated, None, name, abi).intern();
        }
        match split_package(spelling) {
            Some((package, name)) => Symbol::declared((*package).into(), name, abi).intern(),
            None => Symbol::with_abi(spelling, abi),
        }
    }

    /// As [`Symbol::read`], for the few of the runtime's that code names again and again.
    pub fn read_often(spelling: &'static str, abi: Abi) -> Sym {
        static KNOWN: PerSession<DashMap<(&str, Abi), Sym, FxBuildHasher>> = PerSession::new(DashMap::default);
        let known = KNOWN.get(&(spelling, abi)).map(|sym| *sym);
        known.unwrap_or_else(|| *KNOWN.entry((spelling, abi)).or_insert(Symbol::read(spelling, abi)))
    }

    pub fn read_func(spelling: &str) -> Sym {
        Symbol::read(spelling, Abi::Registers)
    }

    pub fn read_data(spelling: &str) -> Sym {
        Symbol::read(spelling, Abi::Stack)
    }
}

/// A package's path as its symbols spell it, so that the first dot after the last slash ends it.
pub fn escape_path(path: &str) -> Cow<'_, str> {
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

/// The path that a spelling starts with and the rest, if a package's symbol could be spelled so.
fn split_package(spelling: &str) -> Option<(String, &str)> {
    let last_element = spelling.split(['(', '[']).next()?.rfind('/').unwrap_or(0);
    let dot = last_element + spelling[last_element..].find('.')?;
    let mut pieces = spelling[..dot].split('%');
    let mut path = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        path.push(u8::from_str_radix(digits, 16).ok()?);
        path.extend(rest.bytes());
    }
    let path = String::from_utf8(path).ok()?;
    (escape_path(&path) == spelling[..dot]).then_some((path, &spelling[dot + 1..]))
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
    fn a_linkname_gives_the_symbol_that_a_declaration_does() {
        let declared = Symbol::declared("gopkg.in/yaml.v3".into(), "(*Node).Decode", Abi::Registers).intern();
        assert_eq!(Symbol::read_func("gopkg.in/yaml%2ev3.(*Node).Decode"), declared);
        assert_eq!(Symbol::read_data("_cgo_init").package, None);
    }

    #[test]
    fn what_is_read_is_spelled_as_it_was() {
        for spelling in ["a/b.c.d", "é.f", "a%2.f", "a%41.f", ".x", "x.", "go:buildinfo", "type:*a.T", "f[a/b.T]", ""]
        {
            assert_eq!(Symbol::read_data(spelling).to_string(), spelling);
        }
    }

    #[test]
    fn the_parts_of_an_instance_keep_their_order() {
        let push = Symbol::declared("p".into(), "(*List", Abi::Registers).applied_to("[]int").followed_by(").Push");
        let mut spelling = String::new();
        push.spell("#0", |part| spelling += part);
        assert_eq!(spelling, "p.(*List[[]int#0]).Push");
        assert_eq!(push.applied_to("string").followed_by(".func1").to_string(), "p.(*List[[]int]).Push[string].func1");
    }
}

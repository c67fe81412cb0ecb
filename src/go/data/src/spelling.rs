//! Types as symbol names and as reflection spell them.

use std::borrow::Cow;
use std::fmt::Write;

use ingot_types::{Basic, ChanDir, Field, Kind, Member, Package, Signature, Type, TypeDecl, TypeRole};

use crate::facts::facts;
use crate::names::digest;

/// A longer spelling is cut to its start and a digest. Each type is spelled from its parts' spellings, so the work
/// grows with the number of distinct types, even where aliases or instances make the full text exponential.
const MAX_LENGTH: usize = 1 << 15;
const KEPT_LENGTH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// Different for different types: packages go by path, unexported names are qualified, local types numbered.
    Link,
    /// What `reflect.Type.String` gives.
    Reflect,
}

/// A spelling that no other type of the program has.
pub fn link_string(ty: Type) -> &'static str {
    spell(ty, Style::Link)
}

pub(crate) fn reflect_string(ty: Type) -> &'static str {
    spell(ty, Style::Reflect)
}

/// The hash in the type's descriptor and in its itabs.
pub fn type_hash(ty: Type) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(link_string(ty).as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}

/// A package's path as the names of its symbols and types have it.
pub fn package_prefix(package: Package) -> Cow<'static, str> {
    ingot_ssa::escape_path(package.path().as_str())
}

/// `A,B`. A semicolon ends the arguments that a local type has `inherited` from its function.
pub(crate) fn argument_list(args: &[Type], inherited: usize) -> String {
    let mut list = String::new();
    for (index, &arg) in args.iter().enumerate() {
        if index > 0 {
            list.push(if index == inherited { ';' } else { ',' });
        }
        list.push_str(link_string(arg));
    }
    list
}

fn spell(ty: Type, style: Style) -> &'static str {
    if let Kind::Basic(basic) = ty.kind() {
        return Basic::name(*basic);
    }
    let facts = facts(ty);
    let cell = if style == Style::Link { &facts.link_string } else { &facts.reflect_string };
    cell.get_or_init(|| {
        let mut speller = Speller { text: String::new(), style };
        speller.kind(ty.kind());
        let text = speller.text;
        if text.len() <= MAX_LENGTH {
            return text.into();
        }
        format!("{}…{}", &text[..text.floor_char_boundary(KEPT_LENGTH)], digest(text.as_bytes())).into()
    })
}

struct Speller {
    text: String,
    style: Style,
}

impl Speller {
    fn push(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    fn ty(&mut self, ty: Type) -> &mut Self {
        self.push(spell(ty, self.style))
    }

    fn kind(&mut self, kind: &Kind) -> &mut Self {
        match kind {
            Kind::Basic(basic) => self.push(basic.name()),
            Kind::Pointer(elem) => self.push("*").ty(*elem),
            Kind::Slice(elem) => self.push("[]").ty(*elem),
            Kind::Array(len, elem) => self.push(&format!("[{len}]")).ty(*elem),
            Kind::Map(key, elem) => self.push("map[").ty(*key).push("]").ty(*elem),
            Kind::Chan(ChanDir::Both, elem) if matches!(elem.kind(), Kind::Chan(ChanDir::Receive, _)) => {
                self.push("chan (").ty(*elem).push(")")
            }
            Kind::Chan(ChanDir::Both, elem) => self.push("chan ").ty(*elem),
            Kind::Chan(ChanDir::Send, elem) => self.push("chan<- ").ty(*elem),
            Kind::Chan(ChanDir::Receive, elem) => self.push("<-chan ").ty(*elem),
            Kind::Func(signature) => self.push("func").signature(signature),
            Kind::Struct(fields) => self.push("struct").braces(fields, Self::field),
            Kind::Interface(interface) => self.push("interface").braces(&interface.methods, |this, method| {
                this.qualified(method.member);
                this.signature(method.signature.signature().expect("a method has a function type"));
            }),
            Kind::Named(decl, args) => self.qualifier(decl.package()).unqualified(*decl, args),
            Kind::Param(decl) => self.push(&decl.name()),
            Kind::Tuple(types) => self.list(types, false),
        }
    }

    fn qualifier(&mut self, package: Package) -> &mut Self {
        match self.style {
            _ if package == Package::universe() => self,
            Style::Link => self.push(&package_prefix(package)).push("."),
            Style::Reflect => self.push(&package.name()).push("."),
        }
    }

    fn qualified(&mut self, member: Member) -> &mut Self {
        self.qualifier(member.package.unwrap_or(Package::universe())).push(&member.name)
    }

    fn unqualified(&mut self, decl: TypeDecl, args: &[Type]) -> &mut Self {
        self.push(&decl.name());
        let TypeRole::Local { number, inherited } = decl.role() else { return self.arguments(args, 0) };
        self.arguments(args, inherited as usize);
        if self.style == Style::Link { self.push(&format!("·{number}")) } else { self }
    }

    /// Reflection shows these as link strings too.
    fn arguments(&mut self, args: &[Type], inherited: usize) -> &mut Self {
        if args.is_empty() { self } else { self.push("[").push(&argument_list(args, inherited)).push("]") }
    }

    fn list(&mut self, types: &[Type], variadic: bool) -> &mut Self {
        self.push("(");
        for (index, &ty) in types.iter().enumerate() {
            self.push(if index == 0 { "" } else { ", " });
            match ty.kind() {
                Kind::Slice(elem) if variadic && index + 1 == types.len() => self.push("...").ty(*elem),
                _ => self.ty(ty),
            };
        }
        self.push(")")
    }

    fn signature(&mut self, signature: &Signature) -> &mut Self {
        self.list(&signature.params, signature.variadic);
        match *signature.results {
            [] => self,
            [only] => self.push(" ").ty(only),
            _ => self.push(" ").list(&signature.results, false),
        }
    }

    fn braces<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) -> &mut Self {
        self.push(" {");
        for (index, item) in items.iter().enumerate() {
            write(self.push(if index == 0 { " " } else { "; " }), item);
        }
        self.push(if items.is_empty() { "}" } else { " }" })
    }

    fn field(&mut self, field: &Field) {
        match (self.style, field.embedded) {
            (Style::Link, false) => self.qualified(field.member).push(" "),
            (Style::Link, true) if !is_named_after_its_type(field) => self.qualified(field.member).push(" = "),
            (Style::Reflect, false) => self.push(&field.member.name).push(" "),
            _ => self,
        };
        self.ty(field.ty);
        if !field.tag.is_empty() {
            self.push(" ");
            quote(&field.tag, &mut self.text);
        }
    }
}

/// False for a field embedded through an alias, whose name its type does not tell.
fn is_named_after_its_type(field: &Field) -> bool {
    let ty = if let Kind::Pointer(elem) = field.ty.kind() { *elem } else { field.ty };
    ty.named().is_some_and(|(decl, args)| args.is_empty() && Member::new(decl.name(), decl.package()) == field.member)
}

/// Appends a Go string literal.
pub fn quote(bytes: &[u8], text: &mut String) {
    text.push('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            let _ = match c {
                '"' | '\\' => write!(text, "\\{c}"),
                '\x07'..='\r' => write!(text, "\\{}", b"abtnvfr"[c as usize - 7] as char),
                _ if c.is_ascii_control() => write!(text, "\\x{:02x}", c as u32),
                _ if c.is_control() || c.is_whitespace() && c != ' ' => write!(text, "\\u{:04x}", c as u32),
                _ => text.write_char(c),
            };
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text.push('"');
}

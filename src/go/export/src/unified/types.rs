//! Types, and the names and positions in them.

use ingot_base::{Name, Pos};
use ingot_types::written::{Label, Written, WrittenSignature};
use ingot_types::{ChanDir, Package};

use super::Writer;
use super::container::{Element, ElementId, Section};

enum Tag {
    Basic,
    Named,
    Pointer,
    Slice,
    Array,
    Chan,
    Map,
    Func,
    Struct,
    Interface,
    Union,
    Param,
}

/// A type in which a type parameter occurs means something only within one object, whose dictionary lists it.
#[derive(Clone, Copy)]
pub(super) enum TypeRef {
    Closed(ElementId),
    /// By its place in that list.
    Open(usize),
}

impl TypeRef {
    pub(super) fn write(self, out: &mut Element) {
        match self {
            TypeRef::Closed(element) => out.flag(false).refer(element),
            TypeRef::Open(index) => out.flag(true).count(index),
        };
    }
}

impl Writer<'_> {
    pub(super) fn ty(&mut self, out: &mut Element, ty: &Written) {
        self.type_ref(ty).write(out);
    }

    /// A reader makes each entry of the list once, with the type parameters that it has read last. So no entry is used
    /// twice: each method has parameters of its own.
    pub(super) fn type_ref(&mut self, ty: &Written) -> TypeRef {
        let (before, mut element) = (self.open_types.len(), Element::default());
        self.spell(&mut element, ty);
        let element = self.container.add(Section::Type, element);
        if self.open_types.len() == before && !matches!(ty, Written::Param(_)) {
            return TypeRef::Closed(element);
        }
        self.open_types.push(element);
        TypeRef::Open(self.open_types.len() - 1)
    }

    fn spell(&mut self, out: &mut Element, ty: &Written) {
        match ty {
            // `go/types` has the basic types in the same order.
            Written::Basic(basic) => _ = out.number(Tag::Basic as u64).number(*basic as u64),
            Written::Predeclared(name) => self.named(out, Package::universe(), *name, &[]),
            Written::Named(decl, args) => self.named(out, decl.package(), decl.name(), args),
            Written::Param(index) => _ = out.number(Tag::Param as u64).count(*index),
            Written::Pointer(elem) => self.ty(out.number(Tag::Pointer as u64), elem),
            Written::Slice(elem) => self.ty(out.number(Tag::Slice as u64), elem),
            Written::Array(len, elem) => self.ty(out.number(Tag::Array as u64).number(*len), elem),
            Written::Chan(dir, elem) => {
                let direction = match dir {
                    ChanDir::Both => 0,
                    ChanDir::Send => 1,
                    ChanDir::Receive => 2,
                };
                self.ty(out.number(Tag::Chan as u64).number(direction), elem);
            }
            Written::Map(key, elem) => {
                self.ty(out.number(Tag::Map as u64), key);
                self.ty(out, elem);
            }
            Written::Func(signature) => self.signature(out.number(Tag::Func as u64), signature),
            Written::Struct(fields) => {
                out.number(Tag::Struct as u64).count(fields.len());
                for field in fields {
                    self.label(out, field.label);
                    self.ty(out, &field.ty);
                    out.refer(self.container.text(&field.tag)).flag(field.embedded);
                }
            }
            Written::Interface { methods, embedded, is_implicit } => {
                out.number(Tag::Interface as u64).count(methods.len()).count(embedded.len());
                if methods.is_empty() && embedded.len() == 1 {
                    out.flag(*is_implicit);
                }
                for (label, signature) in methods {
                    self.label(out, *label);
                    self.signature(out, signature);
                }
                embedded.iter().for_each(|ty| self.ty(out, ty));
            }
            Written::Union(terms) => {
                out.number(Tag::Union as u64).count(terms.len());
                terms.iter().for_each(|(tilde, term)| self.ty(out.flag(*tilde), term));
            }
        }
    }

    fn named(&mut self, out: &mut Element, package: Package, name: Name, args: &[Written]) {
        out.number(Tag::Named as u64).refer(self.object(package, name)).count(args.len());
        args.iter().for_each(|arg| self.ty(out, arg));
    }

    pub(super) fn signature(&mut self, out: &mut Element, signature: &WrittenSignature) {
        for list in [&signature.params, &signature.results] {
            out.count(list.len());
            list.iter().for_each(|param| self.parameter(out, param));
        }
        out.flag(signature.variadic);
    }

    pub(super) fn parameter(&mut self, out: &mut Element, (label, ty): &(Label, Written)) {
        self.label(out, *label);
        self.ty(out, ty);
    }

    pub(super) fn label(&mut self, out: &mut Element, label: Label) {
        self.position(out, label.pos);
        self.name(out, label.package, &label.name);
    }

    pub(super) fn name(&mut self, out: &mut Element, package: Package, name: &str) {
        out.refer(self.package(package)).refer(self.container.text(name));
    }

    pub(super) fn position(&mut self, out: &mut Element, pos: Option<Pos>) {
        out.flag(pos.is_some());
        let Some(Pos { file, line, col }) = pos else { return };
        let (mut source, is_whole_file) = (Element::default(), true);
        source.refer(self.container.text(file.as_str())).flag(is_whole_file);
        out.refer(self.container.add(Section::File, source)).number(line.into()).number(col.into());
    }

    /// A reader supplies the path of the package that it is reading.
    pub(super) fn package(&mut self, package: Package) -> ElementId {
        let path = match package {
            _ if package == self.own => "",
            _ if package == Package::universe() => "builtin",
            _ => package.path().as_str(),
        };
        let (mut element, imports) = (Element::default(), 0);
        element.refer(self.container.text(path)).refer(self.container.text(package.name().as_str())).count(imports);
        self.container.add(Section::Package, element)
    }
}

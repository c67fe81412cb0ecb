//! Export data in the format that Go's own importers read, for vet and the tools built on `go/packages`.
//!
//! It holds the package's exported declarations, with every declaration of any package that they mention. It has no
//! bodies, so the stock compiler cannot import it.

mod container;
mod types;
mod values;

use ingot_base::{Name, name};
use ingot_types::written::{Declaration, Label, TypeParams, Written, WrittenMethod};
use ingot_types::{Basic, Package, Type, is_exported};
use rustc_hash::FxHashMap;

use crate::Export;
use crate::model::imported;
use container::{Container, Element, ElementId, Section};

/// The oldest that holds the package is used, since a tool may be built with an older Go than the code that it reads.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    GenericAliases = 2,
    GenericMethods = 4,
}

#[derive(Clone, Copy)]
enum Class {
    Alias,
    Const,
    Type,
    Func,
    Var,
    /// The reader knows it already.
    Predeclared,
}

/// With the type parameters of its receiver.
type GenericMethod<'a> = (&'a TypeParams, &'a WrittenMethod);

struct Writer<'a> {
    own: Package,
    exports: &'a FxHashMap<Package, &'a Export>,
    version: Version,
    container: Container,
    /// In the order of their indices. A generic method is an object too, named `T.M`.
    objects: Vec<(Package, Name, Option<GenericMethod<'a>>)>,
    indices: FxHashMap<(Package, Name), usize>,
    /// Of the object being written.
    open_types: Vec<ElementId>,
    has_generic_method: bool,
}

impl Export {
    /// The member `__.PKGDEF` of an archive, which begins with the lines of `header`. The package and all that it
    /// imports have their [`written`](crate::Contents::written) declarations.
    pub fn for_go_tools(&self, header: &str) -> Vec<u8> {
        let mut exports = imported(&self.imports);
        exports.insert(self.package, self);
        let write = |version| Writer::new(self.package, &exports, version).write();
        let data = write(Version::GenericAliases).or_else(|| write(Version::GenericMethods));
        [header.as_bytes(), b"$$B\nu", &data.expect("the newest version holds any package"), b"\n$$\n"].concat()
    }
}

impl<'a> Writer<'a> {
    fn new(own: Package, exports: &'a FxHashMap<Package, &'a Export>, version: Version) -> Writer<'a> {
        let (container, objects, indices, open_types, has_generic_method) = Default::default();
        Writer { own, exports, version, container, objects, indices, open_types, has_generic_method }
    }

    /// `None` if the version is too old for the package.
    fn write(mut self) -> Option<Vec<u8>> {
        let exported: Vec<_> = self.exports[&self.own].written().keys().filter(|&&name| is_exported(name)).collect();
        let mut root = Element::default();
        root.refer(self.package(self.own)).count(exported.len());
        for &name in exported {
            let type_arguments = 0;
            root.refer(self.object(self.own, name)).count(type_arguments);
        }
        self.container.add(Section::Root, root);
        let mut done = 0;
        while done < self.objects.len() {
            self.write_object(done);
            done += 1;
        }
        let fits = !self.has_generic_method || self.version == Version::GenericMethods;
        fits.then(|| self.container.finish(self.version as u32))
    }

    /// It is written later, so that long chains of declarations need no deep recursion.
    fn object(&mut self, package: Package, name: Name) -> ElementId {
        let index = *self.indices.entry((package, name)).or_insert_with(|| {
            self.objects.push((package, name, None));
            self.objects.len() - 1
        });
        ElementId { section: Section::Object, index }
    }

    fn declaration(&self, package: Package, name: Name) -> &'a Declaration {
        self.exports[&package].written()[&name].get()
    }

    fn write_object(&mut self, index: usize) {
        let (package, name, method) = self.objects[index];
        let (mut heading, mut body, mut dictionary) = <(Element, Element, Element)>::default();
        let (class, of_receiver, own) = match method {
            Some((of_receiver, method)) => {
                self.generic_method(&mut body, method);
                (Class::Func, &of_receiver[..], &method.own_params[..])
            }
            None if package == Package::universe() => (Class::Predeclared, &[][..], &[][..]),
            None => {
                let (class, params) = self.declared(&mut body, package, name);
                (class, &[][..], params)
            }
        };
        self.name(&mut heading, package, &name);
        heading.number(class as u64);

        let inherited = 0;
        dictionary.count(inherited);
        if self.version == Version::GenericMethods {
            dictionary.count(of_receiver.len());
        }
        dictionary.count(own.len());
        of_receiver.iter().chain(own).for_each(|(_, constraint)| self.ty(&mut dictionary, constraint));
        dictionary.count(self.open_types.len());
        self.open_types.drain(..).for_each(|ty| _ = dictionary.refer(ty));

        for (section, element) in [(Section::Name, heading), (Section::Object, body), (Section::Dictionary, dictionary)]
        {
            self.container.set(section, index, element);
        }
    }

    /// Gives its class and its type parameters.
    fn declared(&mut self, out: &mut Element, package: Package, name: Name) -> (Class, &'a [(Label, Written)]) {
        let object = package.lookup(name).expect("a declaration is in its package's scope");
        self.position(out, Some(object.pos()));
        match self.declaration(package, name) {
            Declaration::Const(ty, value) => {
                self.ty(out, ty);
                self.value(out, value, object.ty().basic().unwrap_or(Basic::Invalid));
                (Class::Const, &[])
            }
            Declaration::Var(ty) => {
                self.ty(out, ty);
                (Class::Var, &[])
            }
            Declaration::Func(params, signature) => {
                if self.version == Version::GenericMethods {
                    let is_method = false;
                    out.flag(is_method);
                }
                self.param_names(out, params);
                self.signature(out, signature);
                (Class::Func, params)
            }
            Declaration::Alias(params, ty) => {
                self.param_names(out, params);
                self.ty(out, ty);
                (Class::Alias, params)
            }
            Declaration::Type(params, ty, methods) => {
                self.param_names(out, params);
                self.ty(out, &self.underlying(ty.clone()));
                self.methods(out, name, params, methods);
                (Class::Type, params)
            }
        }
    }

    /// A reader cannot follow a name here, since it may be in the middle of reading that declaration.
    fn underlying(&self, mut ty: Written) -> Written {
        loop {
            let (decl, args) = match &ty {
                Written::Named(decl, args) => (decl, args),
                Written::Predeclared(name) if *name == name!("error") => {
                    return Written::of(Type::error().underlying(), Package::universe());
                }
                _ => return ty,
            };
            let (Declaration::Alias(_, definition) | Declaration::Type(_, definition, _)) =
                self.declaration(decl.package(), decl.name())
            else {
                unreachable!("{decl} is a type")
            };
            let mut next = definition.clone();
            next.instantiate(args);
            ty = next;
        }
    }

    fn param_names(&mut self, out: &mut Element, params: &TypeParams) {
        params.iter().for_each(|&(label, _)| self.label(out, label));
    }

    fn methods(&mut self, out: &mut Element, owner: Name, params: &'a TypeParams, methods: &'a [WrittenMethod]) {
        let (plain, generic): (Vec<_>, Vec<_>) = methods.iter().partition(|method| method.own_params.is_empty());
        out.count(plain.len());
        for method in plain {
            self.label(out, method.label);
            self.receiver(out, method);
            self.signature(out, &method.signature);
            self.position(out, method.label.pos);
        }
        self.has_generic_method |= !generic.is_empty();
        if self.version == Version::GenericMethods {
            out.count(generic.len());
            for method in generic {
                out.refer(ElementId { section: Section::Object, index: self.objects.len() });
                let name = format!("{owner}.{}", method.label.name).into();
                self.objects.push((method.label.package, name, Some((params, method))));
            }
        }
    }

    fn receiver(&mut self, out: &mut Element, method: &WrittenMethod) {
        method.receiver_params.iter().for_each(|&label| self.label(out, label));
        self.parameter(out, &method.receiver);
    }

    fn generic_method(&mut self, out: &mut Element, method: &WrittenMethod) {
        let is_method = true;
        self.position(out, method.label.pos);
        self.name(out.flag(is_method), method.label.package, &method.label.name);
        self.receiver(out, method);
        self.param_names(out, &method.own_params);
        self.signature(out, &method.signature);
    }
}

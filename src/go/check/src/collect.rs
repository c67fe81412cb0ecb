//! The first pass: gives every package-level declaration an object, and every file its imports.

use ingot_base::{Name, name};
use ingot_syntax::GoVersion;
use ingot_syntax::ast::{self, Decl, Ident};
use ingot_types::{Const, Consulted, Func, Global, Linkname, Object, Package, TypeDecl, TypeRole, is_exported};
use rustc_hash::FxHashMap;

use crate::checker::{Checker, Entry, EntryId, Source, State};
use crate::scope::{FileScope, Imported, Meaning, is_blank, unsafe_members};

pub fn is_from_cgo(file: &ast::File) -> bool {
    file.path.rsplit(std::path::is_separator).next().is_some_and(|name| name.starts_with("_cgo_"))
}

impl<'a> Checker<'a> {
    pub fn collect(&mut self, import: &dyn Fn(&str) -> Option<Package>) {
        for (index, file) in self.files.iter().enumerate() {
            // Build constraints could not lower the language version before Go 1.21.
            let version = file.go_version.map_or(self.options.go_version, |version| version.max(GoVersion(21)));
            let used_imports = vec![false; file.imports.len()];
            self.file_scopes.push(FileScope { version, names: FxHashMap::default(), used_imports, goto_labels: None });
            self.in_file(index, None, |this| {
                this.check_package_clause();
                file.decls.iter().for_each(|&decl| this.collect_decl(&file[decl]));
            });
        }
        for index in 0..self.files.len() {
            self.in_file(index, None, |this| {
                (0..this.file.imports.len()).for_each(|number| this.collect_import(number, import));
                this.collect_linknames();
                this.check_restricted_directives();
            });
        }
        self.attach_methods();
    }

    fn check_package_clause(&mut self) {
        let Ident { name, pos } = self.file.package;
        if is_blank(name) {
            self.error(pos, "invalid package name _");
        } else if name != self.package.name() {
            self.error(pos, format!("package {name}; expected package {}", self.package.name()));
        }
        if let Some(version) = self.file.go_version.filter(|&version| version > self.options.release.version) {
            self.error(pos, format!("file requires newer Go version {version}"));
        }
    }

    fn collect_decl(&mut self, decl: &'a Decl) {
        let (file, package) = (self.file, self.package);
        match decl {
            Decl::Const(decl) => {
                for (index, ident) in file[decl.names].iter().enumerate() {
                    self.declare(Object::Const(Const::new(package, ident.name, ident.pos)), Source::Const(decl, index));
                }
            }
            Decl::Var(decl) => {
                for (index, ident) in file[decl.names].iter().enumerate() {
                    self.declare(Object::Global(Global::new(package, ident.name, ident.pos)), Source::Var(decl, index));
                }
            }
            Decl::Type(decl) => {
                let role = if decl.alias { TypeRole::Alias } else { TypeRole::Defined };
                let declared = TypeDecl::new(package, decl.name.name, decl.name.pos, role);
                declared.set_params(self.new_type_params(decl.type_params).into());
                self.declare(Object::Type(declared), Source::Type(decl));
            }
            Decl::Func(decl) => {
                let object = Object::Func(Func::new(package, decl.name.name, decl.name.pos));
                if decl.receiver.is_some() || decl.name.name == name!("init") {
                    self.add_entry(object, Source::Func(decl));
                } else {
                    self.declare(object, Source::Func(decl));
                }
            }
        }
    }

    fn add_entry(&mut self, object: Object, source: Source<'a>) -> EntryId {
        let file = self.cx.file;
        let (mentions, initializer, type_alone) = Default::default();
        let entry = Entry { object, file, source, state: State::Waiting, mentions, initializer, type_alone };
        let entry = self.entries.push(entry);
        self.entry_of.insert(object, entry);
        entry
    }

    fn declare(&mut self, object: Object, source: Source<'a>) {
        let entry = self.add_entry(object, source);
        let (name, pos) = (object.name(), object.pos());
        let is_main = name == name!("main") && self.package.name() == name;
        if name == name!("init") || is_main && !matches!(object, Object::Func(_)) {
            self.error(pos, format!("cannot declare {name}: it must be a function"));
        } else if let Some(&first) = self.package_scope.get(&name) {
            self.redeclared(Ident { name, pos }, self.entries[first].object.pos());
        } else if !is_blank(name) {
            self.package_scope.insert(name, entry);
        }
    }

    fn collect_import(&mut self, number: usize, import: &dyn Fn(&str) -> Option<Package>) {
        let ast::Import { alias, path, pos } = self.file.imports[number];
        let (imported, own_name) = if path == name!("unsafe") {
            (Imported::Unsafe, path)
        } else if let Some(package) = import(path.as_str()) {
            if !self.imports.contains(&package) {
                self.imports.push(package);
            }
            (Imported::Package(package), package.name())
        } else {
            self.error(pos, format!("could not import {path:?}"));
            (Imported::Missing, path.rsplit('/').next().map_or(path, Name::from))
        };
        let ident = alias.unwrap_or(Ident { name: own_name, pos });
        let needs_no_use = is_blank(ident.name) || ident.name == name!("init") || matches!(imported, Imported::Missing);
        self.file_scopes[self.cx.file].used_imports[number] = needs_no_use;
        match (ident.name.as_str(), imported) {
            ("_", _) | (".", Imported::Missing) => {}
            ("init", _) => _ = self.error(ident.pos, "cannot import package as init: init must be a function"),
            (".", Imported::Package(package)) => {
                self.consulted.push(Consulted::Scope(package));
                for &object in package.scope().iter().filter(|object| is_exported(object.name())) {
                    self.bind_import(Ident { name: object.name(), ..ident }, Meaning::Object(object), number);
                }
            }
            (".", Imported::Unsafe) => {
                for (name, meaning) in unsafe_members() {
                    self.bind_import(Ident { name: name.into(), ..ident }, meaning, number);
                }
            }
            _ => self.bind_import(ident, Meaning::Package(imported), number),
        }
    }

    fn bind_import(&mut self, ident: Ident, meaning: Meaning, number: usize) {
        if let Some(&entry) = self.package_scope.get(&ident.name) {
            let path = self.file.imports[number].path;
            let message = format!("{} is already declared by the import of {path:?} at {}", ident.name, ident.pos);
            self.error(self.entries[entry].object.pos(), message);
        }
        let names = &mut self.file_scopes[self.cx.file].names;
        match names.get(&ident.name) {
            Some(&(_, first)) => self.redeclared(ident, self.file.imports[first].pos),
            None => _ = names.insert(ident.name, (meaning, number)),
        }
    }

    fn collect_linknames(&mut self) {
        for directive in &self.file.directives.linknames {
            let (local, pos) = (directive.local, directive.pos);
            match self.package_scope.get(&local).map(|&entry| self.entries[entry].object) {
                Some(object @ (Object::Func(_) | Object::Global(_))) => {
                    let symbol = directive.target.unwrap_or_else(|| format!("{}.{local}", self.package.path()).into());
                    if symbol.contains('[') && symbol.contains(']') {
                        self.error(pos, "//go:linkname cannot refer to an instance of a generic function");
                    } else if self.linkname_of.insert(object, symbol).is_some() {
                        self.error(pos, format!("duplicate //go:linkname for {local}"));
                    }
                    self.linknames.push(Linkname { object, symbol, std_only: directive.std_only, pos });
                }
                _ if self.allows(18) => {
                    _ = self.error(pos, "//go:linkname must refer to a declared function or variable")
                }
                _ => {}
            }
        }
    }

    /// The linker obeys cgo's directives, so only cgo and the standard library may write most of them.
    fn check_restricted_directives(&mut self) {
        let file = self.file;
        if self.options.is_std {
            return;
        }
        for &pos in &file.directives.for_runtime {
            self.error(pos, "this directive is only allowed in the runtime");
        }
        for directive in file.directives.cgo.iter().filter(|_| !is_from_cgo(file)) {
            let verb = &directive.words[0];
            if verb != "cgo_import_dynamic" || directive.words.len() < 4 {
                self.error(directive.pos, format!("//go:{verb} is only allowed in code that cgo generates"));
            }
        }
    }
}

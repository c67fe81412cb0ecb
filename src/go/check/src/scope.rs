//! What names mean: in blocks, in the package, in a file's imports and in the universe.

use ingot_base::{Name, PerSession, Pos, name};
use ingot_syntax::GoVersion;
use ingot_syntax::ast::{ExprId, ExprKind, Ident, Import};
use ingot_types::tree::Local;
use ingot_types::{Basic, Consulted, Object, Package, Type, Value, is_exported};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builtin::BuiltinName;
use crate::checker::{Checked, Checker, Reported};

#[derive(Clone)]
pub enum Meaning {
    Local(Local),
    Const(Type, Value),
    Type(Type),
    Object(Object),
    Package(Imported),
    Builtin(BuiltinName),
    Nil,
    Iota,
    /// Its declaration had an error.
    Broken,
}

#[derive(Clone, Copy)]
pub enum Imported {
    Package(Package),
    Unsafe,
    Missing,
}

pub struct FileScope {
    pub version: GoVersion,
    /// Each imported name, with the index of its import.
    pub names: FxHashMap<Name, (Meaning, usize)>,
    pub used_imports: Vec<bool>,
    /// The labels that some `goto` in the file names, found when the first label is met.
    pub goto_labels: Option<FxHashSet<Name>>,
}

#[derive(Clone)]
struct Binding {
    ident: Ident,
    meaning: Meaning,
    shadowed: Option<usize>,
}

/// The nested blocks of a function, as one stack of bindings.
#[derive(Clone, Default)]
pub struct Scopes {
    bindings: Vec<Binding>,
    visible: FxHashMap<Name, usize>,
    /// Where the innermost block's bindings begin.
    start: usize,
}

impl Scopes {
    pub fn get(&self, name: Name) -> Option<&Meaning> {
        self.visible.get(&name).map(|&index| &self.bindings[index].meaning)
    }

    pub fn in_innermost(&self, name: Name) -> Option<(&Meaning, Pos)> {
        let binding = &self.bindings[*self.visible.get(&name).filter(|&&index| index >= self.start)?];
        Some((&binding.meaning, binding.ident.pos))
    }

    fn close(&mut self, outer_start: usize) {
        for binding in self.bindings.drain(self.start..) {
            match binding.shadowed {
                Some(index) => self.visible.insert(binding.ident.name, index),
                None => self.visible.remove(&binding.ident.name),
            };
        }
        self.start = outer_start;
    }
}

pub fn is_blank(name: Name) -> bool {
    name == name!("_")
}

/// Each predeclared name, with the language version that brought it.
static UNIVERSE: PerSession<FxHashMap<Name, (Meaning, u16)>> = PerSession::new(|| {
    let truth = |value| Meaning::Const(Basic::UntypedBool.ty(), Value::Bool(value));
    let others = [
        ("byte", Meaning::Type(Basic::Uint8.ty()), 0),
        ("rune", Meaning::Type(Basic::Int32.ty()), 0),
        ("error", Meaning::Type(Type::error()), 0),
        ("any", Meaning::Type(Type::any()), 18),
        ("comparable", Meaning::Type(Type::comparable_constraint()), 18),
        ("true", truth(true), 0),
        ("false", truth(false), 0),
        ("nil", Meaning::Nil, 0),
        ("iota", Meaning::Iota, 0),
    ];
    let basics = Basic::predeclared().map(|basic| (basic.name(), Meaning::Type(basic.ty()), 0));
    let builtins = BuiltinName::UNIVERSE.iter().map(|&(name, builtin)| (name, Meaning::Builtin(builtin), 0));
    basics.chain(builtins).chain(others).map(|(name, meaning, since)| (name.into(), (meaning, since))).collect()
});

/// The names that package `unsafe` declares.
pub fn unsafe_members() -> impl Iterator<Item = (&'static str, Meaning)> {
    let builtins = BuiltinName::UNSAFE.iter().map(|&(name, builtin)| (name, Meaning::Builtin(builtin)));
    builtins.chain([("Pointer", Meaning::Type(Basic::UnsafePointer.ty()))])
}

impl Checker<'_> {
    pub fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let scopes = &mut self.cx.scopes;
        let outer_start = std::mem::replace(&mut scopes.start, scopes.bindings.len());
        let result = check(self);
        self.cx.scopes.close(outer_start);
        result
    }

    /// Declares a name in the innermost block, and tells whether it could.
    pub fn bind(&mut self, ident: Ident, meaning: Meaning) -> bool {
        if is_blank(ident.name) {
            return false;
        }
        if let Some((_, first)) = self.cx.scopes.in_innermost(ident.name) {
            self.redeclared(ident, first);
            return false;
        }
        let scopes = &mut self.cx.scopes;
        let shadowed = scopes.visible.insert(ident.name, scopes.bindings.len());
        scopes.bindings.push(Binding { ident, meaning, shadowed });
        true
    }

    pub fn redeclared(&mut self, ident: Ident, first: Pos) {
        self.error(ident.pos, format!("{} redeclared in this block (first declared at {first})", ident.name));
    }

    pub fn meaning(&mut self, name: Name, pos: Pos) -> Checked<Meaning> {
        if let Some(meaning) = self.cx.scopes.get(name) {
            return Ok(meaning.clone());
        }
        let file = &mut self.file_scopes[self.cx.file];
        if let Some((meaning, import)) = file.names.get(&name) {
            file.used_imports[*import] |= !matches!(meaning, Meaning::Package(_));
            return Ok(meaning.clone());
        }
        if let Some(&entry) = self.package_scope.get(&name) {
            return Ok(Meaning::Object(self.entries[entry].object));
        }
        match UNIVERSE.get(&name) {
            Some((meaning, since)) => {
                self.require(*since, pos, format_args!("predeclared {name}"));
                Ok(meaning.clone())
            }
            None if is_blank(name) => self.fail(pos, "cannot use _ as value or type"),
            None => self.fail(pos, format!("undefined: {name}")),
        }
    }

    /// The meaning of a name or of `package.Name`; `None` for any other expression.
    pub fn named_meaning(&mut self, expr: ExprId) -> Option<Checked<Meaning>> {
        match self.file[expr].kind {
            ExprKind::Name(name) => Some(self.meaning(name, self.file[expr].pos)),
            ExprKind::Selector { base, field } => {
                let ExprKind::Name(name) = self.file[base].kind else { return None };
                if self.cx.scopes.get(name).is_some() {
                    return None;
                }
                let file = &mut self.file_scopes[self.cx.file];
                let &(Meaning::Package(imported), import) = file.names.get(&name)? else { return None };
                file.used_imports[import] = true;
                Some(self.imported_meaning(imported, name, field))
            }
            _ => None,
        }
    }

    fn imported_meaning(&mut self, imported: Imported, qualifier: Name, field: Ident) -> Checked<Meaning> {
        let found = match imported {
            Imported::Missing => return Err(Reported),
            Imported::Unsafe => unsafe_members().find(|(name, _)| *name == field.name.as_str()).map(|member| member.1),
            Imported::Package(package) => {
                self.consulted.push(Consulted::Name(package, field.name));
                package.lookup(field.name).map(Meaning::Object)
            }
        };
        let message = match found {
            Some(meaning) if is_exported(field.name) => return Ok(meaning),
            Some(_) => format!("name {} not exported by package {qualifier}", field.name),
            None => format!("undefined: {qualifier}.{}", field.name),
        };
        let scope = if let Imported::Package(package) = imported { package.scope() } else { &[] };
        let exported = scope.iter().map(|object| object.name()).filter(|&name| is_exported(name));
        self.fail(field.pos, message + &case_hint(field.name, exported))
    }

    pub fn report_unused_imports(&mut self) {
        for (file, scope) in self.files.iter().zip(std::mem::take(&mut self.file_scopes)) {
            for (&Import { alias, path, pos }, _) in file.imports.iter().zip(scope.used_imports).filter(|it| !it.1) {
                match alias.filter(|alias| alias.name != name!(".")) {
                    Some(alias) => self.error(alias.pos, format!("{path:?} imported as {} and not used", alias.name)),
                    None => self.error(pos, format!("{path:?} imported and not used")),
                };
            }
        }
    }
}

/// Points to a name that differs from `wanted` only in case, if there is one.
pub fn case_hint(wanted: Name, mut names: impl Iterator<Item = Name>) -> String {
    let similar = names.find(|&name| name != wanted && name.eq_ignore_ascii_case(&wanted));
    similar.map_or_else(String::new, |name| format!(" (but there is {name})"))
}

//! The checker's state, and how it reports errors.

use std::cell::Cell;
use std::fmt::Display;

use cranelift_entity::{PrimaryMap, entity_impl};
use ingot_base::{Diagnostic, Name, Pos};
use ingot_syntax::GoVersion;
use ingot_syntax::ast::{self, ExprId, File};
use ingot_types::tree::{Body, Function, Local, LocalInfo, Stmt};
use ingot_types::{Basic, CheckedPackage, Consulted, Embed, Func, Linkname, Object, Package, Type, TypeRole};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::function::{Closure, Frame, Variables};
use crate::instantiate::Flow;
use crate::recursion::Containment;
use crate::scope::{FileScope, Scopes};

/// Proof that an error has been recorded.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Checked<T> = Result<T, Reported>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryId(u32);
entity_impl!(EntryId);

/// One package-level function, method, variable, constant or type.
pub struct Entry<'a> {
    pub object: Object,
    pub file: usize,
    pub source: Source<'a>,
    pub state: State,
    /// The variables and functions that its initialiser or body mentions, and the constants that mention any.
    pub mentions: Vec<EntryId>,
    pub initializer: Option<Stmt>,
    /// The type of a constant whose value had an error, or of a variable whose initialiser has only been drafted.
    pub type_alone: Option<Type>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The declaration, and which of its names this is.
    Const(&'a ast::ConstDecl, usize),
    Var(&'a ast::VarDecl, usize),
    Type(&'a ast::TypeDecl),
    Func(&'a ast::FuncDecl),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Waiting,
    Open,
    Done,
}

/// Where the checker is in the source. Resolving another declaration on demand swaps this out.
#[derive(Default)]
pub struct Context {
    pub file: usize,
    pub entry: Option<EntryId>,
    pub scopes: Scopes,
    pub iota: Option<u32>,
    /// Where errors go while a constant repeats the expression of an earlier one.
    pub error_pos: Option<Pos>,
    /// Those of the enclosing declared function, which its local types inherit.
    pub type_params: &'static [Type],
    pub frame: Frame,
    pub closures: Vec<Closure>,
    /// Counts calls and receives, which keep `len` of an array from being constant.
    pub effects: u32,
    /// How many loops are around this place, whether or not closures come between.
    pub loops: u32,
    /// Counts the uses of constants whose values had an error.
    pub faulty_constants: u32,
    /// Whether only a type is wanted of this code, which will be checked again.
    pub is_draft: bool,
}

type Postponed<'a> = Box<dyn FnOnce(&mut Checker<'a>) + 'a>;

pub struct Checker<'a> {
    pub package: Package,
    pub options: Options,
    pub files: &'a [File],
    pub file_scopes: Vec<FileScope>,
    pub imports: Vec<Package>,
    pub consulted: Vec<Consulted>,
    pub entries: PrimaryMap<EntryId, Entry<'a>>,
    pub package_scope: FxHashMap<Name, EntryId>,
    pub entry_of: FxHashMap<Object, EntryId>,
    /// Local types and type parameters.
    pub inner_objects: Vec<Object>,
    pub local_types: u32,
    pub linknames: Vec<Linkname>,
    pub linkname_of: FxHashMap<Object, Name>,
    pub embeds: Vec<Embed>,

    /// `files[cx.file]`.
    pub file: &'a File,
    pub cx: Context,
    pub variables: Variables,

    /// The declarations being resolved, outermost first.
    pub open: Vec<Object>,
    /// How many of those were open when the signature of an interface's method was last entered.
    pub open_outside_method: usize,
    /// How many expressions and types are being checked, in all of those together.
    pub depth: u32,
    /// Whether some type or signature may still be unknown.
    pub types_pending: bool,
    postponed: Vec<(usize, Postponed<'a>)>,
    pub containment: Containment,
    pub flows: Vec<Flow>,
    /// Stand-ins for the type parameters being inferred.
    pub unknowns: Vec<Type>,

    errors: Vec<Diagnostic>,
    /// What is valid Go but cannot be compiled. It is reported only if all else is well.
    obstacles: Vec<Diagnostic>,
    /// Whether one of the obstacles has made a type invalid.
    pub has_unrepresentable_type: bool,
    /// Set while a message is being worded, if it names a type that already had an error.
    follows_error: Cell<bool>,
}

/// Something that an error can point at.
pub trait Located {
    fn locate(&self, file: &File) -> Pos;
}

impl Located for Pos {
    fn locate(&self, _: &File) -> Pos {
        *self
    }
}

impl Located for ExprId {
    fn locate(&self, file: &File) -> Pos {
        file.start(*self)
    }
}

/// The checked bodies of a package.
#[derive(Default)]
pub struct Functions {
    pub funcs: Vec<(Func, Option<Body>)>,
    pub inits: Vec<(Func, Body)>,
}

pub fn invalid() -> Type {
    Basic::Invalid.ty()
}

impl<'a> Checker<'a> {
    pub fn new(package: Package, files: &'a [File], options: Options) -> Checker<'a> {
        Checker {
            package,
            options,
            files,
            file_scopes: Vec::new(),
            imports: Vec::new(),
            consulted: Vec::new(),
            entries: PrimaryMap::new(),
            package_scope: FxHashMap::default(),
            entry_of: FxHashMap::default(),
            inner_objects: Vec::new(),
            local_types: 0,
            linknames: Vec::new(),
            linkname_of: FxHashMap::default(),
            embeds: Vec::new(),
            file: &files[0],
            cx: Context::default(),
            variables: Variables::default(),
            open: Vec::new(),
            open_outside_method: 0,
            depth: 0,
            types_pending: true,
            postponed: Vec::new(),
            containment: Containment::default(),
            flows: Vec::new(),
            unknowns: Vec::new(),
            errors: files.iter().flat_map(|file| &file.mistakes).cloned().collect(),
            obstacles: Vec::new(),
            has_unrepresentable_type: false,
            follows_error: Cell::new(false),
        }
    }

    pub fn error(&mut self, at: impl Located, message: impl Display) -> Reported {
        if !self.follows_error.take() || self.errors.is_empty() && !self.has_unrepresentable_type {
            let pos = self.cx.error_pos.unwrap_or_else(|| at.locate(self.file));
            self.errors.push(Diagnostic::new(pos, message));
        }
        Reported
    }

    pub fn obstacle(&mut self, at: impl Located, message: impl Display) {
        self.follows_error.set(false);
        self.obstacles.push(Diagnostic::new(at.locate(self.file), message));
    }

    /// Makes the next error count even if a type in its message had one.
    pub fn insist(&self) {
        self.follows_error.set(false);
    }

    pub fn fail<T>(&mut self, at: impl Located, message: impl Display) -> Checked<T> {
        Err(self.error(at, message))
    }

    /// Spells a type for the next error, which is dropped if the type is itself the result of one.
    pub fn show(&self, ty: Type) -> String {
        if ty.has_invalid() || ty.pointee().unwrap_or(ty).underlying().has_invalid() {
            self.follows_error.set(true);
        }
        ty.relative_to(self.package).to_string()
    }

    pub fn text(&self, expr: ExprId) -> String {
        self.file.show(expr).to_string()
    }

    pub fn allows(&self, minor: u16) -> bool {
        self.file_scopes[self.cx.file].version >= GoVersion(minor)
    }

    /// Reports a feature that is newer than the current file's language version.
    pub fn require(&mut self, minor: u16, at: impl Located, feature: impl Display) {
        if !self.allows(minor) {
            let version = self.file_scopes[self.cx.file].version;
            self.error(at, format!("{feature} requires {} or later (this file is {version})", GoVersion(minor)));
        }
    }

    /// Runs `check` at the top level of a file.
    pub fn in_file<T>(&mut self, file: usize, entry: Option<EntryId>, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.cx, Context { file, entry, ..Context::default() });
        self.file = &self.files[file];
        let result = check(self);
        self.file = &self.files[outer.file];
        self.cx = outer;
        result
    }

    /// Runs a check that looks inside types, as soon as they are all known. It must not use local scopes.
    pub fn once_types_are_known(&mut self, check: impl FnOnce(&mut Self) + 'a) {
        if self.types_pending { self.postponed.push((self.cx.file, Box::new(check))) } else { check(self) }
    }

    pub fn run_postponed(&mut self) {
        self.types_pending = false;
        for (file, check) in std::mem::take(&mut self.postponed) {
            self.in_file(file, None, check);
        }
    }

    /// The variables that the initialisers of package-level variables have declared.
    pub fn initializer_locals(&mut self) -> PrimaryMap<Local, LocalInfo> {
        self.take_locals()
    }

    pub fn finish(
        mut self,
        locals: PrimaryMap<Local, LocalInfo>,
        functions: Functions,
    ) -> Result<CheckedPackage, Vec<Diagnostic>> {
        let block = self.order_initializers();
        let is_sound = self.errors.is_empty() && self.obstacles.is_empty();
        let written = if self.options.describe && is_sound { self.written_declarations() } else { Vec::new() };
        self.report_unused_imports();
        if self.errors.is_empty() {
            self.report_endless_instantiation();
            self.errors.append(&mut self.obstacles);
        }
        if !self.errors.is_empty() {
            self.errors.sort_by_key(|error| error.pos);
            self.errors.dedup();
            return Err(self.errors);
        }
        let pos = self.files[0].package.pos;
        let (params, results, captures) = Default::default();
        let function = Function { params, results, captures, block, has_defer: false, pos, end: pos };
        let mut checked = CheckedPackage {
            package: self.package,
            imports: std::mem::take(&mut self.imports),
            consulted: std::mem::take(&mut self.consulted),
            funcs: functions.funcs,
            inits: functions.inits,
            globals: Vec::new(),
            initializer: Body { locals, function },
            types: Vec::new(),
            consts: Vec::new(),
            linknames: std::mem::take(&mut self.linknames),
            embeds: std::mem::take(&mut self.embeds),
            cgo_directives: self
                .files
                .iter()
                .flat_map(|file| &file.directives.cgo)
                .map(|it| it.words.clone())
                .collect(),
            written,
        };
        self.publish_objects(&mut checked);
        Ok(checked)
    }

    fn publish_objects(&self, checked: &mut CheckedPackage) {
        let in_scope = |object: &Object| self.package_scope.get(&object.name()) == self.entry_of.get(object);
        let (mut objects, unnamed): (Vec<_>, Vec<_>) = self.entries.values().map(|it| it.object).partition(in_scope);
        let scope_len = objects.len();
        objects.extend(unnamed.iter().chain(&self.inner_objects));
        for &object in objects.iter().filter(|object| object.name() != ingot_base::name!("_")) {
            match object {
                Object::Global(global) => checked.globals.push(global),
                Object::Const(constant) => checked.consts.push(constant),
                Object::Type(decl) if matches!(decl.role(), TypeRole::Defined | TypeRole::Local { .. }) => {
                    checked.types.push(decl);
                }
                Object::Type(_) | Object::Func(_) => {}
            }
        }
        self.package.complete(objects, scope_len);
    }
}

//! Packages, as importers see them and as the checker hands them to lowering.

use std::fmt;
use std::sync::OnceLock;

use ingot_base::{DigestSet, Name, PerSession, Pos, keep, name};
use rustc_hash::FxHashMap;

use crate::store::{Store, key_in_scope};
use crate::tree::Body;
use crate::written::Declaration;
use crate::{Basic, Const, Func, Global, Interface, Kind, Member, Method, Object, Type, TypeDecl, TypeRole};

handle! {
    /// One checked or imported package. Checking a path again, as for a test, makes another, with types of its own.
    Package(PackageData)
}

pub(crate) struct PackageData {
    path: Name,
    name: Name,
    contents: OnceLock<Contents>,
    /// Of a package from export data, if all of it has been asked for.
    stored_scope: OnceLock<Vec<Object>>,
    pub(crate) keys: OnceLock<DigestSet<'static>>,
    pub(crate) store: OnceLock<Store>,
}

/// What the checker has found.
struct Contents {
    objects: Box<[Object]>,
    scope: FxHashMap<Name, Object>,
}

impl Package {
    pub fn new(path: Name, name: Name) -> Package {
        let (contents, stored_scope, keys, store) = Default::default();
        Package(keep(PackageData { path, name, contents, stored_scope, keys, store }))
    }

    /// Records the package's objects. The first `in_scope` of them are those that its package block declares.
    pub fn complete(self, objects: Vec<Object>, in_scope: usize) {
        for (index, object) in objects.iter().enumerate() {
            object.set_index(index as u32);
        }
        let scope = objects[..in_scope].iter().map(|&object| (object.name(), object)).collect();
        self.0.contents.get_or_init(|| Contents { objects: objects.into(), scope });
    }

    /// The home of `error` and `comparable`. Its path and name are empty.
    pub fn universe() -> Package {
        static UNIVERSE: PerSession<Package> = PerSession::new(|| {
            let universe = Package::new(name!(""), name!(""));
            let declare = |name: Name, interface: Interface| {
                let decl = TypeDecl::new(universe, name, Pos::generated(), TypeRole::Defined);
                decl.define(Type::new(Kind::Interface(interface)));
                decl.settle(true);
                Object::Type(decl)
            };
            let member = Member { name: name!("Error"), package: None };
            let methods = Box::new([Method { member, signature: Type::func(&[], &[Basic::String.ty()], false) }]);
            let error = declare(name!("error"), Interface { methods, ..Interface::default() });
            let comparable = declare(name!("comparable"), Interface { comparable: true, ..Interface::default() });
            universe.complete(vec![error, comparable], 2);
            universe
        });
        *UNIVERSE
    }

    /// The path that its symbols start with: `main` for a command.
    pub fn path(self) -> Name {
        self.0.path
    }

    pub fn name(self) -> Name {
        self.0.name
    }

    /// A package-level object, exported or not.
    pub fn lookup(self, name: Name) -> Option<Object> {
        match self.0.contents.get() {
            Some(contents) => contents.scope.get(&name).copied(),
            None => self.object_with_key(key_in_scope(self.path(), name)),
        }
    }

    /// The objects of the package block, in source order.
    pub fn scope(self) -> &'static [Object] {
        match self.0.contents.get() {
            Some(contents) => &contents.objects[..contents.scope.len()],
            None => self.0.stored_scope.get_or_init(|| self.stored_scope().unwrap_or_default()),
        }
    }

    pub(crate) fn is_checked(self) -> bool {
        self.0.contents.get().is_some()
    }

    /// Those in scope, then methods, local types, type parameters and others without a name there, if it was checked.
    pub(crate) fn objects(self) -> &'static [Object] {
        self.0.contents.get().map_or(&[], |contents| &contents.objects)
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(f)
    }
}

/// All that lowering needs of the package being compiled. Lists are in source order, and leave out what is named `_`.
#[derive(Debug)]
pub struct CheckedPackage {
    pub package: Package,
    /// The direct imports, blank ones included and `unsafe` left out, each once.
    pub imports: Vec<Package>,
    /// Every way in which the checker has entered them, some more than once.
    pub consulted: Vec<Consulted>,
    /// The functions and methods that are not generic, except `init`; one declared without a body has none.
    /// A generic one keeps its body in [`Func::shared_body`].
    pub funcs: Vec<(Func, Option<Body>)>,
    /// The `init` functions.
    pub inits: Vec<(Func, Body)>,
    pub globals: Vec<Global>,
    /// A function without parameters that initialises the variables: one `Assign` for each initialiser, in the order
    /// in which they must run. Each place is `Blank` or a `Global`.
    pub initializer: Body,
    /// The defined types, local and generic ones included.
    pub types: Vec<TypeDecl>,
    pub consts: Vec<Const>,
    pub linknames: Vec<Linkname>,
    pub embeds: Vec<Embed>,
    /// Each `//go:cgo_*` directive as its verb (`cgo_ldflag`) and its unquoted arguments.
    pub cgo_directives: Vec<Vec<String>>,
    /// The types and whatever is exported, if they were asked for.
    pub written: Vec<(Name, Declaration)>,
}

/// A look into an import. All else that is known of imports is reached from the objects that these have found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Consulted {
    Name(Package, Name),
    /// By a dot import.
    Scope(Package),
}

/// A `//go:linkname` directive, which the object's own `linkname` also reflects.
#[derive(Clone, Copy, Debug)]
pub struct Linkname {
    pub object: Object,
    pub symbol: Name,
    /// It is `//go:linknamestd`: only the standard library may refer to the definition.
    pub std_only: bool,
    pub pos: Pos,
}

/// The `//go:embed` directives of a variable, which is a string, a byte slice or an `embed.FS`.
#[derive(Clone, Debug)]
pub struct Embed {
    pub global: Global,
    pub patterns: Vec<String>,
    pub pos: Pos,
}

//! A package's objects in export data.
//!
//! Each has a key, which outlasts edits to other declarations, and by which all else refers to it; that cuts every
//! cycle. Each has a digest of all that can be learnt by starting from it, in any package, except where objects are
//! declared: only messages and Go's tools use that. An object is made when it is first named, and defined when it is
//! first used.

use ingot_base::pool::{self, Apart, Entry, Pool, Row, Stored, Writer};
use ingot_base::{Digest, DigestSet, Name, Pos, keep, sections};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::tree::Body;
use crate::{Const, Func, FuncFacts, Global, Kind, Object, Package, Type, TypeDecl, TypeRole, Value, is_exported};

pub(crate) struct Store {
    pool: &'static Pool,
    /// In the order of the package's keys.
    rows: &'static [Row],
    /// The rows of the package block's objects, in source order.
    scope: &'static [[u8; 4]],
    imports: Box<[Package]>,
    /// By row, if the package was checked in this `Session`.
    checked: Option<Box<[Object]>>,
}

#[derive(Serialize, Deserialize)]
struct Declaration<D, B> {
    name: Name,
    class: Class<B>,
    definition: D,
}

type StoredDeclaration = Declaration<Stored<Definition>, Stored<Body>>;

#[derive(Serialize, Deserialize)]
enum Class<B> {
    Func { shared_body: Option<B> },
    Global,
    Const,
    Type(TypeRole),
}

#[derive(Serialize, Deserialize)]
enum Definition {
    Func(FuncFacts),
    Global(Type, Option<Name>),
    Const(Type, Value),
    Type { params: Box<[Type]>, definition: Type, methods: Box<[Func]> },
}

fn declaration_of(object: Object) -> impl Serialize {
    let (class, definition) = match object {
        Object::Func(func) => {
            (Class::Func { shared_body: func.shared_body().map(Apart) }, Definition::Func(func.facts().clone()))
        }
        Object::Global(global) => (Class::Global, Definition::Global(global.ty(), global.linkname())),
        Object::Const(constant) => (Class::Const, Definition::Const(constant.ty(), constant.value().clone())),
        Object::Type(decl) => {
            let (params, methods) = (decl.params().into(), decl.methods().into());
            (Class::Type(decl.role()), Definition::Type { params, definition: decl.definition(), methods })
        }
    };
    Declaration { name: object.name(), class, definition: Apart(definition) }
}

/// The key of the object that a package block declares under this name.
pub fn key_in_scope(path: Name, name: Name) -> Digest {
    Digest::of(&(path.as_str(), name.as_str()))
}

/// Writing.
impl Package {
    /// What tells it from other packages in this `Session`.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    /// Adds its objects to a pool that it owns, once. Gives the table for [`Package::open_store`].
    pub fn store(self, writer: &Writer) -> Vec<u8> {
        let objects = self.objects();
        let mut keyed = Vec::from_iter(self.choose_keys().into_iter().zip(objects));
        keyed.sort_unstable_by_key(|&(key, _)| key);
        (0..).zip(&keyed).for_each(|(row, (_, object))| object.set_index(row));
        let keys = keep(DigestSet::write(&Vec::from_iter(keyed.iter().map(|&(key, _)| key))));
        self.0.keys.get_or_init(|| DigestSet::read(keys).expect("it has just been written"));

        let declarations = Vec::from_iter(objects.iter().map(|&object| writer.add(&declaration_of(object))));
        let mention = |(object, &declaration): (&Object, &Entry)| {
            Some((writer.entry_of::<Object>(object.identity())?, declaration))
        };
        let mentions = Vec::from_iter(objects.iter().zip(&declarations).filter_map(mention));
        let digests = writer.deep_digests(&declarations, &mentions);
        let package_name = Digest::of_bytes(self.name().as_bytes());
        let mut rows = vec![Row::default(); objects.len()];
        for ((&object, declaration), digest) in objects.iter().zip(declarations).zip(digests) {
            let entry = writer.add(&(object.pos(), declaration.to_bytes()));
            rows[object.index() as usize] = pool::join_row(entry, object.key().and(package_name).and(digest));
        }
        let scope = Vec::from_iter(self.scope().iter().map(|object| object.index().to_le_bytes()));
        sections::join(&[keys, rows.as_flattened(), scope.as_flattened()])
    }

    /// A method or a type parameter is known by what it belongs to. The rest are counted among those of their name.
    fn choose_keys(self) -> Vec<Digest> {
        let mut keys = vec![None; self.objects().len()];
        let mut pending = Vec::from_iter(self.scope().iter().map(|&it| (it, key_in_scope(self.path(), it.name()))));
        while let Some((object, key)) = pending.pop() {
            keys[object.index() as usize] = Some(key);
            let (params, methods) = match object {
                Object::Func(func) => (func.own_type_params(), &[][..]),
                Object::Type(decl) => (decl.params(), decl.methods()),
                Object::Global(_) | Object::Const(_) => continue,
            };
            for (place, param) in params.iter().enumerate() {
                if let Kind::Param(decl) = *param.kind() {
                    keys[Object::Type(decl).index() as usize] = Some(Digest::of(&(key, "", place)));
                }
            }
            let named = methods.iter().filter(|method| !method.member().is_blank());
            pending.extend(named.map(|&method| (Object::Func(method), Digest::of(&(key, method.name().as_str())))));
        }
        let mut counts = FxHashMap::<Name, u32>::default();
        let mut by_count = |name: Name| {
            let count = counts.entry(name).or_default();
            *count += 1;
            Digest::of(&(self.path().as_str(), name.as_str(), *count))
        };
        keys.into_iter().zip(self.objects()).map(|(key, it)| key.unwrap_or_else(|| by_count(it.name()))).collect()
    }
}

/// Reading.
impl Package {
    /// Gives it its table and its pool. If it has not been checked, its objects come from there.
    pub fn open_store(self, table: &'static [u8], pool: &'static Pool, imports: Box<[Package]>) -> Option<()> {
        let [keys, rows, scope] = sections::split(table)?;
        _ = self.0.keys.set(DigestSet::read(keys)?);
        let checked = self.is_checked().then(|| {
            let mut by_row = Box::<[Object]>::from(self.objects());
            self.objects().iter().for_each(|&object| by_row[object.index() as usize] = object);
            by_row
        });
        self.0.store.set(Store { pool, rows: rows.as_chunks().0, scope: scope.as_chunks().0, imports, checked }).ok()
    }

    fn opened(self) -> &'static Store {
        self.0.store.get().unwrap_or_else(|| panic!("export data refers to package {self}, which has none"))
    }

    #[inline]
    fn row_of(self, key: Digest) -> Option<usize> {
        self.0.keys.get()?.position(key)
    }

    fn digest_at(self, row: usize) -> Digest {
        pool::split_row(self.opened().rows[row]).1
    }

    /// The digest of the object with this key, if it has one.
    #[inline]
    pub fn digest_of(self, key: Digest) -> Option<Digest> {
        Some(self.digest_at(self.row_of(key)?))
    }

    /// Stands for all that it exports.
    pub fn digest_of_scope(self) -> Digest {
        let exported = self.scope().iter().filter(|object| is_exported(object.name()));
        exported.map(|object| object.digest()).fold(Digest::default(), Digest::and)
    }

    pub(crate) fn object_with_key(self, key: Digest) -> Option<Object> {
        Some(self.object_at(self.row_of(key)?))
    }

    pub(crate) fn stored_scope(self) -> Option<Vec<Object>> {
        Some(self.0.store.get()?.scope.iter().map(|&row| self.object_at(u32::from_le_bytes(row) as usize)).collect())
    }

    fn object_at(self, row: usize) -> Object {
        self.opened().checked.as_ref().map_or_else(|| self.declared_at(row).0, |objects| objects[row])
    }

    fn declared_at(self, row: usize) -> &'static (Object, StoredDeclaration) {
        let &Store { pool, rows, .. } = self.opened();
        pool.value(pool::split_row(rows[row]).0, |(pos, declaration): (Pos, _)| {
            let declaration: StoredDeclaration = pool.read(Entry::from_bytes(declaration));
            let object = match declaration.class {
                Class::Func { .. } => Object::Func(Func::new(self, declaration.name, pos)),
                Class::Global => Object::Global(Global::new(self, declaration.name, pos)),
                Class::Const => Object::Const(Const::new(self, declaration.name, pos)),
                Class::Type(role) => {
                    let decl = TypeDecl::new(self, declaration.name, pos, role);
                    decl.settle(true);
                    Object::Type(decl)
                }
            };
            object.set_index(row as u32);
            (object, declaration)
        })
    }

    fn stored(self, object: Object) -> Option<&'static StoredDeclaration> {
        self.0.store.get()?.checked.is_none().then(|| &self.declared_at(object.index() as usize).1)
    }

    /// Defines an object from export data, if that is where the package came from.
    pub(crate) fn load(self, object: Object) {
        let Some(stored) = self.stored(object) else { return };
        match (object, stored.definition.read()) {
            (Object::Func(func), Definition::Func(facts)) => func.define(facts),
            (Object::Global(global), Definition::Global(ty, linkname)) => global.define(ty, linkname),
            (Object::Const(constant), Definition::Const(ty, value)) => constant.define(ty, value),
            (Object::Type(decl), Definition::Type { params, definition, methods }) => {
                decl.set_params(params);
                decl.set_methods(methods);
                decl.define(definition);
            }
            _ => unreachable!("{object} was stored as another kind of object"),
        }
    }

    pub(crate) fn load_body(self, func: Func) {
        if let Some(Class::Func { shared_body: Some(body) }) = self.stored(Object::Func(func)).map(|it| &it.class) {
            func.share_body(body.read());
        }
    }

    /// The package with this path that it imports, directly or not. The nearest are tried first.
    pub(crate) fn imported(self, path: Name) -> Package {
        let (mut found, mut seen, mut next) = (vec![self], FxHashSet::default(), 0);
        while let Some(package) = found.get(next) {
            let imports = &package.opened().imports;
            if let Some(&import) = imports.iter().find(|import| import.path() == path) {
                return import;
            }
            found.extend(imports.iter().filter(|&&import| seen.insert(import)));
            next += 1;
        }
        panic!("export data of {self} refers to package {path}, which is not imported")
    }
}

impl Object {
    pub(crate) fn identity(self) -> usize {
        std::ptr::from_ref(self.header()).addr()
    }

    pub(crate) fn key(self) -> Digest {
        let keys = self.package().0.keys.get().filter(|_| self.index() != u32::MAX);
        keys.unwrap_or_else(|| panic!("{self} is not among the stored objects")).member(self.index() as usize)
    }

    pub(crate) fn digest(self) -> Digest {
        self.package().digest_at(self.index() as usize)
    }
}

//! Packages, objects, types and constants in export data.
//!
//! An object is written as its package and its place there, which cuts every cycle. Reading a package makes all its
//! objects with their names alone; the rest of each is read when it is first used.

use std::sync::Arc;

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use ingot_base::pool::{self, Apart, Stored};
use ingot_base::{Name, Pos};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::scaled::Scaled;
use crate::tree::Body;
use crate::{Const, Func, FuncFacts, Global, Object, Package, Type, TypeDecl, TypeRole, Value};

impl Package {
    /// What tells it from other packages in a [`pool`], which must know each beforehand.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    /// Its objects, to be written to a pool and read as a [`StoredObjects`].
    pub fn objects_to_store(self) -> impl Serialize {
        let declaration = |&object: &Object| Declaration {
            name: object.name(),
            pos: object.pos(),
            class: match object {
                Object::Func(func) => Class::Func { shared_body: func.shared_body().map(Apart) },
                Object::Global(_) => Class::Global,
                Object::Const(_) => Class::Const,
                Object::Type(decl) => Class::Type(decl.role()),
            },
            definition: Apart(Definition::of(object)),
        };
        (self.objects().iter().map(declaration).collect::<Vec<_>>(), self.scope().len())
    }

    pub fn complete_from_store(self, StoredObjects(declarations, in_scope): StoredObjects) {
        let declare = |&Declaration { name, pos, ref class, .. }: &StoredDeclaration| match *class {
            Class::Func { .. } => Object::Func(Func::new(self, name, pos)),
            Class::Global => Object::Global(Global::new(self, name, pos)),
            Class::Const => Object::Const(Const::new(self, name, pos)),
            Class::Type(role) => {
                let decl = TypeDecl::new(self, name, pos, role);
                decl.settle(true);
                Object::Type(decl)
            }
        };
        self.complete(declarations.iter().map(declare).collect(), in_scope);
        self.0.stored.get_or_init(|| declarations);
    }

    fn stored(self, object: Object) -> Option<&'static StoredDeclaration> {
        self.0.stored.get()?.get(object.index() as usize)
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
}

#[derive(Deserialize)]
pub struct StoredObjects(Vec<StoredDeclaration>, usize);

pub(crate) type StoredDeclaration = Declaration<Stored<Definition>, Stored<Body>>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Declaration<D, B> {
    name: Name,
    pos: Pos,
    class: Class<B>,
    definition: D,
}

#[derive(Serialize, Deserialize)]
enum Class<B> {
    Func { shared_body: Option<B> },
    Global,
    Const,
    Type(TypeRole),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Definition {
    Func(FuncFacts),
    Global(Type, Option<Name>),
    Const(Type, Value),
    Type { params: Box<[Type]>, definition: Type, methods: Box<[Func]> },
}

impl Definition {
    fn of(object: Object) -> Definition {
        match object {
            Object::Func(func) => Definition::Func(func.facts().clone()),
            Object::Global(global) => Definition::Global(global.ty(), global.linkname()),
            Object::Const(constant) => Definition::Const(constant.ty(), constant.value().clone()),
            Object::Type(decl) => Definition::Type {
                params: decl.params().into(),
                definition: decl.definition(),
                methods: decl.methods().into(),
            },
        }
    }
}

/// The contents of a package that the pool does not know, which cannot be written.
struct Unknown(Package);

impl Serialize for Unknown {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        panic!("export data refers to package {}, which is not imported", self.0)
    }
}

impl Serialize for Package {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        pool::serialize_shared::<Package, S>(self.identity(), &Unknown(*self), serializer)
    }
}

impl<'de> Deserialize<'de> for Package {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Package, D::Error> {
        pool::deserialize_shared(deserializer, |()| unreachable!("a pool knows its packages beforehand"))
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        pool::serialize_shared::<Type, S>(std::ptr::from_ref(self.0).addr(), self.kind(), serializer)
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        pool::deserialize_shared(deserializer, Type::new)
    }
}

macro_rules! stored_by_place {
    ($($handle:ident in $variant:ident),*) => {$(
        impl Serialize for $handle {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let index = Object::$variant(*self).index();
                assert!(index != u32::MAX, "{self} is not among its package's objects");
                (self.package(), index).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $handle {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<$handle, D::Error> {
                let (package, index) = <(Package, u32)>::deserialize(deserializer)?;
                match package.objects().get(index as usize) {
                    Some(&Object::$variant(object)) => Ok(object),
                    _ => Err(D::Error::custom("no such object")),
                }
            }
        }
    )*};
}
stored_by_place!(Func in Func, Global in Global, TypeDecl in Type);

/// A [`Value`], with large numbers as little-endian bytes.
#[derive(Serialize, Deserialize)]
pub(crate) enum StoredValue {
    Bool(bool),
    String(Arc<[u8]>),
    Int(i64),
    BigInt(Box<[u8]>),
    Fraction(Box<[u8]>, Box<[u8]>),
    /// The mantissa and the binary exponent.
    Scaled(Box<[u8]>, i64),
    Complex(Arc<(Value, Value)>),
}

impl From<Value> for StoredValue {
    fn from(value: Value) -> StoredValue {
        match value {
            Value::Bool(truth) => StoredValue::Bool(truth),
            Value::String(bytes) => StoredValue::String(bytes),
            Value::Int(number) => StoredValue::Int(number),
            Value::BigInt(number) => StoredValue::BigInt(number.to_le_bytes()),
            Value::Fraction(number) => {
                StoredValue::Fraction(number.numerator().to_le_bytes(), number.denominator().to_le_bytes())
            }
            Value::Scaled(number) => StoredValue::Scaled(number.fraction.numerator().to_le_bytes(), number.exponent),
            Value::Complex(parts) => StoredValue::Complex(parts),
        }
    }
}

impl From<StoredValue> for Value {
    fn from(value: StoredValue) -> Value {
        match value {
            StoredValue::Bool(truth) => Value::Bool(truth),
            StoredValue::String(bytes) => Value::String(bytes),
            StoredValue::Int(number) => Value::Int(number),
            StoredValue::BigInt(bytes) => Value::BigInt(IBig::from_le_bytes(&bytes).into()),
            StoredValue::Fraction(above, below) => {
                Value::Fraction(RBig::from_parts(IBig::from_le_bytes(&above), UBig::from_le_bytes(&below)).into())
            }
            StoredValue::Scaled(mantissa, exponent) => {
                Value::Scaled(Scaled { fraction: IBig::from_le_bytes(&mantissa).into(), exponent }.into())
            }
            StoredValue::Complex(parts) => Value::Complex(parts),
        }
    }
}

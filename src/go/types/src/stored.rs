//! Packages, objects, types and constants as the entries of export data refer to them.

use std::sync::Arc;

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use ingot_base::{Digest, Name, pool};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::scaled::Scaled;
use crate::{Func, Global, Object, Package, Type, TypeDecl, Value};

#[derive(Serialize, Deserialize)]
enum StoredPackage {
    Own,
    Universe,
    /// The name is there for the digests of what refers to it.
    Imported {
        path: Name,
        name: Name,
    },
}

impl Serialize for Package {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match *self {
            package if pool::is_owner(package.identity()) => StoredPackage::Own,
            package if package == Package::universe() => StoredPackage::Universe,
            package => StoredPackage::Imported { path: package.path(), name: package.name() },
        };
        pool::serialize_shared::<Package, S>(self.identity(), &stored, serializer)
    }
}

impl<'de> Deserialize<'de> for Package {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Package, D::Error> {
        pool::deserialize_shared(deserializer, |stored| match stored {
            StoredPackage::Own => pool::owner(),
            StoredPackage::Universe => Package::universe(),
            StoredPackage::Imported { path, .. } => pool::owner::<Package>().imported(path),
        })
    }
}

#[derive(Serialize, Deserialize)]
enum StoredObject {
    Own {
        key: Digest,
    },
    Predeclared {
        index: u32,
    },
    /// The digest carries a change of the object into the digests of all that refers to it.
    Imported {
        package: Package,
        key: Digest,
        digest: Digest,
    },
}

impl StoredObject {
    fn resolve(self) -> Object {
        let found = match self {
            StoredObject::Own { key } => pool::owner::<Package>().object_with_key(key),
            StoredObject::Predeclared { index } => Package::universe().objects().get(index as usize).copied(),
            StoredObject::Imported { package, key, digest } => {
                package.object_with_key(key).filter(|object| object.digest() == digest)
            }
        };
        found.expect("export data is read with the imports' objects that it was made from")
    }
}

/// It is spelled out only where it is first written.
struct Mention(Object);

impl Serialize for Mention {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Mention(object) = self;
        let stored = match object.package() {
            package if pool::is_owner(package.identity()) => StoredObject::Own { key: object.key() },
            package if package == Package::universe() => StoredObject::Predeclared { index: object.index() },
            package => StoredObject::Imported { package, key: object.key(), digest: object.digest() },
        };
        stored.serialize(serializer)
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

macro_rules! stored_by_key {
    ($($handle:ident in $variant:ident),*) => {$(
        impl Serialize for $handle {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let object = Object::$variant(*self);
                pool::serialize_shared::<Object, S>(object.identity(), &Mention(object), serializer)
            }
        }

        impl<'de> Deserialize<'de> for $handle {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<$handle, D::Error> {
                match pool::deserialize_shared(deserializer, StoredObject::resolve)? {
                    Object::$variant(object) => Ok(object),
                    _ => Err(D::Error::custom("another kind of object")),
                }
            }
        }
    )*};
}
stored_by_key!(Func in Func, Global in Global, TypeDecl in Type);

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

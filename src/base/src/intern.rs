//! Interning: in one session, equal values share one four-byte handle, so packages exchange them without remapping.
//!
//! Handles are numbered in the order in which threads happen to arrive, so a number must never reach the output:
//! `Ord` compares contents, and a map keyed by handles is never iterated unsorted.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::Deref;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::pool;

/// However many processors there are: a small module has several tables, and should not pay for more.
const SHARDS: usize = 32;

/// A session's interned values of one type.
pub struct Table<T: ?Sized + 'static> {
    numbers: DashMap<&'static T, NonZeroU32, FxBuildHasher>,
    values: boxcar::Vec<Box<T>>,
}

impl<T: Internable + ?Sized> Default for Table<T> {
    fn default() -> Self {
        Table { numbers: DashMap::with_hasher_and_shard_amount(FxBuildHasher, SHARDS), values: boxcar::Vec::new() }
    }
}

/// A type with a [`Table`]. Implement it with [`internable!`](crate::internable).
pub trait Internable: Hash + Eq + Send + Sync + 'static {
    fn table() -> &'static Table<Self>;
}

/// Gives a type its interning table.
#[macro_export]
macro_rules! internable {
    ($type:ty) => {
        impl $crate::Internable for $type {
            #[inline]
            fn table() -> &'static $crate::Table<Self> {
                static TABLE: $crate::PerSession<$crate::Table<$type>> = $crate::PerSession::new(Default::default);
                TABLE.value()
            }
        }
    };
}

/// The [`Name`] of a literal, hashed only once in a session.
#[macro_export]
macro_rules! name {
    ($text:expr) => {{
        static NAME: $crate::PerSession<$crate::Name> = $crate::PerSession::new(|| $crate::Name::from($text));
        *NAME
    }};
}

internable!(str);

/// An identifier, a path or a symbol's name.
pub type Name = Interned<str>;

/// A handle that dereferences to its value, and is equal to another exactly when the values are.
///
/// It means something only in the [`Session`](crate::Session) that made it, which owns the value.
pub struct Interned<T: ?Sized + 'static>(NonZeroU32, PhantomData<&'static T>);

impl<T: Internable + ?Sized> Interned<T> {
    fn find_or_add<V: Borrow<T> + Into<Box<T>>>(value: V) -> Self {
        let table = T::table();
        if let Some(number) = table.numbers.get::<T>(value.borrow()) {
            return Interned(*number, PhantomData);
        }
        let index = table.values.push(value.into());
        let number = NonZeroU32::MIN.saturating_add(u32::try_from(index).expect("more than 2^32 interned values"));
        // If another thread has added the same value meanwhile, its number stands.
        Interned(*table.numbers.entry(&table.values[index]).or_insert(number), PhantomData)
    }

    #[inline]
    pub fn get(self) -> &'static T {
        &T::table().values[self.0.get() as usize - 1]
    }
}

impl<T: Internable> Interned<T> {
    pub fn new(value: T) -> Self {
        Self::find_or_add(value)
    }
}

impl Name {
    pub fn as_str(self) -> &'static str {
        self.get()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        Self::find_or_add(text)
    }
}

impl From<String> for Name {
    fn from(text: String) -> Name {
        Name::from(text.as_str())
    }
}

impl<T: Internable + ?Sized> Deref for Interned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T: ?Sized> Clone for Interned<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Interned<T> {}

impl<T: ?Sized> PartialEq for Interned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: ?Sized> Eq for Interned<T> {}

impl<T: ?Sized> Hash for Interned<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: Internable + Ord + ?Sized> Ord for Interned<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.get().cmp(other.get()) }
    }
}

impl<T: Internable + Ord + ?Sized> PartialOrd for Interned<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Internable + fmt::Debug + ?Sized> fmt::Debug for Interned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl<T: Internable + fmt::Display + ?Sized> fmt::Display for Interned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl<T: Internable + Serialize + ?Sized> Serialize for Interned<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if pool::is_writing() {
            return pool::serialize_shared::<Self, S>(self.0.get() as usize, self.get(), serializer);
        }
        self.get().serialize(serializer)
    }
}

impl<'de, T: Internable + ?Sized> Deserialize<'de> for Interned<T>
where
    Box<T>: DeserializeOwned,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let intern = |value: Box<T>| Self::find_or_add(value);
        if pool::is_reading() {
            return pool::deserialize_shared(deserializer, intern);
        }
        Box::deserialize(deserializer).map(intern)
    }
}

//! Serialisation that writes each shared value once, and reads it only when it is needed.
//!
//! A pool is a list of entries. While one is being written or read on this thread, a handle is serialised as a link to
//! the entry that holds its contents. Entries are numbered in the order in which they are finished, so the bytes do not
//! depend on the handles' own numbers or addresses. An entry's links are kept apart from its other bytes, so that it
//! has a digest that does not depend on the rest of the pool either.

mod reader;
mod writer;

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Digest, Session, keep};
pub use reader::{Pool, Stored, deserialize_shared, is_reading, owner};
pub use writer::{Apart, Writer, is_owner, is_writing, serialize_shared};

/// The number of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry(u32);

impl Entry {
    pub fn to_bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 4]) -> Entry {
        Entry(u32::from_le_bytes(bytes))
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// A row of a table that lies beside a pool: an entry, and a digest that stands for it.
pub type Row = [u8; 20];

pub fn join_row(entry: Entry, digest: Digest) -> Row {
    let mut row = Row::default();
    row[..4].copy_from_slice(&entry.to_bytes());
    row[4..].copy_from_slice(&digest.0);
    row
}

pub fn split_row([a, b, c, d, digest @ ..]: Row) -> (Entry, Digest) {
    (Entry::from_bytes([a, b, c, d]), Digest(digest))
}

/// A value with the contents of the handles in it, so that it belongs to no session. It may hold nothing [`Lazy`].
pub struct Parcel<T>(Vec<u8>, Entry, PhantomData<fn() -> T>);

impl<T: Serialize + DeserializeOwned> Parcel<T> {
    pub fn pack(value: &T) -> Parcel<T> {
        let writer = Writer::start(None);
        let root = writer.add(value);
        Parcel(writer.finish(), root, PhantomData)
    }

    /// The value, with handles of the current session.
    pub fn unpack(&self) -> T {
        // The value does not refer to the pool, so that need not last as long as the current session.
        let scratch = Session::new();
        let pool = scratch.enter(|| Pool::open(keep(self.0.clone()), ()));
        pool.expect("a parcel holds what was packed").read(self.1)
    }
}

impl<T> Hash for Parcel<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// A value that is read from its pool when it is first used.
pub struct Lazy<T> {
    value: OnceLock<T>,
    stored: Option<Stored<T>>,
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Lazy { value: value.into(), stored: None }
    }
}

impl<T: DeserializeOwned> Lazy<T> {
    pub fn get(&self) -> &T {
        self.value.get_or_init(|| self.stored.as_ref().expect("a lazy value is present or stored").read())
    }
}

impl<T: Serialize + DeserializeOwned> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Apart(self.get()).serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Lazy { value: OnceLock::new(), stored: Some(Stored::deserialize(deserializer)?) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Name;

    #[test]
    fn a_digest_depends_on_the_contents_and_not_on_the_other_entries() {
        let digest = |before: &[&str], names: [&str; 2]| {
            let writer = Writer::start(None);
            before.iter().for_each(|&name| _ = writer.add(&Name::from(name)));
            writer.digest(writer.add(&names.map(Name::from)))
        };
        assert_eq!(digest(&[], ["a", "b"]), digest(&["c", "b"], ["a", "b"]));
        assert_ne!(digest(&[], ["a", "b"]), digest(&[], ["b", "a"]));
    }

    #[test]
    fn a_deep_digest_covers_all_that_can_be_reached() {
        // The first two lead to each other and to the third. Nothing leads to the last.
        let digests = |values: [u8; 4]| {
            let writer = Writer::start(None);
            let [a, b, c, d] = values.map(|value| writer.add(&value));
            writer.deep_digests(&[a, b, c, d], &[(a, b), (b, a), (b, c)])
        };
        let differences =
            |values| Vec::from_iter(digests([0, 1, 2, 3]).iter().zip(digests(values)).map(|(a, b)| *a != b));
        assert_eq!(differences([9, 1, 2, 3]), [true, true, false, false]);
        assert_eq!(differences([0, 1, 9, 3]), [true, true, true, false]);
        assert_eq!(differences([0, 1, 2, 9]), [false, false, false, true]);
    }
}

//! Reads the entries of a pool as they are needed. Opening one touches none of them.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use super::Entry;
use crate::{keep, sections};

thread_local! {
    /// The pool, and the links of the current entry that are still to be read.
    static CURSOR: Cell<Option<(&'static Pool, &'static [u8])>> = const { Cell::new(None) };
}

type Value = Box<dyn Any + Send + Sync>;

/// Most entries are never read, so room for their values is made a page at a time.
type Page = Box<[OnceLock<Value>; PAGE_SIZE]>;
const PAGE_SIZE: usize = 64;

/// Like the handles in it, it lives as long as the session.
pub struct Pool {
    starts: &'static [[u8; 4]],
    bytes: &'static [u8],
    owner: Value,
    pages: OnceLock<Box<[OnceLock<Page>]>>,
}

pub(super) fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(number)
}

/// The links of the entry with which the bytes begin, and what follows them.
pub(super) fn split_entry(mut bytes: &[u8]) -> (&[u8], &[u8]) {
    let length = take_number(&mut bytes).expect("an entry begins with a length");
    bytes.split_at(length as usize)
}

impl Pool {
    /// The caller vouches that the bytes are what a [`Writer`](super::Writer) wrote.
    pub fn open(bytes: &'static [u8], owner: impl Any + Send + Sync) -> Option<&'static Pool> {
        let [starts, bytes] = sections::split(bytes)?;
        Some(keep(Pool { starts: starts.as_chunks().0, bytes, owner: Box::new(owner), pages: OnceLock::new() }))
    }

    pub fn read<T: DeserializeOwned>(&'static self, entry: Entry) -> T {
        let (links, rest) = split_entry(&self.bytes[u32::from_le_bytes(self.starts[entry.index()]) as usize..]);
        let outer = CURSOR.replace(Some((self, links)));
        let value = postcard::from_bytes(rest);
        CURSOR.set(outer);
        value.expect("a pool's entries are well formed")
    }

    /// What is made of the entry's contents. If threads race, `make` runs on each, and all get the first value.
    pub fn value<C: DeserializeOwned, T: Any + Send + Sync>(
        &'static self,
        entry: Entry,
        make: impl FnOnce(C) -> T,
    ) -> &'static T {
        let count = self.starts.len().div_ceil(PAGE_SIZE);
        let pages = self.pages.get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        let page = pages[entry.index() / PAGE_SIZE].get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_SIZE]));
        let cell = &page[entry.index() % PAGE_SIZE];
        if cell.get().is_none() {
            _ = cell.set(Box::new(make(self.read(entry))));
        }
        cell.get().and_then(|value| value.downcast_ref()).expect("an entry is read as one type")
    }
}

pub fn is_reading() -> bool {
    CURSOR.get().is_some()
}

/// That of the pool which is being read.
pub fn owner<H: Copy + 'static>() -> H {
    let owner = CURSOR.get().and_then(|(pool, _)| pool.owner.downcast_ref());
    *owner.expect("this is read only from a pool that has such an owner")
}

/// The inverse of [`serialize_shared`](super::serialize_shared).
pub fn deserialize_shared<'de, H: Copy + Send + Sync + 'static, C: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
    make: impl FnOnce(C) -> H,
) -> Result<H, D::Error> {
    let Stored { pool, entry, .. } = Stored::<C>::deserialize(deserializer)?;
    Ok(*pool.value(entry, make))
}

/// A value that has not been read yet.
pub struct Stored<T> {
    pool: &'static Pool,
    entry: Entry,
    contents: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Stored<T> {
    pub fn read(&self) -> T {
        self.pool.read(self.entry)
    }
}

impl<'de, T> Deserialize<'de> for Stored<T> {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        let (pool, mut links) = CURSOR.get().ok_or_else(|| D::Error::custom("no pool is being read"))?;
        let entry = Entry(take_number(&mut links).ok_or_else(|| D::Error::custom("the entry has no more links"))?);
        CURSOR.set(Some((pool, links)));
        Ok(Stored { pool, entry, contents: PhantomData })
    }
}

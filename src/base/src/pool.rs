//! Serialisation that writes each shared value once, and reads it only when it is needed.
//!
//! A pool is a list of byte strings, its entries. While one is being written or read on this thread, a handle is
//! serialised as the number of the entry that holds its contents. Entries are numbered in the order in which they are
//! finished, so the bytes do not depend on the handles' own numbers or addresses.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Session, keep};

thread_local! {
    static WRITER: RefCell<Option<Writer>> = const { RefCell::new(None) };
    static READER: Cell<Option<&'static Pool>> = const { Cell::new(None) };
}

#[derive(Default)]
struct Writer {
    numbers: FxHashMap<(TypeId, usize), u32>,
    lengths: Vec<u32>,
    bytes: Vec<u8>,
    spare_buffers: Vec<Vec<u8>>,
}

fn with_writer<R>(action: impl FnOnce(&mut Writer) -> R) -> R {
    WRITER.with_borrow_mut(|writer| action(writer.as_mut().expect("this is serialised only into a pool")))
}

fn add_entry(contents: &(impl Serialize + ?Sized)) -> u32 {
    let buffer = with_writer(|writer| writer.spare_buffers.pop().unwrap_or_default());
    let mut buffer = postcard::to_extend(contents, buffer).expect("a vector takes any value");
    with_writer(|writer| {
        writer.lengths.push(buffer.len() as u32);
        writer.bytes.append(&mut buffer);
        writer.spare_buffers.push(buffer);
        writer.lengths.len() as u32 - 1
    })
}

/// Appends a pool to `output`. The handles of type `H` with the `known` identities take no room: the reader is given
/// them too.
pub fn write<H: 'static>(mut output: Vec<u8>, known: impl Iterator<Item = usize>, root: &impl Serialize) -> Vec<u8> {
    let numbers: FxHashMap<_, _> = known.map(|identity| (TypeId::of::<H>(), identity)).zip(0..).collect();
    WRITER.set(Some(Writer { lengths: vec![0; numbers.len()], numbers, ..Writer::default() }));
    add_entry(root);
    let Writer { lengths, bytes, .. } = WRITER.take().expect("it was set above");
    output = postcard::to_extend(&lengths, output).expect("a vector takes any value");
    output.extend(bytes);
    output
}

pub fn is_writing() -> bool {
    WRITER.with_borrow(Option::is_some)
}

pub fn is_reading() -> bool {
    READER.get().is_some()
}

/// Serialises a handle of type `H`. Equal handles have the same `identity`.
pub fn serialize_shared<H: 'static, S: Serializer>(
    identity: usize,
    contents: &(impl Serialize + ?Sized),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let key = (TypeId::of::<H>(), identity);
    let number = with_writer(|writer| writer.numbers.get(&key).copied()).unwrap_or_else(|| {
        let number = add_entry(contents);
        with_writer(|writer| writer.numbers.insert(key, number));
        number
    });
    serializer.serialize_u32(number)
}

/// The inverse of [`serialize_shared`].
pub fn deserialize_shared<'de, H: Copy + Send + Sync + 'static, C: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
    make: impl FnOnce(C) -> H,
) -> Result<H, D::Error> {
    let Stored { pool, number, .. } = Stored::<C>::deserialize(deserializer)?;
    let cell = &pool.handles[number as usize];
    if cell.get().is_none() {
        _ = cell.set(Box::new(make(pool.entry(number).map_err(D::Error::custom)?)));
    }
    cell.get().and_then(|handle| handle.downcast_ref().copied()).ok_or_else(|| D::Error::custom("mistyped entry"))
}

/// A pool that has been read. Like the handles in it, it lives as long as the session.
struct Pool {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    handles: Vec<OnceLock<Box<dyn Any + Send + Sync>>>,
}

impl Pool {
    fn open<H: Any + Send + Sync>(
        bytes: Vec<u8>,
        start: usize,
        known: impl Iterator<Item = H>,
    ) -> postcard::Result<Pool> {
        let (lengths, rest) = postcard::take_from_bytes::<Vec<u32>>(&bytes[start..])?;
        let mut end = bytes.len() - rest.len();
        let mut starts = Vec::with_capacity(lengths.len());
        for length in lengths {
            starts.push(end);
            end += length as usize;
        }
        if starts.is_empty() || end != bytes.len() {
            return Err(postcard::Error::DeserializeUnexpectedEnd);
        }
        let mut handles: Vec<_> = known.map(|handle| OnceLock::from(Box::new(handle) as Box<_>)).collect();
        handles.resize_with(starts.len(), OnceLock::new);
        Ok(Pool { bytes, starts, handles })
    }

    fn root<T: DeserializeOwned>(&'static self) -> postcard::Result<T> {
        self.entry(self.starts.len() as u32 - 1)
    }

    fn entry<T: DeserializeOwned>(&'static self, number: u32) -> postcard::Result<T> {
        let outer = READER.replace(Some(self));
        let value = postcard::from_bytes(&self.bytes[self.starts[number as usize]..]);
        READER.set(outer);
        value
    }
}

/// Opens what [`write()`] appended at `start`, and reads its root.
pub fn read<H: Send + Sync + 'static, T: DeserializeOwned>(
    bytes: Vec<u8>,
    start: usize,
    known: impl Iterator<Item = H>,
) -> postcard::Result<T> {
    keep(Pool::open(bytes, start, known)?).root()
}

/// A value with the contents of the handles in it, so that it belongs to no session. It may hold nothing [`Lazy`].
pub struct Parcel<T>(Vec<u8>, PhantomData<fn() -> T>);

impl<T: Serialize + DeserializeOwned> Parcel<T> {
    pub fn pack(value: &T) -> Parcel<T> {
        Parcel(write::<()>(Vec::new(), std::iter::empty(), value), PhantomData)
    }

    /// The value, with handles of the current session.
    pub fn unpack(&self) -> T {
        let pool = Pool::open::<()>(self.0.clone(), 0, std::iter::empty());
        // The value does not refer to the pool, so that need not last as long as the current session.
        let scratch = Session::new();
        pool.and_then(|pool| scratch.enter(|| keep(pool)).root()).expect("a parcel holds what was packed")
    }
}

impl<T> Hash for Parcel<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// Gives a value an entry of its own, to be read as a [`Stored`].
pub struct Apart<T>(pub T);

impl<T: Serialize> Serialize for Apart<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(add_entry(&self.0))
    }
}

/// A value that has not been read yet.
pub struct Stored<T> {
    pool: &'static Pool,
    number: u32,
    contents: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Stored<T> {
    /// Whoever opened the pool has checked its bytes against a hash, so they are what [`write()`] wrote.
    pub fn read(&self) -> T {
        self.pool.entry(self.number).expect("a pool's entries are well formed")
    }
}

impl<'de, T> Deserialize<'de> for Stored<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = u32::deserialize(deserializer)?;
        let pool = READER.get().filter(|pool| (number as usize) < pool.starts.len());
        Ok(Stored { pool: pool.ok_or_else(|| D::Error::custom("no such entry"))?, number, contents: PhantomData })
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

//! What the `Copy` handles of the public interface stand for.
//!
//! A [`Symbol`](crate::Symbol) or a [`Record`](crate::Record) may be given to any module, on any thread, or kept after
//! all are gone, so it can hold neither a session's handle nor a share in any memory. It holds a hash of what it stands
//! for. Under that key a registry finds the thing itself, for as long as some module holds a [`Claim`] on it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Weak};

use dashmap::DashMap;
use ingot_base::{Name, Session};
use rustc_hash::FxBuildHasher;

/// A hash that is wide enough for no two things to have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key([u64; 2]);

impl Key {
    fn of(contents: &impl Hash) -> Key {
        Key([0u8, 1].map(|half| {
            let mut hasher = DefaultHasher::new();
            (half, contents).hash(&mut hasher);
            hasher.finish()
        }))
    }
}

pub(crate) struct Registry<T: 'static>(LazyLock<DashMap<Key, Weak<Claim<T>>, FxBuildHasher>>);

pub(crate) struct Claim<T: 'static> {
    pub key: Key,
    pub contents: T,
    registry: &'static Registry<T>,
}

impl<T: Hash> Registry<T> {
    pub const fn new() -> Self {
        Registry(LazyLock::new(DashMap::default))
    }

    pub fn claim(&'static self, contents: T) -> Arc<Claim<T>> {
        let key = Key::of(&contents);
        let mut entry = self.0.entry(key).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let claim = Arc::new(Claim { key, contents, registry: self });
            *entry = Arc::downgrade(&claim);
            claim
        })
    }

    pub fn find(&self, key: Key) -> Option<Arc<Claim<T>>> {
        self.0.get(&key)?.upgrade()
    }
}

impl<T> Drop for Claim<T> {
    fn drop(&mut self) {
        // Another thread may have made a new claim under this key already.
        self.registry.0.remove_if(&self.key, |_, claim| claim.strong_count() == 0);
    }
}

// A claim never changes, and the registry's locks are held only over code that does not panic.
impl<T> std::panic::RefUnwindSafe for Claim<T> {}

/// A name of up to `N` bytes, which a handle holds in itself and so has even after its module is gone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ShortName<const N: usize>(Option<(u8, [u8; N])>);

impl<const N: usize> ShortName<N> {
    pub fn new(name: &str) -> Self {
        ShortName((name.len() <= N).then(|| {
            let mut bytes = [0; N];
            bytes[..name.len()].copy_from_slice(name.as_bytes());
            (name.len() as u8, bytes)
        }))
    }

    /// `None` if the name was longer.
    pub fn get(&self) -> Option<&str> {
        let (length, bytes) = self.0.as_ref()?;
        str::from_utf8(&bytes[..usize::from(*length)]).ok()
    }
}

/// One copy of a name for the rest of the process, where the interface lends it for longer than its module lives.
pub(crate) fn lasting(name: &str) -> &'static str {
    Session::PROCESS.enter(|| Name::from(name).as_str())
}

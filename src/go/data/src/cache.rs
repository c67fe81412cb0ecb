//! A map that many threads fill at once.

use std::hash::Hash;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

pub(crate) struct Cache<K, V>(DashMap<K, V, FxBuildHasher>);

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub fn new() -> Self {
        Cache(DashMap::default())
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.0.get(key).as_deref().cloned()
    }

    /// No lock is held while `make` runs, so it may use the cache. If two threads race, the first value stays.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = make();
            self.0.entry(key).or_insert(value).clone()
        })
    }

    /// `make` runs under the lock, and must not use the cache.
    pub fn insert_if_absent(&self, key: K, make: impl FnOnce() -> V) {
        self.0.entry(key).or_insert_with(make);
    }
}

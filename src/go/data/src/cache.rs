//! A map that many threads fill at once.

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARDS: usize = 16;

pub(crate) struct Cache<K, V> {
    shards: [Mutex<FxHashMap<K, V>>; SHARDS],
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub const fn new() -> Self {
        Cache { shards: [const { Mutex::new(FxHashMap::with_hasher(FxBuildHasher)) }; SHARDS] }
    }

    fn shard(&self, key: &K) -> MutexGuard<'_, FxHashMap<K, V>> {
        let index = (FxBuildHasher.hash_one(key) >> 32) as usize % SHARDS;
        self.shards[index].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.shard(key).get(key).cloned()
    }

    /// No lock is held while `make` runs, so it may use the cache. If two threads race, the first value stays.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = make();
            self.shard(&key).entry(key).or_insert(value).clone()
        })
    }

    /// `make` runs under the lock, and must not use the cache.
    pub fn insert_if_absent(&self, key: K, make: impl FnOnce() -> V) {
        self.shard(&key).entry(key).or_insert_with(make);
    }
}

//! What the plans of one command share. Testing many packages makes a plan for each, and several run at once.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use blake3::Hash;
use ingot_base::keep;
use ingot_export::Export;
use ingot_load::Error;
use ingot_profile::Profile;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;

use crate::Cache;

/// The hash of some export data, and the identities of the imports that the types in it belong to.
type ExportKey = (Hash, Vec<usize>);

#[derive(Default)]
pub struct Shared {
    opened: Mutex<FxHashMap<ExportKey, Arc<Export>>>,
    claimed: Mutex<HashSet<Hash>>,
    released: Condvar,
    pub profiles: Mutex<FxHashMap<PathBuf, Result<Arc<Profile>, Error>>>,
    /// Of the C compiler and the C++ compiler.
    pub c_versions: [OnceLock<Result<String, Error>>; 2],
}

/// The right to make a cache entry.
pub struct Claim<'a>(&'a Shared, Hash);

impl Shared {
    /// What is opened lasts as long as the session, so each package is opened once.
    pub fn open(&self, cache: &Cache, blob: Hash, imports: Vec<Arc<Export>>) -> Result<Arc<Export>, Error> {
        let key = (blob, imports.iter().map(|import| import.package.identity()).collect());
        if let Some(known) = self.opened.lock().get(&key) {
            return Ok(known.clone());
        }
        let export = Export::open(keep(cache.map_blob(blob)?), imports).ok_or_else(|| Error::new("malformed"))?;
        Ok(self.opened.lock().entry(key).or_insert(Arc::new(export)).clone())
    }

    /// Waits until no other plan is making the entry.
    pub fn claim(&self, key: Hash) -> Claim<'_> {
        self.released.wait_while(&mut self.claimed.lock(), |claimed| !claimed.insert(key));
        Claim(self, key)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claimed.lock().remove(&self.1);
        self.0.released.notify_all();
    }
}

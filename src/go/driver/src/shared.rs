//! What the plans of one command share. Testing many packages makes a plan for each, and several run at once.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use blake3::Hash;
use ingot_export::Export;
use ingot_load::Error;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;

/// The hash of some export data, and the identities of the imports that the types in it belong to.
type ExportKey = (Hash, Vec<usize>);

#[derive(Default)]
pub struct Shared {
    decoded: Mutex<FxHashMap<ExportKey, Arc<Export>>>,
    claimed: Mutex<HashSet<Hash>>,
    released: Condvar,
    /// Of the C compiler and the C++ compiler.
    pub c_versions: [OnceLock<Result<String, Error>>; 2],
}

/// The right to make a cache entry.
pub struct Claim<'a>(&'a Shared, Hash);

impl Shared {
    /// What is decoded lasts as long as the session, so each package is decoded once.
    pub fn decode(&self, bytes: &[u8], imports: Vec<Arc<Export>>) -> Result<Arc<Export>, Error> {
        let decoded = || self.decoded.lock();
        let key = (blake3::hash(bytes), imports.iter().map(|import| import.package.identity()).collect());
        if let Some(known) = decoded().get(&key) {
            return Ok(known.clone());
        }
        let export = Export::decode(bytes.to_vec(), imports).map_err(Error::new)?;
        Ok(decoded().entry(key).or_insert(Arc::new(export)).clone())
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

//! Keeps the code of a package that is being edited, so that an edit compiles only the functions that it changes.
//!
//! The first compilation of a package leaves only a mark. Most are never compiled again, and so cost nothing more.

use blake3::Hash;
use ingot_compile::KeptCode;
use ingot_load::{Error, PackageId};

use crate::keys::KeyHasher;
use crate::package::Plan;

impl Plan<'_> {
    /// The same for a package whatever its files hold.
    pub fn lineage(&self, id: PackageId) -> Hash {
        let package = &self.graph[id];
        let hasher = KeyHasher::new("lineage").hash(self.builder.identity);
        hasher.value((package.description(), &package.dir, self.options(id))).finish()
    }

    /// For a package that is about to be compiled. `None` if that has not happened before.
    pub fn recall_code(&self, id: PackageId) -> Result<Option<KeptCode>, Error> {
        let (cache, key) = (&self.builder.cache, self.lineage(id));
        match cache.record(key).filter(|_| !self.builder.flags.rebuild_all) {
            Some(bytes) => Ok(Some(KeptCode::from_bytes(&bytes))),
            None => cache.put_record(key, &[]).map(|()| None),
        }
    }

    /// Once no more code will be generated for these packages.
    pub fn store_code(&self, packages: &[PackageId]) -> Result<(), Error> {
        let mut edited = packages.iter().filter_map(|&id| Some((id, self.kept_code(id)?)));
        edited.try_for_each(|(id, code)| self.builder.cache.put_record(self.lineage(id), &code.to_bytes()))
    }
}

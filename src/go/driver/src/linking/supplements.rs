//! The code that has been generated for a package's deferred functions.
//!
//! Each link that finds some missing adds an object for those. Programs do not show how the code is spread over such
//! objects, so builds that run at once need not agree on the list: each writes one that is true, and the last stays.

use std::panic::{AssertUnwindSafe, catch_unwind};

use blake3::Hash;
use ingot_load::{Error, PackageId};
use memmap2::Mmap;

use crate::Builder;
use crate::cache::Blob;
use crate::keys::KeyHasher;
use crate::package::Plan;
use crate::schedule;

/// A package that has so many gets all the rest of its code with the next.
const MAX_SUPPLEMENTS: usize = 6;

#[derive(Default)]
pub(super) struct Supplements {
    objects: Vec<(Blob, Mmap)>,
    /// The functions that they have, encoded.
    functions: Vec<u8>,
}

impl Supplements {
    pub fn objects(&self) -> impl Iterator<Item = &[u8]> {
        self.objects.iter().map(|(_, object)| &object[..])
    }
}

impl Plan<'_> {
    /// Stands for a package that has been built, with all the code that can be generated for it.
    pub(super) fn code_key(&self, id: PackageId) -> Hash {
        let parts = [self.archive(id), self.bodies(id)].into_iter().flatten();
        parts.fold(KeyHasher::new("code").hash(self.keys(id).own), KeyHasher::hash).finish()
    }

    /// `None` if the package defers nothing.
    fn supplements_key(&self, id: PackageId) -> Option<Hash> {
        self.bodies(id).map(|_| self.code_key(id))
    }

    /// If any is damaged, the package has none.
    pub(super) fn supplements(&self, id: PackageId) -> Supplements {
        let cache = &self.builder.cache;
        let read = || {
            let holder = cache.holder(self.supplements_key(id)?)?;
            let map = |blob: Blob| Some((blob, cache.map_blob(blob.hash()).ok()?));
            let objects = cache.held_by(&holder)?.into_iter().map(map).collect::<Option<_>>()?;
            Some(Supplements { objects, functions: holder.bytes })
        };
        read().unwrap_or_default()
    }

    /// Gives each package's supplements, once they have the functions that it is listed with.
    pub(super) fn generate(&self, requests: &[(PackageId, &[u32])]) -> Result<Vec<Supplements>, Error> {
        let supplement = |index: usize| {
            let (id, wanted) = requests[index];
            // The panic's own message has been printed, and names the function and the pass.
            let failed = |_| Err(Error::new(format_args!("internal error while compiling {}", self.graph[id].path)));
            catch_unwind(AssertUnwindSafe(|| self.supplement(id, wanted))).unwrap_or_else(failed)
        };
        let costs = requests.iter().map(|(_, wanted)| wanted.len());
        schedule::map(costs, self.builder.threads(), supplement).into_iter().collect()
    }

    pub fn forget_supplements(&self, packages: &[PackageId]) -> Result<(), Error> {
        let mut keys = packages.iter().filter_map(|&id| self.supplements_key(id));
        keys.try_for_each(|key| self.builder.cache.put_holder(key, &[], &[]))
    }

    fn supplement(&self, id: PackageId, wanted: &[u32]) -> Result<Supplements, Error> {
        let Builder { cache, pool, shared, .. } = self.builder;
        let Some((key, (archive, bodies))) = self.supplements_key(id).zip(self.archive(id).zip(self.bodies(id))) else {
            return Ok(Supplements::default());
        };
        // Another link of this command may be about to generate much the same.
        let _claim = shared.claim(key);
        let mut supplements = self.supplements(id);
        let mut present: Vec<u32> = postcard::from_bytes(&supplements.functions).unwrap_or_default();
        let lacking = |wanted: &mut dyn Iterator<Item = u32>| {
            Vec::from_iter(wanted.filter(|function| present.binary_search(function).is_err()))
        };
        let mut missing = lacking(&mut wanted.iter().copied());
        if missing.is_empty() {
            return Ok(supplements);
        }
        if supplements.objects.len() >= MAX_SUPPLEMENTS {
            missing = lacking(&mut (0..ingot_link::deferred_count(&cache.map_blob(archive)?)));
        }

        let (bodies, options) = (cache.map_blob(bodies)?, self.options(id));
        let object = pool.install(|| ingot_compile::generate_reusing(&bodies, &missing, &options, self.kept_code(id)));
        let blob = cache.put_blob(&object.map_err(|errors| Error::all(errors).swap_remove(0))?)?;
        supplements.objects.push((blob, cache.map_blob(blob.hash())?));
        present.extend(missing);
        present.sort_unstable();
        supplements.functions = postcard::to_stdvec(&present).map_err(Error::new)?;
        let blobs: Vec<_> = supplements.objects.iter().map(|&(blob, _)| blob).collect();
        cache.put_holder(key, &blobs, &supplements.functions)?;
        Ok(supplements)
    }
}

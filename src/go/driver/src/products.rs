//! Makes the files that a build is asked for, and knows when one is already there.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use blake3::Hash;
use ingot_load::{Error, PackageId, Stamp};

use crate::keys::KeyHasher;
use crate::package::Plan;
use crate::{archive, cgo, output};

/// An output that has been written to more places than this is made again for the oldest.
const MAX_COPIES: usize = 16;

impl Plan<'_> {
    /// The key under which the cache knows the copies of the package's executable or archive.
    pub fn output_key(&self, id: PackageId) -> Hash {
        let hasher = KeyHasher::new("output").hash(self.key(id));
        if !self.graph[id].is_program {
            return hasher.finish();
        }
        let runtime = self.graph.runtime.iter().map(|&id| self.key(id));
        self.link_settings(runtime.fold(hasher, KeyHasher::hash), id).finish()
    }

    /// The stamps of the files that have been made of it, the newest first. `None` if it has never been made.
    pub fn copies(&self, id: PackageId) -> Option<Vec<Stamp>> {
        postcard::from_bytes(&self.builder.cache.record(self.output_key(id))?).ok()
    }

    pub fn has_output_at(&self, id: PackageId, path: &Path) -> bool {
        Stamp::of(path).is_ok_and(|stamp| self.copies(id).is_some_and(|copies| copies.contains(&stamp)))
    }

    /// Puts the package's executable, or if it is no program its archive, at `path`.
    pub fn write_output(&self, id: PackageId, path: &Path) -> Result<(), Error> {
        let cache = &self.builder.cache;
        let scratch = self.builder.scratch()?;
        // A shared library may record its own name.
        let made = scratch.path().join(path.file_name().unwrap_or("output".as_ref()));
        let archive = cache.blob_path(self.archive(id).expect("a package is built before it is written"));
        if self.graph[id].is_program {
            self.link(id, &archive, &made)?;
        } else {
            fs::read(&archive).and_then(|bytes| fs::write(&made, bytes)).map_err(Error::io(&archive))?;
        }
        if path.starts_with(cache.root()) {
            cache.count_added(made.metadata().map_or(0, |file| file.len()));
        }
        let mut copies = self.copies(id).unwrap_or_default();
        copies.splice(..0, output::install(&made, path)?);
        copies.truncate(MAX_COPIES);
        cache.put_record(self.output_key(id), &postcard::to_stdvec(&copies).map_err(Error::new)?)?;
        if self.builder.flags.mode.is_library() && path.is_file() {
            install_header(&archive, &scratch.path().join(cgo::HEADER), &path.with_extension("h"))?;
        }
        Ok(())
    }
}

/// A library that exports nothing has no header.
fn install_header(archive: &Path, made: &Path, path: &Path) -> Result<(), Error> {
    let extract = || {
        let mut file = BufReader::new(File::open(archive)?);
        let Some(size) = archive::seek(&mut file, cgo::HEADER)? else { return Ok(false) };
        fs::write(made, archive::take(&mut file, size)?).map(|()| true)
    };
    if extract().map_err(Error::io(archive))? { output::install(made, path).map(drop) } else { Ok(()) }
}

//! Large files, and the records that hold them. A holder knows the stamps of its blobs, so that these need not be hashed
//! again; and a blob counts as used when its holder is, so that nothing disturbs its stamp.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use blake3::Hash;
use ingot_load::{Error, Seen, Stamp};
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::{BLOBS, Cache, HOLDERS, mark_used};

/// A holder's list of blobs is within this many bytes of its start.
const MAX_LIST_SIZE: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    hash: [u8; blake3::OUT_LEN],
    /// A file with this stamp has that hash.
    stamp: Option<Stamp>,
}

impl Blob {
    pub fn hash(&self) -> Hash {
        self.hash.into()
    }
}

/// A record whose blobs have yet to be checked.
pub struct Holder {
    key: Hash,
    blobs: Vec<Blob>,
    pub bytes: Vec<u8>,
    /// It had not been used for a while.
    pub was_idle: bool,
}

impl Cache {
    pub(crate) fn blob_path(&self, hash: Hash) -> PathBuf {
        self.path(BLOBS, hash)
    }

    pub(crate) fn put_blob(&self, bytes: &[u8]) -> Result<Blob, Error> {
        let hash = blake3::hash(bytes);
        let stamp = self.write(&self.blob_path(hash), &[bytes])?;
        self.upload(BLOBS, hash);
        Ok(Blob { hash: hash.into(), stamp })
    }

    /// For a blob that has no holder. It is hashed each time.
    pub(crate) fn has_blob(&self, hash: Hash) -> bool {
        mark_used(&self.blob_path(hash));
        self.check_blob(Blob { hash: hash.into(), stamp: None }).is_some()
    }

    /// Gives it with its present stamp, if it is intact.
    fn check_blob(&self, blob: Blob) -> Option<Blob> {
        let path = self.blob_path(blob.hash());
        self.shared(BLOBS, blob.hash(), || {
            if blob.stamp.is_some() && Stamp::of(&path).ok() == blob.stamp {
                return Some(blob);
            }
            let seen = Seen::of(&path).ok().filter(|seen| seen.hash() == blob.hash())?;
            Some(Blob { stamp: seen.stamp(), ..blob })
        })
    }

    /// Of a blob that has been checked.
    #[allow(unsafe_code, reason = "a program imports tens of megabytes of export data, and a rebuild looks at little")]
    pub(crate) fn map_blob(&self, hash: Hash) -> Result<Mmap, Error> {
        let path = self.blob_path(hash);
        // SAFETY: ingot replaces and removes the files of its cache, but never writes to one that is there.
        File::open(&path).and_then(|file| unsafe { Mmap::map(&file) }).map_err(Error::io(&path))
    }

    /// Another machine may have made it.
    pub(crate) fn holder(&self, key: Hash) -> Option<Holder> {
        let (bytes, was_idle) = self.shared(HOLDERS, key, || self.read_record(HOLDERS, key))?;
        let (blobs, rest) = postcard::take_from_bytes(&bytes).ok()?;
        Some(Holder { key, blobs, bytes: rest.to_vec(), was_idle })
    }

    /// Its blobs, if all are intact.
    pub(crate) fn held_by(&self, holder: &Holder) -> Option<Vec<Blob>> {
        let blobs = holder.blobs.iter().map(|&blob| self.check_blob(blob)).collect::<Option<Vec<_>>>()?;
        if blobs != holder.blobs {
            _ = self.write_holder(holder.key, &blobs, &holder.bytes);
        }
        Some(blobs)
    }

    pub(crate) fn put_holder(&self, key: Hash, blobs: &[Blob], bytes: &[u8]) -> Result<(), Error> {
        self.write_holder(key, blobs, bytes).map(|()| self.upload(HOLDERS, key))
    }

    fn write_holder(&self, key: Hash, blobs: &[Blob], bytes: &[u8]) -> Result<(), Error> {
        self.write_record(HOLDERS, key, &[&postcard::to_stdvec(blobs).map_err(Error::new)?, bytes].concat())
    }

    pub(crate) fn mark_holder_used(&self, key: Hash) {
        mark_used(&self.path(HOLDERS, key));
    }

    /// The paths of the blobs that this file holds, if it is a holder.
    pub(super) fn paths_held_by(&self, path: &Path) -> Vec<PathBuf> {
        let mut start = Vec::new();
        if path.starts_with(self.root.join(HOLDERS)) {
            _ = File::open(path).and_then(|file| file.take(MAX_LIST_SIZE).read_to_end(&mut start));
        }
        let blobs: Vec<Blob> = postcard::from_bytes(&start).unwrap_or_default();
        blobs.iter().map(|blob| self.blob_path(blob.hash())).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::super::tests::cache_in;

    #[test]
    fn a_holder_notices_damage_at_once_but_lets_a_good_copy_pass() {
        let folder = TempDir::new().unwrap();
        let (cache, key) = (cache_in(&folder, u64::MAX), blake3::hash(b"key"));
        for (written, is_intact) in [("contents", true), ("Contents", false), ("cont", false)] {
            let blob = cache.put_blob(b"contents").unwrap();
            cache.put_holder(key, &[blob], b"value").unwrap();
            fs::write(cache.blob_path(blob.hash()), written).unwrap();
            assert_eq!(cache.held_by(&cache.holder(key).unwrap()).is_some(), is_intact);
        }
    }
}

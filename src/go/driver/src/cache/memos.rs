//! Large files that only save time. Whoever reads one checks each part that it takes, so the cache checks none.

use blake3::Hash;
use ingot_load::Error;
use memmap2::Mmap;

use super::{Cache, mark_used};

impl Cache {
    pub(crate) fn map_memo(&self, key: Hash) -> Option<Mmap> {
        mark_used(&self.blob_path(key));
        self.map_blob(key).ok()
    }

    pub(crate) fn put_memo(&self, key: Hash, pieces: &[&[u8]]) -> Result<(), Error> {
        self.write(&self.blob_path(key), pieces).map(drop)
    }
}

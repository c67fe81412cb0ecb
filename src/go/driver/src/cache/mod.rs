//! The build cache. Every file in it appears by a rename and is checked before use, against a hash or the stamp
//! that it had when it matched, so that no concurrent build, kill or damage can make a build wrong: it is only a miss.

mod blobs;
mod memos;
mod remote;
mod trimming;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use blake3::Hash;
use ingot_load::{Env, Error, Memory, Stamp};
use tempfile::{NamedTempFile, TempDir};

use crate::keys::KeyHasher;
pub(crate) use blobs::{Blob, Holder};
use remote::Remote;
use trimming::{mark_open, mark_used, remove, size_limit};

/// Small values under the hash of what they were computed from.
const RECORDS: &str = "records";
/// Records that keep blobs in the cache.
const HOLDERS: &str = "packages";
/// Archives and export data under the hash of their contents, where the linker and importers read them.
const BLOBS: &str = "archives";
const PROGRAMS: &str = "programs";
const SCRATCH: &str = "scratch";
const FOLDERS: [&str; 5] = [RECORDS, HOLDERS, BLOBS, PROGRAMS, SCRATCH];
const TEST_EPOCH: &[u8] = b"test epoch";

#[derive(Debug, Default)]
pub struct Cache {
    root: PathBuf,
    /// In bytes.
    limit: u64,
    /// How many this process has written.
    added: AtomicU64,
    remote: Option<Remote>,
}

impl Cache {
    pub fn locate(env: &Env) -> Result<Cache, Error> {
        let root = env.path("INGOT_CACHE").or_else(|| Some(env.cache_home()?.join("ingot")));
        let root = root.ok_or_else(|| Error::new("no folder for the build cache: set INGOT_CACHE or HOME"))?;
        let root = std::path::absolute(&root).map_err(Error::io(&root))?;
        Ok(Cache { root, limit: size_limit(env)?, ..Cache::default() })
    }

    /// Shares compiled packages through the program that `GOCACHEPROG` names, if it names one.
    pub(crate) fn with_remote(self, env: &Env) -> Result<Cache, Error> {
        Ok(Cache { remote: env.get("GOCACHEPROG").map(Remote::start).transpose()?, ..self })
    }

    /// Gives the first fault that the remote cache had. None is an error, since this one has all that was built.
    pub(crate) fn close_remote(&mut self) -> Option<String> {
        self.remote.take()?.close()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn prepare(&self) -> Result<(), Error> {
        FOLDERS.iter().try_for_each(|name| fs::create_dir_all(self.root.join(name))).map_err(Error::io(&self.root))
    }

    /// Removes only what ingot put there, in case `INGOT_CACHE` names a folder with other things in it.
    pub fn clear(&self) -> Result<(), Error> {
        for path in self.entries() {
            remove(&path).map_err(Error::io(&path))?;
        }
        Ok(())
    }

    pub fn forget_test_results(&self) -> Result<(), Error> {
        self.prepare()?;
        self.put_record(blake3::hash(TEST_EPOCH), format!("{:?}", SystemTime::now()).as_bytes())
    }

    /// Part of the key of every test's result.
    pub(crate) fn test_epoch(&self) -> Option<Vec<u8>> {
        self.record(blake3::hash(TEST_EPOCH))
    }

    fn entries(&self) -> impl Iterator<Item = PathBuf> {
        let folders = FOLDERS.iter().filter_map(|name| fs::read_dir(self.root.join(name)).ok());
        let is_ours = |name: &str| name.starts_with(".tmp") || Hash::from_hex(name).is_ok();
        let entries = folders.flatten().flatten().filter(move |entry| entry.file_name().to_str().is_some_and(is_ours));
        entries.map(|entry| entry.path())
    }

    fn path(&self, folder: &str, hash: Hash) -> PathBuf {
        self.root.join(folder).join(hash.to_string())
    }

    pub(crate) fn record(&self, key: Hash) -> Option<Vec<u8>> {
        Some(self.read_record(RECORDS, key)?.0)
    }

    /// Also says whether it had to be marked as used.
    fn read_record(&self, folder: &str, key: Hash) -> Option<(Vec<u8>, bool)> {
        let mut file = File::open(self.path(folder, key)).ok()?;
        let metadata = file.metadata().ok()?;
        let mut bytes = vec![0; metadata.len() as usize];
        file.read_exact(&mut bytes).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        (blake3::keyed_hash(key.as_bytes(), &bytes) == checksum[..]).then(|| (bytes, mark_open(&file, &metadata)))
    }

    /// A record that another machine may have made.
    pub(crate) fn shared_record(&self, key: Hash) -> Option<Vec<u8>> {
        self.shared(RECORDS, key, || self.record(key))
    }

    pub(crate) fn put_shared_record(&self, key: Hash, bytes: &[u8]) -> Result<(), Error> {
        self.put_record(key, bytes).map(|()| self.upload(RECORDS, key))
    }

    /// Reads and checks a file with `read`, and sees to it that both caches have what either has.
    fn shared<T>(&self, folder: &str, hash: Hash, read: impl Fn() -> Option<T>) -> Option<T> {
        let Some(remote) = &self.remote else { return read() };
        if let Some(found) = read() {
            if self.record(remote.receipt(hash)).is_none() {
                self.upload(folder, hash);
            }
            return Some(found);
        }
        self.write(&self.path(folder, hash), &[&remote.get(hash)?]).ok()?;
        read().inspect(|_| _ = self.put_record(remote.receipt(hash), &[]))
    }

    fn upload(&self, folder: &str, hash: Hash) {
        if let Some(remote) = &self.remote
            && fs::read(self.path(folder, hash)).is_ok_and(|bytes| remote.put(hash, &bytes))
        {
            _ = self.put_record(remote.receipt(hash), &[]);
        }
    }

    pub(crate) fn put_record(&self, key: Hash, bytes: &[u8]) -> Result<(), Error> {
        self.write_record(RECORDS, key, bytes)
    }

    fn write_record(&self, folder: &str, key: Hash, bytes: &[u8]) -> Result<(), Error> {
        self.write(&self.path(folder, key), &[bytes, blake3::keyed_hash(key.as_bytes(), bytes).as_bytes()]).map(drop)
    }

    /// Where to keep a program that is built only to be run.
    pub(crate) fn program_folder(&self, key: Hash) -> PathBuf {
        let folder = self.path(PROGRAMS, key);
        mark_used(&folder);
        folder
    }

    /// A folder for a tool's files. It is inside the cache, so that trimming removes what a kill leaves behind.
    pub(crate) fn scratch(&self) -> Result<TempDir, Error> {
        TempDir::new_in(self.root.join(SCRATCH)).map_err(Error::io(&self.root))
    }

    fn write(&self, path: &Path, parts: &[&[u8]]) -> Result<Option<Stamp>, Error> {
        let write = || {
            let (mut file, made) = NamedTempFile::new_in(self.root.join(SCRATCH))?.into_parts();
            parts.iter().try_for_each(|part| file.write_all(part))?;
            Stamp::publish(&file, || Ok(made.persist(path)?))
        };
        self.count_added(parts.iter().map(|part| part.len() as u64).sum());
        write().map_err(Error::io(path))
    }

    pub(crate) fn count_added(&self, bytes: u64) {
        self.added.fetch_add(bytes, Ordering::Relaxed);
    }
}

impl Memory for Cache {
    fn recall(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.record(KeyHasher::new("loader").bytes(key).finish())
    }

    fn keep(&self, key: &[u8], value: &[u8]) {
        _ = self.prepare().and_then(|()| self.put_record(KeyHasher::new("loader").bytes(key).finish(), value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn cache_in(folder: &TempDir, limit: u64) -> Cache {
        let cache = Cache { root: folder.path().to_owned(), limit, ..Cache::default() };
        cache.prepare().unwrap();
        cache
    }

    #[test]
    fn damage_is_a_miss() {
        let folder = TempDir::new().unwrap();
        let (cache, key) = (cache_in(&folder, u64::MAX), blake3::hash(b"key"));
        let damages: [fn(&mut Vec<u8>); 3] = [|bytes| bytes[2] ^= 1, |bytes| bytes.truncate(3), Vec::clear];
        for damage in damages {
            cache.put_record(key, b"value").unwrap();
            let blob = cache.put_blob(b"contents").unwrap().hash();
            assert_eq!((cache.record(key), cache.has_blob(blob)), (Some(b"value".to_vec()), true));
            for path in cache.entries() {
                let mut bytes = fs::read(&path).unwrap();
                damage(&mut bytes);
                fs::write(path, bytes).unwrap();
            }
            assert_eq!((cache.record(key), cache.has_blob(blob)), (None, false));
        }
    }
}

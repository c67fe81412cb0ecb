//! The build cache. Every file in it appears by a rename and is checked against a hash before use, so that neither
//! a concurrent build, a kill nor a damaged disk can make a build wrong: a bad file is only a miss.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use blake3::Hash;
use ingot_load::{Env, Error};
use tempfile::{NamedTempFile, TempDir};

const HOUR: Duration = Duration::from_secs(60 * 60);
const TRIM_INTERVAL: Duration = HOUR.saturating_mul(24);
/// What has not been used for this long is removed.
const LIFETIME: Duration = TRIM_INTERVAL.saturating_mul(5);

/// Small values under the hash of what they were computed from.
const RECORDS: &str = "records";
/// Archives under the hash of their contents, where the linker reads them.
const BLOBS: &str = "archives";
const PROGRAMS: &str = "programs";
const SCRATCH: &str = "scratch";
const FOLDERS: [&str; 4] = [RECORDS, BLOBS, PROGRAMS, SCRATCH];
const TRIM_MARK: &str = "trimmed";
const TEST_EPOCH: &[u8] = b"test epoch";

pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub fn locate(env: &Env) -> Result<Cache, Error> {
        let root = env.path("INGOT_CACHE").or_else(|| Some(env.cache_home()?.join("ingot")));
        let root = root.ok_or_else(|| Error::new("no folder for the build cache: set INGOT_CACHE or HOME"))?;
        Ok(Cache { root: std::path::absolute(&root).map_err(Error::io(&root))? })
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

    /// Once a day, removes what has fallen out of use. A failure only leaves the cache larger.
    pub(crate) fn trim(&self) {
        let mark = self.root.join(TRIM_MARK);
        if age(&mark).is_none_or(|age| age > TRIM_INTERVAL) && File::create(mark).is_ok() {
            self.entries().filter(|path| age(path) > Some(LIFETIME)).for_each(|path| _ = remove(&path));
        }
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
        let path = self.path(RECORDS, key);
        let mut bytes = fs::read(&path).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        mark_used(&path);
        (blake3::keyed_hash(key.as_bytes(), &bytes) == checksum[..]).then_some(bytes)
    }

    pub(crate) fn put_record(&self, key: Hash, bytes: &[u8]) -> Result<(), Error> {
        self.write(&self.path(RECORDS, key), &[bytes, blake3::keyed_hash(key.as_bytes(), bytes).as_bytes()])
    }

    pub(crate) fn record_of_hash(&self, key: Hash) -> Option<Hash> {
        Hash::from_slice(&self.record(key)?).ok()
    }

    pub(crate) fn blob_path(&self, hash: Hash) -> PathBuf {
        self.path(BLOBS, hash)
    }

    pub(crate) fn has_blob(&self, hash: Hash) -> bool {
        let path = self.blob_path(hash);
        mark_used(&path);
        hash_file(&path).is_ok_and(|found| found == hash)
    }

    pub(crate) fn put_blob(&self, bytes: &[u8]) -> Result<Hash, Error> {
        let hash = blake3::hash(bytes);
        self.write(&self.blob_path(hash), &[bytes]).map(|()| hash)
    }

    /// Where to keep a program that is built only to be run.
    pub(crate) fn program_path(&self, key: Hash, name: &str) -> PathBuf {
        let folder = self.path(PROGRAMS, key);
        mark_used(&folder);
        folder.join(name)
    }

    /// A folder for a tool's files. It is inside the cache, so that trimming removes what a kill leaves behind.
    pub(crate) fn scratch(&self) -> Result<TempDir, Error> {
        TempDir::new_in(self.root.join(SCRATCH)).map_err(Error::io(&self.root))
    }

    fn write(&self, path: &Path, parts: &[&[u8]]) -> Result<(), Error> {
        let write = || {
            let mut file = NamedTempFile::new_in(self.root.join(SCRATCH))?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            Ok(_ = file.persist(path)?)
        };
        write().map_err(Error::io(path))
    }
}

pub(crate) fn hash_file(path: &Path) -> io::Result<Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// The time of modification serves as the time of last use, to the hour.
fn mark_used(path: &Path) {
    if age(path) > Some(HOUR) {
        _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_in(folder: &TempDir) -> Cache {
        let cache = Cache { root: folder.path().to_owned() };
        cache.prepare().unwrap();
        cache
    }

    #[test]
    fn damage_is_a_miss() {
        let folder = TempDir::new().unwrap();
        let (cache, key) = (cache_in(&folder), blake3::hash(b"key"));
        let damages: [fn(&mut Vec<u8>); 3] = [|bytes| bytes[2] ^= 1, |bytes| bytes.truncate(3), Vec::clear];
        for damage in damages {
            cache.put_record(key, b"value").unwrap();
            let blob = cache.put_blob(b"contents").unwrap();
            assert_eq!((cache.record(key), cache.has_blob(blob)), (Some(b"value".to_vec()), true));
            for path in cache.entries() {
                let mut bytes = fs::read(&path).unwrap();
                damage(&mut bytes);
                fs::write(path, bytes).unwrap();
            }
            assert_eq!((cache.record(key), cache.has_blob(blob)), (None, false));
        }
    }

    #[test]
    fn trimming_keeps_what_is_used_and_what_is_foreign() {
        let folder = TempDir::new().unwrap();
        let cache = cache_in(&folder);
        let [used, unused] = [&b"used"[..], b"unused"].map(|bytes| cache.put_blob(bytes).unwrap());
        let foreign = folder.path().join(BLOBS).join("notes.txt");
        fs::write(&foreign, "").unwrap();
        for path in [cache.blob_path(used), cache.blob_path(unused), foreign.clone()] {
            File::open(path).unwrap().set_modified(SystemTime::now() - LIFETIME * 2).unwrap();
        }
        assert!(cache.has_blob(used));
        cache.trim();
        assert_eq!([cache.has_blob(used), cache.has_blob(unused)], [true, false]);
        cache.clear().unwrap();
        assert_eq!([cache.has_blob(used), foreign.exists()], [false, true]);
    }
}

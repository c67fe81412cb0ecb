//! Keeps the cache within its limits of age and size. A file's time of modification serves as its time of last use,
//! unless it has a holder that is newer. A failure here only leaves the cache larger.

use std::collections::HashMap;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use ingot_load::{Env, Error};

use super::Cache;

const DAY: Duration = Duration::from_hours(24);
/// What has not been used for this long is removed.
const LIFETIME: Duration = DAY.saturating_mul(5);
/// How far the time of last use may lag.
const LAG: Duration = Duration::from_mins(5);
/// A build that is still running may need what has been used since, so that stays whatever the size.
const IN_USE: Duration = LAG.saturating_mul(3);
const DEFAULT_LIMIT: u64 = 10 << 30;

/// Its time is that of the last trimming.
const MARK: &str = "trimmed";
/// It has a byte for each [`GROWTH_UNIT`] written since. Appending lets builds count at once without a lock.
const GROWTH: &str = "growth";
const GROWTH_UNIT: u64 = 64 << 10;

pub fn size_limit(env: &Env) -> Result<u64, Error> {
    let Some(text) = env.get("INGOT_CACHE_LIMIT") else { return Ok(DEFAULT_LIMIT) };
    let in_unit = |(unit, shift): (&str, u32)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(1 << shift);
    let bytes = [("M", 20), ("G", 30)].into_iter().find_map(in_unit);
    bytes.ok_or_else(|| Error::new(format_args!("invalid INGOT_CACHE_LIMIT={text}: want a size such as 500M or 20G")))
}

impl Cache {
    /// Looks through the cache once a day, and whenever it has grown by a tenth of its limit.
    pub(crate) fn trim(&self) {
        let (mark, growth) = (self.root.join(MARK), self.root.join(GROWTH));
        let units = self.added.swap(0, Ordering::Relaxed).div_ceil(GROWTH_UNIT);
        let grown = append(&growth, units as usize).unwrap_or(0) * GROWTH_UNIT;
        let is_due = grown > self.limit / 10 || age(&mark).is_none_or(|age| age > DAY);
        if is_due && File::create(mark).and(File::create(growth)).is_ok() {
            self.remove_unused();
        }
    }

    /// Leaves room for the growth before the next look.
    fn remove_unused(&self) {
        let ages = Vec::from_iter(self.entries().map(|path| (age(&path).unwrap_or_default(), path)));
        let mut least_ages: HashMap<_, _> = ages.iter().map(|(age, path)| (path.clone(), *age)).collect();
        for (age, path) in ages {
            for blob in self.paths_held_by(&path) {
                least_ages.entry(blob).and_modify(|least| *least = age.min(*least));
            }
        }
        let mut entries = Vec::from_iter(least_ages.into_iter().map(|(path, age)| (age, path)));
        entries.sort();
        let mut total = 0;
        for (age, path) in entries {
            total += size(&path);
            if age > LIFETIME || age > IN_USE && total > self.limit - self.limit / 10 {
                _ = remove(&path);
            }
        }
    }
}

/// Gives the new length.
fn append(path: &Path, count: usize) -> io::Result<u64> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    file.write_all(&vec![0; count])?;
    Ok(file.metadata()?.len())
}

fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

pub fn mark_used(path: &Path) {
    if age(path) > Some(LAG) {
        _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

/// Says whether that was due.
pub fn mark_open(file: &File, metadata: &Metadata) -> bool {
    let is_due = metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LAG));
    is_due && file.set_modified(SystemTime::now()).is_ok()
}

pub fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::super::BLOBS;
    use super::super::tests::cache_in;
    use super::*;

    fn set_age(path: &Path, age: Duration) {
        File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
    }

    #[test]
    fn trimming_keeps_what_is_used_and_what_is_foreign() {
        let folder = TempDir::new().unwrap();
        let cache = cache_in(&folder, DEFAULT_LIMIT);
        let [used, unused] = [&b"used"[..], b"unused"].map(|bytes| cache.put_blob(bytes).unwrap().hash());
        let foreign = folder.path().join(BLOBS).join("notes.txt");
        fs::write(&foreign, "").unwrap();
        for path in [cache.blob_path(used), cache.blob_path(unused), foreign.clone()] {
            set_age(&path, LIFETIME * 2);
        }
        assert!(cache.has_blob(used));
        cache.trim();
        assert_eq!([cache.has_blob(used), cache.has_blob(unused)], [true, false]);
        cache.clear().unwrap();
        assert_eq!([cache.has_blob(used), foreign.exists()], [false, true]);
    }

    #[test]
    fn a_blob_stays_untouched_for_as_long_as_its_holder_is_used() {
        let folder = TempDir::new().unwrap();
        let cache = cache_in(&folder, DEFAULT_LIMIT);
        let [used, unused] = [&b"used"[..], b"unused"].map(|bytes| cache.put_blob(bytes).unwrap());
        [used, unused].iter().for_each(|&blob| cache.put_holder(blob.hash(), &[blob], &[]).unwrap());
        cache.entries().for_each(|path| set_age(&path, LIFETIME * 2));
        assert!(cache.held_by(&cache.holder(used.hash()).unwrap()).is_some());
        cache.trim();
        let ages = [used, unused].map(|blob| Some(age(&cache.blob_path(blob.hash()))? > LIFETIME));
        assert_eq!(ages, [Some(true), None]);
    }

    #[test]
    fn over_the_limit_the_least_recently_used_go() {
        let folder = TempDir::new().unwrap();
        let cache = cache_in(&folder, 1 << 20);
        cache.trim();
        let blobs = [0, 1, 2, 3].map(|hours| {
            let hash = cache.put_blob(&vec![hours; 400 << 10]).unwrap().hash();
            set_age(&cache.blob_path(hash), Duration::from_hours(hours.into()));
            hash
        });
        cache.trim();
        assert_eq!(blobs.map(|hash| cache.has_blob(hash)), [true, true, false, false]);
    }
}

//! Tells that a file has not changed without reading it.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use blake3::{Hash, Hasher};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// A file system's clock ticks as seldom as every two seconds, and a second write within a tick may leave no trace.
const SETTLING_TIME: Duration = Duration::from_secs(3);

/// What the file system says of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    size: u64,
    /// In nanoseconds since 1970, like the next.
    modified: i128,
    /// No program can set this time back.
    changed: i128,
    device_and_inode: (u64, u64),
}

fn nanoseconds(time: SystemTime) -> i128 {
    time.duration_since(UNIX_EPOCH)
        .map_or_else(|early| -(early.duration().as_nanos() as i128), |it| it.as_nanos() as i128)
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Stamp> {
        Stamp::new(&path.metadata()?)
    }

    fn new(file: &Metadata) -> io::Result<Stamp> {
        let modified = nanoseconds(file.modified()?);
        #[cfg(unix)]
        let (changed, device_and_inode) = {
            use std::os::unix::fs::MetadataExt;
            (i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec()), (file.dev(), file.ino()))
        };
        #[cfg(not(unix))]
        let (changed, device_and_inode) = (nanoseconds(file.created()?), (0, 0));
        Ok(Stamp { size: file.len(), modified, changed, device_and_inode })
    }

    /// Lets `publish` rename a file that has just been written, and gives a stamp that can be trusted at once: the
    /// file's time is first set back a little, so that any write will change it.
    pub fn publish(file: &File, publish: impl FnOnce() -> io::Result<()>) -> io::Result<Option<Stamp>> {
        let set_back = || {
            let written = file.metadata()?.modified()?;
            file.set_modified(written - Duration::from_micros(1)).map(|()| nanoseconds(written))
        };
        let written = set_back();
        publish()?;
        let stamp = Stamp::new(&file.metadata()?)?;
        Ok(written.is_ok_and(|written| stamp.modified < written).then_some(stamp))
    }
}

/// A file as it was when it was read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Seen {
    hash: [u8; blake3::OUT_LEN],
    /// From before it was read, so a write in between makes the stamp differ ever after.
    stamp: Stamp,
    /// It had been still for long enough that any later write shows in its stamp.
    is_settled: bool,
}

impl Seen {
    fn new(path: &Path, hash: impl FnOnce(File, u64) -> io::Result<Hash>) -> io::Result<Seen> {
        let long_ago = nanoseconds(SystemTime::now() - SETTLING_TIME);
        let file = File::open(path)?;
        let stamp = Stamp::new(&file.metadata()?)?;
        Ok(Seen {
            hash: hash(file, stamp.size)?.into(),
            stamp,
            is_settled: stamp.modified.max(stamp.changed) < long_ago,
        })
    }

    pub fn of(path: &Path) -> io::Result<Seen> {
        Seen::new(path, |file, _| Ok(Hasher::new().update_reader(file)?.finalize()))
    }

    pub(crate) fn with_contents(path: &Path) -> io::Result<(Seen, Vec<u8>)> {
        let mut bytes = Vec::new();
        let seen = Seen::new(path, |file, size| {
            bytes.try_reserve(size as usize)?;
            // A `File` itself would ask for its size again.
            file.take(u64::MAX).read_to_end(&mut bytes)?;
            Ok(blake3::hash(&bytes))
        })?;
        Ok((seen, bytes))
    }

    pub fn hash(&self) -> Hash {
        self.hash.into()
    }

    pub(crate) fn size(&self) -> u64 {
        self.stamp.size
    }

    /// The stamp that vouches for the hash, if it can.
    pub fn stamp(&self) -> Option<Stamp> {
        self.is_settled.then_some(self.stamp)
    }

    pub fn is_current(&self, path: &Path) -> bool {
        self.is_settled && Stamp::of(path).is_ok_and(|now| now == self.stamp)
    }

    /// For after something else has read the file, whose result is to be kept under this hash.
    pub fn check_unchanged(&self, path: &Path) -> Result<()> {
        // A new link or a change of mode moves only the time of its status.
        let written = |seen: &Seen| (seen.hash, seen.stamp.modified, seen.stamp.device_and_inode);
        let is_alike = || Seen::of(path).is_ok_and(|now| written(&now) == written(self));
        if self.is_current(path) || is_alike() { Ok(()) } else { Err(changed_meanwhile(path)) }
    }
}

pub(crate) fn changed_meanwhile(path: &Path) -> Error {
    Error::new(format_args!("{} has changed during the build; build again", path.display()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_new_file_is_judged_by_its_contents() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "one").unwrap();
        let seen = Seen::of(&path).unwrap();
        assert!(!seen.is_current(&path) && seen.check_unchanged(&path).is_ok());
        fs::write(&path, "two").unwrap();
        // As if the clock had not ticked.
        assert!(Seen { stamp: Stamp::of(&path).unwrap(), ..seen }.check_unchanged(&path).is_err());
    }

    #[test]
    fn a_write_right_after_publishing_changes_the_time() {
        let folder = tempfile::tempdir().unwrap();
        let [made, path] = ["made", "file"].map(|name| folder.path().join(name));
        fs::write(&made, "one").unwrap();
        let file = File::options().write(true).open(&made).unwrap();
        let stamp = Stamp::publish(&file, || fs::rename(&made, &path)).unwrap().unwrap();
        assert_eq!(Stamp::of(&path).unwrap(), stamp);
        fs::write(&path, "two").unwrap();
        assert_ne!(Stamp::of(&path).unwrap().modified, stamp.modified);
    }
}

//! The files as a build sees them: those on the disk, except where `-overlay` replaces, adds or removes one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ingot_base::clean_path;
use serde::Deserialize;

use crate::Seen;
use crate::error::{Error, Result};
use crate::index::{Index, Known};

#[derive(Clone, Debug, Default)]
pub struct Disk {
    /// The file that holds the contents for each path, or none if the path is removed.
    overlay: Arc<BTreeMap<PathBuf, Option<PathBuf>>>,
    index: Arc<OnceLock<Index>>,
}

/// What a name stands for, when links are not followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    File,
    Folder,
    Link,
    Special,
}

impl From<FileType> for Entry {
    fn from(kind: FileType) -> Entry {
        match kind {
            _ if kind.is_file() => Entry::File,
            _ if kind.is_dir() => Entry::Folder,
            _ if kind.is_symlink() => Entry::Link,
            _ => Entry::Special,
        }
    }
}

#[derive(Deserialize)]
struct OverlayFile {
    #[serde(default, rename = "Replace", alias = "replace")]
    replace: BTreeMap<PathBuf, PathBuf>,
}

impl Disk {
    /// The paths in the file, and its own, are relative to `cwd`.
    pub fn with_overlay(file: &Path, cwd: &Path) -> Result<Disk> {
        let fault = |cause: String| Error::new(format_args!("overlay {}: {cause}", file.display()));
        let text = fs::read(cwd.join(file)).map_err(Error::io(file))?;
        let OverlayFile { replace } = serde_json::from_slice(&text).map_err(|error| fault(error.to_string()))?;
        let (mut overlay, absolute) = (BTreeMap::new(), |path: &Path| clean_path(&cwd.join(path)));
        for (path, source) in &replace {
            let source = (source != Path::new("")).then(|| absolute(source));
            if path == Path::new("") || source.as_ref().is_some_and(|source| source.is_dir()) {
                return Err(fault(format!("the entry for {path:?} does not replace a file by a file")));
            }
            if overlay.insert(absolute(path), source).is_some() {
                return Err(fault(format!("{} is replaced twice", path.display())));
            }
        }
        Ok(Disk { overlay: overlay.into(), ..Disk::default() })
    }

    /// The entries of the overlay below a folder, at any depth.
    fn below<'a>(&'a self, dir: &'a Path) -> impl Iterator<Item = (&'a Path, &'a Option<PathBuf>)> {
        let later = self.overlay.range::<Path, _>((Bound::Excluded(dir), Bound::Unbounded));
        later.map_while(move |(path, source)| Some((path.strip_prefix(dir).ok()?, source)))
    }

    /// Whether the overlay changes a file in this folder or below it.
    pub fn changes_tree(&self, dir: &Path) -> bool {
        self.below(dir).next().is_some()
    }

    /// Whether it changes one in the folder itself.
    pub fn changes_folder(&self, dir: &Path) -> bool {
        self.below(dir).any(|(name, _)| name.iter().count() == 1)
    }

    /// What the overlay makes of a path, if it has a say: `Some(None)` is nothing at all.
    fn overlaid(&self, path: &Path) -> Option<Option<Entry>> {
        if self.overlay.is_empty() {
            return None;
        }
        if self.below(path).any(|(_, source)| source.is_some()) {
            return Some(Some(Entry::Folder));
        }
        let (place, source) = path.ancestors().find_map(|place| self.overlay.get_key_value(place))?;
        Some((place == path && source.is_some()).then_some(Entry::File))
    }

    /// Where the contents of a file are.
    pub fn source<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.overlay.get(path).and_then(Option::as_deref).unwrap_or(path)
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if self.overlaid(path) == Some(None) {
            Err(io::ErrorKind::NotFound.into())
        } else {
            fs::read(self.source(path))
        }
    }

    /// For this and all its clones.
    pub(crate) fn use_index(&self, index: Index) {
        _ = self.index.set(index);
    }

    pub(crate) fn is_overlaid(&self, path: &Path) -> bool {
        self.overlaid(path).is_some()
    }

    /// The file that is really at this path, with its contents if it had to be read.
    pub(crate) fn examine(&self, path: &Path) -> io::Result<(Arc<Known>, Option<Vec<u8>>)> {
        self.index.get().map_or_else(|| Known::read(path), |index| index.examine(path))
    }

    /// The file that is really at this path.
    pub fn see(&self, path: &Path) -> Result<Seen> {
        Ok(self.examine(path).map_err(Error::io(path))?.0.seen)
    }

    pub fn entry(&self, path: &Path) -> io::Result<Entry> {
        match self.overlaid(path) {
            Some(entry) => entry.ok_or(io::ErrorKind::NotFound.into()),
            None => Ok(path.symlink_metadata()?.file_type().into()),
        }
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.overlaid(path).map_or_else(|| path.is_file(), |entry| entry == Some(Entry::File))
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.overlaid(path).map_or_else(|| path.is_dir(), |entry| entry == Some(Entry::Folder))
    }

    /// Sorted by name.
    pub fn entries(&self, dir: &Path) -> io::Result<BTreeMap<OsString, Entry>> {
        let mut entries = BTreeMap::new();
        if self.overlaid(dir).is_none() || self.is_dir(dir) && dir.is_dir() {
            for entry in fs::read_dir(dir)? {
                let entry = entry?;
                entries.insert(entry.file_name(), entry.file_type()?.into());
            }
        }
        for name in self.below(dir).filter_map(|(path, _)| path.iter().next()) {
            match self.entry(&dir.join(name)) {
                Ok(entry) => entries.insert(name.to_owned(), entry),
                Err(_) => entries.remove(name),
            };
        }
        Ok(entries)
    }

    pub fn has_go_files(&self, dir: &Path) -> bool {
        let is_go = |name: OsString| name.as_encoded_bytes().ends_with(b".go");
        if self.overlay.is_empty() {
            // This is asked of every import, and one name usually settles it.
            let earlier = self.index.get().and_then(|index| index.some_go_file(dir));
            return earlier.is_some_and(|name| dir.join(name).exists())
                || fs::read_dir(dir).into_iter().flatten().flatten().any(|entry| is_go(entry.file_name()));
        }
        self.entries(dir).is_ok_and(|entries| entries.into_keys().any(is_go))
    }

    /// The nearest file of this name in the folder or above it.
    pub fn find_above(&self, dir: &Path, name: &str) -> Option<PathBuf> {
        dir.ancestors().map(|dir| dir.join(name)).find(|path| self.is_file(path))
    }
}

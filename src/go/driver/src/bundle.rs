//! The export data in an archive that the go command keeps. It names only a package's direct imports to the compiler,
//! so each archive holds the export data of everything that its package imports, directly or not.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::Arc;

use ingot_base::{Name, keep};
use ingot_export::Export;
use ingot_load::Error;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::archive::{self, Member, take};

/// The linker passes over a member with a short name that does not end in `.o`.
const MEMBER: &str = "ingot.export";

#[derive(Serialize, Deserialize)]
struct Entry {
    path: Name,
    imports: Vec<Name>,
    size: u64,
}

/// Packages, each after its imports.
#[derive(Default)]
pub struct Bundle {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    exports: FxHashMap<Name, Arc<Export>>,
}

impl Bundle {
    /// Adds what an archive holds, and returns its own package.
    pub fn read(&mut self, archive: &Path) -> Result<Arc<Export>, Error> {
        self.try_read(archive).map_err(Error::io(archive))
    }

    fn try_read(&mut self, archive: &Path) -> io::Result<Arc<Export>> {
        let foreign = || io::Error::other("not compiled by this ingot");
        let mut file = BufReader::new(File::open(archive)?);
        archive::seek(&mut file, MEMBER)?.ok_or_else(foreign)?;
        let index_size = u64::from_le_bytes(take(&mut file, 8)?.try_into().map_err(|_| foreign())?);
        let entries: Vec<Entry> = postcard::from_bytes(&take(&mut file, index_size)?).map_err(|_| foreign())?;
        let own = entries.last().ok_or_else(foreign)?.path;
        for entry in entries {
            if self.exports.contains_key(&entry.path) {
                file.seek_relative(entry.size as i64)?;
                continue;
            }
            let bytes = take(&mut file, entry.size)?;
            self.bytes.extend(&bytes);
            let imports = entry.imports.iter().map(|path| self.exports.get(path).cloned()).collect::<Option<_>>();
            let export = Export::open(keep(bytes), imports.ok_or_else(foreign)?).ok_or_else(foreign)?;
            self.exports.insert(entry.path, Arc::new(export));
            self.entries.push(entry);
        }
        Ok(self.exports[&own].clone())
    }

    /// For the package that has been compiled. Nothing imports a program.
    pub fn into_member(mut self, export: &Export) -> Option<Member> {
        if export.path.as_str() == "main" {
            return None;
        }
        let own = export.bytes;
        let imports = export.imports.iter().map(|import| import.path).collect();
        self.entries.push(Entry { path: export.path, imports, size: own.len() as u64 });
        let index = postcard::to_stdvec(&self.entries).expect("a vector takes any value");
        Some((MEMBER.to_owned(), [&(index.len() as u64).to_le_bytes()[..], &index, &self.bytes, own].concat()))
    }
}

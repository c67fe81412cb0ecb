//! The export data in an archive that the go command keeps. It names only a package's direct imports to the compiler,
//! so each archive holds the export data of everything that its package imports, directly or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use ingot_base::Name;
use ingot_export::Export;
use ingot_load::Error;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The line that ends the text at the start of the member.
const MARK: &str = "ingot export data\n";
const MAX_TEXT_LINES: usize = 8;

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
        let mut lines = file.by_ref().split(b'\n').take(MAX_TEXT_LINES).map_while(Result::ok);
        lines.find(|line| line == MARK.trim_end().as_bytes()).ok_or_else(foreign)?;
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
            let export = Export::decode(bytes, imports.ok_or_else(foreign)?).map_err(|_| foreign())?;
            self.exports.insert(entry.path, Arc::new(export));
            self.entries.push(entry);
        }
        Ok(self.exports[&own].clone())
    }

    /// The member `__.PKGDEF` of the package that has been compiled, which begins with `text`.
    pub fn into_member(mut self, text: &str, export: &Export) -> Vec<u8> {
        if export.path.as_str() == "main" {
            return text.into();
        }
        let own = export.encode();
        let imports = export.imports.iter().map(|import| import.path).collect();
        self.entries.push(Entry { path: export.path, imports, size: own.len() as u64 });
        let index = postcard::to_stdvec(&self.entries).expect("a vector takes any value");
        [text.as_bytes(), MARK.as_bytes(), &(index.len() as u64).to_le_bytes(), &index, &self.bytes, &own].concat()
    }
}

fn take(file: &mut impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

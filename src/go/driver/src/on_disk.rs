//! A package as other programs can read it. One that an overlay changes is first written to a folder of its own.

use std::borrow::Cow;
use std::fs;

use ingot_load::{Error, Package, SourceFile};
use tempfile::TempDir;

use crate::Builder;
use crate::rewrites::Rewrites;

pub struct OnDisk<'a> {
    pub package: Cow<'a, Package>,
    /// From the paths of its files to the names that they are to have.
    pub rewrites: Rewrites,
    _folder: Option<TempDir>,
}

impl Builder<'_> {
    pub(crate) fn on_disk<'p>(&self, package: &'p Package, mut rewrites: Rewrites) -> Result<OnDisk<'p>, Error> {
        if !self.context.disk.changes_folder(&package.dir) {
            return Ok(OnDisk { package: Cow::Borrowed(package), rewrites, _folder: None });
        }
        let (folder, mut copy) = (self.scratch()?, package.clone());
        copy.dir = folder.path().to_owned();
        for file in copy.files.sources_mut().filter(|file| file.path.is_absolute()) {
            *file = SourceFile::in_memory(copy.dir.join(file.base_name()), file.bytes()?);
            fs::write(&file.path, file.bytes()?).map_err(Error::io(&file.path))?;
        }
        // Headers in the folders below are not copied.
        copy.cgo.preprocessor.splice(..0, [&copy.dir, &package.dir].map(|dir| format!("-I{}", dir.display())));
        rewrites.0.insert(0, (copy.dir.clone(), rewrites.apply(&package.dir)));
        Ok(OnDisk { package: Cow::Owned(copy), rewrites, _folder: Some(folder) })
    }
}

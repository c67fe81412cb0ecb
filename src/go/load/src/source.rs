//! A source file, which is read only if an earlier build has not seen it as it is, or if it has to be compiled.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use blake3::Hash;
use ingot_base::{Name, Pos, name};
use ingot_release::Release;
use ingot_syntax::{Constraint, Header};

use crate::Disk;
use crate::error::{Error, Result, path_name};
use crate::index::{Known, Learnt};
use crate::stamp::changed_meanwhile;

/// What is compiled is what was hashed.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub hash: Hash,
    pub size: usize,
    /// None if the contents come from elsewhere than `path`.
    known: Option<Arc<Known>>,
    /// If they have been read.
    contents: Option<Arc<[u8]>>,
}

impl SourceFile {
    pub fn open(path: PathBuf, disk: &Disk) -> Result<SourceFile> {
        if disk.is_overlaid(&path) {
            let bytes = disk.read(&path).map_err(Error::io(&path))?;
            return Ok(SourceFile::in_memory(path, bytes.into()));
        }
        let (known, contents) = disk.examine(&path).map_err(Error::io(&path))?;
        let (hash, size) = (known.seen.hash(), known.seen.size() as usize);
        Ok(SourceFile { path, hash, size, known: Some(known), contents: contents.map(Arc::from) })
    }

    pub fn in_memory(path: PathBuf, bytes: Arc<[u8]>) -> SourceFile {
        SourceFile { path, hash: blake3::hash(&bytes), size: bytes.len(), known: None, contents: Some(bytes) }
    }

    pub fn bytes(&self) -> Result<Arc<[u8]>> {
        if let Some(contents) = &self.contents {
            return Ok(contents.clone());
        }
        let bytes = fs::read(&self.path).map_err(Error::io(&self.path))?;
        if blake3::hash(&bytes) == self.hash { Ok(bytes.into()) } else { Err(changed_meanwhile(&self.path)) }
    }

    /// For after a tool has read it by its path.
    pub fn check_unchanged(&self) -> Result<()> {
        self.known.as_ref().map_or(Ok(()), |known| known.seen.check_unchanged(&self.path))
    }

    /// The path as positions hold it.
    pub fn path_name(&self) -> Name {
        path_name(&self.path)
    }

    pub fn base_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn recall<T>(&self, read: impl FnOnce(&Learnt) -> Option<T>) -> Option<T> {
        read(&self.known.as_ref()?.learnt())
    }

    fn learn(&self, write: impl FnOnce(&mut Learnt)) {
        if let Some(known) = &self.known {
            let mut learnt = known.learnt();
            learnt.is_unsaved = true;
            write(&mut learnt);
        }
    }

    pub(crate) fn constraints(&self) -> Result<Vec<Constraint>> {
        if let Some(constraints) = self.recall(|learnt| learnt.constraints.clone()) {
            return Ok(constraints);
        }
        let constraints = crate::constraints::opening(&self.path, &self.bytes()?)?;
        self.learn(|learnt| learnt.constraints = Some(constraints.clone()));
        Ok(constraints)
    }

    /// A fault in the header is reported together with the file's other syntax errors.
    pub(crate) fn header(&self) -> Result<Header, Vec<Error>> {
        let path = self.path_name();
        if let Some(mut header) = self.recall(|learnt| postcard::from_bytes(learnt.header.as_ref()?).ok()) {
            swap_with_blank(path, &mut header);
            return Ok(header);
        }
        let bytes = self.bytes()?;
        let all_errors =
            |errors| Error::all(ingot_syntax::parse(path, &bytes, Release::NEWEST).err().unwrap_or(errors));
        let mut header = ingot_syntax::parse_header(path, &bytes).map_err(all_errors)?;
        swap_with_blank(path, &mut header);
        self.learn(|learnt| learnt.header = postcard::to_stdvec(&header).ok());
        swap_with_blank(path, &mut header);
        Ok(header)
    }
}

/// Spares storing the file's path in each position. Doing it twice changes nothing.
fn swap_with_blank(path: Name, header: &mut Header) {
    let Header { package, imports, cgo_imports, embeds, debug_settings } = header;
    let swap = |pos: &mut Pos| match pos.file {
        file if file == path => pos.file = name!(""),
        file if file == name!("") => pos.file = path,
        _ => {}
    };
    swap(&mut package.pos);
    for import in imports {
        swap(&mut import.pos);
        import.alias.iter_mut().for_each(|alias| swap(&mut alias.pos));
    }
    for import in cgo_imports {
        swap(&mut import.path);
        import.own_keyword.iter_mut().for_each(swap);
    }
    embeds.iter_mut().for_each(|embed| swap(&mut embed.pos));
    debug_settings.iter_mut().for_each(|(pos, _)| swap(pos));
}

//! Cache keys: hashes of everything that a result depends on.

use std::fmt::Debug;
use std::path::PathBuf;

use blake3::Hash;
use cranelift_entity::SecondaryMap;
use ingot_load::{Error, Package, PackageId, Seen};
use ingot_opt::DebuggingSwitches;
use rayon::prelude::*;

use crate::Cache;
use crate::package::Plan;

/// It gathers its input first, since BLAKE3 is several times quicker on long pieces.
pub struct KeyHasher(Vec<u8>);

impl KeyHasher {
    pub fn new(kind: &str) -> KeyHasher {
        KeyHasher(Vec::new()).bytes(kind)
    }

    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> KeyHasher {
        let bytes = bytes.as_ref();
        self.0.extend_from_slice(&bytes.len().to_le_bytes());
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn hash(self, hash: Hash) -> KeyHasher {
        self.bytes(hash.as_bytes())
    }

    /// The derived `Debug` form shows every field, so one that is added later cannot be forgotten.
    pub fn value(self, value: impl Debug) -> KeyHasher {
        self.bytes(format!("{value:?}"))
    }

    pub fn finish(self) -> Hash {
        blake3::hash(&self.0)
    }
}

/// The hash of this executable, which is read again only when its file has changed, and of its switches.
pub fn compiler_identity(cache: &Cache) -> Result<Hash, Error> {
    let path = executable()?;
    let key = KeyHasher::new("executable").value(&path).finish();
    let earlier = cache.record(key).and_then(|bytes| postcard::from_bytes::<Seen>(&bytes).ok());
    if let Some(seen) = earlier.filter(|seen| seen.is_current(&path)) {
        return Ok(with_switches(seen.hash()));
    }
    let seen = Seen::of(&path).map_err(Error::io(&path))?;
    cache.put_record(key, &postcard::to_stdvec(&seen).map_err(Error::new)?)?;
    Ok(with_switches(seen.hash()))
}

pub fn uncached_identity() -> Result<Hash, Error> {
    let path = executable()?;
    Ok(with_switches(Seen::of(&path).map_err(Error::io(&path))?.hash()))
}

fn executable() -> Result<PathBuf, Error> {
    std::env::current_exe().map_err(|error| Error::new(format_args!("cannot find ingot itself: {error}")))
}

fn with_switches(contents: Hash) -> Hash {
    KeyHasher::new("compiler").hash(contents).value(DebuggingSwitches::from_environment()).finish()
}

#[derive(Clone)]
pub struct Keys {
    /// Of the package's own files and settings.
    pub own: Hash,
    /// Of those of its imports too, direct and indirect. It is known before anything is compiled.
    pub sources: Hash,
    /// The embedded files, as both keys have them.
    pub embedded: Vec<(PathBuf, Seen)>,
}

impl Plan<'_> {
    pub fn package_keys(&self, order: &[PackageId]) -> Result<SecondaryMap<PackageId, Option<Keys>>, Error> {
        let own: Vec<_> = order.par_iter().map(|&id| self.own_inputs(id)).collect();
        let mut keys = SecondaryMap::<_, Option<Keys>>::new();
        for (&id, own) in order.iter().zip(own) {
            let imports = self.graph[id].imports.values().filter_map(|&import| Some(keys[import].as_ref()?.sources));
            let (own, embedded) = own?;
            let sources = imports.fold(KeyHasher::new("sources").hash(own), KeyHasher::hash).finish();
            keys[id] = Some(Keys { own, sources, embedded });
        }
        Ok(keys)
    }

    fn own_inputs(&self, id: PackageId) -> Result<(Hash, Vec<(PathBuf, Seen)>), Error> {
        let package @ Package { files, .. } = &self.graph[id];
        let mut hasher = KeyHasher::new("package")
            .hash(self.builder.identity)
            .value((
                (self.stage, self.defers_code(id)),
                self.options(id),
                self.builder.context.target.level,
                (!files.assembly.is_empty()).then(|| (self.builder.is_pie(), self.assembler_flags(id), self.linker)),
            ))
            .value((package.symbol_path(), package.language, package.standard));
        let context = self.builder.context;
        if files.uses_cgo() {
            hasher = hasher.value((&package.cgo, crate::cgo::SETTINGS.map(|key| context.env.get(key))));
            hasher = hasher.bytes(self.builder.c_version(false)?);
            if files.foreign.iter().any(|file| crate::cgo::is_cxx(&file.path)) {
                hasher = hasher.bytes(self.builder.c_version(true)?);
            }
        }
        if let Some(coverage) = context.settings.coverage.as_ref().filter(|_| package.is_covered || package.is_program)
        {
            hasher = hasher.value((&coverage.mode, package.is_covered, package.path));
        }
        let rewrites = self.rewrites(id);
        for file in files.sources() {
            hasher = hasher.bytes(rewrites.apply(&file.path).as_os_str().as_encoded_bytes()).hash(file.hash);
        }
        let mut embedded = Vec::new();
        for name in package.embeds.values().flatten() {
            let path = context.disk.source(&package.dir.join(name)).to_owned();
            let seen = context.disk.see(&path)?;
            hasher = hasher.bytes(name).hash(seen.hash());
            embedded.push((path, seen));
        }
        Ok((hasher.finish(), embedded))
    }
}

//! Export data as bytes: a heading, tables that are searched where they lie, and a [`pool`] that the package owns.
//!
//! The bytes are read only by the executable that wrote them, so the format has no version.

use std::sync::Arc;

use ingot_base::pool::{self, Entry, Pool, Writer};
use ingot_base::{Digest, DigestSet, Name, keep, sections};
use ingot_types::Package;
use serde::{Deserialize, Serialize};

use crate::{Contents, Export, key_of, providers};

#[derive(Serialize, Deserialize)]
struct Heading {
    path: Name,
    name: Name,
    written: [u8; 4],
    /// Of all else.
    digest: Digest,
}

impl Export {
    pub fn new(Contents { package, imports, funcs, shared_data, written }: Contents) -> Export {
        let mut funcs = Vec::from_iter(funcs.iter().map(|(&sym, facts)| (key_of(sym), facts)));
        funcs.sort_unstable_by_key(|&(key, _)| key);
        let func_keys = Vec::from_iter(funcs.iter().map(|&(key, _)| key));
        let mut defined = Vec::from_iter(shared_data.into_iter().map(key_of).chain(func_keys.iter().copied()));
        defined.sort_unstable();
        defined.dedup();
        let provider = Some(providers::enter(&defined));

        let writer = Writer::start(Some(package.identity()));
        let objects = package.store(&writer);
        let entries = funcs.iter().map(|(_, facts)| writer.add(facts));
        let facts = Vec::from_iter(entries.map(|entry| pool::join_row(entry, writer.digest(entry))));
        let written = writer.add(&written).to_bytes();
        let pool = writer.finish();

        let (defined, func_keys) = (DigestSet::write(&defined), DigestSet::write(&func_keys));
        let parts = [&defined, &func_keys, facts.as_flattened(), &objects, &pool];
        let (path, name) = (package.path(), package.name());
        let digest = Digest::of(&(path, name, written, parts.map(Digest::of_bytes)));
        let heading = postcard::to_stdvec(&Heading { path, name, written, digest }).expect("a vector takes any value");
        let bytes = keep(sections::join(&[&[&heading[..]], &parts[..]].concat()));
        Export { provider, ..Export::read(bytes, Some(package), imports).expect("it has just been written") }
    }

    /// Opens the [`bytes`](Export::bytes) of a package with these imports. The caller vouches that they are intact.
    pub fn open(bytes: &'static [u8], imports: Vec<Arc<Export>>) -> Option<Export> {
        Export::read(bytes, None, imports)
    }

    fn read(bytes: &'static [u8], checked: Option<Package>, mut imports: Vec<Arc<Export>>) -> Option<Export> {
        let [heading, defined, funcs, facts, objects, pool] = sections::split(bytes)?;
        let Heading { path, name, written, digest } = postcard::from_bytes(heading).ok()?;
        imports.sort_by_key(|import| import.path);
        let package = checked.unwrap_or_else(|| Package::new(path, name));
        let pool = Pool::open(pool, package)?;
        package.open_store(objects, pool, imports.iter().map(|import| import.package).collect())?;
        Some(Export {
            path,
            package,
            imports,
            bytes,
            digest,
            path_digest: Digest::of_bytes(path.as_bytes()),
            pool,
            defined: DigestSet::read(defined)?,
            funcs: DigestSet::read(funcs)?,
            facts: facts.as_chunks().0,
            written: Entry::from_bytes(written),
            provider: None,
        })
    }
}

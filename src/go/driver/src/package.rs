//! Brings the packages of a graph up to date.
//!
//! A package's entry in the cache is keyed by its own inputs and its imports' export data, so an edit that leaves the
//! export data alone recompiles no importer. A second record leads there from the key of all the sources, so a build
//! with no edit reads no export data.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use blake3::Hash;
use cranelift_entity::SecondaryMap;
use ingot_compile::{Options, Request};
use ingot_export::Export;
use ingot_load::{Context, Error, Graph, Package, PackageId, Revision};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::assembler::Assembler;
use crate::flags::options_to_describe;
use crate::keys::{KeyHasher, Keys};
use crate::rewrites::Rewrites;
use crate::schedule::{self, Task, Turn};
use crate::sources::Prepared;
use crate::{Builder, Event, archive};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Check,
    /// Check types, and write them as Go's tools read them.
    Describe,
    Compile,
}

/// The cached result of one package. Its export data follows it in the same entry.
#[derive(Serialize, Deserialize)]
struct Record {
    archive: Option<[u8; blake3::OUT_LEN]>,
    report: String,
}

#[derive(Default)]
struct Slot {
    record: OnceLock<Record>,
    encoded_export: Mutex<Vec<u8>>,
    /// The hash of its export data and of its imports' interfaces.
    interface: OnceLock<Hash>,
    export: OnceLock<Arc<Export>>,
    errors: OnceLock<Vec<Error>>,
}

/// A graph, and how far to take it.
pub struct Plan<'a> {
    pub builder: &'a Builder<'a>,
    pub graph: &'a Graph,
    pub stage: Stage,
    /// The packages on the command line, to which `-gcflags` applies.
    pub named: Vec<PackageId>,
    pub keys: SecondaryMap<PackageId, Option<Keys>>,
    /// Link without symbols and debugging information, which is quicker.
    pub strip: bool,
    /// Compile the named packages even if the cache has them.
    pub fresh: bool,
    pub revisions: BTreeMap<PackageId, Revision>,
    slots: Vec<Slot>,
}

impl<'a> Plan<'a> {
    pub fn new(builder: &'a Builder, graph: &'a Graph, stage: Stage, named: &[PackageId]) -> Plan<'a> {
        let slots = graph.packages.keys().map(|_| Slot::default()).collect();
        Plan {
            builder,
            graph,
            stage,
            named: named.to_vec(),
            keys: SecondaryMap::new(),
            strip: false,
            fresh: false,
            revisions: BTreeMap::new(),
            slots,
        }
    }

    /// `unsafe` is part of the compiler, and a folder with only tests has nothing to build.
    pub fn has_code(&self, id: PackageId) -> bool {
        let package = &self.graph[id];
        !(package.files.go.is_empty() || package.standard && package.path.as_str() == "unsafe")
    }

    fn is_named(&self, id: PackageId) -> bool {
        self.named.iter().any(|&named| self.graph[named].dir == self.graph[id].dir) && !self.graph[id].is_test_main
    }

    pub fn options(&self, id: PackageId) -> Options {
        let context @ Context { toolchain, target, .. } = self.builder.context;
        if self.stage == Stage::Describe {
            return options_to_describe(toolchain.release, target.os, target.arch, &toolchain.version);
        }
        self.builder.flags.options(context, &self.graph[id], self.is_named(id))
    }

    pub fn assembler_flags(&self, id: PackageId) -> &'a [String] {
        self.builder.flags.for_assembler(self.builder.context, &self.graph[id], self.is_named(id))
    }

    pub fn rewrites(&self, id: PackageId) -> Rewrites {
        self.builder.flags.rewrites(self.builder.context, &self.graph[id], self.is_named(id))
    }

    fn slot(&self, id: PackageId) -> &Slot {
        &self.slots[id.as_u32() as usize]
    }

    pub fn key(&self, id: PackageId) -> Hash {
        self.keys(id).sources
    }

    fn keys(&self, id: PackageId) -> Keys {
        self.keys[id].expect("keys are computed before anything is built")
    }

    /// Known once the imports have published their export data.
    fn entry_key(&self, id: PackageId) -> Hash {
        self.with_imports(id, KeyHasher::new("entry").hash(self.keys(id).own))
    }

    fn with_imports(&self, id: PackageId, hasher: KeyHasher) -> Hash {
        let interfaces = self.graph[id].imports.values().filter_map(|&import| self.slot(import).interface.get());
        interfaces.copied().fold(hasher, KeyHasher::hash).finish()
    }

    /// The hash of the archive of a package that has been built.
    pub fn archive(&self, id: PackageId) -> Option<Hash> {
        self.slot(id).record.get()?.archive.map(Hash::from)
    }

    /// Builds what the cache lacks of `order`, which lists each package after its imports.
    pub fn build(&self, order: &[PackageId]) -> Result<(), Vec<Error>> {
        let order: Vec<_> = order.iter().copied().filter(|&id| self.has_code(id)).collect();
        let is_cached = |id| self.builder.cache.record_of_hash(self.key(id)).is_some_and(|key| self.fetch(id, key));
        let stale: Vec<_> =
            self.builder.pool.install(|| order.par_iter().copied().filter(|&id| !is_cached(id)).collect());
        if self.builder.flags.dry_run {
            stale.iter().for_each(|&id| self.announce(id));
            return Ok(());
        }
        (self.builder.observer)(Event::Planned(stale.len()));

        // A cached package is a task too if a stale one needs its export data.
        let involved: Vec<_> = self.graph.closure(stale).into_iter().filter(|&id| self.has_code(id)).collect();
        let imported: BTreeSet<_> = involved.iter().flat_map(|&id| self.graph[id].imports.values().copied()).collect();
        let tasks: Vec<_> = involved.iter().map(|&id| self.task(id, &involved)).collect();
        schedule::run(&tasks, self.builder.threads(), |turn| {
            let id = involved[turn.index];
            if let Err(mut errors) = self.run_task(id, turn, imported.contains(&id)) {
                Error::blame(&mut errors, self.graph[id].description());
                _ = self.slot(id).errors.set(errors);
            }
        });

        (self.builder.observer)(Event::Done);
        for &id in &order {
            if let Some(record) = self.slot(id).record.get().filter(|record| !record.report.is_empty()) {
                (self.builder.observer)(Event::Report {
                    package: Some(self.graph[id].description()),
                    text: &record.report,
                });
            }
        }
        let errors: Vec<_> = involved.iter().filter_map(|&id| self.slot(id).errors.get()).flatten().cloned().collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn announce(&self, id: PackageId) {
        let verb = if self.stage == Stage::Compile { "compile" } else { "check" };
        (self.builder.observer)(Event::Step(&format!("{verb} {}", self.graph[id].description())));
    }

    fn task(&self, id: PackageId, involved: &[PackageId]) -> Task {
        let package = &self.graph[id];
        let needs = package.imports.values().filter_map(|import| involved.binary_search(import).ok()).collect();
        let size = package.files.go.iter().map(|file| file.source.bytes.len()).sum();
        Task { needs, cost: if self.slot(id).record.get().is_some() { 1 } else { size } }
    }

    /// Takes the package from the cache, if all of it is there.
    fn fetch(&self, id: PackageId, entry_key: Hash) -> bool {
        let cache = &self.builder.cache;
        let is_forced = self.builder.flags.rebuild_all || self.fresh && self.named.contains(&id);
        let Some(bytes) = (!is_forced).then(|| cache.shared_record(entry_key)).flatten() else { return false };
        let Ok((record, export)) = postcard::take_from_bytes::<Record>(&bytes) else { return false };
        if record.archive.is_some_and(|hash| !cache.has_blob(hash.into())) {
            return false;
        }
        *self.slot(id).encoded_export.lock() = export.to_vec();
        self.slot(id).record.set(record).is_ok()
    }

    fn run_task(&self, id: PackageId, turn: &Turn, is_imported: bool) -> Result<(), Vec<Error>> {
        let (package, slot) = (&self.graph[id], self.slot(id));
        let publish = |export: &Arc<Export>, encoded: &[u8]| {
            if is_imported {
                _ = slot.export.set(export.clone());
                _ = slot.interface.set(self.with_imports(id, KeyHasher::new("interface").bytes(encoded)));
            }
            turn.release_dependents();
        };
        let publish_cached = || {
            let encoded = std::mem::take(&mut *slot.encoded_export.lock());
            self.decode(id, &encoded).map(|export| publish(&export, &encoded))
        };
        let publish_new = |export: &Arc<Export>| {
            let encoded = ingot_opt::timed("export data", || export.encode());
            publish(export, &encoded);
            *slot.encoded_export.lock() = encoded;
        };
        let work = || {
            if slot.record.get().is_some() {
                return Ok(publish_cached()?);
            }
            let entry_key = self.entry_key(id);
            let _claim = self.builder.shared.claim(entry_key);
            let result = if self.fetch(id, entry_key) {
                publish_cached().map_err(Vec::from)
            } else {
                (self.builder.observer)(Event::Started(package.path));
                self.announce(id);
                self.compile(id, &publish_new)
            };
            (self.builder.observer)(Event::Finished);
            result.and_then(|()| Ok(self.builder.cache.put_record(self.key(id), entry_key.as_bytes())?))
        };
        // The panic's own message has been printed, and names the function and the pass.
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Error::new(format_args!("internal error while compiling {}", package.path)).into()))
    }

    fn decode(&self, id: PackageId, bytes: &[u8]) -> Result<Arc<Export>, Error> {
        let mut imports: Vec<_> = self.imported_exports(&self.graph[id]).map(|(_, export)| export).collect();
        imports.sort_by_key(|export| export.path);
        let export = self.builder.shared.decode(bytes, imports);
        export.map_err(|error| Error::new(format_args!("export data of {}: {error}", self.graph[id].path)))
    }

    fn imported_exports(&self, package: &Package) -> impl Iterator<Item = (String, Arc<Export>)> {
        package.imports.iter().filter_map(|(path, &id)| Some((path.to_string(), self.slot(id).export.get()?.clone())))
    }

    fn compile(&self, id: PackageId, publish: &(impl Fn(&Arc<Export>) + Sync)) -> Result<(), Vec<Error>> {
        let Builder { pool, cache, .. } = self.builder;
        let package = &self.graph[id];
        let on_disk = self.builder.on_disk(package, self.rewrites(id))?;
        let mut prepared = self.builder.prepare(self.graph, id, &on_disk, self.stage)?;
        let foreign_members = std::mem::take(&mut prepared.members);
        if self.stage != Stage::Compile {
            return self.check(id, &self.request(id, prepared, String::new()), publish);
        }
        let assembler = Assembler::new(self.builder, &on_disk, self.assembler_flags(id))?;
        let symbol_abis = assembler.as_ref().map(Assembler::symbol_abis).transpose()?;
        let request = self.request(id, prepared, symbol_abis.unwrap_or_default());
        let object = pool.install(|| ingot_compile::compile(&request, publish)).map_err(Error::all)?;
        let mut members = vec![("_go_.o".to_owned(), object.bytes)];
        if let Some(assembler) = assembler {
            members.extend(assembler.assemble(&object.asm_header.unwrap_or_default())?);
        }
        members.extend(foreign_members);
        members.extend(package.files.objects.iter().map(|file| (file.base_name(), file.bytes.to_vec())));
        let archive = cache.put_blob(&archive::write(&members))?;
        Ok(self.store(id, Some(archive), object.report)?)
    }

    fn check(
        &self,
        id: PackageId,
        request: &Request,
        publish: &(impl Fn(&Arc<Export>) + Sync),
    ) -> Result<(), Vec<Error>> {
        let is_for_tools = self.stage == Stage::Describe;
        let check = if is_for_tools { ingot_compile::check_types } else { ingot_compile::check };
        let definition = self.builder.pool.install(|| {
            let export = Arc::new(check(request).map_err(Error::all)?);
            publish(&export);
            Ok::<_, Vec<_>>(is_for_tools.then(|| export.for_go_tools(&format!("{}\n", request.options.object_header))))
        })?;
        let archive = definition.map(|bytes| archive::write(&[(archive::DEFINITION.to_owned(), bytes)]));
        Ok(self.store(id, archive.map(|bytes| self.builder.cache.put_blob(&bytes)).transpose()?, String::new())?)
    }

    fn request(&self, id: PackageId, prepared: Prepared, symbol_abis: String) -> Request {
        let package @ Package { files, .. } = &self.graph[id];
        let source = |name| self.builder.context.disk.source(&package.dir.join(name)).to_owned();
        let embedded = |names: &[String]| names.iter().map(|name| (name.clone(), source(name.clone()))).collect();
        Request {
            path: package.symbol_path(),
            sources: prepared.sources,
            counter_prefix: prepared.counter_prefix,
            imports: self.imported_exports(package).collect(),
            language: package.language,
            standard: package.standard,
            symabis: (!files.assembly.is_empty() || !files.objects.is_empty() || files.uses_cgo())
                .then_some(symbol_abis),
            embeds: package.embeds.iter().map(|(pattern, names)| (pattern.clone(), embedded(names))).collect(),
            options: Arc::new(self.options(id)),
        }
    }

    fn store(&self, id: PackageId, archive: Option<Hash>, report: String) -> Result<(), Error> {
        let record = Record { archive: archive.map(Into::into), report };
        let mut bytes = postcard::to_stdvec(&record).map_err(Error::new)?;
        bytes.extend(std::mem::take(&mut *self.slot(id).encoded_export.lock()));
        _ = self.slot(id).record.set(record);
        self.builder.cache.put_shared_record(self.entry_key(id), &bytes)
    }
}

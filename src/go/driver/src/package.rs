//! Brings the packages of a graph up to date.
//!
//! The cache has two records of a package, which hold the same files. One is under the key of all its sources, those of
//! its imports included, so finding it takes no export data. The other is under the key of its own inputs alone, and
//! lists what the latest compilation used of its imports: it serves for as long as none of that has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use blake3::Hash;
use cranelift_entity::SecondaryMap;
use ingot_base::Name;
use ingot_compile::{Analysis, KeptCode, Options, Outline, Request};
use ingot_export::{Export, Uses, Visible};
use ingot_load::{Context, Error, GoFile, Graph, Package, PackageId, Revision, SourceFile};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assembler::Assembler;
use crate::cache::{Blob, Holder};
use crate::flags::options_to_describe;
use crate::keys::Keys;
use crate::linking::Linker;
use crate::profiles::ChosenProfile;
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

/// The cached result of one package.
struct Record {
    export: Blob,
    archive: Option<Blob>,
    /// The SSA of the functions for which the archive has no code.
    bodies: Option<Blob>,
    report: String,
}

impl Record {
    fn new(blobs: &[Blob], report: String) -> Option<Record> {
        Some(Record { export: *blobs.first()?, archive: blobs.get(1).copied(), bodies: blobs.get(2).copied(), report })
    }

    fn blobs(&self) -> Vec<Blob> {
        [self.export].into_iter().chain(self.archive).chain(self.bodies).collect()
    }
}

#[derive(Default)]
struct Slot {
    record: OnceLock<Record>,
    export: OnceLock<Arc<Export>>,
    errors: OnceLock<Vec<Error>>,
    kept_code: OnceLock<KeptCode>,
}

/// By the path that the sources write.
type Imports = FxHashMap<String, Arc<Export>>;

/// A graph, and how far to take it.
pub struct Plan<'a> {
    pub builder: &'a Builder<'a>,
    pub graph: &'a Graph,
    pub stage: Stage,
    pub linker: Linker,
    pub profile: Option<ChosenProfile>,
    /// The packages on the command line, to which `-gcflags` applies.
    pub named: Vec<PackageId>,
    named_folders: FxHashSet<&'a Path>,
    pub keys: SecondaryMap<PackageId, Option<Keys>>,
    /// Link without symbols and debugging information, which is quicker.
    pub strip: bool,
    /// Compile the named packages even if the cache has them.
    pub fresh: bool,
    /// Generate all the code of the named packages at once.
    pub whole: bool,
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
            linker: Linker::Go,
            profile: None,
            named: named.to_vec(),
            named_folders: named.iter().map(|&id| &*graph[id].dir).collect(),
            keys: SecondaryMap::new(),
            strip: false,
            fresh: false,
            whole: false,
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
        self.named_folders.contains(&*self.graph[id].dir) && !self.graph[id].is_test_main
    }

    /// Whether its code waits for the linker to ask. Whoever debugs the compiler wants all of the named packages'.
    pub fn defers_code(&self, id: PackageId) -> bool {
        self.linker == Linker::Own && !((self.whole || self.builder.is_debugged) && self.is_named(id))
    }

    pub fn options(&self, id: PackageId) -> Options {
        let context @ Context { toolchain, target, .. } = self.builder.context;
        if self.stage == Stage::Describe {
            return options_to_describe(toolchain.release, target.os, target.arch, &toolchain.version);
        }
        let profile = self.profile.as_ref().map(|profile| profile.contents.clone());
        Options { profile, ..self.builder.flags.options(context, &self.graph[id], self.is_named(id)) }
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

    pub fn keys(&self, id: PackageId) -> &Keys {
        self.keys[id].as_ref().expect("keys are computed before anything is built")
    }

    /// The hash of the archive of a package that has been built.
    pub fn archive(&self, id: PackageId) -> Option<Hash> {
        Some(self.slot(id).record.get()?.archive?.hash())
    }

    /// The hash of its stored functions, if it has any.
    pub fn bodies(&self, id: PackageId) -> Option<Hash> {
        Some(self.slot(id).record.get()?.bodies?.hash())
    }

    /// For a package that this plan has compiled, and not for the first time.
    pub fn kept_code(&self, id: PackageId) -> Option<&KeptCode> {
        self.slot(id).kept_code.get()
    }

    /// Builds what the cache lacks of `order`, which lists each package after its imports.
    pub fn build(&self, order: &[PackageId]) -> Result<(), Vec<Error>> {
        let order: Vec<_> = order.iter().copied().filter(|&id| self.has_code(id)).collect();
        let stale: Vec<_> =
            self.builder.pool.install(|| order.par_iter().copied().filter(|&id| self.fetch(id).is_none()).collect());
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
        let size = package.files.go.iter().map(|file| file.source.size).sum();
        Task { needs, cost: if self.slot(id).record.get().is_some() { 1 } else { size } }
    }

    fn holder(&self, id: PackageId, key: Hash) -> Option<Holder> {
        let is_forced = if self.fresh { self.named.contains(&id) } else { self.builder.flags.rebuild_all };
        if is_forced { None } else { self.builder.cache.holder(key) }
    }

    /// Takes the package from the cache, if all of it is there for the same sources.
    fn fetch(&self, id: PackageId) -> Option<&Record> {
        let (cache, holder) = (&self.builder.cache, self.holder(id, self.key(id))?);
        if holder.was_idle {
            cache.mark_holder_used(self.keys(id).own);
        }
        let record = Record::new(&cache.held_by(&holder)?, String::from_utf8(holder.bytes).ok()?)?;
        Some(self.slot(id).record.get_or_init(|| record))
    }

    /// The latest result for the package's own inputs, if these imports would give it again.
    fn find_unaffected(&self, id: PackageId, imports: &Imports) -> Option<Record> {
        let holder = self.holder(id, self.keys(id).own)?;
        let (report, uses): (String, Uses) = postcard::from_bytes(&holder.bytes).ok()?;
        if !Visible::new(imports).satisfy(&uses) {
            return None;
        }
        Record::new(&self.builder.cache.held_by(&holder)?, report)
    }

    fn run_task(&self, id: PackageId, turn: &Turn, is_imported: bool) -> Result<(), Vec<Error>> {
        let (Builder { cache, observer, shared, .. }, package, slot) = (self.builder, &self.graph[id], self.slot(id));
        let publish_cached = |record: &Record| {
            if is_imported {
                let imports = self.imported_exports(package).map(|(_, export)| export).collect();
                let export = shared.open(cache, record.export.hash(), imports);
                let fault = |error| Error::new(format_args!("export data of {}: {error}", package.path));
                _ = slot.export.set(export.map_err(fault)?);
            }
            turn.release_dependents();
            Ok(())
        };
        // Importers are kept under the key of these sources, so they get nothing that has been made from others.
        let publish_new = |export: &Arc<Export>| {
            if self.check_unchanged(id).is_ok() {
                _ = slot.export.set(export.clone());
                turn.release_dependents();
            }
        };
        let update = || {
            let _claim = shared.claim(self.keys(id).own);
            if let Some(record) = self.fetch(id) {
                return publish_cached(record);
            }
            let imports = self.imported_exports(package).map(|(path, export)| (path.to_string(), export)).collect();
            let record = if let Some(record) = self.find_unaffected(id, &imports) {
                publish_cached(&record)?;
                record
            } else {
                observer(Event::Started(package.path));
                self.announce(id);
                let (record, uses) = self.compile(id, imports, &publish_new)?;
                self.check_unchanged(id)?;
                slot.export.get().ok_or_else(|| Error::new("a file has changed during the build; build again"))?;
                let bytes = postcard::to_stdvec(&(&record.report, uses)).map_err(Error::new)?;
                cache.put_holder(self.keys(id).own, &record.blobs(), &bytes)?;
                record
            };
            let record = slot.record.get_or_init(|| record);
            Ok(cache.put_holder(self.key(id), &record.blobs(), record.report.as_bytes())?)
        };
        let work = || {
            if let Some(record) = slot.record.get() {
                return publish_cached(record);
            }
            let result = update();
            observer(Event::Finished);
            result
        };
        // The panic's own message has been printed, and names the function and the pass.
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Error::new(format_args!("internal error while compiling {}", package.path)).into()))
    }

    /// Of the files that are read by their paths: embedded ones, and what the assembler, cgo and the cover tool take.
    fn check_unchanged(&self, id: PackageId) -> Result<(), Error> {
        let Package { files, is_covered, .. } = &self.graph[id];
        if *is_covered || files.uses_cgo() || !files.assembly.is_empty() {
            let is_taken = |file: &&GoFile| *is_covered || file.uses_cgo();
            let go = files.go.iter().filter(is_taken).map(|file| &file.source);
            let others = [&files.assembly, &files.foreign, &files.headers].into_iter().flatten();
            go.chain(others).try_for_each(SourceFile::check_unchanged)?;
        }
        self.keys(id).embedded.iter().try_for_each(|(path, seen)| seen.check_unchanged(path))
    }

    fn imported_exports(&self, package: &Package) -> impl Iterator<Item = (Name, Arc<Export>)> {
        package.imports.iter().filter_map(|(&path, &id)| Some((path, self.slot(id).export.get()?.clone())))
    }

    fn compile(
        &self,
        id: PackageId,
        imports: Imports,
        publish: &(impl Fn(&Arc<Export>) + Sync),
    ) -> Result<(Record, Uses), Vec<Error>> {
        let Builder { pool, cache, .. } = self.builder;
        let package = &self.graph[id];
        let on_disk = self.builder.on_disk(package, self.rewrites(id))?;
        let mut prepared = self.builder.prepare(self.graph, id, &on_disk, self.stage)?;
        let foreign_members = std::mem::take(&mut prepared.members);
        if self.stage != Stage::Compile {
            return self.check(&self.request(id, prepared, imports, String::new()), publish);
        }
        let assembler = Assembler::new(self.builder, &on_disk, self.assembler_flags(id), self.linker)?;
        let symbol_abis = assembler.as_ref().map(Assembler::symbol_abis).transpose()?;
        let request = self.request(id, prepared, imports, symbol_abis.unwrap_or_default());
        let Analysis { unit, export, uses, report, asm_header } =
            pool.install(|| ingot_compile::analyse(&request, publish)).map_err(Error::all)?;
        let outline = if self.defers_code(id) {
            let kept = self.recall_code(id)?.map(|kept| self.slot(id).kept_code.get_or_init(|| kept));
            pool.install(|| ingot_compile::outline_reusing(unit, &request.options, kept))
        } else {
            let whole = pool.install(|| ingot_compile::write_object(unit, &request.options));
            whole.map(|(object, listing)| Outline { object, bodies: Vec::new(), listing })
        };
        let Outline { object, bodies, listing } = outline.map_err(Error::all)?;
        let mut members = vec![("_go_.o".to_owned(), object)];
        if let Some(assembler) = assembler {
            members.extend(assembler.assemble(&asm_header.unwrap_or_default())?);
        }
        members.extend(foreign_members);
        for file in &package.files.objects {
            members.push((file.base_name(), file.bytes()?.to_vec()));
        }
        let archive = Some(cache.put_blob(&archive::write(&members))?);
        let bodies = (!bodies.is_empty()).then(|| cache.put_blob(&bodies)).transpose()?;
        Ok((Record { export: cache.put_blob(export.bytes)?, archive, bodies, report: report + &listing }, uses))
    }

    /// What Go's tools read includes much of the imports, so any change to those counts.
    fn check(&self, request: &Request, publish: &(impl Fn(&Arc<Export>) + Sync)) -> Result<(Record, Uses), Vec<Error>> {
        let Builder { pool, cache, .. } = self.builder;
        let is_for_tools = self.stage == Stage::Describe;
        let check = if is_for_tools { ingot_compile::check_types } else { ingot_compile::check };
        let (export, definition) = pool.install(|| {
            let export = Arc::new(check(request).map_err(Error::all)?);
            publish(&export);
            let header = format!("{}\n", request.options.object_header);
            Ok::<_, Vec<_>>((export.bytes, is_for_tools.then(|| export.for_go_tools(&header))))
        })?;
        let archive = definition.map(|bytes| archive::write(&[(archive::DEFINITION.to_owned(), bytes)]));
        let archive = archive.map(|bytes| cache.put_blob(&bytes)).transpose()?;
        let record = Record { export: cache.put_blob(export)?, archive, bodies: None, report: String::new() };
        Ok((record, Visible::new(&request.imports).uses(None)))
    }

    fn request(&self, id: PackageId, prepared: Prepared, imports: Imports, symbol_abis: String) -> Request {
        let package @ Package { files, .. } = &self.graph[id];
        let source = |name| self.builder.context.disk.source(&package.dir.join(name)).to_owned();
        let embedded = |names: &[String]| names.iter().map(|name| (name.clone(), source(name.clone()))).collect();
        Request {
            path: package.symbol_path(),
            sources: prepared.sources,
            counter_prefix: prepared.counter_prefix,
            imports,
            language: package.language,
            standard: package.standard,
            symabis: (!files.assembly.is_empty() || !files.objects.is_empty() || files.uses_cgo())
                .then_some(symbol_abis),
            embeds: package.embeds.iter().map(|(pattern, names)| (pattern.clone(), embedded(names))).collect(),
            options: Arc::new(self.options(id)),
        }
    }
}

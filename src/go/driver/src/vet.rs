//! Runs Go's vet on the packages of a test. It reads the types of their imports from export data, and from its own
//! earlier runs what it has learnt of those, such as which functions wrap `fmt.Printf`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use blake3::Hash;
use ingot_base::Pos;
use ingot_load::{Error, GoFile, Graph, PackageId, SourceFile};
use parking_lot::Mutex;
use serde_json::json;

use crate::Builder;
use crate::cgo::Cgo;
use crate::keys::KeyHasher;
use crate::on_disk::OnDisk;
use crate::package::{Plan, Stage};
use crate::rewrites::Rewrites;
use crate::schedule::{self, Task};

/// The value of `-vet`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum VetChecks {
    #[default]
    Usual,
    All,
    Off,
    Named(Vec<String>),
}

impl FromStr for VetChecks {
    type Err = String;

    fn from_str(text: &str) -> Result<VetChecks, String> {
        let is_name = |name: &str| name.starts_with(char::is_alphabetic) && name.chars().all(char::is_alphanumeric);
        match text {
            "" => Ok(VetChecks::Usual),
            "all" => Ok(VetChecks::All),
            "off" => Ok(VetChecks::Off),
            _ if text.split(',').all(|name| is_name(name) && name != "all" && name != "off") => {
                Ok(VetChecks::Named(text.split(',').map(str::to_owned).collect()))
            }
            _ => Err("want off, all, or the names of checks separated by commas".to_owned()),
        }
    }
}

struct Vet<'a> {
    plan: Plan<'a>,
    flags: Vec<String>,
    /// The packages whose faults count. The rest are only learnt from.
    judged: &'a [PackageId],
    /// The files that hold what has been learnt.
    facts: Mutex<BTreeMap<PackageId, PathBuf>>,
}

impl Builder<'_> {
    pub fn vet(&self, graph: &Graph, judged: &[PackageId], checks: &VetChecks) -> Result<(), Vec<Error>> {
        let names = match checks {
            _ if self.flags.dry_run => return Ok(()),
            VetChecks::Off => return Ok(()),
            VetChecks::Usual => self.context.toolchain.release.vet_checks.split(',').collect(),
            VetChecks::All => Vec::new(),
            VetChecks::Named(names) => names.iter().map(String::as_str).collect(),
        };
        let mut order = graph.closure(judged.iter().copied());
        let plan = self.plan(graph, Stage::Describe, &[], &order)?;
        let vet =
            Vet { plan, flags: names.iter().map(|name| format!("-{name}")).collect(), judged, facts: Mutex::default() };
        if judged.iter().all(|&id| !vet.plan.has_code(id) || vet.recall(id).is_some()) {
            return Ok(());
        }
        vet.plan.build(&order)?;
        // The usual checks learn only of wrappers of `fmt`, which a package cannot have unless its imports lead there.
        let mut prints = BTreeSet::new();
        for &id in &order {
            if graph[id].path.as_str() == "fmt" || graph[id].imports.values().any(|import| prints.contains(import)) {
                prints.insert(id);
            }
        }
        let teaches = |id: &PackageId| *checks != VetChecks::Usual || prints.contains(id);
        order.retain(|id| vet.plan.has_code(*id) && (judged.contains(id) || teaches(id)));
        vet.run_all(&order)
    }
}

impl Vet<'_> {
    fn run_all(&self, order: &[PackageId]) -> Result<(), Vec<Error>> {
        let graph = self.plan.graph;
        let needs = |id: PackageId| graph[id].imports.values().filter_map(|import| order.binary_search(import).ok());
        let tasks: Vec<_> = order.iter().map(|&id| Task { needs: needs(id).collect(), cost: 1 }).collect();
        let faults = Mutex::new(BTreeMap::new());
        schedule::run(&tasks, self.plan.builder.threads(), |turn| {
            let id = order[turn.index];
            let _claim = self.plan.builder.shared.claim(self.key(id));
            match self.recall(id).map_or_else(|| self.run(id), Ok) {
                Ok(facts) => _ = self.facts.lock().insert(id, self.plan.builder.cache.blob_path(facts)),
                Err(mut errors) => {
                    Error::blame(&mut errors, graph[id].description());
                    faults.lock().insert(id, errors);
                }
            }
            turn.release_dependents();
        });
        // A pass would mean less than it says if vet had failed on an import, so that counts too.
        let errors: Vec<_> = faults.into_inner().into_values().flatten().collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn key(&self, id: PackageId) -> Hash {
        let (package, is_judged) = (&self.plan.graph[id], self.judged.contains(&id));
        let go = package.module.as_ref().map(|module| &module.go);
        let hasher = KeyHasher::new("vet").hash(self.plan.key(id)).value((&self.flags, is_judged, package.path, go));
        let ignored = package.files.ignored.iter().filter(|_| is_judged);
        ignored
            .map(|path| self.plan.builder.context.disk.read(path).unwrap_or_default())
            .fold(hasher, KeyHasher::bytes)
            .finish()
    }

    /// The hash of the facts, if the package has passed before.
    fn recall(&self, id: PackageId) -> Option<Hash> {
        let Builder { cache, flags, .. } = self.plan.builder;
        let facts = Hash::from_slice(&cache.shared_record(self.key(id)).filter(|_| !flags.rebuild_all)?).ok()?;
        cache.has_blob(facts).then_some(facts)
    }

    fn run(&self, id: PackageId) -> Result<Hash, Vec<Error>> {
        let builder = self.plan.builder;
        let (source, scratch) = (builder.on_disk(&self.plan.graph[id], Rewrites::default())?, builder.scratch()?);
        let [settings, facts] = ["vet.cfg", "facts"].map(|name| scratch.path().join(name));
        let files = self.go_files(&source, scratch.path())?;
        fs::write(&settings, self.settings(id, &source, &files, &facts)).map_err(Error::io(&settings))?;
        let output =
            builder.attempt(builder.tool("vet").args(&self.flags).arg(settings).current_dir(&source.package.dir))?;
        if !output.status.success() {
            return Err(findings(&String::from_utf8_lossy(&output.stderr), &source.rewrites, output.status));
        }
        source.package.files.sources().try_for_each(SourceFile::check_unchanged)?;
        let facts = builder.cache.put_blob(&fs::read(&facts).map_err(Error::io(&facts))?)?.hash();
        builder.cache.put_shared_record(self.key(id), facts.as_bytes())?;
        Ok(facts)
    }

    /// What cgo makes is written to `folder`.
    fn go_files(&self, source: &OnDisk, folder: &Path) -> Result<Vec<PathBuf>, Error> {
        let paths = |with_cgo| {
            let files = source.package.files.go.iter().filter(|file| GoFile::uses_cgo(file) == with_cgo);
            Vec::from_iter(files.map(|file| file.source.path.clone()))
        };
        let mut files = paths(false);
        if let Some(cgo) = Cgo::new(self.plan.builder, source)? {
            for generated in cgo.translate(&paths(true))? {
                let path = folder.join(generated.name.as_str());
                fs::write(&path, generated.text).map_err(Error::io(&path))?;
                files.push(path);
            }
        }
        Ok(files)
    }

    fn settings(&self, id: PackageId, source: &OnDisk, files: &[PathBuf], facts: &Path) -> String {
        let (Plan { builder, graph, .. }, package, learnt) = (&self.plan, &*source.package, self.facts.lock());
        let imports = || package.imports.values().map(|&import| (graph[import].path.as_str(), import));
        let written = package.imports.iter().map(|(written, &import)| (written.as_str(), graph[import].path.as_str()));
        let archives = imports().filter_map(|(path, it)| Some((path, builder.cache.blob_path(self.plan.archive(it)?))));
        let others = package.files.assembly.iter().chain(&package.files.foreign).chain(&package.files.headers);
        let ignored = package.files.ignored.iter().map(|path| builder.context.disk.source(path));
        let module = package.module.as_deref();
        let go = module.and_then(|module| Some(format!("go{}", module.go.as_ref()?)));
        let settings = json!({
            "ID": package.description().as_str(),
            "Compiler": "gc",
            "Dir": package.dir.to_string_lossy(),
            "ImportPath": package.path.as_str(),
            "GoVersion": go.unwrap_or_else(|| package.language.to_string()),
            "GoFiles": Vec::from_iter(files.iter().map(|path| path.to_string_lossy())),
            "NonGoFiles": Vec::from_iter(others.map(|file| file.path.to_string_lossy())),
            "IgnoredFiles": Vec::from_iter(ignored.map(Path::to_string_lossy)),
            // Go 1.26 reads these two, and Go 1.27 the next.
            "ModulePath": module.map(|module| &module.id.path),
            "ModuleVersion": module.map(|module| &module.id.version),
            "Module": module.map(|it| json!({"Path": it.id.path, "Version": it.id.version, "Main": it.is_main, "GoVersion": it.go})),
            "ImportMap": BTreeMap::from_iter(written.chain([("unsafe", "unsafe")])),
            "PackageFile": BTreeMap::from_iter(archives.map(|(path, file)| (path, file.display().to_string()))),
            "Standard": BTreeMap::from_iter(imports().map(|(path, import)| (path, graph[import].standard))),
            "PackageVetx": BTreeMap::from_iter(imports().filter_map(|(path, it)| Some((path, learnt.get(&it)?.to_string_lossy())))),
            "VetxOnly": !self.judged.contains(&id),
            "VetxOutput": facts.to_string_lossy(),
        });
        settings.to_string()
    }
}

/// Each starts on a line of the form `file:line:col: message`.
fn findings(text: &str, rewrites: &Rewrites, status: std::process::ExitStatus) -> Vec<Error> {
    let located = |line: &str| {
        let (place, message) = line.split_once(": ")?;
        let (rest, col) = place.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Error::at(
            Pos { file: rewrites.name(file.as_ref()), line: line.parse().ok()?, col: col.parse().ok()? },
            message,
        ))
    };
    let mut errors: Vec<Error> = Vec::new();
    for line in text.lines() {
        match (located(line), errors.last_mut()) {
            (Some(error), _) => errors.push(error),
            (None, Some(last)) => last.message += &format!("\n{line}"),
            (None, None) => errors.push(Error::new(line)),
        }
    }
    if errors.is_empty() { Error::new(format_args!("vet: {status}")).into() } else { errors }
}

//! Minimal version selection over the `go.mod` files in the module cache. Nothing is downloaded.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_syntax::GoVersion;

use super::modfile::{ModFile, Role};
use super::version::Semver;
use super::{MainModules, Module, ModuleVersion};
use crate::error::{Error, Result};

/// From this version on, a go.mod lists all that its packages need, so the requirements of those are left out.
pub const PRUNED_SINCE: GoVersion = GoVersion(17);

/// The one version of each dependency that the build uses.
#[derive(Debug)]
pub struct Selection {
    pub modules: Vec<Arc<Module>>,
    cache: PathBuf,
}

struct Selector<'a> {
    main: &'a MainModules,
    cache: &'a Path,
    selected: BTreeMap<String, String>,
    /// The versions whose requirements have been taken in, and whether those were followed further.
    visited: BTreeSet<(ModuleVersion, bool)>,
}

impl Selection {
    pub fn new(main: &MainModules, cache: PathBuf, is_strict: bool) -> Result<Selection> {
        let mut selector = Selector { main, cache: &cache, selected: BTreeMap::new(), visited: BTreeSet::new() };
        for file in &main.files {
            for (_, required) in &file.requires {
                selector.visit(required, file.language() < PRUNED_SINCE)?;
            }
        }
        if is_strict {
            selector.check_listed_versions()?;
        }
        let sums = read_sums(main);
        let ids = selector.selected.iter().filter(|(path, _)| !main.contains(path));
        let modules =
            ids.map(|(path, version)| selector.module(ModuleVersion::new(path, version), &sums).map(Arc::new));
        Ok(Selection { modules: modules.collect::<Result<_>>()?, cache })
    }

    /// Checks that the module has been downloaded, and is the one that go.sum names.
    pub fn check_present(&self, module: &Module) -> Result<()> {
        let (id, source) = (&module.id, module.replacement.as_ref().unwrap_or(&module.id));
        let dir = module.dir.as_deref().unwrap_or(&self.cache);
        let remedy = format!("run:\n\tgo mod download {}", id.path);
        let downloaded = || fs::read_to_string(download_path(&self.cache, source, "ziphash")).ok();
        let fault = match &module.sum {
            _ if source.version.is_empty() && dir.join("go.mod").is_file() => return Ok(()),
            _ if source.version.is_empty() => {
                format!("{id}: replacement directory {} does not exist or has no go.mod", source.path)
            }
            None => format!("missing go.sum entry for module {source}; to add it, {remedy}"),
            Some(_) if !dir.is_dir() => format!("module {source} is not in the module cache; to fetch it, {remedy}"),
            Some(sum) if downloaded().is_some_and(|hash| hash.trim() != sum) => {
                format!("verifying {source}: checksum mismatch between go.sum and the module cache")
            }
            Some(_) => return Ok(()),
        };
        Err(Error::new(fault))
    }
}

impl Selector<'_> {
    fn select(&mut self, id: &ModuleVersion) -> bool {
        if self.main.files.iter().any(|file| file.excludes.contains(id)) {
            return false;
        }
        let selected = self.selected.entry(id.path.clone()).or_default();
        if Semver::parse(&id.version) > Semver::parse(selected) {
            selected.clone_from(&id.version);
        }
        true
    }

    /// Selects a module and its requirements, and theirs too if `transitive` or if its go.mod is not pruned.
    fn visit(&mut self, id: &ModuleVersion, transitive: bool) -> Result<()> {
        let mut pending = vec![(id.clone(), transitive)];
        while let Some((id, transitive)) = pending.pop() {
            if !self.select(&id) || !self.visited.insert((id.clone(), transitive)) {
                continue;
            }
            let Some(file) = self.go_mod(&id)? else {
                // Where the go command reads lazily, the cache may lack the files of modules that provide no package.
                if self.main.root_file().is_some_and(|root| root.language() >= PRUNED_SINCE) {
                    continue;
                }
                return Err(Error::new(format_args!(
                    "the go.mod of {id} is missing; to fetch it, run:\n\tgo mod download"
                )));
            };
            let transitive = transitive || file.language() < PRUNED_SINCE;
            for (_, required) in file.requires {
                if transitive {
                    pending.push((required, true));
                } else {
                    self.select(&required);
                }
            }
        }
        Ok(())
    }

    fn check_listed_versions(&self) -> Result<()> {
        match self.main.requires().find(|(_, id)| self.selected.get(&id.path) != Some(&id.version)) {
            Some((pos, id)) => Err(Error::at(
                *pos,
                format_args!(
                    "updates to go.mod needed: {id} is not the version that the build would use; to update it:\n\tgo mod tidy"
                ),
            )),
            None => Ok(()),
        }
    }

    fn go_mod(&self, id: &ModuleVersion) -> Result<Option<ModFile>> {
        let replace = self.main.replacement(id);
        let path = match replace.and_then(|replace| replace.dir.as_ref()) {
            Some(dir) => dir.join("go.mod"),
            None => download_path(self.cache, replace.map_or(id, |replace| &replace.new), "mod"),
        };
        path.is_file().then(|| ModFile::read(&path, Role::Dependency)).transpose()
    }

    fn module(&self, id: ModuleVersion, sums: &BTreeMap<ModuleVersion, String>) -> Result<Module> {
        let replace = self.main.replacement(&id);
        let source = replace.map_or(&id, |replace| &replace.new);
        let cached = || self.cache.join(format!("{}@{}", escape(&source.path), escape(&source.version)));
        Ok(Module {
            dir: Some(replace.and_then(|replace| replace.dir.clone()).unwrap_or_else(cached)),
            go: self.go_mod(&id)?.and_then(|file| file.go),
            sum: sums.get(source).cloned(),
            replacement: replace.map(|replace| replace.new.clone()),
            is_main: false,
            id,
        })
    }
}

fn read_sums(main: &MainModules) -> BTreeMap<ModuleVersion, String> {
    let of_work = main.work_file().map(|path| path.with_added_extension("sum"));
    let mut sums = BTreeMap::new();
    for path in main.files.iter().map(|file| file.path.with_extension("sum")).chain(of_work) {
        for line in fs::read_to_string(path).unwrap_or_default().lines() {
            if let [path, version, sum] = line.split_whitespace().collect::<Vec<_>>()[..] {
                sums.insert(ModuleVersion::new(path, version), sum.to_owned());
            }
        }
    }
    sums
}

fn download_path(cache: &Path, id: &ModuleVersion, extension: &str) -> PathBuf {
    cache.join(format!("cache/download/{}/@v/{}.{extension}", escape(&id.path), escape(&id.version)))
}

/// The cache writes a capital as `!` and the small letter, for file systems that ignore case.
fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|c| c.is_ascii_uppercase().then_some('!').into_iter().chain([c.to_ascii_lowercase()]))
        .collect()
}

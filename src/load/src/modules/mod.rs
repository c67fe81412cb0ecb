//! Module mode: which module provides a package, and where its files are.

mod main_modules;
mod modfile;
mod revision;
mod selection;
mod vendor;
mod version;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ingot_syntax::GoVersion;

use crate::Env;
use crate::error::{Error, Result};
use crate::locate::{Location, has_go_files, join_path, path_below, strip_path_prefix};

pub use main_modules::MainModules;
use main_modules::find_above;
use modfile::ModFile;
pub use revision::Revision;
use selection::Selection;
use vendor::{Vendor, Vendored};
pub use version::Release;

/// The value of `-mod`. ingot never edits go.mod, so `mod` and `readonly` both mean the module cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModFlag {
    Cache,
    Vendor,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModuleVersion {
    pub path: String,
    /// Empty for a main module or a folder.
    pub version: String,
}

impl ModuleVersion {
    fn new(path: &str, version: &str) -> ModuleVersion {
        ModuleVersion { path: path.to_owned(), version: version.to_owned() }
    }
}

impl fmt::Display for ModuleVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path, if self.version.is_empty() { "" } else { "@" }, self.version)
    }
}

#[derive(Debug, Default)]
pub struct Module {
    pub id: ModuleVersion,
    pub replacement: Option<ModuleVersion>,
    /// `None` when it is vendored.
    pub dir: Option<PathBuf>,
    /// The version on the `go` line.
    pub go: Option<String>,
    /// From go.sum.
    pub sum: Option<String>,
    pub is_main: bool,
}

impl Module {
    pub fn language(&self) -> GoVersion {
        language_of(self.go.as_deref())
    }

    /// The folder of the package, if the module has it. A folder with a go.mod of its own is another module's.
    fn provide(self: &Arc<Module>, path: &str) -> Option<Location> {
        let root = self.dir.as_ref()?;
        let dir: PathBuf = root.join(strip_path_prefix(path, &self.id.path)?).components().collect();
        let is_nested = dir.ancestors().take_while(|dir| dir != root).any(|dir| dir.join("go.mod").is_file());
        (!is_nested && has_go_files(&dir)).then(|| self.location(path.to_owned(), dir))
    }

    fn location(self: &Arc<Module>, path: String, dir: PathBuf) -> Location {
        Location { path, dir, standard: false, module: Some(self.clone()) }
    }
}

/// A module that does not say is taken to be from before the `go` line was required.
fn language_of(go: Option<&str>) -> GoVersion {
    go.and_then(GoVersion::parse).unwrap_or(GoVersion(16))
}

#[derive(Debug)]
pub struct Modules {
    pub main: MainModules,
    main_modules: Vec<Arc<Module>>,
    vendored: Option<Vendored>,
    cache: PathBuf,
    /// Computed when the first package outside the standard library is wanted.
    selection: OnceLock<Result<Selection>>,
}

impl Modules {
    pub fn new(main: MainModules, env: &Env, flag: Option<ModFlag>) -> Result<Modules> {
        let module = |file: &ModFile| Module {
            id: ModuleVersion::new(&file.module, ""),
            dir: Some(file.dir().to_owned()),
            go: file.go.clone(),
            is_main: true,
            ..Module::default()
        };
        Ok(Modules {
            main_modules: main.files.iter().map(module).map(Arc::new).collect(),
            vendored: choose_vendor(&main, flag)?,
            cache: env.module_cache().unwrap_or_default(),
            selection: OnceLock::new(),
            main,
        })
    }

    fn selection(&self) -> Result<&Selection> {
        self.selection.get_or_init(|| Selection::new(&self.main, self.cache.clone())).as_ref().map_err(Clone::clone)
    }

    pub fn main_folders(&self) -> impl Iterator<Item = &Path> {
        self.main.files.iter().map(ModFile::dir)
    }

    pub fn main_module_of(&self, dir: &Path) -> Option<&Arc<Module>> {
        let go_mod = find_above(dir, "go.mod")?;
        self.main_modules.iter().find(|module| module.dir.as_deref() == go_mod.parent())
    }

    pub fn locate(&self, path: &str) -> Result<Option<Location>> {
        let mut found: Vec<_> = self.main_modules.iter().filter_map(|module| module.provide(path)).collect();
        match &self.vendored {
            Some(vendored) if found.is_empty() => found.extend(vendored.locate(path)?),
            Some(_) => {}
            None => self.locate_in_cache(path, &mut found)?,
        }
        if found.len() > 1 {
            let list: String = found.iter().map(|location| format!("\n\t{}", location.dir.display())).collect();
            return Err(Error::new(format_args!("ambiguous import: found package {path} in multiple modules:{list}")));
        }
        Ok(found.pop())
    }

    fn locate_in_cache(&self, path: &str, found: &mut Vec<Location>) -> Result<()> {
        let selection = self.selection()?;
        let mut absence = Ok(());
        for module in selection.modules.iter().filter(|module| strip_path_prefix(path, &module.id.path).is_some()) {
            match selection.check_present(module) {
                Ok(()) => found.extend(module.provide(path)),
                error => absence = error,
            }
        }
        if found.is_empty() { absence } else { Ok(()) }
    }

    pub fn why_missing(&self, path: &str) -> String {
        if self.main.is_empty() {
            format!("no required module provides package {path}: {NO_GO_MOD}")
        } else if self.vendored.is_some() {
            format!(
                "cannot find module providing package {path} in the vendor directory; to add it:\n\tgo get {path} && go mod vendor"
            )
        } else {
            format!("no required module provides package {path}; to add it:\n\tgo get {path}")
        }
    }

    pub fn locate_folder(&self, dir: &Path) -> Result<Location> {
        if let Some(vendored) = &self.vendored
            && let Some(path) = path_below(&vendored.dir, dir)
            && let Some(location) = vendored.locate(&path)?
        {
            return Ok(location);
        }
        let within = |module: &Arc<Module>| {
            let below = path_below(module.dir.as_ref()?, dir)?;
            Some(module.location(join_path(&module.id.path, &below), dir.to_owned()))
        };
        if let Some(location) = self.main_module_of(dir).and_then(within) {
            return Ok(location);
        }
        if self.main.is_empty() {
            return Err(Error::new(NO_GO_MOD));
        }
        let dependencies = if self.vendored.is_some() { &[][..] } else { &self.selection()?.modules };
        let listed = if self.main.work_file().is_some() { "modules listed in go.work" } else { "main module" };
        let outside = || {
            Error::new(format_args!("directory {} is outside the {listed} and selected dependencies", dir.display()))
        };
        dependencies.iter().rev().find_map(within).ok_or_else(outside)
    }

    /// The folders under which packages are found, each with the import path that it stands for.
    pub fn trees(&self) -> Result<Vec<(String, PathBuf)>> {
        let tree = |module: &Arc<Module>| Some((module.id.path.clone(), module.dir.clone()?));
        let mut trees: Vec<_> = self.main_modules.iter().filter_map(tree).collect();
        match &self.vendored {
            Some(vendored) => trees.push((String::new(), vendored.dir.clone())),
            None => trees.extend(self.selection()?.modules.iter().filter_map(tree)),
        }
        Ok(trees)
    }
}

const NO_GO_MOD: &str =
    "go.mod file not found in current directory or any parent directory; create one with 'go mod init'";

/// A `vendor` folder is used by default if it was made for the mode, module or workspace, that is in force.
fn choose_vendor(main: &MainModules, flag: Option<ModFlag>) -> Result<Option<Vendored>> {
    let Some(root) = main.root_file().filter(|_| flag != Some(ModFlag::Cache)) else { return Ok(None) };
    let vendor = Vendor::read(&root.dir().join("vendor"))?;
    let by_default = vendor.dir.is_dir()
        && root.go.is_some()
        && root.language() >= vendor::CHECKED_SINCE
        && vendor.for_workspace == main.work_file().is_some();
    (by_default || flag.is_some()).then(|| vendor.check(main, root.language())).transpose()
}

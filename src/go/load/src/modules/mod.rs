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

pub use main_modules::{MainModules, find_above};
use modfile::{ModFile, Role};
pub use revision::Revision;
use selection::Selection;
use vendor::{Vendor, Vendored};
pub use version::FullVersion;

/// The value of `-mod`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModFlag {
    Readonly,
    /// ingot never edits go.mod, but builds what the go command would after editing it, if the modules are at hand.
    Mod,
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

    /// The number in a final `/v2` or above.
    fn major_in_path(&self) -> Option<u64> {
        self.path.rsplit_once("/v")?.1.parse().ok().filter(|&major| major > 1)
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

pub fn module_path_in(dir: &Path) -> Option<String> {
    Some(ModFile::read(&dir.join("go.mod"), Role::Dependency).ok()?.module)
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
    /// Whether go.mod must say all that the go command would write in it.
    is_strict: bool,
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
            is_strict: flag != Some(ModFlag::Mod) && main.work_file().is_none(),
            selection: OnceLock::new(),
            main,
        })
    }

    fn selection(&self) -> Result<&Selection> {
        self.selection
            .get_or_init(|| Selection::new(&self.main, self.cache.clone(), self.is_strict))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn main_folders(&self) -> impl Iterator<Item = &Path> {
        self.main.files.iter().map(ModFile::dir)
    }

    pub fn main_module_of(&self, dir: &Path) -> Option<&Arc<Module>> {
        let go_mod = find_above(dir, "go.mod")?;
        self.main_modules.iter().find(|module| module.dir.as_deref() == go_mod.parent())
    }

    pub fn locate(&self, path: &str) -> Result<Option<Location>> {
        let mut found: Vec<_> = self.locate_in_main(path).collect();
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

    pub fn locate_in_main(&self, path: &str) -> impl Iterator<Item = Location> {
        self.main_modules.iter().filter_map(move |module| module.provide(path))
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

    /// The main module must require a module that it imports from, and ask for as new a Go as that does.
    pub fn check_required(&self, imported: &Location, is_direct: bool) -> Result<(), String> {
        let (Some(module), [user]) = (&imported.module, &self.main_modules[..]) else { return Ok(()) };
        let must_be_listed = is_direct || user.language() >= selection::PRUNED_SINCE;
        if !self.is_strict || self.vendored.is_some() || module.is_main || !must_be_listed {
            return Ok(());
        }
        let id = &module.id;
        let release = |module: &Module| FullVersion::parse(module.go.as_deref()?);
        if self.main.requires().all(|(_, required)| required.path != id.path) {
            Err(format!("updates to go.mod needed: it does not require {id}; to add it:\n\tgo get {id}"))
        } else if module.language() >= GO_LINE_BINDS_SINCE && release(module) > release(user) {
            let go = module.go.as_deref().unwrap_or_default();
            Err(format!("updates to go.mod needed: {id} requires go >= {go}; to update it:\n\tgo mod tidy"))
        } else {
            Ok(())
        }
    }

    /// Explains a missing package whose path leads into a folder of the user's.
    pub fn why_missing_locally(&self, path: &str) -> Option<String> {
        let holds = |module: &str| strip_path_prefix(path, module);
        let is_required = |module: &str| self.main.requires().any(|(_, required)| required.path == module);
        let mut replaced = self.main.replaces.iter().map(|replace| &replace.old.path);
        if let Some(module) = replaced.find(|it| holds(it).is_some() && !is_required(it) && !self.main.contains(it)) {
            return Some(format!(
                "module {module} provides package {path} and is replaced but not required; to add it:\n\tgo get {module}"
            ));
        }
        let dir = self.main.files.iter().find_map(|file| Some(file.dir().join(holds(&file.module)?)))?;
        (!has_go_files(&dir))
            .then(|| format!("no required module provides package {path}: no Go files in {}", dir.display()))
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
        let listed = match self.main.work_file() {
            Some(_) => "modules listed in go.work; add its module with 'go work use', or set GOWORK=off",
            None => "main module and its selected dependencies",
        };
        let outside = || Error::new(format_args!("directory {} is outside the {listed}", dir.display()));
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

/// From this version on, a `go` line is a requirement on the module's users.
const GO_LINE_BINDS_SINCE: GoVersion = GoVersion(21);

const NO_GO_MOD: &str =
    "go.mod file not found in current directory or any parent directory; create one with 'go mod init'";

/// A `vendor` folder is used by default if it was made for the mode, module or workspace, that is in force.
fn choose_vendor(main: &MainModules, flag: Option<ModFlag>) -> Result<Option<Vendored>> {
    let Some(root) = main.root_file().filter(|_| flag.is_none_or(|flag| flag == ModFlag::Vendor)) else {
        return Ok(None);
    };
    let vendor = Vendor::read(&root.dir().join("vendor"))?;
    let by_default = vendor.dir.is_dir()
        && root.go.is_some()
        && root.language() >= vendor::CHECKED_SINCE
        && vendor.for_workspace == main.work_file().is_some();
    (by_default || flag.is_some()).then(|| vendor.check(main, root.language())).transpose()
}

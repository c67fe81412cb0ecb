//! Module mode: which module provides a package, and where its files are.

mod dependencies;
mod go_list;
mod main_modules;
mod modfile;
mod revision;
mod vendor;
mod version;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_syntax::GoVersion;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::locate::{Location, could_be_standard, join_path, path_below, strip_path_prefix};
use crate::{Disk, Env, Settings, Toolchain};

use dependencies::Dependencies;
pub use dependencies::Memory;
pub use go_list::GoList;
pub use main_modules::MainModules;
use modfile::{ModFile, Role};
pub use revision::Revision;
use vendor::{Vendor, Vendored};
pub use version::FullVersion;

/// The value of `-mod`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModFlag {
    Readonly,
    Mod,
    Vendor,
}

impl ModFlag {
    pub const ALL: [ModFlag; 3] = [ModFlag::Readonly, ModFlag::Mod, ModFlag::Vendor];

    pub fn name(self) -> &'static str {
        match self {
            ModFlag::Readonly => "readonly",
            ModFlag::Mod => "mod",
            ModFlag::Vendor => "vendor",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

#[derive(Debug, Default, Serialize, Deserialize)]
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

    fn provide(self: &Arc<Module>, path: &str, disk: &Disk) -> Option<Location> {
        Some(self.location(path.to_owned(), package_folder(&self.id.path, self.dir.as_ref()?, path, disk)?))
    }

    fn location(self: &Arc<Module>, path: String, dir: PathBuf) -> Location {
        Location { path, dir, standard: false, module: Some(self.clone()) }
    }
}

/// The folder of a package, if the module in `root` has it. A folder with a go.mod of its own is another module's.
fn package_folder(module: &str, root: &Path, path: &str, disk: &Disk) -> Option<PathBuf> {
    let dir: PathBuf = root.join(strip_path_prefix(path, module)?).components().collect();
    let is_nested = dir.ancestors().take_while(|&dir| dir != root).any(|dir| disk.is_file(&dir.join("go.mod")));
    (!is_nested && disk.has_go_files(&dir)).then_some(dir)
}

pub fn module_path_in(dir: &Path, disk: &Disk) -> Option<String> {
    Some(ModFile::read(&dir.join("go.mod"), Role::Dependency, disk).ok()?.module)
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
    /// None if nothing is required, or all of it is vendored.
    dependencies: Option<Dependencies>,
}

impl Modules {
    pub fn new(
        main: MainModules,
        env: &Env,
        cwd: &Path,
        toolchain: &Toolchain,
        settings: &Settings,
    ) -> Result<Modules> {
        let module = |file: &ModFile| Module {
            id: ModuleVersion::new(&file.module, ""),
            dir: Some(file.dir().to_owned()),
            go: file.go.clone(),
            is_main: true,
            ..Module::default()
        };
        let vendored = choose_vendor(&main, settings.mod_flag)?;
        let dependencies = (vendored.is_none() && main.requires().next().is_some())
            .then(|| Dependencies::new(&main, GoList::new(&toolchain.root, cwd, settings), env, toolchain, settings));
        let main_modules = main.files.iter().map(module).map(Arc::new).collect();
        Ok(Modules { main, main_modules, vendored, dependencies })
    }

    /// Whether the go command accepts go.mod and go.sum.
    pub fn check(&self) -> Result<()> {
        self.dependencies.as_ref().map_or(Ok(()), Dependencies::check)
    }

    pub fn main_folders(&self) -> impl Iterator<Item = &Path> {
        self.main.files.iter().map(ModFile::dir)
    }

    pub fn main_module_of(&self, dir: &Path) -> Option<&Arc<Module>> {
        let go_mod = self.main.disk.find_above(dir, "go.mod")?;
        self.main_modules.iter().find(|module| module.dir.as_deref() == go_mod.parent())
    }

    pub fn locate(&self, path: &str) -> Result<Option<Location>> {
        let mut found: Vec<_> = self.locate_in_main(path).collect();
        let is_below_required = || {
            self.main.requires().any(|(_, required)| {
                strip_path_prefix(path, &required.path).is_some() && !self.main.contains(&required.path)
            })
        };
        match (&self.vendored, &self.dependencies) {
            (Some(vendored), _) if found.is_empty() => found.extend(vendored.locate(path, &self.main.disk)?),
            (_, Some(dependencies)) if found.is_empty() || is_below_required() => {
                found.extend(self.locate_in_dependency(dependencies, path)?);
            }
            _ => {}
        }
        if found.len() > 1 {
            let list: String = found.iter().map(|location| format!("\n\t{}", location.dir.display())).collect();
            return Err(Error::new(format_args!("ambiguous import: found package {path} in multiple modules:{list}")));
        }
        Ok(found.pop())
    }

    pub fn locate_in_main(&self, path: &str) -> impl Iterator<Item = Location> {
        self.main_modules.iter().filter_map(move |module| module.provide(path, &self.main.disk))
    }

    /// `None` if the package is a main module's.
    fn locate_in_dependency(&self, dependencies: &Dependencies, path: &str) -> Result<Option<Location>> {
        let disk = &self.main.disk;
        let locate = || dependencies.provider(path).map(|module| module.provide(path, disk));
        // A package may have come or gone in one of the user's folders since the answer was given.
        let in_folders =
            self.main.replaces.iter().filter_map(|it| package_folder(&it.old.path, it.dir.as_ref()?, path, disk));
        let mut rivals = in_folders.chain(self.locate_in_main(path).map(|location| location.dir));
        let mut found = locate()?;
        if found.as_ref().is_none_or(|found| rivals.any(|dir| dir != found.dir)) {
            dependencies.fault_of(path)?;
            found = locate()?;
        }
        Ok(found.filter(|location| !location.is_in_main_module()))
    }

    /// The go command may have a complaint about an import from a module that go.mod does not list: always if a main
    /// module's package has the import, and since Go 1.17 if it leads to it.
    pub fn check_required(&self, imported: &Location, importer: &Location) -> Result<(), String> {
        let (Some(dependencies), Some(module), None) = (&self.dependencies, &imported.module, self.main.work_file())
        else {
            return Ok(());
        };
        let lists_all = self.main_modules.iter().any(|main| main.language() >= GoVersion(17));
        let is_listed = module.is_main || self.main.requires().any(|(_, required)| required.path == module.id.path);
        if is_listed || !(lists_all || importer.is_in_main_module()) {
            return Ok(());
        }
        dependencies.fault_of(&importer.path).map_err(|error| error.message)?.map_or(Ok(()), Err)
    }

    /// The import paths that a pattern with a wildcard matches in the modules, if it may reach beyond the main ones.
    pub fn matching_anywhere(&self, pattern: &str, literal: &str) -> Result<Option<Vec<String>>> {
        let has_plain_name = self.main.requires().any(|(_, required)| could_be_standard(&required.path));
        let only_standard = literal.contains('/') && could_be_standard(literal) && !has_plain_name;
        self.dependencies.as_ref().filter(|_| !only_standard).map(|it| it.matching(pattern)).transpose()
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
        (!self.main.disk.has_go_files(&dir))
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
            && let Some(location) = vendored.locate(&path, &self.main.disk)?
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
        if let Some(dependencies) = &self.dependencies
            && let [path] = &dependencies.matching(&dir.to_string_lossy())?[..]
            && let Some(location) = self.locate(path)?
        {
            return Ok(location);
        }
        let listed = match self.main.work_file() {
            Some(_) => "modules listed in go.work; add its module with 'go work use', or set GOWORK=off",
            None => "main module and its selected dependencies",
        };
        Err(Error::new(format_args!("directory {} is outside the {listed}", dir.display())))
    }

    /// The user's own folders under which packages are found, each with the import path that it stands for.
    pub fn trees(&self) -> Vec<(String, PathBuf)> {
        let own = self.main.files.iter().map(|file| (file.module.clone(), file.dir().to_owned()));
        own.chain(self.vendored.iter().map(|vendored| (String::new(), vendored.dir.clone()))).collect()
    }
}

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

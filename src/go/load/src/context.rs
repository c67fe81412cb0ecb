//! Everything that decides which files make up a package.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_release::Experiments;

use crate::error::{Error, Result};
use crate::index::Index;
use crate::modules::{GoList, MainModules, Modules};
use crate::target::Tags;
use crate::{Coverage, Disk, Env, Fips, Memory, ModFlag, Needs, Package, Target, Toolchain};

/// The flags that affect loading.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What the command line names, so that the go command can be asked about all of it at once.
    pub patterns: Vec<String>,
    pub with_tests: bool,
    /// `-p`
    pub threads: Option<NonZeroUsize>,
    /// Where its answers are kept, and what has been learnt from files.
    pub memory: Option<Arc<dyn Memory>>,
    /// `-modcacherw`
    pub writable_modules: bool,
    pub overlay: Option<PathBuf>,
    pub tags: Vec<String>,
    pub mod_flag: Option<ModFlag>,
    /// What to read instead of the main module's go.mod.
    pub mod_file: Option<PathBuf>,
    pub coverage: Option<Coverage>,
    pub race: bool,
    /// A folder whose go.mod is used instead of the module or workspace around the current one.
    pub module: Option<PathBuf>,
    /// The system's linker is to be used, for which a program needs `runtime/cgo`.
    pub external_link: bool,
}

#[derive(Debug)]
pub struct Context {
    pub env: Env,
    pub cwd: PathBuf,
    pub settings: Settings,
    pub toolchain: Toolchain,
    pub target: Target,
    pub experiments: Experiments,
    pub fips: Option<Fips>,
    pub disk: Disk,
    pub(crate) tags: Tags,
    pub(crate) layout: Layout,
}

/// Where packages outside the standard library come from.
#[derive(Debug)]
pub(crate) enum Layout {
    Modules(Box<Modules>),
    /// The `src` folder of each entry of `GOPATH`.
    Gopath(Vec<PathBuf>),
}

impl Context {
    pub fn new(env: Env, cwd: PathBuf, mut settings: Settings) -> Result<Context> {
        env.check_gopath()?;
        let target = Target::from_env(&env)?;
        if settings.race {
            target.check_race_detector()?;
        }
        let disk = settings.overlay.as_ref().map_or(Ok(Disk::default()), |file| Disk::with_overlay(file, &cwd))?;
        if let Some(cache) = env.module_cache().filter(|cache| disk.changes_tree(cache)) {
            return Err(Error::new(format_args!(
                "an overlay may not replace files in GOMODCACHE ({})",
                cache.display()
            )));
        }
        let main = main_modules(&env, &cwd, &settings, &disk)?;
        let needs = Needs {
            cgo: target.cgo,
            cover: settings.coverage.is_some(),
            race: settings.race.then_some(target),
            lines: main.as_ref().map(MainModules::version_lines),
        };
        let toolchain = Toolchain::find(&env, &needs)?;
        let project = main.as_ref().and_then(MainModules::root_folder).unwrap_or(&cwd);
        if let Some(index) = settings.memory.clone().and_then(|memory| Index::new(memory, &toolchain.root, project)) {
            disk.use_index(index);
        }
        let layout = match main {
            Some(main) => Layout::Modules(Box::new(Modules::new(main, &env, &cwd, &toolchain, &settings)?)),
            None => Layout::Gopath(env.gopath().iter().map(|entry| entry.join("src")).collect()),
        };
        let experiments = target.experiments(toolchain.release, &env)?;
        let fips = Fips::from_env(&env, &toolchain)?;
        if fips.is_some() && settings.tags.iter().any(|tag| tag == "purego") {
            return Err(Error::new("GOFIPS140 cannot be used with the build tag purego"));
        }
        settings.tags.extend(fips.as_ref().and_then(Fips::tag));
        let tags = Tags::new(toolchain.release, &experiments, &target, &settings);
        Ok(Context { env, cwd, settings, toolchain, target, experiments, fips, disk, tags, layout })
    }

    /// For building the same Go's own commands, to be run on this machine.
    pub fn for_host_tools(&self) -> Result<Context> {
        let (env, settings, layout) = (self.env.clone(), Settings::default(), Layout::Gopath(Vec::new()));
        let target = Target::from_env(&Env::default())?;
        let (cwd, toolchain) = (self.cwd.clone(), self.toolchain.clone());
        let experiments = target.experiments(toolchain.release, &Env::default())?;
        let tags = Tags::new(toolchain.release, &experiments, &target, &settings);
        Ok(Context {
            env,
            cwd,
            settings,
            toolchain,
            target,
            experiments,
            fips: None,
            disk: Disk::default(),
            tags,
            layout,
        })
    }

    /// The entry of `GOPATH` that a package is in, if modules are off: `Some(None)` is none of them.
    pub fn gopath_of(&self, package: &Package) -> Option<Option<&Path>> {
        let Layout::Gopath(roots) = &self.layout else { return None };
        Some(roots.iter().find(|root| root.join(package.path.as_str()) == package.dir).and_then(|root| root.parent()))
    }

    /// The import paths of go.mod's `tool` lines.
    pub fn tools(&self) -> impl Iterator<Item = &String> {
        self.modules().into_iter().flat_map(|modules| modules.main.tools())
    }

    pub(crate) fn modules(&self) -> Option<&Modules> {
        match &self.layout {
            Layout::Modules(modules) => Some(modules),
            Layout::Gopath(_) => None,
        }
    }
}

/// `None` in GOPATH mode.
fn main_modules(env: &Env, cwd: &Path, settings: &Settings, disk: &Disk) -> Result<Option<MainModules>> {
    let mod_file = settings.mod_file.as_ref().map(|path| cwd.join(path));
    let find = || {
        // The go command may rewrite go.mod, even its `go` line, so it has its turn before that is read.
        if settings.mod_flag == Some(ModFlag::Mod) && disk.find_above(cwd, "go.mod").is_some() {
            GoList::new(&Toolchain::local_root(env)?, cwd, settings).ask(&settings.patterns, settings.with_tests)?;
        }
        MainModules::find(env, cwd, mod_file.as_deref(), disk)
    };
    Ok(match env.get("GO111MODULE").unwrap_or("on") {
        _ if let Some(dir) = &settings.module => Some(MainModules::of_module(dir, None, disk)?),
        "on" => Some(find()?),
        "auto" => Some(find()?).filter(|main| !main.is_empty()),
        "off" => None,
        other => return Err(Error::new(format_args!("unknown environment setting GO111MODULE={other}"))),
    })
}

//! Everything that decides which files make up a package.

use std::path::{Path, PathBuf};

use ingot_release::Experiments;

use crate::error::{Error, Result};
use crate::modules::{MainModules, Modules};
use crate::target::Tags;
use crate::{Coverage, Env, Fips, ModFlag, Needs, Target, Toolchain};

/// The flags that affect loading.
#[derive(Clone, Debug, Default)]
pub struct Settings {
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
        let target = Target::from_env(&env)?;
        if settings.race && !(target.cgo && target.processor.race_systems.contains(&target.os)) {
            return Err(Error::new("-race needs linux/amd64 and cgo (CGO_ENABLED=1)"));
        }
        let mod_file = settings.mod_file.as_ref().map(|path| cwd.join(path));
        let find = || MainModules::find(&env, &cwd, mod_file.as_deref());
        let main = match env.get("GO111MODULE").unwrap_or("on") {
            _ if let Some(dir) = &settings.module => Some(MainModules::of_module(dir, None)?),
            "on" => Some(find()?),
            "auto" => Some(find()?).filter(|main| !main.is_empty()),
            "off" => None,
            other => return Err(Error::new(format_args!("unknown environment setting GO111MODULE={other}"))),
        };
        let needs = Needs {
            cgo: target.cgo,
            cover: settings.coverage.is_some(),
            race: settings.race,
            lines: main.as_ref().map(MainModules::version_lines),
        };
        let toolchain = Toolchain::find(&env, &needs)?;
        let layout = match main {
            Some(main) => Layout::Modules(Box::new(Modules::new(main, &env, settings.mod_flag)?)),
            None => Layout::Gopath(env.gopath().iter().map(|entry| entry.join("src")).collect()),
        };
        let experiments = target.experiments(toolchain.release, &env)?;
        let fips = Fips::from_env(&env, &toolchain)?;
        if fips.is_some() && settings.tags.iter().any(|tag| tag == "purego") {
            return Err(Error::new("GOFIPS140 cannot be used with the build tag purego"));
        }
        settings.tags.extend(fips.as_ref().and_then(Fips::tag));
        let tags = Tags::new(toolchain.release, &experiments, &target, &settings);
        Ok(Context { env, cwd, settings, toolchain, target, experiments, fips, tags, layout })
    }

    /// For building the same Go's own commands, to be run on this machine.
    pub fn for_host_tools(&self) -> Result<Context> {
        let (env, settings, layout) = (self.env.clone(), Settings::default(), Layout::Gopath(Vec::new()));
        let target = Target::from_env(&Env::default())?;
        let (cwd, toolchain) = (self.cwd.clone(), self.toolchain.clone());
        let experiments = target.experiments(toolchain.release, &Env::default())?;
        let tags = Tags::new(toolchain.release, &experiments, &target, &settings);
        Ok(Context { env, cwd, settings, toolchain, target, experiments, fips: None, tags, layout })
    }

    /// The `go.mod` of the module around the current folder.
    pub fn go_mod(&self) -> Option<PathBuf> {
        Some(self.modules()?.main_module_of(&self.cwd)?.dir.as_ref()?.join("go.mod"))
    }

    pub fn go_work(&self) -> Option<&Path> {
        self.modules()?.main.work_file()
    }

    pub(crate) fn modules(&self) -> Option<&Modules> {
        match &self.layout {
            Layout::Modules(modules) => Some(modules),
            Layout::Gopath(_) => None,
        }
    }
}

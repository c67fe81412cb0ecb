//! Everything that decides which files make up a package.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::modules::{MainModules, Modules};
use crate::target::Tags;
use crate::{Coverage, Env, ModFlag, Target, Toolchain};

/// The flags that affect loading.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub tags: Vec<String>,
    pub mod_flag: Option<ModFlag>,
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
    pub fn new(env: Env, cwd: PathBuf, settings: Settings) -> Result<Context> {
        let target = Target::from_env(&env)?;
        if settings.race && !(target.cgo && target.processor.race_systems.contains(&target.os)) {
            return Err(Error::new("-race needs linux/amd64 and cgo (CGO_ENABLED=1)"));
        }
        let main = match env.get("GO111MODULE").unwrap_or("on") {
            _ if let Some(dir) = &settings.module => Some(MainModules::of_module(dir)?),
            "on" => Some(MainModules::find(&env, &cwd)?),
            "auto" => Some(MainModules::find(&env, &cwd)?).filter(|main| !main.is_empty()),
            "off" => None,
            other => return Err(Error::new(format_args!("unknown environment setting GO111MODULE={other}"))),
        };
        let toolchain = Toolchain::find(&env, main.as_ref().and_then(MainModules::required_go))?;
        let layout = match main {
            Some(main) => Layout::Modules(Box::new(Modules::new(main, &env, settings.mod_flag)?)),
            None => Layout::Gopath(env.gopath().iter().map(|entry| entry.join("src")).collect()),
        };
        let tags = Tags::new(&target, &settings);
        Ok(Context { env, cwd, settings, toolchain, target, tags, layout })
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

//! The modules being worked on: the one around the current folder, or those that a `go.work` uses.

use std::path::{Path, PathBuf};

use ingot_base::Pos;
use ingot_syntax::GoVersion;

use super::modfile::{ModFile, Replace, Role};
use super::{FullVersion, ModuleVersion};
use crate::error::{Error, Result};
use crate::locate::path_below;
use crate::{Disk, Env, VersionLines};

#[derive(Debug, Default)]
pub struct MainModules {
    work: Option<ModFile>,
    pub(super) files: Vec<ModFile>,
    /// Those of `go.work` and of every main module, with folders written relative to the root.
    pub(super) replaces: Vec<Replace>,
    pub(super) disk: Disk,
}

impl MainModules {
    pub fn find(env: &Env, cwd: &Path, mod_file: Option<&Path>, disk: &Disk) -> Result<MainModules> {
        let work_path = match env.get("GOWORK") {
            Some("off") => None,
            Some(path) if Path::new(path).is_absolute() => Some(path.into()),
            Some("auto") | None => disk.find_above(cwd, "go.work"),
            Some(path) => return Err(Error::new(format_args!("GOWORK={path} is not an absolute path"))),
        };
        match (work_path, mod_file) {
            (Some(_), Some(_)) => Err(Error::new("-modfile cannot be used in a workspace; set GOWORK=off")),
            (Some(path), None) => MainModules::of_workspace(ModFile::read(&path, Role::Work, disk)?, disk),
            (None, _) => MainModules::of_module(cwd, mod_file, disk),
        }
    }

    pub fn of_module(dir: &Path, mod_file: Option<&Path>, disk: &Disk) -> Result<MainModules> {
        let read = |go_mod: PathBuf| ModFile::read_for(mod_file.unwrap_or(&go_mod), &go_mod, Role::Main, disk);
        let mut main = MainModules { disk: disk.clone(), ..MainModules::default() };
        let file = disk.find_above(dir, "go.mod").map(read).transpose()?;
        // Go's own modules are found through GOROOT wherever the current folder is.
        let Some(file) = file.filter(|file| !matches!(&*file.module, "std" | "cmd")) else {
            return Ok(main);
        };
        file.replaces.iter().try_for_each(|replace| main.add_replace(replace.clone(), "delete one"))?;
        Ok(MainModules { files: vec![file], ..main })
    }

    fn of_workspace(work: ModFile, disk: &Disk) -> Result<MainModules> {
        let mut main = MainModules { replaces: work.replaces.clone(), disk: disk.clone(), ..MainModules::default() };
        for (pos, dir) in &work.uses {
            let file = ModFile::read(&dir.join("go.mod"), Role::Main, disk).map_err(|error| match error.pos {
                Some(_) => error,
                None => Error::at(*pos, format_args!("cannot load module listed in go.work file: {error}")),
            })?;
            if main.files.iter().any(|other| other.module == file.module) {
                return Err(Error::at(
                    *pos,
                    format_args!("module {} appears multiple times in workspace", file.module),
                ));
            }
            let go = |file: &ModFile| file.go.clone().unwrap_or_else(|| "1.18".to_owned());
            if FullVersion::parse(&go(&file)) > FullVersion::parse(&go(&work)).max(FullVersion::parse("1.21")) {
                let (module, needed, listed) = (&file.module, go(&file), go(&work));
                let message = format!(
                    "module {module} requires go >= {needed}, but go.work lists go {listed}; to update it:\n\tgo work use"
                );
                return Err(Error::at(*pos, message));
            }
            let mut kept = file
                .replaces
                .iter()
                .filter(|replace| work.replaces.iter().all(|over| over.old.path != replace.old.path));
            let remedy = "choose one with 'go work edit -replace'";
            kept.try_for_each(|replace| main.add_replace(seen_from(work.dir(), replace), remedy))?;
            main.files.push(file);
        }
        main.work = Some(work);
        Ok(main)
    }

    fn add_replace(&mut self, replace: Replace, remedy: &str) -> Result<()> {
        match self.replaces.iter().find(|other| other.old == replace.old) {
            Some(other) if other.new != replace.new => Err(Error::at(
                replace.pos,
                format_args!(
                    "conflicting replacements for {}: {} and {}; {remedy}",
                    replace.old, other.new, replace.new
                ),
            )),
            Some(_) => Ok(()),
            None => {
                self.replaces.push(replace);
                Ok(())
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.root_file().is_none()
    }

    /// The `go.work` if there is one, else the `go.mod`.
    pub(super) fn root_file(&self) -> Option<&ModFile> {
        self.work.as_ref().or(self.files.first())
    }

    pub(crate) fn root_folder(&self) -> Option<&Path> {
        self.root_file().map(ModFile::dir)
    }

    pub fn work_file(&self) -> Option<&Path> {
        Some(&self.work.as_ref()?.path)
    }

    /// Those whose contents decide which modules the go command selects and accepts.
    pub(super) fn deciding_files(&self) -> Vec<PathBuf> {
        let of_work = self.work.iter().flat_map(|work| [work.path.clone(), work.path.with_added_extension("sum")]);
        let own =
            self.files.iter().flat_map(|it| [it.dir().join("go.mod"), it.path.clone(), it.path.with_extension("sum")]);
        let replacements = self.replaces.iter().filter_map(|replace| Some(replace.dir.as_ref()?.join("go.mod")));
        of_work.chain(own).chain(replacements).collect()
    }

    pub fn version_lines(&self) -> VersionLines<'_> {
        let Some(file) = self.root_file() else { return VersionLines::default() };
        VersionLines { go: file.go.as_deref(), toolchain: file.toolchain.as_deref() }
    }

    /// The version whose default `GODEBUG` settings apply, and the settings that override them.
    pub fn godebug(&self) -> Option<(GoVersion, &[(Pos, String)])> {
        self.root_file().map(|file| (file.language(), &file.godebug[..]))
    }

    /// A replacement of the exact version comes before one of all versions.
    pub(super) fn replacement(&self, module: &ModuleVersion) -> Option<&Replace> {
        let find = |version: &str| {
            self.replaces.iter().rfind(|replace| replace.old.path == module.path && replace.old.version == version)
        };
        find(&module.version).or_else(|| find(""))
    }

    pub fn ignore(&self, dir: &Path) -> bool {
        self.files.iter().any(|file| file.ignores(dir))
    }

    pub fn tools(&self) -> impl Iterator<Item = &String> {
        self.files.iter().flat_map(|file| &file.tools)
    }

    pub(super) fn contains(&self, module: &str) -> bool {
        self.files.iter().any(|file| file.module == module)
    }

    pub(super) fn requires(&self) -> impl Iterator<Item = &(Pos, ModuleVersion)> {
        self.files.iter().flat_map(|file| &file.requires)
    }
}

fn seen_from(root: &Path, replace: &Replace) -> Replace {
    let mut replace = replace.clone();
    if let Some(dir) = replace.dir.as_ref().filter(|_| !Path::new(&replace.new.path).is_absolute()) {
        replace.new.path = relative_path(root, dir);
    }
    replace
}

/// `dir` as a go.mod in `root` would write it.
fn relative_path(root: &Path, dir: &Path) -> String {
    let common = root.ancestors().enumerate().find_map(|(ups, parent)| Some((ups, path_below(parent, dir)?)));
    match common {
        Some((0, below)) => format!("./{below}"),
        Some((ups, below)) => format!("{}{below}", "../".repeat(ups)).trim_end_matches('/').to_owned(),
        None => dir.display().to_string(),
    }
}

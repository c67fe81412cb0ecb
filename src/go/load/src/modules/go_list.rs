//! Asks the go command which module provides each package. To answer, it selects versions, downloads what is missing,
//! checks that against go.sum and, under `-mod=mod`, updates go.mod.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;

use super::{Module, ModuleVersion};
use crate::error::{Error, Result};
use crate::{Settings, installations};

#[derive(Debug)]
pub struct GoList {
    root: PathBuf,
    folder: PathBuf,
    flags: Vec<OsString>,
    /// The module is not the one around the current folder, so no workspace counts.
    is_apart: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Listed {
    pub import_path: String,
    /// Absent if no module provides the package.
    pub dir: Option<PathBuf>,
    pub standard: bool,
    pub dep_only: bool,
    pub module: Option<ListedModule>,
    pub error: Option<ListedError>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ListedModule {
    pub path: String,
    version: String,
    main: bool,
    dir: Option<PathBuf>,
    go_mod: Option<PathBuf>,
    go_version: Option<String>,
    sum: Option<String>,
    replace: Option<Box<ListedModule>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ListedError {
    pub err: String,
}

impl GoList {
    /// `root` is that of a Go installation.
    pub fn new(root: &Path, cwd: &Path, settings: &Settings) -> GoList {
        let tags = settings.tags.iter().map(String::as_str).chain(settings.race.then_some("race"));
        let mut flags = vec![format!("-tags={}", Vec::from_iter(tags).join(",")).into()];
        flags.extend(settings.mod_flag.map(|flag| format!("-mod={}", flag.name()).into()));
        flags.extend(settings.writable_modules.then(|| "-modcacherw".into()));
        for (flag, path) in [("-modfile", &settings.mod_file), ("-overlay", &settings.overlay)] {
            flags.extend(path.iter().flat_map(|path| [flag.into(), cwd.join(path).into()]));
        }
        let folder = settings.module.as_deref().unwrap_or(cwd).to_owned();
        GoList { root: root.to_owned(), folder, flags, is_apart: settings.module.is_some() }
    }

    /// The packages that the patterns match, and all that they import. The command tells the user itself what it
    /// downloads, and why it fails.
    pub fn ask(&self, patterns: &[String], with_tests: bool) -> Result<Vec<Listed>> {
        let mut command = installations::go_command(&self.root);
        command.current_dir(&self.folder).env("PWD", &self.folder);
        command.envs([("GOWORK", "off"), ("GOFLAGS", "-mod=readonly")].into_iter().filter(|_| self.is_apart));
        command.args(["list", "-e", "-deps", "-json=ImportPath,Dir,Standard,DepOnly,Module,Error"]);
        command.args(["-buildvcs=false", "-pgo=off", "-cover=false", &format!("-test={with_tests}")]);
        command.args(&self.flags).arg("--").args(patterns).stdin(Stdio::null()).stderr(Stdio::inherit());
        let output = command.output().map_err(Error::io(command.get_program().as_ref()))?;
        if !output.status.success() {
            return Err(Error::new("the go command could not provide the modules"));
        }
        let packages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Listed>();
        let mut packages =
            packages.collect::<Result<Vec<_>, _>>().map_err(|it| Error::new(format!("go list: {it}")))?;
        for package in &mut packages {
            // A package that is built again for a test is listed as `path [tested.test]`.
            package.import_path.truncate(package.import_path.find(" [").unwrap_or(package.import_path.len()));
        }
        Ok(packages)
    }
}

impl ListedModule {
    fn id(&self) -> ModuleVersion {
        ModuleVersion::new(&self.path, &self.version)
    }

    pub fn to_module(&self) -> Module {
        Module {
            id: self.id(),
            replacement: self.replace.as_deref().map(ListedModule::id),
            dir: self.dir.clone(),
            go: self.go_version.clone(),
            sum: self.replace.as_deref().unwrap_or(self).sum.clone(),
            is_main: self.main,
        }
    }

    /// The files of the module cache on which the go command's trust in a download rests: its folder, its go.mod, its
    /// hash, and the mark that it has only been unpacked in part.
    pub fn witnesses(&self) -> Vec<PathBuf> {
        let source = self.replace.as_deref().unwrap_or(self);
        let downloads =
            source.go_mod.iter().flat_map(|it| ["mod", "ziphash", "partial"].map(|end| it.with_extension(end)));
        if source.version.is_empty() { Vec::new() } else { downloads.chain(source.dir.clone()).collect() }
    }
}

//! `vendor/modules.txt`, and its agreement with `go.mod`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use ingot_base::Pos;
use ingot_syntax::GoVersion;
use rustc_hash::FxHashMap;

use super::{MainModules, Module, ModuleVersion};
use crate::Disk;
use crate::error::{Error, Result, path_name};
use crate::locate::Location;

/// From this version on, `modules.txt` records requirements and replacements, and `vendor` is used by default.
pub const CHECKED_SINCE: GoVersion = GoVersion(14);
/// From this version on, a vendored package must be listed.
const LISTED_SINCE: GoVersion = GoVersion(23);

#[derive(Debug)]
pub struct Vendor {
    pub dir: PathBuf,
    pub for_workspace: bool,
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    pos: Pos,
    module: Module,
    /// A main module requires it.
    explicit: bool,
    packages: Vec<String>,
}

/// The packages of a `vendor` folder that agrees with the main modules.
#[derive(Debug)]
pub struct Vendored {
    pub dir: PathBuf,
    packages: FxHashMap<String, Arc<Module>>,
    listed_only: bool,
}

impl Vendor {
    pub fn read(dir: &Path) -> Result<Vendor> {
        let path = dir.join("modules.txt");
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            result => result.map_err(Error::io(&path))?,
        };
        let mut vendor = Vendor { dir: dir.to_owned(), for_workspace: false, entries: Vec::new() };
        for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            vendor.add_line(Pos { file: path_name(&path), line, col: 0 }, text.trim());
        }
        Ok(vendor)
    }

    /// Lines of an unknown form are reserved for later versions of Go.
    fn add_line(&mut self, pos: Pos, line: &str) {
        if let Some(notes) = line.strip_prefix("## ") {
            for note in notes.split(';').map(str::trim) {
                match (self.entries.last_mut(), note.strip_prefix("go ")) {
                    (None, _) => self.for_workspace |= note == "workspace",
                    (Some(entry), Some(version)) => entry.module.go = Some(version.to_owned()),
                    (Some(entry), None) => entry.explicit |= note == "explicit",
                }
            }
        } else if let Some(heading) = line.strip_prefix("# ") {
            let side = |text: &str| {
                let mut words = text.split_whitespace();
                ModuleVersion::new(words.next().unwrap_or_default(), words.next().unwrap_or_default())
            };
            let (old, new) = heading.split_once("=>").map_or((heading, None), |(old, new)| (old, Some(new)));
            let module = Module { id: side(old), replacement: new.map(side), ..Module::default() };
            self.entries.push(Entry { pos, module, explicit: false, packages: Vec::new() });
        } else if let Some(entry) = self.entries.last_mut().filter(|_| !line.is_empty() && !line.contains([' ', '#'])) {
            entry.packages.push(line.to_owned());
        }
    }

    pub fn check(self, main: &MainModules, language: GoVersion) -> Result<Vendored> {
        let faults = self.faults(main, language >= CHECKED_SINCE);
        if let Some((pos, _)) = faults.first() {
            let list: String = faults.iter().map(|(_, fault)| format!("\n\t{fault}")).collect();
            let command = if main.work_file().is_some() { "work" } else { "mod" };
            return Err(Error::at(
                *pos,
                format_args!(
                    "inconsistent vendoring in {}:{list}\n\tTo ignore the vendor directory, use -mod=readonly or -mod=mod.\n\t\
                     To sync the vendor directory, run: go {command} vendor",
                    self.dir.parent().unwrap_or(&self.dir).display()
                ),
            ));
        }
        let mut packages = FxHashMap::default();
        for entry in self.entries {
            let module = Arc::new(entry.module);
            packages.extend(entry.packages.into_iter().map(|path| (path, module.clone())));
        }
        Ok(Vendored { dir: self.dir, packages, listed_only: language >= LISTED_SINCE })
    }

    /// A file that is not `complete` is too old to record everything, and only what it does record must agree.
    fn faults(&self, main: &MainModules, complete: bool) -> Vec<(Pos, String)> {
        let entry = |id: &ModuleVersion| self.entries.iter().find(|entry| entry.module.id == *id);
        let mut faults = Vec::new();
        for (pos, id) in main.requires().filter(|(_, id)| !entry(id).is_some_and(|entry| entry.explicit)) {
            let other =
                self.entries.iter().map(|entry| &entry.module.id).find(|other| other.path == id.path && *other != id);
            if complete {
                faults.push((
                    *pos,
                    format!("{id}: is explicitly required in go.mod, but not marked as explicit in vendor/modules.txt"),
                ));
            } else if let Some(other) = other.filter(|other| !other.version.is_empty()) {
                faults.push((
                    *pos,
                    format!("{id}: is explicitly required in go.mod, but vendor/modules.txt indicates {other}"),
                ));
            }
        }
        for replace in main.replaces.iter().filter(|replace| !main.contains(&replace.old.path)) {
            let (old, new) = (&replace.old, &replace.new);
            let recorded = match entry(old).and_then(|entry| entry.module.replacement.as_ref()) {
                Some(recorded) if recorded == new => continue,
                Some(recorded) => format!("marked as replaced by {recorded}"),
                None if complete => "not marked as replaced".to_owned(),
                None => continue,
            };
            faults.push((
                replace.pos,
                format!("{old}: is replaced by {new} in go.mod, but {recorded} in vendor/modules.txt"),
            ));
        }
        for Entry { pos, module: Module { id, replacement, .. }, explicit, .. } in &self.entries {
            if *explicit && main.requires().all(|(_, required)| required != id) {
                faults.push((
                    *pos,
                    format!("{id}: is marked as explicit in vendor/modules.txt, but not explicitly required in go.mod"),
                ));
            }
            if replacement.is_some() && main.replacement(id).is_none() {
                faults.push((
                    *pos,
                    format!("{id}: is marked as replaced in vendor/modules.txt, but not replaced in go.mod"),
                ));
            }
        }
        faults
    }
}

impl Vendored {
    pub fn locate(&self, path: &str, disk: &Disk) -> Result<Option<Location>> {
        let dir = self.dir.join(path);
        let module = match self.packages.get(path) {
            _ if !disk.has_go_files(&dir) => return Ok(None),
            Some(module) => module.clone(),
            None if self.listed_only => {
                return Err(Error::new(format_args!(
                    "package {path} is in the vendor directory, but missing from vendor/modules.txt; to sync them, run:\n\tgo mod vendor"
                )));
            }
            None => Arc::new(Module { id: ModuleVersion::new(path, ""), ..Module::default() }),
        };
        Ok(Some(Location { path: path.to_owned(), dir, standard: false, module: Some(module) }))
    }
}

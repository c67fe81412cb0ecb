//! From an import path to a folder, and back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_base::clean_path;

use crate::context::Layout;
use crate::error::{Error, Result};
use crate::modules::module_path_in;
use crate::package::NAMED_FILES_PATH;
use crate::{Context, Disk, Module};

/// Where a package is.
#[derive(Clone, Debug)]
pub struct Location {
    pub path: String,
    pub dir: PathBuf,
    pub standard: bool,
    pub module: Option<Arc<Module>>,
}

impl Context {
    /// Resolves an import, or with no importer a path on the command line.
    pub(crate) fn locate(&self, path: &str, importer: Option<&Location>) -> Result<Location> {
        if is_relative(path) {
            return self.locate_relative(path, importer);
        }
        check_import_path(path)?;
        if let Some(location) = importer.and_then(|importer| self.locate_vendored(path, importer)) {
            return Ok(location);
        }
        if could_be_standard(path) && self.disk.has_go_files(&self.standard_location(path).dir) {
            let rival = self.modules().and_then(|modules| modules.locate_in_main(path).next());
            return rival.map_or_else(|| Ok(self.standard_location(path)), |rival| self.apart_from_standard(rival));
        }
        let found = match &self.layout {
            Layout::Modules(modules) => modules.locate(path)?,
            Layout::Gopath(roots) => {
                let under =
                    |root: &Path, path: String| Location { dir: root.join(&path), path, standard: false, module: None };
                let as_written = roots.iter().map(|root| under(root, path.to_owned()));
                let shortened = roots
                    .iter()
                    .filter_map(|root| Some(under(root, without_major_version(root, path, importer?, &self.disk)?)));
                as_written.chain(shortened).find(|location| self.disk.is_dir(&location.dir))
            }
        };
        found.ok_or_else(|| Error::new(self.why_missing(path)))
    }

    pub(crate) fn standard_location(&self, path: &str) -> Location {
        if let Some(frozen) = self.fips.as_ref().and_then(|fips| fips.locate(path)) {
            return frozen;
        }
        Location { path: path.to_owned(), dir: self.toolchain.sources().join(path), standard: true, module: None }
    }

    /// A module named `log`, say, cannot be told from the standard library's package.
    fn apart_from_standard(&self, location: Location) -> Result<Location> {
        let (path, standard) = (&location.path, self.toolchain.sources().join(&location.path));
        if !could_be_standard(path) || !self.disk.has_go_files(&standard) {
            return Ok(location);
        }
        Err(Error::new(format_args!(
            "ambiguous import: found package {path} in multiple modules:\n\t{}\n\t{}\nrename the module with 'go mod edit -module'",
            location.dir.display(),
            standard.display()
        )))
    }

    fn why_missing(&self, path: &str) -> String {
        match &self.layout {
            Layout::Modules(modules) if let Some(hint) = modules.why_missing_locally(path) => hint,
            Layout::Modules(_) if could_be_standard(path) => {
                format!("package {path} is not in std ({})", self.toolchain.sources().join(path).display())
            }
            Layout::Modules(modules) => modules.why_missing(path),
            Layout::Gopath(roots) => {
                let searched = [self.toolchain.sources()].into_iter().chain(roots.iter().cloned());
                let list: String = searched.map(|root| format!("\n\t{}", root.join(path).display())).collect();
                format!("cannot find package \"{path}\" in any of:{list}")
            }
        }
    }

    fn locate_relative(&self, path: &str, importer: Option<&Location>) -> Result<Location> {
        match (importer, &self.layout) {
            (Some(importer), Layout::Gopath(_))
                if !importer.path.starts_with("_/") && importer.path != NAMED_FILES_PATH =>
            {
                Err(Error::new(format_args!("local import {path:?} in non-local package")))
            }
            (Some(importer), Layout::Gopath(_)) => self.locate_folder(&clean_path(&importer.dir.join(path))),
            _ => Err(Error::new(format_args!(
                "\"{path}\" is relative, but relative import paths are not supported in module mode"
            ))),
        }
    }

    /// Go's own tree and GOPATH mode search the `vendor` folder beside the importer and each of its parents.
    fn locate_vendored(&self, path: &str, importer: &Location) -> Option<Location> {
        let root = match &self.layout {
            _ if importer.standard => Some(self.toolchain.sources()).filter(|_| !could_be_standard(path))?,
            Layout::Gopath(roots) => roots.iter().find(|root| importer.dir.starts_with(root))?.clone(),
            Layout::Modules(_) => return None,
        };
        let parents = importer.dir.ancestors().take_while(|parent| parent.starts_with(&root));
        let dir = parents.map(|parent| parent.join("vendor").join(path)).find(|dir| self.disk.has_go_files(dir))?;
        Some(Location { path: path_below(&root, &dir)?, dir, standard: importer.standard, module: None })
    }

    /// The folder's name within `GOPATH`, if a link leads there.
    pub(crate) fn seen_from_gopath(&self, dir: &Path) -> PathBuf {
        let Layout::Gopath(roots) = &self.layout else { return dir.to_owned() };
        let within =
            |root: &PathBuf| Some(root.join(dir.canonicalize().ok()?.strip_prefix(root.canonicalize().ok()?).ok()?));
        let is_outside = !roots.iter().any(|root| dir.starts_with(root));
        roots.iter().filter(|_| is_outside).find_map(within).unwrap_or_else(|| dir.to_owned())
    }

    /// The package in a folder, given as a clean absolute path.
    pub(crate) fn locate_folder(&self, dir: &Path) -> Result<Location> {
        if !self.disk.is_dir(dir) {
            return Err(Error::new(format_args!("directory {} not found", dir.display())));
        }
        let sources = self.toolchain.sources();
        let through_links = || path_below(&sources.canonicalize().ok()?, &dir.canonicalize().ok()?);
        if let Some(path) = path_below(&sources, dir).or_else(through_links) {
            return Ok(self.standard_location(&path));
        }
        match &self.layout {
            Layout::Modules(modules) => self.apart_from_standard(modules.locate_folder(dir)?),
            Layout::Gopath(roots) => {
                let dir = self.seen_from_gopath(dir);
                let is_found_by = |path: &String| {
                    let first = roots.iter().map(|root| root.join(path)).find(|it| self.disk.is_dir(it));
                    !path.is_empty() && !path.split('/').any(|it| it == "testdata") && first.as_ref() == Some(&dir)
                };
                let path = roots.iter().find_map(|root| path_below(root, &dir)).filter(is_found_by);
                let local = || format!("_{}", dir.to_string_lossy().replace(is_forbidden, "_"));
                Ok(Location { path: path.unwrap_or_else(local), dir, standard: false, module: None })
            }
        }
    }
}

impl Location {
    pub fn is_in_main_module(&self) -> bool {
        self.module.as_ref().is_some_and(|module| module.is_main)
    }

    /// The rule of `internal`: only the tree around that folder may import what is in it.
    pub fn check_visible_from(&self, importer: &Location) -> Result<(), String> {
        let Some(below) = self.path.rsplit('/').position(|element| element == "internal") else { return Ok(()) };
        let (own, other) = match self.module {
            Some(_) => (Path::new(&self.path), Path::new(&importer.path)),
            None => (&*self.dir, &*importer.dir),
        };
        let parent = own.ancestors().nth(below + 1).unwrap_or(own);
        // A frozen FIPS module is part of Go's tree by its paths, and not by its folders.
        let parent_path = Path::new(&self.path).ancestors().nth(below + 1);
        let is_within_std = self.standard
            && importer.standard
            && parent_path.is_some_and(|parent| Path::new(&importer.path).starts_with(parent));
        if other.starts_with(parent) || is_within_std {
            return Ok(());
        }
        Err(format!(
            "use of internal package {} not allowed; import it only from within {}, or move it out of internal",
            self.path,
            parent.display()
        ))
    }
}

/// In GOPATH mode, code that has a go.mod may write `m/v2/p` for the folder `m/p`, if `m` is the module `m/v2`.
fn without_major_version(root: &Path, path: &str, importer: &Location, disk: &Disk) -> Option<String> {
    disk.find_above(&importer.dir, "go.mod")?;
    path.match_indices("/v").find_map(|(at, _)| {
        let module = module_path_in(&root.join(&path[..at]), disk)?;
        Some(join_path(&path[..at], strip_path_prefix(path, &module).filter(|_| module.len() > at)?))
    })
}

fn is_forbidden(c: char) -> bool {
    c.is_control() || c.is_whitespace() || "!\"#$%&'()*,:;<=>?[\\]^`{|}\u{fffd}".contains(c)
}

pub fn check_import_path(path: &str) -> Result<()> {
    let fault = match path.chars().find(|&c| is_forbidden(c)) {
        Some(c) => format!("invalid character {c:?}"),
        None if path.starts_with('/') => "it is absolute".to_owned(),
        None if path.split('/').any(|element| matches!(element, "" | "." | "..")) => {
            "empty or dotted element".to_owned()
        }
        None => return Ok(()),
    };
    Err(Error::new(format_args!("invalid import path {path:?}: {fault}")))
}

pub fn is_relative(path: &str) -> bool {
    matches!(path.split('/').next(), Some("." | ".."))
}

/// Only the standard library's paths are sure to have no dot in their first element.
pub fn could_be_standard(path: &str) -> bool {
    path.split('/').next().is_some_and(|first| !first.contains('.'))
}

/// What follows `prefix` in an import path, without the slash.
pub fn strip_path_prefix<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(prefix)?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
}

pub fn join_path(prefix: &str, rest: &str) -> String {
    if prefix.is_empty() || rest.is_empty() { format!("{prefix}{rest}") } else { format!("{prefix}/{rest}") }
}

/// The slash-separated path from `root` down to `dir`.
pub fn path_below(root: &Path, dir: &Path) -> Option<String> {
    let elements: Option<Vec<_>> = dir.strip_prefix(root).ok()?.iter().map(|element| element.to_str()).collect();
    Some(elements?.join("/"))
}

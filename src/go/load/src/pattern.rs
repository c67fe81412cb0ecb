//! Expands the package patterns of a command line.

use std::path::{Path, PathBuf};

use ingot_base::clean_path;

use crate::context::Layout;
use crate::disk::Entry;
use crate::error::{Error, Result};
use crate::locate::{Location, could_be_standard, is_relative, join_path, path_below, strip_path_prefix};
use crate::modules::Modules;
use crate::{Context, Package, fips};

const WILDCARD: &str = "...";

/// Whether the pattern may match several folders, among which those with no buildable files are passed over.
pub fn is_plural(pattern: &str) -> bool {
    pattern.contains(WILDCARD) || matches!(pattern, "std" | "cmd" | "work" | "tool")
}

impl Context {
    /// Whether the pattern of a flag, such as `-coverpkg`, names a package that has been loaded.
    pub fn pattern_selects(&self, pattern: &str, package: &Package) -> bool {
        match pattern {
            "all" => true,
            "std" | "cmd" => package.standard && matches("cmd/...", &package.path) == (pattern == "cmd"),
            "work" => package.module.as_ref().is_some_and(|module| module.is_main),
            _ if is_relative(pattern) => {
                matches(&clean_path(&self.cwd.join(pattern)).to_string_lossy(), &package.dir.to_string_lossy())
            }
            _ => matches(pattern, &package.path),
        }
    }

    pub(crate) fn expand(&self, pattern: &str) -> Result<Vec<Location>> {
        let names_folder = is_relative(pattern) || Path::new(pattern).is_absolute();
        match pattern {
            "std" => self.standard_tree(""),
            "cmd" => self.standard_tree("cmd"),
            "work" => self.main_module_packages(),
            "tool" => self.tools().map(|path| self.locate(path, None)).collect(),
            _ if pattern.contains('@') && !names_folder => {
                Err(Error::new(format_args!("{pattern}: only install and run take a version after @")))
            }
            _ if names_folder && is_plural(pattern) => self.matching_folders(pattern),
            _ if names_folder => Ok(vec![self.locate_folder(&clean_path(&self.cwd.join(pattern)))?]),
            _ if is_plural(pattern) => self.matching_paths(pattern),
            _ => Ok(vec![self.locate(pattern.trim_end_matches('/'), None)?]),
        }
    }

    /// `builtin` is only documentation, and `runtime/cgo` needs cgo.
    fn standard_tree(&self, top: &str) -> Result<Vec<Location>> {
        let sources = self.toolchain.sources();
        let folders = self.package_folders(&sources.join(top), |dir| self.is_module_root(dir))?;
        let mut paths: Vec<_> = folders.iter().filter_map(|dir| path_below(&sources, dir)).collect();
        if let Some(frozen) = self.fips.as_ref().and_then(|fips| fips.frozen.as_ref()) {
            paths.retain(|path| strip_path_prefix(path, fips::MODULE).is_none());
            let below = self.package_folders(frozen, |_| false)?.into_iter().filter_map(|dir| path_below(frozen, &dir));
            let frozen_paths = below.map(|below| join_path(fips::MODULE, &below));
            paths.extend(frozen_paths.filter(|path| Path::new(path).starts_with(top)));
        }
        paths.retain(|path| path != "builtin" && (path != "runtime/cgo" || self.target.cgo));
        Ok(paths.iter().map(|path| self.standard_location(path)).collect())
    }

    fn main_module_packages(&self) -> Result<Vec<Location>> {
        let roots = self.modules().into_iter().flat_map(|modules| modules.main_folders());
        let found = roots.map(|root| self.packages_matching(root, &format!("{}/...", root.display())));
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    fn matching_folders(&self, pattern: &str) -> Result<Vec<Location>> {
        let absolute = clean_path(&self.cwd.join(pattern));
        let top = absolute.ancestors().find(|dir| !dir.to_string_lossy().contains(WILDCARD)).unwrap_or(&self.cwd);
        if !self.disk.is_dir(top) {
            return Err(Error::new(format_args!("pattern {pattern}: directory {} not found", top.display())));
        }
        // A workspace's folder may hold several main modules, and need not be in one itself.
        let mut tops: Vec<&Path> = self.modules().into_iter().flat_map(|modules| modules.main_folders()).collect();
        tops.retain(|root| root.starts_with(top) && *root != top);
        let is_in_main = |modules: &Modules| modules.main_module_of(top).is_some();
        if tops.is_empty() || self.modules().is_some_and(is_in_main) {
            tops.insert(0, top);
        }
        let found = tops.into_iter().map(|top| self.packages_matching(top, &absolute.to_string_lossy()));
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    fn wildcard_folders(&self, top: &Path) -> Result<Vec<PathBuf>> {
        self.package_folders(top, |dir| {
            self.modules().is_some_and(|modules| self.is_module_root(dir) || modules.main.ignore(dir))
        })
    }

    fn packages_matching(&self, top: &Path, pattern: &str) -> Result<Vec<Location>> {
        let folders = self.wildcard_folders(top)?.into_iter().filter(|dir| matches(pattern, &dir.to_string_lossy()));
        folders.map(|dir| self.locate_folder(&dir)).collect()
    }

    fn matching_paths(&self, pattern: &str) -> Result<Vec<Location>> {
        let literal = pattern.split(WILDCARD).next().unwrap_or_default();
        let parent = literal.rsplit_once('/').map_or("", |(parent, _)| parent);
        let mut trees = match &self.layout {
            Layout::Modules(modules) => modules.trees(),
            Layout::Gopath(roots) => roots.iter().map(|root| (String::new(), root.clone())).collect(),
        };
        let mut found = Vec::new();
        if could_be_standard(parent) {
            found = self.standard_tree(parent)?;
            found.extend(if parent.is_empty() { self.standard_tree("cmd")? } else { Vec::new() });
            found.retain(|location| matches(pattern, &location.path));
        }
        if let Some(modules) = self.modules()
            && let Some(paths) = modules.matching_anywhere(pattern, literal)?
        {
            return found.into_iter().map(Ok).chain(paths.iter().map(|path| self.locate(path, None))).collect();
        }
        trees.sort();
        for (prefix, root) in trees {
            let below = if prefix.is_empty() { Some(parent) } else { strip_path_prefix(parent, &prefix) };
            let Some(below) = below.or(prefix.starts_with(literal).then_some("")) else { continue };
            for dir in self.wildcard_folders(&root.join(below))? {
                let path = join_path(&prefix, &path_below(&root, &dir).unwrap_or_default());
                if matches(pattern, &path) {
                    found.push(self.locate(&path, None)?);
                }
            }
        }
        Ok(found)
    }

    fn is_module_root(&self, dir: &Path) -> bool {
        self.disk.is_file(&dir.join("go.mod"))
    }

    /// The folders with Go files at and below `top`, parents first and then by name.
    fn package_folders(&self, top: &Path, is_skipped: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let is_searched = |name: &str| name != "testdata" && !name.starts_with(['.', '_']);
        let mut found = Vec::new();
        let mut pending = Vec::from_iter(self.disk.is_dir(top).then(|| top.to_owned()));
        while let Some(dir) = pending.pop() {
            let entries = self.disk.entries(&dir).map_err(Error::io(&dir))?;
            let folders = entries
                .iter()
                .filter(|(name, entry)| **entry == Entry::Folder && name.to_str().is_some_and(is_searched));
            pending.extend(folders.rev().map(|(name, _)| dir.join(name)).filter(|child| !is_skipped(child)));
            if entries.keys().any(|name| name.as_encoded_bytes().ends_with(b".go")) {
                found.push(dir);
            }
        }
        Ok(found)
    }
}

/// `...` stands for any text that does not lead into a `vendor` folder, and `x/...` matches `x` too.
fn matches(pattern: &str, path: &str) -> bool {
    let vendor_folders = |text: &str| text.split('/').rev().skip(1).filter(|&element| element == "vendor").count();
    let matches_whole = |pattern: &str| {
        let mut pieces = pattern.split(WILDCARD).collect::<Vec<_>>().into_iter();
        let Some(rest) = pieces.next().and_then(|first| path.strip_prefix(first)) else { return false };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
        rest.is_some_and(|rest| rest.ends_with(last)) && vendor_folders(path) == vendor_folders(pattern)
    };
    matches_whole(pattern) || pattern.strip_suffix("/...").is_some_and(matches_whole)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn wildcards() {
        for (pattern, path) in
            [("a/...", "a"), ("a/...", "a/b/c"), ("a/.../c", "a/b/c"), ("a...", "ab"), ("a/...", "a/vendor")]
        {
            assert!(matches(pattern, path), "{pattern} {path}");
        }
        for (pattern, path) in [("a/...", "ab"), ("a/.../c", "a/b/d"), ("a/...", "a/vendor/x")] {
            assert!(!matches(pattern, path), "{pattern} {path}");
        }
        assert!(matches("a/vendor/...", "a/vendor/x"));
    }
}

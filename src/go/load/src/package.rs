//! The result of loading.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use ingot_base::Name;
use ingot_syntax::GoVersion;

use crate::directory::Files;
use crate::embed::Embeds;
use crate::{CgoFlags, Module};

/// The import path of a package made of files named on the command line.
pub(crate) const NAMED_FILES_PATH: &str = "command-line-arguments";

/// A package comes after all that it imports.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PackageId(u32);
entity_impl!(PackageId, "package");

#[derive(Clone, Debug)]
pub struct Package {
    /// The import path. Only outside modules, and in Go's own tree, does it show a `vendor` folder.
    pub path: Name,
    pub name: Name,
    pub dir: PathBuf,
    /// Part of `std` or `cmd`.
    pub standard: bool,
    pub module: Option<Arc<Module>>,
    pub language: GoVersion,
    pub files: Files,
    pub cgo: CgoFlags,
    /// By the path as the source writes it.
    pub imports: BTreeMap<Name, PackageId>,
    pub embeds: Embeds,
    /// The entry point of an executable. A package `main` that is built for its tests is not.
    pub is_program: bool,
    /// The `GODEBUG` settings that a program starts with.
    pub default_godebug: String,
    /// The generated program that runs a package's tests.
    pub is_test_main: bool,
    /// It counts how often its statements run.
    pub is_covered: bool,
    /// The package for whose tests it is built, unless it is built as always.
    pub for_test: Option<Name>,
}

impl Package {
    pub fn is_named_files(&self) -> bool {
        self.path.as_str() == NAMED_FILES_PATH
    }

    /// As the go command names it: `fmt`, or `fmt [fmt.test]`.
    pub fn description(&self) -> Name {
        let tested = self.for_test.filter(|_| !self.is_test_main);
        tested.map_or(self.path, |tested| format!("{} [{tested}.test]", self.path).into())
    }

    /// The path in the names of the package's symbols.
    pub fn symbol_path(&self) -> Name {
        if self.is_program { ingot_base::name!("main") } else { self.path }
    }

    /// The default name of its executable: that of its folder, less a major version, or that of its first file.
    pub fn executable_name(&self) -> String {
        if let Some(file) = self.files.go.first().filter(|_| self.is_named_files()) {
            return file.source.base_name().trim_end_matches(".go").to_owned();
        }
        let last = self.path.rsplit('/').next().unwrap_or_default();
        if self.module.is_some() { program_name(&self.path) } else { last }.to_owned()
    }
}

/// The last element of an import path in a module that is not a major version.
pub fn program_name(path: &str) -> &str {
    let is_major_version = |element: &str| element.strip_prefix('v').and_then(|n| n.parse::<u32>().ok()) >= Some(2);
    match path.rsplit('/').collect::<Vec<_>>()[..] {
        [last, name, ..] if is_major_version(last) => name,
        [name, ..] => name,
        [] => path,
    }
}

#[derive(Debug, Default)]
pub struct Graph {
    pub packages: PrimaryMap<PackageId, Package>,
    /// The packages that every program needs, imported or not. They are loaded with the first one.
    pub runtime: Vec<PackageId>,
}

impl Graph {
    /// The roots and all that they import, directly or not, each after its imports.
    pub fn closure(&self, roots: impl IntoIterator<Item = PackageId>) -> Vec<PackageId> {
        let mut pending: Vec<_> = roots.into_iter().collect();
        let mut seen = EntitySet::new();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(self.packages[id].imports.values());
            }
        }
        seen.iter().collect()
    }

    /// Like `closure`, with the runtime if a root is a program.
    pub fn link_closure(&self, roots: &[PackageId]) -> Vec<PackageId> {
        let runtime = self.runtime.iter().copied().filter(|_| roots.iter().any(|&root| self.packages[root].is_program));
        self.closure(roots.iter().copied().chain(runtime))
    }
}

impl std::ops::Index<PackageId> for Graph {
    type Output = Package;

    fn index(&self, id: PackageId) -> &Package {
        &self.packages[id]
    }
}

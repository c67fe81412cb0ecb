//! Chooses the packages that count how often their statements run.

use ingot_base::name;
use rustc_hash::FxHashSet;

use crate::{Loader, Package, PackageId};

#[derive(Clone, Debug)]
pub struct Coverage {
    /// `set`, `count` or `atomic`.
    pub mode: String,
    /// Without any, a test covers its own package, and a program those of the main modules.
    pub patterns: Vec<String>,
}

/// The packages that instrumented code imports without saying so.
#[derive(Clone, Copy)]
pub(crate) struct Support {
    atomic: PackageId,
    hooks: PackageId,
    runtime: PackageId,
}

impl Loader<'_> {
    /// A package comes after its imports, so these are loaded before any other.
    pub(crate) fn load_coverage_support(&mut self) -> Option<Support> {
        self.context.settings.coverage.as_ref()?;
        let mut load = |path| self.load_location(&self.context.standard_location(path), None);
        Some(Support { atomic: load("sync/atomic")?, hooks: load("runtime/coverage")?, runtime: load("runtime")? })
    }

    pub(crate) fn choose_covered(&mut self) {
        let context = self.context;
        let (Some(coverage), Some(support)) = (&context.settings.coverage, self.coverage_support) else { return };
        // These run before a package can register its counters.
        let too_early: FxHashSet<_> =
            self.graph.closure([support.runtime, support.atomic]).into_iter().map(|id| self.graph[id].path).collect();
        let is_chosen = |package: &Package| match (&coverage.patterns[..], self.tested) {
            ([], Some(tested)) => package.path == tested,
            ([], None) => package.is_named_files() || package.module.as_ref().is_some_and(|module| module.is_main),
            (patterns, _) => patterns.iter().any(|pattern| context.pattern_selects(pattern, package)),
        };
        for package in self.graph.packages.values_mut() {
            let has_code = !package.is_test_main && package.files.go.iter().any(|file| !file.is_test());
            package.is_covered = has_code && is_chosen(package) && !too_early.contains(&package.path);
            if package.is_covered && coverage.mode == "atomic" {
                package.imports.insert(name!("sync/atomic"), support.atomic);
            }
            if package.name == name!("main") {
                package.imports.insert(name!("runtime/coverage"), support.hooks);
            }
        }
    }
}

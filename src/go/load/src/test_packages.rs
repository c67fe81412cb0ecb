//! The packages of a test binary: the one under test with its test files, its external tests, and a generated main.

use std::collections::btree_map::{BTreeMap, Entry};

use ingot_base::Name;
use rustc_hash::FxHashMap;

use crate::directory::Files;
use crate::graph::check_package_clauses;
use crate::{GoFile, Loader, Package, PackageId, SourceFile, TestFiles, test_main};

impl Loader<'_> {
    /// Adds the program that runs a package's tests. `None` if it has no test files, or after an error.
    pub fn load_test(&mut self, plain: PackageId) -> Option<PackageId> {
        let package = self.graph[plain].clone();
        let tests = self.report(self.context.test_files(&package))?;
        self.tested = Some(package.path);
        if tests.is_empty() {
            return None;
        }
        let external_name = Name::from(format!("{}_test", package.name));
        self.report(check_package_clauses(&tests.internal, package.name))?;
        self.report(check_package_clauses(&tests.external, external_name))?;
        self.load_runtime();

        let tested = self.package_with_tests(plain, &tests.internal)?;
        let mut variants = FxHashMap::from_iter([(plain, tested)]);
        let mut main_imports = BTreeMap::new();
        if !self.graph[tested].files.go.is_empty() {
            main_imports.insert(package.path, tested);
        }
        if !tests.external.is_empty() {
            let external = Package {
                path: Name::from(format!("{}_test", package.path)),
                name: external_name,
                files: Files::only_go(tests.external.clone()),
                imports: self.test_imports(&package, &tests.external)?,
                embeds: self.report(self.context.resolve_embeds(&package.dir, &tests.external))?,
                is_program: false,
                ..package.clone()
            };
            main_imports.insert(external.path, self.add_with_variants(external, &mut variants));
        }
        let main = self.test_main(&package, &tests, main_imports)?;
        let main = self.add_with_variants(main, &mut variants);
        self.graph.runtime = self.graph.runtime.clone().into_iter().map(|id| self.variant(id, &mut variants)).collect();
        Some(main)
    }

    fn test_imports(&mut self, package: &Package, files: &[GoFile]) -> Option<BTreeMap<Name, PackageId>> {
        self.chain.push(Name::from(format!("{} (test)", package.path)));
        let imports = self.load_imports(files, &self.context.location_of(package));
        self.chain.pop();
        imports
    }

    fn package_with_tests(&mut self, plain: PackageId, files: &[GoFile]) -> Option<PackageId> {
        let mut package = self.graph[plain].clone();
        if files.is_empty() && !package.is_program {
            return Some(plain);
        }
        let imports = self.test_imports(&package, files)?;
        for import in files.iter().flat_map(|file| &file.header.imports) {
            if let Some(chain) = self.chain_between(imports[&import.path], plain) {
                self.chain = [Name::from(format!("{} (test)", package.path))].into_iter().chain(chain).collect();
                self.fail::<()>(Some(import.pos), package.path, "import cycle not allowed in test");
                self.chain.clear();
                return None;
            }
        }
        package.imports.extend(imports);
        package.embeds.extend(self.report(self.context.resolve_embeds(&package.dir, files))?);
        package.files.go.extend_from_slice(files);
        (package.is_program, package.for_test) = (false, self.tested);
        Some(self.graph.packages.push(package))
    }

    /// The paths along a chain of imports that starts with `from` and leads to `to`, which is left out.
    fn chain_between(&self, mut from: PackageId, to: PackageId) -> Option<Vec<Name>> {
        let reaches = |id: PackageId| id >= to && self.graph.closure([id]).contains(&to);
        let mut chain = Vec::new();
        while from != to {
            chain.push(self.graph[from].path);
            from = self.graph[from].imports.values().copied().find(|&import| reaches(import))?;
        }
        Some(chain)
    }

    fn test_main(
        &mut self,
        tested: &Package,
        tests: &TestFiles,
        mut imports: BTreeMap<Name, PackageId>,
    ) -> Option<Package> {
        let text = self.report(test_main::generate(tested, tests, self.context.settings.coverage.as_ref()))?;
        let file = self.report(GoFile::new(SourceFile::in_memory("_testmain.go".into(), text.as_bytes().into())))?;
        for import in &file.header.imports {
            if let Entry::Vacant(entry) = imports.entry(import.path) {
                entry.insert(self.load_location(&self.context.standard_location(&import.path), None)?);
            }
        }
        let with_settings = [&tested.files.go[..], &tests.internal, &tests.external].concat();
        Some(Package {
            path: Name::from(format!("{}.test", tested.path)),
            name: file.header.package.name,
            language: self.context.toolchain.release.version,
            files: Files::only_go(vec![file]),
            imports,
            embeds: BTreeMap::new(),
            is_program: true,
            default_godebug: self
                .report(self.context.default_godebug(&self.context.location_of(tested), &with_settings))?,
            is_test_main: true,
            ..tested.clone()
        })
    }

    fn add_with_variants(&mut self, mut package: Package, variants: &mut FxHashMap<PackageId, PackageId>) -> PackageId {
        package.imports.values_mut().for_each(|import| *import = self.variant(*import, variants));
        self.graph.packages.push(Package { for_test: self.tested, ..package })
    }

    /// A program holds one package of each path, so whatever imports the package under test is compiled again.
    fn variant(&mut self, id: PackageId, variants: &mut FxHashMap<PackageId, PackageId>) -> PackageId {
        if let Some(&variant) = variants.get(&id) {
            return variant;
        }
        let imports: Vec<_> = self.graph[id].imports.values().copied().collect();
        let is_unchanged = imports.into_iter().all(|import| self.variant(import, variants) == import);
        let variant = if is_unchanged { id } else { self.add_with_variants(self.graph[id].clone(), variants) };
        variants.insert(id, variant);
        variant
    }
}

//! Follows imports from the packages that the user named.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_base::{Name, Pos, clean_path, name};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ahead::Ahead;
use crate::coverage::Support;
use crate::directory::Files;
use crate::error::{Error, Result};
use crate::locate::{Location, check_import_path, could_be_standard};
use crate::modules::Modules;
use crate::names::{Collisions, is_plain_argument};
use crate::package::NAMED_FILES_PATH;
use crate::{Context, GoFile, Graph, Package, PackageId, TestFiles, import_comment, pattern};

/// Builds a [`Graph`], and gathers every error on the way.
pub struct Loader<'a> {
    pub(crate) context: &'a Context,
    pub(crate) graph: Graph,
    states: FxHashMap<Name, State>,
    paths: Collisions,
    ahead: Ahead,
    /// The imports that lead to one place whoever writes them.
    locations: FxHashMap<Name, Arc<Location>>,
    /// The packages being loaded, each imported by the one before.
    pub(crate) chain: Vec<Name>,
    /// One of those is in a main module.
    serves_main_module: bool,
    pub(crate) errors: Vec<Error>,
    pub(crate) coverage_support: Option<Support>,
    /// The package whose test has been loaded.
    pub(crate) tested: Option<Name>,
    /// The packages that an argument names with no wildcard.
    pub singled_out: Vec<PackageId>,
    /// The patterns that matched nothing.
    pub unmatched: Vec<String>,
    /// The packages that were named and could not be loaded, each with the errors that it added.
    pub failed: Vec<(String, Range<usize>)>,
}

#[derive(Clone, Copy)]
enum State {
    InProgress,
    Loaded(PackageId),
    /// The cause has been reported.
    Failed,
}

impl<'a> Loader<'a> {
    pub fn new(context: &'a Context) -> Loader<'a> {
        let mut loader = Loader {
            context,
            graph: Graph::default(),
            states: FxHashMap::default(),
            paths: Collisions::default(),
            ahead: Ahead::default(),
            locations: FxHashMap::default(),
            chain: Vec::new(),
            serves_main_module: false,
            errors: Vec::new(),
            coverage_support: None,
            tested: None,
            singled_out: Vec::new(),
            unmatched: Vec::new(),
            failed: Vec::new(),
        };
        loader.coverage_support = loader.load_coverage_support();
        loader
    }

    /// Loads what the arguments name, which is either patterns or the Go files of one package.
    pub fn load(&mut self, arguments: &[String]) -> Vec<PackageId> {
        let context = self.context;
        if self.report(context.modules().map_or(Ok(()), Modules::check)).is_none() {
            return Vec::new();
        }
        let is_command_line = arguments == context.settings.patterns;
        if is_command_line {
            self.ahead = Ahead::examine(context);
        }
        let names_file =
            |argument: &String| argument.ends_with(".go") && !context.disk.is_dir(&context.cwd.join(argument));
        let mut roots = match arguments {
            [] => self.load_pattern("."),
            _ if arguments.iter().any(names_file) => {
                self.load_root(NAMED_FILES_PATH, |loader| loader.load_named_files(arguments)).into_iter().collect()
            }
            _ => arguments.iter().flat_map(|pattern| self.load_pattern(pattern)).collect(),
        };
        let mut seen = FxHashSet::default();
        roots.retain(|&root| seen.insert(root));
        if roots.iter().any(|&root| self.graph[root].is_program) {
            self.load_runtime();
        }
        if is_command_line && self.errors.is_empty() {
            self.ahead.note_for_next_time(&self.graph, context);
        }
        roots
    }

    pub fn finish(self) -> Result<Graph, Vec<Error>> {
        let (graph, errors) = self.finish_anyway();
        if errors.is_empty() { Ok(graph) } else { Err(errors) }
    }

    /// The graph holds only the packages that are sound, with all that they import.
    pub fn finish_anyway(mut self) -> (Graph, Vec<Error>) {
        self.choose_covered();
        (self.graph, self.errors)
    }

    pub(crate) fn load_runtime(&mut self) {
        let context @ Context { settings, target, .. } = self.context;
        let wanted =
            [("runtime", true), ("runtime/race", settings.race), ("runtime/cgo", settings.external_link && target.cgo)];
        let paths = wanted.into_iter().filter_map(|(path, is_wanted)| is_wanted.then_some(path));
        self.graph.runtime =
            paths.filter_map(|path| self.load_location(&context.standard_location(path), None)).collect();
    }

    pub(crate) fn report<T>(&mut self, result: Result<T, impl Into<Vec<Error>>>) -> Option<T> {
        result.map_err(|errors| self.errors.extend(errors.into())).ok()
    }

    /// Notes whether a package of the command line fails, now or for a cause that has been reported.
    fn load_root<T>(&mut self, path: &str, load: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.errors.len();
        let result = load(self);
        if result.is_none() && (self.errors.len() > before || self.states.contains_key(&Name::from(path))) {
            Error::blame(&mut self.errors[before..], path.into());
            self.failed.push((path.to_owned(), before..self.errors.len()));
        }
        result
    }

    fn load_pattern(&mut self, pattern: &str) -> Vec<PackageId> {
        if pattern == "all" {
            return self.load_all();
        }
        let locations = self.load_root(pattern, |loader| loader.report(loader.context.expand(pattern)));
        let load = |location: &Location| {
            self.load_root(&location.path, |loader| match pattern::is_plural(pattern) {
                true => loader.load_if_buildable(location),
                false => loader.load_location(location, None),
            })
        };
        let roots: Vec<_> = locations.iter().flatten().filter_map(load).collect();
        self.singled_out.extend(roots.iter().filter(|_| !pattern::is_plural(pattern)));
        if roots.is_empty() && self.errors.is_empty() {
            self.unmatched.push(pattern.to_owned());
        }
        roots
    }

    /// The main modules' packages, and what they and their tests import.
    fn load_all(&mut self) -> Vec<PackageId> {
        let mut roots = self.load_pattern(if self.context.modules().is_some() { "work" } else { "..." });
        for root in roots.clone() {
            let Some(tests) = self.report(self.context.test_files(&self.graph[root])) else { continue };
            let importer = self.context.location_of(&self.graph[root]);
            let imports = self.load_imports(&[tests.internal, tests.external].concat(), &importer);
            roots.extend(imports.unwrap_or_default().into_values());
        }
        let mut all = self.graph.closure(roots);
        all.sort_by_key(|&id| self.graph[id].path);
        all
    }

    fn files_at(&mut self, location: &Location) -> Option<Files> {
        let files = self.ahead.files_in(&location.dir, self.context);
        self.report(files)
    }

    fn load_if_buildable(&mut self, location: &Location) -> Option<PackageId> {
        if self.states.contains_key(&Name::from(&*location.path)) {
            return self.load_location(location, None);
        }
        let files = self.files_at(location)?;
        let name = self.report(self.package_name(&files))??;
        let is_vendored_program = name.as_str() == "main" && location.path.starts_with("cmd/vendor/");
        if is_vendored_program { None } else { self.add(Name::from(&*location.path), location, files, None) }
    }

    fn load_named_files(&mut self, arguments: &[String]) -> Option<PackageId> {
        let paths: Vec<PathBuf> =
            arguments.iter().map(|argument| clean_path(&self.context.cwd.join(argument))).collect();
        let dir = paths[0].parent()?.to_owned();
        for (argument, path) in arguments.iter().zip(&paths) {
            let fault = match path.parent() {
                _ if !argument.ends_with(".go") => "named files must be .go files",
                _ if !self.context.disk.is_file(path) => "no such file",
                Some(parent) if parent != dir => "named files must all be in one directory",
                _ => continue,
            };
            return self.report(Err(Error::new(format_args!("{argument}: {fault}"))));
        }
        let files = self.report(Files::named(paths, self.context))?;
        let location = self.context.locate_named_files(&dir);
        let id = self.add(Name::from(NAMED_FILES_PATH), &location, files, None)?;
        let package = &mut self.graph.packages[id];
        (package.standard, package.module, package.language) = (false, None, self.context.toolchain.release.version);
        Some(id)
    }

    /// `import` is the place that asks for the package, unless the command line does.
    pub(crate) fn load_location(&mut self, location: &Location, import: Option<Pos>) -> Option<PackageId> {
        let path = Name::from(&*location.path);
        match self.states.get(&path) {
            Some(&State::Loaded(id)) => Some(id),
            Some(State::Failed) => None,
            Some(State::InProgress) => {
                self.fail(import, path, "import cycle not allowed; move what is shared to another package")
            }
            None => {
                self.states.insert(path, State::Failed);
                let files = self.files_at(location)?;
                self.add(path, location, files, import)
            }
        }
    }

    fn add(&mut self, path: Name, location: &Location, files: Files, import: Option<Pos>) -> Option<PackageId> {
        self.states.insert(path, State::InProgress);
        let before = self.errors.len();
        let id = self.read_package(path, location, files, import).map(|package| self.graph.packages.push(package));
        Error::blame(&mut self.errors[before..], path);
        self.states.insert(path, id.map_or(State::Failed, State::Loaded));
        id
    }

    fn read_package(
        &mut self,
        path: Name,
        location: &Location,
        mut files: Files,
        import: Option<Pos>,
    ) -> Option<Package> {
        let Some(name) = self.report(self.package_name(&files))? else {
            let reason = files.exclusion.unwrap_or("no Go files");
            return self.fail(import, path, &format!("{reason} in {}", location.dir.display()));
        };
        if let Err(fault) = self.paths.add("import", &path) {
            return self.fail(import, path, &fault);
        }
        if let Some(folder) = path.rsplit('/').next().filter(|folder| !is_plain_argument(folder)) {
            return self.fail(import, path, &format!("invalid input directory name {folder:?}"));
        }
        if self.context.modules().is_none() && !location.standard && path.as_str() != NAMED_FILES_PATH {
            self.report(import_comment::check(&path, &files.go))?;
        }
        let toolchain = &self.context.toolchain;
        if let Some(module) = &location.module
            && let Some(needed) = module.go.as_ref().filter(|needed| !toolchain.is_at_least(needed))
        {
            let fault = format!("module {} requires go >= {needed}, but this is {}", module.id, toolchain.version);
            return self.fail(import, path, &fault);
        }
        self.report(files.assign_to_c_compiler(location.standard && path.as_str() == "runtime/cgo"))?;
        self.chain.push(path);
        let mut imports = self.load_imports(&files.go, location);
        if files.uses_cgo() {
            imports = imports.and_then(|imports| self.with_cgo_imports(imports, location));
        }
        self.chain.pop();
        let embeds = self.report(self.context.resolve_embeds(&location.dir, &files.go));
        let is_program = name.as_str() == "main";
        let godebug = if is_program { self.context.default_godebug(location, &files.go) } else { Ok(String::new()) };
        Some(Package {
            default_godebug: self.report(godebug)?,
            path,
            name,
            dir: location.dir.clone(),
            standard: location.standard,
            module: location.module.clone(),
            language: location
                .module
                .as_ref()
                .map_or(self.context.toolchain.release.version, |module| module.language()),
            cgo: self.report(self.context.cgo_flags(&location.dir, &files.go))?,
            files,
            imports: imports?,
            embeds: embeds?,
            is_program,
            is_test_main: false,
            is_covered: false,
            for_test: None,
        })
    }

    /// The name that the files agree on, taken from the tests if there is nothing else.
    fn package_name(&self, files: &Files) -> Result<Option<Name>, Vec<Error>> {
        if let Some(first) = files.go.first() {
            let name = first.header.package.name;
            check_package_clauses(&files.go, name)?;
            return Ok(Some(name));
        }
        let TestFiles { internal, external } = files.read_tests(None, self.context)?;
        let name = internal.iter().chain(&external).map(|file| file.header.package.name).next();
        Ok(name.map(|name| Name::from(name.strip_suffix("_test").unwrap_or(&name))))
    }

    pub(crate) fn load_imports(&mut self, files: &[GoFile], importer: &Location) -> Option<BTreeMap<Name, PackageId>> {
        let (mut imports, served_before) = (FxHashMap::default(), self.serves_main_module);
        self.serves_main_module |= importer.is_in_main_module();
        for import in files.iter().flat_map(|file| &file.header.imports).filter(|it| it.path != name!("C")) {
            // A missing package is one fault, but a malformed path is one wherever it is written.
            let is_malformed = || check_import_path(&import.path).is_err();
            if imports.get(&import.path).is_none_or(|id: &Option<_>| id.is_none() && is_malformed()) {
                imports.insert(import.path, self.load_import(import.path, import.pos, importer));
            }
        }
        self.serves_main_module = served_before;
        imports.into_iter().map(|(path, id)| Some((path, id?))).collect()
    }

    /// Adds what the code that cgo generates imports, except where that would close a cycle.
    fn with_cgo_imports(
        &mut self,
        mut imports: BTreeMap<Name, PackageId>,
        importer: &Location,
    ) -> Option<BTreeMap<Name, PackageId>> {
        let paths: &[&str] = match &*importer.path {
            "runtime/cgo" if importer.standard => &[],
            "runtime/race" if importer.standard => &["runtime/cgo"],
            _ => &["runtime/cgo", "syscall"],
        };
        for &path in paths {
            imports.insert(path.into(), self.load_location(&self.context.standard_location(path), None)?);
        }
        Some(imports)
    }

    fn load_import(&mut self, path: Name, pos: Pos, importer: &Location) -> Option<PackageId> {
        let location = match self.locate_import(path, importer) {
            Ok(location) => location,
            Err(error @ Error { pos: Some(_), .. }) => return self.report(Err(error)),
            Err(error) => return self.fail(Some(pos), path, &error.message),
        };
        let modules = self.context.modules().filter(|_| self.serves_main_module);
        let required = modules.map_or(Ok(()), |modules| modules.check_required(&location, importer));
        if let Err(fault) = location.check_visible_from(importer).and(required) {
            return self.fail(Some(pos), path, &fault);
        }
        if path.contains("vendor/")
            && let Some((_, inner)) = format!("/{path}").rsplit_once("/vendor/")
        {
            return self.fail(Some(pos), path, &format!("{path} must be imported as {inner}"));
        }
        let id = self.load_location(&location, Some(pos))?;
        // A package's external tests are in its folder, and may import it whatever it is.
        match &self.graph[id] {
            package if !package.is_program && !package.files.go.is_empty() => Some(id),
            package if package.dir == importer.dir => Some(id),
            package if package.is_program => {
                self.fail(Some(pos), path, &format!("import \"{path}\" is a program, not an importable package"))
            }
            _ => self.fail(Some(pos), path, &format!("no non-test Go files in {}", location.dir.display())),
        }
    }

    fn locate_import(&mut self, path: Name, importer: &Location) -> Result<Arc<Location>> {
        let has_modules = self.context.modules().is_some();
        let same_for_all = if importer.standard { could_be_standard(&path) } else { has_modules };
        if let Some(location) = self.locations.get(&path).filter(|_| same_for_all) {
            return Ok(location.clone());
        }
        let location = Arc::new(self.context.locate(&path, Some(importer))?);
        if same_for_all && (location.standard || has_modules) {
            self.locations.insert(path, location.clone());
        }
        Ok(location)
    }

    /// Reports a fault of the package `path`, with the chain of imports that leads to it.
    pub(crate) fn fail<T>(&mut self, pos: Option<Pos>, path: Name, cause: &str) -> Option<T> {
        let mut message = cause.to_owned();
        if let [root, rest @ ..] = &self.chain[..] {
            message += &format!("\npackage {root}");
            message.extend(rest.iter().chain([&path]).map(|path| format!("\n\timports {}", path.escape_debug())));
        }
        self.errors.push(Error { pos, message, package: Some(path) });
        None
    }
}

pub(crate) fn check_package_clauses(files: &[GoFile], name: Name) -> Result<()> {
    let Some(stray) = files.iter().map(|file| file.header.package).find(|clause| clause.name != name) else {
        return Ok(());
    };
    Err(Error::at(
        stray.pos,
        format_args!(
            "found packages {name} and {} in one directory; give its files one package name, or move some",
            stray.name
        ),
    ))
}

impl Context {
    /// Reads a package's test files. Their imports keep the paths that were written.
    pub fn test_files(&self, package: &Package) -> Result<TestFiles, Vec<Error>> {
        package.files.read_tests(Some(package.name), self)
    }

    /// The path of the package that `importer` gets by writing `path`, if there is one.
    pub fn resolve_import(&self, path: &str, importer: &Package) -> Option<String> {
        Some(self.locate(path, Some(&self.location_of(importer))).ok()?.path)
    }

    pub(crate) fn location_of(&self, package: &Package) -> Location {
        if package.is_named_files() {
            return self.locate_named_files(&package.dir);
        }
        Location {
            path: package.path.to_string(),
            dir: package.dir.clone(),
            standard: package.standard,
            module: package.module.clone(),
        }
    }

    /// The files see what a package in their folder would, and in GOPATH mode may have relative imports too.
    fn locate_named_files(&self, dir: &Path) -> Location {
        let nowhere = Location {
            path: NAMED_FILES_PATH.to_owned(),
            dir: self.seen_from_gopath(dir),
            standard: false,
            module: None,
        };
        self.locate_folder(dir)
            .ok()
            .filter(|location| location.standard || location.module.is_some())
            .unwrap_or(nowhere)
    }
}

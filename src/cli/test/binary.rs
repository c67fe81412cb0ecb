//! Builds a package's test binary, and puts it where the flags say.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use ingot_base::Session;
use ingot_driver::{Output, ProgramKey};
use ingot_load::{Context, Error, Graph, Loader, Package, PackageId, SourceFile};
use tempfile::TempDir;

use super::super::args::TestArgs;
use super::super::build::{NOWHERE, names_folder};
use super::Tester;

const PROFILES: [&str; 4] = ["blockprofile", "cpuprofile", "memprofile", "mutexprofile"];

pub enum Built {
    Binary(Binary),
    /// The same tests have passed before, with this output.
    Passed(Vec<u8>),
    NoTestFiles,
}

pub struct Binary {
    pub path: PathBuf,
    /// Only one that is not kept has them.
    pub temporary: Option<(ProgramKey, TempDir)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// Finding the files and their imports.
    Setup,
    Build,
}

/// Refuses the flags with which results would be written over another package's, or into another's module.
pub fn check_destinations(args: &TestArgs, context: &Context, packages: &[&Package]) -> Result<(), Error> {
    let is_foreign = |it: &&&Package| {
        it.standard && !context.cwd.starts_with(&context.toolchain.root)
            || it.module.as_ref().is_some_and(|it| !it.is_main)
    };
    if let Some(package) = packages.iter().find(is_foreign).filter(|_| args.test_flag("fuzz").is_some()) {
        return Err(Error::new(format_args!(
            "cannot use -fuzz flag on {}, which is outside the main module",
            package.path
        )));
    }
    if packages.len() < 2 {
        return Ok(());
    }
    if let Some(name) = PROFILES.into_iter().chain(["trace", "fuzz"]).find(|name| args.test_flag(name).is_some()) {
        return Err(Error::new(format_args!("cannot use -{name} flag with multiple packages")));
    }
    match args.output.as_deref() {
        Some(path) if path == Path::new(NOWHERE) => Ok(()),
        Some(path) if !names_folder(path) => Err(Error::new("with multiple packages, -o must name a directory")),
        None if !args.compile_only => Ok(()),
        _ => check_distinct_names(packages),
    }
}

fn check_distinct_names(packages: &[&Package]) -> Result<(), Error> {
    let mut owners = HashMap::new();
    for package in packages {
        if let Some(other) = owners.insert(package.executable_name(), package.path) {
            let (name, path) = (package.executable_name(), package.path);
            return Err(Error::new(format_args!("cannot write test binary {name}.test for both {other} and {path}")));
        }
    }
    Ok(())
}

impl Tester<'_> {
    /// Each test has a graph of its own, since it changes the package under test for all that import it.
    pub(super) fn build(&self, package: &Package) -> Result<Built, (Step, Vec<Error>)> {
        let mut loader = Loader::new(self.context);
        // A path may mean nothing outside GOPATH, and a folder of another module may lie within the main one.
        let is_dependency = package.module.as_ref().is_some_and(|module| !module.is_main);
        let own = [if is_dependency { package.path.to_string() } else { package.dir.display().to_string() }];
        let named = loader.load(if package.is_named_files() { &self.args.what.packages } else { &own });
        let main = named.first().and_then(|&id| loader.load_test(id));
        let graph = loader.finish().map_err(|errors| (Step::Setup, errors))?;
        // They are the package with its own tests, and its external tests.
        let beside = |main: PackageId| graph[main].imports.values().copied().filter(|&id| graph[id].dir == package.dir);
        let judged: Vec<_> = main.map_or(named.clone(), |main| beside(main).collect());
        let checks = self.args.vet.clone().unwrap_or_default();
        let built = std::thread::scope(|scope| {
            let vet = scope.spawn(Session::carry(|| self.builder.vet(&graph, &judged, &checks)));
            let built = match main {
                Some(main) => self.build_binary(package, &graph, main),
                None => self.builder.build(&graph, &named, &[]).map(|()| Built::NoTestFiles),
            };
            let verdict = vet.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            built.and_then(|built| verdict.map(|()| built))
        });
        built.map_err(|errors| (Step::Build, errors))
    }

    /// It is never kept in the cache, since the next edit would leave it there unused.
    fn build_binary(&self, package: &Package, graph: &Graph, main: PackageId) -> Result<Built, Vec<Error>> {
        if let Some(path) = self.place_to_keep(package) {
            self.builder.build(graph, &[main], &[Output { package: main, path: path.clone() }])?;
            return Ok(Built::Binary(Binary { path, temporary: None }));
        }
        let program = self.builder.program(graph, main)?;
        if let Some(output) = self.repeatable(package, program.key()).and_then(|run| run.earlier_output()) {
            return Ok(Built::Passed(output));
        }
        let folder = self.builder.scratch()?;
        // Tracebacks name the generated file, so it lies beside the binary.
        for file @ SourceFile { path, .. } in graph[main].files.sources() {
            fs::write(folder.path().join(path), file.bytes()?).map_err(Error::io(path))?;
        }
        Ok(Built::Binary(Binary { path: program.build_in(folder.path())?, temporary: Some((program.key(), folder)) }))
    }

    /// pprof needs the binary that made a profile.
    fn place_to_keep(&self, package: &Package) -> Option<PathBuf> {
        let (args, here) = (self.args, &self.context.cwd);
        let stem = if package.is_named_files() { package.name.to_string() } else { package.executable_name() };
        let name = format!("{stem}.test{}", self.context.target.executable_suffix());
        match &args.output {
            Some(path) if path == Path::new(NOWHERE) && !args.compile_only => None,
            Some(path) if names_folder(path) => Some(here.join(path).join(name)),
            Some(path) => Some(here.join(path)),
            None => {
                (args.compile_only || PROFILES.iter().any(|it| args.test_flag(it).is_some())).then(|| here.join(name))
            }
        }
    }
}

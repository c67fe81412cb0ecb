//! Builds a package's test binary, and puts it where the flags say.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ingot_driver::Output;
use ingot_load::{Error, Loader, Package};

use super::super::args::TestArgs;
use super::super::build::{NOWHERE, names_folder};
use super::Tester;

const PROFILES: [&str; 4] = ["blockprofile", "cpuprofile", "memprofile", "mutexprofile"];

pub enum Built {
    Binary(PathBuf),
    NoTestFiles,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// Finding the files and their imports.
    Setup,
    Build,
}

/// Refuses the flags with which one package's results would overwrite another's.
pub fn check_for_many(args: &TestArgs, packages: &[&Package]) -> Result<(), Error> {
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
        let folder = [package.dir.display().to_string()];
        let named = loader.load(if package.is_named_files() { &self.args.what.packages } else { &folder });
        let main = named.first().and_then(|&id| loader.load_test(id));
        let graph = loader.finish().map_err(|errors| (Step::Setup, errors))?;
        let built = match (main, self.place_to_keep(package)) {
            (None, _) => self.builder.build(&graph, &named, &[]).map(|()| Built::NoTestFiles),
            (Some(main), None) => self.builder.build_to_run(&graph, main).map(Built::Binary),
            (Some(main), Some(path)) => {
                let output = Output { package: main, path: path.clone() };
                self.builder.build(&graph, &[main], &[output]).map(|()| Built::Binary(path))
            }
        };
        built.map_err(|errors| (Step::Build, errors))
    }

    /// pprof needs the binary that made a profile.
    fn place_to_keep(&self, package: &Package) -> Option<PathBuf> {
        let (args, here) = (self.args, &self.context.cwd);
        let name = format!("{}.test{}", package.executable_name(), self.context.target.executable_suffix());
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

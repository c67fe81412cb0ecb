//! Which profile guides the compiling of a program and of all that it imports.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use ingot_base::clean_path;
use ingot_load::{Error, Graph, PackageId};
use ingot_profile::Profile;

use crate::Builder;

const DEFAULT_NAME: &str = "default.pgo";

/// The value of `-pgo`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ProfileChoice {
    /// The `default.pgo` beside each program, if it has one.
    #[default]
    Automatic,
    Off,
    File(PathBuf),
}

impl FromStr for ProfileChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<ProfileChoice, String> {
        match text {
            "auto" => Ok(ProfileChoice::Automatic),
            "off" => Ok(ProfileChoice::Off),
            "" => Err("expected auto, off or a file".into()),
            path => Ok(ProfileChoice::File(path.into())),
        }
    }
}

/// A profile, and where it was read.
#[derive(Clone)]
pub(crate) struct ChosenProfile {
    pub path: PathBuf,
    pub contents: Arc<Profile>,
}

pub(crate) fn read(path: &Path) -> Result<Arc<Profile>, Error> {
    let bytes = std::fs::read(path).map_err(Error::io(path))?;
    let damaged = |damage| Error::new(format_args!("{}: not a CPU profile: {damage}", path.display()));
    Ok(Arc::new(Profile::parse(&bytes).map_err(damaged)?))
}

impl Builder<'_> {
    fn profile_path(&self, graph: &Graph, id: PackageId) -> Option<PathBuf> {
        let package = &graph[id];
        let tests_program = || {
            let mut beside = graph.packages.values().filter(|other| other.dir == package.dir && !other.is_test_main);
            beside.any(|other| other.name.as_str() == "main")
        };
        match &self.flags.profile {
            ProfileChoice::Off => None,
            ProfileChoice::File(path) => Some(clean_path(&self.context.cwd.join(path))),
            ProfileChoice::Automatic if !package.is_program || package.is_test_main && !tests_program() => None,
            ProfileChoice::Automatic => Some(package.dir.join(DEFAULT_NAME)).filter(|path| path.exists()),
        }
    }

    pub(crate) fn profile_of(&self, graph: &Graph, id: PackageId) -> Result<Option<ChosenProfile>, Error> {
        let Some(path) = self.profile_path(graph, id) else { return Ok(None) };
        let contents = self.shared.profiles.lock().entry(path.clone()).or_insert_with(|| read(&path)).clone()?;
        Ok(Some(ChosenProfile { path, contents }))
    }

    /// Runs `build` for each group of the packages that has one profile, or none. They share no compiled package.
    pub(crate) fn for_each_profile(
        &self,
        graph: &Graph,
        named: &[PackageId],
        build: impl Fn(&[PackageId], Option<ChosenProfile>) -> Result<(), Vec<Error>>,
    ) -> Result<(), Vec<Error>> {
        let mut packages = Vec::from_iter(named.iter().map(|&id| (self.profile_path(graph, id), id)));
        packages.sort_by(|a, b| a.0.cmp(&b.0));
        let mut errors: Vec<Error> = Vec::new();
        for group in packages.chunk_by(|a, b| a.0 == b.0) {
            let members = Vec::from_iter(group.iter().map(|&(_, id)| id));
            let built = self.profile_of(graph, members[0]).map_err(Vec::from).and_then(|it| build(&members, it));
            // An import that the groups have in common fails in each.
            let earlier = Vec::from_iter(errors.iter().map(Error::to_string));
            errors.extend(built.err().into_iter().flatten().filter(|error| !earlier.contains(&error.to_string())));
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

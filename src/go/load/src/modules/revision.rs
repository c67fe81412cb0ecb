//! The Git commit that a main module is built from, and the version that follows from it.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Module;
use super::version::Semver;
use crate::error::{Error, Result};
use crate::locate::path_below;
use crate::{Context, Package};

/// The folder by which the root of each system's repositories is known.
const MARKS: [&str; 6] = [".hg", GIT, ".svn", ".bzr", ".fslckout", "_FOSSIL_"];
const GIT: &str = ".git";

#[derive(Clone, Debug)]
pub struct Revision {
    /// A new repository has none.
    pub commit: Option<Commit>,
    pub is_modified: bool,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    /// Such as `2026-01-02T15:04:05Z`.
    pub time: String,
    /// A tag or a pseudo-version. Without a go.mod at the root, it is not known whose the tags are.
    pub version: Option<String>,
}

impl Context {
    /// `None` unless the package is a main module's, and is in one Git repository with its go.mod and the current
    /// folder. If it `is_required`, much of that is an error instead.
    pub fn revision(&self, package: &Package, is_required: bool) -> Result<Option<Revision>> {
        let module = package.module.as_deref().filter(|module| module.is_main);
        let Some((module, dir)) = module.and_then(|module| Some((module, module.dir.as_deref()?))) else {
            return Ok(None);
        };
        let find = || {
            let Some(here @ (root, mark)) = self.repository(&self.cwd)? else { return Ok(None) };
            let has_git = self.env.path_list("PATH").iter().any(|it| it.join(format!("git{EXE_SUFFIX}")).is_file());
            let obstacle = match () {
                () if !dir.starts_with(root) && !root.starts_with(dir) => return Ok(None),
                () if mark != GIT => "ingot reads only Git repositories",
                () if !has_git => "there is no git on PATH",
                () if self.repository(&package.dir)? != Some(here) || self.repository(dir)? != Some(here) => {
                    "the package, its go.mod and the current folder are not in one repository"
                }
                () => return module.revision_in(root, dir).map(Some),
            };
            if is_required { Err(Error::new(obstacle)) } else { Ok(None) }
        };
        find()
            .map_err(|error| Error::new(format_args!("cannot record the commit: {error}; build with -buildvcs=false")))
    }

    /// The root and the mark of the innermost. Only Git's may nest, since another system's files could steer Git.
    fn repository<'a>(&self, dir: &'a Path) -> Result<Option<(&'a Path, &'static str)>> {
        let marks =
            |dir: &'a Path| MARKS.into_iter().filter(|mark| dir.join(mark).exists()).map(move |mark| (dir, mark));
        let mut found = dir.ancestors().flat_map(marks);
        let first = found.next();
        match first.zip(found.find(|other| other.1 != GIT || first.is_some_and(|first| first.1 != GIT))) {
            Some((first, other)) if self.env.debug_setting("allowmultiplevcs") != Some("1") => {
                let [first, other] = [first, other].map(|(dir, mark)| dir.join(mark));
                Err(Error::new(format_args!("multiple VCS detected: {} and {}", first.display(), other.display())))
            }
            _ => Ok(first),
        }
    }
}

impl Module {
    fn revision_in(&self, root: &Path, dir: &Path) -> Result<Revision> {
        let is_modified = !git(root, &["status", "--porcelain"])?.is_empty();
        let date = "--date=format-local:%Y-%m-%dT%H:%M:%SZ";
        let log =
            git(root, &["-c", "log.showsignature=false", "log", "-1", "--format=%H %cd", date]).unwrap_or_default();
        let Some((id, time)) = log.trim().split_once(' ') else { return Ok(Revision { commit: None, is_modified }) };

        // The tags of a module below the root begin with its folder.
        let prefix = path_below(root, dir).filter(|below| !below.is_empty()).map(|below| below + "/");
        let major = self.id.major_in_path();
        let predates_modules =
            major.is_none() && prefix.is_none() && git(root, &["cat-file", "-e", "HEAD:go.mod"]).is_err();
        let newest = |filter: &str| -> Result<Option<String>> {
            let tags = git(root, &["tag", filter, "HEAD"])?;
            let versions = tags.lines().filter_map(|tag| tag.strip_prefix(prefix.as_deref().unwrap_or_default()));
            let fits = |number: u64| major.map_or(number <= 1 || predates_modules, |major| number == major);
            let valid = versions.filter(|text| Semver::parse(text).is_some_and(|version| fits(version.numbers[0])));
            Ok(valid.max_by_key(|text| Semver::parse(text)).map(str::to_owned))
        };
        let version = match newest("--points-at")? {
            Some(tag) => tag,
            None => pseudo_version(newest("--merged")?.as_deref(), major.unwrap_or(0), time, id),
        };
        let has_root_module = root.join("go.mod").is_file();
        let is_incompatible = major.is_none() && Semver::parse(&version).is_some_and(|it| it.numbers[0] > 1);
        let suffix = match (is_incompatible, is_modified) {
            (true, true) => "+incompatible.dirty",
            (true, false) => "+incompatible",
            (false, true) => "+dirty",
            (false, false) => "",
        };
        Ok(Revision {
            commit: Some(Commit {
                id: id.to_owned(),
                time: time.to_owned(),
                version: has_root_module.then(|| version + suffix),
            }),
            is_modified,
        })
    }
}

/// It sorts after `latest` and before any release that could follow.
fn pseudo_version(latest: Option<&str>, major: u64, time: &str, commit: &str) -> String {
    let base = match latest.zip(latest.and_then(Semver::parse)) {
        None => format!("v{major}.0.0-"),
        Some((_, Semver { numbers: [major, minor, patch], is_release: true, .. })) => {
            format!("v{major}.{minor}.{}-0.", patch + 1)
        }
        Some((prerelease, _)) => format!("{prerelease}.0."),
    };
    format!("{base}{}-{commit:.12}", time.replace(|c: char| !c.is_ascii_digit(), ""))
}

fn git(root: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    crate::search_absolute_folders(&mut command)
        .args(arguments)
        .current_dir(root)
        .env("TZ", "UTC")
        .stdin(Stdio::null());
    let output = command.output().map_err(Error::io(Path::new("git")))?;
    if !output.status.success() {
        return Err(Error::new(format_args!(
            "git in {}: {}",
            root.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

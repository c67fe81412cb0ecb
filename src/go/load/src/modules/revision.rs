//! The Git commit that a main module is built from, and the version that follows from it.

use std::path::Path;
use std::process::{Command, Stdio};

use super::Module;
use super::version::Semver;
use crate::error::{Error, Result};
use crate::locate::path_below;

#[derive(Clone, Debug)]
pub struct Revision {
    pub commit: String,
    /// Such as `2026-01-02T15:04:05Z`.
    pub time: String,
    pub is_modified: bool,
    /// A tag or a pseudo-version.
    pub version: String,
}

impl Module {
    /// `None` unless it is a main module in a Git repository.
    pub fn revision(&self) -> Result<Option<Revision>> {
        let Some(dir) = self.dir.as_deref().filter(|_| self.is_main) else { return Ok(None) };
        let Some(root) = dir.ancestors().find(|dir| dir.join(".git").exists()) else { return Ok(None) };
        let is_modified = !git(root, &["status", "--porcelain"])?.is_empty();
        let date = "--date=format-local:%Y-%m-%dT%H:%M:%SZ";
        let log = git(root, &["-c", "log.showsignature=false", "log", "-1", "--format=%H %cd", date])?;
        let (commit, time) = log.trim().split_once(' ').ok_or_else(|| Error::new("git log named no commit"))?;

        // The tags of a module below the root begin with its folder.
        let prefix = path_below(root, dir).filter(|below| !below.is_empty()).map(|below| below + "/");
        let major = self.id.major_in_path();
        let newest = |filter: &str| -> Result<Option<String>> {
            let tags = git(root, &["tag", filter, "HEAD"])?;
            let versions = tags.lines().filter_map(|tag| tag.strip_prefix(prefix.as_deref().unwrap_or_default()));
            let fits = |number: u64| major.map_or(number <= 1, |major| number == major);
            let valid = versions.filter(|text| Semver::parse(text).is_some_and(|version| fits(version.numbers[0])));
            Ok(valid.max_by_key(|text| Semver::parse(text)).map(str::to_owned))
        };
        let version = match newest("--points-at")? {
            Some(tag) => tag,
            None => pseudo_version(newest("--merged")?.as_deref(), major.unwrap_or(0), time, commit),
        };
        let version = if is_modified { version + "+dirty" } else { version };
        Ok(Some(Revision { commit: commit.to_owned(), time: time.to_owned(), is_modified, version }))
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

//! The installed Go, whose library ingot compiles and whose assembler and linker it runs.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_release::Release;

use crate::error::{Error, Result};
use crate::modules::FullVersion;
use crate::{Env, Target};

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub root: PathBuf,
    /// Such as `go1.26.3`.
    pub version: String,
    pub release: &'static Release,
}

/// What go.mod and the build ask of an installation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs<'a> {
    /// The version on the `go` line, which is required.
    pub go: Option<&'a str>,
    /// The version on the `toolchain` line, which is only preferred.
    pub suggested: Option<&'a str>,
    pub cgo: bool,
    pub cover: bool,
    pub race: bool,
}

impl Toolchain {
    /// The first installation that meets the needs, and ingot's own.
    pub fn find(env: &Env, needs: &Needs) -> Result<Toolchain> {
        let (mut suitable, mut faults) = (None, String::new());
        for root in candidates(env)? {
            match Toolchain::open(&root, needs) {
                Ok(found) if needs.suggested.is_none_or(|version| found.is_at_least(version)) => return Ok(found),
                Ok(found) => _ = suitable.get_or_insert(found),
                Err(fault) => faults += &format!("\n\t{}: {fault}", root.display()),
            }
        }
        let needed = Release::known_names();
        suitable.ok_or_else(|| match faults.as_str() {
            "" => Error::new(format_args!("found no Go, need {needed}: put its go command on PATH, or set GOROOT")),
            _ => Error::new(format_args!("no suitable Go, need {needed}:{faults}")),
        })
    }

    fn open(root: &Path, needs: &Needs) -> Result<Toolchain, String> {
        let text = fs::read_to_string(root.join("VERSION")).map_err(|_| "found no Go here (no VERSION file)")?;
        let version = text.lines().next().unwrap_or_default().trim();
        let toolchain =
            Toolchain { root: root.to_owned(), version: version.to_owned(), release: Release::of(version)? };
        if let Some(required) = needs.go.filter(|required| !toolchain.is_at_least(required)) {
            return Err(format!("found {version}, but go.mod requires go >= {required}"));
        }
        let parts = [
            ("the runtime's source", root.join("src/runtime"), true),
            ("an assembler for this machine", toolchain.tool("asm"), true),
            ("a linker for this machine", toolchain.tool("link"), true),
            ("cgo", toolchain.tool("cgo"), needs.cgo),
            ("the tool for -cover", toolchain.tool("cover"), needs.cover),
            ("the library for -race", root.join("src/runtime/race/internal/amd64v1/race_linux.syso"), needs.race),
        ];
        match parts.iter().find(|(_, path, is_needed)| *is_needed && !path.exists()) {
            Some((part, path, _)) => {
                Err(format!("found {version}, but it lacks {part}: {} is missing", path.display()))
            }
            None => Ok(toolchain),
        }
    }

    pub(crate) fn is_at_least(&self, version: &str) -> bool {
        FullVersion::parse(&self.version) >= FullVersion::parse(version)
    }

    pub fn sources(&self) -> PathBuf {
        self.root.join("src")
    }

    pub fn tool_dir(&self) -> PathBuf {
        let (os, arch) = Target::host();
        self.root.join(format!("pkg/tool/{os}_{arch}"))
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.tool_dir().join(format!("{name}{EXE_SUFFIX}"))
    }

    pub fn go_command(&self) -> Command {
        let mut command = Command::new(self.root.join(format!("bin/go{EXE_SUFFIX}")));
        if std::env::var_os("GOROOT").is_some() {
            command.env("GOROOT", &self.root);
        }
        command
    }
}

/// A `GOROOT` is the only candidate under `GOTOOLCHAIN=local`, or if it holds no Go at all, which is a mistake.
fn candidates(env: &Env) -> Result<Vec<PathBuf>> {
    let named = env.path("GOROOT").map(|root| std::path::absolute(&root).map_err(Error::io(&root))).transpose()?;
    let mut roots = Vec::from_iter(named);
    if roots.iter().all(|root| env.get("GOTOOLCHAIN") != Some("local") && root.join("VERSION").is_file()) {
        for root in roots_on_path(env).chain(downloaded_roots(env)) {
            if !roots.contains(&root) {
                roots.push(root);
            }
        }
    }
    Ok(roots)
}

/// The go command sits in `bin` under its root, except that some packagers put the root beside that `bin`.
fn roots_on_path(env: &Env) -> impl Iterator<Item = PathBuf> {
    env.path_list("PATH").into_iter().filter_map(|folder| {
        let command = folder.join(format!("go{EXE_SUFFIX}")).canonicalize().ok().filter(|path| path.is_file())?;
        let prefix = command.parent()?.parent()?;
        let beside = [prefix.join("go"), prefix.join("lib/go")].into_iter().find(|root| root.join("VERSION").is_file());
        Some(beside.filter(|_| !prefix.join("VERSION").is_file()).unwrap_or_else(|| prefix.to_owned()))
    })
}

/// What `golang.org/dl` and the go command's own toolchain switching have installed, newest first.
fn downloaded_roots(env: &Env) -> impl Iterator<Item = PathBuf> {
    let places = [
        (env.home().map(|home| home.join("sdk")), "go"),
        (env.module_cache().map(|cache| cache.join("golang.org")), "toolchain@v0.0.1-go"),
    ];
    let mut roots = Vec::new();
    for (folder, prefix) in places {
        for entry in folder.and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten() {
            if let Some(version) = entry.file_name().to_string_lossy().strip_prefix(prefix) {
                roots.push((FullVersion::parse(version), entry.path()));
            }
        }
    }
    roots.sort();
    roots.into_iter().rev().map(|(_, root)| root)
}

//! The installed Go, whose library ingot compiles and whose assembler and linker it runs.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use ingot_syntax::GoVersion;

use crate::error::{Error, Result};
use crate::modules::Release;
use crate::{Env, Target};

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub root: PathBuf,
    /// Such as `go1.26.3`.
    pub version: String,
}

impl Toolchain {
    /// The first installation that suits ingot and is at least `required`. `GOROOT`, if set, is the only candidate.
    pub fn find(env: &Env, required: Option<&str>) -> Result<Toolchain> {
        let mut found = String::new();
        let mut try_root = |root: PathBuf| {
            Toolchain::open(&root, required).map_err(|fault| found += &format!("\n\t{}: {fault}", root.display())).ok()
        };
        let toolchain = match env.path("GOROOT") {
            Some(root) => try_root(std::path::absolute(&root).map_err(Error::io(&root))?),
            None => {
                roots_on_path(env).find_map(&mut try_root).or_else(|| downloaded_roots(env).find_map(&mut try_root))
            }
        };
        let needed = GoVersion::LATEST.0;
        toolchain.ok_or_else(|| match found.as_str() {
            "" => {
                Error::new(format_args!("found no Go, need Go 1.{needed}: put its go command on PATH, or set GOROOT"))
            }
            _ => Error::new(format_args!("no suitable Go, need Go 1.{needed}:{found}")),
        })
    }

    fn open(root: &Path, required: Option<&str>) -> Result<Toolchain, String> {
        let text = fs::read_to_string(root.join("VERSION")).map_err(|_| "found no Go here (no VERSION file)")?;
        let version = text.lines().next().unwrap_or_default().trim();
        if GoVersion::parse(version) != Some(GoVersion::LATEST) {
            return Err(format!("found {version}, need {}", GoVersion::LATEST));
        }
        if let Some(required) = required.filter(|required| Release::parse(required) > Release::parse(version)) {
            return Err(format!("found {version}, but go.mod requires go >= {required}"));
        }
        let toolchain = Toolchain { root: root.to_owned(), version: version.to_owned() };
        match [toolchain.tool("asm"), toolchain.tool("link"), root.join("src/runtime")]
            .iter()
            .find(|path| !path.exists())
        {
            Some(missing) => Err(format!("found {version}, but {} is missing", missing.display())),
            None => Ok(toolchain),
        }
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

    pub fn go_command(&self) -> PathBuf {
        self.root.join(format!("bin/go{EXE_SUFFIX}"))
    }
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
                roots.push((Release::parse(version), entry.path()));
            }
        }
    }
    roots.sort();
    roots.into_iter().rev().map(|(_, root)| root)
}

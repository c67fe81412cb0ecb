//! The installed Go, whose library ingot compiles and whose assembler and linker it runs.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_release::Release;

use crate::error::{Error, Result};
use crate::modules::FullVersion;
use crate::switching::{Switch, VersionLines, switch};
use crate::{Env, Target, installations};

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
    /// `None` in GOPATH mode, where the go command never switches toolchains.
    pub lines: Option<VersionLines<'a>>,
    pub cgo: bool,
    pub cover: bool,
    /// The target, under `-race`.
    pub race: Option<Target>,
}

impl Toolchain {
    /// The one that the go command would use. No other ever stands in for it.
    pub fn find(env: &Env, needs: &Needs) -> Result<Toolchain> {
        let mut root = Toolchain::local_root(env)?;
        let in_root = |root: &Path, fault| Error::new(format_args!("{}: {fault}", root.display()));
        if let (Some(setting), Some(lines)) = (env.get("GOTOOLCHAIN"), needs.lines) {
            let local = read_version(&root).map_err(|fault| in_root(&root, fault))?;
            if let Some(Switch { name, cause, may_download }) = switch(setting, &local, lines)? {
                if Release::of(&name).is_err() {
                    return Err(Error::new(format_args!("{cause}, but ingot knows only {}", Release::known_names())));
                }
                let found = installations::named(env, &root, &name, may_download);
                root = found.map_err(|error| Error::new(format_args!("{cause}: {error}")))?;
            }
        }
        Toolchain::open(&root, needs).map_err(|fault| in_root(&root, fault))
    }

    /// The go command of any release, which switches toolchains by itself.
    pub fn local_go_command(env: &Env) -> Result<Command> {
        Ok(installations::go_command(&Toolchain::local_root(env)?))
    }

    pub fn local_root(env: &Env) -> Result<PathBuf> {
        installations::local(env).ok_or_else(|| {
            let needed = Release::known_names();
            Error::new(format_args!("found no Go, need {needed}: put its own go command on PATH, or set GOROOT"))
        })
    }

    fn open(root: &Path, needs: &Needs) -> Result<Toolchain, String> {
        let version = &read_version(root)?;
        let release = Release::of(version).map_err(|fault| format!("{fault}; GOTOOLCHAIN can name one"))?;
        let toolchain = Toolchain { root: root.to_owned(), version: version.clone(), release };
        if let Some(required) = needs.lines.and_then(|lines| lines.go).filter(|go| !toolchain.is_at_least(go)) {
            return Err(format!(
                "found {version}, but go.mod requires go >= {required}; GOTOOLCHAIN=auto fetches that"
            ));
        }
        let detector = needs.race.map(|Target { os, arch, .. }| match arch {
            "amd64" => format!("src/runtime/race/internal/amd64v1/race_{os}.syso"),
            _ => format!("src/runtime/race/race_{os}_{arch}.syso"),
        });
        let parts = [
            ("the runtime's source", root.join("src/runtime"), true),
            ("an assembler for this machine", toolchain.tool("asm"), true),
            ("a linker for this machine", toolchain.tool("link"), true),
            ("cgo", toolchain.tool("cgo"), needs.cgo),
            ("the tool for -cover", toolchain.tool("cover"), needs.cover),
            ("the library for -race", root.join(detector.unwrap_or_default()), needs.race.is_some()),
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
        installations::go_command(&self.root)
    }
}

fn read_version(root: &Path) -> Result<String, String> {
    let text = fs::read_to_string(root.join("VERSION")).map_err(|_| "found no Go here (no VERSION file)")?;
    Ok(text.lines().next().unwrap_or_default().trim().to_owned())
}

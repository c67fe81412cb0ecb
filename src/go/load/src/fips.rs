//! `GOFIPS140`, which turns FIPS 140 mode on and may replace the cryptographic module by a frozen copy.

use std::fs;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::locate::{Location, join_path, strip_path_prefix};
use crate::{Env, Toolchain};

pub(crate) const MODULE: &str = "crypto/internal/fips140";

#[derive(Clone, Debug)]
pub struct Fips {
    /// `latest`, or that of a frozen copy.
    pub version: String,
    /// The folder of the frozen copy's top package.
    pub(crate) frozen: Option<PathBuf>,
}

impl Fips {
    pub(crate) fn from_env(env: &Env, toolchain: &Toolchain) -> Result<Option<Fips>> {
        let name = match env.get("GOFIPS140") {
            None | Some("off") => return Ok(None),
            Some("latest") => return Ok(Some(Fips { version: "latest".to_owned(), frozen: None })),
            Some(name) => name,
        };
        // A name is that of an archive, or of a text file that names one.
        let library = toolchain.root.join("lib/fips140");
        let alias = fs::read_to_string(library.join(format!("{name}.txt")));
        let version = alias.as_deref().map_or(name, str::trim).to_owned();
        if name.contains(['/', '\\']) || !library.join(format!("{version}.zip")).is_file() {
            let library = library.display();
            return Err(Error::new(format_args!("unknown GOFIPS140={name}: want off, latest or a name in {library}")));
        }
        Ok(Some(Fips { frozen: Some(unpack(env, toolchain, &version)?), version }))
    }

    /// Such as `fips140v1.0`.
    pub(crate) fn tag(&self) -> Option<String> {
        self.frozen.as_ref()?;
        Some(format!("fips140{}", self.version.split('.').take(2).collect::<Vec<_>>().join(".")))
    }

    /// A package of the frozen copy has the version in its path, whether or not its importer writes that.
    pub(crate) fn locate(&self, path: &str) -> Option<Location> {
        let (frozen, below) = (self.frozen.as_ref()?, strip_path_prefix(path, MODULE)?);
        let below = strip_path_prefix(below, &self.version).unwrap_or(below);
        let path = join_path(&join_path(MODULE, &self.version), below);
        Some(Location { path, dir: frozen.join(below).components().collect(), standard: true, module: None })
    }
}

/// The go command checks the archive and unpacks it into the module cache, whenever it loads a package.
fn unpack(env: &Env, toolchain: &Toolchain, version: &str) -> Result<PathBuf> {
    let cache = env.module_cache().ok_or_else(|| Error::new("GOFIPS140 needs a module cache: set GOMODCACHE"))?;
    let folder = cache.join(format!("golang.org/fips140@{version}/fips140/{version}"));
    let is_partial = cache.join(format!("cache/download/golang.org/fips140/@v/{version}.partial")).exists();
    if folder.is_dir() && !is_partial {
        return Ok(folder);
    }
    let mut command = toolchain.go_command();
    command.current_dir(&toolchain.root).args(["list", "unsafe"]).env("GOMODCACHE", cache);
    command.envs([("GOFIPS140", version), ("GOTOOLCHAIN", "local"), ("GOWORK", "off"), ("GOFLAGS", "-mod=readonly")]);
    command.env("GO111MODULE", "on");
    let output = command.output().map_err(Error::io(command.get_program().as_ref()))?;
    if !output.status.success() {
        return Err(Error::new(String::from_utf8_lossy(&output.stderr).trim_end()));
    }
    Ok(folder)
}

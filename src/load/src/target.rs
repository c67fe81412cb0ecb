//! The system that a build is for, and the build tags that follow from it.

use ingot_syntax::GoVersion;
use rustc_hash::FxHashSet;

use crate::Env;
use crate::error::{Error, Result};

const SYSTEMS: [&str; 3] = ["darwin", "linux", "windows"];
const PROCESSORS: [&str; 2] = ["amd64", "arm64"];

/// The words that restrict a file when they end its name.
const SYSTEM_SUFFIXES: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris wasip1 windows zos";
const PROCESSOR_SUFFIXES: &str = "386 amd64 amd64p32 arm arm64 arm64be armbe loong64 mips mips64 mips64le mips64p32 \
    mips64p32le mipsle ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub os: &'static str,
    pub arch: &'static str,
    /// The value of `GOAMD64` or `GOARM64`.
    pub level: &'static str,
}

impl Target {
    /// The `GOOS` and `GOARCH` of this machine.
    pub fn host() -> (&'static str, &'static str) {
        use std::env::consts::{ARCH, OS};
        let arch = match ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        (if OS == "macos" { "darwin" } else { OS }, arch)
    }

    pub(crate) fn from_env(env: &Env) -> Result<Target> {
        let (host_os, host_arch) = Target::host();
        let (os, arch) = (env.get("GOOS").unwrap_or(host_os), env.get("GOARCH").unwrap_or(host_arch));
        let known = |choices: &[&'static str], word| choices.iter().copied().find(|&choice| choice == word);
        let (Some(os), Some(arch)) = (known(&SYSTEMS, os), known(&PROCESSORS, arch)) else {
            let (systems, processors) = (SYSTEMS.join(", "), PROCESSORS.join(", "));
            return Err(Error::new(format_args!(
                "unsupported GOOS/GOARCH pair {os}/{arch}: GOOS must be one of {systems}, and GOARCH one of {processors}"
            )));
        };
        let mut target = Target { os, arch, level: "" };
        let (key, levels) = (target.level_variable(), target.levels());
        let level = env.get(key).unwrap_or(levels[0]);
        target.level = known(levels, level).ok_or_else(|| {
            Error::new(format_args!("unsupported {key}={level}: must be one of {}", levels.join(", ")))
        })?;
        Ok(target)
    }

    pub fn level_variable(&self) -> &'static str {
        if self.arch == "amd64" { "GOAMD64" } else { "GOARM64" }
    }

    fn levels(&self) -> &'static [&'static str] {
        if self.arch == "amd64" { &["v1", "v2", "v3", "v4"] } else { &["v8.0"] }
    }

    /// The experiments that Go 1.26 turns on by default, in the order of an object's header line.
    pub fn experiments(&self) -> impl Iterator<Item = &'static str> {
        ["regabiwrappers", "regabiargs", "dwarf5", "greenteagc", "randomizedheapbase64"]
            .into_iter()
            .filter(|&name| name != "dwarf5" || self.os != "darwin")
    }

    pub fn executable_suffix(&self) -> &'static str {
        if self.os == "windows" { ".exe" } else { "" }
    }
}

/// The build tags that hold.
#[derive(Debug)]
pub(crate) struct Tags(FxHashSet<String>);

impl Tags {
    pub fn new(target: &Target, requested: &[String]) -> Tags {
        let mut tags: FxHashSet<_> = [target.os, target.arch, "gc"].into_iter().map(str::to_owned).collect();
        tags.extend((target.os != "windows").then(|| "unix".to_owned()));
        tags.extend((1..=GoVersion::LATEST.0).map(|minor| GoVersion(minor).to_string()));
        tags.extend(target.experiments().map(|name| format!("goexperiment.{name}")));
        let levels = target.levels().iter().filter(|&&level| level <= target.level);
        tags.extend(levels.map(|level| format!("{}.{level}", target.arch)));
        tags.extend(requested.iter().cloned());
        Tags(tags)
    }

    pub fn has(&self, tag: &str) -> bool {
        self.0.contains(tag)
    }

    /// Applies the suffixes `_GOOS`, `_GOARCH` and `_GOOS_GOARCH`, which `_test` may follow.
    pub fn admit_file_name(&self, name: &str) -> bool {
        let is_in = |list: &str, word| list.split_ascii_whitespace().any(|known| known == word);
        let stem = name.split('.').next().unwrap_or(name);
        let Some((rest, last)) = stem.strip_suffix("_test").unwrap_or(stem).rsplit_once('_') else { return true };
        if is_in(PROCESSOR_SUFFIXES, last) {
            let system = rest.rsplit_once('_').map(|(_, word)| word).filter(|word| is_in(SYSTEM_SUFFIXES, word));
            return self.has(last) && system.is_none_or(|system| self.has(system));
        }
        !is_in(SYSTEM_SUFFIXES, last) || self.has(last)
    }
}

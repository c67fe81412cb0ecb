//! The system that a build is for, and the build tags that follow from it.

use ingot_processor::{PROCESSORS, Processor, SYSTEMS};
use ingot_release::{Experiments, GoVersion, Release};
use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::{Env, Settings};

/// The words that restrict a file when they end its name.
const SYSTEM_SUFFIXES: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd \
    openbsd plan9 solaris wasip1 windows zos";
const PROCESSOR_SUFFIXES: &str = "386 amd64 amd64p32 arm arm64 arm64be armbe loong64 mips mips64 mips64le mips64p32 \
    mips64p32le mipsle ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub os: &'static str,
    pub arch: &'static str,
    pub processor: &'static Processor,
    /// The value of the processor's level variable.
    pub level: &'static str,
    pub cgo: bool,
}

impl Target {
    /// The `GOOS` and `GOARCH` of this machine.
    pub fn host() -> (&'static str, &'static str) {
        use std::env::consts::{ARCH, OS};
        let arch = Processor::host().map_or(ARCH, |processor| processor.name);
        (if OS == "macos" { "darwin" } else { OS }, arch)
    }

    pub fn from_env(env: &Env) -> Result<Target> {
        let (host_os, host_arch) = Target::host();
        let (os, arch) = (env.get("GOOS").unwrap_or(host_os), env.get("GOARCH").unwrap_or(host_arch));
        let pairs = SYSTEMS.iter().flat_map(|&os| PROCESSORS.map(|processor| (os, processor)));
        let pairs = pairs.filter(|(os, processor)| processor.systems.contains(os));
        let Some((os, processor)) = pairs.clone().find(|pair| (pair.0, pair.1.name) == (os, arch)) else {
            let pairs = Vec::from_iter(pairs.map(|(os, processor)| format!("{os}/{}", processor.name))).join(", ");
            return Err(Error::new(format_args!("unsupported GOOS/GOARCH pair {os}/{arch}: must be one of {pairs}")));
        };
        let (key, levels) = (processor.level_variable, processor.levels);
        let level = env.get(key).unwrap_or(processor.default_level);
        let level = processor.level(level).ok_or_else(|| {
            Error::new(format_args!("unsupported {key}={level}: must be one of {}", levels.join(" ")))
        })?;
        let target = Target { os, arch: processor.name, processor, level, cgo: false };
        let cgo = match env.get("CGO_ENABLED") {
            Some(value @ ("0" | "1")) => value == "1",
            _ => (os, arch) == (host_os, host_arch) && target.has_c_compiler(env),
        };
        Ok(Target { cgo, ..target })
    }

    /// Only on macOS does the detector do without a C library.
    pub(crate) fn check_race_detector(&self) -> Result<()> {
        if !self.processor.race_systems.contains(&self.os) {
            return Err(Error::new(format_args!("-race is not supported on {}/{}", self.os, self.arch)));
        }
        if !self.cgo && self.os != "darwin" {
            return Err(Error::new("-race needs cgo: set CGO_ENABLED=1"));
        }
        Ok(())
    }

    /// For C and for C++.
    pub fn default_c_compilers(&self) -> (&'static str, &'static str) {
        if matches!(self.os, "darwin" | "freebsd" | "openbsd") { ("clang", "clang++") } else { ("gcc", "g++") }
    }

    fn has_c_compiler(&self, env: &Env) -> bool {
        let name = format!("{}{}", self.default_c_compilers().0, std::env::consts::EXE_SUFFIX);
        env.get("CC").is_some() || env.path_list("PATH").iter().any(|folder| folder.join(&name).is_file())
    }

    pub fn level_variable(&self) -> &'static str {
        self.processor.level_variable
    }

    /// The program that can run this target's executables here, if they need one and one exists.
    pub fn emulator(&self) -> Option<String> {
        let (os, arch) = Target::host();
        let runs_natively = self.arch == arch || (self.arch, arch) == ("386", "amd64");
        (self.os == "linux" && os == "linux" && !runs_natively).then(|| format!("qemu-{}", self.processor.triple_name))
    }

    pub fn experiments(&self, release: &Release, env: &Env) -> Result<Experiments> {
        let text = env.get("GOEXPERIMENT").unwrap_or_default();
        let experiments = Experiments::new(release, self.os, text).map_err(Error::new)?;
        Ok(if self.processor.has_register_abi { experiments } else { experiments.without_register_abi() })
    }

    pub fn executable_suffix(&self) -> &'static str {
        if self.os == "windows" { ".exe" } else { "" }
    }
}

/// The build tags that hold.
#[derive(Debug)]
pub(crate) struct Tags(FxHashSet<String>);

impl Tags {
    pub fn new(release: &Release, experiments: &Experiments, target: &Target, settings: &Settings) -> Tags {
        let mut tags: FxHashSet<_> = [target.os, target.arch, "gc"].into_iter().map(str::to_owned).collect();
        tags.extend((target.os != "windows").then(|| "unix".to_owned()));
        tags.extend((1..=release.version.0).map(|minor| GoVersion(minor).to_string()));
        tags.extend(experiments.enabled.iter().map(|name| format!("goexperiment.{name}")));
        tags.extend(target.processor.tags(target.level));
        tags.extend([("cgo", target.cgo), ("race", settings.race)].iter().filter(|it| it.1).map(|it| it.0.to_owned()));
        tags.extend(settings.tags.iter().cloned());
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

//! The flags that affect compiling and linking.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use ingot_compile::Options;
use ingot_load::{Context, Package, Target};
use ingot_release::packages::guides_fuzzer;
use ingot_release::{Experiments, Release};

use crate::ProfileChoice;
use crate::rewrites::Rewrites;

#[derive(Clone, Debug, Default)]
pub struct BuildFlags {
    /// The number of threads; one for each processor by default.
    pub jobs: Option<NonZeroUsize>,
    /// Ignore what is in the cache.
    pub rebuild_all: bool,
    pub trim_paths: bool,
    /// Whether programs record their Git commit. `None` is for where Git can tell.
    pub record_revision: Option<bool>,
    pub mode: BuildMode,
    pub profile: ProfileChoice,
    /// `-n`: only tell what there is to do.
    pub dry_run: bool,
    /// `-work`: the folder for the tools' files, which are then kept.
    pub work: Option<PathBuf>,
    /// Count the branches that are taken, for `test -fuzz`.
    pub guide_fuzzer: bool,
    /// Report the machine code of the packages that were named.
    pub listing: bool,
    /// For each package, the last that matches it applies.
    pub compiler: Vec<CompilerFlags>,
    pub assembler: Vec<ToolFlags>,
    /// Likewise for each program.
    pub linker: Vec<ToolFlags>,
}

/// The value of `-buildmode`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BuildMode {
    #[default]
    Executable,
    PositionIndependent,
    StaticLibrary,
    SharedLibrary,
}

impl BuildMode {
    pub const ALL: [BuildMode; 4] =
        [BuildMode::Executable, BuildMode::PositionIndependent, BuildMode::StaticLibrary, BuildMode::SharedLibrary];

    pub fn name(self) -> &'static str {
        match self {
            BuildMode::Executable => "exe",
            BuildMode::PositionIndependent => "pie",
            BuildMode::StaticLibrary => "c-archive",
            BuildMode::SharedLibrary => "c-shared",
        }
    }

    /// A library for C programs.
    pub fn is_library(self) -> bool {
        matches!(self, BuildMode::StaticLibrary | BuildMode::SharedLibrary)
    }
}

/// One value of `-ldflags` or `-asmflags`: `[pattern=]flags`.
#[derive(Clone, Debug)]
pub struct ToolFlags {
    pub(crate) text: String,
    pattern: Option<String>,
    pub(crate) words: Vec<String>,
}

impl FromStr for ToolFlags {
    type Err = String;

    fn from_str(text: &str) -> Result<ToolFlags, String> {
        let (pattern, words) = split_pattern(text)?;
        Ok(ToolFlags { text: text.to_owned(), pattern, words })
    }
}

impl ToolFlags {
    pub fn ask_for_external_link(&self) -> bool {
        let words: Vec<_> = self.words.iter().flat_map(|word| word.trim_start_matches('-').split('=')).collect();
        words.windows(2).any(|pair| pair == ["linkmode", "external"])
    }
}

fn split_pattern(text: &str) -> Result<(Option<String>, Vec<String>), String> {
    match text.split_once('=').filter(|_| !text.trim_start().starts_with(['-', '"', '\''])) {
        Some((pattern, words)) => Ok((Some(pattern.trim().to_owned()), split_quoted(words)?)),
        None => Ok((None, split_quoted(text)?)),
    }
}

/// Splits a flag's value at blanks. Quotes around a whole word protect the blanks in it.
pub fn split_quoted(text: &str) -> Result<Vec<String>, String> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => rest[1..].split_once(first).ok_or_else(|| format!("unterminated quote in {text}"))?,
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    Ok(words)
}

/// One value of `-gcflags`: `[pattern=]flags`.
#[derive(Clone, Debug, Default)]
pub struct CompilerFlags {
    pub text: String,
    /// Without one, the flags are for the packages that were named.
    pattern: Option<String>,
    no_optimise: bool,
    no_inline: bool,
    explain: bool,
    listing: bool,
    /// By default, as `-race` says.
    check_pointers: Option<bool>,
    count_edges: bool,
    pub(crate) rewrites: Rewrites,
}

impl FromStr for CompilerFlags {
    type Err = String;

    fn from_str(text: &str) -> Result<CompilerFlags, String> {
        let (pattern, words) = split_pattern(text)?;
        let mut flags = CompilerFlags { text: text.to_owned(), pattern, ..CompilerFlags::default() };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match &*word {
                "-N" => flags.no_optimise = true,
                "-l" => flags.no_inline = true,
                "-m" | "-m=1" | "-m=2" => flags.explain = true,
                "-S" => flags.listing = true,
                // It asks for all errors, which are always reported.
                "-e" => {}
                "-d=checkptr" | "-d=checkptr=1" => flags.check_pointers = Some(true),
                "-d=checkptr=0" => flags.check_pointers = Some(false),
                "-d=libfuzzer" => flags.count_edges = true,
                "-trimpath" => flags.rewrites = Rewrites::parse(&words.next().ok_or("-trimpath needs a value")?),
                _ if let Some(text) = word.strip_prefix("-trimpath=") => flags.rewrites = Rewrites::parse(text),
                _ => {
                    return Err(format!(
                        "compiler flag {word} is not supported; -N, -l, -m, -S, -e, -trimpath and -d=checkptr are"
                    ));
                }
            }
        }
        Ok(flags)
    }
}

/// Flags without a pattern are for the packages that were named.
fn applies(pattern: &Option<String>, context: &Context, package: &Package, is_named: bool) -> bool {
    pattern.as_deref().map_or(is_named, |pattern| context.pattern_selects(pattern, package))
}

impl CompilerFlags {
    pub(crate) fn options(
        &self,
        release: &'static Release,
        experiments: &Experiments,
        target: &Target,
        go_version: &str,
        race: bool,
    ) -> Options {
        let CompilerFlags { no_optimise, no_inline, explain, listing, .. } = *self;
        Options {
            level: target.processor.level_number(target.level),
            sized_allocators: experiments.sized_allocators,
            race,
            check_pointers: self.check_pointers.unwrap_or(race),
            count_edges: self.count_edges,
            no_optimise,
            no_inline,
            uniform: (no_optimise || no_inline) && self.pattern.as_deref() == Some("all"),
            explain,
            listing,
            ..Options::new(release, target.os, target.arch, object_header(experiments, target, go_version))
        }
    }
}

impl BuildFlags {
    pub(crate) fn for_linker(&self, context: &Context, program: &Package) -> Option<&ToolFlags> {
        self.linker.iter().rfind(|flags| applies(&flags.pattern, context, program, true))
    }

    pub(crate) fn for_assembler(&self, context: &Context, package: &Package, is_named: bool) -> &[String] {
        let flags = self.assembler.iter().rfind(|flags| applies(&flags.pattern, context, package, is_named));
        flags.map_or(&[], |flags| &flags.words)
    }

    fn for_compiler(&self, context: &Context, package: &Package, is_named: bool) -> CompilerFlags {
        let flags = self.compiler.iter().rfind(|flags| applies(&flags.pattern, context, package, is_named));
        flags.cloned().unwrap_or_default()
    }

    pub(crate) fn options(&self, context: &Context, package: &Package, is_named: bool) -> Options {
        let mut flags = self.for_compiler(context, package, is_named);
        flags.listing |= self.listing && is_named;
        flags.count_edges |= self.guide_fuzzer && guides_fuzzer(&package.path);
        let Context { toolchain, experiments, target, settings, .. } = context;
        let options = flags.options(toolchain.release, experiments, target, &toolchain.version, settings.race);
        Options { shared: self.mode.is_library(), ..options }
    }

    pub(crate) fn rewrites(&self, context: &Context, package: &Package, is_named: bool) -> Rewrites {
        let mut rewrites = self.for_compiler(context, package, is_named).rewrites;
        if self.trim_paths {
            // External tests are in the folder of the package that they test.
            let tested = package.for_test.filter(|tested| package.path.strip_suffix("_test") == Some(tested));
            let path = tested.unwrap_or(package.path);
            let trimmed = match &package.module {
                Some(module) => path.replacen(&module.id.path, &module.id.to_string(), 1),
                None => path.to_string(),
            };
            rewrites.0.push((package.dir.clone(), trimmed.into()));
        }
        rewrites
    }
}

/// The linker refuses an object whose first line is not exactly this.
fn object_header(experiments: &Experiments, target @ Target { os, arch, level, .. }: &Target, version: &str) -> String {
    let experiments = experiments.enabled.join(",");
    format!("go object {os} {arch} {version} {}={level} X:{experiments}", target.level_variable())
}

/// For a package whose types are only checked, for Go's tools. The target need not be one of ingot's.
pub(crate) fn options_to_describe(release: &'static Release, os: &str, arch: &str, version: &str) -> Options {
    Options { describe: true, ..Options::new(release, os, arch, format!("go object {os} {arch} {version}")) }
}

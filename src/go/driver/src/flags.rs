//! The flags that affect compiling and linking.

use std::num::NonZeroUsize;
use std::str::FromStr;

use ingot_compile::Options;
use ingot_load::{Context, Package, Target};
use ingot_release::{Experiments, Release};

#[derive(Clone, Debug, Default)]
pub struct BuildFlags {
    /// The number of threads; one for each processor by default.
    pub jobs: Option<NonZeroUsize>,
    /// Ignore what is in the cache.
    pub rebuild_all: bool,
    pub trim_paths: bool,
    /// Whether programs record their Git commit. `None` is for where Git can tell.
    pub record_revision: Option<bool>,
    /// `-buildmode=pie`
    pub position_independent: bool,
    /// Report the machine code of the packages that were named.
    pub listing: bool,
    /// For each package, the last that matches it applies.
    pub compiler: Vec<CompilerFlags>,
    /// Likewise for each program.
    pub linker: Vec<LinkerFlags>,
}

/// One value of `-ldflags`: `[pattern=]flags`.
#[derive(Clone, Debug)]
pub struct LinkerFlags {
    pub(crate) text: String,
    pattern: Option<String>,
    pub(crate) words: Vec<String>,
}

impl FromStr for LinkerFlags {
    type Err = String;

    fn from_str(text: &str) -> Result<LinkerFlags, String> {
        let (pattern, words) = split_pattern(text)?;
        Ok(LinkerFlags { text: text.to_owned(), pattern, words })
    }
}

impl LinkerFlags {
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
}

impl FromStr for CompilerFlags {
    type Err = String;

    fn from_str(text: &str) -> Result<CompilerFlags, String> {
        let (pattern, words) = split_pattern(text)?;
        let mut flags = CompilerFlags { text: text.to_owned(), pattern, ..CompilerFlags::default() };
        for word in words {
            match &*word {
                "-N" => flags.no_optimise = true,
                "-l" => flags.no_inline = true,
                "-m" | "-m=1" | "-m=2" => flags.explain = true,
                "-S" => flags.listing = true,
                // It asks for all errors, which are always reported.
                "-e" => {}
                _ => return Err(format!("compiler flag {word} is not supported; -N, -l, -m, -S and -e are")),
            }
        }
        Ok(flags)
    }
}

impl CompilerFlags {
    fn apply_to(&self, context: &Context, package: &Package, is_named: bool) -> bool {
        self.pattern.as_deref().map_or(is_named, |pattern| context.pattern_selects(pattern, package))
    }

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
            release,
            goos: target.os.to_owned(),
            goarch: target.arch.to_owned(),
            level: target.processor.level_number(target.level),
            object_header: object_header(experiments, target, go_version),
            sized_allocators: experiments.sized_allocators,
            race,
            no_optimise,
            no_inline,
            uniform: (no_optimise || no_inline) && self.pattern.as_deref() == Some("all"),
            explain,
            listing,
        }
    }
}

impl BuildFlags {
    pub(crate) fn for_linker(&self, context: &Context, program: &Package) -> Option<&LinkerFlags> {
        let applies =
            |flags: &&LinkerFlags| flags.pattern.as_ref().is_none_or(|it| context.pattern_selects(it, program));
        self.linker.iter().rfind(applies)
    }

    pub(crate) fn options(&self, context: &Context, package: &Package, is_named: bool) -> Options {
        let flags = self.compiler.iter().rfind(|flags| flags.apply_to(context, package, is_named));
        let mut flags = flags.cloned().unwrap_or_default();
        flags.listing |= self.listing && is_named;
        let Context { toolchain, experiments, target, settings, .. } = context;
        flags.options(toolchain.release, experiments, target, &toolchain.version, settings.race)
    }
}

/// The linker refuses an object whose first line is not exactly this.
fn object_header(experiments: &Experiments, target @ Target { os, arch, level, .. }: &Target, version: &str) -> String {
    let experiments = experiments.enabled.join(",");
    format!("go object {os} {arch} {version} {}={level} X:{experiments}", target.level_variable())
}

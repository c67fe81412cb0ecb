//! The `#cgo` lines above `import "C"`, which give the C compiler and the linker their flags.

use std::path::Path;

use ingot_base::Pos;
use ingot_syntax::Constraint;
use regex_lite::Regex;

use crate::error::{Error, Result};
use crate::{Context, GoFile};

/// Building someone else's package must not run their code, as `-fplugin=` or `@file` could make the compiler do.
const SAFE_FOR_COMPILER: &str = r"(?x)
    -[DU][A-Za-z_]\w*(=[^@]*)? | -[FI][^@-].* | -O\w* | -g[\w=-]* | -W[\w=+-]* | -Wa,-mbig-obj | -Wp,-[DU]\w+(=[^@,]*)?
  | --?std(lib)?=[\w+]+ | -m[\w=.+-]+ | -x[\w+-]+ | --sysroot=[^@-].* | --param=[\w=-]+
  | -f(no-)?(asynchronous-unwind-tables|blocks|builtin[\w-]*|cf-protection[\w=]*|common|constant-cfstrings|data-sections
      |diagnostics-[\w=-]+|exceptions|fast-math|fp-contract=\w+|function-sections|inline[\w-]*|lto|math-errno|modules
      |ms-extensions|objc-[\w-]+|omit-frame-pointer|openmp[\w-]*|permissive|pic|PIC|pie|PIE|plt|rtti|sanitize=[\w,-]+
      |(un)?signed-char|stack-[\w=-]+|strict-\w+|template-depth[=-]\d+|tls-model=[\w-]+|tree-vectorize|unroll-loops
      |visibility[\w=-]+|wrapv|(debug|file|macro)-prefix-map=[^@]+)
  | -(ansi|pedantic|pedantic-errors|pipe|pthread|static|v|w)";
const SAFE_FOR_LINKER: &str = r"(?x)
    -[FLl][^@-].* | -O\w* | -g\w* | -m[\w=.+-]+ | -f(no-)?(pic|PIC|pie|PIE|lto|openmp|sanitize=[\w,-]+)
  | -(pic|PIC|pie|PIE|no-pie|pthread|rdynamic|shared|static[\w+-]*|v) | --?stdlib=[\w+]+ | --sysroot=[^@-].*
  | -Wl(,(-B(dynamic|static|symbolic[\w-]*) | -E | -O\d | -s | -z,[\w=-]+ | -[lL][^,@-][^,]*
      | --?(rpath|rpath-link|R|framework|undefined|sectcreate|wrap)[=,][^,@-][^,]*
      | --(no-)?(allow-[\w-]+|as-needed|export-dynamic|gc-sections|undefined|warn-[\w-]+|whole-archive)
      | --(start|end)-group | --(push|pop)-state | --(disable|enable)-new-dtags | --(hash-style|unresolved-symbols)=[\w-]+))+
  | [\w/.].*\.(a|o|obj|dll|dylib|so|tbd)(\.[\d.]+)?";
/// Flags whose value is the next word.
const TAKE_VALUE: [&str; 12] =
    ["-D", "-F", "-I", "-L", "-U", "-arch", "-framework", "-include", "-isysroot", "-isystem", "-l", "-x"];

/// What a package's `#cgo` lines ask for.
#[derive(Clone, Debug, Default)]
pub struct CgoFlags {
    pub preprocessor: Vec<String>,
    pub c: Vec<String>,
    pub cxx: Vec<String>,
    pub linker: Vec<String>,
    /// Arguments for `pkg-config`.
    pub packages: Vec<String>,
}

impl Context {
    pub(crate) fn cgo_flags(&self, dir: &Path, files: &[GoFile]) -> Result<CgoFlags> {
        let mut flags = CgoFlags::default();
        for (pos, line) in files.iter().filter(|file| file.uses_cgo()).flat_map(preamble) {
            if let Some(rest) = line.trim().strip_prefix("#cgo").filter(|rest| rest.starts_with([' ', '\t'])) {
                self.add_cgo_line(rest, dir, &mut flags).map_err(|message| Error::at(pos, message))?;
            }
        }
        Ok(flags)
    }

    fn add_cgo_line(&self, line: &str, dir: &Path, flags: &mut CgoFlags) -> Result<(), String> {
        if matches!(line.split_whitespace().next(), Some("noescape" | "nocallback")) {
            return Ok(());
        }
        let (head, arguments) = line.split_once(':').ok_or("invalid #cgo line: no colon")?;
        let (condition, verb) = head.trim().rsplit_once([' ', '\t']).unwrap_or(("", head.trim()));
        let alternatives = |word| Constraint::parse(word).unwrap_or_else(|_| Constraint::parse_legacy(word));
        let holds = condition.split_whitespace().any(|word| alternatives(word).holds(&|tag| self.tags.has(tag)));
        if !holds && !condition.is_empty() {
            return Ok(());
        }
        let mut words = shell_words(arguments).ok_or("invalid #cgo line: unterminated quote")?;
        words.iter_mut().for_each(|word| *word = word.replace("${SRCDIR}", &dir.to_string_lossy()));
        let list = match verb {
            "CPPFLAGS" => &mut flags.preprocessor,
            "CFLAGS" => &mut flags.c,
            "CXXFLAGS" => &mut flags.cxx,
            "LDFLAGS" => &mut flags.linker,
            "pkg-config" => {
                let is_odd = |word: &&String| word.starts_with(['-', '@']) && *word != "--static";
                words.iter().find(is_odd).map_or(Ok(()), |word| Err(format!("invalid pkg-config argument {word}")))?;
                flags.packages.extend(words);
                return Ok(());
            }
            "FFLAGS" => return Ok(()),
            _ => return Err(format!("invalid #cgo verb {verb}")),
        };
        make_paths_absolute(&mut words, dir);
        self.vet_cgo_flags(verb, &words)?;
        list.extend(words);
        Ok(())
    }

    /// Refuses what is not known to be harmless, unless `CGO_<verb>_ALLOW` matches it.
    pub fn vet_cgo_flags(&self, verb: &str, words: &[String]) -> Result<(), String> {
        let whole = |pattern: &str| Regex::new(&format!("^(?:{pattern})$"));
        let from_env = |suffix| {
            let key = format!("CGO_{verb}_{suffix}");
            self.env.get(&key).map(whole).transpose().map_err(|error| format!("{key}: {error}"))
        };
        let safe = whole(if verb == "LDFLAGS" { SAFE_FOR_LINKER } else { SAFE_FOR_COMPILER });
        let (safe, allowed, refused) = (safe.expect("the pattern is valid"), from_env("ALLOW")?, from_env("DISALLOW")?);
        let matches = |regex: &Option<Regex>, word| regex.as_ref().is_some_and(|regex| regex.is_match(word));
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let is_safe = match TAKE_VALUE.contains(&word.as_str()) {
                true => words.next().is_some_and(|value| !value.starts_with(['-', '@'])),
                false => safe.is_match(word),
            };
            if matches(&refused, word) || !is_safe && !matches(&allowed, word) {
                return Err(format!("invalid flag in #cgo {verb}: {word} (to permit it, set CGO_{verb}_ALLOW)"));
            }
        }
        Ok(())
    }
}

/// The lines of the comments that stand directly above each `import "C"`.
fn preamble(file: &GoFile) -> Vec<(Pos, String)> {
    let comments = ingot_syntax::comments(file.source.path_name(), &file.source.bytes);
    let mut lines = Vec::new();
    for import in file.header.imports.iter().filter(|import| import.path.as_str() == "C") {
        let before = &comments[..comments.partition_point(|comment| comment.pos < import.pos)];
        // The first may be one line further up, above `import (`.
        let mut reach = import.pos.line.saturating_sub(2);
        let adjacent = before.iter().rev().take_while(|comment| {
            let last_line = comment.pos.line + comment.text.matches('\n').count() as u32;
            last_line >= std::mem::replace(&mut reach, comment.pos.line - 1)
        });
        for comment in &before[before.len() - adjacent.count()..] {
            let place = |line| Pos { line, col: 0, ..comment.pos };
            lines.extend((comment.pos.line..).map(place).zip(comment.text.lines().map(str::to_owned)));
        }
    }
    lines
}

/// The linker runs in another folder than the package's.
fn make_paths_absolute(words: &mut [String], dir: &Path) {
    let mut is_path = false;
    for word in words {
        if std::mem::replace(&mut is_path, matches!(word.as_str(), "-I" | "-L")) {
            *word = dir.join(&word).display().to_string();
        } else if let Some((flag @ ("-I" | "-L"), path)) = word.split_at_checked(2).filter(|_| !is_path) {
            *word = format!("{flag}{}", dir.join(path).display());
        }
    }
}

/// Splits at blanks that no quote or backslash protects. `None` if a quote is left open.
pub fn shell_words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().push(characters.next()?),
            '"' | '\'' if quote.is_none_or(|open| open == character) => {
                quote = quote.xor(Some(character));
                word.get_or_insert_default();
            }
            _ if character.is_whitespace() && quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

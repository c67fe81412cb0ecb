//! The `#cgo` lines above `import "C"`, which give the C compiler and the linker their flags.

use std::path::Path;

use ingot_base::Pos;
use ingot_syntax::{Comment, Constraint};

use ingot_base::clean_path;

use crate::cgo_safety::check_pkg_config;
use crate::error::{Error, Result};
use crate::{Context, GoFile};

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
        let preambles = files.iter().filter(|file| file.uses_cgo()).map(preamble).collect::<Result<Vec<_>>>()?;
        for (pos, line) in preambles.into_iter().flatten() {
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
                words.retain(|word| word != "--");
                check_pkg_config(&words)?;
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
}

/// The lines of the comments that stand directly above each import of "C" or, failing that, above a declaration that
/// imports nothing else.
fn preamble(file: &GoFile) -> Result<Vec<(Pos, String)>> {
    let comments = ingot_syntax::comments(file.source.path_name(), &file.source.bytes()?);
    let mut lines = Vec::new();
    for import in &file.header.cgo_imports {
        let mut places = [import.path].into_iter().chain(import.own_keyword);
        let found = places.find_map(|pos| Some(directly_above(&comments, pos)).filter(|run| !run.is_empty()));
        for comment in found.unwrap_or_default() {
            let place = |line| Pos { line, col: 0, ..comment.pos };
            lines.extend((comment.pos.line..).map(place).zip(comment.text.lines().map(str::to_owned)));
        }
    }
    Ok(lines)
}

fn directly_above(comments: &[Comment], pos: Pos) -> &[Comment] {
    let before = &comments[..comments.partition_point(|comment| comment.pos < pos)];
    let mut next_line = pos.line;
    let adjacent = before.iter().rev().take_while(|comment| {
        let last_line = comment.pos.line + comment.text.matches('\n').count() as u32;
        !comment.follows_code && last_line + 1 >= std::mem::replace(&mut next_line, comment.pos.line)
    });
    &before[before.len() - adjacent.count()..]
}

/// The linker runs in another folder than the package's.
fn make_paths_absolute(words: &mut [String], dir: &Path) {
    let mut is_path = false;
    for word in words {
        if std::mem::replace(&mut is_path, matches!(word.as_str(), "-I" | "-L")) {
            *word = clean_path(&dir.join(&word)).display().to_string();
        } else if let Some((flag @ ("-I" | "-L"), path)) = word.split_at_checked(2).filter(|_| !is_path) {
            *word = format!("{flag}{}", clean_path(&dir.join(path)).display());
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

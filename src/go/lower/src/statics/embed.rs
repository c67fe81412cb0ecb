//! The data behind `//go:embed`.

use std::collections::BTreeMap;

use ingot_base::Diagnostic;
use ingot_data::Symbols;
use ingot_object::go::{Data, RelocKind};
use ingot_ssa::{word_align, word_size};
use ingot_types::Embed;

use super::write_string;

/// A name, the contents, and a hash that package `embed` never reads.
fn entry_bytes() -> u64 {
    4 * word_size() + 16
}

#[derive(Clone, Debug)]
pub struct EmbedPattern {
    pub pattern: String,
    /// Each match as its path below the package's directory, with slashes, and its contents.
    pub files: Vec<(String, Vec<u8>)>,
}

type Files<'a> = BTreeMap<&'a str, &'a [u8]>;

pub(super) fn matching_files<'a>(directive: &Embed, known: &'a [EmbedPattern]) -> Result<Files<'a>, Diagnostic> {
    let mut files = Files::new();
    for pattern in &directive.patterns {
        let Some(matched) = known.iter().find(|known| known.pattern == *pattern) else {
            let message = format!("invalid go:embed: build system did not map pattern: {pattern}");
            return Err(Diagnostic::new(directive.pos, message));
        };
        files.extend(matched.files.iter().map(|(name, contents)| (name.as_str(), contents.as_slice())));
    }
    Ok(files)
}

pub(super) fn only_file<'a>(directive: &Embed, files: &Files<'a>) -> Result<&'a [u8], Diagnostic> {
    let message = || format!("invalid go:embed: multiple files for type {}", directive.global.ty());
    let only = files.values().next().filter(|_| files.len() == 1);
    only.copied().ok_or_else(|| Diagnostic::new(directive.global.pos(), message()))
}

/// An `embed.FS` is a pointer to a slice of entries.
pub(super) fn write_file_system(symbols: &Symbols, variable: &mut Data, files: &Files) {
    let entries = entries(files);
    let count = entries.len() as u64;
    let array = symbols.constant(count * entry_bytes(), word_align(), |data| {
        for (offset, (name, contents)) in (0..).step_by(entry_bytes() as usize).zip(entries) {
            write_string(symbols, data, offset, name.as_bytes());
            write_string(symbols, data, offset + 2 * word_size(), contents);
        }
        Some(())
    });
    let slice = symbols.constant(3 * word_size(), word_align(), |data| {
        data.set_reloc(0, RelocKind::Address, array?, 0).set_int(word_size(), word_size(), count).set_int(
            2 * word_size(),
            word_size(),
            count,
        );
        Some(())
    });
    variable.set_reloc(0, RelocKind::Address, slice.expect("the entries are constant"), 0);
}

/// The files and their directories, whose names end in a slash, in the order that `embed` searches them in.
fn entries<'a>(files: &Files<'a>) -> Vec<(&'a str, &'a [u8])> {
    let mut all = files.clone();
    all.extend(files.keys().flat_map(|name| name.match_indices('/').map(|(at, _)| (&name[..=at], &[][..]))));
    let mut all = Vec::from_iter(all);
    all.sort_by_key(|&(name, _)| {
        let name = name.trim_end_matches('/');
        name.rsplit_once('/').unwrap_or((".", name))
    });
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_of_one_directory_are_adjacent() {
        let files = Files::from_iter(["p", "q/r", "q/s/t", "q/v", "w"].map(|name| (name, &[][..])));
        let names: Vec<&str> = entries(&files).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["p", "q/", "w", "q/r", "q/s/", "q/v", "q/s/t"]);
    }
}

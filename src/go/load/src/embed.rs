//! Finds the files that `//go:embed` patterns name.

use std::collections::BTreeMap;
use std::path::Path;

use crate::disk::{Disk, Entry};
use crate::error::{Error, Result};
use crate::names::is_packaged;
use crate::{Context, GoFile};

/// For each pattern, the sorted slash-separated paths of its files, relative to the package's folder.
pub type Embeds = BTreeMap<String, Vec<String>>;

impl Context {
    pub(crate) fn resolve_embeds(&self, dir: &Path, files: &[GoFile]) -> Result<Embeds> {
        let follows_links = self.env.debug_setting("embedfollowsymlinks") == Some("1");
        let mut embeds = Embeds::new();
        for embed in files.iter().flat_map(|file| &file.header.embeds) {
            for pattern in &embed.patterns {
                let files = files_of(&self.disk, dir, pattern, follows_links)
                    .map_err(|fault| Error::at(embed.pos, format_args!("pattern {pattern}: {fault}")))?;
                embeds.insert(pattern.clone(), files);
            }
        }
        Ok(embeds)
    }
}

fn files_of(disk: &Disk, dir: &Path, pattern: &str, follows_links: bool) -> Result<Vec<String>, String> {
    let (glob, with_hidden) = pattern.strip_prefix("all:").map_or((pattern, false), |glob| (glob, true));
    let mut matches = vec![String::new()];
    for element in glob.split('/') {
        let element = Glob::parse(element).ok_or("invalid pattern syntax")?;
        let mut deeper = Vec::new();
        for parent in matches.iter().filter(|parent| disk.is_dir(&dir.join(parent))) {
            let names = names_in(disk, &dir.join(parent))?.into_iter().filter(|name| element.matches(name));
            deeper.extend(names.map(|name| child_path(parent, &name)));
        }
        matches = deeper;
    }
    let mut files = Vec::new();
    for path in matches {
        check_match(disk, dir, &path, follows_links)?;
        if disk.is_file(&dir.join(&path)) {
            files.push(path);
            continue;
        }
        let before = files.len();
        collect(disk, dir, &path, with_hidden, &mut files)?;
        if files.len() == before {
            return Err(format!("cannot embed directory {path}: contains no embeddable files"));
        }
    }
    files.sort();
    if files.is_empty() { Err("no matching files found".to_owned()) } else { Ok(files) }
}

/// Refuses what would not be there when the module is downloaded.
fn check_match(disk: &Disk, dir: &Path, path: &str, follows_links: bool) -> Result<(), String> {
    for (depth, step) in Path::new(path).ancestors().take_while(|step| !step.as_os_str().is_empty()).enumerate() {
        let kind = disk.entry(&dir.join(step)).map_err(|error| format!("{path}: {error}"))?;
        let is_file = if follows_links { disk.is_file(&dir.join(step)) } else { kind == Entry::File };
        if !(kind == Entry::Folder || depth == 0 && is_file) {
            return Err(format!("cannot embed irregular file {}", step.display()));
        }
        if disk.is_file(&dir.join(step).join("go.mod")) {
            return Err(format!("cannot embed {path}: in different module"));
        }
    }
    match path.split('/').find(|name| !is_packaged(name)) {
        Some(name) => Err(format!("cannot embed {path}: invalid name {name}")),
        None => Ok(()),
    }
}

/// Adds the files below a folder. One that cannot be packaged is an error unless it is hidden; such a folder is left out.
fn collect(disk: &Disk, dir: &Path, folder: &str, with_hidden: bool, files: &mut Vec<String>) -> Result<(), String> {
    for name in names_in(disk, &dir.join(folder))? {
        let (path, is_hidden) = (child_path(folder, &name), name.starts_with(['.', '_']));
        if is_hidden && !(with_hidden && is_packaged(&name)) {
            continue;
        }
        let kind = disk.entry(&dir.join(&path));
        if kind.as_ref().is_ok_and(|&kind| kind == Entry::Folder) {
            if is_packaged(&name) && !disk.is_file(&dir.join(&path).join("go.mod")) {
                collect(disk, dir, &path, with_hidden, files)?;
            }
        } else if !is_packaged(&name) {
            return Err(format!("cannot embed file {path}: invalid name {name}"));
        } else if kind.map_err(|error| format!("{path}: {error}"))? == Entry::File {
            files.push(path);
        }
    }
    Ok(())
}

fn child_path(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") }
}

fn names_in(disk: &Disk, dir: &Path) -> Result<Vec<String>, String> {
    let entries = disk.entries(dir).map_err(|error| format!("{}: {error}", dir.display()))?;
    Ok(entries.into_keys().map(|name| name.to_string_lossy().into_owned()).collect())
}

/// One element of a pattern, in the syntax of Go's `path.Match`.
struct Glob(Vec<GlobPart>);

enum GlobPart {
    Star,
    Class { negated: bool, ranges: Vec<(char, char)> },
}

impl Glob {
    fn parse(text: &str) -> Option<Glob> {
        if matches!(text, "" | "." | "..") {
            return None;
        }
        let mut chars = text.chars().peekable();
        let mut parts = Vec::new();
        let literal = |chars: &mut std::iter::Peekable<std::str::Chars>| {
            chars.next_if_eq(&'\\');
            chars.next()
        };
        while chars.peek().is_some() {
            parts.push(match chars.next_if(|c| matches!(c, '*' | '?' | '[')) {
                Some('*') => GlobPart::Star,
                Some('?') => GlobPart::Class { negated: true, ranges: Vec::new() },
                Some(_) => {
                    let negated = chars.next_if_eq(&'^').is_some();
                    let mut ranges = Vec::new();
                    while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                        let low = literal(&mut chars)?;
                        ranges.push((low, if chars.next_if_eq(&'-').is_some() { literal(&mut chars)? } else { low }));
                    }
                    GlobPart::Class { negated, ranges }
                }
                None => literal(&mut chars).map(|c| GlobPart::Class { negated: false, ranges: vec![(c, c)] })?,
            });
        }
        Some(Glob(parts))
    }

    fn matches(&self, name: &str) -> bool {
        let name: Vec<char> = name.chars().collect();
        // Whether the parts so far match each prefix of the name.
        let mut reached: Vec<bool> = (0..=name.len()).map(|len| len == 0).collect();
        for part in &self.0 {
            match part {
                GlobPart::Star => (1..reached.len()).for_each(|len| reached[len] |= reached[len - 1]),
                GlobPart::Class { negated, ranges } => {
                    let admits = |c: char| ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated;
                    reached =
                        [false].into_iter().chain(name.iter().zip(&reached).map(|(&c, &ok)| ok && admits(c))).collect();
                }
            }
        }
        reached[name.len()]
    }
}

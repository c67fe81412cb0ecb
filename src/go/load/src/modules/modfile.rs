//! Reads `go.mod` and `go.work`, which share a syntax.

use std::path::{Path, PathBuf};

use ingot_base::{Pos, clean_path};
use ingot_syntax::{GoVersion, quoted_words};

use super::ModuleVersion;
use super::version::{FullVersion, Semver};
use crate::Disk;
use crate::error::{Error, Result, path_name};
use crate::locate::{check_import_path, is_relative, path_below};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Main,
    /// Only the module's name counts.
    Dependency,
    Work,
}

#[derive(Clone, Debug, Default)]
pub struct ModFile {
    pub path: PathBuf,
    dir: PathBuf,
    pub module: String,
    pub go: Option<String>,
    pub toolchain: Option<String>,
    pub requires: Vec<(Pos, ModuleVersion)>,
    pub replaces: Vec<Replace>,
    pub godebug: Vec<(Pos, String)>,
    /// The folders that wildcards pass over.
    pub ignores: Vec<String>,
    pub tools: Vec<String>,
    pub uses: Vec<(Pos, PathBuf)>,
}

#[derive(Clone, Debug)]
pub struct Replace {
    pub pos: Pos,
    /// With an empty version, every version is replaced.
    pub old: ModuleVersion,
    /// With an empty version, the path is a folder's, as written.
    pub new: ModuleVersion,
    /// That folder.
    pub dir: Option<PathBuf>,
}

impl ModFile {
    pub fn read(path: &Path, role: Role, disk: &Disk) -> Result<ModFile> {
        ModFile::read_for(path, path, role, disk)
    }

    /// Reads `path` as if it were at `place`.
    pub fn read_for(path: &Path, place: &Path, role: Role, disk: &Disk) -> Result<ModFile> {
        let bytes = disk.read(path).map_err(Error::io(path))?;
        let text = String::from_utf8_lossy(&bytes);
        let mut file =
            ModFile { path: path.to_owned(), dir: place.parent().unwrap_or(place).to_owned(), ..ModFile::default() };
        let mut block: Option<(Pos, String)> = None;
        for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let pos = Pos { file: path_name(path), line, col: 0 };
            let words = words_of(text).ok_or_else(|| Error::at(pos, "invalid quoted string"))?;
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            let at_line = |message| Error::at(pos, message);
            match (&block, &words[..]) {
                (_, []) | (None, [_, "(", ")"]) => {}
                (Some(_), [")"]) => block = None,
                (None, [verb, "("]) => block = Some((pos, (*verb).to_owned())),
                (Some((_, verb)), arguments) => file.add(pos, role, verb, arguments).map_err(at_line)?,
                (None, [verb, arguments @ ..]) => file.add(pos, role, verb, arguments).map_err(at_line)?,
            }
        }
        match block {
            Some((pos, verb)) => Err(Error::at(pos, format_args!("unterminated {verb} block: add a line with )"))),
            None if role == Role::Main && file.module.is_empty() => Err(Error::on_line(
                path,
                1,
                "missing module declaration; add one with 'go mod edit -module=example.com/name'",
            )),
            None => Ok(file),
        }
    }

    fn add(&mut self, pos: Pos, role: Role, verb: &str, arguments: &[&str]) -> Result<(), String> {
        let in_module = role != Role::Work;
        match (verb, arguments) {
            ("module", _) if !self.module.is_empty() => return Err("repeated module statement".to_owned()),
            ("module", [path]) if in_module => {
                check_import_path(path).map_err(|error| format!("malformed module path: {error}"))?;
                self.module = (*path).to_owned();
            }
            ("go", _) if self.go.is_some() => return Err("repeated go statement".to_owned()),
            ("go", [version]) if FullVersion::is_well_formed(version) => self.go = Some((*version).to_owned()),
            _ if role == Role::Dependency => {}
            ("require", [path, version]) if in_module => self.requires.push((pos, required(path, version)?)),
            ("exclude", [path, version]) if in_module => _ = versioned(path, version)?,
            ("replace", _) => self.replaces.push(self.replace(pos, arguments)?),
            ("godebug", [setting]) => self.godebug.push((pos, (*setting).to_owned())),
            ("use", [dir]) if !in_module => self.uses.push((pos, clean_path(&self.dir().join(dir)))),
            ("toolchain", [name]) if *name == "default" || name.starts_with("go1") && !name.contains(['/', '\\']) => {
                self.toolchain = Some((*name).to_owned());
            }
            ("ignore", [dir]) if in_module => self.ignores.push((*dir).to_owned()),
            ("tool", [path]) if in_module => self.tools.push((*path).to_owned()),
            ("retract", [_, ..]) if in_module => {}
            _ => return Err(usage(verb, in_module)),
        }
        Ok(())
    }

    fn replace(&self, pos: Pos, arguments: &[&str]) -> Result<Replace, String> {
        let side = |words: &[&str]| match words {
            [path] => Ok(ModuleVersion::new(path, "")),
            [path, version] => versioned(path, version),
            _ => Err(usage("replace", true)),
        };
        let arrow = arguments.iter().position(|&word| word == "=>").ok_or_else(|| usage("replace", true))?;
        let (old, new) = (side(&arguments[..arrow])?, side(&arguments[arrow + 1..])?);
        let is_folder = is_relative(&new.path) || Path::new(&new.path).is_absolute();
        if is_folder != new.version.is_empty() {
            return Err(
                "a replacement is a module with a version, or a directory (rooted or starting with ./ or ../) without"
                    .to_owned(),
            );
        }
        let dir = is_folder.then(|| clean_path(&self.dir().join(&new.path)));
        Ok(Replace { pos, old, new, dir })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// `ignore ./a` names one folder, and `ignore a` every folder of that name.
    pub fn ignores(&self, dir: &Path) -> bool {
        let Some(below) = path_below(self.dir(), dir).map(|below| format!("/{below}/")) else { return false };
        self.ignores.iter().any(|ignored| match ignored.strip_prefix("./") {
            Some(top) => below.starts_with(&format!("/{}/", top.trim_matches('/'))),
            None => below.contains(&format!("/{}/", ignored.trim_matches('/'))),
        })
    }

    pub fn language(&self) -> GoVersion {
        super::language_of(self.go.as_deref())
    }
}

/// `v1` and `v1.2` are short for `v1.0.0` and `v1.2.0`.
fn versioned(path: &str, version: &str) -> Result<ModuleVersion, String> {
    let fault = |cause: &str| format!("{path}: version \"{version}\" invalid: {cause}");
    let full = ["", ".0", ".0.0"].iter().map(|end| format!("{version}{end}")).find(|it| Semver::parse(it).is_some());
    let full = full.ok_or_else(|| fault("must be of the form v1.2.3; 'go mod tidy' resolves others"))?;
    Ok(ModuleVersion::new(path, &full))
}

/// From v2 on, a module's path ends in its major version.
fn required(path: &str, version: &str) -> Result<ModuleVersion, String> {
    let id = versioned(path, version)?;
    let major = Semver::parse(&id.version).map_or(0, |version| version.numbers[0]);
    let wanted = match id.major_in_path() {
        _ if path.starts_with("gopkg.in/") => return Ok(id),
        Some(in_path) if in_path != major => format!("v{in_path}"),
        None if major > 1 && !version.ends_with("+incompatible") => "v0 or v1".to_owned(),
        _ => return Ok(id),
    };
    Err(format!(
        "{path}: version \"{version}\" invalid: should be {wanted}, not v{major}; the path of v2 and later ends in /vN"
    ))
}

fn usage(verb: &str, in_module: bool) -> String {
    let form = match verb {
        "module" | "tool" if in_module => "module/path",
        "ignore" if in_module => "./directory",
        "require" | "exclude" if in_module => "module/path v1.2.3",
        "use" if !in_module => "./directory",
        "go" => "1.23.0",
        "toolchain" => "go1.23.0",
        "godebug" => "key=value",
        "replace" => "module/path [v1.2.3] => other/module v1.4.5 | ./directory",
        "<<<<<<<" | "=======" | ">>>>>>>" => return format!("unknown directive: {verb}; finish the merge"),
        _ if in_module => return format!("unknown directive: {verb}; for the directives, see 'go help go.mod'"),
        _ => return format!("unknown directive: {verb}; go.work takes go, toolchain, godebug, use and replace"),
    };
    format!("usage: {verb} {form}")
}

/// The unquoted words of a line before any comment. A parenthesis is a word by itself.
fn words_of(line: &str) -> Option<Vec<String>> {
    let mut spaced = String::new();
    let (mut quote, mut escaped) = (None, false);
    for (offset, c) in line.char_indices() {
        match quote {
            None if line[offset..].starts_with("//") => break,
            None if matches!(c, '(' | ')') => {
                spaced.extend([' ', c, ' ']);
                continue;
            }
            None if matches!(c, '"' | '`') => quote = Some(c),
            Some(open) if c == open && !escaped => quote = None,
            _ => {}
        }
        escaped = quote == Some('"') && c == '\\' && !escaped;
        spaced.push(c);
    }
    quoted_words(&spaced)
}

//! What is left to the go command: everything that compiles nothing and that ingot does not do itself.

use std::path::Path;
use std::process::Command;

use ingot_load::{Env, Error, Toolchain};
use tempfile::TempDir;

use super::{Failure, Outcome};

const COMMANDS: [&str; 8] = ["doc", "fmt", "generate", "get", "mod", "tool", "vet", "work"];
/// Commands of ingot's own, with the flags that make them the go command's.
const FORMS: [(&str, &[&str]); 4] = [
    ("clean", &["fuzzcache", "modcache"]),
    ("env", &["changed", "u", "w"]),
    ("list", &["e", "f", "find", "m", "test"]),
    ("version", &["m"]),
];

pub fn takes(words: &[String]) -> bool {
    let Some((command, rest)) = words.split_first() else { return false };
    let flags = || rest.iter().filter_map(|word| word.strip_prefix('-')?.trim_start_matches('-').split('=').next());
    let has_form = |&(name, own): &(&str, &[&str])| name == command && flags().any(|flag| own.contains(&flag));
    // `list -export` would compile.
    COMMANDS.contains(&command.as_str()) || FORMS.iter().any(has_form) && flags().all(|flag| flag != "export")
}

/// No go.mod is read first, since mending it may be the purpose.
pub fn run(env: &Env, words: &[String]) -> Outcome {
    pass_on(&Toolchain::find(env, None)?.go_command(), words)
}

/// Runs another program, and ends as it does.
pub fn pass_on(program: &Path, arguments: &[String]) -> Outcome {
    match Command::new(program).args(arguments).status().map_err(Error::io(program))?.code() {
        Some(0) => Ok(()),
        code => Err(Failure::Status(code.and_then(|code| code.try_into().ok()).unwrap_or(1))),
    }
}

/// Makes a module that requires `path@version` for each argument, and returns it with the bare paths. `None` if the
/// arguments name no versions.
pub fn fetch(env: &Env, arguments: &[String]) -> Outcome<Option<(TempDir, Vec<String>)>> {
    let is_remote = |word: &&String| !word.starts_with(['.', '/']) && !word.ends_with(".go");
    let paths: Vec<_> = arguments.iter().filter(is_remote).filter_map(|word| word.split_once('@')).collect();
    if paths.is_empty() {
        return Ok(None);
    }
    if paths.len() < arguments.len() {
        return Err(Error::new("either every package or none must have a version").into());
    }
    let (go, module) = (Toolchain::find(env, None)?.go_command(), TempDir::new()?);
    for words in [&["mod", "init", "fetched"].map(str::to_owned)[..], &[&["get".to_owned()], arguments].concat()] {
        let mut command = Command::new(&go);
        let output = command.args(words).current_dir(&module).envs([("GOWORK", "off"), ("GOFLAGS", "")]).output()?;
        if !output.status.success() {
            return Err(Error::new(String::from_utf8_lossy(&output.stderr).trim_end()).into());
        }
    }
    Ok(Some((module, paths.into_iter().map(|(path, _)| path.to_owned()).collect())))
}

//! What is left to the go command: everything that compiles nothing and that ingot does not do itself.

use std::path::Path;
use std::process::Command;

use ingot_load::{Env, Error, Toolchain};
use tempfile::TempDir;

use super::go_flags::{command_index, split_flag};
use super::{Failure, Outcome};

const COMMANDS: [&str; 10] = ["doc", "fix", "fmt", "generate", "get", "mod", "telemetry", "tool", "vet", "work"];
/// Commands of ingot's own, with the flags that make them the go command's.
const FORMS: [(&str, &[&str]); 4] = [
    ("clean", &["fuzzcache", "i", "modcache", "r"]),
    ("env", &["changed", "u", "w"]),
    ("list", &["compiled", "e", "f", "find", "m", "test"]),
    ("version", &["m"]),
];

pub fn takes(words: &[String]) -> bool {
    let Some([command, rest @ ..]) = words.get(command_index(words)..) else { return false };
    let flags = || rest.iter().filter_map(|word| split_flag(word)).map(|(name, _)| name);
    let has_form = |&(name, own): &(&str, &[&str])| name == command && flags().any(|flag| own.contains(&flag));
    let names_files = matches!(&**command, "clean" | "version") && flags().count() < rest.len();
    // `list -export` would compile.
    COMMANDS.contains(&command.as_str())
        || names_files
        || FORMS.iter().any(has_form) && flags().all(|it| it != "export")
}

/// No go.mod is read first, since mending it may be the purpose.
pub fn run(env: &Env, words: &[String]) -> Outcome {
    pass_on(Toolchain::local_go_command(env)?.args(words))
}

/// Runs another program, and ends as it does.
pub fn pass_on(command: &mut Command) -> Outcome {
    match command.status().map_err(Error::io(Path::new(command.get_program())))?.code() {
        Some(0) => Ok(()),
        code => Err(Failure::Status(code.and_then(|code| code.try_into().ok()).unwrap_or(1))),
    }
}

/// What another program prints. If it fails, its message is the error.
pub fn ask(command: &mut Command) -> Result<String, Error> {
    let output = command.output().map_err(Error::io(Path::new(command.get_program())))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(Error::new(String::from_utf8_lossy(&output.stderr).trim_end())),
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
    let module = TempDir::new()?;
    for words in [&["mod", "init", "fetched"].map(str::to_owned)[..], &[&["get".to_owned()], arguments].concat()] {
        ask(Toolchain::local_go_command(env)?
            .args(words)
            .current_dir(&module)
            .envs([("GOWORK", "off"), ("GOFLAGS", "-mod=mod")]))?;
    }
    Ok(Some((module, paths.into_iter().map(|(path, _)| path.to_owned()).collect())))
}

//! What is left to the go command: all that ingot need not do itself. Where that takes compiling, ingot is its compiler.

use std::path::Path;
use std::process::Command;

use ingot_driver::Cache;
use ingot_load::{Env, Error, Target, Toolchain, go_in};

use super::go_flags::split_flag;
use super::{Failure, Outcome, generate, toolexec};

const COMMANDS: [&str; 10] = ["bug", "doc", "fix", "fmt", "generate", "get", "mod", "telemetry", "vet", "work"];
/// The flags of `list` with which ingot's loader knows the whole answer.
const LOADERS_FLAGS: [&str; 5] = ["deps", "mod", "modfile", "race", "tags"];

/// Whether ingot has been started through a link named `go`, and so is to answer exactly as that would.
fn is_called_go() -> bool {
    std::env::args_os().next().is_some_and(|name| Path::new(&name).file_stem() == Some("go".as_ref()))
}

pub fn takes(env: &Env, words: &[String]) -> bool {
    let Some((command, rest)) = words.split_first() else { return is_called_go() };
    let flags = || rest.iter().filter_map(|word| split_flag(word)).map(|(name, _)| name);
    let has_other_flag = |own: &[&str]| flags().any(|flag| !own.contains(&flag) && flag != "h" && flag != "help");
    let has_operand = flags().count() < rest.len();
    match command.as_str() {
        "clean" | "env" | "help" | "list" | "version" if is_called_go() => true,
        "clean" => has_operand || has_other_flag(&["cache", "testcache"]),
        "env" => has_other_flag(&["json"]),
        "version" => has_operand || has_other_flag(&[]),
        "list" => {
            let has_go = Toolchain::local_root(env).is_ok_and(|root| go_in(&root).is_file());
            has_go && (has_other_flag(&LOADERS_FLAGS) || env.get("GOFLAGS").is_some() || Target::from_env(env).is_err())
        }
        _ => COMMANDS.contains(&command.as_str()),
    }
}

/// No go.mod is read first, since mending it may be the purpose.
pub fn run(env: &Env, words: &[String]) -> Outcome {
    let mut go = Toolchain::local_go_command(env)?;
    let Some((command, rest)) = words.split_first() else { return pass_on(&mut go) };
    match command.as_str() {
        "generate" => return generate::run(env, rest),
        "fix" | "list" | "vet" => go.arg(command).arg(toolexec::flag_for_types()?),
        _ => go.arg(command),
    };
    pass_on(go.args(rest))?;
    let has = |name| rest.iter().filter_map(|word| split_flag(word)).any(|it| it.0 == name && it.1 != Some("false"));
    match command.as_str() {
        "clean" if has("n") => Ok(()),
        "clean" if has("cache") => Ok(Cache::locate(env)?.clear()?),
        "clean" if has("testcache") => Ok(Cache::locate(env)?.forget_test_results()?),
        _ => Ok(()),
    }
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

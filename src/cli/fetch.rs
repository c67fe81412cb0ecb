//! `install PATH@VERSION` and `run PATH@VERSION`, which build apart from the current module.

use ingot_load::{Env, Toolchain};
use tempfile::TempDir;

use super::args::LoadFlags;
use super::go_command::ask;
use super::{Outcome, toolexec};

/// Makes a module that requires what the arguments name, and returns it with the paths of their programs. `None` if they name no
/// versions.
pub fn fetch(
    env: &Env,
    verb: &str,
    flags: &LoadFlags,
    arguments: &[String],
) -> Outcome<Option<(TempDir, Vec<String>)>> {
    let has_version = |word: &String| !word.starts_with(['.', '/']) && !word.ends_with(".go") && word.contains('@');
    if !arguments.iter().any(has_version) {
        return Ok(None);
    }
    // The go command has rules for such arguments, such as that their module has no `replace` lines.
    let mut trial = Toolchain::local_go_command(env)?;
    trial.args([verb, "-n"]).arg(toolexec::flag_for_types()?).args(flags.modcacherw.then_some("-modcacherw"));
    trial.args(flags.tags.iter().flat_map(|tags| ["-tags", tags]));
    trial.args(flags.mod_mode.iter().flat_map(|mode| ["-mod", mode]));
    // It overlooks a `-modfile` that comes from GOFLAGS.
    let is_default = env.get("GOFLAGS").is_some_and(|defaults| defaults.contains("-modfile"));
    trial.args(flags.modfile.iter().filter(|_| !is_default).flat_map(|file| ["-modfile".as_ref(), file.as_os_str()]));
    ask(trial.args(arguments))?;

    let module = TempDir::new()?;
    let go = |words: &[&str]| {
        let mut go = Toolchain::local_go_command(env)?;
        let settings = [("GOWORK", "off"), ("GOFLAGS", "-mod=mod"), ("GO111MODULE", "on")];
        ask(go.args(words).current_dir(&module).envs(settings))
    };
    go(&["mod", "init", "fetched"])?;
    let mut paths = Vec::new();
    for word in arguments {
        let path = word.split('@').next().unwrap_or(word);
        match go(&["get", word]) {
            // The trial has passed, so it only matches nothing.
            Err(_) if path.contains("...") => {}
            Err(error) => return Err(error.into()),
            Ok(_) if path.contains("...") => {
                let programs = go(&["list", "-e", r#"-f={{if eq .Name "main"}}{{.ImportPath}}{{end}}"#, path])?;
                paths.extend(programs.split_whitespace().map(str::to_owned));
            }
            Ok(_) => paths.push(path.to_owned()),
        }
    }
    Ok(Some((module, paths)))
}

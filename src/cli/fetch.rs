//! `install PATH@VERSION` and `run PATH@VERSION`, which build apart from the current module.

use ingot_load::{Env, Toolchain};
use tempfile::TempDir;

use super::args::LoadFlags;
use super::go_command::ask;
use super::{Outcome, toolexec};

/// Makes a module that requires what the arguments name, and returns it with their bare paths. `None` if they name no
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
    trial.args(flags.modfile.iter().flat_map(|file| ["-modfile".as_ref(), file.as_os_str()]));
    ask(trial.args(arguments))?;

    let module = TempDir::new()?;
    for words in [&["mod", "init", "fetched"].map(str::to_owned)[..], &[&["get".to_owned()], arguments].concat()] {
        let mut go = Toolchain::local_go_command(env)?;
        ask(go.args(words).current_dir(&module).envs([
            ("GOWORK", "off"),
            ("GOFLAGS", "-mod=mod"),
            ("GO111MODULE", "on"),
        ]))?;
    }
    let paths = arguments.iter().map(|word| word.split('@').next().unwrap_or(word).to_owned());
    Ok(Some((module, paths.collect())))
}

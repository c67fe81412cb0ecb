//! Where the installations of Go are.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::{Error, Result};
use crate::{Env, Target};

/// Set for a `go` that is asked for its root, which may turn out to be a script that runs ingot.
const IS_ASKED: &str = "INGOT_SEEKS_GO";

/// The root of what the go command calls the local toolchain: `GOROOT`, or that of the first `go` on `PATH` that is not
/// ingot itself.
pub fn local(env: &Env) -> Option<PathBuf> {
    let Some(root) = env.path("GOROOT") else {
        return on_path(env, "go").filter(|command| !is_this_program(command)).find_map(|it| root_of(env, &it));
    };
    if !is_this_program(&go_in(&root)) {
        return std::path::absolute(root).ok();
    }
    // It is a folder of links to the real one, as `generate` makes.
    let real = root.join("VERSION").canonicalize().ok()?.parent()?.to_owned();
    (!is_this_program(&go_in(&real))).then_some(real)
}

pub fn is_this_program(path: &Path) -> bool {
    let own = std::env::current_exe().and_then(|own| own.canonicalize());
    matches!((own, path.canonicalize()), (Ok(own), Ok(other)) if own == other)
}

fn root_of(env: &Env, command: &Path) -> Option<PathBuf> {
    let real = command.canonicalize().ok()?;
    // The go command sits in `bin` under its root, except that some packagers put the root beside that `bin`, and a
    // version manager puts a script in its place.
    let prefix = real.ancestors().nth(2)?;
    let nearby = [prefix.to_owned(), prefix.join("go"), prefix.join("lib/go")];
    let is_root = |root: &PathBuf| root.join("VERSION").is_file() && root.join("src/runtime").is_dir();
    let found = nearby.into_iter().find(is_root);
    if found.is_some() || env.get(IS_ASKED).is_some() {
        return found;
    }
    ask_for_root(Command::new(command).envs([("GOTOOLCHAIN", "local"), (IS_ASKED, "1")]))
}

/// The root of the toolchain with a name such as `go1.27.3`. Unless it is in the module cache already, the local go
/// command finds it on `PATH` or, if it `may_download`, fetches it.
pub fn named(env: &Env, local: &Path, name: &str, may_download: bool) -> Result<PathBuf> {
    let is_on_path = on_path(env, name).next().is_some();
    if !is_on_path && !may_download {
        return Err(Error::new(format_args!("cannot find {name} in PATH")));
    }
    let (os, arch) = Target::host();
    let cached = env.module_cache().map(|cache| cache.join(format!("golang.org/toolchain@v0.0.1-{name}.{os}-{arch}")));
    // The go command writes this file last, when it has checked and prepared the rest.
    if let Some(root) = cached.filter(|root| !is_on_path && root.join("src/go.mod").is_file()) {
        return Ok(root);
    }
    let mut command = go_command(local);
    command.current_dir(local).envs([("GOTOOLCHAIN", name), ("GO111MODULE", "on"), ("GOWORK", "off")]);
    ask_for_root(&mut command).ok_or_else(|| Error::new(format_args!("the go command could not provide {name}")))
}

pub fn go_in(root: &Path) -> PathBuf {
    root.join(format!("bin/go{EXE_SUFFIX}"))
}

pub fn go_command(root: &Path) -> Command {
    let mut command = Command::new(go_in(root));
    if std::env::var_os("GOROOT").is_some() {
        command.env("GOROOT", root);
    }
    command
}

fn on_path(env: &Env, program: &str) -> impl Iterator<Item = PathBuf> {
    let paths = env.path_list("PATH").into_iter().map(move |folder| folder.join(format!("{program}{EXE_SUFFIX}")));
    paths.filter(|path| path.is_file())
}

/// The command tells the user itself what it downloads, and why it fails.
fn ask_for_root(go: &mut Command) -> Option<PathBuf> {
    let output = go.args(["env", "GOROOT"]).stderr(Stdio::inherit()).output().ok()?;
    let root = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
    (output.status.success() && root.is_absolute()).then_some(root)
}

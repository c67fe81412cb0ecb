//! `generate`. The go command runs the directives, and takes each `go` in them from `$GOROOT/bin`, whatever `PATH`
//! says. So it is given a root in which that is ingot, and all else is a link to the real one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_load::{Env, Error, Toolchain, go_in};
use tempfile::TempDir;

use super::Outcome;
use super::go_command::{ask, pass_on};
use super::interrupt::Interrupt;

pub fn run(env: &Env, arguments: &[String]) -> Outcome {
    let real = PathBuf::from(ask(Toolchain::local_go_command(env)?.args(["env", "GOROOT"]))?.trim_end());
    let root = TempDir::new()?;
    mirror(&real, root.path()).map_err(Error::io(&real))?;
    Interrupt::default().leave_to_children()?;
    pass_on(Command::new(go_in(&real)).env("GOROOT", root.path()).arg("generate").args(arguments))
}

fn mirror(real: &Path, root: &Path) -> io::Result<()> {
    fs::create_dir(root.join("bin"))?;
    symlink::symlink_file(std::env::current_exe()?, go_in(root))?;
    for folder in ["", "bin"] {
        for entry in fs::read_dir(real.join(folder))? {
            let entry = entry?;
            let link = root.join(folder).join(entry.file_name());
            if !link.exists() {
                symlink::symlink_auto(entry.path(), link)?;
            }
        }
    }
    Ok(())
}

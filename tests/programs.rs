//! Each `programs/NAME.go` is built and run, and must exit with 0 having written `NAME.out` to its two outputs.

use std::io::{self, Read};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Failed, Trial};

use crate::harness::{Project, Ran, file_trials, ingot, warm_cache};

pub fn trials() -> Vec<Trial> {
    file_trials("programs", check)
}

fn check(source: &Path) -> Result<(), Failed> {
    warm_cache();
    let project = Project::new(&[]);
    let program = project.path("program");
    let built = Ran::of(ingot(&env::temp_dir()).args(["build", "-ldflags=-w", "-o"]).arg(&program).arg(source));
    if built.status != Some(0) {
        return Err(built.stderr.into());
    }
    let (mut reader, writer) = io::pipe()?;
    let mut child = Command::new(program).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    let mut printed = String::new();
    reader.read_to_string(&mut printed)?;
    let (status, expected) = (child.wait()?, fs::read_to_string(source.with_extension("out"))?);
    if status.success() && printed == expected {
        return Ok(());
    }
    Err(format!("{status}\n--- expected\n{expected}--- printed\n{printed}").into())
}

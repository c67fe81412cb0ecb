//! Runs the assembler and the linker of the installed Go.

use std::process::{Command, Stdio};

use ingot_load::Error;

use crate::{Builder, Event};

impl Builder<'_> {
    pub(crate) fn tool(&self, name: &str) -> Command {
        let (toolchain, target) = (&self.context.toolchain, &self.context.target);
        let mut command = Command::new(toolchain.tool(name));
        command.envs([("GOOS", target.os), ("GOARCH", target.arch), (target.level_variable(), target.level)]);
        command.env("GOROOT", &toolchain.root).stdin(Stdio::null());
        command
    }

    pub(crate) fn run_tool(&self, command: &mut Command) -> Result<(), Error> {
        (self.observer)(Event::Command(command));
        let program = std::path::PathBuf::from(command.get_program());
        let output = command.output().map_err(Error::io(&program))?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() {
            return Err(Error::new(format_args!("{text}{}: {}", program.display(), output.status)));
        }
        if !text.is_empty() {
            (self.observer)(Event::Report(&text));
        }
        Ok(())
    }

    /// macOS runs only position-independent code, and Windows programs are relocatable by default.
    pub(crate) fn build_mode(&self) -> &'static str {
        if self.context.target.os == "linux" { "exe" } else { "pie" }
    }
}

//! Runs the tools of the installed Go, and the system's.

use std::process::{Command, Output, Stdio};

use ingot_load::{Error, search_absolute_folders};

use crate::{BuildMode, Builder, Event};

impl Builder<'_> {
    pub(crate) fn tool(&self, name: &str) -> Command {
        let (toolchain, target) = (&self.context.toolchain, &self.context.target);
        let mut command = Command::new(toolchain.tool(name));
        command.envs([("GOOS", target.os), ("GOARCH", target.arch), (target.level_variable(), target.level)]);
        command.env("GOEXPERIMENT", &self.context.experiments.text);
        command.env("GOROOT", &toolchain.root).stdin(Stdio::null());
        command
    }

    /// Shows whatever the tool prints.
    pub(crate) fn run_tool(&self, command: &mut Command) -> Result<(), Error> {
        let text = self.execute(command)?.concat();
        if !text.is_empty() {
            (self.observer)(Event::Report { package: None, text: &text });
        }
        Ok(())
    }

    /// The tool's standard output.
    pub(crate) fn ask_tool(&self, command: &mut Command) -> Result<String, Error> {
        self.execute(command).map(|[answer, _]| answer)
    }

    /// Its standard output and its standard error.
    pub(crate) fn execute(&self, command: &mut Command) -> Result<[String; 2], Error> {
        let output = self.attempt(command)?;
        let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if !output.status.success() {
            return Err(Error::new(format_args!(
                "{}: {}\n{}",
                command.get_program().display(),
                output.status,
                texts.concat().trim_end()
            )));
        }
        Ok(texts)
    }

    pub(crate) fn attempt(&self, command: &mut Command) -> Result<Output, Error> {
        (self.observer)(Event::Command(command));
        search_absolute_folders(command);
        let output = ingot_opt::timed("tools: assembler, linker, cgo", || command.output());
        output.map_err(Error::io(command.get_program().as_ref()))
    }

    /// macOS runs only position-independent code, and Windows programs are relocatable by default.
    pub(crate) fn is_pie(&self) -> bool {
        self.flags.mode != BuildMode::Executable || matches!(self.context.target.os, "darwin" | "windows")
    }
}

//! `test -json`. Go's `test2json` makes events of what a test binary prints; those about building are made here.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use ingot_load::{Context, Error};
use serde_json::Value;

use super::super::{Outcome, tool};

/// The mark by which the converter tells a line of the framework from a test's own output.
pub const FRAME: &str = "\x16";

pub struct Events {
    converter: PathBuf,
}

impl Events {
    pub fn new(context: &Context) -> Outcome<Events> {
        Ok(Events { converter: tool::from_source(context, "test2json")? })
    }

    /// Writes the events for the text that `report` writes about a package.
    pub fn convert(
        &self,
        path: &str,
        out: &mut impl Write,
        report: impl FnOnce(&mut dyn Write) -> Outcome + Send,
    ) -> Outcome {
        let mut command = Command::new(&self.converter);
        let mut child = command.args(["-t", "-p", path]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut text, mut json) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let outcome = std::thread::scope(|scope| {
            let reporter = scope.spawn(move || report(&mut text));
            let copied = io::copy(&mut json, out);
            // If nobody reads the events, this ends the converter, and with it the report.
            drop(json);
            copied?;
            reporter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        child.wait()?;
        outcome
    }

    /// The events of a package whose tests cannot be built, for a fault of `culprit`.
    pub fn build_failure(&self, path: &str, culprit: &str, summary: &str, out: &mut impl Write) -> Outcome {
        let mut events = Vec::new();
        self.convert(path, &mut events, |text| Ok(write!(text, "{FRAME}{summary}")?))?;
        for event in serde_json::Deserializer::from_slice(&events).into_iter::<Value>() {
            let mut event = event.map_err(Error::new)?;
            if event["Action"] == "fail" {
                event["FailedBuild"] = culprit.into();
            }
            writeln!(out, "{event}")?;
        }
        Ok(())
    }
}

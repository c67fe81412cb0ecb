//! `test -json`. Go's `test2json` makes events of what a test binary prints; those about building are made here.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use ingot_base::Session;
use ingot_load::{Context, Error};
use serde::{Deserialize, Serialize};

use super::super::{Outcome, tool};

/// The mark by which the converter tells a line of the framework from a test's own output.
pub const FRAME: &str = "\x16";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Skip,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    time: String,
    action: String,
    test: Option<String>,
}

/// Scripts count on the order of the fields.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct LastEvent<'a> {
    time: String,
    action: Verdict,
    package: &'a str,
    elapsed: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_build: Option<&'a str>,
}

pub struct Events {
    converter: PathBuf,
}

impl Events {
    pub fn new(context: &Context) -> Outcome<Events> {
        Ok(Events { converter: tool::from_source(context, "test2json")? })
    }

    /// Writes the events for the text that `report` writes about a package. `culprit` is what could not be built for it.
    pub fn convert(
        &self,
        path: &str,
        culprit: Option<&str>,
        out: &mut impl Write,
        report: impl FnOnce(&mut dyn Write) -> Outcome<Verdict> + Send,
    ) -> Outcome<Verdict> {
        let mut command = Command::new(&self.converter);
        let mut child = command.args(["-t", "-p", path]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut text, events) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (start, mut time) = (Instant::now(), String::new());
        let verdict = std::thread::scope(|scope| {
            let reporter = scope.spawn(Session::carry(move || report(&mut text)));
            // If nobody reads the events, leaving this loop ends the converter, and with it the report.
            for line in BufReader::new(events).lines() {
                let line = line? + "\n";
                let event: Event = serde_json::from_str(&line).map_err(Error::new)?;
                // The converter goes by the text, which a `TestMain` may contradict.
                if event.test.is_some() || !matches!(&*event.action, "pass" | "fail" | "skip") {
                    out.write_all(line.as_bytes())?;
                }
                time = event.time;
            }
            reporter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        child.wait()?;
        let (verdict, elapsed) = (verdict?, start.elapsed().as_millis() as f64 / 1000.0);
        let last = LastEvent { time, action: verdict, package: path, elapsed, failed_build: culprit };
        writeln!(out, "{}", serde_json::to_string(&last).map_err(Error::new)?)?;
        Ok(verdict)
    }
}

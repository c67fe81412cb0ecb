//! Runs one test binary, and sums up as the go command does.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use ingot_driver::{ProgramKey, TestRun};
use ingot_load::Package;

use super::super::build::describe;
use super::super::{Outcome, setup};
use super::binary::Binary;
use super::events::Verdict;
use super::process::{self, End, Limits};
use super::{Tester, events};

/// What `testing` warns of, and how the summary repeats it.
const WARNINGS: [(&str, &str); 3] = [
    ("no tests to run", "no tests to run"),
    ("no fuzz tests to fuzz", "no fuzz tests to fuzz"),
    ("-fuzz matches more than one fuzz test", "-fuzz matches more than one fuzz test, won't fuzz"),
];
const LOG: &str = "log";
/// With any other flag a test always runs; `-count=1` is the usual way to ask for that.
const CACHEABLE: [&str; 10] =
    ["benchtime", "cpu", "failfast", "fullpath", "list", "parallel", "run", "short", "skip", "timeout"];
const DEFAULT_TIMEOUT: &str = "10m0s";

impl Tester<'_> {
    /// The run of a binary, if its result may be remembered.
    pub(super) fn repeatable<'r>(&'r self, package: &'r Package, binary: ProgramKey) -> Option<TestRun<'r>> {
        self.is_cacheable().then(|| TestRun::new(self.builder, package, binary, &self.arguments()))
    }

    /// Reports a pass that is remembered.
    pub(super) fn repeat(&self, package: &Package, output: &[u8], out: &mut dyn Write) -> Outcome {
        out.write_all(if self.shows_output { output } else { &[] })?;
        Ok(writeln!(out, "ok  \t{}\t(cached){}", package.path, self.remarks(output))?)
    }

    pub(super) fn run(&self, package: &Package, binary: &Binary, out: &mut dyn Write) -> Outcome<Verdict> {
        let arguments = self.arguments();
        let repeatable = binary.temporary.as_ref().and_then(|(key, _)| self.repeatable(package, *key));
        let scratch = self.builder.scratch()?;
        let log = scratch.path().join(LOG);
        let mut command = self.command(package, &binary.path, scratch.path())?;
        command.args(repeatable.as_ref().map(|_| format!("-test.testlogfile={}", log.display()))).args(arguments);
        let start = Instant::now();
        let (end, output) = self.execute(command, out)?;
        let time = format!("{:.3}s", start.elapsed().as_secs_f64());
        self.coverage.iter().try_for_each(|coverage| coverage.collect(scratch.path()))?;
        if matches!(end, End::Exited(status) if status.success()) {
            repeatable.iter().try_for_each(|run| run.remember(&log, &output))?;
            writeln!(out, "ok  \t{}\t{time}{}", package.path, self.remarks(&output))?;
            return Ok(Verdict::Pass);
        }
        out.write_all(if self.shows_output { &[] } else { &output })?;
        let frame = if self.args.is_json() { events::FRAME } else { "" };
        writeln!(out, "{}{frame}FAIL\t{}\t{time}", self.cause(end, &output), package.path)?;
        Ok(Verdict::Fail)
    }

    fn is_cacheable(&self) -> bool {
        let args = self.args;
        let is_harmless = |word: &String| {
            let name = word.strip_prefix("-test.").and_then(|flag| flag.split('=').next());
            name.is_some_and(|name| CACHEABLE.contains(&name))
        };
        let leaves_files = args.output.is_some() || args.coverprofile.is_some();
        let counts_others = self.coverage.as_ref().is_some_and(|coverage| coverage.is_joint);
        let is_special = leaves_files || counts_others || args.exec.is_some() || args.what.flags.rebuild_all;
        !args.what.packages.is_empty() && !is_special && args.for_binary.iter().all(is_harmless)
    }

    /// Output that is not [direct](Self::is_direct) is given a final newline if it lacks one.
    fn execute(&self, command: Command, out: &mut dyn Write) -> Outcome<(End, Vec<u8>)> {
        let timeout = self.args.test_flag("timeout").unwrap_or(DEFAULT_TIMEOUT);
        let timeout = process::parse_duration(timeout).filter(|it| !it.is_zero() && !self.args.runs_alone());
        let mut output = Vec::new();
        let mut take = |chunk: &[u8], output: &mut Vec<u8>| {
            output.extend(chunk);
            out.write_all(if self.shows_output { chunk } else { &[] }).and_then(|()| out.flush())
        };
        self.interrupt.leave_to_children()?;
        let end = process::watch(command, timeout.map_or(Limits::NONE, Limits::for_timeout), |chunk| {
            take(chunk, &mut output)
        })?;
        if !self.is_direct() && output.last().is_some_and(|&last| last != b'\n') {
            take(b"\n", &mut output)?;
        }
        Ok((end, output))
    }

    /// The go command then passes the output on without reading it, and its summary differs.
    fn is_direct(&self) -> bool {
        self.args.what.packages.is_empty() || self.args.runs_alone()
    }

    /// What follows the time in the line of a package that has passed.
    fn remarks(&self, output: &[u8]) -> String {
        let text = String::from_utf8_lossy(if self.is_direct() { &[] } else { output });
        let coverage = text.lines().rfind(|line| line.starts_with("coverage: ")).filter(|_| self.coverage.is_some());
        let warns = |warning| {
            text.lines().any(|it| it.strip_prefix("testing: warning: ").is_some_and(|it| it.starts_with(warning)))
        };
        let note = WARNINGS.into_iter().rfind(|&(warning, _)| warns(warning)).map(|(_, note)| format!(" [{note}]"));
        coverage.map(|line| format!("\t{line}")).into_iter().chain(note).collect()
    }

    /// Why the binary failed, where its own output may not say.
    fn cause(&self, end: End, output: &[u8]) -> String {
        match end {
            End::Overran(limit) => format!("*** Test killed: ran too long ({limit:?}).\n"),
            End::LeftOutputOpen(limit) => format!(
                "*** Test I/O incomplete {limit:?} after exiting.\nexec: WaitDelay expired before I/O complete\n"
            ),
            End::Exited(status) => {
                let is_needed = self.is_direct() || output.is_empty() || status.code().is_none();
                if is_needed { describe(status) + "\n" } else { String::new() }
            }
        }
    }

    /// With the flags that only say where files go.
    fn command(&self, package: &Package, binary: &Path, scratch: &Path) -> Outcome<Command> {
        let mut command = setup::launcher(self.context, self.args.exec.as_deref(), binary)?;
        command.current_dir(&package.dir).env("PWD", &package.dir).stdin(Stdio::null());
        let output_folder = self.context.cwd.join(self.args.test_flag("outputdir").unwrap_or_default());
        command.arg(format!("-test.outputdir={}", output_folder.display()));
        if self.args.test_flag("fuzz").is_some() {
            // The inputs that were found worth keeping stay where the go command has them, and cleans them.
            let env = &self.context.env;
            let cache =
                env.path("GOCACHE").filter(|it| it.is_absolute()).or_else(|| Some(env.cache_home()?.join("go-build")));
            let corpus = cache.as_deref().unwrap_or(scratch).join("fuzz").join(package.path.as_str());
            command.arg(format!("-test.fuzzcachedir={}", corpus.display()));
        }
        self.coverage.iter().try_for_each(|coverage| coverage.direct(&mut command, scratch))?;
        Ok(command)
    }

    fn arguments(&self) -> Vec<String> {
        let args = self.args;
        let timeout = args.test_flag("fuzz").is_none().then(|| format!("-test.timeout={DEFAULT_TIMEOUT}"));
        let verbose = if args.is_json() { Some("test2json") } else { args.what.flags.verbose.then_some("true") };
        let own = ["-test.paniconexit0".to_owned()]
            .into_iter()
            .chain(timeout)
            .chain(verbose.map(|it| format!("-test.v={it}")));
        own.chain(args.for_binary.iter().filter(|word| !word.starts_with("-test.outputdir=")).cloned()).collect()
    }
}

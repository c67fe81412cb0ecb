//! Runs one test binary, and sums up as the go command does.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use ingot_driver::TestRun;
use ingot_load::Package;

use super::super::build::describe;
use super::super::session;
use super::{Tester, has_flag};

const NO_TESTS_WARNING: &str = "testing: warning: no tests to run\n";
const PROFILE: &str = "profile";
const LOG: &str = "log";
/// With any other flag a test always runs; `-count=1` is the usual way to ask for that.
const CACHEABLE: [&str; 10] =
    ["benchtime", "cpu", "failfast", "fullpath", "list", "parallel", "run", "short", "skip", "timeout"];

impl Tester<'_> {
    pub(super) fn run(&self, package: &Package, binary: &Path, out: &mut impl Write) -> io::Result<bool> {
        let arguments = self.arguments();
        let repeatable = self.is_cacheable().then(|| TestRun::new(self.builder, package, binary, &arguments));
        if let Some(output) = repeatable.as_ref().and_then(TestRun::earlier_output) {
            out.write_all(if self.shows_output { &output } else { &[] })?;
            return self.sum_up(package, "(cached)", &output, out).map(|()| true);
        }

        let scratch = self.builder.scratch().map_err(io::Error::other)?;
        let mut command = self.command(package, binary, scratch.path())?;
        command.args(repeatable.as_ref().map(|_| format!("-test.testlogfile={}", scratch.path().join(LOG).display())));
        command.args(arguments);
        let start = Instant::now();
        let (status, output) = self.execute(command, out)?;
        let time = format!("{:.3}s", start.elapsed().as_secs_f64());
        self.profile.iter().try_for_each(|profile| profile.add(&scratch.path().join(PROFILE)))?;
        if status.success() {
            repeatable
                .iter()
                .try_for_each(|run| run.remember(&scratch.path().join(LOG), &output))
                .map_err(io::Error::other)?;
            return self.sum_up(package, &time, &output, out).map(|()| true);
        }
        if !self.shows_output {
            out.write_all(&output)?;
        }
        if output.is_empty() || self.args.what.packages.is_empty() || status.code().is_none() {
            writeln!(out, "{}", describe(status))?;
        }
        writeln!(out, "{}FAIL\t{}\t{time}", self.frame(), package.path).map(|()| false)
    }

    fn is_cacheable(&self) -> bool {
        let args = self.args;
        let is_harmless = |word: &String| {
            let name = word.strip_prefix("-test.").and_then(|flag| flag.split('=').next());
            name.is_some_and(|name| CACHEABLE.contains(&name))
        };
        let leaves_files = args.output.is_some() || args.coverprofile.is_some();
        let is_special = leaves_files || args.exec.is_some() || args.what.flags.rebuild_all;
        !args.what.packages.is_empty() && !is_special && args.for_binary.iter().all(is_harmless)
    }

    fn execute(&self, mut command: Command, out: &mut impl Write) -> io::Result<(ExitStatus, Vec<u8>)> {
        let (mut reader, writer) = io::pipe()?;
        let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
        // It holds the pipe open.
        drop(command);
        let (mut output, mut buffer) = (Vec::new(), [0; 4096]);
        while let count @ 1.. = reader.read(&mut buffer)? {
            output.extend(&buffer[..count]);
            if self.shows_output {
                out.write_all(&buffer[..count]).and_then(|()| out.flush())?;
            }
        }
        Ok((child.wait()?, output))
    }

    fn sum_up(&self, package: &Package, time: &str, output: &[u8], out: &mut impl Write) -> io::Result<()> {
        let (path, text) = (package.path, String::from_utf8_lossy(output));
        let coverage = text.lines().rfind(|line| line.starts_with("coverage: ")).filter(|_| self.covers());
        let coverage = coverage.map(|line| format!("\t{line}")).unwrap_or_default();
        let note = if text.contains(NO_TESTS_WARNING) { " [no tests to run]" } else { "" };
        match self.context.test_files(package) {
            Ok(tests) if tests.internal.is_empty() && tests.external.is_empty() => {
                writeln!(out, "\t{path}\t{coverage}")
            }
            _ => writeln!(out, "ok  \t{path}\t{time}{coverage}{note}"),
        }
    }

    fn covers(&self) -> bool {
        self.context.settings.coverage.is_some()
    }

    /// With the flags that only say where files go.
    fn command(&self, package: &Package, binary: &Path, scratch: &Path) -> io::Result<Command> {
        let mut command =
            session::launcher(self.context, self.args.exec.as_deref(), binary).map_err(io::Error::other)?;
        command.current_dir(&package.dir).env("PWD", &package.dir).stdin(Stdio::null());
        let places = [
            ("outputdir", self.context.cwd.clone(), true),
            ("gocoverdir", scratch.to_owned(), self.covers()),
            ("coverprofile", scratch.join(PROFILE), self.profile.is_some()),
            ("fuzzcachedir", binary.with_file_name("fuzz"), has_flag(self.args, "-test.fuzz=")),
        ];
        for (flag, path, _) in places.iter().filter(|(.., is_wanted)| *is_wanted) {
            command.arg(format!("-test.{flag}={}", path.display()));
        }
        Ok(command)
    }

    fn arguments(&self) -> Vec<String> {
        let args = self.args;
        let timeout = (!has_flag(args, "-test.fuzz=")).then_some("-test.timeout=10m0s");
        let verbose =
            if args.json { Some("-test.v=test2json") } else { args.what.flags.verbose.then_some("-test.v=true") };
        let own = ["-test.paniconexit0"].into_iter().chain(timeout).chain(verbose);
        own.map(str::to_owned).chain(args.for_binary.iter().cloned()).collect()
    }
}

//! `test`: builds each package's test binary and runs it, reporting as the go command does.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;

use ingot_driver::{Builder, Output};
use ingot_load::{Context, Env, Error, Loader, Package};

use super::args::TestArgs;
use super::build::{describe, names_folder};
use super::cover_profile::CoverProfile;
use super::{Failure, Outcome, session};

const NO_TESTS_WARNING: &str = "testing: warning: no tests to run\n";
const PROFILE: &str = "profile";

/// How far the building of a package's test got.
enum Built {
    Binary(PathBuf),
    NoTestFiles,
    Failed,
}

struct Tester<'a> {
    context: &'a Context,
    args: &'a TestArgs,
    builder: &'a Builder<'a>,
    profile: Option<CoverProfile>,
    /// Go's `test2json`, under `-json`.
    converter: Option<PathBuf>,
    /// Whether the output of tests that pass is shown too.
    shows_output: bool,
}

pub fn test(env: Env, args: &TestArgs) -> Outcome {
    let flags = &args.what.flags;
    let context = session::context_to_compile(env, flags, args.coverprofile.is_some())?;
    let (graph, named) = session::load(&context, &args.what.packages)?;
    let packages: Vec<_> = named.iter().map(|&id| &graph[id]).collect();
    if packages.len() > 1 && args.output.as_deref().is_some_and(|path| !names_folder(path)) {
        return Err(Error::new("with multiple packages, -o must name a directory").into());
    }
    let passed = session::with_builder(&context, flags, false, |builder| {
        let converter = if args.json && !args.compile_only { Some(build_converter(&context, builder)?) } else { None };
        let asks_for_output = ["-test.bench=", "-test.list=", "-test.fuzz="].iter().any(|flag| has_flag(args, flag));
        let shows_output = flags.verbose || args.json || args.what.packages.is_empty() || asks_for_output;
        let profile = args.coverprofile.as_ref().filter(|_| !args.compile_only).zip(context.settings.coverage.as_ref());
        let profile = profile.map(|(path, coverage)| CoverProfile::create(path, &coverage.mode)).transpose()?;
        let tester = Tester { context: &context, args, builder, profile, converter, shows_output };
        // Benchmarks must have the machine to themselves.
        let in_turn = packages.len() == 1 || asks_for_output;
        Ok(if in_turn { tester.one_by_one(&packages) } else { tester.overlapped(&packages) }?)
    })?;
    if !passed && !args.json && !args.compile_only && !args.what.packages.is_empty() {
        writeln!(io::stdout(), "FAIL")?;
    }
    if passed { Ok(()) } else { Err(Failure::Status(1)) }
}

fn has_flag(args: &TestArgs, prefix: &str) -> bool {
    args.for_binary.iter().any(|word| word.starts_with(prefix))
}

/// Go ships this tool only as source.
fn build_converter(context: &Context, builder: &Builder) -> Outcome<PathBuf> {
    let (graph, named) = session::load(context, &["cmd/test2json".to_owned()])?;
    Ok(builder.build_to_run(&graph, named[0])?)
}

impl Tester<'_> {
    /// Shows the output as it is written.
    fn one_by_one(&self, packages: &[&Package]) -> io::Result<bool> {
        packages.iter().try_fold(true, |passed, package| {
            Ok(self.report(package, &self.build(package), &mut io::stdout())? && passed)
        })
    }

    /// Runs tests while later ones are built, and shows the reports in order.
    fn overlapped(&self, packages: &[&Package]) -> io::Result<bool> {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(self.builder.threads().saturating_sub(2));
            scope.spawn(move || {
                packages.iter().try_for_each(|package| {
                    let built = self.build(package);
                    let run = scope.spawn(move || {
                        let mut text = Vec::new();
                        self.report(package, &built, &mut text).map(|passed| (passed, text))
                    });
                    sender.send(run).ok()
                })
            });
            receiver.into_iter().try_fold(true, |all_passed, run| {
                let (passed, text) = run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                io::stdout().write_all(&text)?;
                Ok(all_passed && passed)
            })
        })
    }

    fn build(&self, package: &Package) -> Built {
        self.try_build(package).unwrap_or_else(|errors| {
            Failure::from(errors).show();
            Built::Failed
        })
    }

    /// Each test has a graph of its own, since it changes the package under test for all that import it.
    fn try_build(&self, package: &Package) -> Result<Built, Vec<Error>> {
        let mut loader = Loader::new(self.context);
        let named = match &self.args.what.packages {
            files if files.iter().any(|word| word.ends_with(".go")) => loader.load(files),
            _ => loader.load(&[package.dir.display().to_string()]),
        };
        let main = named.first().and_then(|&id| loader.load_test(id));
        let graph = loader.finish()?;
        let Some(main) = main else { return self.builder.build(&graph, &named, &[]).map(|()| Built::NoTestFiles) };
        let name = format!("{}.test{}", package.executable_name(), self.context.target.executable_suffix());
        let path = match &self.args.output {
            Some(path) if names_folder(path) => self.context.cwd.join(path).join(name),
            Some(path) => self.context.cwd.join(path),
            None if self.args.compile_only => self.context.cwd.join(name),
            None => return self.builder.build_to_run(&graph, main).map(Built::Binary),
        };
        self.builder.build(&graph, &[main], &[Output { package: main, path: path.clone() }])?;
        Ok(Built::Binary(path))
    }

    /// Runs the test if there is one to run, and says whether all is well.
    fn report(&self, package: &Package, built: &Built, out: &mut (impl Write + Send)) -> io::Result<bool> {
        let Some(converter) = &self.converter else { return self.report_as_text(package, built, out) };
        let mut command = Command::new(converter);
        let mut child =
            command.args(["-t", "-p", &package.path]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut text, mut json) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let passed = std::thread::scope(|scope| {
            let reporter = scope.spawn(move || self.report_as_text(package, built, &mut text));
            io::copy(&mut json, out)?;
            reporter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        child.wait().and(passed)
    }

    fn report_as_text(&self, package: &Package, built: &Built, out: &mut impl Write) -> io::Result<bool> {
        match built {
            Built::NoTestFiles => writeln!(out, "?   \t{}\t[no test files]", package.path).map(|()| true),
            Built::Failed if self.args.compile_only => Ok(false),
            Built::Failed => writeln!(out, "{}FAIL\t{} [build failed]", self.frame(), package.path).map(|()| false),
            Built::Binary(_) if self.args.compile_only => Ok(true),
            Built::Binary(binary) => self.run(package, binary, out),
        }
    }

    /// The mark by which the converter tells a line of the framework from a test's own output.
    fn frame(&self) -> &'static str {
        if self.args.json { "\x16" } else { "" }
    }

    fn run(&self, package: &Package, binary: &Path, out: &mut impl Write) -> io::Result<bool> {
        let start = Instant::now();
        let (mut reader, writer) = io::pipe()?;
        let scratch = self.builder.scratch().map_err(io::Error::other)?;
        let mut child =
            self.command(package, binary, scratch.path())?.stdout(writer.try_clone()?).stderr(writer).spawn()?;
        let mut held = Vec::new();
        if self.shows_output {
            let mut buffer = [0; 4096];
            while let count @ 1.. = reader.read(&mut buffer)? {
                // The lines that the summary repeats come last.
                held.drain(..held.len().saturating_sub(buffer.len()));
                held.extend(&buffer[..count]);
                out.write_all(&buffer[..count]).and_then(|()| out.flush())?;
            }
        } else {
            reader.read_to_end(&mut held)?;
        }
        let status = child.wait()?;
        let (path, seconds) = (package.path, start.elapsed().as_secs_f64());
        self.profile.iter().try_for_each(|profile| profile.add(&scratch.path().join(PROFILE)))?;
        if status.success() {
            let text = String::from_utf8_lossy(&held);
            let coverage = text.lines().rfind(|line| line.starts_with("coverage: ")).filter(|_| self.covers());
            let coverage = coverage.map(|line| format!("\t{line}")).unwrap_or_default();
            let note = if text.contains(NO_TESTS_WARNING) { " [no tests to run]" } else { "" };
            match self.context.test_files(package) {
                Ok(tests) if tests.internal.is_empty() && tests.external.is_empty() => {
                    writeln!(out, "\t{path}\t{coverage}")?
                }
                _ => writeln!(out, "ok  \t{path}\t{seconds:.3}s{coverage}{note}")?,
            }
            return Ok(true);
        }
        if !self.shows_output {
            out.write_all(&held)?;
        }
        if held.is_empty() || self.args.what.packages.is_empty() || status.code().is_none() {
            writeln!(out, "{}", describe(status))?;
        }
        writeln!(out, "{}FAIL\t{path}\t{seconds:.3}s", self.frame())?;
        Ok(false)
    }

    fn covers(&self) -> bool {
        self.context.settings.coverage.is_some()
    }

    fn command(&self, package: &Package, binary: &Path, scratch: &Path) -> io::Result<Command> {
        let args = self.args;
        let mut command = session::launcher(self.context, args.exec.as_deref(), binary).map_err(io::Error::other)?;
        command.current_dir(&package.dir).env("PWD", &package.dir).stdin(Stdio::null());
        command.arg("-test.paniconexit0").arg(format!("-test.outputdir={}", self.context.cwd.display()));
        if self.covers() {
            command.arg(format!("-test.gocoverdir={}", scratch.display()));
            command
                .args(self.profile.as_ref().map(|_| format!("-test.coverprofile={}", scratch.join(PROFILE).display())));
        }
        if has_flag(args, "-test.fuzz=") {
            command.arg(format!("-test.fuzzcachedir={}", binary.with_file_name("fuzz").display()));
        } else {
            command.arg("-test.timeout=10m0s");
        }
        command.args(if args.json {
            Some("-test.v=test2json")
        } else {
            args.what.flags.verbose.then_some("-test.v=true")
        });
        command.args(&args.for_binary);
        Ok(command)
    }
}

//! `test`: builds each package's test binary and runs it, reporting as the go command does.

mod cover_profile;
mod run;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};

use ingot_driver::{Builder, Output};
use ingot_load::{Context, Env, Error, Loader, Package};

use super::args::TestArgs;
use super::build::names_folder;
use super::session::Extras;
use super::{Failure, Outcome, session};
use cover_profile::CoverProfile;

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
    let context =
        session::context_to_compile(env, flags, Extras { coverage: args.coverprofile.is_some(), module: None })?;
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

    /// Builds and runs several at once, and shows the reports in order.
    fn overlapped(&self, packages: &[&Package]) -> io::Result<bool> {
        let (senders, receivers): (Vec<_>, Vec<_>) = packages.iter().map(|_| mpsc::channel()).unzip();
        let queue = Mutex::new(packages.iter().zip(senders));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || {
            std::iter::from_fn(next).try_for_each(|(package, sender)| {
                let mut text = Vec::new();
                sender.send(self.report(package, &self.build(package), &mut text).map(|passed| (passed, text))).ok()
            })
        };
        std::thread::scope(|scope| {
            (0..self.builder.threads()).for_each(|_| _ = scope.spawn(work));
            receivers.into_iter().try_fold(true, |all_passed, receiver| {
                let (passed, text) = receiver.recv().map_err(io::Error::other)??;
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
}

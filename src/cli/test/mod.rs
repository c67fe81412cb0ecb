//! `test`: builds each package's test binary and runs it, reporting as the go command does.

mod binary;
mod coverage;
mod events;
mod process;
mod run;

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use ingot_base::Session;
use ingot_driver::Builder;
use ingot_load::{Context, Env, Error, Loader, Package};
use parking_lot::Mutex;

use super::args::{PackageArgs, TestArgs};
use super::interrupt::Interrupt;
use super::setup::{Extras, Purpose};
use super::{Failure, Outcome, build_events, describe_errors, setup};
use binary::{Built, Step};
use coverage::Coverage;
use events::{Events, FRAME, Verdict};

struct Tester<'a> {
    context: &'a Context,
    args: &'a TestArgs,
    builder: &'a Builder<'a>,
    coverage: Option<Coverage<'a>>,
    /// Under `-json`.
    events: Option<Events>,
    /// Whether the output of tests that pass is shown too.
    shows_output: bool,
    /// Many tests may fail to build for one cause.
    shown_errors: Mutex<HashSet<String>>,
    has_failed: AtomicBool,
    interrupt: Interrupt,
}

pub fn test(env: Env, args: &TestArgs) -> Outcome {
    let PackageArgs { flags, packages: patterns } = &args.what;
    let extras = Extras { with_tests: true, coverage: args.coverprofile.is_some(), module: None };
    flags.refuse_library()?;
    let context = setup::context_to_compile(env, flags, patterns, extras)?;
    // A package that cannot be loaded does not keep the others from being tested.
    let mut loader = Loader::new(&context);
    let named = setup::load_into(&mut loader, patterns);
    let unloadable = std::mem::take(&mut loader.failed);
    let (graph, errors) = loader.finish_anyway();
    if named.is_empty() && unloadable.is_empty() {
        return Err(if errors.is_empty() { Error::new("no packages to test").into() } else { errors.into() });
    }
    let packages: Vec<_> = named.iter().map(|&id| &graph[id]).collect();
    binary::check_destinations(args, &context, &packages)?;
    let purpose = if args.test_flag("fuzz").is_some() { Purpose::Fuzzing } else { Purpose::Tests };
    let passed = setup::with_builder(&context, flags, purpose, |builder| {
        let tester = Tester::new(&context, args, builder, &packages)?;
        for (path, own) in &unloadable {
            // The cause may have come up with an earlier package.
            let errors = if own.is_empty() { &errors } else { &errors[own.clone()] };
            tester.report_failure(path, Step::Setup, errors, &mut io::stdout())?;
        }
        tester.test_all(&packages)
    })?;
    if !passed && !args.is_json() && !args.compile_only && !patterns.is_empty() {
        writeln!(io::stdout(), "FAIL")?;
    }
    if passed { Ok(()) } else { Err(Failure::Status(1)) }
}

impl TestArgs {
    fn is_json(&self) -> bool {
        self.what.flags.json
    }

    /// The value of one of the flags of package `testing`.
    fn test_flag(&self, name: &str) -> Option<&str> {
        let mut values = self.for_binary.iter().filter_map(|word| word.strip_prefix("-test.")?.split_once('='));
        values.rfind(|&(flag, _)| flag == name).map(|(_, value)| value).filter(|value| !value.is_empty())
    }

    /// Benchmarks and fuzzing must have the machine to themselves.
    fn runs_alone(&self) -> bool {
        ["bench", "fuzz"].iter().any(|name| self.test_flag(name).is_some())
    }
}

impl<'a> Tester<'a> {
    fn new(context: &'a Context, args: &'a TestArgs, builder: &'a Builder, named: &[&Package]) -> Outcome<Tester<'a>> {
        let asks_for_output = args.what.flags.verbose || args.is_json() || args.test_flag("list").is_some();
        Ok(Tester {
            context,
            args,
            builder,
            coverage: Coverage::new(context, builder, args, named)?,
            events: (args.is_json() && !args.compile_only).then(|| Events::new(context)).transpose()?,
            shows_output: asks_for_output || args.runs_alone() || args.what.packages.is_empty(),
            shown_errors: Mutex::default(),
            has_failed: AtomicBool::new(false),
            interrupt: Interrupt::default(),
        })
    }

    /// Says whether all is well.
    fn test_all(&self, packages: &[&Package]) -> Outcome<bool> {
        if packages.len() == 1 || self.builder.threads() == 1 || self.args.runs_alone() {
            packages.iter().try_for_each(|package| self.test_one(package, &mut io::stdout()))?;
        } else {
            self.overlapped(packages)?;
        }
        Ok(!self.has_failed.load(Ordering::Relaxed) && !self.interrupt.has_come())
    }

    /// Builds and runs several at once, and shows the reports in order.
    fn overlapped(&self, packages: &[&Package]) -> Outcome {
        let (senders, receivers): (Vec<_>, Vec<_>) = packages.iter().map(|_| mpsc::channel()).unzip();
        let queue = Mutex::new(packages.iter().zip(senders));
        let next = || queue.lock().next();
        let work = || {
            std::iter::from_fn(next).try_for_each(|(package, sender)| {
                let mut text = Vec::new();
                sender.send(self.test_one(package, &mut text).map(|()| text)).ok()
            })
        };
        std::thread::scope(|scope| {
            (0..self.builder.threads()).for_each(|_| _ = scope.spawn(Session::carry(work)));
            receivers.into_iter().try_for_each(|it| Ok(io::stdout().write_all(&it.recv().map_err(Error::new)??)?))
        })
    }

    fn test_one(&self, package: &Package, out: &mut (impl Write + Send)) -> Outcome {
        let fails_fast = self.args.test_flag("failfast") == Some("true");
        if self.interrupt.has_come() || fails_fast && self.has_failed.load(Ordering::Relaxed) {
            return Ok(());
        }
        let verdict = match (self.build(package), &self.events) {
            (Err((step, errors)), _) => return self.report_failure(&package.path, step, &errors, out),
            (Ok(Built::Binary(_)), _) if self.args.compile_only || self.args.what.flags.dry_run => return Ok(()),
            (Ok(built), Some(events)) => {
                events.convert(&package.path, None, out, |text| self.report(package, &built, text))
            }
            (Ok(built), None) => self.report(package, &built, out),
        };
        self.has_failed.fetch_or(verdict? == Verdict::Fail, Ordering::Relaxed);
        Ok(())
    }

    fn report(&self, package: &Package, built: &Built, out: &mut dyn Write) -> Outcome<Verdict> {
        match built {
            Built::Binary(binary) => return self.run(package, binary, out),
            Built::Passed(output) => self.repeat(package, output, out)?,
            Built::NoTestFiles => match self.coverage.as_ref().filter(|coverage| coverage.counts(package)) {
                Some(coverage) => write!(out, "{}", coverage.report_untested(package)?)?,
                None => return Ok(writeln!(out, "?   \t{}\t[no test files]", package.path).map(|()| Verdict::Skip)?),
            },
        }
        Ok(Verdict::Pass)
    }

    fn report_failure(&self, path: &str, step: Step, errors: &[Error], out: &mut impl Write) -> Outcome {
        self.has_failed.store(true, Ordering::Relaxed);
        let summary = format!("FAIL\t{path} [{} failed]\n", if step == Step::Setup { "setup" } else { "build" });
        let is_new = |error: &&Error| self.shown_errors.lock().insert(error.to_string());
        let new: Vec<_> = errors.iter().filter(is_new).cloned().collect();
        if self.args.is_json() {
            build_events::write_failures(out, path.into(), &new)?;
        } else {
            eprint!("{}", describe_errors(&new).concat());
        }
        let culprit = errors.first().and_then(|error| error.package).unwrap_or(path.into());
        match &self.events {
            Some(events) => {
                let report = |text: &mut dyn Write| Ok(write!(text, "{FRAME}{summary}").map(|()| Verdict::Fail)?);
                events.convert(path, Some(&culprit), out, report).map(drop)
            }
            None => Ok(out.write_all(if self.args.compile_only { &[] } else { summary.as_bytes() })?),
        }
    }
}

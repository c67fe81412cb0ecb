//! `validate`, and the verdicts that `view` shows.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use ingot_driver::Cache;
use ingot_load::{Env, Error};
use ingot_opt::{Evidence, Observer, PIPELINE, Stage, Step};
use ingot_prove::{Solver, Status, Verdict};
use ingot_ssa::{Attrs, Func, Sym};
use ingot_validate::{Finding, Language, Pair, Remembered, Report};
use parking_lot::Mutex;
use regex_lite::Regex;

use super::args::PackageArgs;
use super::setup::{Extras, Purpose};
use super::{Failure, Outcome, back_end, prove, setup};

const DEFAULT_TIMEOUT: &str = "5";
/// Terms are as deep as a function is long.
const STACK_SIZE: usize = 256 << 20;

#[derive(Args)]
#[command(
    after_help = "Name two .ssa files in the place of the packages to compare each function of the second with the first's.
Needs the solver z3, on the path or in INGOT_Z3.

Examples:
  ingot validate before.ssa after.ssa
  ingot validate ./...
  ingot validate -func 'Parse|Scan' -pass bounds,cse go/parser"
)]
pub struct ValidateArgs {
    /// Only the functions whose symbols match this regular expression
    #[arg(long = "func", value_name = "PATTERN", value_parser = Regex::new)]
    functions: Option<Regex>,
    /// Only these steps, separated by commas
    #[arg(long = "pass", value_name = "LIST", value_delimiter = ',', value_parser = step_named)]
    steps: Vec<Step>,
    /// The limit on each query about files; a query about a step gets a fiftieth of it
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_TIMEOUT, value_parser = prove::seconds)]
    timeout: Duration,
    #[command(flatten)]
    pub what: PackageArgs,
}

fn row_of(step: Step) -> usize {
    PIPELINE.iter().position(|row| row.step == step).expect("each step has a row")
}

/// Later steps make registers and instructions of the SSA, and have checks of their own.
fn is_validated(step: Step) -> bool {
    row_of(step) <= row_of(Step::Isel)
}

fn step_named(name: &str) -> Result<Step, &'static str> {
    let step = Step::ALL.iter().copied().find(|step| step.name() == name && is_validated(*step));
    step.ok_or("no step up to instruction selection has that name: `ingot passes` lists the chief ones")
}

/// `None` if the step has changed nothing.
fn judge_step(
    step: Step,
    funcs: [&Func; 2],
    evidence: &Evidence,
    language: Language,
    judge: impl FnOnce(&Pair) -> Result<Verdict, Error>,
) -> Result<Option<Verdict>, Error> {
    if ingot_validate::is_unchanged(funcs[0], funcs[1]) {
        return Ok(None);
    }
    if PIPELINE[row_of(step)].stage == Stage::Foreign || step == Step::Abi && language == Language::C {
        return Ok(Some(Verdict::new(Status::Unsupported, "the validator has no model of the platform's conventions")));
    }
    let callees = [evidence.callees.iter().map(|body| body.func()).collect(), Vec::new()];
    let argument_registers = evidence.argument_registers;
    let frame_is_seen = row_of(step) > row_of(Step::Abi) || funcs[1].attrs.contains(Attrs::SELECTED);
    judge(&Pair {
        funcs,
        language,
        is_step: true,
        frame_is_seen,
        argument_registers,
        callees,
        constants: &evidence.constants,
    })
    .map(Some)
}

/// Judges each step on the thread that has run it, so that no function need be kept.
struct Follower {
    functions: Option<Regex>,
    steps: Vec<Step>,
    solver: Solver,
    remembered: Remembered,
    bar: ProgressBar,
    /// Those on one symbol are in the order of its steps.
    verdicts: Mutex<BTreeMap<Sym, Vec<(Step, Verdict)>>>,
    error: Mutex<Option<Error>>,
}

impl Observer for Follower {
    fn follows(&self, func: Sym, step: Step) -> bool {
        let is_chosen = if self.steps.is_empty() { is_validated(step) } else { self.steps.contains(&step) };
        is_chosen && self.functions.as_ref().is_none_or(|pattern| pattern.is_match(&func.to_string()))
    }

    fn observe(&self, step: Step, before: &Func, after: &Func, evidence: &Evidence) {
        let judge = |pair: &Pair| {
            self.bar.set_message(before.sym.to_string());
            self.bar.inc(1);
            self.remembered
                .verdict(pair, || ingot_validate::judge(pair, &self.solver).map_err(io::Error::other))
                .map_err(Error::new)
        };
        match judge_step(step, [before, after], evidence, Language::Go, judge) {
            Ok(verdict) => {
                // What follows a wrong step may well crash the compiler.
                if let Some(wrong) = verdict.as_ref().filter(|verdict| verdict.status >= Status::Invalid) {
                    self.bar.suspend(|| eprintln!("ingot: {}: {step}: {}", before.sym, wrong.status));
                }
                self.verdicts.lock().entry(before.sym).or_default().extend(verdict.map(|verdict| (step, verdict)));
            }
            Err(error) => _ = self.error.lock().get_or_insert(error),
        }
    }
}

impl Follower {
    fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (sym, verdicts) in std::mem::take(&mut *self.verdicts.lock()) {
            let finding = |pass, verdict| Finding { function: sym.to_string(), pass, verdict };
            findings
                .extend(verdicts.is_empty().then(|| finding(None, Verdict::new(Status::Proved, "no step changes it"))));
            findings.extend(verdicts.into_iter().map(|(step, verdict)| finding(Some(step.name()), verdict)));
        }
        findings
    }
}

pub fn validate(env: Env, args: ValidateArgs) -> Outcome {
    let is_of_files = args.what.packages.iter().any(|word| word.ends_with(".ssa"));
    let (findings, built) = if is_of_files { (of_files(&args)?, Ok(())) } else { of_packages(env, &args)? };
    if findings.is_empty() {
        return built.and(Err(Error::new("there is no function to validate").into()));
    }
    let (report, flags, mut out) = (Report(&findings), &args.what.flags, io::stdout().lock());
    if flags.json {
        report.write_json(&mut out, !is_of_files)?;
        eprintln!("{}", report.summary());
    } else {
        let least = if is_of_files { Status::Bounded } else { Status::Invalid };
        report.write_text(&mut out, if flags.verbose { Status::Proved } else { least })?;
        writeln!(out, "{}", report.summary())?;
    }
    built.and(if report.has_failure() { Err(Failure::Status(1)) } else { Ok(()) })
}

fn of_files(args: &ValidateArgs) -> Outcome<Vec<Finding>> {
    let paths = <&[String; 2]>::try_from(&args.what.packages[..])
        .ok()
        .filter(|paths| paths.iter().all(|it| it.ends_with(".ssa")));
    let [before, after] = paths.ok_or_else(|| Error::new("name two .ssa files, after the flags"))?;
    if !args.steps.is_empty() {
        return Err(Error::new("-pass chooses among the steps of packages, not of files").into());
    }
    let modules = [&back_end::read(before.as_ref())?, &back_end::read(after.as_ref())?];
    // Anything else is a dump of Go functions.
    let language = if ingot_module::check(modules[0]).is_ok() { Language::C } else { Language::Go };
    let solver = Solver::start(args.timeout, None).map_err(Error::new)?;
    let judge = |pair: &Pair| {
        let is_chosen = args.functions.as_ref().is_none_or(|pattern| pattern.is_match(&pair.funcs[0].sym.to_string()));
        is_chosen.then(|| ingot_validate::judge(pair, &solver)).transpose()
    };
    let compare = || ingot_validate::compare_modules(modules, language, judge);
    let findings = thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, compare).map(|it| it.join())
    })?;
    Ok(findings.map_err(|_| Error::new("internal error while validating"))?.map_err(Error::new)?)
}

/// The verdicts so far count even if the build fails.
fn of_packages(env: Env, args: &ValidateArgs) -> Outcome<(Vec<Finding>, Outcome)> {
    let PackageArgs { flags, packages } = &args.what;
    let (solver, folder) =
        (Solver::start(args.timeout, None).map_err(Error::new)?, Cache::locate(&env)?.root().join("verdicts"));
    let context = setup::context_to_compile(env, flags, packages, Extras::default())?;
    let (graph, named) = setup::load(&context, packages)?;
    setup::with_builder(&context, flags, Purpose::Validation, |builder| {
        let judge = format!("{}-{}", builder.identity(), args.timeout.as_millis());
        let remembered = if flags.rebuild_all {
            Remembered::default()
        } else {
            Remembered::open(&folder, &judge).map_err(Error::io(&folder))?
        };
        let style = ProgressStyle::with_template("{spinner} {pos} steps {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::new_spinner().with_style(style).with_message("compiling the imports");
        let (functions, steps, (verdicts, error)) = (args.functions.clone(), args.steps.clone(), Default::default());
        let follower = Arc::new(Follower { functions, steps, solver, remembered, bar, verdicts, error });
        follower.bar.tick();
        let built = builder.recompile(&graph, &named, || ingot_opt::set_observer(follower.clone()));
        follower.bar.finish_and_clear();
        let error = follower.error.lock().take();
        error.map_or_else(|| Ok((follower.findings(), built.map_err(Failure::from))), |error| Err(error.into()))
    })
}

/// Adds its verdict to each snapshot of the function that is being viewed.
struct Annotator {
    language: Language,
    solver: Result<Solver, String>,
}

impl Observer for Annotator {
    fn follows(&self, func: Sym, step: Step) -> bool {
        ingot_opt::is_watched(func) && is_validated(step)
    }

    fn observe(&self, step: Step, before: &Func, after: &Func, evidence: &Evidence) {
        let judge =
            |pair: &Pair| ingot_validate::judge(pair, self.solver.as_ref().map_err(Error::new)?).map_err(Error::new);
        let verdict = match judge_step(step, [before, after], evidence, self.language, judge) {
            Ok(verdict) => verdict.map(|it| {
                (it.status.name(), it.counterexample.iter().fold(it.detail, |all, case| format!("{all}: {case}")))
            }),
            Err(error) => Some(("not validated", error.to_string())),
        };
        if let Some(snapshot) = ingot_opt::history().snapshots.last_mut() {
            snapshot.verdict = verdict;
        }
    }
}

/// Starts to follow a function for `view`.
pub fn watch(function: &str, language: Language) {
    let timeout = prove::seconds(DEFAULT_TIMEOUT).expect("it is a number");
    ingot_opt::watch(function);
    ingot_opt::set_observer(Arc::new(Annotator {
        language,
        solver: Solver::start(timeout, None).map_err(|it| it.to_string()),
    }));
}

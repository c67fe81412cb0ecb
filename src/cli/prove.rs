//! `prove` and `fuzz`.

use std::convert::Infallible;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, panic};

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use ingot_driver::Cache;
use ingot_fuzz::{Campaign, Silence};
use ingot_load::{Env, Error};
use ingot_prove::{Conflict, Dialect, Finding, Reading, Report, Solver, Status, Suite, Waivers};

use super::{Failure, Outcome};

/// On how many inputs a round of `fuzz` compares the sides of each rule.
const TRIES: usize = 500;
/// How many failures `fuzz` shrinks and saves.
const MAX_SAVED: usize = 5;

#[derive(Clone, Copy, ValueEnum)]
enum DialectName {
    Ingot,
    Go,
}

#[derive(Args)]
pub struct RuleArgs {
    /// Whose ops the rules name [default: from each file's name, or else from its ops]
    #[arg(long, value_parser = ["generic", "amd64", "arm64", "riscv64", "386", "arm"])]
    arch: Option<String>,
    /// Whose meanings the ops have [default: Go's, unless a file has a `for` or a `def` or fits ingot's better]
    #[arg(long)]
    dialect: Option<DialectName>,
    /// A table that gives more ops and helpers a meaning
    #[arg(long, value_name = "FILE")]
    ops: Vec<PathBuf>,
    /// A list of known verdicts, which are then no failures
    #[arg(long, value_name = "FILE")]
    waive: Option<PathBuf>,
    /// Rule files [default: ingot's own rules]
    files: Vec<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "Needs the solver z3, on the path or in INGOT_Z3.

Examples:
  ingot prove
  ingot prove --arch amd64 mine.rules
  ingot prove $(go env GOROOT)/src/cmd/compile/internal/ssa/_gen/ARM64.rules")]
pub struct ProveArgs {
    /// Print a JSON object for each rule
    #[arg(long)]
    json: bool,
    /// Name the rules that are proved too
    #[arg(short = 'v')]
    verbose: bool,
    /// The limit on each query
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    timeout: Duration,
    /// Ask the solver again, whatever is in the cache
    #[arg(short = 'a')]
    afresh: bool,
    /// The number of solvers [default: one for each processor]
    #[arg(short = 'p', value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    rules: RuleArgs,
}

#[derive(Args)]
pub struct FuzzArgs {
    /// Round n uses this seed plus n
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Start no round after this long; the first always runs
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    time: Duration,
    /// Save the functions that fail in this folder
    #[arg(short = 'o', value_name = "DIR", default_value = ".")]
    output: PathBuf,
    #[command(flatten)]
    rules: RuleArgs,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds: f64 = text.strip_suffix('s').unwrap_or(text).parse().map_err(|_| "expected a number of seconds")?;
    Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}

impl From<ingot_prove::Error> for Failure {
    fn from(error: ingot_prove::Error) -> Failure {
        eprintln!("{error}");
        Failure::Status(1)
    }
}

/// The name and the text of a file.
fn read(path: &Path) -> Result<(String, String), Error> {
    Ok((path.display().to_string(), fs::read_to_string(path).map_err(Error::io(path))?))
}

impl RuleArgs {
    fn load(&self) -> Outcome<(Suite, Waivers)> {
        // The name of an op cannot start with a digit.
        let arch = self.arch.as_deref().map(|arch| if arch == "386" { "i386" } else { arch });
        let mut suite = if self.files.is_empty() { Suite::own(arch)? } else { Suite::default() };
        let tables = self.ops.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
        let dialect = self.dialect.map(|name| match name {
            DialectName::Ingot => Dialect::Ingot,
            DialectName::Go => Dialect::Go,
        });
        for path in &self.files {
            let (file, text) = read(path)?;
            let reading = Reading::of(&file, &text, arch, dialect, &tables)?;
            if self.arch.is_none() || dialect.is_none() {
                eprintln!("{file}: read as {reading}");
            }
            suite.add(&reading.arch, reading.dialect, &file, &text)?;
        }
        for (file, text) in &tables {
            suite.add_ops(file, text)?;
        }
        let waivers = self.waive.as_deref().map(read).transpose()?.map(|(file, text)| Waivers::parse(&file, &text));
        Ok((suite, waivers.transpose()?.unwrap_or_default()))
    }
}

pub fn prove(env: &Env, args: &ProveArgs) -> Outcome {
    let (suite, waivers) = args.rules.load()?;
    let answers = if args.afresh { None } else { Some(Cache::locate(env)?.root().join("proofs")) };
    let solver = Solver::start(args.timeout, answers.as_deref()).map_err(Error::new)?;
    let bar = ProgressBar::new(suite.count() as u64);
    let judge = |model: &_, rule: &_| ingot_prove::prove(model, rule, &solver).inspect(|_| bar.inc(1));
    let findings = suite.judge(args.jobs.map_or(0, NonZeroUsize::get), judge);
    bar.finish_and_clear();
    let (report, mut out) =
        (Report { findings: &findings.map_err(Error::new)?, waivers: &waivers }, io::stdout().lock());
    if args.json {
        report.write_json(&mut out)?;
        eprintln!("{}", report.summary());
    } else {
        report.write_text(&mut out, if args.verbose { Status::Proved } else { Status::Bounded })?;
        writeln!(out, "{}", report.summary())?;
    }
    let files = args.rules.files.iter().map(|path| path.display().to_string());
    let undecided: Vec<String> = files.filter(|file| !report.decides(file)).collect();
    for file in &undecided {
        eprintln!("{file}:1:1: no rule of this file was decided");
    }
    if report.has_failure() || !undecided.is_empty() { Err(Failure::Status(1)) } else { Ok(()) }
}

pub fn fuzz(args: &FuzzArgs) -> Outcome {
    let ((suite, waivers), start) = (args.rules.load()?, Instant::now());
    let (mut findings, mut campaign) = (Vec::<Finding>::new(), Campaign::default());
    // A panic in a pass is a finding, which is reported with its function.
    panic::set_hook(Box::new(|_| {}));
    let mut seed = args.seed;
    loop {
        let Ok(latest) = suite.judge(0, |model, rule| Ok::<_, Infallible>(ingot_prove::test(model, rule, seed, TRIES)));
        let earlier = std::mem::replace(&mut findings, latest);
        for (latest, earlier) in findings.iter_mut().zip(earlier) {
            if latest.verdict.status == Status::Dead || earlier.verdict.status == Status::Refuted {
                *latest = earlier;
            }
        }
        if args.rules.files.is_empty() {
            campaign.round(&suite, seed);
        }
        if start.elapsed() >= args.time || !campaign.failures.is_empty() {
            break;
        }
        seed = seed.wrapping_add(1);
    }
    let (report, mut out) = (Report { findings: &findings, waivers: &waivers }, io::stdout().lock());
    report.write_text(&mut out, Status::Dead)?;
    // The campaign has tried ingot's own rules together, through their matchers.
    let from_files = suite.groups.iter().filter(|_| !args.rules.files.is_empty());
    let conflicts: Vec<_> = from_files.flat_map(|group| ingot_prove::conflicts(group, args.seed)).collect();
    conflicts.iter().try_for_each(|conflict| writeln!(out, "{conflict}"))?;
    report_campaign(&mut out, &campaign, &args.output, seed)?;
    writeln!(out, "seeds {} to {seed}; {}", args.seed, report.summary())?;
    let loops = conflicts.iter().any(|conflict| matches!(conflict, Conflict::Loop { .. }));
    if report.has_failure() || loops || !campaign.failures.is_empty() { Err(Failure::Status(1)) } else { Ok(()) }
}

fn report_campaign(out: &mut dyn Write, campaign: &Campaign, folder: &Path, seed: u64) -> Outcome {
    for (rule, silence) in campaign.silent_rules() {
        match silence {
            Silence::Shadowed(by) => writeln!(out, "{rule}: never fired: another always came first, mostly {by}")?,
            Silence::Unmatched => writeln!(out, "{rule}: never fired")?,
        }
    }
    for (index, failure) in campaign.failures.iter().take(MAX_SAVED).enumerate() {
        let (failure, path) = (failure.clone().shrunk(), folder.join(format!("fuzz-{seed}-{index}.ssa")));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, failure.to_string())).map_err(Error::io(&path))?;
        writeln!(out, "{}: broken by {}: {}", path.display(), failure.step, failure.problem)?;
    }
    if campaign.functions > 0 {
        let (rules, failures) = (campaign.rule_count(), campaign.failures.len());
        let fired = rules - campaign.silent_rules().count();
        writeln!(out, "{} functions, {failures} broken; {fired} of {rules} written rules fired", campaign.functions)?;
    }
    Ok(())
}

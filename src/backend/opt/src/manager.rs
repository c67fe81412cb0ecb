//! Runs a pass: names it in a panic, and times, dumps, verifies or skips it as the session's switches ask.
//! A session takes them from the environment.
//!
//! | variable | effect |
//! | --- | --- |
//! | `INGOT_VERIFY=1` | verifies the function after each pass |
//! | `INGOT_DUMP=symbol` | prints that function after each pass that changes it |
//! | `INGOT_SKIP=pass,pass` | leaves out these optional passes |
//! | `INGOT_BISECT=0110` | optimises only functions whose name's hash ends in these bits, and lists them |

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ingot_base::PerSession;
use ingot_ssa::{Attrs, Func, Sym};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::observe::{collect_evidence, observer_of};
use crate::watch::{is_watched, record};
use crate::{Evidence, Step};

struct Switches {
    verify: AtomicBool,
    time: AtomicBool,
    asked: DebuggingSwitches,
}

/// What the environment asks for to debug the compiler. Each changes what a build writes or prints.
#[derive(Debug, Default, PartialEq)]
pub struct DebuggingSwitches {
    verify: bool,
    dump: Option<String>,
    skip: Vec<String>,
    bisect: Option<String>,
}

impl DebuggingSwitches {
    pub fn from_environment() -> DebuggingSwitches {
        let read = |name| std::env::var(name).ok().filter(|text| !text.is_empty());
        DebuggingSwitches {
            verify: read("INGOT_VERIFY").is_some_and(|text| text != "0"),
            dump: read("INGOT_DUMP"),
            skip: read("INGOT_SKIP").map_or_else(Vec::new, |list| list.split(',').map(String::from).collect()),
            bisect: read("INGOT_BISECT"),
        }
    }
}

static SWITCHES: PerSession<Switches> = PerSession::new(|| {
    let asked = DebuggingSwitches::from_environment();
    Switches { verify: asked.verify.into(), time: false.into(), asked }
});

static TIMES: PerSession<Mutex<BTreeMap<&str, Duration>>> = PerSession::new(Mutex::default);
static LAST_DUMP: PerSession<Mutex<String>> = PerSession::new(Mutex::default);

/// A name in `INGOT_SKIP` that no step has.
pub fn unknown_skipped_step() -> Option<String> {
    SWITCHES.asked.skip.iter().find(|&name| Step::ALL.iter().all(|step| step.name() != name)).cloned()
}

/// Whether passes are to check their results.
pub fn verifying() -> bool {
    SWITCHES.verify.load(Ordering::Relaxed)
}

/// Does as `INGOT_VERIFY=1` does, for the rest of the session.
pub fn start_verifying() {
    SWITCHES.verify.store(true, Ordering::Relaxed);
}

/// Starts to add up the time of each pass.
pub fn start_timing() {
    SWITCHES.time.store(true, Ordering::Relaxed);
}

pub fn stop_timing() {
    SWITCHES.time.store(false, Ordering::Relaxed);
}

/// The time of each pass over all threads, the longest first.
pub fn timings() -> Vec<(&'static str, Duration)> {
    let mut times = Vec::from_iter(TIMES.lock().clone());
    times.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    times
}

/// Runs a pass that must leave well-formed SSA.
pub fn run_pass<R>(func: &mut Func, step: Step, pass: impl FnOnce(&mut Func) -> R) -> R {
    let sym = func.sym;
    let observed = observer_of(sym, step).map(|observer| (observer, func.clone()));
    let (result, evidence) = run_step(sym, step, || {
        let run = |func: &mut Func| if is_watched(sym) { record(func, step.name(), pass) } else { pass(func) };
        if observed.is_some() { collect_evidence(|| run(func)) } else { (run(func), Evidence::default()) }
    });
    if let Some((observer, before)) = observed {
        observer.observe(step, &before, func, &evidence);
    }
    if SWITCHES.asked.dump.as_ref().is_some_and(|dumped| *dumped == func.sym.to_string()) {
        dump(func, step);
    }
    if verifying() {
        verify(func, step);
    }
    result
}

/// Runs a pass that correct code does not need, unless it is switched off for this function.
pub fn run_optional_pass<R>(func: &mut Func, step: Step, pass: impl FnOnce(&mut Func) -> R) -> Option<R> {
    is_enabled(func, step).then(|| run_pass(func, step, pass))
}

/// Runs work on a function that does not leave SSA to be dumped or verified, such as allocating registers.
pub fn run_step<R>(func: Sym, step: Step, work: impl FnOnce() -> R) -> R {
    let _running = Running { func, step };
    timed(step.name(), work)
}

/// Adds the time of `work` to that of the phase `name`, if timing has been started.
pub fn timed<R>(name: &'static str, work: impl FnOnce() -> R) -> R {
    if !SWITCHES.time.load(Ordering::Relaxed) {
        return work();
    }
    let start = Instant::now();
    let result = work();
    let time = start.elapsed();
    *TIMES.lock().entry(name).or_default() += time;
    result
}

/// Whether the environment leaves out a step.
pub fn is_skipped(step: Step) -> bool {
    debug_assert!(step.is_optional(), "the table says that {step} cannot be left out");
    SWITCHES.asked.skip.iter().any(|skipped| skipped == step.name())
}

/// Whether an optional step is to run on the function.
pub fn is_enabled(func: &Func, step: Step) -> bool {
    if func.attrs.contains(Attrs::UNOPTIMISED) || is_skipped(step) {
        return false;
    }
    let Some(suffix) = &SWITCHES.asked.bisect else { return true };
    let bits = format!("{:032b}", FxBuildHasher.hash_one(func.sym.to_string()) >> 32);
    let chosen = bits.ends_with(suffix);
    if chosen && step == Step::Cse {
        eprintln!("bisect {bits} {}", func.sym);
    }
    chosen
}

fn dump(func: &Func, step: Step) {
    let text = func.to_string();
    let mut last = LAST_DUMP.lock();
    eprint!("// after {step}{}", if *last == text { ": no change\n".into() } else { format!("\n{text}") });
    *last = text;
}

fn verify(func: &Func, step: Step) {
    run_step(func.sym, step, || {
        if let Err(fault) = ingot_ssa::verify(func) {
            panic!("the pass left malformed SSA: {fault}");
        }
    });
}

/// Names the function and the pass if a panic unwinds through it.
struct Running {
    func: Sym,
    step: Step,
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("internal compiler error in pass {} of function {}", self.step, self.func);
        }
    }
}
